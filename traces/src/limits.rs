//! The bounds on a trace, which keep a wrong file from taking all memory. `docs/reference/traces.md` lists them.

/// More than the largest machine has cores.
pub(crate) const MAX_RANKS: u32 = 1 << 24;
/// Room for the lists of an `alltoallv` on four million ranks.
pub(crate) const MAX_LINE_BYTES: usize = 64 << 20;
/// Linux's bound on a path.
pub(crate) const MAX_NAME_BYTES: usize = 4096;
