//! Answers what a rank asks: its time, and how its tests, probes and waits for any request end.

use std::time::{Duration, Instant};

use pdes_core::Fault;
use pdes_core::time::Time;
use record::protocol::live::{Remark, Reply};
use record::protocol::question::{Question, Quorum, Subject};
use traces::Pattern;
use traces::live::{Next, SimulatedRank};

use crate::matching::Filter;
use crate::session::{State, Step};

/// What a poll takes where the model charges less: 100 ns. A loop of polls must let time pass.
const LEAST_POLL: Time = 100_000;
/// A rank may fail one poll by itself for each so many that have failed in a row. If it then leaves its loop for a reason
/// of its own, it has overlooked only what came in that last part of the loop.
const POLLS_PER_GRANT: u32 = 16;
/// A loop with more different questions gets no grant.
const MOST_QUESTIONS: usize = 256;

/// Polls that fail for so long while no rank communicates are reported, and again whenever that time has doubled.
const PATIENCE: Duration = Duration::from_secs(5);

/// The real time since any rank has last communicated. Nobody can tell whether a loop of polls will give up, so the run
/// goes on.
pub struct Silence {
    since: Instant,
    patience: Duration,
}

impl Silence {
    pub fn from_now() -> Silence {
        Silence { since: Instant::now(), patience: PATIENCE }
    }
}

/// The polls of a rank that have failed in a row.
#[derive(Default)]
pub struct Polls {
    count: u32,
    different: Vec<Question>,
}

impl Polls {
    pub fn reset(&mut self) {
        self.count = 0;
        self.different.clear();
    }
}

fn poll_time(rank: &dyn SimulatedRank, question: Option<&Question>) -> Time {
    rank.poll_time(question.is_some_and(|it| matches!(it.subject, Subject::Message { .. }))).max(LEAST_POLL)
}

impl State {
    /// Takes one step in answering a remark. `is_paid` says whether the time that it takes has passed.
    pub fn answer(&mut self, rank: &mut dyn SimulatedRank, remark: Remark, is_paid: bool) -> Result<Next, Fault> {
        let id = rank.id();
        let polls = &self.ranks[id as usize].polls;
        let (next, rest) = match remark {
            Remark::Clock => (self.reply(rank, None, 0), None),
            Remark::Host => (self.reply(rank, Some(vec![rank.host()]), 0), None),
            Remark::Meet(comm) => {
                self.meet(rank, comm).ok_or_else(|| self.broken(format!("rank {id} names an unknown communicator")))?;
                (Next::GoOn, None)
            }
            Remark::Polled(count) => {
                let time = poll_time(rank, polls.different.last()) * Time::from(count);
                self.count_polls(id, count);
                (Next::Poll(time), None)
            }
            // The rank is still in its loop, so the polls that it has made too many are not charged.
            Remark::Spun(left) if left == 0 || self.would_end_loop(rank) => (Next::GoOn, None),
            Remark::Spun(left) => {
                let time = poll_time(rank, polls.different.last());
                self.count_polls(id, 1);
                (Next::Poll(time), Some(Remark::Spun(left - 1)))
            }
            // A poll takes its time first, and then looks.
            Remark::Ask(ref question) if !question.blocks && !is_paid => {
                (Next::Poll(poll_time(rank, Some(question))), Some(remark))
            }
            _ if rank.is_ahead() => (Next::Poll(0), Some(remark)),
            Remark::Cancel(request) => {
                let slots = self.ranks[id as usize].process.follower.slots_of(request).unwrap_or_default();
                let is_cancelled = slots.first().is_some_and(|&slot| self.matching.cancel(id, slot));
                (self.reply(rank, is_cancelled.then(|| vec![0]), 0), None)
            }
            Remark::Ask(question) => match self.look(rank, &question) {
                None if question.blocks => (self.wait_for(id, &question), Some(Remark::Ask(question))),
                None => {
                    self.report_silence(id);
                    let grant = self.note_failure(rank, question);
                    (self.reply(rank, None, grant), None)
                }
                found => (self.reply(rank, found, 0), None),
            },
        };
        self.ranks[id as usize].steps.extend(rest.map(|remark| Step::Remark(remark, true)));
        Ok(next)
    }

    fn reply(&mut self, rank: &dyn SimulatedRank, found: Option<Vec<u32>>, grant: u32) -> Next {
        let reply = Reply { time: rank.clock(), grant, found, matches: self.matching.take_news(rank.id()) };
        self.ranks[rank.id() as usize].process.reply(&reply);
        Next::GoOn
    }

    /// What `question` finds now.
    fn look(&self, simulated: &dyn SimulatedRank, question: &Question) -> Option<Vec<u32>> {
        let rank = &self.ranks[simulated.id() as usize];
        let (quorum, requests) = match &question.subject {
            Subject::Requests(quorum, requests) => (quorum, requests),
            &Subject::Message { from, tag, comm } => {
                let comm = rank.comms[rank.process.follower.index_of(comm)? as usize].0;
                return self
                    .matching
                    .probe(simulated.id(), Filter { comm, pattern: Pattern { from, tag } })
                    .map(Vec::from);
            }
        };
        let is_free = |slot| rank.holds.get(&slot).is_none_or(|&(hold, _)| self.communicators.is_over(hold));
        let is_complete = |request: u32| {
            let slots = rank.process.follower.slots_of(request).unwrap_or_default();
            slots.into_iter().all(|slot| simulated.is_complete(slot) && is_free(slot))
        };
        let complete = (0..).zip(requests).filter(|(_, request)| request.is_some_and(is_complete)).map(|it| it.0);
        let found: Vec<u32> = match quorum {
            Quorum::All => return requests.iter().flatten().copied().all(is_complete).then(|| vec![0]),
            Quorum::Any => complete.take(1).collect(),
            Quorum::Some => complete.collect(),
        };
        (!found.is_empty()).then_some(found)
    }

    fn wait_for(&mut self, rank: u32, question: &Question) -> Next {
        if matches!(question.subject, Subject::Message { .. }) {
            return Next::AwaitMessage;
        } else if !self.ranks[rank as usize].holds.is_empty() {
            self.held.insert(rank);
        }
        Next::AwaitTransfer
    }

    /// Whether one of the polls that have failed in a row would now succeed.
    fn would_end_loop(&self, rank: &dyn SimulatedRank) -> bool {
        self.ranks[rank.id() as usize].polls.different.iter().any(|question| self.look(rank, question).is_some())
    }

    fn count_polls(&mut self, rank: u32, more: u32) {
        let polls = &mut self.ranks[rank as usize].polls;
        polls.count = polls.count.saturating_add(more);
    }

    /// Called when a poll of `rank` has failed.
    fn report_silence(&mut self, rank: u32) {
        let lasted = self.silence.since.elapsed();
        if lasted >= self.silence.patience {
            self.silence.patience = 2 * lasted;
            (self.notice)(&format!(
                "no rank has communicated for {} s, and rank {rank} polls in vain; `pdes-sim verify` tells whether its \
                 loop can end",
                lasted.as_secs()
            ));
        }
    }

    /// Gives the rank's grant.
    fn note_failure(&mut self, rank: &dyn SimulatedRank, question: Question) -> u32 {
        let starts_anew = self.would_end_loop(rank);
        let polls = &mut self.ranks[rank.id() as usize].polls;
        if starts_anew || polls.different.len() >= MOST_QUESTIONS {
            polls.reset();
        }
        if !polls.different.contains(&question) {
            polls.different.push(question);
        }
        polls.count = polls.count.saturating_add(1);
        polls.count / POLLS_PER_GRANT
    }
}
