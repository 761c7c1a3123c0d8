//! An index of what waits for a decision, so that a decision costs no more when many messages wait.
//!
//! The matcher says which message and receive belong together. This index says which pairs are worth asking it about.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};

use traces::Pattern;

use super::actions::Place;
use super::scripts::Scripts;

/// How far one class has come.
#[derive(Clone, Copy, Default)]
struct Tally {
    wildcards_posted: u32,
    wildcards_matched: u32,
    messages_waiting: u32,
    messages_taken: u32,
}

#[derive(Clone)]
pub struct Backlog {
    /// By class.
    tallies: Vec<Tally>,
    /// The number of messages that wait, by class and sender. No entry is 0.
    waiting: BTreeMap<(u32, u32), u32>,
    /// The oldest open wildcard of each class in which a message waits.
    choosing: BTreeSet<Place>,
    /// The open receives that name their source and were posted while a wildcard was open. Only these can be kept from
    /// a message that fits them. Each is listed twice: under its source, and under `None`.
    queued: BTreeSet<(Option<u32>, Place)>,
}

impl Backlog {
    pub fn new(scripts: &Scripts) -> Backlog {
        let (waiting, choosing, queued) = Default::default();
        Backlog { tallies: vec![Tally::default(); scripts.classes.all.len()], waiting, choosing, queued }
    }

    /// Its memory, roughly, assuming that the nodes of its trees are half empty.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.tallies) + (self.waiting.len() + self.choosing.len() + self.queued.len()) * 32
    }

    fn update(&mut self, scripts: &Scripts, class: usize, change: impl FnOnce(&mut Tally)) {
        let chooser = |tally: &Tally| {
            let has_choice = tally.messages_waiting > 0 && tally.wildcards_matched < tally.wildcards_posted;
            has_choice.then(|| scripts.classes.all[class].wildcards[tally.wildcards_matched as usize])
        };
        let tally = &mut self.tallies[class];
        let before = chooser(tally);
        change(tally);
        if before != chooser(tally) {
            if let Some(wildcard) = before {
                self.choosing.remove(&wildcard);
            }
            self.choosing.extend(chooser(tally));
        }
    }

    pub fn post_wildcard(&mut self, scripts: &Scripts, wildcard: Place) {
        self.update(scripts, scripts.classes.of_wildcard(wildcard), |tally| tally.wildcards_posted += 1);
    }

    /// Notes a receive from `source` that is posted while its rank has an open wildcard.
    pub fn queue(&mut self, receive: Place, source: u32) {
        self.queued.extend([(None, receive), (Some(source), receive)]);
    }

    pub fn remove_receive(&mut self, scripts: &Scripts, receive: Place) {
        match scripts.pattern(receive).from {
            None => self.update(scripts, scripts.classes.of_wildcard(receive), |tally| tally.wildcards_matched += 1),
            source => [None, source].into_iter().for_each(|key| _ = self.queued.remove(&(key, receive))),
        }
    }

    pub fn post_message(&mut self, scripts: &Scripts, send: Place) {
        for class in scripts.classes.of_send(send) {
            *self.waiting.entry((class as u32, send.rank)).or_default() += 1;
            self.update(scripts, class, |tally| tally.messages_waiting += 1);
        }
    }

    pub fn remove_message(&mut self, scripts: &Scripts, send: Place) {
        for class in scripts.classes.of_send(send) {
            let key = (class as u32, send.rank);
            match self.waiting.get_mut(&key).expect("the message was posted") {
                1 => _ = self.waiting.remove(&key),
                count => *count -= 1,
            }
            self.update(scripts, class, |tally| {
                tally.messages_waiting -= 1;
                tally.messages_taken += 1;
            });
        }
    }

    /// The next wildcard that has a message to choose from: by rank, and within a rank the oldest first.
    pub fn chooser_after(&self, previous: Option<Place>) -> Option<Place> {
        self.choosing.range((previous.map_or(Unbounded, Excluded), Unbounded)).next().copied()
    }

    /// The ranks from `lowest` up that have a message waiting in a class.
    pub fn senders(&self, class: usize, lowest: u32) -> impl DoubleEndedIterator<Item = u32> + Clone {
        self.waiting.range((class as u32, lowest)..=(class as u32, u32::MAX)).map(|(&(_, sender), _)| sender)
    }

    pub fn messages_waiting(&self, class: usize, sender: u32) -> usize {
        self.waiting.get(&(class as u32, sender)).map_or(0, |&count| count as usize)
    }

    /// How many of a class's messages have been taken, by any receive.
    pub fn messages_taken(&self, class: usize) -> usize {
        self.tallies[class].messages_taken as usize
    }

    /// The queued receives between two of a rank's actions, in order. With a `source`, only those that name it.
    fn queued(&self, source: Option<u32>, after: Place, before: u32) -> impl Iterator<Item = Place> + Clone {
        self.queued.range((source, after)..(source, Place { index: before, ..after })).map(|entry| entry.1)
    }

    /// Patterns whose oldest messages may have been kept from a queued receive by `receive`, which has just taken a
    /// message that fits `taken`.
    pub fn unblocked_by(&self, scripts: &Scripts, receive: Place, taken: Pattern) -> Vec<Pattern> {
        if self.queued(None, receive, u32::MAX).next().is_none() {
            return Vec::new();
        }
        let (own, mut patterns) = (scripts.pattern(receive), vec![taken, Pattern { tag: None, ..taken }]);
        // Whatever was posted after the next receive of the same pattern is still behind that one.
        if own.from.is_none() {
            let class = scripts.classes.of_wildcard(receive);
            let next = scripts.classes.all[class].wildcards.get(self.tallies[class].wildcards_matched as usize);
            let receives = self.queued(None, receive, next.map_or(u32::MAX, |next| next.index));
            let senders = self.senders(class, 0);
            // With a tag, either list covers every pair that can match now, so the shorter one will do.
            let shorter = receives.clone().zip(senders.clone()).count();
            if own.tag.is_some() && senders.clone().nth(shorter).is_none() {
                patterns.extend(senders.map(|sender| Pattern { from: Some(sender), ..own }));
            } else {
                patterns.extend(receives.map(|queued| scripts.pattern(queued)));
            }
        } else if own.tag.is_none() {
            let receives = self.queued(own.from, receive, u32::MAX);
            let before_next = receives.take_while(|&queued| scripts.filter(queued) != scripts.filter(receive));
            patterns.extend(before_next.map(|queued| scripts.pattern(queued)));
        }
        patterns
    }
}
