//! One run of the engine: read the applications, place their ranks, replay.

use std::sync::LazyLock;

use models::explain::Explanation;
use models::{AlgorithmUse, Ending, Machine, Parameters, Replay, Results, Scope, Stuck};
use pdes_core::time::Time;
use pdes_core::{Job, Run};
use topologies::{Mapping, Platform};
use traces::{Jobs, Roster};

use crate::application::{Application, Surveyed};
use crate::arguments::{Execution, ReplayArguments};
use crate::engine::{Checkpoints, Engine, EngineReport, Gauges, Shape};
use crate::failure::Failure;
use crate::jobs::JobSpec;

/// Hosts with ranks, and messages, that a worker needs to be worth its synchronisation.
const HOSTS_PER_WORKER: u64 = 1024;
const LOAD_PER_WORKER: u64 = 50_000;

/// What all the runs of a replay have in common.
#[derive(Clone, Copy)]
pub struct Stage<'a> {
    pub arguments: &'a ReplayArguments,
    pub execution: &'a Execution,
    pub job: &'a dyn Job,
    pub checkpoints: &'a Checkpoints,
}

/// What one run replays, and where.
pub struct Cast<'a> {
    pub specs: &'a [JobSpec],
    /// One for each of `specs`.
    pub surveyed: Vec<Surveyed>,
    pub mapping: Mapping,
}

pub struct Simulated {
    pub machine: Machine,
    /// `Stuck` also if a job had not finished at the end that was set.
    pub results: Result<Results, Stuck>,
    pub explanation: Option<Explanation>,
    pub algorithms: Vec<AlgorithmUse>,
    pub engine: EngineReport,
}

impl Stage<'_> {
    pub fn survey(self, specs: &[JobSpec]) -> Result<Vec<Surveyed>, Failure> {
        specs.iter().map(|spec| Surveyed::open(spec, &self.arguments.reading, self.job)).collect()
    }

    /// Every process must call it.
    pub fn simulate(
        self,
        (platform, parameters): (Platform, Parameters),
        cast: Cast,
        end: Time,
    ) -> Result<Simulated, Failure> {
        let Cast { specs, mut surveyed, mapping } = cast;
        let mut machine = Machine::new(platform, mapping, parameters);
        let (mut roster, mut endings) = (Roster::default(), Vec::new());
        // A lone job needs no translation of its ranks, which would cost at every operation.
        let is_lone = matches!(specs, [spec] if spec.copies() == 1 && spec.start.0 == 0.0);
        for (index, (spec, application)) in specs.iter().zip(&surveyed).enumerate() {
            let outline = application.outline();
            machine.computing.add(roster.ranks(), self.arguments.computing.timing(&outline));
            let ending = match outline.cut_at {
                _ if spec.background => Ending::Never,
                Some(_) => Ending::Cut,
                None => Ending::Whole,
            };
            for _ in 0..spec.copies() {
                endings.push(ending);
                if !is_lone {
                    roster.add(index, (application.ranks(), &outline), spec.start.0, spec.background);
                }
            }
            if is_lone {
                machine.add_groups(outline.groups);
            }
        }
        machine.add_groups(roster.groups().iter().cloned());
        let role_of = |rank| if is_lone { (0, rank) } else { roster.role_of(rank) };

        let loads = machine.loads(|rank| surveyed[role_of(rank).0].load_of(role_of(rank).1));
        let by_hosts = u64::from(machine.mapping.occupied()) / HOSTS_PER_WORKER;
        let worthy_workers = by_hosts.min(loads.iter().sum::<u64>() / LOAD_PER_WORKER) as usize;
        let engine = Engine::choose(
            self.execution,
            self.job,
            self.checkpoints,
            Shape { loads, seams: machine.seams(), worthy_workers },
        )?;
        let lps = engine.lps();
        engine.admit(machine.least_bytes(lps.clone()))?;
        let mine = |rank| lps.contains(&machine.lp_of_rank(rank));
        let my_ranks = || (0..machine.mapping.ranks()).filter(|&rank| mine(rank));
        let programs = if is_lone {
            surveyed.remove(0).load(self.job, &mine)?
        } else {
            let mut needed: Vec<_> =
                surveyed.iter().map(|application| vec![false; application.ranks() as usize]).collect();
            my_ranks().map(role_of).for_each(|(application, rank)| needed[application][rank as usize] = true);
            let load = |(application, needed): (Surveyed, Vec<bool>)| {
                application.load(self.job, &|rank| needed[rank as usize])
            };
            let applications = surveyed.into_iter().zip(needed).map(load).collect::<Result<_, _>>()?;
            Application::Jobs(Jobs { roster: roster.clone(), applications })
        };

        let model = Replay { machine: &machine, programs: &programs };
        // It reads a sample of the programs, which a run that is too short to show its progress need not wait for.
        let work = LazyLock::new(|| model.expected_work(my_ranks()));
        let done = |run: &Run, before| before + run.work() as f64 / work.max(1.0);
        let (outcome, engine) = engine.run(&model, end, &Gauges { done: &done, name: &|lp| machine.name_of(lp) })?;
        let scope = Scope { job_of: &|rank| if is_lone { 0 } else { roster.job_of(rank) }, endings: &endings };
        let results = model.results_of(&outcome, self.job, &scope);
        let explanation =
            results.as_ref().ok().and_then(|results| model.explanation(&outcome, self.job, &scope, results.time));
        drop((outcome, work));
        let algorithms = model.algorithms(&mine, self.job);
        Ok(Simulated { machine, results, explanation, algorithms, engine })
    }
}
