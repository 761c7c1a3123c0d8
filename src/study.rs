//! `pdes-sim study`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use ::study::{Options, Outcome, Progress, Results, Study, show};
use clap::{Args, value_parser};
use indicatif::ProgressBar;
use pdes_core::{Failure, Processes, Program, agree};
use simulator::Execution;
use units::counted;

use crate::allocator;
use crate::progress::say;

/// Between two lines of progress in a log.
const PAUSE: Duration = Duration::from_secs(30);

#[derive(Args)]
pub struct Files {
    /// The study, in TOML
    #[arg(value_name = "FILE")]
    pub study: PathBuf,

    /// Where results go, and are found again to resume [default: NAME-results for NAME.toml]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,

    /// Run only the Ith of N shares of the points, and do not report
    #[arg(long, value_name = "I/N", value_parser = share, conflicts_with = "json")]
    share: Option<(usize, usize)>,

    /// Points that each process runs at a time, or its workers for a large one [default: one for each core that it may use]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1024))]
    threads: Option<u32>,

    /// Print one JSON object instead of the tables
    #[arg(long)]
    json: bool,
}

fn share(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    numbers.filter(|(index, count)| (1..=*count).contains(index)).ok_or("expected I/N, with I from 1 to N")
}

impl Files {
    pub fn folder(&self) -> PathBuf {
        let by_name = || format!("{}-results", self.study.file_stem().unwrap_or_default().display()).into();
        self.output.clone().unwrap_or_else(by_name)
    }

    /// Checks the study and makes its folder. Gives the number of different points.
    pub fn prepare(&self) -> Result<usize, Failure> {
        let simulator = &Program::own().map_err(Failure::input)?;
        Ok(::study::prepare(&self.study, simulator, &self.folder())?.distinct_points().count())
    }
}

/// If a study has started this process for one of its points, runs that point.
pub fn serve_point() -> Option<ExitCode> {
    ::study::serve_point(|| {
        allocator::fit_to_address_limit();
        Execution { release_memory: allocator::give_back, ..Execution::default() }
    })
}

pub fn run(arguments: &Arguments, processes: &dyn Processes) -> Result<(), Failure> {
    let (file, folder) = (&arguments.files.study, &arguments.files.folder());
    let simulator = &agree(processes, Program::own().map_err(Failure::input))?;
    let workers = arguments.threads.map(|threads| threads as usize);
    let (allocation, release_memory) = (slurm::allocation(), allocator::give_back);
    let execution = &Execution { threads: arguments.threads, allocation, release_memory, ..Execution::default() };
    let options = Options { file, folder, simulator, execution, share: arguments.share, workers };
    let report = |(study, outcomes): (Study, Vec<Outcome>)| {
        let results = Results::of(&study, &outcomes);
        crate::output::print_report(&results, arguments.json, show::text)?;
        show::write_files(&results, folder, file)?;
        say(format_args!("wrote report.html, cases.csv and points.csv in {}", folder.display()));
        results.status()
    };
    agree(processes, ::study::run(&options, processes, &progress(processes.count()))?.map_or(Ok(()), report))
}

/// A bar on a terminal, and a line now and then in a log.
fn progress(processes: usize) -> impl Fn(Progress) + Sync {
    let whose = if processes > 1 { " of the first process" } else { "" };
    let (bar, last_line) = (ProgressBar::no_length(), Mutex::new(Instant::now()));
    move |progress| {
        let mut last_line = last_line.lock().expect("nothing panics under the lock");
        match progress {
            Progress::Planned { points, to_run } => {
                say(format_args!("{}, {to_run} to run", counted(points as u64, "point")));
                bar.reset_elapsed();
                *last_line = Instant::now();
            }
            Progress::Ran { done, of } if done == of => bar.finish_and_clear(),
            Progress::Ran { done, of } => {
                bar.set_length(of as u64);
                bar.inc(1);
                if !io::stderr().is_terminal() && last_line.elapsed() >= PAUSE {
                    say(format_args!("{done} of {of} points{whose} after {} s", bar.elapsed().as_secs()));
                    *last_line = Instant::now();
                }
            }
        }
    }
}
