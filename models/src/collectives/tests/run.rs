//! Runs all ranks' schedules on their data, with sends that complete only when they are received.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};

use topologies::Mapping;

use super::case::Case;
use super::data::{Message, Place, RankData};
use super::log::{LABELLING, Logged};
use crate::collectives::call::Plan;
use crate::collectives::{Algorithms, Call, Schedule, Transfer};

/// A posted send or receive.
#[derive(Default)]
struct Request {
    rank: usize,
    is_matched: bool,
    is_awaited: bool,
    /// The message. It belongs to the send until that is matched, and then to the receive.
    message: Option<Message>,
    /// What a receive expects.
    place: Place,
    bytes: u64,
}

#[derive(Default)]
struct Rank {
    data: RankData,
    next_phase: u32,
    is_finished: bool,
    /// What the phase waits for, and whether it combines what each brings.
    awaited: Vec<(usize, bool)>,
    unmatched: usize,
    /// The bytes that the phase says it combines, less those that it has.
    to_combine: i128,
    /// Tickets and their requests.
    ahead: VecDeque<(u32, usize)>,
    /// Unmatched sends to this rank, and its unmatched receives: the sender and the request.
    queues: [VecDeque<(usize, usize)>; 2],
}

struct Run<'a> {
    case: &'a Case,
    ranks: Vec<Rank>,
    requests: Vec<Request>,
    ready: Vec<usize>,
}

/// Fails with the message of the first check that does, unless every rank ends with the data that MPI requires.
pub fn run(plan: Plan, algorithms: &Algorithms, case: &Case, mapping: &Mapping) -> Result<(), String> {
    catch_unwind(AssertUnwindSafe(|| run_and_check(plan, algorithms, case, mapping)))
        .map_err(|panic| panic.downcast_ref::<String>().cloned().unwrap_or_default())
}

fn run_and_check(plan: Plan, algorithms: &Algorithms, case: &Case, mapping: &Mapping) {
    LABELLING.set(true);
    let count = case.given.len();
    let ranks = (0..count).map(|rank| Rank { data: RankData::at_start(case, rank), ..Rank::default() }).collect();
    let mut run = Run { case, ranks, requests: Vec::new(), ready: (0..count).collect() };
    let (mut posted, mut notes) = (Vec::new(), Vec::new());
    while let Some(rank) = run.ready.pop() {
        let call = Call { algorithms, mapping, rank: rank as u32, args: &case.call(rank) };
        run.advance(plan, &call, &mut posted, &mut notes);
    }
    for (rank, end) in run.ranks.iter().enumerate() {
        assert!(end.is_finished, "rank {rank} never leaves phase {}", end.next_phase - 1);
        assert!(end.ahead.is_empty(), "rank {rank} ends without waiting for a transfer");
        end.data.check_result(case);
    }
}

impl Run<'_> {
    /// Unpacks what the rank's last phase has brought, and posts the next. The vectors are buffers.
    fn advance(&mut self, plan: Plan, call: &Call, posted: &mut Vec<Transfer>, notes: &mut Vec<Logged>) {
        let rank = call.rank as usize;
        let me = &mut self.ranks[rank];
        for (request, combines) in me.awaited.drain(..) {
            let Some(message) = self.requests[request].message.take() else { continue };
            me.to_combine -= if combines { message.bytes.into() } else { 0 };
            me.data.unpack(message, combines);
        }
        assert!(me.to_combine == 0, "rank {rank} misstates by {} the bytes that it combines", me.to_combine);
        let mut schedule = Schedule::seeking(me.next_phase, posted);
        std::mem::swap(notes, &mut schedule.log.notes);
        plan(&mut schedule, call);
        std::mem::swap(notes, &mut schedule.log.notes);
        let Some(phase) = schedule.found() else {
            me.is_finished = true;
            return;
        };
        // One more than it waits for, until all is posted.
        (me.next_phase, me.to_combine, me.unmatched) = (me.next_phase + 1, phase.combined.into(), 1);
        if let Some(note) = schedule.log.local {
            me.to_combine -= i128::from(note.payload.bytes);
            me.data.combine(&note, self.case);
        }
        let blocks = |transfer: &Transfer| matches!(transfer, Transfer::Send { blocking: true, .. });
        let mut from_first_wait = posted.iter().skip_while(|transfer| matches!(transfer, Transfer::RecvAhead { .. }));
        let is_alone = from_first_wait.nth(1).is_none();
        assert!(is_alone || !posted.iter().any(blocks), "rank {rank} has a blocking send that is not alone");
        for (transfer, note) in posted.drain(..).zip(notes.drain(..)) {
            self.post(rank, transfer, &note);
        }
        self.count_down(rank);
    }

    fn post(&mut self, rank: usize, transfer: Transfer, note: &Logged) {
        let request = match transfer {
            Transfer::Send { to, .. } | Transfer::SendAhead { to, .. } => {
                let message = Some(self.ranks[rank].data.pack(note, self.case));
                self.open(Request { rank, message, ..Request::default() }, rank, to as usize)
            }
            Transfer::Recv { from, bytes } | Transfer::RecvAhead { from, bytes, .. } => {
                let place = Place::of(note, self.case);
                self.open(Request { rank, place, bytes, ..Request::default() }, from as usize, rank)
            }
            Transfer::WaitFor { ticket } => {
                let ahead = &mut self.ranks[rank].ahead;
                let open = ahead.iter().position(|open| open.0 == ticket).and_then(|at| ahead.remove(at));
                open.unwrap_or_else(|| panic!("rank {rank} waits for ticket {ticket}, which is not open")).1
            }
            _ => unreachable!("the data of pauses and signals cannot be followed"),
        };
        let me = &mut self.ranks[rank];
        if let Transfer::SendAhead { ticket, .. } | Transfer::RecvAhead { ticket, .. } = transfer {
            assert!(
                me.ahead.iter().all(|open| open.0 != ticket),
                "rank {rank} posts {transfer:?}, whose ticket is open"
            );
            me.ahead.push_back((ticket, request));
        } else {
            me.awaited.push((request, note.combines));
            me.unmatched += usize::from(!self.requests[request].is_matched);
            self.requests[request].is_awaited = true;
        }
    }

    /// Adds a request, and matches it with the oldest of the other side between the same ranks.
    fn open(&mut self, request: Request, from: usize, to: usize) -> usize {
        let (new, side) = (self.requests.len(), usize::from(request.message.is_none()));
        self.requests.push(request);
        let queues = &mut self.ranks[to].queues;
        let oldest = queues[1 - side].iter().position(|waiting| waiting.0 == from);
        let Some((_, other)) = oldest.and_then(|at| queues[1 - side].remove(at)) else {
            queues[side].push_back((from, new));
            return new;
        };
        let (send, recv) = if side == 0 { (new, other) } else { (other, new) };
        let (message, expected) = (self.requests[send].message.take().expect("it is a send"), &self.requests[recv]);
        let (sent, expected) = ((message.bytes, &message.place), (expected.bytes, &expected.place));
        assert!(sent == expected, "rank {from} sends {sent:?}, and rank {to} expects {expected:?}");
        self.requests[recv].message = Some(message);
        (self.requests[send].is_matched, self.requests[recv].is_matched) = (true, true);
        if self.requests[other].is_awaited {
            self.count_down(self.requests[other].rank);
        }
        new
    }

    fn count_down(&mut self, rank: usize) {
        self.ranks[rank].unmatched -= 1;
        self.ready.extend((self.ranks[rank].unmatched == 0).then_some(rank));
    }
}
