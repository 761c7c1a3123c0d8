//! States a second on one thread. The name of a search, as an argument, runs only that one.

mod commit;
mod words;

use std::time::Instant;

use modelcheck::swarm::{Plan, swarm};
use modelcheck::{Answer, Budget, exhaust};
use pdes_core::Solo;

/// The first three searches of a swarm: one for each order, and for each number of bits a state.
fn bitstate_searches(in_order: bool) -> u64 {
    let plan = Plan { searches: 3, table_bits: Some(1 << 24), ..Plan::on(1) };
    swarm(&words::Words { bits: 32, in_order, targets: Vec::new() }, &plan, &Budget::UNLIMITED, &Solo).coverage.visits
}

fn full_search_of_commit() -> u64 {
    let search = exhaust(&commit::Commit { managers: 8 }, &Budget::UNLIMITED);
    assert!(matches!(search.answer, Answer::Complete));
    assert_eq!(search.states, 1_745_408);
    search.states
}

fn main() {
    let asked = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let searches = [
        ("words", (|| bitstate_searches(false)) as fn() -> u64),
        ("words-in-order", || bitstate_searches(true)),
        ("commit", full_search_of_commit),
    ];
    for (name, search) in searches {
        if asked.as_ref().is_none_or(|asked| asked == name) {
            let started = Instant::now();
            let (states, seconds) = (search(), started.elapsed().as_secs_f64());
            println!(
                "{name}: {states} states in {seconds:.2} s, {:.1} million a second",
                states as f64 / seconds / 1e6
            );
        }
    }
}
