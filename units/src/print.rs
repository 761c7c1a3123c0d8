//! Quantities as people read them.

/// Four digits, in the unit that suits.
pub fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"), (1e-12, "ps")];
    let Some((size, unit)) = units.into_iter().find(|unit| seconds >= unit.0) else { return "0 s".to_owned() };
    let value = seconds / size;
    format!("{value:.*} {unit}", 3usize.saturating_sub(value.log10() as usize))
}

/// `count` with its noun, such as "1 rank" or "4,096 ranks".
pub fn counted(count: impl Into<u64>, noun: &str) -> String {
    let count = count.into();
    let ending = match count {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", grouped(count))
}

/// A number with commas between its thousands.
pub fn grouped(number: impl Into<u64>) -> String {
    let digits = number.into().to_string();
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_has_four_digits_and_a_unit() {
        let shown = [0.0, 3.016e-5, 0.0012, 1.0, 250.04, 86400.0].map(duration);
        assert_eq!(shown, ["0 s", "30.16 µs", "1.200 ms", "1.000 s", "250.0 s", "86400 s"]);
    }
}
