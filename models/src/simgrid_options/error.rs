//! Why one of SimGrid's settings is refused.

use std::ops::RangeInclusive;

use crate::collectives::AlgorithmError;

/// Why the parameters cannot be what the settings or the platform ask for.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SettingError {
    /// A setting is refused.
    #[error("{setting}: {cause}")]
    Refused {
        /// Its place, key and value.
        setting: String,
        /// What is wrong with it.
        cause: Refusal,
    },
    /// Energy is asked for, but the platform's figures of power are bad. The text names their place.
    #[error("{0}")]
    Power(String),
}

/// What is wrong with a setting.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    /// The key is unknown.
    #[error("SimGrid has no such setting")]
    UnknownKey,
    /// The text is not a number in the range.
    #[error("`{0}` is not a number from {least:e} to {most:e}", least = .1.start(), most = .1.end())]
    Number(String, RangeInclusive<f64>),
    /// The row of a table does not have this many fields.
    #[error("`{0}` does not have {1} fields")]
    Fields(String, usize),
    /// SimGrid takes the value, but it is not modelled here. The text says what is.
    #[error("this value changes times, and is not supported; {0}")]
    Unsupported(&'static str),
    /// It names no algorithm or selector.
    #[error(transparent)]
    Algorithm(#[from] AlgorithmError),
    /// The value is invalid in another way, which the text explains.
    #[error("{0}")]
    Invalid(&'static str),
}
