//! MPI's matching rules: a receive takes the oldest message that fits, and a message the oldest receive.
//!
//! The pairs depend only on the order of the messages and the order of the receives, not on how the two
//! interleave. That lets a rank post receives ahead of simulated time.

use bytemuck::{Pod, Zeroable};
use pdes_core::state::{Arena, Map, MapKey, Memory, Ptr};
use pdes_core::time::Time;
use traces::{CollectiveKind, MAX_TAG, Pattern};

pub use crate::event::Envelope;
pub use network::Token;

const ANY: u32 = u32::MAX;

/// The tag of a rank's `call`-th collective. No wildcard matches it, and neither does another kind of call.
#[inline]
pub fn collective_tag(call: u32, kind: CollectiveKind) -> u32 {
    !MAX_TAG | call << 4 | kind as u32
}

/// Whether `tag` is a [`collective_tag`].
#[inline]
pub fn is_collective(tag: u32) -> bool {
    tag > MAX_TAG
}

/// A receive that waits for its message.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Receive {
    /// Of its buffer, in bytes.
    pub capacity: u64,
    /// By its rank's clock.
    pub posted_at: Time,
    /// For the accounts: the latency on the chain that leads to that; [`NEVER`](pdes_core::time::NEVER) if it goes on
    /// beside its rank.
    pub latency: Time,
    /// Where it stands in the rank's program, which also orders the receives.
    pub cursor: u64,
    /// What waits for it.
    pub token: Token,
    /// For the matcher.
    pub next: Ptr<Receive>,
    /// For the accounts: the sleep on the chain that leads to `posted_at`. A receive from a checkpoint of format 1 has
    /// anything here, since the word was only the slack of its block.
    pub sleep: Time,
}

// The arena rounds a block up to an even number of words, and those of format 1 had five.
const _: () = assert!(size_of::<Receive>() == 48);

/// A message that waits for its receive.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Arrival {
    /// The message.
    pub envelope: Envelope,
    /// The serial of its flow, if that has left already.
    pub serial: u32,
    next: Ptr<Arrival>,
    /// Its places in the lines that wildcards take from: see [`wildcard_keys`].
    lines: [Neighbours; 3],
}

/// A place in a ring whose first item the map holds.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Neighbours {
    earlier: Ptr<Arrival>,
    later: Ptr<Arrival>,
}

/// The wildcard receives that accept a message, which must not be of a collective.
#[inline]
fn wildcard_keys(message: &Envelope) -> [MapKey; 3] {
    [[message.to, ANY, ANY], [message.to, ANY, message.tag], [message.to, message.from, ANY]]
}

#[inline]
fn key_of(rank: u32, pattern: Pattern) -> MapKey {
    [rank, pattern.from.unwrap_or(ANY), pattern.tag.unwrap_or(ANY)]
}

/// A rank's part of the matching.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Inbox {
    /// The oldest message that waits, collectives aside: the first of line 0, which needs no map.
    oldest: Ptr<Arrival>,
    wildcards_posted: u32,
    /// The pointer to its receive [at hand](AtHand), which is even, plus [`INDEXED`].
    at_hand: u32,
}

/// Set once a rank has used a wildcard. Only then are its messages put in the other two lines.
const INDEXED: u32 = 1;

/// One receive of a rank, which needs no place in the map. Most ranks never have a second. It has no wildcard, and no
/// older receive accepts its message.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct AtHand {
    receive: Receive,
    from: u32,
    tag: u32,
}

impl Inbox {
    #[inline]
    fn is_indexed(&self) -> bool {
        self.at_hand & INDEXED != 0
    }

    #[inline]
    fn at_hand(&self) -> Option<Ptr<AtHand>> {
        bytemuck::cast::<u32, Ptr<AtHand>>(self.at_hand & !INDEXED).non_null()
    }

    #[inline]
    fn at_hand_for(&self, memory: &Memory, message: &Envelope) -> Option<Ptr<AtHand>> {
        self.at_hand().filter(|&at| (memory[at].from, memory[at].tag) == (message.from, message.tag))
    }

    pub(crate) fn pattern_at_hand(&self, memory: &Memory) -> Option<Pattern> {
        self.at_hand().map(|at| Pattern { from: Some(memory[at].from), tag: Some(memory[at].tag) })
    }

    #[inline]
    pub(crate) fn prefetch(&self, memory: &Memory) {
        self.at_hand().inspect(|&at| memory.prefetch_whole(at));
    }
}

/// The unmatched receives and messages of a host's ranks, by rank, source and tag.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Matcher {
    receives: Map<Ptr<Receive>>,
    arrivals: Map<Ptr<Arrival>>,
    /// The oldest message for each receive that has one wildcard.
    lines: Map<Ptr<Arrival>>,
}

impl Matcher {
    /// The rank, source and tag of the oldest receive that can accept `message`.
    #[inline(always)]
    fn key_to_give(&self, arena: &Memory, inbox: &Inbox, message: &Envelope) -> Option<MapKey> {
        let exact = [message.to, message.from, message.tag];
        if inbox.wildcards_posted == 0 || is_collective(message.tag) {
            return Some(exact);
        }
        let posted = |key| self.receives.get(arena, key).map(|last| (arena[arena[last].next].cursor, key));
        Some(wildcard_keys(message).into_iter().chain([exact]).filter_map(posted).min()?.1)
    }

    /// What [`Matcher::take_receive`] would take.
    pub fn oldest_receive(&self, arena: &Memory, inbox: &Inbox, message: &Envelope) -> Option<Receive> {
        if let Some(at) = inbox.at_hand_for(arena, message) {
            return Some(arena[at].receive);
        }
        let last = self.receives.get(arena, self.key_to_give(arena, inbox, message)?)?;
        Some(arena[arena[last].next])
    }

    /// What [`Matcher::take_message`] would take.
    pub fn oldest_message(
        &mut self,
        arena: &mut Arena,
        inbox: &mut Inbox,
        rank: u32,
        pattern: Pattern,
    ) -> Option<Envelope> {
        let key = self.key_to_take(arena, inbox, rank, pattern)?;
        Some(arena[arena[self.arrivals.get(arena, key)?].next].envelope)
    }

    /// Takes the receive that a new message matches.
    #[inline(always)]
    pub fn take_receive(&mut self, arena: &mut Arena, inbox: &mut Inbox, message: &Envelope) -> Option<Receive> {
        if let Some(at) = inbox.at_hand_for(arena, message) {
            let receive = arena[at].receive;
            inbox.at_hand &= INDEXED;
            arena.free(at);
            return Some(receive);
        }
        let (exact, key) = ([message.to, message.from, message.tag], self.key_to_give(arena, inbox, message)?);
        inbox.wildcards_posted -= u32::from(key != exact);
        let at = pop(&mut self.receives, arena, key)?;
        let receive = arena[at];
        arena.free(at);
        Some(receive)
    }

    #[inline]
    pub(crate) fn prefetch(&self, memory: &Memory, message: &Envelope) {
        self.receives.prefetch(memory, [message.to, message.from, message.tag]);
    }

    /// Keeps a message that no receive matches.
    #[inline]
    pub fn keep_message(&mut self, arena: &mut Arena, inbox: &mut Inbox, envelope: Envelope, serial: u32) {
        let arrival = Arrival { envelope, serial, ..Arrival::zeroed() };
        let at = push(&mut self.arrivals, arena, [envelope.to, envelope.from, envelope.tag], arrival);
        if !is_collective(envelope.tag) {
            inbox.oldest = join_line(arena, 0, inbox.oldest, at);
            if inbox.is_indexed() {
                self.index(arena, at);
            }
        }
    }

    fn index(&mut self, arena: &mut Arena, at: Ptr<Arrival>) {
        for (line, key) in wildcard_keys(&arena[at].envelope).into_iter().enumerate().skip(1) {
            let first = join_line(arena, line, self.lines.get(arena, key).unwrap_or(Ptr::NULL), at);
            self.lines.insert(arena, key, first);
        }
    }

    /// Whether a receive of `rank` would match now.
    pub fn has_message(&mut self, arena: &mut Arena, inbox: &mut Inbox, rank: u32, pattern: Pattern) -> bool {
        self.oldest_message(arena, inbox, rank, pattern).is_some()
    }

    /// Takes the message that a new receive of `rank` matches.
    #[inline]
    pub fn take_message(
        &mut self,
        arena: &mut Arena,
        inbox: &mut Inbox,
        rank: u32,
        pattern: Pattern,
    ) -> Option<Arrival> {
        let key = self.key_to_take(arena, inbox, rank, pattern)?;
        let at = pop(&mut self.arrivals, arena, key)?;
        let arrival = arena[at];
        if !is_collective(arrival.envelope.tag) {
            inbox.oldest = leave_line(arena, 0, inbox.oldest, at);
            let keys = wildcard_keys(&arrival.envelope).into_iter().enumerate().skip(1);
            for (line, key) in keys.filter(|_| inbox.is_indexed()) {
                let first = self.lines.remove(arena, key).expect("the message is in this line");
                if let Some(first) = leave_line(arena, line, first, at).non_null() {
                    self.lines.insert(arena, key, first);
                }
            }
        }
        arena.free(at);
        Some(arrival)
    }

    /// The rank, source and tag of the oldest message that `pattern` can accept.
    #[inline]
    fn key_to_take(&mut self, arena: &mut Arena, inbox: &mut Inbox, rank: u32, pattern: Pattern) -> Option<MapKey> {
        let first = match (pattern.from, pattern.tag) {
            (Some(from), Some(tag)) => return Some([rank, from, tag]),
            (None, None) => inbox.oldest.non_null()?,
            _ => {
                let mut next = inbox.oldest.non_null().filter(|_| !inbox.is_indexed());
                inbox.at_hand |= INDEXED;
                while let Some(at) = next {
                    self.index(arena, at);
                    next = Some(arena[at].lines[0].later).filter(|&later| later != inbox.oldest);
                }
                self.lines.get(arena, key_of(rank, pattern))?
            }
        };
        Some([rank, arena[first].envelope.from, arena[first].envelope.tag])
    }

    /// Every message that waits.
    pub fn messages(&self, memory: &Memory) -> impl Iterator<Item = Envelope> {
        let ring = move |last: Ptr<Arrival>| {
            std::iter::successors(Some(memory[last].next), move |&at| (at != last).then(|| memory[at].next))
        };
        self.arrivals.iter(memory).flat_map(move |(_, last)| ring(last)).map(|at| memory[at].envelope)
    }

    /// Keeps a receive that no message matches.
    #[inline]
    pub fn keep_receive(
        &mut self,
        arena: &mut Arena,
        inbox: &mut Inbox,
        rank: u32,
        pattern: Pattern,
        receive: Receive,
    ) {
        inbox.wildcards_posted += u32::from(pattern.from.is_none() || pattern.tag.is_none());
        let key @ [_, from, tag] = key_of(rank, pattern);
        if inbox.wildcards_posted == 0 && inbox.at_hand().is_none() && self.receives.get(arena, key).is_none() {
            inbox.at_hand |= bytemuck::cast::<Ptr<AtHand>, u32>(arena.alloc(AtHand { receive, from, tag }));
        } else {
            push(&mut self.receives, arena, key, receive);
        }
    }

    /// The rank and the pattern of every unmatched receive that is not at hand.
    pub(crate) fn posted(&self, memory: &Memory) -> impl Iterator<Item = (u32, Pattern)> {
        let stated = |value| (value != ANY).then_some(value);
        let pattern = move |[rank, from, tag]: MapKey| (rank, Pattern { from: stated(from), tag: stated(tag) });
        self.receives.iter(memory).map(move |(key, _)| pattern(key))
    }
}

/// Puts `at` last in a line, and gives the line's first.
#[inline]
fn join_line(arena: &mut Arena, line: usize, first: Ptr<Arrival>, at: Ptr<Arrival>) -> Ptr<Arrival> {
    let (first, last) = first.non_null().map_or((at, at), |first| (first, arena[first].lines[line].earlier));
    *arena.field(at, |at| &mut at.lines[line]) = Neighbours { earlier: last, later: first };
    *arena.field(last, |last| &mut last.lines[line].later) = at;
    *arena.field(first, |first| &mut first.lines[line].earlier) = at;
    first
}

/// Takes `at` out of a line, and gives the line's first, or null.
#[inline]
fn leave_line(arena: &mut Arena, line: usize, first: Ptr<Arrival>, at: Ptr<Arrival>) -> Ptr<Arrival> {
    let Neighbours { earlier, later } = arena[at].lines[line];
    if later == at {
        return Ptr::NULL;
    }
    *arena.field(earlier, |earlier| &mut earlier.lines[line].later) = later;
    *arena.field(later, |later| &mut later.lines[line].earlier) = earlier;
    if first == at { later } else { first }
}

/// An item of a first-in, first-out ring. The map holds the ring's last item, whose `next` is its first.
trait Ringed: Pod {
    fn next(&mut self) -> &mut Ptr<Self>;
}

impl Ringed for Receive {
    #[inline]
    fn next(&mut self) -> &mut Ptr<Self> {
        &mut self.next
    }
}

impl Ringed for Arrival {
    #[inline]
    fn next(&mut self) -> &mut Ptr<Self> {
        &mut self.next
    }
}

#[inline(always)]
fn push<T: Ringed>(rings: &mut Map<Ptr<T>>, arena: &mut Arena, key: MapKey, item: T) -> Ptr<T> {
    let at = arena.alloc(item);
    let first = rings.insert(arena, key, at).map_or(at, |last| std::mem::replace(arena.field(last, T::next), at));
    *arena.field(at, T::next) = first;
    at
}

/// Unlinks the first item, which the caller must free.
#[inline]
fn pop<T: Ringed>(rings: &mut Map<Ptr<T>>, arena: &mut Arena, key: MapKey) -> Option<Ptr<T>> {
    let last = rings.remove(arena, key)?;
    let first = *{ arena[last] }.next();
    if first != last {
        *arena.field(last, T::next) = *{ arena[first] }.next();
        rings.insert(arena, key, last);
    }
    Some(first)
}
