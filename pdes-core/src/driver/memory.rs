//! The memory that the run's processes on one machine may use together.

use partition::memory;
use rustix::process::{Resource, getrlimit};
use units::binary_size;

use super::{Allocation, Control, Execution, Request};
use crate::{Failure, MemoryGauge, Processes, Room, Run, agree};

/// Above this part of the budget, the workers speculate very little.
const TIGHT: f64 = 0.8;
/// Above this part, the run saves itself and stops.
const FULL: f64 = 0.95;
/// A step that cannot be undone may go on up to this part of the budget.
const UTMOST: f64 = 1.05;
/// `FULL` and `UTMOST` for a limit on addresses. Passing that aborts the process, and buffers take addresses before they fill.
const FULL_OF_ADDRESSES: f64 = 0.85;
const UTMOST_OF_ADDRESSES: f64 = 0.95;

#[derive(Debug)]
pub struct Budget {
    bytes: u64,
    /// Where the limit comes from, as the end of a phrase such as "the 2 GiB of this machine".
    source: &'static str,
    /// The run's processes on this machine: their numbers, and their ids.
    neighbours: Vec<(usize, u32)>,
    /// The workers of each process.
    threads: usize,
    release: fn(),
}

/// The limits of `ulimit -v` and `ulimit -d`, in bytes.
pub fn address_limits() -> [Option<u64>; 2] {
    [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current)
}

fn least_limit(allocation: &Allocation) -> (u64, &'static str) {
    let limits = [
        (memory::cgroup_limit(), "of its control group"),
        (allocation.memory_per_node, "of its allocation"),
        (memory::installed(), "of this machine"),
    ];
    limits.into_iter().filter_map(|(bytes, source)| Some((bytes?, source))).min().unwrap_or((u64::MAX, ""))
}

/// The bytes that the processes on this machine may use by default.
pub fn memory_limit(allocation: &Allocation) -> u64 {
    address_limits().into_iter().flatten().fold(least_limit(allocation).0, u64::min)
}

/// The most bytes that any one process has had in memory since it started, or 0 if the system does not tell. Every
/// process must call it.
pub fn peak_memory(processes: &dyn Processes) -> u64 {
    processes.reduce(memory::peak().unwrap_or(0), |most, other| *most = other.max(*most))
}

impl Budget {
    /// Every process must call it.
    pub fn of(execution: &Execution, processes: &dyn Processes, threads: usize) -> Budget {
        let (bytes, source) =
            execution.memory.map_or_else(|| least_limit(&execution.allocation), |bytes| (bytes, "of --memory"));
        let all = processes.share(&((processes.machine(), execution.allocation.node.clone()), std::process::id()));
        let beside = all.iter().enumerate().filter(|other| other.1.0 == all[processes.index()].0);
        let neighbours = beside.map(|(process, other)| (process, other.1)).collect();
        Budget { bytes, source, neighbours, threads, release: execution.release_memory }
    }

    pub fn sharers(&self) -> usize {
        self.neighbours.len()
    }

    fn held(&self) -> u64 {
        self.neighbours.iter().filter_map(|neighbour| memory::held_by(neighbour.1)).sum()
    }

    fn room_now(&self) -> Room {
        let held = self.held();
        let left = |part: f64, of_addresses| {
            let bytes = ((self.bytes as f64 * part) as u64).saturating_sub(held);
            bytes.min(addresses_left(of_addresses))
        };
        let (free, utmost) = (left(FULL, FULL_OF_ADDRESSES), left(UTMOST, UTMOST_OF_ADDRESSES));
        Room { free, utmost, workers: (self.sharers() * self.threads) as u64 }
    }

    /// Fails unless each machine has room for what its processes will need `more`, at least. All must call it.
    pub fn admit(&self, processes: &dyn Processes, more: u64) -> Result<(), Failure> {
        let all = processes.share(&more.saturating_add(memory::held_by(std::process::id()).unwrap_or(0)));
        let needed = self.neighbours.iter().fold(0u64, |sum, neighbour| sum.saturating_add(all[neighbour.0]));
        let refusal = || {
            let (needed, total) =
                (binary_size(needed), binary_size(all.iter().fold(0, |sum, &more| more.saturating_add(sum))));
            let part =
                if self.sharers() < all.len() { format!(" on one machine, of {total} on all") } else { String::new() };
            Failure::Input(format!("the model needs at least {needed} of memory{part}; {}", self.advice()))
        };
        let is_short = needed as f64 > self.bytes as f64 * FULL || more >= addresses_left(FULL_OF_ADDRESSES);
        agree(processes, if is_short { Err(refusal()) } else { Ok(()) })
    }

    /// Holds the run back, or asks it to stop, by what is in use now.
    pub fn watch(&self, run: &Run, control: &Control) {
        let part = self.held() as f64 / self.bytes as f64;
        run.hold_back(part > TIGHT);
        if part > FULL && self.room(0).free == 0 {
            control.request(Request::OutOfMemory);
        }
    }

    pub fn advice(&self) -> String {
        let limits = address_limits().into_iter().zip(["-v", "-d"]);
        let limit = limits.filter_map(|(bytes, option)| Some((bytes?, option))).min();
        let addresses = limit.map_or(String::new(), |(bytes, option)| {
            format!(", and `ulimit {option}` gives each process {} of addresses", binary_size(bytes))
        });
        let (bytes, source) = (binary_size(self.bytes), self.source);
        format!("the budget is the {bytes} {source}{addresses}. Use more nodes, or more memory")
    }
}

impl MemoryGauge for Budget {
    fn room(&self, wanted: u64) -> Room {
        Some(self.room_now()).filter(|room| room.free > wanted).unwrap_or_else(|| {
            (self.release)();
            self.room_now()
        })
    }
}

/// The bytes that this process can map before it reaches `part` of a limit on its addresses.
fn addresses_left(part: f64) -> u64 {
    let left = |(kind, limit): (usize, Option<u64>)| {
        Some(((limit? as f64 * part) as u64).saturating_sub(memory::mapped()?[kind]))
    };
    address_limits().into_iter().enumerate().filter_map(left).min().unwrap_or(u64::MAX)
}
