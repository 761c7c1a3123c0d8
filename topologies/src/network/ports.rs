//! A host's network ports, and which rank uses which.

/// Which of a host's ports a rank sends and receives on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PortRule {
    /// Consecutive ranks share a port: of four ranks on two ports, ranks 0 and 1 use the first.
    #[default]
    Blocks,
    /// The ranks take the ports in turn: of four ranks on two ports, ranks 0 and 2 use the first.
    Cyclic,
}

/// The ports of every host.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ports {
    /// How many. Each is a link of its own.
    pub count: u16,
    /// Which rank uses which port.
    pub rule: PortRule,
    /// A shorter message occupies the sender's port and the receiver's as long as one of this size would. That limits
    /// the message rate.
    pub least_bytes: f64,
    /// Port `p` is in the plane `p % planes`, and no route leads from one plane to another.
    pub planes: u16,
}

impl Default for Ports {
    fn default() -> Ports {
        Ports { count: 1, rule: PortRule::Blocks, least_bytes: 0.0, planes: 1 }
    }
}

impl Ports {
    /// The ports of a message between ranks that have these. The sender takes one in the receiver's plane.
    #[inline]
    pub fn in_one_plane(&self, [from, to]: [u16; 2]) -> [u16; 2] {
        if self.planes == 1 { [from, to] } else { [from - from % self.planes + to % self.planes, to] }
    }

    /// The port of the rank that is number `index` of the `ranks` on its host.
    #[inline]
    pub fn of_rank(&self, index: u32, ranks: u32) -> u16 {
        match self.rule {
            PortRule::Blocks => (u64::from(index) * u64::from(self.count) / u64::from(ranks)) as u16,
            PortRule::Cyclic => (index % u32::from(self.count)) as u16,
        }
    }
}
