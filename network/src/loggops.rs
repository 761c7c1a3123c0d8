//! LogGOPS, as LogGOPSim has it: no links, only a latency and what a message costs the processors and ports at its ends.

use std::fmt;
use std::str::FromStr;

use pdes_core::Context;
use pdes_core::time::{self, Time};
use serde::Deserialize;

use crate::{Forecast, Handover, HostWords, Machine, Message, Network, ReplayEvent};

const NAMES: [&str; 6] = ["L", "o", "g", "G", "O", "S"];
/// In nanoseconds or in bytes.
const LARGEST: f64 = 1e15;

/// The parameters of the model, in nanoseconds and bytes.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct LogGops {
    /// L.
    pub latency: f64,
    /// o: the processor's time for a message, at each end.
    pub overhead: f64,
    /// g: the port's time for a message.
    pub gap: f64,
    /// G: the port's time for each byte after the first.
    pub gap_per_byte: f64,
    /// O: the processor's time for each such byte.
    pub overhead_per_byte: f64,
    /// S: the send of a larger message is complete only when a receive has matched it.
    pub eager_limit: f64,
}

/// LogGOPSim's.
impl Default for LogGops {
    fn default() -> LogGops {
        LogGops::from([2500.0, 1500.0, 1000.0, 6.0, 0.0, 65535.0])
    }
}

impl From<[f64; 6]> for LogGops {
    fn from([latency, overhead, gap, gap_per_byte, overhead_per_byte, eager_limit]: [f64; 6]) -> LogGops {
        LogGops { latency, overhead, gap, gap_per_byte, overhead_per_byte, eager_limit }
    }
}

impl LogGops {
    fn values(&self) -> [f64; 6] {
        [self.latency, self.overhead, self.gap, self.gap_per_byte, self.overhead_per_byte, self.eager_limit]
    }
}

/// This is no list of parameters of LogGOPS.
#[derive(Debug, thiserror::Error)]
#[error(
    "expected some of L, o, g, G, O and S, once each, in nanoseconds and bytes as in `L=2500,G=0.04`; found `{0:.40}`"
)]
pub struct BadLogGops(String);

/// Such as `L=900,G=1`. The others keep their defaults.
impl FromStr for LogGops {
    type Err = BadLogGops;

    fn from_str(text: &str) -> Result<LogGops, BadLogGops> {
        let (mut values, mut is_given) = (LogGops::default().values(), [false; 6]);
        for setting in text.split(',') {
            let read = |(name, value): (&str, &str)| {
                let place = NAMES.iter().position(|known| *known == name.trim()).filter(|&place| !is_given[place])?;
                Some((place, value.trim().parse().ok().filter(|value| (0.0..=LARGEST).contains(value))?))
            };
            let (place, value) = setting.split_once('=').and_then(read).ok_or_else(|| BadLogGops(setting.into()))?;
            (values[place], is_given[place]) = (value, true);
        }
        Ok(values.into())
    }
}

impl TryFrom<String> for LogGops {
    type Error = BadLogGops;

    fn try_from(text: String) -> Result<LogGops, BadLogGops> {
        text.parse()
    }
}

impl fmt::Display for LogGops {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let settings = NAMES.iter().zip(self.values()).map(|(name, value)| format!("{name}={value}"));
        out.write_str(&Vec::from_iter(settings).join(","))
    }
}

#[inline]
fn picoseconds(nanoseconds: f64) -> Time {
    time::whole(nanoseconds.max(0.0) * 1e3 + 0.5)
}

impl Network for LogGops {
    type State = ();
    type Event = ();
    type Scratch = ();

    const HAS_HANDOVERS: bool = true;

    /// An empty message counts as one of -1 bytes after the first, as in LogGOPSim.
    #[inline]
    fn handover(&self, bytes: u64) -> Handover {
        let further = bytes as f64 - 1.0;
        Handover {
            sending: picoseconds(self.overhead + further * self.overhead_per_byte),
            receiving: picoseconds(self.overhead + further * self.overhead_per_byte.max(self.gap_per_byte)),
            overhead: picoseconds(self.overhead),
            gap: picoseconds(self.gap + further * self.gap_per_byte),
            is_eager: bytes as f64 <= self.eager_limit,
        }
    }

    #[inline]
    fn latency(&self, _: &Machine, (): &mut (), _: u32, _: u32) -> Time {
        picoseconds(self.overhead + self.latency)
    }

    fn send<E: ReplayEvent<()>>(
        &self,
        _: &Machine,
        (): &mut (),
        _: (&mut Context<E>, &mut HostWords),
        _: Message,
    ) -> Forecast {
        unreachable!("a message that is handed over has no flow")
    }
}
