//! How much work a replay is, so that a run can say how far it has come.
//!
//! An operation counts when it is complete, and a message when it has arrived. So a collective counts by its messages,
//! while it is under way. Ranks in the background never end, and count for nothing.

use network::Network;
use traces::{Collective, Op, Programs};

use super::Replay;
use crate::collectives::{self, Transfer};
use crate::host::{MESSAGE_WORK, OPERATION_WORK};

/// Programs are read until they add up to this much work. The rest are assumed to be like them.
const SAMPLED_WORK: u64 = 1 << 23;
const SAMPLED_RANKS: usize = 1 << 16;

impl<P: Programs, N: Network> Replay<'_, P, N> {
    /// What [`Run::work`](pdes_core::Run::work) will be when `ranks` have finished. For long programs or many ranks it
    /// is estimated from a sample, so that it takes a fraction of a second.
    pub fn expected_work(&self, ranks: impl Iterator<Item = u32>) -> f64 {
        let (mut random, mut transfers) = (fastrand::Rng::with_seed(0), Vec::new());
        let (mut of_open_jobs, mut length) = (0.0, 0.0);
        let with_programs = ranks.filter(|&rank| !self.programs.is_background(rank)).filter(|&rank| {
            let open_job = self.machine.open_job_of(rank);
            match open_job {
                Some(job) => of_open_jobs += job.messages_of(rank) * MESSAGE_WORK as f64,
                None => length += self.programs.end(rank) as f64,
            }
            open_job.is_none()
        });
        let mut ranks = random.choose_multiple(with_programs, SAMPLED_RANKS);
        let (mut work, mut length_read) = (0, 0.0);
        while !ranks.is_empty() && work < SAMPLED_WORK {
            let (rank, mut cursor) = (ranks.swap_remove(random.usize(..ranks.len())), 0);
            while let Some((op, next)) = self.programs.op(rank, cursor).filter(|_| work < 2 * SAMPLED_WORK) {
                let messages = match op {
                    Op::Recv { .. } => 1,
                    Op::Collective(call, _) => self.messages_to(rank, &call, &mut transfers),
                    _ => 0,
                };
                (work, cursor) = (work + OPERATION_WORK + MESSAGE_WORK * messages, next);
            }
            length_read += cursor as f64;
        }
        of_open_jobs + work as f64 * length / f64::max(length_read, 1.0)
    }

    fn messages_to(&self, rank: u32, call: &Collective, transfers: &mut Vec<Transfer>) -> u64 {
        let (_, mapping, me) = self.machine.members_of(call, rank);
        let is_receive = |transfer: &Transfer| matches!(transfer, Transfer::Recv { .. } | Transfer::RecvAhead { .. });
        let in_phase = |phase| {
            collectives::phase(&self.machine.parameters.collectives, call, mapping, me, phase, transfers)?;
            Some(transfers.drain(..).filter(is_receive).count() as u64)
        };
        (0..).map_while(in_phase).sum()
    }
}

#[cfg(test)]
mod tests {
    use network::FlowModel;
    use pdes_core::time::Time;
    use pdes_core::{Run, run_sequential};
    use topologies::Mapping;
    use traces::Workload;

    use crate::{Machine, ModelName, Replay, Settings};

    const RANKS: u32 = 192;

    /// The part of the expected work that is done at `end`, and when the last rank finished if all did.
    fn done(workload: &str, end: Time) -> (f64, Option<Time>) {
        let (platform, settings) = topologies::load::<Settings>("tianhe-2".as_ref()).unwrap();
        let mapping = Mapping::from_hosts((0..RANKS).collect());
        let machine = Machine::new(platform, mapping, settings.applied_to(ModelName::Hpc), &FlowModel);
        let programs = &Workload::new(workload, RANKS).unwrap();
        let replay = Replay { machine: &machine, network: &FlowModel, programs };
        let run = Run::until(end);
        let outcome = run_sequential(&replay, &run).unwrap();
        let last = replay.finish_times(&outcome).try_fold(0, |last, (_, end)| Some(end?.max(last)));
        (run.work() as f64 / replay.expected_work(0..RANKS), last)
    }

    #[test]
    fn the_work_grows_with_the_time_inside_one_collective_and_ends_at_what_was_expected() {
        for workload in ["alltoall:bytes=4KiB,steps=1", "permutation:steps=100"] {
            let (whole, end) = done(workload, pdes_core::time::NEVER);
            // The engine adds to a run's work only every few thousand events.
            assert!((0.95..=1.0).contains(&whole), "{workload}: {whole}");
            for quarters in 1..4 {
                let (part, _) = done(workload, end.unwrap() * quarters / 4);
                assert!((part - quarters as f64 / 4.0).abs() < 0.15, "{workload}: {part} after {quarters} quarters");
            }
        }
    }
}
