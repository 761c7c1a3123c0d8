//! Spells a study out into its points, and asks a store which of them are still to run.

use study::{Store, Study};

const STUDY: &str = r#"
title = "Two machines"
placements = ["random"]
seeds = 3
sensitivity = false
platform = [{ name = "frontier", file = "frontier" }, { name = "summit", file = "summit" }]
application = [{ name = "halo", workload = "halo3d", ranks = 64 }]
"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("study.toml");
    std::fs::write(&file, STUDY)?;

    let study = Study::read(&file, "this example")?;
    assert_eq!(study.points.len(), 2 * 3);
    let store = Store::at(&folder.path().join("results"));
    for point in study.points.iter().filter(|point| store.find(point).is_none()) {
        println!("to run: pdes-sim {}", point.arguments().join(" "));
    }
    Ok(())
}
