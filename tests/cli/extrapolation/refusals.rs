//! What follows no pattern is refused, with the operation and the rank.

use super::{Application, Rank, halo, record, replay, shifts, stencil};
use crate::support::assert_exits;

#[track_caller]
fn assert_refused(sides: &[u32], options: &str, application: Application, (place, cause): (&str, &str)) {
    replay(sides, application).with("--extrapolate").with(options).assert_refused_at(place, cause);
}

/// A halo on a grid of 4x4, after these lines of some ranks.
#[track_caller]
fn assert_lines_refused(lines: &[(u32, &str)], refusal: (&str, &str)) {
    let application = |rank: &mut Rank| {
        let own = rank.rank;
        lines.iter().filter(|line| line.0 == own).for_each(|line| rank.line(line.1));
        halo(rank);
    };
    assert_refused(&[4, 4], "64", &application, refusal);
}

#[test]
fn a_rank_that_departs_from_its_class_is_named() {
    let lines = [(5, "send 15 0 8 0"), (15, "recv 5 0 8 0")];
    assert_lines_refused(&lines, ("small/rank-5.tit:2", "rank 5 sends to rank 15, which is not a neighbour"));
    let lines = [(5, "send 6 0 8 0"), (6, "recv 5 0 8 0")];
    assert_lines_refused(&lines, ("small/rank-5.tit:2", "both are of one class (interior)"));
    let lines = [(5, "send 6 0 1000000 0"), (6, "recv 5 0 1000000 0")];
    assert_lines_refused(&lines, ("small/rank-5.tit:2", "the load is too uneven"));
    let lines = [(2, "comm 1 2 7"), (7, "comm 1 2 7"), (2, "barrier 1 0 1 0 0"), (7, "barrier 1 0 1 0 0")];
    assert_lines_refused(&lines, ("small/rank-2.tit:3", "rank 2 calls barrier, on ranks that are no row or plane"));
    assert_lines_refused(&[(3, "open 7"), (4, "open 7")], ("small/rank-3.tit:2", "which 2 ranks share"));
    assert_lines_refused(&[(10, "get 0 0 8")], ("small/rank-10.tit:2", "rank 10 accesses the window of rank 0"));
}

#[test]
fn classes_that_meet_only_in_a_larger_grid_must_fit() {
    // Each rank is a class of its own. The middle one gets two messages and passes on one.
    let application = |rank: &mut Rank| {
        let lines: [&[_]; 3] =
            [&["send 1 0 8 0"; 2], &["recv 0 0 8 0", "recv 0 0 8 0", "send 2 0 8 0"], &["recv 1 0 8 0"]];
        lines[rank.rank as usize].iter().for_each(|line| rank.line(line));
    };
    assert_refused(&[3], "5", &application, ("small/rank-1.tit:3", "would find no partner"));
}

#[test]
fn algorithms_whose_peers_or_steps_grow_are_not_taken_for_stencils() {
    let shift = |rank: &mut Rank, by: u32| {
        rank.post("irecv", (rank.rank + rank.ranks() - by) % rank.ranks(), 0, 800, 0);
        rank.post("isend", (rank.rank + by) % rank.ranks(), 0, 800, 0);
        rank.wait();
    };
    for ranks in [7, 9, 27] {
        replay(&[ranks], &|rank| (1..ranks).for_each(|by| shift(rank, by)))
            .with("--extrapolate 216")
            .assert_refused("cannot extrapolate: rank");
    }
    let doubling = |rank: &mut Rank| [1, 2, 4, 8].into_iter().for_each(|by| shift(rank, by));
    replay(&[12], &doubling).with("--extrapolate 48").assert_refused("cannot extrapolate");
    let ring = |rank: &mut Rank| (1..rank.ranks()).for_each(|_| shift(rank, 1));
    assert_refused(&[8], "16", &ring, ("small/rank-0.tit:3", "7 times in a row on a ring of 8"));
    let run = replay(&[8], &ring);
    record(&run, "other", &[6], &ring);
    run.with("--extrapolate 16 --other-size other").assert_refused("7 times, but in other such a neighbour gets 5");
    assert_eq!(run.with("--extrapolate 16 --grid 8").report()["messages"], 16 * 7);
}

#[test]
fn collectives_must_be_even_and_rooted_at_an_end() {
    let rooted = |rank: &mut Rank| rank.line("bcast 0 2 8 8 8");
    assert_refused(&[5], "9", &rooted, ("small/rank-0.tit:2", "neither the first nor the last"));
    let sparse = |rank: &mut Rank| {
        let list = if rank.rank < 2 { "[9000,9000,0,0]" } else { "[0,0,9000,9000]" };
        rank.line(format!("alltoallv 0 0 8 {list} {list}"));
    };
    assert_refused(&[4], "9", &sparse, ("small/rank-0.tit:2", "the sizes are too uneven"));
}

#[test]
fn a_grid_that_cannot_grow_says_what_would() {
    let run = replay(&[2, 2, 3], &|rank| stencil(rank, [4; 3]));
    run.with("--extrapolate 64").assert_refused_at("small/rank-0.tit:5", "Record three ranks or more along each side");
    run.with("--extrapolate 4x2x4").assert_refused("the sides must be exactly 2, exactly 2, at least 3");
    assert_eq!(run.with("--extrapolate 2x2x9").report()["ranks"], 36);
    let run = replay(&[3, 4], &halo);
    run.with("--extrapolate 101").assert_refused("The next number that does is 102");
    run.with("--extrapolate 9").assert_refused("it has 12 ranks, which is more than 9");
    run.with("--extrapolate 99 --grid 4x3").assert_refused("3x4 fits");
    run.with("--extrapolate 99 --grid 4x4").assert_refused("no grid of 4x4");
    run.with("--extrapolate 99 --boundaries bounded").assert_refused("not a neighbour");
    assert_exits(&run.with("--extrapolate 4096x4096x2").output(), 2, "at most 16777216 ranks");
    run.then("--workload ring --ranks 4 --platform platform.toml --extrapolate 8").assert_refused("trace");
}

#[test]
fn sizes_that_follow_no_law_are_refused() {
    let application = |rank: &mut Rank| shifts(rank, if rank.ranks() == 4 { 9000 } else { 1000 }, true);
    let run = replay(&[3], &application);
    [4, 5].iter().for_each(|&ranks| record(&run, &ranks.to_string(), &[ranks], &application));
    run.with("--extrapolate 9 --other-size 4 --other-size 5")
        .assert_refused("the size of a message follows no power law");
    run.with("--extrapolate 9 --other-size small").assert_refused("no other size");
}
