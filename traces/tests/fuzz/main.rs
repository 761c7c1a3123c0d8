//! A seeded mutation fuzzer for traces and workload specs. A case depends on its seed alone.
//!
//! `FUZZ_CASES` sets the number of cases, and `FUZZ_SEED` the first seed. Peak memory is the process's, so
//! all tests here share one bound.
#![cfg(target_os = "linux")]

#[path = "../common/mod.rs"]
mod common;
mod graphs;
mod layouts;
mod mutate;
mod specs;
mod verdict;

use std::sync::mpsc;
use std::time::Duration;

use fastrand::Rng;

/// A case takes about a millisecond.
const HANG: Duration = Duration::from_secs(20);
/// Twice the longest line that the reader holds.
const MOST_BYTES: u64 = 128 << 20;

/// Whether the input was accepted.
type Target = fn(&mut Rng) -> bool;
const TARGETS: [(&str, Target); 9] = [
    ("single file", layouts::single_file),
    ("index", layouts::index),
    ("folder", layouts::folder),
    ("compressed", layouts::compressed),
    ("recording", layouts::recording),
    ("workload", specs::workload),
    ("GOAL", graphs::goal),
    ("Chakra", graphs::chakra),
    ("Kineto", graphs::kineto),
];

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

#[test]
fn mutated_inputs_are_read_or_refused_with_a_place() {
    let (first, cases) = (setting("FUZZ_SEED", 0), setting("FUZZ_CASES", 7_500));
    let seeds = first..first + cases;
    let ((seed_sender, seed_receiver), (sender, outcomes)) = (mpsc::channel::<usize>(), mpsc::channel());
    // On a thread of its own, so that this one outlives a panic or a hang and can name the seed.
    std::thread::spawn(move || {
        for seed in seed_receiver {
            sender.send(TARGETS[seed % TARGETS.len()].1(&mut Rng::with_seed(seed as u64))).unwrap();
        }
    });
    let mut accepted = [0; TARGETS.len()];
    for seed in seeds {
        let target = seed % TARGETS.len();
        let case = format!("{}: FUZZ_SEED={seed} FUZZ_CASES=1", TARGETS[target].0);
        seed_sender.send(seed).unwrap();
        accepted[target] += usize::from(outcomes.recv_timeout(HANG).expect(&case));
        assert!(common::peak_bytes() < MOST_BYTES, "{case} took {} bytes", common::peak_bytes());
    }
    // Mutations that nothing or everything survives would test little.
    let each = cases / TARGETS.len();
    let is_mixed = |accepted| (each / 20..each * 19 / 20).contains(accepted);
    assert!(each < 100 || accepted.iter().all(is_mixed), "{accepted:?} of {each}");
}

/// A checksum guards the header, so mutations do not get this far.
#[test]
fn an_xz_dictionary_takes_no_more_memory_than_the_text() {
    const GIB: u8 = 36;
    let mut file = common::xz(b"0 compute 1\n");
    let length = 4 * usize::from(file[12]);
    let (header, rest) = file[12..].split_at_mut(length);
    let filter = header.windows(2).position(|bytes| bytes == [0x21, 1]).unwrap();
    header[filter + 2] = GIB;
    let mut checksum = flate2::Crc::new();
    checksum.update(header);
    rest[..4].copy_from_slice(&checksum.sum().to_le_bytes());
    assert!(verdict::judge(&mut Rng::with_seed(1), &vec![("t".into(), file)], "t"));
    assert!(common::peak_bytes() < MOST_BYTES, "{} bytes", common::peak_bytes());
}
