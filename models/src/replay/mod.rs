//! The replay of an MPI application, as a model for the engine.

mod algorithms;
mod deadlock;
mod energy;
mod explanation;
#[cfg(test)]
mod flow_tests;
mod latency;
mod link_energy;
mod link_use;
mod mismatch;
mod path;
mod progress;
mod results;

use bytemuck::{Pod, Zeroable};
use network::{HostWords, MEMORY_CLASS, Network, Role, StateWords};
use pdes_core::state::{Array, Memory, Ptr};
use pdes_core::time::Time;
use pdes_core::{Context, Fault, LpId, Model, Outcome};
use topologies::Hop;
use traces::Programs;

use crate::Machine;
use crate::event::Event;
use crate::host::{Histogram, Host, HostState, RankNotes, Scratch};
pub use algorithms::AlgorithmUse;
pub use energy::Energy;
pub use latency::{Latencies, Traffic};
pub use link_energy::LinkEnergy;
pub use results::{Ending, Results, Scope, Stuck};

/// With its share of the switches.
const BUSY_LPS_PER_HOST: u32 = 3;

/// `programs` running on `machine`. A process needs the programs of its own LPs' ranks only.
pub struct Replay<'a, P, N> {
    /// The platform, the placement and the model.
    pub machine: &'a Machine,
    /// What each rank does.
    pub programs: &'a P,
    /// What carries their messages. It must be the one that the machine was made for.
    pub network: &'a N,
}

/// The state of one of the network's LPs or, for a host, its [`HostParts`]. It is saved at every step.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct State(StateWords);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct HostParts {
    roots: Roots,
    latencies: Histogram,
    words: HostWords,
}

/// Where a host's state lies in its arena.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Roots {
    host: Ptr<HostState>,
    /// Empty until a rank has something to note. It is all zeros only in a host that needs an [upgrade](HostState::upgrade).
    rank_notes: Array<RankNotes>,
}

impl State {
    #[inline(always)]
    fn of_network<S: Pod>(&self) -> &S {
        bytemuck::from_bytes(&bytemuck::bytes_of(self)[..size_of::<S>()])
    }

    #[inline(always)]
    fn of_network_mut<S: Pod>(&mut self) -> &mut S {
        const { assert!(size_of::<S>() <= size_of::<State>() && align_of::<S>() <= align_of::<State>()) };
        bytemuck::from_bytes_mut(&mut bytemuck::bytes_of_mut(self)[..size_of::<S>()])
    }

    fn with_roots(mut self, roots: Roots) -> State {
        *self.of_network_mut() = roots;
        self
    }

    #[inline(always)]
    fn of_host(&self) -> &HostParts {
        self.of_network()
    }

    #[inline]
    fn roots(&self) -> Roots {
        self.of_host().roots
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

/// Out of line, so that the usual step stays small.
#[inline(never)]
fn unexplained_step<P: Programs, N: Network>(
    mut host: Host<P, N, false>,
    events: impl Iterator<Item = Event<N::Event>>,
) -> Result<(), Fault> {
    host.step(events)
}

impl<P, N: Network> Replay<'_, P, N> {
    #[inline(always)]
    fn host<'s, const EXPLAINS: bool>(
        &'s self,
        lp: &'s mut State,
        state: &'s mut HostState,
        cx: &'s mut Context<Event<N::Event>>,
        scratch: &'s mut Scratch<N::Scratch>,
    ) -> Host<'s, P, N, EXPLAINS> {
        let Replay { machine, programs, network } = *self;
        let HostParts { roots, latencies, words } = lp.of_network_mut();
        Host { machine, programs, network, words, latencies, state, rank_notes: &mut roots.rank_notes, cx, scratch }
    }

    /// The network's LPs in this process.
    fn network_lps<'o>(&self, outcome: &'o Outcome<State>) -> impl Iterator<Item = (LpId, &'o N::State, &'o Memory)> {
        let lps = outcome.lps().filter(|(lp, ..)| matches!(self.machine.role(*lp), Role::Network(_)));
        lps.map(|(lp, state, memory)| (lp, state.of_network(), memory))
    }

    /// Calls `add` with each link in this process that has carried anything, and its bytes.
    fn carried(&self, outcome: &Outcome<State>, mut add: impl FnMut(Hop, f64)) {
        let machine = self.machine.for_network();
        self.network_lps(outcome).for_each(|lp| self.network.carried(&machine, lp, &mut add));
        for (lp, state, memory) in outcome.lps() {
            let Role::Host(host) = self.machine.role(lp) else { continue };
            let (host, bytes) =
                (machine.mapping.host(host), self.network.carried_in_host(&state.of_host().words, memory));
            if bytes > 0.0 {
                let block = machine.platform.network.block_of(host);
                add(Hop { block, link: machine.memory_link(host).1, class: MEMORY_CLASS }, bytes);
            }
        }
    }
}

impl<P: Programs, N: Network> Model for Replay<'_, P, N> {
    type State = State;
    type Event = Event<N::Event>;
    type Scratch = Scratch<N::Scratch>;

    fn lps(&self) -> LpId {
        self.machine.lps()
    }

    fn start(&self, cx: &mut Context<Self::Event>) -> State {
        match self.machine.role(cx.lp()) {
            Role::Network(_) => State::zeroed(),
            Role::Host(host) => {
                let host = HostState::start(self.machine, self.programs, host, cx);
                let host = cx.arena.alloc(host);
                State::zeroed().with_roots(Roots { host, rank_notes: host.tail(0, 0) })
            }
        }
    }

    #[inline]
    fn step(
        &self,
        state: &mut State,
        events: impl Iterator<Item = Self::Event>,
        cx: &mut Context<Self::Event>,
        scratch: &mut Self::Scratch,
    ) -> Result<(), Fault> {
        let Replay { machine, network, .. } = *self;
        match machine.for_network().lps.is_host(cx.lp()) {
            false => {
                let events = events.map(|event| match event {
                    Event::Network(event) => event,
                    _ => unreachable!("an event for a host"),
                });
                network.step(&machine.for_network(), &mut scratch.network, cx, state.of_network_mut(), events)
            }
            true => {
                let mut host = cx.arena[state.host()];
                if host.ledger.is_null() {
                    unexplained_step(self.host(state, &mut host, cx, scratch), events)?;
                } else {
                    if bytemuck::cast::<_, [u32; 2]>(state.rank_notes()) == [0; 2] {
                        *state = state.with_roots(Roots { rank_notes: host.upgrade(&mut cx.arena), ..state.roots() });
                    }
                    // A speculative step may have been cut short by a panic, or have lost an event to a cancellation.
                    scratch.notes.clear();
                    self.host::<true>(state, &mut host, cx, scratch).step(events)?;
                }
                cx.arena[state.host()] = host;
                Ok(())
            }
        }
    }

    /// Without a handshake, an envelope reaches another host at once.
    fn lookahead(&self) -> Time {
        if self.machine.parameters.handshake { self.network.lookahead(&self.machine.for_network()) } else { 0 }
    }

    /// A small job on a large platform leaves most switches idle.
    fn busy_lps(&self) -> LpId {
        self.machine.mapping.occupied().saturating_mul(BUSY_LPS_PER_HOST).min(self.lps())
    }

    const PREFETCH_ROUNDS: u8 = 3;

    #[inline(always)]
    fn prefetch(&self, round: u8, lp: LpId, state: &State, memory: &Memory, event: Option<&Self::Event>) {
        match self.machine.for_network().lps.is_host(lp) {
            false => {
                let event = if let Some(Event::Network(event)) = event { Some(event) } else { None };
                self.network.prefetch(round, state.of_network(), memory, event);
            }
            true if round == 0 => {
                memory.prefetch_free_lists();
                memory.prefetch(state.host());
            }
            true => {
                let (host, notes) = (&memory[state.host()], state.rank_notes());
                match event {
                    Some(Event::Network(event)) => {
                        if round == 1 {
                            state.of_host().latencies.prefetch(memory);
                        }
                        let rank = self.network.prefetch_at_host(round - 1, &state.of_host().words, memory, event);
                        rank.filter(|_| round == 1)
                            .inspect(|&rank| host.prefetch_rank(self.machine, (memory, notes), rank));
                    }
                    _ => host.prefetch(round - 1, self.machine, (memory, notes), event),
                }
            }
        }
    }
}
