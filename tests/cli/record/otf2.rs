//! One program, recorded by us and traced by EZTrace.

use super::{Bench, traffic};
use crate::support::{assert_contains, assert_within, is_installed, number, printed_by, report_of};

/// OTF2 has wall time, which other load would stretch, so computing and sleep are left out here.
#[test]
fn a_trace_replays_and_extrapolates_as_the_recording_does() {
    if !is_installed("eztrace") {
        return;
    }
    let bench = Bench::new().compile("mpicc", "grids.c", "-o app");
    for (name, options) in [("sweep", "--extrapolate 16"), ("pencil", ""), ("stencil", "--waive completions")] {
        report_of(&bench.record(&format!("mpirun -n 9 ./app {name}")), 0);
        for rank in 0..9 {
            let file = bench.file(rank);
            let awake = file.split_inclusive('\n').filter(|line| !line.contains(" sleep "));
            bench.run.file(&format!("out/rank-{rank}.tit"), awake.collect::<String>());
        }
        printed_by(&mut bench.run.program(&["mpirun", "-n", "9", "eztrace", "-t", "openmpi", "./app", name]));
        let [recorded, traced] = ["out", "app_trace"].map(|trace| {
            bench.run.then(&format!("--trace {trace} --platform frontier --compute none {options}")).report()
        });
        match name {
            "pencil" => assert_contains(&traced["assumptions"].to_string(), &["make a communicator together"]),
            _ => assert_eq!(traffic(&traced), traffic(&recorded), "{name}"),
        }
        assert_within(number(&traced["simulated_time_s"]), number(&recorded["simulated_time_s"]), 0.05);
        ["out", "app_trace"].iter().for_each(|trace| std::fs::remove_dir_all(bench.run.path(trace)).unwrap());
    }
}
