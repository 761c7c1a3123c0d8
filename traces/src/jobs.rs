//! Several applications side by side, as one.

use crate::workload::BARRIER;
use crate::{Collective, Communicator, FileAccess, Op, Outline, Pattern, Programs, Remote, Request, TaskGraph};

/// In seconds, between two rounds of a job that repeats, so that even an empty one lets time pass.
const PAUSE: f64 = 1e-6;
/// In a table that is paced, a barrier takes the place of one pause in so many.
const ROUNDS_AHEAD: u64 = 64;
/// Ranks may have made different numbers of collectives by then, so that barrier names itself.
const PACING: Collective = Collective { on: Communicator { serial: 1 << 26, ..BARRIER.on }, ..BARRIER };

/// Where each job's ranks and groups lie among those of all.
#[derive(Clone, Debug, Default)]
pub struct JobTable {
    jobs: Vec<JobEntry>,
    ranks: u32,
    groups: Vec<Vec<u32>>,
    /// Whether the ranks of a job that repeats wait for one another now and then. If not, a rank whose sends are all
    /// eager gets ever further ahead of its receivers, and its messages pile up.
    pub is_paced: bool,
}

#[derive(Clone, Copy, Debug)]
struct JobEntry {
    application: usize,
    first_rank: u32,
    /// The group of all its ranks. Its application's own groups follow.
    world: u32,
    /// In seconds.
    start: f64,
    repeats: bool,
}

impl JobTable {
    /// Adds a job that runs the application with this number, from the second `start` on, once or for ever.
    /// The number of all ranks must fit in 31 bits.
    pub fn add(&mut self, application: usize, (ranks, outline): (u32, &Outline), start: f64, repeats: bool) {
        let first_rank = self.ranks;
        self.ranks += ranks;
        self.groups.push((first_rank..self.ranks).collect());
        self.jobs.push(JobEntry { application, first_rank, world: self.groups.len() as u32, start, repeats });
        self.groups.extend(outline.groups.iter().map(|group| group.iter().map(|rank| first_rank + rank).collect()));
    }

    /// The number of ranks of all jobs together.
    pub fn ranks(&self) -> u32 {
        self.ranks
    }

    /// What [`Outline::groups`] is for a single application.
    pub fn groups(&self) -> &[Vec<u32>] {
        &self.groups
    }

    /// The number of the job that `rank` belongs to.
    #[inline]
    pub fn job_of(&self, rank: u32) -> usize {
        self.jobs.partition_point(|job| job.first_rank <= rank) - 1
    }

    /// The application that `rank` runs, and which of its ranks it is.
    #[inline]
    pub fn role_of(&self, rank: u32) -> (usize, u32) {
        let job = self.jobs[self.job_of(rank)];
        (job.application, rank - job.first_rank)
    }
}

/// The programs of all jobs. No message passes from one job to another.
pub struct Jobs<P> {
    /// Who runs what.
    pub table: JobTable,
    /// Each is held once, however many jobs run it.
    pub applications: Vec<P>,
}

impl<P: Programs> Jobs<P> {
    fn ask<T>(&self, rank: u32, question: impl FnOnce(&P, u32) -> T) -> T {
        let (application, rank) = self.table.role_of(rank);
        question(&self.applications[application], rank)
    }
}

impl<P: Programs> Programs for Jobs<P> {
    fn ranks(&self) -> u32 {
        self.table.ranks
    }

    // `P` may be an enum of which `Jobs` is itself a case. Inlining would then copy the caller into itself.
    #[inline(never)]
    fn op(&self, rank: u32, cursor: u64) -> Option<(Op<'_>, u64)> {
        let JobEntry { application, first_rank, world, start, repeats } = self.table.jobs[self.table.job_of(rank)];
        // Cursor 0 is the sleep until the job starts, so the application's cursors are shifted by one. In a job that
        // repeats, each round has two more cursors at its end: a wait for all pooled requests, and the pause.
        let Some(cursor) = cursor.checked_sub(1) else { return Some((Op::Sleep(start), 1)) };
        let (application, own) = (&self.applications[application], rank - first_rank);
        let (op, next) = if repeats {
            let end = application.end(own);
            let place = cursor % (end + 2);
            let in_round = || application.op(own, place).unwrap_or((Op::WaitAll, end + 1));
            let meets = || self.table.is_paced && (cursor / (end + 2) + 1).is_multiple_of(ROUNDS_AHEAD);
            let between = || if meets() { Op::Collective(PACING, Request::Blocking) } else { Op::Sleep(PAUSE) };
            let (op, next) = if place > end { (between(), end + 2) } else { in_round() };
            (op, cursor - place + next)
        } else {
            application.op(own, cursor)?
        };
        let shifted = |pattern: Pattern| Pattern { from: pattern.from.map(|from| first_rank + from), ..pattern };
        let op = match op {
            Op::Send { to, tag, bytes, mode, request } => Op::Send { to: first_rank + to, tag, bytes, mode, request },
            Op::Recv { pattern, capacity, request } => Op::Recv { pattern: shifted(pattern), capacity, request },
            Op::Probe(pattern) => Op::Probe(shifted(pattern)),
            Op::Collective(call, request) => {
                let member = if call.on.group == 0 { rank - first_rank } else { call.on.member };
                let on = Communicator { group: world + call.on.group, member, ..call.on };
                Op::Collective(Collective { on, ..call }, request)
            }
            Op::Remote(remote, request) => Op::Remote(Remote { target: first_rank + remote.target, ..remote }, request),
            // Each job has files of its own.
            Op::File(access, request) => {
                Op::File(FileAccess { file: access.file.wrapping_add(first_rank.into()), ..access }, request)
            }
            Op::Training(_) => op,
            Op::Compute(_) | Op::Sleep(_) | Op::Wait(_) | Op::Test(_) | Op::WaitAll | Op::WaitAny | Op::TestAll => op,
        };
        Some((op, next + 1))
    }

    #[inline(never)]
    fn graph(&self, rank: u32) -> Option<(&TaskGraph, u64)> {
        let (application, rank) = self.table.role_of(rank);
        self.applications[application].graph(rank).map(|(graph, first)| (graph, first + 1))
    }

    fn end(&self, rank: u32) -> u64 {
        self.ask(rank, P::end) + 1
    }

    fn slots(&self, rank: u32) -> u32 {
        self.ask(rank, P::slots)
    }

    fn locate(&self, rank: u32, cursor: u64) -> String {
        self.ask(rank, |application, rank| {
            let end = application.end(rank);
            application.locate(rank, (cursor.saturating_sub(1) % (end + 2)).min(end))
        })
    }

    fn name_tag(&self, rank: u32, tag: u32) -> String {
        self.ask(rank, |application, rank| application.name_tag(rank, tag))
    }

    fn job_of(&self, rank: u32) -> u32 {
        self.table.role_of(rank).0 as u32
    }

    fn start_time(&self, rank: u32) -> f64 {
        self.table.jobs[self.table.job_of(rank)].start
    }

    fn is_background(&self, rank: u32) -> bool {
        self.table.jobs[self.table.job_of(rank)].repeats
    }
}
