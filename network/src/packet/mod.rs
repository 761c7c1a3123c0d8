//! A network of packets, which queue at the ports of switches.
//!
//! Each switch is an LP. A message is cut into *trains* of packets at its source (`source.rs`), and a train costs one
//! event at each switch (`switch.rs`), which routes it by the queues of its own ports. Buffers are finite, and pause the
//! links that feed them (`port.rs`). With trains of one packet the model is exact.

mod assembly;
mod congestion;
mod cutting;
mod fabric;
mod faults;
mod host;
mod list;
mod memory;
mod path;
mod port;
mod prefetch;
mod records;
mod search;
mod settings;
mod source;
mod switch;
mod train;

use bytemuck::{Pod, Zeroable};
use fastrand::Rng;
use pdes_core::state::{Memory, Ptr};
use pdes_core::time::Time;
use pdes_core::{Context, Fault, LpId};
use topologies::{Exit, Heading, Hop, Mapping, Platform};

use crate::{
    Alone, FlowId, Forecast, HostWords, LinkNumber, Lps, MEMORY_CLASS, Machine, Message, Network, Queueing, Receipt,
    ReplayEvent, RouteCode, StateWords, Stint, Token,
};
use cutting::Cutting;
use fabric::Fabric;
use host::{Host, HostState};
use memory::Inside;
use path::Paths;
use records::{Port, Source, Stall, SwitchState};
use search::Searches;
pub use settings::{BadResolution, CongestionControl, MOST_CLASSES, Resolution, Settings, TrafficClass};
use switch::Switch;
use train::{Event, Name, Train};

/// With so many hosts that have ranks, the switches no longer stay in the cache.
const LARGE_FROM_HOSTS: u32 = 2048;

/// The packet network of one platform, with ranks placed on it.
pub struct PacketNetwork {
    settings: Settings,
    fabric: Fabric,
    links_vary: bool,
    ports_per_host: u32,
    /// Of a full packet, with its header.
    packet_bytes: f32,
    cutting: Cutting,
    /// Whether its state is so large that it pays to prefetch.
    is_large: bool,
    /// The first rank of each job, and its traffic class.
    jobs: Vec<(u32, u8)>,
}

/// A worker's buffers and caches.
#[derive(Default)]
pub struct Scratch {
    paths: Paths,
    searches: Searches,
    /// Sources that may go on once the present event has been handled.
    reopened: Vec<Ptr<Source>>,
}

#[inline(always)]
fn part_of<S: Pod>(words: &StateWords) -> &S {
    bytemuck::from_bytes(&bytemuck::bytes_of(words)[..size_of::<S>()])
}

#[inline(always)]
fn part_of_mut<S: Pod>(words: &mut StateWords) -> &mut S {
    bytemuck::from_bytes_mut(&mut bytemuck::bytes_of_mut(words)[..size_of::<S>()])
}

impl PacketNetwork {
    /// `jobs` has the first rank of each job, in ascending order, and its place among the settings' traffic classes.
    pub fn new(platform: &Platform, mapping: &Mapping, settings: Settings, jobs: Vec<(u32, u8)>) -> PacketNetwork {
        PacketNetwork {
            fabric: Fabric::new(platform, mapping, &settings),
            links_vary: platform.links_vary(),
            ports_per_host: platform.network.ports().count.into(),
            packet_bytes: (settings.payload + settings.header) as f32,
            cutting: Cutting::new(&platform.network, &settings),
            is_large: mapping.occupied() >= LARGE_FROM_HOSTS,
            settings,
            jobs,
        }
    }

    #[inline]
    fn class_of(&self, rank: u32) -> u8 {
        if self.settings.classes.len() == 1 {
            return 0;
        }
        self.jobs[..self.jobs.partition_point(|job| job.0 <= rank)].last().map_or(0, |job| job.1)
    }

    #[inline]
    fn heading(&self, machine: &Machine, [from, to]: [u32; 2]) -> Heading {
        let pair = (u64::from(from) << 32 | u64::from(to)) ^ machine.parameters.salt;
        Heading { from, to, memo: Rng::with_seed(pair).u32(..), ..Heading::zeroed() }
    }

    /// Those of two ranks, unless they are on one host or in one domain of GPUs.
    #[inline]
    fn terminals(&self, machine: &Machine, from: u32, to: u32) -> Option<[u32; 2]> {
        let trip = machine.direct_trip(from, to);
        let terminal = |host, port| host * self.ports_per_host + u32::from(port);
        let is_apart =
            trip.from != trip.to && machine.platform.domain_of(trip.from) != machine.platform.domain_of(trip.to);
        is_apart.then(|| [terminal(trip.from, trip.ports[0]), terminal(trip.to, trip.ports[1])])
    }

    /// A message of more packets than a number holds is cut into that many equal parts.
    #[inline]
    fn packets_of(&self, payload: u64) -> u32 {
        if payload <= self.settings.payload.into() {
            return 1;
        }
        payload.div_ceil(self.settings.payload.into()).min(u32::MAX.into()) as u32
    }

    /// The envelope rides in the last packet.
    #[inline]
    fn wire_bytes(&self, machine: &Machine, payload: u64) -> f64 {
        let packets =
            if payload <= self.settings.payload.into() { 1 } else { payload.div_ceil(self.settings.payload.into()) };
        payload as f64 + packets as f64 * f64::from(self.settings.header) + machine.parameters.envelope as f64
    }

    /// Of the next so many `packets` of what is left of a message, whose own bytes are those of its last packet.
    #[inline]
    fn bytes_of(&self, rest: &Train, packets: u32) -> f32 {
        let each = if rest.name.packets == u32::MAX { rest.bytes } else { self.packet_bytes };
        (packets - 1) as f32 * each + if packets == rest.packets { rest.bytes } else { each }
    }

    #[inline]
    fn volume_between_hosts(&self, machine: &Machine, payload: u64) -> f64 {
        self.wire_bytes(machine, payload).max(machine.platform.network.ports().least_bytes)
    }

    #[inline]
    fn host<'a, E>(&'a self, machine: &'a Machine, scratch: &'a mut Scratch, cx: &'a mut Context<E>) -> Host<'a, E> {
        Host { network: self, machine, paths: &mut scratch.paths, cx }
    }
}

impl Network for PacketNetwork {
    type State = StateWords;
    type Event = Event;
    type Scratch = Scratch;

    const HAS_PACKETS: bool = true;

    /// Whatever goes from one LP to another crosses a link, except where a host's port is part of its switch.
    fn lookahead(&self, machine: &Machine) -> Time {
        let latencies =
            (0..machine.platform.network.classes().len() as u32).map(|class| self.fabric.link(class).latency);
        let of_gpus = machine.platform.gpus_in_use().filter(|_| machine.platform.has_domains());
        let latencies = latencies.chain(of_gpus.map(|gpus| pdes_core::time::from_seconds(gpus.links.latency)));
        latencies.min().filter(|_| self.fabric.has_entry_links && !self.links_vary).unwrap_or(0)
    }

    fn lps(&self, _: &Platform, _: &Mapping) -> Lps {
        self.fabric.lps.clone()
    }

    #[inline]
    fn latency(&self, machine: &Machine, scratch: &mut Scratch, from: u32, to: u32) -> Time {
        match self.terminals(machine, from, to) {
            Some([from, to]) => scratch.paths.between(self, machine, from, to).latency,
            None => memory::core_of(machine, to, RouteCode::USUAL).0,
        }
    }

    #[inline]
    fn send_ahead<E: ReplayEvent<Event>>(
        &self,
        machine: &Machine,
        scratch: &mut Scratch,
        cx: &mut Context<E>,
        (from, to, bytes): (u32, u32, u64),
        (delay, company): (Time, u32),
    ) {
        let Some(terminals) = self.terminals(machine, from, to) else { return };
        let path = scratch.paths.between(self, machine, terminals[0], terminals[1]);
        let name = Name::of_eager(from, to, self.packets_of(bytes));
        self.host(machine, scratch, cx).start(terminals, &path, (name, from, bytes), (delay, company));
    }

    #[inline]
    fn send_unmatched<E: ReplayEvent<Event>>(
        &self,
        machine: &Machine,
        scratch: &mut Scratch,
        cx: &mut Context<E>,
        (from, to, bytes): (u32, u32, u64),
        (token, delay): (Token, Time),
    ) -> bool {
        let Some(terminals) = self.terminals(machine, from, to) else { return false };
        let path = scratch.paths.between(self, machine, terminals[0], terminals[1]);
        let name = Name::of_flow(FlowId { to, serial: FlowId::UNMATCHED | token.0 }, self.packets_of(bytes));
        self.host(machine, scratch, cx).start(terminals, &path, (name, from, bytes), (delay, 1));
        true
    }

    #[inline]
    fn send<E: ReplayEvent<Event>>(
        &self,
        machine: &Machine,
        scratch: &mut Scratch,
        (cx, words): (&mut Context<E>, &mut HostWords),
        message: Message,
    ) -> Forecast {
        let state: &mut HostState = bytemuck::cast_mut(words);
        match self.terminals(machine, message.receipt.from, message.flow.to) {
            Some(terminals) => self.host(machine, scratch, cx).expect(state, terminals, message),
            None => Inside { machine, cx, state: &mut state.memory }.start(message, RouteCode::copying(message.copies)),
        }
    }

    fn reduce<E: ReplayEvent<Event>>(
        &self,
        machine: &Machine,
        _: &mut Scratch,
        (cx, words): (&mut Context<E>, &mut HostWords),
        work: Message,
    ) {
        let state: &mut HostState = bytemuck::cast_mut(words);
        Inside { machine, cx, state: &mut state.memory }.start(work, RouteCode::REDUCTION);
    }

    #[inline]
    fn at_host<E: ReplayEvent<Event>>(
        &self,
        machine: &Machine,
        scratch: &mut Scratch,
        (cx, words): (&mut Context<E>, &mut HostWords),
        event: Event,
    ) -> Option<(Receipt, Stint)> {
        let state: &mut HostState = bytemuck::cast_mut(words);
        if let Event::Landed { name, packets, link, wait } = event {
            return self.host(machine, scratch, cx).land(state, name, packets, (link, wait));
        }
        let mut inside = Inside { machine, cx, state: &mut state.memory };
        match event {
            Event::Copy { transfer, has_core: false } => inside.take_core(transfer),
            Event::Copy { transfer, has_core: true } => inside.share_memory(Some(transfer)),
            Event::Copied { transfer } => return Some((transfer.receipt, Stint::unhindered(transfer.flow))),
            Event::CopyDue => inside.share_memory(None),
            _ => unreachable!("an event for a switch"),
        }
        None
    }

    #[inline]
    fn step<E: ReplayEvent<Event>>(
        &self,
        machine: &Machine,
        scratch: &mut Scratch,
        cx: &mut Context<E>,
        state: &mut StateWords,
        events: impl Iterator<Item = Event>,
    ) -> Result<(), Fault> {
        let state = part_of_mut::<SwitchState>(state);
        if state.ports.is_empty() {
            state.id = self.fabric.switch_at(cx.lp());
            state.first_port = self.fabric.first_port(state.id);
            state.ports = cx.arena.alloc_lasting(self.fabric.switching.ports(state.id), |_| Port::zeroed());
        }
        let (id, random) = (state.id, Rng::with_seed(machine.parameters.salt ^ u64::from(state.id) << 40 ^ cx.now()));
        Switch { network: self, machine, scratch, cx, state, id, random }.step(events)
    }

    #[inline(always)]
    fn prefetch(&self, round: u8, state: &StateWords, memory: &Memory, event: Option<&Event>) {
        if let Some(event) = event {
            part_of::<SwitchState>(state).prefetch(round, memory, event);
        }
    }

    #[inline]
    fn prefetch_at_host(&self, round: u8, words: &HostWords, memory: &Memory, event: &Event) -> Option<u32> {
        let Event::Landed { name, .. } = *event else { return None };
        bytemuck::cast_ref::<HostWords, HostState>(words).prefetch(round, memory, name);
        Some(name.to)
    }

    #[inline]
    fn volume(&self, machine: &Machine, (from, to, payload): (u32, u32, u64)) -> f64 {
        match self.terminals(machine, from, to) {
            Some(_) => self.volume_between_hosts(machine, payload),
            None => payload.saturating_add(machine.parameters.envelope) as f64,
        }
    }

    #[inline]
    fn alone(
        &self,
        machine: &Machine,
        scratch: &mut Scratch,
        (from, Stint { flow, route_code, link, .. }, volume): (u32, Stint, f64),
        (since, now): (Time, Time),
    ) -> Option<Alone> {
        let Some([from, to]) = self.terminals(machine, from, flow.to) else {
            let rate = memory::core_of(machine, flow.to, route_code).1;
            return Some(Alone { detour: 0, rate, is_windowed: false });
        };
        let path = scratch.paths.between(self, machine, from, to);
        let rate = match self.links_vary {
            true => scratch.paths.mean_rate(self, machine, [from, to], since..now).unwrap_or(path.rate),
            false => path.rate,
        };
        // What delays a message that has waited in no queue is the length of its way.
        let beyond = (now - since).saturating_sub(crate::duration(volume / rate));
        Some(Alone { detour: if link == LinkNumber::NONE { beyond } else { 0 }, rate, is_windowed: false })
    }

    /// Packets that leave the fixed route are counted as if they had kept to it.
    fn traffic(
        &self,
        machine: &Machine,
        scratch: &mut Scratch,
        (from, stint, volume): (u32, Stint, f64),
        _: Time,
        mut add: impl FnMut(u32, f64),
    ) {
        match self.terminals(machine, from, stint.flow.to) {
            Some([from, to]) => {
                let (hops, _) = scratch.paths.hops(self, machine, from, to);
                hops.chunk_by(|a, b| a.class == b.class)
                    .for_each(|alike| add(alike[0].class, alike.len() as f64 * volume));
            }
            None if stint.route_code == RouteCode::USUAL => {}
            None => add(MEMORY_CLASS, volume * stint.route_code.copies()),
        }
    }

    fn carried(&self, _: &Machine, (lp, state, memory): (LpId, &StateWords, &Memory), mut add: impl FnMut(Hop, f64)) {
        let (id, state) = (self.fabric.switch_at(lp), part_of::<SwitchState>(state));
        for (port, used) in (0..).zip(state.ports.iter().map(|at| &memory[at])).filter(|port| port.1.carried > 0.0) {
            self.fabric.hop(id, Exit { port, class: used.class, next: 0 }).inspect(|&hop| add(hop, used.carried));
        }
        for (terminal, source) in state.records.all::<Source>(memory).filter(|source| source.1.carried > 0.0) {
            self.fabric.switching.link_from(terminal).inspect(|&hop| add(hop, source.carried));
        }
    }

    fn carried_in_host(&self, words: &HostWords, memory: &Memory) -> f64 {
        bytemuck::cast_ref::<HostWords, HostState>(words).memory.non_null().map_or(0.0, |at| memory[at].carried)
    }

    fn queueing(&self, (_, state, memory): (LpId, &StateWords, &Memory), end: Time) -> Queueing {
        let &SwitchState { id, ports, records, waited, detoured, .. } = part_of(state);
        let stall = |(port, Stall { total, since, pauses })| {
            let hop = self.fabric.hop(id, Exit { port, class: memory[ports.at(port)].class, next: 0 })?;
            Some((hop, total + if pauses > 0 { end.saturating_sub(since) } else { 0 }))
        };
        let stalls = records.all::<Stall>(memory).filter_map(stall).collect();
        let packets = records.all::<Source>(memory).map(|(_, source)| source.sent).sum();
        Queueing { packets, detoured, waited: waited as u128, stalls }
    }
}
