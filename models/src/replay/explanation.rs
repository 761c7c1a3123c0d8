//! Adds up the accounts of all hosts and of the network.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use network::Network;
use pdes_core::state::Memory;
use pdes_core::time::{self, SECOND, Time};
use pdes_core::{Outcome, Processes};
use serde::{Deserialize, Serialize};
use traces::Programs;

use super::link_use::{LinkSums, Queued};
use super::path::{Traced, drawn};
use super::{Ending, Replay, Role, Scope, State};
use crate::explain::path::Entry;
use crate::explain::traffic::{BINS, Bins, shift_for};
use crate::explain::{
    Accounts, Arrow, BusyHost, Call, Cause, Chain, Explanation, Findings, MOST_OUTLIERS, Matrix, PathLink, RankAccount,
    Seconds, Segment, Share, TracedPath,
};
use crate::host::{HostState, Rank, RankDetails, RankNotes};

/// Picoseconds, by call and cause.
type Calls = [[u128; Cause::COUNT]; Call::COUNT];

/// The end of the chain that leads to a rank's end.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Finish {
    time: Time,
    rank: u32,
    /// When the rank's job starts.
    start: Time,
    chain: Chain,
}

/// The totals of some ranks.
#[derive(Default, Serialize, Deserialize)]
struct Totals {
    ranks: u32,
    calls: Calls,
    before_start: u128,
    computing: u128,
    /// For each of the few hosts that compute most, the time and the number of its busiest rank.
    busiest: Vec<(Reverse<Time>, u32)>,
}

impl Totals {
    fn add(&mut self, other: &Totals) {
        self.ranks += other.ranks;
        self.calls.as_flattened_mut().iter_mut().zip(other.calls.as_flattened()).for_each(|(sum, more)| *sum += more);
        self.before_start += other.before_start;
        self.computing += other.computing;
        other.busiest.iter().for_each(|&host| self.rank_host(host));
    }

    fn rank_host(&mut self, host: (Reverse<Time>, u32)) {
        self.busiest.insert(self.busiest.partition_point(|&other| other < host), host);
        self.busiest.truncate(MOST_OUTLIERS + 1);
    }

    /// In seconds.
    fn mean(&self, sum: u128) -> f64 {
        sum as f64 / SECOND as f64 / f64::from(self.ranks.max(1))
    }

    /// The mean rank's time in each call that took any, the longest first.
    fn by_call(&self) -> Vec<(String, Seconds)> {
        let named =
            |(call, sums): (u8, [u128; Cause::COUNT])| (Call(call).name().into(), sums.map(|sum| self.mean(sum)));
        let mut calls: Vec<(String, Seconds)> =
            (0..).zip(self.calls).filter(|call| call.1 != [0; Cause::COUNT]).map(named).collect();
        calls.sort_by(|a, b| b.1.iter().sum::<f64>().total_cmp(&a.1.iter().sum()));
        calls
    }

    fn mean_rank(&self) -> Seconds {
        Cause::ALL.map(|cause| match cause {
            Cause::BeforeStart => self.mean(self.before_start),
            _ => self.mean(self.calls.iter().map(|sums| sums[cause as usize]).sum()),
        })
    }
}

/// What one process contributes, in a size that does not grow with its LPs. All sums are whole numbers, so they do not
/// depend on the layout.
#[derive(Default, Serialize, Deserialize)]
struct Part {
    all_jobs: Totals,
    /// The job that ends last. Its calls include those of other jobs on the same hosts.
    last_job: Totals,
    timelines: Vec<(u32, Vec<Segment>)>,
    arrows: Vec<Arrow>,
    matrix: BTreeMap<(u32, u32), u64>,
    by_class: BTreeMap<u32, Vec<u64>>,
    links: LinkSums,
    queued: Queued,
}

impl Part {
    fn add(&mut self, other: Part) {
        self.all_jobs.add(&other.all_jobs);
        self.last_job.add(&other.last_job);
        self.timelines.extend(other.timelines);
        self.arrows.extend(other.arrows);
        other.matrix.into_iter().for_each(|(cell, bytes)| add(self.matrix.entry(cell).or_default(), bytes));
        other.by_class.into_iter().for_each(|(class, bytes)| add_bins(&mut self.by_class, class, &bytes));
        self.links.add(other.links);
        self.queued.add(other.queued);
    }
}

impl<P: Programs, N: Network> Replay<'_, P, N> {
    /// `None` unless the parameters ask for it. `time` is that of the results. Every process must call it. The `outcome`
    /// is freed on the way, which makes room for the details.
    pub fn explanation(
        &self,
        outcome: Outcome<State>,
        processes: &dyn Processes,
        scope: &Scope,
        time: Time,
    ) -> Option<Explanation> {
        let accounts = self.machine.parameters.accounts;
        if accounts == Accounts::None {
            return None;
        }
        let origin = self.machine.parameters.init;
        let end = origin + time;
        let later = |last: &mut Option<Finish>, other| *last = latest(last.iter().copied().chain(other));
        let last = processes.reduce(latest(self.finishes(&outcome, scope)), later).unwrap_or_default();
        let (mut part, mut ranks) = self.accounts(&outcome, scope, (scope.job_of)(last.rank), end);
        let traced = match accounts {
            Accounts::Details => self.trace(self.logs(&outcome, scope), processes, last.rank, (last.start, end)),
            _ => Traced::default(),
        };
        let wanted = Vec::from_iter(traced.links.iter().map(|link| link.0).chain([last.chain.trail.link]));
        let mut links = Vec::new();
        self.carried(&outcome, |hop, bytes| {
            let link = part.links.count(self.machine, (hop, bytes), origin..end, &wanted);
            links.extend((accounts == Accounts::Details).then_some(link));
        });
        drop(outcome);
        let mut all = processes.reduce(part, Part::add);
        all.timelines.extend(traced.timelines);
        all.arrows.extend(traced.arrows);
        all.timelines.sort_unstable_by_key(|timeline| timeline.0);
        ranks.sort_unstable_by_key(|account| account.rank);

        let ranks_per_bin = self.machine.ranks_per_bin();
        let bins = if accounts == Accounts::Details { self.machine.mapping.ranks().div_ceil(ranks_per_bin) } else { 0 };
        let cell = |index| all.matrix.get(&(index / bins, index % bins)).copied().unwrap_or(0);
        let matrix = Matrix { ranks_per_bin, bins, bytes: (0..bins * bins).map(cell).collect() };
        let (critical_path, trail) = (last.chain.split(last.start, time), last.chain.trail);
        let classes = all.links.classes(self.machine, &all.by_class, (origin, end));
        let mut share = Share { ranks, links: all.links.named(self.machine, links) };
        let Share { ranks, links } = match processes.count() {
            1 if accounts == Accounts::Details => std::mem::take(&mut share),
            _ => Share { ranks: Vec::new(), links: all.links.busiest(self.machine) },
        };
        let wanted = all.links.wanted(self.machine);
        let name_of = |number| {
            let (_, link) = wanted.iter().find(|link| link.0 == number)?;
            Some([link.name(), classes[link.class as usize].name.clone()])
        };
        let on_path = |&(number, time)| name_of(number).map(|[name, class]| PathLink { name, class, time });
        let path = TracedPath { links: traced.links.iter().filter_map(on_path).collect(), ..traced.path };
        let link = name_of(trail.link);
        let busiest_hosts = Vec::from_iter(all.last_job.busiest.iter().map(|&(Reverse(computed), rank)| {
            let name = self.machine.platform.host_name(self.machine.host_of_rank(rank));
            BusyHost { name, rank, seconds: time::to_seconds(computed) }
        }));
        let computing = [all.last_job.mean(all.last_job.computing), busiest_hosts.first().map_or(0.0, |it| it.seconds)];
        let findings = Findings::of_ranks(&critical_path, &all.last_job.by_call(), computing);
        Some(Explanation {
            time,
            mean_rank: all.all_jobs.mean_rank(),
            critical_path,
            findings: Findings { window: trail.in_window(), link, busiest_hosts, ..findings },
            calls: all.all_jobs.by_call(),
            ranks,
            links: links.into_iter().map(|link| link.1).collect(),
            share: (accounts == Accounts::Details && processes.count() > 1).then_some(share),
            classes,
            queues: N::HAS_PACKETS.then(|| self.machine.queues(all.queued, &all.links, time)),
            matrix,
            path: (path.length > 0).then_some(path),
            timelines: all.timelines,
            arrows: drawn(all.arrows, origin),
        })
    }

    /// Each host of this process with its memory, and with the index, state and notes of each of its ranks. Ranks of
    /// background jobs are left out.
    fn foreground_ranks<'o>(
        &self,
        outcome: &'o Outcome<State>,
        scope: &Scope,
    ) -> impl Iterator<Item = (&'o HostState, &'o Memory, impl Iterator<Item = (u32, &'o Rank, RankNotes)>)> {
        outcome.lps().filter(|(lp, ..)| matches!(self.machine.role(*lp), Role::Host(_))).map(|(_, state, memory)| {
            let (host, notes) = (&memory[state.host()], state.rank_notes());
            let notes_at = move |index| if notes.is_empty() { RankNotes::default() } else { memory[notes.at(index)] };
            let ranks = (0..).zip(host.ranks(memory)).filter(|(_, rank)| scope.ending_of(rank.id) != Ending::Never);
            (host, memory, ranks.map(move |(index, rank)| (index, rank, notes_at(index))))
        })
    }

    fn logs(&self, outcome: &Outcome<State>, scope: &Scope) -> Vec<(u32, Vec<Entry>)> {
        let hosts = self.foreground_ranks(outcome, scope);
        let logs = hosts.flat_map(|(host, memory, ranks)| ranks.map(|(_, it, _)| (it.id, host.log(memory, it.id))));
        logs.filter(|log| !log.1.is_empty()).collect()
    }

    fn start_of(&self, rank: &Rank) -> Time {
        time::from_seconds(self.programs.start_time(rank.id))
    }

    fn finishes(&self, outcome: &Outcome<State>, scope: &Scope) -> impl Iterator<Item = Finish> {
        self.foreground_ranks(outcome, scope).flat_map(|host| host.2).map(|(_, rank, notes)| Finish {
            time: rank.account.settled,
            rank: rank.id,
            start: self.start_of(rank),
            chain: Chain { path: rank.account.path, trail: notes.trail },
        })
    }

    fn accounts(
        &self,
        outcome: &Outcome<State>,
        scope: &Scope,
        last_job: usize,
        end: Time,
    ) -> (Part, Vec<RankAccount>) {
        let (mut part, mut accounts, origin) = (Part::default(), Vec::new(), self.machine.parameters.init);
        for (host, memory, ranks) in self.foreground_ranks(outcome, scope) {
            let ledger = &memory[host.ledger];
            let details = ledger.details.non_null().map(|details| &memory[details]);
            let (mut of_host, mut busiest) = (Totals::default(), None);
            for (index, rank, notes) in ranks {
                let start = self.start_of(rank);
                part.all_jobs.ranks += 1;
                of_host.before_start += u128::from(start);
                if (scope.job_of)(rank.id) == last_job {
                    part.last_job.ranks += 1;
                    part.last_job.computing += u128::from(notes.computed);
                    busiest = busiest.into_iter().chain([(Reverse(notes.computed), rank.id)]).min();
                }
                let Some(details) = details else { continue };
                let (own, rank) = (memory[details.ranks.at(index)], rank.id);
                let (split, RankDetails { messages, bytes, .. }) =
                    (own.split(notes.slept, start, host.in_storage(memory, rank)), own);
                accounts.push(RankAccount { rank, host: self.machine.host_of_rank(rank), split, messages, bytes });
                part.timelines.extend(own.timeline.segments(memory, origin, start).map(|segments| (rank, segments)));
                let arrow =
                    |it: Entry| Arrow { start: it.start, end: it.end, from: it.peer, to: rank, is_critical: false };
                part.arrows.extend(host.arrivals(memory, rank).into_iter().map(arrow));
            }
            for (call, sums) in host.calls(memory) {
                for (cause, sum) in Cause::ALL.into_iter().zip(sums) {
                    of_host.calls[usize::from(call.0)][call.refined(cause) as usize] = sum.get();
                }
            }
            // A rank sleeps until its job starts, but that is no call of its program.
            let slept = &mut of_host.calls[usize::from(Call::SLEEP.0)][Cause::Sleep as usize];
            *slept = slept.saturating_sub(of_host.before_start);
            part.all_jobs.add(&of_host);
            if let Some(busiest) = busiest {
                part.last_job.rank_host(busiest);
                part.last_job.add(&of_host);
            }
            let Some(details) = details else { continue };
            for ([from, to, _], bytes) in details.matrix.iter(memory) {
                add(part.matrix.entry((from, to)).or_default(), memory[bytes]);
            }
            for ([class, ..], bins) in details.by_class.iter(memory) {
                // A message that nobody waited for may have ended after the last rank, and widened the bins.
                add_bins(&mut part.by_class, class, &rebinned(&memory[bins], shift_for(end)));
            }
        }
        self.network_lps(outcome).for_each(|lp| part.queued.add(self.network.queueing(lp, end).into()));
        (part, accounts)
    }
}

/// The bytes of `bins`, in bins of this `shift`. Those that lie beyond the last new bin are dropped.
fn rebinned(bins: &Bins, shift: u64) -> Vec<u64> {
    let finer = bins.shift.saturating_sub(shift);
    let wide = bins.widened(shift);
    (0..BINS).map(|bin| wide.bytes[bin >> finer] >> finer).collect()
}

/// The finish that comes last. A tie goes to the lowest rank.
fn latest(finishes: impl Iterator<Item = Finish>) -> Option<Finish> {
    finishes.max_by_key(|finish| (finish.time, Reverse(finish.rank)))
}

fn add(sum: &mut u64, more: u64) {
    *sum = sum.saturating_add(more);
}

fn add_bins(by_class: &mut BTreeMap<u32, Vec<u64>>, class: u32, bytes: &[u64]) {
    let sums = by_class.entry(class).or_insert_with(|| vec![0; BINS]);
    sums.iter_mut().zip(bytes).for_each(|(sum, &more)| add(sum, more));
}
