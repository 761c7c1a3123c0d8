//! A made-up report for tests, in which every part is filled.

use models::explain::{
    Arrow, Call, Cause, ClassUse, Explanation, Findings, LinkUse, Matrix, PathLink, PathRank, Queues, RankAccount,
    Segment, Split, StalledLink, TracedPath,
};
use models::{AlgorithmUse, Energy, Latencies, LinkEnergy, StorageUse, Tier, Traffic};
use simulator::{Arrangement, Input, JobTimes, ModelName, Provenance, Report};

const AWKWARD: &str = "\0a \"b\" 'c' \\0 \\\0\\\\ <é>\n神威 \0";

/// The run in the file of format 1, with what has been added since. No two numbers are alike, so that
/// columns cannot change places unnoticed.
pub fn sample() -> Report {
    let rank = |rank: u32| {
        let base = u64::from(rank) * 10;
        let split = Split([1, 2, 3, 4, 5, 101, 102, 103].map(|time| time + base));
        RankAccount { rank, host: rank + 7, split, messages: base + 6, bytes: base + 8 }
    };
    let class = |name: &str, bytes: f64| ClassUse {
        name: name.into(),
        links_used: bytes as u64 / 100,
        bytes,
        mean_utilisation: 1.0 / bytes,
        peak_utilisation: 2.0 / bytes,
        over_time: vec![3.0 / bytes, 4.0 / bytes, 0.0],
    };
    let link = |to: &str, class: u32| LinkUse {
        ends: ["router-0-1".into(), to.into()],
        cable: class + 2,
        class,
        bytes: 99.5 + f64::from(class),
        utilisation: 0.75 / f64::from(class + 1),
    };
    let segment = |end, cause, call| Segment { end, cause, call: Call::named(call).unwrap() };
    let job = |name: &str, time_s: Option<f64>| JobTimes {
        name: name.into(),
        copies: 2,
        ranks: 3,
        start_s: 0.5,
        time_s,
        alone_s: time_s.map(|time| time / 4.0),
        slowdown: time_s.map(|_| 4.0),
    };
    Report {
        application: AWKWARD.into(),
        platform: "p.toml".into(),
        description: String::new(),
        arrangement: Arrangement { kind: "dragonfly".into(), sizes: vec![9, 4] },
        ranks: 3,
        messages: 48,
        bytes: u64::MAX.into(),
        model: ModelName::Hpc,
        network: models::NetworkName::Packet,
        resolution: "59".parse().ok(),
        time: 115,
        mean_end_s: 5.9,
        hosts: 51,
        ranks_per_host: 52,
        ranks_sharing_cores: Some((54, 53)),
        unreceived: 55,
        collectives: vec![("selector".into(), AWKWARD.into())],
        algorithms: vec![AlgorithmUse { collective: "bcast".into(), algorithm: AWKWARD.into(), calls: 56 }],
        link_energy: Some(LinkEnergy { joules: 57.5, traffic_joules: 5.75, links_counted: 58 }),
        engine: Default::default(),
        digest: "0123abcd".into(),
        energy: Some(Energy { joules: 12.5, computing_joules: 2.25, hosts_not_counted: 11 }),
        jobs: vec![job(AWKWARD, Some(6.0)), job("noise", None)],
        latencies: [(1, Latencies { messages: 65, mean_s: 6.6, median_s: 6.7, p99_s: 6.8 })].into(),
        traffic: [(0, Some(6.9)), (1, None)]
            .map(|(job, latency_mean_s)| (job, Traffic { offered_load: 0.71, accepted_load: 0.72, latency_mean_s }))
            .into(),
        training: [(
            0,
            simulator::StepReport {
                step_s: 8.1,
                tokens_per_s: 8.2,
                utilisation: 0.83,
                flops_per_s_per_gpu: 8.4,
                parameters: 8.5,
                memory_bytes: 86,
                recompute: simulator::Recompute::Selective,
                exposed_s: simulator::Exposed { tensor: 0.87, pipeline: 0.88, data: 0.89, expert: 0.9 },
            },
        )]
        .into(),
        storage: vec![StorageUse {
            tier: Tier::Drives,
            devices_used: 73,
            bytes_written: 74,
            bytes_read: 75,
            metadata_operations: 76,
            mean_busy_s: 7.7,
            peak_busy_s: 7.8,
            peak_metadata_s: 7.9,
        }],
        waived: vec!["MPI_Put".into(), AWKWARD.into()],
        assumptions: vec!["Routing is minimal.".into(), AWKWARD.into()],
        explanation: Some(Explanation {
            time: 115,
            mean_rank: [0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9],
            critical_path: Split([50, 0, 30, 20, 15, 41, 42, 44]),
            findings: Findings {
                window: 43,
                link: Some([AWKWARD.into(), "global".into()]),
                call: Some("wait".into()),
                mean_computing: 4.4,
                most_computing: 4.5,
                busiest_hosts: vec![models::explain::BusyHost { name: AWKWARD.into(), rank: 2, seconds: 4.5 }],
            },
            calls: vec![
                ("wait".into(), [1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7, 1.8]),
                ("send".into(), [2.1, 2.2, 2.3, 2.4, 2.5, 2.6, 2.7, 2.8]),
            ],
            ranks: (0..3).map(rank).collect(),
            links: vec![link(AWKWARD, 0), link("", 1)],
            share: None,
            classes: vec![class("global", 700.0), class(AWKWARD, 1300.0)],
            queues: Some(Queues {
                packets: 60,
                mean_wait_s: 6.1,
                detour_share: 0.62,
                stalled_links: 63,
                most_stalled: vec![StalledLink { name: AWKWARD.into(), class: "local".into(), stalled_share: 0.64 }],
            }),
            matrix: Matrix { ranks_per_bin: 2, bins: 2, bytes: vec![31, 32, 33, 34] },
            path: Some(TracedPath {
                length: 91,
                in_messages: 92,
                ranks: vec![PathRank { rank: 2, host: AWKWARD.into(), time: 93, timeline_start: 9 }],
                calls: vec![("wait".into(), 94)],
                links: vec![PathLink { name: AWKWARD.into(), class: "global".into(), time: 95 }],
            }),
            arrows: vec![Arrow { start: 4, end: 96, from: 0, to: 2, is_critical: true }],
            timelines: vec![
                (0, vec![segment(5, Cause::Compute, "compute"), segment(15, Cause::LatePeer, "allreduce")]),
                (1, Vec::new()),
                (2, vec![segment(115, Cause::Contention, "recv")]),
            ],
        }),
        provenance: Some(Provenance {
            version: "0.1.0".into(),
            inputs: vec![Input { role: "trace".into(), name: AWKWARD.into(), hash: "sha256:00".into() }],
            parameters: vec![
                ["window".into(), "4096".into(), "B".into()],
                ["cfg".into(), AWKWARD.into(), String::new()],
            ],
        }),
    }
}
