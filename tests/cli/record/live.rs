//! `pdes-sim run`, on the programs of `live.c`.

use record::Mpi;
use serde_json::Value;

use super::{Bench, program};
use crate::support::{FLAT, Run, assert_contains, assert_fails, number, report_of, stderr};

fn built() -> Bench {
    Bench::new().compile("mpicc", "live.c", "-o app")
}

impl Bench {
    /// `options` must name the platform, unless it is the flat one.
    fn live(&self, options: &str, ranks: u32, program: &str) -> Run {
        self.run.file("flat.toml", FLAT);
        let platform = if options.contains("--platform") { "" } else { "--platform flat.toml" };
        self.line("run --json").with(platform).with(options).with("--").with(&self.launcher(ranks)).with(program)
    }
}

/// The report, and the numbers that the program has printed as its result.
#[track_caller]
fn results(run: Run) -> (Value, Vec<f64>) {
    let output = run.output();
    let printed = stderr(&output);
    let numbers = printed.lines().filter_map(|line| line.strip_prefix("result ")).flat_map(|line| line.split(' '));
    (report_of(&output, 0), numbers.map(|number| number.parse().unwrap()).collect())
}

#[test]
fn a_benchmark_prints_the_time_of_its_replay() {
    let bench = built();
    for (preset, bytes) in ["frontier", "piz-daint"].into_iter().flat_map(|preset| [(preset, 8), (preset, 1 << 20)]) {
        let exchanges =
            format!("0 send 1 0 {bytes} 6\n1 recv 0 0 {bytes} 6\n1 send 0 0 {bytes} 6\n0 recv 1 0 {bytes} 6\n");
        let reductions = String::from_iter((0..4).map(|rank| format!("{rank} allreduce {} 0 0\n", bytes / 8)));
        for (case, ranks, round) in [("pingpong", 2, exchanges), ("allreduce", 4, reductions)] {
            let options = format!("--platform {preset} --compute none");
            let (_, printed) = results(bench.live(&options, ranks, &format!("./app {case} {bytes}")));
            let replay = bench.run.file("trace.tit", round.repeat(100)).then("--trace trace.tit").with(&options);
            let replayed = number(&replay.report()["simulated_time_s"]);
            assert!(
                (printed[0] / replayed - 1.0).abs() < 0.01,
                "{case} of {bytes} on {preset}: {printed:?}, {replayed}"
            );
        }
    }
}

#[test]
fn a_master_hands_more_tasks_to_a_faster_worker() {
    let (bench, host) = (built(), |name, speed| format!("<host id='{name}' speed='{speed}Gf'/>"));
    let hosts = [host("a", 1), host("b", 1), host("c", 3)].concat();
    let routes = ["ab", "ac", "bc"]
        .map(|ends| format!("<route src='{}' dst='{}'><link_ctn id='l'/></route>", &ends[..1], &ends[1..]));
    let zone = format!(
        "<zone id='z' routing='Full'>{hosts}<link id='l' bandwidth='1GBps' latency='1us'/>{}</zone>",
        routes.concat()
    );
    bench.run.file("uneven.xml", format!("<?xml version='1.0'?><platform version='4.1'>{zone}</platform>"));
    let (_, tasks) = results(bench.live("--platform uneven.xml --model plain", 3, "./app farm"));
    // The tasks take the CPU time that they happen to take here.
    assert!(tasks[0] + tasks[1] == 400.0 && (2.0..4.5).contains(&(tasks[1] / tasks[0])), "{tasks:?}");
}

#[test]
fn without_computing_two_runs_have_one_digest_and_with_both_libraries_the_data_is_right() {
    let of_mpich = Bench { mpi: Some(Mpi::Mpich), ..Bench::new() };
    let benches = [built(), of_mpich.compile("mpicc.mpich", "live.c", "-Wno-stringop-overflow -o app")];
    let storage = "--set storage.servers=2 --set storage.bandwidth=1GB/s";
    for (case, ranks) in [("farm", 3), ("order", 4), ("matching", 3), ("collectives", 4), ("beyond", 4)] {
        let run =
            |bench: &Bench| results(bench.live(&format!("--compute none {storage}"), ranks, &format!("./app {case}")));
        let [first, again, other] = [&benches[0], &benches[0], &benches[1]].map(|bench| run(bench).0["digest"].clone());
        assert!(first.is_string() && first == again && first == other, "{case}");
    }
}

#[test]
fn polls_take_time_and_a_message_may_stay_unreceived() {
    let bench = built();
    let (_, printed) = results(bench.live("--compute none", 2, "./app vain_polls"));
    assert!((0.01..0.011).contains(&printed[0]), "{printed:?}");
    assert_eq!(results(bench.live("", 2, "./app unreceived")).0["messages_unreceived"], 1);
}

#[test]
fn short_work_between_polls_is_charged() {
    let (_, printed) = results(built().live("", 1, "./app overlap"));
    assert!(printed[1] > 0.5 * printed[0], "{printed:?}");
}

#[test]
fn a_program_sees_the_simulated_hosts() {
    assert_eq!(results(built().live("--ranks-per-host 2", 5, "./app hosts")).1, [1.0, 2.0]);
}

#[test]
fn a_rank_that_polls_for_long_while_nothing_happens_is_named() {
    let output = built().live("--compute none", 2, "./app long_polls").output();
    report_of(&output, 0);
    assert_eq!(stderr(&output).matches("rank 1 polls in vain").count(), 1, "{output:?}");
}

#[test]
fn sends_are_buffered_as_on_the_simulated_machine() {
    let bench = built();
    results(bench.live("", 2, "./app head_to_head 60000"));
    assert_fails(&bench.live("", 2, "./app head_to_head 70000").output(), 1, "deadlock");
}

#[test]
fn a_program_that_fails_or_has_no_model_gives_no_time() {
    let bench = built();
    for (options, case, status, cause) in [
        ("", "mismatch", 1, "collective"),
        ("", "crash", 137, "rank 1 has ended before MPI_Finalize"),
        ("", "window", 2, "MPI_Win_create"),
        ("--model loggops", "unreceived", 2, "cannot use --model loggops"),
    ] {
        let output = bench.live(options, 2, &format!("./app {case}")).output();
        assert!(output.status.code() == Some(status) && output.stdout.is_empty(), "{output:?}");
        assert_contains(&stderr(&output), &[cause]);
    }
}

#[test]
fn lammps_runs_and_its_timer_shows_simulated_time() {
    let line = format!("lmp -log none -in {}", program("liquid.lammps").display());
    let output = Bench::new().live("--platform frontier --compute none", 8, &line).output();
    let (report, printed) = (report_of(&output, 0), stderr(&output));
    let looped = printed.lines().find_map(|line| line.strip_prefix("Loop time of ")?.split(' ').next()?.parse().ok());
    assert!((0.5..1.0).contains(&(looped.unwrap_or(0.0) / number(&report["simulated_time_s"]))), "{printed}");
}
