//! Tells the user what was inferred, in sentences like the other [`caveats`](crate::Outline::caveats) of a trace.

use std::collections::BTreeMap;

use units::grouped;

use super::grid::{Grid, SideSet};
use super::inference::Source;
use super::pattern::Pattern;
use super::scaling::{Law, Scaling, Size};

/// The first of the `sizes` is the one that is scaled up.
pub fn sentences(sizes: &[Size], scaling: &Scaling, target: &Grid) -> Vec<String> {
    let pattern @ Pattern { grid, peers, collectives, .. } = sizes[0].1;
    let (from, to) = (grouped(grid.ranks()), grouped(target.ranks()));
    let mut all = vec![format!("the trace is extrapolated from {from} to {to} ranks{}", geometry(pattern, target))];
    all.push(classes(grid, target));
    if peers.doubled != 0 {
        all.push(
            "along a periodic side of 2 one rank is both neighbours, so its messages are taken to go each way in turn"
                .into(),
        );
    }
    if !peers.fans.turns.is_empty() {
        let loops = units::counted(peers.fans.turns.len() as u64, "loop");
        all.push(format!("the root exchanges messages with every rank in {loops}, which grow with the ranks"));
    }
    let families = collectives.calls.keys().filter(|&&family| grid.size_along(family) < grid.ranks());
    let families = Vec::from_iter(families.map(|&family| {
        let (before, after) = (grouped(grid.size_along(family)), grouped(target.size_along(family)));
        format!("from {before} to {after} ranks ({})", slice(target, family))
    }));
    all.extend((!families.is_empty()).then(|| format!("communicators grow {}", families.join(" and "))));
    let calls = || collectives.calls.values().flatten();
    all.push(match sizes {
        [_] if calls().any(|call| call.is_divided()) => {
            "scaling is weak: a rank keeps its computing and its bytes, so the blocks of an all-to-all or a \
             reduce-scatter shrink as its members grow"
                .into()
        }
        [_] => "scaling is weak: a rank keeps its computing and its bytes".into(),
        _ => laws(sizes, scaling),
    });
    let mut with_members = collectives.calls.iter().map(|(&family, calls)| (grid.size_along(family), calls));
    let may_grow = with_members.find_map(|(members, calls)| calls.iter().find(|call| call.may_grow(members)));
    if let (Some(call), [(recorded, _)]) = (may_grow, sizes) {
        all.push(format!(
            "a vector with an element for each rank keeps its length, first where {}; --other-size would show \
             whether it grows",
            recorded.cite(call.first)
        ));
    }
    if calls().any(|call| call.is_uneven()) {
        all.push("where the blocks of a collective differ from rank to rank, all get the mean size".into());
    }
    all
}

fn geometry(Pattern { grid, source, .. }: &Pattern, target: &Grid) -> String {
    let source = match source {
        Source::Stated => "as stated",
        Source::Cartesian => "by its Cartesian communicator",
        Source::Peers => "by its peers",
        Source::Communicators => "by its communicators",
        Source::Nothing => return ", which meet in collectives of all ranks and have no neighbours".into(),
    };
    let boundaries = grid.sides.iter().map(|side| match side.is_periodic {
        _ if side.reach == 0 => "no messages",
        true => "periodic",
        false => "bounded",
    });
    let mut boundaries = Vec::from_iter(boundaries);
    if boundaries.iter().all(|it| *it == boundaries[0]) {
        boundaries.truncate(1);
    }
    format!(": its grid is {} ({}) {source}, and becomes {}", grid.lengths(), boundaries.join(", "), target.lengths())
}

fn classes(grid: &Grid, target: &Grid) -> String {
    let mut counts = BTreeMap::<_, [u32; 2]>::new();
    for (which, grid) in [grid, target].into_iter().enumerate() {
        (1..grid.ranks()).for_each(|rank| counts.entry(grid.class_name(rank)).or_default()[which] += 1);
    }
    let classes =
        counts.iter().rev().map(|(name, [from, to])| format!("{} {name} from {}", grouped(*to), grouped(*from)));
    let parity = if grid.sides.iter().any(|side| side.period == 2) { "; even and odd ranks differ" } else { "" };
    format!("each rank runs a recorded one of its class: {}, and the root{parity}", Vec::from_iter(classes).join(", "))
}

/// Such as `1x64` for the rows of a grid of `32x64`.
fn slice(grid: &Grid, sides: SideSet) -> String {
    let lengths = Vec::from_iter((0..grid.sides.len()).map(|at| grid.size_along(sides & 1 << at)));
    grid.with_lengths(&lengths).lengths().to_string()
}

fn laws(sizes: &[Size], Scaling { computing, messages, files, misfit, .. }: &Scaling) -> String {
    let ranks = Vec::from_iter(sizes.iter().map(|(_, pattern)| grouped(pattern.grid.ranks())));
    // Adding 0 turns -0 into 0.
    let power = |law: &Law| format!("{:.2}", (law.exponent * 100.0).round() / 100.0 + 0.0);
    let mut powers = Vec::from_iter(messages.values().map(power));
    powers.sort();
    powers.dedup();
    let of_messages =
        if powers.is_empty() { String::new() } else { format!(", and messages to the power {}", powers.join(" or ")) };
    let of_files =
        if files.factor == 1.0 { String::new() } else { format!(", and files to the power {}", power(files)) };
    let quality = match sizes.len() {
        2 => "two sizes cannot test these laws".into(),
        _ => format!("no size is over {:.1}% from its law", misfit * 100.0),
    };
    let computing = power(computing);
    format!(
        "scaling is fitted to {} ranks: computing goes with the ranks to the power {computing}{of_messages}{of_files}; \
         {quality}",
        ranks.join(", ")
    )
}
