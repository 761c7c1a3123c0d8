//! The wall time that a run would take on processes and threads that are not there.

use std::time::{Duration, Instant};

use partition::Cores;
use serde::Serialize;

use super::execution::Emulation;
use super::review::Review;
use crate::idle_shard::IdleShard;
use crate::layout::{owner_of, split};
use crate::load::Pace;
use crate::queue::Entry;
use crate::timewarp::{Stopwatch, advance_emulated};
use crate::{Fault, Layout, Model, Paused, Progress, Run};

/// Moving LPs copies their bytes about so many times: to cut them out, to encode, to decode and to join them.
const COPIES_IN_A_MOVE: u32 = 4;
/// The collectives that share loads, plan a layout and end a move.
const COLLECTIVES_PER_MOVE: u32 = 12;

/// What an emulation has found. The names are those of the JSON report.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Emulated {
    /// As `PxT`.
    pub emulated_layout: String,
    /// Between processes.
    pub emulated_latency_s: f64,
    /// Out of each process.
    pub emulated_bandwidth_bytes_per_s: f64,
    /// What the event loop would take.
    pub emulated_wall_s: f64,
}

/// Does for all emulated processes what the driver does for a real one.
pub struct Emulator {
    emulation: Emulation,
    /// By process.
    layouts: Vec<Layout>,
    /// Those that each had at the last pause.
    workers: Vec<usize>,
    review: Review,
    /// The emulated time: now, when the layouts came into use, and what it took to get them.
    clock: Duration,
    planned: Duration,
    cost: Duration,
}

impl Emulator {
    pub fn new(emulation: Emulation, loads: &[u64], seams: &[u8]) -> Emulator {
        let (layouts, cost) = Stopwatch::start().time(|| plan(emulation, loads, seams));
        let review = Review::new(layouts.len(), layouts.len(), loads.len());
        Emulator {
            emulation,
            layouts,
            workers: Vec::new(),
            review,
            clock: Duration::ZERO,
            planned: Duration::ZERO,
            cost,
        }
    }

    /// Up to a pause or the end.
    pub fn advance<M: Model>(
        &mut self,
        (model, run): (&M, &Run),
        seams: &[u8],
        from: Option<Paused<M>>,
    ) -> Result<Progress<M>, Fault> {
        let (started, age) = (Instant::now(), self.clock - self.planned);
        self.layouts.iter_mut().for_each(|layout| self.review.schedule(layout, age));
        let (mut progress, stretch) =
            advance_emulated((model, run), (&self.layouts, self.emulation.interconnect), (from, &mut self.workers))?;
        self.clock += stretch.wall;
        let statistics = match &mut progress {
            Progress::Finished(outcome) => &mut outcome.statistics,
            Progress::Paused(paused) => {
                if !paused.lacks_memory && self.review.judge(&stretch.paces, age + stretch.wall, self.cost).is_some() {
                    self.rebalance(paused, &stretch.paces, seams);
                }
                &mut paused.statistics
            }
        };
        statistics.wall += started.elapsed();
        Ok(progress)
    }

    /// Spreads the LPs by the time that they have taken.
    fn rebalance<M: Model>(&mut self, paused: &mut Paused<M>, paces: &[Pace], seams: &[u8]) {
        let lps = Vec::from_iter(paused.idle.iter().flat_map(|part| &part.lps));
        let mut loads = Vec::with_capacity(lps.len());
        for (layout, pace) in self.layouts.iter().zip(paces) {
            let events = lps[loads.len()..][..layout.lps().len()].iter().map(|lp| f64::from(lp.load));
            let scale = pace.busy * f64::from(u32::MAX) / events.clone().sum::<f64>().max(1.0);
            loads.extend(events.map(|events| (events * scale) as u64 + 1));
        }
        let mut stopwatch = Stopwatch::start();
        let (layouts, planning) = stopwatch.time(|| plan(self.emulation, &loads, seams));
        let (old, new) = (&self.layouts[0].processes, &layouts[0].processes);
        if old == new {
            return;
        }
        let pending = paused.idle.iter().map(|part| part.pending.len()).sum::<usize>() / lps.len();
        let mut leaving = vec![0; layouts.len()];
        for (id, lp) in (0..).zip(lps).filter(|&(id, _)| owner_of(old, id) != owner_of(new, id)) {
            leaving[owner_of(old, id)] += lp.memory.bytes() + pending * size_of::<Entry<M::Event>>();
        }
        let bounds = layouts.iter().flat_map(|layout| &layout.bounds[1..]).copied();
        let bounds = Vec::from_iter(std::iter::once(0).chain(bounds));
        let (idle, cutting) = stopwatch.time(|| IdleShard::recut(std::mem::take(&mut paused.idle), &bounds));
        paused.idle = idle;
        paused.idle.iter_mut().flat_map(|part| &mut part.lps).for_each(|lp| lp.load = 0);
        paused.statistics.rebalances += 1;
        let network = self.emulation.interconnect;
        let sending = network.transfer(leaving.into_iter().max().unwrap_or(0)) * COPIES_IN_A_MOVE;
        // A real process cuts its LPs twice: into those that stay and leave, and then for its workers.
        let own_cuts = (cutting * 2 + stopwatch.paging) / layouts.len() as u32;
        self.cost = planning + own_cuts + sending + network.collective(layouts.len()) * COLLECTIVES_PER_MOVE;
        self.clock += self.cost;
        self.workers = layouts.iter().map(Layout::threads).collect();
        (self.layouts, self.planned) = (layouts, self.clock);
    }

    pub fn report(&self) -> Emulated {
        let Emulation { processes, threads, interconnect } = self.emulation;
        Emulated {
            emulated_layout: format!("{processes}x{threads}"),
            emulated_latency_s: interconnect.latency.as_secs_f64(),
            emulated_bandwidth_bytes_per_s: interconnect.bandwidth,
            emulated_wall_s: self.clock.as_secs_f64(),
        }
    }
}

fn plan(Emulation { processes, threads, .. }: Emulation, loads: &[u64], seams: &[u8]) -> Vec<Layout> {
    let machine = vec![vec![threads]; processes as usize];
    let (cores, workers) = (Cores::imagined(threads), split(loads, seams, &machine, machine.len()));
    (0..machine.len()).map(|process| Layout::of(process, cores.clone(), (&machine, &workers), seams)).collect()
}
