//! Runs a layer as a model: its state is stored as bytes, and its many timers share the LP's single timer.

use std::fmt::{self, Debug, Formatter};

use bytemuck::Pod;
use pdes_core::time::{self, NEVER, Time};
use pdes_core::{Context, Fault, LpId, Model};
use serde::{Deserialize, Serialize};

use super::{Effect, Input, Layer, Out, Trail, Wait, name_of};
use crate::model::{Hazards, Schedules};

/// A layer on each of some LPs. Its state and timers, serialised, must fit `BYTES`, which bytemuck must know as an
/// array's length: any power of two up to 4,096 will do.
///
/// There is no platform. A flop takes a nanosecond, a migration takes as long as a message, and nothing is suspended. The
/// checker allows any delay, and so covers what a platform would do.
pub struct Machines<L, const BYTES: usize = 64> {
    /// What each LP runs.
    pub layer: L,
    /// The number of LPs.
    pub lps: LpId,
    /// The time that every message takes.
    pub latency: Time,
}

#[derive(Serialize, Deserialize)]
struct Stored<S, T> {
    state: S,
    /// The time left of each timer at `since`, soonest first. Absolute times would make all states differ.
    timers: Vec<(Time, T)>,
    /// It is `NEVER` while the LP is dormant.
    since: Time,
}

/// Is told what LPs do. `()` is told nothing.
pub(super) trait Witness<L: Layer> {
    const IS_LISTENING: bool = false;

    /// The witness's own number for what has brought an input about.
    fn cause_of(&mut self, _lp: LpId, _input: &Input<L>) -> Option<usize> {
        None
    }

    /// An LP has had an effect at some time, for that cause.
    fn note(&mut self, _: (LpId, Time, Option<usize>), _: &Effect<L>, _: Trail) {}
}

impl<L: Layer> Witness<L> for () {}

impl<L: Layer, const BYTES: usize> Machines<L, BYTES> {
    /// The layer's state, from an LP's.
    pub fn state(&self, bytes: &[u8; BYTES]) -> L::State {
        Self::load(bytes).state
    }

    /// Every schedule. Unless the `hazards` have clocks, an LP's timers fire in any order, as they would if the
    /// messages that start them came late enough.
    pub fn schedules(&self, hazards: Hazards) -> Schedules<'_, Self>
    where
        [u8; BYTES]: Pod,
    {
        let alarms = |bytes: &_| Self::load(bytes).timers.into_iter().map(|timer| Event::Timer(timer.1)).collect();
        let schedules = Schedules::of(self, hazards);
        if hazards.clocks { schedules } else { schedules.with_alarms(alarms) }
    }

    fn load(bytes: &[u8; BYTES]) -> Stored<L::State, L::Timer> {
        postcard::from_bytes(bytes).expect("a state reads back as it was written")
    }

    pub(super) fn begin(
        &self,
        cx: &mut Context<Event<L::Message, L::Timer>>,
        witness: &mut impl Witness<L>,
    ) -> [u8; BYTES] {
        let mut stored = Stored { state: L::State::default(), timers: Vec::new(), since: NEVER };
        if !self.layer.is_dormant(cx.lp()) {
            self.wake(&mut stored, cx, witness);
        }
        Self::store(stored, cx)
    }

    fn wake(
        &self,
        stored: &mut Stored<L::State, L::Timer>,
        cx: &mut Context<Event<L::Message, L::Timer>>,
        witness: &mut impl Witness<L>,
    ) {
        if stored.since == NEVER {
            stored.since = cx.now();
            self.react(stored, Input::Start, cx, witness);
        }
    }

    pub(super) fn advance(
        &self,
        bytes: &[u8; BYTES],
        events: impl Iterator<Item = Event<L::Message, L::Timer>>,
        cx: &mut Context<Event<L::Message, L::Timer>>,
        witness: &mut impl Witness<L>,
    ) -> [u8; BYTES] {
        let mut stored = Self::load(bytes);
        self.wake(&mut stored, cx, witness);
        let passed = if cx.timer_fired() { stored.timers[0].0 } else { cx.now().saturating_sub(stored.since) };
        stored.timers.iter_mut().for_each(|timer| timer.0 -= passed);
        while let Some(&(0, name)) = stored.timers.first() {
            stored.timers.remove(0);
            self.react(&mut stored, Input::Timer(name), cx, witness);
        }
        for event in events {
            let input = match event {
                Event::Message(from, message) => Input::Message(from, message),
                Event::Timer(name) => {
                    stored.timers.retain(|timer| timer.1 != name);
                    Input::Timer(name)
                }
            };
            self.react(&mut stored, input, cx, witness);
        }
        Self::store(stored, cx)
    }

    fn react<W: Witness<L>>(
        &self,
        stored: &mut Stored<L::State, L::Timer>,
        input: Input<L>,
        cx: &mut Context<Event<L::Message, L::Timer>>,
        witness: &mut W,
    ) {
        let (me, now) = (cx.lp(), cx.now());
        let mut out = Out { me, lps: self.lps, now, keeps_trails: W::IS_LISTENING, effects: Vec::new() };
        let cause = witness.cause_of(out.me, &input);
        self.layer.on(&mut stored.state, input, &mut out);
        for (effect, trail) in out.effects {
            if W::IS_LISTENING {
                let trail = if trail.is_empty() { vec![name_of::<L> as _] } else { trail };
                witness.note((out.me, cx.now(), cause), &effect, trail);
            }
            match effect {
                Effect::Send(to, message, _) => cx.send(to, self.latency, Event::Message(out.me, message)),
                Effect::Timer(name, wait) => {
                    let delay = wait.map(|wait| match wait {
                        Wait::Time(delay) => delay,
                        Wait::Flops(flops) => time::from_seconds(flops * 1e-9).max(1),
                        Wait::Migration(..) => self.latency.max(1),
                    });
                    stored.timers.retain(|timer| timer.1 != name);
                    stored.timers.extend(delay.map(|delay| (delay, name)));
                    stored.timers.sort_by_key(|timer| timer.0);
                }
                Effect::Suspend(..) | Effect::Up(_) | Effect::Down(_) => {}
            }
        }
    }

    fn store(mut stored: Stored<L::State, L::Timer>, cx: &mut Context<Event<L::Message, L::Timer>>) -> [u8; BYTES] {
        if stored.since != NEVER {
            stored.since = if stored.timers.is_empty() { 0 } else { cx.now() };
        }
        let alarm = stored.timers.first().map_or(NEVER, |timer| cx.after(timer.0));
        cx.set_timer(alarm);
        let mut bytes = [0; BYTES];
        assert!(postcard::to_slice(&stored, &mut bytes).is_ok(), "a state exceeds the {BYTES} bytes of its `Machines`");
        bytes
    }
}

/// What reaches an LP of [`Machines`].
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Event<M, T> {
    /// A message, with its sender.
    Message(LpId, M),
    /// Only from the checker: this timer runs out now, whatever is left of it.
    Timer(T),
}

/// Prints only the payload, as each line of a counterexample already names the sender.
impl<M: Debug, T: Debug> Debug for Event<M, T> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Event::Message(_, message) => message.fmt(out),
            Event::Timer(name) => name.fmt(out),
        }
    }
}

impl<L: Layer, const BYTES: usize> Model for Machines<L, BYTES>
where
    [u8; BYTES]: Pod,
{
    type State = [u8; BYTES];
    type Event = Event<L::Message, L::Timer>;
    type Scratch = ();

    fn lps(&self) -> LpId {
        self.lps
    }

    fn start(&self, cx: &mut Context<Self::Event>) -> Self::State {
        self.begin(cx, &mut ())
    }

    fn step(
        &self,
        bytes: &mut Self::State,
        events: impl Iterator<Item = Self::Event>,
        cx: &mut Context<Self::Event>,
        (): &mut (),
    ) -> Result<(), Fault> {
        *bytes = self.advance(bytes, events, cx, &mut ());
        Ok(())
    }
}
