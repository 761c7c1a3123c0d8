//! Open-loop jobs on a machine: how often each rank makes a message, where that goes, and when it was made.

use std::collections::BTreeMap;
use std::ops::Range;

use network::{FlowId, Token};
use pdes_core::time::{self, NEVER, SECOND, Time};
use topologies::{Mapping, Platform};
use traces::{Destinations, OpenLoop};

/// Messages are made at multiples of a *tick*, so that the time fits in a token. A token's range is at least this.
const LEAST_RANGE: Time = SECOND;
const TICK_MASK: Time = FlowId::UNMATCHED as Time - 1;
/// Rounding to picoseconds would distort the load of messages that come more often.
const LEAST_GAP: f32 = 10.0;

/// Why an open-loop job cannot run.
#[derive(Debug, thiserror::Error)]
pub enum BadOpenLoop {
    /// Nothing has a bandwidth that the load could be a part of.
    #[error(
        "its load is a part of the bandwidth of a link, so it needs ranks on two hosts or more, with links between"
    )]
    NoLinks,
    /// Its messages follow one another too closely.
    #[error("a rank would make a message every few picoseconds; raise `bytes` or lower `load`")]
    TooOften,
    /// Only whole messages count as accepted, so the figures would be too low. It has the seconds of one.
    #[error("one message takes {} on a link; raise `duration` to ten times that or more", units::duration(*.0))]
    TooShort(f64),
}

/// One copy of an open-loop job.
pub struct OpenJob {
    pub(crate) workload: OpenLoop,
    /// As [`Programs::job_of`](traces::Programs::job_of) gives it.
    pub(crate) number: u32,
    pub(crate) ranks: Range<u32>,
    pub(crate) start: Time,
    /// From the end of its warm-up until it makes no more messages.
    pub(crate) measured: Range<Time>,
    /// A tick is 2 to this power, in picoseconds.
    tick_bits: u32,
    /// For each rank, the mean picoseconds between its messages.
    gaps: Vec<f32>,
    /// For a shift by groups, the ranks of each, and for each rank the group that it sends to.
    groups: Vec<Vec<u32>>,
    next_group: Vec<u32>,
}

impl OpenJob {
    /// The job with this `number`, on `ranks` and from `start` on. In the background it never ends.
    pub fn new(
        (platform, mapping): (&Platform, &Mapping),
        workload: &OpenLoop,
        (number, ranks): (u32, Range<u32>),
        start: Time,
        is_background: bool,
    ) -> Result<OpenJob, BadOpenLoop> {
        let (network, duration) = (&platform.network, time::from_seconds(workload.duration));
        let hosts = Vec::from_iter(ranks.clone().map(|rank| mapping.host(mapping.seat(rank).occupied)));
        let other = *hosts.iter().find(|&&host| host != hosts[0]).ok_or(BadOpenLoop::NoLinks)?;
        if network.unjoined(hosts.iter().copied()).is_some() {
            return Err(BadOpenLoop::NoLinks);
        }
        let mut hops = Vec::new();
        let gap = |(rank, &host): (u32, &u32)| {
            hops.clear();
            network.route(host, if host == other { hosts[0] } else { other }, &mut hops);
            let link = hops.iter().find(|&&hop| network.is_port(hop)).or(hops.first()).ok_or(BadOpenLoop::NoLinks)?;
            // A rank uses only one port.
            let share = f64::from(network.ports().count) / f64::from(mapping.ranks_on(mapping.seat(rank).occupied));
            let bandwidth = network.classes()[link.class as usize].bandwidth;
            let (rate, one_message) = (workload.load * share.min(1.0) * bandwidth, workload.bytes as f64 / bandwidth);
            if !is_background && 10.0 * one_message > workload.duration {
                return Err(BadOpenLoop::TooShort(one_message));
            }
            let gap = (workload.bytes as f64 / rate * SECOND as f64) as f32;
            if gap >= LEAST_GAP { Ok(gap) } else { Err(BadOpenLoop::TooOften) }
        };
        let gaps = ranks.clone().zip(&hosts).map(gap).collect::<Result<_, _>>()?;

        let (groups, mut next_group) = (groups_of(platform, &workload.destinations, &hosts), Vec::new());
        next_group.resize(if groups.is_empty() { 0 } else { hosts.len() }, 0);
        for (next, group) in (1..).zip(&groups) {
            group.iter().for_each(|&rank| next_group[rank as usize] = next % groups.len() as u32);
        }
        let end = if is_background { NEVER } else { start.saturating_add(duration) };
        Ok(OpenJob {
            workload: workload.clone(),
            number,
            ranks,
            start,
            measured: start.saturating_add(time::from_seconds(workload.warmup))..end,
            tick_bits: (duration.max(LEAST_RANGE) / TICK_MASK).ilog2() + 1,
            gaps,
            groups,
            next_group,
        })
    }

    /// The messages that `rank` is expected to make within the workload's duration.
    pub fn messages_of(&self, rank: u32) -> f64 {
        self.workload.duration * SECOND as f64 / f64::from(self.gaps[(rank - self.ranks.start) as usize])
    }

    /// The messages that all its ranks would make in a picosecond, at a load of 1.
    pub(crate) fn full_rate(&self) -> f64 {
        self.gaps.iter().map(|&gap| f64::from(gap).recip()).sum::<f64>() / self.workload.load
    }

    /// The time before a rank's message of this number.
    #[inline]
    pub(crate) fn gap(&self, rank: u32, message: u64) -> Time {
        let own = rank - self.ranks.start;
        (self.workload.gap(own, message) * f64::from(self.gaps[own as usize]) + 0.5) as Time
    }

    #[inline]
    pub(crate) fn receiver(&self, rank: u32, message: u64) -> u32 {
        let (own, ranks) = (rank - self.ranks.start, self.ranks.len() as u32);
        let one_of = |count| self.workload.choice(own, message, count);
        let receiver = match &self.workload.destinations {
            Destinations::Uniform => (own + 1 + one_of(ranks - 1)) % ranks,
            Destinations::NextGroup(_) => {
                let group = &self.groups[self.next_group[own as usize] as usize];
                group[one_of(group.len() as u32) as usize]
            }
            Destinations::Offset(axes) => {
                let along = |(sum, stride): (u32, u32), &[size, offset]: &[u32; 2]| {
                    (sum + (own / stride % size + offset) % size * stride, stride * size)
                };
                axes.iter().fold((0, 1), along).0
            }
            Destinations::Complement => ranks - 1 - own,
        };
        self.ranks.start + receiver
    }

    /// The first tick from `time` on, and its token.
    #[inline]
    pub(crate) fn tick(&self, time: Time) -> (Time, Token) {
        let ticks = (time - self.start).div_ceil(1 << self.tick_bits);
        (self.start.saturating_add(ticks.saturating_mul(1 << self.tick_bits)), Token((ticks & TICK_MASK) as u32))
    }

    /// When a message that has come `now` was made: at the last tick with its token. Only a job in the background can
    /// have more than one such.
    #[inline]
    pub(crate) fn made_at(&self, Token(token): Token, now: Time) -> Time {
        let latest = (now.min(self.measured.end) - self.start) >> self.tick_bits;
        self.start + ((latest - (latest.wrapping_sub(token.into()) & TICK_MASK)) << self.tick_bits)
    }
}

/// The ranks of each group, if messages go by groups. `hosts` has the host of each rank.
fn groups_of(platform: &Platform, destinations: &Destinations, hosts: &[u32]) -> Vec<Vec<u32>> {
    let &Destinations::NextGroup(stated) = destinations else { return Vec::new() };
    let ranks = hosts.len() as u32;
    let by = |group_of: &dyn Fn(u32) -> u32| {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        (0..ranks).for_each(|rank| groups.entry(group_of(rank)).or_default().push(rank));
        Vec::from_iter(groups.into_values())
    };
    let of_platform = platform.network.graph().and_then(|graph| graph.hosts_per_group()).filter(|_| stated.is_none());
    let groups = of_platform.map(|size| by(&|rank| hosts[rank as usize] / size)).filter(|groups| groups.len() > 1);
    groups.unwrap_or_else(|| by(&|rank| rank / stated.unwrap_or(ranks.div_ceil(2))))
}
