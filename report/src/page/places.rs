//! Which groups, switches or coordinates an axis of a heat map shows.

use std::collections::BTreeSet;

use crate::axis::Axis;

/// An axis of at most so many places is easy to read whole.
const FEW: usize = 8;

/// Some of the places of an axis, in order.
#[derive(Clone)]
pub struct Places {
    /// `None` if all are shown.
    chosen: Option<Vec<usize>>,
    all: usize,
    /// Whether one more cell stands for all places that are not chosen.
    has_rest: bool,
}

impl Places {
    pub fn all(all: usize) -> Places {
        Places { chosen: None, all: all.max(1), has_rest: false }
    }

    /// Only the `used` ones, if they are fewer than half of many.
    pub fn used(used: impl Iterator<Item = usize>, all: usize) -> Places {
        let used = Vec::from_iter(BTreeSet::from_iter(used.filter(|&place| place < all)));
        let is_cropped = all > FEW && (1..all.div_ceil(2)).contains(&used.len());
        Places { chosen: is_cropped.then_some(used), ..Places::all(all) }
    }

    /// With a cell for the rest, if any of these `others` would not be shown.
    pub fn or_rest(self, mut others: impl Iterator<Item = usize>) -> Places {
        Places { has_rest: self.is_cropped() && others.any(|place| self.index(place).is_none()), ..self }
    }

    pub fn is_cropped(&self) -> bool {
        self.chosen.is_some()
    }

    pub fn count(&self) -> usize {
        self.chosen.as_ref().map_or(self.all, |chosen| chosen.len() + usize::from(self.has_rest))
    }

    /// Where a place is shown, if it is.
    pub fn index(&self, place: usize) -> Option<usize> {
        let Some(chosen) = &self.chosen else { return (place < self.all).then_some(place) };
        chosen.binary_search(&place).ok().or(self.has_rest.then_some(chosen.len()))
    }

    /// The place that is shown at `index`.
    pub fn at(&self, index: usize) -> usize {
        self.chosen.as_ref().and_then(|chosen| chosen.get(index).copied()).unwrap_or(index)
    }

    /// With at `most` so many ticks.
    pub fn axis(&self, title: &str, most: u32) -> Axis {
        let mut axis = Axis::numbered(title, self.count(), most, |index| self.at(index));
        if let Some(chosen) = &self.chosen {
            axis.title += &format!(" ({} of {})", chosen.len(), self.all);
        }
        if self.has_rest {
            let middle = 1.0 - 0.5 / self.count() as f64;
            axis.ticks.retain(|tick| tick.0 < middle - 0.9 / f64::from(most));
            axis.ticks.push((middle, "rest".into()));
        }
        axis
    }
}
