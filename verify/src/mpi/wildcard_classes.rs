//! Which messages compete for which receives from any source.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use traces::Pattern;

use super::actions::{Action, Place, Table, places};

/// Stands for no class.
const NONE: u32 = u32::MAX;

/// The wildcards of one rank that have the same communicator and tag, and the messages that fit them. MPI matches
/// these wildcards in the order in which they are posted.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct WildcardClass {
    pub wildcards: Vec<Place>,
    /// By sender, and then in order.
    pub sends: Vec<Place>,
}

impl WildcardClass {
    /// Whether its messages come from more than one rank. If not, its wildcards have no choice.
    pub fn is_contested(&self) -> bool {
        self.sends.first().map(|send| send.rank) != self.sends.last().map(|send| send.rank)
    }

    /// The messages of the rank of `place`, from there on.
    pub fn sends_from(&self, place: Place) -> &[Place] {
        let rest = &self.sends[self.sends.partition_point(|&send| send < place)..];
        &rest[..rest.partition_point(|send| send.rank == place.rank)]
    }
}

/// Empty for a trace without wildcards.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct WildcardClasses {
    pub all: Vec<WildcardClass>,
    /// A wildcard is in one class. A message can be in two: that of its tag, and that of any tag.
    numbers: Table<[u32; 2]>,
}

impl WildcardClasses {
    pub fn of(actions: &[Vec<Action>]) -> WildcardClasses {
        if !actions.iter().flatten().any(Action::is_wildcard) {
            return WildcardClasses::default();
        }
        let (mut all, mut numbers) = (Vec::<WildcardClass>::new(), Table::filled(actions, [NONE; 2]));
        let action = |place: Place| actions[place.rank as usize][place.index as usize];
        let mut number_of = FxHashMap::default();
        for place in places(actions) {
            if let Action::Receive { pattern: Pattern { from: None, tag }, on, .. } = action(place) {
                let number = *number_of.entry((place.rank, on, tag)).or_insert_with(|| {
                    all.push(WildcardClass::default());
                    all.len() as u32 - 1
                });
                all[number as usize].wildcards.push(place);
                numbers[place][0] = number;
            }
        }
        for place in places(actions) {
            let Action::Send { to, on, tag, .. } = action(place) else { continue };
            for (slot, tag) in [Some(tag), None].into_iter().enumerate() {
                if let Some(&number) = number_of.get(&(to, on, tag)) {
                    all[number as usize].sends.push(place);
                    numbers[place][slot] = number;
                }
            }
        }
        WildcardClasses { all, numbers }
    }

    /// The number of a wildcard's class.
    pub fn of_wildcard(&self, wildcard: Place) -> usize {
        self.numbers[wildcard][0] as usize
    }

    /// The numbers of the classes that a message is in.
    pub fn of_send(&self, send: Place) -> impl Iterator<Item = usize> + use<> {
        let numbers = if self.all.is_empty() { [NONE; 2] } else { self.numbers[send] };
        numbers.into_iter().filter(|&number| number != NONE).map(|number| number as usize)
    }
}
