//! The replay of an MPI application, as a model for the engine.

mod algorithms;
mod bundle;
mod deadlock;
mod energy;
pub(crate) mod event;
mod link_energy;
mod machine;
mod mismatch;
mod results;

use bytemuck::{Pod, Zeroable};
use pdes_core::state::{Memory, Ptr};
use pdes_core::{Context, Fault, LpId, Model};
use traces::Programs;

use crate::host::{Host, HostState, Notes, Rank};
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

/// The state of a block or, in its first bytes, a pointer to that of a host. It is saved at every step, and
/// most steps are a block's.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct State(pub(crate) BlockState);

impl State {
    #[inline]
    fn host(&self) -> Ptr<HostState> {
        bytemuck::cast_slice(std::slice::from_ref(self))[0]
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
                let (mut state, host) = (State::zeroed(), HostState::start(self, host, cx));
                bytemuck::cast_slice_mut(std::slice::from_mut(&mut state))[0] = cx.arena.alloc(host);
                state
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
                    unexplained_step(Host { machine, programs, state: &mut host, cx, scratch }, events)?;
                } else {
                    // A speculative step may have been cut short by a panic, or have lost an event to a cancellation.
                    (scratch.notes.path, scratch.notes.background) = (None, None);
                    Host::<P, true> { machine, programs, state: &mut host, cx, scratch }.step(events)?;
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
            Role::Host(_) => memory[state.host()].prefetch(round - 1, self.machine, memory, event),
        }
    }
}
