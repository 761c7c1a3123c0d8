//! What is wrong with a run, by its trace or by how it ended.

use std::process::ExitStatus;
use std::time::Duration;

use record::protocol::steering::CRASH;
use units::duration;

use super::journal::{Journal, State};
use super::live_run::LiveRun;
use super::plan::Plan;
use super::questions::{self, Question};
use super::run::Run;
use super::runner::{Ending, Runner};
use super::source::Site;
use super::stop::{Stop, Witness};
use crate::Answer;
use crate::mpi::{Counterexample, Decision, Fault, Line, Place, Trace};
use crate::verdict::{OUT_OF_BUDGET, Verdict};

impl Runner<'_> {
    /// Looks for a fault under the matching that the run had. Under any other, the program might make other calls.
    pub fn judge(&self, run: &Run) -> Result<(), Stop> {
        self.judge_under(run, &run.trace, |decisions| run.plan_to_repeat(decisions, self.buffering()))?;
        // A send that is not buffered can leave a rank at a test, and so hide what the run has shown.
        let has_tests = !run.questions.is_empty() || run.first_unforced().is_some();
        if has_tests { self.judge_under(run, &run.as_run, |_| run.whole_plan()) } else { Ok(()) }
    }

    /// A fault of `trace` under the matching of `run`.
    pub fn fault_under(&self, run: &Run, trace: &Trace) -> Result<Option<Counterexample>, Stop> {
        match trace.pinned(&run.matching).decide(&self.budget).answer {
            Answer::Complete => Ok(None),
            Answer::NotFound => Err(Stop::in_doubt(OUT_OF_BUDGET)),
            Answer::Found(found) => Ok(Some(found)),
        }
    }

    fn judge_under(&self, run: &Run, trace: &Trace, plan_for: impl Fn(&[Decision]) -> Plan) -> Result<(), Stop> {
        let Some(found) = self.fault_under(run, trace)? else { return Ok(()) };
        let (plan, locate) = (plan_for(&found.decisions), |place: Place| self.sources.name(&run.call(place).site));
        let story = (self.story(run, &found.decisions, &plan), run.trace.tell_fault(&found.fault, &locate));
        let witness = Witness { plan: Some(plan), ..Witness::default() };
        Err(Stop::Ended(Verdict::fault(found.fault.name(), story).into(), witness.into()))
    }

    /// The `decisions` in words, and among them the outcomes that `plan` forces.
    pub fn story(&self, run: &Run, decisions: &[Decision], plan: &Plan) -> Vec<Line> {
        let locate = |place: Place| self.sources.name(&run.call(place).site);
        let mut untold = Vec::from_iter(questions::worth_telling(run, plan));
        let tell = |question: &Question| Line {
            place: self.sources.name(&question.asked.site),
            rank: question.place.rank,
            text: question.tell(&run.trace),
        };
        let mut story = Vec::new();
        for (decision, line) in decisions.iter().zip(run.trace.tell_decisions(decisions, &locate)) {
            let places = match *decision {
                Decision::Match { receive, send } => [receive, send],
                Decision::Buffer(post) => [post; 2],
            };
            let is_before = |it: &mut &Question| places.iter().any(|at| at.rank == it.end.rank && it.end <= *at);
            story.extend(untold.extract_if(.., is_before).map(tell).chain([line]));
        }
        story.extend(untold.into_iter().map(tell));
        story
    }

    /// The end of the story, if every rank that could go on repeats polls that nothing can end.
    pub fn livelock(&self, run: &Run) -> Option<Vec<Line>> {
        let (matching, mut lines) = (run.course.matches().collect(), Vec::new());
        for &rank in run.course.going_on.iter().filter(|_| !run.course.is_held_back) {
            let journal = &run.journals[rank as usize];
            let State::Spinning(_) = journal.state else { return None };
            let polls = questions::in_gap(run, (rank, journal.gap()));
            let mut halted = run.as_run.halted(&matching, polls.first()?.place);
            for poll in polls {
                poll.open_positions(&mut halted).is_empty().then_some(())?;
                let text = format!("polls for ever for {}", poll.tell_subject(&run.trace));
                lines.push(Line { place: self.sources.name(&poll.asked.site), rank, text });
            }
        }
        let locate = |place: Place| self.sources.name(&run.call(place).site);
        let others = run.trace.tell_fault(&Fault::Deadlock(run.course.waiting.clone()), &locate);
        (!lines.is_empty()).then(|| [lines, others].concat())
    }

    /// The verdict and the end of the story, if the program has failed by itself.
    pub fn failure(&self, live: &LiveRun, ending: &Ending) -> Option<(String, Vec<Line>)> {
        if let Some(note) = live.failure()
            && let [name, rank, place, deed] = note.splitn(4, '\n').collect::<Vec<_>>()[..]
        {
            let place = self.sources.name(&Site(place.into()));
            return Some((name.into(), vec![Line { place, rank: rank.parse().ok()?, text: deed.into() }]));
        }
        let status = match ending {
            Ending::Exited(status) => Some(status),
            Ending::Broken => None,
            Ending::Stuck | Ending::Silent(_) => return None,
        };
        let unfinished = || (0..).zip(&live.journals).filter(|(_, journal)| !journal.is_finished());
        // One that waits in MPI has more likely been ended by the launcher.
        let suspects = unfinished().filter(|(_, journal)| journal.state == State::Running).filter_map(|(rank, it)| {
            let text = "is last seen here, and never reaches MPI_Finalize".into();
            Some(Line { place: self.sources.name(&it.calls.last()?.site), rank, text })
        });
        (!status.is_some_and(ExitStatus::success) || unfinished().next().is_some())
            .then(|| (CRASH.into(), suspects.collect()))
    }

    pub fn silence(&self, journals: &[Journal], time: Duration) -> String {
        let polling = (0..).zip(journals).find_map(|(rank, journal)| {
            Some(format!("rank {rank} has polled in vain at {}", self.sources.name(journal.state.poll()?)))
        });
        let (who, time) = (polling.unwrap_or("all ranks wait".into()), duration(time.as_secs_f64()));
        format!("{who}, and nothing else has happened for {time}, which may be a deadlock")
    }
}
