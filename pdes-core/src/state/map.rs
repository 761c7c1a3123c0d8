//! A hash map in an arena: open addressing, linear probing, no tombstones.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use super::{Arena, Array, Memory};

/// Three numbers that name an entry. The first is below `u32::MAX`.
pub type MapKey = [u32; 3];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Slot {
    /// With 1 added to the first number, so that a zeroed slot is vacant.
    key: MapKey,
    value: u32,
}

impl Slot {
    #[inline]
    fn is_vacant(&self) -> bool {
        self.key[0] == 0
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Slots {
    /// A power of two of them, of which little more than five eighths are used.
    array: Array<Slot>,
    used: u32,
}

/// Values of four bytes, such as pointers, by key. The zeroed map is empty.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Map<V>(Slots, PhantomData<V>);

#[inline]
fn stored([first, second, third]: MapKey) -> MapKey {
    [first + 1, second, third]
}

impl<V: Pod> Map<V> {
    /// Whether it has no entry.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.used == 0
    }

    /// The value of `key`.
    #[inline]
    pub fn get(&self, memory: &Memory, key: MapKey) -> Option<V> {
        self.find(memory, key).map(|(_, value)| value)
    }

    /// Starts to load the place of `key`.
    #[inline]
    pub fn prefetch(&self, memory: &Memory, key: MapKey) {
        if !self.0.array.is_empty() {
            memory.prefetch(self.0.array.at(self.home(stored(key))));
        }
    }

    /// Sets the value of `key`, and gives the one that it had.
    #[inline]
    pub fn insert(&mut self, arena: &mut Arena, key: MapKey, value: V) -> Option<V> {
        if self.0.used > self.0.array.len() / 8 * 5 || self.0.array.is_empty() {
            self.grow(arena);
        }
        let key = stored(key);
        let (index, old) = self.probe(arena, key);
        arena[self.0.array.at(index)] = Slot { key, value: bytemuck::cast(value) };
        self.0.used += u32::from(old.is_vacant());
        (!old.is_vacant()).then(|| bytemuck::cast(old.value))
    }

    /// Takes out the value of `key`.
    #[inline]
    pub fn remove(&mut self, arena: &mut Arena, key: MapKey) -> Option<V> {
        let (mut hole, value) = self.find(arena, key)?;
        let (array, mask) = (self.0.array, self.0.array.len() - 1);
        let mut index = (hole + 1) & mask;
        // Later entries of the run move back if the hole is on their way from home.
        while !arena[array.at(index)].is_vacant() {
            let slot = arena[array.at(index)];
            if index.wrapping_sub(self.home(slot.key)) & mask >= index.wrapping_sub(hole) & mask {
                arena[array.at(hole)] = slot;
                hole = index;
            }
            index = (index + 1) & mask;
        }
        *arena.field(array.at(hole), |slot| &mut slot.key[0]) = 0;
        self.0.used -= 1;
        Some(value)
    }

    /// Every entry, in an order that depends only on the map's history.
    pub fn iter(self, memory: &Memory) -> impl Iterator<Item = (MapKey, V)> {
        let slots = self.0.array.iter().map(|slot| memory[slot]).filter(|slot| !slot.is_vacant());
        slots.map(|Slot { key, value }| ([key[0] - 1, key[1], key[2]], bytemuck::cast(value)))
    }

    #[inline]
    fn find(&self, memory: &Memory, key: MapKey) -> Option<(u32, V)> {
        if self.is_empty() {
            return None;
        }
        let (index, slot) = self.probe(memory, stored(key));
        (!slot.is_vacant()).then(|| (index, bytemuck::cast(slot.value)))
    }

    #[inline]
    fn home(&self, [first, second, third]: MapKey) -> u32 {
        let low = (u64::from(first) << 32 | u64::from(second)) ^ 0x2d35_8dcc_aa6c_78a5;
        let product = u128::from(low) * u128::from((u64::from(third) << 8) ^ 0x9e37_79b9_7f4a_7c15);
        let folded = (product >> 64) as u64 ^ product as u64;
        (folded ^ folded >> 32) as u32 & (self.0.array.len() - 1)
    }

    /// The slot that holds the stored `key`, or the vacant one where it belongs.
    #[inline]
    fn probe(&self, memory: &Memory, key: MapKey) -> (u32, Slot) {
        let mut index = self.home(key);
        loop {
            let slot = memory[self.0.array.at(index)];
            if slot.key == key || slot.is_vacant() {
                return (index, slot);
            }
            index = (index + 1) & (self.0.array.len() - 1);
        }
    }

    fn grow(&mut self, arena: &mut Arena) {
        let old = self.0.array;
        self.0.array = arena.alloc_array((old.len() * 2).max(8), |_| Slot::zeroed());
        for slot in old.iter() {
            let slot = arena[slot];
            if !slot.is_vacant() {
                let (index, _) = self.probe(arena, slot.key);
                arena[self.0.array.at(index)] = slot;
            }
        }
        arena.free_array(old);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_behaves_like_the_standard_map() {
        let mut random = fastrand::Rng::with_seed(2);
        let (mut arena, mut map, mut plain) = (Arena::default(), Map::<u32>::zeroed(), BTreeMap::new());
        for value in 0..20_000 {
            let key = [random.u32(..6), random.u32(..8), random.u32(..8)];
            match random.u8(..3) {
                0 => assert_eq!(map.insert(&mut arena, key, value), plain.insert(key, value)),
                1 => assert_eq!(map.remove(&mut arena, key), plain.remove(&key)),
                _ => assert_eq!(map.get(&arena, key), plain.get(&key).copied()),
            }
        }
        assert_eq!(map.iter(&arena).collect::<BTreeMap<_, _>>(), plain);
    }
}
