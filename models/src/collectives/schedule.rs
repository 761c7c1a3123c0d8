//! Lets an algorithm be written as straight-line code, although only one of its phases is wanted at a time.

use pdes_core::time::Time;

use super::naming::AlgorithmName;
use super::{Group, Payload, Phase, Transfer};

/// Counts the phases that an algorithm declares, and fills in only the wanted one.
pub struct Schedule<'a> {
    /// The wanted phase, counted from the next one to be declared: negative once it has been passed.
    wanted: i64,
    out: &'a mut Vec<Transfer>,
    combined: u64,
    unpacked: u64,
    is_reducing: bool,
    /// Messages of fewer bytes than this are left out.
    shortest: u64,
    /// Kept only by [`Schedule::naming`].
    name: Option<&'a mut AlgorithmName>,
    #[cfg(test)]
    pub log: super::tests::DataLog,
}

impl<'a> Schedule<'a> {
    pub fn seeking(phase: u32, out: &'a mut Vec<Transfer>) -> Self {
        Schedule {
            wanted: phase.into(),
            out,
            combined: 0,
            unpacked: 0,
            is_reducing: false,
            shortest: 0,
            name: None,
            #[cfg(test)]
            log: Default::default(),
        }
    }

    /// Wants no phase, only the algorithm's name.
    pub fn naming(name: &'a mut AlgorithmName, out: &'a mut Vec<Transfer>) -> Self {
        Schedule { wanted: -1, name: Some(name), ..Schedule::seeking(0, out) }
    }

    /// Says which algorithm runs: in the step that was begun last, if any was.
    #[inline(always)]
    pub fn runs(&mut self, algorithm: &'static str) {
        if let Some(name) = &mut self.name {
            name.set(algorithm);
        }
    }

    /// Begins a part of the algorithm that chooses an algorithm of its own.
    #[inline(always)]
    pub fn begin_step(&mut self, step: &'static str) {
        if let Some(name) = &mut self.name {
            name.begin_step(step);
        }
    }

    /// The wanted phase, if it was among those declared.
    pub fn found(&self) -> Option<Phase> {
        (self.wanted < 0).then_some(Phase { combined: self.combined, unpacked: self.unpacked })
    }

    /// Declares the next `count` phases, at constant cost. `fill` gets the position of the wanted one among them.
    #[inline(always)]
    pub fn phases<G: Group>(&mut self, group: G, count: u32, fill: impl FnOnce(&mut Post<G>, u32)) {
        if (0..count.into()).contains(&self.wanted) {
            let mut post = Post {
                group,
                out: self.out,
                received: 0,
                shortest: self.shortest,
                #[cfg(test)]
                log: self.log.for_phase(self.is_reducing),
            };
            fill(&mut post, self.wanted as u32);
            if self.is_reducing {
                self.combined = post.received;
            }
        }
        self.wanted -= i64::from(count);
    }

    /// Declares the next phase.
    #[inline(always)]
    pub fn phase<G: Group>(&mut self, group: G, fill: impl FnOnce(&mut Post<G>)) {
        self.phases(group, 1, |post, _| fill(post));
    }

    /// Declares `count` rounds that all have the same number of phases. It calls `round` at most twice.
    pub fn rounds(&mut self, count: u32, round: impl Fn(&mut Schedule, u32)) {
        if count == 0 {
            return;
        }
        let wanted = std::mem::replace(&mut self.wanted, -1);
        round(self, 0);
        let each = -1 - self.wanted;
        if (0..each * i64::from(count)).contains(&wanted) {
            self.wanted = wanted % each;
            round(self, (wanted / each) as u32);
        }
        self.wanted = wanted - each * i64::from(count);
    }

    /// Declares phases that combine what they receive with the rank's own values. All others overwrite them.
    #[inline(always)]
    pub fn reducing(&mut self, declare: impl FnOnce(&mut Schedule)) {
        debug_assert!(!self.is_reducing);
        self.is_reducing = true;
        declare(self);
        self.is_reducing = false;
    }

    /// Declares phases whose messages are packed from blocks that do not lie side by side.
    #[inline(always)]
    pub fn packed(&mut self, declare: impl FnOnce(&mut Schedule)) {
        let before = self.out.len();
        declare(self);
        for transfer in &self.out[before..] {
            if let Transfer::Recv { bytes, .. } = transfer {
                self.unpacked = self.unpacked.saturating_add(*bytes);
            }
        }
    }

    /// Declares phases whose messages of no bytes are left out.
    pub fn without_empty(&mut self, declare: impl FnOnce(&mut Schedule)) {
        let before = std::mem::replace(&mut self.shortest, 1);
        declare(self);
        self.shortest = before;
    }

    /// Declares phases for which the vector starts at byte `start`, and each rank's block has `block` bytes. Only tests
    /// need to know this, to follow the data.
    #[inline(always)]
    pub fn framed(&mut self, _start: u64, _block: u64, declare: impl FnOnce(&mut Schedule)) {
        #[cfg(test)]
        let before = self.log.enter(_start, _block);
        declare(self);
        #[cfg(test)]
        self.log.leave(before);
    }
}

/// The transfers of one phase, addressed to members of a group.
pub struct Post<'a, G> {
    group: G,
    out: &'a mut Vec<Transfer>,
    /// The bytes that the phase waits for.
    received: u64,
    shortest: u64,
    #[cfg(test)]
    log: &'a mut super::tests::DataLog,
}

impl<G: Group> Post<'_, G> {
    /// A blocking send, which must be the last transfer of its phase and the only one that it waits for.
    #[inline(always)]
    pub fn send(&mut self, member: u32, payload: impl Into<Payload>) {
        let (to, payload) = (self.group.rank(member), payload.into());
        self.push(Transfer::Send { to, bytes: payload.bytes, blocking: true }, payload);
    }

    #[inline(always)]
    pub fn isend(&mut self, member: u32, payload: impl Into<Payload>) {
        let (to, payload) = (self.group.rank(member), payload.into());
        self.push(Transfer::Send { to, bytes: payload.bytes, blocking: false }, payload);
    }

    #[inline(always)]
    pub fn recv(&mut self, member: u32, payload: impl Into<Payload>) {
        let (from, payload) = (self.group.rank(member), payload.into());
        self.take(Transfer::Recv { from, bytes: payload.bytes }, payload);
    }

    /// Posts a send that only [`wait_for`](Self::wait_for) waits for.
    pub fn send_ahead(&mut self, ticket: u32, member: u32, payload: Payload) {
        self.push(Transfer::SendAhead { to: self.group.rank(member), bytes: payload.bytes, ticket }, payload);
    }

    /// Posts a receive that only [`wait_for`](Self::wait_for) waits for.
    pub fn recv_ahead(&mut self, ticket: u32, (member, payload): (u32, Payload)) {
        self.push(Transfer::RecvAhead { from: self.group.rank(member), bytes: payload.bytes, ticket }, payload);
    }

    /// Waits for a transfer that was posted ahead, and that brings this rank `payload`: nothing, if it is a send.
    pub fn wait_for(&mut self, ticket: u32, payload: Payload) {
        self.take(Transfer::WaitFor { ticket }, payload);
    }

    /// See [`Transfer::Pause`].
    pub fn pause(&mut self, latency: Time, streaming: Time) {
        self.push(Transfer::Pause { latency, streaming }, Payload::default());
    }

    /// See [`Transfer::Signal`].
    pub fn signal(&mut self, member: u32, ticket: u16, delay: Time) {
        self.push(Transfer::Signal { to: self.group.rank(member), ticket, delay }, Payload::default());
    }

    /// See [`Transfer::AwaitSignal`].
    pub fn await_signal(&mut self, ticket: u16) {
        self.push(Transfer::AwaitSignal { ticket }, Payload::default());
    }

    /// A send to `member` and a receive from it, as by `MPI_Sendrecv`.
    #[inline(always)]
    pub fn exchange(&mut self, member: u32, sent: impl Into<Payload>, received: impl Into<Payload>) {
        self.isend(member, sent);
        self.recv(member, received);
    }

    /// Combines blocks that an earlier all-to-all has brought, in a phase that is [reducing](Schedule::reducing).
    pub fn combine(&mut self, payload: Payload) {
        self.received = self.received.saturating_add(payload.bytes);
        #[cfg(test)]
        self.log.combine(payload);
    }

    #[inline(always)]
    fn take(&mut self, transfer: Transfer, payload: Payload) {
        self.received = self.received.saturating_add(payload.bytes);
        self.push(transfer, payload);
    }

    #[inline(always)]
    fn push(&mut self, transfer: Transfer, payload: Payload) {
        if payload.bytes >= self.shortest {
            self.out.push(transfer);
            #[cfg(test)]
            self.log.note(payload);
        }
    }
}
