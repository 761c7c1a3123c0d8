//! Finds the grid of the recorded ranks, from their peers and their communicators.

use std::collections::BTreeMap;

use super::contacts::Contacts;
use super::grid::{Grid, MOST_REACH, MOST_SIDES, Offset, SideSet, factorisations, reversed};
use super::recorded::{Place, Recorded};
use super::request::{Boundary, Sides};
use crate::{Error, Programs};

/// What is known of the grid beforehand.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub lengths: Option<&'a Sides>,
    pub boundaries: &'a [Boundary],
    /// The grid of the same application at another size.
    pub like: Option<&'a Grid>,
}

/// Where a grid comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Stated,
    Cartesian,
    Peers,
    Communicators,
    /// Neither messages nor communicators tell the ranks apart.
    Nothing,
}

/// A grid, and how well it explains the run.
struct Candidate {
    grid: Grid,
    /// The first operation of each pair of ranks and of each communicator that does not fit.
    strays: Vec<Place>,
    /// Whether messages or communicators run along each of its sides.
    is_all_seen: bool,
}

pub fn infer(recorded: &Recorded, contacts: &Contacts, known: Known) -> Result<(Grid, Source), Error> {
    let ranks = recorded.trace.ranks();
    let try_out = |lengths: &[u32]| Candidate::new(lengths, recorded, contacts, known);
    let is_possible = |lengths: &[u32]| {
        let has_boundaries = known.boundaries.len() <= 1 || known.boundaries.len() == lengths.len();
        lengths.len() <= MOST_SIDES && has_boundaries && known.like.is_none_or(|like| like.sides.len() == lengths.len())
    };
    let no_grid = || recorded.refusal(format_args!("no grid of its {ranks} ranks has as many sides as are asked for"));
    let cartesian = recorded.outline.grids.iter().filter(|it| !it.sizes.is_empty() && is_possible(&it.sizes));
    let cartesian = cartesian.map(|it| (try_out(&it.sizes), it)).filter(|(candidate, _)| candidate.strays.is_empty());
    let (mut best, source, periodic) = if let Some(Sides(lengths)) = known.lengths {
        if lengths.iter().product::<u32>() != ranks {
            return Err(
                recorded.refusal(format_args!("it has {ranks} ranks, which is no grid of {}", Sides(lengths.clone())))
            );
        }
        let stated = is_possible(lengths).then(|| try_out(lengths)).ok_or_else(no_grid)?;
        if !stated.strays.is_empty() && try_out(&reversed(lengths)).strays.is_empty() {
            let hint = Sides(reversed(lengths));
            return Err(
                stated.misfit(recorded, &format!("; consecutive ranks lie along the last side, and {hint} fits"))
            );
        }
        (stated, Source::Stated, None)
    } else if let Some((candidate, communicator)) = cartesian.min_by_key(|(it, _)| it.grid.sides.len()) {
        (candidate, Source::Cartesian, Some(&communicator.periodic))
    } else {
        let all = (1..=MOST_SIDES).flat_map(|sides| factorisations(ranks, sides));
        let all = all.filter(|lengths| is_possible(lengths) && (lengths.len() == 1 || !lengths.contains(&1)));
        let best = all.map(|lengths| try_out(&lengths)).min_by_key(Candidate::demerits).ok_or_else(no_grid)?;
        let source = match best.grid.sides.len() {
            _ if best.grid.sides.iter().any(|side| side.reach > 0) => Source::Peers,
            1 => Source::Nothing,
            _ => Source::Communicators,
        };
        (best, source, None)
    };
    if !best.strays.is_empty() {
        return Err(
            best.misfit(recorded, if source == Source::Stated { "" } else { ", and no other grid fits better" })
        );
    } else if !best.is_all_seen && !matches!(source, Source::Stated | Source::Cartesian) {
        return Err(recorded.refusal(format_args!(
            "its ranks fit a grid of {}, but nothing runs along one side, so it is not known which sides grow; if \
             all do, give --grid {0}",
            best.grid.lengths()
        )));
    }
    // Along a side of 2 the peers are the same whether it is periodic or not.
    for at in (0..best.grid.sides.len()).filter(|&at| best.grid.sides[at].length == 2).collect::<Vec<_>>() {
        let told = known.boundary(at).or(known.like.map(|like| like.sides[at].is_periodic));
        let told = told.or(periodic.map(|periodic| periodic[at]));
        best.grid.sides[at].is_periodic = told.unwrap_or_else(|| has_both_neighbours(&best.grid, contacts, at));
    }
    Ok((best.grid, source))
}

impl Known<'_> {
    /// Whether the user says that a side is periodic.
    fn boundary(&self, at: usize) -> Option<bool> {
        self.boundaries.get(at).or(self.boundaries.first()).map(|&boundary| boundary == Boundary::Periodic)
    }
}

impl Candidate {
    fn new(lengths: &[u32], recorded: &Recorded, contacts: &Contacts, known: Known) -> Candidate {
        let mut grid = Grid::new(lengths);
        let ends = Vec::from_iter(contacts.pairs.keys().map(|&(from, to)| (grid.point(from), grid.point(to))));
        for (at, side) in grid.sides.iter_mut().enumerate().filter(|(_, side)| side.length > 2) {
            let wraps = || ends.iter().any(|(from, to)| from[at].abs_diff(to[at]) == side.length - 1);
            side.is_periodic = known.boundary(at).unwrap_or_else(wraps);
        }
        let mut by_offset = BTreeMap::<_, Vec<Place>>::new();
        for (&(from, to), contact) in &contacts.pairs {
            by_offset.entry(grid.offset(from, to)).or_default().push(contact.first);
        }
        // A neighbour is one for all ranks. Only a grid that the user states may have ranks with different peers.
        let is_common = |offset, pairs: usize| known.lengths.is_some() || pairs == grid.ranks_with(offset) as usize;
        let common = by_offset.iter().filter_map(|(offset, pairs)| offset.filter(|&it| is_common(it, pairs.len())));
        let common = Vec::from_iter(common);
        for (at, side) in grid.sides.iter_mut().enumerate() {
            // Peers that are all over a side, or that leave out nearer ones, may as well get farther as the side grows.
            let most = (side.length.saturating_sub(1 + u32::from(side.is_periodic)) / 2).clamp(1, MOST_REACH);
            let is_used = |&distance: &u32| common.iter().any(|offset| offset.steps()[at].unsigned_abs() == distance);
            side.reach = (1..=most).take_while(is_used).count() as u32;
        }
        for offset in common {
            if grid.sides.iter().zip(offset.steps()).all(|(side, step)| step.unsigned_abs() <= side.reach) {
                by_offset.remove(&Some(offset));
            }
        }
        let mut strays = Vec::from_iter(by_offset.into_values().flatten());
        let (long, mut seen) = (grid.sides_where(|side| side.length > 1), grid.sides_where(|side| side.reach > 0));
        for (&group, &first) in &contacts.groups {
            match slice_of(&grid, &recorded.outline.groups[group as usize - 1]) {
                Some(sides) => seen |= if sides == long { 0 } else { sides },
                None => strays.push(first),
            }
        }
        Candidate { is_all_seen: lengths.len() == 1 || seen == long, grid, strays }
    }

    /// The simplest grid that fits is the likeliest.
    fn demerits(&self) -> impl Ord + use<> {
        let sides = &self.grid.sides;
        let has_no_interior = sides.iter().any(|side| !side.can_grow());
        (self.strays.len(), !self.is_all_seen, has_no_interior, sides.iter().map(|side| side.reach).max(), sides.len())
    }

    fn misfit(&self, recorded: &Recorded, more: &str) -> Error {
        let (first, lengths) = (*self.strays.iter().min().expect("it has strays"), self.grid.lengths());
        let why = match recorded.trace.op(first.rank, first.cursor) {
            Some((crate::Op::Collective(..), _)) => "on ranks that are no row or plane, in order, of",
            _ => "which is not a neighbour that all ranks have in",
        };
        recorded.misfit(first, format_args!("{why} a grid of {lengths}{more}"))
    }
}

/// The sides along which `members` extend, if they are a whole row, plane or larger slice of the grid, in order.
pub fn slice_of(grid: &Grid, members: &[u32]) -> Option<SideSet> {
    let first = grid.point(*members.first()?);
    let differs = |at: &usize| members.iter().any(|&member| grid.point(member)[*at] != first[*at]);
    let sides = (0..MOST_SIDES).filter(differs).map(|at| 1 << at).sum();
    (grid.size_along(sides) as usize == members.len() && members.is_sorted()).then_some(sides)
}

/// Whether rank 0 sends as many messages along the side of 2 as it sends along a longer, periodic side, half each way.
fn has_both_neighbours(grid: &Grid, contacts: &Contacts, short: usize) -> bool {
    let sent = |at: usize, step| {
        let offset = Offset::of(std::array::from_fn(|side| if side == at { step } else { 0 }))?;
        Some(contacts.pairs.get(&(0, grid.neighbour(0, offset)?))?.count)
    };
    let is_alike = |long| sent(long, 1).is_some_and(|up| sent(long, -1) == Some(up) && sent(short, 1) == Some(2 * up));
    (0..grid.sides.len()).any(|at| grid.sides[at].length > 2 && grid.sides[at].is_periodic && is_alike(at))
}
