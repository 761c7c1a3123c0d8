//! An LP's memory: an allocator over words, with a journal of the words that a step overwrites.

use std::marker::PhantomData;
use std::ops::{Deref, Index, IndexMut};

use bytemuck::{Pod, Zeroable};

use crate::allowance::Allowance;
use crate::raw::{prefetch, try_append, view, view_mut, words_of};

/// Blocks of up to this many words are kept by even size, larger ones by power of two.
const SMALL_WORDS: usize = 32;
const LEAST_WORDS: usize = 112;
const SIZE_CLASSES: usize = SMALL_WORDS / 2 + 27;
/// A guarded step's journal gives way to a copy of the arena once it has this many words, and an eighth of the arena's.
const LONG_JOURNAL: usize = if cfg!(test) { 8 } else { 1 << 16 };

/// The start of an arena: the end of its used part, then the first free block of each size class.
type Header = [u32; 1 + SIZE_CLASSES];

/// The header's entry that lists free blocks for `words`, and the size of those blocks.
#[inline]
fn size_class(words: usize) -> (usize, usize) {
    if words <= SMALL_WORDS {
        return (words.div_ceil(2), words.next_multiple_of(2));
    }
    let rounded = words.next_power_of_two();
    (SMALL_WORDS / 2 + (rounded / SMALL_WORDS).ilog2() as usize, rounded)
}

/// The size of an arena that holds `words`: 5 or 7 times a power of two. An allocator lays equal sizes end to end, and at
/// a rounder stride the first lines of all arenas, which are the busiest, would compete for a few sets of the cache.
fn room_for(words: usize) -> usize {
    let words = words.max(LEAST_WORDS);
    let eighth = words.next_power_of_two() / 8;
    [5, 7, 10].map(|eighths| eighths * eighth).into_iter().find(|&room| room >= words).expect("8 eighths hold it")
}

/// A `T` in an LP's arena. The zeroed pointer is null, and the bits of one that the arena gives are an even number.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Ptr<T>(u32, PhantomData<T>);

impl<T> Ptr<T> {
    /// Points to nothing.
    pub const NULL: Self = Ptr(0, PhantomData);

    /// The pointer, unless it is null.
    #[inline]
    pub fn non_null(self) -> Option<Self> {
        (self.0 != 0).then_some(self)
    }

    /// The array of `len` items that starts `skip` words into this item's [tail](Arena::alloc_with_tail).
    #[inline]
    pub fn tail<U>(self, skip: u32, len: u32) -> Array<U> {
        Array([self.0 + words_of::<T>() as u32 + skip, len], PhantomData)
    }

    /// Whether it points to nothing.
    #[inline]
    pub fn is_null(self) -> bool {
        self.0 == 0
    }
}

impl<T> PartialEq for Ptr<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

/// A fixed number of `T` in an LP's arena. The zeroed array is empty.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Array<T>([u32; 2], PhantomData<T>);

impl<T: Pod> Array<T> {
    /// The number of items.
    #[inline]
    pub fn len(self) -> u32 {
        self.0[1]
    }

    /// The words that `len` items take.
    #[inline]
    pub const fn words(len: u32) -> u32 {
        len * words_of::<T>() as u32
    }

    /// Whether it has no item.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The item at `index`.
    #[inline]
    pub fn at(self, index: u32) -> Ptr<T> {
        assert!(index < self.len(), "an index past the end of an array");
        Ptr(self.0[0] + index * words_of::<T>() as u32, PhantomData)
    }

    /// Every item, in order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Ptr<T>> {
        (0..self.len()).map(move |index| self.at(index))
    }
}

/// The contents of an arena, for reading.
#[derive(Clone, Default)]
pub struct Memory(Box<[u64]>);

impl<T: Pod> Index<Ptr<T>> for Memory {
    type Output = T;

    #[inline(always)]
    fn index(&self, ptr: Ptr<T>) -> &T {
        debug_assert!(!ptr.is_null());
        view(&self.0, ptr.0)
    }
}

impl Memory {
    /// Starts to load an item that will soon be used.
    #[inline(always)]
    pub fn prefetch<T>(&self, ptr: Ptr<T>) {
        prefetch(self.0.as_ptr().wrapping_add(ptr.0 as usize).cast::<T>());
    }

    /// Like [`prefetch`](Self::prefetch), for an item that is likely to lie in two cache lines.
    #[inline(always)]
    pub fn prefetch_whole<T>(&self, ptr: Ptr<T>) {
        let start = self.0.as_ptr().wrapping_add(ptr.0 as usize);
        prefetch(start);
        prefetch(start.wrapping_add(size_of::<T>().saturating_sub(1) / size_of::<u64>()));
    }

    /// Starts to load what allocating and freeing small items will need.
    #[inline(always)]
    pub fn prefetch_free_lists(&self) {
        prefetch(self.0.as_ptr());
    }

    /// After [`prefetch_free_lists`](Self::prefetch_free_lists), starts to load the block that the next `T` will get.
    #[inline(always)]
    pub fn prefetch_next_block<T: Pod>(&self) {
        let (list, _) = size_class(words_of::<T>());
        let block = match self.header(list) {
            0 => self.header(0),
            free => free,
        };
        self.prefetch_whole(Ptr::<T>(block, PhantomData));
    }

    /// Entry `index` of the header.
    #[inline(always)]
    fn header(&self, index: usize) -> u32 {
        self.0.get(index / 2).map_or(0, |word| bytemuck::cast_ref::<u64, [u32; 2]>(word)[index % 2])
    }

    #[inline(always)]
    fn unjournalled<T: Pod>(&mut self, ptr: Ptr<T>) -> &mut T {
        debug_assert!(!ptr.is_null());
        view_mut(&mut self.0, ptr.0)
    }

    /// What it takes.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.0)
    }

    /// All that is in use, or free for use again.
    pub(crate) fn used_words(&self) -> &[u64] {
        &self.0[..self.0.first().map_or(0, |&word| bytemuck::cast::<u64, [u32; 2]>(word)[0] as usize)]
    }

    /// From the bytes of [`Memory::used_words`].
    pub(crate) fn from_bytes(bytes: &[u8]) -> Memory {
        let mut words = vec![0; if bytes.is_empty() { 0 } else { room_for(bytes.len().div_ceil(size_of::<u64>())) }];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Memory(words.into())
    }

    /// Takes back the writes that `journal` records, last first. Those beyond the end are of items that came later.
    pub(crate) fn undo(&mut self, mut journal: &[u64]) {
        while let Some((&place, earlier)) = journal.split_last() {
            let (start, count) = ((place >> 32) as usize, place as u32 as usize);
            let (earlier, old) = earlier.split_at(earlier.len() - count.max(1));
            journal = earlier;
            if start >= self.0.len() {
                continue;
            } else if count == 0 {
                let [half, value] = bytemuck::cast::<u64, [u32; 2]>(old[0]);
                bytemuck::cast_mut::<u64, [u32; 2]>(&mut self.0[start])[half as usize] = value;
            } else {
                self.0[start..start + count].copy_from_slice(old);
            }
        }
    }
}

/// An LP's growable state, up to 32 GiB. Read with `arena[ptr]`; write with `arena[ptr]`, which saves the
/// whole item, or with [`Arena::field`], which saves less.
#[derive(Clone, Default)]
pub struct Arena {
    pub(crate) memory: Memory,
    /// Old words, each run followed by its start and length; a length of 0 follows a half-word with its
    /// number. Kept only while `journalling`.
    pub(crate) journal: Vec<u64>,
    pub(crate) journalling: bool,
    pub(crate) allowance: Allowance,
    guard: Guard,
}

/// The way back from a step that may be refused memory. Its journal could grow with all that the step does, which a copy
/// of the arena does not.
#[derive(Clone, Default)]
enum Guard {
    #[default]
    None,
    /// With the words that were in use before the step.
    Journal(usize),
    Copy(Memory),
}

impl Arena {
    /// Keeps a way back from the next step, which is one of `memory`. Gives the journal that was being kept.
    pub(crate) fn guard(&mut self, memory: &Memory) -> Vec<u64> {
        self.guard = Guard::Journal(memory.used_words().len());
        (self.journalling, self.allowance.is_step_guarded) = (true, true);
        std::mem::take(&mut self.journal)
    }

    /// Ends what [`Arena::guard`] began, and takes the step back from `spoilt` if that is given.
    pub(crate) fn unguard(&mut self, earlier_journal: Vec<u64>, spoilt: Option<&mut Memory>) {
        (self.journalling, self.allowance.is_step_guarded) = (false, false);
        let journal = std::mem::replace(&mut self.journal, earlier_journal);
        match (std::mem::take(&mut self.guard), spoilt) {
            (Guard::Copy(before), Some(memory)) => *memory = before,
            (_, Some(memory)) => memory.undo(&journal),
            (_, None) => {}
        }
    }

    /// Saves what `try_append` found no room for. It must come before the write, since it may end the step.
    #[cold]
    fn save_in_wider_journal(&mut self, start: usize, count: usize) {
        self.widen_journal(count + 1);
        self.journal.extend_from_slice(&self.memory.0[start..start + count]);
        self.journal.push((start as u64) << 32 | count as u64);
    }

    #[cold]
    fn widen_journal(&mut self, words: usize) {
        match self.guard {
            Guard::Journal(used) if self.journal.len() >= LONG_JOURNAL.max(used / 8) => {
                self.allowance.claim_in_step(used * size_of::<u64>());
                let mut before = Memory(self.memory.0[..used].into());
                before.undo(&std::mem::take(&mut self.journal));
                (self.guard, self.journalling) = (Guard::Copy(before), false);
            }
            _ => self.allowance.widen(&mut self.journal, words, 1),
        }
    }

    /// Stores `value`.
    #[inline]
    pub fn alloc<T: Pod>(&mut self, value: T) -> Ptr<T> {
        let ptr = Ptr(self.take_block(words_of::<T>()), PhantomData);
        *self.memory.unjournalled(ptr) = value;
        ptr
    }

    /// Gives an item's memory back.
    #[inline]
    pub fn free<T: Pod>(&mut self, ptr: Ptr<T>) {
        self.return_block(ptr.0, words_of::<T>());
    }

    /// Stores `value` with `words` more words straight after it, in which [`Ptr::tail`] places arrays.
    /// What is used together then shares cache lines.
    #[inline]
    pub fn alloc_with_tail<T: Pod>(&mut self, value: T, words: u32) -> Ptr<T> {
        let ptr = Ptr(self.take_block(words_of::<T>() + words as usize), PhantomData);
        *self.memory.unjournalled(ptr) = value;
        ptr
    }

    /// Stores `value` with a [tail](Self::alloc_with_tail) that holds `words`.
    #[inline]
    pub fn alloc_with_words<T: Pod>(&mut self, value: T, words: &[u64]) -> Ptr<T> {
        let ptr = self.alloc_with_tail(value, words.len() as u32);
        self.filled(ptr.tail(0, words.len() as u32), |index| words[index as usize]);
        ptr
    }

    /// Gives back an item with the `words` that it was stored with.
    #[inline]
    pub fn free_with_tail<T: Pod>(&mut self, ptr: Ptr<T>, words: u32) {
        self.return_block(ptr.0, words_of::<T>() + words as usize);
    }

    /// Stores `len` items, each made from its index.
    #[inline]
    pub fn alloc_array<T: Pod>(&mut self, len: u32, item: impl FnMut(u32) -> T) -> Array<T> {
        if len == 0 {
            return Array::zeroed();
        }
        let block = self.take_block(len as usize * words_of::<T>());
        self.filled(Array([block, len], PhantomData), item)
    }

    /// Like [`alloc_array`](Self::alloc_array), for items that are never freed. Their size is not rounded up to a power
    /// of two.
    pub fn alloc_lasting<T: Pod>(&mut self, len: u32, item: impl FnMut(u32) -> T) -> Array<T> {
        if len == 0 {
            return Array::zeroed();
        }
        let block = self.extend((len as usize * words_of::<T>()).next_multiple_of(2));
        self.filled(Array([block, len], PhantomData), item)
    }

    #[inline]
    fn filled<T: Pod>(&mut self, array: Array<T>, mut item: impl FnMut(u32) -> T) -> Array<T> {
        (0..array.len()).for_each(|index| *self.memory.unjournalled(array.at(index)) = item(index));
        array
    }

    /// Gives an array's memory back.
    #[inline]
    pub fn free_array<T: Pod>(&mut self, array: Array<T>) {
        if !array.is_empty() {
            self.return_block(array.0[0], array.len() as usize * words_of::<T>());
        }
    }

    /// One part of an item, for writing: `*arena.field(ptr, |link| &mut link.load) += 1`.
    #[inline(always)]
    pub fn field<T: Pod, F>(&mut self, ptr: Ptr<T>, pick: impl Fn(&mut T) -> &mut F) -> &mut F {
        if self.journalling {
            let item = self.memory.unjournalled(ptr);
            let base = std::ptr::from_mut(item).addr();
            let offset = std::ptr::from_mut(pick(item)).addr() - base;
            self.save(ptr.0 as usize + offset / 8, (offset % 8 + size_of::<F>()).div_ceil(8));
        }
        pick(self.memory.unjournalled(ptr))
    }

    /// Changes a field of four bytes that must hold `old`. Saving it needs no load, so a cache miss holds nothing up.
    #[inline(always)]
    pub fn replace_known<T: Pod, F: Pod>(&mut self, ptr: Ptr<T>, pick: impl Fn(&mut T) -> &mut F, old: F, new: F) {
        let item = self.memory.unjournalled(ptr);
        let base = std::ptr::from_mut(item).addr();
        let (offset, old) = ((std::ptr::from_mut(pick(item)).addr() - base) as u32, bytemuck::cast(old));
        let (word, half) = (ptr.0 + offset / 8, bytemuck::cast([offset % 8 / 4, old]));
        if self.journalling && !try_append(&mut self.journal, &[half], u64::from(word) << 32) {
            self.save_in_wider_journal(word as usize, 1);
        }
        let field = bytemuck::cast_mut::<F, u32>(pick(self.memory.unjournalled(ptr)));
        debug_assert_eq!(*field, old);
        *field = bytemuck::cast(new);
    }

    #[inline(always)]
    fn save(&mut self, start: usize, count: usize) {
        let place = (start as u64) << 32 | count as u64;
        if self.journalling && !try_append(&mut self.journal, &self.memory.0[start..start + count], place) {
            self.save_in_wider_journal(start, count);
        }
    }

    #[inline(always)]
    fn set_header(&mut self, index: usize, value: u32) {
        self.save(index / 2, 1);
        bytemuck::cast_mut::<u64, [u32; 2]>(&mut self.memory.0[index / 2])[index % 2] = value;
    }

    /// A block that the caller may fill without saving.
    #[inline(always)]
    fn take_block(&mut self, words: usize) -> u32 {
        let (list, _) = size_class(words);
        let block = self.header(list);
        if block == 0 {
            return self.new_block(words);
        }
        // An undo may bring back the item that lived here.
        self.save(block as usize, words);
        self.set_header(list, self.memory.0[block as usize] as u32);
        block
    }

    /// A map or a heap that grows leaves large blocks behind, so those are cut up before the arena is extended.
    #[inline(never)]
    fn new_block(&mut self, words: usize) -> u32 {
        let (list, size) = size_class(words);
        let header: &[u32] = bytemuck::cast_slice(self.0.get(..words_of::<Header>()).unwrap_or_default());
        let Some(larger) = (list.max(SMALL_WORDS / 2) + 1..header.len()).find(|&list| header[list] != 0) else {
            return self.extend(size);
        };
        let (block, mut whole) = (header[larger], SMALL_WORDS << (larger - SMALL_WORDS / 2));
        self.set_header(larger, self.memory.0[block as usize] as u32);
        while whole > size.max(2 * SMALL_WORDS) {
            whole /= 2;
            self.return_block(block + whole as u32, whole);
        }
        (0..whole / size).rev().for_each(|piece| self.return_block(block + (piece * size) as u32, size));
        self.take_block(words)
    }

    fn extend(&mut self, size: usize) -> u32 {
        let start = (self.header(0) as usize).max(words_of::<Header>());
        let end = u32::try_from(start + size).expect("an LP's arena holds at most 32 GiB");
        if end as usize > self.memory.0.len() {
            let len = room_for(end as usize);
            // The old words are freed only once they have been copied.
            self.allowance.claim_in_step(len * size_of::<u64>());
            self.allowance.note_arena(len * size_of::<u64>());
            let mut words = std::mem::take(&mut self.memory.0).into_vec();
            words.reserve_exact(len - words.len());
            words.resize(len, 0);
            self.memory.0 = words.into_boxed_slice();
        }
        self.set_header(0, end);
        start as u32
    }

    #[inline(always)]
    fn return_block(&mut self, block: u32, words: usize) {
        let (list, _) = size_class(words);
        self.save(block as usize, 1);
        self.memory.0[block as usize] = self.header(list).into();
        self.set_header(list, block);
    }
}

impl Deref for Arena {
    type Target = Memory;

    #[inline(always)]
    fn deref(&self) -> &Memory {
        &self.memory
    }
}

impl<T: Pod> Index<Ptr<T>> for Arena {
    type Output = T;

    #[inline(always)]
    fn index(&self, ptr: Ptr<T>) -> &T {
        &self.memory[ptr]
    }
}

impl<T: Pod> IndexMut<Ptr<T>> for Arena {
    #[inline(always)]
    fn index_mut(&mut self, ptr: Ptr<T>) -> &mut T {
        self.save(ptr.0 as usize, words_of::<T>());
        self.memory.unjournalled(ptr)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn undo_brings_back_items_that_were_changed_freed_and_overwritten() {
        let mut arena = Arena::default();
        let kept = arena.alloc([1u32, 2, 3]);
        let freed = arena.alloc_array(40, u64::from);
        arena.journalling = true;
        *arena.field(kept, |item| &mut item[2]) = 9;
        arena.free_array(freed);
        let reused = arena.alloc_array(33, |_| 7u64);
        assert!(reused.at(0) == freed.at(0));
        arena.alloc_array(1000, |_| 8u64);

        arena.memory.undo(&arena.journal);
        assert_eq!(arena[kept], [1, 2, 3]);
        assert!(freed.iter().map(|item| arena[item]).eq(0..40));
    }

    #[test]
    fn small_items_fill_a_freed_block_and_an_undo_mends_it() {
        let mut arena = Arena::default();
        let lasting = arena.alloc_lasting(65, u64::from);
        let freed = arena.alloc_array(1024, u64::from);
        assert!(freed.at(0) == lasting.at(64).tail(1, 1).at(0));
        let before = arena.used_words().to_vec();
        arena.journalling = true;
        arena.free_array(freed);
        let half = arena.alloc_array(512, |_| u64::MAX);
        let small = Vec::from_iter((0..80).map(|number| arena.alloc([number; 6])));
        assert_eq!(arena.used_words().len(), before.len());
        assert!(small.into_iter().map(|item| arena[item]).eq((0..80).map(|number: u64| [number; 6])));
        assert!(half.iter().all(|item| arena[item] == u64::MAX));

        arena.memory.undo(&arena.journal);
        assert_eq!(arena.used_words(), before);
    }

    #[test]
    fn a_write_saves_what_it_changes_and_no_more() {
        let mut arena = Arena::default();
        let large = arena.alloc_array(10_000, |_| [0u64; 8]);
        arena.journalling = true;
        *arena.field(large.at(5000), |item| &mut item[3]) = 1;
        assert_eq!(arena.journal.len(), 2);
    }
}
