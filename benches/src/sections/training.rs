//! Steps of language models on the preset `selene`.

use anyhow::{Context, Result};
use report::chart::{self, Chart, Series};

use crate::options::Options;
use crate::process::Line;
use crate::race::{median, race};
use crate::run::{self, Layout, Run};
use crate::table::{Table, mebibytes, percent, seconds, signed, times};

const COMMON: &str = "sequence=2048,vocabulary=51200";
const GPT_22B: &str = "layers=48,hidden=6144,heads=64,batch=4,microbatch=4,tp=8";
const GPT_530B: &str = "layers=105,hidden=20480,heads=128,batch=2520,tp=8,pp=35,dp=9,interleave=3";
const GPT_1T: &str = "layers=128,hidden=25600,heads=160,tp=8,pp=64";
const SMALL: &str = "layers=8,hidden=1024,heads=16,batch=16,tp=4,pp=2,dp=2";
const FULL: &str = "recompute=full";
const SELECTIVE: &str = "recompute=selective,sequence_parallel=true";

/// A name, the GPUs, the keys of `llm` in two parts, and the seconds of a step. Those are derived from the first table of
/// arXiv:2104.04473 or, for 22B and 1T, published in arXiv:2205.05198.
const MEGATRON: [(&str, u32, [&str; 2], f64); 9] = [
    ("22B", 8, [GPT_22B, FULL], 1.42),
    ("22B, selective", 8, [GPT_22B, SELECTIVE], 1.1),
    ("1.7B", 32, ["layers=24,hidden=2304,heads=24,batch=512,microbatch=16,dp=32", FULL], 3.528),
    ("7.5B", 128, ["layers=36,hidden=4096,heads=32,batch=512,microbatch=16,tp=4,dp=32", FULL], 3.696),
    ("39B", 512, ["layers=48,hidden=8192,heads=64,batch=1536,microbatch=4,tp=8,pp=2,dp=32", FULL], 14.45),
    ("1T", 512, [GPT_1T, "batch=512,recompute=full"], 94.42),
    ("1T, selective", 512, [GPT_1T, "batch=512,recompute=selective,sequence_parallel=true"], 71.49),
    (
        "145B",
        1536,
        ["layers=80,hidden=12288,heads=96,batch=2304,microbatch=2,tp=8,pp=8,dp=24,interleave=2", FULL],
        24.82,
    ),
    ("530B", 2520, [GPT_530B, FULL], 54.08),
];
/// The preset is fitted to the steps on up to so many GPUs.
const FITTED_GPUS: u32 = 128;

/// Selene with eight times its nodes, under as many more switches at the top.
const LARGER: &str = "--set network.level.1.children=32";

fn step(keys: [&str; 2]) -> String {
    format!("--workload llm:{COMMON},{}", keys.join(","))
}

/// Unless the `arguments` name another platform.
fn on_selene(options: &Options, arguments: &str) -> Result<Run> {
    let platform = if arguments.contains("--platform") { "" } else { "--platform selene" };
    run::command(options, "", &Line::of(arguments).words(platform), Layout::Auto)
}

pub fn speed(options: &Options) -> Result<Table> {
    let headings = ["model", "GPUs", "step", "messages", "whole process", "peak memory"];
    let mut table = Table::new("A training step on packets, with default options", headings);
    let trillion = format!("{} {LARGER}", step([GPT_1T, "dp=64,batch=8192,recompute=full"]));
    let largest = vec![("530B", 2520, step([GPT_530B, FULL])), ("1T", 32_768, trillion)];
    let cases = options.size(largest, vec![("small", 16, step([SMALL, FULL]))]);
    for (name, gpus, arguments) in cases {
        let run = &race(options, &[arguments], |arguments| on_selene(options, arguments))?[0];
        let figures = [seconds(run.simulated_time_s), run.messages.to_string(), seconds(run.whole_s)];
        table.row([name.into(), gpus.to_string()].into_iter().chain(figures).chain([mebibytes(run.peak_bytes)]));
    }
    Ok(table)
}

pub fn folding(options: &Options) -> Result<Table> {
    let headings = ["workload", "plain run", "error", "CPU time over the default's"];
    let mut table = Table::new("The default against `model.nccl.fold=false`", headings);
    let lone = |name: &str, ranks: u32| (format!("{name} on {ranks}"), format!("--workload {name} --ranks {ranks}"));
    let experts = "layers=16,hidden=2048,heads=16,batch=256,tp=2,pp=2,dp=32,experts=16,ep=16";
    let sharded = "layers=32,hidden=4096,heads=32,batch=256,dp=128,sharding=parameters,overlap=true";
    let mut cases = vec![("a small model on 16".to_owned(), step([SMALL, FULL]))];
    if !options.quick {
        cases.extend([lone("allreduce:bytes=4GiB", 512), lone("allgather:bytes=1MiB", 1024)]);
        cases.extend(
            [("experts on 128", experts), ("sharded parameters on 128", sharded)]
                .map(|it| (it.0.into(), step([it.1, FULL]))),
        );
        let mixed = step(["layers=12,hidden=3072,heads=24,batch=24,tp=2,dp=12,experts=6,ep=6", "sharding=parameters"]);
        let short = "--workload allgather:bytes=4KiB --ranks 200 --platform alps";
        cases.push(("sharded experts on 24 of `polaris`".into(), format!("{mixed} --platform polaris")));
        cases.push(("allgather:bytes=4KiB on 200 of `alps`".into(), short.into()));
        cases.extend([1, 4, 5].map(|row| MEGATRON[row]).map(|row| (format!("{} on {}", row.0, row.1), step(row.2))));
    }
    for (name, arguments) in cases {
        let folded = on_selene(options, &arguments)?;
        let plain = on_selene(options, &format!("{arguments} --set model.nccl.fold=false"))?;
        let error = format!("{:+.2}%", 100.0 * (folded.simulated_time_s / plain.simulated_time_s - 1.0));
        table.row([name, seconds(plain.simulated_time_s), error, times(plain.cpu_s / folded.cpu_s)]);
    }
    Ok(table)
}

pub fn megatron(options: &Options) -> Result<Table> {
    let mut table = Table::new("Megatron's steps on Selene", ["model", "GPUs", "measured", "predicted", "error"]);
    let (mut fitted, mut tested) = (Vec::new(), Vec::new());
    for &(name, gpus, keys, measured) in options.size(&MEGATRON[..], &MEGATRON[3..5]) {
        let predicted = on_selene(options, &step(keys))?.simulated_time_s;
        let error = signed(predicted / measured - 1.0);
        table.row([name.into(), gpus.to_string(), seconds(measured), seconds(predicted), error]);
        if gpus <= FITTED_GPUS { &mut fitted } else { &mut tested }.push((measured, predicted));
    }
    let errors = Vec::from_iter(tested.iter().map(|(measured, predicted)| (predicted / measured - 1.0).abs()));
    let (middle, worst) = (percent(median(&errors, |&it| it)), percent(errors.iter().copied().fold(0.0, f64::max)));
    table.conclusion = Some(format!("Beyond {FITTED_GPUS} GPUs the median error is {middle}, and the worst {worst}."));
    if let Some(path) = &options.plot {
        let series = |label: &str, colour, [line_width, dot_radius]: [usize; 2], points| Series {
            label: label.into(),
            colour,
            line_width,
            dot_radius,
            points,
        };
        let all = vec![
            series("no error", "#999", [1, 0], vec![(1.0, 1.0), (100.0, 100.0)]),
            series("fitted", chart::colour(0), [0, 4], fitted),
            series("predicted", chart::colour(1), [0, 4], tested),
        ];
        let chart = Chart::log_log("Megatron's steps on Selene", ["measured, s", "simulated, s"], all);
        std::fs::write(path, chart::svg(&[chart])).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(table)
}
