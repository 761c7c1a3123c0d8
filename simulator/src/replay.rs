//! One run of the engine: read the applications, place their ranks, replay.

use std::sync::LazyLock;

use models::explain::Explanation;
use models::{AlgorithmUse, Ending, Machine, Parameters, Replay, Results, Scope, Stuck};
use network::Network;
use pdes_core::time::Time;
use pdes_core::{Processes, Run};
use topologies::{Mapping, Platform};
use traces::{JobTable, Jobs};

use crate::application::{Loaded, Surveyed};
use crate::{Job, Scenario};
use pdes_core::Failure;
use pdes_core::driver::{Checkpoints, Engine, EngineReport, Execution, Gauges, Loads};

/// Hosts with ranks, and messages, that a worker needs to be worth its synchronisation.
const HOSTS_PER_WORKER: u64 = 1024;
const LOAD_PER_WORKER: u64 = 50_000;

/// What all the runs of a replay have in common.
#[derive(Clone, Copy)]
pub struct Replayer<'a> {
    pub scenario: &'a Scenario,
    pub network: &'a dyn AnyNetwork,
    pub execution: &'a Execution,
    pub processes: &'a dyn Processes,
    pub checkpoints: &'a Checkpoints,
}

/// What one run replays, and where.
pub struct PlacedJobs<'a> {
    pub jobs: &'a [Job],
    /// One for each of `jobs`.
    pub surveyed: Vec<Surveyed>,
    pub mapping: Mapping,
}

pub struct Replayed {
    pub machine: Machine,
    /// `Stuck` also if a job had not finished at the end that was set.
    pub results: Result<Results, Stuck>,
    pub explanation: Option<Explanation>,
    pub algorithms: Vec<AlgorithmUse>,
    pub engine: EngineReport,
}

/// A [`Network`] of any type. A whole run is one virtual call, inside which the network's code is inlined.
pub trait AnyNetwork {
    fn replay(
        &self,
        replayer: Replayer,
        machine: (Platform, Parameters),
        placed: PlacedJobs,
        end: Time,
    ) -> Result<Replayed, Failure>;
}

impl<N: Network> AnyNetwork for N {
    fn replay(
        &self,
        replayer: Replayer,
        machine: (Platform, Parameters),
        placed: PlacedJobs,
        end: Time,
    ) -> Result<Replayed, Failure> {
        replayer.replay_on(self, machine, placed, end)
    }
}

impl Replayer<'_> {
    pub fn survey(self, jobs: &[Job]) -> Result<Vec<Surveyed>, Failure> {
        jobs.iter().map(|job| Surveyed::open(job, &self.scenario.reading, self.processes)).collect()
    }

    /// Every process must call it.
    pub fn replay(self, machine: (Platform, Parameters), placed: PlacedJobs, end: Time) -> Result<Replayed, Failure> {
        self.network.replay(self, machine, placed, end)
    }

    fn replay_on(
        self,
        network: &impl Network,
        (platform, parameters): (Platform, Parameters),
        placed: PlacedJobs,
        end: Time,
    ) -> Result<Replayed, Failure> {
        let PlacedJobs { jobs, mut surveyed, mapping } = placed;
        let mut machine = Machine::new(platform, mapping, parameters, network);
        let (mut table, mut endings) = (JobTable::default(), Vec::new());
        // A lone job needs no translation of its ranks, which would cost at every operation.
        let is_lone = matches!(jobs, [job] if job.is_plain());
        for (index, (job, application)) in jobs.iter().zip(&surveyed).enumerate() {
            let outline = application.outline();
            machine.computing.add(table.ranks(), self.scenario.computing.timing(&outline));
            let ending = match outline.cut_at {
                _ if job.background => Ending::Never,
                Some(_) => Ending::Cut,
                None => Ending::Whole,
            };
            for _ in 0..job.copies.get() {
                endings.push(ending);
                if !is_lone {
                    table.add(index, (application.ranks(), &outline), job.start.0, job.background);
                }
            }
            if is_lone {
                machine.add_groups(outline.groups);
            }
        }
        machine.add_groups(table.groups().iter().cloned());
        let role_of = |rank| if is_lone { (0, rank) } else { table.role_of(rank) };

        let loads = machine.loads(|rank| surveyed[role_of(rank).0].load_of(role_of(rank).1));
        let by_hosts = u64::from(machine.mapping.occupied()) / HOSTS_PER_WORKER;
        let worthy_workers = by_hosts.min(loads.iter().sum::<u64>() / LOAD_PER_WORKER) as usize;
        let engine = Engine::choose(
            self.execution,
            self.processes,
            self.checkpoints,
            Loads { by_lp: loads, seams: machine.seams(), worthy_workers },
        )?;
        let lps = engine.lps();
        engine.admit(machine.least_bytes(lps.clone()))?;
        let mine = |rank| lps.contains(&machine.lp_of_rank(rank));
        let my_ranks = || (0..machine.mapping.ranks()).filter(|&rank| mine(rank));
        let programs = if is_lone {
            surveyed.remove(0).load(self.processes, &mine)?
        } else {
            let mut needed: Vec<_> =
                surveyed.iter().map(|application| vec![false; application.ranks() as usize]).collect();
            my_ranks().map(role_of).for_each(|(application, rank)| needed[application][rank as usize] = true);
            let load = |(application, needed): (Surveyed, Vec<bool>)| {
                application.load(self.processes, &|rank| needed[rank as usize])
            };
            let applications = surveyed.into_iter().zip(needed).map(load).collect::<Result<_, _>>()?;
            Loaded::Jobs(Jobs { table: table.clone(), applications })
        };

        let model = Replay { machine: &machine, network, programs: &programs };
        // It reads a sample of the programs, which a run that is too short to show its progress need not wait for.
        let work = LazyLock::new(|| model.expected_work(my_ranks()));
        let done = |run: &Run, before| before + run.work() as f64 / work.max(1.0);
        let (outcome, engine) = engine.run(&model, end, &Gauges { done: &done, name: &|lp| machine.name_of(lp) })?;
        let scope = Scope { job_of: &|rank| if is_lone { 0 } else { table.job_of(rank) }, endings: &endings };
        let results = model.results_of(&outcome, self.processes, &scope);
        let explanation =
            results.as_ref().ok().and_then(|results| model.explanation(&outcome, self.processes, &scope, results.time));
        drop((outcome, work));
        let algorithms = model.algorithms(&mine, self.processes);
        Ok(Replayed { machine, results, explanation, algorithms, engine })
    }
}
