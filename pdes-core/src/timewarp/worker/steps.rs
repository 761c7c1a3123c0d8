//! A worker's steps: it runs them ahead of GVT, and rolls them back for a straggler.
//!
//! An anti-message waits in the queue like any event. When its step comes up it annihilates with its
//! event, after a rollback if the event has been handled. So cancellations spread in key order, and one
//! that meets an identical event, sent again in the meantime, disturbs nobody.

use std::time::Duration;

use super::Worker;
use crate::activity::Activity;
use crate::queue::annihilate;
use crate::shard::Shard;
use crate::time::Key;
use crate::timewarp::post::Port;
use crate::timewarp::undo::cancel_sends;
use crate::{Fault, Model};

/// After a heavy step, this many more of its LP's are taken to be heavy too.
const CAUTIOUS_STEPS: u32 = 16;
/// About what a step saves for each event, for weighing one that only changes state.
const JOURNAL_WORDS_PER_EVENT: usize = 64;

/// While memory is short, the budget for history is this many times smaller.
const HELD_BACK: usize = 256;

impl<M: Model> Worker<'_, M> {
    /// Runs steps while the throttle allows. Returns whether there were any. Real and emulated workers share one copy of
    /// this, and so of the model's code.
    pub(super) fn speculate(&mut self, port: &mut dyn Port<M::Event>) -> bool {
        // Undoing all of the history must fit into the worker's share of the memory that is left.
        let share = if self.run.is_held_back() { 0 } else { self.shard.runner.cx.arena.allowance.share };
        let weight = if share >= self.budget { 1 } else { (self.budget / share.max(1)).min(HELD_BACK) };
        let held = self.history.bytes() + self.shard.runner.cx.records.as_ref().map_or(0, |records| records.bytes());
        let limit = self.throttle.limit(self.gvt.key, self.furthest, held * weight);
        self.shard.is_sound = self.faults.is_empty();
        let (mut started, mut quota) = (None, self.throttle.turn_length());
        let mut last = self.faults.first_key_value().map_or(Key::END, |(&failed, _)| failed);
        // The events of steps that are final, those of the others, and the last key among these.
        let (mut safe, mut bold, mut reached) = (0, 0, Key::FIRST);
        // Once memory is refused, every step needs a guard and finds no room, which ends the loop.
        while safe + bold < quota {
            let key = self.shard.front();
            let (speculative, is_lone) = (key >= self.safe_before, self.shard.runner.cx.queue.is_lone(key));
            if key.time >= self.run.end || key > last || speculative && (key > limit || self.is_heavy(key, is_lone)) {
                break;
            }
            let is_guarded = self.shard.needs_guard(key);
            if is_guarded && (speculative || !self.shard.make_room(key, &mut self.history.open.events)) {
                break;
            }
            started.get_or_insert_with(|| port.now());
            match self.advance(key, (speculative, is_lone, is_guarded)) {
                Ok(_) if is_guarded && self.shard.lacks_memory() => break,
                Ok(0) => quota -= 1,
                Ok(events) if speculative => (bold, reached) = (bold + events, key),
                Ok(events) => safe += events,
                Err(fault) if *fault == Fault::OutOfMemory => {
                    (self.is_state_lost, self.shard.is_sound) = (true, false);
                    break;
                }
                // Nothing later runs on this worker while the fault is held, so no step sees half of this one.
                Err(fault) => {
                    self.faults.insert(key, *fault);
                    (last, self.shard.is_sound) = (key, false);
                }
            }
        }
        self.throttle.handled(safe, None);
        self.throttle.handled(bold, Some(reached));
        self.stepping += started.map_or(Duration::ZERO, |started| port.now() - started);
        started.is_some()
    }

    /// Whether the step at the front may be so large that it should wait until it is safe. Its events come in
    /// batch by batch, and each batch would undo it.
    #[inline(always)]
    fn is_heavy(&self, key: Key, is_lone: bool) -> bool {
        self.shard.lps[(key.lp() - self.shard.first) as usize].caution > 0
            || !is_lone && self.shard.runner.cx.queue.has_more_than(self.heavy, key)
    }

    /// Deals with the entries of `key`, the front of the queue, and gives the number of events handled.
    #[inline(always)]
    fn advance(
        &mut self,
        key: Key,
        (speculative, is_lone, is_guarded): (bool, bool, bool),
    ) -> Result<usize, Box<Fault>> {
        let Shard { first, lps, runner, .. } = &mut self.shard;
        let queue = &mut runner.cx.queue;
        let log = &mut self.history.open.events;
        let start = log.len();
        let unmatched = if is_lone {
            queue.take_lone(log);
            false
        } else {
            queue.take(key, log);
            log[start..].iter().any(|entry| entry.origin.is_anti()) && annihilate(log, start)
        };
        let lp = &mut lps[(key.lp() - *first) as usize];
        lp.entries_taken(key);
        let count = log.len() - start + usize::from(lp.timer_fires_at(key));
        if count == 0 {
            lp.remind(key.lp(), queue);
            return Ok(0);
        }
        if key > self.furthest {
            self.furthest = key;
        } else if self.history.reaches(lp.last_step, key) {
            self.history.open.events.drain(start..).for_each(|entry| queue.push(entry));
            self.roll_back(key);
            return Ok(0);
        }
        assert!(!unmatched, "an anti-message without its event");

        let (sent, journal) = (lp.current.sent, runner.cx.arena.journal.len());
        runner.cx.arena.journalling = speculative;
        if speculative {
            self.history.begin(key, lp);
        }
        self.beacon.show(Activity::Model);
        let log = &mut self.history.open.events;
        let result = match is_guarded {
            false => runner.step::<Self>(lp, key, &log[start..]),
            true => match runner.guarded_step(lp, key, &log[start..]) {
                Ok(false) => {
                    // The step's events are many, so it is the earlier ones that are copied.
                    let earlier = log.drain(..start).collect();
                    runner.cx.queue.set_aside(std::mem::replace(log, earlier));
                    return Ok(0);
                }
                result => result.map(drop),
            },
        };
        self.beacon.show(Activity::Queue);
        let sent = runner.cx.sent_now as usize + (lp.current.sent - sent) as usize;
        let weight = count + sent + (runner.cx.arena.journal.len() - journal) / JOURNAL_WORDS_PER_EVENT;
        lp.caution = if weight > 2 * self.heavy { CAUTIOUS_STEPS } else { lp.caution.saturating_sub(1) };
        lp.load = lp.load.saturating_add(count as u32);
        if speculative {
            self.history.end(&mut runner.cx.arena.journal, sent);
        } else {
            self.history.open.events.truncate(start);
            self.last_safe = key;
        }
        lp.remind(key.lp(), &mut runner.cx.queue);
        self.statistics.events_committed += count as u64;
        result.map(|()| count)
    }

    /// Undoes the steps of `key`'s LP from `key` on.
    #[cold]
    pub(super) fn roll_back(&mut self, key: Key) {
        self.beacon.show(Activity::Rollback);
        let Shard { first, lps, runner, .. } = &mut self.shard;
        let lp = &mut lps[(key.lp() - *first) as usize];
        self.history.swap_journal(&mut runner.cx.arena.journal);
        while self.history.reaches(lp.last_step, key) {
            let (step, events, journal) = self.history.strike(lp.last_step);
            lp.memory.undo(journal);
            (lp.current, lp.last_step) = (step.before, step.previous);
            cancel_sends(runner, lp, step.key, events);
            self.faults.remove(&step.key);
            events.iter().for_each(|&entry| runner.cx.queue.push(entry));

            let count = events.len() as u64 + u64::from(lp.timer_fires_at(step.key));
            self.statistics.events_committed -= count;
            self.statistics.events_rolled_back += count;
            self.throttle.undid(count as usize);
        }
        self.history.swap_journal(&mut runner.cx.arena.journal);
        lp.remind(key.lp(), &mut runner.cx.queue);
        self.beacon.show(Activity::Queue);
    }
}
