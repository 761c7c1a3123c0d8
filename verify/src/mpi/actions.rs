//! The posts and waits that a rank's program is made of, and their places.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};
use traces::{CollectiveKind, ONLY_LOOKS, Pattern};

/// One of a rank's actions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The rank.
    pub rank: u32,
    /// Its number among the rank's actions. Later ones have higher numbers.
    pub index: u32,
}

impl Place {
    /// The post that a wait here is for.
    pub(super) fn back(self, distance: u32) -> Place {
        Place { index: self.index - distance, ..self }
    }
}

/// Whether a send holds its rank until it is matched, or a collective until all its ranks have come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Hold {
    Yes,
    No,
    /// It does until it is decided otherwise.
    Undecided,
}

/// No action says where it stands, so that those of two ranks can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum Action {
    Send {
        to: u32,
        /// The communicator.
        on: u32,
        tag: u32,
        bytes: u64,
        hold: Hold,
        is_pooled: bool,
    },
    Receive {
        pattern: Pattern,
        on: u32,
        /// A pinned wildcard limits the search to the runs in which it takes this source.
        pin: Option<u32>,
        capacity: u64,
        is_pooled: bool,
    },
    /// Enters a collective. `root` is a rank of the whole application.
    Join {
        instance: u32,
        kind: CollectiveKind,
        root: Option<u32>,
        /// Whether it still waits for all ranks once those have come that it needs data from.
        hold: Hold,
        is_pooled: bool,
    },
    /// Waits for the post that is this many actions back.
    Wait(u32),
    /// Waits until no more than this many pooled posts are incomplete.
    WaitAny(u32),
    Probe {
        pattern: Pattern,
        on: u32,
    },
}

impl Action {
    pub fn is_wildcard(&self) -> bool {
        matches!(self, Action::Receive { pattern: Pattern { from: None, .. }, .. })
    }

    /// Whether it is a wildcard that leaves its message where it is.
    pub fn only_looks(&self) -> bool {
        matches!(self, Action::Receive { capacity: ONLY_LOOKS, .. })
    }

    pub fn is_pooled(&self) -> bool {
        matches!(
            self,
            Action::Send { is_pooled: true, .. }
                | Action::Receive { is_pooled: true, .. }
                | Action::Join { is_pooled: true, .. }
        )
    }

    /// Whether two joins are of one kind and root.
    pub fn agrees_with(&self, other: &Action) -> bool {
        let call = |join: &Action| if let Action::Join { kind, root, .. } = *join { Some((kind, root)) } else { None };
        call(self) == call(other)
    }

    /// The rank that it names.
    pub fn peer(&self) -> Option<u32> {
        match *self {
            Action::Send { to, .. } => Some(to),
            Action::Receive { pattern, pin, .. } => pattern.from.or(pin),
            Action::Probe { pattern, .. } => pattern.from,
            Action::Join { root, .. } => root,
            Action::Wait(_) | Action::WaitAny(_) => None,
        }
    }
}

/// The places of the `actions` of all ranks: rank by rank, in order.
pub fn places(actions: &[Vec<Action>]) -> impl Iterator<Item = Place> {
    (0..).zip(actions).flat_map(|(rank, actions)| (0..actions.len() as u32).map(move |index| Place { rank, index }))
}

/// Something for each action.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Table<T>(Vec<Vec<T>>);

impl<T: Clone> Table<T> {
    pub fn filled(actions: &[Vec<Action>], value: T) -> Table<T> {
        Table(actions.iter().map(|actions| vec![value.clone(); actions.len()]).collect())
    }
}

impl<T> Index<Place> for Table<T> {
    type Output = T;

    fn index(&self, place: Place) -> &T {
        &self.0[place.rank as usize][place.index as usize]
    }
}

impl<T> IndexMut<Place> for Table<T> {
    fn index_mut(&mut self, place: Place) -> &mut T {
        &mut self.0[place.rank as usize][place.index as usize]
    }
}
