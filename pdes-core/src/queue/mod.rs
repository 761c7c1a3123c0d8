//! A worker's pending entries, in key order.
//!
//! Entries before a horizon are kept sorted; the rest wait in a [`Ladder`]. Zero-delay events, which are
//! most events of a network model, collect in a wave that is sorted once, when its turn comes.

mod entry;
mod ladder;
mod sort;
mod wave;

use std::cmp::Ordering;
use std::collections::BinaryHeap;

pub use entry::{Entry, Origin, annihilate};
use ladder::Crowd;
pub use ladder::Ladder;
use sort::Sorter;
use wave::Wave;

use crate::LpId;
use crate::allowance::Allowance;
use crate::time::{Key, Time};

/// Bounds on the entries that are sorted at a time. In between it is a sixteenth of the queue, so that
/// few new entries fall before the horizon.
const RUN_LENGTH: std::ops::RangeInclusive<usize> = 16..=1024;
/// A new entry goes straight into the run if no more than this many come before it.
const INSERTION_DEPTH: usize = 32;
/// `late` may always hold this many.
const LATE_LENGTH: usize = 64;
const STAGE_LENGTH: usize = 128;
/// About as many cache misses as a core can have under way.
const PREVIEW_LENGTH: usize = 12;

pub struct Queue<E> {
    /// `run`, `crowd`, `late` and the waves hold what is earlier than this; `ladder` holds the rest.
    horizon: Time,
    /// In descending order.
    run: Vec<Entry<E>>,
    /// The rest of the instant of which `run` holds a part.
    crowd: Crowd<E>,
    /// What came after `run` was sorted, and lies too deep in it to be inserted.
    late: BinaryHeap<Earliest<E>>,
    wave: Wave<E>,
    /// The least key in `late` and `wave`.
    side_front: Key,
    /// How many entries, from the far end of each, have not been previewed.
    run_unseen: usize,
    wave_unseen: usize,
    /// The zero-delay events sent by the steps of one wave, and the first key of their own.
    next_wave: Vec<Entry<E>>,
    next_wave_key: Key,
    /// The lesser of that and the front of `crowd`. Before it, the front is in `run`, `late` or `wave`.
    unsorted_front: Key,
    /// New entries. Placing one needs its time, which the sender has only just worked out; in a batch the
    /// processor does not have to wait for that.
    staged: Vec<Entry<E>>,
    staged_earliest: Time,
    ladder: Ladder<E>,
    unsorted: Vec<Entry<E>>,
    sorter: Sorter,
    reminders: usize,
}

impl<E: Copy> Queue<E> {
    /// A queue of the entries in `ladder`.
    pub fn new(mut ladder: Ladder<E>) -> Self {
        ladder.settle();
        Queue {
            horizon: ladder.base(),
            run: Vec::new(),
            crowd: Crowd::new(),
            late: BinaryHeap::new(),
            wave: Wave::new(),
            side_front: Key::END,
            run_unseen: 0,
            wave_unseen: 0,
            next_wave: Vec::new(),
            next_wave_key: Key::END,
            unsorted_front: Key::END,
            staged: Vec::new(),
            staged_earliest: Time::MAX,
            ladder,
            unsorted: Vec::new(),
            sorter: Sorter::default(),
            reminders: 0,
        }
    }

    /// Adds an entry of any key, also one before those already taken.
    #[inline(always)]
    pub fn push(&mut self, entry: Entry<E>) {
        self.lane_for(entry.key).push(entry);
    }

    /// Adds `entries` without a copy, for a worker that will take no more.
    pub fn set_aside(&mut self, entries: Vec<Entry<E>>) {
        self.ladder.set_aside(entries);
    }

    /// How long the lists are that a step sends to.
    pub fn lane_lengths(&self) -> (usize, usize) {
        (self.staged.len(), self.next_wave.len())
    }

    /// Forgets what a step has sent since [`Queue::lane_lengths`].
    pub fn cut_lanes(&mut self, (staged, next_wave): (usize, usize)) {
        self.staged.truncate(staged);
        self.next_wave.truncate(next_wave);
    }

    /// Adds a reminder to look at an LP's timer.
    #[inline(always)]
    pub fn push_reminder(&mut self, lp: LpId, time: Time) {
        self.reminders += 1;
        self.push(Entry::reminder(lp, time));
    }

    /// The reminders that have been added and not taken.
    #[inline(always)]
    pub fn reminders(&self) -> usize {
        self.reminders
    }

    /// Removes all reminders, and gives the number of entries left.
    pub fn drop_reminders(&mut self) -> usize {
        let entries = std::mem::replace(self, Queue::new(Ladder::new())).into_ladder().into_entries();
        entries.filter(|entry| entry.event.is_some()).for_each(|entry| self.ladder.extend(&[entry]));
        self.ladder.len()
    }

    /// Where to push an entry of `key`. Handing the list out lets the caller build the entry in place.
    #[inline(always)]
    pub fn lane_for(&mut self, key: Key) -> &mut Vec<Entry<E>> {
        self.staged_earliest = self.staged_earliest.min(key.time);
        &mut self.staged
    }

    /// Likewise, for a zero-delay event that the step just taken sends.
    #[inline(always)]
    pub fn lane_for_immediate(&mut self, key: Key) -> &mut Vec<Entry<E>> {
        if self.next_wave_key != key.wave() {
            if !self.next_wave.is_empty() || key.time >= self.horizon {
                return self.lane_for(key);
            }
            self.next_wave_key = key.wave();
            self.unsorted_front = self.unsorted_front.min(key.wave());
        }
        &mut self.next_wave
    }

    /// Moves the staged entries to where they belong.
    #[inline(never)]
    fn unstage(&mut self) {
        if std::mem::replace(&mut self.staged_earliest, Time::MAX) < self.horizon {
            for index in (0..self.staged.len()).rev() {
                if self.staged[index].key.time < self.horizon {
                    let entry = self.staged.swap_remove(index);
                    self.insert_sorted(entry);
                }
            }
        }
        self.ladder.extend(&self.staged);
        self.staged.clear();
    }

    #[inline]
    fn insert_sorted(&mut self, entry: Entry<E>) {
        let mut index = self.run.len();
        if index.checked_sub(INSERTION_DEPTH).is_some_and(|deepest| self.run[deepest].key < entry.key) {
            self.side_front = self.side_front.min(entry.key);
            return self.late.push(Earliest(entry));
        }
        self.run.push(entry);
        let run = &mut self.run[..];
        while index > 0 && run[index - 1].key < entry.key {
            run[index] = run[index - 1];
            index -= 1;
        }
        run[index] = entry;
    }

    /// Like [`Queue::unstage`], if `allowance` has room.
    #[inline(always)]
    pub fn unstage_within(&mut self, allowance: &mut Allowance) -> bool {
        let may_double = self.late.len() + self.staged.len() > self.late.capacity();
        let moved = self.staged.len() + if may_double { self.late.len() } else { 0 };
        let has_room = allowance.claim(moved * size_of::<Entry<E>>());
        if has_room {
            self.unstage();
            allowance.note_list(self.near());
        }
        has_room
    }

    /// The least key, or [`Key::END`]. Once `allowance` is spent, the answer means nothing.
    #[inline(always)]
    pub fn front(&mut self, allowance: &mut Allowance) -> Key {
        if (self.staged_earliest < self.horizon || self.staged.len() >= STAGE_LENGTH) && !self.unstage_within(allowance)
        {
            return Key::END;
        }
        let front = self.sorted_front();
        if self.unsorted_front <= front || self.late.len() > LATE_LENGTH { self.reorganise(allowance) } else { front }
    }

    /// The entries that are about to have their turn. Those of the front are among them.
    #[inline(always)]
    pub fn near(&self) -> usize {
        self.run.len() + self.wave.len() + self.next_wave.len() + self.late.len()
    }

    /// The number of entries of `key`, which is the front, or somewhat more.
    pub fn count(&self, key: Key) -> usize {
        let late = if self.late.peek().is_some_and(|entry| entry.0.key == key) { self.late.len() } else { 0 };
        self.run.len() - self.run.partition_point(|entry| entry.key > key) + self.wave.count(key) + late
    }

    /// Once for each entry, shortly before its turn, calls `look` on it in each of `rounds`, with a few others.
    #[inline(always)]
    pub fn preview(&mut self, rounds: u8, mut look: impl FnMut(u8, &Entry<E>)) {
        if self.wave_unseen > 0 && self.wave_unseen >= self.wave.len() {
            let batch = self.wave.len().saturating_sub(PREVIEW_LENGTH)..self.wave.len();
            self.wave_unseen = batch.start;
            (0..rounds).for_each(|round| batch.clone().for_each(|position| look(round, self.wave.at(position))));
        }
        if self.run_unseen > 0 && self.run_unseen + 4 >= self.run.len() {
            let end = self.run_unseen.min(self.run.len());
            self.run_unseen = end.saturating_sub(PREVIEW_LENGTH);
            let batch = &self.run[self.run_unseen..end];
            (0..rounds).for_each(|round| batch.iter().rev().for_each(|entry| look(round, entry)));
        }
    }

    /// Whether `key`, which is the front, is seen at a glance to have more than `count` entries.
    #[inline(always)]
    pub fn has_more_than(&self, count: usize, key: Key) -> bool {
        let beyond = |len: usize| len.checked_sub(count + 1);
        beyond(self.wave.len()).is_some_and(|position| self.wave.at(position).key == key)
            || beyond(self.run.len()).is_some_and(|position| self.run[position].key == key)
    }

    /// Whether `key`, which is the front, is seen at a glance to have one event and no other entry. Most steps are so.
    #[inline(always)]
    pub fn is_lone(&self, key: Key) -> bool {
        let [.., next, first] = &self.run[..] else { return false };
        self.side_front > key && next.key > key && first.event.is_some() && !first.origin.is_anti()
    }

    /// Appends the event of a front that [is lone](Queue::is_lone).
    #[inline(always)]
    pub fn take_lone(&mut self, events: &mut Vec<Entry<E>>) {
        let rest = self.run.len() - 1;
        events.extend_from_slice(&self.run[rest..=rest]);
        self.run.truncate(rest);
    }

    /// Appends the events of `key`, which is the front, by origin. Reminders are dropped.
    #[inline(always)]
    pub fn take(&mut self, key: Key, events: &mut Vec<Entry<E>>) {
        let start = events.len();
        if self.side_front == key {
            self.take_from_side(key, events);
        }
        while let Some(entry) = self.run.last().filter(|entry| entry.key == key) {
            if entry.event.is_some() {
                events.push(*entry);
            } else {
                self.reminders = self.reminders.saturating_sub(1);
            }
            self.run.pop();
        }
        if events.len() > start + 1 && !events[start..].is_sorted_by_key(|entry| entry.origin) {
            events[start..].sort_unstable_by_key(|entry| entry.origin);
        }
    }

    #[inline]
    fn take_from_side(&mut self, key: Key, events: &mut Vec<Entry<E>>) {
        if self.wave.front() == key {
            self.wave.take(key.lp(), events);
        }
        while self.late.peek().is_some_and(|entry| entry.0.key == key) {
            match self.late.pop() {
                Some(Earliest(entry)) if entry.event.is_some() => events.push(entry),
                _ => self.reminders = self.reminders.saturating_sub(1),
            }
        }
        self.side_changed();
    }

    #[inline]
    fn side_changed(&mut self) {
        self.side_front = self.late.peek().map_or(self.wave.front(), |entry| self.wave.front().min(entry.0.key));
    }

    /// Every entry. It takes no memory.
    pub fn into_ladder(mut self) -> Ladder<E> {
        self.ladder.rejoin(&mut self.crowd);
        let late = self.late.into_vec().into_iter().map(|entry| entry.0).collect();
        for entries in [self.run, self.wave.into_rest(), self.next_wave, self.staged, late] {
            self.ladder.set_aside(entries);
        }
        self.ladder
    }

    /// Takes all that is not in pages.
    fn take_near(&mut self) -> Vec<Entry<E>> {
        let mut entries = std::mem::take(&mut self.run);
        self.wave.take_all(&mut entries);
        entries.append(&mut self.next_wave);
        entries.append(&mut self.staged);
        (self.next_wave_key, self.side_front) = (Key::END, Key::END);
        entries.extend(self.late.drain().map(|entry| entry.0));
        entries
    }

    #[inline(always)]
    fn sorted_front(&self) -> Key {
        self.run.last().map_or(self.side_front, |entry| entry.key.min(self.side_front))
    }

    fn reorganise(&mut self, allowance: &mut Allowance) -> Key {
        // The horizon can be far ahead, and then `late` takes everything. The bound pays for the move.
        let sorted = self.run.len() + self.crowd.len() + self.wave.len() + self.next_wave.len();
        if self.late.len() > LATE_LENGTH + sorted + self.ladder.len() / 16 {
            // They pass through a list that doubles, into the ladder.
            if !allowance.claim(3 * self.near() * size_of::<Entry<E>>()) {
                return Key::END;
            }
            self.retract_horizon();
        }
        if self.crowd.len() > 0 && self.crowd.front() <= self.sorted_front() {
            // What has joined the run comes no earlier than the crowd's front, and is a few dozen at most.
            self.late.extend(self.run.drain(..).map(Earliest));
            self.side_changed();
            self.refill(allowance);
        }
        if self.next_wave_key <= self.sorted_front() {
            if self.next_wave.is_empty() {
                if self.sorted_front() == Key::END {
                    self.refill(allowance);
                }
            } else if self.wave.len() == 0 {
                self.wave.start(&mut self.next_wave);
                self.wave_unseen = self.wave.len();
            } else if allowance.claim((self.late.len() + self.next_wave.len()) * size_of::<Entry<E>>()) {
                self.late.extend(self.next_wave.drain(..).map(Earliest));
            } else {
                return Key::END;
            }
            self.next_wave_key = Key::END;
            self.side_changed();
        }
        self.unsorted_front =
            if self.crowd.len() > 0 { self.crowd.front().min(self.next_wave_key) } else { self.next_wave_key };
        allowance.note_list(self.near());
        self.sorted_front()
    }

    fn retract_horizon(&mut self) {
        let entries = self.take_near();
        self.horizon = entries.iter().map(|entry| entry.key.time).fold(self.horizon, Time::min);
        self.horizon = self.horizon.min(self.crowd.front().time);
        self.ladder.reach_back_to(self.horizon);
        self.ladder.rejoin(&mut self.crowd);
        self.ladder.extend(&entries);
    }

    fn refill(&mut self, allowance: &mut Allowance) {
        self.unstage();
        let wanted = (self.ladder.len() / 16).clamp(*RUN_LENGTH.start(), *RUN_LENGTH.end());
        self.unsorted.clear();
        // Millions of entries may share a key, and one list of that size is enough.
        if self.run.capacity() > 2 * self.unsorted.capacity() {
            std::mem::swap(&mut self.run, &mut self.unsorted);
        }
        let (earliest, latest) = self.ladder.take_earliest(wanted, (&mut self.unsorted, &mut self.crowd), allowance);
        if !self.unsorted.is_empty() {
            self.sorter.sort_descending(&mut self.unsorted, (earliest, latest), &mut self.run);
            self.run_unseen = self.run.len();
            self.horizon = latest.saturating_add(1);
        }
    }
}

/// Makes the standard heap give the least key first.
struct Earliest<E>(Entry<E>);

impl<E> Ord for Earliest<E> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.key.cmp(&self.0.key)
    }
}

impl<E> PartialOrd for Earliest<E> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<E> PartialEq for Earliest<E> {
    fn eq(&self, other: &Self) -> bool {
        self.0.key == other.0.key
    }
}

impl<E> Eq for Earliest<E> {}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn steps_come_out_in_key_order_with_any_spread_of_times_and_stragglers() {
        for seed in 0..60 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut queue, mut plain) = (Queue::new(Ladder::new()), BTreeMap::<Key, Vec<u64>>::new());
            let (spread, burst, lps) = (random.u32(0..44) >> (seed % 2 * 3), random.u32(2..600), 4 << (seed % 3 * 6));
            let (mut now, mut serial) = (Key::new(1 << 50, 0, 0), 0);
            for _ in 0..3000 {
                for _ in 0..if random.u8(..100) == 0 { burst } else { random.u32(..3) } {
                    let bits = random.u32(..=spread);
                    let (delay, lp) = (random.u64(..1 << bits), random.u32(..lps));
                    let key = match random.u8(..40) {
                        0 => Key::new(now.time - delay, random.u32(..3), lp),
                        1..15 => Key::new(now.time, now.depth() + 1, lp),
                        _ => Key::new(now.time + delay, 0, lp),
                    };
                    serial += 1;
                    let entry = Entry { key, origin: Origin::new(0, serial), event: Some(serial) };
                    if key.depth() > 0 {
                        queue.lane_for_immediate(key).push(entry)
                    } else {
                        queue.push(entry)
                    }
                    plain.entry(key).or_default().push(serial);
                }
                let Some((key, expected)) = plain.pop_first() else {
                    assert_eq!(queue.front(&mut Allowance::default()), Key::END);
                    continue;
                };
                assert_eq!(queue.front(&mut Allowance::default()), key, "seed {seed}");
                assert!(queue.count(key) >= expected.len(), "seed {seed}");
                let mut events = Vec::new();
                queue.take(key, &mut events);
                assert!(events.iter().filter_map(|entry| entry.event).eq(expected), "seed {seed}");
                now = key;
            }
        }
    }
}
