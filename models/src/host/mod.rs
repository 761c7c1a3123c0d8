//! A host's LP: its ranks, their matching, and the cores that they share.

mod collective;
mod cores;
mod details;
mod device;
mod files;
mod flights;
mod handovers;
mod latencies;
mod ledger;
mod letters;
mod live;
mod locks;
mod log;
pub mod matching;
mod memory;
mod open_loop;
mod protocol;
mod rank;
mod records;
mod requests;
mod signals;
mod stints;
mod sum;
mod tasks;
#[cfg(test)]
mod tests;
mod training;
mod upgrade;

use bytemuck::{Pod, Zeroable};
use network::{FlowId, HostWords, LinkNumber, Network, RouteCode, Stint, Token};
use pdes_core::state::{Array, Heap, Map, Memory, Ptr};
use pdes_core::time::{self, NEVER, Time};
use pdes_core::{Context, Fault};
use traces::{Pattern, Programs};

use crate::collectives::Transfer;
use crate::event::Event;
use crate::explain::Accounts;
use crate::{Machine, Processor};
use collective::Schedule;
use cores::Cores;
use details::Details;
pub use details::RankDetails;
use flights::{Course, Flights};
pub use handovers::SIZE_BITS;
#[cfg(test)]
pub use latencies::Counted;
pub use latencies::Histogram;
use ledger::Ledger;
pub use ledger::{Notes, RankNotes};
use log::Ends;
use matching::Matcher;
pub use matching::is_collective;
pub use rank::Rank;
use rank::{Activity, Progress, Slot};
use tasks::Tasks;

/// The units in which a replay's progress is counted.
pub const OPERATION_WORK: u64 = 1;
pub const MESSAGE_WORK: u64 = 16;

// Every step copies both in and out, and a larger copy would be a call.
const _: () = assert!(size_of::<HostState>() <= 128 && size_of::<Rank>() <= 128);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct HostState {
    /// Messages that its ranks have sent, and their payload.
    pub messages: u64,
    pub bytes: u64,
    ranks: Array<Rank>,
    pub matcher: Matcher,
    /// Ranks that go on at their clock.
    sleepers: Heap<Rank>,
    /// By rank and serial: early flows that have ended, or else the receives that wait for them. It also holds the
    /// host's [`records`].
    early: Map<Token>,
    /// Likewise: what collecting them will cost, in picoseconds, if anything.
    overheads: Map<f32>,
    /// Non-blocking collectives, by rank and number. Null before the first.
    background: Ptr<Map<Ptr<Schedule>>>,
    /// Null if every rank computes on its own clock.
    cores: Ptr<Cores>,
    /// Its kind among the hosts of the platform.
    pub kind: u32,
    /// Null unless the run is explained.
    pub ledger: Ptr<Ledger>,
    flights: Flights,
}

impl HostState {
    pub fn start<N: Copy>(
        machine: &Machine,
        programs: &impl Programs,
        host: u32,
        cx: &mut Context<Event<N>>,
    ) -> HostState {
        let Machine { platform, mapping, parameters, .. } = machine;
        let ranks = cx.arena.alloc_lasting(machine.ranks_on(host), |_| Rank::zeroed());
        for index in 0..ranks.len() {
            let id = mapping.rank_at(host, index);
            let slots = cx.arena.alloc_lasting(programs.slots(id), |_| Slot::PENDING);
            cx.arena[ranks.at(index)] = Rank::new(id, slots, parameters.init, programs.is_background(id));
            if let Some((graph, _)) = programs.graph(id) {
                let start = parameters.init.saturating_add(time::from_seconds(programs.start_time(id)));
                let tasks = Tasks::new(graph, start, &mut cx.arena);
                let tasks = cx.arena.alloc(tasks);
                cx.arena[ranks.at(index)].become_graph(tasks);
            }
        }
        cx.send(cx.lp(), parameters.init, Event::Begin);
        let kind = platform.kind_of(machine.host(host));
        let details = &platform.details()[kind as usize];
        if let Some(off) = details.state.as_ref().and_then(|state| state.first_zero()).filter(|&off| off != NEVER) {
            cx.send(cx.lp(), off, Event::Fail);
        }
        let shared = ranks.len() > platform.kind(kind).cores || details.speed.is_some() || parameters.energy;
        let cores = if shared { cx.arena.alloc(Cores::zeroed()) } else { Ptr::NULL };
        let details = (parameters.accounts == Accounts::Details).then(|| Details::of(machine, host, &mut cx.arena));
        let ledger = Ledger::new(details.unwrap_or(Ptr::NULL));
        let ledger = if parameters.accounts == Accounts::None { Ptr::NULL } else { cx.arena.alloc(ledger) };
        HostState { ranks, cores, kind, ledger, ..HostState::zeroed() }
    }

    /// Loads what a step will need.
    #[inline]
    pub fn prefetch<N: Copy>(
        &self,
        round: u8,
        machine: &Machine,
        (memory, notes): (&Memory, Array<RankNotes>),
        event: Option<&Event<N>>,
    ) {
        let (rank, flight) = match event.map(|event| event.unbundled(0).0) {
            Some(Event::Posted(envelope)) => {
                if round == 0 {
                    self.matcher.prefetch(memory, &envelope);
                } else {
                    memory[self.ranks.at(machine.mapping.seat(envelope.to).index)].inbox.prefetch(memory);
                }
                (Some(envelope.to), self.flights.next_to_open())
            }
            Some(Event::Done { rank, token, .. } | Event::Held { rank, token, .. }) => (Some(rank), token),
            Some(Event::Plan { flight, .. }) => (None, flight),
            _ => return,
        };
        if let Some(rank) = rank.filter(|_| round == 0) {
            self.prefetch_rank(machine, (memory, notes), rank);
        }
        self.flights.prefetch(round, memory, flight);
    }

    #[inline]
    pub fn prefetch_rank(&self, machine: &Machine, (memory, notes): (&Memory, Array<RankNotes>), rank: u32) {
        if self.ranks.is_empty() {
            return;
        }
        let index = machine.mapping.seat(rank).index;
        memory.prefetch(self.ranks.at(index));
        if !notes.is_empty() {
            memory.prefetch(notes.at(index));
        }
        memory.prefetch(self.ledger);
    }

    /// For how long any rank has computed, and the flops of all; known only if energy is counted.
    pub fn computed(&self, memory: &Memory) -> (Time, f64) {
        self.cores.non_null().map_or((0, 0.0), |cores| (memory[cores].clock.busy, memory[cores].flops))
    }

    /// The rank and the pattern of every unmatched receive.
    pub fn posted(&self, memory: &Memory) -> impl Iterator<Item = (u32, Pattern)> {
        let at_hand = self.ranks(memory).filter_map(|rank| Some((rank.id, rank.inbox.pattern_at_hand(memory)?)));
        at_hand.chain(self.matcher.posted(memory))
    }

    pub fn ranks<'m>(&self, memory: &'m Memory) -> impl Iterator<Item = &'m Rank> + use<'m> {
        self.ranks.iter().map(|rank| &memory[rank])
    }
}

/// A worker's buffers and caches, with those of its network.
#[derive(Default)]
pub struct Scratch<S> {
    pub(crate) network: S,
    transfers: Vec<Transfer>,
    pub(crate) notes: Notes,
    woken: Vec<Ptr<Rank>>,
    /// Graphs to which something has happened in this step. They go on at its end, when all of that is known.
    stirred: Vec<Ptr<Rank>>,
    /// The tasks of one rank that have just become ready.
    ready: Vec<u32>,
}

/// With `EXPLAINS`, it also keeps its [`Ledger`].
pub struct Host<'a, P, N: Network, const EXPLAINS: bool> {
    pub machine: &'a Machine,
    pub programs: &'a P,
    pub network: &'a N,
    /// The network's part of this LP.
    pub words: &'a mut HostWords,
    pub latencies: &'a mut Histogram,
    pub state: &'a mut HostState,
    /// In the order of the ranks; empty until one has something to note.
    pub rank_notes: &'a mut Array<RankNotes>,
    pub cx: &'a mut Context<Event<N::Event>>,
    pub scratch: &'a mut Scratch<N::Scratch>,
}

impl<P: Programs, N: Network, const EXPLAINS: bool> Host<'_, P, N, EXPLAINS> {
    #[inline]
    pub fn step(&mut self, events: impl Iterator<Item = Event<N::Event>>) -> Result<(), Fault> {
        // A speculative step may have been cut short.
        self.scratch.stirred.clear();
        self.scratch.ready.clear();
        if self.cx.timer_fired() {
            self.wake_ranks()?;
        }
        for event in events {
            let (event, bundled) = if EXPLAINS { event.unbundled(self.cx.now()) } else { (event, None) };
            match event {
                Event::Begin => self.state.ranks.iter().try_for_each(|at| self.resume(at, self.cx.arena[at]))?,
                Event::Posted(mut envelope) => {
                    if let Some(live) = self.programs.live() {
                        let Some(tag) = self.show_arrival(live, envelope)? else { continue };
                        envelope.tag = tag;
                    }
                    let chain = if EXPLAINS { self.scratch.notes.take_chain(bundled) } else { Default::default() };
                    self.visit(envelope.to, Activity::PROBING, |host, rank| {
                        if N::HAS_HANDOVERS {
                            host.deliver(rank, envelope, chain);
                            return Ok(());
                        }
                        host.arrive(rank, envelope, chain)
                    })?;
                }
                Event::Path(path) if EXPLAINS => self.scratch.notes.announced.path = path,
                Event::Trail(trail) if EXPLAINS => self.scratch.notes.announced.trail = trail,
                Event::Fail => self.fail()?,
                Event::Letter(letter) if N::HAS_HANDOVERS => self.end_rendezvous(letter)?,
                _ if N::HAS_HANDOVERS => unreachable!("an event of flows"),
                Event::Plan { flight, times } if EXPLAINS => {
                    let chain = self.scratch.notes.take_chain(bundled);
                    self.note_plan(flight, Course { chain, times });
                }
                Event::Unmatched(envelope) => self.start_unmatched(envelope),
                Event::Letter(letter) => self.open_letter(letter)?,
                Event::Rerouted { flow, .. } if flow.is_unmatched() => {}
                Event::Rerouted { flight, flow, route_code, link, left } if EXPLAINS => {
                    self.note_rerouted(flight, Stint { flow, route_code, link, left });
                }
                Event::Done { rank, token, flow, route_code } | Event::Held { rank, token, flow, route_code, .. } => {
                    let link = if let Event::Held { link, .. } = event { link } else { LinkNumber::NONE };
                    self.end_transfer(rank, token, Stint { flow, route_code, link, left: 0.0 })?;
                }
                Event::Network(event) => {
                    let (machine, scratch) = (&self.machine.for_network(), &mut self.scratch.network);
                    if let Some((receipt, stint)) = self.network.at_host(machine, scratch, (self.cx, self.words), event)
                    {
                        if receipt.sender != Token::NOBODY {
                            self.acknowledge(receipt, stint);
                        }
                        self.end_transfer(stint.flow.to, receipt.receiver, stint)?;
                    }
                }
                _ => unreachable!("an event for accounts that are not kept"),
            }
        }
        (0..self.scratch.stirred.len()).try_for_each(|index| self.run_tasks(self.scratch.stirred[index]))?;
        let arena = &self.cx.arena;
        let waking = self.state.sleepers.first(arena).map_or(NEVER, |first| first.0);
        let computed = self
            .state
            .cores
            .non_null()
            .and_then(|cores| arena[cores].next_end(arena, Processor::of(&self.machine.platform, self.state.kind)));
        let computed = computed.map_or(NEVER, |(since, duration)| self.cx.after(duration - (self.cx.now() - since)));
        self.cx.set_timer(waking.min(computed));
        Ok(())
    }

    /// A transfer to or from `rank` has ended.
    #[inline(always)]
    fn end_transfer(&mut self, rank: u32, token: Token, stint: Stint) -> Result<(), Fault> {
        if stint.flow.bypasses_matching() {
            if !stint.flow.is_unmatched() {
                return self.end_payload(token, stint);
            }
            self.end_unmatched(rank, token);
            return Ok(());
        }
        let has_flight = stint.flow.serial != FlowId::ACKNOWLEDGED || !self.is_acknowledged(stint.flow.to);
        if EXPLAINS {
            self.scratch.notes.ends = Ends { from: rank, to: stint.flow.to, link: stint.link };
        }
        let token = if EXPLAINS && has_flight { self.note_done(token, stint) } else { token };
        let is_message = stint.route_code != RouteCode::REDUCTION && stint.flow.serial != FlowId::ACKNOWLEDGED;
        let is_received = is_message && rank == stint.flow.to;
        let overhead = self.overhead_at_arrival().filter(|_| is_received).unwrap_or(0);
        self.visit(rank, Activity::WAITING, |host, rank| {
            if is_received {
                host.progressed(rank, MESSAGE_WORK);
            }
            host.complete(rank, token, overhead)
        })
    }

    #[inline]
    fn progressed(&mut self, rank: &Rank, work: u64) {
        self.cx.progressed(if rank.is_background == 0 { work } else { 0 });
    }

    /// MPI does not survive the loss of a rank.
    #[cold]
    fn fail(&self) -> Result<(), Fault> {
        let now = self.cx.now();
        let mut lost = self.state.ranks(&self.cx.arena).filter(|rank| rank.finish_time().is_none_or(|end| end > now));
        let Some(first) = lost.next() else { return Ok(()) };
        let (host, more) = (self.machine.platform.host_name(self.machine.host_of_rank(first.id)), lost.count());
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        Err(Fault::Simulated(format!(
            "at {} s, the host `{host}` fails, and the application loses rank {}{more}",
            time::to_seconds(now),
            first.id
        )))
    }

    fn wake_ranks(&mut self) -> Result<(), Fault> {
        let (now, arena, mut woken) = (self.cx.now(), &mut self.cx.arena, std::mem::take(&mut self.scratch.woken));
        if let Some(at) = self.state.cores.non_null() {
            let mut cores = arena[at];
            cores.finish(arena, Processor::of(&self.machine.platform, self.state.kind), now, &mut woken);
            arena[at] = cores;
        }
        woken.extend(std::iter::from_fn(|| self.state.sleepers.pop_up_to(arena, now)));
        woken.drain(..).try_for_each(|at| self.resume(at, self.cx.arena[at]))?;
        self.scratch.woken = woken;
        Ok(())
    }

    /// Applies `change` to a rank, and lets the rank go on if it was paused in the `awaiting` way.
    #[inline]
    fn visit(
        &mut self,
        id: u32,
        awaiting: Activity,
        change: impl FnOnce(&mut Self, &mut Rank) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let at = self.state.ranks.at(self.machine.mapping.seat(id).index);
        let mut rank = self.cx.arena[at];
        change(self, &mut rank)?;
        if rank.activity == awaiting && rank.outstanding == 0 {
            return self.resume(at, rank);
        } else if rank.activity == Activity::IN_TASKS && self.scratch.stirred.last() != Some(&at) {
            self.scratch.stirred.push(at);
        }
        self.cx.arena[at] = rank;
        Ok(())
    }

    /// Runs `rank`, which is in no heap, and stores it at `at`.
    fn resume(&mut self, at: Ptr<Rank>, mut rank: Rank) -> Result<(), Fault> {
        if N::HAS_HANDOVERS || rank.activity == Activity::IN_TASKS {
            *self.cx.arena.field(at, |rank| &mut rank.stage) = rank.stage.min(Rank::HAS_BEGUN);
            self.scratch.stirred.push(at);
            return Ok(());
        }
        let progress = match self.machine.open_job_of(rank.id) {
            Some(job) => self.make_messages(&mut rank, job),
            None => self.run(&mut rank)?,
        };
        rank.activity = if let Progress::Paused(activity) = progress { activity } else { Activity::COMPUTING };
        self.cx.arena[at] = rank;
        let now = self.cx.now();
        if let Progress::Computing(flops) = progress {
            let mut cores = self.cx.arena[self.state.cores];
            cores.start(&mut self.cx.arena, Processor::of(&self.machine.platform, self.state.kind), now, at, flops);
            self.cx.arena[self.state.cores] = cores;
        } else if rank.activity == Activity::SLEEPING {
            let time = self.cx.after(rank.clock - now);
            self.state.sleepers.push(&mut self.cx.arena, time, at);
        }
        Ok(())
    }
}
