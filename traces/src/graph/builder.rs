//! Collects the tasks of a rank and their dependencies, in any order.

use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{ANY, Call, Edge, Task, TaskGraph, TaskKind};
use crate::error::{Cause, cause};
use crate::{Pattern, SendMode};

/// An [`Edge`] has a bit less than a number, and a simulator needs one more.
const MAX_TASKS: usize = 1 << 30;
/// Most ranks have few peers, and so many are found without a hash.
const NEAR_PEERS: usize = 4;

/// Builds one [`TaskGraph`] after another, in the same buffers.
#[derive(Default)]
pub struct GraphBuilder {
    tasks: Vec<Task>,
    /// Each with the task that is waited for.
    edges: Vec<(u32, Edge)>,
    calls: Vec<Call>,
    peers: Vec<u32>,
    place_of_peer: FxHashMap<u32, u32>,
    /// Those of the graphs so far.
    known_tasks: FxHashSet<Arc<[Task]>>,
    known_edges: FxHashSet<Arc<[Edge]>>,
    has_backward_edge: bool,
    /// Of the tasks that are added next: their line or their number in the file.
    pub origin: u32,
    /// Their stream.
    pub stream: u16,
    /// Their port.
    pub port: u8,
}

/// The one copy of `items`.
fn shared<T: Copy + Eq + Hash>(known: &mut FxHashSet<Arc<[T]>>, items: &[T]) -> Arc<[T]> {
    known.get(items).cloned().unwrap_or_else(|| {
        let items = Arc::<[T]>::from(items);
        known.insert(items.clone());
        items
    })
}

impl GraphBuilder {
    #[inline]
    fn place_of(&mut self, peer: u32) -> u32 {
        if let Some(place) = self.peers.iter().take(NEAR_PEERS).position(|&known| known == peer) {
            return place as u32;
        }
        *self.place_of_peer.entry(peer).or_insert_with(|| {
            self.peers.push(peer);
            self.peers.len() as u32 - 1
        })
    }

    #[inline]
    fn add(&mut self, kind: TaskKind, amount: u64, [peer, tag]: [u32; 2]) -> u32 {
        let &mut GraphBuilder { origin, stream, port, .. } = self;
        self.tasks.push(Task { amount, peer, tag, origin, edges_end: 0, needs: 0, stream, port, kind });
        self.tasks.len() as u32 - 1
    }

    /// Like the next three, it gives the number of the new task.
    #[inline]
    pub fn compute(&mut self, flops: f64) -> u32 {
        self.add(TaskKind::Compute, flops.to_bits(), [0; 2])
    }

    /// A pause.
    pub fn sleep(&mut self, seconds: f64) -> u32 {
        self.add(TaskKind::Sleep, seconds.to_bits(), [0; 2])
    }

    /// A synchronous send counts as a standard one.
    #[inline]
    pub fn send(&mut self, to: u32, tag: u32, bytes: u64, mode: SendMode) -> u32 {
        let to = self.place_of(to);
        self.add(if mode == SendMode::Buffered { TaskKind::BufferedSend } else { TaskKind::Send }, bytes, [to, tag])
    }

    /// A receive.
    #[inline]
    pub fn receive(&mut self, Pattern { from, tag }: Pattern) -> u32 {
        let from = from.map_or(ANY, |from| self.place_of(from));
        self.add(TaskKind::Recv, 0, [from, tag.unwrap_or(ANY)])
    }

    pub(super) fn collective(&mut self, call: Call) -> u32 {
        self.calls.push(call);
        self.add(TaskKind::Collective, self.calls.len() as u64 - 1, [0; 2])
    }

    /// The tasks so far.
    #[inline]
    pub fn count(&self) -> u32 {
        self.tasks.len() as u32
    }

    /// Has `task` wait for the end of another or, if it is `on_start`, for its start.
    #[inline]
    pub fn require(&mut self, task: u32, other: u32, on_start: bool) {
        self.has_backward_edge |= other >= task;
        self.tasks[task as usize].needs += 1;
        self.tasks[other as usize].edges_end += 1;
        self.edges.push((other, Edge(task << 1 | u32::from(on_start))));
    }

    /// The graph of what has been added, which must have no circle and fewer than 2^30 tasks.
    pub fn finish_acyclic(&mut self) -> TaskGraph {
        self.has_backward_edge = false;
        self.finish(0).expect("the graph is not too large")
    }

    /// The graph of what has been added, from the file with this number. An error has the origin of a task.
    pub(super) fn finish(&mut self, file: u32) -> Result<TaskGraph, (u32, Cause)> {
        if self.tasks.len() >= MAX_TASKS || self.edges.len() > u32::MAX as usize {
            return Err((self.origin, cause!("a rank has more tasks than the limit of {MAX_TASKS}")));
        }
        let (calls, peers) = (std::mem::take(&mut self.calls), self.peers.drain(..).collect());
        let first_origin = self.tasks.first().map_or(0, |task| task.origin);
        let (mut graph, mut start) = (TaskGraph { file, calls, peers, first_origin, ..TaskGraph::default() }, 0);
        self.place_of_peer = FxHashMap::default();
        // A counting sort. Each task's end is first its count, then its start, and moves to its end as it is filled.
        for task in &mut self.tasks {
            start += std::mem::replace(&mut task.edges_end, start);
            task.origin = task.origin.wrapping_sub(first_origin);
            graph.streams = graph.streams.max(u32::from(task.stream) + 1);
            graph.ports = graph.ports.max(u32::from(task.port) + 1);
        }
        let mut edges = vec![Edge::default(); self.edges.len()];
        for (other, edge) in self.edges.drain(..) {
            let end = &mut self.tasks[other as usize].edges_end;
            edges[*end as usize] = edge;
            *end += 1;
        }
        (graph.tasks, graph.edges) =
            (shared(&mut self.known_tasks, &self.tasks), shared(&mut self.known_edges, &edges));
        self.tasks.clear();
        match std::mem::take(&mut self.has_backward_edge).then(|| graph.task_on_circle()).flatten() {
            Some(task) => {
                Err((graph.origin(task), cause!("this task waits for itself, through a circle of dependencies")))
            }
            None => Ok(graph),
        }
    }
}

impl TaskGraph {
    fn task_on_circle(&self) -> Option<&Task> {
        let mut needs = Vec::from_iter(self.tasks.iter().map(|task| task.needs));
        let mut free = Vec::from_iter((0..needs.len() as u32).filter(|&task| needs[task as usize] == 0));
        while let Some(task) = free.pop() {
            for edge in self.edges(task) {
                needs[edge.to() as usize] -= 1;
                free.extend((needs[edge.to() as usize] == 0).then_some(edge.to()));
            }
        }
        // Each task that is left waits for another such. Going back as often as there are tasks ends on a circle.
        let stuck = || (0..needs.len() as u32).filter(|&task| needs[task as usize] > 0);
        let (first, mut awaited) = (stuck().next()?, vec![0; needs.len()]);
        stuck().for_each(|task| self.edges(task).iter().for_each(|edge| awaited[edge.to() as usize] = task));
        Some(&self.tasks[stuck().fold(first, |task, _| awaited[task as usize]) as usize])
    }
}
