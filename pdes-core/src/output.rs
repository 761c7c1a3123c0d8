//! Records that steps emit, and that take effect only when those steps are committed.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;
use parking_lot::Mutex;

use crate::LpId;
use crate::allowance::Allowance;
use crate::time::{Key, Time};

/// Roughly what a record takes beside its own bytes.
const RECORD_OVERHEAD: usize = 64;

/// What a committed step has [emitted](crate::Context::emit).
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// The time of the step.
    pub time: Time,
    /// The events without delay that led to the step within that instant.
    pub hops: u32,
    /// The LP that emitted it.
    pub lp: LpId,
    /// The value, as it was in memory.
    pub bytes: &'a [u8],
}

impl Record<'_> {
    /// The value. It panics if a `T` has another size than what was emitted.
    pub fn value<T: Pod>(&self) -> T {
        bytemuck::pod_read_unaligned(self.bytes)
    }
}

/// Receives the records of one process's LPs, so that a model's accounts and traces need not be part of its state.
///
/// - A record arrives once, soon after its step is committed. That of a step which is undone, or fails, never does.
/// - Records arrive in the order of their steps, which is by time, then hops, then LP. Those of one step arrive as they
///   were emitted. This is the same on every executor and layout; merging the processes' records gives the whole.
/// - When a run is [paused](crate::Progress::Paused), the records of exactly the steps that it has taken have arrived,
///   and a run that goes on from that pause, or from its checkpoint, gives the rest. Among steps of equal time and hops,
///   a pause can fall anywhere: LP 7 may be before it and LP 3 after it, and then they arrive in that order.
/// - A run that is killed goes back to its last checkpoint, and so emits the records since then again.
///
/// Records that wait for their commit count as history, so a worker that holds many stops running ahead.
///
/// ```
/// use pdes_core::{Context, Fault, Layout, LpId, Model, Output, Run, Solo, run_optimistic};
///
/// /// Two players pass a number to and fro, and count it down.
/// struct Rally;
///
/// impl Model for Rally {
///     type State = u8;
///     type Event = u32;
///     type Scratch = ();
///
///     fn lps(&self) -> LpId {
///         2
///     }
///
///     fn start(&self, cx: &mut Context<u32>) -> u8 {
///         if cx.lp() == 0 {
///             cx.send(1, 10, 3);
///         }
///         0
///     }
///
///     fn step(&self, _: &mut u8, balls: impl Iterator<Item = u32>, cx: &mut Context<u32>, _: &mut ()) -> Result<(), Fault> {
///         for left in balls.filter(|&left| left > 0) {
///             cx.emit(left);
///             cx.send(1 - cx.lp(), 10, left - 1);
///         }
///         Ok(())
///     }
/// }
///
/// let (sender, records) = std::sync::mpsc::channel();
/// let output = Output::new(move |record| sender.send((record.time, record.lp, record.value::<u32>())).unwrap());
/// let layout = Layout::plan(&Solo, 2..=2, &[1; 2], &[0; 2]);
/// run_optimistic(&Rally, &Run::to_completion().with_output(output), &layout, &Solo)?;
/// assert_eq!(Vec::from_iter(records.try_iter()), [(10, 1, 3), (20, 0, 2), (30, 1, 1)]);
/// # Ok::<(), Fault>(())
/// ```
#[derive(Clone)]
pub struct Output(Arc<Mutex<Merger>>);

type ByStep = BTreeMap<Key, Vec<Box<[u8]>>>;

/// Puts the committed records of a process's workers in order.
struct Merger {
    waiting: ByStep,
    sink: Box<dyn FnMut(Record) + Send>,
}

impl Output {
    /// Calls `sink` with each record. Any worker may call it, one at a time, and it must not panic.
    pub fn new(sink: impl FnMut(Record) + Send + 'static) -> Output {
        Output(Arc::new(Mutex::new(Merger { waiting: ByStep::new(), sink: Box::new(sink) })))
    }

    /// Adds the `committed` records, and delivers all that are before `complete`.
    pub(crate) fn commit(&self, committed: ByStep, complete: Key) {
        let Merger { waiting, sink } = &mut *self.0.lock();
        waiting.extend(committed);
        for (key, records) in split_before(waiting, complete) {
            records.iter().for_each(|bytes| sink(Record { time: key.time, hops: key.depth(), lp: key.lp(), bytes }));
        }
    }

    /// Delivers the records that are before `end`, and drops the others.
    pub(crate) fn flush(&self, end: Key) {
        self.commit(ByStep::new(), end);
        self.0.lock().waiting.clear();
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("Output")
    }
}

fn split_before(records: &mut ByStep, key: Key) -> ByStep {
    let later = records.split_off(&key);
    std::mem::replace(records, later)
}

/// What one worker's steps have emitted, until they are committed or undone.
#[derive(Default)]
pub(crate) struct Records {
    by_step: ByStep,
    bytes: usize,
}

impl Records {
    /// Roughly the memory that they take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn push(&mut self, step: Key, record: &[u8], allowance: &mut Allowance) {
        allowance.claim_in_step(record.len() + RECORD_OVERHEAD);
        self.bytes += record.len() + RECORD_OVERHEAD;
        self.by_step.entry(step).or_default().push(record.into());
    }

    pub fn remove(&mut self, step: Key) {
        self.bytes -= self.by_step.remove(&step).map_or(0, |records| bytes_of(&records));
    }

    pub fn take_before(&mut self, key: Key) -> ByStep {
        let taken = split_before(&mut self.by_step, key);
        self.bytes -= taken.values().map(|records| bytes_of(records)).sum::<usize>();
        taken
    }
}

fn bytes_of(records: &[Box<[u8]>]) -> usize {
    records.iter().map(|record| record.len() + RECORD_OVERHEAD).sum()
}
