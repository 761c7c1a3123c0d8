//! `--launcher`: a swarm over MPI processes, as a job between two runs of the program.
//!
//! The verifier cannot itself be one of a swarm's processes: launchers do not nest, and the others would hold the cores
//! that the program needs. So it leaves an order in a folder, and the job leaves its answer beside that.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::str::FromStr;
use std::thread::sleep;
use std::time::{Duration, Instant};

use pdes_core::{Failure, Processes, agree, in_file};
use serde::{Deserialize, Serialize};

use super::group::{Group, TICK, new_scratch};
use super::stop::Stop;
use crate::mpi::{Finding, Trace};
use crate::search::{Effort, Options, SwarmOptions, budget};

const ORDER: &str = "order";
const ANSWER: &str = "answer";

/// The words of a command such as `srun -n 8`, which starts several copies of the command that follows it.
#[derive(Clone)]
pub struct Launcher(Vec<String>);

#[derive(Serialize, Deserialize)]
struct Order<T> {
    trace: T,
    options: SwarmOptions,
    /// It counts from when the job has started, so that a queue takes none of it.
    time: Duration,
    /// `None` leaves it to each of the job's machines.
    memory: Option<u64>,
}

impl FromStr for Launcher {
    type Err = Failure;

    fn from_str(line: &str) -> Result<Launcher, Self::Err> {
        let words = shlex::split(line).ok_or_else(|| Failure::input("a quote is not closed"))?;
        if words.is_empty() { Err(Failure::input("give a command such as 'srun -n 8'")) } else { Ok(Launcher(words)) }
    }
}

impl Launcher {
    /// Has a job search `trace` for `time`. The job is ended as soon as `may_go_on` fails.
    pub(super) fn search(
        &self,
        trace: &Trace,
        time: Duration,
        options: &Options,
        scratch: &Path,
        may_go_on: impl Fn() -> Result<(), Stop>,
    ) -> Result<(Finding, Effort), Stop> {
        let scratch = new_scratch(scratch)?;
        let folder = scratch.path();
        let order = Order { trace, options: options.swarm, time, memory: options.memory };
        let order = postcard::to_stdvec(&order).expect("an order is plain data");
        fs::write(folder.join(ORDER), order).map_err(in_file(folder))?;

        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]).arg(pdes_core::Program::own().map_err(Failure::input)?.path);
        let mut group = Group::start(command.args(["verify", "--swarm-order"]).arg(folder), folder)?;
        drop(group.take_input());
        let status = loop {
            match group.status() {
                Some(status) => break status,
                None => may_go_on().map(|()| sleep(TICK))?,
            }
        };
        let answer = fs::read(folder.join(ANSWER)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let problem = || format!("--launcher: {} has ended without the swarm's answer ({status})", self.0[0]);
        Ok(answer.ok_or_else(|| group.failure(problem()))?)
    }
}

/// What the processes that a [`Launcher`] has started must all do. They are this very program, with the arguments
/// `verify --swarm-order FOLDER`.
pub fn serve_swarm(folder: &Path, processes: &dyn Processes) -> Result<(), Failure> {
    let started = Instant::now();
    let unseen = |error| Failure::Input(format!("{}: {error}; all hosts must see --scratch", folder.display()));
    let order = fs::read(folder.join(ORDER)).map_err(unseen);
    let order = order.and_then(|bytes| postcard::from_bytes::<Order<Trace>>(&bytes).map_err(Failure::input));
    let Order { trace, options, time, memory } = agree(processes, order)?;
    let answer = options.search(&trace, budget(started, time, memory), processes);
    let answer = serde_json::to_vec(&answer).expect("an answer is plain data");
    let written = if processes.index() == 0 { fs::write(folder.join(ANSWER), answer) } else { Ok(()) };
    agree(processes, written.map_err(in_file(folder)))
}
