//! The trait between hosts and whatever carries their bytes.

use bytemuck::Pod;
use pdes_core::state::Memory;
use pdes_core::time::{self, Time};
use pdes_core::{Context, Fault, LpId};
use serde::Serialize;
use serde::de::DeserializeOwned;
use topologies::{Hop, Mapping, Platform};

use crate::machine::{Lps, Machine};
use crate::messages::{Alone, FlowId, Forecast, Handover, Message, Queueing, Receipt, RouteCode, Stint, Token};

/// The room for the [`Network::State`] of an LP. It is small because it is saved at every step.
pub type StateWords = [u32; 15];

/// What a network may keep in the LP of each host, beside what it puts in that LP's arena. It starts as zeros.
pub type HostWords = [u32; 8];

/// Carries bytes from rank to rank, and tells the hosts when they have arrived.
///
/// A host calls the methods that take a [`Context`] during its own step. They send the events that start the work.
/// As in any [`Model`](pdes_core::Model), a step may be undone and run
/// again, so nothing may have any other effect.
///
/// Only [`latency`](Self::latency) and [`send`](Self::send) are required.
#[allow(unused_variables)]
pub trait Network: Sync {
    /// The fixed state of each of its LPs, which starts as zeros. It must fit in [`StateWords`], in size and in
    /// alignment; the rest belongs in the LP's arena.
    type State: Pod;

    /// What its LPs receive. Up to 32 bytes add nothing to the size of a replay's events.
    type Event: NetworkEvent;

    /// A worker's buffers and caches. Nothing left in them may change what a later step does.
    type Scratch: Default + Send;

    /// Whether its results include [`queueing`](Self::queueing) and the latencies of messages. Such a network must
    /// deliver all messages between hosts by [`at_host`](Self::at_host), and mark what it tells a sender inside a host as
    /// [`FlowId::ACKNOWLEDGED`].
    const HAS_PACKETS: bool = false;

    /// Whether processors hand messages to ports and take them over, as in LogP. A message then costs its ends what
    /// [`handover`](Self::handover) says, and arrives whole the [`latency`](Self::latency) after its send has started.
    /// [`send`](Self::send) is never called, and every rank runs as a graph of tasks.
    const HAS_HANDOVERS: bool = false;

    /// What a message of so many bytes costs, if the network has handovers.
    fn handover(&self, bytes: u64) -> Handover {
        Handover::default()
    }

    /// As [`Model::lookahead`](pdes_core::Model::lookahead), for its own events and for [`latency`](Self::latency)
    /// between two hosts.
    fn lookahead(&self, machine: &Machine) -> Time {
        0
    }

    /// Numbers its LPs and those of the hosts.
    fn lps(&self, platform: &Platform, mapping: &Mapping) -> Lps {
        Lps::by_block(platform, mapping)
    }

    /// How long a control message takes between two ranks. It must never change, so that none overtakes another.
    fn latency(&self, machine: &Machine, scratch: &mut Self::Scratch, from: u32, to: u32) -> Time;

    /// The host of the rank `from` has an eager message of so many bytes for the rank `to`, `delay` from now. The
    /// receiver's host will call [`send`](Self::send) for it as well, when the envelope arrives. `company` is as
    /// in [`Message`].
    fn send_ahead<E: ReplayEvent<Self::Event>>(
        &self,
        machine: &Machine,
        scratch: &mut Self::Scratch,
        cx: &mut Context<E>,
        (from, to, bytes): (u32, u32, u64),
        (delay, company): (Time, u32),
    ) {
    }

    /// The host of the rank `from` has a message of so many bytes that no receive waits for, `delay` from now. If the
    /// network takes it without an envelope, [`at_host`](Self::at_host) will give the token, which must be below
    /// [`FlowId::UNMATCHED`], with an unmatched flow. Otherwise the receiver's host will call [`send`](Self::send).
    fn send_unmatched<E: ReplayEvent<Self::Event>>(
        &self,
        machine: &Machine,
        scratch: &mut Self::Scratch,
        cx: &mut Context<E>,
        (from, to, bytes): (u32, u32, u64),
        (token, delay): (Token, Time),
    ) -> bool {
        false
    }

    /// The receiver's host sends a message on its way. This or one of the network's LPs must [`deliver`] the message, once.
    fn send<E: ReplayEvent<Self::Event>>(
        &self,
        machine: &Machine,
        scratch: &mut Self::Scratch,
        host: (&mut Context<E>, &mut HostWords),
        message: Message,
    ) -> Forecast;

    /// Has a rank reduce or copy the bytes of `work` in its host's memory, and delivers it with
    /// [`RouteCode::REDUCTION`]. By default, nothing else competes for the memory.
    fn reduce<E: ReplayEvent<Self::Event>>(
        &self,
        machine: &Machine,
        scratch: &mut Self::Scratch,
        (cx, words): (&mut Context<E>, &mut HostWords),
        work: Message,
    ) {
        let host = machine.platform.host(machine.host_of_rank(work.flow.to));
        let of_core = host.loopback.unwrap_or(machine.parameters.loopback).bandwidth;
        let memory = machine.parameters.memory;
        let bandwidth = memory.map_or(of_core, |memory| memory.reduction.unwrap_or(of_core).min(memory.bandwidth));
        let delay = work.delay.saturating_add(time::from_seconds(work.bytes as f64 / bandwidth));
        let stint = Stint { route_code: RouteCode::REDUCTION, ..Stint::unhindered(work.flow) };
        deliver(machine, cx, work.receipt, stint, delay);
    }

    /// One of its events has come to a host. If that delivers a message from another host, it gives who waits for it.
    /// The host then acknowledges the message to a sender that waits, which takes their [`latency`](Self::latency).
    fn at_host<E: ReplayEvent<Self::Event>>(
        &self,
        machine: &Machine,
        scratch: &mut Self::Scratch,
        host: (&mut Context<E>, &mut HostWords),
        event: Self::Event,
    ) -> Option<(Receipt, Stint)> {
        None
    }

    /// The [step](pdes_core::Model::step) of one of its LPs.
    fn step<E: ReplayEvent<Self::Event>>(
        &self,
        machine: &Machine,
        scratch: &mut Self::Scratch,
        cx: &mut Context<E>,
        state: &mut Self::State,
        events: impl Iterator<Item = Self::Event>,
    ) -> Result<(), Fault> {
        Ok(())
    }

    /// As [`Model::prefetch`](pdes_core::Model::prefetch), in three rounds.
    fn prefetch(&self, round: u8, state: &Self::State, memory: &Memory, event: Option<&Self::Event>) {}

    /// Starts to load what [`at_host`](Self::at_host) will need, in two rounds, and gives the rank that the event is for.
    fn prefetch_at_host(&self, round: u8, words: &HostWords, memory: &Memory, event: &Self::Event) -> Option<u32> {
        None
    }

    /// The *volume* of a message: the bytes that its links must carry, with headers and any allowance for inefficiency.
    fn volume(&self, machine: &Machine, (from, to, payload): (u32, u32, u64)) -> f64 {
        payload as f64
    }

    /// For the accounts: what a stint from the rank `from`, which began at `since` with `volume` to go and ends at
    /// `now`, would have got alone. With `None`, the [`Forecast`] stands.
    fn alone(
        &self,
        machine: &Machine,
        scratch: &mut Self::Scratch,
        (from, stint, volume): (u32, Stint, f64),
        (since, now): (Time, Time),
    ) -> Option<Alone> {
        None
    }

    /// For the accounts: calls `add` with a class of link and the bytes that such a stint has put on it.
    fn traffic(
        &self,
        machine: &Machine,
        scratch: &mut Self::Scratch,
        (from, stint, volume): (u32, Stint, f64),
        since: Time,
        add: impl FnMut(u32, f64),
    ) {
    }

    /// For the results: calls `add` with each link of an LP that was used, and the bytes that it carried.
    fn carried(&self, machine: &Machine, lp: (LpId, &Self::State, &Memory), add: impl FnMut(Hop, f64)) {}

    /// For the results: the bytes that have passed through a host's memory, if the network keeps that in the host.
    fn carried_in_host(&self, words: &HostWords, memory: &Memory) -> f64 {
        0.0
    }

    /// For the results: what has queued at an LP, up to the time `end`.
    fn queueing(&self, lp: (LpId, &Self::State, &Memory), end: Time) -> Queueing {
        Queueing::default()
    }
}

/// An event for a network's own LPs.
pub trait NetworkEvent: Copy + PartialEq + Send + Serialize + DeserializeOwned {
    /// Leave it empty. Checkpoints number the flow model's events among those of hosts, so that enum lists the number
    /// of each of its variants here, and serializes itself under them.
    const STORED_NUMBERS: &[u32] = &[];
}

impl NetworkEvent for () {}

/// The event of a whole replay: either one of the network's, `N`, or one for a host.
pub trait ReplayEvent<N>: Copy + From<N> {
    /// The last stint of a flow has ended, and `token` of `rank` waits for that.
    fn delivered(rank: u32, token: Token, stint: Stint) -> Self;

    /// A stint has ended because the flow's route has changed.
    fn rerouted(token: Token, stint: Stint) -> Self;
}

/// Ends a flow `delay` from now, at its receiver and, if that waits, at its sender.
#[inline]
pub fn deliver<N, E: ReplayEvent<N>>(
    machine: &Machine,
    cx: &mut Context<E>,
    receipt: Receipt,
    stint: Stint,
    delay: Time,
) {
    tell_hosts(machine, cx, (stint.flow, receipt), delay, |rank, token| E::delivered(rank, token, stint));
}

/// Sends the event for a rank and its token to the flow's receiver, and to its sender if that waits.
#[inline(always)]
pub fn tell_hosts<E: Copy>(
    machine: &Machine,
    cx: &mut Context<E>,
    (flow, receipt): (FlowId, Receipt),
    delay: Time,
    event: impl Fn(u32, Token) -> E,
) {
    cx.send(machine.lp_of_rank(flow.to), delay, event(flow.to, receipt.receiver));
    if receipt.sender != Token::NOBODY {
        cx.send(machine.lp_of_rank(receipt.from), delay, event(receipt.from, receipt.sender));
    }
}

/// A duration this close above a whole picosecond is taken for rounding error.
pub(crate) const TIME_SLACK: f64 = 1e-3;

/// `picoseconds`, rounded up to at least one.
#[inline]
pub fn duration(picoseconds: f64) -> Time {
    time::whole(picoseconds - TIME_SLACK).saturating_add(1)
}
