//! The commands of the tutorial, taken from its page.

use std::fs;
use std::path::Path;

use crate::support::{BINARY, Run, assert_contains, example, printed_by, read};

const TUTORIAL: &str = include_str!("../../docs/tutorial.md");

/// For each block of commands, what both they and the output under them must say. A recording's times vary, so none
/// that rests on one is here.
const PHRASES: [&[&str]; 6] = [
    &["heat after 10 steps on 27 ranks: 110592", "point to point  1,620 messages, 53.1 MB"],
    &["its grid is 3x3x3 (periodic) by its Cartesian communicator, and becomes 10x10x10", "no problems"],
    &["1,000 ranks on 125 hosts", "84,816 messages, 1.97 GB", "The preset frontier was never validated"],
    &["simulated time", "verdict"],
    &["CoMD, 64 ranks on 64 hosts, 1 a host", "PASS: 3 of 3 criteria met"],
    &["simulated time  5.767 ms", "contention 44.3%", "level 2 66% (up to 91%)", "for 41.1% of the time"],
];

fn blocks(language: &str) -> Vec<&'static str> {
    TUTORIAL.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap()).collect()
}

/// A folder with the examples that the tutorial uses. To save time, the study has only its first seed.
fn checkout() -> Run {
    let run = Run::of("").file("examples/heat.c", read(example("heat.c")));
    for name in ["fat-tree.toml", "dragonfly.toml", "comd-16.pack", "comd-64.pack", "npb-ft-64.pack"] {
        run.file(&format!("examples/study/{name}"), fs::read(example("study").join(name)).unwrap());
    }
    run.file("examples/study/study.toml", read(example("study/study.toml")).replace("seeds = 5", "sensitivity = false"))
}

#[test]
fn the_tutorials_commands_print_what_it_shows() {
    let (commands, shown) = (blocks("sh"), blocks("text"));
    assert_eq!([commands.len(), shown.len()], [PHRASES.len(); 2]);

    let run = checkout();
    let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    for ((commands, shown), phrases) in commands.into_iter().zip(shown).zip(PHRASES) {
        let printed = printed_by(run.program(&["bash", "-e", "-o", "pipefail", "-c", commands]).env("PATH", &path));
        assert_contains(&printed, phrases);
        assert_contains(shown, phrases);
    }
    assert!(run.path("run.html").exists() && run.path("study-results/report.html").exists());
}
