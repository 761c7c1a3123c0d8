//! `pdes-sim verify -- COMMAND`, on the programs of `outcomes.c`.

use record::Mpi;
use serde_json::Value;

use super::Bench;
use super::verify::place_in;
use crate::support::{Run, stdout};
use crate::verify::told;

/// Builds `./app` with the header that the command prints.
pub fn with_header(bench: Bench, compiler: &str, name: &str) -> Bench {
    bench.run.file("pdes_sim.h", stdout(&Run::of("verify --header").output()));
    bench.compile(compiler, name, "-g -I. -DOMPI_SKIP_MPICXX -o app")
}

fn built() -> Bench {
    with_header(Bench::new(), "mpicc", "outcomes.c")
}

fn place(name: &str) -> String {
    place_in("outcomes.c", name)
}

fn story(report: &Value) -> Vec<String> {
    ["decisions", "end"].iter().flat_map(|part| report[part].as_array().unwrap()).map(told).collect()
}

fn runs(report: Value) -> u64 {
    report["runs"].as_u64().unwrap()
}

#[test]
fn stated_branches_take_a_run_for_each_path_in_c_and_in_cpp() {
    for bench in [built(), with_header(Bench::new(), "mpicxx", "outcomes.c")] {
        for ranks in [4, 9] {
            let right = bench.assert_verdict("", ranks, "hermes_right", "ok");
            assert!(right["paths"] == 2 && runs(right) <= 3);
            assert!(runs(bench.assert_verdict("", ranks, "hermes_faulty", "deadlock")) <= 3);
        }
    }
}

#[test]
fn a_fault_is_found_that_needs_another_matching_of_one_path_or_two_wildcards_together() {
    let bench = built();
    bench.assert_verdict("", 4, "same_path", "deadlock");
    assert!(runs(bench.assert_verdict("", 6, "two_stated", "deadlock")) <= 5);
    bench.assert_verdict("", 5, "two_unstated", "deadlock");
}

#[test]
fn a_branch_that_no_trace_predicts_is_named_and_not_relied_on() {
    let bench = built();
    for (ranks, case) in [(4, "forwarded"), (3, "copied")] {
        let report = bench.assert_verdict("", ranks, case, "ok");
        assert!(report["branches_unused"].as_str().unwrap().contains(&place(case)), "{report}");
    }
    bench.assert_verdict("", 3, "running_minimum", "assertion");
}

#[test]
fn tests_probes_and_waits_end_in_every_way_that_they_can_with_both_libraries() {
    for bench in [built(), with_header(Bench { mpi: Some(Mpi::Mpich), ..Bench::new() }, "mpicc.mpich", "outcomes.c")] {
        let report = bench.assert_verdict("", 2, "failed_test", "deadlock");
        let failure = format!("{}: 0 polls in vain for its receive from rank 1 with tag 0", place("failed_test"));
        assert!(story(&report).contains(&failure), "{report}");
        bench.assert_verdict("", 2, "impossible_probe", "ok");
        bench.assert_verdict("", 4, "waitany_right", "ok");
        bench.assert_verdict("", 4, "waitany_faulty", "assertion");
        bench.assert_verdict("", 3, "behind_a_loop", "deadlock");
        for case in ["gives_up", "second_of_two", "null_last"] {
            bench.assert_verdict("", 2, case, "deadlock");
        }
    }
}

#[test]
fn a_loop_that_counts_is_made_to_give_up_or_else_is_named() {
    let bench = built();
    bench.assert_verdict("", 2, "short_deadline", "deadlock");
    let report = bench.assert_verdict("", 2, "long_deadline", "ok, assuming that tests end as they did");
    assert_eq!(report["first_test"], place("deadline"));
}

#[test]
fn a_counterexample_replays_the_outcomes_that_it_needs() {
    let bench = built();
    bench.assert_verdict("--counterexample fault.toml", 4, "waitany_faulty", "assertion");
    for _ in 0..2 {
        let output = bench.verifier("--replay fault.toml", 4, "./app waitany_faulty").output();
        assert!(String::from_utf8_lossy(&output.stderr).contains("order != bad"), "{output:?}");
    }
}

#[test]
fn a_loop_of_polls_is_a_livelock_only_if_nothing_can_end_it() {
    let bench = built();
    let report = bench.assert_verdict("", 2, "unbuffered_loop", "livelock");
    assert!(story(&report).last().unwrap().starts_with(&format!("{}: 1 polls for ever", place("unbuffered_loop"))));
    bench.assert_verdict("--buffering infinite", 2, "unbuffered_loop", "ok");
    bench.assert_verdict("", 2, "busy_poller", "ok");
}

#[test]
fn a_deadlock_that_needs_an_early_exit_from_a_broadcast_is_found() {
    let bench = built();
    let story = story(&bench.assert_verdict("--buffering infinite", 3, "early_exit", "deadlock"));
    for name in ["early_exit", "robbed"] {
        assert!(story.iter().any(|line| line.starts_with(&place(name))), "{story:?}");
    }
    bench.assert_verdict("", 3, "early_then_late", "deadlock");
}
