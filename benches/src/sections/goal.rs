//! A schedule as GOAL text, beside LogGOPSim.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::options::Options;
use crate::process::Line;
use crate::race::race;
use crate::run::{self, Layout, Run};
use crate::table::{Table, mebibytes, seconds, times};

pub fn measure(options: &Options, scratch: &Path) -> Result<Table> {
    let headings = ["simulator", "whole process", "CPU time", "peak memory", "CPU time over ours"];
    let mut table = Table::new("A ring allreduce as GOAL text, under LogGOPS", headings);
    let (ranks, text) = (options.size(1024, 8), scratch.join("ring.goal"));
    write_ring(&text, ranks)?;
    let own = run::command(options, "", &Line::of("--model loggops --trace").path(&text), Layout::Auto)?;
    let peers = options.loggopsim.iter().map(|folder| ("txt2bin and LogGOPSim", Some(folder)));
    let contenders = Vec::from_iter([("pdes-sim", None)].into_iter().chain(peers));
    let runs = race(options, &contenders, |contender| match contender.1 {
        None => run::command(options, "", &Line::of("--model loggops --trace").path(&text), Layout::Auto),
        Some(folder) => of_loggopsim(options, folder, &text, &own),
    })?;
    for ((name, _), run) in contenders.iter().zip(&runs) {
        let costs = [seconds(run.whole_s), seconds(run.cpu_s), mebibytes(run.peak_bytes)];
        table.row([name.to_string()].into_iter().chain(costs).chain([times(run.cpu_s / runs[0].cpu_s)]));
    }
    table.conclusion = Some(format!("{ranks} ranks, {} messages, {} of text.", own.messages, size_of_file(&text)?));
    Ok(table)
}

fn size_of_file(path: &Path) -> Result<String> {
    Ok(mebibytes(path.metadata()?.len() as f64))
}

/// It must end at the time of our `own` run.
fn of_loggopsim(options: &Options, folder: &Path, text: &Path, own: &Run) -> Result<Run> {
    let binary = text.with_extension("bin");
    let convert = Line::program(folder.join("txt2bin")).words("-i").path(text).words("-o").path(&binary);
    let (_, first) = run::costs(options, &convert)?;
    let (printed, second) = run::costs(options, &Line::program(folder.join("LogGOPSim")).words("-b -f").path(&binary))?;
    let (_, end) = printed.rsplit_once(": ").context("LogGOPSim printed no time")?;
    let expected = (own.simulated_time_s * 1e9).round().to_string();
    ensure!(end.split_whitespace().next() == Some(&expected), "LogGOPSim ends at {end}, and not at {expected} ns");
    let (whole_s, cpu_s) = (first.whole_s + second.whole_s, first.cpu_s + second.cpu_s);
    Ok(Run { whole_s, cpu_s, peak_bytes: first.peak_bytes.max(second.peak_bytes), ..own.clone() })
}

/// Each step passes on 16 KiB that the step before has received.
fn write_ring(path: &Path, ranks: u32) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    writeln!(file, "num_ranks {ranks}")?;
    for rank in 0..ranks {
        let [next, last] = [1, ranks - 1].map(|further| (rank + further) % ranks);
        writeln!(file, "\nrank {rank} {{")?;
        for step in 0..2 * (ranks - 1) {
            let [send, receive, sum] = [1, 2, 3].map(|place| 3 * step + place);
            writeln!(
                file,
                "l{send}: send 16384b to {next} tag {step}\nl{receive}: recv 16384b from {last} tag {step}"
            )?;
            writeln!(file, "l{sum}: calc 3000\nl{sum} requires l{receive}")?;
            if step > 0 {
                for task in [send, receive] {
                    writeln!(file, "l{task} requires l{}\nl{task} requires l{}", send - 3, sum - 3)?;
                }
            }
        }
        writeln!(file, "}}")?;
    }
    Ok(file.flush()?)
}
