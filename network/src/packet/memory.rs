//! Copies and reductions inside a host. A core copies one message after the other. When all cores together ask for more
//! than the bandwidth of the host's memory, all slow down alike. A core's next copy then starts when the last would have
//! ended at full speed.
//!
//! A GPU's links take the place of its core: all of them if they lead to a switch, and otherwise those to the sender.

use bytemuck::{Pod, Zeroable};
use pdes_core::Context;
use pdes_core::state::{Array, Heap, HeapItem, Ptr};
use pdes_core::time::{self, SECOND, Time};
use topologies::Loopback;

use super::train::{Event, Transfer};
use crate::{Forecast, LinkNumber, Machine, Message, ReplayEvent, RouteCode, Stint, Token, duration};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct MemoryState {
    /// By rank, and with direct links by sender: until when its core is busy copying.
    copying: Array<Time>,
    /// The core time that a copy would have had by `at`, had it run ever since the memory was last idle.
    done: f64,
    at: Time,
    /// The bytes that all copies ask for in a picosecond.
    load: f64,
    pub carried: f64,
    /// When the next [`Event::CopyDue`] that counts will come; 0 if none will.
    called_at: Time,
    /// By the bits of the `done` at which they are through.
    running: Heap<Running>,
    /// The memory's number as a link, once it has been loaded.
    link: LinkNumber,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Running {
    transfer: Transfer,
    position: u32,
    padding: u32,
}

impl HeapItem for Running {
    #[inline]
    fn position(&mut self) -> &mut u32 {
        &mut self.position
    }
}

/// The latency of a copy or a reduction in the host of `rank`, and the bytes that its core moves in a picosecond.
pub fn core_of(machine: &Machine, rank: u32, route_code: RouteCode) -> (Time, f64) {
    let Loopback { latency, bandwidth } =
        machine.platform.host(machine.host_of_rank(rank)).loopback.unwrap_or(machine.parameters.loopback);
    let (latency, bandwidth) = match (machine.parameters.memory, route_code) {
        (None, _) => (latency, bandwidth),
        (Some(memory), RouteCode::REDUCTION) => (0.0, memory.reduction.unwrap_or(bandwidth).min(memory.bandwidth)),
        (Some(memory), _) => (latency, bandwidth.min(memory.bandwidth / route_code.copies())),
    };
    (time::from_seconds(latency), bandwidth / SECOND as f64)
}

/// The inside of a host, during a step.
pub struct Inside<'a, E> {
    pub machine: &'a Machine<'a>,
    pub cx: &'a mut Context<E>,
    /// Null before the first copy.
    pub state: &'a mut Ptr<MemoryState>,
}

impl<E: ReplayEvent<Event>> Inside<'_, E> {
    /// Starts a message inside the host, or a reduction.
    #[inline]
    pub fn start(&mut self, message: Message, route_code: RouteCode) -> Forecast {
        let (Message { flow, receipt, bytes, delay, head_start, .. }, parameters) = (message, self.machine.parameters);
        let (latency, rate) = core_of(self.machine, flow.to, route_code);
        let (latency, volume) = match route_code {
            RouteCode::REDUCTION => (0, bytes),
            _ => (latency.saturating_add(parameters.local_delay.of(bytes)), bytes.saturating_add(parameters.envelope)),
        };
        let (leaves_in, volume) = (delay.saturating_add(latency.saturating_sub(head_start)), volume as f64);
        let load = if parameters.memory.is_some() { rate * route_code.copies() } else { 0.0 };
        let transfer = Transfer { flow, receipt, route_code: route_code.0.into(), core_time: volume / rate, load };
        if leaves_in == 0 {
            self.take_core(transfer);
        } else {
            self.cx.send(self.cx.lp(), leaves_in, Event::Copy { transfer, has_core: false }.into());
        }
        Forecast { leaves_in, volume, rate }
    }

    /// A transfer is ready. A message waits for its receiver's core, and a reduction is the work of its own rank.
    #[inline]
    pub fn take_core(&mut self, transfer: Transfer) {
        let (now, seat, arena) = (self.cx.now(), self.machine.mapping.seat(transfer.flow.to), &mut self.cx.arena);
        let direct = self.machine.platform.gpus_in_use().filter(|gpus| gpus.links.are_direct);
        let senders = direct.map_or(1, |gpus| gpus.count);
        if self.state.is_null() {
            let copying = arena.alloc_lasting(self.machine.mapping.ranks_on(seat.occupied) * senders, |_| 0);
            *self.state = arena.alloc(MemoryState { copying, ..MemoryState::zeroed() });
        }
        let mut start = now;
        if transfer.route_code() != RouteCode::REDUCTION {
            let sender = direct.map_or(0, |_| self.machine.mapping.seat(transfer.receipt.from).index % senders);
            let core = arena[*self.state].copying.at(seat.index * senders + sender);
            start = now.max(arena[core]);
            arena[core] = start.saturating_add(time::whole(transfer.core_time));
        }
        if transfer.core_time == 0.0 {
            self.end(&transfer, LinkNumber::NONE, start - now);
        } else if transfer.load == 0.0 {
            self.end(&transfer, LinkNumber::NONE, (start - now).saturating_add(duration(transfer.core_time)));
        } else if start > now {
            self.cx.send(self.cx.lp(), start - now, Event::Copy { transfer, has_core: true }.into());
        } else {
            self.share_memory(Some(transfer));
        }
    }

    /// Ends the transfers that are through, and starts `new`.
    pub fn share_memory(&mut self, new: Option<Transfer>) {
        let (machine, now, mut memory) = (self.machine, self.cx.now(), self.cx.arena[*self.state]);
        if new.is_none() && memory.called_at != now {
            return;
        }
        let bandwidth = machine.parameters.memory.expect("the host states its memory").bandwidth / SECOND as f64;
        let speed = |load: f64| (bandwidth / load).min(1.0);
        (memory.done, memory.at) = (memory.done + speed(memory.load) * (now - memory.at) as f64, now);
        // Within a picosecond is through, so that rounding leaves nothing over.
        let through = (memory.done * (1.0 + f64::EPSILON) + speed(memory.load) / 2.0).to_bits();
        while let Some(at) = memory.running.pop_up_to(&mut self.cx.arena, through) {
            let transfer = self.cx.arena[at].transfer;
            self.cx.arena.free(at);
            memory.load -= transfer.load;
            self.end(&transfer, memory.link, 0);
        }
        if memory.running.is_empty() {
            (memory.done, memory.load) = (0.0, 0.0);
        }
        if let Some(transfer) = new {
            if memory.link == LinkNumber::NONE {
                let (host, network) = (machine.host_of_rank(transfer.flow.to), &machine.platform.network);
                memory.link = LinkNumber::of(network, network.block_of(host), machine.memory_link(host).1);
            }
            let at = self.cx.arena.alloc(Running { transfer, ..Running::zeroed() });
            memory.running.push(&mut self.cx.arena, (memory.done + transfer.core_time).to_bits(), at);
            memory.load += transfer.load;
            memory.carried += transfer.load * transfer.core_time;
        }
        // A call that comes too soon finds nothing through, and makes the next.
        memory.called_at = if memory.called_at > now { memory.called_at } else { 0 };
        if let Some((end, _)) = memory.running.first(&self.cx.arena) {
            let left = duration((f64::from_bits(end) - memory.done) / speed(memory.load));
            if memory.called_at == 0 || left < memory.called_at - now {
                memory.called_at = self.cx.after(left);
                self.cx.send(self.cx.lp(), left, Event::CopyDue.into());
            }
        }
        self.cx.arena[*self.state] = memory;
    }

    /// Tells the ranks of a transfer that it ends `delay` from now.
    fn end(&mut self, transfer: &Transfer, link: LinkNumber, delay: Time) {
        let (Transfer { flow, receipt, .. }, route_code) = (*transfer, transfer.route_code());
        if receipt.sender != Token::NOBODY && self.machine.lp_of_rank(receipt.from) != self.cx.lp() {
            return self.cx.send(self.cx.lp(), delay, Event::Copied { transfer: *transfer }.into());
        }
        let stint = Stint { route_code, link, ..Stint::unhindered(flow) };
        self.cx.send(self.cx.lp(), delay, E::delivered(flow.to, receipt.receiver, stint));
        if receipt.sender != Token::NOBODY {
            self.cx.send(self.cx.lp(), delay, E::delivered(receipt.from, receipt.sender, stint.acknowledged()));
        }
    }
}
