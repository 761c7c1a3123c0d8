//! What a replay found.

use std::collections::BTreeMap;

use network::Network;
use pdes_core::state::Memory;
use pdes_core::time::{NEVER, Time};
use pdes_core::{Outcome, Processes};
use serde::{Deserialize, Serialize};
use traces::Programs;

use super::energy::{self, Energy, Nanojoules};
use super::latency::{Arrivals, Latencies, Traffic};
use super::{LinkEnergy, Replay, Role, State};
use crate::digest::Digest;
use crate::host::{HostState, Rank, is_collective};
use crate::storage_use::Totals;
use crate::{Machine, StorageUse, Tier};

/// The results of a replay in which every rank finished.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Results {
    /// From when the ranks started until the last one finished.
    pub time: Time,
    /// The same for each job.
    pub ends: Vec<Time>,
    /// The seconds until the mean rank finished. Ranks of background jobs are left out.
    pub mean_end_s: f64,
    /// Transfers from a rank to a rank, those inside collectives and inside hosts too.
    pub messages: u64,
    /// Their payload.
    pub bytes: u128,
    /// Messages that were sent and never received.
    pub unreceived: u64,
    /// A hash of every rank's finish time.
    pub digest: Digest,
    /// The energy of the hosts, if it was asked for.
    pub energy: Option<Energy>,
    /// The energy of the links, if it was asked for.
    pub link_energy: Option<LinkEnergy>,
    /// By the [number of the job](Programs::job_of), those of its messages between hosts, if the network has packets and
    /// accounts are kept. An open-loop job always has them, of all the messages that it made after its warm-up.
    pub latencies: BTreeMap<usize, Latencies>,
    /// Likewise, for each open-loop job.
    pub traffic: BTreeMap<usize, Traffic>,
    /// What the servers and the drives have done, as far as any was used.
    pub storage: Vec<StorageUse>,
    /// By the number of each job that trains, the picoseconds for which all its ranks were in communication of each
    /// [`Parallelism`](traces::Parallelism).
    pub exposed: BTreeMap<usize, [u128; 4]>,
    /// If the stripes of any access were widened, the most that one was left with.
    pub widened_to: Option<u64>,
    /// The file operations for which the platform has no storage, if that is waived.
    pub files_left_out: u64,
}

/// How a job ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Every rank finishes.
    Whole,
    /// Its trace was cut short, so a rank also ends where it waits for what was not recorded.
    Cut,
    /// It runs in the background, and only its traffic counts.
    Never,
}

/// Which job each rank belongs to, and how each job ends.
pub struct Scope<'a> {
    /// The job of a rank, as an index into `endings`.
    pub job_of: &'a dyn Fn(u32) -> usize,
    /// How each job ends.
    pub endings: &'a [Ending],
}

impl Scope<'_> {
    pub(crate) fn ending_of(&self, rank: u32) -> Ending {
        self.endings[(self.job_of)(rank)]
    }
}

/// Why the simulated program cannot finish, in one or more lines.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Stuck(pub String);

/// What one process contributes to the results.
#[derive(Default, Serialize, Deserialize)]
struct Part {
    /// Its `ends` count from the platform's time 0.
    results: Results,
    /// The number of ranks outside background jobs, and the sum of the times that they took.
    ranks: u64,
    sum_of_times: u128,
    /// The number of ranks that must finish and have not.
    blocked: u64,
    computing: Nanojoules,
    arrivals: Arrivals,
    /// By [`Tier`].
    storage: [Totals; 2],
    /// The messages that open-loop jobs outside the background have made.
    made: u64,
    /// The first message of a collective that its receiver never asked for: to, from, and where the receiver ended.
    stray: Option<(u32, u32, String)>,
}

impl Part {
    fn add_exposed(&mut self, job: usize, more: [u128; 4]) {
        self.results.exposed.entry(job).or_default().iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
    }

    fn add(&mut self, other: Part) {
        self.results.ends.iter_mut().zip(other.results.ends).for_each(|(end, other)| *end = other.max(*end));
        self.results.messages += other.results.messages;
        self.results.bytes += other.results.bytes;
        self.results.unreceived += other.results.unreceived;
        self.results.digest.merge(other.results.digest);
        self.ranks += other.ranks;
        self.sum_of_times += other.sum_of_times;
        self.blocked += other.blocked;
        self.computing += other.computing;
        self.arrivals.merge(other.arrivals);
        self.made += other.made;
        other.results.exposed.into_iter().for_each(|(job, more)| self.add_exposed(job, more));
        self.storage.iter_mut().zip(other.storage).for_each(|(totals, more)| totals.add(more));
        self.results.widened_to = self.results.widened_to.or(other.results.widened_to);
        self.results.files_left_out += other.results.files_left_out;
        self.stray = self.stray.take().into_iter().chain(other.stray).min();
    }
}

impl<P: Programs, N: Network> Replay<'_, P, N> {
    pub(crate) fn hosts<'o>(&self, outcome: &'o Outcome<State>) -> impl Iterator<Item = (&'o HostState, &'o Memory)> {
        let hosts = outcome.lps().filter(|(lp, ..)| matches!(self.machine.role(*lp), Role::Host(_)));
        hosts.map(|(_, state, memory)| (&memory[state.host()], memory))
    }

    fn ranks<'o>(&self, outcome: &'o Outcome<State>) -> impl Iterator<Item = &'o Rank> {
        self.hosts(outcome).flat_map(|(host, memory)| host.ranks(memory))
    }

    pub(super) fn ranks_that_must_finish<'o>(&self, outcome: &'o Outcome<State>, scope: &Scope) -> Vec<&'o Rank> {
        self.ranks(outcome).filter(|rank| scope.ending_of(rank.id) == Ending::Whole).collect()
    }

    /// Each rank of this process, and when it finished, if it did.
    pub fn finish_times(&self, outcome: &Outcome<State>) -> impl Iterator<Item = (u32, Option<Time>)> {
        self.ranks(outcome).map(|rank| (rank.id, rank.finish_time()))
    }

    /// Gathers the results of all processes, each of which must call it.
    pub fn results(&self, outcome: &Outcome<State>, processes: &dyn Processes) -> Result<Results, Stuck> {
        self.results_of(outcome, processes, &Scope { job_of: &|_| 0, endings: &[Ending::Whole] })
    }

    /// Like [`results`](Self::results), for ranks that make up several jobs, or a job that need not finish.
    pub fn results_of(
        &self,
        outcome: &Outcome<State>,
        processes: &dyn Processes,
        scope: &Scope,
    ) -> Result<Results, Stuck> {
        let mut all = processes.reduce(self.part(outcome, scope), Part::add);
        all.results.time = all.results.ends.iter().copied().max().unwrap_or(0);
        all.results.ends.iter_mut().for_each(|end| *end = end.saturating_sub(self.machine.parameters.init));
        if (all.blocked > 0 || all.stray.is_some())
            && let Some(mismatch) = self.describe_mismatch(outcome, processes, scope)
        {
            return Err(Stuck(mismatch));
        }
        if all.blocked > 0 {
            return Err(Stuck(self.describe_deadlock(all.blocked, outcome, processes, scope)));
        } else if let Some((to, from, place)) = all.stray {
            return Err(Stuck(format!(
                "{place}: rank {to} ends without its part in a collective: rank {from} sent it a message that it \
                 never expected. The ranks' collectives differ in number, kind or root"
            )));
        }
        let (Machine { platform, parameters, open_jobs, .. }, end) = (self.machine, all.results.time);
        let ending = open_jobs.chunk_by(|a, b| a.number == b.number).filter(|copies| copies[0].measured.end != NEVER);
        let under_way = all.made - ending.map(|copies| all.arrivals.of_job(copies[0].number)).sum::<u64>();
        if under_way > 0 {
            return Err(Stuck(format!("{} of open-loop jobs did not arrive", units::counted(under_way, "message"))));
        }
        let energy = parameters.energy.then(|| energy::total(platform, end, all.computing));
        let link_energy = self.link_energy(outcome, processes, end);
        let mean_end_s = all.sum_of_times as f64 / all.ranks.max(1) as f64 / 1e12;
        let (latencies, traffic) = (all.arrivals.latencies(), all.arrivals.traffic(open_jobs, end));
        let storage =
            Tier::ALL.into_iter().zip(all.storage).filter_map(|(tier, totals)| totals.of_tier(tier)).collect();
        Ok(Results {
            time: end - parameters.init,
            mean_end_s,
            energy,
            link_energy,
            latencies,
            traffic,
            storage,
            ..all.results
        })
    }

    fn part(&self, outcome: &Outcome<State>, scope: &Scope) -> Part {
        let mut part = Part::default();
        part.results.ends = vec![0; scope.endings.len()];
        for rank in self.ranks(outcome) {
            let job = (scope.job_of)(rank.id);
            let end = match scope.endings[job] {
                Ending::Whole => rank.finish_time(),
                Ending::Cut => Some(rank.clock()),
                Ending::Never => continue,
            };
            part.blocked += u64::from(end.is_none());
            let end = end.unwrap_or(0);
            part.ranks += 1;
            part.made += self.machine.open_job_of(rank.id).map_or(0, |_| rank.cursor);
            part.sum_of_times += u128::from(end.saturating_sub(self.machine.parameters.init));
            part.results.ends[job] = part.results.ends[job].max(end);
            part.results.digest.add(rank.id, end);
        }
        for (_, state, memory) in outcome.lps().filter(|(lp, ..)| matches!(self.machine.role(*lp), Role::Host(_))) {
            part.arrivals.add(state.of_host().latencies, memory);
        }
        let mut stray = None;
        for (host, memory) in self.hosts(outcome) {
            part.computing += energy::of_computing(&self.machine.platform, host.kind, host.computed(memory));
            let (tier, shortcuts) = (
                if host.ranks(memory).next().is_some() { Tier::Drives } else { Tier::Servers },
                host.shortcuts(memory),
            );
            host.work_of_device(memory).inspect(|&work| part.storage[tier as usize].add(work));
            if shortcuts.widened > 0 {
                part.results.widened_to = self.machine.striping.as_ref().map(|striping| striping.most_stripes);
            }
            part.results.files_left_out += shortcuts.left_out;
            host.exposed(memory).for_each(|(job, more)| part.add_exposed(job as usize, more.map(u128::from)));
            part.results.messages += host.messages;
            part.results.bytes += u128::from(host.bytes);
            for message in host.matcher.messages(memory).filter(|message| scope.ending_of(message.to) == Ending::Whole)
            {
                part.results.unreceived += 1;
                stray = stray.into_iter().chain(is_collective(message.tag).then_some((message.to, message.from))).min();
            }
        }
        part.stray = stray.map(|(to, from)| (to, from, self.programs.locate(to, self.programs.end(to))));
        part
    }
}
