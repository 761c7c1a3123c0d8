//! Layered state machines in plain Rust, as a [`Model`](pdes_core::Model) for the executors and for the checker.
//!
//! A [`Layer`] is one `match` on its input: arms are transitions, and their `if`s are guards. Its state is any type that
//! serde can store. [`Stack`] puts one layer on another, and [`Machines`] runs a layer on every LP.
//!
//! [`OnChange`] and [`OnSilence`] add detectors to a layer, and a [`History`] tells why a message was sent. The crate
//! `pdes-actors` runs the same layers on a platform, where sizes, flops and virtual machines take effect.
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

    /// Whether `lp` does not start at time 0, but when another [starts](Out::start) it.
    fn is_dormant(&self, _lp: LpId) -> bool {
        false
    }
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

/// What a layer has asked of its [`Out`].
pub enum Effect<L: Layer> {
    /// With its size in bytes.
    Send(LpId, L::Message, u64),
    /// The timer stops, and starts again if there is something to wait for.
    Timer(L::Timer, Option<Wait>),
    /// A virtual machine is suspended, or else resumed.
    Suspend(u32, bool),
    /// See [`Out::up`].
    Up(L::Call),
    /// See [`Out::down`].
    Down(L::Call),
}

/// What makes a timer run out.
#[derive(Clone, Copy)]
pub enum Wait {
    /// So much time has passed.
    Time(Time),
    /// So many flops are done.
    Flops(f64),
    /// A virtual machine has moved to a host.
    Migration(u32, u32),
}

/// Has `layer` react to one input, as the LP `me` of `lps` at the time `now`. This is for other runtimes than [`Machines`].
pub fn react<L: Layer>(
    layer: &L,
    (me, lps, now): (LpId, LpId, Time),
    state: &mut L::State,
    input: Input<L>,
) -> impl Iterator<Item = Effect<L>> + use<L> {
    let mut out = Out { me, lps, now, keeps_trails: false, effects: Vec::new() };
    layer.on(state, input, &mut out);
    out.effects.into_iter().map(|(effect, _)| effect)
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
    /// The simulated time. Under the checker it stands still, unless the [hazards](crate::model::Hazards) have clocks.
    pub now: Time,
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
        let &Out { me, lps, now, keeps_trails, .. } = self;
        let mut out = Out { me, lps, now, keeps_trails, effects: Vec::new() };
        work(&mut out);
        let lift = |(effect, own): (_, Trail)| {
            let effect = match effect {
                Effect::Send(to, sent, bytes) => Effect::Send(to, message(sent), bytes),
                Effect::Timer(name, wait) => Effect::Timer(timer(name), wait),
                Effect::Suspend(vm, is_suspended) => Effect::Suspend(vm, is_suspended),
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
        self.send_sized(to, message, 0);
    }

    /// Sends a message that loads the network as so many `bytes` do.
    pub fn send_sized(&mut self, to: LpId, message: L::Message, bytes: u64) {
        self.add(Effect::Send(to, message, bytes));
    }

    /// Starts a [dormant](Layer::is_dormant) LP, which gets [`Input::Start`] and then `arguments` as a message. So does
    /// any other message that reaches it first.
    pub fn start(&mut self, lp: LpId, arguments: L::Message) {
        self.send(lp, arguments);
    }

    /// Sends to all other LPs.
    pub fn broadcast(&mut self, message: L::Message) {
        let me = self.me;
        (0..self.lps).filter(|&to| to != me).for_each(|to| self.send(to, message));
    }

    /// Starts a timer, or starts it again.
    pub fn set(&mut self, timer: L::Timer, delay: Time) {
        assert!(delay > 0, "a timer must be set in the future");
        self.add(Effect::Timer(timer, Some(Wait::Time(delay))));
    }

    /// Computes on one core, beside all else that the LP does. `timer` runs out when the `flops` are done.
    pub fn compute(&mut self, timer: L::Timer, flops: f64) {
        assert!((0.0..f64::INFINITY).contains(&flops), "{flops} flops cannot be computed");
        self.add(Effect::Timer(timer, Some(Wait::Flops(flops))));
    }

    /// Moves a virtual machine to `host` while it runs. `timer` runs out when it is there.
    pub fn migrate(&mut self, timer: L::Timer, vm: u32, host: u32) {
        self.add(Effect::Timer(timer, Some(Wait::Migration(vm, host))));
    }

    /// Halts a virtual machine. Its messages and timers wait for it.
    pub fn suspend(&mut self, vm: u32) {
        self.add(Effect::Suspend(vm, true));
    }

    /// Lets a virtual machine go on.
    pub fn resume(&mut self, vm: u32) {
        self.add(Effect::Suspend(vm, false));
    }

    /// Stops a timer, and the computing that it waits for.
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
