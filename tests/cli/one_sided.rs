//! One-sided operations against closed forms, and random programs of them and of files on every layout.

use serde_json::Value;

use crate::recordings::with_recording_of_version;
use crate::support::{
    FLAT, L, NETWORKS, Run, assert_contains, assert_time, assert_within, example, items, number, parallel_layouts,
};

/// Communicator 1 is a window of all ranks.
fn with_window(run: Run, ranks: usize, script: impl FnMut(usize) -> String) -> Run {
    let scripts = (0..ranks).map(script).map(|script| format!("comm 1 0-{}; {script}", ranks - 1));
    with_recording_of_version(3, run, &Vec::from_iter(scripts))
}

/// All ranks but the first run `script`. That one never calls MPI, and ends at once.
fn against_rank_0(origins: usize, script: &str) -> Run {
    with_window(Run::of("--trace run").platform(FLAT), origins + 1, |rank| ["compute 0", script][rank.min(1)].into())
}

#[test]
fn an_access_is_one_round_trip_in_which_the_target_takes_no_part() {
    for network in NETWORKS {
        for (access, payloads) in
            [("put 1 0 1000000", &[1_000_000][..]), ("get 1 0 1000", &[1000]), ("accumulate 1 0 16 8", &[16, 8])]
        {
            let report = against_rank_0(1, &format!("{access}; flush 1 0")).over(network).report();
            let on_the_wire: f64 = payloads.iter().map(|&bytes| network.wire(bytes)).sum();
            assert_time(number(&report["simulated_time_s"]), network.overhead() + 2.0 * L + on_the_wire);
            assert_eq!([&report["messages"], &report["bytes"]], [payloads.len() as u32, payloads.iter().sum()]);
        }
    }
}

#[test]
fn accesses_share_the_link_of_their_target() {
    for (network, access) in NETWORKS.into_iter().flat_map(|network| [(network, "put"), (network, "get")]) {
        let time = against_rank_0(8, &format!("{access} 1 0 1000000; flush 1 *")).over(network).time();
        assert_within(time, 2.0 * L + 8.0 * network.wire(1_000_000), 1e-3);
    }
}

#[test]
fn exclusive_locks_are_held_in_turn_and_shared_ones_together() {
    for network in NETWORKS {
        let round_trip = network.overhead() + 2.0 * L;
        for (kind, turns) in [("exclusive", 5.0), ("shared", 1.0)] {
            let report = against_rank_0(5, &format!("lock 1 0 {kind}; compute 1e6; unlock 1 0")).over(network).report();
            assert_time(number(&report["simulated_time_s"]), round_trip + turns * (1e-3 + round_trip));
            assert_time(number(&report["explanation"]["critical_path_s"]["compute"]), turns * 1e-3);
        }
    }
}

#[test]
fn ranks_that_wait_for_each_others_locks_are_a_deadlock() {
    let crosswise =
        |rank| format!("lock 1 {rank} exclusive; compute 1e6; lock 1 {} exclusive; unlock 1 0; unlock 1 1", 1 - rank);
    let message = with_window(Run::of("--trace run").platform(FLAT), 2, crosswise).failure(1);
    assert_contains(&message, &["deadlock", "a window of rank 1, which rank 1 holds", "rank 0, which rank 0 holds"]);
}

/// Rounds that end in a fence. In each, a rank contends for a few locks and counters, and uses files and messages.
fn random_script(random: &mut fastrand::Rng, rank: usize, ranks: usize) -> String {
    let mut actions = Vec::new();
    for _ in 0..3 {
        actions.push(format!("irecv {} 0 100000 0 1", (rank + ranks - 1) % ranks));
        actions.push(format!("isend {} 0 {} 0 2", (rank + 1) % ranks, random.choice([8, 100_000]).unwrap()));
        for _ in 0..6 {
            let (busy, any, bytes) =
                (random.usize(..2), random.usize(..ranks), random.choice([0, 8, 5000, 700_000]).unwrap());
            let extent = format!("{} {} {bytes} {bytes}", random.u8(..3), random.u32(..1 << 24));
            actions.push(match random.u8(..9) {
                0 => {
                    format!("lock 1 {busy} exclusive; get 1 {busy} 8; flush 1 {busy}; put 1 {busy} 8; unlock 1 {busy}")
                }
                1 => format!("lock 1 {busy} shared; write {extent}; unlock 1 {busy}"),
                2 => format!("accumulate 1 {busy} 16 8; flush 1 {busy}"),
                3 => format!("put 1 {any} {bytes}"),
                4 => format!("get 1 {any} {bytes}"),
                5 => format!("open 0; read {extent}; close 0"),
                6 => format!("iwrite {extent} 3; rget 1 {any} {bytes} 4; compute 1e4; waitall 3 4"),
                7 => "sleep 1e-5".into(),
                _ => format!("compute {}", random.u32(..50_000)),
            });
        }
        actions.push("waitall 1 2; fence 1".into());
    }
    actions.join("; ")
}

#[test]
fn random_programs_of_windows_and_files_are_the_same_on_every_layout() {
    const RANKS: usize = 16;
    let total = |times: &Value| times.as_object().unwrap().values().map(number).sum::<f64>();
    for (network, seed) in NETWORKS.into_iter().zip(1..) {
        let mut random = fastrand::Rng::with_seed(seed);
        let run =
            Run::of("--trace run --ranks-per-host 2 --placement random --set network.routing=adaptive --platform");
        let run =
            with_window(run.argument(example("storage.toml")), RANKS, |rank| random_script(&mut random, rank, RANKS));
        let report = run.over(network).assert_same(&["digest", "storage", "explanation"], parallel_layouts());
        assert_eq!(run.over(network).with("--no-explain").digest(), report["digest"]);
        let explanation = &report["explanation"];
        assert_time(total(&explanation["critical_path_s"]), number(&report["simulated_time_s"]));
        assert!(number(&explanation["critical_path_s"]["storage"]) > 0.0 && items(&report["storage"]).len() == 1);
    }
}
