//! Quantities written with their units, such as `"200 Gb/s"`. Case matters: `B` is a byte and `b` a bit.

use std::fmt;
use std::ops::RangeInclusive;

use serde::de::{self, Deserialize, Deserializer, Visitor};

/// Why a text is not the quantity that was expected.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// A duration in seconds, from `"500 ns"`. May be zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Seconds(pub f64);

/// A bandwidth in bytes per second, from `"200 Gb/s"` or `"25 GB/s"`. Positive.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Bandwidth(pub f64);

/// A speed in flop/s, from `"3 Tflop/s"`. Positive.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Speed(pub f64);

/// Messages per second, from `"100 M/s"`. Positive.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Rate(pub f64);

/// A power in watts, from `"250 W"`. May be zero.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Watts(pub f64);

/// A number from 0 to 1, from `0.25` or `"25%"`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Fraction(pub f64);

/// How many times faster something is, from `2.5` or `"2.5x"`. Positive.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Speedup(pub f64);

/// A size in bytes, from `"64 KiB"` or a bare integer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes(pub u64);

/// A kind of quantity: how it is spelled, and which values make sense.
pub struct Quantity {
    /// Completes "expected ...".
    pub expected: &'static str,
    /// The value of a unit, in base units.
    pub unit: fn(&str) -> Option<f64>,
    pub limits: Limits,
}

pub struct Limits(RangeInclusive<f64>, &'static str);

/// A simulated clock in picoseconds must hold several of these.
pub const TIME_LIMITS: Limits = Limits(0.0..=1e6, "0 and 1e6 seconds");
pub const BANDWIDTH_LIMITS: Limits = Limits(1.0..=1e18, "1 and 1e18 bytes per second");
/// SimGrid's files write a link that never limits as `1000EBps` and the like.
pub const STATED_BANDWIDTH_LIMITS: Limits = Limits(1.0..=f64::MAX, "1 and 1e308 bytes per second");
pub const SPEED_LIMITS: Limits = Limits(1.0..=1e24, "1 and 1e24 flop/s");

impl Limits {
    pub fn most(&self) -> f64 {
        *self.0.end()
    }

    pub fn check(&self, value: f64, what: impl fmt::Display) -> Result<f64, String> {
        // `abs` turns -0 into 0.
        if self.0.contains(&value) { Ok(value.abs()) } else { Err(format!("{what} is not between {}", self.1)) }
    }
}

impl Quantity {
    pub fn parse(&self, text: &str) -> Result<f64, String> {
        let (number, unit) = split_number(text.trim());
        let (Ok(number), Some(unit)) = (number.parse::<f64>(), (self.unit)(unit.trim_start())) else {
            return Err(format!("expected {}, found {text:?}", self.expected));
        };
        // 1e9 is exact and 1e-9 is not, so dividing makes "500 ns" the same number as 500e-9.
        let value = if unit < 1.0 { number / unit.recip().round() } else { number * unit };
        self.limits.check(value, format_args!("{text:?}"))
    }
}

/// An `E` is an exponent in `1E9Bps` and a prefix in `1EBps`.
fn split_number(text: &str) -> (&str, &str) {
    let numeric = |c: char| c.is_ascii_digit() || matches!(c, '.' | '+' | '-');
    let mut unit = text.trim_start_matches(numeric);
    if let Some(exponent) = unit.strip_prefix(['e', 'E']).filter(|rest| rest.starts_with(numeric)) {
        unit = exponent.trim_start_matches(numeric);
    }
    text.split_at(text.len() - unit.len())
}

/// The value of `prefix` in a list of the successive powers of `base`, starting at the power 0.
pub fn power(base: f64, prefixes: &[&str], prefix: &str) -> Option<f64> {
    Some(base.powi(prefixes.iter().position(|&known| known == prefix)? as i32))
}

pub fn decimal_prefix(prefix: &str) -> Option<f64> {
    power(1000.0, &["", "k", "M", "G", "T", "P", "E", "Z", "Y"], prefix)
}

/// A bare `K` is left out: it means 1000 to some and 1024 to others.
pub fn size_prefix(prefix: &str) -> Option<f64> {
    decimal_prefix(prefix).or_else(|| power(1024.0, &["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "Zi", "Yi"], prefix))
}

pub fn second_or_less(unit: &str) -> Option<f64> {
    power(1000.0, &["s", "ms", "us", "ns", "ps"], unit).map(f64::recip)
}

/// The value of a unit that is a prefix and then one of `spellings`.
pub fn prefixed(unit: &str, spellings: &[&str], prefix: fn(&str) -> Option<f64>) -> Option<f64> {
    spellings.iter().find_map(|spelling| prefix(unit.strip_suffix(spelling)?))
}

const TIME: Quantity = Quantity {
    expected: "a time with a unit (s, ms, us, ns, ps), such as \"500 ns\"",
    // The micro sign and the Greek letter look alike.
    unit: |unit| second_or_less(&unit.replace(['\u{b5}', '\u{3bc}'], "u")),
    limits: TIME_LIMITS,
};

const BANDWIDTH: Quantity = Quantity {
    expected: "a bandwidth with a unit, such as \"200 Gb/s\" (bits) or \"25 GB/s\" (bytes)",
    unit: |unit| {
        prefixed(unit, &["B/s", "Bps"], size_prefix)
            .or_else(|| Some(prefixed(unit, &["b/s", "bit/s", "bps"], size_prefix)? / 8.0))
    },
    limits: BANDWIDTH_LIMITS,
};

const SPEED: Quantity = Quantity {
    expected: "a speed with a unit, such as \"3 Tflop/s\"",
    unit: |unit| prefixed(unit, &["flop/s", "Flop/s", "FLOP/s", "flops", "Flops", "FLOPS", "f"], decimal_prefix),
    limits: SPEED_LIMITS,
};

const RATE: Quantity = Quantity {
    expected: "messages per second, such as \"100 M/s\"",
    unit: |unit| prefixed(&unit.replace(' ', ""), &["/s", "msg/s", "messages/s"], decimal_prefix),
    limits: Limits(1.0..=1e15, "1 and 1e15 a second"),
};

const POWER: Quantity = Quantity {
    expected: "a power with a unit, such as \"250 W\"",
    unit: |unit| prefixed(unit, &["W"], decimal_prefix),
    limits: Limits(0.0..=1e9, "0 and 1e9 watts"),
};

const FRACTION: Quantity = Quantity {
    expected: "a number from 0 to 1, or a percentage such as \"25%\"",
    unit: |unit| power(100.0, &["", "%"], unit).map(f64::recip),
    limits: Limits(0.0..=1.0, "0 and 1"),
};

const SPEEDUP: Quantity = Quantity {
    expected: "a factor, such as 2.5",
    unit: |unit| matches!(unit, "" | "x").then_some(1.0),
    limits: Limits(1e-6..=1e6, "1e-6 and 1e6"),
};

const SIZE: Quantity = Quantity {
    expected: "a number of bytes, such as 65536, \"64 KiB\" or \"64 kB\"",
    unit: |unit| prefixed(unit, &["B"], size_prefix),
    limits: Limits(0.0..=(1u64 << 63) as f64, "0 and 8 EiB"),
};

impl Visitor<'_> for Quantity {
    type Value = f64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.expected)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<f64, E> {
        self.parse(text).map_err(E::custom)
    }
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(TIME).map(Seconds)
    }
}

impl<'de> Deserialize<'de> for Bandwidth {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(BANDWIDTH).map(Bandwidth)
    }
}

impl<'de> Deserialize<'de> for Speed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(SPEED).map(Speed)
    }
}

impl<'de> Deserialize<'de> for Rate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(RATE).map(Rate)
    }
}

impl<'de> Deserialize<'de> for Watts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(POWER).map(Watts)
    }
}

/// A quantity without a dimension, which may be a bare number too.
fn number_or_text<'de, D: Deserializer<'de>>(deserializer: D, quantity: &Quantity) -> Result<f64, D::Error> {
    #[derive(serde::Deserialize)]
    #[serde(untagged)]
    enum Written {
        Number(f64),
        Text(String),
    }
    match Written::deserialize(deserializer) {
        Ok(Written::Number(number)) => quantity.limits.check(number, number),
        Ok(Written::Text(text)) => quantity.parse(&text),
        Err(_) => Err(format!("expected {}", quantity.expected)),
    }
    .map_err(de::Error::custom)
}

impl<'de> Deserialize<'de> for Fraction {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        number_or_text(deserializer, &FRACTION).map(Fraction)
    }
}

impl<'de> Deserialize<'de> for Speedup {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        number_or_text(deserializer, &SPEEDUP).map(Speedup)
    }
}

impl std::str::FromStr for Speedup {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        SPEEDUP.parse(text).map(Speedup).map_err(Error)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(BytesVisitor).map(Bytes)
    }
}

struct BytesVisitor;

impl Visitor<'_> for BytesVisitor {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        SIZE.expecting(f)
    }

    fn visit_u64<E: de::Error>(self, bytes: u64) -> Result<u64, E> {
        Ok(bytes)
    }

    fn visit_i64<E: de::Error>(self, bytes: i64) -> Result<u64, E> {
        bytes.try_into().map_err(|_| E::invalid_value(de::Unexpected::Signed(bytes), &self))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<u64, E> {
        Ok(SIZE.visit_str::<E>(text)?.round() as u64)
    }
}
