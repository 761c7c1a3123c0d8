//! Pairs messages with receives by MPI's rules, in the order of simulated time.
//!
//! The replay's own matcher knows no communicators, and tells nobody what a wildcard has taken. So every message and
//! receive gets a tag of its own, its *label*, and whichever of a pair comes second takes the label of the first.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use traces::live::RESERVED_TAG;
use traces::{Follower, Pattern, Request};

/// The messages that a receive or a probe accepts.
#[derive(Clone, Copy, PartialEq)]
pub struct Filter {
    pub comm: u32,
    pub pattern: Pattern,
}

#[derive(Clone, Copy)]
struct Message {
    label: u32,
    comm: u32,
    from: u32,
    tag: u32,
}

impl Filter {
    fn accepts(self, &Message { comm, from, tag, .. }: &Message) -> bool {
        self.comm == comm
            && self.pattern.accepts(from, tag)
            && (self.pattern.tag.is_some() || !Follower::is_private(tag))
    }
}

struct Receive {
    label: u32,
    filter: Filter,
    request: Request,
    /// Its number among the rank's receives with a wildcard.
    wildcard: Option<u32>,
}

#[derive(Default)]
struct Mailbox {
    /// Both are unmatched, and the oldest is first.
    messages: VecDeque<Message>,
    receives: VecDeque<Receive>,
    wildcards: u32,
    /// See [`Reply::matches`](record::protocol::live::Reply::matches).
    news: Vec<[u32; 3]>,
}

pub struct Matching {
    by_rank: Vec<Mailbox>,
    /// The communicator and the tag that each label in use stands for.
    labels: FxHashMap<u32, (u32, Option<u32>)>,
    last_label: u32,
}

impl Matching {
    pub fn new(ranks: u32) -> Matching {
        let by_rank = (0..ranks).map(|_| Mailbox::default()).collect();
        Matching { by_rank, labels: FxHashMap::default(), last_label: 0 }
    }

    /// A new one, for a message that is being sent or for a receive.
    pub fn label(&mut self, comm: u32, tag: Option<u32>) -> u32 {
        while self.labels.contains_key(&self.last_label) {
            self.last_label = (self.last_label + 1) % RESERVED_TAG;
        }
        let label = self.last_label;
        self.labels.insert(label, (comm, tag));
        self.last_label = (label + 1) % RESERVED_TAG;
        label
    }

    /// Gives the label that the message has from now on.
    pub fn arrive(&mut self, from: u32, to: u32, label: u32) -> u32 {
        let (mailbox, (comm, tag)) = (&mut self.by_rank[to as usize], self.labels[&label]);
        let message = Message { label, comm, from, tag: tag.expect("a message has a tag") };
        let taker = mailbox.receives.iter().position(|receive| receive.filter.accepts(&message));
        let Some(receive) = taker.and_then(|index| mailbox.receives.remove(index)) else {
            mailbox.messages.push_back(message);
            return label;
        };
        mailbox.news.extend(receive.wildcard.map(|wildcard| [wildcard, from, message.tag]));
        self.labels.remove(&label);
        self.labels.remove(&receive.label);
        receive.label
    }

    /// Gives the pattern that the replay is to post.
    pub fn receive(&mut self, rank: u32, filter: Filter, request: Request) -> Pattern {
        let mailbox = &mut self.by_rank[rank as usize];
        let wildcard = filter.pattern.from.zip(filter.pattern.tag).is_none().then_some(mailbox.wildcards);
        mailbox.wildcards = mailbox.wildcards.wrapping_add(wildcard.is_some().into());
        let oldest = mailbox.messages.iter().position(|message| filter.accepts(message));
        if let Some(Message { label, from, tag, .. }) = oldest.and_then(|index| mailbox.messages.remove(index)) {
            mailbox.news.extend(wildcard.map(|wildcard| [wildcard, from, tag]));
            self.labels.remove(&label);
            return Pattern { from: Some(from), tag: Some(label) };
        }
        let label = self.label(filter.comm, filter.pattern.tag);
        self.by_rank[rank as usize].receives.push_back(Receive { label, filter, request, wildcard });
        Pattern { from: filter.pattern.from, tag: Some(label) }
    }

    /// The source and the tag of the message that a receive would take now.
    pub fn probe(&self, rank: u32, filter: Filter) -> Option<[u32; 2]> {
        self.by_rank[rank as usize].messages.iter().find(|message| filter.accepts(message)).map(|it| [it.from, it.tag])
    }

    /// False unless the `slot` is that of an unmatched receive. The replay keeps that, so its label stays in use.
    pub fn cancel(&mut self, rank: u32, slot: u32) -> bool {
        let receives = &mut self.by_rank[rank as usize].receives;
        let index = receives.iter().rposition(|receive| receive.request == Request::Slot(slot));
        index.and_then(|index| receives.remove(index)).is_some()
    }

    pub fn take_news(&mut self, rank: u32) -> Vec<[u32; 3]> {
        std::mem::take(&mut self.by_rank[rank as usize].news)
    }

    /// What the program has called the tag of an unmatched message or receive.
    pub fn name(&self, label: u32) -> String {
        match self.labels.get(&label).and_then(|label| label.1) {
            Some(tag) if Follower::is_private(tag) => "the tag of a neighbourhood collective".into(),
            Some(tag) => format!("tag {tag}"),
            None => "any tag".into(),
        }
    }
}
