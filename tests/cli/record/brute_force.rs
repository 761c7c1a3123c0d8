//! `pdes-sim verify -- COMMAND` on random programs for `scripted.c`, against a search of all their states.

use std::collections::HashSet;

use record::Mpi;

use super::Bench;
use super::outcomes::with_header;

const RANKS: usize = 3;
const ANY: usize = 9;

/// As `scripted.c` reads it.
type Step = (char, usize, usize);

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Phase {
    #[default]
    Before,
    /// In a send that is not buffered, or in a broadcast that waits for all.
    Held,
    /// In a broadcast that waits only for its root.
    Loose,
    /// With both receives posted: which have matched, and whether the first has been noted.
    Waiting([bool; 2], bool),
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct World {
    next: [usize; RANKS],
    phase: [Phase; RANKS],
    note: [Option<usize>; RANKS],
    broadcasts: [usize; RANKS],
    /// By sender, in order: the receiver, the tag, and the step.
    under_way: [Vec<(usize, usize, usize)>; RANKS],
}

impl World {
    fn find(&self, (from, to, tag): (usize, usize, usize)) -> Option<usize> {
        self.under_way[from].iter().position(|message| (message.0, message.1) == (to, tag))
    }

    fn taking(&self, message: (usize, usize, usize)) -> Option<World> {
        let (place, mut world) = (self.find(message)?, self.clone());
        world.under_way[message.0].remove(place);
        Some(world)
    }

    fn in_phase(mut self, rank: usize, phase: Phase) -> World {
        self.phase[rank] = phase;
        self
    }

    fn noting(mut self, rank: usize, note: usize) -> World {
        self.note[rank] = Some(note);
        self
    }

    fn past(mut self, rank: usize) -> World {
        self.next[rank] += 1;
        self.in_phase(rank, Phase::Before)
    }

    /// All that `rank` may do next, in this step.
    fn after(&self, rank: usize, (kind, one, other): Step) -> Vec<World> {
        let mut world = self.clone();
        let has_entered = |peer: usize| self.broadcasts[peer] >= self.broadcasts[rank];
        let past_if = |may: bool| Vec::from_iter(may.then(|| self.clone().past(rank)));
        match (kind, self.phase[rank]) {
            ('s' | 'i', Phase::Before) => {
                world.under_way[rank].push((one, other, self.next[rank]));
                let held = (kind == 's').then(|| world.clone().in_phase(rank, Phase::Held));
                held.into_iter().chain([world.past(rank)]).collect()
            }
            ('s', _) => past_if(self.under_way[rank].iter().all(|message| message.2 != self.next[rank])),
            ('r', _) => {
                let senders = (0..RANKS).filter(|&from| one == ANY || one == from);
                senders
                    .filter_map(|from| Some(self.taking((from, rank, other))?.noting(rank, from).past(rank)))
                    .collect()
            }
            ('p', _) => {
                let flags = 0..=usize::from(self.find((one, rank, other)).is_some());
                flags.map(|flag| self.clone().noting(rank, flag).past(rank)).collect()
            }
            ('b', Phase::Before) => {
                world.broadcasts[rank] += 1;
                [Phase::Held, Phase::Loose].map(|phase| world.clone().in_phase(rank, phase)).into()
            }
            ('b', phase) => past_if(if phase == Phase::Loose { has_entered(one) } else { (0..RANKS).all(has_entered) }),
            ('w', Phase::Waiting([true, true], true)) => past_if(true),
            ('w', Phase::Waiting(matched, is_noted)) => {
                let go_on = |(index, from): (usize, usize)| match matched[index] {
                    true => (!is_noted)
                        .then(|| self.clone().noting(rank, index).in_phase(rank, Phase::Waiting(matched, true))),
                    false => {
                        let matched = [0, 1].map(|at| matched[at] || at == index);
                        Some(self.taking((from, rank, 0))?.in_phase(rank, Phase::Waiting(matched, is_noted)))
                    }
                };
                [one, other].into_iter().enumerate().filter_map(go_on).collect()
            }
            ('w', _) => vec![world.in_phase(rank, Phase::Waiting([false; 2], false))],
            _ => past_if(self.note[rank] != Some(one)),
        }
    }
}

/// Each message has a receive, so one is left over only if a rank is stuck.
fn can_hang(scripts: &[Vec<Step>; RANKS]) -> bool {
    let (mut seen, mut open) = (HashSet::new(), vec![World::default()]);
    while let Some(world) = open.pop() {
        let steps = Vec::from_iter((0..RANKS).filter_map(|rank| Some((rank, *scripts[rank].get(world.next[rank])?))));
        let next = Vec::from_iter(steps.iter().flat_map(|&(rank, step)| world.after(rank, step)));
        if next.is_empty() && !steps.is_empty() {
            return true;
        }
        open.extend(next.into_iter().filter(|world| seen.insert(world.clone())));
    }
    false
}

/// It is made of whole exchanges, so it can end if each wildcard takes its own message and no note makes it hang.
fn random_scripts(seed: u64) -> [Vec<Step>; RANKS] {
    let (mut random, mut scripts) = (fastrand::Rng::with_seed(seed), [const { Vec::new() }; RANKS]);
    let states_branches = seed.is_multiple_of(3);
    for _ in 0..random.usize(3..7) {
        let (to, tag, send) = (random.usize(..2), random.usize(..3) / 2, ['s', 'i'][random.usize(..2)]);
        let turn = random.usize(1..RANKS);
        let [from, third] = [turn, RANKS - turn].map(|step| (to + step) % RANKS);
        match random.usize(..if states_branches { 6 } else { 9 }) {
            0 => scripts.iter_mut().for_each(|script| script.push(('b', from, 0))),
            1..6 => {
                scripts[from].push((send, to, tag));
                scripts[to].push(('r', if random.usize(..4) > 0 { ANY } else { from }, tag));
            }
            // A second probe for a message that was just found may not fail, which the search here does not know.
            6 if !scripts[to].contains(&('p', from, tag)) => scripts[to].push(('p', from, tag)),
            _ => {
                [from, third].into_iter().for_each(|sender| scripts[sender].push((send, to, 0)));
                scripts[to].push(('w', from, third));
            }
        }
        if random.usize(..3) == 0 {
            let note = if scripts[to].last().is_some_and(|step| step.0 == 'r') { third } else { 1 };
            scripts[to].push((if states_branches { 'H' } else { 'h' }, note, 0));
        }
    }
    scripts
}

#[test]
fn verdicts_agree_with_a_search_of_all_states() {
    let bench = with_header(Bench { mpi: Some(Mpi::Mpich), ..Bench::new() }, "mpicc.mpich", "scripted.c");
    let seeds = std::env::var("PDES_SIM_SEEDS").map_or(30, |seeds| seeds.parse().unwrap());
    let mut faulty = 0;
    for seed in 0..seeds {
        let scripts = random_scripts(seed);
        let words = scripts.iter().map(|script| script.iter().map(|(kind, one, other)| format!("{kind}{one}{other}")));
        let line = String::from_iter(words.map(|steps| format!(" +{}", String::from_iter(steps))));
        let verdict = |options| {
            let output = bench.verifier(options, RANKS as u32, &format!("./app{line}")).output();
            let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
            report["verdict"].as_str().unwrap_or_else(|| panic!("{line}: {output:?}")).to_owned()
        };
        let usual = verdict("--json");
        let found = if usual.contains("assuming") { verdict("--json --exhaustive") } else { usual };
        assert_eq!(found, if can_hang(&scripts) { "deadlock" } else { "ok" }, "seed {seed}:{line}");
        faulty += u64::from(found != "ok");
    }
    assert!((seeds / 5..seeds * 4 / 5).contains(&faulty), "{faulty} are faulty");
}
