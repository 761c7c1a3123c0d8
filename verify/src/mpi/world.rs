//! A run in which all has happened that needs no decision.

use std::collections::{BTreeMap, BTreeSet};

use bytemuck::Zeroable;
use models::matching::{Envelope, Inbox, Matcher, Receive};
use pdes_core::state::Arena;
use serde::{Deserialize, Serialize};
use traces::{CollectiveKind, Pattern};

use super::actions::{Action, Hold, Place};
use super::backlog::Backlog;
use super::scripts::Scripts;
use super::sizes::Disagreement;

/// A choice that MPI leaves open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Decision {
    /// A receive from any source takes a message.
    Match {
        /// The receive.
        receive: Place,
        /// The message.
        send: Place,
    },
    /// A send returns before it is matched, or a collective before all its ranks have come.
    Buffer(Place),
}

impl Decision {
    /// The wildcard, and the rank that it takes.
    pub fn matched(&self) -> Option<(Place, u32)> {
        if let Decision::Match { receive, send } = *self { Some((receive, send.rank)) } else { None }
    }

    /// The send that is buffered, or the collective that is left early.
    pub fn buffered(&self) -> Option<Place> {
        if let Decision::Buffer(send) = *self { Some(send) } else { None }
    }
}

/// How a run goes wrong.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fault {
    /// Where each rank that cannot finish stands.
    Deadlock(Vec<Place>),
    /// Two ranks' calls of one collective differ in kind or root.
    CollectiveMismatch(Place, Place),
    /// Two ranks' calls of one collective differ in size.
    CollectiveSizes(Disagreement),
    /// A receive takes a message that is too long for it.
    Truncation {
        /// The receive.
        receive: Place,
        /// The message.
        send: Place,
    },
    /// All ranks finish, and this message is never received.
    UnmatchedSend(Place),
    /// All ranks finish, and nothing has waited for this request.
    RequestLeak(Place),
}

/// Which sender a wildcard takes, of those that it can.
#[derive(Clone, Copy)]
pub(super) enum Pick {
    Lowest,
    Highest,
}

#[derive(Clone)]
pub(super) struct Rank {
    /// Its next action.
    pub next: u32,
    /// Its sends and receives that are not matched, and its collectives that are not complete.
    pub open: BTreeMap<u32, Hold>,
    /// How many of those are pooled and not complete yet.
    incomplete_in_pool: u32,
    pub wildcards: u32,
    /// A matcher serves several receivers. Here each communicator of the rank counts as one.
    matcher: Matcher,
    inboxes: Vec<(u32, Inbox)>,
}

impl Rank {
    /// Whether a wait for one of its posts returns.
    pub fn is_complete(&self, post: Place) -> bool {
        self.open.get(&post.index).is_none_or(|&hold| hold == Hold::No)
    }

    fn mailbox(&mut self, on: u32) -> (&mut Matcher, &mut Inbox) {
        let index = self.inboxes.binary_search_by_key(&on, |inbox| inbox.0).unwrap_or_else(|index| {
            self.inboxes.insert(index, (on, Inbox::zeroed()));
            index
        });
        (&mut self.matcher, &mut self.inboxes[index].1)
    }
}

/// A source that a rank's wildcards pass over, up to the one at `last`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Bar {
    pub last: Place,
    pub source: u32,
}

/// The state of all ranks. Both a wildcard and the messages that fit it wait in the matcher, until a decision is taken.
#[derive(Clone)]
pub struct World {
    pub(super) ranks: Vec<Rank>,
    pub(super) bars: BTreeSet<Bar>,
    arena: Arena,
    pub(super) backlog: Backlog,
    /// By instance of a collective: the first to join, and how many have.
    gathering: BTreeMap<u32, (Place, u32)>,
    fault: Option<Fault>,
    /// Ranks that may be able to go on. Empty between decisions.
    ready: Vec<u32>,
    log: Option<Vec<Decision>>,
    /// Its rank goes no further.
    halt: Option<Place>,
}

fn envelope(scripts: &Scripts, send: Place) -> Envelope {
    let Action::Send { on, tag, bytes, .. } = scripts[send] else { unreachable!("it is a send") };
    Envelope { from: send.rank, to: on, tag, token: bytemuck::cast(send.index), bytes }
}

fn origin(message: &Envelope) -> Place {
    Place { rank: message.from, index: bytemuck::cast(message.token) }
}

impl World {
    pub(super) fn new(scripts: &Scripts, logs: bool) -> World {
        World::up_to(scripts, logs, None)
    }

    pub(super) fn up_to(scripts: &Scripts, logs: bool, halt: Option<Place>) -> World {
        let (matcher, inboxes, count) = (Matcher::zeroed(), Vec::new(), scripts.actions.len());
        let rank = Rank { next: 0, open: BTreeMap::new(), incomplete_in_pool: 0, wildcards: 0, matcher, inboxes };
        let mut world = World {
            ranks: vec![rank; count],
            bars: BTreeSet::new(),
            arena: Arena::default(),
            backlog: Backlog::new(scripts),
            gathering: BTreeMap::new(),
            fault: None,
            ready: (0..count as u32).rev().collect(),
            log: logs.then(Vec::new),
            halt,
        };
        world.run(scripts);
        world
    }

    pub(super) fn into_decisions(self) -> Vec<Decision> {
        self.log.unwrap_or_default()
    }

    pub(super) fn has_failed(&self) -> bool {
        self.fault.is_some()
    }

    pub(super) fn bytes(&self) -> usize {
        let open = |rank: &Rank| size_of::<Rank>() + rank.open.len().next_multiple_of(11) * 16;
        self.ranks.iter().map(open).sum::<usize>() + self.arena.bytes() + self.backlog.bytes() + size_of::<World>()
    }

    pub(super) fn has_mail(&self, rank: u32) -> bool {
        self.ranks[rank as usize].matcher.messages(&self.arena).next().is_some()
    }

    /// Whether a message waits that a probe of `rank` would find, unless an earlier receive takes it.
    pub(super) fn may_find(&self, rank: u32, on: u32, pattern: Pattern) -> bool {
        let mut messages = self.ranks[rank as usize].matcher.messages(&self.arena);
        messages.any(|message| message.to == on && pattern.accepts(message.from, message.tag))
    }

    /// Lets the ranks go on as far as they can without a decision.
    pub(super) fn run(&mut self, scripts: &Scripts) {
        while let Some(rank) = self.ready.pop() {
            loop {
                let place = self.place_of(rank);
                let Some(action) = scripts.get(place) else { break };
                if self.fault.is_some() || self.halt == Some(place) || !self.perform(scripts, place, action) {
                    break;
                }
                self.ranks[rank as usize].next += 1;
            }
        }
    }

    /// Performs one action of a rank. False if the rank has to wait.
    fn perform(&mut self, scripts: &Scripts, place: Place, action: Action) -> bool {
        let rank = &mut self.ranks[place.rank as usize];
        let hold = match action {
            Action::Wait(distance) => return rank.is_complete(place.back(distance)),
            Action::WaitAny(left) => return rank.incomplete_in_pool <= left,
            Action::Probe { pattern, on } => return self.finds(place.rank, on, pattern),
            Action::Send { hold, .. } => hold,
            Action::Receive { .. } | Action::Join { .. } => Hold::Yes,
        };
        rank.open.insert(place.index, hold);
        rank.incomplete_in_pool += u32::from(action.is_pooled() && hold != Hold::No);
        match action {
            Action::Send { to, .. } => {
                let message = envelope(scripts, place);
                let (matcher, inbox) = self.ranks[to as usize].mailbox(message.to);
                matcher.keep_message(&mut self.arena, inbox, message, 0);
                self.backlog.post_message(scripts, place);
                self.match_if_named(scripts, &message);
                // The receiver may be waiting in a probe.
                self.ready.push(to);
            }
            Action::Receive { pattern, on, capacity, .. } => {
                let receive = Receive { capacity, cursor: place.index.into(), ..Receive::zeroed() };
                let (matcher, inbox) = rank.mailbox(on);
                matcher.keep_receive(&mut self.arena, inbox, on, pattern, receive);
                let Some(source) = pattern.from else {
                    rank.wildcards += 1;
                    self.backlog.post_wildcard(scripts, place);
                    return true;
                };
                if rank.wildcards > 0 {
                    self.backlog.queue(place, source);
                }
                if let Some(message) = self.oldest_message(place.rank, on, pattern) {
                    self.match_if_named(scripts, &message);
                }
            }
            Action::Join { instance, .. } => self.join(scripts, place, instance),
            _ => {}
        }
        true
    }

    fn join(&mut self, scripts: &Scripts, place: Place, instance: u32) {
        let has_come = |join: Place| join == place || self.has_passed(join);
        let collective = &scripts.collectives[instance as usize];
        let disagreement = collective.disagreement.filter(|sizes| has_come(sizes.sender) && has_come(sizes.receiver));
        let (first, joined) = self.gathering.entry(instance).or_insert((place, 0));
        *joined += 1;
        if !scripts[*first].agrees_with(&scripts[place]) {
            self.fault = Some(Fault::CollectiveMismatch(place.min(*first), place.max(*first)));
        } else if let Some(sizes) = disagreement {
            self.fault = Some(Fault::CollectiveSizes(sizes));
        } else if *joined == collective.members {
            self.gathering.remove(&instance);
            collective.joins.iter().for_each(|&join| self.close(scripts, join));
        } else if scripts.is_loose {
            self.let_go_early(scripts, place, instance);
        }
    }

    /// Lets ranks leave a collective early, once all the ranks that they need data from have entered it.
    fn let_go_early(&mut self, scripts: &Scripts, place: Place, instance: u32) {
        use CollectiveKind::{Bcast, Exscan, Gather, Gatherv, Reduce, Scan, Scatter, Scatterv};
        let Action::Join { kind, root, .. } = scripts[place] else { unreachable!("it is a join") };
        let joins = &scripts.collectives[instance as usize].joins;
        let has_come = |join: &Place| *join == place || self.has_passed(*join);
        let come = || joins.iter().copied().filter(has_come);
        // Only those that `place` has freed, since it may have been decided that the others stay.
        let leaving: Vec<_> = match kind {
            Bcast | Scatter | Scatterv if Some(place.rank) == root => come().collect(),
            Bcast | Scatter | Scatterv if come().any(|join| Some(join.rank) == root) => vec![place],
            Reduce | Gather | Gatherv if Some(place.rank) != root => vec![place],
            Scan | Exscan => {
                let by_member = scripts.collectives[instance as usize].by_member.iter();
                by_member.map_while(|join| join.filter(has_come)).skip_while(|&join| join != place).collect()
            }
            _ => Vec::new(),
        };
        for join in leaving {
            if let Action::Join { hold: hold @ (Hold::No | Hold::Undecided), .. } = scripts[join] {
                self.set_hold(scripts, join, hold);
            }
        }
    }

    /// A probe does not see what an earlier receive may still take.
    pub(super) fn finds(&mut self, rank: u32, on: u32, pattern: Pattern) -> bool {
        let wildcards = self.ranks[rank as usize].wildcards;
        let (matcher, inbox) = self.ranks[rank as usize].mailbox(on);
        if wildcards == 0 {
            return matcher.has_message(&mut self.arena, inbox, on, pattern);
        }
        let is_free = |message: &Envelope| matcher.oldest_receive(&self.arena, inbox, message).is_none();
        let mut messages = matcher.messages(&self.arena);
        messages.any(|message| message.to == on && pattern.accepts(message.from, message.tag) && is_free(&message))
    }

    fn oldest_message(&mut self, rank: u32, on: u32, pattern: Pattern) -> Option<Envelope> {
        let (matcher, inbox) = self.ranks[rank as usize].mailbox(on);
        matcher.oldest_message(&mut self.arena, inbox, on, pattern)
    }

    /// The receive that may take `message` now: the oldest that fits, if this is its oldest from that sender.
    fn taker(&mut self, scripts: &Scripts, message: &Envelope) -> Option<Place> {
        let rank = scripts[origin(message)].peer().expect("it is a send");
        let (matcher, inbox) = self.ranks[rank as usize].mailbox(message.to);
        let receive = Place { rank, index: matcher.oldest_receive(&self.arena, inbox, message)?.cursor as u32 };
        let from_sender = Pattern { from: Some(message.from), ..scripts.pattern(receive) };
        (self.oldest_message(rank, message.to, from_sender)? == *message).then_some(receive)
    }

    /// Gives the receive that takes `message`, if it is one that names its source.
    fn match_if_named(&mut self, scripts: &Scripts, message: &Envelope) -> Option<Place> {
        let receive = self.taker(scripts, message).filter(|&receive| !scripts[receive].is_wildcard())?;
        self.pair(scripts, receive, message);
        self.close(scripts, origin(message));
        Some(receive)
    }

    /// Completes `receive` with a message that is on offer to it. The caller is left to [`World::close`] the send.
    pub(super) fn match_wildcard(&mut self, scripts: &Scripts, receive: Place, send: Place) {
        let message = envelope(scripts, send);
        self.pair(scripts, receive, &message);
        self.ranks[receive.rank as usize].wildcards -= 1;
        // Later receives may have waited for it to choose, and others in turn for those.
        let mut matched = vec![(receive, message)];
        while let Some((receive, Envelope { from, to: on, tag, .. })) = matched.pop() {
            for pattern in self.backlog.unblocked_by(scripts, receive, Pattern { from: Some(from), tag: Some(tag) }) {
                let Some(message) = self.oldest_message(receive.rank, on, pattern) else { continue };
                matched.extend(self.match_if_named(scripts, &message).map(|receive| (receive, message)));
            }
        }
        let bars = Bar { last: receive, source: 0 }..=Bar { last: receive, source: u32::MAX };
        while let Some(&bar) = self.bars.range(bars.clone()).next() {
            self.bars.remove(&bar);
        }
    }

    /// Takes both out of the matcher, and completes the receive.
    fn pair(&mut self, scripts: &Scripts, receive: Place, message: &Envelope) {
        let ((matcher, inbox), send) = (self.ranks[receive.rank as usize].mailbox(message.to), origin(message));
        if !scripts[receive].only_looks() {
            let exact = Pattern { from: Some(message.from), tag: Some(message.tag) };
            matcher.take_message(&mut self.arena, inbox, message.to, exact);
            self.backlog.remove_message(scripts, send);
        }
        if matcher.take_receive(&mut self.arena, inbox, message).is_some_and(|taken| taken.capacity < message.bytes) {
            self.fault.get_or_insert(Fault::Truncation { receive, send });
        }
        self.backlog.remove_receive(scripts, receive);
        self.close(scripts, receive);
    }

    /// Completes a post, so that a wait for it returns.
    pub(super) fn close(&mut self, scripts: &Scripts, post: Place) {
        self.set_hold(scripts, post, Hold::No);
        self.ranks[post.rank as usize].open.remove(&post.index);
    }

    fn set_hold(&mut self, scripts: &Scripts, post: Place, hold: Hold) {
        let rank = &mut self.ranks[post.rank as usize];
        let held = rank.open.insert(post.index, hold) != Some(Hold::No);
        rank.incomplete_in_pool -= u32::from(held && hold == Hold::No && scripts[post].is_pooled());
        self.ready.push(post.rank);
    }

    /// The message of `sender` that the wildcard `receive` can take now.
    fn offer(&mut self, scripts: &Scripts, receive: Place, sender: u32) -> Option<Place> {
        let (on, pattern) = scripts.filter(receive);
        let message = self.oldest_message(receive.rank, on, Pattern { from: Some(sender), ..pattern })?;
        (self.taker(scripts, &message) == Some(receive)).then(|| origin(&message))
    }

    /// The first wildcard and message that can be matched now, and that are `wanted`.
    pub(super) fn first_match(
        &mut self,
        scripts: &Scripts,
        wanted: impl Fn(&World, Place, u32) -> bool,
    ) -> Option<(Place, Place)> {
        let mut previous = None;
        while let Some(receive) = self.backlog.chooser_after(previous) {
            let (class, mut lowest) = (scripts.classes.of_wildcard(receive), 0);
            let next_wanted = |world: &World, lowest| {
                world.backlog.senders(class, lowest).find(|&sender| wanted(world, receive, sender))
            };
            while let Some(sender) = next_wanted(self, lowest) {
                if let Some(send) = self.offer(scripts, receive, sender) {
                    return Some((receive, send));
                }
                lowest = sender + 1;
            }
            previous = Some(receive);
        }
        None
    }

    /// A wildcard and a message that can be matched now, unless the run has ended or failed.
    pub(super) fn next_match(&mut self, scripts: &Scripts, pick: Pick) -> Option<(Place, Place)> {
        let receive = self.backlog.chooser_after(None).filter(|_| !self.has_failed())?;
        let sender = match (pick, self.backlog.senders(scripts.classes.of_wildcard(receive), 0)) {
            (Pick::Lowest, mut senders) => senders.next(),
            (Pick::Highest, mut senders) => senders.next_back(),
        };
        let send = sender.and_then(|sender| self.offer(scripts, receive, sender));
        Some((receive, send.expect("nothing stands in the way of a rank's oldest wildcard that has a message")))
    }

    /// The messages that the wildcard `receive` can take now.
    pub(super) fn offers(&mut self, scripts: &Scripts, receive: Place) -> Vec<Place> {
        let senders: Vec<_> = self.backlog.senders(scripts.classes.of_wildcard(receive), 0).collect();
        senders.into_iter().filter_map(|sender| self.offer(scripts, receive, sender)).collect()
    }

    /// The first send or collective that holds its rank up, and may yet let it go on.
    pub(super) fn first_undecided(&self, scripts: &Scripts) -> Option<Place> {
        self.places().find_map(|place| match scripts.get(place)? {
            Action::Wait(distance) => Some(place.back(distance)).filter(|&post| self.is_undecided(post)),
            Action::WaitAny(_) => {
                self.open_posts(place.rank).find(|&post| scripts[post].is_pooled() && self.is_undecided(post))
            }
            _ => None,
        })
    }

    /// Rules out that `send` is buffered.
    pub(super) fn keep_unbuffered(&mut self, send: Place) {
        self.ranks[send.rank as usize].open.insert(send.index, Hold::Yes);
    }

    /// Takes `decision` and runs on, if MPI allows it now.
    pub(super) fn take(&mut self, scripts: &Scripts, decision: Decision) -> bool {
        let (Decision::Match { send, .. } | Decision::Buffer(send)) = decision;
        let hold = self.ranks[send.rank as usize].open.get(&send.index).copied();
        match decision {
            _ if self.fault.is_some() => return false,
            Decision::Buffer(_) if hold == Some(Hold::Undecided) => self.set_hold(scripts, send, Hold::No),
            Decision::Match { receive, .. }
                if hold.is_some() && self.taker(scripts, &envelope(scripts, send)) == Some(receive) =>
            {
                self.match_wildcard(scripts, receive, send);
                if !scripts[receive].only_looks() {
                    self.close(scripts, send);
                }
            }
            _ => return false,
        }
        self.log.iter_mut().for_each(|log| log.push(decision));
        self.run(scripts);
        true
    }

    /// Takes as many of `decisions` as it can, in whatever order they allow. It buffers only when nothing else helps.
    pub(super) fn follow(mut self, scripts: &Scripts, mut decisions: Vec<Decision>) -> World {
        loop {
            let before = decisions.len();
            decisions.retain(|&decision| matches!(decision, Decision::Buffer(_)) || !self.take(scripts, decision));
            if decisions.len() == before {
                let Some(taken) = decisions.iter().position(|&decision| self.take(scripts, decision)) else {
                    return self;
                };
                decisions.remove(taken);
            }
        }
    }

    /// The next action of a rank.
    pub(super) fn place_of(&self, rank: u32) -> Place {
        Place { rank, index: self.ranks[rank as usize].next }
    }

    pub(super) fn has_passed(&self, place: Place) -> bool {
        self.ranks[place.rank as usize].next > place.index
    }

    /// The posts of a rank that are not complete.
    pub(super) fn open_posts(&self, rank: u32) -> impl Iterator<Item = Place> {
        self.ranks[rank as usize].open.keys().map(move |&index| Place { rank, index })
    }

    pub(super) fn is_undecided(&self, post: Place) -> bool {
        self.ranks[post.rank as usize].open.get(&post.index) == Some(&Hold::Undecided)
    }

    /// Where each rank stands.
    pub(super) fn places(&self) -> impl Iterator<Item = Place> {
        (0..).zip(&self.ranks).map(|(rank, state)| Place { rank, index: state.next })
    }

    pub(super) fn can_match(&mut self, scripts: &Scripts) -> bool {
        self.first_match(scripts, |_, _, _| true).is_some()
    }

    /// Whether every rank is at its end, with nothing left open.
    pub(super) fn has_ended_well(&self, scripts: &Scripts) -> bool {
        let has_ended =
            |(rank, actions): (&Rank, &Vec<Action>)| rank.next as usize == actions.len() && rank.open.is_empty();
        !self.has_failed() && scripts.leak.is_none() && self.ranks.iter().zip(&scripts.actions).all(has_ended)
    }

    /// What is wrong, unless all is well or more can happen.
    pub(super) fn verdict(&mut self, scripts: &Scripts) -> Option<Fault> {
        if self.fault.is_some() || self.can_match(scripts) {
            return self.fault.clone();
        }
        let stuck = self.stuck(scripts);
        if stuck.is_empty() && !self.ranks_at_open_ends(scripts).is_empty() {
            return None;
        }
        let left = self.places().find_map(|place| self.open_posts(place.rank).next());
        let unmatched = left.map(|post| {
            if let Action::Send { .. } = scripts[post] { Fault::UnmatchedSend(post) } else { Fault::RequestLeak(post) }
        });
        (!stuck.is_empty()).then_some(Fault::Deadlock(stuck)).or(scripts.leak.map(Fault::RequestLeak)).or(unmatched)
    }
}
