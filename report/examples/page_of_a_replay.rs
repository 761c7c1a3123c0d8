//! Replays a halo exchange, and prints the page that explains it: `cargo run --example page_of_a_replay > run.html`.

use models::explain::Accounts;
use models::{Ending, Machine, ModelName, Replay, Scope, Settings};
use pdes_core::{Solo, run_sequential};
use report::{Provenance, Run, Shape};

const WORKLOAD: &str = "halo3d:steps=2";
const PLATFORM: &str = "piz-daint";
const RANKS: u32 = 27;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (platform, settings) = topologies::load::<Settings>(PLATFORM.as_ref())?;
    let (kind, sizes) = platform.network.arrangement().ok_or("the network has no regular shape")?;
    let mapping = topologies::Mapping::fill(RANKS, platform.network.hosts(), Some(1))?;
    let mut parameters = settings.applied_to(ModelName::Hpc);
    parameters.accounts = Accounts::Details;
    let machine = Machine::new(platform, mapping, parameters);
    let replay = Replay { machine: &machine, programs: &traces::Workload::new(WORKLOAD, RANKS)? };
    let outcome = run_sequential(&replay, &pdes_core::Run::to_completion())?;
    let results = replay.results(&outcome, &Solo).map_err(|stuck| stuck.0)?;

    let scope = Scope { job_of: &|_| 0, endings: &[Ending::Whole] };
    let page = report::page(&Run {
        application: WORKLOAD.into(),
        platform: PLATFORM.into(),
        description: machine.platform.describe(),
        shape: Shape { kind: kind.into(), sizes },
        ranks: RANKS,
        messages: results.messages,
        bytes: results.bytes.try_into()?,
        digest: results.digest.to_string(),
        energy: None,
        jobs: Vec::new(),
        waived: Vec::new(),
        assumptions: Vec::new(),
        explanation: replay.explanation(&outcome, &Solo, &scope, results.time).ok_or("no accounts were kept")?,
        provenance: Provenance { version: "example".into(), inputs: Vec::new(), parameters: Vec::new() },
    });
    assert!(page.contains(WORKLOAD));
    println!("{page}");
    Ok(())
}
