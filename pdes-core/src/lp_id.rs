//! The numbers of LPs.

/// The number of a logical process (LP): the owner of some state, and the unit of rollback and placement.
pub type LpId = u32;

/// The most LPs that a model may have.
pub const MAX_LPS: LpId = 1 << 26;
