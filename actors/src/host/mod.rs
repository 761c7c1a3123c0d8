//! The step of a host: it runs the actors that are at home there, and lends its cores and its port to those of others.

mod cores;
mod migration;
mod packing;
mod reacting;
mod tenants;
mod transfers;

use std::collections::VecDeque;

use bytemuck::{Pod, Zeroable};
use modelcheck::machine::Layer;
use network::{HostWords, Network, Role};
use pdes_core::state::{Arena, Array, Map, Memory, Ptr};
use pdes_core::time::{self, Time};
use pdes_core::{Context, Fault};
use topologies::Mapping;

use crate::event::{Event, Mail, Note, Ticket};
use crate::model::Play;
use cores::Cores;
use packing::Packed;
pub use packing::Packer;
pub use reacting::Resident;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct HostState {
    words: HostWords,
    pub residents: Array<Resident>,
    /// The cargo of each transfer to this host, and the notes that wait for a virtual machine.
    kept: Map<Ptr<Packed>>,
    /// The token of the latest transfer.
    transfers: u32,
    /// Null until something computes here, or a virtual machine needs a record.
    cores: Ptr<Cores>,
}

impl HostState {
    pub fn new(arena: &mut Arena, actors: u32) -> HostState {
        HostState { residents: arena.alloc_lasting(actors, |_| Resident::zeroed()), ..HostState::zeroed() }
    }

    #[inline(always)]
    pub fn prefetch<M>(&self, round: u8, (mapping, memory): (&Mapping, &Memory), note: Option<&Note<M>>) {
        let resident = |actor| Some(mapping.seat(actor).index).filter(|&index| index < self.residents.len());
        match (round, note) {
            (0, Some(Note::Envelope { .. })) => {
                memory.prefetch_free_lists();
                self.kept.prefetch(memory, transfers::key(self.transfers + 1));
            }
            (0, Some(Note::Delivered(token))) => {
                memory.prefetch_free_lists();
                self.kept.prefetch(memory, transfers::key(token.0));
            }
            (1, Some(Note::Delivered(token))) => {
                self.kept.get(memory, transfers::key(token.0)).inspect(|&cargo| memory.prefetch(cargo));
            }
            (
                _,
                Some(
                    &(Note::Alarm(Ticket { actor, .. })
                    | Note::Mail(Mail { to: actor, .. })
                    | Note::Envelope { to: actor, .. }),
                ),
            ) => {
                memory.prefetch_free_lists();
                resident(actor).inspect(|&index| Resident::prefetch(round, memory, self.residents.at(index)));
            }
            _ => {}
        }
    }
}

/// A worker's buffers, with those of its network.
pub struct Scratch<M, N> {
    pub network: N,
    packer: Packer,
    /// What the host has told itself in this step.
    notes: VecDeque<Note<M>>,
}

impl<M, N: Default> Default for Scratch<M, N> {
    fn default() -> Self {
        Scratch { network: N::default(), packer: Packer::default(), notes: VecDeque::new() }
    }
}

pub struct Host<'a, L: Layer, N: Network> {
    pub play: &'a Play<'a, L, N>,
    pub machine: network::Machine<'a>,
    pub state: &'a mut HostState,
    pub cx: &'a mut Context<Event<L::Message, N::Event>>,
    pub scratch: &'a mut Scratch<L::Message, N::Scratch>,
}

impl<L: Layer, N: Network> Host<'_, L, N> {
    pub fn step(&mut self, events: impl Iterator<Item = Event<L::Message, N::Event>>) -> Result<(), Fault> {
        // A speculative step may have been cut short.
        self.scratch.notes.clear();
        if self.cx.timer_fired() {
            self.end_computing();
            self.read_notes()?;
        }
        for event in events {
            match event {
                Event::Note(note) => self.read(note)?,
                Event::Network(event) => {
                    let host = (&mut *self.cx, &mut self.state.words);
                    let delivered = self.play.network.at_host(&self.machine, &mut self.scratch.network, host, event);
                    delivered.inspect(|(receipt, _)| self.end_transfer(receipt.receiver));
                }
            }
            self.read_notes()?;
        }
        Ok(())
    }

    fn read_notes(&mut self) -> Result<(), Fault> {
        while let Some(note) = self.scratch.notes.pop_front() {
            self.read(note)?;
        }
        Ok(())
    }

    fn read(&mut self, note: Note<L::Message>) -> Result<(), Fault> {
        match note {
            Note::Begin => return self.begin(),
            Note::Envelope { from, to, bytes, cargo } => self.open_envelope((from, to, bytes), cargo),
            Note::Delivered(token) => self.end_transfer(token),
            Note::Mail(Mail { to: actor, .. }) | Note::Alarm(Ticket { actor, .. }) => {
                if !self.holds_back(actor, &note) {
                    return self.react(actor, note);
                }
            }
            Note::Compute(ticket, flops) => self.compute(ticket, flops),
            Note::Vm(vm, order) => return self.obey(vm, order),
        }
        Ok(())
    }

    /// Gives `note` to the host of `rank`, in no time.
    fn tell(&mut self, rank: u32, note: Note<L::Message>) {
        match self.machine.lp_of_rank(rank) {
            lp if lp == self.cx.lp() => self.scratch.notes.push_back(note),
            lp => self.cx.send(lp, 0, Event::Note(note)),
        }
    }

    /// Its number among the hosts that have ranks.
    fn number(&self) -> u32 {
        let Role::Host(number) = self.machine.lps.role(self.cx.lp()) else { unreachable!("the LP is a host") };
        number
    }

    /// Fails if the host of `rank` has been switched off at any time from `since` until now.
    fn check_power(&self, rank: u32, mut since: Time) -> Result<(), Fault> {
        let (platform, host) = (self.machine.platform, self.machine.host_of_rank(rank));
        let Some(power) = &platform.details()[platform.kind_of(host) as usize].state else { return Ok(()) };
        while since <= self.cx.now() {
            let (value, holds) = power.at(since);
            if value == Some(0.0) {
                let (time, name) = (time::to_seconds(since), platform.host_name(host));
                return Err(Fault::Simulated(format!(
                    "at {time} s, the host `{name}` is off, and actors still need it"
                )));
            }
            since = holds.end;
        }
        Ok(())
    }
}
