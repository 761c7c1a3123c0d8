//! A virtual machine as its home knows it: where it is, and whether its actors may have inputs.

use bytemuck::{Pod, Zeroable};
use modelcheck::machine::Layer;
use network::Network;
use pdes_core::Fault;
use pdes_core::state::Ptr;
use pdes_core::time::{self, Time};

use super::Host;
use crate::event::{Cargo, Note, Order, Ticket};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Tenant {
    /// When it came to its berth, and when its latest migration began.
    arrived: Time,
    set_out: Time,
    berth: u32,
    /// The notes that wait for it to go on.
    held: u32,
    /// Who has asked for the migration that is under way.
    mover: Ticket,
    is_migrating: u8,
    /// For the last round of that. Since its actors then do nothing, no job can come to the host that it is leaving.
    is_halted: u8,
    is_suspended: u8,
    padding: [u8; 5],
}

impl Tenant {
    fn is_running(&self) -> bool {
        self.is_halted == 0 && self.is_suspended == 0
    }
}

impl<L: Layer, N: Network> Host<'_, L, N> {
    /// That of this host. There must be virtual machines.
    pub(super) fn berth(&self) -> u32 {
        self.play.seating.berth(self.machine.mapping.host(self.number())).expect("every host has one")
    }

    /// The berth at which a virtual machine has started.
    pub(super) fn home_of(&self, vm: u32) -> u32 {
        self.play.seating.berth(self.play.actors.vms[vm as usize].host).expect("the seating has checked it")
    }

    fn tenant(&mut self, vm: u32) -> Ptr<Tenant> {
        let cores = self.cores();
        let mut tenants = self.cx.arena[cores].tenants;
        tenants.get(&self.cx.arena, [vm, 0, 0]).unwrap_or_else(|| {
            let tenant = Tenant { berth: self.berth(), ..Tenant::zeroed() };
            let at = self.cx.arena.alloc(tenant);
            tenants.insert(&mut self.cx.arena, [vm, 0, 0], at);
            self.cx.arena[cores].tenants = tenants;
            at
        })
    }

    /// The rank at which an actor of this host now computes, sends and receives, and since when.
    #[inline]
    pub(super) fn whereabouts(&mut self, actor: u32) -> (u32, Time) {
        let tenant = self.play.seating.vm_of(actor).map(|vm| self.tenant(vm));
        tenant.map_or((actor, 0), |at| (self.cx.arena[at].berth, self.cx.arena[at].arrived))
    }

    /// Keeps an input for later, if its actor is in a virtual machine that does not run.
    #[inline]
    pub(super) fn holds_back(&mut self, actor: u32, note: &Note<L::Message>) -> bool {
        let Some(vm) = self.play.seating.vm_of(actor) else { return false };
        let (at, arena) = (self.tenant(vm), &mut self.cx.arena);
        let is_held = !arena[at].is_running();
        if is_held {
            let (note, number) = (self.scratch.packer.pack(arena, note), arena[at].held);
            self.state.kept.insert(arena, [1, vm, number], note);
            arena[at].held += 1;
        }
        is_held
    }

    pub(super) fn obey(&mut self, vm: u32, order: Order) -> Result<(), Fault> {
        match order {
            Order::Run(is_running) => self.change_guest(vm, |_, _, guest| guest.is_running = is_running.into()),
            Order::Leave(berth) => self.leave(vm, berth),
            Order::Copied => self.end_round(vm),
            Order::Arrived => self.tell(self.home_of(vm), Note::Vm(vm, Order::Moved(self.berth()))),
            Order::Suspend(is_suspended) => self.change_tenant(vm, |tenant| tenant.is_suspended = is_suspended.into()),
            Order::Halted => self.change_tenant(vm, |tenant| tenant.is_halted = 1),
            Order::Migrate(to, mover) => {
                let at = self.tenant(vm);
                let tenant = self.cx.arena[at];
                if tenant.is_migrating == 1 {
                    let (now, actor) = (time::to_seconds(self.cx.now()), mover.actor);
                    let cause = format!("actor {actor} migrates the virtual machine {vm}, which is still migrating");
                    return Err(Fault::Simulated(format!("at {now} s, {cause}")));
                } else if to == tenant.berth {
                    self.send((to, mover.actor, 0), Cargo::Alarm(mover));
                } else {
                    self.cx.arena[at] = Tenant { mover, set_out: self.cx.now(), is_migrating: 1, ..tenant };
                    self.tell(tenant.berth, Note::Vm(vm, Order::Leave(to)));
                }
            }
            Order::Moved(berth) => {
                let arrived = self.cx.now();
                let before = self.change_tenant(vm, |tenant| {
                    std::mem::replace(tenant, Tenant { berth, arrived, is_migrating: 0, is_halted: 0, ..*tenant })
                });
                self.check_power(before.berth, before.arrived)?;
                self.check_power(berth, before.set_out)?;
                self.send((berth, before.mover.actor, 0), Cargo::Alarm(before.mover));
            }
        }
        Ok(())
    }

    /// Afterwards its cores and its actors run if they may.
    fn change_tenant<T>(&mut self, vm: u32, change: impl FnOnce(&mut Tenant) -> T) -> T {
        let at = self.tenant(vm);
        let result = change(&mut self.cx.arena[at]);
        let tenant = self.cx.arena[at];
        self.tell(tenant.berth, Note::Vm(vm, Order::Run(tenant.is_running())));
        if tenant.is_running() {
            self.cx.arena[at].held = 0;
            // They go before any input that is newer.
            for number in (0..tenant.held).rev() {
                let note = self.state.kept.remove(&mut self.cx.arena, [1, vm, number]).expect("it is held");
                self.scratch.notes.push_front(self.scratch.packer.take(&mut self.cx.arena, note));
            }
        }
        result
    }
}
