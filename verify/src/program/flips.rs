//! The runs that differ from a known one in one decision.
//!
//! A *flip* gives one wildcard another sender, or one question another outcome, and keeps all decisions that do not
//! depend on that. So it is certain to be possible. Every run can be reached by flips: take the first decision in which
//! it differs from a known one.

use itertools::Itertools;
use record::protocol::question::Quorum;
use record::protocol::steering::MOST_FAILING_GAPS;

use super::plan::{Bias, Outcome, Plan};
use super::questions::{self, Question};
use super::run::Run;
use crate::mpi::{Matching, Place, Trace};

/// A wildcard with another sender.
pub struct Rematch {
    pub source: u32,
    /// Its own match, and those that are kept.
    pub matches: Matching,
    pub plan: Plan,
}

/// The flips of one wildcard of `run`, whose own matches are `matching`.
pub fn of_wildcard(run: &Run, matching: &Matching, wildcard: Place) -> Vec<Rematch> {
    if run.as_run.senders(wildcard).nth(1).is_none() {
        return Vec::new();
    }
    let (prefix, sources) = run.as_run.alternatives(matching, wildcard);
    // A probe must still succeed if it is the wildcard.
    let is_kept = |question: &Question| question.is_in(&prefix) || (question.place..question.end).contains(&wildcard);
    let flip = |source| {
        let matches: Matching = prefix.matches.clone().into_iter().chain([(wildcard, source)]).collect();
        let plan = Plan { outcomes: questions::outcomes(run, is_kept), ..run.plan_for(matches.clone()) };
        Rematch { source, matches, plan }
    };
    sources.into_iter().filter(|&source| source != matching[&wildcard]).map(flip).collect()
}

/// Whether a flip may make `question` fail.
pub fn may_fail(question: &Question) -> bool {
    is_lucky(question) && question.failing_gaps < MOST_FAILING_GAPS
}

/// Whether it is a poll that has succeeded at its first try in its gap.
pub fn is_lucky(question: &Question) -> bool {
    question.has_succeeded() && !question.is_retry && !question.asked.question.blocks
}

/// The flips of one question, each with the positions that it gets. A call that may complete several requests gets
/// every set of them if `is_thorough`, and otherwise each alone and all together.
pub fn of_question<'r>(
    run: &'r Run,
    matching: &Matching,
    question: &'r Question,
    is_thorough: bool,
) -> impl Iterator<Item = (Vec<u32>, Plan)> + use<'r> {
    let mut halted = run.as_run.halted(matching, question.place);
    let open = question.open_positions(&mut halted);
    let (prefix, gap) = (halted.into_prefix(), question.gap());
    let is_kept = |it: &Question| if it.gap().0 == gap.0 { it.gap() < gap } else { it.is_in(&prefix) };
    let kept = Plan { outcomes: questions::outcomes(run, is_kept), ..run.plan_for(prefix.matches.clone()) };
    let (count, takes_several) = (open.len(), question.quorum() == Quorum::Some);
    let sizes = (1..=count).filter(move |&size| size == 1 || takes_several && (is_thorough || size == count));
    let successes = sizes.flat_map(move |size| open.clone().into_iter().combinations(size));
    let others = successes.filter(|positions| !positions.iter().eq(question.asked.positions.iter().sorted()));
    others.chain(may_fail(question).then(Vec::new)).map(move |positions| {
        // The questions that come later lean the same way, so that one run tries an outcome in all rounds of a loop.
        let mut plan =
            Plan { bias: positions.first().map_or(Bias::Late, |&first| Bias::Prefer(first)), ..kept.clone() };
        let fails = question.asked.number + u32::from(positions.is_empty());
        plan.outcomes.insert(gap, Outcome { fails, positions: positions.clone(), of: Some(question.asked.clone()) });
        (positions, plan)
    })
}

/// The site of a wildcard or a question of `run` that could end in a further way if its trace were `loose`.
pub fn crossing<'r>(run: &'r Run, loose: &Trace) -> Option<&'r super::source::Site> {
    let (matching, traces): (Matching, _) = (run.course.matches().collect(), [&run.as_run, loose]);
    let gains_sender = |&wildcard: &Place| {
        loose.senders(wildcard).nth(1).is_some()
            && !traces.iter().map(|it| it.alternatives(&matching, wildcard).1).all_equal()
    };
    let gains_outcome = |question: &&Question| {
        !traces.iter().map(|trace| question.open_positions(&mut trace.halted(&matching, question.place))).all_equal()
    };
    let of_wildcard = matching.keys().copied().find(gains_sender).map(|wildcard| &run.call(wildcard).site);
    of_wildcard.or_else(|| run.questions.iter().find(gains_outcome).map(|question| &question.asked.site))
}
