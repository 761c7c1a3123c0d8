//! A whole calibration: from the files that benchmarks printed to a platform file, a plot and a summary.

use std::path::{Path, PathBuf};

use pdes_core::Failure;
use pdes_core::output_file::{Existing, Kind, OutputFile, check_distinct};
use simulator::{NetworkName, Resolution};

use crate::acceptance::Acceptance;
use crate::compare::compare;
use crate::fit::{fit, unfitted};
use crate::measurement::{Measurements, Place, ReadOptions, Series};
use crate::platform_file::PlatformFile;
use crate::plot::plot;
use crate::summary::Summary;

/// The hosts of the flat cluster that stands in when no platform is given.
const USUAL_HOSTS: u32 = 1024;

const PLOT: Kind = Kind {
    name: "a plot that calibrate drew",
    recognises: &|old| old.start.starts_with("<svg") && old.start.contains(" ranks on "),
};

/// What to read and what to write.
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct Options {
    /// Output of the Intel MPI Benchmarks, of OSU's, of HPC Challenge or of nccl-tests, run on neighbouring hosts.
    #[cfg_attr(feature = "clap", arg(value_name = "FILE"))]
    pub files: Vec<PathBuf>,
    /// Output of runs whose ranks were all on one host.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE", num_args = 1..))]
    pub one_host: Vec<PathBuf>,
    /// Output of runs of two ranks, on hosts as far apart as the machine allows.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE", num_args = 1..))]
    pub far: Vec<PathBuf>,
    /// The TOML platform to start from, for its shape and what benchmarks cannot tell [default: a flat cluster].
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE|PRESET"))]
    pub platform: Option<PathBuf>,
    /// Where to write the fitted platform.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE", required_unless_present = "compare"))]
    pub output: Option<PathBuf>,
    /// Fit nothing: only compare the platform with the benchmarks.
    #[cfg_attr(feature = "clap", arg(long, requires = "platform", conflicts_with = "output"))]
    pub compare: bool,
    /// Accept a machine: list where it is more than this much slower than predicted, such as 10%, and exit with 1 if it is.
    #[cfg_attr(feature = "clap", arg(long, value_name = "PERCENT", requires = "compare", value_parser = percentage))]
    pub tolerance: Option<f64>,
    /// What carries the bytes [default: the platform's choice, or packet].
    #[cfg_attr(feature = "clap", arg(long, value_name = "packet|flow", value_parser = network))]
    pub network: Option<NetworkName>,
    /// The most trains of packets that a message is cut into; `packet` is exact [default: auto].
    #[cfg_attr(feature = "clap", arg(long, value_name = "N|packet|auto"))]
    pub resolution: Option<Resolution>,
    /// How the benchmarks are read.
    #[cfg_attr(feature = "clap", command(flatten))]
    pub reading: ReadOptions,
    /// Also draw every point, measured and predicted, as SVG.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub plot: Option<PathBuf>,
}

#[cfg(feature = "clap")]
fn network(name: &str) -> Result<NetworkName, serde::de::value::Error> {
    serde::Deserialize::deserialize(serde::de::IntoDeserializer::into_deserializer(name))
}

#[cfg(feature = "clap")]
fn percentage(text: &str) -> Result<f64, units::Error> {
    text.parse().map(|units::Percent(part)| part)
}

impl Options {
    /// Each file of a benchmark, with where its ranks ran.
    fn benchmarks(&self) -> impl Iterator<Item = (&Path, Place)> {
        let files = [(&self.files, Place::Near), (&self.one_host, Place::OneHost), (&self.far, Place::Far)];
        files.into_iter().flat_map(|(paths, place)| paths.iter().map(move |path| (path.as_path(), place)))
    }
}

/// Outputs that cannot be written are refused before the work, and none is replaced before both are complete.
pub fn calibrate(options: &Options) -> Result<Summary, Failure> {
    check_distinct(options.output.as_deref().into_iter().chain(options.plot.as_deref()))?;
    // Naming the platform as the output asks to fit it in place.
    let base = options.platform.as_ref().and_then(|path| path.canonicalize().ok());
    let recognises = &|old: &Existing| old.start.contains(" # fitted\n") || base.as_deref() == Some(old.path);
    let open = |path: Option<&Path>, kind| {
        path.map(|path| OutputFile::new(path, kind, options.benchmarks().map(|input| input.0))).transpose()
    };
    let fitted = Kind { name: "a platform that calibrate fitted", recognises };
    let (output, svg) = (open(options.output.as_deref(), &fitted)?, open(options.plot.as_deref(), &PLOT)?);
    let (file, summary) = fit_and_compare(options)?;
    let output = output.map(|output| output.fill(file.to_string().as_bytes())).transpose()?;
    let svg = svg.map(|svg| svg.fill(plot(&summary.comparison).as_bytes())).transpose()?;
    output.into_iter().chain(svg).try_for_each(OutputFile::place)?;
    Ok(summary)
}

fn fit_and_compare(options: &Options) -> Result<(PlatformFile, Summary), Failure> {
    let on_network = |file: PlatformFile| file.on_network(options.network, options.resolution);
    let base = options.platform.as_deref().map(PlatformFile::open).transpose()?.map(on_network);
    let cores = base.as_ref().map(PlatformFile::model).transpose()?.map(|model| model.platform.host(0).cores);
    let reading = ReadOptions { ranks_per_host: options.reading.ranks_per_host.or(cores), ..options.reading.clone() };
    let guesses_ranks_per_host = options.reading.ranks_per_host.is_none();
    let mut measurements = Measurements { guesses_ranks_per_host, ..Measurements::default() };
    options.benchmarks().try_for_each(|(path, place)| measurements.read(path, place, &reading))?;
    measurements.check()?;
    let hosts = measurements.series.iter().map(Series::hosts).fold(USUAL_HOSTS, u32::max);
    let cores = measurements.series.iter().map(|series| series.per_host).fold(1, u32::max);
    let mut file = base.unwrap_or_else(|| on_network(PlatformFile::flat(hosts, cores)));
    let is_of_nccl = measurements.series.iter().all(|series| series.pattern.is_of_nccl());
    let unfitted = match options.compare {
        true => Vec::new(),
        false if is_of_nccl => fit(&mut file, &measurements).map(|()| Vec::new())?,
        false => fit(&mut file, &measurements).and_then(|()| unfitted(&file))?,
    };
    let (comparison, fitted) = (compare(&file, &measurements)?, file.fitted.clone());
    let acceptance = options.tolerance.map(|tolerance| Acceptance::of(&comparison, tolerance));
    Ok((file, Summary { acceptance, fitted, unfitted, passed_over: measurements.passed_over, comparison }))
}
