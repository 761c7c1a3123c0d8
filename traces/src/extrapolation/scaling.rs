//! How bytes and computing change with the number of ranks.
//!
//! With one trace a rank keeps its load, which is weak scaling. With traces of further sizes, each quantity follows a
//! power law that is fitted to all of them.

use std::collections::BTreeMap;

use super::grid::{Grid, SideSet};
use super::pattern::Pattern;
use super::recorded::Recorded;
use crate::{Error, Op, Programs};

/// A size that lies farther than this factor from the fitted law refutes it.
const MOST_MISFIT: f64 = 1.25;

/// A recorded run, and what is inferred of it.
pub type Size<'a> = (&'a Recorded, &'a Pattern);

/// A quantity's change from the recorded run to the target.
#[derive(Clone, Copy)]
pub struct Law {
    pub factor: f64,
    /// The power of the number of ranks that gives this factor.
    pub exponent: f64,
}

pub struct Scaling {
    pub computing: Law,
    /// By the sides along which the messages go, so that faces, edges and corners each have their own.
    pub messages: BTreeMap<SideSet, Law>,
    /// For each family and call, the size of a vector or block on the target.
    pub blocks: BTreeMap<SideSet, Vec<u64>>,
    /// Of the bytes that a rank reads and writes.
    pub files: Law,
    /// How far the worst size lies from its law, as a share.
    pub misfit: f64,
}

impl Scaling {
    /// The first of the `sizes` is the one that is scaled up.
    pub fn fit(sizes: &[Size], target: &Grid) -> Result<Scaling, Error> {
        let (recorded, base) = sizes[0];
        sizes[1..].iter().try_for_each(|&other| check_same_calls(sizes[0], other))?;
        let mut misfit = 0f64;
        let mut law = |what: &dyn Fn() -> String, size_of: &dyn Fn(&Grid) -> u32, value: &dyn Fn(Size) -> f64| {
            let is_constant = sizes.iter().all(|(_, it)| size_of(&it.grid) == size_of(&base.grid));
            let x = |grid: &Grid| f64::from(if is_constant { grid.ranks() } else { size_of(grid) }).ln();
            let points = sizes.iter().map(|&size| (x(&size.1.grid), value(size).max(f64::MIN_POSITIVE).ln()));
            let (slope, worst) = line_through(&Vec::from_iter(points));
            if worst.exp() > MOST_MISFIT {
                let values =
                    Vec::from_iter(sizes.iter().map(|&it| format!("{:.4e} on {} ranks", value(it), it.1.grid.ranks())));
                return Err(recorded.refusal(format_args!("{} follows no power law: {}", what(), values.join(", "))));
            }
            misfit = misfit.max(worst.exp_m1());
            let (change, growth) =
                (slope * (x(target) - x(&base.grid)), f64::from(target.ranks()) / f64::from(base.grid.ranks()));
            Ok(Law { factor: change.exp(), exponent: if growth > 1.0 { change / growth.ln() } else { 0.0 } })
        };
        let computing = law(&|| "the computing of a rank".into(), &Grid::ranks, &|(run, _)| computing(run))?;
        let files = law(&|| "what a rank reads and writes".into(), &Grid::ranks, &|(run, _)| file_bytes(run).max(1.0))?;
        let mut messages = BTreeMap::new();
        for sides in messages_of(base).into_keys() {
            let mean = |size: Size| messages_of(size.1).get(&sides).map_or(1.0, |it| it.mean_bytes().max(1.0));
            // A face shrinks with the sides that it spans, which are those that its message does not go along.
            messages.insert(sides, law(&|| "the size of a message".into(), &|grid| grid.size_along(!sides), &mean)?);
        }
        let mut blocks = BTreeMap::<_, Vec<_>>::new();
        for (&family, calls) in &base.collectives.calls {
            for (nth, call) in calls.iter().enumerate() {
                let parts = |grid: &Grid| if call.is_divided() { f64::from(grid.size_along(family)) } else { 1.0 };
                let data = |(_, it): Size| it.collectives.calls[&family][nth].block.max(1.0) * parts(&it.grid);
                let what = || format!("the size with which {}", recorded.cite(call.first));
                let block = call.block * law(&what, &Grid::ranks, &data)?.factor * parts(&base.grid) / parts(target);
                let elements = (block / f64::from(call.element)).round().max(call.block.min(1.0).ceil());
                let is_kept = block == call.block && !call.is_uneven();
                let bytes = if is_kept { block.round() } else { elements * f64::from(call.element) };
                blocks.entry(family).or_default().push(bytes as u64);
            }
        }
        Ok(Scaling { computing, messages, blocks, files, misfit })
    }
}

/// The slope of the least-squares line, and the largest distance of a point from that line. One point has slope 0.
fn line_through(points: &[(f64, f64)]) -> (f64, f64) {
    let mean = |of: &dyn Fn(&(f64, f64)) -> f64| points.iter().map(of).sum::<f64>() / points.len() as f64;
    let (x, y) = (mean(&|point| point.0), mean(&|point| point.1));
    let is_level = points.iter().all(|point| point.1 == points[0].1);
    let slope = if is_level { 0.0 } else { mean(&|it| (it.0 - x) * (it.1 - y)) / mean(&|it| (it.0 - x).powi(2)) };
    (slope, points.iter().map(|it| (it.1 - y - slope * (it.0 - x)).abs()).fold(0.0, f64::max))
}

/// Of the mean rank: in seconds for a recording, and otherwise in flops.
fn computing(recorded: &Recorded) -> f64 {
    let flops = of_mean_rank(recorded, |op| if let Op::Compute(flops) = op { flops } else { 0.0 });
    flops / recorded.outline.core_speed.unwrap_or(1.0)
}

fn file_bytes(recorded: &Recorded) -> f64 {
    of_mean_rank(recorded, |op| if let Op::File(access, _) = op { access.bytes as f64 } else { 0.0 })
}

fn of_mean_rank(Recorded { trace, .. }: &Recorded, amount: impl Fn(Op) -> f64) -> f64 {
    let ops = (0..trace.ranks()).flat_map(|rank| trace.ops(rank));
    ops.map(|(op, _)| amount(op)).sum::<f64>() / f64::from(trace.ranks())
}

/// The messages that go along the same sides.
#[derive(Default)]
struct Messages {
    count: u64,
    bytes: u128,
    /// The most that a rank sends to one neighbour.
    most: u64,
}

impl Messages {
    fn mean_bytes(&self) -> f64 {
        self.bytes as f64 / self.count as f64
    }
}

fn messages_of(Pattern { grid, peers, .. }: &Pattern) -> BTreeMap<SideSet, Messages> {
    let mut all = BTreeMap::<_, Messages>::new();
    for (&(from, to), contact) in &peers.contacts.pairs {
        let sides = grid.offset(from, to).expect("the grid fits all pairs").sides();
        let (sum, neighbours) = (all.entry(sides).or_default(), 1 << (sides & peers.doubled).count_ones());
        (sum.count, sum.bytes) = (sum.count + contact.count, sum.bytes + contact.bytes);
        sum.most = sum.most.max(contact.count / neighbours);
    }
    all
}

/// Only sizes are fitted. If the number of calls changes too, as a solver's iterations may, the traces are refused.
fn check_same_calls(base: Size, other @ (recorded, pattern): Size) -> Result<(), Error> {
    let (name, ranks) = (base.0.trace.sources.trace_name(), pattern.grid.ranks());
    if ranks == base.1.grid.ranks() {
        return Err(recorded.refusal(format_args!("it has {ranks} ranks, like {name}, and so is no other size")));
    } else if recorded.outline.core_speed.is_some() != base.0.outline.core_speed.is_some() {
        return Err(recorded.refusal(format_args!("of it and {name}, one has times and the other flops")));
    }
    for ((run, own), (other_run, others)) in [(base, other), (other, base)] {
        let name = other_run.trace.sources.trace_name();
        for (family, calls) in &own.collectives.calls {
            let theirs = |nth: usize| Some(others.collectives.calls.get(family)?.get(nth)?.kind);
            if let Some((_, call)) = calls.iter().enumerate().find(|(nth, call)| theirs(*nth) != Some(call.kind)) {
                return Err(run.misfit(call.first, format_args!("but {name} makes other calls there")));
            }
        }
        let (ours, theirs) = (messages_of(own), messages_of(others));
        for (&(from, to), contact) in &own.peers.contacts.pairs {
            let sides = own.grid.offset(from, to).expect("the grid fits all pairs").sides();
            let (ours, theirs) = (ours[&sides].most as f64, theirs.get(&sides).map_or(0.0, |it| it.most as f64));
            // A code may save a few messages where both neighbours are one rank.
            if ours > theirs * if (own.peers.doubled | others.peers.doubled) & sides == 0 { 1.0 } else { 1.05 } {
                let why = format_args!("{ours} times, but in {name} such a neighbour gets {theirs} messages");
                return Err(run.misfit(contact.first, why));
            }
        }
    }
    Ok(())
}
