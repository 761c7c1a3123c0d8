//! Arithmetic that several parts of the page need.

pub fn seconds(picoseconds: u64) -> f64 {
    picoseconds as f64 / 1e12
}

/// `value` as a part of `whole`, or 0 if the whole is 0.
pub fn part(value: f64, whole: f64) -> f64 {
    if whole > 0.0 { value / whole } else { 0.0 }
}
