//! Anti-messages: where they come from, and how they meet their events.

use crate::Model;
use crate::queue::Entry;
use crate::shard::{Lp, Runner};
use crate::time::Key;

/// Sends an anti-message for each event that a step, now undone, has sent. Those were not logged: few steps
/// are undone, and running one again tells.
pub fn cancel_sends<M: Model>(runner: &mut Runner<M>, lp: &mut Lp<M::State>, key: Key, events: &[Entry<M::Event>]) {
    let (before, work, earlier) = (lp.current, runner.cx.work, runner.cx.outbox.len());
    let local = std::mem::take(&mut runner.cx.local);
    // The step must send all that it sent before, whatever memory is left.
    let allowance = std::mem::take(&mut runner.cx.arena.allowance);
    runner.cx.arena.journalling = true;
    // A step that failed fails again, after the same sends.
    runner.step(lp, key, events).ok();
    let cx = &mut runner.cx;
    lp.memory.undo(&cx.arena.journal);
    cx.arena.journal.clear();
    lp.current = before;
    cx.work = work.wrapping_sub(cx.work.wrapping_sub(work));
    cx.outbox[earlier..].iter_mut().for_each(|entry| entry.origin = entry.origin.opposite());
    cx.outbox.extract_if(earlier.., |entry| local.contains(&entry.key.lp())).for_each(|entry| cx.queue.push(entry));
    (cx.local, cx.arena.allowance) = (local, allowance);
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
