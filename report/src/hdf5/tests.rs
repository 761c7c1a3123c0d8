use std::fs;
use std::path::PathBuf;

use models::explain::{Call, Cause, ClassUse, Explanation, Findings, LinkUse, Matrix, RankAccount, Segment, Split};
use models::{AlgorithmUse, Energy, LinkEnergy};
use simulator::{Arrangement, Input, JobTimes, ModelName, Provenance};
use tempfile::TempDir;

use super::*;

const AWKWARD: &str = "\0a \"b\" 'c' \\0 \\\0\\\\ <é>\n神威 \0";

/// The run in the file of format 1, with what has been added since. No two numbers are alike, so that columns cannot change places unnoticed.
fn sample() -> Report {
    let rank = |rank: u32| {
        let base = u64::from(rank) * 10;
        RankAccount {
            rank,
            host: rank + 7,
            split: Split([1, 2, 3, 4, 5, 101, 102].map(|t| t + base)),
            messages: base + 6,
            bytes: base + 8,
        }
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
        waived: vec!["MPI_Put".into(), AWKWARD.into()],
        assumptions: vec!["Routing is minimal.".into(), AWKWARD.into()],
        explanation: Some(Explanation {
            time: 115,
            mean_rank: [0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8],
            critical_path: Split([50, 0, 30, 20, 15, 41, 42]),
            findings: Findings {
                window: 43,
                link: Some([AWKWARD.into(), "global".into()]),
                call: Some("wait".into()),
                mean_computing: 4.4,
                most_computing: 4.5,
            },
            calls: vec![
                ("wait".into(), [1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7]),
                ("send".into(), [2.1, 2.2, 2.3, 2.4, 2.5, 2.6, 2.7]),
            ],
            ranks: (0..3).map(rank).collect(),
            links: vec![link(AWKWARD, 0), link("", 1)],
            classes: vec![class("global", 700.0), class(AWKWARD, 1300.0)],
            matrix: Matrix { ranks_per_bin: 2, bins: 2, bytes: vec![31, 32, 33, 34] },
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

fn stored(run: &Report) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("run.h5");
    write(Detailed::of(run).unwrap(), &path).unwrap();
    (folder, path)
}

/// Why the sample is refused after `edit`.
fn refusal_after(edit: impl FnOnce(&File) -> hdf5::Result<()>) -> String {
    let (_folder, path) = stored(&sample());
    edit(&File::open_rw(&path).unwrap()).unwrap();
    read(&path).unwrap_err().to_string()
}

#[test]
fn a_run_is_read_back_equal() {
    let mut bare = sample();
    (bare.energy, bare.link_energy, bare.jobs, bare.waived, bare.ranks_sharing_cores) = Default::default();
    (bare.arrangement.sizes, bare.collectives, bare.algorithms) = Default::default();
    let Explanation { links, classes, calls, timelines, findings, .. } = bare.explanation.as_mut().unwrap();
    (*links, *classes, *calls, *timelines, *findings) = Default::default();
    let mut large = Report { model: ModelName::Smpi, ..sample() };
    large.provenance.as_mut().unwrap().parameters.push(["model".into(), "smpi".into(), String::new()]);
    let ranks = &mut large.explanation.as_mut().unwrap().ranks;
    *ranks = vec![ranks[1]; 70_000];
    large.application = "x".repeat(1 << 20);
    for run in [sample(), bare, large] {
        assert!(read(&stored(&run).1).unwrap() == run);
    }
}

/// The file must never be written again: it stands for those that users keep.
#[test]
fn a_file_of_format_1_opens() {
    let stored = read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/format-1.h5")).unwrap();
    // The three ranks have a host each.
    let mut expected = Report { hosts: 3, ranks_per_host: 1, ranks_sharing_cores: None, unreceived: 0, ..sample() };
    (expected.assumptions, expected.collectives, expected.algorithms, expected.link_energy) = Default::default();
    let Explanation { mean_rank, critical_path, findings, calls, ranks, .. } = expected.explanation.as_mut().unwrap();
    let added = Cause::Sleep as usize..;
    calls.iter_mut().map(|call| &mut call.1).chain([mean_rank]).for_each(|times| times[added.clone()].fill(0.0));
    ranks
        .iter_mut()
        .map(|rank| &mut rank.split)
        .chain([critical_path])
        .for_each(|split| split.0[added.clone()].fill(0));
    // The three ranks compute for 1, 11 and 21 ps.
    let found = &stored.explanation.as_ref().unwrap().findings;
    assert!((found.mean_computing - 11e-12).abs() < 1e-20 && found.most_computing == 21e-12, "{found:?}");
    *findings = Findings { window: 0, link: None, call: Some("send".into()), ..found.clone() };
    expected.mean_end_s = 0.1 + 0.2 + 0.3 + 0.4 + 0.6;
    assert_eq!(stored, expected);
}

#[test]
fn a_later_or_foreign_file_is_refused() {
    assert!(refusal_after(|file| file.attr(MARK)?.write_scalar(&2u32)).starts_with("it has format 2"));
    assert!(refusal_after(|file| file.delete_attr(MARK)).contains("not a result of pdes-sim"));
}

#[test]
fn an_edit_that_breaks_a_table_is_named() {
    let replaced = |path: &'static str, values: Vec<u32>| {
        refusal_after(|file| {
            file.unlink(path)?;
            file.new_dataset_builder().with_data(&values).create(path).map(drop)
        })
    };
    let unstored = refusal_after(|file| {
        file.unlink("/ranks/rank")?;
        file.new_dataset::<u32>().chunk(1024).shape(1usize << 40..).create("/ranks/rank").map(drop)
    });
    for (refusal, cause) in [
        (refusal_after(|file| file.unlink("/links/bytes")), "/links/bytes: "),
        (replaced("/ranks/host", vec![1, 2]), "/ranks/host: its shape is [2]"),
        (replaced("/links/class", vec![0, 2]), "/links/class: it names a row"),
        (replaced("/timelines/call", vec![0, 1, 2]), "/timelines/call: it is not text"),
        (replaced("/timelines/end", vec![9, 8, 7]), "/timelines: its rows are not in"),
        (unstored, "/ranks/rank: it is larger than"),
    ] {
        assert!(refusal.starts_with(&format!("the result is damaged: {cause}")), "{refusal}");
    }
}

#[test]
fn a_changed_byte_is_refused_or_harmless() {
    let (_folder, path) = stored(&sample());
    let whole = fs::read(&path).unwrap();
    let mut refused = 0;
    for offset in (0..whole.len()).step_by(211) {
        let mut bytes = whole.clone();
        bytes[offset] ^= 0x10;
        fs::write(&path, bytes).unwrap();
        match read(&path) {
            Ok(run) => assert_eq!(run, sample(), "at {offset}"),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 50, "{refused}");
}
