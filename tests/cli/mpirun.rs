//! Under `mpirun`, the processes that can help share the work, and what one finds wrong ends all, with one message.

use serde_json::Value;

use crate::support::{
    FLAT, Layout, RING, Run, assert_blames, assert_contains, on_all_ranks, only_message, report_of, skip, stderr,
    stdout,
};

/// What the engine did for `replay`, which must give the sequential result, and what was said meanwhile.
fn launched(replay: &Run, processes: &str, options: &str) -> (Value, String) {
    let output = replay.with(options).with("--json").command(&["mpirun", "-n", processes]).output().unwrap();
    let mut report = report_of(&output, 0);
    assert_eq!(report["digest"], replay.on(Layout::Sequential).digest());
    (report["engine"].take(), stderr(&output))
}

/// LPs move only between processes that have a core each.
fn assert_lps_move(replay: &Run, options: &str) {
    if partition::Cores::detect().count() < 2 {
        return skip("it needs two cores");
    }
    let (engine, _) = launched(replay, "2", &format!("--threads 1 {options}"));
    assert!(engine["rebalances"].as_u64().unwrap() > 0, "{engine}");
}

fn torus_of_64() -> String {
    RING.replace("[8]", "[8, 4, 2]")
}

#[test]
fn a_ping_pong_uses_one_process_and_says_so_unless_all_are_asked_for() {
    let replay = Run::replay(&"0 send 1 0 8; 0 recv 1 0 8; 1 recv 0 0 8; 1 send 0 0 8; ".repeat(20), FLAT);
    let (engine, said) = launched(&replay, "3", "");
    assert_eq!([&engine["processes"], &engine["busy_processes"]], [3, 1]);
    assert_contains(&said, &["uses 1 of its 3 processes"]);
    let (engine, said) = launched(&replay, "3", "--engine optimistic --threads 1");
    assert!(engine["busy_processes"] == 3 && !said.contains("uses"), "{engine}: {said}");
}

#[test]
fn a_run_that_turns_out_to_be_serial_leaves_its_second_process() {
    // One message goes round, and from one half of the hosts to the other each time.
    let rank = |turn: u32| turn % 64 / 2 + turn % 2 * 32;
    let pass = |turn| format!("{0} send {1} 0 8; {1} recv {0} 0 8; ", rank(turn), rank(turn + 1));
    assert_lps_move(&Run::replay(&(0..17_000).map(pass).collect::<String>(), &torus_of_64()), "");
}

#[test]
fn an_all_to_all_is_given_the_cores_of_too_many_processes_as_threads_unless_it_is_short() {
    let alltoall = |bytes| Run::of(&format!("--workload alltoall:bytes={bytes} --ranks 144 --platform frontier"));
    assert_eq!(alltoall(8).report()["engine"]["executor"], "sequential");
    let cores = partition::Cores::detect().count();
    let (engine, _) = launched(&alltoall(2048), &(cores + 1).to_string(), "");
    assert_eq!([&engine["busy_processes"], &engine["threads"]], [1, cores.min(2)]);
}

#[test]
fn lps_move_to_a_process_that_has_less_work_than_was_expected() {
    // All ranks have one message, but only those of the first half have many packets.
    let bytes = |rank| if rank < 32 { "4e7" } else { "8" };
    let pair = |rank: u32| format!("{rank} send {0} 0 {1}; {0} recv {rank} 0 {1}; ", rank + 1, bytes(rank));
    let replay = Run::replay(&(0..64).step_by(2).map(pair).collect::<String>(), &torus_of_64());
    assert_lps_move(&replay.with("--resolution packet"), "--engine optimistic");
}

#[test]
fn a_burst_of_more_than_may_be_under_way_arrives_whole() {
    // At one instant each process has 1.6 MB for the other.
    let phold = Run::of("phold --lps 200 --events-per-lp 1000 --remote 1 --lookahead 1 --end 2.5");
    assert_eq!(launched(&phold, "2", "--engine optimistic --threads 2").0["events_committed"], 400_000);
}

/// The message of three processes that must each exit with status 2.
fn refusal(replay: &Run) -> String {
    // The shell hides the status from `mpirun`, which would otherwise kill a process that failed to stop.
    let output = replay.command(&["mpirun", "-n", "3", "sh", "-c", r#""$0" "$@"; echo $?"#]).output().unwrap();
    assert_eq!(stdout(&output), "2\n2\n2\n", "{output:?}");
    only_message(&output)
}

#[test]
fn a_fault_in_the_last_share_of_a_trace_stops_all() {
    let healthy = on_all_ranks(16, &["barrier"; 100]);
    for (line, cause) in [("15 jump", "unknown action"), ("15 wait 0 15 0", "matches no request")] {
        assert_blames(&refusal(&Run::replay(&format!("{healthy}{line}"), FLAT)), "app.tit:1601", cause);
    }
}

#[test]
fn a_fault_in_the_last_file_of_an_index_stops_all() {
    let index = Run::replay("0.txt; 1.txt; 2.txt", FLAT).file("0.txt", "0 barrier\n").file("1.txt", "1 barrier\n");
    assert_blames(&refusal(&index.file("2.txt", "2 barrier\n2 jump\n")), "2.txt:2", "unknown action");
}

#[test]
fn a_bad_platform_or_host_file_is_reported_once() {
    assert_blames(&refusal(&Run::replay("0 barrier", &FLAT.replace("5 us", "5"))), "platform.toml:8", "unit");
    assert_blames(&refusal(&Run::replay("0 barrier", FLAT).hostfile("node-99\n")), "hosts.txt:1", "no host");
}

#[test]
fn the_sequential_engine_refuses_several_processes() {
    let message = refusal(&Run::replay("0 barrier", FLAT).with("--engine sequential"));
    assert!(message.contains("runs in one process, but 3 were started"), "{message}");
}
