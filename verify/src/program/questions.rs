//! The tests, probes and waits for any request of a run: where they stand in its trace, and how else they could end.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use record::protocol::question::{LOCAL_REQUEST, Quorum, Subject};
use traces::Pattern;

use super::journal::{Asked, State};
use super::plan::{Gap, Outcome, Plan};
use super::run::Run;
use crate::mpi::{Awaited, Halted, Place, Prefix, Trace};

/// No message is on this communicator.
const UNUSED: u32 = u32::MAX;

pub struct Question {
    pub asked: Asked,
    /// The actions of its success lie from `place` up to `end`. A failure has none.
    pub place: Place,
    pub end: Place,
    /// By position. `None` where there is nothing that could end.
    awaited: Vec<Option<Awaited>>,
    /// Whether it has failed before in its gap.
    pub is_retry: bool,
    /// In how many earlier gaps in a row it has failed.
    pub failing_gaps: u32,
    /// How often a question has succeeded at its site before.
    pub successes: u32,
}

impl Question {
    pub fn gap(&self) -> Gap {
        (self.place.rank, self.asked.gap)
    }

    pub fn has_succeeded(&self) -> bool {
        !self.asked.positions.is_empty()
    }

    pub fn quorum(&self) -> Quorum {
        if let Subject::Requests(quorum, _) = self.asked.question.subject { quorum } else { Quorum::All }
    }

    fn repeats(&self, other: &Asked) -> bool {
        (&self.asked.site, &self.asked.question) == (&other.site, &other.question)
    }

    pub fn is_in(&self, prefix: &Prefix) -> bool {
        self.end.index <= prefix.next[self.end.rank as usize]
    }

    /// The positions that it has. One about all its requests, or about a message, has only 0.
    pub fn positions(&self) -> Vec<u32> {
        let each = (0..).zip(&self.awaited).filter(|(_, awaited)| awaited.is_some()).map(|(position, _)| position);
        if self.quorum() == Quorum::All { vec![0] } else { each.collect() }
    }

    /// Those that it could get, in a run that is `halted` at it.
    pub fn open_positions(&self, halted: &mut Halted) -> Vec<u32> {
        let mut positions = self.positions();
        positions.retain(|&position| match self.quorum() {
            Quorum::All => self.awaited.iter().flatten().all(|&awaited| halted.sees(awaited)),
            _ => self.awaited[position as usize].is_some_and(|awaited| halted.sees(awaited)),
        });
        positions
    }

    /// Such as "its receive from rank 1 with tag 7".
    pub fn tell_subject(&self, trace: &Trace) -> String {
        let has_chosen = self.has_succeeded() && self.quorum() != Quorum::All;
        let picked = (0..).zip(&self.awaited).filter(|(at, _)| !has_chosen || self.asked.positions.contains(at));
        let parts = Vec::from_iter(picked.filter_map(|(_, awaited)| Some(trace.tell_awaited((*awaited)?))));
        match &parts[..] {
            [] => "a request".into(),
            [_] | [_, _] => parts.join(if has_chosen || self.quorum() == Quorum::All { " and " } else { " or " }),
            [first, rest @ ..] => format!("{first}, with {} other requests", rest.len()),
        }
    }

    /// Completes "rank 3 ...".
    pub fn tell(&self, trace: &Trace) -> String {
        let deed = match (self.has_succeeded(), &self.asked.question.subject) {
            (false, _) => "polls in vain for",
            (true, Subject::Message { .. }) => "finds",
            (true, Subject::Requests(..)) => "completes",
        };
        format!("{deed} {}", self.tell_subject(trace))
    }
}

/// Those of `run`, whose calls are the `programs`.
pub fn of(run: &Run, programs: &traces::Trace) -> Vec<Question> {
    let mut all: Vec<Question> = Vec::new();
    for (rank, journal) in (0..).zip(&run.journals) {
        let action = |gap: u32| journal.calls.get(gap as usize).map_or("", |call| call.line().action());
        let (mut gap_of_request, mut read, mut failing, mut successes) =
            (HashMap::new(), 0, HashMap::new(), HashMap::new());
        for asked in &journal.asked {
            for gap in std::mem::replace(&mut read, asked.gap)..asked.gap {
                gap_of_request
                    .extend(journal.calls[gap as usize].line().request().map(|request| (request as u32, gap)));
            }
            // The receive of a matched probe has no action of its own, and neither has one that was cancelled.
            let of_request = |request: &Option<u32>| {
                if *request == Some(LOCAL_REQUEST) {
                    return Some(Awaited::Nothing);
                }
                let gap = *gap_of_request.get(&(*request)?)?;
                let is_probed = || action(gap - 1).ends_with("probe").then_some(Awaited::Nothing);
                run.post_after((rank, gap)).map(Awaited::Post).or_else(is_probed)
            };
            let awaited: Vec<_> = match asked.question.subject {
                Subject::Requests(_, ref requests) => requests.iter().map(of_request).collect(),
                Subject::Message { from, tag, comm } => {
                    let on = programs.communicator(rank, comm.into()).unwrap_or(UNUSED);
                    vec![Some(Awaited::Message(Pattern { from, tag }, on))]
                }
            };
            let has_succeeded = !asked.positions.is_empty();
            // A probe and the receive that follows it may be one action.
            let has_receive = action(asked.gap) == "iprobe" && action(asked.gap + 1).ends_with("recv");
            let lines = if has_succeeded { 1 + u32::from(has_receive) } else { 0 };
            let (place, end) = (run.place_after((rank, asked.gap)), run.place_after((rank, asked.gap + lines)));
            let is_retry = all.iter().rev().take_while(|it| it.gap() == (rank, asked.gap)).any(|it| it.repeats(asked));
            let (failures, wins): (&mut u32, &mut u32) =
                (failing.entry((&asked.site, awaited.clone())).or_default(), successes.entry(&asked.site).or_default());
            let (failing_gaps, successes) = (failures.saturating_sub(is_retry.into()), *wins);
            (*failures, *wins) = if has_succeeded { (0, *wins + 1) } else { (*failures + 1, *wins) };
            all.push(Question { asked: asked.clone(), place, end, awaited, is_retry, failing_gaps, successes });
        }
    }
    all
}

pub fn in_gap(run: &Run, gap: Gap) -> &[Question] {
    let from = &run.questions[run.questions.partition_point(|question| question.gap() < gap)..];
    &from[..from.partition_point(|question| question.gap() == gap)]
}

fn by_gap(run: &Run) -> impl Iterator<Item = (&[Question], &Question)> {
    run.questions.chunk_by(|one, other| one.gap() == other.gap()).map(|all| (all, &all[all.len() - 1]))
}

/// Whether the questions of a gap are one that is repeated until it succeeds, if it does not at once. That is a wait.
fn is_wait(questions: &[Question]) -> bool {
    questions.last().is_some_and(|last| last.has_succeeded() && questions.iter().all(|it| it.repeats(&last.asked)))
}

/// The questions that have failed, and were then repeated until they succeeded, with no other call in between.
pub fn loops(run: &Run) -> impl Iterator<Item = &Question> {
    by_gap(run).filter(|(all, last)| last.is_retry && is_wait(all)).map(|(_, last)| last)
}

/// How the gaps of `run` have ended whose last question `is_kept`.
pub fn outcomes(run: &Run, is_kept: impl Fn(&Question) -> bool) -> BTreeMap<Gap, Outcome> {
    let outcome = |last: &Question| Outcome {
        fails: if last.has_succeeded() { last.asked.number } else { Outcome::ALL },
        positions: last.asked.positions.clone(),
        of: Some(last.asked.clone()),
    };
    by_gap(run).filter(|(_, last)| is_kept(last)).map(|(_, last)| (last.gap(), outcome(last))).collect()
}

/// Whether a gap of `run` has had `outcome`. How often its questions were repeated does not count.
pub fn has_had(run: &Run, gap: Gap, Outcome { fails, positions, of }: &Outcome) -> bool {
    let all = in_gap(run, gap);
    let Some(last) = all.last() else { return false };
    if positions.is_empty() {
        return !last.has_succeeded() || last.asked.number >= *fails;
    }
    let first_retry = all.iter().filter(|it| !it.is_retry).map(|it| it.asked.number + 1).max().unwrap_or(0);
    let is_same_set = positions.iter().sorted().eq(last.asked.positions.iter().sorted());
    let is_same_question = of.as_ref().is_none_or(|asked| last.repeats(asked));
    is_same_question && is_same_set && (is_wait(all) || last.asked.number.min(first_retry) == first_retry.min(*fails))
}

/// For each action of a success that `must_succeed`, what else could end the rank's wait there.
pub fn guards(run: &Run, must_succeed: impl Fn(&Question) -> bool) -> BTreeMap<Place, Vec<Awaited>> {
    let mut guards = BTreeMap::new();
    for (all, last) in by_gap(run).filter(|(_, last)| last.has_succeeded() && must_succeed(last)) {
        // A call that blocks is not left for the polls before it. One about all its requests waits for each.
        let ways_out = all.iter().filter(|it| match it.repeats(&last.asked) {
            true => it.quorum() != Quorum::All,
            false => !last.asked.question.blocks,
        });
        let awaited = Vec::from_iter(ways_out.flat_map(|it| it.awaited.iter().flatten().copied()));
        guards.extend((last.place.index..last.end.index).map(|index| (Place { index, ..last.place }, awaited.clone())));
    }
    guards
}

/// Those whose outcome `plan` forces, and which could have had another.
pub fn worth_telling<'r>(run: &'r Run, plan: &Plan) -> impl Iterator<Item = &'r Question> {
    let forced = by_gap(run).filter(|(_, last)| plan.outcomes.contains_key(&last.gap()));
    let spinning = |last: &Question| {
        let journal = &run.journals[last.place.rank as usize];
        matches!(journal.state, State::Spinning(_)) && journal.gap() == last.asked.gap
    };
    let matters = move |(all, last): &(&[Question], &Question)| {
        let has_no_choice =
            is_wait(all) && last.positions().len() == 1 && (last.is_retry || last.asked.question.blocks);
        !has_no_choice && !spinning(last)
    };
    forced.filter(matters).flat_map(|(all, _)| all)
}
