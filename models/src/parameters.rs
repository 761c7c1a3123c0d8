//! The parameters of a model. There are four named sets of them, and a platform file can change any value.

use fastrand::Rng;
use network::LogGops;
use network::by_size::{Factors, Overhead};
use network::packet::{self, Resolution};
use pdes_core::time::{self, Time};
use serde::{Deserialize, Serialize};
use topologies::{Loopback, Memory};
use traces::CollectiveKind;

use crate::collectives::{Algorithms, Selector};
use crate::explain::Accounts;
use crate::noise::Noise;
use crate::staging::Staging;

/// The speed of a message inside a host whose platform states none. These are SimGrid's defaults.
pub(crate) const LOOPBACK: Loopback = Loopback { bandwidth: 10e9, latency: 0.0 };

/// A named set of parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ModelName {
    /// MPI on an HPC fabric.
    Hpc,
    /// What SimGrid's replay computes by default.
    Smpi,
    /// SimGrid's CM02, without cross traffic or window.
    Plain,
    /// LogGOPSim's, which has no links.
    LogGops,
}

/// What carries the bytes between hosts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NetworkName {
    /// Packets, which queue at the ports of switches.
    Packet,
    /// Flows, which share links by max-min fairness. Every result from before there was a choice is of these.
    #[default]
    Flow,
    /// That of [`ModelName::LogGops`], and of no other model.
    LogGops,
}

impl NetworkName {
    /// As options and files write it.
    pub fn name(self) -> &'static str {
        match self {
            NetworkName::Packet => "packet",
            NetworkName::Flow => "flow",
            NetworkName::LogGops => "loggops",
        }
    }

    /// With the resolution, if it has one: `packet, resolution auto`.
    pub fn described(self, resolution: Option<Resolution>) -> String {
        resolution.map_or(self.name().into(), |resolution| format!("{}, resolution {resolution}", self.name()))
    }
}

/// A key that the platform does not state, and that can change a result on packets.
#[derive(Clone, Debug, PartialEq)]
pub struct Unstated {
    /// What it is about.
    pub topic: Topic,
    /// As a platform would write it.
    pub key: &'static str,
    /// Its default, in words.
    pub value: String,
}

/// The part of the model that a key belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// Switches and links.
    Network,
    /// What a host does to send and receive.
    Messages,
    /// The choice of algorithms.
    Collectives,
}

/// The processor time that a rank spends on each of its messages.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overheads {
    /// Spent before a blocking send, if that send completes without waiting for its receive.
    pub send: Overhead,
    /// Spent before any non-blocking send.
    pub isend: Overhead,
    /// Spent when the rank completes a receive, if the matching send did not wait for it.
    pub recv: Overhead,
}

impl Overheads {
    /// The seconds of overhead of an empty message: those of its blocking send plus those of its receive.
    pub fn of_short_message(&self) -> f64 {
        time::to_seconds(self.send.of(0) + self.recv.of(0))
    }
}

/// SimGrid's fit to an Ethernet cluster, as (above, latency, bandwidth).
const SMPI_FACTORS: [(u64, f64, f64); 9] = [
    (0, 2.01467, 0.812084),
    (257, 1.95341, 0.338112),
    (732, 1.9503, 0.341987),
    (1426, 1.61075, 0.608902),
    (3484, 1.88101, 0.77493),
    (5776, 2.18796, 1.08739),
    (9376, 2.59299, 0.58729),
    (15424, 3.48845, 0.697866),
    (65472, 11.6436, 0.940694),
];

/// Everything except the platform that decides how long communication takes.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameters {
    /// What carries the bytes. Until [`choose_network`](Self::choose_network), `None` leaves that to the model.
    pub network: Option<NetworkName>,
    /// They count only if that is the packet network.
    pub packets: packet::Settings,
    /// Those of LogGOPS, if that is the model.
    pub loggops: Option<LogGops>,
    /// The keys that the platform has stated, of those whose values do not show that.
    pub(crate) stated: Vec<&'static str>,
    /// On packets, the defaults that are in force because the platform states nothing else.
    pub unstated: Vec<Unstated>,
    /// The setting that has made the network one of flows, where it would have been one of packets.
    pub needs_flows_for: Option<&'static str>,
    /// A smaller message leaves without waiting for its receive, and its send is complete at once.
    pub eager_below: u64,
    /// The send of a smaller message is complete at once, even if the message waits.
    pub detached_below: u64,
    /// Bytes added to every message.
    pub envelope: u64,
    /// Whether a message's envelope, and the receiver's reply to it, take time to cross the network.
    pub handshake: bool,
    /// Messages inside a host never use the network, even if the platform states no shared memory.
    pub shared_memory: bool,
    /// The speed inside a host whose platform states neither shared memory nor a route from the host to itself.
    pub loopback: Loopback,
    /// The fraction of a flow's rate that its acknowledgements put on the reverse route.
    pub cross_traffic: f64,
    /// The most bytes that a flow moves in one round trip. 0 means no limit.
    pub window: u64,
    /// A flow's share is inversely proportional to its route's latency. Otherwise shares are equal.
    pub weighted: bool,
    /// When weights are computed, the time to send this many bytes is added to each link's latency.
    pub weight_bytes: u64,
    /// Corrections to latency and bandwidth by size of message. The rows ascend, and there is at least one.
    pub factors: Vec<Factors>,
    /// The processor time of messages.
    pub overheads: Overheads,
    /// The overheads of each kind of host. It is empty unless some hosts have overheads of their own.
    pub(crate) overheads_by_kind: Vec<Overheads>,
    /// Blocking sends and receives pay their overhead even if the send is not complete at once.
    pub overheads_at_any_size: bool,
    /// Added to the latency of a message between hosts. It occupies neither a core nor a link.
    pub network_delay: Overhead,
    /// Added to the latency of a message inside a host.
    pub local_delay: Overhead,
    /// A smaller message inside a host goes through a shared buffer, and so twice through memory.
    pub double_copy_below: u64,
    /// The copies that collectives make on a host with several ranks, in addition to their messages.
    pub staging: Staging,
    /// For each kind of collective, the time that each of its sends costs on top of the usual overhead.
    pub collective_overhead: [Time; CollectiveKind::ALL.len()],
    /// The operating system's interruptions of the ranks.
    pub noise: Vec<Noise>,
    /// The seed of the random draws for noise and for routes.
    pub seed: u64,
    /// The number that rank 0 has in those draws. A job that is run alone keeps the draws that it had among others.
    pub first_rank: u32,
    /// Whether the `compute` lines of a trace take time.
    pub computes: bool,
    /// Links play no part: every message takes a second, times the latency factor.
    pub constant: bool,
    /// The ranks start this long after the platform's time 0. It is not part of the simulated time.
    pub init: Time,
    /// A file operation for which the platform has no storage is left out. Otherwise it ends the run.
    pub waives_storage: bool,
    /// Whether the hosts' energy is counted.
    pub energy: bool,
    /// Whether the links' energy is counted.
    pub link_energy: bool,
    /// How much is recorded about where the time goes.
    pub accounts: Accounts,
    /// The cost of the first of several `MPI_Test` calls in a row. The n-th costs n times as much.
    pub test: Time,
    /// The same for the polls of a probe.
    pub probe: Time,
    /// Whether those costs grow. If not, every test and poll costs what the first does.
    pub polls_grow: bool,
    /// Chooses the algorithms of collectives.
    pub collectives: Algorithms,
    /// How far the fair share of a link with n flows may drift before their other links are told: n² times this, as a
    /// fraction of the share.
    pub tolerance: f64,
    /// A sentence for each of SimGrid's settings that has no effect, though a user could expect one.
    pub ignored: Vec<String>,
}

impl Parameters {
    /// The values of a named set.
    pub fn of(name: ModelName) -> Parameters {
        let plain = Parameters {
            network: None,
            packets: packet::Settings::default(),
            loggops: None,
            stated: Vec::new(),
            unstated: Vec::new(),
            needs_flows_for: None,
            eager_below: 0,
            detached_below: 65536,
            envelope: 16,
            handshake: false,
            shared_memory: false,
            loopback: LOOPBACK,
            cross_traffic: 0.0,
            window: 0,
            weighted: true,
            weight_bytes: 0,
            factors: vec![Factors { above: 0, latency: 1.0, bandwidth: 1.0 }],
            overheads: Overheads::default(),
            overheads_by_kind: Vec::new(),
            overheads_at_any_size: false,
            network_delay: Overhead::default(),
            local_delay: Overhead::default(),
            double_copy_below: 0,
            staging: Staging::default(),
            collective_overhead: [0; CollectiveKind::ALL.len()],
            noise: Vec::new(),
            seed: 0,
            first_rank: 0,
            computes: true,
            constant: false,
            init: 0,
            waives_storage: false,
            energy: false,
            link_energy: false,
            accounts: Accounts::None,
            test: time::SECOND / 10_000,
            probe: time::SECOND / 10_000,
            polls_grow: true,
            collectives: Selector::SimGrid.into(),
            tolerance: 1e-6,
            ignored: Vec::new(),
        };
        match name {
            ModelName::Plain => plain,
            ModelName::LogGops => {
                Parameters { loggops: Some(LogGops::default()), collectives: Selector::Scalable.into(), ..plain }
            }
            ModelName::Smpi => Parameters {
                cross_traffic: 0.05,
                window: 4 << 20,
                weight_bytes: 8775,
                factors: SMPI_FACTORS.map(|(above, latency, bandwidth)| Factors { above, latency, bandwidth }).into(),
                ..plain
            },
            ModelName::Hpc => Parameters {
                eager_below: 65536,
                detached_below: 0,
                handshake: true,
                shared_memory: true,
                weighted: false,
                overheads_at_any_size: true,
                test: 0,
                probe: 0,
                collectives: Selector::Scalable.into(),
                ..plain
            },
        }
    }

    #[inline]
    pub(crate) fn overheads_on(&self, kind: u32) -> &Overheads {
        self.overheads_by_kind.get(kind as usize).unwrap_or(&self.overheads)
    }

    /// The seed, spread over all bits.
    #[inline]
    fn salt(&self) -> u64 {
        self.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    /// The parameters that a network needs.
    pub(crate) fn for_network(&self, memory: Option<Memory>) -> network::Parameters {
        network::Parameters {
            envelope: self.envelope,
            factors: self.factors.clone(),
            network_delay: self.network_delay.clone(),
            local_delay: self.local_delay.clone(),
            shared_memory: self.shared_memory,
            loopback: self.loopback,
            memory,
            cross_traffic: self.cross_traffic,
            window: self.window,
            weighted: self.weighted,
            weight_bytes: self.weight_bytes,
            constant: self.constant,
            tolerance: self.tolerance,
            salt: self.salt(),
            first_rank: self.first_rank,
            link_energy: self.link_energy,
            keeps_accounts: self.accounts != Accounts::None,
        }
    }

    /// How long `work` takes on `rank` if it begins at `start`, interruptions included. Work that begins during an
    /// interruption waits for its end, even if the work is 0.
    #[inline]
    pub(crate) fn with_noise(&self, rank: u32, start: Time, work: Time) -> Time {
        if self.noise.is_empty() { work } else { self.stretched(rank, start, work) }
    }

    #[inline(never)]
    fn stretched(&self, rank: u32, start: Time, work: Time) -> Time {
        let mut offsets = Rng::with_seed(u64::from(self.first_rank + rank) ^ self.salt().rotate_left(17));
        let since = |noise: &Noise, offset| (start % noise.every + offset) % noise.every;
        self.noise.iter().fold(work, |work, noise| noise.stretch(since(noise, offsets.u64(..noise.every)), work))
    }
}
