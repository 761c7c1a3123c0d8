//! A model is a set of parameters. There are three named sets, and a platform file can change any value.

use pdes_core::time::{self, Time};
use serde::de::{self, Deserializer, IntoDeserializer, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use topologies::Loopback;
use traces::CollectiveKind;
use units::{Bytes, Seconds};

use crate::collectives::{Algorithms, Selector};
use crate::explain::Accounts;
use crate::noise::Noise;
use crate::staging::Staging;

/// Of a table by size, which every message searches.
pub(crate) const MAX_ROWS: usize = 1000;

/// SimGrid's copy inside a host whose platform states nothing better.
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
}

/// Corrections to latency and bandwidth for messages of more than `above` bytes, envelope included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Factors {
    /// The size that a message must exceed. The first row also serves smaller ones.
    pub above: u64,
    /// Multiplies the latency of the route.
    pub latency: f64,
    /// Multiplies the rate at which the message drains, but not the load on its links.
    pub bandwidth: f64,
}

/// A time for each message, by the size of its payload. Without rows it is none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overhead(Vec<OverheadRow>);

/// A message of more than `above` bytes costs `fixed` and `per_byte`. The first row also serves smaller ones.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OverheadRow {
    #[serde(default)]
    pub above: Bytes,
    #[serde(default)]
    pub fixed: Seconds,
    #[serde(default)]
    pub per_byte: Seconds,
}

impl TryFrom<Vec<OverheadRow>> for Overhead {
    type Error = &'static str;

    fn try_from(rows: Vec<OverheadRow>) -> Result<Self, &'static str> {
        check_length(&rows)?;
        let ascending = rows.is_sorted_by(|a, b| a.above < b.above);
        ascending.then_some(Overhead(rows)).ok_or("the rows must be in ascending order of size")
    }
}

/// A table, or one time for all sizes.
impl<'de> Deserialize<'de> for Overhead {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Overhead::default())
    }
}

impl<'de> Visitor<'de> for Overhead {
    type Value = Overhead;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a time such as \"200 ns\", or a list of rows with `above`, `fixed` and `per_byte`")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Overhead, E> {
        let fixed = Seconds::deserialize(text.into_deserializer())?;
        Ok(Overhead(vec![OverheadRow { above: Bytes(0), fixed, per_byte: Seconds(0.0) }]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, rows: A) -> Result<Overhead, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(rows))?.try_into().map_err(de::Error::custom)
    }
}

pub(crate) fn check_length<T>(rows: &[T]) -> Result<(), &'static str> {
    (rows.len() <= MAX_ROWS).then_some(()).ok_or("more rows than the limit of 1000")
}

impl Overhead {
    pub(crate) fn rows(&self) -> &[OverheadRow] {
        &self.0
    }

    #[inline]
    pub(crate) fn of(&self, bytes: u64) -> Time {
        let Some(later) = self.0.get(1..) else { return 0 };
        let row = self.0[later.iter().take_while(|row| row.above.0 < bytes).count()];
        time::from_seconds(row.fixed.0 + row.per_byte.0 * bytes as f64)
    }
}

/// What a rank pays for its messages.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overheads {
    /// Before a blocking send that is complete at once.
    pub send: Overhead,
    /// Before any non-blocking send.
    pub isend: Overhead,
    /// When a receive is collected, if its send was complete at once.
    pub recv: Overhead,
}

impl Overheads {
    /// The seconds that the two ranks of an empty message pay for a blocking send and its receive.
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

/// Everything that decides how long communication takes, beside the platform.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameters {
    /// A smaller message leaves without waiting for its receive, and its send is complete at once.
    pub eager_below: u64,
    /// The send of a smaller message is complete at once, even if the message waits.
    pub detached_below: u64,
    /// Bytes added to every message.
    pub envelope: u64,
    /// Envelopes and the reply to them cross the network. Otherwise matching takes no time.
    pub handshake: bool,
    /// Messages inside a host never use the network, even if the platform states no shared memory.
    pub shared_memory: bool,
    /// A copy inside a host whose platform states neither shared memory nor a route from the host to itself.
    pub loopback: Loopback,
    /// The part of a flow's rate that loads the route back.
    pub cross_traffic: f64,
    /// Bounds a flow to this many bytes a round trip; 0 for no bound.
    pub window: u64,
    /// A flow's share is inversely proportional to its route's latency. Otherwise shares are equal.
    pub weighted: bool,
    /// For weights, the time to send this many bytes is added to each link's latency.
    pub weight_bytes: u64,
    /// In ascending order of size, and not empty.
    pub factors: Vec<Factors>,
    /// The processor time of messages.
    pub overheads: Overheads,
    /// By kind of host, if some have overheads of their own; otherwise empty.
    pub(crate) overheads_by_kind: Vec<Overheads>,
    /// Blocking sends and receives pay their overhead even if the send is not complete at once.
    pub overheads_at_any_size: bool,
    /// Added to the latency of a message between hosts. It holds neither a core nor a link.
    pub network_delay: Overhead,
    /// The same inside a host.
    pub local_delay: Overhead,
    /// A smaller message inside a host goes through a shared buffer, and so twice through memory.
    pub double_copy_below: u64,
    /// What collectives copy inside a host that has several ranks, beside their messages.
    pub staging: Staging,
    /// By kind of collective, what each of its sends costs beside the usual overhead.
    pub collective_overhead: [Time; CollectiveKind::ALL.len()],
    /// What interrupts the ranks.
    pub noise: Vec<Noise>,
    /// For noise, and for routes that are drawn for each message.
    pub seed: u64,
    /// The number that rank 0 has in those draws. A job that is run alone keeps the draws that it had among others.
    pub first_rank: u32,
    /// Whether the `compute` lines of a trace take time.
    pub computes: bool,
    /// Links play no part: every message takes a second, times the latency factor.
    pub constant: bool,
    /// The ranks start this long after the platform's time 0. It is not part of the simulated time.
    pub init: Time,
    /// Whether the hosts' energy is counted.
    pub energy: bool,
    /// Whether the links' energy is counted.
    pub link_energy: bool,
    /// What is kept of where the time goes.
    pub accounts: Accounts,
    /// What the first of a run of tests costs; the n-th costs n times as much.
    pub test: Time,
    /// The same for the polls of a probe.
    pub probe: Time,
    /// If not, every test and poll costs what the first does.
    pub polls_grow: bool,
    /// Chooses the algorithms of collectives.
    pub collectives: Algorithms,
    /// The fair share of n flows may drift by n² times this part of itself before their other links hear of it.
    pub tolerance: f64,
    /// A sentence for each of SimGrid's settings that has no effect, though a user could expect one.
    pub ignored: Vec<String>,
}

impl Parameters {
    /// The values of a named set.
    pub fn of(preset: ModelName) -> Parameters {
        let plain = Parameters {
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
        match preset {
            ModelName::Plain => plain,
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
    pub(crate) fn salt(&self) -> u64 {
        self.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    /// The factors for a message that takes `bytes` on the wire.
    #[inline]
    pub(crate) fn factors_for(&self, bytes: u64) -> Factors {
        self.factors[self.factors[1..].iter().take_while(|row| row.above < bytes).count()]
    }
}
