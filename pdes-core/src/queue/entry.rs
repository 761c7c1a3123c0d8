//! What waits in a queue and travels between workers.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::time::{Key, Time};
use crate::{LpId, MAX_LPS};

/// The sender of an event, its serial number there, and whether this is the event's cancellation.
/// Orders the events of one step, with a cancellation straight after what it cancels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Origin(#[serde(with = "postcard::fixint::le")] u64);

impl Origin {
    const SENDER_SHIFT: u32 = u64::BITS - MAX_LPS.ilog2();
    pub const MAX_SERIAL: u64 = (1 << (Self::SENDER_SHIFT - 1)) - 1;

    #[inline]
    pub fn new(sender: LpId, serial: u64) -> Origin {
        Origin(u64::from(sender) << Self::SENDER_SHIFT | serial << 1)
    }

    #[inline]
    pub fn is_anti(self) -> bool {
        self.0 & 1 == 1
    }

    /// The origin of the anti-message of an event, and the other way round.
    #[inline]
    pub fn opposite(self) -> Origin {
        Origin(self.0 ^ 1)
    }
}

/// An event, an anti-message or, without `event`, a reminder to look at an LP's timer.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry<E> {
    pub key: Key,
    pub origin: Origin,
    pub event: Option<E>,
}

impl<E: Copy> Copy for Entry<E> {}

/// A derived one would look at the kind of the event, and copy its fields one by one.
impl<E: Copy> Clone for Entry<E> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<E> Entry<E> {
    #[inline]
    pub fn reminder(lp: LpId, time: Time) -> Self {
        Entry { key: Key::new(time, 0, lp), origin: Origin(0), event: None }
    }
}

/// Removes each anti-message in `entries[start..]`, which is sorted by origin, together with its event.
/// Returns whether any is left.
#[cold]
pub fn annihilate<E: Copy + PartialEq>(entries: &mut Vec<Entry<E>>, start: usize) -> bool {
    let mut unmatched = false;
    for entry in entries.split_off(start) {
        let twin = entry.origin.is_anti().then(|| {
            let event = entry.origin.opposite();
            let mut same_origin = (start..entries.len()).rev().take_while(|&index| entries[index].origin >= event);
            same_origin.find(|&index| entries[index].origin == event && entries[index].event == entry.event)
        });
        if let Some(Some(index)) = twin {
            entries.remove(index);
        } else {
            unmatched |= entry.origin.is_anti();
            entries.push(entry);
        }
    }
    unmatched
}
