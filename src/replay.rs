//! The main command: a replay, its output files, and its summary.

use std::collections::BTreeMap;
use std::path::PathBuf;

use human_repr::HumanCount;
use models::{AlgorithmUse, Energy, LinkEnergy, ModelName};
use pdes_core::{Failure, Processes, agree};
use report::Run;
use serde::Serialize;
use simulator::{Control, EngineReport, JobTimes, Report};

use crate::arguments::{Execution, ReplayArguments};
use crate::explanation::ExplanationReport;
use crate::outputs::Outputs;
use crate::summary;

pub fn run(
    arguments: &ReplayArguments,
    execution: &Execution,
    processes: &dyn Processes,
    control: Control,
) -> Result<String, Failure> {
    let (scenario, is_first) = (arguments.scenario()?, processes.index() == 0);
    let simulation = scenario.prepare(processes)?;
    arguments.setup.as_smpirun.map_or(Ok(()), |smpirun| smpirun.check_ranks(simulation.ranks()))?;
    let outputs = Outputs::of(arguments.output.as_deref(), &arguments.drawings);
    let checkpoints = execution.checkpoint.iter().chain(&execution.resume).map(PathBuf::as_path);
    let inputs: Vec<_> = simulation.files().into_iter().chain(checkpoints).collect();
    agree(processes, if is_first { outputs.check(&inputs) } else { Ok(()) })?;

    let report = simulation.run(&execution.options(processes, control))?;
    let written = if is_first && !outputs.is_empty() { outputs.write(&kept(&report)) } else { Ok(()) };
    // Days of work must not go with a full disk.
    agree(processes, written).map_err(|failure| {
        Failure::Input(format!(
            "{failure}; the simulated time is {} s, and the digest {}",
            report.seconds(),
            report.digest
        ))
    })?;
    if arguments.setup.as_smpirun.is_some() && is_first {
        // Scripts look for these lines.
        eprintln!("Simulation time {:.6}", report.seconds());
        report.energy.inspect(|energy| eprintln!("Total energy consumption: {:.6} Joules", energy.joules));
        report.link_energy.inspect(|energy| eprintln!("Total energy over all links: {:.6}", energy.joules));
    }
    Ok(if execution.json { json(&report) } else { text(&report) })
}

fn kept(report: &Report) -> Run {
    let report = report.clone();
    Run {
        application: report.application,
        platform: report.platform,
        description: report.description,
        shape: report.arrangement,
        ranks: report.ranks,
        messages: report.messages,
        bytes: report.bytes.try_into().unwrap_or(u64::MAX),
        digest: report.digest,
        energy: report.energy,
        jobs: report.jobs,
        waived: report.waived,
        assumptions: report.assumptions,
        explanation: report.explanation.expect("a replay with outputs is explained"),
        provenance: report.provenance.expect("the first process has the provenance"),
    }
}

fn json(report: &Report) -> String {
    #[derive(Serialize)]
    struct Json<'a> {
        simulated_time_s: f64,
        ranks: u32,
        hosts: u32,
        ranks_per_host: u32,
        messages: u64,
        bytes: u128,
        messages_unreceived: u64,
        model: ModelName,
        collectives: BTreeMap<String, String>,
        algorithms: &'a [AlgorithmUse],
        assumptions: &'a [String],
        #[serde(skip_serializing_if = "Option::is_none")]
        energy: Option<Energy>,
        #[serde(skip_serializing_if = "Option::is_none")]
        link_energy: Option<LinkEnergy>,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        jobs: &'a [JobTimes],
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        waived: &'a [String],
        #[serde(skip_serializing_if = "Option::is_none")]
        explanation: Option<ExplanationReport>,
        digest: &'a str,
        engine: &'a EngineReport,
    }
    summary::json(&Json {
        simulated_time_s: report.seconds(),
        ranks: report.ranks,
        hosts: report.hosts,
        ranks_per_host: report.ranks_per_host,
        messages: report.messages,
        bytes: report.bytes,
        messages_unreceived: report.unreceived,
        model: report.model,
        collectives: report.collectives.iter().cloned().collect(),
        algorithms: &report.algorithms,
        assumptions: &report.assumptions,
        energy: report.energy,
        link_energy: report.link_energy,
        jobs: &report.jobs,
        waived: &report.waived,
        explanation: report.explanation.as_ref().map(ExplanationReport::of),
        digest: &report.digest,
        engine: &report.engine,
    })
}

fn text(report: &Report) -> String {
    let mut placement =
        format!("{} on {}", summary::counted(report.ranks, "rank"), summary::counted(report.hosts, "host"));
    if let Some((most, cores)) = report.ranks_sharing_cores {
        placement += &format!(", up to {most} of them sharing {}", summary::counted(cores, "core"));
    }
    let mut traffic = format!("{}, {}", summary::counted(report.messages, "message"), report.bytes.human_count_bytes());
    if report.unreceived > 0 {
        traffic += &format!("; {} never received", summary::counted(report.unreceived, "message"));
    }
    let choices = report.collectives.iter();
    let choices = choices.map(|(what, name)| if what == "selector" { name.clone() } else { format!("{what}: {name}") });
    let mut rows = vec![
        ("simulated time", summary::duration(report.seconds())),
        ("application", placement),
        ("traffic", traffic),
        ("platform", report.description.clone()),
        ("model", format!("{:?}", report.model).to_lowercase()),
        ("collectives", choices.collect::<Vec<_>>().join(", ")),
    ];
    rows.extend(report.energy.map(|energy| ("energy", describe_energy(energy))));
    rows.extend(report.link_energy.map(|energy| ("link energy", describe_link_energy(energy))));
    rows.extend(report.jobs.iter().map(|job| ("job", describe_job(job))));
    rows.extend(report.waived.iter().map(|lack| ("waived", lack.clone())));
    rows.extend(report.explanation.iter().flat_map(|explanation| ExplanationReport::of(explanation).rows()));
    rows.extend(report.assumptions.iter().map(|sentence| ("assumption", sentence.clone())));
    rows.push(("digest", report.digest.clone()));
    summary::table(rows, &report.engine)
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
