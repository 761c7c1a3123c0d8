//! Hands out blocks and link numbers while a topology is built, and bounds its size.

use std::num::NonZeroU32;
use std::ops::Range;

use super::LinkClass;
use super::wiring::{Home, Sharing, Wiring};

/// As the size of blocks: the network is one block, with all its switches.
pub(super) const UNDIVIDED: u32 = u32::MAX;

/// For developers: the size of blocks, in place of the one that is fastest.
const FORCED_BLOCK_HOSTS: &str = "PDES_SIM_BLOCK_HOSTS";

const MAX_NODES: u64 = 1 << 24;
const MAX_LINKS: u64 = 1 << 28;

pub(super) fn forced_block_hosts() -> Result<Option<u32>, String> {
    let Some(text) = std::env::var_os(FORCED_BLOCK_HOSTS) else { return Ok(None) };
    match text.to_string_lossy().parse::<NonZeroU32>() {
        Ok(hosts) => Ok(Some(hosts.get())),
        Err(_) => Err(format!("the variable {FORCED_BLOCK_HOSTS} is {text:?}, and must be a positive number of hosts")),
    }
}

/// The product of some counts, saturating so that it can be checked against a limit.
pub(super) fn product(factors: impl IntoIterator<Item = u32>) -> u64 {
    factors.into_iter().fold(1, |product: u64, factor| product.saturating_mul(factor.into()))
}

/// Checks a number of hosts or switches, before anything of that size is allocated.
pub(super) fn check_nodes(what: &str, count: u64) -> Result<u32, String> {
    check(what, count, MAX_NODES)
}

pub(crate) fn check_links(count: u64) -> Result<u32, String> {
    check("links", count, MAX_LINKS)
}

fn check(what: &str, count: u64, limit: u64) -> Result<u32, String> {
    match count {
        u64::MAX => Err(format!("the network has far more {what} than the limit of {limit}")),
        _ if count > limit => Err(format!("the network has {count} {what}, more than the limit of {limit}")),
        _ => Ok(count as u32),
    }
}

#[derive(Clone, Debug)]
struct Block {
    links: u32,
    /// The links of all earlier blocks. It is set when the network is complete.
    links_before: u32,
    host_places: Range<u32>,
    seam: u8,
}

/// The blocks of a network, in locality order.
#[derive(Clone, Debug, Default)]
pub(super) struct Blocks(Vec<Block>);

impl Blocks {
    pub fn len(&self) -> u32 {
        self.0.len() as u32
    }

    pub fn hosts(&self) -> u32 {
        self.0.last().map_or(0, |block| block.host_places.end)
    }

    pub fn links_in(&self, block: u32) -> u32 {
        self.0[block as usize].links
    }

    /// Where a block's hosts stand in the order in which hosts were added. Except in grids and zones, these are their
    /// indices.
    pub fn host_places(&self, block: u32) -> Range<u32> {
        self.0[block as usize].host_places.clone()
    }

    #[inline]
    pub fn first_number_in(&self, block: u32) -> u32 {
        let block = &self.0[block as usize];
        block.links_before.wrapping_add(block.host_places.start)
    }

    pub fn seam(&self, block: u32) -> u8 {
        self.0[block as usize].seam
    }
}

/// Adds hosts and switches to the block that was opened last.
pub(super) struct Builder {
    pub wiring: Wiring,
    /// The size that blocks aim for, in hosts.
    pub block_hosts: u32,
    pub sharing: Sharing,
    /// The class of the hosts' ports.
    pub injection: Option<u32>,
    blocks: Blocks,
    classes: Vec<LinkClass>,
}

impl Builder {
    pub fn new(sharing: &Sharing, block_hosts: u32) -> Builder {
        let limiter = sharing.limiter.map(|bandwidth| LinkClass::new("limiter", bandwidth, 0.0));
        let wiring = Wiring::new(sharing.split_duplex, limiter.is_some().then_some(0));
        Builder {
            wiring,
            block_hosts,
            sharing: *sharing,
            injection: None,
            blocks: Blocks::default(),
            classes: Vec::from_iter(limiter),
        }
    }

    pub fn class(&mut self, class: &LinkClass) -> u32 {
        self.classes.push(class.clone());
        self.classes.len() as u32 - 1
    }

    pub fn injection_class(&mut self, class: &LinkClass) -> u32 {
        let class = self.class(class);
        *self.injection.insert(class)
    }

    /// How many of `siblings` nodes of `size` each go into a block, so that the blocks come out even.
    pub fn nodes_per_block(&self, siblings: u32, size: u32) -> u32 {
        let most = (self.block_hosts / size).max(1);
        siblings.div_ceil(siblings.div_ceil(most))
    }

    pub fn open_block(&mut self, seam: u8) {
        let hosts = self.blocks.hosts();
        if self.block_hosts != UNDIVIDED || self.blocks.0.is_empty() {
            self.blocks.0.push(Block { links: 0, links_before: 0, host_places: hosts..hosts, seam });
        }
    }

    /// Adds `count` hosts that own `links` consecutive links each, and returns the home of the first.
    pub fn add_hosts(&mut self, count: u32, links: u32) -> Home {
        self.current().host_places.end += count;
        self.add_links(count * links)
    }

    pub fn add_links(&mut self, count: u32) -> Home {
        let home = Home { block: self.blocks.len() - 1, first_link: self.current().links };
        self.current().links += count;
        home
    }

    /// Adds a link to a block that was opened earlier.
    pub fn add_link_to(&mut self, block: u32) -> Home {
        let links = &mut self.blocks.0[block as usize].links;
        *links += 1;
        Home { block, first_link: *links - 1 }
    }

    pub fn next_block_and_class(&self) -> (u32, u32) {
        (self.blocks.len(), self.classes.len() as u32)
    }

    pub fn finish(mut self) -> (Blocks, Vec<LinkClass>) {
        let mut links = 0u32;
        for block in &mut self.blocks.0 {
            (block.links_before, links) = (links, links.wrapping_add(block.links));
        }
        (self.blocks, self.classes)
    }

    fn current(&mut self) -> &mut Block {
        self.blocks.0.last_mut().expect("a block is open")
    }
}
