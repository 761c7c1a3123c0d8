//! A model whose LPs are of several kinds, each with its own types of state, event and scratch.
//!
//! Implement [`Kind`] for each, and put two to five of them into [`Kinds`], which is a [`Model`]. An LP takes the room of
//! the largest state, and an event that of the largest event, as with a union written by hand.
//!
//! ```
#![doc = include_str!("../examples/clients_and_servers.rs")]
//! ```

use std::any::{Any, type_name};

use bytemuck::{Pod, Zeroable};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::raw::Overlay;
use crate::{Context, Fault, LpId, Model};

/// The code of some of a model's LPs. Its items mean what those of [`Model`] do.
pub trait Kind: Sync {
    /// The fixed state of an LP of this kind.
    type State: Pod + Send;

    /// What such an LP receives. One that is sent an event of another type fails with a [`Fault::Panic`].
    type Event: Copy + PartialEq + Send + Serialize + DeserializeOwned + 'static;

    /// A worker's buffers and caches for this kind.
    type Scratch: Default + Send;

    /// Whether `lp` is of this kind. The kinds may alternate, so that LPs which talk can have numbers near each other.
    fn has(&self, lp: LpId) -> bool;

    /// As [`Model::start`]. To send to an LP of any kind, write `cx.send(to, delay, E::of(event))`.
    fn start<E: AnyEvent>(&self, cx: &mut Context<E>) -> Self::State;

    /// As [`Model::step`].
    fn step<E: AnyEvent>(
        &self,
        state: &mut Self::State,
        events: impl Iterator<Item = Self::Event>,
        cx: &mut Context<E>,
        scratch: &mut Self::Scratch,
    ) -> Result<(), Fault>;
}

/// An event for any of a model's kinds.
pub trait AnyEvent: Copy {
    /// Wraps `event`. It panics if no kind receives a `T`.
    fn of<T: Copy + 'static>(event: T) -> Self;

    /// The event, if it is a `T`.
    fn get<T: Copy + 'static>(self) -> Option<T>;
}

/// The model that consists of a tuple of [`Kind`]s.
pub struct Kinds<K> {
    /// The number of LPs of all kinds together.
    pub lps: LpId,
    /// An LP is of the first of these that [has](Kind::has) it. Checkpoints depend on their order.
    pub kinds: K,
}

/// The state of an LP of any of a model's kinds.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct AnyState<S>(S);

impl<S: Pod> AnyState<S> {
    /// The state of an LP that is of the kind `K`.
    #[inline]
    pub fn of_kind<K: Kind>(&self) -> K::State {
        bytemuck::pod_read_unaligned(&bytemuck::bytes_of(self)[..size_of::<K::State>()])
    }

    #[inline]
    fn set<T: Pod>(&mut self, state: T) {
        bytemuck::bytes_of_mut(self)[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&state));
    }

    #[inline]
    fn step<K: Kind, E: AnyEvent>(
        &mut self,
        kind: &K,
        events: impl Iterator<Item = E>,
        cx: &mut Context<E>,
        scratch: &mut K::Scratch,
    ) -> Result<(), Fault> {
        let (lp, mut state) = (cx.lp(), self.of_kind::<K>());
        let own = |event: E| {
            event.get().unwrap_or_else(|| panic!("LP {lp} was sent something other than a {}", type_name::<K::Event>()))
        };
        let result = kind.step(&mut state, events.map(own), cx, scratch);
        self.set(state);
        result
    }
}

/// `value`, if it is a `T`. The compiler knows both types, so nothing is left of this at run time.
#[inline(always)]
fn cast<T: Copy + 'static>(value: impl Any) -> Option<T> {
    (&value as &dyn Any).downcast_ref().copied()
}

macro_rules! overlay {
    ($last:ty) => { $last };
    ($first:ty, $($rest:ty),+) => { Overlay<$first, overlay!($($rest),+)> };
}

/// Makes a tuple of kinds a model, whose events are the enum `$event`.
macro_rules! model_of_kinds {
    ($event:ident: $($kind:ident $index:tt),+) => {
        #[doc(hidden)]
        #[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
        pub enum $event<$($kind),+> {
            $($kind($kind)),+
        }

        impl<$($kind: Copy + 'static),+> AnyEvent for $event<$($kind),+> {
            #[inline]
            fn of<T: Copy + 'static>(event: T) -> Self {
                None$(.or(cast(event).map(Self::$kind)))+
                    .unwrap_or_else(|| panic!("no kind of LP receives a {}", type_name::<T>()))
            }

            #[inline]
            fn get<T: Copy + 'static>(self) -> Option<T> {
                match self {
                    $(Self::$kind(event) => cast(event)),+
                }
            }
        }

        impl<$($kind: Kind),+> Model for Kinds<($($kind),+)> {
            type State = AnyState<overlay!($($kind::State),+)>;
            type Event = $event<$($kind::Event),+>;
            type Scratch = ($($kind::Scratch),+);

            fn lps(&self) -> LpId {
                self.lps
            }

            fn start(&self, cx: &mut Context<Self::Event>) -> Self::State {
                let mut state = Self::State::zeroed();
                match cx.lp() {
                    $(lp if self.kinds.$index.has(lp) => state.set(self.kinds.$index.start(cx)),)+
                    lp => panic!("LP {lp} is of no kind"),
                }
                state
            }

            #[inline]
            fn step(
                &self,
                state: &mut Self::State,
                events: impl Iterator<Item = Self::Event>,
                cx: &mut Context<Self::Event>,
                scratch: &mut Self::Scratch,
            ) -> Result<(), Fault> {
                match cx.lp() {
                    $(lp if self.kinds.$index.has(lp) => state.step(&self.kinds.$index, events, cx, &mut scratch.$index),)+
                    _ => unreachable!("an LP of no kind does not start"),
                }
            }
        }
    };
}

model_of_kinds!(EventOfTwo: A 0, B 1);
model_of_kinds!(EventOfThree: A 0, B 1, C 2);
model_of_kinds!(EventOfFour: A 0, B 1, C 2, D 3);
model_of_kinds!(EventOfFive: A 0, B 1, C 2, D 3, E 4);

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::{Layout, Run, Solo, run_optimistic, run_sequential};

    const LPS: LpId = 12;

    /// Every third LP, with `N` words of state and of event. It hashes what it gets, and writes to an LP of any kind.
    struct Words<const N: usize> {
        seed: u64,
    }

    /// What such an LP does with an event that has `sum`: where it sends, after how long, and what.
    fn react(hash: &mut u64, sum: u64) -> (LpId, u64, u64) {
        let mut random = Rng::with_seed(*hash ^ sum);
        *hash = random.u64(..);
        (random.u32(..LPS), random.u64(..4), random.u64(..1000))
    }

    fn send<E: AnyEvent>(cx: &mut Context<E>, (to, delay, value): (LpId, u64, u64)) {
        cx.send(to, delay, [E::of([value]), E::of([0, value]), E::of([0, 0, value])][to as usize % 3]);
    }

    impl<const N: usize> Kind for Words<N>
    where
        [u64; N]: Pod + Serialize + DeserializeOwned,
    {
        type State = [u64; N];
        type Event = [u64; N];
        type Scratch = Vec<[u64; N]>;

        fn has(&self, lp: LpId) -> bool {
            lp as usize % 3 == N - 1
        }

        fn start<E: AnyEvent>(&self, cx: &mut Context<E>) -> [u64; N] {
            let mut state = [self.seed; N];
            send(cx, react(&mut state[N - 1], cx.lp().into()));
            state
        }

        fn step<E: AnyEvent>(
            &self,
            state: &mut [u64; N],
            events: impl Iterator<Item = [u64; N]>,
            cx: &mut Context<E>,
            buffer: &mut Vec<[u64; N]>,
        ) -> Result<(), Fault> {
            buffer.extend(events);
            buffer.drain(..).for_each(|event| send(cx, react(&mut state[N - 1], event.iter().sum())));
            Ok(())
        }
    }

    /// The same behaviour as one plain model.
    struct Plain(u64);

    impl Model for Plain {
        type State = u64;
        type Event = u64;
        type Scratch = ();

        fn lps(&self) -> LpId {
            LPS
        }

        fn start(&self, cx: &mut Context<u64>) -> u64 {
            let mut hash = self.0;
            self.step(&mut hash, [cx.lp().into()].into_iter(), cx, &mut ()).unwrap();
            hash
        }

        fn step(
            &self,
            hash: &mut u64,
            sums: impl Iterator<Item = u64>,
            cx: &mut Context<u64>,
            (): &mut (),
        ) -> Result<(), Fault> {
            sums.map(|sum| react(hash, sum)).for_each(|(to, delay, value)| cx.send(to, delay, value));
            Ok(())
        }
    }

    #[test]
    fn three_kinds_give_what_one_plain_model_does_on_both_executors() {
        let layout = Layout::plan(&Solo, 2..=2, &[1; LPS as usize], &[0; LPS as usize]);
        for seed in 0..8 {
            let plain = run_sequential(&Plain(seed), &Run::until(60)).unwrap();
            let model = Kinds { lps: LPS, kinds: (Words::<1> { seed }, Words::<2> { seed }, Words::<3> { seed }) };
            for outcome in
                [run_sequential(&model, &Run::until(60)), run_optimistic(&model, &Run::until(60), &layout, &Solo)]
            {
                for ((lp, state, _), (_, &hash, _)) in outcome.unwrap().lps().zip(plain.lps()) {
                    assert_eq!(size_of_val(state), 24);
                    assert_eq!(state.of_kind::<Words<3>>()[lp as usize % 3], hash, "seed {seed}");
                    assert_ne!(hash, seed);
                }
            }
        }
    }

    #[test]
    fn an_event_that_no_kind_receives_is_a_fault_that_names_its_type() {
        let model = Kinds { lps: 2, kinds: (Words::<1> { seed: 1 }, Words::<2> { seed: 1 }) };
        let fault = run_sequential(&model, &Run::until(60)).err().unwrap().to_string();
        assert!(fault.contains("no kind of LP receives a [u64; 3]"), "{fault}");
    }
}
