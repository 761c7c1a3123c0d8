//! One layer on another.

use std::collections::VecDeque;
use std::fmt::{self, Debug, Formatter};

use pdes_core::LpId;
use serde::{Deserialize, Serialize};

use super::{Effect, Input, Layer, Out, Trail, name_of};

/// The first layer on the second. It is a layer itself, whose state is the pair of theirs. It starts when the first does.
pub struct Stack<U, L>(pub U, pub L);

/// A message or timer of one of the two layers of a [`Stack`].
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Level<U, L> {
    /// It belongs to the upper layer.
    Upper(U),
    /// It belongs to the lower layer.
    Lower(L),
}

/// Prints only the inner value, as the wrapping would clutter a counterexample.
impl<U: Debug, L: Debug> Debug for Level<U, L> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Level::Upper(upper) => upper.fmt(out),
            Level::Lower(lower) => lower.fmt(out),
        }
    }
}

impl<U: Layer, L: Layer<Call = U::Call>> Layer for Stack<U, L> {
    type State = (U::State, L::State);
    type Message = Level<U::Message, L::Message>;
    type Timer = Level<U::Timer, L::Timer>;
    type Call = U::Call;

    fn on(&self, (upper, lower): &mut Self::State, input: Input<Self>, out: &mut Out<Self>) {
        use Level::{Lower, Upper};
        let first = match input {
            Input::Start => vec![Lower(Input::Start), Upper(Input::Start)],
            Input::Message(from, Upper(message)) => vec![Upper(Input::Message(from, message))],
            Input::Message(from, Lower(message)) => vec![Lower(Input::Message(from, message))],
            Input::Timer(Upper(timer)) => vec![Upper(Input::Timer(timer))],
            Input::Timer(Lower(timer)) => vec![Lower(Input::Timer(timer))],
            Input::Above(call) => vec![Upper(Input::Above(call))],
            Input::Below(call) => vec![Lower(Input::Below(call))],
        };
        let mut inputs = VecDeque::from_iter(first.into_iter().map(|input| (input, Trail::new())));
        while let Some((input, trail)) = inputs.pop_front() {
            let is_upper = matches!(input, Upper(_));
            let effects = match input {
                Upper(input) => out.of_part(&trail, name_of::<U>, (Upper, Upper), |out| self.0.on(upper, input, out)),
                Lower(input) => out.of_part(&trail, name_of::<L>, (Lower, Lower), |out| self.1.on(lower, input, out)),
            };
            for (effect, trail) in effects {
                match effect {
                    Effect::Down(call) if is_upper => inputs.push_back((Lower(Input::Above(call)), trail)),
                    Effect::Up(call) if !is_upper => inputs.push_back((Upper(Input::Below(call)), trail)),
                    other => out.effects.push((other, trail)),
                }
            }
        }
    }

    fn is_dormant(&self, lp: LpId) -> bool {
        self.0.is_dormant(lp)
    }
}
