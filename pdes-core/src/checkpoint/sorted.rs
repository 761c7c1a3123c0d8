//! A worker's pending events in the order in which they are stored.
//!
//! The run may have stopped for want of memory, so the events stay where they are, and only their numbers are sorted.

use crate::Model;
use crate::idle_shard::IdleShard;
use crate::queue::{Entry, annihilate};
use crate::shard::Lp;

/// An entry's number is that of its piece times this, plus its place in the piece.
const PIECE: usize = 64;

/// By LP, without reminders and without what has been cancelled.
pub struct Sorted<'a, M: Model> {
    idle: &'a IdleShard<M>,
    pieces: Vec<&'a [Entry<M::Event>]>,
    numbers: Vec<u32>,
    /// For each LP, where its events end in `numbers`.
    ends: Vec<u32>,
}

impl<'a, M: Model> Sorted<'a, M> {
    pub fn of(idle: &'a IdleShard<M>) -> Self {
        let pieces: Vec<_> = idle.pending.lists().flat_map(|list| list.chunks(PIECE)).collect();
        assert!(pieces.len() * PIECE <= u32::MAX as usize, "a worker has fewer than 2^31 events");
        let events = || {
            let all = pieces.iter().enumerate().flat_map(|(piece, entries)| (piece * PIECE..).zip(*entries));
            all.filter(|(_, entry)| entry.event.is_some())
                .map(|(number, entry)| (number as u32, (entry.key.lp() - idle.first) as usize))
        };
        // A counting sort, in which `ends` holds each LP's count, then its start, and at last its end.
        let (mut ends, mut total) = (vec![0u32; idle.lps.len()], 0);
        events().for_each(|(_, lp)| ends[lp] += 1);
        ends.iter_mut().for_each(|count| total += std::mem::replace(count, total));
        let mut numbers = vec![0; total as usize];
        for (number, lp) in events() {
            numbers[ends[lp] as usize] = number;
            ends[lp] += 1;
        }
        let mut sorted = Sorted { idle, pieces, numbers: Vec::new(), ends: Vec::new() };
        let (mut start, mut kept) = (0, 0);
        for end in &mut ends {
            let count = sorted.sort_and_cancel(&mut numbers[start..*end as usize]);
            numbers.copy_within(start..start + count, kept);
            kept += count;
            start = std::mem::replace(end, kept as u32) as usize;
        }
        (sorted.numbers, sorted.ends) = (numbers, ends);
        sorted
    }

    fn entry(&self, number: u32) -> Entry<M::Event> {
        self.pieces[number as usize / PIECE][number as usize % PIECE]
    }

    /// Sorts one LP's `numbers`, moves those that are not cancelled to the start, and gives how many they are.
    fn sort_and_cancel(&self, numbers: &mut [u32]) -> usize {
        numbers.sort_unstable_by_key(|&number| (self.entry(number).key, self.entry(number).origin));
        let identity = |number| {
            let Entry { key, origin, .. } = self.entry(number);
            (key, origin.min(origin.opposite()))
        };
        let (mut start, mut kept) = (0, 0);
        while let Some(&first) = numbers.get(start) {
            let end =
                start + numbers[start..].iter().take_while(|&&number| identity(number) == identity(first)).count();
            if self.entry(numbers[end - 1]).origin.is_anti() {
                let alike = numbers[start..end].to_vec();
                let mut left = alike.iter().map(|&number| self.entry(number)).collect();
                assert!(!annihilate(&mut left, 0), "an anti-message without its event");
                for entry in left {
                    numbers[kept] =
                        *alike.iter().find(|&&number| self.entry(number) == entry).expect("it equals itself");
                    kept += 1;
                }
            } else {
                numbers.copy_within(start..end, kept);
                kept += end - start;
            }
            start = end;
        }
        kept
    }

    pub fn by_lp(&self) -> impl Iterator<Item = (&Lp<M::State>, impl ExactSizeIterator<Item = Entry<M::Event>>)> {
        let ranges =
            [&0].into_iter().chain(&self.ends).zip(&self.ends).map(|(&start, &end)| start as usize..end as usize);
        self.idle.lps.iter().zip(ranges.map(|range| self.numbers[range].iter().map(|&number| self.entry(number))))
    }
}
