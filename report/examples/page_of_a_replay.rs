//! Replays a halo exchange, and prints the page that explains it: `cargo run --example page_of_a_replay > run.html`.

use report::Detailed;
use simulator::{Accounts, Job, Scenario};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let job = Job::workload("halo3d:steps=2", 27);
    let run = Scenario { accounts: Accounts::Details, ..Scenario::new("piz-daint", job) }.run()?;
    let page = report::page(Detailed::of(&run)?);
    assert!(page.contains("halo3d:steps=2"));
    println!("{page}");
    Ok(())
}
