//! Fits in the order in which benchmarks depend on figures: overhead, then the paths of lone messages, then what
//! many messages compete for.

mod contention;
mod curve;
mod line_rate;
mod paths;
mod staging;
mod unfitted;

use std::collections::BTreeMap;

use toml_edit::{Array, InlineTable};

use crate::error::Error;
use crate::{Measurements, PlatformFile};
pub use unfitted::{Unfitted, unfitted};

/// Sets the figures of `file` that `measurements` can tell, and leaves the rest. Collectives and exchanges on several
/// hosts set nothing, so they test the result.
pub fn fit(file: &mut PlatformFile, measurements: &Measurements) -> Result<(), Error> {
    paths::fit(file, measurements)?;
    contention::fit(file, measurements)?;
    staging::fit(file, measurements)?;
    if file.fitted.is_empty() {
        return Err(Error::NothingToFit);
    }
    Ok(())
}

/// Rows by the size above which they hold, one a line. Of two with the same size the later one counts.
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
