//! Programs of MPICH, by Debian's names for its tools. The build under test has Open MPI.

use record::Mpi;

use super::Bench;
use super::applications::assert_agrees_with_its_own_count;
use super::calls::{assert_every_call, assert_nothing_is_missed, assert_unmodelled_calls};
use crate::support::{assert_fails, printed_by};

pub const LAUNCHER: &str = "mpiexec.mpich";

pub fn built(compiler: &str, name: &str, options: &str) -> Bench {
    let bench = Bench { mpi: Some(Mpi::Mpich), ..Bench::new() };
    bench.compile(&format!("{compiler}.mpich"), name, &format!("{options} -o app"))
}

fn cases() -> Bench {
    built("mpicc", "cases.c", "-pthread")
}

#[test]
fn every_call_gives_the_line_that_the_program_expects() {
    // GCC takes MPICH's `MPI_STATUSES_IGNORE`, the address 1, for an array that is too small.
    assert_every_call(&built("mpicc", "calls.c", "-Wno-stringop-overflow"));
}

#[test]
fn fortran_with_each_binding() {
    // The header gives no interfaces, so buffers of two types draw a warning.
    for options in ["-DHEADER -w", "-DMODULE", "-DF08"] {
        assert_agrees_with_its_own_count(&built("mpifort", "ring.F90", options));
    }
}

#[test]
fn unmodelled_calls_are_counted_and_refused_by_a_replay() {
    assert_unmodelled_calls(&cases());
}

#[test]
fn every_function_of_the_library_is_intercepted_or_local() {
    assert_nothing_is_missed(&cases());
}

#[test]
fn a_program_of_sessions_is_recorded_and_verified_with_or_without_a_world() {
    let mut bench = built("mpicc", "sessions.c", "-g");
    for (case, messages) in [("alone", 2), ("world", 4)] {
        bench.output = case;
        bench.assert_traffic(&bench.record(&format!("{LAUNCHER} -n 2 ./app {case}")), [messages, 4 * messages]);
        bench.assert_verdict("", 2, case, "ok");
    }
}

#[test]
fn a_library_that_is_loaded_privately_may_have_a_name_of_its_makers() {
    let bench = cases();
    // The new name is as long as the old one, so that the file stays sound.
    let rename = "LC_ALL=C sed 's/libmpich.so.12/libmpi_gn.so.0/g' $(ldd app | awk '/libmpich.so/ { print $3 }') > libmpi_gn.so.0";
    printed_by(&mut bench.run.program(&["sh", "-c", rename]));
    let bench =
        bench.compile("mpicc.mpich", "cases.c", "-shared -fPIC -Wl,--as-needed,-rpath,. ./libmpi_gn.so.0 -o module.so");
    let bench = bench.compile("cc", "interpreter.c", "-o app");
    bench.assert_traffic(&bench.record(&format!("{LAUNCHER} -n 2 ./app ./module.so")), [2, 8]);
}

#[test]
fn a_second_job_of_the_same_size_leaves_the_first_recording_whole() {
    let (bench, job) = (cases(), format!("{LAUNCHER} -n 2 ./app"));
    assert_fails(&bench.record(&format!("{job} && cp -r out first && {job}")), 2, "several MPI jobs");
    assert_eq!(bench.file(0), bench.run.read("first/rank-0.tit"));
}

#[test]
fn each_recorder_refuses_the_other_mpi_with_the_cure() {
    let output = Bench { mpi: None, ..cases() }.record("./app");
    assert_fails(&output, 2, "app uses MPICH, not Open MPI; record it with --mpi mpich");
    let output = Bench { mpi: Some(Mpi::Mpich), ..Bench::of_cases() }.record("./app");
    assert_fails(&output, 2, "app uses Open MPI, not MPICH; record it with --mpi openmpi");
}
