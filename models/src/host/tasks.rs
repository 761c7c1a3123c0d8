//! Runs a rank that is a graph of tasks.
//!
//! Each stream, and each direction of each port, has a clock that says from when it is free. A task that is ready waits in a
//! *lane* with the others that need the same of those. Whenever several could start, the one that was ready first does.
//!
//! A task whose end is known when it starts frees its successors at once if the clock of their stream holds them back long
//! enough. So a chain of tasks costs one step each, and tasks start in LogGOPSim's order.

use bytemuck::{Pod, Zeroable};
use network::Network;
use pdes_core::Fault;
use pdes_core::state::{Arena, Array, Map, Ptr};
use pdes_core::time::{self, NEVER, Time};
use traces::{Op, Programs, Request, TaskGraph, TaskKind};

use super::rank::{Activity, Rank};
use super::{Host, OPERATION_WORK};
use crate::event::{Envelope, Waiter};
use crate::explain::{Call, Cause};

/// How many dependencies are met, for the tasks that have some met and some not. Those are few at a time, and a count for
/// every task would spread the ranks' state over more memory than a cache holds.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Met {
    /// Most ranks never have more than these tasks with their counts. A count of 0 marks a free place.
    at_hand: [[u32; 2]; 2],
    others: Map<u32>,
}

impl Met {
    /// Counts one more of the `needs` of `task`, and gives whether that was its last.
    #[inline]
    fn add(&mut self, arena: &mut Arena, task: u32, needs: u32) -> bool {
        if let Some([_, count]) = self.at_hand.iter_mut().find(|it| it[0] == task && it[1] > 0) {
            *count = if *count + 1 == needs { 0 } else { *count + 1 };
            return *count == 0;
        }
        let key = [task, 0, 0];
        let count = 1 + if self.others.is_empty() { 0 } else { self.others.remove(arena, key).unwrap_or(0) };
        match self.at_hand.iter_mut().find(|it| it[1] == 0) {
            _ if count == needs => return true,
            Some(free) => *free = [task, count],
            None => _ = self.others.insert(arena, key, count),
        }
        false
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Tasks {
    met: Met,
    /// Of the streams, then of the ports outwards and inwards in turn.
    clocks: Array<Time>,
    streams: u32,
    /// The tasks that are not complete.
    left: u32,
    /// The entries that have been made.
    serial: u32,
    /// The first of those that are not empty.
    lanes: Ptr<Lane>,
}

/// What the entries of a lane wait for, beside their own time.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Needs {
    pub stream: u16,
    pub port: u8,
    pub kind: u8,
}

impl Needs {
    /// Nothing. The entry meets a dependency on a task of the stream, at that task's end.
    const RELEASE: u8 = 0;
    /// Nothing. It is a receive or a collective.
    const POST: u8 = 1;
    /// The stream.
    const WORK: u8 = 2;
    /// The stream, and the port outwards.
    pub const SEND: u8 = 3;
    /// The stream, and the port inwards. It is a message that has come.
    pub const DELIVERY: u8 = 4;
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Lane {
    needs: Needs,
    first: Ptr<Entry>,
    last: Ptr<Entry>,
    next: Ptr<Lane>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Entry {
    /// When it became ready or, for a message, when that was sent.
    pub since: Time,
    pub not_before: Time,
    pub serial: u32,
    pub task: u32,
    pub next: Ptr<Entry>,
    pub message: Ptr<Envelope>,
}

impl Tasks {
    pub fn new(graph: &TaskGraph, start: Time, arena: &mut Arena) -> Tasks {
        let (left, streams) = (graph.tasks().len() as u32, graph.streams.max(1));
        let clocks = arena.alloc_lasting(streams + 2 * graph.ports.max(1), |_| start);
        Tasks { met: Met::zeroed(), clocks, streams, left, serial: 0, lanes: Ptr::NULL }
    }

    /// A message may name a stream or a port that its receiver does not have.
    #[inline]
    pub(super) fn clock_of_stream(&self, stream: u16) -> Ptr<Time> {
        self.clocks.at(u32::from(stream).min(self.streams - 1))
    }

    #[inline]
    pub(super) fn clock_of_port(&self, Needs { port, kind, .. }: Needs) -> Ptr<Time> {
        self.clocks
            .at((self.streams + 2 * u32::from(port)).min(self.clocks.len() - 2) + u32::from(kind == Needs::DELIVERY))
    }
}

impl<'a, P: Programs, N: Network, const EXPLAINS: bool> Host<'a, P, N, EXPLAINS> {
    #[inline]
    pub(super) fn graph(&self, rank: &Rank) -> (&'a TaskGraph, u64) {
        self.programs.graph(rank.id).expect("the rank is a graph")
    }

    /// Starts all that can start now on the rank at `at`, and sets its alarm for the rest.
    #[inline(never)]
    pub(super) fn run_tasks(&mut self, at: Ptr<Rank>) -> Result<(), Fault> {
        if self.cx.arena[at].stage == Rank::HAS_ALARM {
            let position = self.cx.arena[at].position;
            self.state.sleepers.remove(&mut self.cx.arena, position);
        }
        let mut rank = self.cx.arena[at];
        if rank.activity != Activity::IN_TASKS {
            return Ok(());
        } else if rank.stage == 0 {
            self.begin_tasks(&mut rank);
        }
        let alarm = loop {
            match self.take_entry(rank.tasks()) {
                Ok((needs, entry)) => self.start_entry(&mut rank, needs, entry)?,
                Err(alarm) => break alarm,
            }
            self.queue_ready(&rank);
        };
        let (tasks, now) = (self.cx.arena[rank.tasks()], self.cx.now());
        (rank.clock, rank.stage) = (now, if alarm == NEVER { Rank::HAS_BEGUN } else { Rank::HAS_ALARM });
        if tasks.left == 0 && tasks.lanes.is_null() {
            rank.clock =
                tasks.clocks.iter().take(tasks.streams as usize).fold(now, |end, at| end.max(self.cx.arena[at]));
            (rank.activity, rank.call, rank.cursor) = (Activity::FINISHED, Call::FINALIZE, self.programs.end(rank.id));
            let end = rank.clock;
            self.settle(&mut rank, end, Cause::Latency);
            self.cx.after(end - now);
        } else if alarm == NEVER && tasks.lanes.non_null().is_some() {
            self.cx.after(NEVER);
        }
        self.cx.arena[at] = rank;
        if alarm != NEVER {
            self.state.sleepers.push(&mut self.cx.arena, alarm, at);
        }
        Ok(())
    }

    #[cold]
    fn begin_tasks(&mut self, rank: &mut Rank) {
        rank.call = Call::SLEEP;
        self.settle(rank, self.cx.arena[self.cx.arena[rank.tasks()].clock_of_stream(0)], Cause::Compute);
        let roots = (0..).zip(self.graph(rank).0.tasks()).filter(|(_, task)| task.needs == 0);
        self.scratch.ready.extend(roots.map(|(number, _)| number));
        self.queue_ready(rank);
    }

    /// The entry that starts next, if one can start now; otherwise the first time at which one may.
    #[inline]
    fn take_entry(&mut self, at: Ptr<Tasks>) -> Result<(Needs, Entry), Time> {
        let (now, arena) = (self.cx.now(), &mut self.cx.arena);
        let (tasks, mut alarm, mut best) = (arena[at], NEVER, None::<((Time, u32), _, _)>);
        let (mut before, mut next) = (Ptr::NULL, tasks.lanes);
        while let Some(here) = next.non_null() {
            let lane @ Lane { needs, first, .. } = arena[here];
            let entry = &arena[first];
            let start = match needs.kind {
                Needs::RELEASE | Needs::POST => entry.not_before,
                Needs::WORK => arena[tasks.clock_of_stream(needs.stream)],
                _ => arena[tasks.clock_of_stream(needs.stream)].max(arena[tasks.clock_of_port(needs)]),
            };
            if start > now {
                alarm = alarm.min(start);
            } else if best.is_none_or(|(order, ..)| (entry.since, entry.serial) < order) {
                best = Some(((entry.since, entry.serial), before, here));
            }
            (before, next) = (here, lane.next);
        }
        let (_, before, here) = best.ok_or(alarm)?;
        let lane = arena[here];
        let entry = arena[lane.first];
        arena.free(lane.first);
        match (entry.next.non_null(), before.non_null()) {
            (Some(next), _) => *arena.field(here, |lane| &mut lane.first) = next,
            (None, Some(before)) => *arena.field(before, |lane| &mut lane.next) = lane.next,
            (None, None) => *arena.field(at, |tasks| &mut tasks.lanes) = lane.next,
        }
        if entry.next.is_null() {
            arena.free(here);
        }
        Ok((lane.needs, entry))
    }

    /// The entries of one lane must come in the order of their times.
    #[inline]
    pub(super) fn queue(&mut self, at: Ptr<Tasks>, needs: Needs, entry: Entry) {
        let arena = &mut self.cx.arena;
        let Tasks { serial, lanes, .. } = arena[at];
        let last = arena.alloc(Entry { serial, ..entry });
        *arena.field(at, |tasks| &mut tasks.serial) = serial.wrapping_add(1);
        let mut all = std::iter::successors(lanes.non_null(), |&lane| arena[lane].next.non_null());
        if let Some(lane) = all.find(|&lane| arena[lane].needs == needs) {
            let before = std::mem::replace(arena.field(lane, |lane| &mut lane.last), last);
            *arena.field(before, |entry| &mut entry.next) = last;
        } else {
            let lane = arena.alloc(Lane { needs, first: last, last, next: lanes });
            *arena.field(at, |tasks| &mut tasks.lanes) = lane;
        }
    }

    /// Queues the tasks whose last dependency has just been met.
    #[inline]
    pub(super) fn queue_ready(&mut self, rank: &Rank) {
        if self.scratch.ready.is_empty() {
            return;
        }
        let (all, mut ready) = (self.graph(rank).0.tasks(), std::mem::take(&mut self.scratch.ready));
        ready.sort_by_key(|&task| all[task as usize].kind);
        for number in ready.drain(..) {
            let task = &all[number as usize];
            let (port, kind) = match task.kind {
                TaskKind::Send | TaskKind::BufferedSend => (task.port, Needs::SEND),
                TaskKind::Recv | TaskKind::Collective => (0, Needs::POST),
                TaskKind::Compute | TaskKind::Sleep => (0, Needs::WORK),
            };
            let not_before = self.cx.arena[self.cx.arena[rank.tasks()].clock_of_stream(task.stream)];
            let entry = Entry { since: self.cx.now(), not_before, task: number, ..Entry::zeroed() };
            self.queue(rank.tasks(), Needs { stream: task.stream, port, kind }, entry);
        }
        self.scratch.ready = ready;
    }

    #[inline]
    fn meet(&mut self, at: Ptr<Tasks>, graph: &TaskGraph, task: u32) {
        let (needs, arena) = (graph.tasks()[task as usize].needs, &mut self.cx.arena);
        if needs == 1 {
            return self.scratch.ready.push(task);
        }
        let mut met = arena[at].met;
        self.scratch.ready.extend(met.add(arena, task, needs).then_some(task));
        *arena.field(at, |tasks| &mut tasks.met) = met;
    }

    /// Notes that a task is complete when the clock of `stream` says or, without one, now.
    #[inline]
    pub(super) fn end_task(&mut self, rank: &Rank, task: u32, stream: Option<u16>) {
        let (graph, tasks, now) = (self.graph(rank).0, self.cx.arena[rank.tasks()], self.cx.now());
        let end = stream.map_or(now, |stream| self.cx.arena[tasks.clock_of_stream(stream)]);
        *self.cx.arena.field(rank.tasks(), |tasks| &mut tasks.left) -= 1;
        self.progressed(rank, OPERATION_WORK);
        for edge in graph.edges(task).iter().filter(|edge| !edge.is_on_start()) {
            let held_until = self.cx.arena[tasks.clock_of_stream(graph.tasks()[edge.to() as usize].stream)];
            match stream.filter(|_| end > held_until.max(now)) {
                None => self.meet(rank.tasks(), graph, edge.to()),
                Some(stream) => {
                    let entry = Entry { not_before: end, task: edge.to(), ..Entry::zeroed() };
                    self.queue(rank.tasks(), Needs { stream, port: 0, kind: Needs::RELEASE }, entry);
                }
            }
        }
    }

    /// A transfer of a task has ended, and collecting it costs its stream `overhead`.
    #[inline(never)]
    pub(super) fn end_transfer_of_task(&mut self, rank: &mut Rank, task: u32, overhead: Time) {
        let (graph, first) = self.graph(rank);
        rank.pool_pending -= 1;
        if EXPLAINS && rank.account.settled < self.cx.now() {
            rank.call =
                self.programs.op(rank.id, first + u64::from(task)).map_or(Call::WAIT, |(op, _)| Call::of_task(op));
            self.settle_wait(rank);
        }
        let stream = (overhead > 0).then(|| graph.tasks()[task as usize].stream);
        if let Some(stream) = stream {
            let at = self.cx.arena[rank.tasks()].clock_of_stream(stream);
            self.cx.arena[at] = self.cx.arena[at].max(self.cx.now()).saturating_add(overhead);
            self.settle(rank, self.cx.now().saturating_add(overhead), Cause::Latency);
        }
        self.end_task(rank, task, stream);
        self.queue_ready(rank);
    }

    #[inline]
    fn start_entry(
        &mut self,
        rank: &mut Rank,
        needs: Needs,
        Entry { task, message, serial, .. }: Entry,
    ) -> Result<(), Fault> {
        let ((graph, first), tasks, now) = (self.graph(rank), self.cx.arena[rank.tasks()], self.cx.now());
        // A rank that was idle until an alarm has waited for a port.
        if EXPLAINS && needs.kind >= Needs::SEND {
            rank.call = if needs.kind == Needs::SEND { Call::send } else { Call::receive }(Request::Blocking);
        }
        self.settle_network(rank, now, Cause::Contention);
        if needs.kind == Needs::RELEASE {
            self.meet(rank.tasks(), graph, task);
            return Ok(());
        } else if N::HAS_HANDOVERS && needs.kind == Needs::DELIVERY {
            self.take_over(rank, needs, message);
            return Ok(());
        }
        graph.prefetch_after(task);
        graph
            .edges(task)
            .iter()
            .filter(|edge| edge.is_on_start())
            .for_each(|edge| self.meet(rank.tasks(), graph, edge.to()));
        let (op, _) = self.programs.op(rank.id, first + u64::from(task)).expect("each task has an operation");
        let (clock, token) = (tasks.clock_of_stream(needs.stream), Waiter::Slot(task).token());
        rank.call = Call::of_task(op);
        if needs.kind == Needs::WORK {
            let end = now.saturating_add(self.duration_of(rank, op));
            self.cx.arena[clock] = end;
            self.settle(rank, end, Cause::Compute);
            self.end_task(rank, task, Some(needs.stream));
            return Ok(());
        }
        rank.cursor = first + u64::from(task);
        if N::HAS_HANDOVERS {
            self.hand_over(rank, needs, (op, token), serial);
            return Ok(());
        }
        rank.pool_pending += 1;
        // Its transfers go on beside the other tasks, as those of a non-blocking collective do.
        self.scratch.notes.background = Some(self.chain_of(rank).within(now));
        let overhead = match op {
            Op::Send { to, tag, bytes, mode, .. } => {
                let mut end = now;
                let is_complete = self.send(rank, &mut end, (to, tag, bytes), (mode, false), token);
                self.cx.arena[clock] = end;
                self.settle(rank, end, Cause::Latency);
                if is_complete {
                    rank.pool_pending -= 1;
                    self.end_task(rank, task, Some(needs.stream));
                }
                None
            }
            // Receives are matched in the order of their places, which here must be that of their posting.
            Op::Recv { pattern, capacity, .. } => self.receive(rank, (serial.into(), now), pattern, capacity, token)?,
            _ => self.begin_in_background(rank, token).map(|()| None)?,
        };
        self.scratch.notes.background = None;
        overhead.inspect(|&overhead| self.end_transfer_of_task(rank, task, overhead));
        Ok(())
    }

    /// The streams of a rank do not slow one another.
    #[inline]
    fn duration_of(&self, rank: &Rank, op: Op) -> Time {
        let (crate::Machine { parameters, platform, computing, .. }, kind, now) =
            (self.machine, self.state.kind, self.cx.now());
        let flops = match op {
            Op::Sleep(seconds) => return time::from_seconds(seconds),
            Op::Compute(flops) if parameters.computes => computing.on_host(flops, rank.id, platform, kind),
            _ => 0.0,
        };
        let alone = parameters.with_noise(rank.id, now, time::from_seconds(flops / platform.kind(kind).speed));
        match self.state.cores.non_null().and_then(|_| platform.details()[kind as usize].speed.as_deref()) {
            Some(part) if alone > 0 => {
                network::duration(part.time_of_area(part.area(now) + alone as f64 - 0.5) - now as f64)
            }
            _ => alone,
        }
    }
}
