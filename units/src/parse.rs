//! Quantities written with their units, such as `"200 Gb/s"`. Case matters: `B` is a byte and `b` a bit.

use std::fmt;
use std::str::FromStr;

use serde::de::{self, Deserialize, Deserializer, Visitor};

use crate::notation::{Error, Limits, Notation, decimal_prefix, power, prefixed, second_or_less, size_prefix};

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

/// A part of something, from `"2.5%"`. The `%` is required, since a bare 5 could mean 5% or five times.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Percent(pub f64);

/// How many times faster something is, from `2.5` or `"2.5x"`. Positive.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Speedup(pub f64);

/// A size in bytes, from `"64 KiB"` or a bare integer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes(pub u64);

const TIME: Notation = Notation {
    expected: "a time with a unit (s, ms, us, ns, ps), such as \"500 ns\"",
    // The micro sign and the Greek letter look alike.
    unit: |unit| second_or_less(&unit.replace(['\u{b5}', '\u{3bc}'], "u")),
    limits: Limits::TIME,
};

const BANDWIDTH: Notation = Notation {
    expected: "a bandwidth with a unit, such as \"200 Gb/s\" (bits) or \"25 GB/s\" (bytes)",
    unit: |unit| {
        prefixed(unit, &["B/s", "Bps"], size_prefix)
            .or_else(|| Some(prefixed(unit, &["b/s", "bit/s", "bps"], size_prefix)? / 8.0))
    },
    limits: Limits::BANDWIDTH,
};

const SPEED: Notation = Notation {
    expected: "a speed with a unit, such as \"3 Tflop/s\"",
    unit: |unit| prefixed(unit, &["flop/s", "Flop/s", "FLOP/s", "flops", "Flops", "FLOPS", "f"], decimal_prefix),
    limits: Limits::SPEED,
};

const RATE: Notation = Notation {
    expected: "messages per second, such as \"100 M/s\"",
    unit: |unit| prefixed(&unit.replace(' ', ""), &["/s", "msg/s", "messages/s"], decimal_prefix),
    limits: Limits(1.0..=1e15, "1 and 1e15 a second"),
};

const POWER: Notation = Notation {
    expected: "a power with a unit, such as \"250 W\"",
    unit: |unit| prefixed(unit, &["W"], decimal_prefix),
    limits: Limits(0.0..=1e9, "0 and 1e9 watts"),
};

const FRACTION: Notation = Notation {
    expected: "a number from 0 to 1, or a percentage such as \"25%\"",
    unit: |unit| power(100.0, &["", "%"], unit).map(f64::recip),
    limits: Limits(0.0..=1.0, "0 and 1"),
};

const PERCENT: Notation = Notation {
    expected: "a percentage such as \"2.5%\"",
    unit: |unit| (unit == "%").then_some(0.01),
    limits: Limits(0.0..=f64::MAX, "0% and any finite percentage"),
};

const SPEEDUP: Notation = Notation {
    expected: "a factor, such as 2.5",
    unit: |unit| matches!(unit, "" | "x").then_some(1.0),
    limits: Limits(1e-6..=1e6, "1e-6 and 1e6"),
};

const SIZE: Notation = Notation {
    expected: "a number of bytes, such as 65536, \"64 KiB\" or \"64 kB\"",
    unit: |unit| prefixed(unit, &["B"], size_prefix),
    limits: Limits(0.0..=(1u64 << 63) as f64, "0 and 8 EiB"),
};

const LENIENT_SIZE: Notation = Notation {
    expected: "a size, such as 8GiB or 500M",
    unit: |unit| {
        let unit = unit.to_ascii_lowercase();
        let prefix = unit.strip_suffix('b').unwrap_or(&unit);
        power(1000.0, &["", "k", "m", "g", "t", "p", "e"], prefix)
            .or_else(|| power(1024.0, &["", "ki", "mi", "gi", "ti", "pi", "ei"], prefix))
    },
    limits: Limits(0.0..=f64::MAX, "0 and 1e308 bytes"),
};

impl Visitor<'_> for Notation {
    type Value = f64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.expected)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<f64, E> {
        self.parse(text).map_err(E::custom)
    }
}

/// Reads a quantity that always has a unit, and so is text in a file.
fn text<'de, D: Deserializer<'de>>(deserializer: D, notation: Notation) -> Result<f64, D::Error> {
    deserializer.deserialize_str(notation)
}

/// Reads a quantity without a dimension, which may be a bare number too.
fn number_or_text<'de, D: Deserializer<'de>>(deserializer: D, notation: Notation) -> Result<f64, D::Error> {
    #[derive(serde::Deserialize)]
    #[serde(untagged)]
    enum Written {
        Number(f64),
        Text(String),
    }
    match Written::deserialize(deserializer) {
        Ok(Written::Number(number)) => notation.limits.check(number, number).map_err(de::Error::custom),
        Ok(Written::Text(text)) => notation.visit_str(&text),
        Err(_) => Err(de::Error::custom(format_args!("expected {}", notation.expected))),
    }
}

/// Lets a quantity be parsed from text and read from a file, both in one notation.
macro_rules! written_in {
    ($quantity:ident, $notation:ident, $deserialize:ident) => {
        impl FromStr for $quantity {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                $notation.parse(text).map($quantity)
            }
        }

        impl<'de> Deserialize<'de> for $quantity {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $deserialize(deserializer, $notation).map($quantity)
            }
        }
    };
}

written_in!(Seconds, TIME, text);
written_in!(Bandwidth, BANDWIDTH, text);
written_in!(Speed, SPEED, text);
written_in!(Rate, RATE, text);
written_in!(Watts, POWER, text);
written_in!(Fraction, FRACTION, number_or_text);
written_in!(Percent, PERCENT, text);
written_in!(Speedup, SPEEDUP, number_or_text);

impl Bytes {
    /// Reads a size as people type it on a command line: in any case, with or without the `B`, and with any
    /// underscores or spaces. `8G` is 8,000,000,000 bytes, and `8Gi` is 8 GiB. It rounds to the nearest byte.
    pub fn parse_lenient(text: &str) -> Result<Bytes, Error> {
        LENIENT_SIZE.parse(&text.replace(['_', ' '], "")).map(|bytes| Bytes(bytes.round() as u64))
    }
}

/// The strict spelling of files, which refuses what is ambiguous, such as `64k` and `64 KB`.
impl FromStr for Bytes {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        SIZE.parse(text).map(|bytes| Bytes(bytes.round() as u64))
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
        text.parse().map(|Bytes(bytes)| bytes).map_err(E::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_line_takes_sizes_that_a_file_refuses() {
        let sizes = [("8G", 8_000_000_000), ("1m", 1_000_000), ("64 KB", 64_000), ("1.5ki", 1536), ("1_024", 1024)];
        for (text, bytes) in sizes {
            assert_eq!(Bytes::parse_lenient(text), Ok(Bytes(bytes)));
            assert!(text.parse::<Bytes>().is_err(), "{text}");
        }
        assert!(["", "G", "-1", "8 GBs"].iter().all(|text| Bytes::parse_lenient(text).is_err()));
    }
}
