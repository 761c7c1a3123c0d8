//! `pdes-sim calibrate`: from the output of benchmarks to a platform file.

use std::fmt::Write;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use calibration::{Comparison, Measurements, Place, PlatformFile, Reading, Unfitted};
use clap::{ArgGroup, Args};
use serde::Serialize;

use crate::summary;
use pdes_core::Failure;
use pdes_core::output_file::{Existing, Kind, OutputFile};

/// Of the flat cluster that stands in for a platform.
const USUAL_HOSTS: u32 = 1024;

const PLOT: Kind = Kind {
    name: "a plot that calibrate drew",
    recognises: &|old| old.start.starts_with("<svg") && old.start.contains(" ranks on "),
};

#[derive(Args)]
#[command(group = ArgGroup::new("benchmarks").args(["files", "one_host", "far"]).required(true).multiple(true))]
pub struct Arguments {
    /// Output of the Intel MPI Benchmarks or of OSU's, run on neighbouring hosts
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Output of runs whose ranks were all on one host
    #[arg(long, value_name = "FILE", num_args = 1..)]
    one_host: Vec<PathBuf>,

    /// Output of runs of two ranks, on hosts as far apart as the machine allows
    #[arg(long, value_name = "FILE", num_args = 1..)]
    far: Vec<PathBuf>,

    /// The TOML platform to start from, for its shape and what benchmarks cannot tell [default: a flat cluster]
    #[arg(long, value_name = "FILE|PRESET")]
    platform: Option<PathBuf>,

    /// Where to write the fitted platform
    #[arg(long, value_name = "FILE", required_unless_present = "compare")]
    output: Option<PathBuf>,

    /// Fit nothing: only compare the platform with the benchmarks
    #[arg(long, requires = "platform", conflicts_with = "output")]
    compare: bool,

    /// Ranks on each host in jobs of more than two [default: the platform's cores]
    #[arg(long, value_name = "N")]
    ranks_per_host: Option<NonZeroU32>,

    /// The ranks of OSU's collective benchmarks, which do not print them
    #[arg(long, value_name = "N")]
    ranks: Option<u32>,

    /// Use the runs on the memory of GPUs, and pass over those on the hosts' memory
    #[arg(long)]
    device_buffers: bool,

    /// Pass over smaller sizes
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    min_bytes: u64,

    /// Pass over larger sizes
    #[arg(long, value_name = "BYTES")]
    max_bytes: Option<u64>,

    /// Also draw every point, measured and predicted, as SVG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,

    /// Print one JSON object, with every point, instead of the summary
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    fitted: std::collections::BTreeMap<String, String>,
    unfitted: Vec<Unfitted>,
    passed_over: Vec<String>,
    #[serde(flatten)]
    comparison: Comparison,
}

pub fn run(arguments: &Arguments) -> Result<String, Failure> {
    let inputs = [(&arguments.files, Place::Near), (&arguments.one_host, Place::OneHost), (&arguments.far, Place::Far)];
    let inputs: Vec<(&Path, _)> =
        inputs.iter().flat_map(|(paths, place)| paths.iter().map(|path| (path.as_path(), *place))).collect();
    // Naming the platform as the output asks to fit it in place.
    let base = arguments.platform.as_ref().and_then(|path| path.canonicalize().ok());
    let recognises = &|old: &Existing| old.start.contains(" # fitted\n") || base.as_deref() == Some(old.path);
    let open = |path: &Option<PathBuf>, kind| {
        path.as_deref().map(|path| OutputFile::new(path, kind, inputs.iter().map(|input| input.0))).transpose()
    };
    let fitted = Kind { name: "a platform that calibrate fitted", recognises };
    let (output, plot) = (open(&arguments.output, &fitted)?, open(&arguments.plot, &PLOT)?);
    let (file, report) = calibrate(arguments, &inputs).map_err(Failure::Input)?;
    let output = output.map(|output| output.fill(file.to_string().as_bytes())).transpose()?;
    let draw = |plot: OutputFile| plot.fill(calibration::plot(&report.comparison).map_err(Failure::Input)?.as_bytes());
    let plot = plot.map(draw).transpose()?;
    output.into_iter().chain(plot).try_for_each(OutputFile::place)?;
    Ok(if arguments.json { summary::json(&report) } else { report.text() })
}

fn calibrate(arguments: &Arguments, inputs: &[(&Path, Place)]) -> Result<(PlatformFile, Report), String> {
    let base = arguments.platform.as_deref().map(PlatformFile::open).transpose()?;
    let reading = Reading {
        ranks_per_host: arguments
            .ranks_per_host
            .map(u32::from)
            .or(base.as_ref().map(PlatformFile::cores).transpose()?),
        ranks: arguments.ranks,
        sizes: arguments.min_bytes..=arguments.max_bytes.unwrap_or(u64::MAX),
        device_buffers: arguments.device_buffers,
    };
    let mut measurements = Measurements::default();
    inputs.iter().try_for_each(|&(path, place)| measurements.read(path, place, &reading))?;
    measurements.check()?;
    let mut file = base.unwrap_or_else(|| {
        PlatformFile::flat(measurements.most_hosts().max(USUAL_HOSTS), measurements.most_on_a_host())
    });
    let mut unfitted = Vec::new();
    if !arguments.compare {
        calibration::fit(&mut file, &measurements)?;
        unfitted = calibration::unfitted(&file)?;
    }
    let comparison = calibration::compare(&file, &measurements)?;
    let fitted = file.fitted.clone();
    Ok((file, Report { fitted, unfitted, passed_over: measurements.passed_over, comparison }))
}

impl Report {
    fn text(&self) -> String {
        let mut text = String::new();
        let mut line = |line: String| writeln!(text, "{line}").expect("it is in memory");
        for (key, value) in &self.fitted {
            let rows = value.matches('{').count() as u64;
            line(format!("{key:<36}{}", if rows > 0 { summary::counted(rows, "row") } else { value.replace('"', "") }));
        }
        if !self.unfitted.is_empty() {
            line(format!("\n{:<36}can be fitted to", "not fitted"));
        }
        self.unfitted.iter().for_each(|Unfitted { key, told_by }| line(format!("{key:<36}{told_by}")));
        let Comparison { median_error, benchmarks } = &self.comparison;
        let width = benchmarks.iter().map(|benchmark| benchmark.title.len()).max().unwrap_or(0);
        line(format!("\n{:<width$}  sizes  median error  worst", "benchmark"));
        for benchmark in benchmarks {
            let (title, points) = (&benchmark.title, &benchmark.points);
            let worst = points
                .iter()
                .max_by(|a, b| a.error.ln_1p().abs().total_cmp(&b.error.ln_1p().abs()))
                .expect("it has a size");
            let (median, error) = (benchmark.median_error * 100.0, worst.error * 100.0);
            line(format!(
                "{title:<width$}  {:>5}  {median:>11.1}%  {error:+.0}% at {} bytes",
                points.len(),
                worst.bytes
            ));
        }
        let points: usize = benchmarks.iter().map(|benchmark| benchmark.points.len()).sum();
        line(format!("{:<width$}  {points:>5}  {:>11.1}%", "all", median_error * 100.0));
        self.passed_over.iter().for_each(|table| line(format!("{table}, and was passed over")));
        text.trim_matches('\n').to_owned()
    }
}
