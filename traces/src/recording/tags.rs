//! The tags on a communicator that no program can give.

use crate::MAX_TAG;

/// Stands for any tag on one communicator, which a pattern cannot name. No message has it.
pub(super) const ANY_TAG: u32 = MAX_TAG + 1;

/// The tags of the messages that MPI sends on its own account.
#[derive(Clone, Copy)]
#[repr(u32)]
pub(super) enum PrivateTag {
    Neighbors = ANY_TAG + 1,
    Posted,
    Completed,
}

/// The number of a [`PrivateTag`], from 0.
pub(super) fn private(tag: u32) -> Option<u32> {
    tag.checked_sub(PrivateTag::Neighbors as u32)
}

/// What a message calls a tag.
pub(super) fn name(tag: u32) -> String {
    const ACTIONS: [&str; 3] = ["`neighbors`", "`post` and `start`", "`complete` and `winwait`"];
    private(tag).map_or_else(|| format!("tag {tag}"), |index| format!("the tag of {}", ACTIONS[index as usize]))
}
