//! The geometry of a grid of ranks. As in MPI, consecutive ranks lie along the last side.

use super::request::Sides;

pub const MOST_SIDES: usize = 4;
/// A peer that is farther away along some side is no neighbour.
pub const MOST_REACH: u32 = 3;
/// The number of [`Offset`]s.
pub const OFFSETS: u32 = 1 << (3 * MOST_SIDES);

/// The coordinates of a rank. Those beyond the grid's sides are 0.
pub type Point = [u32; MOST_SIDES];

/// Some of the sides of a grid, a bit for each.
pub type SideSet = u8;

/// Where a neighbour lies. It has three bits for each side, which hold the step along it plus [`MOST_REACH`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Offset(pub u32);

impl Offset {
    /// `None` if a step is too long.
    pub fn of(steps: [i32; MOST_SIDES]) -> Option<Offset> {
        let add = |code: u32, step: &i32| {
            (step.unsigned_abs() <= MOST_REACH).then(|| code << 3 | MOST_REACH.wrapping_add_signed(*step))
        };
        steps.iter().rev().try_fold(0, add).map(Offset)
    }

    #[inline]
    pub fn steps(self) -> [i32; MOST_SIDES] {
        std::array::from_fn(|side| (self.0 >> (3 * side) & 7) as i32 - MOST_REACH as i32)
    }

    /// The sides along which it moves.
    pub fn sides(self) -> SideSet {
        (0..MOST_SIDES).filter(|&side| self.steps()[side] != 0).map(|side| 1 << side).sum()
    }

    /// With the steps along `sides` reversed.
    pub fn mirrored(self, sides: SideSet) -> Offset {
        let step = |side: usize| self.steps()[side] * if sides >> side & 1 == 1 { -1 } else { 1 };
        Offset::of(std::array::from_fn(step)).expect("the steps are as long as before")
    }

    pub fn opposite(self) -> Offset {
        self.mirrored(SideSet::MAX)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Side {
    pub length: u32,
    pub is_periodic: bool,
    /// The longest step that a message takes along it.
    pub reach: u32,
    /// 2 if even and odd ranks behave differently, as when one sends while the other receives. Otherwise 1.
    pub period: u32,
}

impl Side {
    /// The ranks at each end that lack a neighbour.
    fn margin(self) -> u32 {
        if self.is_periodic { 0 } else { self.reach }
    }

    /// The ranks that lack none.
    pub fn interior(self) -> u32 {
        self.length.saturating_sub(2 * self.margin())
    }

    pub fn can_grow(self) -> bool {
        self.length > 1 && self.interior() > 0
    }

    /// Whether the recorded side tells what the ranks of one with this `length` do.
    pub fn admits(self, length: u32) -> bool {
        let has_room = length > 2 * self.reach && length > 1;
        length == self.length || self.can_grow() && has_room && length % self.period == self.length % self.period
    }

    /// The coordinate on this side that stands for `x` on one of `length`. The ends stay ends, and the interior repeats.
    fn fold(self, x: u32, length: u32) -> u32 {
        let margin = self.margin();
        if x < margin || length == self.length {
            x
        } else if x >= length - margin {
            self.length - (length - x)
        } else {
            margin + (x - margin) % (self.interior() - self.interior() % self.period)
        }
    }

    /// Ranks at two coordinates are of one class if this is the same for both.
    fn class(self, x: u32) -> u32 {
        match self.margin() {
            margin if x < margin => x,
            margin if x + margin >= self.length => 2 * MOST_REACH + 1 + self.length - x,
            _ => MOST_REACH + x % self.period,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    pub sides: Vec<Side>,
}

impl Grid {
    /// Bounded, and without messages.
    pub fn new(lengths: &[u32]) -> Grid {
        Grid { sides: lengths.iter().map(|&length| Side { length, is_periodic: false, reach: 0, period: 1 }).collect() }
    }

    /// The same kind of grid, with other `lengths`.
    pub fn with_lengths(&self, lengths: &[u32]) -> Grid {
        Grid { sides: self.sides.iter().zip(lengths).map(|(&side, &length)| Side { length, ..side }).collect() }
    }

    pub fn lengths(&self) -> Sides {
        Sides(self.sides.iter().map(|side| side.length).collect())
    }

    pub fn ranks(&self) -> u32 {
        self.size_along(SideSet::MAX)
    }

    /// The sides for which `holds`.
    pub fn sides_where(&self, holds: impl Fn(&Side) -> bool) -> SideSet {
        (0..).zip(&self.sides).filter(|(_, side)| holds(side)).map(|(index, _)| 1 << index).sum()
    }

    fn along(&self, set: SideSet) -> impl Iterator<Item = (usize, &Side)> {
        self.sides.iter().enumerate().filter(move |(index, _)| set >> index & 1 == 1)
    }

    /// The ranks of a row, a plane or a larger slice that extends along these sides.
    pub fn size_along(&self, set: SideSet) -> u32 {
        self.along(set).map(|(_, side)| side.length).product()
    }

    /// The place of a `point` in such a slice.
    #[inline]
    pub fn index_along(&self, set: SideSet, point: Point) -> u32 {
        self.along(set).fold(0, |index, (at, side)| index * side.length + point[at])
    }

    #[inline]
    pub fn point(&self, mut rank: u32) -> Point {
        let mut point = Point::default();
        for (at, side) in self.sides.iter().enumerate().skip(1).rev() {
            (point[at], rank) = (rank % side.length, rank / side.length);
        }
        point[0] = rank;
        point
    }

    /// The shortest way from one rank to another. Along a side of 2 it is taken not to wrap around.
    pub fn offset(&self, from: u32, to: u32) -> Option<Offset> {
        let (from, to, mut steps) = (self.point(from), self.point(to), [0; MOST_SIDES]);
        for (at, side) in self.sides.iter().enumerate() {
            let (step, length) = (to[at] as i32 - from[at] as i32, side.length as i32);
            steps[at] = if side.is_periodic && 2 * step.abs() > length { step - step.signum() * length } else { step };
        }
        Offset::of(steps)
    }

    /// `None` beyond a bounded side.
    #[inline]
    pub fn neighbour(&self, rank: u32, offset: Offset) -> Option<u32> {
        let (point, steps, mut neighbour) = (self.point(rank), offset.steps(), 0);
        for (at, side) in self.sides.iter().enumerate() {
            let mut x = point[at].wrapping_add_signed(steps[at]);
            if x >= side.length {
                x = side.is_periodic.then(|| (x as i32).rem_euclid(side.length as i32) as u32)?;
            }
            neighbour = neighbour * side.length + x;
        }
        Some(neighbour)
    }

    /// The ranks that have a neighbour at `offset`.
    pub fn ranks_with(&self, offset: Offset) -> u32 {
        let lost = |side: &Side, step: i32| if side.is_periodic { 0 } else { step.unsigned_abs() };
        self.sides.iter().zip(offset.steps()).map(|(side, step)| side.length - lost(side, step)).product()
    }

    /// The rank of this grid that stands for `rank` of the `other`. Both are of one class.
    pub fn fold(&self, other: &Grid, rank: u32) -> u32 {
        let sides = self.sides.iter().zip(&other.sides).zip(other.point(rank));
        sides.fold(0, |folded, ((side, other), x)| folded * side.length + side.fold(x, other.length))
    }

    /// The same for the ranks that lack the same neighbours, whatever the lengths of the grid.
    pub fn class(&self, rank: u32) -> u32 {
        self.sides.iter().zip(self.point(rank)).fold(0, |class, (side, x)| class << 4 | side.class(x))
    }

    /// `interior`, `face`, `edge` or `corner`, by the number of sides along which `rank` lacks a neighbour.
    pub fn class_name(&self, rank: u32) -> &'static str {
        let is_at_an_end = |(side, x): (&Side, u32)| x < side.margin() || x + side.margin() >= side.length;
        let ends = self.sides.iter().zip(self.point(rank)).filter(|&it| is_at_an_end(it)).count();
        match self.sides.iter().filter(|side| side.length > 1).count().saturating_sub(ends) {
            _ if ends == 0 => "interior",
            0 => "corner",
            1 => "edge",
            _ => "face",
        }
    }

    /// The grid of so many `ranks` that the application would most likely use, if this one admits any. If no grid of as
    /// many ranks as this one has more equal sides, it is again the most equal. Otherwise it keeps the proportions.
    pub fn grown(&self, ranks: u32) -> Option<Grid> {
        let own = self.lengths().0;
        let closest = |ranks, ideal: &dyn Fn(usize) -> u32, must_fit: bool| {
            let fits = |(side, &length): (&Side, &u32)| side.admits(length) || !must_fit && side.length > 1;
            let all = factorisations(ranks, own.len()).into_iter().filter(|it| self.sides.iter().zip(it).all(fits));
            // Ties go to the sides that are in the order of the recorded ones, and then to MPI's: the longest first.
            all.min_by_key(|lengths| (distance(lengths, ideal), distance(lengths, &|at| own[at]), reversed(lengths)))
        };
        let is_most_equal = distance(&closest(self.ranks(), &|_| 1, false)?, &|_| 1) == distance(&own, &|_| 1);
        Some(self.with_lengths(&closest(ranks, &|at| if is_most_equal { 1 } else { own[at] }, true)?))
    }
}

/// How far the proportions of `lengths` are from the `ideal` ones. It is a whole number, so that ties are exact.
fn distance(lengths: &[u32], ideal: &dyn Fn(usize) -> u32) -> u64 {
    let square = |(at, &length): (usize, &u32)| (f64::from(length) / f64::from(ideal(at))).ln().powi(2);
    lengths.iter().enumerate().map(|side| (square(side) * 1e6) as u64).sum()
}

pub fn reversed(lengths: &[u32]) -> Vec<u32> {
    lengths.iter().rev().copied().collect()
}

/// All lists of so many `sides` whose product is `ranks`.
pub fn factorisations(ranks: u32, sides: usize) -> Vec<Vec<u32>> {
    if sides == 1 {
        return vec![vec![ranks]];
    }
    let small = (1..=ranks.isqrt()).filter(|&side| ranks.is_multiple_of(side));
    let firsts = small.flat_map(|side| [side, ranks / side].into_iter().take(if side * side == ranks { 1 } else { 2 }));
    let with_first =
        |first| factorisations(ranks / first, sides - 1).into_iter().map(move |it| [vec![first], it].concat());
    firsts.flat_map(with_first).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grown(lengths: &[u32], ranks: u32) -> Option<String> {
        let sides = Grid::new(lengths).sides.into_iter().map(|side| Side { is_periodic: true, reach: 1, ..side });
        Grid { sides: sides.collect() }.grown(ranks).map(|grid| grid.lengths().to_string())
    }

    #[test]
    fn a_grid_grows_as_the_application_would_choose_it() {
        assert_eq!(grown(&[3, 3, 3], 75_776).unwrap(), "64x37x32");
        assert_eq!(grown(&[2, 2, 4], 64).unwrap(), "4x4x4");
        assert_eq!(grown(&[2, 2, 4], 128).unwrap(), "4x4x8");
        assert_eq!(grown(&[12, 3], 144).unwrap(), "24x6");
        assert_eq!(grown(&[4, 4, 1], 64).unwrap(), "8x8x1");
        assert_eq!(grown(&[3, 3, 3], 101), None);
    }
}
