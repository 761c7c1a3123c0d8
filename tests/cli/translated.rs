//! OTF2 and DUMPI traces, against the recordings that they stand for.

mod dumpi;
#[cfg(feature = "otf2")]
mod otf2;

use std::fs;

use fastrand::Rng;
use pdes_core::Solo;
use traces::{Error, Options, Outline, Programs, Survey};

use crate::support::{FLAT, Layout, Run, assert_contains, parallel_layouts, skip, source};

/// The operations of each rank of the trace in the run's `folder`, and its outline.
fn load(run: &Run, folder: &str) -> Result<(Vec<Vec<String>>, Outline), Error> {
    let survey = Survey::take(&run.path(folder), &Options::default(), &Solo)?;
    let (outline, trace) = (survey.outline().clone(), survey.into_trace(&|_| true)?);
    let ops = |rank| trace.ops(rank).map(|(op, _)| format!("{op:?}")).collect();
    Ok(((0..trace.ranks()).map(ops).collect(), outline))
}

/// The folder `trace` must give what a recording of these `scripts` gives, and lack only what they call unmodelled.
/// That recording is left as the folder `run`.
#[track_caller]
fn assert_stands_for(run: &Run, scripts: &[impl AsRef<str>]) -> Outline {
    for (rank, script) in scripts.iter().enumerate() {
        let script = format!("recording 3 {} 32e9; {}; finalize", scripts.len(), script.as_ref());
        let lines = script.split(';').filter(|line| !line.trim().is_empty()).map(|line| format!("{rank} {line}\n"));
        run.file(&format!("run/rank-{rank}.tit"), lines.collect::<String>());
    }
    let ((found, outline), (expected, recorded)) = (load(run, "trace").unwrap(), load(run, "run").unwrap());
    assert_eq!(found.len(), expected.len());
    found.iter().zip(expected).for_each(|(found, expected)| assert_eq!(*found, expected));
    let lacks =
        |outline: &Outline| Vec::from_iter(outline.unmodelled.iter().map(|(name, it)| (name.clone(), it.calls)));
    assert_eq!(
        (&outline.groups, &outline.grids, lacks(&outline)),
        (&recorded.groups, &recorded.grids, lacks(&recorded))
    );
    assert_eq!(outline.cut_at, None);
    outline
}

/// Every command takes the folder `trace` and its `main` file, as it takes the recording `run`.
fn assert_commands_take_it(run: &Run, main: &str, format: &str) {
    let replay = |trace: &str| run.then(&format!("--trace {trace}")).platform(FLAT);
    let digest = replay("run").digest();
    let layouts = [Layout::Optimistic(1, 2)]
        .into_iter()
        .chain(parallel_layouts().filter(|it| matches!(it, Layout::Optimistic(3, _))));
    assert_eq!(replay(main).assert_same(&["digest", "assumptions"], layouts)["digest"], *digest);
    run.then("pack --trace trace --output packed").summary();
    assert_eq!(replay("packed").digest(), digest);
    let check = |trace: &str| run.then(&format!("check --trace {trace}")).report()["trace"].clone();
    assert_eq!(check("trace")["dialect"], format);
    assert_eq!(check("trace")["point_to_point_bytes"], check("run")["point_to_point_bytes"]);
    assert_eq!(
        run.then("verify --trace trace").report()["verdict"],
        run.then("verify --trace run").report()["verdict"]
    );
    let exported = |trace: &str| {
        run.then(&format!("export --trace {trace} --output {trace}-tit")).summary();
        replay(&format!("{trace}-tit")).digest()
    };
    assert_eq!(exported("trace"), exported("run"));
    let study = "application = [{ name = 'A', trace = 'trace' }]\nplatform = [{ name = 'P', file = 'platform.toml' }]";
    run.then("study study.toml").file("study.toml", study).summary();
}

/// Each trace of the reference set in this `format` must have the counts that the format's own reader gives. It replays
/// as it is, unless `lacks` has its name and what the refusal says.
fn assert_reference_counts(format: &str, lacks: &[(&str, &str)]) {
    let folder = source("../shared/traces");
    let Ok(table) = fs::read_to_string(folder.join("truth.tsv")) else { return skip("../shared is absent") };
    let rows = table.lines().filter(|row| row.starts_with(format)).map(|row| Vec::from_iter(row.split('\t')));
    let checked = rows.inspect(|row| {
        let on = |command| Run::of(command).argument(folder.join(row[0]));
        let read = &on("check --waive all --trace").report()["trace"];
        let sends = read["calls"].as_object().unwrap().iter().filter(|(action, _)| action.ends_with("send"));
        let messages: u64 = sends.map(|(_, count)| count.as_u64().unwrap()).sum();
        let counts = [read["ranks"].to_string(), messages.to_string(), read["point_to_point_bytes"].to_string()];
        assert_eq!(counts, row[1..4], "{}", row[0]);
        let mut replay = on("--platform frontier --trace");
        if let Some((_, lack)) = lacks.iter().find(|lack| row[0].ends_with(lack.0)) {
            replay.assert_refused(lack);
            replay = replay.with("--waive all");
        }
        assert_eq!(replay.report()["messages_unreceived"], 0, "{}", row[0]);
    });
    assert!(checked.count() > lacks.len());
}

/// All files of the trace must be listed, so that they are hashed. No cut of one may pass for another program, and no
/// damage may crash the reader.
fn assert_survives_damage(run: &Run, count: usize) {
    let files = Survey::take(&run.path("trace"), &Options::default(), &Solo).unwrap().members();
    assert_eq!(files.len(), count);
    let (mut random, mut refused) = (Rng::with_seed(1), 0);
    let (whole, _) = load(run, "trace").unwrap();
    let rounds = std::env::var("PDES_SIM_MUTATIONS").map_or(600, |rounds| rounds.parse().unwrap());
    for round in 0..rounds {
        let file = &files[round % files.len()];
        let sound = fs::read(file).unwrap();
        let (mut data, is_cut) = (sound.clone(), random.u8(..4) == 0);
        for _ in 0..random.u8(1..4) {
            let at = random.usize(..data.len().max(1));
            match random.u8(..8) {
                _ if is_cut || data.is_empty() => data.truncate(at),
                0 => drop(data.remove(at)),
                1 => data.insert(at, random.u8(..)),
                2 | 3 => data[at] = random.choice([0, 1, 2, 4, 8, 0x7f, 0xff]).unwrap(),
                _ => data[at] ^= 1 << random.u8(..8),
            }
        }
        fs::write(file, data).unwrap();
        match load(run, "trace") {
            Ok((ops, _)) => assert!(!is_cut || ops == whole, "{round}"),
            Err(error) => {
                assert_contains(&error.to_string(), &[run.path("trace").to_str().unwrap()]);
                assert!(!traces::check(&run.path("trace"), &Options::default()).problems.is_empty(), "{error}");
                refused += 1;
            }
        }
        fs::write(file, sound).unwrap();
    }
    assert!(refused > rounds / 4, "{refused}");
}

#[cfg(not(feature = "otf2"))]
#[test]
fn otf2_is_refused_without_its_feature() {
    Run::of("--trace a.otf2").file("a.otf2", "").platform(FLAT).assert_refused_at("a.otf2", "the feature `otf2`");
}
