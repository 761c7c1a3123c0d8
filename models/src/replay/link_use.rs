//! How busy the links were, one by one and by class, and what waited for them.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;
use std::ops::Range;

use bytemuck::Zeroable;
use network::{LinkNumber, MEMORY_CLASS, Queueing};
use pdes_core::time::{self, Time};
use serde::{Deserialize, Serialize};
use topologies::Hop;

use crate::Machine;
use crate::explain::traffic::{Bins, shift_for};
use crate::explain::{Accounts, BUSIEST_LINKS, ClassUse, LinkUse, Queues, StalledLink, busiest_first};

/// The number of intervals in [`ClassUse::over_time`].
const PARTS: u32 = 64;

/// The [`Queueing`] of some LPs, in a size that does not grow with their number.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Queued {
    packets: u64,
    detoured: u64,
    waited: u128,
    stalled_links: u64,
    /// The longest stalls, each with its link's block, number and class.
    stalls: Vec<(Reverse<Time>, [u32; 3])>,
}

impl From<Queueing> for Queued {
    fn from(Queueing { packets, detoured, waited, stalls }: Queueing) -> Queued {
        let stalls =
            Vec::from_iter(stalls.iter().map(|&(hop, time)| (Reverse(time), [hop.block, hop.link, hop.class])));
        Queued { packets, detoured, waited, stalled_links: stalls.len() as u64, stalls }
    }
}

impl Queued {
    pub fn add(&mut self, other: Queued) {
        self.packets += other.packets;
        self.detoured += other.detoured;
        self.waited = self.waited.saturating_add(other.waited);
        self.stalled_links += other.stalled_links;
        self.stalls.extend(other.stalls);
        self.stalls.sort_unstable();
        self.stalls.truncate(BUSIEST_LINKS);
    }
}

impl Machine {
    /// The figures of a run that took `time`.
    pub(super) fn queues(&self, queued: Queued, sums: &LinkSums, time: Time) -> Queues {
        let Queued { packets, detoured, waited, stalled_links, stalls } = queued;
        let stalls = stalls.iter().map(|&(Reverse(stall), [block, link, class])| (Hop { block, link, class }, stall));
        let names = self.platform.link_names(stalls.clone().map(|stall| stall.0), |class| sums.is_alone(class));
        let named = |(hop, stall): (Hop, Time)| {
            let (ends, cable) = names[&hop].clone();
            StalledLink {
                name: LinkUse { ends, cable, class: 0, bytes: 0.0, utilisation: 0.0 }.name(),
                class: self.platform.network.classes()[hop.class as usize].name.clone(),
                // Packets that nobody waits for can stall a link beyond the end.
                stalled_share: stall.min(time) as f64 / time.max(1) as f64,
            }
        };
        Queues {
            packets,
            mean_wait_s: waited as f64 / time::SECOND as f64 / packets.max(1) as f64,
            detour_share: detoured as f64 / packets.max(1) as f64,
            stalled_links,
            most_stalled: stalls.map(named).collect(),
        }
    }
}

/// A link that has carried anything.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Used {
    /// Its block and its number there.
    place: [u32; 2],
    class: u32,
    bytes: f64,
    utilisation: f64,
}

impl Used {
    fn order(&self, other: &Used) -> Ordering {
        busiest_first((self.utilisation, self.place), (other.utilisation, other.place))
    }

    fn hop(&self) -> Hop {
        Hop { block: self.place[0], link: self.place[1], class: self.class }
    }
}

/// Bytes and utilisations are added as whole numbers of these parts.
const PARTS_OF_BYTE: f64 = (1u64 << 32) as f64;
const PARTS_OF_ONE: f64 = (1u128 << 90) as f64;

#[derive(Serialize, Deserialize)]
struct ClassSums {
    /// The place of its first link, by which the classes are listed.
    first: [u32; 2],
    links: u64,
    bytes: u128,
    capacity: u128,
    utilisation: u128,
    peak: f64,
}

/// What some links have carried, in a size that does not grow with their number.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct LinkSums {
    classes: BTreeMap<u32, ClassSums>,
    busiest: Vec<Used>,
    wanted: Vec<(LinkNumber, Used)>,
}

impl LinkSums {
    /// Adds a link that has carried so many bytes during `span`, and keeps it if it is `wanted`.
    pub fn count(
        &mut self,
        machine: &Machine,
        (hop, bytes): (Hop, f64),
        span: Range<Time>,
        wanted: &[LinkNumber],
    ) -> Used {
        let capacity = match machine.for_network().parameters.memory.filter(|_| hop.class == MEMORY_CLASS) {
            Some(memory) => memory.bandwidth * time::to_seconds(span.end - span.start).max(1e-12),
            None => machine.platform.capacity(hop, span),
        };
        // A message that was under way at the end counts whole.
        let (place, peak) = ([hop.block, hop.link], (bytes / capacity).min(1.0));
        let link = Used { place, class: hop.class, bytes, utilisation: peak };
        let [bytes, capacity] = [bytes, capacity].map(|bytes| (bytes * PARTS_OF_BYTE) as u128);
        let utilisation = (peak * PARTS_OF_ONE) as u128;
        self.add_class(hop.class, ClassSums { first: place, links: 1, bytes, capacity, utilisation, peak });
        self.rank(link);
        let number = LinkNumber::of(&machine.platform.network, hop.block, hop.link);
        if wanted.contains(&number) {
            self.wanted.push((number, link));
        }
        link
    }

    pub fn add(&mut self, other: LinkSums) {
        other.classes.into_iter().for_each(|(class, sums)| self.add_class(class, sums));
        other.busiest.into_iter().for_each(|link| self.rank(link));
        self.wanted.extend(other.wanted);
    }

    fn add_class(&mut self, class: u32, more: ClassSums) {
        let Some(sums) = self.classes.get_mut(&class) else {
            self.classes.insert(class, more);
            return;
        };
        (sums.first, sums.peak) = (sums.first.min(more.first), sums.peak.max(more.peak));
        sums.links += more.links;
        sums.bytes = sums.bytes.saturating_add(more.bytes);
        sums.capacity = sums.capacity.saturating_add(more.capacity);
        sums.utilisation += more.utilisation;
    }

    fn rank(&mut self, link: Used) {
        if self.busiest.get(BUSIEST_LINKS - 1).is_none_or(|last| link.order(last).is_lt()) {
            self.busiest.insert(self.busiest.partition_point(|other| other.order(&link).is_lt()), link);
            self.busiest.truncate(BUSIEST_LINKS);
        }
    }

    fn is_alone(&self, class: u32) -> bool {
        self.classes.get(&class).is_some_and(|sums| sums.links == 1)
    }

    fn listed(&self) -> Vec<u32> {
        let mut classes = Vec::from_iter(self.classes.keys().copied());
        classes.sort_by_cached_key(|class| self.classes[class].first);
        classes
    }

    /// The use of each class. `binned` has each class's bytes over time.
    pub fn classes(&self, machine: &Machine, binned: &BTreeMap<u32, Vec<u64>>, span: (Time, Time)) -> Vec<ClassUse> {
        let over_time = |class, capacity: f64| {
            let mut bins = Bins { shift: shift_for(span.1), ..Bins::zeroed() };
            binned.get(&class).inspect(|bytes| bins.bytes.copy_from_slice(bytes));
            let of_part = |bytes: f64| (bytes * f64::from(PARTS) / capacity.max(f64::MIN_POSITIVE)).min(1.0);
            bins.resampled(span, PARTS).into_iter().map(of_part).collect()
        };
        let class_use = |class| {
            let (sums, own) = (&self.classes[&class], machine.platform.network.classes().get(class as usize));
            ClassUse {
                name: own.map_or("memory", |class| &class.name).into(),
                links_used: sums.links,
                bytes: sums.bytes as f64 / PARTS_OF_BYTE,
                mean_utilisation: (sums.utilisation / u128::from(sums.links)) as f64 / PARTS_OF_ONE,
                peak_utilisation: sums.peak,
                over_time: match machine.parameters.accounts {
                    Accounts::Details => over_time(class, sums.capacity as f64 / PARTS_OF_BYTE),
                    _ => Vec::new(),
                },
            }
        };
        self.listed().into_iter().map(class_use).collect()
    }

    pub fn busiest(&self, machine: &Machine) -> Vec<([u32; 2], LinkUse)> {
        self.named(machine, self.busiest.clone())
    }

    /// Those of the wanted links that have carried anything.
    pub fn wanted(&self, machine: &Machine) -> Vec<(LinkNumber, LinkUse)> {
        let number = |place| self.wanted.iter().find(|it| it.1.place == place).expect("it is one of them").0;
        let named = self.named(machine, self.wanted.iter().map(|it| it.1).collect());
        named.into_iter().map(|(place, link)| (number(place), link)).collect()
    }

    /// Some of the links that were counted, the busiest first, each with its place.
    pub fn named(&self, machine: &Machine, mut links: Vec<Used>) -> Vec<([u32; 2], LinkUse)> {
        links.sort_unstable_by(Used::order);
        let (platform, indices) = (&machine.platform, BTreeMap::from_iter(self.listed().into_iter().zip(0..)));
        let hops = links.iter().map(Used::hop).filter(|hop| hop.class != MEMORY_CLASS);
        let mut names = platform.link_names(hops, |class| self.is_alone(class));
        let named = |link @ Used { place, class, bytes, utilisation }| {
            let memory = || {
                format!("memory of {}", platform.host_name(machine.for_network().host_of_memory(place[0], place[1])))
            };
            let (ends, cable) = names.remove(&link.hop()).unwrap_or_else(|| ([memory(), String::new()], 0));
            (place, LinkUse { ends, cable, class: indices[&class], bytes, utilisation })
        };
        links.into_iter().map(named).collect()
    }
}
