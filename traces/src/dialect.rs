//! The forms of TiT that SimGrid's versions and tools write.

use std::fmt;
use std::str::FromStr;

/// A way of writing messages and waits. `docs/traces.md` has an example of each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// That of SimGrid 3.20 and later: messages have tags, and a `wait` names its request.
    #[default]
    Tagged,
    /// The same, but `wait` and `test` number ranks from 1.
    WaitsFromOne,
    /// What `simgrid_convert_TI_traces` makes of [`Dialect::Untagged`]. The keys of its waits are wrong.
    Converted,
    /// That of SimGrid 3.19 and before: no tags, and a bare `wait` for the newest request.
    Untagged,
    /// The same, but a `wait` is for the newest receive.
    Untagged39,
    /// That of the MSG examples: ranks are named `p0`, sizes are bytes, and a `wait` is for the newest receive.
    Msg,
}

impl Dialect {
    const ALL: [Self; 6] =
        [Self::Tagged, Self::WaitsFromOne, Self::Converted, Self::Untagged, Self::Untagged39, Self::Msg];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Tagged => "tagged",
            Self::WaitsFromOne => "waits-from-1",
            Self::Converted => "converted",
            Self::Untagged => "untagged",
            Self::Untagged39 => "untagged-3.9",
            Self::Msg => "msg",
        }
    }

    /// Whether a `wait` means the request of its key, rather than the newest.
    #[inline(always)]
    pub(crate) fn has_keys(self) -> bool {
        matches!(self, Self::Tagged | Self::WaitsFromOne)
    }

    pub(crate) fn waits_for_sends(self) -> bool {
        !matches!(self, Self::Untagged39 | Self::Msg)
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A name that is not that of a [`Dialect`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the dialects are {}", Dialect::ALL.map(Dialect::name).join(", "))]
pub struct UnknownDialect;

impl FromStr for Dialect {
    type Err = UnknownDialect;

    fn from_str(name: &str) -> Result<Self, UnknownDialect> {
        Self::ALL.into_iter().find(|dialect| dialect.name().eq_ignore_ascii_case(name)).ok_or(UnknownDialect)
    }
}
