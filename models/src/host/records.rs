//! What a host keeps only if it has to do with one-sided communication, files or training, or if it keeps logs.
//!
//! These records lie in the map of early flows, under keys that start with no rank. So other hosts pay nothing for them.

use bytemuck::{Pod, Zeroable};
use network::{Network, Token};
use pdes_core::state::{MapKey, Memory, Ptr};
use traces::Programs;

use super::{Host, HostState};
use crate::event::Waiter;

/// There is one for each type of [`Record`]. Checkpoints hold their numbers, so a new one goes last.
pub enum Kind {
    Counter,
    Pending,
    Letter,
    Lock,
    Device,
    Task,
    Shortcuts,
    CallSums,
    InStorage,
    Exposed,
    Log,
}

/// Two numbers name each record of a type.
pub trait Record: Pod {
    const KIND: Kind;
}

/// The name of a record of which a host has one at most.
pub const ONLY: [u32; 2] = [0; 2];

fn key<R: Record>([first, second]: [u32; 2]) -> MapKey {
    [u32::MAX - 1 - R::KIND as u32, first, second]
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct Counter(u32);

impl Record for Counter {
    const KIND: Kind = Kind::Counter;
}

impl HostState {
    pub(super) fn find<R: Record>(&self, memory: &Memory, name: [u32; 2]) -> Option<Ptr<R>> {
        self.early.get(memory, key::<R>(name)).map(bytemuck::cast)
    }

    /// All records of a type, with their names.
    pub(super) fn records<R: Record>(&self, memory: &Memory) -> impl Iterator<Item = ([u32; 2], R)> {
        let own = self.early.iter(memory).filter(|(found, _)| found[0] == key::<R>(ONLY)[0]);
        own.map(|([_, first, second], at)| ([first, second], memory[bytemuck::cast::<Token, Ptr<R>>(at)]))
    }
}

impl<P: Programs, N: Network, const EXPLAINS: bool> Host<'_, P, N, EXPLAINS> {
    /// The record of this name, which is all zeros at first.
    pub(super) fn record<R: Record>(&mut self, name: [u32; 2]) -> Ptr<R> {
        self.state.find(&self.cx.arena, name).unwrap_or_else(|| self.insert(name, R::zeroed()))
    }

    fn insert<R: Record>(&mut self, name: [u32; 2], record: R) -> Ptr<R> {
        let at = self.cx.arena.alloc(record);
        self.state.early.insert(&mut self.cx.arena, key::<R>(name), bytemuck::cast(at));
        at
    }

    /// Keeps a record under a new number, which fits in the serial of a flow.
    pub(super) fn file_away<R: Record>(&mut self, record: R) -> u32 {
        let at = self.record::<Counter>(ONLY);
        let number = self.cx.arena[at].0;
        self.cx.arena[at] = Counter((number + 1) & Waiter::NUMBER_MASK);
        self.insert([number, 0], record);
        number
    }

    /// The record that was [filed away](Self::file_away) under `number`.
    pub(super) fn filed<R: Record>(&self, number: u32) -> Ptr<R> {
        self.state.find(&self.cx.arena, [number, 0]).expect("a record is kept until it is discarded")
    }

    /// Gives such a record for the last time.
    pub(super) fn discard<R: Record>(&mut self, number: u32) -> R {
        let at = self.filed(number);
        let record = self.cx.arena[at];
        self.state.early.remove(&mut self.cx.arena, key::<R>([number, 0]));
        self.cx.arena.free(at);
        record
    }
}
