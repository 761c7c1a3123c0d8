//! The partial-order reduction of a model's schedules saves steps, and loses no state.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use modelcheck::model::{Hazards, Schedules};
use modelcheck::{Answer, Budget, Relation, Space, exhaust, fingerprint};
use pdes_core::{Context, Fault, LpId, Model};

/// Counts the steps that are taken, and can hide which of them commute.
struct Counted<'a, S> {
    space: &'a S,
    is_reduced: bool,
    steps: AtomicU64,
}

impl<S: Space> Space for Counted<'_, S> {
    type State = S::State;
    type Step = S::Step;
    type Fault = S::Fault;

    fn start(&self) -> S::State {
        self.space.start()
    }

    fn steps(&self, state: &S::State, steps: &mut Vec<S::Step>) -> Result<(), S::Fault> {
        self.space.steps(state, steps)
    }

    fn after(&self, state: &S::State, step: &S::Step) -> S::State {
        self.steps.fetch_add(1, Relaxed);
        self.space.after(state, step)
    }

    fn fingerprint(&self, state: &S::State) -> u128 {
        self.space.fingerprint(state)
    }

    fn relation(&self, one: &S::Step, other: &S::Step) -> Relation {
        if self.is_reduced { self.space.relation(one, other) } else { Relation::Dependent }
    }
}

/// The states and the steps of a search, if it is complete within `most` states.
fn effort(space: &impl Space, is_reduced: bool, most: u64) -> Option<[u64; 2]> {
    let counted = Counted { space, is_reduced, steps: AtomicU64::new(0) };
    let search = exhaust(&counted, &Budget { states: most, ..Budget::UNLIMITED });
    matches!(search.answer, Answer::Complete).then(|| [search.states, counted.steps.into_inner()])
}

/// What an LP does is a random function of its state and its input. States recur, so the space has cycles.
struct Arbitrary {
    seed: u64,
    lps: LpId,
}

impl Arbitrary {
    fn react(&self, state: u8, input: u8, cx: &mut Context<u8>) -> u8 {
        let mut random = fastrand::Rng::with_seed(fingerprint(&(self.seed, cx.lp(), state, input)) as u64);
        for _ in 0..[0, 0, 0, 1, 1, 1, 2][random.usize(..7)] {
            cx.send(random.u32(..self.lps), random.u64(1..3), random.u8(..2));
        }
        if random.u8(..5) == 0 {
            cx.set_timer(cx.now() + random.u64(1..4));
        }
        random.u8(..3)
    }
}

impl Model for Arbitrary {
    type State = u8;
    type Event = u8;
    type Scratch = ();

    fn lps(&self) -> LpId {
        self.lps
    }

    fn start(&self, cx: &mut Context<u8>) -> u8 {
        self.react(0, 3, cx)
    }

    fn step(
        &self,
        state: &mut u8,
        mut events: impl Iterator<Item = u8>,
        cx: &mut Context<u8>,
        (): &mut (),
    ) -> Result<(), Fault> {
        *state = self.react(*state, events.next().unwrap_or(2), cx);
        Ok(())
    }
}

#[test]
fn random_models_have_the_same_states_under_all_hazards_and_take_fewer_steps() {
    let (mut compared, mut full_steps, mut reduced_steps) = (0, 0, 0);
    for seed in 0..2000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let model = Arbitrary { seed, lps: random.u32(2..5) };
        let [losses, crashes, reboots] = [(); 3].map(|()| random.u32(..4).saturating_sub(1));
        let [ordered_channels, patient_timers, clocks] = [(); 3].map(|()| random.bool());
        let hazards = Hazards { losses, crashes, reboots, ordered_channels, patient_timers, clocks };
        let space = Schedules::of(&model, hazards);
        let Some([states, full]) = effort(&space, false, 500) else { continue };
        let reduced = effort(&space, true, u64::MAX).unwrap();
        assert!(reduced[0] == states && reduced[1] <= full, "seed {seed}: {reduced:?}, {states}, {full}");
        (compared, full_steps, reduced_steps) = (compared + 1, full_steps + full, reduced_steps + reduced[1]);
    }
    assert!(compared > 500 && reduced_steps * 4 < full_steps * 3, "{compared}: {reduced_steps} of {full_steps}");
}

/// Each LP counts one message of its own.
struct Apart(LpId);

impl Model for Apart {
    type State = u8;
    type Event = ();
    type Scratch = ();

    fn lps(&self) -> LpId {
        self.0
    }

    fn start(&self, cx: &mut Context<()>) -> u8 {
        cx.send(cx.lp(), 1, ());
        0
    }

    fn step(&self, count: &mut u8, _: impl Iterator<Item = ()>, _: &mut Context<()>, (): &mut ()) -> Result<(), Fault> {
        *count += 1;
        Ok(())
    }
}

#[test]
fn lps_that_never_meet_take_one_step_for_each_state() {
    let space = Schedules::of(&Apart(10), Hazards::default());
    assert_eq!(
        [false, true].map(|is_reduced| effort(&space, is_reduced, u64::MAX)),
        [Some([1024, 5120]), Some([1024, 1023])]
    );
}

/// Forty switches. One with an even number can be turned on, and one with an odd.
struct Switches;

impl Space for Switches {
    type State = u64;
    type Step = u32;
    type Fault = ();

    fn start(&self) -> u64 {
        0
    }

    fn steps(&self, on: &u64, steps: &mut Vec<u32>) -> Result<(), ()> {
        steps.extend((0..40).filter(|switch| on & 0x55_5555_5555 << (switch % 2) == 0));
        Ok(())
    }

    fn after(&self, on: &u64, switch: &u32) -> u64 {
        on | 1 << switch
    }

    fn fingerprint(&self, on: &u64) -> u128 {
        fingerprint(on)
    }

    fn relation(&self, one: &u32, other: &u32) -> Relation {
        match one.abs_diff(*other) {
            0 => Relation::Same,
            distance if distance % 2 == 1 => Relation::Commuting,
            _ => Relation::Dependent,
        }
    }
}

#[test]
fn a_state_may_have_more_steps_than_can_sleep() {
    let [states, steps] = effort(&Switches, true, u64::MAX).unwrap();
    assert!(states == 21 * 21 && steps < 40 + 40 * 20, "{states}, {steps}");
}

/// Four variables of two bits. A step is a random partial function of some, so states recur with other sleepers.
struct Variables {
    seed: u64,
    /// By step, the bits that it reads and writes.
    masks: Vec<u8>,
}

impl Variables {
    fn draw(&self, state: u8, step: usize) -> u128 {
        fingerprint(&(self.seed, step, state & self.masks[step]))
    }
}

impl Space for Variables {
    type State = u8;
    type Step = usize;
    type Fault = ();

    fn start(&self) -> u8 {
        0
    }

    fn steps(&self, &state: &u8, steps: &mut Vec<usize>) -> Result<(), ()> {
        steps.extend((0..self.masks.len()).filter(|&step| self.draw(state, step) >> 127 == 0));
        Ok(())
    }

    fn after(&self, &state: &u8, &step: &usize) -> u8 {
        state & !self.masks[step] | self.draw(state, step) as u8 & self.masks[step]
    }

    fn fingerprint(&self, state: &u8) -> u128 {
        fingerprint(state)
    }

    fn relation(&self, &one: &usize, &other: &usize) -> Relation {
        match self.masks[one] & self.masks[other] {
            _ if one == other => Relation::Same,
            0 => Relation::Commuting,
            _ => Relation::Dependent,
        }
    }
}

#[test]
fn a_step_that_slept_is_tried_when_its_state_is_reached_in_another_way() {
    for seed in 0..20_000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let masks = (0..6).map(|_| 3 << (2 * random.u8(..4)) | 3 << (2 * random.u8(..4))).collect();
        let space = Variables { seed, masks };
        let [full, reduced] = [false, true].map(|is_reduced| effort(&space, is_reduced, u64::MAX).unwrap()[0]);
        assert_eq!(full, reduced, "seed {seed}");
    }
}
