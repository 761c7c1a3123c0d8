//! Many small searches that differ, for spaces too large to remember.
//!
//! Each search keeps a few bits a state, so it takes some new states for old ones and skips what lies behind them.
//! Searches with other hashes, orders and depths skip other parts. A swarm finds faults; it proves nothing.

mod bitstate;
mod census;
mod path;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use pdes_core::Processes;

use crate::space::{follow, scramble};
use crate::{Answer, Budget, Space};
use bitstate::{Order, Variant};
use census::Census;
pub use census::Coverage;

const FIRST_TABLE_BITS: u64 = 1 << 12;
/// A thread stops after this many searches in a row that show it nothing new.
const PATIENCE: u32 = 64;
/// A table grows only if time is left for this many searches like the last.
const SEARCHES_TO_COME: u32 = 32;
/// How often processes tell one another whether to go on.
const ROUND: Duration = Duration::from_millis(50);

/// How many searches a swarm runs, how large they are, and when it ends.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// The threads of this process.
    pub threads: usize,
    /// The most searches that all processes start together.
    pub searches: u64,
    /// The size of each search's table. With `None`, tables start small and grow as far as memory and time allow.
    pub table_bits: Option<u64>,
    /// It ends when one process has this many faulty states.
    pub faults: usize,
    /// Another seed gives other searches.
    pub seed: u64,
}

impl Plan {
    /// A swarm that ends at the first fault.
    pub fn on(threads: usize) -> Plan {
        Plan { threads, searches: u64::MAX, table_bits: None, faults: 1, seed: 0 }
    }
}

/// What a swarm found. All processes get the same.
pub struct Findings<S: Space> {
    /// The steps to each faulty state, shortest first.
    pub faults: Vec<(Vec<S::Step>, S::Fault)>,
    /// How much it saw.
    pub coverage: Coverage,
}

impl<S: Space> Findings<S> {
    /// The shortest counterexample. Never [`Answer::Complete`].
    pub fn answer(self) -> Answer<(Vec<S::Step>, S::Fault)> {
        self.faults.into_iter().next().map_or(Answer::NotFound, Answer::Found)
    }
}

/// What the threads of a process share.
struct Shared<'a> {
    plan: &'a Plan,
    budget: &'a Budget,
    /// The route to each faulty state, by its fingerprint.
    routes: Mutex<BTreeMap<u128, Vec<u32>>>,
    stop: AtomicBool,
}

/// Searches until it has the faults of the `plan`, time is up, or searches stop meeting new states. All
/// the `processes` must call it. The `budget`'s bytes are for this process, and its states for each search.
pub fn swarm<S: Space>(space: &S, plan: &Plan, budget: &Budget, processes: &dyn Processes) -> Findings<S> {
    assert!(plan.threads > 0, "a swarm needs a thread");
    let threads = processes.share(&plan.threads);
    let (first, all) = (threads[..processes.index()].iter().sum::<usize>(), threads.iter().sum());
    let shared = &Shared { plan, budget, routes: Mutex::default(), stop: AtomicBool::new(false) };
    let mine: Vec<Census> = std::thread::scope(|scope| {
        // Nothing is sent: the channel closes when the last thread ends.
        let (alive, ended) = mpsc::channel::<()>();
        let spawn = |worker| {
            let alive = alive.clone();
            scope.spawn(move || {
                let _alive = alive;
                let work = AssertUnwindSafe(|| shared.work(space, (worker as u64..plan.searches).step_by(all)));
                // Otherwise a panic would stay hidden for as long as the others search.
                catch_unwind(work).inspect_err(|_| shared.stop.store(true, Relaxed))
            })
        };
        let workers: Vec<_> = (first..first + plan.threads).map(spawn).collect();
        drop(alive);
        loop {
            let is_done = ended.recv_timeout(ROUND) == Err(mpsc::RecvTimeoutError::Disconnected);
            let news = processes.share(&(is_done, shared.stop.load(Relaxed)));
            shared.stop.fetch_or(news.iter().any(|news| news.1), Relaxed);
            if news.iter().all(|news| news.0) {
                break;
            }
        }
        workers
            .into_iter()
            .map(|worker| worker.join().and_then(|census| census).unwrap_or_else(|panic| resume_unwind(panic)))
            .collect()
    });
    let census = processes.share(&mine).into_iter().flatten().fold(Census::default(), Census::merge);
    let routes: BTreeMap<_, _> =
        processes.share(&*shared.routes.lock().expect("no thread panicked")).into_iter().flatten().collect();
    let retrace = |route: Vec<u32>| {
        let (path, state) = follow(space, space.start(), &route);
        (path, space.steps(&state, &mut Vec::new()).expect_err("a route leads to its fault again"))
    };
    let mut faults: Vec<_> = routes.into_values().map(retrace).collect();
    faults.sort_by_key(|fault| fault.0.len());
    Findings { faults, coverage: census.coverage() }
}

impl Shared<'_> {
    fn work<S: Space>(&self, space: &S, searches: impl Iterator<Item = u64>) -> Census {
        // Half is for the table, and half for the states on the path.
        let bytes = self.budget.bytes / self.plan.threads as u64 / 2;
        let mut bits = self.plan.table_bits.unwrap_or(FIRST_TABLE_BITS);
        let (mut census, mut deepest, mut in_vain) = (Census::default(), 1, 0);
        let Some(start) = space.start_within(self.budget) else { return census };
        for number in searches {
            let (started, discoveries) = (Instant::now(), census.discoveries);
            let seed = scramble(scramble(self.plan.seed) ^ !number);
            let variant = Variant {
                seed,
                bits,
                bits_per_state: 1 + (number % 3) as u32,
                order: [Order::Forward, Order::Backward].get(number as usize).copied().unwrap_or(Order::Shuffled),
                // A shallow search gets to the early choices, which a deep one seldom comes back to.
                depth: if number % 4 == 3 { 1 + seed as usize % deepest } else { usize::MAX },
                path_bytes: bytes,
            };
            let (states, depth) = variant.search(space, start.clone(), self, &mut census);
            deepest = deepest.max(depth);
            in_vain = if census.discoveries == discoveries { in_vain + 1 } else { 0 };
            if in_vain == PATIENCE || self.is_over() {
                break;
            }
            let has_time = self.budget.deadline.is_none_or(|end| started + started.elapsed() * SEARCHES_TO_COME < end);
            let is_crowded = states > bits / 256;
            if self.plan.table_bits.is_none() && is_crowded && has_time && bits / 4 <= bytes {
                bits *= 2;
            }
        }
        census
    }

    fn is_over(&self) -> bool {
        self.stop.load(Relaxed) || self.budget.is_overdue()
    }

    /// Notes a faulty state, and says whether the plan has enough of them now.
    fn found(&self, fingerprint: u128, route: Vec<u32>) -> bool {
        let mut routes = self.routes.lock().expect("no thread panicked");
        routes.entry(fingerprint).or_insert(route);
        let is_enough = routes.len() >= self.plan.faults;
        self.stop.fetch_or(is_enough, Relaxed);
        is_enough
    }
}
