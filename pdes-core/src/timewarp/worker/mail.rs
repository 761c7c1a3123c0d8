//! A worker's mail: the events and signals that it reads and sends in a turn.

use gvt::Signal;

use super::Worker;
use crate::Model;
use crate::activity::Activity;
use crate::queue::Entry;
use crate::timewarp::gateway::Note;
use crate::timewarp::post::{Floor, Packet, Port};

impl<M: Model> Worker<'_, M> {
    /// Gives whether there were any entries, for this worker or for it to pass on.
    pub(super) fn read_mail(&mut self, port: &mut impl Port<M::Event>) -> bool {
        let mut had_entries = self.collect(port);
        while let Some(packet) = port.receive() {
            match self.read(packet) {
                Some(signal) => self.take_part_in_gvt(Some(signal), port),
                None => had_entries = true,
            }
        }
        had_entries
    }

    /// Deals out what other processes have sent, and gives whether there were any parcels.
    fn collect(&mut self, port: &mut impl Port<M::Event>) -> bool {
        while let Some((gateway, incoming)) = &mut self.gateway {
            match gateway.collect(&self.batches.bounds, incoming, port) {
                Some(Note::Gvt(signal)) => self.take_part_in_gvt(Some(signal), port),
                Some(_) => self.pause(),
                None => break,
            }
        }
        let Some((_, incoming)) = &mut self.gateway else { return false };
        let had_parcels = incoming.iter().any(|parcels| !parcels.is_empty());
        for (thread, parcels) in incoming.iter_mut().enumerate().skip(1).filter(|(_, parcels)| !parcels.is_empty()) {
            port.send(thread, Packet::Incoming(std::mem::replace(parcels, Vec::with_capacity(parcels.len()))));
        }
        if !incoming[0].is_empty() {
            self.beacon.show(Activity::Mail);
            let entries = self.batches.open(&incoming[0], &mut self.node);
            incoming[0].clear();
            self.enqueue(entries);
        }
        had_parcels
    }

    /// A signal is left to the caller.
    pub(super) fn read(&mut self, packet: Packet<M::Event>) -> Option<Signal<Floor>> {
        let entries = match packet {
            Packet::Entries(colour, entries) => {
                self.node.received(entries.len(), colour);
                entries
            }
            Packet::Incoming(parcels) => self.batches.open(&parcels, &mut self.node),
            Packet::Outgoing(parcels) => {
                self.gateway.as_mut().expect("the first worker has it").0.accept(&parcels);
                return None;
            }
            Packet::Congested(is_congested) => {
                self.is_congested = is_congested;
                return None;
            }
            Packet::Gvt(signal) => return Some(signal),
        };
        self.beacon.show(Activity::Mail);
        self.enqueue(entries);
        None
    }

    pub(super) fn send_mail(&mut self, port: &mut impl Port<M::Event>) {
        if !self.shard.runner.cx.outbox.is_empty() {
            self.beacon.show(Activity::Mail);
            let parcels = self.batches.send(&mut self.shard.runner.cx.outbox, &mut self.node, port);
            match &mut self.gateway {
                Some((gateway, _)) => gateway.accept(&parcels),
                None if parcels.is_empty() => {}
                None => port.send(0, Packet::Outgoing(parcels)),
            }
        }
        if let Some((gateway, incoming)) = &mut self.gateway {
            gateway.ship(incoming.len(), port);
            self.is_congested = gateway.is_congested;
        }
    }

    fn enqueue(&mut self, entries: Vec<Entry<M::Event>>) {
        let cx = &mut self.shard.runner.cx;
        // The list that they join may double.
        let joined = 2 * (entries.len() + cx.queue.lane_lengths().0);
        if !cx.arena.allowance.claim(joined * size_of::<Entry<M::Event>>()) {
            return cx.queue.set_aside(entries);
        }
        for &entry in &entries {
            assert!(entry.key >= self.gvt.key || entry.key.time >= self.run.end, "an event before GVT");
            assert!(entry.key >= self.last_safe, "an event within the lookahead");
            cx.queue.push(entry);
        }
        self.batches.recycle(entries);
    }
}
