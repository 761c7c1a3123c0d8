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

use ::verify::mpi::{Finding, Trace};
use pdes_core::Processes;
use serde::{Deserialize, Serialize};

use super::group::{Group, TICK};
use super::stop::Stop;
use crate::verify::swarm::{self, Effort};
use crate::verify::{Arguments, budget};
use pdes_core::{Failure, agree, in_file};

const ORDER: &str = "order";
const ANSWER: &str = "answer";

/// The words of a command that starts several processes of the one that follows it.
#[derive(Clone)]
pub struct Launcher(Vec<String>);

#[derive(Serialize, Deserialize)]
struct Order<T> {
    trace: T,
    options: swarm::Options,
    /// From when the job has started, so that a queue takes none of it.
    time: Duration,
    /// `None` leaves it to each of the job's machines.
    memory: Option<u64>,
}

impl FromStr for Launcher {
    type Err = &'static str;

    fn from_str(line: &str) -> Result<Launcher, Self::Err> {
        let words = shlex::split(line).ok_or("a quote is not closed")?;
        if words.is_empty() { Err("give a command such as 'srun -n 8'") } else { Ok(Launcher(words)) }
    }
}

impl Launcher {
    /// Has a job search `trace` for `time`. The job is ended as soon as `may_go_on` fails.
    pub fn search(
        &self,
        trace: &Trace,
        time: Duration,
        arguments: &Arguments,
        may_go_on: impl Fn() -> Result<(), Stop>,
    ) -> Result<(Finding, Effort), Stop> {
        let scratch = arguments.program.new_scratch()?;
        let folder = scratch.path();
        let order = Order { trace, options: arguments.swarm, time, memory: arguments.memory.map(|size| size.0) };
        let order = postcard::to_stdvec(&order).expect("an order is plain data");
        fs::write(folder.join(ORDER), order).map_err(in_file(folder))?;

        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]).arg(std::env::current_exe().map_err(Failure::input)?);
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

/// The job's side. Every process must call it.
pub fn serve(folder: &Path, job: &dyn Processes) -> Result<(), Failure> {
    let started = Instant::now();
    let unseen = |error| Failure::Input(format!("{}: {error}; all hosts must see --scratch", folder.display()));
    let order = fs::read(folder.join(ORDER)).map_err(unseen);
    let order = order.and_then(|bytes| postcard::from_bytes::<Order<Trace>>(&bytes).map_err(Failure::input));
    let Order { trace, options, time, memory } = agree(job, order)?;
    let answer = swarm::search(&trace, &options, budget(started, time, memory), job);
    let answer = serde_json::to_vec(&answer).expect("an answer is plain data");
    agree(job, if job.index() == 0 { fs::write(folder.join(ANSWER), answer).map_err(in_file(folder)) } else { Ok(()) })
}
