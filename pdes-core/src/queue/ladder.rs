//! The far future: unsorted buckets, by the highest digit in which a time differs from a base.
//!
//! Adding is constant time. An entry moves down a few rungs before it is taken, and bucket widths
//! follow the data, so there is nothing to tune.

use super::Entry;
use crate::allowance::Allowance;
use crate::raw::prefetch;
use crate::time::Time;

const DIGIT_BITS: u32 = 6;
const DIGITS: usize = 1 << DIGIT_BITS;
const RUNGS: usize = Time::BITS.div_ceil(DIGIT_BITS) as usize;
/// Entries in a page. Buckets are made of pages from one pool, so nothing is copied when a bucket grows, and
/// memory follows the number of entries.
const PAGE: usize = 40;

type Page<E> = Vec<Entry<E>>;

struct Bucket<E> {
    open: Page<E>,
    earliest: Time,
    latest: Time,
    full: Vec<Page<E>>,
}

pub struct Ladder<E> {
    /// No entry is earlier.
    base: Time,
    len: usize,
    /// For each rung, a bit for each bucket that holds entries.
    occupied: [u64; RUNGS],
    /// Allocated with the first entry.
    buckets: Vec<Bucket<E>>,
    /// Empty pages, reused newest first because they are still in the cache.
    spare: Vec<Page<E>>,
    /// Lists of entries of any time. A run that pauses for want of memory has none to copy them into buckets.
    aside: Vec<Vec<Entry<E>>>,
}

#[inline]
fn rung_of(time: Time, base: Time) -> usize {
    (((time ^ base) | 1).ilog2() / DIGIT_BITS) as usize
}

impl<E: Copy> Ladder<E> {
    pub fn new() -> Self {
        Ladder { base: 0, len: 0, occupied: [0; RUNGS], buckets: Vec::new(), spare: Vec::new(), aside: Vec::new() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn base(&self) -> Time {
        self.base
    }

    /// Adds `entries` without a copy. None is taken before [`Ladder::settle`].
    pub fn set_aside(&mut self, entries: Vec<Entry<E>>) {
        self.len += entries.len();
        self.aside.extend((!entries.is_empty()).then_some(entries));
    }

    /// Moves what was set aside into the buckets.
    pub fn settle(&mut self) {
        for entries in std::mem::take(&mut self.aside) {
            self.len -= entries.len();
            self.reach_back_to(entries.iter().map(|entry| entry.key.time).fold(Time::MAX, Time::min));
            self.extend(&entries);
        }
    }

    pub fn extend(&mut self, entries: &[Entry<E>]) {
        if self.buckets.is_empty() && !entries.is_empty() {
            let empty = || Bucket { open: Vec::new(), earliest: Time::MAX, latest: 0, full: Vec::new() };
            self.buckets.resize_with(RUNGS * DIGITS, empty);
        }
        for entry in entries {
            let time = entry.key.time;
            debug_assert!(time >= self.base);
            let rung = rung_of(time, self.base);
            let digit = (time >> (rung as u32 * DIGIT_BITS)) as usize % DIGITS;
            let bucket = &mut self.buckets[rung * DIGITS + digit];
            if bucket.open.len() == bucket.open.capacity() {
                bucket.turn_page(&mut self.spare);
            }
            bucket.open.push(*entry);
            (bucket.earliest, bucket.latest) = (bucket.earliest.min(time), bucket.latest.max(time));
            self.occupied[rung] |= 1 << digit;
        }
        self.len += entries.len();
    }

    /// Moves the earliest entries to the empty `out`: about `wanted`, or all if they share one time.
    /// Gives their earliest and latest time. It moves none if `allowance` has no room for them.
    pub fn take_earliest(&mut self, wanted: usize, out: &mut Vec<Entry<E>>, allowance: &mut Allowance) -> (Time, Time) {
        let mut range = (Time::MAX, 0);
        while let Some(rung) = self.occupied.iter().position(|&digits| digits != 0) {
            let bucket = &self.buckets[rung * DIGITS + self.occupied[rung].trailing_zeros() as usize];
            let count = bucket.full.len() * PAGE + bucket.open.len();
            let fits = out.len() + count <= if out.is_empty() { 2 * wanted } else { wanted };
            if !fits && !out.is_empty() {
                break;
            }
            if !fits && bucket.earliest == bucket.latest && count > out.capacity() {
                // With some to spare, a straggler does not double the list.
                let capacity = count + count / 8;
                if !allowance.claim(capacity * size_of::<Entry<E>>()) {
                    break;
                }
                *out = Vec::with_capacity(capacity);
            }
            self.base = bucket.earliest;
            if fits || bucket.earliest == bucket.latest {
                range = (range.0.min(bucket.earliest), bucket.latest);
                self.empty_first_of(rung, |_, page| out.extend_from_slice(page));
            } else {
                self.empty_first_of(rung, Ladder::extend);
            }
        }
        range
    }

    /// Every entry, in no order. Memory is freed as they are taken.
    pub fn into_entries(self) -> impl Iterator<Item = Entry<E>> {
        let pages = self.buckets.into_iter().flat_map(|bucket| bucket.full.into_iter().chain([bucket.open]));
        pages.chain(self.aside).flatten()
    }

    /// Every entry, in no order, in the lists that hold them.
    pub fn lists(&self) -> impl Iterator<Item = &[Entry<E>]> {
        let pages = self.buckets.iter().flat_map(|bucket| bucket.full.iter().chain([&bucket.open]));
        pages.chain(&self.aside).map(Vec::as_slice)
    }

    /// Makes room for entries as early as `time`.
    pub fn reach_back_to(&mut self, time: Time) {
        if time >= self.base {
            return;
        }
        let differing = rung_of(time, self.base);
        self.base = time;
        for rung in 0..differing {
            while self.occupied[rung] != 0 {
                self.empty_first_of(rung, Ladder::extend);
            }
        }
    }

    /// Gives the pages of a rung's first bucket to `take`, which must not put anything back into that bucket.
    #[inline]
    fn empty_first_of(&mut self, rung: usize, mut take: impl FnMut(&mut Self, &[Entry<E>])) {
        let index = rung * DIGITS + self.occupied[rung].trailing_zeros() as usize;
        self.occupied[rung] &= self.occupied[rung] - 1;
        let bucket = &mut self.buckets[index];
        (bucket.earliest, bucket.latest) = (Time::MAX, 0);
        let mut next = Some(std::mem::take(&mut bucket.open));
        while let Some(mut page) = next {
            next = self.buckets[index].full.pop();
            next.iter().flatten().for_each(|entry| prefetch(&entry.key));
            self.len -= page.len();
            take(self, &page);
            page.clear();
            self.spare.push(page);
        }
    }
}

impl<E> Bucket<E> {
    #[inline]
    fn turn_page(&mut self, spare: &mut Vec<Page<E>>) {
        let page = std::mem::replace(&mut self.open, spare.pop().unwrap_or_else(|| Vec::with_capacity(PAGE)));
        if !page.is_empty() {
            self.full.push(page);
        }
    }
}
