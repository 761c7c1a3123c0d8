//! Every command that reads a trace extrapolates it alike.

use super::{Rank, halo, record, replay};
use crate::support::{Run, assert_contains, report_of};

fn in_rows(rank: &mut Rank) {
    halo(rank);
    rank.declare_line(1);
    rank.line(format!("scatter 2 0 8 {} 80", if rank.at(1) == 0 { 80 } else { 0 }));
}

#[test]
fn check_counts_the_larger_run() {
    let run = replay(&[3, 3], &in_rows);
    record(&run, "large", &[7, 5], &in_rows);
    let [found, real] = ["small --extrapolate 35", "large"].map(|it| run.then("check --trace").with(it).report());
    for total in ["ranks", "point_to_point_bytes", "collective_bytes", "flops", "communicators"] {
        assert_eq!(found["trace"][total], real["trace"][total], "{total}");
    }
    assert_contains(&found["trace"]["caveats"].to_string(), &["becomes 7x5"]);
    let refused = report_of(&run.then("check --trace small --extrapolate 37 --json").output(), 2);
    assert_contains(&refused["problems"].to_string(), &["37 ranks make no grid"]);
}

#[test]
fn a_packed_extrapolation_replays_alike_and_still_says_what_it_is() {
    let run = replay(&[3, 3], &in_rows);
    run.then("pack --trace small --extrapolate 48 --output large.packed").summary();
    let [packed, direct] =
        [run.then("--trace large.packed --platform platform.toml"), run.with("--extrapolate 48")].map(|it| it.report());
    assert_eq!((&packed["digest"], &packed["assumptions"]), (&direct["digest"], &direct["assumptions"]));
    run.then("export --trace small --extrapolate 48 --output plain").summary();
    assert_eq!(run.then("--trace plain --platform platform.toml").report()["ranks"], 48);
}

#[test]
fn a_job_and_a_study_have_keys_for_it() {
    let run = replay(&[3, 3], &halo);
    let time = run.with("--extrapolate 4x8").time();
    let jobs = run.then("--platform platform.toml").jobs("[[job]]\ntrace = 'small'\nextrapolate = '4x8'\n");
    assert_eq!(jobs.time(), time);
    let study = "[[application]]\nname = 'halo'\ntrace = 'small'\nextrapolate = [9, '4x8']\nscaling = 'weak'\n\
                 [[platform]]\nname = 'flat'\nfile = 'platform.toml'\n";
    let report = run.then("study study.toml").file("study.toml", study).report();
    assert_contains(&report.to_string(), &[&serde_json::json!(time).to_string(), "becomes 4x8"]);
}

#[test]
fn verify_keeps_the_wildcards() {
    // The wildcard of a rank with two neighbours can take the message that its second receive needs.
    let line = |rank: &mut Rank| {
        let peers = Vec::from_iter([-1, 1].into_iter().filter_map(|step| rank.neighbour(&[step], false)));
        peers.iter().for_each(|&peer| rank.post("isend", peer, 0, 8, 0));
        rank.line(format!("recv * 0 8 0 ={},0", peers[0]));
        peers[1..].iter().for_each(|peer| rank.line(format!("recv {peer} 0 8 0")));
        rank.wait();
    };
    let verdict =
        |run: Run, status| report_of(&run.then("verify --trace small --extrapolate 9 --json").output(), status);
    let report = verdict(replay(&[3], &line), 1);
    assert_eq!(
        (&report["verdict"], &report["ranks"], &report["wildcards"]),
        (&"deadlock".into(), &9.into(), &9.into())
    );
    assert_eq!(verdict(replay(&[3], &halo), 0)["verdict"], "ok");
}
