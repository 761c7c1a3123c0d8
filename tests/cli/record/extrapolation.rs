//! Real recordings, extrapolated, against real recordings of the larger run.

use super::{Bench, traffic};
use crate::support::{assert_within, number, report_of};

#[test]
fn a_sweep_and_a_transpose_grow_from_nine_ranks_to_sixteen() {
    let mut bench = Bench::new().compile("mpicc", "grids.c", "-o app");
    for (name, outputs) in [("sweep", ["sweep-9", "sweep-16"]), ("pencil", ["pencil-9", "pencil-16"])] {
        let [found, real] =
            [(9, outputs[0], "--extrapolate 16"), (16, outputs[1], "")].map(|(ranks, output, options)| {
                bench.output = output;
                report_of(&bench.record(&format!("mpirun -n {ranks} ./app {name} 1")), 0);
                bench.replay().with("--compute none").with(options).report()
            });
        assert_eq!(traffic(&found), traffic(&real), "{name}");
        assert_within(number(&found["simulated_time_s"]), number(&real["simulated_time_s"]), 0.05);
    }
}
