//! Traces that differ from another in what is left open.

use std::collections::BTreeMap;

use traces::CollectiveKind as Kind;

use super::actions::{Action, Hold};
use super::causes::Causes;
use super::scripts::Scripts;
use super::{Awaited, Matching, Place, Trace};

/// Which collectives let a rank leave once its data is there.
#[derive(Clone, Copy, PartialEq)]
pub enum Leaving {
    /// The blocking ones do.
    Blocking,
    /// Each blocking one does or does not, at each rank.
    Undecided,
    /// All do.
    All,
}

impl Trace {
    fn variant(&self, scripts: Scripts) -> Trace {
        Trace { causes: Causes::of(&scripts), scripts, is_pinned: self.is_pinned }
    }

    fn changed(&self, mut change: impl FnMut(Place, &mut Action)) -> Scripts {
        let mut scripts = self.scripts.clone();
        self.scripts.places().for_each(|at| change(at, &mut scripts.actions[at.rank as usize][at.index as usize]));
        scripts
    }

    /// The trace with only the runs in which no wildcard matches otherwise than in `matching`. This differs from naming
    /// the sources: a wildcard that waits while any message fits it is still no deadlock.
    pub fn pinned(&self, matching: &Matching) -> Trace {
        let scripts = self.changed(|place, action| {
            if let Action::Receive { pin, .. } = action {
                *pin = matching.get(&place).copied().or(*pin);
            }
        });
        Trace { is_pinned: self.is_pinned || !matching.is_empty(), ..self.variant(scripts) }
    }

    /// The trace in which the sends that `is_buffered` picks return at once.
    pub fn with_buffered(&self, is_buffered: impl Fn(Place) -> bool) -> Trace {
        self.variant(self.changed(|place, action| match action {
            Action::Send { hold, .. } if is_buffered(place) => *hold = Hold::No,
            _ => {}
        }))
    }

    /// The trace in which ranks leave the calls of collectives that `is_picked` as `leaving` says.
    pub fn loosened(&self, leaving: Leaving, is_picked: impl Fn(Place) -> bool) -> Trace {
        let scripts = self.changed(|place, action| match action {
            Action::Join { hold, .. }
                if (leaving == Leaving::All || self.scripts.blocks(place)) && is_picked(place) =>
            {
                *hold = if leaving == Leaving::Undecided { Hold::Undecided } else { Hold::No }
            }
            _ => {}
        });
        self.variant(Scripts { is_loose: true, ..scripts })
    }

    /// Whether it has a collective that some ranks may leave early, and that `blocks` or does not.
    pub fn has_loose_collective(&self, blocks: bool) -> bool {
        let may_be_left = |join: Place| match self.scripts[join] {
            Action::Join { kind, .. } => kind.has_root() || matches!(kind, Kind::Scan | Kind::Exscan),
            _ => false,
        };
        self.scripts.places().any(|place| may_be_left(place) && self.scripts.blocks(place) == blocks)
    }

    /// The trace in which a rank at one of these open ends waits, unless one of its list has happened.
    pub fn guarded(&self, guards: BTreeMap<Place, Vec<Awaited>>) -> Trace {
        let mut scripts = self.scripts.clone();
        scripts.guards.extend(guards);
        self.variant(scripts)
    }
}
