//! What holds in every run, whatever is decided: which messages are sent too late for which wildcards, and which
//! actions have a given rank as their source, destination or root (they *name* it).

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use traces::{CollectiveKind as Kind, Pattern};

use super::actions::{Action, Hold, Place, Table};
use super::scripts::Scripts;

/// Empty for a trace without wildcards.
#[derive(Default, Serialize, Deserialize)]
pub struct Causes {
    /// For a send to a rank with wildcards, how many of that rank's actions must come before it.
    after: Table<u32>,
    /// By class: those numbers for its messages, in rising order.
    arrivals: Vec<Vec<u32>>,
    /// For a receive, the index of the wait for it, or `u32::MAX` if there is none.
    wait: Table<u32>,
    /// For a wildcard, the index of the last wildcard of its block, and how many there are from it to that one. The
    /// order in which the wildcards of a block take their messages does not matter.
    pub block: Table<(u32, u32)>,
    /// By receiver: each sender with its sends.
    pub senders: Vec<Vec<(u32, Vec<u32>)>>,
    /// By rank: each rank's last action that names it.
    pub namers: Vec<Vec<Place>>,
}

impl Causes {
    pub fn of(scripts: &Scripts) -> Causes {
        if scripts.classes.all.is_empty() {
            return Causes::default();
        }
        let mut senders = vec![Vec::<(u32, Vec<u32>)>::new(); scripts.actions.len()];
        let mut namers = vec![Vec::<Place>::new(); scripts.actions.len()];
        let mut wait = scripts.table(u32::MAX);
        for place in scripts.places() {
            match scripts[place] {
                Action::Wait(distance) => wait[place.back(distance)] = place.index,
                Action::Send { to, .. } => {
                    match senders[to as usize].last_mut().filter(|sender| sender.0 == place.rank) {
                        Some(sender) => sender.1.push(place.index),
                        None => senders[to as usize].push((place.rank, vec![place.index])),
                    }
                }
                _ => {}
            }
            if let Some(namers) = scripts[place].peer().map(|peer| &mut namers[peer as usize]) {
                namers.pop_if(|namer| namer.rank == place.rank);
                namers.push(place);
            }
        }
        let mut needs = needs(scripts);
        if scripts.is_loose {
            loosen(scripts, &mut needs);
        }
        let after = lateness(scripts, &needs, &in_order(scripts, &needs));
        Causes { arrivals: arrivals(scripts, &after), after, wait, block: blocks(scripts, &senders), senders, namers }
    }

    pub fn last_of_block(&self, wildcard: Place) -> Place {
        Place { index: self.block[wildcard].0, ..wildcard }
    }

    /// How many of a class's messages are [in time](Causes::is_in_time) for `receive`.
    pub fn messages_in_time(&self, class: usize, receive: Place) -> usize {
        self.arrivals[class].partition_point(|&after| after <= self.wait[receive])
    }

    /// The first wildcard for which more messages are in time if a rank waits in a collective only for its data.
    pub fn wildcard_across_a_collective(&self, scripts: &Scripts) -> Option<Place> {
        let contested = || scripts.classes.all.iter().enumerate().filter(|(_, class)| class.is_contested());
        if scripts.collectives.is_empty() || contested().next().is_none() {
            return None;
        }
        let mut needs = needs(scripts);
        // Loosening only removes needs, so the order that is found before it stays valid after it.
        let order = in_order(scripts, &needs);
        loosen(scripts, &mut needs);
        let loose = arrivals(scripts, &lateness(scripts, &needs, &order));
        let crossings = contested().filter_map(|(number, class)| {
            class.wildcards.iter().copied().find(|&wildcard| {
                let first_late = loose[number].get(self.messages_in_time(number, wildcard));
                first_late.is_some_and(|&after| after <= self.wait[wildcard])
            })
        });
        crossings.min()
    }

    /// Whether `send` can be posted before `receive` is complete, for all that is known.
    pub fn is_in_time(&self, send: Place, receive: Place) -> bool {
        self.senders.is_empty() || self.after[send] <= self.wait[receive]
    }
}

fn blocks(scripts: &Scripts, senders: &[Vec<(u32, Vec<u32>)>]) -> Table<(u32, u32)> {
    let mut table = scripts.table((0, 0));
    for (rank, actions) in (0..).zip(&scripts.actions) {
        let (mut tags, mut longest) = (BTreeSet::new(), 0);
        for &(rank, ref sends) in &senders[rank as usize] {
            for &index in sends {
                let Action::Send { tag, bytes, .. } = scripts[Place { rank, index }] else { continue };
                tags.insert(tag);
                longest = bytes.max(longest);
            }
        }
        // Wildcards are equal if no message that the rank is sent could tell them apart.
        let effect = |action: &Action| match *action {
            _ if action.only_looks() => None,
            Action::Receive { pattern: Pattern { from: None, tag }, on, pin: None, capacity, is_pooled } => {
                Some((on, tag.or(tags.first().copied().filter(|_| tags.len() == 1)), capacity.min(longest), is_pooled))
            }
            _ => None,
        };
        let mut block: Vec<u32> = Vec::new();
        for (index, action) in (0..).zip(actions.iter().map(Some).chain([None])) {
            let goes_on = block.first().zip(action).is_some_and(|(&first, action)| match *action {
                Action::Send { .. } => true,
                Action::Wait(distance) => match actions[(index - distance) as usize] {
                    Action::Send { hold, .. } => hold == Hold::No,
                    _ => index - distance >= first,
                },
                _ => effect(action).is_some() && effect(action) == effect(&actions[first as usize]),
            });
            if let Some(&last) = block.last().filter(|_| !goes_on) {
                (1..).zip(block.drain(..).rev()).for_each(|(left, index)| table[Place { rank, index }] = (last, left));
            }
            block.extend(action.is_some_and(Action::is_wildcard).then_some(index));
        }
    }
    table
}

/// What a wait comes after in every run.
#[derive(Clone, Copy)]
enum Need {
    Nothing,
    /// A send, or another rank's call of a collective.
    Post(Place),
    Collective(u32),
    /// More sends than there are.
    Impossible,
}

/// The k-th receive of a pattern that only one rank sends to takes the k-th message that fits, or a later one.
fn needs(scripts: &Scripts) -> Table<Need> {
    let (mut streams, mut needs) = (FxHashMap::<_, (Vec<Place>, usize)>::default(), scripts.table(Need::Nothing));
    for place in scripts.places() {
        if let Action::Send { to, on, tag, .. } = scripts[place] {
            for tag in [Some(tag), None] {
                streams.entry((place.rank, to, on, tag)).or_default().0.push(place);
            }
        }
    }
    for place in scripts.places() {
        match scripts[place] {
            Action::Receive { pattern: Pattern { from: Some(from), tag }, on, .. } => {
                let (sends, asked) = streams.entry((from, place.rank, on, tag)).or_default();
                needs[place] = sends.get(*asked).map_or(Need::Impossible, |&send| Need::Post(send));
                *asked += 1;
            }
            Action::Join { instance, .. } => needs[place] = Need::Collective(instance),
            _ => {}
        }
    }
    for class in scripts.classes.all.iter().filter(|class| !class.is_contested()) {
        let takers = class.wildcards.iter().filter(|&&wildcard| !scripts[wildcard].only_looks());
        takers.zip(&class.sends).for_each(|(&wildcard, &send)| needs[wildcard] = Need::Post(send));
    }
    needs
}

/// Leaves a rank in a collective with no more needs than the flow of data gives it.
fn loosen(scripts: &Scripts, needs: &mut Table<Need>) {
    for instance in &scripts.collectives {
        let Action::Join { kind, root, .. } = scripts[instance.joins[0]] else { unreachable!("it is a join") };
        let call_of = |rank| instance.joins.iter().find(|join| Some(join.rank) == rank);
        let need = match kind {
            Kind::Bcast | Kind::Scatter | Kind::Scatterv => call_of(root),
            Kind::Scan | Kind::Exscan => call_of(Some(instance.first_member)),
            Kind::Reduce | Kind::Gather | Kind::Gatherv => None,
            _ => continue,
        };
        let gathering_root = root.filter(|_| need.is_none());
        for &join in instance.joins.iter().filter(|join| Some(join.rank) != gathering_root) {
            needs[join] = need.map_or(Need::Nothing, |&call| Need::Post(call));
        }
    }
}

/// The actions that can happen as far as `needs` tell, each after what it needs.
fn in_order(scripts: &Scripts, needs: &Table<Need>) -> Vec<Place> {
    let (mut next, mut joined) = (vec![0; scripts.actions.len()], vec![0; scripts.collectives.len()]);
    let (mut ready, mut order): (Vec<u32>, _) = ((0..next.len() as u32).collect(), Vec::new());
    while let Some(rank) = ready.pop() {
        while let Some(&action) = scripts.actions[rank as usize].get(next[rank as usize] as usize) {
            let place = Place { rank, index: next[rank as usize] };
            match action {
                Action::Wait(distance) => {
                    let is_met = match needs[place.back(distance)] {
                        Need::Nothing => true,
                        Need::Post(post) => next[post.rank as usize] > post.index,
                        Need::Collective(it) => joined[it as usize] >= scripts.collectives[it as usize].members,
                        Need::Impossible => false,
                    };
                    if !is_met {
                        break;
                    }
                }
                Action::Send { to, .. } => ready.push(to),
                Action::Join { instance, .. } => {
                    let (all, joined) = (&scripts.collectives[instance as usize], &mut joined[instance as usize]);
                    *joined += 1;
                    if *joined == all.members || scripts.is_loose {
                        ready.extend(all.joins.iter().map(|join| join.rank));
                    }
                }
                _ => {}
            }
            order.push(place);
            next[rank as usize] += 1;
        }
    }
    order
}

/// For each send to a rank whose wildcards have a choice, how many of that rank's actions come before it. It takes one
/// component of a vector clock at a time, so that memory does not grow with their number.
fn lateness(scripts: &Scripts, needs: &Table<Need>, order: &[Place]) -> Table<u32> {
    let contested = scripts.classes.all.iter().filter(|class| class.is_contested());
    let choosers: BTreeSet<u32> = contested.map(|class| class.wildcards[0].rank).collect();
    let (mut after, mut at_post) = (scripts.table(0), scripts.table(0));
    for chooser in choosers {
        let (mut clocks, mut at_meeting) = (vec![0; scripts.actions.len()], vec![0; scripts.collectives.len()]);
        for &place in order {
            let clock = &mut clocks[place.rank as usize];
            *clock = if place.rank == chooser { place.index + 1 } else { *clock };
            match scripts[place] {
                Action::Wait(distance) => match needs[place.back(distance)] {
                    Need::Post(post) => *clock = at_post[post].max(*clock),
                    Need::Collective(instance) => *clock = at_meeting[instance as usize].max(*clock),
                    _ => {}
                },
                Action::Send { to, .. } => {
                    at_post[place] = *clock;
                    after[place] = if to == chooser { *clock } else { after[place] };
                }
                Action::Join { instance, .. } => {
                    at_post[place] = *clock;
                    at_meeting[instance as usize] = at_meeting[instance as usize].max(*clock);
                }
                _ => {}
            }
        }
    }
    // A send that no run reaches is not in `order`. It is as late as can be, which keeps each sender's numbers rising.
    let mut reached = vec![0; scripts.actions.len()];
    order.iter().for_each(|place| reached[place.rank as usize] += 1);
    scripts.places().filter(|place| place.index >= reached[place.rank as usize]).for_each(|it| after[it] = u32::MAX);
    after
}

fn arrivals(scripts: &Scripts, after: &Table<u32>) -> Vec<Vec<u32>> {
    let of_class = |sends: &[Place]| sends.iter().map(|&send| after[send]).sorted_unstable().collect();
    scripts.classes.all.iter().map(|class| of_class(&class.sends)).collect()
}
