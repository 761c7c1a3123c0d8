//! From the lines of a rank to the operations of the replay.

use pdes_core::Fault;
use record::protocol::live::{REMARK, Remark};
use traces::live::SimulatedRank;
use traces::{Follower, Op, Pattern, Request};

use crate::communicators::{Hold, is_loose};
use crate::matching::Filter;
use crate::questions::Silence;
use crate::session::{Rank, State, Step};
use crate::stored::{Lists, Stored};

impl State {
    /// The run cannot go on, for a cause that is not a fault of the simulated program.
    pub fn broken(&mut self, cause: String) -> Fault {
        self.is_broken = true;
        Fault::Limit(cause)
    }

    /// Waits for the next line of a rank, and gives the rank its steps.
    pub fn read_line(&mut self, simulated: &mut dyn SimulatedRank, lists: &Lists) -> Result<(), Fault> {
        let id = simulated.id();
        let Rank { process, steps, comms, .. } = &mut self.ranks[id as usize];
        if !process.read_line() {
            return Err(self.broken(format!("rank {id} has ended before MPI_Finalize")));
        } else if let Some(remark) = process.line.split_once(' ').and_then(|(_, rest)| rest.strip_prefix(REMARK)) {
            let step = Remark::parse(remark).map(|remark| steps.push_back(Step::Remark(remark, false)));
            return step.ok_or_else(|| self.broken(format!("rank {id} has sent a line that makes no sense")));
        }
        let follower = &mut process.follower;
        // A probe's line comes after its question, which has taken its time.
        let keep = |op: Op| steps.extend((!matches!(op, Op::Probe(_))).then(|| Step::Op(lists.store(op))));
        let problem = follower.read(&process.line, keep).err().map(|error| error.to_string());
        let unmodelled = |name| format!("rank {id} calls {name}, which fails or cannot be simulated");
        if let Some(problem) = problem.or_else(|| follower.unmodelled().map(unmodelled)) {
            return Err(self.broken(problem));
        }
        simulated.reserve_slots(follower.slots());
        comms.extend(follower.identity(comms.len() as u32).map(|identity| (self.communicators.number_of(identity), 0)));
        self.finished += usize::from(follower.has_ended());
        if self.has_finished() {
            self.release_all();
        }
        Ok(())
    }

    /// Gives an operation the job's numbers, and puts it at the rank's cursor.
    pub fn start(&mut self, simulated: &mut dyn SimulatedRank, mut stored: Stored, lists: &Lists) -> Result<(), Fault> {
        let (id, cursor) = (simulated.id(), simulated.cursor());
        let rank = &mut self.ranks[id as usize];
        let channel = |tag| {
            let (index, tag) = rank.process.follower.channel(tag);
            (rank.comms[index as usize].0, tag)
        };
        let (mut hold, mut has_entered) = (None, false);
        match &mut stored.op {
            Op::Send { to, tag, request, .. } => {
                let (comm, own) = channel(*tag);
                *tag = self.matching.label(comm, own);
                if own.is_some_and(Follower::is_private) {
                    hold = Some((self.communicators.post_send((comm, id, *to)), *request));
                }
            }
            Op::Recv { pattern, request, .. } => {
                let (comm, tag) = channel(pattern.tag.expect("any tag has a channel too"));
                if let Some(from) = pattern.from.filter(|_| tag.is_some_and(Follower::is_private)) {
                    self.communicators.post_receive((comm, from, id));
                    has_entered = true;
                }
                *pattern = self.matching.receive(id, Filter { comm, pattern: Pattern { tag, ..*pattern } }, *request);
            }
            Op::Collective(call, request) => {
                let is_first_member = call.on.member == 0;
                let all_have_come = self.communicators.join(rank.comms[call.on.group as usize].0, call, simulated)?;
                has_entered = self.communicators.is_over(all_have_come);
                hold = (*request != Request::Blocking || !is_loose(call.kind)).then_some((all_have_come, *request));
                if *request != Request::Blocking {
                    rank.background.insert(cursor, stored);
                }
                if let (true, Op::Collective(call, _)) = (is_first_member, lists.restore(stored)) {
                    let name = simulated.algorithm(&call);
                    if !name.is_empty() {
                        *self.algorithms.entry((call.kind.name().into(), name)).or_default() += 1;
                    }
                }
            }
            Op::Wait(slot) => rank.end_request(*slot),
            _ => {}
        }
        match hold {
            Some((hold, Request::Slot(slot))) => _ = rank.holds.insert(slot, (hold, cursor)),
            Some((hold, _)) => rank.steps.push_front(Step::Hold(hold)),
            None => {}
        }
        if !matches!(stored.op, Op::Compute(_) | Op::Sleep(_)) {
            rank.polls.reset();
            self.silence = Silence::from_now();
        }
        rank.current = Some((cursor, stored));
        if has_entered {
            self.wake_held(simulated);
        }
        Ok(())
    }

    /// Notes that a rank has come to a meeting on the communicator that it calls `number`.
    pub fn meet(&mut self, simulated: &mut dyn SimulatedRank, number: u32) -> Option<()> {
        let rank = &mut self.ranks[simulated.id() as usize];
        let (comm, meetings) = &mut rank.comms[rank.process.follower.index_of(number)? as usize];
        let id = (*comm, true, *meetings);
        *meetings = meetings.wrapping_add(1);
        self.communicators.enter(id, simulated.id(), None).ok()?;
        rank.steps.push_front(Step::Hold(Hold::Call(id)));
        if self.communicators.is_over(Hold::Call(id)) {
            self.wake_held(simulated);
        }
        Some(())
    }

    fn wake_held(&mut self, simulated: &mut dyn SimulatedRank) {
        self.held.retain(|&rank| {
            let step = self.ranks[rank as usize].steps.front();
            let stays = matches!(step, Some(&Step::Hold(hold)) if !self.communicators.is_over(hold));
            (!stays).then(|| simulated.wake(rank));
            stays
        });
    }
}

impl Rank {
    /// Called as the rank starts to wait for the request in `slot`.
    fn end_request(&mut self, slot: u32) {
        if let Some((hold, cursor)) = self.holds.remove(&slot) {
            self.steps.push_front(Step::Forget(cursor));
            self.steps.push_front(Step::Hold(hold));
        }
    }
}
