//! The main job: read the inputs, place the ranks, replay, report.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use human_repr::HumanCount;
use models::explain::{Accounts, Explanation};
use models::{AlgorithmUse, Energy, LinkEnergy, Machine, Preset, Results};
use pdes_core::{Job, time};
use report::{JobTimes, Provenance, Run, Shape};
use serde::Serialize;
use topologies::{Format, Platform};

use crate::application::Surveyed;
use crate::arguments::{Execution, ReplayArguments};
use crate::assumptions::{Application, Basis};
use crate::engine::{Checkpoints, EngineReport, Label};
use crate::explanation::ExplanationReport;
use crate::failure::{Failure, agree};
use crate::jobs::JobSpec;
use crate::outputs::Outputs;
use crate::provenance::{self, Sources};
use crate::sharing;
use crate::simulation::{Cast, Simulated, Stage};
use crate::{setup, summary, waiver};

#[derive(Serialize)]
struct Report {
    simulated_time_s: f64,
    ranks: u32,
    /// Those that have ranks.
    hosts: u32,
    /// On the fullest host.
    ranks_per_host: u32,
    messages: u64,
    bytes: u128,
    messages_unreceived: u64,
    model: Preset,
    collectives: BTreeMap<&'static str, &'static str>,
    algorithms: Vec<AlgorithmUse>,
    assumptions: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    energy: Option<Energy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    link_energy: Option<LinkEnergy>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    jobs: Vec<JobTimes>,
    /// What the replay lacks, by the user's leave.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    waived: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    explanation: Option<ExplanationReport>,
    digest: String,
    engine: EngineReport,
}

pub fn run(arguments: &ReplayArguments, execution: &Execution, job: &dyn Job) -> Result<String, Failure> {
    let started = SystemTime::now();
    let (platform, settings) =
        agree(job, setup::platform(&arguments.setup, &arguments.platform).map_err(Failure::input))?;
    let (preset, mut parameters) = setup::model(&arguments.setup, &platform, settings);
    parameters.configure(&setup::settings(&arguments.setup, &platform)).map_err(Failure::Input)?;
    parameters.fit_hosts(&platform).map_err(Failure::Input)?;
    let outputs = Outputs::of(arguments.output.as_deref(), &arguments.drawings);
    let accounts = match (outputs.is_empty(), arguments.no_explain) {
        (true, true) => Accounts::None,
        (true, false) => Accounts::Summary,
        (false, _) => Accounts::Details,
    };
    let (stage, specs) = (
        Stage { arguments, execution, job, checkpoints: &Checkpoints::default() },
        &agree(job, JobSpec::all(arguments))?,
    );
    let surveyed = stage.survey(specs)?;
    let waivers = surveyed.iter().map(|application| waiver::check(&application.outline(), &arguments.reading.waive));
    let waived = waivers.collect::<Result<Vec<_>, _>>()?.concat();
    arguments.computing.check(&surveyed)?;
    let applications: Vec<_> =
        specs.iter().zip(&surveyed).map(|(spec, it)| Application::of(spec, it, &arguments.computing)).collect();
    let sources = (job.process() == 0).then(|| Sources::of(arguments, &platform, specs, &surveyed));
    let prepare = |sources: Sources| {
        let others = execution.checkpoint.iter().chain(&execution.resume).map(PathBuf::as_path);
        outputs.check(&sources.files().into_iter().chain(others).collect::<Vec<_>>())?;
        sources.provenance(preset, &parameters)
    };
    let is_kept = execution.checkpoint.is_some() || execution.resume.is_some();
    let provenance = match outputs.is_empty() && !is_kept {
        true => None,
        false => agree(job, sources.clone().map(prepare).transpose())?,
    };
    let facts =
        if is_kept { agree(job, provenance.as_ref().map_or(Ok(Vec::new()), provenance::facts))? } else { Vec::new() };
    let listed = parameters.clone();
    let checkpoints = &Checkpoints::open(execution, job, Label::new(job.share(&facts).swap_remove(0), accounts as u8))?
        .identified_by(move || sources.as_ref().map_or(Ok(Vec::new()), |it| it.late_facts(preset, &listed, started)));
    parameters.accounts =
        [Accounts::None, Accounts::Summary, Accounts::Details][usize::from(checkpoints.accounts().min(2))];
    let stage = Stage { checkpoints, ..stage };
    let (simulated, jobs) = if arguments.jobs.is_none() && specs[0].copies() == 1 {
        let ranks = surveyed[0].ranks();
        arguments.setup.as_smpirun.map_or(Ok(()), |smpirun| smpirun.check_ranks(ranks))?;
        let mapping =
            agree(job, setup::place(&arguments.setup, &platform, &parameters, ranks).map_err(Failure::input))?;
        (stage.simulate((platform, parameters), Cast { specs, surveyed, mapping }, time::NEVER)?, Vec::new())
    } else {
        let sized: Vec<_> = specs.iter().zip(surveyed.iter().map(Surveyed::ranks)).collect();
        let mapping = agree(job, setup::place_jobs(&sized, &platform, &parameters))?;
        sharing::run(stage, (platform, parameters), Cast { specs, surveyed, mapping })?
    };
    let Simulated { machine, results, explanation, algorithms, engine } = simulated;
    let Results { time, messages, bytes, unreceived, digest, energy, link_energy, .. } =
        results.map_err(|stuck| Failure::Program(stuck.0))?;
    let basis = Basis {
        machine: &machine,
        applications: &applications,
        algorithms: &algorithms,
        preset: setup::preset_name(&arguments.platform),
        changes: &arguments.setup.set,
    };
    let (assumptions, hosts) = (basis.sentences(), machine.mapping.occupied());
    let report = Report {
        simulated_time_s: time::to_seconds(time),
        ranks: machine.mapping.ranks(),
        hosts,
        ranks_per_host: (0..hosts).map(|host| machine.mapping.ranks_on(host)).max().unwrap_or(0),
        messages,
        bytes,
        messages_unreceived: unreceived,
        model: preset,
        collectives: machine.parameters.collectives.in_force().into_iter().collect(),
        algorithms,
        assumptions,
        energy,
        link_energy,
        jobs,
        waived,
        explanation: explanation.as_ref().filter(|_| !arguments.no_explain).map(ExplanationReport::of),
        digest: digest.to_string(),
        engine,
    };
    if !outputs.is_empty() {
        let write = |provenance| {
            let explanation = explanation.expect("a replay with outputs is explained");
            outputs.write(&report.kept(arguments, specs, &machine.platform, explanation, provenance))
        };
        // Days of work must not go with a full disk.
        let with_result = |failure: Failure| {
            let (time, digest) = (report.simulated_time_s, &report.digest);
            Failure::Input(format!("{}; the simulated time is {time} s, and the digest {digest}", failure.message()))
        };
        agree(job, provenance.map_or(Ok(()), write)).map_err(with_result)?;
    }
    if arguments.setup.as_smpirun.is_some() && job.process() == 0 {
        // Scripts look for this line.
        eprintln!("Simulation time {:.6}", report.simulated_time_s);
        energy.inspect(|energy| eprintln!("Total energy consumption: {:.6} Joules", energy.joules));
        link_energy.inspect(|energy| eprintln!("Total energy over all links: {:.6}", energy.joules));
    }
    Ok(if execution.json { summary::json(&report) } else { report.summary(&machine) })
}

impl Report {
    fn kept(
        &self,
        arguments: &ReplayArguments,
        specs: &[JobSpec],
        platform: &Platform,
        explanation: Explanation,
        provenance: Provenance,
    ) -> Run {
        // The maps place switches by the names that TOML gives them.
        let arrangement = platform.network.arrangement().filter(|_| platform.format == Format::Toml);
        let (kind, sizes) = arrangement.unwrap_or(("other", Vec::new()));
        Run {
            application: specs.iter().map(JobSpec::title).collect::<Vec<_>>().join(", "),
            platform: arguments.platform.display().to_string(),
            description: summary::platform(platform),
            shape: Shape { kind: kind.into(), sizes },
            ranks: self.ranks,
            messages: self.messages,
            bytes: self.bytes.try_into().unwrap_or(u64::MAX),
            digest: self.digest.clone(),
            energy: self.energy,
            jobs: self.jobs.clone(),
            waived: self.waived.clone(),
            assumptions: self.assumptions.clone(),
            explanation,
            provenance,
        }
    }

    fn summary(&self, Machine { platform, mapping, parameters, .. }: &Machine) -> String {
        let (ranks, hosts) = (summary::counted(self.ranks, "rank"), summary::counted(mapping.occupied(), "host"));
        let seats =
            (0..mapping.occupied()).map(|host| (mapping.ranks_on(host), platform.host(mapping.host(host)).cores));
        let mut placement = format!("{ranks} on {hosts}");
        if let Some((most, cores)) = seats.filter(|(ranks, cores)| ranks > cores).max() {
            placement += &format!(", up to {most} of them sharing {}", summary::counted(cores, "core"));
        }
        let mut traffic = format!("{}, {}", summary::counted(self.messages, "message"), self.bytes.human_count_bytes());
        if self.messages_unreceived > 0 {
            traffic += &format!("; {} never received", summary::counted(self.messages_unreceived, "message"));
        }
        let mut rows = vec![
            ("simulated time", summary::duration(self.simulated_time_s)),
            ("application", placement),
            ("traffic", traffic),
            ("platform", summary::platform(platform)),
            ("model", format!("{:?}", self.model).to_lowercase()),
            ("collectives", collectives(&parameters.collectives)),
        ];
        rows.extend(self.energy.map(|energy| ("energy", describe_energy(energy))));
        rows.extend(self.link_energy.map(|energy| ("link energy", describe_link_energy(energy))));
        rows.extend(self.jobs.iter().map(|job| ("job", describe_job(job))));
        rows.extend(self.waived.iter().map(|lack| ("waived", lack.clone())));
        rows.extend(self.explanation.iter().flat_map(ExplanationReport::rows));
        rows.extend(self.assumptions.iter().map(|sentence| ("assumption", sentence.clone())));
        rows.push(("digest", self.digest.clone()));
        summary::table(rows, &self.engine)
    }
}

/// The selector, and the algorithms that are named instead.
fn collectives(algorithms: &models::collectives::Algorithms) -> String {
    let choices = algorithms.in_force().into_iter().enumerate();
    let choices =
        choices.map(|(index, (what, name))| if index == 0 { name.to_owned() } else { format!("{what}: {name}") });
    choices.collect::<Vec<_>>().join(", ")
}

fn describe_job(job: &JobTimes) -> String {
    let copies = if job.copies > 1 { format!("{} x ", job.copies) } else { String::new() };
    let times = match (job.time_s, job.alone_s, job.slowdown) {
        (Some(time), Some(alone), Some(slowdown)) if job.copies > 1 => format!(
            "the slowest takes {} ({} alone); none takes over {slowdown:.3} times its time alone",
            summary::duration(time),
            summary::duration(alone)
        ),
        (Some(time), Some(alone), Some(slowdown)) => {
            format!("{}, {slowdown:.3} times its {} alone", summary::duration(time), summary::duration(alone))
        }
        _ => "in the background".to_owned(),
    };
    format!("{}: {copies}{}, {times}", job.name.escape_debug(), summary::counted(job.ranks, "rank"))
}

fn describe_energy(Energy { joules, computing_joules, hosts_not_counted }: Energy) -> String {
    let text = format!("{}, of which {} for computing", joules.human_count("J"), computing_joules.human_count("J"));
    match hosts_not_counted {
        0 => text,
        hosts => format!("{text}; without {} of unknown power", summary::counted(hosts, "host")),
    }
}

fn describe_link_energy(LinkEnergy { joules, traffic_joules, links_counted }: LinkEnergy) -> String {
    let links = summary::counted(links_counted, "link");
    format!("{} on {links}, of which {} for traffic", joules.human_count("J"), traffic_joules.human_count("J"))
}
