//! Runs contenders in turn, and takes medians.

use anyhow::{Result, ensure};

use crate::options::Options;
use crate::run::Run;

/// For each contender, one run that holds the medians of the costs of its runs.
pub fn race<C>(options: &Options, contenders: &[C], run: impl Fn(&C) -> Result<Run>) -> Result<Vec<Run>> {
    let mut runs = vec![Vec::new(); contenders.len()];
    for _ in 0..options.repeats {
        for (contender, runs) in contenders.iter().zip(&mut runs) {
            runs.push(run(contender)?);
        }
    }
    runs.iter().map(|runs| median_run(runs)).collect()
}

pub fn median_run(runs: &[Run]) -> Result<Run> {
    ensure_one_digest(runs)?;
    let mut middle = runs[0].clone();
    middle.engine.wall_s = median(runs, |run| run.engine.wall_s);
    middle.engine.rollback_share = median(runs, |run| run.engine.rollback_share);
    let emulated = Vec::from_iter(runs.iter().filter_map(|run| run.engine.emulated_wall_s));
    middle.engine.emulated_wall_s = middle.engine.emulated_wall_s.map(|_| median(&emulated, |&wall_s| wall_s));
    middle.cpu_s = median(runs, |run| run.cpu_s);
    Ok(Run { whole_s: median(runs, |run| run.whole_s), peak_bytes: median(runs, |run| run.peak_bytes), ..middle })
}

/// A time is worth nothing if the answer is wrong.
pub fn ensure_one_digest(runs: &[Run]) -> Result<()> {
    let mut digests: Vec<_> = runs.iter().map(|run| run.digest.as_str()).collect();
    digests.dedup();
    ensure!(digests.len() == 1, "runs of one case gave different digests: {}", digests.join(", "));
    Ok(())
}

pub fn median<T>(runs: &[T], figure: impl Fn(&T) -> f64) -> f64 {
    let mut figures: Vec<_> = runs.iter().map(figure).collect();
    figures.sort_by(f64::total_cmp);
    figures[(figures.len() - 1) / 2].midpoint(figures[figures.len() / 2])
}

#[test]
fn the_median_of_an_even_number_lies_between_the_middle_two() {
    assert_eq!(median(&[9.0, 1.0, 2.0], |&figure| figure), 2.0);
    assert_eq!(median(&[9.0, 1.0, 4.0, 2.0], |&figure| figure), 3.0);
}
