//! The packet network's part in a host's step: it starts messages, and pairs their packets with what waits for them.

use bytemuck::{Pod, Zeroable};
use pdes_core::Context;
use pdes_core::state::{Map, Ptr};
use pdes_core::time::Time;

use super::PacketNetwork;
use super::assembly::{Assembly, Piece};
use super::list::{List, listed};
use super::memory::MemoryState;
use super::path::{Path, Paths};
use super::train::{Event, FROM_SOURCE, Name, Train};
use crate::{FlowId, Forecast, LinkNumber, Machine, Message, Receipt, ReplayEvent, Stint, Token};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct HostState {
    /// By name: either messages that are expected, or those that have come before their envelopes.
    unpaired: Map<Ptr<Unpaired>>,
    /// Used only if links vary.
    assembly: Assembly,
    /// Null before the first copy.
    pub memory: Ptr<MemoryState>,
    unused: u32,
}

/// The map holds the oldest of a name, and that lists the later ones.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Unpaired {
    /// Its serial is [`LANDED`] if the packets came first.
    flow: FlowId,
    receipt: Receipt,
    next: Ptr<Unpaired>,
    later: List<Unpaired>,
}

const LANDED: u32 = u32::MAX;

listed!(Unpaired);

impl HostState {
    pub fn prefetch(&self, round: u8, memory: &pdes_core::state::Memory, name: Name) {
        match round {
            0 => self.unpaired.prefetch(memory, name.key()),
            _ => self.unpaired.get(memory, name.key()).into_iter().for_each(|at| memory.prefetch(at)),
        }
    }
}

/// A host, during a step.
pub struct Host<'a, E> {
    pub network: &'a PacketNetwork,
    pub machine: &'a Machine<'a>,
    pub paths: &'a mut Paths,
    pub cx: &'a mut Context<E>,
}

impl<E: ReplayEvent<Event>> Host<'_, E> {
    /// Has the terminal `from` send a message `delay` from now. With it, `company` such messages use its port. It has the
    /// traffic class of the lower of its two ranks, since a server is in no job.
    #[inline]
    pub fn start(
        &mut self,
        [from, to]: [u32; 2],
        path: &Path,
        (name, sender, payload): (Name, u32, u64),
        (delay, company): (Time, u32),
    ) {
        let parameters = self.machine.parameters;
        let bytes = self.network.wire_bytes(self.machine, payload);
        let of_last = match name.packets {
            u32::MAX => bytes / f64::from(u32::MAX),
            packets => bytes - f64::from(packets - 1) * f64::from(self.network.packet_bytes),
        };
        let is_short = bytes < self.machine.platform.network.ports().least_bytes;
        let length =
            if is_short { name.packets } else { self.network.cutting.train_length(name.packets, path, company) };
        let message = Train {
            name,
            heading: self.network.heading(self.machine, [from, to]),
            packets: name.packets,
            bytes: of_last as f32,
            upstream: FROM_SOURCE | from,
            flags: self.network.class_of(name.to.min(sender)),
            ..Train::zeroed()
        };
        let delay = delay.saturating_add(parameters.network_delay.of(payload)).saturating_add(path.lead);
        self.cx.send(self.network.fabric.first_lp(from, to), delay, Event::Send(message.in_trains_of(length)).into());
    }

    /// The receiver's host learns of a message between these terminals.
    #[inline]
    pub fn expect(&mut self, state: &mut HostState, terminals: [u32; 2], message: Message) -> Forecast {
        let Message { flow, receipt, bytes, delay, head_start, is_eager, company, .. } = message;
        let path = self.paths.between(self.network, self.machine, terminals[0], terminals[1]);
        let packets = self.network.packets_of(bytes);
        let name = if is_eager { Name::of_eager(receipt.from, flow.to, packets) } else { Name::of_flow(flow, packets) };
        if !is_eager {
            self.start(terminals, &path, (name, receipt.from, bytes), (delay, company));
        }
        if self.pair(state, name, Unpaired { flow, receipt, ..Unpaired::zeroed() }).is_some() {
            self.cx.send(self.cx.lp(), 0, E::delivered(flow.to, receipt.receiver, Stint::unhindered(flow)));
        }
        let latency = path.latency.saturating_add(self.machine.parameters.network_delay.of(bytes));
        let leaves_in = delay.saturating_add(latency.saturating_sub(head_start));
        Forecast { leaves_in, volume: self.network.volume_between_hosts(self.machine, bytes), rate: path.rate }
    }

    /// Takes the oldest of the other kind with this name, or else keeps `new`.
    #[inline]
    fn pair(&mut self, state: &mut HostState, name: Name, new: Unpaired) -> Option<Unpaired> {
        let arena = &mut self.cx.arena;
        let Some(at) = state.unpaired.remove(arena, name.key()) else {
            let at = arena.alloc(new);
            state.unpaired.insert(arena, name.key(), at);
            return None;
        };
        let mut oldest = arena[at];
        if (oldest.flow.serial == LANDED) == (new.flow.serial == LANDED) {
            let new = arena.alloc(new);
            oldest.later.push_back(arena, new);
            arena[at] = oldest;
            state.unpaired.insert(arena, name.key(), at);
            return None;
        }
        if let Some(next) = oldest.later.pop(arena) {
            *arena.field(next, |next| &mut next.later) = oldest.later;
            state.unpaired.insert(arena, name.key(), next);
        }
        arena.free(at);
        Some(oldest)
    }

    /// Packets have come. Gives what waits for their message if that is now whole.
    #[inline]
    pub fn land(
        &mut self,
        state: &mut HostState,
        name: Name,
        packets: u32,
        (link, wait): (LinkNumber, u8),
    ) -> Option<(Receipt, Stint)> {
        let piece = Piece { end: 0, packets: packets.into(), worst_wait: wait.into(), worst_place: link.0 };
        let link = LinkNumber(state.assembly.add(&mut self.cx.arena, name, piece)?.worst_place);
        if let Some(flow) = name.unmatched() {
            let receipt = Receipt { receiver: Token(flow.serial - FlowId::UNMATCHED), ..Receipt::zeroed() };
            return Some((receipt, Stint::unhindered(flow)));
        }
        let landed = Unpaired { flow: FlowId { to: name.to, serial: LANDED }, ..Unpaired::zeroed() };
        let Unpaired { flow, receipt, .. } = self.pair(state, name, landed)?;
        Some((receipt, Stint { link, ..Stint::unhindered(flow) }))
    }
}
