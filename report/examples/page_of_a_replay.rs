//! Replays a halo exchange, and prints the page that explains it: `cargo run --example page_of_a_replay > run.html`.

use simulator::{Accounts, Job, Scenario};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let job = Job::workload("halo3d:steps=2", 27);
    let run = Scenario { accounts: Accounts::Details, ..Scenario::new("piz-daint", job) }.run()?;
    let page = report::page(&report::Run {
        application: run.application,
        platform: run.platform,
        description: run.description,
        shape: run.arrangement,
        ranks: run.ranks,
        messages: run.messages,
        bytes: run.bytes.try_into()?,
        digest: run.digest,
        energy: run.energy,
        jobs: run.jobs,
        waived: run.waived,
        assumptions: run.assumptions,
        explanation: run.explanation.ok_or("no accounts were kept")?,
        provenance: run.provenance.ok_or("no details were kept")?,
    });
    assert!(page.contains("halo3d:steps=2"));
    println!("{page}");
    Ok(())
}
