//! `--extrapolate`, against the same applications written out at the larger size.

mod commands;
mod refusals;

use std::fmt::Write;

use crate::support::{FLAT, Run, assert_contains, assert_within, items, number, parallel_layouts};

/// One rank of an application, which writes the lines of its recording.
struct Rank {
    rank: u32,
    sides: Vec<u32>,
    lines: String,
    requests: u32,
}

type Application<'a> = &'a dyn Fn(&mut Rank);

impl Rank {
    fn ranks(&self) -> u32 {
        self.sides.iter().product()
    }

    fn stride(&self, side: usize) -> u32 {
        self.sides[side + 1..].iter().product()
    }

    fn at(&self, side: usize) -> u32 {
        self.rank / self.stride(side) % self.sides[side]
    }

    fn neighbour(&self, steps: &[i32], is_periodic: bool) -> Option<u32> {
        let along = |(side, &step): (usize, &i32)| {
            let (x, length) = (self.at(side) as i32 + step, self.sides[side] as i32);
            (is_periodic || (0..length).contains(&x)).then(|| x.rem_euclid(length) as u32 * self.stride(side))
        };
        steps.iter().enumerate().map(along).sum()
    }

    fn line(&mut self, text: impl std::fmt::Display) {
        writeln!(self.lines, "{} {text}", self.rank).unwrap();
    }

    fn post(&mut self, action: &str, peer: u32, tag: u32, bytes: u32, communicator: u32) {
        self.requests += 1;
        self.line(format!("{action} {peer} {tag} {bytes} {communicator} {}", self.requests));
    }

    fn wait(&mut self) {
        let requests = Vec::from_iter((1..=std::mem::take(&mut self.requests)).map(|it| it.to_string()));
        if !requests.is_empty() {
            self.line(format!("waitall {}", requests.join(" ")));
        }
    }

    /// Declares the line of ranks along a side as communicator `side + 1`.
    fn declare_line(&mut self, side: usize) {
        let first = self.rank - self.at(side) * self.stride(side);
        let last = first + (self.sides[side] - 1) * self.stride(side);
        self.line(format!("comm {} {first}-{last}:{}", side + 1, self.stride(side)));
    }
}

/// Writes the recording of an application on a grid into the folder `name`.
fn record(run: &Run, name: &str, sides: &[u32], application: Application) {
    let ranks: u32 = sides.iter().product();
    for rank in 0..ranks {
        let mut own = Rank { rank, sides: sides.to_vec(), lines: String::new(), requests: 0 };
        own.line(format!("recording 3 {ranks} 1e9"));
        application(&mut own);
        own.line("finalize");
        run.file(&format!("{name}/rank-{rank}.tit"), own.lines);
    }
}

fn replay(sides: &[u32], application: Application) -> Run {
    let platform = FLAT.replace("hosts = 16", "hosts = 128") + "[storage]\nservers = 3\nbandwidth = '500 MB/s'\n";
    let run = Run::of("--trace small").platform(&platform);
    record(&run, "small", sides, application);
    run
}

/// The run on the `small` grid, extrapolated, gives the very result of that on the `large` one. Returns the assumptions.
#[track_caller]
fn assert_becomes(small: &[u32], large: &[u32], options: &str, application: Application) -> String {
    let run = replay(small, application);
    record(&run, "large", large, application);
    let ranks: u32 = large.iter().product();
    let found = run.with(&format!("--extrapolate {ranks} {options}")).report();
    let real = run.then("--trace large --platform platform.toml").report();
    ["ranks", "messages", "bytes", "simulated_time_s", "digest"]
        .iter()
        .for_each(|it| assert_eq!(found[it], real[it], "{it}"));
    Vec::from_iter(items(&found["assumptions"]).map(|sentence| sentence.as_str().unwrap())).join("\n")
}

/// Shifts both ways along each side. The sizes tell the sides apart.
fn shifts(rank: &mut Rank, bytes: u32, is_periodic: bool) {
    for side in 0..rank.sides.len() {
        for step in [-1, 1] {
            let to = |step| Vec::from_iter((0..rank.sides.len()).map(|at| if at == side { step } else { 0 }));
            let [from, to] = [-step, step].map(|step| rank.neighbour(&to(step), is_periodic));
            from.inspect(|&from| rank.post("irecv", from, 0, bytes << side, 0));
            to.inspect(|&to| rank.post("isend", to, 0, bytes << side, 0));
            rank.wait();
        }
    }
}

fn halo(rank: &mut Rank) {
    shifts(rank, 20_000, true);
    rank.line(if rank.rank == 0 { "compute 5e5" } else { "compute 1e5" });
    rank.line("allreduce 0 0 8 8 8");
    shifts(rank, 100, true);
}

/// 26 neighbours in a bounded grid. The tag is the sender, and a rank computes for each neighbour that it has.
fn stencil(rank: &mut Rank, cells: [u32; 3]) {
    for way in (0..27).filter(|&way| way != 13) {
        let steps = [way / 9 - 1, way / 3 % 3 - 1, way % 3 - 1];
        let bytes = 16 * (0..3).map(|side| if steps[side] == 0 { cells[side] } else { 1 }).product::<u32>();
        if let Some(peer) = rank.neighbour(&steps, false) {
            rank.post("irecv", peer, peer, bytes, 0);
            rank.post("isend", peer, rank.rank, bytes, 0);
        }
    }
    rank.line(format!("compute {}", rank.requests * 1000));
    rank.wait();
}

#[test]
fn a_periodic_halo_grows_and_only_the_root_does_the_root_s_work() {
    let said = assert_becomes(&[3, 3, 3], &[5, 4, 3], "", &halo);
    assert_contains(&said, &["3x3x3 (periodic) by its peers, and becomes 5x4x3", "59 interior from 26", "weak"]);
}

#[test]
fn a_side_of_two_is_periodic_if_it_carries_what_a_periodic_side_does() {
    assert_contains(&assert_becomes(&[2, 2, 4], &[4, 4, 4], "", &halo), &["2x2x4 (periodic)", "each way in turn"]);
    assert_becomes(&[2, 2], &[4, 3], "--boundaries periodic", &halo);
}

#[test]
fn a_bounded_stencil_keeps_its_faces_edges_and_corners() {
    let said = assert_becomes(&[3, 3, 3], &[4, 4, 4], "", &|rank| stencil(rank, [10, 20, 30]));
    assert_contains(&said, &["(bounded)", "8 interior from 1, 24 face from 6, 24 edge from 12, 7 corner from 7"]);
}

#[test]
fn a_sweep_may_use_the_communicators_of_rows_and_columns() {
    assert_becomes(&[4, 3], &[7, 5], "", &|rank| {
        (0..2).for_each(|side| rank.declare_line(side));
        for step in [1, -1, 1] {
            for (action, step) in [("recv", -step), ("ssend", step)] {
                for (communicator, steps) in [(1, [step, 0]), (2, [0, step])] {
                    rank.neighbour(&steps, false)
                        .inspect(|peer| rank.line(format!("{action} {peer} 3 4000 {communicator}")));
                }
                rank.line("compute 1e4");
            }
        }
    });
}

#[test]
fn the_blocks_of_a_transpose_shrink_and_counts_do_not() {
    let said = assert_becomes(&[3, 2], &[6, 5], "", &|rank| {
        for side in 0..2 {
            let (block, last) = (24_000 / rank.sides[side], rank.sides[side] - 1);
            let list = Vec::from_iter((0..=last).map(|_| block.to_string())).join(",");
            rank.declare_line(side);
            rank.line(format!("alltoall {} 0 4 4 4", side + 1));
            rank.line(format!("alltoallv {} 0 8 [{list}] [{list}]", side + 1));
            rank.line(format!("ibcast {} {last} 8 800 800 1", side + 1));
            rank.line("wait 1");
        }
    });
    assert_contains(&said, &["by its communicators", "from 3 to 6 ranks (6x1) and from 2 to 5 ranks (1x5)"]);
}

#[test]
fn even_and_odd_ranks_stay_so() {
    let said = assert_becomes(&[6], &[14], "", &|rank| {
        let [left, right] = [-1, 1].map(|step| rank.neighbour(&[step], true).unwrap());
        let mut lines = [format!("ssend {right} 0 1000 0"), format!("recv {left} 0 1000 0")];
        lines.rotate_left(rank.rank as usize % 2);
        lines.iter().for_each(|line| rank.line(line));
    });
    assert_contains(&said, &["even and odd ranks differ"]);
}

#[test]
fn the_root_s_loops_over_all_ranks_grow() {
    let said = assert_becomes(&[3, 3], &[5, 4], "", &|rank| {
        let (own, others) = (rank.rank, 1..rank.ranks());
        match own {
            0 => others.clone().for_each(|peer| rank.post("isend", peer, peer, 500, 0)),
            _ => rank.post("irecv", 0, own, 500, 0),
        }
        rank.wait();
        halo(rank);
        for bytes in [8, 64_000].into_iter().filter(|_| own > 0) {
            rank.line(format!("send 0 0 {bytes} 0"));
        }
        for peer in others.filter(|_| own == 0) {
            [8, 64_000].iter().for_each(|bytes| rank.line(format!("recv {peer} 0 {bytes} 0")));
        }
    });
    assert_contains(&said, &["with every rank in 2 loops"]);
}

#[test]
fn a_cartesian_communicator_gives_the_grid_and_its_boundaries() {
    let said = assert_becomes(&[2, 2], &[4, 3], "", &|rank| {
        rank.line(format!("comm 1 0-{}", rank.ranks() - 1));
        rank.line(format!("cart 1 [{},{}] [1,1]", rank.sides[0], rank.sides[1]));
        halo(rank);
    });
    assert_contains(&said, &["2x2 (periodic) by its Cartesian communicator"]);
}

#[test]
fn windows_and_neighbourhood_collectives_follow_the_grid() {
    assert_becomes(&[3, 3], &[5, 4], "", &|rank| {
        let steps = [[-1, 0], [1, 0], [0, -1], [0, 1]];
        let peers = Vec::from_iter(steps.iter().filter_map(|it| Some(rank.neighbour(it, false)?.to_string())));
        rank.line(format!("comm 1 0-{}", rank.ranks() - 1));
        peers.iter().for_each(|peer| rank.line(format!("put 1 {peer} 30000")));
        rank.line("fence 1");
        for peer in &peers {
            for line in [format!("lock 1 {peer} exclusive"), format!("get 1 {peer} 8000"), format!("unlock 1 {peer}")] {
                rank.line(line);
            }
        }
        rank.line(format!("neighbors 0 [{0}] [{0}] [{1}]", peers.join(","), vec!["700"; peers.len()].join(",")));
    });
}

/// Each rank writes its part of a shared file, after the root's header.
fn checkpoint(rank: &mut Rank, bytes: u32) {
    halo(rank);
    rank.line("open 7");
    if rank.rank == 0 {
        rank.line("write 7 0 64 64");
    }
    rank.line(format!("writeall 0 7 {} {bytes} {bytes}", 64 + rank.rank * bytes));
    rank.line("close 7");
}

#[test]
fn each_new_rank_gets_its_part_of_a_shared_file_and_a_file_of_its_own() {
    assert_becomes(&[3, 3], &[5, 4], "", &|rank| checkpoint(rank, 1_500_000));
    let run = replay(&[3, 3], &|rank| {
        halo(rank);
        rank.line(format!("write {} 0 1000 1000", rank.rank));
    });
    // A small file is on one server, so the nine recorded files would use nine at most.
    let report = run.with("--extrapolate 100 --set storage.servers=28").report();
    assert!(number(&report["storage"][0]["devices_used"]) > 20.0, "{report}");
}

#[test]
fn files_shrink_with_the_other_sizes() {
    let application = |rank: &mut Rank| checkpoint(rank, 144_000_000 / rank.ranks());
    let run = replay(&[3, 3], &application);
    [("other", [4, 4]), ("large", [6, 6])].iter().for_each(|it| record(&run, it.0, &it.1, &application));
    let found = run.with("--extrapolate 36 --other-size other");
    assert_within(found.time(), run.then("--trace large --platform platform.toml").time(), 0.01);
    assert_contains(&found.summary(), &["files to the power -1.00"]);
}

#[test]
fn other_sizes_give_the_laws_of_strong_scaling() {
    let application = |rank: &mut Rank| {
        stencil(rank, [0, 1, 2].map(|side| 120 / rank.sides[side]));
        rank.line(format!("allreduce 0 0 4 {0} {0}", 4 * rank.ranks()));
        rank.line(format!("compute {}", 1e9 / f64::from(rank.ranks())));
    };
    let run = replay(&[3, 3, 3], &application);
    [("two", [2, 2, 2]), ("four", [4, 4, 4]), ("large", [6, 5, 4])]
        .iter()
        .for_each(|it| record(&run, it.0, &it.1, &application));
    let found = run.with("--extrapolate 120 --other-size two --other-size four").report();
    let real = run.then("--trace large --platform platform.toml").report();
    assert_eq!((&found["messages"], &found["bytes"]), (&real["messages"], &real["bytes"]));
    assert_within(number(&found["simulated_time_s"]), number(&real["simulated_time_s"]), 0.01);
    assert_contains(&found["assumptions"].to_string(), &["fitted to 27, 8, 64 ranks", "the power -1.00"]);
    assert_contains(&run.with("--extrapolate 120").summary(), &["an element for each rank keeps its length"]);
}

#[test]
fn every_layout_gives_one_digest() {
    replay(&[3, 3], &halo).with("--extrapolate 100").assert_same(&["digest"], parallel_layouts());
}

/// Sixty steps, each with an allreduce, of which every fifth is long. In one of `rarity` steps a rank takes twice its time.
fn jittery(rank: &mut Rank, rarity: u32) {
    let mut random = fastrand::Rng::with_seed((rank.ranks() << 16 | rank.rank).into());
    for step in 0..60 {
        shifts(rank, 100, true);
        let flops = if step % 5 == 0 { 3e6 } else { 1e6 };
        rank.line(format!("compute {}", if random.u32(..rarity) == 0 { 2.0 * flops } else { flops }));
        rank.line("allreduce 0 0 8 8 8");
    }
}

#[test]
fn the_slowest_of_more_ranks_is_slower_but_steps_that_are_long_for_all_stay_together() {
    assert_becomes(&[3, 3], &[9, 9], "", &|rank| jittery(rank, u32::MAX));
    let application = |rank: &mut Rank| jittery(rank, 40);
    let run = replay(&[3, 3], &application);
    record(&run, "large", &[9, 9], &application);
    let real = run.then("--trace large --platform platform.toml").time();
    assert!(real > 1.4 * run.time());
    assert_within(run.with("--extrapolate 81").time(), real, 0.1);
}
