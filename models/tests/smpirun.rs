//! Replays seeded traces under each named algorithm, here and in the installed `smpirun`, and compares when each
//! rank ends. Cases stay clear of the aborts and defects that docs/reference/collectives.md lists.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::Command;

use models::collectives::Algorithms;
use models::{Machine, ModelName, Parameters, Replay};
use network::FlowModel;
use pdes_core::{Run, run_sequential, time};
use topologies::{Mapping, Setting};
use traces::Trace;

const TOLERANCE: f64 = 0.001;

/// Its latency is high and its links are fast, so that short calls matter in the total. Links are shared, so the choice
/// of partners matters too.
const PLATFORM: &str = r#"<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="c" prefix="n" suffix="" radical="0-71" speed="1Gf" bw="1GBps" lat="5us"
           topology="FAT_TREE" topo_parameters="2;3,24;1,2;1,1"/>
</platform>
"#;

/// Makes everything 10,000 times slower, so that rounding to picoseconds weighs that much less.
const SLOWED: [(&str, &str); 3] = [("1Gf", "100kf"), ("1GBps", "100kBps"), ("5us", "50ms")];

const PLAIN: [&str; 5] = [
    "network/model:CM02",
    "network/crosstraffic:0",
    "network/TCP-gamma:0",
    "network/optim:Full",
    "surf/precision:1e-12",
];

/// Overheads that differ for each kind of send, and are long enough to matter. The last setting makes segments wait for
/// their receives.
const OVERHEADS: [(&str, &str); 4] = [
    ("smpi/os", "0:3e-6:1e-10"),
    ("smpi/ois", "0:7e-6:2e-10"),
    ("smpi/or", "0:5e-6:3e-10"),
    ("smpi/send-is-detached-thresh", "5000"),
];

/// One algorithm on one number of ranks.
#[derive(Clone, Copy, Debug)]
struct Case {
    collective: &'static str,
    name: &'static str,
    ranks: u32,
    settings: &'static [(&'static str, &'static str)],
    is_slowed: bool,
}

impl Case {
    /// Every algorithm of every collective, on 6 ranks and with no settings.
    fn all() -> impl Iterator<Item = Case> {
        Algorithms::collectives().flat_map(|collective| {
            Algorithms::names(collective).map(move |name| Case {
                collective,
                name,
                ranks: 6,
                settings: &[],
                is_slowed: false,
            })
        })
    }

    fn is_selector(self) -> bool {
        matches!(self.name, "ompi" | "mpich")
    }

    fn platform(self) -> String {
        let changes = SLOWED.iter().filter(|_| self.is_slowed);
        changes.fold(PLATFORM.into(), |text, (fast, slow)| text.replace(fast, slow))
    }

    /// Leaves that share a link get their segments in lockstep here, and a picosecond between them doubles with
    /// each segment. SimGrid's own result then moves by more than the tolerance.
    fn is_unstable(self) -> bool {
        (self.name, self.ranks) == ("ompi_split_bintree", 13) && !self.settings.is_empty()
    }

    /// Whether SimGrid aborts, hangs or crashes.
    fn fails_in_simgrid(self) -> bool {
        let is_irregular = !self.ranks.is_power_of_two();
        match (self.collective, self.name) {
            ("bcast" | "reduce" | "allreduce", "mpich" | "mvapich2_two_level") => true,
            (_, "SMP_binomial" | "mvapich2_knomial_intra_node") => true,
            ("bcast", "ompi") => self.ranks >= 32,
            ("barrier", "ompi_two_procs") => self.ranks != 2,
            ("alltoall", "mpich") => self.ranks % 2 == 1,
            ("alltoall", "ompi" | "default") => is_irregular && self.ranks >= 64,
            ("alltoallv", "ompi") => is_irregular && !(4..64).contains(&self.ranks),
            ("allgather", "2dmesh") => self.ranks == 13,
            (_, "rab1" | "rhv" | "mpich_noncomm") => is_irregular,
            (_, name) => name.starts_with("pair") && is_irregular,
        }
    }

    /// The doubles in a vector or a block, for each call.
    fn counts(self, rng: &mut fastrand::Rng) -> Vec<u64> {
        let (ranks, mut between) = (u64::from(self.ranks), |low, high| rng.u64(low..high));
        let mut counts = vec![between(1, 4), between(20, 200), between(300, 3000), between(9000, 30_000)];
        match (self.collective, self.name) {
            // Shorter ones would get the algorithm that crashes.
            ("bcast", "ompi") if !(4..8).contains(&ranks) => counts = (9..17).map(|power| 3 << power >> 1).collect(),
            _ if self.is_selector() => {
                let longest = if self.ranks < 32 { 15 } else { 13 };
                counts = (0..=longest).map(|power| between(1 << power, 2 << power)).collect();
            }
            (_, "flattree_pipeline") => {
                counts.iter_mut().filter(|count| **count > 1024).for_each(|count| *count &= !1023)
            }
            (_, "ompi_split_bintree") => {
                counts = vec![between(256, 3000), between(9000, 30_000), between(47_000, 60_000)]
            }
            (_, "ompi_ring_segmented") => counts.push(between(ranks << 17, ranks << 19)),
            (_, "ompi_pipeline" | "mpich_ring") => counts.push(between(100_000, 200_000)),
            (_, "rab1" | "rab2") => counts.iter_mut().for_each(|count| *count = count.next_multiple_of(ranks)),
            ("reduce", "scatter_gather") if !ranks.is_power_of_two() => counts[0] += ranks,
            _ => {}
        }
        rng.shuffle(&mut counts);
        counts
    }

    /// Each rank's arguments for one call.
    fn call(self, count: u64, rng: &mut fastrand::Rng) -> Vec<String> {
        let (ranks, root) = (self.ranks as usize, rng.u32(..self.ranks));
        let least = u64::from(self.collective == "reduce_scatter");
        let mut vary = || if self.name == "mpich_noncomm" { count } else { rng.u64(least..=2 * count) };
        let table: Vec<Vec<u64>> = (0..ranks).map(|_| (0..ranks).map(|_| vary()).collect()).collect();
        let list = |counts: &[u64]| counts.iter().map(u64::to_string).collect::<Vec<_>>().join(" ");
        let with_total = |counts: &[u64]| format!("{} {}", counts.iter().sum::<u64>(), list(counts));
        let line = |rank: usize| match self.collective {
            "barrier" => "barrier".into(),
            "bcast" => format!("bcast {count} {root} 0"),
            "reduce" => format!("reduce {count} 0 {root} 0"),
            "allreduce" => format!("allreduce {count} 0 0"),
            "gather" | "scatter" => format!("{} {count} {count} {root} 0 0", self.collective),
            "allgather" | "alltoall" => format!("{} {count} {count} 0 0", self.collective),
            "allgatherv" => {
                let offsets: Vec<u64> = (0..ranks).map(|end| table[0][..end].iter().sum()).collect();
                format!("allgatherv {} {} 0 0 {}", table[0][rank], list(&table[0]), list(&offsets))
            }
            "alltoallv" => {
                let column: Vec<u64> = table.iter().map(|row| row[rank]).collect();
                format!("alltoallv {} {} 0 0", with_total(&table[rank]), with_total(&column))
            }
            _ => format!("reducescatter {} 0 0", list(&table[0])),
        };
        (0..ranks).map(line).collect()
    }

    /// Ranks reach each call but the first at different times, which shows who waits for whom.
    fn calls(self, rng: &mut fastrand::Rng) -> String {
        let mut text = String::new();
        for count in self.counts(rng) {
            for (rank, line) in self.call(count, rng).iter().enumerate() {
                writeln!(text, "{rank} {line}\n{rank} compute {}", rng.u32(1..60_000)).unwrap();
            }
        }
        text
    }

    fn ends_here(self, trace: &str, preset: ModelName) -> Vec<f64> {
        let mut parameters = Parameters::of(preset);
        let setting =
            |&(key, value): &(&str, &str)| Setting { key: key.into(), value: value.into(), place: "--cfg".into() };
        parameters.configure(&self.settings.iter().map(setting).collect::<Vec<_>>()).unwrap();
        parameters.collectives.set(self.collective, self.name).unwrap();
        let platform = topologies::parse_xml("platform.xml", &self.platform()).unwrap();
        let machine = Machine::new(platform, Mapping::from_hosts((0..self.ranks).collect()), parameters, &FlowModel);
        let replay =
            Replay { machine: &machine, network: &FlowModel, programs: &Trace::from_text("trace", trace).unwrap() };
        let mut ends = vec![f64::NAN; self.ranks as usize];
        for (rank, end) in replay.finish_times(&run_sequential(&replay, &Run::to_completion()).unwrap()) {
            ends[rank as usize] = end.map_or(f64::NAN, time::to_seconds);
        }
        ends
    }

    fn ends_in_simgrid(self, trace: &str) -> Result<Vec<f64>, String> {
        let folder = tempfile::tempdir().unwrap();
        let hosts = (0..self.ranks).fold(String::new(), |text, rank| text + &format!("n{rank}\n"));
        for (file, text) in
            [("platform.xml", &*self.platform()), ("hosts", &hosts), ("trace", trace), ("index", "trace\n")]
        {
            std::fs::write(folder.path().join(file), text).unwrap();
        }
        let output = Command::new("timeout")
            .args(["-k", "5", "60", "smpirun", "-np", &self.ranks.to_string()])
            .args(["-platform", "platform.xml", "-hostfile", "hosts", "-replay", "index"])
            .args(PLAIN.map(|option| format!("--cfg={option}")))
            .args(self.settings.iter().map(|(key, value)| format!("--cfg={key}:{value}")))
            .arg(format!("--cfg=smpi/{}:{}", self.collective, self.name))
            .args(["--log=smpi_replay.thresh:verbose", "--log=smpi_replay.fmt:@%h%e%.15r%n"])
            .current_dir(&folder)
            .output()
            .unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        let mut ends = vec![f64::NAN; self.ranks as usize];
        for (rank, clock) in log.lines().filter_map(|line| line.strip_prefix("@n")?.split_once(' ')) {
            ends[rank.parse::<usize>().unwrap()] = clock.parse().unwrap();
        }
        if output.status.success() && !log.contains("Deadlock") {
            return Ok(ends);
        }
        let complaints = log.lines().filter(|line| !line.starts_with('@') && !line.contains("/INFO]"));
        Err(format!("smpirun fails: {}", complaints.take(2).collect::<Vec<_>>().join(" ")))
    }

    fn compare(self) -> Result<(), String> {
        let seed = self.name.bytes().fold(u64::from(self.ranks), |seed, byte| seed.rotate_left(5) ^ u64::from(byte));
        let rng = &mut fastrand::Rng::with_seed(seed);
        let on_all = |action| (0..self.ranks).fold(String::new(), |text, rank| text + &format!("{rank} {action}\n"));
        let trace = on_all("init") + &self.calls(rng) + &on_all("finalize");
        let (theirs, ours) = (self.ends_in_simgrid(&trace)?, self.ends_here(&trace, ModelName::Plain));
        let agrees = |rank: usize| (ours[rank] / theirs[rank] - 1.0).abs() <= TOLERANCE;
        match (0..ours.len()).find(|&rank| !agrees(rank)) {
            Some(rank) => Err(format!("rank {rank} ends at {} s here, and at {} s there", ours[rank], theirs[rank])),
            None => Ok(()),
        }
    }
}

fn has_smpirun() -> bool {
    let found = Command::new("smpirun").arg("-version").output().is_ok();
    if !found {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "CI must have smpirun (Debian: libsimgrid-dev)");
        // Not `eprintln!`, which the harness hides when a test passes.
        std::io::stderr().write_all(b"SKIPPED a comparison with SimGrid: smpirun is not installed\n").unwrap();
    }
    found
}

fn compare_all(selectors: bool, rank_counts: &[u32], settings: &'static [(&str, &str)]) {
    if !has_smpirun() {
        return;
    }
    let mut faults = Vec::new();
    for algorithm in Case::all().filter(|case| case.is_selector() == selectors) {
        let rank_counts = if algorithm.name == "ompi_two_procs" { &[2] } else { rank_counts };
        let cases = rank_counts.iter().map(|&ranks| Case { ranks, settings, ..algorithm });
        for case in cases.filter(|case| !case.is_unstable() && !case.fails_in_simgrid()) {
            faults.extend(case.compare().err().map(|fault| format!("{case:?}: {fault}")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn named_algorithms_take_as_long_as_in_simgrid() {
    compare_all(false, &[6, 8, 13], &[]);
}

#[test]
fn named_algorithms_pay_the_overheads_that_they_pay_in_simgrid() {
    compare_all(false, &[6, 8], &OVERHEADS[..3]);
    compare_all(false, &[8, 13], &OVERHEADS);
}

#[test]
fn selectors_take_as_long_as_in_simgrid() {
    compare_all(true, &[2, 3, 6, 9, 16, 34], &[]);
}

/// Its 63 uneven steps on shared links magnify a picosecond to a hundred microseconds, in SimGrid too.
#[test]
fn a_long_pairwise_alltoallv_agrees_where_rounding_is_negligible() {
    if has_smpirun() {
        let case = Case { collective: "alltoallv", name: "pair", ranks: 64, settings: &[], is_slowed: true };
        assert_eq!(case.compare(), Ok(()));
    }
}

/// Early messages and handshakes, which SimGrid does not have, take other paths through a host.
#[test]
fn every_name_finishes_under_the_hpc_model() {
    for case in Case::all() {
        let ends = case.ends_here(&case.calls(&mut fastrand::Rng::with_seed(1)), ModelName::Hpc);
        assert!(ends.iter().all(|&end| end > 0.0), "{case:?}: {ends:?}");
    }
}
