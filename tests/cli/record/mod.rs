//! `pdes-sim record`, on real MPI programs.

mod applications;
mod beyond_messages;
mod brute_force;
mod calls;
mod extrapolation;
mod failures;
mod launchers;
mod live;
mod mpich;
#[cfg(feature = "otf2")]
mod otf2;
mod outcomes;
mod time;
mod verify;
mod verify_launcher;

use std::path::PathBuf;
use std::process::{Command, Output};

use record::Mpi;
use serde_json::Value;

use crate::support::{FLAT, Run, number, printed_by, report_of, source};

fn program(name: &str) -> PathBuf {
    source("tests/programs").join(name)
}

/// A folder in which a program is built and recorded.
struct Bench {
    run: Run,
    output: &'static str,
    /// What `--mpi` says, if anything.
    mpi: Option<Mpi>,
}

impl Bench {
    fn new() -> Bench {
        Bench { run: Run::of(""), output: "out", mpi: None }
    }

    /// With `cases.c` as `./app`.
    fn of_cases() -> Bench {
        Bench::new().compile("mpicc", "cases.c", "-pthread -o app")
    }

    fn compile(self, compiler: &str, name: &str, options: &str) -> Bench {
        let mut command = self.run.program(&[compiler, "-Wall", "-Wextra", "-Werror"]);
        printed_by(command.arg(program(name)).args(options.split(' ')));
        self
    }

    /// The start of a command line that runs so many ranks.
    fn launcher(&self, ranks: u32) -> String {
        format!("{} -n {ranks}", if self.mpi == Some(Mpi::Mpich) { mpich::LAUNCHER } else { "mpirun" })
    }

    /// A command line of `record` or `verify`, with the option that names the MPI library.
    fn line(&self, line: &str) -> Run {
        self.run.then(line).with(&self.mpi.map_or(String::new(), |mpi| format!("--mpi={}", mpi.keyword())))
    }

    /// Records a line of the shell.
    fn recorder(&self, line: &str) -> Command {
        self.line("record --json").with("--output").argument(self.output).with("-- sh -c").argument(line).command(&[])
    }

    fn record(&self, line: &str) -> Output {
        self.recorder(line).output().unwrap()
    }

    fn file(&self, rank: u32) -> String {
        self.run.read(&format!("{}/rank-{rank}.tit", self.output))
    }

    fn replay(&self) -> Run {
        self.run.then("--trace").argument(self.output).platform(FLAT)
    }

    /// The recording is whole, and it and its replay have these point-to-point messages and bytes.
    #[track_caller]
    fn assert_traffic(&self, recorded: &Output, expected: [u64; 2]) {
        let report = report_of(recorded, 0);
        assert_eq!(traffic(&report), expected);
        assert_eq!(report["unmodelled"], serde_json::json!({}));
        assert!(number(&report["measured_time_s"]) > 0.0);

        let read = &self.run.then("check --trace").argument(self.output).report()["trace"];
        let calls = read["calls"].as_object().unwrap().iter();
        let sends = calls.filter(|(action, _)| action.ends_with("send")).map(|(_, count)| count.as_u64().unwrap());
        assert_eq!([sends.sum(), read["point_to_point_bytes"].as_u64().unwrap()], expected);

        // A replay also counts the messages that its algorithms make of collectives.
        let replayed = self.replay().report();
        assert_eq!(replayed["messages_unreceived"], 0);
        match traffic(&replayed) {
            all if read["collective_bytes"] == 0 => assert_eq!(all, expected),
            [messages, bytes] => assert!(messages > expected[0] && bytes > expected[1], "{replayed}"),
        }
    }
}

fn traffic(report: &Value) -> [u64; 2] {
    ["messages", "bytes"].map(|key| report[key].as_u64().unwrap())
}
