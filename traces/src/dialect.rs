//! The forms of TiT that SimGrid's versions and tools write.

use strum::{Display, EnumString, VariantNames};

/// A way of writing messages and waits. `docs/reference/traces.md` has an example of each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive, parse_err_ty = UnknownDialect, parse_err_fn = unknown)]
pub enum Dialect {
    /// SimGrid 3.20 and later: messages have tags, and a `wait` names its request.
    #[default]
    Tagged,
    /// Like [`Dialect::Tagged`], but `wait` and `test` number ranks from 1.
    #[strum(serialize = "waits-from-1")]
    WaitsFromOne,
    /// What `simgrid_convert_TI_traces` makes of [`Dialect::Untagged`]. The keys of its waits are wrong.
    Converted,
    /// SimGrid 3.19 and before: no tags, and a bare `wait` for the newest request.
    Untagged,
    /// Like [`Dialect::Untagged`], but a `wait` is for the newest receive.
    #[strum(serialize = "untagged-3.9")]
    Untagged39,
    /// The MSG examples: ranks are named `p0`, sizes are bytes, and a `wait` is for the newest receive.
    Msg,
}

impl Dialect {
    /// Whether a `wait` means the request of its key, rather than the newest.
    #[inline(always)]
    pub(crate) fn has_keys(self) -> bool {
        matches!(self, Self::Tagged | Self::WaitsFromOne)
    }

    pub(crate) fn waits_for_sends(self) -> bool {
        !matches!(self, Self::Untagged39 | Self::Msg)
    }
}

/// A name that is not that of a [`Dialect`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the dialects are {}", Dialect::VARIANTS.join(", "))]
pub struct UnknownDialect;

fn unknown(_name: &str) -> UnknownDialect {
    UnknownDialect
}
