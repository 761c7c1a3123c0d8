//! Replays one point of a benchmark.

use std::fmt::Write;
use std::num::NonZeroU32;

use models::Parameters;
use pdes_core::Solo;
use simulator::{Accounts, Application, Execution, Executor, Failure, Hosts, Job, PlatformSource, Report, Scenario};
use topologies::Platform;
use traces::CollectiveKind;

use crate::error::Error;
use crate::measurement::Series;
use crate::pattern::Pattern;

/// The benchmarks repeat an exchange many times without a barrier, so the repetitions overlap. Replaying this many gives
/// nearly the same time for each.
const REPETITIONS: u32 = 16;

/// The code of `MPI_BYTE` in a trace. A line without a datatype could be read in two of the trace format's dialects.
const BYTE: u8 = 6;

/// A platform file, read.
pub(crate) struct Model {
    pub platform: Platform,
    pub parameters: Parameters,
}

impl Model {
    /// What the benchmark of `series` would print for `bytes`, in seconds.
    pub fn predict(&self, series: &Series, bytes: u64) -> Result<f64, Error> {
        let report =
            self.replay(series, bytes).map_err(|failure| Error::Replay { benchmark: series.title(), failure })?;
        Ok(match series.pattern {
            Pattern::PingPong => report.seconds() / 2.0,
            Pattern::Ring | Pattern::Exchange => report.seconds() / f64::from(REPETITIONS),
            Pattern::Collective { is_slowest: false, .. } => report.mean_end_s,
            Pattern::Stream { .. } | Pattern::Collective { .. } => report.seconds(),
        })
    }

    fn replay(&self, series: &Series, bytes: u64) -> Result<Report, Failure> {
        let mut job = match series.pattern {
            Pattern::Collective { kind, .. } => {
                let size = if kind == CollectiveKind::Barrier { String::new() } else { format!(":bytes={bytes}") };
                Job::workload(format!("{}{size}", kind.name()), series.ranks)
            }
            _ => Job::new(Application::Text(script(series, bytes))),
        };
        job.ranks_per_host = NonZeroU32::new(series.per_host);
        // On a platform of one host, the usual placement refuses the two ranks and says why.
        if let (true, hosts @ 2..) = (series.is_far, self.platform.network.hosts()) {
            job.hosts = Hosts::Listed(vec![0, hosts - 1]);
        }
        let (platform, parameters) = (self.platform.clone().into(), Some(self.parameters.clone().into()));
        let scenario =
            Scenario { accounts: Accounts::None, ..Scenario::new(PlatformSource::Built { platform, parameters }, job) };
        // A fit makes thousands of tiny runs, and none of them should start a thread or look up memory limits.
        let execution = Execution {
            executor: Executor::Sequential,
            is_watched: false,
            memory: Some(u64::MAX),
            ..Execution::default()
        };
        scenario.prepare(&Solo)?.run(&execution)
    }
}

/// The trace of a point-to-point benchmark.
fn script(&Series { pattern, ranks, .. }: &Series, bytes: u64) -> String {
    let mut text = String::new();
    for rank in 0..ranks {
        let (next, before, half) = ((rank + 1) % ranks, (rank + ranks - 1) % ranks, ranks / 2);
        let (peer, call) = ((rank + half) % ranks, |name, peer| format!("{rank} {name} {peer} 0 {bytes} {BYTE}\n"));
        let (repeated, wait) = (|step: String| step.repeat(REPETITIONS as usize), format!("{rank} waitall\n"));
        text += &match pattern {
            Pattern::PingPong if rank < half => call("send", peer) + &call("recv", peer),
            Pattern::PingPong => call("recv", peer) + &call("send", peer),
            Pattern::Ring => repeated(call("irecv", before) + &call("isend", next) + &wait),
            Pattern::Exchange => repeated(
                call("isend", before) + &call("isend", next) + &call("recv", before) + &call("recv", next) + &wait,
            ),
            Pattern::Stream { window, both_ways } => {
                let posts =
                    [("irecv", rank >= half), ("isend", rank < half)].into_iter().filter(|post| post.1 || both_ways);
                let mut lines =
                    posts.map(|post| call(post.0, peer).repeat(window as usize)).collect::<String>() + &wait;
                if !both_ways {
                    writeln!(lines, "{rank} {} {peer} 1 4 {BYTE}", if rank < half { "recv" } else { "send" })
                        .expect("it is in memory");
                }
                lines
            }
            Pattern::Collective { .. } => unreachable!("a collective is a workload"),
        };
    }
    text
}
