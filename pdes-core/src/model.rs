//! The interface that a simulator implements, and what it may do in a step.

use std::hint::select_unpredictable;
use std::ops::Range;

use bytemuck::Pod;
use serde::{Serialize, de::DeserializeOwned};

use crate::output::Records;
use crate::queue::{Entry, Ladder, Origin, Queue};
use crate::state::{Arena, Memory};
use crate::time::{Key, NEVER, Time};
use crate::{Fault, LpId};

/// An event for another worker is in the outbox, in a batch and, between processes, in a message at either end.
const COPIES_IN_THE_MAIL: usize = 4;

/// A simulation: LPs that own state and send one another events.
///
/// Write forward code only. A step may be undone and run again, so it must be a function of `self`, the LP's state, its
/// arena and the events, with no other effect; for output there is [`Context::emit`]. Number the LPs so that those
/// which talk are near each other: a worker gets a contiguous range.
pub trait Model: Sync {
    /// An LP's fixed state. It is copied at every speculative step, so keep what is large or grows in
    /// [`Context::arena`], where only what changes is saved.
    type State: Pod + Send;

    /// What LPs send. Every event must equal itself (no NaN): that is how its cancellation finds it.
    type Event: Copy + PartialEq + Send + Serialize + DeserializeOwned;

    /// A worker's buffers and caches. Nothing left in them may change what a later step does.
    type Scratch: Default + Send;

    /// The number of LPs, at most [`MAX_LPS`](crate::MAX_LPS).
    fn lps(&self) -> LpId;

    /// The state of `cx.lp()` at time 0. It may send events and set the timer.
    fn start(&self, cx: &mut Context<Self::Event>) -> Self::State;

    /// Handles all `events` that reach `cx.lp()` together: at one time, after as many zero-delay hops.
    /// They are ordered by sender, and each sender's in sending order. There may be none if
    /// [`Context::timer_fired`].
    ///
    /// A speculative step can meet a state that no real run reaches. Its error or panic is held, and
    /// ends the run only if the step turns out to be real.
    fn step(
        &self,
        state: &mut Self::State,
        events: impl Iterator<Item = Self::Event>,
        cx: &mut Context<Self::Event>,
        scratch: &mut Self::Scratch,
    ) -> Result<(), Fault>;

    /// The least delay of any event that an LP sends to another. Nothing can undo a step within that time of GVT, so
    /// Time Warp runs it without saving state. A run ends with a panic if it finds the promise broken.
    fn lookahead(&self) -> Time {
        0
    }

    /// About how many LPs have work. With few, their state stays in the cache, and nothing is prefetched.
    fn busy_lps(&self) -> LpId {
        self.lps()
    }

    /// The number of times that [`Model::prefetch`] is called for an event.
    const PREFETCH_ROUNDS: u8 = 0;

    /// A hint for large models, whose speed is that of memory: `event`, or else its timer, may soon reach `lp`.
    /// Each `round` is called for several events before the next one, so a model can follow one more pointer
    /// in each, with [`Memory::prefetch`], while the misses of all those events overlap.
    fn prefetch(&self, _round: u8, _lp: LpId, _state: &Self::State, _memory: &Memory, _event: Option<&Self::Event>) {}
}

/// An LP's view of the simulation during one step.
pub struct Context<E> {
    /// The LP's growable state.
    pub arena: Arena,
    pub(crate) key: Key,
    pub(crate) lps: LpId,
    /// Delayed events that the LP has ever sent.
    pub(crate) sent: u64,
    pub(crate) timer: Time,
    pub(crate) timer_fired: bool,
    /// Zero-delay events that this step has sent.
    pub(crate) sent_now: u32,
    /// Events for the LPs in `local` go straight to `queue`, and others to `outbox`.
    pub(crate) local: Range<LpId>,
    pub(crate) queue: Queue<E>,
    pub(crate) outbox: Vec<Entry<E>>,
    /// The worker's sum of [`Context::progressed`].
    pub(crate) work: u64,
    pub(crate) time_overflowed: bool,
    /// What the worker's steps have emitted and is not committed yet. `None` if the run has no output.
    pub(crate) records: Option<Records>,
}

impl<E: Copy> Context<E> {
    pub(crate) fn new(lps: LpId, local: Range<LpId>) -> Self {
        Context {
            arena: Arena::default(),
            key: Key::FIRST,
            lps,
            sent: 0,
            timer: NEVER,
            timer_fired: false,
            sent_now: 0,
            local,
            queue: Queue::new(Ladder::new()),
            outbox: Vec::new(),
            work: 0,
            time_overflowed: false,
            records: None,
        }
    }

    /// The LP that is running.
    #[inline]
    pub fn lp(&self) -> LpId {
        self.key.lp()
    }

    /// The simulated time.
    #[inline]
    pub fn now(&self) -> Time {
        self.key.time
    }

    /// Sends `event` to arrive `delay` from now. With no delay it arrives in a later step of this instant.
    #[inline(always)]
    pub fn send(&mut self, to: LpId, delay: Time, event: E) {
        assert!(to < self.lps, "an event for an LP that does not exist");
        let local = to.wrapping_sub(self.local.start) < self.local.end - self.local.start;
        let (key, serial, lane) = if delay == 0 {
            // Only this step can send from this LP into the next wave. Numbering within it lets a step that
            // is run again repeat its events exactly, and so cancel their cancellation.
            self.sent_now += 1;
            let key = Key::new(self.key.time, self.key.depth() + 1, to);
            (key, self.sent_now.into(), if local { self.queue.lane_for_immediate(key) } else { &mut self.outbox })
        } else {
            self.sent += 1;
            let key = Key::new(self.after(delay), 0, to);
            (key, self.sent, select_unpredictable(local, self.queue.lane_for(key), &mut self.outbox))
        };
        if lane.len() == lane.capacity() {
            self.arena.allowance.widen(lane, 1, if local { 1 } else { COPIES_IN_THE_MAIL });
        }
        lane.push(Entry { key, origin: Origin::new(self.key.lp(), serial), event: Some(event) });
    }

    /// Gives `record` to the run's [`Output`](crate::Output) once this step is committed. If the step is undone or
    /// fails, or if the run has no output, nobody sees the record.
    #[inline]
    pub fn emit(&mut self, record: impl Pod) {
        if let Some(records) = &mut self.records {
            records.push(self.key, bytemuck::bytes_of(&record), &mut self.arena.allowance);
        }
    }

    /// Forgets what the step of `key` has emitted.
    pub(crate) fn retract(&mut self, key: Key) {
        self.records.iter_mut().for_each(|records| records.remove(key));
    }

    /// The instant `delay` from now. If that is out of range, the step fails when it returns.
    #[inline]
    pub fn after(&mut self, delay: Time) -> Time {
        let time = self.key.time.saturating_add(delay);
        self.time_overflowed |= time == NEVER;
        time
    }

    /// Moves the LP's one timer to a future instant, or clears it with [`NEVER`]. Cheap enough for every step.
    #[inline]
    pub fn set_timer(&mut self, time: Time) {
        assert!(time > self.key.time, "a timer must be set in the future");
        self.timer = time;
    }

    /// Adds to [`Run::work`](crate::Run::work), in any unit whose total the model knows.
    #[inline]
    pub fn progressed(&mut self, work: u64) {
        self.work = self.work.wrapping_add(work);
    }

    /// Whether the timer ran out in this step. It is then clear until set again.
    #[inline]
    pub fn timer_fired(&self) -> bool {
        self.timer_fired
    }
}
