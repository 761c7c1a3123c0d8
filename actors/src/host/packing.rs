//! Values of the layer's own types in an arena, which holds only plain data.

use bytemuck::{Pod, Zeroable};
use pdes_core::state::{Arena, Memory, Ptr};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The number of words that follow it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Packed(u32);

/// A buffer. It grows to the largest value.
#[derive(Default)]
pub struct Packer(Vec<u64>);

impl Packer {
    pub fn pack(&mut self, arena: &mut Arena, value: &impl Serialize) -> Ptr<Packed> {
        let bytes = loop {
            match postcard::to_slice(value, bytemuck::cast_slice_mut(&mut self.0)) {
                Ok(written) => break written.len(),
                Err(postcard::Error::SerializeBufferFull) => self.0.resize((2 * self.0.len()).max(32), 0),
                Err(error) => panic!("a state or a message cannot be stored: {error}"),
            }
        };
        let words = &mut self.0[..bytes.div_ceil(size_of::<u64>())];
        // What an earlier value has left there depends on the worker.
        bytemuck::cast_slice_mut::<_, u8>(words)[bytes..].fill(0);
        arena.alloc_with_words(Packed(words.len() as u32), words)
    }

    pub fn unpack<T: DeserializeOwned>(&mut self, memory: &Memory, at: Ptr<Packed>) -> T {
        let count = memory[at].0 as usize;
        self.0.resize(self.0.len().max(count), 0);
        self.0.iter_mut().zip(words(memory, at)).for_each(|(room, word)| *room = word);
        postcard::from_bytes(bytemuck::cast_slice(&self.0[..count])).expect("a value reads back as it was written")
    }

    /// Also frees its room.
    pub fn take<T: DeserializeOwned>(&mut self, arena: &mut Arena, at: Ptr<Packed>) -> T {
        let value = self.unpack(arena, at);
        arena.free_with_tail(at, arena[at].0);
        value
    }
}

pub fn words(memory: &Memory, at: Ptr<Packed>) -> impl Iterator<Item = u64> {
    at.tail::<u64>(0, memory[at].0).iter().map(|word| memory[word])
}
