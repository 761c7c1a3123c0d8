//! What was measured: which pattern, on which ranks, and how long each size took.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use pdes_core::{Failure, in_file};
use traces::CollectiveKind;

use crate::output::{self, ParseError, Row, Table};
use crate::pattern::Pattern;

/// A benchmark prints a few kilobytes.
const MAX_BYTES: u64 = 16 << 20;
/// Runs between hosts that differ by more were not made on the same path.
const WIDEST_SPREAD: f64 = 2.5;

/// Where a benchmark's ranks ran, which its output does not say.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// All on one host.
    OneHost,
    /// On neighbouring hosts.
    Near,
    /// Two ranks, on hosts as far apart as the platform's first and last.
    Far,
}

/// What the user says about benchmark files.
#[derive(Clone, Default)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct ReadOptions {
    /// Ranks on each host in jobs of more than two [default: the platform's cores].
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = positive))]
    pub ranks_per_host: Option<u32>,
    /// The ranks of OSU's collective benchmarks, which do not print them.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub ranks: Option<u32>,
    /// Use the runs on the memory of GPUs, and pass over those on the hosts' memory.
    #[cfg_attr(feature = "clap", arg(long))]
    pub device_buffers: bool,
    /// Pass over smaller sizes.
    #[cfg_attr(feature = "clap", arg(long, value_name = "BYTES", default_value_t = 0))]
    pub min_bytes: u64,
    /// Pass over larger sizes.
    #[cfg_attr(feature = "clap", arg(long, value_name = "BYTES"))]
    pub max_bytes: Option<u64>,
}

#[cfg(feature = "clap")]
fn positive(text: &str) -> Result<u32, std::num::ParseIntError> {
    text.parse().map(std::num::NonZeroU32::get)
}

/// All runs of one benchmark on the same ranks.
#[derive(Clone, Debug)]
pub(crate) struct Series {
    pub name: String,
    pub pattern: Pattern,
    pub ranks: u32,
    pub per_host: u32,
    pub is_far: bool,
    /// By size, the seconds of each run and where it is printed.
    pub times: BTreeMap<u64, Vec<(f64, String)>>,
}

impl Series {
    pub fn hosts(&self) -> u32 {
        self.ranks.div_ceil(self.per_host)
    }

    /// The mean of the runs at each size.
    pub fn means(&self) -> Vec<(u64, f64)> {
        let mean = |runs: &[(f64, String)]| runs.iter().map(|run| run.0).sum::<f64>() / runs.len() as f64;
        self.times.iter().map(|(&bytes, runs)| (bytes, mean(runs))).collect()
    }

    pub fn title(&self) -> String {
        let (hosts, far) = (self.hosts(), if self.is_far { " far" } else { "" });
        let hosts = if hosts == 1 { "1 host".into() } else { format!("{hosts}{far} hosts") };
        format!("{}, {} ranks on {hosts}", self.name, self.ranks)
    }
}

/// The benchmarks of one machine.
#[derive(Default)]
pub struct Measurements {
    pub(crate) series: Vec<Series>,
    /// Benchmarks that were printed but are not used, each with its file, its line and the reason.
    pub passed_over: Vec<String>,
    /// Whether the user has left the ranks of a host to be taken from the platform's cores.
    pub(crate) guesses_ranks_per_host: bool,
}

impl Measurements {
    /// Adds every benchmark that a file holds.
    pub fn read(&mut self, path: &Path, place: Place, reading: &ReadOptions) -> Result<(), Failure> {
        let (name, mut bytes) = (path.display().to_string(), Vec::new());
        let read = std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        if read.map_err(in_file(path))? as u64 > MAX_BYTES {
            return Err(in_file(path)(format!("larger than the limit of {} MiB", MAX_BYTES >> 20)));
        }
        let at_line = |ParseError { line, cause }| Failure::Input(format!("{name}:{line}: {cause}"));
        let tables = output::tables(&encoding_rs::UTF_8.decode(&bytes).0).map_err(at_line)?;
        if tables.is_empty() {
            return Err(in_file(path)(
                "no output of the Intel MPI Benchmarks or the OSU Micro-Benchmarks was found, nor a summary of HPC Challenge, nor a test of NCCL",
            ));
        }
        tables.into_iter().try_for_each(|table| self.add(table, &name, place, reading)).map_err(at_line)
    }

    fn add(&mut self, table: Table, file: &str, place: Place, reading: &ReadOptions) -> Result<(), ParseError> {
        let sizes = reading.min_bytes..=reading.max_bytes.unwrap_or(u64::MAX);
        let pattern = match usable(&table, place, reading) {
            Ok(pattern) => pattern,
            Err(reason) => {
                self.passed_over.push(format!("{file}:{}: {} {reason}", table.line, table.name));
                return Ok(());
            }
        };
        let Table { name, line, ranks, idle, stride, stops_at, rows, pairs, per_host, .. } = table;
        let refusal = |cause: String| ParseError { line, cause };
        if rows.is_empty() {
            return Err(refusal(format!("{name} has no results; was the run cut short?")));
        } else if let Some(last) = stops_at.filter(|last| last < sizes.end()) {
            return Err(refusal(format!(
                "{name} stops at {last} bytes, so the run was cut short. To use it so far, give --max-bytes {last}"
            )));
        }
        let no_ranks = || refusal(format!("{name} does not print its ranks; state them with --ranks"));
        let ranks = ranks.or(reading.ranks).ok_or_else(no_ranks)?;
        if !(2..=1 << 20).contains(&ranks) {
            return Err(refusal(format!("{name} ran on {ranks} ranks; expected 2 to 1048576")));
        }
        // A benchmark on part of a job takes the job's first ranks, which may well share a host.
        let per_host = match (place, stride, reading.ranks_per_host) {
            _ if per_host.is_some() => per_host.unwrap_or(ranks),
            (Place::OneHost, ..) => ranks,
            (_, Some(stride), Some(per_host)) if per_host > stride => {
                return Err(refusal(format!(
                    "{name} ran with -map on ranks 0 and {stride}. If they were on two hosts, state --ranks-per-host \
                     {stride}; if not, give the file with --one-host"
                )));
            }
            _ if stride.is_some() || ranks + idle == 2 => 1,
            (Place::Far, ..) => {
                return Err(refusal(format!("{name} ran in a job of more than two ranks, so it cannot be --far")));
            }
            (Place::Near, _, None) => {
                return Err(refusal("the job had more than two ranks; state --ranks-per-host".into()));
            }
            // A stream is nearly always run between hosts, and there often on only some of their cores.
            (Place::Near, _, Some(cores))
                if self.guesses_ranks_per_host && pattern.window().is_some() && cores >= ranks =>
            {
                return Err(refusal(format!(
                    "the {ranks} ranks of {name} would fit on one host. If they were on two, state --ranks-per-host {}; \
                     if not, give the file with --one-host",
                    ranks / 2
                )));
            }
            (Place::Near, _, Some(per_host)) => per_host.min(ranks),
        };
        // Libraries return from an empty collective at once.
        let needs_data = pattern.collective().is_some_and(|kind| kind != CollectiveKind::Barrier);
        let (ranks, parts) = match pairs {
            Some(pairs) => (2, pairs.by_place(rows, ranks, per_host)),
            None => (ranks, vec![(per_host, rows)]),
        };
        for (per_host, mut rows) in parts {
            rows.retain(|row| sizes.contains(&row.bytes) && (row.bytes > 0 || !needs_data));
            let (name, is_far) = (name.clone(), place == Place::Far);
            self.merge(Series { name, pattern, ranks, per_host, is_far, times: BTreeMap::new() }, rows, file);
        }
        Ok(())
    }

    /// Adds `rows` to the series that is like `new`, which is made if there is none.
    fn merge(&mut self, new: Series, rows: Vec<Row>, file: &str) {
        let key = |series: &Series| (series.pattern, series.ranks, series.per_host, series.is_far);
        for row in rows {
            let known = self.series.iter().position(|series| key(series) == key(&new)).unwrap_or_else(|| {
                self.series.push(new.clone());
                self.series.len() - 1
            });
            self.series[known].times.entry(row.bytes).or_default().push((row.seconds, format!("{file}:{}", row.line)));
        }
    }

    /// Fails if there is nothing to use, or ping-pongs that are said to be on one path cannot be.
    pub fn check(&self) -> Result<(), Failure> {
        for series in self.series.iter().filter(|series| series.pattern == Pattern::PingPong && series.hosts() > 1) {
            let mut runs = series.times.values().next().cloned().unwrap_or_default();
            runs.sort_by(|a, b| a.0.total_cmp(&b.0));
            if let [(fast, fast_place), .., (slow, slow_place)] = &runs[..]
                && slow / fast > WIDEST_SPREAD
            {
                return Err(Failure::Input(format!(
                    "{fast_place}: this ping-pong is {:.1} times as fast as that of {slow_place}. If it ran inside one \
                     host, give its file with --one-host",
                    slow / fast
                )));
            }
        }
        if self.series.is_empty() {
            let reason = self.passed_over.first().map_or(String::new(), |table| format!("; {table}"));
            return Err(Failure::Input(format!("the files hold no benchmark and size that can be used{reason}")));
        }
        Ok(())
    }
}

/// The pattern of a table, or why it is passed over.
fn usable(table: &Table, place: Place, reading: &ReadOptions) -> Result<Pattern, &'static str> {
    let pattern = table.pattern.ok_or("is not modelled")?;
    match (table.is_on_devices, reading.device_buffers) {
        _ if pattern.is_of_nccl() => Ok(pattern),
        (true, false) => Err("ran on device buffers, which only --device-buffers reads"),
        (false, true) => Err("did not run on device buffers"),
        _ if table.stride.is_some() && table.ranks != Some(2) && place != Place::OneHost => {
            Err("ran with -map, whose order of ranks is not modelled")
        }
        _ => Ok(pattern),
    }
}
