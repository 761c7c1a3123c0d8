//! A point that is not large runs in a process of its own, so that one that runs out of memory takes no other with it.
//!
//! The study writes the point to the child's standard input as one line of JSON, and keeps that pipe open. The child
//! answers in JSON on its standard output. If the pipe closes first, the study has been killed, and the child ends too.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use pdes_core::{Solo, in_file};
use simulator::{Execution, Executor, Failure, Report};

use crate::points::{Outcome, Point};

/// Set for the process of a point.
const IN_STUDY: &str = "PDES_SIM_IN_STUDY";

/// Runs `point` in a new process of the program `simulator`, in the study's `folder`.
pub fn run(point: &Point, simulator: &Path, folder: &Path) -> Outcome {
    ask(point, simulator, folder).map_err(in_file(simulator)).unwrap_or_else(Outcome::of_failure)
}

fn ask(point: &Point, simulator: &Path, folder: &Path) -> io::Result<Outcome> {
    let mut command = Command::new(simulator);
    // The other points have the other cores.
    command.current_dir(folder).env(IN_STUDY, "1").env("RAYON_NUM_THREADS", "1");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let mut pipe = child.stdin.take().expect("it is piped");
    // If the child has died already, its status says more than the broken pipe would.
    writeln!(pipe, "{}", serde_json::to_string(point)?).ok();
    let output = child.wait_with_output()?;
    let no_answer = |_| Outcome::NotRun(format!("the simulator ended with {}", output.status));
    Ok(serde_json::from_slice(&output.stdout).unwrap_or_else(no_answer))
}

/// If a study has started this process, runs its point with the options that `execution` gives, and returns the status
/// to exit with. The program that a study names as its simulator must call this before it reads its arguments.
pub fn serve_point(execution: impl FnOnce() -> Execution) -> Option<ExitCode> {
    std::env::var_os(IN_STUDY)?;
    let answer = Outcome::of(simulate(Execution { executor: Executor::Sequential, ..execution() }));
    Some(serde_json::to_writer(io::stdout(), &answer).map_or(ExitCode::from(2), |()| ExitCode::SUCCESS))
}

fn simulate(execution: Execution) -> Result<Report, Failure> {
    let mut line = String::new();
    io::stdin().read_line(&mut line).map_err(Failure::input)?;
    let point: Point = serde_json::from_str(&line).map_err(Failure::input)?;
    std::thread::spawn(|| {
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        std::process::exit(2);
    });
    point.scenario(Path::new(""))?.prepare(&Solo)?.run(&execution)
}
