//! Two-phase commit as Gray and Lamport specify it: a message, once sent, can be received any number of times.

use modelcheck::{Space, fingerprint_of_word};

pub struct Commit {
    /// At most 8.
    pub managers: u8,
}

/// Each set has a bit for each resource manager.
#[derive(Clone, Copy, Default)]
pub struct State {
    working: u8,
    committed: u8,
    aborted: u8,
    /// Those that have sent "prepared".
    voted: u8,
    /// Those whose vote the coordinator has.
    counted: u8,
    /// Whether it commits, which it has then told everybody.
    decision: Option<bool>,
}

#[derive(Clone, Copy)]
pub enum Step {
    Decide(bool),
    Count(u8),
    Prepare(u8),
    Abort(u8),
    Commit(u8),
}

impl Commit {
    fn all(&self) -> u8 {
        u8::MAX >> (8 - self.managers)
    }
}

impl Space for Commit {
    type State = State;
    type Step = Step;
    type Fault = ();

    fn start(&self) -> State {
        State { working: self.all(), ..State::default() }
    }

    fn steps(&self, state: &State, steps: &mut Vec<Step>) -> Result<(), ()> {
        if state.decision.is_none() {
            steps.extend((state.counted == self.all()).then_some(Step::Decide(true)));
            steps.push(Step::Decide(false));
        }
        for one in (0..self.managers).map(|manager| 1 << manager) {
            if state.working & one != 0 {
                steps.extend([Step::Prepare(one), Step::Abort(one)]);
            }
            match state.decision {
                None if state.voted & one != 0 => steps.push(Step::Count(one)),
                None => {}
                Some(true) => steps.push(Step::Commit(one)),
                Some(false) => steps.push(Step::Abort(one)),
            }
        }
        if state.committed != 0 && state.aborted != 0 { Err(()) } else { Ok(()) }
    }

    fn after(&self, &state: &State, step: &Step) -> State {
        let State { working, committed, aborted, voted, counted, .. } = state;
        match *step {
            Step::Decide(commits) => State { decision: Some(commits), ..state },
            Step::Count(one) => State { counted: counted | one, ..state },
            Step::Prepare(one) => State { working: working & !one, voted: voted | one, ..state },
            Step::Abort(one) => State { working: working & !one, aborted: aborted | one, ..state },
            Step::Commit(one) => State { working: working & !one, committed: committed | one, ..state },
        }
    }

    fn fingerprint(&self, state: &State) -> u128 {
        let State { working, committed, aborted, voted, counted, decision } = *state;
        let decision = decision.map_or(2, u8::from);
        fingerprint_of_word(u64::from_le_bytes([working, committed, aborted, voted, counted, decision, 0, 0]))
    }
}
