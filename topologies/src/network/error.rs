//! Why a network cannot be built, and the checks that find it before anything large is allocated.

const MAX_NODES: u64 = 1 << 24;
const MAX_LINKS: u64 = 1 << 28;

/// Why a network cannot be built.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NetworkError {
    /// It has more hosts, switches or links than fit in memory.
    #[error("the network has {count} {what}, more than the limit of {limit}")]
    TooLarge {
        /// The parts, such as "hosts".
        what: &'static str,
        /// How many it has.
        count: u64,
        /// How many it may have.
        limit: u64,
    },
    /// It has too many of these parts even to count, given with their limit.
    #[error("the network has far more {0} than the limit of {1}")]
    Overflow(&'static str, u64),
    /// Its figures break a rule of its topology, which the sentence states.
    #[error("{0}")]
    Inconsistent(String),
    /// A bandwidth or a latency is out of range.
    #[error(transparent)]
    Quantity(#[from] units::Error),
    /// The environment variable that overrides the size of blocks has this bad value.
    #[error("the variable {BLOCK_HOSTS_VARIABLE} is {0:?}, and must be a positive number of hosts")]
    BlockHosts(std::ffi::OsString),
}

/// For developers: it sets the hosts of a block, in place of the number that is fastest.
pub(super) const BLOCK_HOSTS_VARIABLE: &str = "PDES_SIM_BLOCK_HOSTS";

/// Fails with `rule` unless it `holds`.
pub(crate) fn require(holds: bool, rule: impl std::fmt::Display) -> Result<(), NetworkError> {
    if holds { Ok(()) } else { Err(NetworkError::Inconsistent(rule.to_string())) }
}

/// The readers of files refuse a zero themselves, with its line. This is for networks that are built in code.
pub(super) fn check_positive(counts: impl IntoIterator<Item = u32>) -> Result<(), NetworkError> {
    require(counts.into_iter().all(|count| count > 0), "each count of hosts, switches and cables must be at least 1")
}

/// The product of some counts, saturating so that it can be checked against a limit.
pub(super) fn product(factors: impl IntoIterator<Item = u32>) -> u64 {
    factors.into_iter().fold(1, |product: u64, factor| product.saturating_mul(factor.into()))
}

/// Checks a number of hosts or switches.
pub(super) fn check_nodes(what: &'static str, count: u64) -> Result<u32, NetworkError> {
    check(what, count, MAX_NODES)
}

pub(crate) fn check_links(count: u64) -> Result<u32, NetworkError> {
    check("links", count, MAX_LINKS)
}

pub(super) fn check(what: &'static str, count: u64, limit: u64) -> Result<u32, NetworkError> {
    match count {
        u64::MAX => Err(NetworkError::Overflow(what, limit)),
        _ if count > limit => Err(NetworkError::TooLarge { what, count, limit }),
        _ => Ok(count as u32),
    }
}
