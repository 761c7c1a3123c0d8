//! A network as packets see it: switches with numbered ports, and a choice of port at each switch.
//!
//! A *terminal* is one port of one host, numbered `host * ports + port`.
//!
//! Buffers are finite, so routes must never wait for one another in a circle. Each topology puts its links in some
//! order, and moves a packet to the next virtual [channel](Heading::channel) whenever it takes a link that does not come
//! after the one before. So a packet only ever waits for a later link on its own channel, or for a higher channel.

use std::fmt::Debug;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::link::Hop;

/// The most ports that a switch compares for one packet.
const MOST_COMPARED: u32 = 64;
/// A queue may be longer than another by so many trains without being any busier.
const TRAINS_OF_CHANCE: f32 = 3.0;

/// What a packet carries for its routing.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Heading {
    /// The sending terminal.
    pub from: u32,
    /// The receiving terminal.
    pub to: u32,
    /// The topology's own note. At first it is a random number that belongs to the two terminals.
    pub memo: u32,
    /// The virtual channel on which it has come or, after [`Switching::choose`], goes on.
    pub channel: u16,
    /// The topology's own flags, which are 0 at first.
    pub stage: u8,
    /// 1 once it has left the shortest routes.
    pub is_detour: u8,
}

impl Heading {
    /// Moves to the next channel, if `needed`.
    #[inline]
    pub fn raise_channel(&mut self, needed: bool) {
        self.channel = self.channel.saturating_add(needed.into());
    }

    /// One of `count` things, drawn by the memo. Another `purpose` gives another draw.
    #[inline]
    pub(super) fn draw(&self, purpose: u32, count: u32) -> u32 {
        if count == 1 {
            return 0;
        }
        let seed = u64::from(self.memo) << 32 | u64::from(self.to ^ purpose.wrapping_mul(0x9e37_79b9));
        fastrand::Rng::with_seed(seed).u32(..count)
    }
}

/// A way out of a switch.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Exit {
    /// Its number in the switch.
    pub port: u32,
    /// The class of its link, or [`Exit::NO_LINK`].
    pub class: u32,
    /// The switch at the far end, or [`Exit::HOST`].
    pub next: u32,
}

impl Exit {
    /// The exit leads to the packet's terminal.
    pub const HOST: u32 = u32::MAX;
    /// The host is its own router.
    pub const NO_LINK: u32 = u32::MAX;
}

/// What a switch knows when it routes a packet.
pub trait Sight {
    /// The picoseconds for which the packet would queue at one of the switch's own ports.
    fn delay(&self, port: u32) -> f32;

    /// The picoseconds that one more link of this class would cost the packet.
    fn cost(&self, class: u32) -> f32;

    /// The picoseconds for which a train of several packets would occupy a link of this class; 0 for a single packet.
    fn train(&self, class: u32) -> f32;

    /// A random number below `count`.
    fn below(&mut self, count: u32) -> u32;

    /// How often the switch has asked this before, with this key.
    fn turn(&mut self, key: u32) -> u32;
}

impl dyn Sight + '_ {
    /// Of the `count` ports from `first` on, the place and the delay of that with the shortest queue. Ties are drawn.
    #[inline]
    pub(super) fn shortest_queue(&mut self, first: u32, count: u32) -> (u32, f32) {
        self.shortest_of(count, |place| first + place)
    }

    /// Likewise, for any `count` ports.
    #[inline]
    pub(super) fn shortest_of(&mut self, count: u32, port_at: impl Fn(u32) -> u32) -> (u32, f32) {
        if count == 1 {
            return (0, self.delay(port_at(0)));
        }
        let start = self.below(count);
        let mut best = (start, self.delay(port_at(start)));
        for place in (start + 1..count).chain(0..start).take(MOST_COMPARED as usize - 1) {
            if best.1 == 0.0 {
                break;
            }
            let delay = self.delay(port_at(place));
            best = if delay < best.1 { (place, delay) } else { best };
        }
        best
    }

    /// The place, among `count` ports upwards, for a `train` of so many picoseconds. Its packets would have spread over all
    /// of them, and so over all links down towards its `goal`. So the trains for each goal take the ports in turn, unless
    /// a queue is longer than another by several trains.
    #[inline]
    pub(super) fn deal(
        &mut self,
        [switch, goal]: [u32; 2],
        count: u32,
        port_at: impl Fn(u32) -> u32,
        train: f32,
    ) -> u32 {
        let start = fastrand::Rng::with_seed(u64::from(switch) << 32 | u64::from(goal)).u32(..count);
        let own = (start + self.turn(!goal) % count) % count;
        let excess = self.delay(port_at(own)) - TRAINS_OF_CHANCE * train;
        let shorter = (excess > 0.0).then(|| self.shortest_of(count, port_at));
        shorter.filter(|shorter| shorter.1 < excess).map_or(own, |shorter| shorter.0)
    }
}

/// The switches of a network, and its routing from one to the next.
pub trait Switching: Debug + Send + Sync {
    /// The number of switches.
    fn switches(&self) -> u32;

    /// A bound on the [`Exit::port`]s of a switch.
    fn ports(&self, switch: u32) -> u32;

    /// Which hosts a switch is near.
    fn home(&self, switch: u32) -> Home;

    /// The first switch between two terminals.
    fn first_switch(&self, from: u32, to: u32) -> u32;

    /// The link from a terminal to its first switch, unless that is one of the switch's own exits.
    fn link_from(&self, terminal: u32) -> Option<Hop>;

    /// A small number for the fixed route between the terminals of two hosts, if the topology has a formula for one.
    /// Routes with the same number have the same classes of links in the same order, so their latency is worked out once.
    fn kind_of_route(&self, _from: u32, _to: u32) -> Option<u32> {
        None
    }

    /// The exit by which a packet leaves `switch`.
    fn choose(&self, switch: u32, heading: &mut Heading, sight: &mut dyn Sight) -> Exit;

    /// The [block](Hop::block) and the [number](Hop::link) of the link at a port that has one.
    fn link(&self, switch: u32, port: u32) -> (u32, u32);

    /// Where a port leads, for any packet. `None` if it is not in use, or if routes are given only as a whole.
    fn exit(&self, switch: u32, port: u32) -> Option<Exit>;

    /// The links between two switches, if the topology has a formula for that. It guides the search round faults.
    fn distance(&self, _from: u32, _to: u32) -> Option<u32> {
        None
    }

    /// The class of the link at a port, over which a packet with this heading has just come.
    fn class_behind(&self, switch: u32, port: u32, _heading: &Heading) -> u32 {
        self.exit(switch, port).expect("a packet has left by it").class
    }
}

/// The place of a switch in the machine, so that it is simulated together with its neighbours.
#[derive(Clone, Debug, PartialEq)]
pub enum Home {
    /// Above these hosts. Where several switches are above the same ones, each is at another fraction of the way
    /// through them.
    Hosts(std::ops::Range<u32>, f64),
    /// In this block.
    Block(u32),
}
