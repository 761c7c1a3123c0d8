//! How bytes move. They leave at once, whatever their size and whatever the receiver does.

use modelcheck::machine::Layer;
use network::{FlowId, Message, Network, Receipt, Token};
use pdes_core::state::MapKey;
use pdes_core::time::Time;

use super::Host;
use crate::event::{Cargo, Event, Note, Order};

/// From a rank, to a rank, so many bytes.
type Transfer = (u32, u32, u64);

/// Of the cargo with this token, in the host's map.
pub fn key(token: u32) -> MapKey {
    [0, token, 0]
}

impl<L: Layer, N: Network> Host<'_, L, N> {
    /// A sender does not know where a virtual machine is, and so cannot set the bytes going itself.
    fn is_eager(&self, to: u32) -> bool {
        to < self.play.actors.count && self.play.seating.vm_of(to).is_none()
    }

    /// How long the envelope takes.
    fn head_start(&mut self, (from, to, _): Transfer) -> Time {
        match self.play.machine.parameters.handshake && self.is_eager(to) {
            true => self.play.network.latency(&self.machine, &mut self.scratch.network, from, to),
            false => 0,
        }
    }

    pub(super) fn send(&mut self, transfer @ (from, to, bytes): Transfer, cargo: Cargo<L::Message>) {
        if let Cargo::Mail(mail) = cargo
            && bytes == 0
            && self.play.has_steady_links
            && self.is_eager(to)
        {
            // It loads no link, so the network need not know of it.
            let latency = self.play.network.latency(&self.machine, &mut self.scratch.network, from, to);
            return self.cx.send(self.machine.lp_of_rank(to), latency, Event::Note(Note::Mail(mail)));
        } else if self.is_eager(to) {
            self.play.network.send_ahead(&self.machine, &mut self.scratch.network, self.cx, transfer, (0, 1));
        }
        let (delay, envelope) = (self.head_start(transfer), Note::Envelope { from, to, bytes, cargo });
        self.cx.send(self.machine.lp_of_rank(to), delay, Event::Note(envelope));
    }

    pub(super) fn open_envelope(&mut self, transfer @ (from, to, bytes): Transfer, cargo: Cargo<L::Message>) {
        if self.play.seating.vm_of(to).is_some() {
            let to = self.whereabouts(to).0;
            return self.tell(to, Note::Envelope { from, to, bytes, cargo });
        }
        let serial = self.state.transfers % (FlowId::UNMATCHED - 1) + 1;
        self.state.transfers = serial;
        let cargo = self.scratch.packer.pack(&mut self.cx.arena, &cargo);
        self.state.kept.insert(&mut self.cx.arena, key(serial), cargo);
        let is_copy = self.machine.parameters.memory.is_some() && self.machine.lp_of_rank(from) == self.cx.lp();
        let message = Message {
            flow: FlowId { to, serial },
            receipt: Receipt { from, sender: Token::NOBODY, receiver: Token(serial) },
            bytes,
            copies: u8::from(is_copy).into(),
            delay: 0,
            head_start: self.head_start(transfer),
            is_eager: self.is_eager(to),
            company: 1,
        };
        self.play.network.send(&self.machine, &mut self.scratch.network, (self.cx, &mut self.state.words), message);
    }

    pub(super) fn end_transfer(&mut self, Token(token): Token) {
        let cargo = self.state.kept.remove(&mut self.cx.arena, key(token)).expect("a transfer ends once");
        match self.scratch.packer.take(&mut self.cx.arena, cargo) {
            Cargo::Mail(mail) => self.tell(mail.to, Note::Mail(mail)),
            Cargo::Alarm(ticket) => self.tell(ticket.actor, Note::Alarm(ticket)),
            Cargo::Memory(vm, source) => self.tell(source, Note::Vm(vm, Order::Copied)),
        }
    }
}
