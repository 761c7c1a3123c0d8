//! `pdes-sim slurm scaling`, and `pdes-sim slurm gather`.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ::slurm::batch::quoted;
use ::slurm::scaling::{self, Engine, PLAN, Plan, Row};
use ::study::show::{columns, curves};
use clap::{Args, value_parser};

use super::simulation::{self, Simulation};
use super::submission::{Submission, make_folder, write};
use crate::summary;
use pdes_core::Failure;
use pdes_core::output_file::Kind;

const HEADER: [&str; 9] =
    ["nodes", "processes", "threads", "events", "wall_s", "speedup", "efficiency", "rollback_share", "digest"];
const AXES: [&str; 2] = ["nodes", "speed-up (orange: ideal)"];

const TABLE: Kind =
    Kind { name: "a table that `slurm gather` wrote", recognises: &|old| old.start.starts_with(&HEADER.join(",")) };
const PLOT: Kind = Kind { name: "a plot that `slurm gather` drew", recognises: &|old| old.start.contains(AXES[1]) };

#[derive(Args)]
pub struct Arguments {
    /// For the scripts, logs and reports; every node must see it
    #[arg(long, value_name = "DIR")]
    folder: PathBuf,

    /// The numbers of nodes, such as 1,2,4,8
    #[arg(long, value_name = "N,...", required = true, value_delimiter = ',', value_parser = value_parser!(u32).range(1..))]
    nodes: Vec<u32>,

    /// Multiply the simulation's --copies, --ranks or --lps by the number of nodes
    #[arg(long)]
    weak: bool,

    #[command(flatten)]
    submission: Submission,

    #[command(flatten)]
    simulation: Simulation,
}

#[derive(Args)]
pub struct GatherArguments {
    /// The --folder of `slurm scaling`
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(Arguments { folder, nodes, weak, submission, simulation }: &Arguments) -> Result<(), Failure> {
    let (batch, new) = (submission.batch(folder)?, BTreeSet::from_iter(nodes.iter().copied()));
    let threads = submission.threads.map_or("all".to_owned(), |threads| threads.to_string());
    let command = format!("{} ({} x {threads} CPUs a node)", quoted(&simulation.words), simulation.tasks_per_node);
    let earlier = Plan::find(folder).map_err(Failure::Input)?;
    if let Some(other) = earlier.as_ref().filter(|earlier| (earlier.weak, &earlier.command) != (*weak, &command)) {
        return Err(Failure::Input(format!("{}: it holds another benchmark, {}", folder.display(), title(other))));
    }
    let has_plan = earlier.is_some();
    let all = &new | &earlier.into_iter().flat_map(|earlier| earlier.nodes).collect();
    let plan = Plan { weak: *weak, nodes: all.into_iter().collect(), command };
    let script = |&nodes: &u32| {
        let (words, step) = (plan.arguments(&simulation.words, nodes).map_err(Failure::Input)?, simulation.step(nodes));
        // A strong benchmark's runs all have the inputs of the last.
        if *weak || new.last() == Some(&nodes) {
            simulation::check(&words, &[], step)?;
        }
        let name = scaling::name(nodes);
        batch.timed(step, &words, &name).map(|script| (name, script)).map_err(Failure::Input)
    };
    let scripts = new.iter().map(script).collect::<Result<Vec<_>, _>>()?;
    make_folder(folder)?;
    let kind = Kind { name: "the plan of a benchmark", recognises: &|_| has_plan };
    write(folder, PLAN, &kind, summary::json(&plan).as_bytes())?;
    scripts.iter().try_for_each(|(name, script)| submission.deliver(&batch, name, script, None).map(drop))
}

pub fn gather(GatherArguments { folder }: &GatherArguments) -> Result<(), Failure> {
    let plan = Plan::find(folder).map_err(Failure::Input)?.ok_or_else(|| {
        Failure::Input(format!("{}: it has no {PLAN}; `pdes-sim slurm scaling` writes one", folder.display()))
    })?;
    let rows = plan.rows(folder).map_err(Failure::Input)?;
    if let [first, others @ ..] = &rows[..] {
        show(&plan, &rows, folder)?;
        if let Some(other) = others.iter().find(|other| !plan.weak && other.digest != first.digest) {
            let [one, other] = [first, other].map(|row| scaling::name(row.nodes));
            return Err(Failure::Program(format!("the digests of {one} and {other} differ, and must not")));
        }
    }
    let missing = plan.nodes.iter().filter(|&&nodes| rows.iter().all(|row| row.nodes != nodes));
    match missing.map(|&nodes| scaling::name(nodes)).collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => Ok(()),
        runs => Err(Failure::Input(format!("{}: no report of {runs}; see squeue, and the logs", folder.display()))),
    }
}

fn title(plan: &Plan) -> String {
    format!("{} scaling of {}", if plan.weak { "weak" } else { "strong" }, plan.command)
}

fn show(plan: &Plan, rows: &[Row], folder: &Path) -> Result<(), Failure> {
    let cells = |Row { nodes, engine, digest, speedup, efficiency }: &Row| {
        let Engine { processes, threads, events_committed: events, rollback_share, wall_s } = engine;
        format!(
            "{nodes},{processes},{threads},{events},{wall_s:.6},{speedup:.3},{efficiency:.3},{rollback_share:.3},{digest}\n"
        )
    };
    let csv = format!("{}\n{}", HEADER.join(","), rows.iter().map(cells).collect::<String>());
    crate::printed(write!(io::stdout(), "{}\n{}", title(plan), columns(&csv.replace(',', "\t"))))?;
    let line = |value: fn(&Row) -> f64| rows.iter().map(|row| (f64::from(row.nodes), value(row))).collect();
    let lines = [line(|row| row.speedup), line(|row| row.speedup / row.efficiency)];
    let plot = curves::draw(AXES, |speedup| format!("{speedup:.1}"), &lines);
    write(folder, "scaling.csv", &TABLE, csv.as_bytes())?;
    write(folder, "scaling.svg", &PLOT, plot.map_err(Failure::input)?.as_bytes())?;
    eprintln!("pdes-sim: wrote scaling.csv and scaling.svg in {}", folder.display());
    Ok(())
}
