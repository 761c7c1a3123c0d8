//! A swarm finds what one small search cannot, and knows roughly how much it has seen.

#[path = "../benches/states/commit.rs"]
mod commit;
#[path = "../benches/states/words.rs"]
mod words;

use std::time::{Duration, Instant};

use commit::Commit;
use modelcheck::swarm::{Findings, Plan, swarm};
use modelcheck::{Answer, Budget, Space, exhaust};
use pdes_core::Solo;
use words::Words;

fn run(words: &Words, searches: u64, table_bits: u64) -> Findings<Words> {
    let plan = Plan { searches, table_bits: Some(table_bits), faults: usize::MAX, ..Plan::on(2) };
    swarm(words, &plan, &Budget::UNLIMITED, &Solo)
}

fn harmless(bits: u32, in_order: bool) -> Words {
    Words { bits, in_order, targets: Vec::new() }
}

#[test]
fn one_search_finds_a_few_of_100_words_and_the_swarm_nearly_all() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut targets: Vec<_> = (0..100).map(|_| random.u64(..1 << 24)).collect();
    targets.sort_unstable();
    for (in_order, searches) in [(false, 100), (true, 400)] {
        let words = Words { bits: 24, in_order, targets: targets.clone() };
        let one = run(&words, 1, 1 << 21);
        assert!((1..=15).contains(&one.faults.len()) && one.coverage.share.is_none(), "{} found", one.faults.len());
        let plan = Plan { searches, table_bits: Some(1 << 21), faults: 95, ..Plan::on(2) };
        let many = swarm(&words, &plan, &Budget::UNLIMITED, &Solo);
        assert!(many.faults.len() >= 95, "{} found, {:?}", many.faults.len(), many.coverage);
        for (path, word) in many.faults {
            assert_eq!(path.iter().fold(words.start(), |state, bit| words.after(&state, bit)), 1 << 24 | word);
        }
    }
}

#[test]
fn the_estimates_of_states_and_of_coverage_are_near_the_truth() {
    // Every word of the tree is a target, so the faults count the words that were seen. They are half of all states.
    let tree = Words { bits: 16, in_order: true, targets: (0..1 << 16).collect() };
    for searches in [30, 100] {
        let Findings { faults, coverage } = run(&tree, searches, 1 << 13);
        let (of_words, of_states) = (faults.len() as f64 / 65_536.0, coverage.states as f64 / 131_071.0);
        assert!((of_states - of_words).abs() < 0.1, "{of_words} of the words, {coverage:?}");
        assert!((coverage.share.unwrap() - of_states).abs() < 0.15, "{coverage:?}");

        let coverage = run(&harmless(17, false), searches / 3, 1 << 14).coverage;
        assert!((coverage.share.unwrap() - coverage.states as f64 / 131_072.0).abs() < 0.15, "{coverage:?}");
    }
}

#[test]
fn a_small_space_ends_the_swarm_but_is_not_called_complete() {
    let commit = Commit { managers: 5 };
    let full = exhaust(&commit, &Budget::UNLIMITED);
    assert!(matches!(full.answer, Answer::Complete) && full.states == 8832);
    let findings = swarm(&commit, &Plan::on(2), &Budget::UNLIMITED, &Solo);
    assert_eq!((findings.coverage.states, findings.coverage.share), (full.states, Some(1.0)));
    assert!(matches!(findings.answer(), Answer::NotFound));
}

#[test]
fn a_vast_space_ends_at_the_deadline_with_little_coverage() {
    let budget = Budget { deadline: Some(Instant::now() + Duration::from_millis(200)), ..Budget::UNLIMITED };
    let coverage = swarm(&harmless(60, true), &Plan::on(2), &budget, &Solo).coverage;
    assert!(budget.is_overdue() && coverage.share.is_none_or(|share| share < 0.1), "{coverage:?}");
}

#[test]
fn searches_that_all_turn_back_for_lack_of_memory_claim_no_coverage() {
    let plan = Plan { table_bits: Some(1 << 16), ..Plan::on(1) };
    let coverage = swarm(&harmless(60, true), &plan, &Budget { bytes: 64, ..Budget::UNLIMITED }, &Solo).coverage;
    assert!(coverage.visits > 10 * coverage.states && coverage.share.is_none(), "{coverage:?}");
}

#[test]
fn a_search_gets_to_the_end_of_a_path_whose_states_do_not_fit_in_memory() {
    // The only word of 60 bits that is a fault is the first in order, and the path may take 500 bytes.
    let (words, plan) = (Words { bits: 60, in_order: true, targets: vec![0] }, Plan::on(1));
    let plan = Plan { searches: 1, table_bits: Some(1 << 20), ..plan };
    let findings = swarm(&words, &plan, &Budget { bytes: 1000, ..Budget::UNLIMITED }, &Solo);
    assert_eq!(findings.answer(), Answer::Found((vec![0; 60], 0)));
}

#[test]
fn the_searches_depend_on_the_seed_and_not_on_the_threads() {
    let visits = |threads, seed| {
        let plan = Plan { searches: 7, table_bits: Some(1 << 12), seed, ..Plan::on(threads) };
        swarm(&harmless(20, false), &plan, &Budget::UNLIMITED, &Solo).coverage.visits
    };
    assert_eq!(visits(1, 0), visits(3, 0));
    assert_ne!(visits(1, 0), visits(1, 1));
}
