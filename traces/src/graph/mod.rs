//! Traces in which a rank is a graph of tasks on several streams, so that computing and communication overlap.
//!
//! [`goal`], [`chakra`] and [`kineto`] each turn their files into [`TaskGraph`]s with a [`GraphBuilder`]. The last two name
//! collectives rank by rank, and [`groups`] joins those. [`reading`] recognises the formats.

mod builder;
mod chakra;
mod goal;
mod groups;
mod kineto;
pub(crate) mod reading;

use std::hash::{Hash, Hasher};
use std::sync::Arc;

pub use builder::GraphBuilder;

use crate::trace::Sources;
use crate::{Collective, CollectiveKind, Communicator, Op, Pattern, Programs, Request, SendMode, Sizes};

/// Recorded times are kept as flops of a core that does one in a nanosecond.
pub(crate) const FLOPS_PER_SECOND: f64 = 1e9;

/// In place of a source or a tag.
const ANY: u32 = u32::MAX;

/// What a task does. Tasks that become ready together start in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TaskKind {
    /// A send that is complete as the protocol for its size says.
    Send,
    /// A send that is complete at once.
    BufferedSend,
    /// A receive of any size.
    Recv,
    /// A collective. It does not occupy its stream.
    Collective,
    /// Computing.
    Compute,
    /// Letting time pass. It occupies its stream as computing does.
    Sleep,
}

/// One node of a [`TaskGraph`]. [`Programs::op`] gives its operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Task {
    /// Bytes, the bits of flops or of seconds, or the number of its collective.
    amount: u64,
    /// A place in its graph's list of peers, or [`ANY`].
    peer: u32,
    tag: u32,
    /// Its line, or its number in its file, less that of the graph's first task.
    origin: u32,
    /// Its edges end here, and start where those of the task before it end.
    edges_end: u32,
    /// How many edges lead to it.
    pub needs: u32,
    /// A processor, a thread or a GPU's stream: what runs one task at a time.
    pub stream: u16,
    /// The network port of its message, in a model that has such ports.
    pub port: u8,
    /// What it does.
    pub kind: TaskKind,
}

/// One word for each task, since all tasks of a trace are hashed.
impl Hash for Task {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let numbers = self.tag ^ self.peer.rotate_left(11) ^ self.origin.rotate_left(22);
        hasher.write_u64(self.amount ^ u64::from(numbers) << 32);
    }
}

/// A dependency, as the task that is waited for holds it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Edge(u32);

impl Edge {
    /// The task that waits.
    #[inline]
    pub fn to(self) -> u32 {
        self.0 >> 1
    }

    /// Whether it waits only for the other's start, and not for its end.
    #[inline]
    pub fn is_on_start(self) -> bool {
        self.0 & 1 == 1
    }
}

/// A collective that owns its lists.
#[derive(Clone, Debug)]
struct Call {
    kind: CollectiveKind,
    root: u32,
    /// A list by rank, unless it is empty, and else the one size.
    sizes: [(Box<[u64]>, u64); 2],
    on: Communicator,
}

/// The tasks of one rank. No dependencies form a circle.
///
/// Ranks that differ only in their peers share their tasks and edges. A run takes turns among thousands of ranks, and
/// would otherwise wait for memory at every task.
#[derive(Clone, Debug, Default)]
pub struct TaskGraph {
    tasks: Arc<[Task]>,
    edges: Arc<[Edge]>,
    /// In the order in which the tasks first name them.
    peers: Box<[u32]>,
    first_origin: u32,
    calls: Vec<Call>,
    /// One more than the highest [`Task::stream`].
    pub streams: u32,
    /// One more than the highest [`Task::port`].
    pub ports: u32,
    file: u32,
}

impl TaskGraph {
    /// In the order of their file.
    #[inline]
    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    /// The dependencies on a task, in the order in which they were stated.
    #[inline]
    pub fn edges(&self, task: u32) -> &[Edge] {
        let start = task.checked_sub(1).map_or(0, |before| self.tasks[before as usize].edges_end);
        &self.edges[start as usize..self.tasks[task as usize].edges_end as usize]
    }

    /// Starts to load the tasks that follow `task`, and their edges. Most schedules are written in the order in which
    /// they run, but ranks take turns too often for the processor to see that.
    #[inline]
    pub fn prefetch_after(&self, task: u32) {
        let task = task as usize;
        pdes_core::prefetch(self.tasks.as_ptr().wrapping_add(task + 6));
        pdes_core::prefetch(self.edges.as_ptr().wrapping_add(self.tasks[task].edges_end as usize + 16));
    }

    fn origin(&self, task: &Task) -> u32 {
        task.origin.wrapping_add(self.first_origin)
    }

    #[inline]
    fn peer(&self, task: &Task) -> u32 {
        self.peers.get(task.peer as usize).copied().unwrap_or(ANY)
    }

    #[inline]
    fn op(&self, task @ &Task { amount, tag, kind, .. }: &Task) -> Op<'_> {
        let (peer, request, stated) = (self.peer(task), Request::Blocking, |value| (value != ANY).then_some(value));
        match kind {
            TaskKind::Send => Op::Send { to: peer, tag, bytes: amount, mode: SendMode::Standard, request },
            TaskKind::BufferedSend => Op::Send { to: peer, tag, bytes: amount, mode: SendMode::Buffered, request },
            TaskKind::Recv => {
                Op::Recv { pattern: Pattern { from: stated(peer), tag: stated(tag) }, capacity: u64::MAX, request }
            }
            TaskKind::Compute => Op::Compute(f64::from_bits(amount)),
            TaskKind::Sleep => Op::Sleep(f64::from_bits(amount)),
            TaskKind::Collective => {
                let Call { kind, root, ref sizes, on } = self.calls[amount as usize];
                let [send, recv] = sizes
                    .each_ref()
                    .map(|(list, same)| if list.is_empty() { Sizes::Same(*same) } else { Sizes::ByRank(list) });
                Op::Collective(Collective { kind, root, send, recv, element: 1, flops: 0.0, on }, request)
            }
        }
    }
}

/// The graphs of one process's ranks. The cursor of a task is its number.
#[derive(Debug)]
pub struct Graphs {
    by_rank: Vec<TaskGraph>,
    sources: Arc<dyn Sources>,
}

impl Programs for Graphs {
    fn ranks(&self) -> u32 {
        self.by_rank.len() as u32
    }

    #[inline]
    fn op(&self, rank: u32, cursor: u64) -> Option<(Op<'_>, u64)> {
        let graph = &self.by_rank[rank as usize];
        Some((graph.op(graph.tasks.get(cursor as usize)?), cursor + 1))
    }

    #[inline]
    fn graph(&self, rank: u32) -> Option<(&TaskGraph, u64)> {
        Some((&self.by_rank[rank as usize], 0))
    }

    fn end(&self, rank: u32) -> u64 {
        self.by_rank[rank as usize].tasks.len() as u64
    }

    fn slots(&self, _: u32) -> u32 {
        0
    }

    fn locate(&self, rank: u32, cursor: u64) -> String {
        let graph = &self.by_rank[rank as usize];
        let origin = graph.tasks.get(cursor as usize).or(graph.tasks.last()).map(|task| graph.origin(task));
        origin.map_or_else(|| self.sources.trace_name(), |origin| self.sources.place((graph.file, origin.into())))
    }
}

/// Graphs that stand for other programs. The origin of each task is the number of the operation that it came from.
pub struct Lowered<P> {
    /// Empty for the ranks of other processes.
    pub graphs: Vec<TaskGraph>,
    /// They name the places and the jobs.
    pub programs: P,
}

impl<P: Programs> Programs for Lowered<P> {
    fn ranks(&self) -> u32 {
        self.programs.ranks()
    }

    #[inline]
    fn op(&self, rank: u32, cursor: u64) -> Option<(Op<'_>, u64)> {
        let graph = &self.graphs[rank as usize];
        Some((graph.op(graph.tasks.get(cursor as usize)?), cursor + 1))
    }

    #[inline]
    fn graph(&self, rank: u32) -> Option<(&TaskGraph, u64)> {
        Some((&self.graphs[rank as usize], 0))
    }

    fn end(&self, rank: u32) -> u64 {
        self.graphs[rank as usize].tasks.len() as u64
    }

    fn slots(&self, _: u32) -> u32 {
        0
    }

    fn locate(&self, rank: u32, cursor: u64) -> String {
        let graph = &self.graphs[rank as usize];
        let task = graph.tasks.get(cursor as usize);
        let op = task.and_then(|task| self.programs.ops(rank).nth(graph.origin(task) as usize));
        self.programs.locate(rank, op.map_or(self.programs.end(rank), |(_, cursor)| cursor))
    }

    fn name_tag(&self, rank: u32, tag: u32) -> String {
        self.programs.name_tag(rank, tag)
    }

    fn job_of(&self, rank: u32) -> u32 {
        self.programs.job_of(rank)
    }

    fn start_time(&self, rank: u32) -> f64 {
        self.programs.start_time(rank)
    }
}
