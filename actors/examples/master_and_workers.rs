//! Runs a farm of 10,000 tasks on a platform, with more and more workers: `master_and_workers [PLATFORM]`.

#[path = "protocols/farm.rs"]
mod farm;

use actors::Actors;
use farm::Farm;
use pdes_core::Solo;
use simulator::{Execution, Failure, Scenario};

fn main() -> Result<(), Failure> {
    let scenario = Scenario::on(std::env::args().nth(1).as_deref().unwrap_or("piz-daint"));
    for workers in [1, 4, 16, 64, 256] {
        let farm = Farm { tasks: 10_000, flops: 1e8, input_bytes: 1_000_000, result_bytes: 1000 };
        let ran = Actors::new(farm, 1 + workers).run(&scenario, &Solo, &Execution::default())?;
        println!("{workers:>4} workers: {:.3} s", ran.simulated_time_s);
    }
    Ok(())
}
