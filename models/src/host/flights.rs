//! The transfers under way to and from a host's ranks, as its accounts know them.
//!
//! While accounts are kept, the token that travels with a flow is the number of its [`Flight`], which holds the real one.

use bytemuck::{Pod, Zeroable};
use network::{LinkNumber, Token};
use pdes_core::state::{Arena, Array, Memory, Ptr};
use pdes_core::time::{NEVER, Time};

use crate::explain::{Cause, Chain, Path, Timetable, Trail};

/// A transfer, and the longest chain that leads to its `ready`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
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

#[derive(Clone, Copy, Debug, PartialEq)]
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
    /// False at its sender's host.
    pub is_received: bool,
}

/// What every stored flight has. The words of its [`Tail`] follow, up to the last that is not 0.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Head {
    path: Path,
    times: Timetable,
    token: Token,
    from: u32,
    volume: f32,
    is_received: u16,
    tail_words: u16,
}

/// What few flights need, the rarest last: the trail's link with its lead, the volume if the head's is not exact, the
/// trail's sleep and window, and when it was resumed.
type Tail = [u64; 5];

impl Flight {
    #[inline]
    pub fn new(course: Course, token: Token, from: u32, volume: f64, is_received: bool) -> Flight {
        Flight { course, volume, resumed: 0, token, from, is_received }
    }

    #[inline]
    pub fn stint_start(&self) -> Time {
        if self.resumed == 0 { self.course.times.start } else { self.resumed }
    }

    #[inline(always)]
    fn store(self, arena: &mut Arena) -> Ptr<Head> {
        let Flight { course: Course { chain: Chain { path, trail }, times }, volume, resumed, token, from, .. } = self;
        let vote = u64::from(trail.link.0) << 32 | u64::from(trail.lead.to_bits());
        let exact = if f64::from(volume as f32) == volume { 0 } else { volume.to_bits() };
        let tail: Tail = [vote, exact, trail.sleep, trail.window, resumed];
        let is_received = self.is_received.into();
        let head = Head { path, times, token, from, volume: volume as f32, is_received, tail_words: 0 };
        let Some(last) = tail.iter().rposition(|&word| word != 0) else { return arena.alloc(head) };
        arena.alloc_with_words(Head { tail_words: last as u16 + 1, ..head }, &tail[..=last])
    }

    #[inline(always)]
    fn stored(at: Ptr<Head>, memory: &Memory) -> Flight {
        let Head { path, times, token, from, volume, is_received, tail_words } = memory[at];
        let words = at.tail::<u64>(0, tail_words.into());
        let word = |index| if (index as u32) < words.len() { memory[words.at(index as u32)] } else { 0 };
        let [vote, exact, sleep, window, resumed]: Tail =
            if words.is_empty() { [0; _] } else { std::array::from_fn(word) };
        let trail = Trail { sleep, window, link: LinkNumber((vote >> 32) as u32), lead: f32::from_bits(vote as u32) };
        let volume = if exact == 0 { volume.into() } else { f64::from_bits(exact) };
        let course = Course { chain: Chain { path, trail }, times };
        Flight { course, volume, resumed, token, from, is_received: is_received != 0 }
    }
}

/// Flights by number, from 1. A number from an event that is about to be cancelled finds a flight or panics, where a
/// pointer could damage the arena.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Flights {
    /// The pointer to each flight, which is even. A spare number has 1 more than twice the next spare one.
    by_number: Array<u32>,
    made: u32,
    first_spare: u32,
}

impl Flights {
    /// The token for a flight that the caller must then [keep](Self::keep).
    #[inline(always)]
    pub fn open(&mut self, arena: &mut Arena) -> Token {
        if self.first_spare == 0 {
            return self.make(arena);
        }
        let token = Token(self.first_spare);
        self.first_spare = arena[self.place(token)] / 2;
        token
    }

    #[inline(never)]
    fn make(&mut self, arena: &mut Arena) -> Token {
        if self.made == self.by_number.len() {
            let longer = arena.alloc_array((2 * self.made).max(8), |_| 0);
            self.by_number.iter().zip(longer.iter()).for_each(|(old, new)| arena[new] = arena[old]);
            arena.free_array(std::mem::replace(&mut self.by_number, longer));
        }
        self.made += 1;
        Token(self.made)
    }

    #[inline(always)]
    fn place(&self, token: Token) -> Ptr<u32> {
        self.by_number.at(token.0 - 1)
    }

    #[inline(always)]
    pub fn keep(&self, arena: &mut Arena, token: Token, flight: Flight) {
        arena[self.place(token)] = bytemuck::cast(flight.store(arena));
    }

    #[inline(always)]
    fn find(&self, memory: &Memory, token: Token) -> Ptr<Head> {
        let at = memory[self.place(token)];
        assert!(at != 0 && at.is_multiple_of(2), "a transfer ends once");
        bytemuck::cast(at)
    }

    #[inline(always)]
    pub fn get(&self, memory: &Memory, token: Token) -> Flight {
        Flight::stored(self.find(memory, token), memory)
    }

    /// The caller must [keep](Self::keep) another flight in its place.
    #[inline(always)]
    pub fn take(&self, arena: &mut Arena, token: Token) -> Flight {
        let at = self.find(arena, token);
        let (flight, tail_words) = (Flight::stored(at, arena), arena[at].tail_words);
        arena.free_with_tail(at, tail_words.into());
        flight
    }

    #[inline(always)]
    pub fn close(&mut self, arena: &mut Arena, token: Token) -> Flight {
        let flight = self.take(arena, token);
        self.release(arena, token);
        flight
    }

    #[inline(always)]
    fn release(&mut self, arena: &mut Arena, token: Token) {
        arena[self.place(token)] = 2 * std::mem::replace(&mut self.first_spare, token.0) + 1;
    }

    /// Stores each flight anew, as `read` finds it behind its pointer of an earlier layout. It gives `None` for a spare.
    pub fn upgrade(&mut self, arena: &mut Arena, read: impl Fn(&mut Arena, u32) -> Option<Flight>) {
        self.first_spare = 0;
        for token in (1..=self.made).map(Token) {
            let old = arena[self.place(token)];
            match read(arena, old) {
                Some(flight) => self.keep(arena, token, flight),
                None => self.release(arena, token),
            }
        }
    }

    #[inline]
    pub fn next_to_open(&self) -> Token {
        Token(self.first_spare)
    }

    /// Loads the flight of `token` in two rounds or, if that is spare, the room for the next.
    #[inline(always)]
    pub fn prefetch(&self, round: u8, memory: &Memory, token: Token) {
        match round {
            _ if token.0.wrapping_sub(1) >= self.made => {}
            0 => memory.prefetch(self.place(token)),
            _ if memory[self.place(token)] % 2 == 1 => memory.prefetch_next_block::<Head>(),
            _ => memory.prefetch_whole(bytemuck::cast::<u32, Ptr<Head>>(memory[self.place(token)])),
        }
    }
}

#[test]
fn a_flight_comes_back_whole_whatever_it_lacks_and_leaves_its_room_to_the_next() {
    let (mut arena, mut flights, mut sizes) = (Arena::default(), Flights::zeroed(), Vec::new());
    for parts in (0..32).cycle().take(6400) {
        let part = |bit: u32, value: u64| (parts >> bit & 1) * value;
        let (link, lead) = (LinkNumber(part(0, 7) as u32), part(0, 8) as f32);
        let trail = Trail { sleep: part(1, 9), window: part(2, 10), link, lead };
        let chain = Chain { path: Path { latency: 1, transfer: 2, contention: 3 }, trail };
        let course = Course { chain, times: Timetable { ready: 4, start: 5, due: 6 } };
        let flight = Flight::new(course, Token(11), 12, 100.0 + part(3, 1) as f64 / 3.0, parts % 3 == 0);
        let (flight, token) = (Flight { resumed: part(4, 13), ..flight }, flights.open(&mut arena));
        flights.keep(&mut arena, token, flight);
        assert_eq!((token, flights.close(&mut arena, token)), (Token(1), flight));
        sizes.push(arena.bytes());
    }
    assert_eq!(sizes[32], sizes[6399]);
}
