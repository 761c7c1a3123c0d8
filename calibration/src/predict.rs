//! Replays one point of a benchmark.

use std::num::NonZeroU32;

use models::collectives::Selector;
use models::{ModelName, Parameters, Users};
use pdes_core::Solo;
use simulator::{Accounts, Application, Execution, Executor, Failure, Hosts, Job, PlatformSource, Report, Scenario};
use topologies::Platform;
use traces::CollectiveKind;

use crate::measurement::Series;
use crate::pattern::Pattern;

/// The benchmarks repeat an exchange many times without a barrier, so the repetitions overlap. Replaying this many gives
/// nearly the same time for each.
const REPETITIONS: usize = 16;
/// HPC Challenge itself repeats its long messages only a few times.
const REPETITIONS_BOTH_WAYS: usize = 4;

/// The code of `MPI_BYTE` in a trace. A line without a datatype could be read in two of the trace format's dialects.
const BYTE: u8 = 6;

/// A platform file, read, with the network in force and its defaults.
#[derive(Clone)]
pub(crate) struct Model {
    pub platform: Platform,
    pub name: ModelName,
    pub parameters: Parameters,
    /// Otherwise any overhead is the network's default.
    pub states_overhead: bool,
}

impl Model {
    /// What the benchmark of `series` would print for `bytes`, in seconds.
    pub fn predict(&self, series: &Series, bytes: u64) -> Result<f64, Failure> {
        let blame = |failure| Failure::Input(format!("{}: {failure}", series.title()));
        let replay = |job| self.replay(series, job).map_err(blame);
        let mut order = Vec::from_iter(0..series.ranks);
        if series.pattern == (Pattern::RingBothWays { is_random: true }) {
            fastrand::Rng::with_seed(0).shuffle(&mut order);
        }
        let time = |pattern, repetitions| {
            replay(Job::new(Application::Text(script(pattern, &order, bytes, repetitions)))).map(|it| it.seconds())
        };
        let of_one = |pattern, repetitions| Ok::<_, Failure>(time(pattern, repetitions)? / repetitions as f64);
        Ok(match series.pattern {
            // A run ends only when its last message is acknowledged, which in the benchmark overlaps the next round.
            pattern @ Pattern::PingPong => (time(pattern, 2)? - time(pattern, 1)?) / 2.0,
            pattern @ (Pattern::Ring | Pattern::Exchange) => of_one(pattern, REPETITIONS)?,
            pattern @ Pattern::RingBothWays { .. } => {
                let repetitions = REPETITIONS_BOTH_WAYS;
                of_one(pattern, repetitions)?.min(of_one(Pattern::Exchange, repetitions)?) / 2.0
            }
            pattern @ Pattern::Stream { .. } => time(pattern, 1)?,
            Pattern::Collective { kind, is_slowest } => {
                let size = if kind == CollectiveKind::Barrier { String::new() } else { format!(":bytes={bytes}") };
                let report = replay(Job::workload(format!("{}{size}", kind.name()), series.ranks))?;
                if is_slowest { report.seconds() } else { report.mean_end_s }
            }
            Pattern::Nccl(kind) => {
                let is_in_blocks = matches!(
                    kind,
                    CollectiveKind::Allgather | CollectiveKind::ReduceScatter | CollectiveKind::Alltoall
                );
                let bytes = if is_in_blocks { bytes / u64::from(series.ranks) } else { bytes };
                let job = Job::workload(format!("{}:bytes={bytes}", kind.name()), series.ranks);
                self.clone().with_nccl()?.replay(series, job).map_err(blame)?.seconds()
            }
        })
    }

    /// The same, with the ranks on its GPUs.
    pub fn with_nccl(mut self) -> Result<Model, Failure> {
        if self.platform.gpus.is_none() {
            return Err(Failure::input("the tests of NCCL need a --platform with a [host.gpu] table, such as selene"));
        }
        self.parameters.collectives.selector = Selector::Nccl;
        self.parameters.choose_gpus(&mut self.platform, Users::OfGpus).map_err(Failure::input)?;
        Ok(self)
    }

    /// The bytes that a link carries for each byte of a long message.
    pub fn bytes_per_byte(&self) -> f64 {
        self.parameters.packets_in_force().map_or(1.0, |it| 1.0 + f64::from(it.header) / f64::from(it.payload))
    }

    /// The bytes that even the shortest packet takes of a port.
    pub fn least_packet(&self) -> f64 {
        let of_header = |header| f64::from(header) + self.parameters.envelope as f64;
        let of_rate = self.platform.network.ports().least_bytes;
        self.parameters.packets_in_force().map_or(0.0, |packets| of_header(packets.header).max(of_rate))
    }

    fn replay(&self, series: &Series, mut job: Job) -> Result<Report, Failure> {
        job.ranks_per_host = NonZeroU32::new(series.per_host);
        // On a platform of one host, the usual placement refuses the two ranks and says why.
        let mut hosts = self.platform.network.compute_hosts();
        if let (true, Some(first), Some(last)) = (series.is_far, hosts.next(), hosts.next_back()) {
            job.hosts = Hosts::Listed(vec![first, last]);
        }
        let mut parameters = Box::new(self.parameters.clone());
        // A benchmark of MPI must not be taken for one of NCCL.
        parameters.fix_collectives();
        let (platform, parameters) = (self.platform.clone().into(), Some(parameters));
        let scenario = Scenario {
            accounts: Accounts::None,
            model: Some(self.name),
            ..Scenario::new(PlatformSource::Built { platform, parameters }, job)
        };
        // A fit makes thousands of tiny runs, and none of them should start a thread or look up memory limits.
        let (executor, memory) = (Executor::Sequential, Some(u64::MAX));
        let execution = Execution { executor, is_watched: false, memory, ..Execution::default() };
        scenario.prepare(&Solo)?.run(&execution)
    }
}

/// The trace of a point-to-point benchmark, on the ranks in this `order`.
fn script(pattern: Pattern, order: &[u32], bytes: u64, repetitions: usize) -> String {
    let (mut text, ranks) = (String::new(), order.len());
    for (place, rank) in order.iter().enumerate() {
        let [next, before, peer] = [1, ranks - 1, ranks / 2].map(|ahead| order[(place + ahead) % ranks]);
        let call = |name, peer| format!("{rank} {name} {peer} 0 {bytes} {BYTE}\n");
        let (is_first, wait) = (place < ranks / 2, format!("{rank} waitall\n"));
        let shift = |from, to| call("irecv", from) + &call("isend", to) + &wait;
        let step = match pattern {
            Pattern::PingPong if is_first => call("send", peer) + &call("recv", peer),
            Pattern::PingPong => call("recv", peer) + &call("send", peer),
            Pattern::Ring => shift(before, next),
            Pattern::RingBothWays { .. } => shift(before, next) + &shift(next, before),
            Pattern::Exchange => {
                call("isend", before) + &call("isend", next) + &call("recv", before) + &call("recv", next) + &wait
            }
            Pattern::Stream { window, both_ways } => {
                let [receives, sends] = ["irecv", "isend"].map(|name| call(name, peer).repeat(window as usize));
                match both_ways {
                    true => receives + &sends + &wait,
                    false if is_first => format!("{sends}{wait}{rank} recv {peer} 1 4 {BYTE}\n"),
                    false => format!("{receives}{wait}{rank} send {peer} 1 4 {BYTE}\n"),
                }
            }
            Pattern::Collective { .. } | Pattern::Nccl(_) => unreachable!("a collective is a workload"),
        };
        text += &step.repeat(repetitions);
    }
    text
}
