//! The replay of an MPI application, as a model for the engine.

mod algorithms;
mod bundle;
mod deadlock;
mod energy;
pub(crate) mod event;
mod link_energy;
mod machine;
mod mismatch;
pub(crate) mod progress;
mod results;

use bytemuck::{Pod, Zeroable};
use pdes_core::state::{Array, Memory, Ptr};
use pdes_core::{Context, Fault, LpId, Model};
use traces::Programs;

use crate::host::{Host, HostState, Notes, Rank, RankNotes};
use crate::network::{Block, BlockState, Routes, Worklists};
pub use algorithms::AlgorithmUse;
pub use energy::Energy;
use event::Event;
pub use link_energy::LinkEnergy;
pub use machine::Machine;
pub(crate) use machine::Role;
pub use results::{Ending, Results, Scope, Stuck};

/// `programs` running on `machine`. A process needs the programs of its own LPs' ranks only.
pub struct Replay<'a, P> {
    /// The platform, the placement and the model.
    pub machine: &'a Machine,
    /// What each rank does.
    pub programs: &'a P,
}

/// The state of a block or, in its first bytes, a host's [`Roots`]. It is saved at every step, and
/// most steps are a block's.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct State(pub(crate) BlockState);

/// Where a host's state lies in its arena.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Roots {
    host: Ptr<HostState>,
    /// Empty until a host that keeps accounts has been [upgraded](HostState::upgrade).
    rank_notes: Array<RankNotes>,
}

impl State {
    fn of_host(roots: Roots) -> State {
        let mut state = State::zeroed();
        bytemuck::bytes_of_mut(&mut state)[..size_of::<Roots>()].copy_from_slice(bytemuck::bytes_of(&roots));
        state
    }

    #[inline]
    fn roots(&self) -> Roots {
        bytemuck::pod_read_unaligned(&bytemuck::bytes_of(self)[..size_of::<Roots>()])
    }

    #[inline]
    pub(crate) fn host(&self) -> Ptr<HostState> {
        self.roots().host
    }

    #[inline]
    pub(crate) fn rank_notes(&self) -> Array<RankNotes> {
        self.roots().rank_notes
    }
}

/// A worker's buffers and caches.
#[derive(Default)]
pub struct Scratch {
    pub(crate) routes: Routes,
    pub(crate) worklists: Worklists,
    pub(crate) transfers: Vec<crate::collectives::Transfer>,
    pub(crate) notes: Notes,
    pub(crate) woken: Vec<Ptr<Rank>>,
}

/// Out of line, so that the usual step stays small.
#[inline(never)]
fn unexplained_step<P: Programs>(mut host: Host<P, false>, events: impl Iterator<Item = Event>) -> Result<(), Fault> {
    host.step(events)
}

impl<P: Programs> Model for Replay<'_, P> {
    type State = State;
    type Event = Event;
    type Scratch = Scratch;

    fn lps(&self) -> LpId {
        self.machine.lps()
    }

    fn start(&self, cx: &mut Context<Event>) -> State {
        match self.machine.role(cx.lp()) {
            Role::Block => State::zeroed(),
            Role::Host(host) => {
                let host = HostState::start(self, host, cx);
                State::of_host(Roots { host: cx.arena.alloc(host), rank_notes: Array::zeroed() })
            }
        }
    }

    #[inline]
    fn step(
        &self,
        state: &mut State,
        events: impl Iterator<Item = Event>,
        cx: &mut Context<Event>,
        scratch: &mut Scratch,
    ) -> Result<(), Fault> {
        let Replay { machine, programs } = *self;
        match machine.role(cx.lp()) {
            Role::Block => Block { machine, state: &mut state.0, cx, lists: &mut scratch.worklists }
                .step(events, &mut scratch.routes),
            Role::Host(_) => {
                let mut host = cx.arena[state.host()];
                if host.ledger.is_null() {
                    let rank_notes = Array::zeroed();
                    unexplained_step(Host { machine, programs, state: &mut host, rank_notes, cx, scratch }, events)?;
                } else {
                    if state.rank_notes().is_empty() {
                        *state = State::of_host(Roots { rank_notes: host.upgrade(&mut cx.arena), ..state.roots() });
                    }
                    // A speculative step may have been cut short by a panic, or have lost an event to a cancellation.
                    scratch.notes.clear();
                    let rank_notes = state.rank_notes();
                    Host::<P, true> { machine, programs, state: &mut host, rank_notes, cx, scratch }.step(events)?;
                }
                cx.arena[state.host()] = host;
                Ok(())
            }
        }
    }

    const PREFETCH_ROUNDS: u8 = 3;

    #[inline]
    fn prefetch(&self, round: u8, lp: LpId, state: &State, memory: &Memory, event: Option<&Event>) {
        match self.machine.role(lp) {
            Role::Block => state.0.prefetch(round, memory, event),
            Role::Host(_) if round == 0 => memory.prefetch(state.host()),
            Role::Host(_) => {
                memory[state.host()].prefetch(round - 1, self.machine, (memory, state.rank_notes()), event)
            }
        }
    }
}
