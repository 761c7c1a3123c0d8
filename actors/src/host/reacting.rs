//! Gives an actor its inputs, and carries out what it asks for.

use bytemuck::{Pod, Zeroable};
use modelcheck::machine::{Effect, Input, Layer, Wait, react};
use network::Network;
use pdes_core::Fault;
use pdes_core::state::{Memory, Ptr};
use pdes_core::time::Time;
use serde::{Deserialize, Serialize};

use super::Host;
use super::packing::{self, Packed, Packer};
use crate::event::{Cargo, Event, Mail, Note, Order, Ticket};

/// An actor at its home.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Resident {
    /// Its [`Mind`]. Null until it starts.
    mind: Ptr<Packed>,
    /// That of its latest [`Ticket`].
    serial: u32,
    /// When it last had an input.
    pub time: Time,
    /// What it has sent.
    pub messages: u64,
    pub bytes: u64,
}

#[derive(Serialize, Deserialize)]
struct Mind<S, T> {
    state: S,
    timers: Vec<Running<T>>,
}

#[derive(Serialize, Deserialize)]
struct Running<T> {
    name: T,
    serial: u32,
    is_computing: bool,
}

type MindOf<L> = Mind<<L as Layer>::State, <L as Layer>::Timer>;

impl Resident {
    /// `None` if it has not started.
    pub fn state<L: Layer>(&self, packer: &mut Packer, memory: &Memory) -> Option<L::State> {
        Some(packer.unpack::<MindOf<L>>(memory, self.mind.non_null()?).state)
    }

    /// All of it that is a result.
    pub fn words(&self, memory: &Memory) -> impl Iterator<Item = u64> {
        let mind = self.mind.non_null().into_iter().flat_map(|mind| packing::words(memory, mind));
        [self.time, self.messages, self.bytes].into_iter().chain(mind)
    }

    #[inline(always)]
    pub fn prefetch(round: u8, memory: &Memory, at: Ptr<Resident>) {
        match round {
            2 => memory.prefetch_whole(bytemuck::cast::<_, Ptr<[u64; 8]>>(memory[at].mind)),
            _ => memory.prefetch(at),
        }
    }
}

impl<L: Layer, N: Network> Host<'_, L, N> {
    pub(super) fn begin(&mut self) -> Result<(), Fault> {
        let play = self.play;
        let mut awake = play.residents(self.number()).filter(|&actor| !play.actors.layer.is_dormant(actor));
        awake.try_for_each(|actor| self.react(actor, Note::Begin))
    }

    /// Starts `actor` if need be, and gives it the mail or the alarm that `note` may be.
    pub(super) fn react(&mut self, actor: u32, note: Note<L::Message>) -> Result<(), Fault> {
        let at = self.state.residents.at(self.machine.mapping.seat(actor).index);
        let mut resident = self.cx.arena[at];
        let mut mind: MindOf<L> = match resident.mind.non_null() {
            Some(mind) => self.scratch.packer.take(&mut self.cx.arena, mind),
            None => {
                let mut mind = Mind { state: L::State::default(), timers: Vec::new() };
                resident.time = self.cx.now();
                self.give(Input::Start, (actor, &mut resident, &mut mind))?;
                mind
            }
        };
        let input = match note {
            Note::Mail(Mail { from, message, .. }) => Some(Input::Message(from, message)),
            Note::Alarm(ticket) => {
                let place = mind.timers.iter().position(|timer| timer.serial == ticket.serial);
                place.map(|place| Input::Timer(mind.timers.remove(place).name))
            }
            _ => None,
        };
        input.map_or(Ok(()), |input| self.give(input, (actor, &mut resident, &mut mind)))?;
        resident.mind = self.scratch.packer.pack(&mut self.cx.arena, &mind);
        self.cx.arena[at] = resident;
        Ok(())
    }

    fn give(
        &mut self,
        input: Input<L>,
        (actor, resident, mind): (u32, &mut Resident, &mut MindOf<L>),
    ) -> Result<(), Fault> {
        let (actors, (here, arrived)) = (self.play.actors, self.whereabouts(actor));
        let lacks =
            |what, number| Fault::Simulated(format!("actor {actor} names the {what} {number}, and there is none"));
        self.check_power(here, resident.time.max(arrived))?;
        resident.time = self.cx.now();
        for effect in react(&actors.layer, (actor, actors.count, resident.time), &mut mind.state, input) {
            match effect {
                Effect::Send(to, ..) if to >= actors.count => return Err(lacks("actor", to)),
                Effect::Suspend(vm, _) | Effect::Timer(_, Some(Wait::Migration(vm, _)))
                    if vm as usize >= actors.vms.len() =>
                {
                    return Err(lacks("virtual machine", vm));
                }
                Effect::Send(to, message, bytes) => {
                    (resident.messages, resident.bytes) = (resident.messages + 1, resident.bytes.saturating_add(bytes));
                    self.send((here, to, bytes), Cargo::Mail(Mail { from: actor, to, message }));
                }
                Effect::Timer(name, wait) => {
                    resident.serial = resident.serial.wrapping_add(1);
                    let ticket = Ticket { actor, serial: resident.serial };
                    match wait {
                        Some(Wait::Time(delay)) => self.cx.send(self.cx.lp(), delay, Event::Note(Note::Alarm(ticket))),
                        Some(Wait::Flops(flops)) => self.tell(here, Note::Compute(ticket, Some(flops))),
                        Some(Wait::Migration(vm, host)) => {
                            let berth = self.play.seating.berth(host).ok_or_else(|| lacks("host", host))?;
                            self.tell(self.home_of(vm), Note::Vm(vm, Order::Migrate(berth, ticket)));
                        }
                        None => {}
                    }
                    let earlier = mind.timers.extract_if(.., |timer| timer.name == name).next();
                    if let Some(Running { serial, is_computing: true, .. }) = earlier {
                        self.tell(here, Note::Compute(Ticket { actor, serial }, None));
                    }
                    let is_computing = matches!(wait, Some(Wait::Flops(_)));
                    mind.timers.extend(wait.map(|_| Running { name, serial: ticket.serial, is_computing }));
                }
                Effect::Suspend(vm, is_suspended) => {
                    self.tell(self.home_of(vm), Note::Vm(vm, Order::Suspend(is_suspended)))
                }
                Effect::Up(_) | Effect::Down(_) => {}
            }
        }
        Ok(())
    }
}
