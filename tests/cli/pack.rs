//! A packed trace replays as its text does.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::recordings::with_recording;
use crate::support::{FLAT, Layout, Replay, assert_blames, example, parallel_layouts};

const PACK: &str = "pack --trace app.tit --output app.pack";
const WAIVE: [&str; 2] = ["--waive", "all"];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/packed").join(name)
}

/// Another command in the same folder.
fn then(replay: Replay, line: &str) -> Replay {
    Replay { folder: replay.folder, ..Replay::of_line(line) }
}

/// The same replay of the packed trace.
fn packed(mut replay: Replay, options: &[&str]) -> Replay {
    let pack = ["pack", "--trace", &replay.arguments[1], "--output", "app.pack"].map(String::from).into();
    let mut arguments = std::mem::replace(&mut replay.arguments, pack);
    let replay = replay.with(options);
    assert!(replay.summary(Layout::Default).starts_with("app.pack: "));
    arguments[1] = "app.pack".into();
    Replay { arguments, ..replay }
}

fn on_flat(trace: &Path) -> Replay {
    Replay::of_files(trace, "flat.toml".as_ref()).file("flat.toml", FLAT)
}

fn digest(replay: &Replay) -> Value {
    replay.report(Layout::Sequential)["digest"].take()
}

fn names(replay: &Replay) -> Vec<String> {
    let entries = fs::read_dir(&replay.folder).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn every_layout_gives_the_digest_of_the_text() {
    // Several chunks, which the processes share unevenly.
    let halo = Replay::of_line("write-trace --workload halo3d:steps=100 --ranks 27 --output app.tit");
    halo.summary(Layout::Default);
    let halo = then(halo, "--trace app.tit --platform flat.toml").file("flat.toml", FLAT);
    for text in [halo, on_flat(&example("comd-16.tit")), on_flat(&fixture("recording")).with(&WAIVE)] {
        let expected = digest(&text);
        let packed = packed(text, &[]);
        for layout in parallel_layouts().chain([Layout::Sequential]) {
            assert_eq!(packed.report(layout)["digest"], expected, "{layout:?}");
        }
    }
}

/// These files stand for all that users have packed, and must never be made anew. If the model changes the digests,
/// the texts say what they have become.
#[test]
fn files_of_version_1_still_open() {
    for (text, packed, known) in
        [("plain.tit", "plain-1.pack", "7215e1740895460e"), ("recording", "recording-1.pack", "3df6f215a56ab0ab")]
    {
        // The known digests are those of the first release, which scaled a recording by the speed of the cores.
        let [text, packed] =
            [text, packed].map(|name| digest(&on_flat(&fixture(name)).with(&WAIVE).with(&["--compute=flops"])));
        assert_eq!(packed, text);
        assert_eq!(packed, known);
    }
}

#[test]
fn faults_of_the_program_name_the_lines_of_the_text() {
    for trace in
        ["0 compute 5; 1 init; 0 recv 1 0 8; 1 recv 0 0 8; 1 finalize", "0 send 1 0 80; 1 sleep 1; 1 recv 0 0 8"]
    {
        let text = Replay::new(trace, FLAT);
        let expected = text.failure(Layout::Sequential, 1);
        assert!(expected.contains("app.tit:3"), "{expected}");
        let packed = packed(text, &[]);
        fs::remove_file(packed.folder.path().join("app.tit")).unwrap();
        parallel_layouts().step_by(2).for_each(|layout| assert_eq!(packed.failure(layout, 1), expected));
    }
}

#[test]
fn a_deadlock_names_the_tags_that_the_program_gave() {
    let scripts = ["comm 1 0-1; ssend 1 7 8 1; recv 1 0 8 0", "comm 1 0-1; ssend 0 0 8 0; recv 0 7 8 1"];
    let text = with_recording(on_flat("run".as_ref()), &scripts);
    let expected = text.failure(Layout::Sequential, 1);
    assert!(expected.contains("rank 0 waits for rank 1 to receive with tag 7 on a derived communicator"), "{expected}");
    assert!(expected.ends_with("rank 1 waits for rank 0 to receive with tag 0"), "{expected}");
    let packed = packed(text, &[]);
    parallel_layouts().step_by(2).for_each(|layout| assert_eq!(packed.failure(layout, 1), expected));
}

#[test]
fn a_packed_recording_still_says_what_it_lacks() {
    let mut text = on_flat(&fixture("recording"));
    let expected = checked(&mut text)["problems"].to_string();
    assert!(expected.contains("rank-1.tit:13: MPI_Put") && expected.contains("--waive MPI_Put,cut"), "{expected}");
    assert_eq!(checked(&mut packed(text, &[]))["problems"].to_string(), expected);
    let waived = Replay::of_line(PACK).with(&WAIVE).failure(Layout::Default, 2);
    assert!(waived.contains("give --waive when you replay it"), "{waived}");
}

#[test]
fn options_for_text_count_when_packing_and_are_refused_later() {
    let text = || on_flat(&fixture("recording")).with(&WAIVE);
    let mut whole = packed(text(), &["--whole-run"]);
    assert_eq!(digest(&whole), digest(&text().with(&["--whole-run"])));
    assert_ne!(digest(&whole), digest(&text()));
    for option in ["--whole-run", "--dialect=tagged", "--derived-type-size=8"] {
        whole = whole.with(&[option]);
        let cause = format!("{} cannot change a packed trace", option.split('=').next().unwrap());
        assert_blames(&whole.failure(Layout::Default, 2), "app.pack", &cause);
        whole.arguments.pop();
    }
}

#[test]
fn damage_gives_one_message_on_every_layout() {
    let mut replay = packed(on_flat(&example("comd-16.tit")), &[]);
    let path = replay.folder.path().join("app.pack");
    let mut bytes = fs::read(&path).unwrap();
    bytes[100] ^= 1;
    fs::write(&path, &bytes).unwrap();
    let expected = "app.pack: the packed trace is damaged in ranks 0 to 15: a checksum does not match";
    parallel_layouts().step_by(2).for_each(|layout| assert_eq!(replay.failure(layout, 2), expected));
    assert_eq!(checked(&mut replay)["problems"][0], expected);
    assert_blames(
        &then(replay, "pack --trace app.pack --output again").failure(Layout::Default, 2),
        "app.pack",
        "damaged",
    );
}

#[test]
fn packing_again_gives_the_same_bytes() {
    let again = then(packed(on_flat(&fixture("recording")), &[]), "pack --trace app.pack --output again");
    again.summary(Layout::Default);
    let [first, second] = ["app.pack", "again"].map(|name| fs::read(again.folder.path().join(name)).unwrap());
    assert_eq!(first, second);
}

#[test]
fn the_output_is_whole_or_absent_and_never_an_input() {
    let mut pack = Replay::of_line(PACK).file("app.tit", "0.txt\n1.txt\n").file("0.txt", "0 sleep 1\n");
    pack = pack.file("1.txt", "1 send 2 0 8\n");
    assert_blames(&pack.failure(Layout::Default, 2), "1.txt:1", "peer 2");
    assert_eq!(names(&pack), ["0.txt", "1.txt", "app.tit"]);
    pack = pack.file("1.txt", "1 sleep 2\n");
    // The second replaces the first.
    assert_eq!(pack.summary(Layout::Default), pack.summary(Layout::Default));
    for (trace, output) in [("app.tit", "app.tit"), ("app.tit", "1.txt"), ("app.pack", "./app.pack")] {
        let read = |pack: &Replay| fs::read(pack.folder.path().join(output)).unwrap();
        let before = read(&pack);
        pack = then(pack, &format!("pack --trace {trace} --output {output}"));
        assert_blames(
            &pack.failure(Layout::Default, 2),
            output,
            if output == "1.txt" { "not a packed trace" } else { "an input" },
        );
        assert_eq!(read(&pack), before);
    }
    assert_eq!(names(&pack), ["0.txt", "1.txt", "app.pack", "app.tit"]);
}

/// The report of `check` on the replay's trace.
fn checked(replay: &mut Replay) -> Value {
    let check = ["check", "--json", "--trace", &replay.arguments[1]].map(String::from).into();
    let arguments = std::mem::replace(&mut replay.arguments, check);
    let output = replay.command(&[]).output().unwrap();
    replay.arguments = arguments;
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(if report["problems"][0].is_null() { 0 } else { 2 }));
    report
}

#[test]
fn check_finds_the_totals_and_the_problems_of_the_text() {
    let uneven = Replay::new("0 send 1 3 8; 0 send 1 3 8; 1 recv 0 3 8", FLAT);
    for (mut text, problems) in [(on_flat(&fixture("plain.tit")), 0), (on_flat(&fixture("recording")), 1), (uneven, 1)]
    {
        let mut expected = checked(&mut text);
        let mut found = checked(&mut packed(text, &[]));
        let [[dialect, calls], [text_dialect, text_calls]] =
            [&mut found, &mut expected].map(|report| ["dialect", "calls"].map(|key| report["trace"][key].take()));
        assert_eq!(dialect, format!("{}, packed", text_dialect.as_str().unwrap()));
        for name in ["send", "isend", "issend", "gatherv", "iallreduce"] {
            assert_eq!(calls[name], text_calls[name], "{name}");
        }
        assert_eq!(found["problems"].as_array().unwrap().len(), problems, "{found}");
        assert_eq!(found, expected);
    }
}

#[test]
fn check_holds_the_members_of_a_group_to_the_same_calls() {
    let problems = |second_root: u32| {
        let mut text = on_flat("app".as_ref());
        fs::create_dir(text.folder.path().join("app")).unwrap();
        for (rank, root) in [(0, Some(0)), (1, None), (2, Some(second_root))] {
            let calls = root.map_or(String::new(), |root| format!("{rank} comm 1 0 2\n{rank} bcast 1 {root} 1 8 8\n"));
            let lines = format!("{rank} recording 1 3 1000\n{calls}{rank} barrier 0 0 1 0 0\n{rank} finalize\n");
            text = text.file(&format!("app/rank-{rank}.tit"), &lines);
        }
        checked(&mut packed(text, &[]))["problems"].to_string()
    };
    assert_eq!(problems(0), "[]");
    assert_eq!(problems(1), r#"["app/rank-0.tit:3: only 1 of the 2 members make this bcast with this root"]"#);
}
