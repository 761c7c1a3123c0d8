//! SimGrid's spelling of quantities. A bare number is in the base unit.

use ::units::notation::{Limits, Notation, decimal_prefix, power, prefixed, second_or_less, size_prefix};

pub(super) const TIME: Notation = Notation {
    expected: "a time such as \"10us\"",
    unit: |unit| match unit {
        "" => Some(1.0),
        "m" => Some(60.0),
        "h" => Some(3_600.0),
        "d" => Some(86_400.0),
        "w" => Some(604_800.0),
        _ => second_or_less(unit),
    },
    limits: Limits::TIME,
};

/// In bytes per second. One beyond the limit counts as the limit, at which a megabyte takes a picosecond.
pub(super) fn bandwidth(text: &str) -> Result<f64, ::units::Error> {
    BANDWIDTH.parse(text).map(|rate| rate.min(*Limits::BANDWIDTH.0.end()))
}

const BANDWIDTH: Notation = Notation {
    expected: "a bandwidth such as \"125MBps\" (bytes) or \"1Gbps\" (bits)",
    unit: |unit| match unit {
        "" => Some(1.0),
        _ => prefixed(unit, &["Bps"], size_prefix).or_else(|| Some(prefixed(unit, &["bps"], size_prefix)? / 8.0)),
    },
    // SimGrid's files write a link that never limits as `1000EBps` and the like.
    limits: Limits(1.0..=f64::MAX, "1 and 1e308 bytes per second"),
};

pub(super) const SPEED: Notation = Notation {
    expected: "a speed such as \"1Gf\"",
    unit: |unit| match unit {
        "" => Some(1.0),
        _ => prefixed(unit, &["f"], decimal_prefix).or_else(|| prefixed(unit, &["flops"], spelled_prefix)),
    },
    limits: Limits::SPEED,
};

fn spelled_prefix(prefix: &str) -> Option<f64> {
    power(1000.0, &["", "kilo", "mega", "giga", "tera", "peta", "exa", "zeta", "yotta"], prefix)
}
