//! A range of LPs with their pending events: what both executors run steps on.

use std::ops::Range;

use bytemuck::Zeroable;

use crate::allowance::BYTES_PER_EVENT;
use crate::fault::{hold_panic, install_panic_hook};
use crate::output::Records;
use crate::queue::{Entry, Ladder, Origin, Queue};
use crate::raw::prefetch;
use crate::state::Memory;
use crate::time::{Key, NEVER, Time};
use crate::{Context, Fault, LpId, MAX_LPS, Model, Run};

/// A chain of this many zero-delay events is taken to be endless.
const MAX_DEPTH: u32 = 1 << 22;
const FEW_REMINDERS: usize = 64;
/// Fewer busy LPs than this tend to stay in the cache, and prefetching would only cost.
const PREFETCH_FROM_LPS: usize = 1500;
/// While a step runs, its events are in a list of its own, and perhaps in a buffer of the model that doubles.
const COPIES_IN_A_STEP: usize = 3;

/// The part of an LP that is saved whole before a speculative step.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Snapshot<S> {
    // The two numbers are kept apart. Side by side they are copied by one wide load, which has to wait
    // for the step's narrow stores, and so for the whole step, to finish.
    pub sent: u64,
    pub state: S,
    pub timer: Time,
}

/// Where a step is in a Time Warp worker's history. Once that chunk of the history is reused, its generation differs,
/// and the reference finds nothing.
#[derive(Clone, Copy)]
pub struct StepRef {
    pub generation: u32,
    pub chunk: u16,
    pub index: u16,
}

impl StepRef {
    pub const NONE: StepRef = StepRef { generation: 0, chunk: u16::MAX, index: 0 };
}

pub struct Lp<S> {
    pub current: Snapshot<S>,
    pub memory: Memory,
    /// The earliest reminder in the queue; never later than the timer. A timer that moves later costs
    /// nothing until this reminder comes up.
    reminder: Time,
    pub last_step: StepRef,
    /// Events that the LP has handled. Earlier ones count for less.
    pub load: u32,
    /// Steps that are still to wait until they are safe.
    pub caution: u32,
}

impl<S> Lp<S> {
    /// With no reminder yet.
    pub fn new(current: Snapshot<S>, memory: Memory) -> Self {
        Lp { current, memory, reminder: NEVER, last_step: StepRef::NONE, load: 0, caution: 0 }
    }

    /// Like [`Lp::remind`], for `pending` entries that have no reminders.
    pub fn remind_anew<E: Copy>(&mut self, id: LpId, pending: &mut Ladder<E>) {
        self.reminder = self.current.timer;
        if self.reminder != NEVER {
            pending.extend(&[Entry::reminder(id, self.reminder)]);
        }
    }

    #[inline]
    pub fn timer_fires_at(&self, key: Key) -> bool {
        self.current.timer == key.time
    }

    /// Makes sure that the queue will bring the LP up no later than its timer.
    #[inline(always)]
    pub fn remind<E: Copy>(&mut self, id: LpId, queue: &mut Queue<E>) {
        if self.current.timer < self.reminder {
            self.reminder = self.current.timer;
            queue.push_reminder(id, self.reminder);
        }
    }

    /// Notes that the entries of `key` have left the queue.
    #[inline]
    pub fn entries_taken(&mut self, key: Key) {
        if self.reminder == key.time {
            self.reminder = NEVER;
        }
    }
}

pub struct Shard<'m, M: Model> {
    pub first: LpId,
    pub lps: Vec<Lp<M::State>>,
    pub runner: Runner<'m, M>,
    /// False while an LP may be half-way through a failed step, and must not be shown to the model.
    pub is_sound: bool,
    prefetches: bool,
    /// With more reminders than this, most are stale.
    most_reminders: usize,
}

impl<'m, M: Model> Shard<'m, M> {
    /// Starts the LPs `ids`, and tells `failed` of each that fails. Events for other LPs are left in the outbox.
    /// If the shard then [lacks memory](Shard::lacks_memory), some have not started.
    pub fn start(model: &'m M, ids: Range<LpId>, run: &Run, mut failed: impl FnMut(Key, Fault)) -> Self {
        let mut runner = Runner::new(model, ids.clone(), run);
        let start = |id| {
            let (key, current) = (Key::new(0, 0, id), Snapshot { state: Zeroable::zeroed(), sent: 0, timer: NEVER });
            let mut lp = Lp::new(current, Memory::default());
            if !runner.cx.arena.allowance.claim(size_of_val(&lp)) {
                return lp;
            }
            let started = runner.enter(&mut lp, key, |model, state, cx, _| {
                *state = model.start(cx);
                Ok(())
            });
            if let Some(fault) = started.err().filter(|fault| **fault != Fault::OutOfMemory) {
                failed(key, *fault);
            }
            lp.remind(id, &mut runner.cx.queue);
            runner.cx.queue.unstage_within(&mut runner.cx.arena.allowance);
            lp
        };
        Shard::new(ids.start, ids.map(start).collect(), runner)
    }

    /// Takes over LPs that another shard has run.
    pub fn adopt(model: &'m M, first: LpId, mut lps: Vec<Lp<M::State>>, pending: Ladder<M::Event>, run: &Run) -> Self {
        let mut runner = Runner::new(model, first..first + lps.len() as LpId, run);
        runner.cx.queue = Queue::new(pending);
        runner.cx.arena.allowance.note_arena(lps.iter().map(|lp| lp.memory.bytes()).max().unwrap_or(0));
        lps.iter_mut().for_each(|lp| lp.last_step = StepRef::NONE);
        Shard::new(first, lps, runner)
    }

    fn new(first: LpId, lps: Vec<Lp<M::State>>, runner: Runner<'m, M>) -> Self {
        let prefetches = runner.model.busy_lps() as usize >= PREFETCH_FROM_LPS;
        Shard { first, most_reminders: FEW_REMINDERS + 8 * lps.len(), lps, runner, is_sound: true, prefetches }
    }

    /// A timer that keeps returning to one far time leaves a reminder there each time.
    #[cold]
    fn renew_reminders(&mut self) {
        let queue = &mut self.runner.cx.queue;
        self.most_reminders = FEW_REMINDERS + 8 * self.lps.len() + queue.drop_reminders();
        for (id, lp) in (self.first..).zip(&mut self.lps) {
            lp.reminder = NEVER;
            lp.remind(id, queue);
        }
    }

    /// Whether a claim for memory has been refused, so that no step may run.
    #[inline(always)]
    pub fn lacks_memory(&self) -> bool {
        self.runner.cx.arena.allowance.is_spent
    }

    /// Whether the step at the front, `key`, may need so much of the memory that is left that it must be guarded.
    #[inline(always)]
    pub fn needs_guard(&self, key: Key) -> bool {
        let may_need_guard = self.runner.cx.arena.allowance.may_need_guard;
        debug_assert!(may_need_guard || !self.is_large_step(key));
        may_need_guard && self.is_large_step(key)
    }

    #[cold]
    fn is_large_step(&self, key: Key) -> bool {
        let (cx, arena) = (&self.runner.cx, self.lps[(key.lp() - self.first) as usize].memory.bytes());
        let is_large = |bytes| arena + bytes >= cx.arena.allowance.guard_from;
        is_large(cx.queue.near() * BYTES_PER_EVENT) && is_large(self.likely_growth(key))
    }

    /// Besides what its events cause, the step may double the list of the next wave.
    #[cold]
    fn likely_growth(&self, key: Key) -> usize {
        let queue = &self.runner.cx.queue;
        queue.count(key) * BYTES_PER_EVENT + queue.lane_lengths().1 * size_of::<Entry<M::Event>>()
    }

    /// Makes room in `events` for those of a step that needs a guard. False if there is no memory to run it.
    #[cold]
    pub fn make_room(&mut self, key: Key, events: &mut Vec<Entry<M::Event>>) -> bool {
        let count = self.runner.cx.queue.count(key);
        let has_room = self.runner.cx.arena.allowance.claim(COPIES_IN_A_STEP * count * size_of::<Entry<M::Event>>());
        events.reserve_exact(if has_room { count } else { 0 });
        has_room
    }

    /// The key of the next step. It means nothing if the shard then [lacks memory](Shard::lacks_memory).
    #[inline(always)]
    pub fn front(&mut self) -> Key {
        if self.runner.cx.queue.reminders() > self.most_reminders && !self.lacks_memory() {
            self.renew_reminders();
        }
        let key = self.runner.cx.queue.front(&mut self.runner.cx.arena.allowance);
        if self.prefetches && self.is_sound {
            self.runner.cx.queue.preview(
                1 + M::PREFETCH_ROUNDS,
                #[inline(always)]
                |round, entry| {
                    let (id, index) = (entry.key.lp(), (entry.key.lp() - self.first) as usize);
                    let Some(round) = round.checked_sub(1) else { return prefetch(&self.lps[index]) };
                    let lp = &self.lps[index];
                    if entry.event.is_some() || lp.timer_fires_at(entry.key) {
                        self.runner.model.prefetch(round, id, &lp.current.state, &lp.memory, entry.event.as_ref());
                    }
                },
            );
        }
        key
    }
}

/// Calls the model.
pub struct Runner<'m, M: Model> {
    model: &'m M,
    pub cx: Context<M::Event>,
    scratch: M::Scratch,
}

impl<'m, M: Model> Runner<'m, M> {
    fn new(model: &'m M, local: Range<LpId>, run: &Run) -> Self {
        assert!(model.lps() <= MAX_LPS, "a model has at most {MAX_LPS} LPs");
        install_panic_hook();
        let mut cx = Context::new(model.lps(), local);
        (cx.arena.allowance, cx.records) = (run.allowance(), run.output.as_ref().map(|_| Records::default()));
        Runner { model, cx, scratch: M::Scratch::default() }
    }

    /// Runs one step. The catching of panics is inlined only into its sole caller, so each hot `Caller` names itself.
    #[inline(always)]
    #[expect(clippy::extra_unused_type_parameters, reason = "it makes a closure of its own")]
    pub fn step<Caller>(
        &mut self,
        lp: &mut Lp<M::State>,
        key: Key,
        events: &[Entry<M::Event>],
    ) -> Result<(), Box<Fault>> {
        self.enter(lp, key, |model, state, cx, scratch| {
            model.step(state, events.iter().filter_map(|entry| entry.event), cx, scratch)
        })
    }

    /// Runs a step that cannot be rolled back, and gives whether it had the memory. If not, it has left no trace,
    /// and the caller must put its events back.
    #[cold]
    pub fn guarded_step(
        &mut self,
        lp: &mut Lp<M::State>,
        key: Key,
        events: &[Entry<M::Event>],
    ) -> Result<bool, Box<Fault>> {
        let (before, lanes, outbox, work) =
            (lp.current, self.cx.queue.lane_lengths(), self.cx.outbox.len(), self.cx.work);
        let journal = self.cx.arena.guard(&lp.memory);
        let result = self.step::<()>(lp, key, events);
        let is_refused = result.as_ref().is_err_and(|fault| **fault == Fault::OutOfMemory);
        self.cx.arena.unguard(journal, is_refused.then_some(&mut lp.memory));
        if !is_refused {
            return result.map(|()| true);
        }
        (lp.current, self.cx.work) = (before, work);
        self.cx.queue.cut_lanes(lanes);
        self.cx.outbox.truncate(outbox);
        self.cx.retract(key);
        lp.remind(key.lp(), &mut self.cx.queue);
        Ok(false)
    }

    #[inline(always)]
    fn enter(
        &mut self,
        lp: &mut Lp<M::State>,
        key: Key,
        code: impl FnOnce(&M, &mut M::State, &mut Context<M::Event>, &mut M::Scratch) -> Result<(), Fault>,
    ) -> Result<(), Box<Fault>> {
        let cx = &mut self.cx;
        cx.key = key;
        cx.sent = lp.current.sent;
        cx.sent_now = 0;
        cx.timer_fired = lp.timer_fires_at(key);
        cx.timer = if cx.timer_fired { NEVER } else { lp.current.timer };
        std::mem::swap(&mut cx.arena.memory, &mut lp.memory);
        let result = hold_panic(|| code(self.model, &mut lp.current.state, cx, &mut self.scratch));
        std::mem::swap(&mut cx.arena.memory, &mut lp.memory);
        lp.current.sent = cx.sent;
        lp.current.timer = cx.timer;
        let within_limits = !cx.time_overflowed && cx.sent <= Origin::MAX_SERIAL && key.depth() < MAX_DEPTH;
        if result.is_ok() && within_limits { Ok(()) } else { Err(self.abandon(result)) }
    }

    #[cold]
    fn abandon(&mut self, result: Result<(), Box<Fault>>) -> Box<Fault> {
        self.scratch = M::Scratch::default();
        let limit = match result {
            _ if std::mem::take(&mut self.cx.time_overflowed) => "simulated time passes the limit of 213 days",
            Err(fault) => return fault,
            Ok(()) if self.cx.sent > Origin::MAX_SERIAL => "one LP sent more than 2^37 events",
            Ok(()) => "zero-delay events keep causing one another, and time cannot advance",
        };
        Box::new(Fault::Limit(limit.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Its timer goes to and fro between the next instant and a far one.
    struct Restless;

    impl Model for Restless {
        type State = u8;
        type Event = ();
        type Scratch = ();

        fn lps(&self) -> LpId {
            1
        }

        fn start(&self, cx: &mut Context<()>) -> u8 {
            cx.set_timer(1);
            0
        }

        fn step(
            &self,
            _: &mut u8,
            _: impl Iterator<Item = ()>,
            cx: &mut Context<()>,
            (): &mut (),
        ) -> Result<(), Fault> {
            if cx.timer_fired() {
                cx.send(0, 1, ());
            }
            cx.set_timer(if cx.timer_fired() { 1 << 50 } else { cx.now() + 1 });
            Ok(())
        }
    }

    #[test]
    fn stale_reminders_do_not_pile_up() {
        let mut shard = Shard::start(&Restless, 0..1, &Run::to_completion(), |_, fault| panic!("{fault}"));
        for time in 1..5000 {
            let (key, mut events) = (shard.front(), Vec::new());
            assert_eq!(key.time, time);
            shard.runner.cx.queue.take(key, &mut events);
            shard.lps[0].entries_taken(key);
            shard.runner.step::<()>(&mut shard.lps[0], key, &events).unwrap();
            shard.lps[0].remind(0, &mut shard.runner.cx.queue);
        }
        assert!(shard.runner.cx.queue.into_ladder().len() < 100);
    }
}
