//! `pdes-sim study`: the first process plans and reports, and all run their share of the points.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use ::study::{Facts, Outcome, Plan, Point, Program, Results, Runner, Store, fingerprint, show};
use clap::{Args, value_parser};
use indicatif::ProgressBar;
use partition::Cores;
use pdes_core::Processes;
use traces::{Options, Packer, Survey, Workload};

use crate::summary::{self, counted};
use pdes_core::output_file::{Kind, OutputFile};
use pdes_core::{Failure, agree, in_file};
use simulator::waiver;

pub use ::study::end_with_study;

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

    /// Points that each process runs at a time [default: one for each core that it may use]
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
    pub fn prepare(&self, simulator: &Path) -> Result<usize, Failure> {
        Ok(Lead::new(&self.study, simulator, &self.folder())?.distinct().count())
    }
}

/// What only the first process has.
struct Lead {
    plan: Plan,
    known: HashMap<String, Outcome>,
}

pub fn run(arguments: &Arguments, job: &dyn Processes) -> Result<(), Failure> {
    let (study, folder) = (&arguments.files.study, arguments.files.folder());
    let (store, simulator) = (Store::at(&folder), agree(job, std::env::current_exe().map_err(Failure::input))?);
    let lead = agree(job, (job.index() == 0).then(|| Lead::new(study, &simulator, &folder)).transpose())?;
    let pending = job.share(&lead.as_ref().map_or(Vec::new(), |lead| lead.pending(arguments.share))).swap_remove(0);

    // Points are dealt to the workers of all processes in turn. Neighbours in the list cost about the same.
    let cores = cores(job);
    let workers = job.share(&arguments.threads.map_or(cores, |threads| threads as usize));
    let owners = workers.iter().enumerate().flat_map(|(process, &count)| std::iter::repeat_n(process, count)).cycle();
    let mine: Vec<_> = pending.iter().zip(owners).filter(|it| it.1 == job.index()).map(|it| it.0).collect();
    let runner = Runner { simulator: &simulator, store: &store, workers: workers[job.index()] };
    let outcomes = job.share(&runner.run(&mine, &progress(job, mine.len())));
    agree(job, lead.map_or(Ok(()), |lead| lead.report(outcomes.concat(), &folder, arguments)))
}

impl Lead {
    fn new(study: &Path, simulator: &Path, folder: &Path) -> Result<Lead, Failure> {
        // Two builds of one version may well differ in their results.
        let build = fingerprint(|hasher| io::copy(&mut File::open(simulator)?, hasher)).map_err(in_file(simulator))?;
        let plan = Plan::read(study, &build, &examine).map_err(Failure::Input)?;
        // A file that is in the way of the results is better found before the points have run.
        if folder.is_dir() {
            drafts(folder, study)?;
        }
        let store = Store::at(folder);
        store.prepare(&plan).map_err(Failure::Input)?;
        let known = plan.points.iter().filter_map(|point| Some((point.key.clone(), store.find(point)?))).collect();
        Ok(Lead { plan, known })
    }

    fn distinct(&self) -> impl Iterator<Item = &Point> {
        let mut seen = HashSet::new();
        self.plan.points.iter().filter(move |point| seen.insert(&point.key))
    }

    /// Shares are cut from all points, so that they do not depend on what other shares have finished by now.
    fn share(&self, (index, count): (usize, usize)) -> impl Iterator<Item = &Point> {
        self.distinct().skip(index - 1).step_by(count)
    }

    fn pending(&self, share: Option<(usize, usize)>) -> Vec<Point> {
        let share = self.share(share.unwrap_or((1, 1)));
        let pending: Vec<_> = share.filter(|point| !self.known.contains_key(&point.key)).cloned().collect();
        eprintln!("pdes-sim: {}, {} to run", counted(self.plan.points.len() as u64, "point"), pending.len());
        pending
    }

    fn report(mut self, new: Vec<(String, Outcome)>, folder: &Path, arguments: &Arguments) -> Result<(), Failure> {
        if let Some(share) = arguments.share {
            return self.status_of_share(new, share);
        }
        let unfinished = new.iter().filter(|outcome| matches!(outcome.1, Outcome::NotRun(_))).count();
        self.known.extend(new);
        let results = Results::of(&self.plan, self.plan.points.iter().map(|it| self.known[&it.key].clone()).collect());
        let text = if arguments.json { summary::json(&results) } else { show::text(&results) };
        crate::printed(writeln!(io::stdout(), "{text}"))?;
        let drafts = drafts(folder, &arguments.files.study)?.into_iter().zip(show::FILES);
        let filled = drafts.map(|(draft, file)| draft.fill(&(file.content)(&results)));
        filled.collect::<Result<Vec<_>, _>>()?.into_iter().try_for_each(OutputFile::place)?;
        eprintln!("pdes-sim: wrote report.html, cases.csv and points.csv in {}", folder.display());
        if unfinished > 0 {
            let points = counted(unfinished as u64, "point");
            return Err(Failure::Input(format!("{points} could not be run; the same command tries again")));
        }
        results.shortfall().map_or(Ok(()), |cause| Err(Failure::Program(cause)))
    }

    fn status_of_share(mut self, new: Vec<(String, Outcome)>, share: (usize, usize)) -> Result<(), Failure> {
        self.known.extend(new);
        let failures = self.share(share).filter_map(|point| match &self.known[&point.key] {
            Outcome::Finished { .. } => None,
            Outcome::Failed(cause) => Some(Failure::Program(format!("a point failed: {cause}"))),
            Outcome::NotRun(cause) => Some(Failure::Input(format!("a point could not be run: {cause}"))),
        });
        failures.max_by_key(Failure::exit_status).map_or(Ok(()), Err)
    }
}

/// One for each of [`show::FILES`]. It fails if one of those would replace a file of another kind.
fn drafts(folder: &Path, study: &Path) -> Result<Vec<OutputFile>, Failure> {
    let draft = |file: &show::ResultFile| {
        let kind = Kind { name: "a result of a study", recognises: &|old| (file.recognises)(old.start) };
        OutputFile::new(&folder.join(file.name), &kind, [study])
    };
    show::FILES.iter().map(draft).collect()
}

/// A trace is packed to be hashed: that reads every line, and covers all the files of an index or a folder.
fn examine(program: &Program, waive: &[String]) -> Result<Facts, String> {
    let path = match program {
        Program::Trace(path) => path,
        Program::Workload(spec, ranks) => {
            Workload::new(spec, *ranks).map_err(|error| error.to_string())?;
            return Ok(Facts { ranks: *ranks, fingerprint: spec.clone(), is_recorded: false, waived: Vec::new() });
        }
    };
    let survey = Survey::take(path, &Options::default(), &pdes_core::Solo).map_err(|error| error.to_string())?;
    let waived = waiver::check(survey.outline(), waive)
        .map_err(|failure| failure.message().replace("give --waive", "list in `waive`:"))?;
    let is_recorded = survey.outline().core_speed.is_some();
    let (ranks, packer) = (survey.ranks(), Packer::new(survey).map_err(|error| error.to_string())?);
    Ok(Facts {
        ranks,
        is_recorded,
        waived,
        fingerprint: fingerprint(|hasher| packer.write(hasher)).map_err(|error| error.to_string())?,
    })
}

/// Processes of one machine with the same CPU mask divide it. Every process must call it.
fn cores(job: &dyn Processes) -> usize {
    let cores = Cores::detect();
    let seats = job.share(&(job.machine(), cores.mask()));
    let alike = |seats_of: &[_]| seats_of.iter().filter(|&seat| *seat == seats[job.index()]).count();
    cores.share(alike(&seats[..job.index()]), alike(&seats)).count()
}

/// What to call after each of this process's `points`: a bar on a terminal, a line now and then in a log.
fn progress(job: &dyn Processes, points: usize) -> impl Fn() + Sync + use<> {
    let (speaks, whose) = (job.index() == 0, if job.count() > 1 { " of the first process" } else { "" });
    let bar = if speaks { ProgressBar::new(points as u64) } else { ProgressBar::hidden() };
    let last_line = Mutex::new(Instant::now());
    move || {
        let mut last_line = last_line.lock().expect("nothing panics under the lock");
        bar.inc(1);
        if bar.position() == points as u64 {
            bar.finish_and_clear();
        } else if speaks && !io::stderr().is_terminal() && last_line.elapsed() >= PAUSE {
            eprintln!("pdes-sim: {} of {points} points{whose} after {} s", bar.position(), bar.elapsed().as_secs());
            *last_line = Instant::now();
        }
    }
}
