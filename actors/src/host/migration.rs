//! The rounds of a [migration](crate::Vm), on the host that the virtual machine leaves.

use bytemuck::{Pod, Zeroable};
use modelcheck::machine::Layer;
use network::Network;
use pdes_core::time::{self, Time};

use super::Host;
use crate::event::{Cargo, Note, Order};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Departure {
    /// Of the present round.
    began: Time,
    bytes: u64,
    /// The berth that it goes to.
    to: u32,
    /// Those that have begun; [`LAST`] in the last.
    rounds: u32,
}

const LAST: u32 = u32::MAX;

impl<L: Layer, N: Network> Host<'_, L, N> {
    pub(super) fn leave(&mut self, vm: u32, to: u32) {
        self.begin_round(vm, (to, self.play.actors.vms[vm as usize].memory), 1);
    }

    fn begin_round(&mut self, vm: u32, (to, bytes): (u32, u64), rounds: u32) {
        // With a byte, a round takes time. So the home has halted the actors before the last one ends.
        let (departure, here) = (Departure { began: self.cx.now(), bytes: bytes.max(1), to, rounds }, self.berth());
        self.change_guest(vm, |_, _, guest| (guest.departure, guest.computed) = (departure, 0.0));
        self.send((here, to, departure.bytes), Cargo::Memory(vm, here));
    }

    pub(super) fn end_round(&mut self, vm: u32) {
        let plan = &self.play.actors.vms[vm as usize];
        let (Departure { began, bytes, to, rounds }, computed) =
            self.change_guest(vm, |_, _, it| (it.departure, it.computed));
        if rounds == LAST {
            for (ticket, flops) in self.change_guest(vm, |arena, cores, guest| cores.evict(arena, guest)) {
                self.tell(to, Note::Compute(ticket, Some(flops)));
            }
            // It goes through the new host, so that the jobs are there before an actor can give one up.
            return self.tell(to, Note::Vm(vm, Order::Arrived));
        }
        let dirty = ((computed * plan.dirtied_per_flop) as u64).min(plan.working_set).min(plan.memory);
        let rate = bytes as f64 / time::to_seconds(self.cx.now() - began);
        let is_last = dirty as f64 <= rate * plan.downtime || rounds >= plan.most_rounds;
        if is_last {
            self.tell(self.home_of(vm), Note::Vm(vm, Order::Halted));
        }
        self.begin_round(vm, (to, dirty), if is_last { LAST } else { rounds + 1 });
    }
}
