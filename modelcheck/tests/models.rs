//! Each hazard adds just the schedules that it should, and machines do the same for the checker as for an executor.

use std::collections::BTreeSet;
use std::sync::Mutex;

use modelcheck::liveness::{Violation, cycles};
use modelcheck::machine::{Input, Layer, Machines, Out, Stack};
use modelcheck::model::{Fault, Hazards, Schedules, Step, System};
use modelcheck::swarm::{Plan, swarm};
use modelcheck::{Answer, Budget, Space, exhaust};
use pdes_core::time::Time;
use pdes_core::{Context, LpId, Model, Run, Solo, run_sequential};

/// Every view of the states of a space.
fn views<M: Model, T: Ord + Send>(model: &M, hazards: Hazards, view: impl Fn(&System<M>) -> T + Sync) -> Vec<T> {
    let seen = Mutex::new(BTreeSet::new());
    let note = |system: &System<M>| {
        seen.lock().unwrap().insert(view(system));
        true
    };
    let search = exhaust(&Schedules::of(model, hazards).always("noted", note), &Budget::UNLIMITED).answer;
    assert!(matches!(search, Answer::Complete));
    seen.into_inner().unwrap().into_iter().collect()
}

/// LP 0 sends the digits 1 and 2, with as much delay. LP 1 appends what it gets to a number, and 9 for its timer.
#[derive(Default)]
struct Digits {
    timer: Option<Time>,
    forbidden: Option<u64>,
}

impl Model for Digits {
    type State = u64;
    type Event = u64;
    type Scratch = ();

    fn lps(&self) -> LpId {
        2
    }

    fn start(&self, cx: &mut Context<u64>) -> u64 {
        match (cx.lp(), self.timer) {
            (0, _) => (1..=2).for_each(|digit| cx.send(1, digit, digit)),
            (_, Some(time)) => cx.set_timer(time),
            _ => {}
        }
        0
    }

    fn step(
        &self,
        number: &mut u64,
        digits: impl Iterator<Item = u64>,
        cx: &mut Context<u64>,
        (): &mut (),
    ) -> Result<(), pdes_core::Fault> {
        *number = digits.chain(cx.timer_fired().then_some(9)).fold(*number, |number, digit| number * 10 + digit);
        assert!(Some(*number) != self.forbidden, "it reads {number}");
        Ok(())
    }
}

/// What LP 1 can read once nothing is in flight.
fn outcomes(model: &Digits, hazards: Hazards) -> Vec<u64> {
    let view = |system: &System<Digits>| system.messages().is_empty().then_some(system.lp(1).state);
    views(model, hazards, view).into_iter().flatten().collect()
}

#[test]
fn messages_are_reordered_lost_and_repeated_as_the_hazards_allow() {
    let (any, ordered) = (Hazards::default(), Hazards { ordered_channels: true, ..Hazards::default() });
    let cases: [(Hazards, &[u64]); 6] = [
        (any, &[12, 21]),
        (ordered, &[12]),
        (Hazards { losses: 1, ..any }, &[1, 2, 12, 21]),
        (Hazards { losses: 2, ..ordered }, &[0, 1, 2, 12]),
        (Hazards { crashes: 1, ..ordered }, &[0, 1, 12]),
        // The receiver forgets what it has, or the sender sends again.
        (Hazards { reboots: 1, ..ordered }, &[0, 2, 12, 1212]),
    ];
    for (hazards, expected) in cases {
        assert_eq!(outcomes(&Digits::default(), hazards), expected, "{hazards:?}");
    }
}

#[test]
fn a_timer_fires_at_any_time_unless_it_is_patient_or_clocks_forbid_it() {
    let (model, ordered) =
        (Digits { timer: Some(2), forbidden: None }, Hazards { ordered_channels: true, ..Hazards::default() });
    assert_eq!(outcomes(&model, ordered), [12, 129, 192, 912]);
    assert_eq!(outcomes(&model, Hazards { patient_timers: true, ..ordered }), [12, 129]);
    assert_eq!(outcomes(&model, Hazards { clocks: true, ..ordered }), [192, 912]);
}

#[test]
fn a_panic_and_a_broken_predicate_are_found_by_every_search_and_told() {
    let (panicking, quiet) = (Digits { timer: None, forbidden: Some(21) }, Digits::default());
    let spaces = [
        (Schedules::of(&panicking, Hazards::default()), "it reads 21"),
        (
            Schedules::of(&quiet, Hazards::default()).always_each("small", |_, &number| number < 20),
            "\"small\" does not",
        ),
    ];
    for (space, cause) in spaces {
        let Answer::Found(violation) = cycles(&space, &Budget::UNLIMITED) else { panic!("not found") };
        let story = violation.to_string();
        assert!(story.starts_with("   1. LP 1 gets 2 from LP 0\n   2. LP 1 gets 1 from LP 0\nNow "), "{story}");
        assert!(story.contains(cause), "{story}");
        let Violation::Unsafe(path, fault) = violation else { panic!("{story}") };
        let expected = Answer::Found((path, fault));
        assert_eq!(exhaust(&space, &Budget::UNLIMITED).answer, expected);
        assert_eq!(swarm(&space, &Plan::on(2), &Budget::UNLIMITED, &Solo).answer(), expected);
    }
}

/// Starts the timers that it is asked for, each named by its delay, and tells of them. One of 30 is cancelled.
struct Clock;

impl Layer for Clock {
    type State = ();
    type Message = ();
    type Timer = Time;
    type Call = Time;

    fn on(&self, (): &mut (), input: Input<Self>, out: &mut Out<Self>) {
        match input {
            Input::Above(delay) if delay == 30 => {
                out.set(delay, delay);
                out.cancel(delay);
            }
            Input::Above(delay) => out.set(delay, delay),
            Input::Timer(delay) => out.up(delay),
            _ => {}
        }
    }
}

/// Starts timers of 10 and 30, and one of 4 when a message to itself arrives. It lists those that run out.
struct Diary;

impl Layer for Diary {
    type State = Vec<Time>;
    type Message = ();
    type Timer = ();
    type Call = Time;

    fn on(&self, fired: &mut Vec<Time>, input: Input<Self>, out: &mut Out<Self>) {
        match input {
            Input::Start => {
                out.down(10);
                out.down(30);
                out.send(out.me, ());
            }
            Input::Message(..) => out.down(4),
            Input::Below(delay) => fired.push(delay),
            _ => {}
        }
    }
}

fn diary(latency: Time) -> Machines<Stack<Diary, Clock>> {
    Machines { layer: Stack(Diary, Clock), lps: 1, latency }
}

#[test]
fn an_executor_fires_the_timers_of_a_stack_when_they_are_due() {
    let cases: [(Time, Time, &[Time]); 5] =
        [(5, 100, &[4, 10]), (7, 100, &[10, 4]), (20, 100, &[10, 4]), (20, 23, &[10]), (1, 9, &[4])];
    for (latency, end, expected) in cases {
        let model = diary(latency);
        let outcome = run_sequential(&model, &Run::until(end)).unwrap();
        assert_eq!(model.state(outcome.lps().next().unwrap().1).0, expected, "latency {latency}");
    }
}

#[test]
fn a_long_timer_may_fire_before_a_short_one_that_is_running() {
    // With a latency of 7, the executor runs just this.
    let model = diary(1);
    let space = model.schedules(Hazards { patient_timers: true, ..Hazards::default() });
    let space = space.always_each("short first", |_, state| model.state(state).0 != [10]);
    let Answer::Found((path, Fault::Broken("short first"))) = exhaust(&space, &Budget::UNLIMITED).answer else {
        panic!("not found")
    };
    let story: Vec<_> = path.iter().map(Step::to_string).collect();
    assert_eq!(story, ["LP 0 gets () from LP 0", "the timer 10 of LP 0 fires"]);
}

#[test]
fn every_timer_fires_once_in_a_fair_run_and_a_message_to_oneself_is_never_lost() {
    let model = diary(1);
    let fired = |system: &System<_>| model.state(&system.lp(0).state).0.iter().sum::<Time>();
    let space = model.schedules(Hazards { losses: 1, ..Hazards::default() });
    let space = space.always("once", |system| fired(system) <= 14).eventually(|system| fired(system) == 14);
    assert_eq!(cycles(&space, &Budget::UNLIMITED), Answer::Complete);
    assert_eq!(space.start().messages().len(), 1);
}
