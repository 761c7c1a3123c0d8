//! Flows whose links change under them.
//!
//! All the blocks of a flow know when its route next changes. At that instant each drops its leg, before any other
//! event, and the owner starts what is left as a new flow. So rates, weights and caps never change within a leg.

use pdes_core::Fault;
use pdes_core::state::{Heap, Ptr};
use pdes_core::time::{self, NEVER, Time};
use topologies::Hop;

use super::block::Block;
use super::records::{Extras, Leg, Standing, Watch};
use super::route::{Route, Routes};
use super::{Departure, Passage, dispatch, tell_hosts};
use crate::Machine;
use crate::explain::Accounts;
use crate::replay::event::{Event, FlowId};

impl Block<'_> {
    #[cold]
    pub(super) fn watch(&mut self, leg: Ptr<Leg>, route: &Route) {
        let arena = &mut self.cx.arena;
        let watch = arena[leg].tail.watch_of(leg);
        arena[watch] = Watch { weight: route.weight, leg, position: 0 };
        self.change_watched(|watched, block| watched.push(&mut block.cx.arena, route.until, watch));
    }

    #[cold]
    pub(super) fn unwatch(&mut self, leg: Ptr<Leg>) {
        let position = self.cx.arena[self.cx.arena[leg].tail.watch_of(leg)].position;
        self.change_watched(|watched, block| _ = watched.remove(&mut block.cx.arena, position));
    }

    fn change_watched(&mut self, change: impl FnOnce(&mut Heap<Watch>, &mut Self)) {
        let extras = self.extras();
        let mut watched = self.cx.arena[extras].watched;
        change(&mut watched, self);
        self.cx.arena[extras].watched = watched;
    }

    pub(super) fn extras(&mut self) -> Ptr<Extras> {
        if self.state.extras.is_null() {
            self.state.extras = self.cx.arena.alloc(bytemuck::Zeroable::zeroed());
        }
        self.state.extras
    }

    pub(super) fn next_change(&self) -> Time {
        self.cx.arena[self.state.extras].watched.first(&self.cx.arena).map_or(NEVER, |first| first.0)
    }

    #[cold]
    pub(super) fn restart_changed_flows(&mut self, routes: &mut Routes) {
        let now = self.cx.now();
        while self.next_change() <= now {
            let (_, watch) = self.cx.arena[self.state.extras].watched.at(&self.cx.arena, 0);
            let Watch { weight, leg, .. } = self.cx.arena[watch];
            let Leg { flow, receipt, seat, .. } = self.cx.arena[leg];
            if seat.standing == Standing::CAPPED || seat.standing == Standing::LIMITED {
                let (link, passage) = (self.holding_link(leg), Passage(seat.passage));
                let left = self.unseat(leg).expect("no handover outlasts its instant") * weight;
                if self.machine.parameters.accounts != Accounts::None {
                    let rerouted = |_, flight| Event::Rerouted { flight, flow, passage, link, left };
                    tell_hosts(self.machine, self.cx, (flow, receipt), 0, rerouted);
                }
                self.tell_peers(leg, Event::Withdrawn { flow, from: receipt.from, passage, left });
                self.withdraw((receipt.from, flow, passage), left, routes);
                let departure = Departure { flow, receipt, volume: left, passage: Passage::USUAL };
                dispatch(self.machine, routes, self.cx, departure, 0);
            }
            self.remove(leg);
        }
    }

    /// Takes the volume that a flow has `left` off what the links of its route until now have carried.
    #[cold]
    pub(super) fn withdraw(&mut self, (from, flow, passage): (u32, FlowId, Passage), left: f64, routes: &mut Routes) {
        let (me, trip) = (self.cx.lp(), self.machine.trip(from, flow, passage));
        let route = routes.of(self.machine, trip, self.cx.now() - 1);
        for load in route.loads.iter().filter(|load| load.lp == me && left > 0.0) {
            let carried = self.cx.arena.field(self.state.links.at(load.link), |link| &mut link.carried);
            *carried -= left * route.part_for(load, left);
        }
    }
}

/// Why a message from one rank to another cannot go on.
#[cold]
pub(super) fn cut_off(machine: &Machine, (from, to): (u32, u32), down: Hop, now: Time) -> Fault {
    let hosts = [from, to].map(|rank| machine.host_of_rank(rank));
    let [sender, receiver] = hosts.map(|host| machine.platform.host_name(host));
    Fault::Simulated(format!(
        "at {} s, rank {from} on `{sender}` is cut off from rank {to} on `{receiver}`, with a message under way: {}",
        time::to_seconds(now),
        machine.platform.describe_cut(hosts, down, now)
    ))
}
