//! One run of the engine: split the ranks over the workers, load their programs, and replay them.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use models::explain::Explanation;
use models::{AlgorithmUse, Ending, Machine, OpenJob, Parameters, Replay, Results, Scope, Stuck};
use network::{FlowModel, Network, PacketNetwork};
use pdes_core::driver::{Checkpoints, Engine, EngineReport, Execution, Gauges, Loads, Ran};
use pdes_core::time::{self, Time};
use pdes_core::{Failure, Processes, Run, agree_on_first};
use topologies::{Mapping, Platform};
use traces::{JobTable, Jobs, TrainingStep};

use crate::application::{Loaded, Surveyed, Unloaded};
use crate::{Scenario, setup, training};

/// Hosts with ranks, and messages, that a worker needs to be worth its synchronisation.
const HOSTS_PER_WORKER: u64 = 1024;
const LOAD_PER_WORKER: u64 = 50_000;
/// Packets need fewer hosts, since nothing that they do acts at once.
const HOSTS_OF_PACKETS: u64 = 32;

/// What all the runs of a scenario have in common. With several jobs there is more than one run.
pub struct Replayer<'a> {
    pub scenario: &'a Scenario,
    /// The caller's own network, in place of the one that the parameters choose.
    pub network: Option<&'a dyn AnyNetwork>,
    pub execution: &'a Execution,
    pub processes: &'a dyn Processes,
    pub checkpoints: &'a Checkpoints,
}

/// What one run replays, and on what.
pub struct Inputs {
    pub platform: Platform,
    pub parameters: Parameters,
    pub jobs: Vec<Surveyed>,
    pub mapping: Mapping,
}

pub struct Replayed {
    pub machine: Machine,
    /// `Stuck` also if a job had not finished at the end that was set.
    pub results: Result<Results, Stuck>,
    pub explanation: Option<Explanation>,
    pub algorithms: Vec<AlgorithmUse>,
    /// By the number of each job that trains.
    pub steps: BTreeMap<usize, Arc<TrainingStep>>,
    pub engine: EngineReport,
}

/// A [`Network`] of any type. A whole run is one virtual call, inside which the network's code is inlined.
pub trait AnyNetwork {
    fn replay(&self, replayer: &Replayer, inputs: Inputs, end: Time) -> Result<Replayed, Failure>;
}

impl<N: Network> AnyNetwork for N {
    fn replay(&self, replayer: &Replayer, inputs: Inputs, end: Time) -> Result<Replayed, Failure> {
        replayer.replay_on(self, inputs, end)
    }
}

/// Gives each `llm` among the `jobs` its programs.
fn train(machine: &Machine, jobs: &mut [Surveyed]) -> Result<BTreeMap<usize, Arc<TrainingStep>>, Failure> {
    let (mut steps, mut first) = (BTreeMap::new(), 0);
    for (index, Surveyed { job, ranks, programs, .. }) in jobs.iter_mut().enumerate() {
        if let Some(training) = programs.training() {
            let first_ranks = Vec::from_iter((0..job.copies.get()).map(|copy| first + copy * *ranks));
            let step = Arc::new(training::step(machine, training, &first_ranks)?);
            steps.insert(index, step.clone());
            *programs = Unloaded::Training(step);
        }
        first += job.copies.get() * *ranks;
    }
    Ok(steps)
}

impl Replayer<'_> {
    /// Runs until the simulated time `end` at the latest. Every process must call it.
    pub fn replay(&self, inputs: Inputs, end: Time) -> Result<Replayed, Failure> {
        let Inputs { platform, parameters, jobs, mapping } = &inputs;
        match (self.network, parameters.packets_in_force()) {
            (Some(own), _) => own.replay(self, inputs, end),
            (None, None) if parameters.loggops.is_some() => {
                self.replay_on(&parameters.loggops.unwrap_or_default(), inputs, end)
            }
            (None, None) => self.replay_on(&FlowModel, inputs, end),
            (None, Some(settings)) => {
                let (mut classes, mut first_rank) = (Vec::new(), 0);
                for Surveyed { job, ranks, .. } in jobs {
                    classes.push((first_rank, setup::class_of(job, parameters)?));
                    first_rank += ranks * job.copies.get();
                }
                self.replay_on(&PacketNetwork::new(platform, mapping, settings.clone(), classes), inputs, end)
            }
        }
    }

    fn replay_on<N: Network>(&self, network: &N, inputs: Inputs, end: Time) -> Result<Replayed, Failure> {
        let Inputs { platform, parameters, mut jobs, mapping } = inputs;
        let mut machine = Machine::new(platform, mapping, parameters, network);
        let (mut table, mut endings) = (JobTable::default(), Vec::new());
        // Flows keep the results that they have always given.
        table.is_paced = N::HAS_PACKETS;
        // A lone job needs no translation of its ranks, which would cost at every operation.
        let is_lone = matches!(&jobs[..], [Surveyed { job, .. }] if job.copies.get() == 1 && job.start.0 == 0.0);
        for (index, Surveyed { job, ranks, outline, programs }) in jobs.iter().enumerate() {
            machine.computing.add(table.ranks(), self.scenario.computing.timing(outline));
            let ending = match outline.cut_at {
                _ if job.background => Ending::Never,
                Some(_) => Ending::Cut,
                None => Ending::Whole,
            };
            for _ in 0..job.copies.get() {
                endings.push(ending);
                if let Some(workload) = programs.open_loop() {
                    let (on, own) = ((&machine.platform, &machine.mapping), table.ranks()..table.ranks() + ranks);
                    let start = machine.parameters.init.saturating_add(time::from_seconds(job.start.0));
                    let open_job = OpenJob::new(on, workload, (index as u32, own), start, job.background);
                    let blame = |cause| Failure::Input(format!("job {}: {cause}", job.title()));
                    machine.open_jobs.push(open_job.map_err(blame)?);
                }
                if !is_lone {
                    table.add(index, (*ranks, outline), job.start.0, job.background);
                }
            }
        }
        machine.add_groups(if is_lone { &jobs[0].outline.groups[..] } else { table.groups() }.iter().cloned());
        let steps = train(&machine, &mut jobs)?;
        let role_of = |rank| if is_lone { (0, rank) } else { table.role_of(rank) };

        let by_lp = machine.loads(|rank| match machine.open_job_of(rank) {
            Some(job) => 1 + u64::from((2.0 * job.messages_of(rank)) as u32),
            None => jobs[role_of(rank).0].programs.work_of(role_of(rank).1),
        });
        let hosts = if N::HAS_PACKETS { HOSTS_OF_PACKETS } else { HOSTS_PER_WORKER };
        let worthy_workers =
            (u64::from(machine.mapping.occupied()) / hosts).min(by_lp.iter().sum::<u64>() / LOAD_PER_WORKER);
        let loads = Loads { by_lp, seams: machine.seams(), worthy_workers: worthy_workers as usize };
        let mut engine = Engine::choose(self.execution, self.processes, self.checkpoints, loads)?;
        engine.admit(machine.least_bytes(engine.lps()))?;
        let has_collectives = matches!(&jobs[0].programs, Unloaded::Trace(survey) if survey.is_of_gpus());
        let mut from = None;
        loop {
            let lps = engine.lps();
            let mine = |rank| lps.contains(&machine.lp_of_rank(rank));
            let my_ranks = || (0..machine.mapping.ranks()).filter(|&rank| mine(rank));
            let load = |Surveyed { job, programs, .. }: &mut Surveyed, mine: &(dyn Fn(u32) -> bool + Sync)| {
                programs.load((job, &self.scenario.reading), self.processes, mine)
            };
            let programs = if is_lone {
                load(&mut jobs[0], &mine)?
            } else {
                let mut needed: Vec<_> = jobs.iter().map(|job| vec![false; job.ranks as usize]).collect();
                my_ranks().map(role_of).for_each(|(job, rank)| needed[job][rank as usize] = true);
                let loaded = jobs.iter_mut().zip(needed).map(|(job, needed)| load(job, &|rank| needed[rank as usize]));
                Loaded::Jobs(Jobs { table: table.clone(), applications: loaded.collect::<Result<_, _>>()? })
            };
            let programs = match programs {
                Loaded::Graphs(_) if !has_collectives => programs,
                _ if N::HAS_HANDOVERS => {
                    let lowered =
                        models::lower(&machine, programs, my_ranks()).map_err(|it| (it.rank, Failure::input(it)));
                    Loaded::Lowered(agree_on_first(self.processes, lowered)?.into())
                }
                _ => programs,
            };

            let model = Replay { machine: &machine, network, programs: &programs };
            // It reads a sample of the programs, which a run that is too short to show its progress need not wait for.
            let work = LazyLock::new(|| model.expected_work(my_ranks()));
            let done = |run: &Run, before| before + run.work() as f64 / work.max(1.0);
            let gauges = Gauges { done: &done, name: &|lp| machine.name_of(lp) };
            let (outcome, engine) = match engine.run_until_moved(&model, end, &gauges, from)? {
                Ran::Ended(outcome, engine) => (outcome, engine),
                Ran::Moved(moved) => {
                    from = Some(moved);
                    continue;
                }
            };
            let scope = Scope { job_of: &|rank| if is_lone { 0 } else { table.job_of(rank) }, endings: &endings };
            let results = model.results_of(&outcome, self.processes, &scope);
            let explanation =
                results.as_ref().ok().and_then(|it| model.explanation(outcome, self.processes, &scope, it.time));
            drop(work);
            let algorithms = model.algorithms(&mine, self.processes);
            return Ok(Replayed { machine, results, explanation, algorithms, steps, engine });
        }
    }
}
