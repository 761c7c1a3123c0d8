//! The numbers that stand for things in a file. None may ever change.

/// Values of one kind are stored together in a column, where they compress best.
#[derive(Clone, Copy)]
pub(super) enum Column {
    Head = 0,
    Line = 1,
    Slot = 2,
    Peer = 3,
    Tag = 4,
    Size = 5,
    High = 6,
    Low = 7,
    Call = 8,
    List = 9,
    Text = 10,
}

pub(super) const COLUMNS: usize = 11;

// A head is `opcode + 16 * request`.
pub(super) const END: u8 = 0;
pub(super) const COMPUTE: u8 = 1;
pub(super) const SLEEP: u8 = 2;
pub(super) const SEND: u8 = 3;
pub(super) const SYNCHRONOUS_SEND: u8 = 4;
pub(super) const BUFFERED_SEND: u8 = 5;
pub(super) const RECV: u8 = 6;
pub(super) const PROBE: u8 = 7;
pub(super) const WAIT: u8 = 8;
pub(super) const TEST: u8 = 9;
pub(super) const WAIT_ALL: u8 = 10;
pub(super) const WAIT_ANY: u8 = 11;
pub(super) const TEST_ALL: u8 = 12;
pub(super) const COLLECTIVE: u8 = 13;
pub(super) const REMOTE: u8 = 14;
pub(super) const FILE: u8 = 15;

pub(super) const IN_SLOT: u8 = 0x10;
pub(super) const POOLED: u8 = 0x20;

/// The difference modulo 2^32, small if it is near 0 on either side. Ranks of a regular grid then look alike.
#[inline]
pub(super) fn offset(value: u32, base: u32) -> u32 {
    let difference = value.wrapping_sub(base) as i32;
    ((difference << 1) ^ (difference >> 31)) as u32
}

/// The value that is at this [`offset`] from `base`.
#[inline]
pub(super) fn at_offset(offset: u32, base: u32) -> u32 {
    base.wrapping_add((offset >> 1) ^ (offset & 1).wrapping_neg())
}
