//! Anti-messages: how an undone step takes back what it has sent and emitted.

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
    runner.step::<()>(lp, key, events).ok();
    let cx = &mut runner.cx;
    lp.memory.undo(&cx.arena.journal);
    cx.arena.journal.clear();
    cx.retract(key);
    lp.current = before;
    cx.work = work.wrapping_sub(cx.work.wrapping_sub(work));
    cx.outbox[earlier..].iter_mut().for_each(|entry| entry.origin = entry.origin.opposite());
    cx.outbox.extract_if(earlier.., |entry| local.contains(&entry.key.lp())).for_each(|entry| cx.queue.push(entry));
    (cx.local, cx.arena.allowance) = (local, allowance);
}
