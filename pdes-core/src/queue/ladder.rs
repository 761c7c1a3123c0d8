//! The far future: unsorted buckets, by the highest digit in which a time differs from a base.
//!
//! Adding is constant time. An entry moves down a few rungs before it is taken, and bucket widths
//! follow the data, so there is nothing to tune.

use super::Entry;
use crate::allowance::Allowance;
use crate::raw::prefetch;
use crate::time::{Key, Time};

const DIGIT_BITS: u32 = 6;
const DIGITS: usize = 1 << DIGIT_BITS;
const RUNGS: usize = Time::BITS.div_ceil(DIGIT_BITS) as usize;
/// Entries in a page. Buckets are made of pages from one pool, so nothing is copied when a bucket grows, and
/// memory follows the number of entries.
const PAGE: usize = 40;

/// More entries of one instant than this are a crowd, which is sorted a part at a time. One list for them all would take
/// as much memory again as their pages.
pub const CROWD: usize = if cfg!(test) { 24 } else { 8192 };

/// The entries of one instant, by the rest of their keys. That stands for time in all that is said here.
pub type Crowd<E> = Ladder<E, false>;

type Page<E> = Vec<Entry<E>>;

struct Bucket<E> {
    open: Page<E>,
    earliest: Time,
    latest: Time,
    full: Vec<Page<E>>,
}

pub struct Ladder<E, const BY_TIME: bool = true> {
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
    /// Takes back what is left of a `crowd`. It takes no memory.
    pub fn rejoin(&mut self, crowd: &mut Crowd<E>) {
        while let Some(rung) = crowd.first_rung() {
            crowd.empty_first_of(rung, |crowd, page| {
                self.spare.append(&mut crowd.spare);
                self.reach_back_to(page[0].key.time);
                self.extend(page);
            });
        }
        self.spare.append(&mut crowd.spare);
    }

    /// Moves the earliest entries to the empty `out`, as [`Ladder::take_first`] does. If they are a crowd, those are the
    /// first few, and the others go to `crowd`. While that holds any, they are the earliest.
    pub fn take_earliest(
        &mut self,
        wanted: usize,
        (out, crowd): (&mut Vec<Entry<E>>, &mut Crowd<E>),
        allowance: &mut Allowance,
    ) -> (Time, Time) {
        if crowd.len == 0 {
            let range = self.take_first(wanted, out, allowance);
            let Some(rung) = self.first_rung().filter(|_| out.is_empty() && !allowance.is_spent) else { return range };
            crowd.base = 0;
            self.empty_first_of(rung, |ladder, page| {
                crowd.spare.extend(ladder.spare.pop());
                crowd.extend(page);
            });
        }
        // The two share their spare pages, which only the ladder keeps.
        self.spare.append(&mut crowd.spare);
        std::mem::swap(&mut self.spare, &mut crowd.spare);
        crowd.take_first(CROWD / 8, out, allowance);
        std::mem::swap(&mut self.spare, &mut crowd.spare);
        out.first().map_or((Time::MAX, 0), |entry| (entry.key.time, entry.key.time))
    }
}

impl<E: Copy> Crowd<E> {
    /// The least key, or [`Key::END`].
    pub fn front(&self) -> Key {
        let first = self.first_rung().map(|rung| self.first_of(rung));
        first.map_or(Key::END, |bucket| Key { depth_and_lp: bucket.earliest, ..bucket.open[0].key })
    }
}

impl<E: Copy, const BY_TIME: bool> Ladder<E, BY_TIME> {
    #[inline(always)]
    fn time_of(entry: &Entry<E>) -> Time {
        if BY_TIME { entry.key.time } else { entry.key.depth_and_lp }
    }

    #[inline(always)]
    fn first_rung(&self) -> Option<usize> {
        self.occupied.iter().position(|&digits| digits != 0)
    }

    #[inline(always)]
    fn first_of(&self, rung: usize) -> &Bucket<E> {
        &self.buckets[rung * DIGITS + self.occupied[rung].trailing_zeros() as usize]
    }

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
            self.reach_back_to(entries.iter().map(Self::time_of).fold(Time::MAX, Time::min));
            self.extend(&entries);
        }
    }

    pub fn extend(&mut self, entries: &[Entry<E>]) {
        if self.buckets.is_empty() && !entries.is_empty() {
            let empty = || Bucket { open: Vec::new(), earliest: Time::MAX, latest: 0, full: Vec::new() };
            self.buckets.resize_with(RUNGS * DIGITS, empty);
        }
        for entry in entries {
            let time = Self::time_of(entry);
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
    /// Gives their earliest and latest time. It moves none if they are a crowd, or `allowance` has no room for them.
    fn take_first(&mut self, wanted: usize, out: &mut Vec<Entry<E>>, allowance: &mut Allowance) -> (Time, Time) {
        let mut range = (Time::MAX, 0);
        while let Some(rung) = self.first_rung() {
            let bucket = self.first_of(rung);
            let count = bucket.full.len() * PAGE + bucket.open.len();
            let fits = out.len() + count <= if out.is_empty() { 2 * wanted } else { wanted };
            if !fits && !out.is_empty() {
                break;
            }
            if !fits && bucket.earliest == bucket.latest && BY_TIME && count > CROWD {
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
            let (earliest, latest) = (bucket.earliest, bucket.latest);
            self.base = earliest;
            if fits || earliest == latest {
                range = (range.0.min(earliest), latest);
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
