use std::fs;
use std::path::PathBuf;

use models::explain::{Cause, Explanation, Findings};
use simulator::ModelName;
use tempfile::TempDir;

use super::*;
use crate::sample::sample;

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
    (bare.arrangement.sizes, bare.collectives, bare.algorithms, bare.storage) = Default::default();
    (bare.network, bare.resolution, bare.latencies, bare.traffic, bare.training) = Default::default();
    let Explanation { links, classes, calls, timelines, findings, queues, path, arrows, .. } =
        bare.explanation.as_mut().unwrap();
    (*links, *classes, *calls, *timelines, *findings, *queues, *path, *arrows) = Default::default();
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
    let Explanation { mean_rank, critical_path, findings, calls, ranks, queues, path, arrows, .. } =
        expected.explanation.as_mut().unwrap();
    (*path, *arrows) = Default::default();
    (expected.network, expected.resolution, *queues) = (simulator::NetworkName::Flow, None, None);
    (expected.latencies, expected.traffic, expected.storage, expected.training) = Default::default();
    let added = Cause::Sleep as usize..;
    calls.iter_mut().map(|call| &mut call.1).chain([mean_rank]).for_each(|times| times[added.clone()].fill(0.0));
    let splits = ranks.iter_mut().map(|rank| &mut rank.split).chain([critical_path]);
    splits.for_each(|split| split.0[added.clone()].fill(0));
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
