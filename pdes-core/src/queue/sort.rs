//! Sorts a run. A comparison sort mispredicts every other branch, which costs more than a small event; so
//! entries are first put nearly in order by arithmetic on their times.

use super::Entry;
use crate::MAX_LPS;
use crate::time::{Key, Time};

/// Up to this many entries are ranked by comparing all pairs, in vector instructions.
const FEW: usize = 64;
/// With more than this many in one bin, the times are too bunched for bins to help.
const FULLEST_BIN: u32 = 12;
// The parts of a word that stands for an entry.
const INDEX_BITS: u32 = 13;
const LP_BITS: u32 = MAX_LPS.ilog2();
const TIME_BITS: u32 = u64::BITS - LP_BITS - INDEX_BITS;

#[derive(Default)]
pub struct Sorter {
    bins: Vec<u32>,
    /// For each entry its place in the unsorted list, in the lowest bits, and perhaps its key above them.
    order: Vec<u64>,
}

impl Sorter {
    /// Fills the empty `sorted` from `entries`, whose times span `range`, and leaves anything in `entries`.
    pub fn sort_descending<E: Copy>(
        &mut self,
        entries: &mut Vec<Entry<E>>,
        range: (Time, Time),
        sorted: &mut Vec<Entry<E>>,
    ) {
        let (earliest, latest) = range;
        // The time until `latest`, scaled down to at most `bits` bits.
        let scaled = |bits: u32| {
            let shift = (Time::BITS - (latest - earliest).leading_zeros()).saturating_sub(bits);
            move |entry: &Entry<E>| ((latest - entry.key.time) >> shift) as usize
        };
        let bins = (entries.len() * 2).next_power_of_two();
        if earliest < latest && (3..=FEW).contains(&entries.len()) {
            place_by_rank(entries, scaled(24), sorted);
        } else if earliest == latest
            || entries.len() < 3
            || !self.place_by_bin(entries, bins, scaled(bins.ilog2()), sorted)
        {
            return self.sort_by_comparing(entries, latest, sorted);
        }
        for mut index in 1..sorted.len() {
            while index > 0 && sorted[index - 1].key < sorted[index].key {
                sorted.swap(index - 1, index);
                index -= 1;
            }
        }
    }

    /// Where the keys fit into one word each, those words are sorted, and each entry is moved once.
    fn sort_by_comparing<E: Copy>(&mut self, entries: &mut Vec<Entry<E>>, latest: Time, sorted: &mut Vec<Entry<E>>) {
        let fits = |entry: &Entry<E>| entry.key.depth() == 0 && latest - entry.key.time < 1 << TIME_BITS;
        if !(3..=1 << INDEX_BITS).contains(&entries.len()) || !entries.iter().all(fits) {
            std::mem::swap(sorted, entries);
            return sorted.sort_unstable_by_key(|entry| std::cmp::Reverse(entry.key));
        }
        let rank = |key: Key| (latest - key.time) << LP_BITS | u64::from(MAX_LPS - 1 - key.lp());
        self.order.clear();
        self.order
            .extend(entries.iter().enumerate().map(|(index, entry)| rank(entry.key) << INDEX_BITS | index as u64));
        self.order.sort_unstable();
        sorted.extend(self.order.iter().map(|word| entries[(word % (1 << INDEX_BITS)) as usize]));
    }

    fn place_by_bin<E: Copy>(
        &mut self,
        entries: &[Entry<E>],
        bins: usize,
        bin_of: impl Fn(&Entry<E>) -> usize,
        placed: &mut Vec<Entry<E>>,
    ) -> bool {
        self.bins.clear();
        self.bins.resize(bins, 0);
        entries.iter().for_each(|entry| self.bins[bin_of(entry)] += 1);
        let (mut start, mut fullest) = (0, 0);
        for bin in &mut self.bins {
            fullest = fullest.max(*bin);
            start += std::mem::replace(bin, start);
        }
        if fullest > FULLEST_BIN {
            return false;
        }
        self.order.resize(entries.len(), 0);
        for (index, entry) in entries.iter().enumerate() {
            let place = &mut self.bins[bin_of(entry)];
            self.order[*place as usize] = index as u64;
            *place += 1;
        }
        placed.extend(self.order.iter().map(|&index| entries[index as usize]));
        true
    }
}

fn place_by_rank<E: Copy>(entries: &[Entry<E>], value_of: impl Fn(&Entry<E>) -> usize, placed: &mut Vec<Entry<E>>) {
    const LANES: usize = 8;
    let (mut values, mut order) = ([i32::MAX; FEW], [0u8; FEW]);
    // With the index in it, no value equals another.
    entries.iter().enumerate().for_each(|(index, entry)| values[index] = (value_of(entry) * FEW + index) as i32);
    for group in values.as_chunks::<LANES>().0.iter().take(entries.len().div_ceil(LANES)) {
        let mut ranks = [0i32; LANES];
        for &other in &values[..entries.len()] {
            (0..LANES).for_each(|lane| ranks[lane] += i32::from(other < group[lane]));
        }
        // Spare lanes rank last, and there are none if all places are in use.
        (0..LANES).for_each(|lane| order[ranks[lane] as usize % FEW] = (group[lane] as usize % FEW) as u8);
    }
    placed.extend(order[..entries.len()].iter().map(|&index| entries[usize::from(index)]));
}
