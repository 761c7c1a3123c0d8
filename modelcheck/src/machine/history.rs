//! Why a message was sent: the messages, timers and layers that have led to it from an LP's start.

use std::collections::HashMap;
use std::fmt::{self, Debug, Display, Formatter};
use std::sync::{Mutex, MutexGuard};

use bytemuck::Pod;
use pdes_core::time::{self, Time};
use pdes_core::{Context, Fault, LpId, Model, Run, run_sequential};

use super::runtime::Witness;
use super::{Effect, Event, Input, Layer, Machines, Trail};
use crate::Space;
use crate::model::{Hazards, Schedules, Step};

/// A message that was sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sent<M> {
    /// Its sender.
    pub from: LpId,
    /// Its receiver.
    pub to: LpId,
    /// What was sent.
    pub message: M,
    /// Its place among the deeds.
    deed: usize,
}

/// The sending of a message, or the setting of a timer.
struct Deed<L: Layer> {
    lp: LpId,
    /// `None` in a schedule without clocks.
    time: Option<Time>,
    /// The deed whose message or timer has made the LP do this. `None` at the LP's start.
    cause: Option<usize>,
    layers: Trail,
    act: Act<L>,
}

enum Act<L: Layer> {
    Send(LpId, L::Message),
    Set(L::Timer),
}

/// Messages or timers that have yet to take effect, each with its deed.
type Pending<T> = Vec<(T, usize)>;

/// All that the LPs of one run have done.
pub struct History<L: Layer> {
    deeds: Vec<Deed<L>>,
    has_clocks: bool,
    /// By sender and receiver, the messages under way, in order.
    under_way: HashMap<(LpId, LpId), Pending<L::Message>>,
    /// By LP, the deed that has last set each timer.
    timers: HashMap<LpId, Pending<L::Timer>>,
}

/// The deeds that have led to a message, the first one first. It prints as a line for each.
pub struct CausalPath<'h, L: Layer>(Vec<&'h Deed<L>>);

/// Takes the first entry for `key` from a list, and gives its deed.
fn take<K: PartialEq>(list: Option<&mut Pending<K>>, key: &K) -> Option<usize> {
    let list = list?;
    Some(list.remove(list.iter().position(|entry| entry.0 == *key)?).1)
}

impl<L: Layer> History<L> {
    /// In the order in which they were sent.
    pub fn messages(&self) -> impl DoubleEndedIterator<Item = Sent<L::Message>> {
        self.deeds.iter().enumerate().filter_map(|(deed, it)| match it.act {
            Act::Send(to, message) => Some(Sent { from: it.lp, to, message, deed }),
            Act::Set(_) => None,
        })
    }

    /// That of one of its [`messages`](Self::messages). Equal messages between two LPs are taken to arrive in order.
    pub fn causal_path(&self, sent: &Sent<L::Message>) -> CausalPath<'_, L> {
        let back = std::iter::successors(Some(&self.deeds[sent.deed]), |deed| Some(&self.deeds[deed.cause?]));
        CausalPath(Vec::from_iter(back).into_iter().rev().collect())
    }
}

impl<L: Layer> Witness<L> for History<L> {
    const IS_LISTENING: bool = true;

    fn cause_of(&mut self, lp: LpId, input: &Input<L>) -> Option<usize> {
        match input {
            Input::Message(from, message) => take(self.under_way.get_mut(&(*from, lp)), message),
            Input::Timer(timer) => take(self.timers.get_mut(&lp), timer),
            _ => None,
        }
    }

    fn note(&mut self, (lp, now, cause): (LpId, Time, Option<usize>), effect: &Effect<L>, layers: Trail) {
        let act = match *effect {
            Effect::Send(to, message, _) => {
                self.under_way.entry((lp, to)).or_default().push((message, self.deeds.len()));
                Act::Send(to, message)
            }
            Effect::Timer(timer, Some(_)) => {
                take(self.timers.get_mut(&lp), &timer);
                self.timers.entry(lp).or_default().push((timer, self.deeds.len()));
                Act::Set(timer)
            }
            _ => return,
        };
        self.deeds.push(Deed { lp, time: self.has_clocks.then_some(now), cause, layers, act });
    }
}

impl<L: Layer<Message: Debug, Timer: Debug>> Display for CausalPath<'_, L> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for (index, Deed { lp, time, layers, act, .. }) in self.0.iter().enumerate() {
            time.iter().try_for_each(|&time| write!(out, "At {} s, ", time::to_seconds(time)))?;
            match index.checked_sub(1).map(|before| &self.0[before].act) {
                None => write!(out, "LP {lp} starts")?,
                Some(Act::Send(_, message)) => write!(out, "LP {lp} gets {message:?}")?,
                Some(Act::Set(timer)) => write!(out, "the timer {timer:?} of LP {lp} fires")?,
            }
            write!(out, ": {}", Vec::from_iter(layers.iter().map(|name| name())).join(" > "))?;
            match act {
                Act::Send(to, message) => writeln!(out, " sends {message:?} to LP {to}")?,
                Act::Set(timer) => writeln!(out, " sets the timer {timer:?}")?,
            }
        }
        Ok(())
    }
}

/// Machines whose steps are all noted. Nothing may be rolled back, so only one thread runs them.
struct Watched<'m, L: Layer, const BYTES: usize>(&'m Machines<L, BYTES>, Mutex<History<L>>);

impl<'m, L: Layer, const BYTES: usize> Watched<'m, L, BYTES> {
    fn new(machines: &'m Machines<L, BYTES>, has_clocks: bool) -> Self {
        let history = History { deeds: Vec::new(), has_clocks, under_way: HashMap::new(), timers: HashMap::new() };
        Watched(machines, Mutex::new(history))
    }

    /// A step that has panicked has still done what is noted.
    fn history(&self) -> MutexGuard<'_, History<L>> {
        self.1.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    fn into_history(self) -> History<L> {
        self.1.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl<L: Layer, const BYTES: usize> Model for Watched<'_, L, BYTES>
where
    [u8; BYTES]: Pod,
{
    type State = [u8; BYTES];
    type Event = Event<L::Message, L::Timer>;
    type Scratch = ();

    fn lps(&self) -> LpId {
        self.0.lps
    }

    fn start(&self, cx: &mut Context<Self::Event>) -> Self::State {
        self.0.begin(cx, &mut *self.history())
    }

    fn step(
        &self,
        bytes: &mut Self::State,
        events: impl Iterator<Item = Self::Event>,
        cx: &mut Context<Self::Event>,
        (): &mut (),
    ) -> Result<(), Fault> {
        *bytes = self.0.advance(bytes, events, cx, &mut *self.history());
        Ok(())
    }
}

impl<L: Layer, const BYTES: usize> Machines<L, BYTES>
where
    [u8; BYTES]: Pod,
{
    /// That of a simulation up to `end`, which has one result on every executor.
    pub fn history_until(&self, end: Time) -> Result<History<L>, Fault> {
        let watched = Watched::new(self, true);
        run_sequential(&watched, &Run::until(end))?;
        Ok(watched.into_history())
    }

    /// That of the `steps` of a counterexample, which was found under these `hazards`.
    pub fn history_of(&self, hazards: Hazards, steps: &[Step<Event<L::Message, L::Timer>>]) -> History<L> {
        let watched = Watched::new(self, hazards.clocks);
        let schedules = Schedules::of(&watched, hazards);
        let mut system = schedules.start();
        for step in steps {
            if let Step::Lose(lost) = step
                && let Event::Message(from, message) = lost.event
            {
                watched.history().cause_of(lost.to, &Input::Message(from, message));
            }
            system = schedules.after(&system, step);
        }
        drop((system, schedules));
        watched.into_history()
    }
}
