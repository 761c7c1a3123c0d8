//! Counts the packets of messages as they arrive, in any order.

use bytemuck::{Pod, Zeroable};
use pdes_core::state::{Arena, Map, Memory, Ptr};
use pdes_core::time::Time;

use super::train::Name;

/// Some packets of a message.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Piece {
    /// When the last of them is there.
    pub end: Time,
    pub packets: u64,
    /// How long one of them has waited at most, in any unit, and where.
    pub worst_wait: u32,
    pub worst_place: u32,
}

/// The messages that have partly arrived.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Assembly(Map<Ptr<Piece>>);

impl Assembly {
    /// Gives the whole message, if `piece` completes one.
    #[inline]
    pub fn add(&mut self, arena: &mut Arena, name: Name, piece: Piece) -> Option<Piece> {
        let whole = u64::from(name.packets);
        if piece.packets == whole {
            return Some(piece);
        }
        let Some(at) = self.0.get(arena, name.key()) else {
            let at = arena.alloc(piece);
            self.0.insert(arena, name.key(), at);
            return None;
        };
        let before = arena[at];
        let worse = if piece.worst_wait > before.worst_wait { piece } else { before };
        let sum = Piece { end: piece.end.max(before.end), packets: piece.packets + before.packets, ..worse };
        if sum.packets == whole {
            self.0.remove(arena, name.key());
            arena.free(at);
        } else {
            // What is over belongs to the next message of that name.
            arena[at] = Piece { packets: sum.packets % whole, ..sum };
        }
        (sum.packets >= whole).then_some(sum)
    }

    #[inline]
    pub fn prefetch(&self, round: u8, memory: &Memory, name: Name) {
        match round {
            0 => self.0.prefetch(memory, name.key()),
            1 => self.0.get(memory, name.key()).into_iter().for_each(|piece| memory.prefetch(piece)),
            _ => {}
        }
    }
}
