//! Several jobs on one platform: each is also run alone on its hosts, to tell what the others cost it.

use std::num::NonZeroU32;

use models::explain::Accounts;
use models::{Parameters, Stuck};
use pdes_core::time::{self, NEVER, Time};
use serde::{Deserialize, Serialize};
use topologies::{Mapping, Platform};
use units::Seconds;

use crate::replay::{PlacedJobs, Replayed, Replayer};
use crate::{Application, Job, JobTimes};
use pdes_core::Failure;

/// Beside background traffic, a job that takes more times its time alone than this is taken to be stuck.
const MOST_SLOWDOWN: Time = 1 << 12;

/// Why a run had not ended, in words. Checkpoints store it.
#[derive(Clone, Serialize, Deserialize)]
struct Unfinished(String);

/// The runs that come before that of all jobs together. They keep no accounts.
struct Preparation<'a> {
    replayer: Replayer<'a>,
    machine: &'a (Platform, Parameters),
    jobs: &'a [Job],
    mapping: &'a Mapping,
    /// For each of `jobs`, the first rank of its first copy and the ranks of one copy.
    ranks: Vec<(u32, u32)>,
}

/// Runs all jobs together, and each copy of each alone.
pub fn run(
    replayer: Replayer,
    machine: (Platform, Parameters),
    placed: PlacedJobs,
) -> Result<(Replayed, Vec<JobTimes>), Failure> {
    let (jobs, mut next_rank) = (placed.jobs, 0);
    let ranks = jobs.iter().zip(&placed.surveyed).map(|(job, application)| {
        let first = next_rank;
        next_rank += application.ranks() * job.copies.get();
        (first, application.ranks())
    });
    let preparation =
        Preparation { replayer, machine: &machine, jobs, mapping: &placed.mapping, ranks: ranks.collect() };
    let alone = preparation.ends_alone()?;
    let latest = alone.iter().flatten().max().map_or(1, |end| end.saturating_add(machine.1.init).max(1));
    let end = if jobs.iter().any(|job| job.background) { preparation.end_of_foreground(latest)? } else { NEVER };
    let sizes = preparation.ranks;

    let together = replayer.replay(machine, placed, end)?;
    let mut ends = together.results.iter().flat_map(|results| &results.ends);
    let report = |((job, alone), (_, ranks)): ((&Job, Vec<Time>), _)| {
        let ends: Vec<_> = ends.by_ref().take(job.copies.get() as usize).collect();
        let times = || ends.iter().zip(&alone).map(|(&&end, &alone)| (since(job.start, end), since(job.start, alone)));
        let slowest = times().reduce(|slowest, copy| if copy.0 > slowest.0 { copy } else { slowest });
        let slowdown = times().map(|(time, alone)| if alone > 0.0 { time / alone } else { 1.0 }).reduce(f64::max);
        let (time_s, alone_s) = slowest.unzip();
        JobTimes { name: job.title(), copies: job.copies.get(), ranks, start_s: job.start.0, time_s, alone_s, slowdown }
    };
    let reports = jobs.iter().zip(alone).zip(sizes).map(report).collect();
    Ok((together, reports))
}

impl Preparation<'_> {
    /// For each job, when each of its copies ends alone. A job in the background has no such times.
    fn ends_alone(&self) -> Result<Vec<Vec<Time>>, Failure> {
        let checkpoints = self.replayer.checkpoints;
        let remember_new =
            |index, copy| checkpoints.remembered_as(&format!("job {index}, copy {copy}"), || self.alone(index, copy));
        let or_fault = |job: &Job, end: Result<Time, Unfinished>| {
            let place = if job.background { "which is in the background" } else { "alone" };
            end.map_err(|Unfinished(cause)| Failure::Program(format!("job {}, {place}: {cause}", job.title())))
        };
        let mut ends = vec![Vec::new(); self.jobs.len()];
        for (index, job) in self.jobs.iter().enumerate() {
            if !job.background {
                for copy in 1..job.copies.get() {
                    ends[index].push(or_fault(job, remember_new(index, copy)?)?);
                }
            } else if !matches!(job.application, Application::Workload { .. }) {
                // Nothing waits for it among the others, so only a round of its own shows that it gets stuck.
                or_fault(job, remember_new(index, 0)?)?;
            }
        }
        for (index, job) in self.jobs.iter().enumerate().filter(|(_, job)| !job.background) {
            ends[index].insert(0, or_fault(job, checkpoints.remembered(|| self.alone(index, 0))?)?);
        }
        Ok(ends)
    }

    /// One round of one copy, on the hosts and with the random draws that it has among the others.
    fn alone(&self, index: usize, copy: u32) -> Result<Result<Time, Unfinished>, Failure> {
        let jobs = &[Job { copies: NonZeroU32::MIN, background: false, ..self.jobs[index].clone() }];
        let (first_of_job, ranks) = self.ranks[index];
        let first = first_of_job + copy * ranks;
        let hosts = (first..first + ranks).map(|rank| self.mapping.host(self.mapping.seat(rank).occupied));
        self.time_of(jobs, Mapping::from_hosts(hosts.collect()), first, NEVER)
    }

    /// Background traffic never ends. The others' end is found first, so that the totals are those at that instant.
    fn end_of_foreground(&self, latest_alone: Time) -> Result<Time, Failure> {
        let mut tried = latest_alone;
        loop {
            tried = tried.saturating_mul(2).min(NEVER - 1);
            match self.replayer.checkpoints.remembered(|| self.time_of(self.jobs, self.mapping.clone(), 0, tried))? {
                Ok(time) => return Ok((time + self.machine.1.init).saturating_add(1).min(NEVER - 1)),
                Err(Unfinished(cause)) if tried / latest_alone >= MOST_SLOWDOWN || tried == NEVER - 1 => {
                    let times = tried / latest_alone;
                    return Err(Failure::Program(format!("after {times} times the jobs' time alone: {cause}")));
                }
                Err(_) => {}
            }
        }
    }

    /// The simulated time of `jobs`, or why they are not through at `end`.
    fn time_of(
        &self,
        jobs: &[Job],
        mapping: Mapping,
        first_rank: u32,
        end: Time,
    ) -> Result<Result<Time, Unfinished>, Failure> {
        let (platform, mut parameters) = self.machine.clone();
        (parameters.accounts, parameters.first_rank) = (Accounts::None, first_rank);
        let placed = PlacedJobs { jobs, surveyed: self.replayer.survey(jobs)?, mapping };
        let results = self.replayer.replay((platform, parameters), placed, end)?.results;
        Ok(results.map(|results| results.time).map_err(|Stuck(cause)| Unfinished(cause)))
    }
}

fn since(start: Seconds, end: Time) -> f64 {
    time::to_seconds(end.saturating_sub(time::from_seconds(start.0)))
}
