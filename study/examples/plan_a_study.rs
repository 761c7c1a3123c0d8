//! Spells a study out into its points, and asks a store which of them are still to run.

use study::{Facts, Plan, Program, Store};

const STUDY: &str = r#"
title = "Two machines"
placements = ["random"]
seeds = 3
sensitivity = false
platform = [{ name = "frontier", file = "frontier" }, { name = "summit", file = "summit" }]
application = [{ name = "halo", workload = "halo3d", ranks = 64 }]
"#;

/// The crate reads no trace itself.
fn examine(program: &Program, _waived: &[String]) -> Result<Facts, String> {
    let Program::Workload(spec, ranks) = program else { return Err("only workloads are known here".into()) };
    Ok(Facts { ranks: *ranks, fingerprint: format!("{spec} on {ranks}"), is_recorded: false, waived: Vec::new() })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("study.toml");
    std::fs::write(&file, STUDY)?;

    let plan = Plan::read(&file, "this example", &examine)?;
    assert_eq!(plan.points.len(), 2 * 3);
    let store = Store::at(&folder.path().join("results"));
    for point in plan.points.iter().filter(|point| store.find(point).is_none()) {
        println!("to run: {}", point.key);
    }
    Ok(())
}
