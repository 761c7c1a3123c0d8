//! Detectors that are put round a layer, and act for it. The layer's own code knows nothing of them.

use std::collections::BTreeSet;
use std::convert::identity;

use pdes_core::LpId;
use pdes_core::time::Time;
use serde::{Deserialize, Serialize};

use super::{Input, Layer, Level, Out, name_of};

/// Acts after each transition of its layer for which a predicate holds. What `act` changes is not checked again.
pub struct OnChange<L: Layer> {
    /// What it watches.
    pub layer: L,
    /// Of the state before the transition, and that after it.
    pub when: fn(&L::State, &L::State) -> bool,
    /// It may do all that the layer may.
    pub act: fn(&mut L::State, &mut Out<L>),
}

impl<L: Layer<State: Clone>> Layer for OnChange<L> {
    type State = L::State;
    type Message = L::Message;
    type Timer = L::Timer;
    type Call = L::Call;

    fn on(&self, state: &mut L::State, input: Input<Self>, out: &mut Out<Self>) {
        let (before, layer) = (state.clone(), name_of::<L>);
        let Ok(input) = input.for_part(Ok::<_, ()>) else { unreachable!("every timer is the layer's") };
        let own = out.of_part(&[], layer, (identity, identity), |out| self.layer.on(state, input, out));
        out.effects.extend(own);
        if (self.when)(&before, state) {
            let own = out.of_part(&[layer], name_of::<Self>, (identity, identity), |out| (self.act)(state, out));
            out.effects.extend(own);
        }
    }

    fn is_dormant(&self, lp: LpId) -> bool {
        self.layer.is_dormant(lp)
    }
}

/// Acts when a peer that its layer relies on has sent that layer nothing for some time. It acts once for each silence.
pub struct OnSilence<L: Layer> {
    /// What it watches.
    pub layer: L,
    /// Those that are to be heard from in a state. A peer's time starts when it becomes one, and with each message.
    pub peers: fn(&L::State) -> BTreeSet<LpId>,
    /// How long a peer may be silent.
    pub patience: Time,
    /// It gets that peer, and may do all that the layer may.
    pub act: fn(LpId, &mut L::State, &mut Out<L>),
}

/// The timer of [`OnSilence`] for one peer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Silence(pub LpId);

impl<L: Layer> Layer for OnSilence<L> {
    type State = L::State;
    type Message = L::Message;
    type Timer = Level<L::Timer, Silence>;
    type Call = L::Call;

    fn on(&self, state: &mut L::State, input: Input<Self>, out: &mut Out<Self>) {
        let before = if let Input::Start = input { BTreeSet::new() } else { (self.peers)(state) };
        let heard = if let Input::Message(from, _) = input { Some(from) } else { None };
        let (lift, own_timer) = ((identity, Level::Upper), |timer| match timer {
            Level::Upper(timer) => Ok(timer),
            Level::Lower(Silence(peer)) => Err(peer),
        });
        let own = match input.for_part(own_timer) {
            Ok(input) => out.of_part(&[], name_of::<L>, lift, |out| self.layer.on(state, input, out)),
            Err(peer) => out.of_part(&[], name_of::<Self>, lift, |out| (self.act)(peer, state, out)),
        };
        out.effects.extend(own);
        let after = (self.peers)(state);
        before.difference(&after).for_each(|&peer| out.cancel(Level::Lower(Silence(peer))));
        let fresh = after.iter().filter(|&&peer| heard == Some(peer) || !before.contains(&peer));
        fresh.for_each(|&peer| out.set(Level::Lower(Silence(peer)), self.patience));
    }

    fn is_dormant(&self, lp: LpId) -> bool {
        self.layer.is_dormant(lp)
    }
}

impl<W: Layer> Input<W> {
    /// The same input for a layer within, unless it is a timer that `own_timer` does not give to that layer.
    fn for_part<P: Layer<Message = W::Message, Call = W::Call>, E>(
        self,
        own_timer: impl FnOnce(W::Timer) -> Result<P::Timer, E>,
    ) -> Result<Input<P>, E> {
        Ok(match self {
            Input::Start => Input::Start,
            Input::Message(from, message) => Input::Message(from, message),
            Input::Timer(timer) => Input::Timer(own_timer(timer)?),
            Input::Above(call) => Input::Above(call),
            Input::Below(call) => Input::Below(call),
        })
    }
}
