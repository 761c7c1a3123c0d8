//! A worker's part in the rounds of GVT: what it reports, and what it commits or undoes on a verdict.

use gvt::{Peer, Signal};

use super::{Phase, Worker};
use crate::Model;
use crate::activity::Activity;
use crate::time::Key;
use crate::timewarp::gateway::Note;
use crate::timewarp::post::{Floor, FloorKind, Packet, Port};

impl<M: Model> Worker<'_, M> {
    /// Handles a `signal`, or else reports.
    pub(super) fn take_part_in_gvt(&mut self, signal: Option<Signal<Floor>>, port: &mut impl Port<M::Event>) {
        // Between a verdict and their next reports, the workers of a process can go back to GVT whatever the others do.
        let may_regroup = self.wants_regrouping && self.phase == Phase::Running;
        let for_this_process = |gvt: Floor| {
            let regroups = may_regroup && gvt.kind == FloorKind::Pending && gvt.key > Key::FIRST && !gvt.is_final();
            if regroups { Floor { kind: FloorKind::Regroup, ..gvt } } else { gvt }
        };
        let send = |to, signal| match (to, signal) {
            (Peer::Process(process), _) => port.transmit(process, Note::Gvt(signal).message()),
            (Peer::Thread(thread), Signal::Verdict(gvt)) => {
                port.send(thread, Packet::Gvt(Signal::Verdict(gvt.map(for_this_process))))
            }
            (Peer::Thread(thread), _) => port.send(thread, Packet::Gvt(signal)),
        };
        let gvt = match signal {
            Some(signal) => self.node.signalled(signal, send),
            None => {
                let floor = self.floor();
                self.node.report(floor, send)
            }
        };
        self.commit(gvt.map(for_this_process));
    }

    fn floor(&mut self) -> Floor {
        match self.phase {
            Phase::PauseWanted if self.gvt.key > Key::FIRST => Floor { key: self.gvt.key, kind: FloorKind::Pause },
            Phase::Draining(_) => Floor::pending(self.gvt.key),
            _ => {
                let front = if self.shard.lacks_memory() { Key::END } else { self.shard.front() };
                // Without its front, a worker knows only that no entry is before GVT or in the wave of the LPs' start.
                let front = if self.shard.lacks_memory() { self.gvt.key.max(Key::FIRST.next_wave()) } else { front };
                let pending = Floor::pending(if front.time < self.run.end { front } else { Key::END });
                let failed = self.faults.first_key_value().map(|(&key, _)| Floor { key, kind: FloorKind::Failed });
                failed.map_or(pending, |failed| failed.min(pending))
            }
        }
    }

    fn commit(&mut self, gvt: Option<Floor>) {
        let Some(gvt) = gvt else { return };
        let statistics = &mut self.statistics;
        statistics.gvt_rounds += 1;
        // The last GVT showed that all waves before its own had finished, and this one shows that all they sent has
        // arrived. So nothing can undo a step of that wave.
        self.safe_before = self.safe_before.max(self.gvt.key.next_wave());
        // What the steps from that wave on send to other workers is later by the lookahead, and so is its cancellation.
        self.safe_before = self.safe_before.max(Key::new(self.gvt.key.time.saturating_add(self.lookahead), 0, 0));
        // Every worker has handed over its records up to the last GVT, since it has reported for this one.
        self.run.commit_records(&mut self.shard.runner.cx.records, gvt.key, self.gvt.key);
        if std::mem::replace(&mut self.gvt, gvt).key < gvt.key && !gvt.is_final() {
            self.beacon.show(Activity::Gvt);
            statistics.peak_history_bytes = statistics.peak_history_bytes.max(self.history.bytes() as u64);
            self.history.collect_fossils(gvt.key);
            self.throttle.commit(gvt.key);
            self.shown.update(self.run, statistics.events_committed, self.shard.runner.cx.work);
        }
        if let Phase::Draining(left) = &mut self.phase {
            *left -= 1;
        } else if matches!(gvt.kind, FloorKind::Pause | FloorKind::Regroup) {
            if !self.is_state_lost {
                self.history.keys_from(gvt.key.max(self.last_safe)).into_iter().for_each(|key| self.roll_back(key));
            }
            // The next GVT shows that what was sent before now has arrived, and the one after it that the
            // anti-messages of this rollback have.
            self.phase = if self.is_regrouping() { self.phase } else { Phase::Draining(2) };
        }
    }
}
