//! Actors on a network, as a model for the engine.

use bytemuck::{Pod, Zeroable};
use modelcheck::machine::Layer;
use models::Machine;
use network::{Network, Role, StateWords};
use pdes_core::state::Memory;
use pdes_core::time::Time;
use pdes_core::{Context, Fault, LpId, Model};

use crate::Actors;
use crate::event::{Event, Note};
use crate::host::{Host, HostState, Scratch};
use crate::seating::Seating;

pub struct Play<'a, L, N> {
    pub actors: &'a Actors<L>,
    pub seating: &'a Seating,
    pub machine: &'a Machine,
    pub network: &'a N,
    /// Whether no link ever changes or fails.
    pub has_steady_links: bool,
}

/// An LP's words as a network's state, or as a host's.
pub fn view<S: Pod>(words: &StateWords) -> &S {
    bytemuck::from_bytes(&bytemuck::bytes_of(words)[..size_of::<S>()])
}

fn view_mut<S: Pod>(words: &mut StateWords) -> &mut S {
    bytemuck::from_bytes_mut(&mut bytemuck::bytes_of_mut(words)[..size_of::<S>()])
}

impl<L, N> Play<'_, L, N> {
    /// Those at home on a host, in order. Its berth is its last rank.
    pub fn residents(&self, host: u32) -> impl ExactSizeIterator<Item = u32> {
        let mapping = &self.machine.mapping;
        let ranks = if host < mapping.occupied() { mapping.ranks_on(host) } else { 0 };
        let actors = ranks.saturating_sub(u32::from(!self.actors.vms.is_empty()));
        (0..actors).map(move |index| mapping.rank_at(host, index))
    }
}

impl<L: Layer, N: Network> Model for Play<'_, L, N> {
    type State = StateWords;
    type Event = Event<L::Message, N::Event>;
    type Scratch = Scratch<L::Message, N::Scratch>;

    fn lps(&self) -> LpId {
        self.machine.lps()
    }

    fn start(&self, cx: &mut Context<Self::Event>) -> StateWords {
        let mut words = StateWords::zeroed();
        if let Role::Host(host) = self.machine.for_network().lps.role(cx.lp()) {
            *view_mut(&mut words) = HostState::new(&mut cx.arena, self.residents(host).len() as u32);
            cx.send(cx.lp(), 0, Event::Note(Note::Begin));
        }
        words
    }

    #[inline]
    fn step(
        &self,
        words: &mut StateWords,
        events: impl Iterator<Item = Self::Event>,
        cx: &mut Context<Self::Event>,
        scratch: &mut Self::Scratch,
    ) -> Result<(), Fault> {
        let machine = self.machine.for_network();
        if machine.lps.is_host(cx.lp()) {
            return Host { play: self, machine, state: view_mut(words), cx, scratch }.step(events);
        }
        let events = events.map(|event| match event {
            Event::Network(event) => event,
            Event::Note(_) => unreachable!("an event for a host"),
        });
        self.network.step(&machine, &mut scratch.network, cx, view_mut(words), events)
    }

    /// Without a handshake an envelope arrives at once, and so does all that concerns a virtual machine.
    fn lookahead(&self) -> Time {
        let is_slow = self.machine.parameters.handshake && self.actors.vms.is_empty();
        if is_slow { self.network.lookahead(&self.machine.for_network()) } else { 0 }
    }

    const PREFETCH_ROUNDS: u8 = 3;

    #[inline(always)]
    fn prefetch(&self, round: u8, lp: LpId, words: &StateWords, memory: &Memory, event: Option<&Self::Event>) {
        if self.machine.for_network().lps.is_host(lp) {
            let note = if let Some(Event::Note(note)) = event { Some(note) } else { None };
            view::<HostState>(words).prefetch(round, (&self.machine.mapping, memory), note);
        } else {
            let event = if let Some(Event::Network(event)) = event { Some(event) } else { None };
            self.network.prefetch(round, view(words), memory, event);
        }
    }
}
