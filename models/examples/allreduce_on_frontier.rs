//! Replays an allreduce on 64 hosts of a built-in machine.

use models::{Machine, ModelName, Replay, Settings};
use network::FlowModel;
use pdes_core::{Run, Solo, run_sequential, time};
use topologies::Mapping;
use traces::Workload;

const RANKS: u32 = 64;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (platform, settings) = topologies::load::<Settings>("frontier".as_ref())?;
    let mapping = Mapping::fill(RANKS, platform.network.hosts(), Some(1))?;
    let machine = Machine::new(platform, mapping, settings.applied_to(ModelName::Hpc), &FlowModel);
    let replay = Replay {
        machine: &machine,
        network: &FlowModel,
        programs: &Workload::new("allreduce:bytes=8,steps=1", RANKS)?,
    };

    let outcome = run_sequential(&replay, &Run::to_completion())?;
    let results = replay.results(&outcome, &Solo)?;
    // Recursive doubling: each rank sends in each of six rounds.
    assert_eq!(results.messages, 64 * 6);
    println!("{:e} s, digest {}", time::to_seconds(results.time), results.digest);
    Ok(())
}
