//! The reference executor: one thread, steps in key order, nothing saved.

use std::time::Instant;

use crate::activity::Activity;
use crate::idle_shard::IdleShard;
use crate::pause::to_the_end;
use crate::run::Shown;
use crate::shard::Shard;
use crate::time::Key;
use crate::{Context, Fault, Model, Outcome, Paused, Progress, Run, Statistics};

/// Runs `model` to its end on the calling thread.
pub fn run_sequential<M: Model>(model: &M, run: &Run) -> Result<Outcome<M::State>, Fault> {
    to_the_end(|from| advance_sequential(model, run, from))
}

/// Like [`run_sequential`], from the start or from a pause of this executor, and up to the next interruption.
pub fn advance_sequential<M: Model>(model: &M, run: &Run, from: Option<Paused<M>>) -> Result<Progress<M>, Fault> {
    let started = Instant::now();
    let (beacon, mut failure) = (run.beacons.add(), None);
    let earlier = from.as_ref().map_or(Statistics::default(), |from| from.statistics);
    let (is_starting, mut now) = (from.is_none(), from.as_ref().map_or(0, |from| from.time));
    let mut shard = match from.and_then(|mut from| from.idle.pop()) {
        Some(idle) => Shard::adopt(model, 0, idle.lps, idle.pending, run),
        None => Shard::start(model, 0..model.lps(), run, |key, fault| failure = failure.take().or(Some((key, fault)))),
    };
    assert_eq!(shard.lps.len(), model.lps() as usize, "the pause is of another layout");
    let refusal = (is_starting && shard.lacks_memory()).then_some((Key::FIRST, Fault::OutOfMemory));
    if let Some((key, fault)) = failure.or(refusal) {
        return Err(fail(run, &mut shard.runner.cx, key, fault));
    }

    let (mut events, mut handled, mut shown) = (Vec::new(), 0, Shown::default());
    let paused_at = loop {
        let key = shard.front();
        if key.time >= run.end {
            break shard.lacks_memory().then_some(now);
        }
        events.clear();
        let is_guarded = shard.needs_guard(key);
        if is_guarded && !shard.make_room(key, &mut events) {
            break Some(now);
        }
        now = key.time;
        let (lp, runner) = (&mut shard.lps[key.lp() as usize], &mut shard.runner);
        match runner.cx.queue.is_lone(key) {
            true => runner.cx.queue.take_lone(&mut events),
            false => runner.cx.queue.take(key, &mut events),
        }
        lp.entries_taken(key);
        let count = events.len() as u64 + u64::from(lp.timer_fires_at(key));
        if count > 0 {
            beacon.show(Activity::Model);
            if !is_guarded {
                runner.step::<Shard<M>>(lp, key, &events).map_err(|fault| fail(run, &mut runner.cx, key, *fault))?;
            } else if !runner.guarded_step(lp, key, &events).map_err(|fault| fail(run, &mut runner.cx, key, *fault))? {
                runner.cx.queue.set_aside(events);
                break Some(now);
            }
            beacon.show(Activity::Queue);
        }
        lp.remind(key.lp(), &mut runner.cx.queue);
        (handled, lp.load) = (handled + count, lp.load.saturating_add(count as u32));
        if shown.update(run, handled, runner.cx.work) {
            run.stand_at(key, None);
            run.commit_records(&mut runner.cx.records, Key::END, Key::END);
            if run.take_interruption() {
                break Some(key.time);
            }
        }
    };
    run.commit_records(&mut shard.runner.cx.records, Key::END, Key::END);
    let statistics = Statistics {
        events_committed: earlier.events_committed + handled,
        wall: earlier.wall + started.elapsed(),
        ..earlier
    };
    let (lacks_memory, Shard { lps, runner, .. }) = (shard.lacks_memory(), shard);
    Ok(match paused_at {
        Some(time) => {
            let idle = IdleShard { first: 0, lps, pending: runner.cx.queue.into_ladder(), faults: Vec::new() };
            Progress::Paused(Paused { idle: vec![idle], statistics, time, lacks_memory })
        }
        None => Progress::Finished(Outcome { statistics, first: 0, shards: vec![lps] }),
    })
}

/// Delivers the records of the steps before `key`, whose own step has failed with `fault`.
#[cold]
fn fail<E>(run: &Run, cx: &mut Context<E>, key: Key, fault: Fault) -> Fault {
    run.commit_records(&mut cx.records, key, key);
    fault
}
