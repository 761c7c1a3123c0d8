//! What waited for what, on one rank.
//!
//! All threads of the host are one stream, which is cut into tasks where it launches work or waits for some. Work on the
//! GPU waits for its launch, for the work before it on its stream, and for work on other streams. No dependency is made
//! that the recorded times contradict, and the time that none explains is kept as computing. So a trace without
//! communication replays in its recorded time.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::events::{Event, Role};
use super::nccl::{self, Calls};
use crate::error::{Cause, require};
use crate::graph::{GraphBuilder, TaskGraph};

/// In microseconds. Work that starts later than this after all that it is known to wait for has waited for something else,
/// and that has ended no longer than this before.
const SLACK: f64 = 20.0;
/// The clocks of the host and of the GPU may disagree by so many microseconds.
const SKEW: f64 = 2.0;
const MAX_MICROSECONDS: f64 = 1e12;
const HOST: u16 = 0;

/// A task, and when it ended in the recording.
#[derive(Clone, Copy)]
struct Done {
    task: u32,
    end: f64,
    correlation: i64,
    is_of_nccl: bool,
}

struct Timeline<'a, 'j> {
    builder: GraphBuilder,
    host: Done,
    /// By the stream's own number: ours, and its work so far.
    streams: BTreeMap<i64, (u16, Vec<Done>)>,
    /// What the next work on a stream waits for, as the GPU has recorded it.
    awaited: FxHashMap<i64, Vec<Done>>,
    /// The threads that have made a stream wait for an event since their last launch, if the GPU has no such records.
    have_waited: FxHashMap<i64, bool>,
    /// By thread, the events so far that may describe a call of NCCL.
    descriptions: FxHashMap<i64, Vec<&'a Event<'j>>>,
}

impl<'a, 'j> Timeline<'a, 'j> {
    /// A task of the host or of a stream, that ends at `end` and starts when all of `after` have ended.
    fn compute(&mut self, stream: u16, after: &[Done], end: f64) -> Done {
        let start = after.iter().map(|it| it.end).fold(f64::MIN, f64::max);
        self.builder.stream = stream;
        let task = self.builder.compute(((end - start).max(0.0) * 1e3).round());
        after.iter().for_each(|it| self.builder.require(task, it.task, false));
        Done { task, end: end.max(start), correlation: 0, is_of_nccl: false }
    }

    fn run_host_until(&mut self, time: f64) {
        if time > self.host.end {
            self.host = self.compute(HOST, &[self.host], time);
        }
    }

    /// On each stream, the last work that had ended by `time`.
    fn ended_by(&self, time: f64) -> impl Iterator<Item = Done> {
        self.streams
            .values()
            .filter_map(move |(_, all)| all[..all.partition_point(|it| it.end <= time + SKEW)].last().copied())
    }

    /// `call` has launched `work`, unless that was before the trace began.
    fn launch(&mut self, call: Option<&Event>, work: &'a Event<'j>, calls: &mut Calls) -> Result<(), Cause> {
        let (lane, next, is_of_nccl) = (work.lane(), self.streams.len() + 1, nccl::is_of_nccl(work));
        require(next < usize::from(u16::MAX), "too many streams")?;
        let (stream, before) = self.streams.entry(lane).or_insert((next as u16, Vec::new()));
        let (stream, mut after) = (*stream, Vec::from_iter(before.last().copied()));
        self.run_host_until(call.map_or(f64::MIN, |call| call.ts.min(work.ts)));
        after.extend(self.awaited.remove(&lane).unwrap_or_default().into_iter().chain([self.host]));
        let has_waited = call.is_some_and(|call| self.have_waited.remove(&call.lane()) == Some(true));
        let is_late = after.iter().all(|it| it.end + SLACK < work.ts);
        after.extend(self.ended_by(work.ts).filter(|it| has_waited || is_late && it.end + SLACK >= work.ts));
        let mut done = self.compute(stream, &after, if is_of_nccl { work.ts } else { work.end() });
        if is_of_nccl {
            let around = call.and_then(|call| Some((call.ts, self.descriptions.get(&call.lane())?)));
            let around = around.into_iter().flat_map(|(at, all)| all.iter().rev().take_while(move |it| it.end() >= at));
            let task = calls.add(&mut self.builder, &Vec::from_iter([work].into_iter().chain(around.copied())))?;
            self.builder.require(task, done.task, false);
            (done.task, done.end) = (task, work.end().max(done.end));
        }
        let done = Done { correlation: work.args.correlation.unwrap_or(0), is_of_nccl, ..done };
        self.streams.entry(lane).and_modify(|(_, all)| all.push(done));
        // A copy to or from memory that is not pinned returns only when it is through.
        if let Some(call) = call.filter(|call| call.name.contains("Memcpy") && done.end <= call.end() + SKEW) {
            self.host = self.compute(HOST, &[self.host, done], call.end());
        }
        Ok(())
    }

    /// A wait for one stream or one event does not say for which. It is taken to be for communication only if that ended
    /// during it.
    fn synchronise(&mut self, call: &Event) {
        self.run_host_until(call.ts);
        let is_for_all = call.name.contains("Device") || call.name.contains("Ctx");
        let awaited = self.ended_by(call.end()).filter(|it| is_for_all || !it.is_of_nccl || it.end > call.ts);
        let after = Vec::from_iter(awaited.chain([self.host]));
        self.host = self.compute(HOST, &after, call.end());
    }

    /// The GPU's record that a stream waits for an event on another.
    fn note_wait(&mut self, wait: &Event) -> Option<()> {
        let (_, all) = self.streams.get(&wait.args.wait_on_stream?)?;
        let recorded = wait.args.wait_on_cuda_event_record_corr_id?;
        self.awaited.entry(wait.lane()).or_default().push(*all.iter().rfind(|it| it.correlation < recorded)?);
        Some(())
    }
}

/// The graph of the `events` of the file with this number. An error has the correlation of its event.
pub(super) fn graph(file: u32, events: &[Event], calls: &mut Calls) -> Result<TaskGraph, (u32, Cause)> {
    let mut events = Vec::from_iter(events.iter().filter_map(|event| Some((event, event.role()?))));
    events.sort_by(|a, b| a.0.ts.total_cmp(&b.0.ts).then(b.0.dur.total_cmp(&a.0.dur)));
    let start = events.first().map(|first| first.0.ts).ok_or((0, "the trace has no event".into()))?;
    let is_sane = |event: &Event| event.dur >= 0.0 && event.end() - start <= MAX_MICROSECONDS;
    require(events.iter().all(|it| is_sane(it.0)), "an event has a negative duration, or ends after days")
        .map_err(|it| (0, it))?;
    let by_correlation = |role| {
        let mut found = FxHashMap::<_, Vec<_>>::default();
        let own = events.iter().filter(|it| it.1 == role).filter_map(|it| Some((it.0.args.correlation?, it.0)));
        own.for_each(|(correlation, event)| found.entry(correlation).or_default().push(event));
        found
    };
    let (launchers, mut launched, waits) =
        (by_correlation(Role::Runtime), by_correlation(Role::Device), by_correlation(Role::Wait));
    let mut builder = GraphBuilder::default();
    let host = Done { task: builder.compute(0.0), end: start, correlation: 0, is_of_nccl: false };
    let (awaited, have_waited, descriptions) = Default::default();
    let mut timeline = Timeline { builder, host, streams: BTreeMap::new(), awaited, have_waited, descriptions };
    for &(event, role) in &events {
        let correlation = event.args.correlation.unwrap_or(-1);
        let blame = |cause| (correlation as u32, cause);
        timeline.builder.origin = correlation.max(0) as u32;
        match role {
            Role::Host if nccl::describes_call(event) => {
                timeline.descriptions.entry(event.lane()).or_default().push(event)
            }
            Role::Device if !launchers.contains_key(&correlation) => {
                timeline.launch(None, event, calls).map_err(blame)?
            }
            Role::Runtime if event.name.contains("Synchronize") => timeline.synchronise(event),
            Role::Runtime if event.name.contains("StreamWaitEvent") => {
                let is_recorded = waits.get(&correlation).and_then(|waits| timeline.note_wait(waits[0])).is_some();
                *timeline.have_waited.entry(event.lane()).or_default() |= !is_recorded;
            }
            Role::Runtime => {
                let mut work = launched.remove(&correlation).into_iter().flatten();
                work.try_for_each(|work| timeline.launch(Some(event), work, calls)).map_err(blame)?;
            }
            _ => {}
        }
    }
    let on_host = events.iter().filter(|it| matches!(it.1, Role::Host | Role::Runtime));
    timeline.run_host_until(on_host.map(|it| it.0.end()).fold(start, f64::max));
    timeline.builder.finish(file)
}
