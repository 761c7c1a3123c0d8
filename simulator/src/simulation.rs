//! From a scenario to its report: read the inputs, place the ranks, replay, and gather the results.

use std::path::Path;
use std::time::SystemTime;

use models::explain::Accounts;
use models::{Machine, ModelName, Parameters};
use pdes_core::driver::{Checkpoints, Execution, Label};
use pdes_core::{Failure, Processes, Solo, agree, time};
use topologies::{Format, Mapping, Platform};
use traces::Outline;

use crate::application::Surveyed;
use crate::assumptions::Basis;
use crate::provenance::{self, Sources};
use crate::replay::{PlacedJobs, Replayed, Replayer};
use crate::{Arrangement, Job, Provenance, Report, Scenario, jobs, setup, slowdown, waiver};

/// A scenario whose inputs have been surveyed and found good, ready to run.
pub struct Simulation<'a> {
    scenario: &'a Scenario,
    processes: &'a dyn Processes,
    started: SystemTime,
    platform: Platform,
    model: ModelName,
    parameters: Parameters,
    jobs: Vec<Job>,
    surveyed: Vec<Surveyed>,
    outlines: Vec<Outline>,
    mapping: Mapping,
    waived: Vec<String>,
    /// Only on the first process.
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
        let (platform, model, mut parameters) = agree(processes, setup::platform(self).map_err(Failure::input))?;
        parameters.configure(&setup::settings(self, &platform)).map_err(Failure::input)?;
        parameters.fit_hosts(&platform).map_err(Failure::input)?;

        let jobs = agree(processes, self.all_jobs())?;
        let surveyed = jobs.iter().map(|job| Surveyed::open(job, &self.reading, processes));
        let surveyed = surveyed.collect::<Result<Vec<_>, _>>()?;
        let outlines: Vec<_> = surveyed.iter().map(Surveyed::outline).collect();
        let waived = outlines.iter().map(|outline| waiver::check(outline, &self.reading.waive));
        let waived = waived.collect::<Result<Vec<_>, _>>()?.concat();
        self.computing.check(&outlines)?;

        let sized: Vec<_> = jobs.iter().zip(surveyed.iter().map(Surveyed::ranks)).collect();
        let mapping = match self.has_one_job() {
            true => setup::place(sized[0].0, sized[0].1, &platform, &parameters).map_err(Failure::input),
            false => setup::place_jobs(&sized, &platform, &parameters),
        };
        let mapping = agree(processes, mapping)?;
        let sources = (processes.index() == 0).then(|| Sources::of(self, &platform, &jobs, &surveyed));
        let scenario = self;
        Ok(Simulation {
            scenario,
            processes,
            started,
            platform,
            model,
            parameters,
            jobs,
            surveyed,
            outlines,
            mapping,
            waived,
            sources,
        })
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

    /// Whether there is nothing to compare with its time alone.
    fn has_one_job(&self) -> bool {
        self.jobs_file.is_none() && matches!(&self.jobs[..], [job] if job.copies.get() == 1)
    }
}

impl Simulation<'_> {
    /// The ranks of all jobs.
    pub fn ranks(&self) -> u32 {
        self.mapping.ranks()
    }

    /// The files that it reads. Only the first process lists them.
    pub fn files(&self) -> Vec<&Path> {
        self.sources.as_ref().map_or(Vec::new(), Sources::files)
    }

    /// Runs it to its end. Every process must call it, and all get the same results.
    pub fn run(self, execution: &Execution) -> Result<Report, Failure> {
        let (checkpoints, provenance) = self.identify(execution)?;
        let Simulation { scenario, processes, platform, model, mut parameters, jobs, surveyed, mapping, .. } = self;
        // A run that is resumed keeps the accounts that it had, even if fewer are asked for.
        parameters.accounts =
            [Accounts::None, Accounts::Summary, Accounts::Details][usize::from(checkpoints.accounts().min(2))];
        let replayer = Replayer { scenario, execution, processes, checkpoints: &checkpoints };
        let placed = PlacedJobs { jobs: &jobs, surveyed, mapping };
        let (Replayed { machine, results, explanation, algorithms, engine }, times) = match scenario.has_one_job() {
            true => (replayer.replay((platform, parameters), placed, time::NEVER)?, Vec::new()),
            false => slowdown::run(replayer, (platform, parameters), placed)?,
        };
        let results = results.map_err(|stuck| Failure::Program(stuck.0))?;

        let outlined = jobs.iter().zip(&self.outlines).collect();
        let assumptions = Basis { machine: &machine, scenario, jobs: outlined, algorithms: &algorithms }.sentences();
        let Machine { platform, mapping, parameters, .. } = &machine;
        let seats =
            || (0..mapping.occupied()).map(|host| (mapping.ranks_on(host), platform.host(mapping.host(host)).cores));
        // The maps of a report place switches by the names that TOML gives them.
        let arrangement = platform.network.arrangement().filter(|_| platform.format == Format::Toml);
        let (kind, sizes) = arrangement.unwrap_or(("other", Vec::new()));
        let collectives = parameters.collectives.in_force().into_iter();
        Ok(Report {
            application: jobs.iter().map(Job::title).collect::<Vec<_>>().join(", "),
            platform: scenario.platform.name(),
            description: platform.describe_in_full(),
            arrangement: Arrangement { kind: kind.into(), sizes },
            model,
            time: results.time,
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
            waived: self.waived,
            energy: results.energy,
            link_energy: results.link_energy,
            jobs: times,
            explanation: explanation.filter(|_| scenario.accounts != Accounts::None),
            digest: results.digest.to_string(),
            provenance,
            engine,
        })
    }

    /// Opens the run's checkpoints. Hashing the inputs takes time, so it waits until a checkpoint or the report needs it.
    fn identify(&self, execution: &Execution) -> Result<(Checkpoints, Option<Provenance>), Failure> {
        let (processes, accounts, model, started) = (self.processes, self.scenario.accounts, self.model, self.started);
        let is_saved = execution.checkpoint.is_some() || execution.resume.is_some();
        let needed = self.sources.clone().filter(|_| is_saved || accounts == Accounts::Details);
        let provenance =
            agree(processes, needed.map(|sources| sources.provenance(model, &self.parameters)).transpose())?;
        let facts = provenance.as_ref().filter(|_| is_saved).map_or(Ok(Vec::new()), provenance::facts);
        let label = Label::new(processes.share(&agree(processes, facts)?).swap_remove(0), accounts as u8);
        let (sources, parameters) = (self.sources.clone(), self.parameters.clone());
        let late = move || sources.as_ref().map_or(Ok(Vec::new()), |it| it.late_facts(model, &parameters, started));
        Ok((Checkpoints::open(execution, processes, label)?.identified_by(late), provenance))
    }
}
