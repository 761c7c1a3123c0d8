//! `pdes-sim record`, on real MPI programs.

mod applications;
mod calls;
mod failures;
mod launchers;
mod mpich;
mod time;
mod verify;
#[cfg(feature = "mpi")]
mod verify_launcher;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use record::Mpi;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{BINARY, FLAT, LOCAL_MPI, TIMEOUT, only_message, only_report};

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(name)
}

/// A folder in which a program is built and recorded.
struct Bench {
    folder: TempDir,
    output: &'static str,
    /// What `--mpi` says, if anything.
    mpi: Option<Mpi>,
}

impl Bench {
    fn new() -> Bench {
        Bench { folder: TempDir::new().unwrap(), output: "out", mpi: None }
    }

    /// With `cases.c` as `./app`.
    fn of_cases() -> Bench {
        Bench::new().compile("mpicc", "cases.c", "-pthread -o app")
    }

    fn compile(self, compiler: &str, name: &str, options: &str) -> Bench {
        let mut command = self.command(&[compiler, "-Wall", "-Wextra", "-Werror"]);
        let output = command.arg(source(name)).args(options.split(' ')).output().unwrap();
        assert!(output.status.success(), "{compiler}: {}", String::from_utf8_lossy(&output.stderr));
        self
    }

    /// The start of a command line that runs so many ranks.
    fn launcher(&self, ranks: u32) -> String {
        format!("{} -n {ranks}", if self.mpi == Some(Mpi::Mpich) { mpich::LAUNCHER } else { "mpirun" })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(TIMEOUT[0]);
        command.args(&TIMEOUT[1..]).args(words).envs(LOCAL_MPI.iter().copied()).current_dir(&self.folder);
        command
    }

    /// Records a line of the shell.
    fn recorder(&self, line: &str) -> Command {
        let mut command = self.command(&[BINARY, "record", "--output", self.output, "--json"]);
        command.args(self.mpi.map(|mpi| format!("--mpi={}", mpi.keyword()))).args(["--", "sh", "-c", line]);
        command
    }

    fn record(&self, line: &str) -> Output {
        self.recorder(line).output().unwrap()
    }

    fn file(&self, rank: u32) -> String {
        self.read(&format!("{}/rank-{rank}.tit", self.output))
    }

    fn replay(&self) -> Output {
        std::fs::write(self.path("platform.toml"), FLAT).unwrap();
        self.command(&[BINARY, "--trace", self.output, "--platform", "platform.toml", "--json"]).output().unwrap()
    }

    /// The recording is whole, and it and its replay have these point-to-point messages and bytes.
    #[track_caller]
    fn assert_traffic(&self, recorded: &Output, expected: [u64; 2]) {
        let report = only_report(recorded);
        assert_eq!(traffic(&report), expected);
        assert_eq!(report["unmodelled"], serde_json::json!({}));
        assert!(report["measured_time_s"].as_f64().unwrap() > 0.0);

        let checked = self.command(&[BINARY, "check", "--trace", self.output, "--json"]).output().unwrap();
        let read = &only_report(&checked)["trace"];
        let calls = read["calls"].as_object().unwrap().iter();
        let sends = calls.filter(|(action, _)| action.ends_with("send")).map(|(_, count)| count.as_u64().unwrap());
        assert_eq!([sends.sum(), read["point_to_point_bytes"].as_u64().unwrap()], expected);

        // A replay also counts the messages that its algorithms make of collectives.
        let replayed = only_report(&self.replay());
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

/// The report that a failed `record` still prints.
fn partial_report(output: &Output) -> Value {
    serde_json::from_slice(&output.stdout).unwrap()
}

#[track_caller]
fn assert_fails(output: &Output, status: i32, cause: &str) {
    assert_eq!(output.status.code(), Some(status), "{output:?}");
    assert!(only_message(output).contains(cause), "{output:?}");
}
