//! Windows, files, neighbourhoods and threads, under both MPIs.

use record::Mpi;
use serde_json::{Value, json};

use super::calls::{assert_expected_lines, calls_of};
use super::{Bench, mpich};
use crate::support::{Layout, assert_contains, assert_fails, report_of};

fn open_mpi(name: &str) -> Bench {
    Bench::new().compile("mpicc", name, "-pthread -o app")
}

fn built_with_mpich(name: &str) -> Bench {
    mpich::built("mpicc", name, "-pthread -Wno-stringop-overflow")
}

/// The recording has the lines that the program expects, and replays with nothing waived, packed too.
fn assert_replays(bench: &Bench, ranks: u32) -> Value {
    let (output, _) = assert_expected_lines(bench, ranks);
    assert_eq!(report_of(&output, 0)["unmodelled"], json!({}));
    let checked = bench.run.then("check --trace out").report();
    assert_eq!(checked["problems"], json!([]));
    let replay = bench.replay().with("--set storage.servers=2 --set storage.bandwidth=1GB/s");
    let replayed = replay.report();
    assert_eq!(replayed["messages_unreceived"], 0);
    bench.run.then("pack --trace out --output out.pack").summary();
    let of_packed = bench.run.then("check --trace out.pack").report();
    for bytes in ["one_sided_bytes", "file_bytes"] {
        assert_eq!(of_packed["trace"][bytes], checked["trace"][bytes]);
    }
    let mut packed = replay.clone();
    packed.arguments[1] = "out.pack".into();
    assert_eq!(packed.on(Layout::Optimistic(1, 2)).report()["digest"], replayed["digest"]);
    replayed
}

fn assert_windows(bench: Bench) {
    assert_replays(&bench, 2);
    let large_put = if bench.mpi == Some(Mpi::Mpich) { 40 } else { 0 };
    let read = bench.run.then("check --trace out").report();
    assert_eq!(read["trace"]["one_sided_bytes"], 2 * (840 + 64 + 88 + 2 * 112 + large_put));
    assert_fails(
        &bench.run.then("verify --trace out").output(),
        2,
        "--waive MPI_Accumulate,MPI_Get,MPI_Put,MPI_Win_lock",
    );
    assert_eq!(bench.run.then("verify --trace out --waive all").report()["verdict"], "ok");
    let export = bench.run.then("export --trace out --output tit");
    assert_fails(&export.output(), 2, "plain TiT has neither windows nor files");
    assert_contains(&export.with("--waive MPI_Win").summary(), &["MPI_Win has no model", "calls left out"]);
}

#[test]
fn windows_of_open_mpi() {
    assert_windows(open_mpi("windows.c"));
}

#[test]
fn windows_of_mpich() {
    assert_windows(built_with_mpich("windows.c"));
}

fn assert_files(bench: Bench) {
    let moved = &assert_replays(&bench, 2)["storage"][0];
    let each_way = 2 * 40 * if bench.mpi == Some(Mpi::Mpich) { 15 } else { 14 };
    assert_eq!([&moved["bytes_written"], &moved["bytes_read"]], [each_way + 5 * 40, each_way + 2 * 32]);
    assert!(!bench.file(0).contains("secret"));
    let names = [0, 1]
        .map(|rank| bench.file(rank).lines().filter_map(|it| Some(it.split_once(" open ")?.1.to_owned())).collect());
    let [first, second]: [Vec<_>; 2] = names;
    assert!(first[0] == second[0] && first[1] != second[1], "{first:?} {second:?}");
    assert_eq!(bench.run.then("verify --trace out").report()["verdict"], "ok");
    assert_fails(&bench.run.then("export --trace out --output tit").output(), 2, "--waive MPI_File");
}

#[test]
fn files_of_open_mpi() {
    assert_files(open_mpi("files.c"));
}

#[test]
fn files_of_mpich() {
    assert_files(built_with_mpich("files.c"));
}

fn assert_neighbors(bench: Bench) {
    assert_replays(&bench, 3);
    assert_eq!(bench.run.then("verify --trace out").report()["verdict"], "ok");
    let output = bench.verifier("", 3, "./app").output();
    assert_fails(&output, 2, "MPI_Neighbor_allgather has no model");
}

#[test]
fn neighbourhoods_and_persistent_collectives_of_open_mpi() {
    assert_neighbors(open_mpi("neighbors.c"));
}

#[test]
fn neighbourhoods_persistent_collectives_and_large_counts_of_mpich() {
    assert_neighbors(built_with_mpich("neighbors.c"));
}

fn assert_threads(bench: Bench) {
    const ROUNDS: u64 = 10;
    let output = bench.record(&format!("{} ./app {ROUNDS}", bench.launcher(2)));
    bench.assert_traffic(&output, [2 * 5 * ROUNDS, 2 * 400_016 * ROUNDS]);
    assert!(bench.run.then("check --trace out").summary().contains("threads of a rank were in MPI at the same time"));
    assert_fails(&bench.run.then("verify --trace out").output(), 2, "--waive MPI_THREAD_MULTIPLE");
}

#[test]
fn threads_of_open_mpi_race_for_messages() {
    assert_threads(open_mpi("threads.c"));
}

#[test]
fn threads_of_mpich_race_for_messages() {
    assert_threads(built_with_mpich("threads.c"));
}

#[test]
fn a_request_is_not_mistaken_for_the_one_that_had_its_handle_in_another_thread() {
    const MESSAGES: u64 = 2 * 7 * 400;
    let bench = open_mpi("threads.c");
    bench.assert_traffic(&bench.record("mpirun --bind-to none -n 2 ./app 400 reuse"), [MESSAGES, 4 * MESSAGES]);
    assert_eq!(bench.run.then("check --trace out").report()["trace"]["calls"]["wait"], MESSAGES / 2);
}

/// With `beyond.F90` as `./app`.
fn assert_fortran(bench: Bench) {
    report_of(&bench.record(&format!("{} ./app", bench.launcher(2))), 0);
    let expected = "recording 3 2 32000000000; \
        allreduce 0 0 4 4 4; comm 1 0 1; cart 1 [2] [1]; neighbors 1 [0,0] [0,0] [12,12]; \
        allreduce 0 0 4 4 4; comm 2 0 1; allgather 2 0 16 16 16; fence 2; put 2 0 20; fence 2; \
        lock 2 0 exclusive; accumulate 2 0 0 4; unlock 2 0; barrier 2 0 1 0 0; \
        allreduce 0 0 4 4 4; comm 3 0 1; open F1; writeall 3 F1 64 64 64; read F1 64 8 8; iread F1 64 16 16 1; wait 1; \
        barrier 3 0 1 0 0; close F1; finalize";
    assert_eq!(calls_of(&bench, 1), Vec::from_iter(expected.split("; ").map(|call| format!("1 {call}"))));
}

#[test]
fn fortran_of_open_mpi() {
    for binding in ["-DHEADER -w", "-DF08"] {
        assert_fortran(Bench::new().compile("mpifort", "beyond.F90", &format!("{binding} -o app")));
    }
}

#[test]
fn fortran_of_mpich() {
    for binding in ["-DMODULE -w", "-DF08"] {
        assert_fortran(mpich::built("mpifort", "beyond.F90", binding));
    }
}
