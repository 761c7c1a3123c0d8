//! Layered state machines in plain Rust, as a [`Model`](pdes_core::Model) for the executors and for the checker.
//!
//! A [`Layer`] is one `match` on its input: arms are transitions, and their `if`s are guards. Its state is any type that
//! serde can store. [`Stack`] puts one layer on another, and [`Machines`] runs a layer on every LP.
//!
//! [`OnChange`] and [`OnSilence`] add detectors to a layer, and a [`History`] tells why a message was sent.
//!
//! For a whole program, see the example `election` of `pdes-verify`.

mod aspects;
mod history;
mod runtime;
mod stack;

use pdes_core::LpId;
use pdes_core::time::Time;
use serde::{Serialize, de::DeserializeOwned};

pub use aspects::{OnChange, OnSilence, Silence};
pub use history::{CausalPath, History, Sent};
pub use runtime::{Event, Machines};
pub use stack::{Level, Stack};

/// A small value: a message, or the name of a timer.
pub trait Plain: Copy + PartialEq + Send + Serialize + DeserializeOwned {}
impl<T: Copy + PartialEq + Send + Serialize + DeserializeOwned> Plain for T {}

/// One protocol.
pub trait Layer: Sync + Sized {
    /// Equal states must serialise alike, so use `BTreeMap` rather than `HashMap`.
    type State: Default + Serialize + DeserializeOwned;
    /// What this layer sends to the same layer on another LP.
    type Message: Plain;
    /// The names of its timers.
    type Timer: Plain;
    /// What passes between the layers of one LP. It is handled within the same step.
    type Call;

    /// Reacts to one input.
    fn on(&self, state: &mut Self::State, input: Input<Self>, out: &mut Out<Self>);
}

/// What a layer reacts to.
pub enum Input<L: Layer> {
    /// The LP starts, with the default state.
    Start,
    /// A message has arrived, from this sender.
    Message(LpId, L::Message),
    /// This timer has run out.
    Timer(L::Timer),
    /// The layer above has called [`Out::down`].
    Above(L::Call),
    /// The layer below has called [`Out::up`].
    Below(L::Call),
}

enum Effect<L: Layer> {
    Send(LpId, L::Message),
    Timer(L::Timer, Option<Time>),
    Up(L::Call),
    Down(L::Call),
}

/// Gives the name of a layer, which only a [`History`] ever asks for.
type Name = fn() -> &'static str;
/// The layers of one LP through which an input has led to an effect. It is empty unless a [`History`] is kept.
type Trail = Vec<Name>;

fn name_of<L>() -> &'static str {
    let path = std::any::type_name::<L>().split('<').next().unwrap_or_default();
    path.rsplit("::").next().unwrap_or(path)
}

/// What a layer can do.
pub struct Out<L: Layer> {
    /// The LP that it runs on.
    pub me: LpId,
    /// The number of LPs.
    pub lps: LpId,
    keeps_trails: bool,
    /// What a layer does itself has no trail yet.
    effects: Vec<(Effect<L>, Trail)>,
}

impl<L: Layer> Out<L> {
    fn add(&mut self, effect: Effect<L>) {
        self.effects.push((effect, Trail::new()));
    }

    /// The effects of a part of this layer, whose input has come `through` other parts. Its messages and timers are
    /// wrapped as this layer's.
    fn of_part<P: Layer<Call = L::Call>>(
        &self,
        through: &[Name],
        name: Name,
        (message, timer): (impl Fn(P::Message) -> L::Message, impl Fn(P::Timer) -> L::Timer),
        work: impl FnOnce(&mut Out<P>),
    ) -> Vec<(Effect<L>, Trail)> {
        let mut out = Out { me: self.me, lps: self.lps, keeps_trails: self.keeps_trails, effects: Vec::new() };
        work(&mut out);
        let lift = |(effect, own): (_, Trail)| {
            let effect = match effect {
                Effect::Send(to, sent) => Effect::Send(to, message(sent)),
                Effect::Timer(name, delay) => Effect::Timer(timer(name), delay),
                Effect::Up(call) => Effect::Up(call),
                Effect::Down(call) => Effect::Down(call),
            };
            let trail = || [through, if own.is_empty() { std::slice::from_ref(&name) } else { &own }].concat();
            (effect, if self.keeps_trails { trail() } else { Trail::new() })
        };
        out.effects.into_iter().map(lift).collect()
    }

    /// Sends to this layer of an LP.
    pub fn send(&mut self, to: LpId, message: L::Message) {
        self.add(Effect::Send(to, message));
    }

    /// Sends to all other LPs.
    pub fn broadcast(&mut self, message: L::Message) {
        let me = self.me;
        (0..self.lps).filter(|&to| to != me).for_each(|to| self.send(to, message));
    }

    /// Starts a timer, or starts it again.
    pub fn set(&mut self, timer: L::Timer, delay: Time) {
        assert!(delay > 0, "a timer must be set in the future");
        self.add(Effect::Timer(timer, Some(delay)));
    }

    /// Stops a timer.
    pub fn cancel(&mut self, timer: L::Timer) {
        self.add(Effect::Timer(timer, None));
    }

    /// Tells the layer above, if there is one.
    pub fn up(&mut self, call: L::Call) {
        self.add(Effect::Up(call));
    }

    /// Asks the layer below, if there is one.
    pub fn down(&mut self, call: L::Call) {
        self.add(Effect::Down(call));
    }
}
