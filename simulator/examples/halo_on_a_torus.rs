//! Builds a platform, runs a workload on it, and reads the report.

use simulator::{Job, PlatformSource, Scenario};

const TORUS: &str = r#"
host = { speed_per_core = "50 Gflop/s", cores = 4 }
network = { topology = "torus", dimensions = [4, 4, 4], link = { bandwidth = "100 Gb/s", latency = "100 ns" } }
"#;

fn main() -> Result<(), simulator::Failure> {
    let platform = PlatformSource::Text { name: "torus".into(), text: TORUS.into() };
    let report = Scenario::new(platform, Job::workload("halo3d:steps=2", 64)).run()?;

    println!("{} messages in {} s", report.messages, report.seconds());
    report.assumptions.iter().for_each(|sentence| println!("{sentence}"));
    // In each step, every rank sends to its six neighbours.
    assert!(report.messages >= 2 * 64 * 6);
    Ok(())
}
