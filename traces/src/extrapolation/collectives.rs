//! The collectives of the recorded run, whatever its size.
//!
//! All rows of a grid form one *family* of communicators, and so do all columns or planes. Each family is named by the
//! sides along which its communicators extend. Every rank must make the same calls on a family.

use std::collections::BTreeMap;

use super::grid::{Grid, SideSet};
use super::inference::slice_of;
use super::recorded::{Place, Recorded};
use crate::{Collective, CollectiveKind as Kind, Error, Op, Programs, Request, Sizes};

/// A block of up to so many bytes is a count or a flag for each peer, and no share of a rank's data.
const CONTROL_BYTES: f64 = 16.0;
/// A shorter vector has as many elements as there are members too often by chance.
const FEWEST_TELLING: u32 = 8;
/// Sizes that differ by up to so many bytes count as even, however small they are.
const SLACK_BYTES: f64 = 256.0;

/// Whether `bytes` is within a factor of two of the `usual` size.
pub fn is_even(bytes: f64, usual: f64) -> bool {
    bytes <= 2.0 * usual + SLACK_BYTES && usual <= 2.0 * bytes + SLACK_BYTES
}

/// One collective of all ranks.
pub struct Call {
    pub kind: Kind,
    /// Otherwise the root is the first member, or there is none.
    pub root_is_last: bool,
    pub element: u32,
    /// The mean size of a vector or a block.
    pub block: f64,
    pub first: Place,
    /// The smallest and the largest block, and who has it.
    extremes: [(u64, Place); 2],
}

impl Call {
    /// Whether a rank's data is cut into a block for each member. With more members, the blocks then get smaller.
    pub fn is_divided(&self) -> bool {
        let is_large = self.block > CONTROL_BYTES.max(self.element.into());
        matches!(self.kind, Kind::Alltoall | Kind::Alltoallv | Kind::ReduceScatter) && is_large
    }

    /// Whether its vector has an element for each of so many `members`, and so may grow with them.
    pub fn may_grow(&self, members: u32) -> bool {
        let has_vector = matches!(self.kind, Kind::Bcast | Kind::Reduce | Kind::Allreduce);
        has_vector && members >= FEWEST_TELLING && self.block == f64::from(members) * f64::from(self.element)
    }

    pub fn is_uneven(&self) -> bool {
        self.extremes[0].0 != self.extremes[1].0
    }
}

pub struct Collectives {
    /// For each group of the trace, with the world first, its family. `None` if it fits none, and then it has no calls.
    families: Vec<Option<SideSet>>,
    pub calls: BTreeMap<SideSet, Vec<Call>>,
}

impl Collectives {
    pub fn of(recorded: &Recorded, grid: &Grid) -> Result<Collectives, Error> {
        let world = Some(grid.sides_where(|side| side.length > 1));
        let families = [world].into_iter().chain(recorded.outline.groups.iter().map(|group| slice_of(grid, group)));
        let mut all = Collectives { families: families.collect(), calls: BTreeMap::new() };
        for rank in 0..grid.ranks() {
            let mut made = BTreeMap::<SideSet, usize>::new();
            for (op, cursor) in recorded.trace.ops(rank) {
                let Op::Collective(call, request) = op else { continue };
                let Some(family) = all.family_of(&call, request) else { continue };
                let (nth, calls) = (made.entry(family).or_default(), all.calls.entry(family).or_default());
                add(recorded, grid, (family, calls, *nth), &call, Place { rank, cursor })?;
                *nth += 1;
            }
            let mut missed = all.calls.iter().filter_map(|(family, calls)| calls.get(*made.get(family).unwrap_or(&0)));
            if let Some(call) = missed.next() {
                return Err(recorded.misfit(call.first, format_args!("but rank {rank} makes no such call")));
            }
        }
        for call in all.calls.values_mut().flatten() {
            call.block /= f64::from(grid.ranks());
            if let Some(&(bytes, place)) = call.extremes.iter().find(|it| !is_even(it.0 as f64, call.block)) {
                let why = format_args!(
                    "with a block of {bytes} B, where the mean is {:.0} B; the sizes are too uneven",
                    call.block
                );
                return Err(recorded.misfit(place, why));
            }
        }
        Ok(all)
    }

    /// `None` for a blocking call of one rank among many, which does nothing.
    pub fn family_of(&self, call: &Collective, request: Request) -> Option<SideSet> {
        let is_needed = |&family: &SideSet| family != 0 || call.on.group == 0 || request != Request::Blocking;
        self.families[call.on.group as usize].filter(is_needed)
    }
}

/// Adds one rank's part in call number `nth` of a family.
fn add(
    recorded: &Recorded,
    grid: &Grid,
    (family, calls, nth): (SideSet, &mut Vec<Call>, usize),
    call: &Collective,
    place: Place,
) -> Result<(), Error> {
    let (members, member) = (grid.size_along(family), grid.index_along(family, grid.point(place.rank)));
    let root_is_last = call.root > 0;
    if root_is_last && call.root != members - 1 {
        let why = format_args!("with member {} as its root, which is neither the first nor the last", call.root);
        return Err(recorded.misfit(place, why));
    }
    if place.rank == 0 {
        let (kind, element, extremes) = (call.kind, call.element, [(u64::MAX, place), (0, place)]);
        calls.push(Call { kind, root_is_last, element, block: 0.0, first: place, extremes });
    }
    let usual = match calls.get_mut(nth) {
        Some(usual) if (usual.kind, usual.root_is_last) == (call.kind, root_is_last) => usual,
        Some(usual) if usual.kind == call.kind => {
            return Err(recorded.misfit(place, format_args!("but {} with another root", recorded.cite(usual.first))));
        }
        Some(usual) => return Err(recorded.misfit(place, format_args!("where {}", recorded.cite(usual.first)))),
        None => return Err(recorded.misfit(place, "but rank 0 makes no such call")),
    };
    // This side of the call is known to every member.
    let sizes =
        if matches!(call.kind, Kind::Scatter | Kind::Scatterv | Kind::ReduceScatter) { call.recv } else { call.send };
    let (before, after) = match &sizes {
        Sizes::Same(bytes) => (std::slice::from_ref(bytes), &[][..]),
        // What a rank keeps for itself is often left out.
        Sizes::ByRank(list) if members > 1 => (&list[..member as usize], &list[member as usize + 1..]),
        Sizes::ByRank(list) => (*list, &[][..]),
    };
    for &bytes in before.iter().chain(after) {
        usual.block += bytes as f64 / (before.len() + after.len()) as f64;
        let [least, most] = usual.extremes;
        usual.extremes = [least.min((bytes, place)), if bytes > most.0 { (bytes, place) } else { most }];
    }
    Ok(())
}
