//! Groups the events of a rank's threads into calls, and pairs each request's start with its end.
//!
//! A non-blocking receive or collective has its arguments only at its end, so a rank is read whole before it is written.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::definitions::{Definitions, Tracer};
use super::functions::{Function, NAMELESS, OFF, Role};
use super::library::{Event, Mpi};
use crate::error::{Cause, cause, require};
use crate::recording::translation::Place;
use crate::spill::Array;

#[derive(Clone)]
pub struct Call<'a> {
    pub function: &'a Function,
    pub place: Place,
    pub times: [u64; 2],
    pub events: Range<usize>,
}

pub struct Calls<'a> {
    definitions: &'a Definitions,
    /// In the order of their ends.
    pub calls: Array<Call<'a>>,
    pub events: Array<Mpi>,
    /// For the event that starts a request, the one that ends it, and the reverse.
    pub partners: Array<Option<usize>>,
    /// The starts that have no end in the trace, each after the call that is taken to end it, in order.
    pub assumed_ends: Vec<(usize, usize)>,
    /// Whether an event was not inside a function of MPI.
    pub has_bare_events: bool,
    /// Whether the thread ended inside a call.
    pub is_cut: bool,
    /// The outermost call that has not ended, and its region. A bare collective has none.
    open: Option<(Call<'a>, Option<u32>)>,
    /// The last event of the first thread, while that is read.
    last: Option<(Place, u64)>,
}

impl<'a> Calls<'a> {
    pub fn new(definitions: &'a Definitions) -> Self {
        let (calls, events, partners, assumed_ends) = Default::default();
        let (has_bare_events, is_cut, open, last) = Default::default();
        Calls { definitions, calls, events, partners, assumed_ends, has_bare_events, is_cut, open, last }
    }

    pub fn add(&mut self, thread: u32, number: u64, time: u64, event: Event) -> Result<(), Cause> {
        let (place, next) = (Place { thread, event: number }, self.events.len());
        let call = |function, until| Call { function, place, times: [time, until], events: next..next };
        if thread == 0 && self.last.replace((place, time)).is_none() {
            self.calls.push(call(&NAMELESS, time));
        }
        let region_of = |context| {
            let region = self.definitions.contexts.get(&context).copied();
            region.ok_or_else(|| cause!("calling context {context} is not defined"))
        };
        match (event, &mut self.open) {
            (Event::EnterContext(context), _) => self.add(thread, number, time, Event::Enter(region_of(context)?))?,
            (Event::LeaveContext(context), _) => self.add(thread, number, time, Event::Leave(region_of(context)?))?,
            (Event::Enter(region), None) => {
                let function = self.definitions.regions.get(&region);
                let function = function.ok_or_else(|| cause!("region {region} is not defined"))?;
                self.open = function.as_ref().map(|function| (call(function, time), Some(region)));
            }
            (Event::Enter(region), Some((Call { function, .. }, open))) => {
                require(*open != Some(region), format_args!("{} starts again before it has ended", function.name))?;
            }
            (Event::Leave(region), Some((_, open))) if *open == Some(region) => self.close(time),
            (Event::CollectiveBegins, None) => self.open = Some((call(&NAMELESS, time), None)),
            (Event::Flush { until }, Some((call, _))) => call.times[1] = until,
            (Event::Flush { until }, None) if thread == 0 => self.calls.push(call(&NAMELESS, until)),
            (Event::Measurement { is_on }, None) if thread == 0 => {
                self.calls.push(call(if is_on { &NAMELESS } else { &OFF }, time));
            }
            // Accelerators and SHMEM have these events too.
            (Event::Mpi(Mpi::OnWindow(..)), None) => {}
            (Event::Mpi(event), open) => {
                self.events.push(event);
                if open.get_or_insert_with(|| (call(&NAMELESS, time), None)).1.is_none() {
                    self.has_bare_events |= !matches!(event, Mpi::Collective(..));
                    self.close(time);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, time: u64) {
        if let Some((Call { function, place, times: [enter, flushed], events }, _)) = self.open.take() {
            let (times, events) = ([enter, time.max(flushed)], events.start..self.events.len());
            self.calls.push(Call { function, place, times, events });
        }
    }

    pub fn end_thread(&mut self) {
        if self.open.as_ref().is_some_and(|(call, _)| call.function.role == Role::Finalize) {
            self.close(0);
        }
        self.is_cut |= self.open.take().is_some();
        let last = self.last.take();
        self.calls.extend(last.map(|(place, time)| Call {
            function: &NAMELESS,
            place,
            times: [time; 2],
            events: 0..0,
        }));
    }

    pub fn finish(&mut self) {
        if self.calls.iter().any(|call| call.place.thread > 0) {
            self.calls.sort_by_key(|call| call.times[1]);
        }
        self.pair_requests();
        // The few ends that EZTrace 2.0 does write, in `MPI_Waitany`, come from a status that was never filled in.
        if self.definitions.tracer == Tracer::EzTrace && self.unknown_receives().next().is_some() {
            let waits = self.calls.iter_mut().filter(|call| matches!(call.function.role, Role::Wait(_)));
            waits.for_each(|wait| wait.events = 0..0);
            self.pair_requests();
        }
    }

    /// Those of the [`assumed_ends`](Self::assumed_ends) that are of receives.
    pub fn unknown_receives(&self) -> impl Iterator<Item = (usize, usize)> {
        self.assumed_ends.iter().copied().filter(|&(_, start)| matches!(self.events[start], Mpi::ReceivePosted(_)))
    }

    /// Score-P writes the end of every request that is not freed. EZTrace writes almost none, but names a request by
    /// the address of its handle. The last wait before that is used again is the latest at which it can have ended.
    fn pair_requests(&mut self) {
        (self.partners, self.assumed_ends) = (Array::default(), Vec::new());
        self.partners.extend(self.events.iter().map(|_| None));
        let (mut open, mut last_wait) = (FxHashMap::default(), None);
        let mut abandon = |(call, event), last_wait: Option<usize>| {
            let is_lost = |&wait: &usize| wait > call && self.definitions.tracer != Tracer::ScoreP;
            self.assumed_ends.extend(last_wait.filter(is_lost).map(|wait| (wait, event)));
        };
        for (number, call) in self.calls.iter().enumerate() {
            for index in call.events.clone() {
                match self.events[index] {
                    Mpi::Send(_, Some(request)) | Mpi::ReceivePosted(request) | Mpi::CollectivePosted(request) => {
                        open.insert(request, (number, index)).into_iter().for_each(|start| abandon(start, last_wait));
                    }
                    Mpi::Receive(_, Some(request))
                    | Mpi::Collective(_, Some(request))
                    | Mpi::SendCompleted(request)
                    | Mpi::Cancelled(request) => {
                        if let Some((_, start)) = open.remove(&request) {
                            (self.partners[start], self.partners[index]) = (Some(index), Some(start));
                        }
                    }
                    _ => {}
                }
            }
            // A wait that has events shows that the tracer writes them, and has none for the other requests.
            if matches!(call.function.role, Role::Wait(_)) && call.events.is_empty() {
                last_wait = Some(number);
            }
        }
        open.into_values().for_each(|start| abandon(start, last_wait));
        self.assumed_ends.sort_unstable();
    }
}
