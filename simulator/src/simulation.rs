//! From a scenario to its report: read the inputs, place the ranks, replay, and gather the results.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use models::explain::Accounts;
use models::{Machine, ModelName, Parameters};
use network::Network;
use pdes_core::driver::{Checkpoints, EngineReport, Execution, Executor, Identity, peak_memory};
use pdes_core::{Failure, Processes, Solo, agree, time};
use topologies::{Format, Mapping, Platform};
use traces::TrainingStep;

use crate::application::{Surveyed, survey};
use crate::assumptions::Basis;
use crate::provenance::{Sources, agreement, hashes};
use crate::replay::{AnyNetwork, Inputs, Replayed, Replayer};
use crate::{
    Application, Arrangement, Job, PlatformSource, Provenance, Report, Scenario, gpcnet, jobs, resuming, setup,
    slowdown, training, waiver,
};

/// A scenario whose inputs have been surveyed and found good, ready to run.
pub struct Simulation<'a> {
    scenario: &'a Scenario,
    processes: &'a dyn Processes,
    model: ModelName,
    pub(crate) inputs: Inputs,
    waived: Vec<String>,
    /// Only the first process has them.
    sources: Option<Sources>,
}

impl Scenario {
    /// Runs it in this process, with the default [`Execution`].
    pub fn run(&self) -> Result<Report, Failure> {
        self.prepare(&Solo)?.run(&Execution::default())
    }

    /// Reads the platform, surveys the traces and places the ranks. All `processes` must call it, with equal scenarios.
    pub fn prepare<'a>(&'a self, processes: &'a dyn Processes) -> Result<Simulation<'a>, Failure> {
        let started = SystemTime::now();
        let (mut platform, model, mut parameters) = self.configured_platform(processes, 1)?;

        let jobs = survey(agree(processes, self.all_jobs())?, &self.reading, processes)?;
        jobs.iter().try_for_each(|it| setup::class_of(&it.job, &parameters).map(drop))?;
        let waived = jobs.iter().map(|job| waiver::check(&job.outline, &self.reading.waive));
        let waived = waived.collect::<Result<Vec<_>, _>>()?.concat();
        self.computing.check(jobs.iter().any(|job| job.outline.core_speed.is_some()))?;

        if matches!(self.platform, PlatformSource::None) {
            let ranks = jobs.iter().map(|it| it.ranks.saturating_mul(it.job.copies.get())).fold(0, u32::saturating_add);
            (platform, _, parameters) = self.configured_platform(processes, ranks)?;
        }
        parameters.choose_gpus(&mut platform, setup::users(&jobs)).map_err(Failure::input)?;

        let jobs = agree(processes, gpcnet::expand(jobs, |jobs| self.place(jobs, &platform, &parameters)))?;
        let mapping = agree(processes, self.place(&jobs, &platform, &parameters))?;
        setup::check_tasks(&jobs, &platform, &parameters, &mapping)?;
        parameters.note_hardware(&platform, &mapping);
        training::coarsen(&mut parameters, &jobs);
        let sources = (processes.index() == 0).then(|| Sources::of(self, &platform, &jobs, started));
        let inputs = Inputs { platform, parameters, jobs, mapping };
        Ok(Simulation { scenario: self, processes, model, inputs, waived, sources })
    }

    /// The platform, the model and its parameters, as they are before any job is known.
    pub fn machine(&self) -> Result<(Platform, ModelName, Parameters), Failure> {
        self.configured_platform(&Solo, 1)
    }

    /// If the scenario has no platform, one is made for so many `ranks`.
    fn configured_platform(
        &self,
        processes: &dyn Processes,
        ranks: u32,
    ) -> Result<(Platform, ModelName, Parameters), Failure> {
        let (mut platform, model, mut parameters) =
            agree(processes, setup::platform(self, ranks).map_err(Failure::input))?;
        if model != ModelName::LogGops && self.loggops.is_some() {
            return Err(Failure::input("--loggops gives the parameters of --model loggops, and of no other"));
        } else if model != ModelName::LogGops && matches!(self.platform, PlatformSource::None) {
            return Err(Failure::input("--platform is needed, unless the model is loggops"));
        }
        parameters.configure(&setup::settings(self, &platform)).map_err(Failure::input)?;
        parameters.choose_network(model, &mut platform).map_err(Failure::input)?;
        parameters.fit_hosts(&platform).map_err(Failure::input)?;
        Ok((platform, model, parameters))
    }

    fn place(&self, jobs: &[Surveyed], platform: &Platform, parameters: &Parameters) -> Result<Mapping, Failure> {
        match self.has_one_job(jobs) {
            true => setup::place(&jobs[0].job, jobs[0].ranks, platform, parameters).map_err(Failure::input),
            false => setup::place_jobs(jobs, platform, parameters),
        }
    }

    fn all_jobs(&self) -> Result<Vec<Job>, Failure> {
        let of_file = self.jobs_file.as_deref().map_or(Ok(Vec::new()), jobs::read)?;
        let jobs: Vec<_> = self.jobs.iter().cloned().chain(of_file).collect();
        if jobs.iter().all(|job| job.background) {
            let place = self.jobs_file.as_ref().map_or(String::new(), |path| format!("{}: ", path.display()));
            return Err(Failure::Input(format!("{place}a job that is not in the background is needed")));
        }
        Ok(jobs)
    }

    /// Whether a single copy of a single job has the platform to itself, so that no slowdown is to be found.
    fn has_one_job(&self, jobs: &[Surveyed]) -> bool {
        self.jobs_file.is_none() && matches!(jobs, [only] if only.job.copies.get() == 1)
    }
}

impl<'a> Simulation<'a> {
    /// The ranks of all jobs.
    pub fn ranks(&self) -> u32 {
        self.inputs.mapping.ranks()
    }

    /// The processes that run it.
    pub fn processes(&self) -> &'a dyn Processes {
        self.processes
    }

    /// The files that it reads. Only the first process lists them.
    pub fn files(&self) -> Vec<&Path> {
        self.sources.as_ref().map_or(Vec::new(), Sources::files)
    }

    /// Runs it to its end. Every process must call it, and all get the same results, but each its own
    /// [share](models::explain::Explanation::share) of the details.
    pub fn run(self, execution: &Execution) -> Result<Report, Failure> {
        self.run_with(None, execution)
    }

    /// Like [`run`](Self::run), with `network` in place of the scenario's. Hosts keep the defaults that come with that
    /// one. A checkpoint records the name of its type, but not its fields.
    ///
    /// ```
    #[doc = include_str!("../examples/own_network.rs")]
    /// ```
    pub fn run_on<N: Network>(mut self, network: &N, execution: &Execution) -> Result<Report, Failure> {
        self.sources.iter_mut().for_each(|sources| sources.set_network(std::any::type_name::<N>()));
        self.run_with(Some(network), execution)
    }

    fn run_with(mut self, network: Option<&dyn AnyNetwork>, execution: &Execution) -> Result<Report, Failure> {
        self.check_live(execution)?;
        let path = execution.resume.as_ref().or(execution.checkpoint.as_ref()).filter(|_| self.processes.index() == 0);
        let saved = self.processes.share(&path.and_then(|path| Checkpoints::identity_at(path))).swap_remove(0);
        if let Some(saved) = saved.as_ref().filter(|_| execution.resume.is_some()) {
            self.restore_platform(saved)?;
            self.restore_parameters(saved);
        }
        let (checkpoints, provenance) = self.identify(execution, saved.as_ref())?;
        let Simulation { scenario, processes, model, mut inputs, waived, .. } = self;
        inputs.parameters.packets.has_unlike_jobs = inputs.jobs.len() > 1;
        // A run that is resumed keeps the accounts that it had, even if fewer are asked for.
        inputs.parameters.accounts =
            [Accounts::None, Accounts::Summary, Accounts::Details][usize::from(checkpoints.accounts().min(2))];
        let jobs: Vec<_> = inputs.jobs.iter().map(|it| (it.job.clone(), it.outline.clone())).collect();
        let replayer = Replayer { scenario, network, execution, processes, checkpoints: &checkpoints };
        let (Replayed { machine, results, explanation, algorithms, steps, engine }, times) =
            match scenario.has_one_job(&inputs.jobs) {
                true => (replayer.replay(inputs, time::NEVER)?, Vec::new()),
                false => slowdown::run(&replayer, inputs)?,
            };
        let results = results.map_err(|stuck| Failure::Program(stuck.0))?;

        let assumptions = Basis {
            machine: &machine,
            scenario,
            jobs: &jobs,
            algorithms: &algorithms,
            results: &results,
            steps: &steps,
        }
        .sentences();
        let of_step = |(&index, step): (&usize, &Arc<TrainingStep>)| {
            let job = &jobs[index].0;
            let step_s = times.get(index).map_or(Some(time::to_seconds(results.time) - job.start.0), |it| it.time_s)?;
            let exposed = results.exposed.get(&index).copied().unwrap_or_default();
            Some((index, training::report(&machine, step, step_s, (exposed, job.copies.get()))))
        };
        let training = steps.iter().filter_map(of_step).collect();
        let Machine { platform, mapping, parameters, .. } = &machine;
        let seats =
            || (0..mapping.occupied()).map(|host| (mapping.ranks_on(host), platform.host(mapping.host(host)).cores));
        // The maps of a report place switches by the names that TOML gives them.
        let arrangement = platform.network.arrangement().filter(|_| platform.format == Format::Toml);
        let (kind, sizes) = arrangement.unwrap_or(("other", Vec::new()));
        let collectives = parameters.collectives.in_force().into_iter();
        Ok(Report {
            application: jobs.iter().map(|(job, _)| job.title()).collect::<Vec<_>>().join(", "),
            platform: scenario.platform.name(),
            description: parameters.loggops.map_or_else(|| platform.describe_in_full(), |it| format!("LogGOPS, {it}")),
            arrangement: Arrangement { kind: kind.into(), sizes },
            model,
            network: parameters.network.unwrap_or_default(),
            resolution: parameters.packets_in_force().map(|packets| packets.resolution),
            time: results.time,
            mean_end_s: results.mean_end_s,
            ranks: mapping.ranks(),
            hosts: mapping.occupied(),
            ranks_per_host: seats().map(|(ranks, _)| ranks).max().unwrap_or(0),
            ranks_sharing_cores: seats().filter(|(ranks, cores)| ranks > cores).max(),
            messages: results.messages,
            bytes: results.bytes,
            unreceived: results.unreceived,
            collectives: collectives.map(|(what, name)| (what.into(), name.into())).collect(),
            algorithms,
            assumptions,
            waived: waived.into_iter().chain(waiver::of_storage(results.files_left_out)).collect(),
            storage: results.storage,
            energy: results.energy,
            link_energy: results.link_energy,
            jobs: times,
            latencies: results.latencies,
            traffic: results.traffic,
            training,
            explanation: explanation.filter(|_| scenario.accounts != Accounts::None),
            digest: results.digest.to_string(),
            provenance,
            engine: EngineReport { peak_memory_bytes: peak_memory(processes), ..engine },
        })
    }

    /// A running program cannot go back, so nothing may undo a step or repeat the run.
    fn check_live(&self, execution: &Execution) -> Result<(), Failure> {
        let Execution { executor, profile, checkpoint, resume, .. } = execution;
        let is_plain = *executor == Executor::Sequential && !profile && checkpoint.is_none() && resume.is_none();
        let is_alone = self.scenario.has_one_job(&self.inputs.jobs) && self.inputs.jobs[0].job.start.0 == 0.0;
        match self.inputs.jobs.iter().any(|it| matches!(it.job.application, Application::Live(_))) {
            true if self.model == ModelName::LogGops => {
                Err(Failure::input("a running program cannot use --model loggops; record it, and replay that"))
            }
            true if !(is_plain && is_alone) => Err(Failure::input(
                "a running program is simulated alone from time 0, on the sequential executor and without checkpoints",
            )),
            _ => Ok(()),
        }
    }

    /// Goes back to the preset that the run was `saved` with, if this release has changed it, and to its network, unless
    /// the user now states one.
    pub(crate) fn restore_platform(&mut self, saved: &Identity) -> Result<(), Failure> {
        if self.model == ModelName::LogGops {
            return Ok(());
        }
        let network = Some(self.scenario.network.unwrap_or_else(|| resuming::network_of(saved)));
        if network != Some(resuming::network_of(saved)) {
            let cause = "the checkpoint is of a run on the other network; leave out --network";
            return Err(Failure::input(cause));
        }
        let mut earlier = Scenario { network, ..self.scenario.clone() };
        let (name, preset) = (self.scenario.platform.name(), resuming::earlier_preset(&self.scenario.platform, saved));
        if let Some(text) = preset {
            earlier.platform = PlatformSource::Text { name: name.clone(), text: text.into() };
        } else if network == self.inputs.parameters.network {
            return Ok(());
        }
        // Settings that do not fit the saved platform or network are not the saved ones, and are refused as such later.
        let Ok(configured) = earlier.configured_platform(self.processes, 1) else { return Ok(()) };
        self.sources.iter_mut().zip(preset).for_each(|(sources, text)| sources.set_preset(&name, text));
        let Inputs { platform, parameters, jobs, mapping } = &mut self.inputs;
        (*platform, self.model, *parameters) = configured;
        *mapping = agree(self.processes, earlier.place(jobs, platform, parameters))?;
        Ok(())
    }

    /// Goes back to the parameters that the run was `saved` with, if this release has other defaults. That hides nothing
    /// that the user states: the platform, its changes and the model's name are compared with the checkpoint's
    /// afterwards, and SimGrid's settings are applied on top here, so that they show if they differ.
    fn restore_parameters(&mut self, saved: &Identity) {
        let Inputs { platform, parameters: present, .. } = &mut self.inputs;
        let restored = resuming::model_table(saved).and_then(|table| {
            let mut parameters = setup::with_options(self.scenario, table.applied_to(self.model));
            (parameters.network, parameters.needs_flows_for) = (present.network, present.needs_flows_for);
            parameters.unstated = present.unstated.clone();
            parameters.configure(&setup::settings(self.scenario, platform)).ok()?;
            parameters.fit_hosts(platform).ok().map(|()| parameters)
        });
        if let Some(restored) = restored.filter(|restored| agreement(restored, saved) > agreement(present, saved)) {
            *present = restored;
        }
    }

    /// Opens the run's checkpoints. Hashing the inputs takes time, so it waits until a checkpoint or the report needs it.
    fn identify(
        &self,
        execution: &Execution,
        saved: Option<&Identity>,
    ) -> Result<(Checkpoints, Option<Provenance>), Failure> {
        let (processes, accounts, model) = (self.processes, self.scenario.accounts, self.model);
        let (sources, parameters) = (self.sources.clone(), self.inputs.parameters.clone());
        let is_saved = execution.checkpoint.is_some() || execution.resume.is_some();
        let is_needed = is_saved || accounts == Accounts::Details;
        let hashed = self.sources.clone().zip(is_needed.then(|| hashes(&self.files(), processes)));
        let provenance = hashed.map(|(sources, hashes)| sources.provenance(hashes, model, &parameters));
        let provenance = agree(processes, provenance.transpose())?;
        let known = self.sources.as_ref().zip(provenance.as_ref()).filter(|_| is_saved);
        let identity = known.map_or(Ok(Identity::default()), |(sources, provenance)| sources.identity(provenance));
        let mut identity = processes.share(&agree(processes, identity)?).swap_remove(0);
        saved.inspect(|saved| resuming::overlook_layout(&mut identity, saved));
        let late = move || sources.as_ref().map_or(Ok(Identity::default()), |it| it.late_identity(model, &parameters));
        Ok((Checkpoints::open(execution, processes, identity, accounts as u8)?.identified_by(late), provenance))
    }
}
