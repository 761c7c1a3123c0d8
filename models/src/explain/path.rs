//! The critical path as ranks, calls and links. It is traced backwards, from the rank that ends last, through the logs
//! that ranks keep when a run has [details](super::Accounts::Details).

use std::cmp::Reverse;
use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};
use network::LinkNumber;
use pdes_core::time::Time;
use serde::{Deserialize, Serialize};

use super::{Call, Cause};

/// How many ranks and links of the path are named.
pub(crate) const MOST_NAMED: usize = 10;

/// Who holds the critical path, and for how long. Each list has the longest time first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TracedPath {
    /// The length of the part that was traced, which is the path's end. A long run's logs do not reach back to its start.
    pub length: Time,
    /// The time in which the path is in a message, and with no rank.
    pub in_messages: Time,
    /// The ranks that hold it longest. Each has a [timeline](super::Explanation::timelines).
    pub ranks: Vec<PathRank>,
    /// Every call on it. The time of a message counts for the call that waits for it.
    pub calls: Vec<(String, Time)>,
    /// The links that hold its messages back longest.
    pub links: Vec<PathLink>,
}

/// A rank on the critical path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PathRank {
    /// Its number.
    pub rank: u32,
    /// The name of its host.
    pub host: String,
    /// For how long the path is with it, as it computes, sleeps, waits for files or pays overheads.
    pub time: Time,
    /// When its timeline starts. That is 0, unless it has only the part that its log holds.
    pub timeline_start: Time,
}

/// A link on the critical path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PathLink {
    /// As [`LinkUse::name`](super::LinkUse::name) gives it.
    pub name: String,
    /// The name of its class.
    pub class: String,
    /// The path's contention there.
    pub time: Time,
}

/// A message between two ranks that have timelines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Arrow {
    /// When it could leave: when it was sent or, if it has waited for its receive, when that was posted.
    pub start: Time,
    /// The sending rank.
    pub from: u32,
    /// The receiving rank.
    pub to: u32,
    /// When it has arrived or, if only its sender has logged it, when that has learnt so.
    pub end: Time,
    /// Whether the critical path runs through it.
    pub is_critical: bool,
}

/// What an [`Entry`] tells of its rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub(crate) struct Fact(u8);

impl Fact {
    /// It was in the entry's call, for the entry's cause.
    pub const SPAN: Fact = Fact(0);
    /// A transfer has ended its wait.
    pub const WAIT: Fact = Fact(1);
    /// A transfer of a non-blocking collective has ended, whatever the rank was doing.
    pub const BESIDE: Fact = Fact(2);
    /// A non-blocking collective or a task, which went on at the start, has posted a transfer at the end.
    pub const RELAY: Fact = Fact(3);
    /// A message from the peer has waited for a receive, which was posted at the end.
    pub const LATE_RECEIVE: Fact = Fact(4);
}

/// What a transfer is to the rank that logs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub(crate) struct Side(u8);

impl Side {
    pub const RECEIVED: Side = Side(0);
    pub const SENT: Side = Side(1);
    pub const REDUCED: Side = Side(2);
}

/// One line of a rank's log. The peer, the link, the contention and the side are those of a transfer.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct Entry {
    pub start: Time,
    pub end: Time,
    pub peer: u32,
    pub link: LinkNumber,
    /// In picoseconds.
    pub contention: f32,
    pub fact: Fact,
    pub side: Side,
    pub call: Call,
    /// One of the [booked](Cause::BOOKED) causes.
    pub cause: u8,
}

/// The entries of one rank by their fact, each list in the order of their ends.
#[derive(Default)]
pub(crate) struct Log([Vec<Entry>; 5]);

impl Log {
    pub fn of(entries: &[Entry]) -> Log {
        let mut log = Log::default();
        entries.iter().for_each(|&entry| log.0[usize::from(entry.fact.0)].push(entry));
        log.0.iter_mut().for_each(|list| list.sort_by_key(|entry| entry.end));
        log
    }

    pub fn all(&self, fact: Fact) -> &[Entry] {
        &self.0[usize::from(fact.0)]
    }

    /// Removes the last entry that ends by `time`, and all later ones. So no walk can go round in a circle of transfers
    /// that take no time.
    fn take_last(&mut self, fact: Fact, time: Time) -> Option<Entry> {
        let list = &mut self.0[usize::from(fact.0)];
        list.truncate(list.partition_point(|entry| entry.end <= time));
        list.pop()
    }

    fn ending_at(&self, fact: Fact, time: Time) -> impl Iterator<Item = &Entry> {
        let list = self.all(fact);
        list[list.partition_point(|entry| entry.end < time)..].iter().take_while(move |entry| entry.end == time)
    }

    fn take_ending_at(&mut self, fact: Fact, time: Time) -> Option<Entry> {
        let exists = self.ending_at(fact, time).next().is_some();
        exists.then(|| self.take_last(fact, time)).flatten()
    }
}

/// The path's time, by number of rank, call and link.
#[derive(Default)]
pub(crate) struct Walk {
    /// How far back it has come.
    pub time: Time,
    pub in_messages: Time,
    pub ranks: BTreeMap<u32, Time>,
    pub calls: BTreeMap<u8, Time>,
    pub links: BTreeMap<u32, Time>,
    /// The messages on it, the last first.
    pub arrows: Vec<Arrow>,
}

impl Walk {
    /// From the `end` of `rank` back to the `start` of its job, or as far as the `logs` reach.
    pub fn back(logs: &mut BTreeMap<u32, Log>, mut rank: u32, (start, end): (Time, Time)) -> Walk {
        let (mut walk, mut call, mut has_posted) = (Walk { time: end, ..Walk::default() }, Call::WAIT, false);
        // Where the walk has last left a rank's own time for what goes on beside it.
        let mut last_relay = None;
        while let Some(log) = logs.get_mut(&rank) {
            let Some(known_from) = log.all(Fact::SPAN).first().map(|span| span.start.max(start)) else { break };
            if let Some(relay) = has_posted.then(|| log.take_ending_at(Fact::RELAY, walk.time)).flatten() {
                walk.spend(rank, call, relay.start.max(start));
                last_relay = Some((rank, walk.time));
            }
            let is_beside = last_relay == Some((rank, walk.time));
            let beside = is_beside.then(|| log.take_ending_at(Fact::BESIDE, walk.time)).flatten();
            let transfer = beside.or_else(|| {
                let wait = log.take_last(Fact::WAIT, walk.time).filter(|wait| wait.end > known_from);
                walk.follow(rank, log.all(Fact::SPAN), wait.map_or(known_from, |wait| wait.end));
                wait.inspect(|wait| call = wait.call)
            });
            let Some(transfer) = transfer else { break };
            (rank, has_posted) = (walk.cross(logs, rank, (transfer, call), start), true);
        }
        walk
    }

    /// The path is with `rank`, in `call`, from `since` up to where the walk is.
    fn spend(&mut self, rank: u32, call: Call, since: Time) {
        let time = self.step_back(call, since);
        *self.ranks.entry(rank).or_default() += time;
    }

    fn step_back(&mut self, call: Call, to: Time) -> Time {
        let time = self.time.saturating_sub(to);
        self.time -= time;
        *self.calls.entry(call.0).or_default() += time;
        time
    }

    /// Goes back to `since` through the `spans` of `rank`.
    fn follow(&mut self, rank: u32, spans: &[Entry], since: Time) {
        let begun = &spans[..spans.partition_point(|span| span.start < self.time)];
        for span in begun.iter().rev().take_while(|span| span.end > since) {
            match Cause::ALL[usize::from(span.cause)] {
                Cause::Compute | Cause::Latency => self.spend(rank, span.call, span.start.max(since)),
                // It has waited for a port, or in a collective that is folded into one stretch.
                _ => self.in_messages += self.step_back(span.call, span.start.max(since)),
            }
        }
    }

    /// Goes back through a transfer that `rank` has logged. Gives the rank whose call has let that transfer begin.
    fn cross(&mut self, logs: &BTreeMap<u32, Log>, rank: u32, (transfer, call): (Entry, Call), start: Time) -> u32 {
        if transfer.side == Side::REDUCED {
            self.spend(rank, call, transfer.start.max(start));
            return rank;
        }
        let time = self.step_back(call, transfer.start.max(start));
        self.in_messages += time;
        if transfer.link != LinkNumber::NONE {
            *self.links.entry(transfer.link.0).or_default() += time.min(transfer.contention as Time);
        }
        let (from, to) = if transfer.side == Side::SENT { (rank, transfer.peer) } else { (transfer.peer, rank) };
        if from != to {
            self.arrows.push(Arrow { start: transfer.start, end: transfer.end, from, to, is_critical: true });
        }
        let is_late = |log: &Log| log.ending_at(Fact::LATE_RECEIVE, transfer.start).any(|entry| entry.peer == from);
        if logs.get(&to).is_some_and(is_late) { to } else { from }
    }
}

/// At `most` so many of the keys that have any time, the longest first.
pub(crate) fn longest<K: Copy + Ord>(times: &BTreeMap<K, Time>, most: usize) -> Vec<(K, Time)> {
    let mut all = Vec::from_iter(times.iter().map(|(&key, &time)| (key, time)).filter(|it| it.1 > 0));
    all.sort_by_key(|&(_, time)| Reverse(time));
    all.truncate(most);
    all
}

impl Entry {
    pub fn new(fact: Fact, (start, end): (Time, Time)) -> Entry {
        Entry { fact, start, end, ..Entry::zeroed() }
    }

    pub fn span(span: (Time, Time), cause: Cause, call: Call) -> Entry {
        Entry { call, cause: cause as u8, ..Entry::new(Fact::SPAN, span) }
    }
}
