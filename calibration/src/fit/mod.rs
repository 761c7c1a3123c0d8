//! Fits in the order in which benchmarks depend on figures: overhead, then the paths of lone messages, then what
//! many messages compete for.

mod contention;
mod curve;
mod line_rate;
mod nccl;
mod paths;
mod staging;
mod unfitted;

use std::collections::BTreeMap;

use pdes_core::Failure;
use toml_edit::{Array, InlineTable};

use crate::{Measurements, PlatformFile};
pub use unfitted::{Unfitted, unfitted};

/// Sets the figures of `file` that `measurements` can tell, and leaves the rest. Collectives and exchanges on several
/// hosts set nothing, so they test the result.
pub fn fit(file: &mut PlatformFile, measurements: &Measurements) -> Result<(), Failure> {
    let series = measurements.series.iter().filter(|series| !series.pattern.is_of_nccl()).cloned().collect();
    let of_mpi = Measurements { series, ..Measurements::default() };
    paths::fit(file, &of_mpi)?;
    contention::fit(file, &of_mpi)?;
    staging::fit(file, &of_mpi)?;
    nccl::fit(file, measurements)?;
    if file.fitted.is_empty() {
        let needs =
            "that needs a ping-pong, a bandwidth test, a benchmark inside one host, or a test of NCCL on at most two";
        return Err(Failure::Input(format!("nothing can be fitted: {needs}. --compare only compares")));
    }
    Ok(())
}

/// A TOML table of rows, one a line, each with the size above which it holds. Of two with one size, the later counts.
fn table(rows: impl IntoIterator<Item = (u64, InlineTable)>) -> Array {
    let mut table = Array::new();
    for (above, figures) in BTreeMap::from_iter(rows) {
        let mut row = InlineTable::from_iter([("above", above as i64)]);
        row.extend(figures);
        row.decor_mut().set_prefix("\n  ");
        table.push_formatted(row.into());
    }
    table.set_trailing_comma(true);
    table.set_trailing("\n");
    table
}
