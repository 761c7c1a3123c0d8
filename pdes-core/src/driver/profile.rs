//! Where the engine's time went, and the parallelism that the model offers.

use std::collections::BTreeMap;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use serde::Serialize;

use super::parallelism::{CUT_WORKERS, Parallelism};
use crate::activity::{ACTIVITY_NAMES, Samples};
use crate::{Processes, Run};

const SAMPLE_PERIOD: Duration = Duration::from_micros(500);

/// The names are those of the JSON report.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Profile {
    samples: u64,
    time_share: BTreeMap<&'static str, f64>,
    longest_chain: u64,
    parallelism: f64,
    cut_share: BTreeMap<u32, f64>,
}

/// Calls `simulate`, and adds what the workers of `run` do to `samples`. Every process must call it.
pub fn sampling<T>(processes: &dyn Processes, run: &Run, samples: &mut Samples, simulate: impl FnOnce() -> T) -> T {
    let (running, ended) = channel::<()>();
    let mut mine = Samples::default();
    let result = std::thread::scope(|scope| {
        let mine = &mut mine;
        scope.spawn(move || {
            while ended.recv_timeout(SAMPLE_PERIOD) == Err(RecvTimeoutError::Timeout) {
                run.beacons.sample(mine);
            }
        });
        let _running = running;
        simulate()
    });
    for theirs in processes.share(&mine) {
        samples.iter_mut().zip(theirs).for_each(|(sum, more)| *sum += more);
    }
    result
}

impl Profile {
    pub(super) fn new(by_activity: Samples, offered: &Parallelism) -> Profile {
        let samples: u64 = by_activity.iter().sum();
        let of_samples = |count: u64| count as f64 / samples.max(1) as f64;
        let of_events = |count: u64| count as f64 / offered.events.max(1) as f64;
        Profile {
            samples,
            time_share: ACTIVITY_NAMES.into_iter().zip(by_activity.map(of_samples)).collect(),
            longest_chain: offered.longest_chain,
            parallelism: offered.events as f64 / offered.longest_chain.max(1) as f64,
            cut_share: CUT_WORKERS.into_iter().zip(offered.crossing.map(of_events)).collect(),
        }
    }

    /// Labelled lines for a summary.
    pub fn rows(&self) -> [(&'static str, String); 3] {
        let percent = |share: f64| format!("{:.1}%", share * 100.0);
        let times = ACTIVITY_NAMES.map(|name| format!("{name} {}", percent(self.time_share[name])));
        let cuts = CUT_WORKERS.map(|workers| format!("{} at {workers} workers", percent(self.cut_share[&workers])));
        let Profile { samples, parallelism, longest_chain, .. } = self;
        [
            ("engine time", format!("{} ({samples} samples)", times.join(", "))),
            ("parallelism", format!("{parallelism:.0} events for each of the {longest_chain} in the longest chain")),
            ("cut crossed by", cuts.join(", ")),
        ]
    }
}
