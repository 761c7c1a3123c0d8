//! Which of the routes between two hosts a message takes.

use fastrand::Rng;

/// How a network picks among its routes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Routing {
    /// One shortest route for each two ports: minimal, d-mod-k, or dimension order.
    #[default]
    Fixed,
    /// One route for each two ports, as if drawn at random.
    Hashed,
    /// The packets of a message take the links upwards in turn. A flow draws one route.
    Sprayed,
    /// Each packet draws its links upwards. A flow draws one route.
    Random,
    /// Each message first goes to a router that is drawn at random for it, and from there to its destination.
    Valiant,
    /// Each message takes the best of a few [choices](crate::Network::choices).
    Adaptive,
}

impl Routing {
    /// Whether the packets of a message spread over the shortest routes.
    #[inline]
    pub fn spreads(self) -> bool {
        matches!(self, Routing::Adaptive | Routing::Sprayed | Routing::Random)
    }
}

/// One route, among those that join two ports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Way(pub u32);

impl Way {
    /// The route of [`Routing::Fixed`].
    pub const FIXED: Way = Way(0);
    const DRAWN: u32 = 1 << 30;
    const DETOUR: u32 = 1 << 31;

    /// A shortest route. A topology may give a meaning to consecutive numbers.
    #[inline]
    pub fn shortest(number: u32) -> Way {
        Way(Way::DRAWN | number & (Way::DRAWN - 1))
    }

    /// A longer route, where the topology has such.
    #[inline]
    pub fn detour(number: u32) -> Way {
        Way(Way::DETOUR | Way::shortest(number).0)
    }

    /// Whether it leaves the shortest routes.
    #[inline]
    pub fn is_detour(self) -> bool {
        self.0 & Way::DETOUR != 0
    }

    /// The number that it was made from, less its two highest bits.
    #[inline]
    pub fn number(self) -> u32 {
        self.0 & (Way::DRAWN - 1)
    }
}

/// All that decides a route.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Trip {
    /// The sending host.
    pub from: u32,
    /// The receiving host.
    pub to: u32,
    /// The port at either end.
    pub ports: [u16; 2],
    /// The route between them.
    pub way: Way,
}

impl Trip {
    /// The fixed route between the hosts' first ports.
    #[inline]
    pub fn fixed(from: u32, to: u32) -> Trip {
        Trip { from, to, ..Trip::default() }
    }

    /// Mixes all its fields into the high bits.
    #[inline]
    pub fn hash(self) -> u64 {
        let rest = u64::from(self.way.0) << 32 | u64::from(self.ports[0]) << 16 | u64::from(self.ports[1]);
        let hosts = u64::from(self.from) << 32 | u64::from(self.to);
        (hosts ^ rest.wrapping_mul(0xd6e8_feb8_6659_fd93)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    #[inline]
    pub(crate) fn dice(self) -> Dice {
        Dice(Rng::with_seed(self.hash()))
    }
}

/// The choices that a trip leaves open, such as among parallel cables. They are the same whenever it is followed.
pub(crate) struct Dice(Rng);

impl Dice {
    #[inline]
    pub fn below(&mut self, count: u32) -> u32 {
        if count == 1 { 0 } else { self.0.u32(..count) }
    }
}
