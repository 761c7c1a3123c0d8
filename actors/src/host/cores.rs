//! Shares a host's cores equally among its *threads*: the jobs of its own actors, and the busy cores of its *guests*, which
//! are the virtual machines that are on it. A guest shares its threads equally among its jobs in turn.

use bytemuck::{Pod, Zeroable};
use modelcheck::machine::Layer;
use models::{FlopClock, Processor};
use network::Network;
use pdes_core::state::{Arena, Heap, HeapItem, Map, Ptr};
use pdes_core::time::NEVER;

use super::Host;
use super::migration::Departure;
use super::tenants::Tenant;
use crate::event::{Note, Ticket};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Cores {
    clock: FlopClock,
    /// By the bits of the clock's reading at which they end. A guest has one here, for the first of its own.
    jobs: Heap<Job>,
    threads: u32,
    /// All but those that stand for guests.
    by_ticket: Map<Ptr<Job>>,
    guests: Map<Ptr<Guest>>,
    pub tenants: Map<Ptr<Tenant>>,
    padding: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Job {
    /// The job of a guest has [`GUEST`] for its actor, and the guest's number for its serial.
    ticket: Ticket,
    position: u32,
}

const GUEST: u32 = u32::MAX;

impl HeapItem for Job {
    fn position(&mut self) -> &mut u32 {
        &mut self.position
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Guest {
    /// Its own clock: what each of its jobs has done since it was last idle.
    done: f64,
    /// The reading of the host's clock at that time.
    since: f64,
    /// The flops of all its jobs since this was last cleared.
    pub computed: f64,
    pub departure: Departure,
    /// By the bits of the `done` at which they end.
    jobs: Heap<Job>,
    /// It is among the host's while there are threads.
    own_job: Ptr<Job>,
    threads: u32,
    pub is_running: u32,
}

fn key(Ticket { actor, serial }: Ticket) -> [u32; 3] {
    [actor, serial, 0]
}

impl Cores {
    fn start(&mut self, arena: &mut Arena, ticket: Ticket) -> Ptr<Job> {
        let job = arena.alloc(Job { ticket, position: 0 });
        self.by_ticket.insert(arena, key(ticket), job);
        job
    }

    /// Of a job that is in no heap.
    fn forget(&mut self, arena: &mut Arena, job: Ptr<Job>) -> Ticket {
        let ticket = arena[job].ticket;
        self.by_ticket.remove(arena, key(ticket));
        arena.free(job);
        ticket
    }

    /// Takes all jobs from a guest, and gives the flops that each has left.
    pub fn evict(&mut self, arena: &mut Arena, guest: &mut Guest) -> Vec<(Ticket, f64)> {
        let next = || {
            let (end, job) = guest.jobs.first(arena)?;
            guest.jobs.remove(arena, 0);
            Some((self.forget(arena, job), (f64::from_bits(end) - guest.done).max(0.0)))
        };
        std::iter::from_fn(next).collect()
    }
}

impl<L: Layer, N: Network> Host<'_, L, N> {
    pub(super) fn cores(&mut self) -> Ptr<Cores> {
        if self.state.cores.is_null() {
            self.state.cores = self.cx.arena.alloc(Cores::zeroed());
        }
        self.state.cores
    }

    /// Lets `change` work on the cores as they are now, and sets the timer for the next job's end.
    fn change_cores<T>(&mut self, change: impl FnOnce(&mut Self, &mut Cores) -> T) -> T {
        let (platform, at) = (self.machine.platform, self.cores());
        let processor = Processor::of(platform, platform.kind_of(self.machine.mapping.host(self.number())));
        let mut cores = self.cx.arena[at];
        cores.clock.advance(processor, cores.threads, self.cx.now());
        let result = change(self, &mut cores);
        let next = cores.jobs.first(&self.cx.arena).map(|(end, _)| f64::from_bits(end));
        let end = next.map_or(NEVER, |end| self.cx.after(cores.clock.time_to(processor, cores.threads, end)));
        self.cx.set_timer(end);
        self.cx.arena[at] = cores;
        result
    }

    /// Lets `change` work on a guest as it is now.
    pub(super) fn change_guest<T>(
        &mut self,
        vm: u32,
        change: impl FnOnce(&mut Arena, &mut Cores, &mut Guest) -> T,
    ) -> T {
        self.change_cores(|host, cores| host.with_guest(cores, vm, change))
    }

    fn with_guest<T>(
        &mut self,
        cores: &mut Cores,
        vm: u32,
        change: impl FnOnce(&mut Arena, &mut Cores, &mut Guest) -> T,
    ) -> T {
        let (plan, host) = (&self.play.actors.vms[vm as usize], self.machine.mapping.host(self.number()));
        let arena = &mut self.cx.arena;
        let at = cores.guests.get(arena, [vm, 0, 0]).unwrap_or_else(|| {
            let own_job = arena.alloc(Job { ticket: Ticket { actor: GUEST, serial: vm }, position: 0 });
            let at = arena.alloc(Guest { own_job, is_running: (plan.host == host).into(), ..Guest::zeroed() });
            cores.guests.insert(arena, [vm, 0, 0], at);
            at
        });
        let mut guest = arena[at];
        if guest.threads > 0 {
            let flops = (cores.clock.done - guest.since) * f64::from(guest.threads);
            (guest.done, guest.computed) = (guest.done + flops / f64::from(guest.jobs.len()), guest.computed + flops);
            cores.jobs.remove(arena, arena[guest.own_job].position);
            cores.threads -= guest.threads;
        }
        let result = change(arena, cores, &mut guest);
        (guest.since, guest.threads) = (cores.clock.done, guest.is_running * guest.jobs.len().min(plan.cores));
        match guest.jobs.first(arena) {
            None => guest.done = 0.0,
            Some(_) if guest.threads == 0 => {}
            Some((end, _)) => {
                let left = (f64::from_bits(end) - guest.done).max(0.0) * f64::from(guest.jobs.len());
                cores.jobs.push(arena, (guest.since + left / f64::from(guest.threads)).to_bits(), guest.own_job);
                cores.threads += guest.threads;
            }
        }
        arena[at] = guest;
        result
    }

    /// Starts a job, or with `None` gives it up if it has not ended.
    pub(super) fn compute(&mut self, ticket: Ticket, flops: Option<f64>) {
        let change = |arena: &mut Arena, cores: &mut Cores, jobs: &mut Heap<Job>, done: f64| {
            if let Some(flops) = flops {
                let job = cores.start(arena, ticket);
                jobs.push(arena, (done + flops).to_bits(), job);
            } else if let Some(job) = cores.by_ticket.get(arena, key(ticket)) {
                jobs.remove(arena, arena[job].position);
                cores.forget(arena, job);
            }
        };
        match self.play.seating.vm_of(ticket.actor) {
            Some(vm) => self.change_guest(vm, |arena, cores, guest| change(arena, cores, &mut guest.jobs, guest.done)),
            None => self.change_cores(|host, cores| {
                let (mut jobs, done) = (cores.jobs, cores.clock.done);
                change(&mut host.cx.arena, cores, &mut jobs, done);
                (cores.threads, cores.jobs) = (cores.threads + jobs.len() - cores.jobs.len(), jobs);
            }),
        }
    }

    /// The first job has ended, whatever rounding says, and so have those that end with it.
    pub(super) fn end_computing(&mut self) {
        let mut ended = Vec::new();
        self.change_cores(|host, cores| {
            let reading = cores.clock.done.to_bits().max(cores.jobs.at(&host.cx.arena, 0).0);
            while let Some((_, job)) = cores.jobs.first(&host.cx.arena).filter(|&(end, _)| end <= reading) {
                let Ticket { actor: GUEST, serial: vm } = host.cx.arena[job].ticket else {
                    cores.jobs.remove(&mut host.cx.arena, 0);
                    cores.threads -= 1;
                    ended.push(cores.forget(&mut host.cx.arena, job));
                    continue;
                };
                host.with_guest(cores, vm, |arena, cores, guest| {
                    let reading = guest.done.to_bits().max(guest.jobs.at(arena, 0).0);
                    while let Some(job) = guest.jobs.pop_up_to(arena, reading) {
                        ended.push(cores.forget(arena, job));
                    }
                });
            }
        });
        ended.into_iter().for_each(|ticket| self.tell(ticket.actor, Note::Alarm(ticket)));
    }
}
