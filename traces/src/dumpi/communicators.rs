//! Rebuilds groups and communicators from the calls that make them.
//!
//! Only a split needs what other ranks gave. Its members know it by its lineage: that of its parent, and how many
//! communicators have been made from that parent before.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::records::Record;
use crate::error::{Cause, cause, require};
use crate::recording::translation::{Lack, Script, runs};

const NULL: i64 = 1;
const WORLD: i64 = 2;
const SELF: i64 = 3;
const EMPTY_GROUP: i64 = 2;

/// A communicator whose members are known.
#[derive(Clone)]
pub struct On {
    /// What its `comm` line calls it.
    pub number: u64,
    pub members: Rc<[u32]>,
    pub me: usize,
}

impl On {
    pub fn rank_of(&self, member: i64) -> Result<u32, Cause> {
        self.members.get(member as usize).copied().ok_or_else(|| cause!("the communicator has no member {member}"))
    }
}

#[derive(Default)]
struct Communicator {
    lineage: u64,
    children: u64,
    on: Option<On>,
    /// The size of each dimension of its Cartesian topology, and whether that wraps around.
    grid: Vec<(usize, bool)>,
}

pub struct Communicators {
    rank: u32,
    handles: FxHashMap<i64, Communicator>,
    groups: FxHashMap<i64, Rc<[u32]>>,
    declared: u64,
}

impl Communicators {
    pub fn new(rank: u32, ranks: u32) -> Self {
        let on = Some(On { number: 0, members: (0..ranks).collect(), me: rank as usize });
        let handles = [(WORLD, Communicator { on, ..Communicator::default() })].into_iter().collect();
        Communicators { rank, handles, groups: [(EMPTY_GROUP, Rc::default())].into_iter().collect(), declared: 0 }
    }

    /// If its members are not known, the call is noted as lacking them.
    pub fn on(&mut self, handle: i64, script: &mut Script) -> Option<On> {
        if handle == SELF && !self.handles.contains_key(&SELF) {
            let on = self.declare([self.rank].into(), script);
            self.handles.insert(SELF, Communicator { lineage: 1, on, ..Communicator::default() });
        }
        let on = self.known(handle).cloned();
        if on.is_none() {
            script.unmodelled(Lack::UnknownCommunicator);
        }
        on
    }

    fn known(&self, handle: i64) -> Option<&On> {
        self.handles.get(&handle)?.on.as_ref()
    }

    /// If its members are not known, it is taken to be empty, and the call is noted as lacking them.
    pub fn group(&self, handle: i64, script: &mut Script) -> Rc<[u32]> {
        self.groups.get(&handle).cloned().unwrap_or_else(|| {
            script.unmodelled(Lack::UnknownCommunicator);
            Rc::default()
        })
    }

    pub fn next_number(&mut self) -> u64 {
        self.declared += 1;
        self.declared
    }

    /// `None` if the rank is not one of the `members`.
    fn declare(&mut self, members: Rc<[u32]>, script: &mut Script) -> Option<On> {
        let me = members.iter().position(|&rank| rank == self.rank)?;
        let number = self.next_number();
        script.line(format_args!("comm {number} {}", runs(&members)));
        Some(On { number, members, me })
    }

    /// Takes note of a local call about groups or communicators.
    pub fn follow(&mut self, call: &Record) -> Result<(), Cause> {
        let (new, members) = match call.name {
            "Comm_rank" | "Comm_size" => {
                let expected = |on: &On| if call.name == "Comm_rank" { on.me } else { on.members.len() } as i64;
                let cause = "MPI gave another rank or size than the calls before imply: some file is of another rank or \
                             run, or MPI reordered a topology, which DUMPI does not record";
                return require(self.known(call[0]).is_none_or(|on| expected(on) == call[1]), cause);
            }
            "Comm_group" if call[0] == SELF => (call[1], Some([self.rank].into())),
            "Comm_group" => (call[1], self.known(call[0]).map(|on| on.members.clone())),
            "Comm_remote_group" | "Win_get_group" | "File_get_group" => (call[1], None),
            "Group_union" | "Group_intersection" | "Group_difference" => (call[2], self.combine(call)),
            "Group_incl" | "Group_excl" | "Group_range_incl" | "Group_range_excl" => (call[3], self.choose(call)),
            _ => return Ok(()),
        };
        match members {
            Some(members) => self.groups.insert(new, members),
            None => self.groups.remove(&new),
        };
        Ok(())
    }

    fn combine(&self, call: &Record) -> Option<Rc<[u32]>> {
        let (first, second) = (self.groups.get(&call[0])?, self.groups.get(&call[1])?);
        let part = |of: &[u32], other: &[u32], is_common| {
            let other: FxHashSet<_> = other.iter().collect();
            of.iter().copied().filter(|rank| other.contains(rank) == is_common).collect::<Vec<_>>()
        };
        Some(match call.name {
            "Group_union" => [first, &part(second, first, false)[..]].concat().into(),
            name => part(first, second, name == "Group_intersection").into(),
        })
    }

    fn choose(&self, call: &Record) -> Option<Rc<[u32]>> {
        let (group, mut places) = (self.groups.get(&call[0])?, call.list(2).collect::<Vec<_>>());
        if call.name.contains("range") {
            let steps = |range: &[i64]| {
                let (first, last, step) = (range[1], range[2], range[3]);
                (0..=(last - first).checked_div(step).unwrap_or(-1)).map(move |count| first + count * step)
            };
            places = places.chunks_exact(4).flat_map(steps).take(group.len() + 1).collect();
        }
        if call.name.ends_with("incl") {
            return places.iter().map(|&place| group.get(place as usize).copied()).collect();
        }
        let places: FxHashSet<_> = places.into_iter().collect();
        Some((0..).zip(group.iter()).filter(|(place, _)| !places.contains(place)).map(|(_, &rank)| rank).collect())
    }

    /// The handle stands for nothing that is known, until a call makes it anew.
    pub fn forget(&mut self, handle: i64) {
        self.handles.remove(&handle);
    }

    /// Writes a call that makes the handle `new` out of the communicator `old`.
    pub fn make(&mut self, call: &Record, [old, new]: [i64; 2], script: &mut Script) {
        if let Some(on) = self.on(old, script) {
            script.agree_on_communicator(on.number, None);
        }
        let Some(parent) = self.handles.get_mut(&old) else { return self.forget(new) };
        parent.children += 1;
        let mut hasher = DefaultHasher::new();
        (parent.lineage, parent.children).hash(&mut hasher);
        let lineage = hasher.finish();
        if call.name == "Comm_split" {
            script.tell(lineage, [call[1] as u64, call[2] as u64]);
        }
        let grid: Vec<_> = match call.name {
            "Comm_dup" => parent.grid.clone(),
            "Cart_create" => {
                call.list(2).zip(call.list(3)).map(|(size, wraps)| (size.max(1) as usize, wraps != 0)).collect()
            }
            "Cart_sub" => parent.grid.iter().zip(call.list(2)).filter(|it| it.1 != 0).map(|it| *it.0).collect(),
            _ => Vec::new(),
        };
        let members = parent.on.as_ref().filter(|_| new != NULL).and_then(|on| match call.name {
            "Comm_dup" => Some(on.members.clone()),
            "Comm_create" => self.groups.get(&call[1]).cloned(),
            "Comm_split" => split(&on.members, call[1], |rank| script.heard(lineage, rank)),
            "Cart_sub" => Some(slice(on, &parent.grid, &call.list(2).collect::<Vec<_>>())),
            "Cart_create" => on.members.get(..grid.iter().try_fold(1, |all, it| it.0.checked_mul(all))?).map(Rc::from),
            _ => on.members.get(..call[2] as usize).map(Rc::from),
        });
        let on = members.and_then(|members| self.declare(members, script));
        if let Some(on) = on.as_ref().filter(|_| call.name.starts_with("Cart")) {
            script.cartesian(on.number, &grid);
        }
        if new != NULL {
            self.handles.insert(new, Communicator { lineage, children: 0, on, grid });
        }
    }
}

/// The `members` of one `color`, in the order of their keys. `given` has the colour and the key of a rank.
fn split(members: &[u32], color: i64, given: impl Fn(u32) -> Option<[u64; 2]>) -> Option<Rc<[u32]>> {
    let mut chosen = Vec::new();
    for &rank in members {
        let [its_color, key] = given(rank)?;
        chosen.extend((its_color as i64 == color).then_some((key as i64, rank)));
    }
    chosen.sort_by_key(|&(key, _)| key);
    Some(chosen.into_iter().map(|(_, rank)| rank).collect())
}

/// The members of a `grid` that differ from the rank only in the dimensions that are `kept`.
fn slice(on: &On, grid: &[(usize, bool)], kept: &[i64]) -> Rc<[u32]> {
    let is_in_slice = |place: usize| {
        let step = |(theirs, mine): (usize, usize), (&(size, _), &is_kept): (&(usize, bool), &i64)| {
            (is_kept != 0 || theirs % size == mine % size).then_some((theirs / size, mine / size))
        };
        grid.iter().zip(kept).rev().try_fold((place, on.me), step).is_some()
    };
    (0..).zip(on.members.iter()).filter(|&(place, _)| is_in_slice(place)).map(|(_, &rank)| rank).collect()
}
