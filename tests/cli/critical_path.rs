//! The critical path as ranks, calls and links.

use serde_json::Value;

use crate::support::{
    FLAT, L, MERGING, NETWORKS, Network::Flow, RING, Run, assert_contains, assert_time, items, number, on_all_ranks,
    parallel_layouts, wire,
};

fn explained(run: &Run) -> Value {
    run.with("--critical-path").report()["explanation"].clone()
}

/// The time of the holder in a list that has this `value` under `key`, or 0.
fn held(list: &Value, key: &str, value: impl Into<Value>) -> f64 {
    let value = value.into();
    items(list).find(|it| it[key] == value).map_or(0.0, |it| number(&it["time_s"]))
}

fn sum(list: &Value) -> f64 {
    items(list).map(|it| number(&it["time_s"])).sum()
}

#[test]
fn the_path_runs_through_the_ranks_that_others_wait_for() {
    // Rank 3 computes most, but nobody waits for it.
    let relay = "0 compute 1e6; 0 send 1 0 8; 1 recv 0 0 8; 1 compute 3e6; 1 send 2 0 8; 2 compute 5e5; 2 recv 1 0 8; \
                 2 compute 2e6; 3 compute 5e6";
    let run = Run::replay(relay, FLAT).over(Flow);
    let path = &explained(&run)["traced_path"];
    for (rank, seconds) in [1e-3, 3e-3, 2e-3, 0.0].into_iter().enumerate() {
        assert_time(held(&path["ranks"], "rank", rank), seconds);
    }
    assert_time(number(&path["in_messages_s"]), 2.0 * (L + wire(8)));
    assert_time(held(&path["calls"], "name", "recv"), 2.0 * (L + wire(8)));
    assert_eq!((&path["traced_share"], &path["ranks"][0]["name"]), (&1.0.into(), &"node-1".into()));
    let summary = run.with("--critical-path").summary();
    assert_contains(&summary, &["path by rank    rank 1 on node-1 49.8%, rank 2", "path by call    compute 99.7%"]);
    assert!(!run.summary().contains("path by"));
}

#[test]
fn a_sender_that_waits_for_a_late_receive_hands_the_path_to_the_receiver() {
    let late = "0 send 1 0 1e6; 0 compute 1e6; 1 compute 4e6; 1 recv 0 0 1e6";
    for network in NETWORKS {
        let ranks = &explained(&Run::replay(late, FLAT).over(network))["traced_path"]["ranks"];
        assert!((4e-3..4.001e-3).contains(&held(ranks, "rank", 1)), "{ranks}");
        assert!((1e-3..1.001e-3).contains(&held(ranks, "rank", 0)), "{ranks}");
    }
}

#[test]
fn the_path_follows_a_non_blocking_collective_past_ranks_that_compute() {
    let trace = on_all_ranks(8, &["compute 1e5", "iallreduce 1000 0", "compute 1e6", "waitall 1"]);
    let run = Run::replay(&format!("5 compute 9e6\n{trace}"), FLAT);
    let run = run.file("app.tit", run.read("app.tit").replace("5 compute 1e6\n", ""));
    let path = &explained(&run)["traced_path"];
    assert!(path["ranks"][0]["rank"] == 5 && number(&path["ranks"][0]["time_s"]) >= 9.1e-3, "{path}");
    assert_time(held(&path["calls"], "name", "compute"), 9.1e-3);
}

#[test]
fn contention_is_put_down_to_its_link() {
    let found = explained(&Run::replay(MERGING, RING).over(Flow));
    let link = &found["traced_path"]["links"][0];
    assert_eq!(link["name"], found["critical_link"]["name"]);
    assert!((number(&link["time_s"]) / number(&found["critical_path_s"]["contention"]) - 1.0).abs() < 1e-6, "{found}");
}

/// The causes are summed as the run goes, and the holders are traced backwards after it.
#[test]
fn the_traced_path_agrees_with_the_causes_on_every_layout() {
    for network in NETWORKS {
        let run = Run::comd().over(network).with("--critical-path");
        let report = run.assert_same(&["explanation"], parallel_layouts().skip(1).step_by(3));
        let (path, causes) = (&report["explanation"]["traced_path"], &report["explanation"]["critical_path_s"]);
        assert_time(sum(&path["calls"]), number(&report["simulated_time_s"]));
        let computed = held(&path["calls"], "name", "compute");
        assert!((computed / number(&causes["compute"]) - 1.0).abs() < 1e-4, "{path} {causes}");
    }
}

#[test]
fn a_rank_of_the_path_has_a_timeline_although_it_is_not_in_the_sample() {
    let platform = FLAT.replace("hosts = 16", "hosts = 200");
    let trace = format!("77 compute 5e6\n{}", on_all_ranks(200, &["compute 1e5", "barrier"]));
    let run = Run::replay(&trace, &platform).with("--perfetto run.json --paje run.paje");
    assert_contains(&run.summary(), &["path by rank    rank 77 on node-77"]);
    assert_contains(&run.read("run.json"), &["\"rank 77\"", "\"name\":\"critical\""]);
    assert!(run.read("run.paje").contains(" critical r77 ") && !run.read("run.paje").contains("\"rank 76\""));
}

#[test]
fn a_long_run_says_how_much_of_its_path_is_traced() {
    let steps = "0 compute 1e3; 0 send 1 0 8; 0 recv 1 0 8; 1 recv 0 0 8; 1 send 0 0 8; ".repeat(30_000);
    let run = Run::replay(&steps, FLAT);
    let path = &explained(&run)["traced_path"];
    assert!((0.1..0.9).contains(&number(&path["traced_share"])), "{path}");
    assert_time(sum(&path["ranks"]) + number(&path["in_messages_s"]), number(&path["traced_s"]));
    assert_contains(&run.with("--critical-path").summary(), &["path traced     only its last "]);
}

#[test]
fn a_message_that_its_sender_waits_for_is_drawn_as_critical_once() {
    let run = Run::replay("0 send 1 0 1e6; 0 compute 1e6; 1 recv 0 0 1e6", FLAT).with("--paje run.paje");
    run.summary();
    let paje = run.read("run.paje");
    assert_eq!([" run critical r0 ", " run message r0 "].map(|link| paje.matches(link).count()), [1, 0]);
}

#[test]
fn a_wait_for_a_port_is_no_computing() {
    let found = explained(&Run::of("--workload halo3d --ranks 16 --model loggops"));
    let contention =
        |name| number(&items(&found["calls"]).find(|call| call["name"] == name).unwrap()["mean_rank_s"]["contention"]);
    assert!(contention("compute") == 0.0 && contention("send") > 1e-3, "{found}");
}
