//! The running processes, as the programs of a replay.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;

use parking_lot::Mutex;
use pdes_core::Fault;
use record::protocol::live::Remark;
use rustc_hash::FxHashMap;
use traces::live::{Live, Next, SimulatedRank};
use traces::{Op, Outline, Programs};

use crate::communicators::{Communicators, Hold};
use crate::matching::Matching;
use crate::process::Process;
use crate::questions::{Polls, Silence};
use crate::stored::{Lists, Stored};

const CAVEATS: [&str; 2] = [
    "only MPI_Wtime gives simulated time, and less than 1 µs of computing between two calls is not charged, except in a loop of polls; nor is a rare delay of under 32 µs where there is usually none",
    "time that a rank spends in tests and probes that find nothing counts as latency",
];

/// What a rank has yet to do for its last line.
pub enum Step {
    /// It still has the rank's own numbers for tags and communicators.
    Op(Stored),
    Hold(Hold),
    /// The non-blocking collective at this cursor has ended.
    Forget(u64),
    /// With whether the time that it takes has passed.
    Remark(Remark, bool),
}

pub struct Rank {
    pub process: Process,
    pub steps: VecDeque<Step>,
    /// The last operation that the replay was given, and its cursor.
    pub current: Option<(u64, Stored)>,
    /// By cursor, its non-blocking collectives, which the replay comes back to.
    pub background: FxHashMap<u64, Stored>,
    /// By slot, what the request there must also wait for, and its cursor.
    pub holds: FxHashMap<u32, (Hold, u64)>,
    /// By the rank's index of a communicator: the job's number for it, and the rank's meetings on it so far.
    pub comms: Vec<(u32, u32)>,
    pub polls: Polls,
}

pub struct State {
    pub ranks: Vec<Rank>,
    pub matching: Matching,
    pub communicators: Communicators,
    /// The ranks that wait for a [`Hold`] to be over.
    pub held: BTreeSet<u32>,
    pub algorithms: BTreeMap<(String, String), u64>,
    pub finished: usize,
    /// Whether a process has ended before its rank, or has sent what cannot be simulated.
    pub is_broken: bool,
    pub silence: Silence,
    pub notice: fn(&str),
}

pub struct Session {
    pub state: Mutex<State>,
    lists: Lists,
    ranks: u32,
    core_speed: f64,
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "a running program of {} ranks", self.ranks)
    }
}

impl Session {
    /// The `processes` are in the order of their ranks, and turn a second of computing into `core_speed` flops.
    pub fn new(processes: Vec<Process>, core_speed: f64, notice: fn(&str)) -> Session {
        let count = processes.len() as u32;
        let rank = |process| {
            let (steps, current, background, holds, polls) = Default::default();
            Rank { process, steps, current, background, holds, comms: vec![(0, 0)], polls }
        };
        let state = State {
            ranks: processes.into_iter().map(rank).collect(),
            matching: Matching::new(count),
            communicators: Communicators::new(count),
            held: BTreeSet::new(),
            algorithms: BTreeMap::new(),
            finished: 0,
            is_broken: false,
            silence: Silence::from_now(),
            notice,
        };
        Session { state: state.into(), lists: Lists::default(), ranks: count, core_speed }
    }
}

impl State {
    /// Whether all ranks have come to `MPI_Finalize`.
    pub fn has_finished(&self) -> bool {
        self.finished == self.ranks.len()
    }

    pub fn release_all(&self) {
        self.ranks.iter().for_each(|rank| rank.process.release());
    }
}

impl Programs for Session {
    fn ranks(&self) -> u32 {
        self.ranks
    }

    fn op(&self, rank: u32, cursor: u64) -> Option<(Op<'_>, u64)> {
        let rank = &self.state.lock().ranks[rank as usize];
        let current = rank.current.filter(|current| current.0 == cursor).map(|current| current.1);
        Some((self.lists.restore(current.or_else(|| rank.background.get(&cursor).copied())?), cursor + 1))
    }

    fn end(&self, _: u32) -> u64 {
        0
    }

    fn slots(&self, _: u32) -> u32 {
        0
    }

    fn locate(&self, rank: u32, _: u64) -> String {
        self.state.lock().ranks[rank as usize].process.place()
    }

    fn name_tag(&self, _: u32, tag: u32) -> String {
        self.state.lock().matching.name(tag)
    }
}

impl Live for Session {
    fn outline(&self) -> Outline {
        Outline { core_speed: Some(self.core_speed), caveats: CAVEATS.map(String::from).into(), ..Outline::default() }
    }

    fn follow(&self, rank: &mut dyn SimulatedRank) -> Result<Next, Fault> {
        let (state, id) = (&mut *self.state.lock(), rank.id() as usize);
        state.held.remove(&rank.id());
        loop {
            match state.ranks[id].steps.pop_front() {
                None if state.ranks[id].process.follower.has_ended() => return Ok(Next::End),
                None => state.read_line(rank, &self.lists)?,
                Some(Step::Op(stored)) => return state.start(rank, stored, &self.lists).map(|()| Next::GoOn),
                Some(Step::Hold(hold)) if state.communicators.is_over(hold) => {}
                Some(step @ Step::Hold(_)) => {
                    state.ranks[id].steps.push_front(step);
                    state.held.insert(rank.id());
                    return Ok(Next::AwaitTransfer);
                }
                Some(Step::Forget(cursor)) => _ = state.ranks[id].background.remove(&cursor),
                Some(Step::Remark(remark, is_paid)) => return state.answer(rank, remark, is_paid),
            }
        }
    }

    fn arrive(&self, from: u32, to: u32, tag: u32) -> u32 {
        self.state.lock().matching.arrive(from, to, tag)
    }

    fn algorithms(&self) -> BTreeMap<(String, String), u64> {
        self.state.lock().algorithms.clone()
    }
}
