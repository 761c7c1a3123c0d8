//! The reference executor: one thread, steps in key order, nothing saved.

use std::time::Instant;

use crate::outcome::Shown;
use crate::pause::to_the_end;
use crate::profile::Activity;
use crate::shard::Shard;
use crate::timewarp::Cargo;
use crate::{Fault, Model, Outcome, Paused, Progress, Run, Statistics};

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
    let mut shard = match from.and_then(|mut from| from.cargo.pop()) {
        Some(cargo) => Shard::adopt(model, 0, cargo.lps, cargo.pending, run.allowance()),
        None => {
            Shard::start(model, 0..model.lps(), run.allowance(), |_, fault| failure = failure.take().or(Some(fault)))
        }
    };
    assert_eq!(shard.lps.len(), model.lps() as usize, "the pause is of another layout");
    failure.or((is_starting && shard.lacks_memory()).then_some(Fault::OutOfMemory)).map_or(Ok(()), Err)?;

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
        runner.cx.queue.take(key, &mut events);
        lp.entries_taken(key);
        let count = events.len() as u64 + u64::from(lp.timer_fires_at(key));
        if count > 0 {
            beacon.show(Activity::Model);
            if !is_guarded {
                runner.step(lp, key, &events).map_err(|fault| *fault)?;
            } else if !runner.guarded_step(lp, key, &events).map_err(|fault| *fault)? {
                runner.cx.queue.set_aside(events);
                break Some(now);
            }
            beacon.show(Activity::Queue);
        }
        lp.remind(key.lp(), &mut runner.cx.queue);
        handled += count;
        if shown.update(run, handled, runner.cx.work) {
            run.stand_at(key, None);
            if run.take_interruption() {
                break Some(key.time);
            }
        }
    };
    let statistics = Statistics {
        events_committed: earlier.events_committed + handled,
        wall: earlier.wall + started.elapsed(),
        ..earlier
    };
    let (lacks_memory, Shard { lps, runner, .. }) = (shard.lacks_memory(), shard);
    Ok(match paused_at {
        Some(time) => {
            let cargo = Cargo { first: 0, lps, pending: runner.cx.queue.into_ladder(), faults: Vec::new() };
            Progress::Paused(Paused { cargo: vec![cargo], statistics, time, lacks_memory })
        }
        None => Progress::Finished(Outcome { statistics, first: 0, shards: vec![lps] }),
    })
}
