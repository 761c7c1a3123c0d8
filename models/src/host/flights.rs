//! The transfers under way to and from a host's ranks, as its accounts know them.
//!
//! While accounts are kept, the token that travels with a flow is the number of its [`Flight`], which holds the real one.

use bytemuck::{Pod, Zeroable};
use network::Token;
use pdes_core::state::{Arena, Array, Memory, Ptr};
use pdes_core::time::{NEVER, Time};

use crate::explain::{Cause, Chain, Path, Timetable};

/// A transfer, and the longest chain that leads to its `ready`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Course {
    pub chain: Chain,
    pub times: Timetable,
}

impl Course {
    /// Of a send, until its receiver's host tells more.
    pub fn unmatched(chain: Chain) -> Course {
        Course { chain, times: Timetable { ready: NEVER, start: NEVER, due: NEVER } }
    }

    /// When each cause ends, for a transfer that ended at `end`.
    #[inline]
    pub fn stages(&self, end: Time) -> [(Time, Cause); 4] {
        let Timetable { ready, start, due } = self.times;
        [
            (ready.min(end), Cause::LatePeer),
            (start.min(end), Cause::Latency),
            (due.min(end), Cause::Transfer),
            (end, Cause::Contention),
        ]
    }

    #[inline]
    pub fn chain_to(&self, end: Time) -> Chain {
        let ([ready, start, due, _], Chain { path, trail }) = (self.stages(end).map(|stage| stage.0), self.chain);
        let path = Path {
            latency: path.latency + (start - ready),
            transfer: path.transfer + (due - start),
            contention: path.contention + (end - due),
        };
        Chain { path, trail }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Flight {
    pub course: Course,
    /// What was left of it when its present [stint](super::stints) began.
    pub volume: f64,
    /// When that was; 0 in the first stint.
    pub resumed: Time,
    /// What waits for it.
    pub token: Token,
    /// The sending rank.
    pub from: u32,
    /// 1 at its receiver's host, and 0 at its sender's.
    pub is_received: u32,
    /// [`IN_USE`], or the number of the next spare flight.
    pub next: u32,
}

const IN_USE: u32 = u32::MAX;

impl Flight {
    #[inline]
    pub fn new(course: Course, token: Token, from: u32, volume: f64, is_received: bool) -> Flight {
        Flight { course, volume, resumed: 0, token, from, is_received: is_received.into(), next: IN_USE }
    }

    #[inline]
    pub fn stint_start(&self) -> Time {
        if self.resumed == 0 { self.course.times.start } else { self.resumed }
    }
}

/// Flights by number, from 1. A number from an event that is about to be cancelled finds a flight or panics, where a
/// pointer could damage the arena.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Flights {
    by_number: Array<Ptr<Flight>>,
    made: u32,
    first_spare: u32,
}

impl Flights {
    /// A flight for the caller to fill, and the token that stands for it.
    #[inline(always)]
    pub fn open(&mut self, arena: &mut Arena) -> (Token, Ptr<Flight>) {
        if self.first_spare == 0 {
            self.make_spare(arena);
        }
        let (number, at) = (self.first_spare, arena[self.by_number.at(self.first_spare - 1)]);
        self.first_spare = arena[at].next;
        (bytemuck::cast(number), at)
    }

    /// Where the pointer to each flight is kept, whether that is in use or spare.
    pub fn places(&self) -> impl Iterator<Item = Ptr<Ptr<Flight>>> {
        self.by_number.iter().take(self.made as usize)
    }

    #[inline]
    pub fn next_to_open(&self) -> Token {
        bytemuck::cast(self.first_spare)
    }

    /// Loads the flight of `token`, if there is one, in two rounds.
    #[inline(always)]
    pub fn prefetch(&self, round: u8, memory: &Memory, token: Token) {
        let index = bytemuck::cast::<Token, u32>(token).wrapping_sub(1);
        match round {
            _ if index >= self.made => {}
            0 => memory.prefetch(self.by_number.at(index)),
            _ => memory.prefetch(memory[self.by_number.at(index)]),
        }
    }

    #[inline(never)]
    fn make_spare(&mut self, arena: &mut Arena) {
        if self.made == self.by_number.len() {
            let longer = arena.alloc_array((2 * self.made).max(8), |_| Ptr::NULL);
            self.by_number.iter().zip(longer.iter()).for_each(|(old, new)| arena[new] = arena[old]);
            arena.free_array(std::mem::replace(&mut self.by_number, longer));
        }
        arena[self.by_number.at(self.made)] = arena.alloc(Flight::zeroed());
        self.made += 1;
        self.first_spare = self.made;
    }

    #[inline]
    pub fn find(&self, arena: &Arena, token: Token) -> Ptr<Flight> {
        let at = arena[self.by_number.at(bytemuck::cast::<Token, u32>(token) - 1)];
        assert!(!at.is_null() && arena[at].next == IN_USE, "a transfer ends once");
        at
    }

    #[inline(always)]
    pub fn close(&mut self, arena: &mut Arena, token: Token) -> Flight {
        let at = self.find(arena, token);
        *arena.field(at, |flight| &mut flight.next) = std::mem::replace(&mut self.first_spare, bytemuck::cast(token));
        arena[at]
    }
}
