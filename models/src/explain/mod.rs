//! Where the time of a replay went.
//!
//! Each host keeps accounts for its ranks in its own state, so a rollback undoes them too. A rank's wait is blamed on
//! the message that ended it. The causes of the critical path need no log: every message carries the time by cause of the
//! longest chain that leads to it, and a rank that waits for a message continues that message's chain. Its ranks, calls
//! and links do need one, and so are among the details.

mod chain;
mod outliers;
pub(crate) mod path;
mod rows;
mod split;
pub(crate) mod timeline;
pub(crate) mod traffic;
mod verdict;

use serde::{Deserialize, Serialize};

pub(crate) use chain::{Chain, Path, Timetable, Trail};
pub use outliers::{BusyHost, MOST_OUTLIERS, Outlier};
pub use path::{Arrow, PathLink, PathRank, TracedPath};
use pdes_core::time::Time;
pub(crate) use rows::busiest_first;
pub use rows::{Rows, Share};
pub use split::{Call, Cause, Seconds, Split};
pub use timeline::Segment;

/// How many links an explanation without details lists.
pub const BUSIEST_LINKS: usize = 10;

/// How much is kept of where the time goes. It changes no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accounts {
    /// Nothing.
    None,
    /// The totals, the critical path, the calls, the classes of links and the [`BUSIEST_LINKS`].
    Summary,
    /// Also every rank and link, the matrix, the timelines, the use of links over time, and the [`TracedPath`].
    Details,
}

/// Where the time went. The parts that the [`Accounts`] do not record are empty. It is the same on every layout, except
/// that no one of several processes holds all ranks and links: see [`Explanation::rows`].
/// Ranks of background jobs are left out, but their traffic counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    /// The simulated time.
    pub time: Time,
    /// The mean rank's time, up to its own end.
    pub mean_rank: Seconds,
    /// The chain of computations and messages that ends last. It adds up to `time`, and has no late peer.
    pub critical_path: Split,
    /// The other facts that the verdict needs.
    pub findings: Findings,
    /// The mean rank's time in each call that took any, the longest first.
    pub calls: Vec<(String, Seconds)>,
    /// Every rank, in order.
    pub ranks: Vec<RankAccount>,
    /// Every link that carried anything, the busiest first.
    pub links: Vec<LinkUse>,
    /// The ranks and links of this process, if there are several and they keep details. Then `ranks` is empty, and `links`
    /// has only the [`BUSIEST_LINKS`].
    #[serde(skip)]
    pub share: Option<Share>,
    /// Each class that carried anything.
    pub classes: Vec<ClassUse>,
    /// What has waited in a network of packets.
    pub queues: Option<Queues>,
    /// Bytes from rank to rank.
    pub matrix: Matrix,
    /// Who holds the critical path, if any of it could be traced.
    pub path: Option<TracedPath>,
    /// What a sample of the ranks and those of the [`path`](Self::path) did when, in order of rank.
    pub timelines: Vec<(u32, Vec<Segment>)>,
    /// The last messages between the sampled ranks, and those of the path between any that have a timeline, in order.
    pub arrows: Vec<Arrow>,
}

/// Further facts about the critical path, and about the job that it belongs to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// The part of the path's transfer time in which the window set the rate, and not a link.
    pub window: Time,
    /// The name and the class of a link at which the path waited. If one link holds more than half of its contention,
    /// it is that one. It may be `None` if contention is less than a sixteenth of the path.
    pub link: Option<[String; 2]>,
    /// The call in which the job's ranks spent most time on the path's [leading cause](Split::leading_cause), if any.
    pub call: Option<String>,
    /// The seconds that the job's mean rank computes.
    pub mean_computing: f64,
    /// The same for the rank that computes most.
    pub most_computing: f64,
    /// The hosts whose ranks compute most, in that order: one more than [`MOST_OUTLIERS`], if the job has so many.
    pub busiest_hosts: Vec<BusyHost>,
}

/// One rank's totals.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankAccount {
    /// Its number.
    pub rank: u32,
    /// Its host's number in the platform.
    pub host: u32,
    /// Its time by cause, which adds up to its finish time.
    pub split: Split,
    /// The messages that it sent.
    pub messages: u64,
    /// Their payload.
    pub bytes: u64,
}

/// One direction of a link.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinkUse {
    /// The names of its two ends. If they have none, the link's own name and an empty string.
    pub ends: [String; 2],
    /// Its number among parallel cables or ports.
    pub cable: u32,
    /// An index into [`Explanation::classes`].
    pub class: u32,
    /// What it carried.
    pub bytes: f64,
    /// Its bytes as a fraction of what it could have carried in the simulated time, had it never been cut.
    pub utilisation: f64,
}

/// The links of one class together. The memory of hosts is a class too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClassUse {
    /// As the platform file calls it.
    pub name: String,
    /// How many of its links carried anything. The other figures cover only those links.
    pub links_used: u64,
    /// What they carried.
    pub bytes: f64,
    /// The mean of their utilisations.
    pub mean_utilisation: f64,
    /// The highest of their utilisations.
    pub peak_utilisation: f64,
    /// Their mean utilisation in equal parts of the simulated time. A message is spread evenly over its transfer.
    pub over_time: Vec<f64>,
}

/// What has waited at the ports of switches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Queues {
    /// The packets that have crossed the network.
    pub packets: u64,
    /// The seconds that the mean packet has waited, at all the switches on its way together.
    pub mean_wait_s: f64,
    /// The part of the packets that left the shortest routes.
    pub detour_share: f64,
    /// How many links out of a switch were ever paused, because a buffer at the far end was full.
    pub stalled_links: u64,
    /// The [`BUSIEST_LINKS`] of those that were paused longest, the worst first.
    pub most_stalled: Vec<StalledLink>,
}

/// One direction of a link that was paused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StalledLink {
    /// As [`LinkUse::name`] gives it.
    pub name: String,
    /// The name of its class.
    pub class: String,
    /// The part of the simulated time in which at least one of its channels was paused.
    pub stalled_share: f64,
}

/// The bytes sent between bins of consecutive ranks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Matrix {
    /// The number of ranks in a bin.
    pub ranks_per_bin: u32,
    /// The number of bins.
    pub bins: u32,
    /// The bytes from one bin to another, at the index `sender * bins + receiver`.
    pub bytes: Vec<u64>,
}
