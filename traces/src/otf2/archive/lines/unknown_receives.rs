//! Receives that the trace shows without source and tag, as EZTrace 2.0 does all non-blocking ones.
//!
//! A channel is a source, a destination, a communicator and a tag. If a channel has no known receive, its sender moves
//! its messages to one reserved tag, which the unknown receives match. So they take nothing that a known receive waits
//! for. Only if a channel has receives of both kinds must they match any tag.
//!
//! They match any source, unless the exchange is regular. There, a wildcard could take the next step's message of a fast
//! neighbour, and leave a slow one waiting.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::iter;

use rustc_hash::FxHashMap;

use super::super::definitions::Tracer;
use super::super::library::{Message, Mpi};
use super::Lines;
use crate::MAX_TAG;
use crate::recording::translation::Lack;

/// On the world's communicator.
pub const RESERVED_TAG: u32 = MAX_TAG;
const ROOM_FOR_ANY_MESSAGE: u64 = 1 << 48;
/// The subject of a rank that has such receives.
const HAS_UNKNOWN_RECEIVES: u64 = u64::MAX;

/// The subject on which two ranks tell how many sends and known receives they have: on the channel of a `message`, or
/// without one on all channels.
fn subject(source: u32, destination: u32, message: Option<Message>) -> u64 {
    let mut hasher = DefaultHasher::new();
    (source, destination, message.map(|it| (it.on, it.tag))).hash(&mut hasher);
    hasher.finish()
}

#[derive(Default)]
pub struct UnknownReceives {
    /// Whether some channel to this rank has known receives too.
    has_mixed_channel: bool,
    /// The source of each, by the event that starts it. It is empty unless the exchange is regular.
    sources: FxHashMap<usize, u32>,
}

impl UnknownReceives {
    pub fn are_wildcards(&self) -> bool {
        self.has_mixed_channel || self.sources.is_empty()
    }
}

impl Lines<'_, '_, '_> {
    /// Comes before the first line of a message.
    pub(super) fn count_channels(&mut self) {
        if self.definitions.tracer == Tracer::ScoreP {
            return;
        }
        let (me, calls, mut counts) = (*self.rank, self.calls, FxHashMap::<_, [u64; 2]>::default());
        for event in calls.calls.iter().flat_map(|call| &calls.events[call.events.clone()]) {
            let (Mpi::Send(message, _) | Mpi::Receive(message, _)) = *event else { continue };
            // A fault is reported with the event's line.
            let Ok(peer) = self.on(message.on).and_then(|on| on.rank_of(message.peer)) else { continue };
            let (side, source, destination) = if let Mpi::Send(..) = event { (0, me, peer) } else { (1, peer, me) };
            for channel in [None, Some(message)] {
                counts.entry((subject(source, destination, channel), source, channel.is_some())).or_default()[side] +=
                    1;
            }
        }
        for ((subject, source, is_channel), mine @ [_, known]) in counts {
            self.script.tell(subject, mine);
            let has_more = self.script.heard(subject, source).is_some_and(|[sent, _]| sent > known);
            self.unknown.has_mixed_channel |= is_channel && known > 0 && has_more;
        }
        if calls.unknown_receives().next().is_some() {
            self.script.tell(HAS_UNKNOWN_RECEIVES, [0; 2]);
            self.unknown.sources = self.regular_sources().unwrap_or_default();
        }
    }

    /// The sources, if the messages that no known receive takes can be shared out alike to all waits.
    fn regular_sources(&self) -> Option<FxHashMap<usize, u32>> {
        let receives: Vec<_> = self.calls.unknown_receives().collect();
        let waits: Vec<_> = receives.chunk_by(|one, next| one.0 == next.0).collect();
        let (me, count, mut sources) = (*self.rank, waits.len() as u64, Vec::new());
        for source in 0..self.definitions.threads.len() as u32 {
            let told = |rank| self.script.heard(subject(source, me, None), rank).unwrap_or_default();
            let left = told(source)[0].checked_sub(told(me)[1]).filter(|left| left % count == 0)?;
            sources.extend(iter::repeat_n(source, (left / count) as usize));
        }
        let each_wait = waits.iter().flat_map(|wait| wait.iter().map(|end| end.1).zip(sources.iter().copied()));
        waits.iter().all(|wait| wait.len() == sources.len()).then(|| each_wait.collect())
    }

    /// Whether a `message` of this rank is sent with the [`RESERVED_TAG`].
    pub(super) fn is_for_unknown_receive(&self, destination: u32, message: Message) -> bool {
        let heard = |subject| self.script.heard(subject, destination);
        heard(HAS_UNKNOWN_RECEIVES).is_some()
            && heard(subject(*self.rank, destination, Some(message))).is_none_or(|[_, known]| known == 0)
    }

    pub(super) fn post_unknown_receive(&mut self, request: usize) {
        self.script.unmodelled(Lack::Completions);
        let or_any = |number: Option<u32>| number.map_or("*".into(), |number| number.to_string());
        let source = or_any(self.unknown.sources.get(&request).copied());
        let tag = or_any((!self.unknown.has_mixed_channel).then_some(RESERVED_TAG));
        self.script.line(format_args!("irecv {source} {tag} {ROOM_FOR_ANY_MESSAGE} 0 {request}"));
        self.open.insert(request);
    }
}
