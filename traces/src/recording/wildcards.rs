//! What a verifier must know of a recording beside its operations.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::{Draft, Identity};
use super::numbering::Numbering;
use super::tags::ANY_TAG;
use crate::program::Program;
use crate::trace::Alternatives;

/// What is kept of a rank's draft until its program is made.
pub(super) struct Unsettled {
    /// The lines of the calls that could have ended otherwise.
    outcomes: Vec<u64>,
    is_cut: bool,
    /// Each with the number that the rank gives it.
    communicators: Vec<(u64, Identity)>,
}

impl Unsettled {
    pub fn of(draft: &Draft) -> Unsettled {
        let communicators = draft.communicators[1..].iter().map(|it| (it.number, it.identity.clone())).collect();
        Unsettled { outcomes: draft.outcomes.clone(), is_cut: draft.is_cut, communicators }
    }
}

pub(super) fn alternatives(programs: &[Program], unsettled: Vec<Unsettled>, numbering: &Numbering) -> Alternatives {
    let (mut found, mut numbers) = (Alternatives::default(), BTreeMap::new());
    for (tag, ((on, is_private), own)) in numbering.origins() {
        let next = numbers.len() as u32 + 1;
        // No wildcard of the program takes a message with a private tag, as if that had a communicator of its own.
        let number = if on.nth == 0 && !is_private { 0 } else { *numbers.entry((on, is_private)).or_insert(next) };
        found.origins.insert(tag, (number, (own != ANY_TAG).then_some(own)));
    }
    for ((rank, program), Unsettled { outcomes, is_cut, communicators }) in (0..).zip(programs).zip(unsettled) {
        let in_use = communicators.iter().filter_map(|(own, on)| Some(((rank, *own), *numbers.get(&(on, false))?)));
        found.communicators.extend(in_use);
        let outcomes = BTreeSet::from_iter(outcomes);
        let cursors = program.cursors().filter(|(_, line)| outcomes.contains(line)).map(|(cursor, _)| cursor);
        found.open_ends.extend(cursors.chain(is_cut.then(|| program.end())).map(|cursor| (rank, cursor)));
        found.first_outcome = found.first_outcome.or(outcomes.first().map(|&line| (rank, line)));
    }
    found
}
