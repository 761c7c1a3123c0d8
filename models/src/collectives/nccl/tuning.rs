//! How long each of NCCL's algorithms and protocols takes on an idle machine, and which a call runs.
//!
//! The latencies are those that NCCL 2.23 assumes when it chooses. A platform scales them, and states the efficiencies.

use serde::Deserialize;
use traces::CollectiveKind as Kind;

const MICROSECOND: f64 = 1e-6;
/// The part of the streaming time behind which the later laps of a ring hide their latency. Each channel has two slices
/// under way.
const HIDDEN: f64 = 0.5;
/// The part of the links' rate that is left when their switch reduces, and the microseconds that it takes to start.
const LINK_SWITCH: (f64, f64) = (0.85, 25.0);
/// What a channel of a tree sends between two fences.
const TREE_CHUNK: f64 = 524_288.0;

/// NCCL takes a ring with fences for so much slower than its steps add up to.
const PLATEAU: f64 = 1.4;
/// The part of a ring's bandwidth that NCCL expects of a deep tree, in the best case.
const DEEP_TREE: f64 = 0.92;
/// By protocol, the tenths of that which it expects for each power of two from 64 B on; beyond, all of it.
const TREE_TENTHS: [[u8; 23]; 3] = [
    [10, 10, 10, 10, 9, 8, 7, 7, 7, 7, 6, 5, 4, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10],
    [10, 10, 10, 10, 10, 9, 8, 8, 8, 7, 6, 6, 6, 6, 6, 6, 8, 9, 9, 9, 9, 10, 10],
    [9, 9, 9, 9, 9, 9, 9, 8, 7, 6, 6, 5, 5, 5, 5, 6, 7, 8, 7, 7, 8, 9, 9],
];

/// How a GPU learns that data have come.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// By a flag in every eight bytes.
    #[serde(alias = "LL")]
    Ll,
    /// By a flag in every 128 bytes.
    #[serde(alias = "LL128")]
    Ll128,
    /// By a fence after each chunk.
    #[serde(alias = "Simple")]
    Simple,
}

impl Protocol {
    /// All of them.
    pub const ALL: [Protocol; 3] = [Protocol::Ll, Protocol::Ll128, Protocol::Simple];

    /// As a platform writes it.
    pub fn name(self) -> &'static str {
        ["ll", "ll128", "simple"][self as usize]
    }

    /// The part of the bandwidth that is left for data.
    fn efficiency(self) -> f64 {
        [0.25, 0.92, 1.0][self as usize]
    }

    /// The buffer between two hosts of a ring holds the data of so many steps, in so many slices.
    fn window(self) -> [f64; 2] {
        if self == Protocol::Simple { [2.0, 4.0] } else { [8.0, 8.0] }
    }

    /// The microseconds to launch a call, for a step inside a host, and for a step between hosts.
    fn latencies(self, algorithm: Algorithm) -> [f64; 3] {
        let all = match algorithm {
            Algorithm::Tree => [[6.8, 0.6, 5.0], [14.0, 1.25, 8.5], [8.4, 4.0, 14.0]],
            _ => [[6.6, 0.6, 2.7], [14.0, 1.9, 4.0], [8.4, 3.4, 14.0]],
        };
        all[self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Algorithm {
    Ring,
    /// A chain inside each host, and two binary trees between them.
    Tree,
    /// The switch between the GPUs of one host reduces: NVLS.
    LinkSwitch,
    /// The network's switches reduce: SHARP.
    NetworkSwitches,
    /// Each rank sends to each.
    Direct,
}

/// What the library finds out about a machine.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Hardware {
    /// The bytes a second between two GPUs of a host.
    pub link_bandwidth: f64,
    /// The seconds between them.
    pub link_latency: f64,
    /// Whether each pair has links of its own.
    pub are_links_direct: bool,
    /// Whether the switch between them reduces.
    pub link_switch_reduces: bool,
    /// Of a host.
    pub ports: u32,
    /// The bytes a second of one.
    pub port_bandwidth: f64,
    /// The mean seconds between neighbouring hosts of the run.
    pub latency: f64,
    /// Whether the network's switches reduce.
    pub switches_reduce: bool,
}

/// The `[model.nccl]` table.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [model.nccl] table")]
pub struct Nccl {
    /// The part of the bandwidth between GPUs that a ring reaches.
    #[serde(deserialize_with = "efficiency")]
    pub link_efficiency: f64,
    /// The same for a port.
    #[serde(deserialize_with = "efficiency")]
    pub port_efficiency: f64,
    /// The part of a ring's bandwidth that a tree reaches.
    #[serde(deserialize_with = "efficiency")]
    pub tree_efficiency: f64,
    /// Multiplies the latency of launching, and of a step inside a host.
    #[serde(deserialize_with = "factor")]
    pub link_step_factor: f64,
    /// Multiplies that of a step between hosts.
    #[serde(deserialize_with = "factor")]
    pub port_step_factor: f64,
    /// Those that the library may choose. `Simple` is always among them.
    pub protocols: Vec<Protocol>,
    /// Whether what repeats is simulated only a few times.
    pub fold: bool,
    /// It comes from the rest of the platform.
    #[serde(skip)]
    pub hardware: Hardware,
}

fn within<'de, D: serde::Deserializer<'de>>(input: D, least: f64, most: f64) -> Result<f64, D::Error> {
    let value = Some(f64::deserialize(input)?).filter(|value| (least..=most).contains(value));
    value.ok_or_else(|| serde::de::Error::custom(format_args!("expected a number from {least} to {most}")))
}

fn efficiency<'de, D: serde::Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    within(input, 0.01, 1.0)
}

fn factor<'de, D: serde::Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    within(input, 0.0, 100.0)
}

impl Default for Nccl {
    fn default() -> Nccl {
        Nccl {
            link_efficiency: 0.8,
            port_efficiency: 0.92,
            tree_efficiency: 0.92,
            link_step_factor: 1.0,
            port_step_factor: 1.0,
            protocols: Protocol::ALL.into(),
            fold: true,
            hardware: Hardware::default(),
        }
    }
}

/// Where the members of a call run.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub ranks: u32,
    pub hosts: u32,
    /// The fewest members on a host.
    pub rails: u32,
    /// The most.
    pub per_host: u32,
}

/// One way to run a call.
#[derive(Clone, Copy)]
pub(super) struct Estimate {
    pub algorithm: Algorithm,
    protocol: Protocol,
    /// The seconds of the library's own latency that nothing hides.
    pub start: f64,
    /// The seconds for which bytes flow.
    pub streaming: f64,
    /// How often the longest chain of steps crosses the network. Inside one host it counts as once.
    pub crossings: u32,
    /// The seconds of a crossing.
    pub hop: f64,
    /// Of a ring.
    pub steps: u32,
    /// The seconds that the library itself expects, and chooses by. It knows nothing of the machine's latencies.
    expected: f64,
    /// What a GPU sends inside its host.
    pub link_bytes: f64,
    /// What a GPU on a rail sends to other hosts.
    pub port_bytes: f64,
    /// The bytes a second at which it does either.
    pub rates: [f64; 2],
}

impl Estimate {
    pub fn seconds(&self) -> f64 {
        self.start + self.streaming + f64::from(self.crossings) * self.hop
    }

    pub fn name(&self) -> &'static str {
        match self.algorithm {
            Algorithm::Ring => ["ring, LL", "ring, LL128", "ring, Simple"][self.protocol as usize],
            Algorithm::Tree => ["tree, LL", "tree, LL128", "tree, Simple"][self.protocol as usize],
            Algorithm::LinkSwitch => "reduction in the GPUs' switch",
            Algorithm::NetworkSwitches => crate::collectives::in_switches::NAME,
            Algorithm::Direct => "direct sends",
        }
    }
}

impl Nccl {
    pub(super) fn choose(&self, kind: Kind, bytes: f64, shape: Shape) -> Option<Estimate> {
        let is_allreduce = matches!(kind, Kind::Allreduce | Kind::Barrier);
        let algorithms: &[_] = match kind {
            Kind::Alltoall | Kind::Alltoallv => {
                return Some(self.estimate(Algorithm::Direct, Protocol::Simple, (kind, bytes), shape));
            }
            Kind::Scan | Kind::Exscan | Kind::Gather | Kind::Gatherv | Kind::Scatter | Kind::Scatterv => return None,
            _ if is_allreduce && shape.hosts > 1 => &[Algorithm::Ring, Algorithm::Tree],
            _ => &[Algorithm::Ring],
        };
        let in_switch = match shape.hosts {
            1 => (self.hardware.link_switch_reduces && shape.ranks > 2).then_some(Algorithm::LinkSwitch),
            _ => self.hardware.switches_reduce.then_some(Algorithm::NetworkSwitches),
        };
        let protocols = || self.protocols.iter().copied().chain([Protocol::Simple]);
        let choices = algorithms.iter().flat_map(|&algorithm| protocols().map(move |protocol| (algorithm, protocol)));
        let choices = choices.chain(in_switch.filter(|_| is_allreduce).map(|algorithm| (algorithm, Protocol::Simple)));
        let estimates = choices.map(|(algorithm, protocol)| self.estimate(algorithm, protocol, (kind, bytes), shape));
        // A platform is fitted on up to two hosts, where the choice must follow from the times.
        let cost = |it: &Estimate| if shape.hosts > 2 { it.expected } else { it.seconds() };
        estimates.min_by(|a, b| cost(a).total_cmp(&cost(b)))
    }

    fn estimate(&self, algorithm: Algorithm, protocol: Protocol, (kind, bytes): (Kind, f64), shape: Shape) -> Estimate {
        let (hardware, spans_hosts) = (&self.hardware, shape.hosts > 1);
        let [ranks, hosts, rails, gpus] = [shape.ranks, shape.hosts, shape.rails, shape.per_host].map(f64::from);
        let usual @ [launch, link_step, port_step] = protocol.latencies(algorithm).map(|latency| latency * MICROSECOND);
        let (launch, link_step) = (launch * self.link_step_factor, link_step * self.link_step_factor);
        let port_step = if spans_hosts { port_step * self.port_step_factor } else { 0.0 };
        let tenths = TREE_TENTHS[protocol as usize].get((bytes as u64 >> 6).max(1).ilog2() as usize).copied();
        let of_depth = if shape.hosts > 2 { DEEP_TREE * f64::from(tenths.unwrap_or(10)) / 10.0 } else { 1.0 };
        let efficiency =
            protocol.efficiency() * if algorithm == Algorithm::Tree { self.tree_efficiency.min(of_depth) } else { 1.0 };
        let links = if hardware.are_links_direct { (gpus - 1.0).max(1.0) } else { 1.0 };
        let link_rate = hardware.link_bandwidth * links * self.link_efficiency * efficiency;
        let senders = if algorithm == Algorithm::Direct { gpus } else { rails };
        let port_rate = hardware.port_bandwidth
            * (f64::from(hardware.ports) / senders).min(1.0)
            * self.port_efficiency
            * efficiency;

        let rounds = if matches!(kind, Kind::Allreduce | Kind::Barrier) { 2 } else { 1 };
        let (steps, inside) = (rounds * (shape.ranks - 1), (gpus - 1.0) / gpus);
        let depth = shape.hosts.next_power_of_two().ilog2();
        let (link_bytes, port_bytes, crossings) = match algorithm {
            Algorithm::Ring => {
                let on_edge = if kind.has_root() { bytes } else { bytes * f64::from(steps) / ranks };
                (on_edge * if spans_hosts { inside } else { 1.0 }, on_edge / rails, rounds * (shape.hosts - 1))
            }
            // An inner host of one tree sends half of the vector to three hosts, and a leaf of the other to one.
            Algorithm::Tree => (2.0 * bytes * inside, bytes * (hosts / 2.0).min(2.0) / rails, 2 * depth),
            Algorithm::LinkSwitch => (bytes * (1.0 + 1.0 / gpus), 0.0, 0),
            Algorithm::NetworkSwitches => (2.0 * bytes * inside, bytes / rails, 2),
            Algorithm::Direct => (bytes * (gpus - 1.0) / ranks, bytes * (ranks - gpus) / ranks, 1),
        };
        let on_links = link_bytes / link_rate / if algorithm == Algorithm::LinkSwitch { LINK_SWITCH.0 } else { 1.0 };
        let streaming = on_links.max(if spans_hosts { port_bytes / port_rate } else { 0.0 });
        let latency = match algorithm {
            Algorithm::Ring => {
                let all = f64::from(steps - crossings) * link_step + f64::from(crossings) * port_step;
                // The first way round fills the ring.
                let first = all * (2.0 / f64::from(crossings)).min(1.0);
                // Every step passes each edge between hosts, and a slice's room there is free again only after a round trip.
                let ([buffered, slices], round_trip) = (protocol.window(), 2.0 * (port_step + hardware.latency));
                let windowed = f64::from(steps) / buffered * round_trip + streaming / slices;
                let stalls = windowed - streaming - f64::from(crossings) * hardware.latency;
                first.max(all - HIDDEN * streaming).max(if spans_hosts && !kind.has_root() { stalls } else { 0.0 })
            }
            Algorithm::Tree => {
                // With fences, a chunk passes each level whole before the next can have it. The two channels of a rail
                // start at another GPU than the others, so their first chunks meet only each other.
                let chunks = if protocol == Protocol::Simple { (bytes / rails).min(2.0 * TREE_CHUNK) } else { 0.0 };
                let in_chain = link_step + chunks * links / link_rate;
                2.0 * ((gpus - 1.0) * in_chain + f64::from(depth) * (port_step + chunks / port_rate))
            }
            Algorithm::LinkSwitch => LINK_SWITCH.1 * MICROSECOND * self.link_step_factor,
            Algorithm::NetworkSwitches => 2.0 * (gpus - 1.0).min(1.0) * link_step + port_step,
            Algorithm::Direct => link_step.max(port_step),
        };
        let (inner_steps, factor) = match algorithm {
            Algorithm::Ring => {
                (steps - crossings, if protocol == Protocol::Simple && rounds == 2 { PLATEAU } else { 1.0 })
            }
            Algorithm::NetworkSwitches => (2 * (shape.per_host - 1).min(1), 1.0),
            _ => (2 * (shape.per_host - 1), 1.0),
        };
        let expected =
            factor * (usual[0] + f64::from(inner_steps) * usual[1] + f64::from(crossings) * usual[2]) + streaming;
        // A step inside a host includes the latency of the links.
        let (hop, start) = match spans_hosts {
            true => (hardware.latency, launch + latency),
            false => (hardware.link_latency, (launch + latency - hardware.link_latency).max(0.0)),
        };
        Estimate {
            algorithm,
            protocol,
            start,
            streaming,
            crossings: crossings.max(1),
            hop,
            steps,
            expected,
            link_bytes,
            port_bytes,
            rates: [link_rate, port_rate],
        }
    }
}
