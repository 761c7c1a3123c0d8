//! The zero-delay events of one time and depth. They are many and short-lived, so only their numbers are sorted.

use super::Entry;
use crate::LpId;
use crate::time::Key;

pub struct Wave<E> {
    entries: Vec<Entry<E>>,
    /// The LP and the index of each entry that has not been taken, descending.
    order: Vec<u64>,
}

impl<E: Copy> Wave<E> {
    pub fn new() -> Self {
        Wave { entries: Vec::new(), order: Vec::new() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.order.len()
    }

    /// Takes all of `entries`, and leaves it empty. The wave must have been used up.
    #[inline]
    pub fn start(&mut self, entries: &mut Vec<Entry<E>>) {
        std::mem::swap(&mut self.entries, entries);
        entries.clear();
        let numbered = self.entries.iter().enumerate().rev();
        self.order.extend(numbered.map(|(index, entry)| u64::from(entry.key.lp()) << 32 | index as u64));
        self.order.sort_unstable_by(|a, b| b.cmp(a));
    }

    #[inline]
    pub fn front(&self) -> Key {
        self.order.last().map_or(Key::END, |&next| self.entries[next as u32 as usize].key)
    }

    /// The entry that comes `position` places from the end.
    #[inline]
    pub fn at(&self, position: usize) -> &Entry<E> {
        &self.entries[self.order[position] as u32 as usize]
    }

    /// Appends the entries of the front's LP, which is `lp`, in the order in which they came.
    #[inline]
    pub fn take(&mut self, lp: LpId, out: &mut Vec<Entry<E>>) {
        while let Some(next) = self.order.pop_if(|next| (*next >> 32) as LpId == lp) {
            out.push(self.entries[next as u32 as usize]);
        }
    }

    /// The number of entries of `key`, which is the front or before it.
    pub fn count(&self, key: Key) -> usize {
        let is_later = |next: &u64| (*next >> 32) as LpId > key.lp();
        if self.front() == key { self.order.len() - self.order.partition_point(is_later) } else { 0 }
    }

    /// The entries that have not been taken, in the memory that they are in.
    pub fn into_rest(mut self) -> Vec<Entry<E>> {
        let front = self.front();
        self.entries.retain(|entry| entry.key >= front);
        self.entries
    }

    pub fn take_all(&mut self, out: &mut Vec<Entry<E>>) {
        out.extend(self.order.drain(..).map(|next| self.entries[next as u32 as usize]));
    }
}
