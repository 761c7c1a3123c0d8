//! Hands out blocks and link numbers while a topology is built.

use std::num::NonZeroU32;
use std::ops::Range;

use super::error::{BLOCK_HOSTS_VARIABLE, NetworkError};
use super::link::LinkClass;
use super::wiring::{NetworkOptions, NodeLinks, Wiring};

// Sizes of blocks, in hosts. Large blocks save events, and small ones are rolled back less often.
pub(super) const SMALL_BLOCK: u32 = 8;
pub(super) const USUAL_BLOCK: u32 = 32;
pub(super) const LARGE_BLOCK: u32 = 64;
/// The whole network is one block, with all its switches.
pub(super) const UNDIVIDED: u32 = u32::MAX;

/// The hosts that a topology asks for in each block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockSize {
    /// This many are fastest on a large platform. A small platform may get larger blocks.
    Preferred(u32),
    /// Its routing works only with this many.
    Required(u32),
}

pub(super) fn forced_block_hosts() -> Result<Option<u32>, NetworkError> {
    let Some(text) = std::env::var_os(BLOCK_HOSTS_VARIABLE) else { return Ok(None) };
    let hosts = text.to_string_lossy().parse::<NonZeroU32>();
    hosts.map(|hosts| Some(hosts.get())).map_err(|_| NetworkError::BlockHosts(text))
}

#[derive(Clone, Debug)]
struct Block {
    links: u32,
    /// The links of all earlier blocks. It is set when the network is complete.
    links_before: u32,
    /// Where its hosts stand in the order in which hosts were added.
    host_places: Range<u32>,
    seam: u8,
}

/// The blocks of a network, in locality order.
#[derive(Clone, Debug, Default)]
pub(super) struct Blocks {
    list: Vec<Block>,
    block_of_host: Vec<u32>,
    /// The hosts in the order in which they were added. Empty if that is the order of their numbers.
    host_order: Vec<u32>,
}

impl Blocks {
    pub fn len(&self) -> u32 {
        self.list.len() as u32
    }

    pub fn hosts(&self) -> u32 {
        self.list.last().map_or(0, |block| block.host_places.end)
    }

    pub fn links_in(&self, block: u32) -> u32 {
        self.list[block as usize].links
    }

    #[inline]
    pub fn block_of(&self, host: u32) -> u32 {
        self.block_of_host[host as usize]
    }

    pub fn hosts_of(&self, block: u32) -> Vec<u32> {
        let host_at = |place| self.host_order.get(place as usize).copied().unwrap_or(place);
        let mut hosts: Vec<_> = self.list[block as usize].host_places.clone().map(host_at).collect();
        hosts.sort_unstable();
        hosts
    }

    #[inline]
    pub fn first_number_in(&self, block: u32) -> u32 {
        let block = &self.list[block as usize];
        block.links_before.wrapping_add(block.host_places.start)
    }

    pub fn seam(&self, block: u32) -> u8 {
        self.list[block as usize].seam
    }
}

/// Numbers the hosts, links and blocks of a topology that is being built.
///
/// Hosts and links join the block that was opened last. A topology that opens none is one block, which is correct but
/// leaves nothing to simulate in parallel.
#[derive(Debug)]
pub struct Builder {
    pub(super) wiring: Wiring,
    /// The size that blocks aim for, in hosts.
    pub(super) block_hosts: u32,
    pub(super) options: NetworkOptions,
    /// The class of the hosts' ports.
    pub(super) injection: Option<u32>,
    blocks: Blocks,
    classes: Vec<LinkClass>,
}

impl Builder {
    pub(super) fn new(options: NetworkOptions, block_hosts: u32) -> Builder {
        let limiter = options.limiter.map(|bandwidth| LinkClass::new("limiter", bandwidth, 0.0));
        let wiring = Wiring::new(options.split_duplex, limiter.is_some().then_some(0));
        Builder {
            wiring,
            block_hosts,
            options,
            injection: None,
            blocks: Blocks::default(),
            classes: Vec::from_iter(limiter),
        }
    }

    /// Adds a kind of link, and gives the number by which a [`Hop`](crate::Hop) refers to it.
    pub fn class(&mut self, class: &LinkClass) -> u32 {
        self.classes.push(class.clone());
        self.classes.len() as u32 - 1
    }

    /// Like [`class`](Self::class), for the links that are the hosts' ports.
    pub fn injection_class(&mut self, class: &LinkClass) -> u32 {
        let class = self.class(class);
        *self.injection.insert(class)
    }

    /// How many of `siblings` nodes go into each block so that the blocks come out even. Each node counts as `size`
    /// hosts.
    pub fn nodes_per_block(&self, siblings: u32, size: u32) -> u32 {
        let most = (self.block_hosts / size).max(1);
        siblings.div_ceil(siblings.div_ceil(most))
    }

    /// Starts the next block. See [`Network::seam`](crate::Network::seam) for the meaning of `seam`.
    pub fn open_block(&mut self, seam: u8) {
        let hosts = self.blocks.hosts();
        if self.block_hosts != UNDIVIDED || self.blocks.list.is_empty() {
            self.blocks.list.push(Block { links: 0, links_before: 0, host_places: hosts..hosts, seam });
        }
    }

    /// Adds the next `count` hosts, which own `links` consecutive links each. Gives the links of the first.
    pub fn add_hosts(&mut self, count: u32, links: u32) -> NodeLinks {
        let first = self.add_links(count * links);
        self.current().host_places.end += count;
        self.blocks.block_of_host.extend(std::iter::repeat_n(first.block, count as usize));
        first
    }

    /// Adds the host with this number. A topology whose blocks are not runs of consecutive hosts adds each of its hosts
    /// once in this way, and none by [`add_hosts`](Self::add_hosts).
    pub fn add_host(&mut self, host: u32, links: u32) -> NodeLinks {
        let own = self.add_links(links);
        self.current().host_places.end += 1;
        let Blocks { block_of_host, host_order, .. } = &mut self.blocks;
        block_of_host.resize(block_of_host.len().max(host as usize + 1), 0);
        block_of_host[host as usize] = own.block;
        host_order.push(host);
        own
    }

    /// Adds `count` consecutive links, such as those of a switch.
    pub fn add_links(&mut self, count: u32) -> NodeLinks {
        let first_link = self.current().links;
        self.current().links += count;
        NodeLinks { block: self.blocks.len() - 1, first_link }
    }

    /// Adds a link to a block that was opened earlier.
    pub(super) fn add_link_to(&mut self, block: u32) -> NodeLinks {
        let links = &mut self.blocks.list[block as usize].links;
        *links += 1;
        NodeLinks { block, first_link: *links - 1 }
    }

    pub(super) fn next_block_and_class(&self) -> (u32, u32) {
        (self.blocks.len(), self.classes.len() as u32)
    }

    pub(super) fn finish(mut self) -> (Blocks, Vec<LinkClass>) {
        let mut links = 0u32;
        for block in &mut self.blocks.list {
            (block.links_before, links) = (links, links.wrapping_add(block.links));
        }
        (self.blocks, self.classes)
    }

    fn current(&mut self) -> &mut Block {
        if self.blocks.list.is_empty() {
            self.open_block(0);
        }
        self.blocks.list.last_mut().expect("a block is open")
    }
}
