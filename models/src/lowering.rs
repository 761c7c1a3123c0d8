//! Turns any program into a graph of computing, sends and receives alone, as a network with handovers needs it.

use std::collections::HashMap;

use traces::{Collective, GraphBuilder, Lowered, Op, Pattern, Programs, Request, SendMode, TaskGraph};

use crate::Machine;
use crate::collectives::{self, Transfer};
use crate::host::SIZE_BITS;
use crate::matching::collective_tag;

/// Of all ranks of a process. Each takes about 50 bytes.
const MAX_TASKS: u64 = 1 << 27;

/// A program does what no such graph can say.
#[derive(Debug, thiserror::Error)]
#[error("{place}: the model loggops runs schedules of computing, sends and receives, and cannot have {what}")]
pub struct NoSchedule {
    /// The rank whose program it is.
    pub rank: u32,
    place: String,
    what: &'static str,
}

/// A task, and whether what follows waits only for its start.
type After = Vec<(u32, bool)>;

struct Lowering<'a> {
    machine: &'a Machine,
    builder: GraphBuilder,
    /// The tasks that may still be added.
    room: u64,
    rank: u32,
    calls: u32,
}

impl Lowering<'_> {
    fn follow(&mut self, task: u32, after: &[(u32, bool)]) -> u32 {
        after.iter().for_each(|&(other, on_start)| self.builder.require(task, other, on_start));
        task
    }

    /// Adds the tasks of an operation, and gives the first and the last.
    fn add(&mut self, op: Op, after: &[(u32, bool)]) -> Result<[u32; 2], &'static str> {
        let task = match op {
            _ if u64::from(self.builder.count()) > self.room => return Err("more than 134 million tasks in a process"),
            Op::Compute(flops) => self.builder.compute(flops),
            Op::Sleep(seconds) => self.builder.sleep(seconds),
            Op::Send { bytes, .. } if bytes >> SIZE_BITS > 0 => return Err("a message of 1 TiB or more"),
            Op::Send { mode: SendMode::Synchronous, .. } => return Err("a synchronous send"),
            Op::Send { to, tag, bytes, mode, .. } => self.builder.send(to, tag, bytes, mode),
            Op::Recv { pattern, .. } => self.builder.receive(pattern),
            Op::Collective(call, _) => return self.collective(&call, after),
            Op::Probe(_) | Op::WaitAny => return Err("a call whose outcome depends on the timing"),
            Op::Remote(..) => return Err("one-sided communication"),
            Op::File(..) => return Err("files"),
            _ => return Err("a training step, which needs a platform's GPUs"),
        };
        Ok([self.follow(task, after); 2])
    }

    /// Each phase ends in an empty task that waits for all its messages.
    fn collective(&mut self, call: &Collective, after: &[(u32, bool)]) -> Result<[u32; 2], &'static str> {
        let (machine, [first, mut last]) = (self.machine, self.add(Op::Compute(0.0), after)?);
        let (ranks, mapping, me) = machine.members_of(call, self.rank);
        let rank_of = |member: u32| ranks.map_or(member, |ranks| ranks[member as usize]);
        let tag = collective_tag(if call.on.serial == 0 { self.calls } else { call.on.serial }, call.kind);
        let (request, mut transfers, mut ahead, mut phase) = (Request::Blocking, Vec::new(), HashMap::new(), 0);
        self.calls += 1;
        while collectives::phase(&machine.parameters.collectives, call, mapping, me, phase, &mut transfers).is_some() {
            let mut awaited = vec![(last, false)];
            for transfer in transfers.drain(..) {
                let op = match transfer {
                    Transfer::Send { to, bytes, .. } | Transfer::SendAhead { to, bytes, .. } => {
                        Op::Send { to: rank_of(to), tag, bytes, mode: SendMode::Standard, request }
                    }
                    Transfer::Recv { from, bytes: capacity } | Transfer::RecvAhead { from, bytes: capacity, .. } => {
                        Op::Recv { pattern: Pattern { from: Some(rank_of(from)), tag: Some(tag) }, capacity, request }
                    }
                    Transfer::WaitFor { ticket } => {
                        awaited.extend(ahead.remove(&ticket));
                        continue;
                    }
                    _ => return Err("the collectives of NCCL or of switches"),
                };
                let [task, _] = self.add(op, &[(last, false)])?;
                match transfer {
                    Transfer::SendAhead { ticket, .. } | Transfer::RecvAhead { ticket, .. } => {
                        _ = ahead.insert(ticket, (task, false))
                    }
                    _ => awaited.push((task, false)),
                }
            }
            (last, phase) = (self.add(Op::Compute(0.0), &awaited)?[0], phase + 1);
        }
        Ok([first, self.add(Op::Compute(call.flops), &[(last, false)])?[0]])
    }

    /// An error has the cursor of its operation.
    fn sequence(&mut self, programs: &impl Programs) -> Result<(), (u64, &'static str)> {
        let (mut after, mut slots, mut pool) = (After::new(), HashMap::new(), After::new());
        // The clocks of a graph start when its job does.
        let starts_late = programs.start_time(self.rank) > 0.0;
        for ((op, cursor), origin) in programs.ops(self.rank).zip(0..).skip(starts_late.into()) {
            self.builder.origin = origin;
            match op {
                Op::Wait(slot) => after.extend(slots.remove(&slot)),
                Op::WaitAll => after.append(&mut pool),
                Op::Test(_) | Op::TestAll => {}
                _ => {
                    let [first, last] = self.add(op, &after).map_err(|what| (cursor, what))?;
                    after = vec![(first, true)];
                    match op {
                        Op::Send { request, .. } | Op::Recv { request, .. } | Op::Collective(_, request) => {
                            match request {
                                Request::Blocking => after[0] = (last, false),
                                Request::Slot(slot) => _ = slots.insert(slot, (last, false)),
                                Request::Pooled => pool.push((last, false)),
                            }
                        }
                        _ => after[0] = (last, false),
                    }
                }
            }
        }
        Ok(())
    }

    fn graph(
        &mut self,
        programs: &impl Programs,
        (graph, first): (&TaskGraph, u64),
    ) -> Result<(), (u64, &'static str)> {
        let mut ends = Vec::with_capacity(graph.tasks().len());
        for (task, cursor) in graph.tasks().iter().zip(first..) {
            (self.builder.origin, self.builder.stream, self.builder.port) = (cursor as u32, task.stream, task.port);
            let (op, _) = programs.op(self.rank, cursor).expect("each task has an operation");
            ends.push(self.add(op, &[]).map_err(|what| (cursor, what))?);
        }
        for (&[first, last], task) in ends.iter().zip(0..) {
            for edge in graph.edges(task) {
                self.builder.require(
                    ends[edge.to() as usize][0],
                    if edge.is_on_start() { first } else { last },
                    edge.is_on_start(),
                );
            }
        }
        (self.builder.stream, self.builder.port) = (0, 0);
        Ok(())
    }
}

/// The graphs of the `ranks` of `programs`, in which each collective runs as it would on `machine`.
pub fn lower<P: Programs>(
    machine: &Machine,
    programs: P,
    ranks: impl Iterator<Item = u32>,
) -> Result<Lowered<P>, NoSchedule> {
    let mut graphs = vec![TaskGraph::default(); programs.ranks() as usize];
    let mut lowering = Lowering { machine, builder: GraphBuilder::default(), room: MAX_TASKS, rank: 0, calls: 0 };
    for rank in ranks {
        (lowering.rank, lowering.calls) = (rank, 0);
        let own = programs.graph(rank);
        let added = if let Some(own) = own { lowering.graph(&programs, own) } else { lowering.sequence(&programs) };
        added.map_err(|(cursor, what)| NoSchedule { rank, place: programs.locate(rank, cursor), what })?;
        lowering.room = lowering.room.saturating_sub(lowering.builder.count().into());
        let graph = &mut graphs[rank as usize];
        *graph = lowering.builder.finish_acyclic();
        own.inspect(|(own, _)| (graph.streams, graph.ports) = (own.streams, own.ports));
    }
    Ok(Lowered { graphs, programs })
}
