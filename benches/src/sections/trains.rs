//! The default resolution against the exact model, in which every packet travels by itself.

use std::path::{Path, PathBuf};

use anyhow::Result;
use simulator::{Accounts, Hosts, Job, NetworkName, PlatformSource, Report, Resolution, Scenario};
use topologies::Placement;

use crate::inputs::{LINK, Topology, unpack};
use crate::options::Options;
use crate::race::median;
use crate::run::{self, Layout};
use crate::table::{Table, figure, percent, times};

/// The workload, the KiB of a message, the steps, the ranks, and those of a host.
const WORKLOADS: [(&str, u32, u32, u32, u32); 9] = [
    ("halo3d", 96, 2, 216, 1),
    ("halo3d", 640, 1, 125, 1),
    ("halo3d", 48, 1, 720, 6),
    ("permutation", 96, 3, 200, 1),
    ("permutation", 3072, 1, 200, 1),
    ("alltoall", 24, 1, 110, 1),
    ("alltoall", 160, 1, 56, 1),
    ("incast", 1536, 1, 90, 1),
    ("allreduce", 6144, 1, 80, 1),
];
/// Traces of the corpus whose messages are large. Small ones are single packets at any resolution.
const APPLICATIONS: [&str; 5] = ["npb-dt-sh-80", "npb-is-16", "npb-bt-16", "npb-ft-64", "comd-64"];
const FIRST_SEED: u64 = 11;

const NO_CONTROL: &str = "none";
const END_TO_END: &str = "end-to-end";

/// A topology and its routing.
type Machine = (Topology, &'static str);
const DRAGONFLY: Machine = (Topology::Dragonfly, "adaptive");
const FIXED_TREE: Machine = (Topology::FatTree, "d-mod-k");
const ADAPTIVE_TREE: Machine = (Topology::FatTree, "adaptive");
const TORUS: Machine = (Topology::Torus, "dimension-order");

pub fn alone(options: &Options, scratch: &Path) -> Result<Table> {
    let headings = ["dragonfly, end-to-end control", "fat-tree, d-mod-k", "fat-tree, adaptive", "torus"];
    let machines =
        [(DRAGONFLY, END_TO_END), (FIXED_TREE, NO_CONTROL), (ADAPTIVE_TREE, NO_CONTROL), (TORUS, NO_CONTROL)];
    let title = "Simulated time at `packet`, and the error of the default resolution";
    let mut table = Table::new(title, ["application"].into_iter().chain(headings));

    let mut jobs = Vec::new();
    for (name, kib, steps, ranks, per_host) in WORKLOADS {
        let (kib, ranks) = options.size((kib, ranks), (kib.min(32), ranks / 20));
        let job = Job::workload(format!("{name}:bytes={kib}KiB,steps={steps},flops=0"), ranks);
        let sharing = if per_host > 1 { format!(", {per_host} a host") } else { String::new() };
        let label = format!("`{name}` of {kib} KiB, {ranks} ranks{sharing}");
        jobs.push((label, Job { ranks_per_host: per_host.try_into().ok(), ..job }));
    }
    jobs.extend(corpus(options, scratch)?.into_iter().map(|(name, trace)| (name.into(), Job::trace(trace))));
    jobs.extend(options.traces.iter().map(|trace| (trace.display().to_string(), Job::trace(trace))));

    let mut errors = Errors::over(options.size(3, 1));
    for (label, job) in jobs {
        let mut row = vec![label];
        for (machine, control) in machines {
            let (exact_s, error) = errors.of(options, machine, control, &[&job], Report::seconds)?;
            row.push(format!("{} µs, {error}", figure(exact_s * 1e6)));
        }
        table.row(row);
    }
    table.conclusion = Some(errors.summary());
    Ok(table)
}

pub fn victims(options: &Options) -> Result<Table> {
    let headings = ["victim", "beside", "congestion control", "dragonfly", "fat-tree, d-mod-k", "torus"];
    let mut table = Table::new("A victim's slowdown at `packet`, and the error of the default resolution", headings);

    let (ranks, steps, bully_kib) = options.size((24, 4, 768), (3, 1, 32));
    let victims = [
        ("`allreduce` of 16 B", Job::workload(format!("allreduce:bytes=16,steps={}", 2 * steps), ranks)),
        ("`permutation` of 128 KiB", Job::workload(format!("permutation:bytes=128KiB,steps={steps}"), ranks)),
    ];
    let bully = |name, ranks| Job { background: true, ..Job::workload(format!("{name}:bytes={bully_kib}KiB"), ranks) };
    let bullies = [
        ("a permutation", bully("permutation", 4 * ranks)),
        ("4 incasts", Job { copies: 4.try_into()?, ..bully("incast", ranks) }),
    ];
    let slowdown = |report: &Report| report.jobs[0].slowdown.expect("a job in the foreground has a slowdown");

    // Whom a jam hits is chaotic, so this takes more seeds.
    let mut errors = Errors::over(options.size(8, 1));
    for (victim_name, victim) in &victims {
        for (bully_name, bully) in &bullies {
            for control in [NO_CONTROL, END_TO_END] {
                let mut row = [*victim_name, bully_name, control].map(String::from).to_vec();
                for machine in [DRAGONFLY, FIXED_TREE, TORUS] {
                    let (exact, error) = errors.of(options, machine, control, &[victim, bully], slowdown)?;
                    row.push(format!("{}, {error}", times(exact)));
                }
                table.row(row);
            }
        }
    }
    let sizes = format!("The victim has {ranks} ranks, and the others {} that send {bully_kib} KiB.", 4 * ranks);
    table.conclusion = Some(format!("{sizes} {}", errors.summary()));
    Ok(table)
}

/// The sizes of the errors so far.
struct Errors {
    seeds: u64,
    sizes: Vec<f64>,
}

impl Errors {
    fn over(seeds: u64) -> Errors {
        Errors { seeds, sizes: Vec::new() }
    }

    /// The mean of a result at `packet`, and by how much its mean at the default resolution differs.
    fn of(
        &mut self,
        options: &Options,
        machine: Machine,
        control: &str,
        jobs: &[&Job],
        result: impl Fn(&Report) -> f64,
    ) -> Result<(f64, String)> {
        let mean = |resolution| -> Result<f64> {
            let run = |seed| {
                let scenario = Scenario {
                    jobs: jobs.iter().map(|job| seeded(job, seed)).collect(),
                    network: Some(NetworkName::Packet),
                    resolution: Some(resolution),
                    accounts: Accounts::None,
                    ..Scenario::on(platform(machine, control, seed))
                };
                Ok(result(&scenario.prepare(&pdes_core::Solo)?.run(&run::execution(options, Layout::Sequential))?))
            };
            Ok((FIRST_SEED..FIRST_SEED + self.seeds).map(run).sum::<Result<f64>>()? / self.seeds as f64)
        };
        let exact = mean(Resolution::Packet)?;
        let error = mean(Resolution::default())? / exact - 1.0;
        self.sizes.push(error.abs());
        Ok((exact, format!("{:+.1}%", 100.0 * error)))
    }

    fn summary(&self) -> String {
        let (cases, seeds, middle) = (self.sizes.len(), self.seeds, percent(median(&self.sizes, |&size| size)));
        let worst = percent(self.sizes.iter().copied().fold(0.0, f64::max));
        format!("{cases} cases, each a mean over {seeds} seeds: the median error is {middle}, and the worst {worst}.")
    }
}

/// With this seed for its hosts, and for its workload if it is one.
fn seeded(job: &Job, seed: u64) -> Job {
    let mut job = Job { hosts: Hosts::Free(Placement::Random(seed)), ..job.clone() };
    if let simulator::Application::Workload { spec, .. } = &mut job.application {
        *spec += &format!(",seed={seed}");
    }
    job
}

/// A dragonfly has 320 hosts, a fat-tree 240 and a torus 252. With d-mod-k, the tree is tapered 2:1.
fn platform((topology, routing): Machine, control: &str, seed: u64) -> PlatformSource {
    let parents = if routing == FIXED_TREE.1 { 6 } else { 12 };
    let shape = match topology {
        Topology::Torus => "dimensions = [7, 6, 6]\nlink = { bandwidth = '5 GB/s', latency = '120 ns' }".into(),
        Topology::FatTree => {
            format!("hosts_per_leaf = 12\nlevel = [{{ children = 20, parents = {parents}, link = {LINK} }}]")
        }
        Topology::Dragonfly => {
            let global = "{ bandwidth = '12.5 GB/s', latency = '700 ns', cables = 2 }";
            format!("groups = 10\nrouters_per_group = 8\nhosts_per_router = 4\nlocal = {LINK}\nglobal = {global}")
        }
    };
    let host =
        "speed_per_core = '40 Gflop/s'\ncores = 8\nshared_memory = { bandwidth = '12 GB/s', latency = '250 ns' }";
    let network = format!("topology = '{}'\nrouting = '{routing}'\ninjection = {LINK}\n{shape}", topology.name());
    let model = format!("congestion_control = '{control}'\nseed = {seed}");
    let text = format!("[host]\n{host}\n[network]\n{network}\n[model]\n{model}\n");
    PlatformSource::Text { name: topology.name().into(), text }
}

/// Unpacks the applications, if there is a corpus.
fn corpus(options: &Options, scratch: &Path) -> Result<Vec<(&'static str, PathBuf)>> {
    let names = options.size(&APPLICATIONS[..], &APPLICATIONS[2..3]).iter().filter(|_| options.corpus.is_some());
    names.map(|&name| Ok((name, unpack(options, name, scratch)?))).collect()
}
