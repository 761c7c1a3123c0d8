//! Builds a platform in code, runs a workload on it, and reads the report.

use simulator::{Job, Scenario};
use topologies::grid::GridSpec;
use topologies::{Host, LinkClass, Network, NetworkOptions, Platform};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Links of 12.5 GB/s and 100 ns join 64 hosts, each with four cores of 50 Gflop/s.
    let torus = GridSpec::torus(&[4, 4, 4], LinkClass::new("link", 12.5e9, 100e-9));
    let network = Network::new(NetworkOptions::default(), |builder| torus.build(builder))?;
    let platform = Platform::new(Host { speed: 50e9, cores: 4, loopback: None }, network)?;
    let report = Scenario::new(platform, Job::workload("halo3d:steps=2", 64)).run()?;

    println!("{} messages in {} s", report.messages, report.seconds());
    report.assumptions.iter().for_each(|sentence| println!("{sentence}"));
    // In each step, every rank sends to its six neighbours.
    assert!(report.messages >= 2 * 64 * 6);
    Ok(())
}
