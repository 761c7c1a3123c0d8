//! Starts the command, simulates its ranks once they have connected, and sees it to its end.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use pdes_core::{Failure, Solo, in_file};
use record::protocol::live::{SOCKET, UNTIMED};
use record::{Mpi, Recording, Stopper};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use simulator::{Application, Compute, Execution, Executor, Job, Report, Scenario, Simulation};

use crate::process::Process;
use crate::session::Session;

/// The flops of a second where measured times are kept as they are, so that any rate would do.
const ANY_SPEED: f64 = 1e9;
/// How long the next rank may take to connect. All have left `MPI_Init` by then.
const STRAGGLING: Duration = Duration::from_secs(60);
/// How long a command that has lost a rank gets to end by itself, and so to give its own status.
const GRACE: Duration = Duration::from_secs(3);
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 10_000_000 };

const NO_RANKS: &str = "nothing was simulated: no process on this host called MPI_Init of a shared MPI library
  the program must be linked dynamically to Open MPI or MPICH: build it with mpicc or mpifort, without -static";

/// An MPI program that is to run in simulated time.
pub struct Program {
    /// What starts it on this host, such as `mpirun -n 4 ./app`. It has at least one word.
    pub command: Vec<OsString>,
    /// The MPI that it is linked to.
    pub mpi: Mpi,
    /// The flop/s of a core of this machine. With it, computing is scaled to the speed of the simulated cores.
    pub core_speed: Option<f64>,
    /// Whether its standard output goes to standard error.
    pub is_quiet: bool,
    /// Gets what a user should know while the program runs, such as that it may never end.
    pub notice: fn(&str),
}

/// What has come of a run.
pub struct Ran {
    /// The command's exit status as a shell gives it, if it has ended by itself.
    pub status: Option<u8>,
    /// The results of the simulation.
    pub report: Result<Report, Failure>,
}

/// Runs a simulation, and may write its files.
pub trait Simulate: FnOnce(Simulation, &Execution) -> Result<Report, Failure> {}
impl<F: FnOnce(Simulation, &Execution) -> Result<Report, Failure>> Simulate for F {}

impl Program {
    /// With every default.
    pub fn new(command: Vec<OsString>, mpi: Mpi) -> Program {
        Program { command, mpi, core_speed: None, is_quiet: false, notice: |_| {} }
    }

    /// Runs it on the machine of a `scenario` that has no job. `place` makes the job, which says where the ranks run.
    pub fn run(&self, scenario: Scenario, place: impl FnOnce(Application) -> Job, simulate: impl Simulate) -> Ran {
        self.try_run(scenario, place, simulate).unwrap_or_else(|failure| Ran { status: None, report: Err(failure) })
    }

    /// Chooses how computing is timed, and gives the flops of a second of it. Unless told otherwise, a core of the
    /// platform's first host is as fast as one of this machine.
    fn choose_timing(&self, scenario: &mut Scenario) -> Result<f64, Failure> {
        let (platform, ..) = scenario.machine()?;
        let (first, kinds) = (platform.host(0).speed, 0..platform.details().len() as u32);
        let has_speedups = platform.details().iter().any(|details| details.compute_speedup.is_some());
        let is_uneven = !has_speedups && kinds.into_iter().any(|kind| platform.kind(kind).speed != first);
        let by_flops = (self.core_speed.is_some() || is_uneven).then_some(Compute::Flops);
        scenario.computing.compute = scenario.computing.compute.or(by_flops);
        let speed = if scenario.computing.compute == Some(Compute::Flops) { first } else { ANY_SPEED };
        Ok(self.core_speed.unwrap_or(speed).round().max(1.0))
    }

    fn try_run(
        &self,
        mut scenario: Scenario,
        place: impl FnOnce(Application) -> Job,
        simulate: impl Simulate,
    ) -> Result<Ran, Failure> {
        let core_speed = self.choose_timing(&mut scenario)?;
        // Nobody else may talk to the simulator.
        let scratch = tempfile::Builder::new().prefix("pdes-sim-").permissions(Permissions::from_mode(0o700)).tempdir();
        let scratch = scratch.map_err(Failure::input)?;
        let mut recording = Recording::prepare(&self.command, self.mpi, core_speed as u64, scratch.path())?;
        let (notes, stopper) = (recording.folder.notes(), Stopper::default());
        let listener = UnixListener::bind(notes.join(SOCKET)).map_err(|error| {
            Failure::Input(format!("{}: {error}; set TMPDIR to a folder with a short path", notes.display()))
        })?;
        if scenario.computing.compute == Some(Compute::None) {
            fs::write(notes.join(UNTIMED), []).map_err(in_file(&notes))?;
        }
        if self.is_quiet {
            recording.command.stdout(std::io::stderr());
        }
        let (command, folder) = (&mut recording.command, &recording.folder);
        let (status, report, is_stopped) = thread::scope(|scope| {
            let running = scope.spawn(|| record::run_command(command, &stopper));
            let processes = connect(listener, || running.is_finished() || !folder.problems().is_empty());
            let session = processes.map(|processes| Arc::new(Session::new(processes, core_speed, self.notice)));
            let report = session.clone().and_then(|session| {
                let name = Vec::from_iter(self.command.iter().map(|word| word.to_string_lossy())).join(" ");
                scenario.jobs = vec![Job { name: Some(name), ..place(Application::Live(session)) }];
                // Nothing watches the run, since the program has the terminal and its end is not known.
                simulate(
                    scenario.prepare(&Solo)?,
                    &Execution { executor: Executor::Sequential, is_watched: false, ..Execution::default() },
                )
            });
            let (is_broken, failed) = (session.as_ref().map_or(true, |it| it.state.lock().is_broken), Instant::now());
            while is_broken && !running.is_finished() && failed.elapsed() < GRACE {
                thread::sleep(Duration::from_millis(10));
            }
            let has_finished = session.as_ref().is_ok_and(|it| it.state.lock().has_finished());
            let is_stopped = !has_finished && !running.is_finished();
            is_stopped.then(|| stopper.stop());
            session.iter().for_each(|session| session.state.lock().release_all());
            (running.join().expect("it does not panic"), report, is_stopped)
        });
        let status = status.map_err(in_file(self.command[0].as_ref()))?;
        Ok(match folder.problems().into_iter().next() {
            Some(problem) => Ran { status: None, report: Err(Failure::Input(problem)) },
            None => Ran { status: (!is_stopped).then_some(status), report },
        })
    }
}

/// The processes of all ranks, in order.
fn connect(listener: UnixListener, is_over: impl Fn() -> bool) -> Result<Vec<Process>, Failure> {
    let (mut processes, mut last) = (Vec::<Process>::new(), Instant::now());
    let ranks = |processes: &[Process]| processes.first().map(|first| first.follower.rank_and_size().1 as usize);
    while ranks(&processes) != Some(processes.len()) {
        if poll(&mut [PollFd::new(&listener, PollFlags::IN)], Some(&TICK)) == Ok(1) {
            // The command has started, and keeps the limit that it had. Each rank takes a file here.
            let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
            setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).ok();
            processes.push(Process::greet(listener.accept().map_err(Failure::input)?.0)?);
            last = Instant::now();
        } else if is_over() || !processes.is_empty() && last.elapsed() > STRAGGLING {
            let some =
                |all| format!("only {} of {all} ranks have started on this host, where all must run", processes.len());
            return Err(Failure::Input(ranks(&processes).map_or(NO_RANKS.into(), some)));
        }
    }
    processes.sort_by_key(|process| process.follower.rank_and_size());
    let is_one_job =
        (0..).zip(&processes).all(|(rank, it)| it.follower.rank_and_size() == (rank, processes.len() as u32));
    if is_one_job { Ok(processes) } else { Err(Failure::input("the command has started several MPI jobs at once")) }
}
