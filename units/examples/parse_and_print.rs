//! Reads a factor as a user would write it, and prints a time as results show it.

use units::{Speedup, duration};

fn main() -> Result<(), units::Error> {
    let Speedup(factor) = "2.5x".parse()?;
    assert_eq!(duration(0.003 / factor), "1.200 ms");
    Ok(())
}
