//! Gives the copies of a recorded rank its jitter at other steps.
//!
//! Ranks wait for the slowest, and the slowest of many is slower than that of a few. Exact copies would all be late in the
//! same steps, and so hide that. A *variant* of a template keeps what all ranks do at each step, and the rank's own total. Only
//! its deviations from the other ranks move, to steps of a similar length.

use std::collections::BTreeMap;
use std::mem::{Discriminant, discriminant};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::peers::peer_and_tag;
use super::templates::Template;
use crate::Op;
use crate::program::Writer;

/// Of a template, the first being the template itself. More would mostly multiply the noise of the recording's machine.
const MOST_VARIANTS: u64 = 16;
/// Of the programs of all variants together.
const MOST_BYTES: u64 = 256 << 20;
/// A median of fewer ranks does not tell a step's length from its jitter.
const FEWEST_RANKS: usize = 3;

type Kind<'a> = Discriminant<Op<'a>>;
type Key<'a> = ([Kind<'a>; 2], usize, usize);

/// One stretch of computing.
#[derive(Clone, Copy)]
struct Gap {
    /// Among the template's gaps.
    number: usize,
    flops: f64,
    /// The median of the ranks at this step.
    usual: f64,
}

/// The gaps of a template, by *site*: between the same two kinds of call, with the same peers. Sites of different ranks
/// correspond if they have the same key: those kinds, the number of gaps, and their place by weight among such sites.
fn sites<'a>(template: &'a Template) -> Vec<(Key<'a>, Vec<Gap>)> {
    let call = |mut op: Op<'a>| {
        let peer = peer_and_tag(&mut op).0.copied();
        (discriminant(&op), peer)
    };
    let (mut by_site, mut last, mut open) = (FxHashMap::<_, Vec<Gap>>::default(), call(Op::Compute(0.0)), Vec::new());
    let mut numbers = 0..;
    for (op, _) in template.program.ops() {
        match op {
            Op::Compute(flops) => open.extend(numbers.next().map(|number| Gap { number, flops, usual: 0.0 })),
            Op::Sleep(_) => {}
            op if open.is_empty() => last = call(op),
            op => by_site.entry([std::mem::replace(&mut last, call(op)), call(op)]).or_default().append(&mut open),
        }
    }
    let weight = |gaps: &[Gap]| gaps.iter().map(|gap| gap.flops).sum::<f64>();
    let heaviest_first = by_site.into_iter().map(|(calls, gaps)| (weight(&gaps), calls.map(|call| call.0), gaps));
    let mut seen = FxHashMap::default();
    let keyed = |(_, kinds, gaps): (f64, _, Vec<Gap>)| {
        let place = *seen.entry((kinds, gaps.len())).and_modify(|place| *place += 1).or_default();
        ((kinds, gaps.len(), place), gaps)
    };
    heaviest_first.sorted_by(|a, b| b.0.total_cmp(&a.0).then(a.2[0].number.cmp(&b.2[0].number))).map(keyed).collect()
}

/// For each template, its *pools*: the gaps of one site whose usual lengths are within a factor of four.
fn pools(templates: &[Template]) -> Vec<Vec<Vec<Gap>>> {
    let mut corresponding = FxHashMap::<_, Vec<_>>::default();
    for (rank, template) in templates.iter().enumerate() {
        sites(template).into_iter().for_each(|(key, gaps)| corresponding.entry(key).or_default().push((rank, gaps)));
    }
    let mut pools = vec![Vec::new(); templates.len()];
    for ((_, steps, _), sites) in corresponding.into_iter().filter(|group| group.1.len() >= FEWEST_RANKS) {
        let median = |step: usize| {
            let mut all = Vec::from_iter(sites.iter().map(|site| site.1[step].flops));
            *all.select_nth_unstable_by(sites.len() / 2, f64::total_cmp).1
        };
        let usual = Vec::from_iter((0..steps).map(median));
        for (rank, gaps) in sites {
            let mut by_length = BTreeMap::<_, Vec<_>>::new();
            for (gap, &usual) in gaps.into_iter().zip(&usual).filter(|it| *it.1 >= 1.0) {
                by_length.entry((usual as u128).ilog2() / 2).or_default().push(Gap { usual, ..gap });
            }
            pools[rank].extend(by_length.into_values());
        }
    }
    pools
}

/// The template with the deviations of each pool moved round by this `part` of it.
fn variant(template: &Template, pools: &[Vec<Gap>], part: f64, writer: &mut Writer) -> Template {
    let mut changed = FxHashMap::default();
    for pool in pools {
        let later = pool.iter().cycle().skip((part * pool.len() as f64).round() as usize);
        let moved = Vec::from_iter(pool.iter().zip(later).map(|(gap, other)| gap.usual * (other.flops / other.usual)));
        let scale = pool.iter().map(|gap| gap.flops).sum::<f64>() / moved.iter().sum::<f64>();
        let amounts = pool.iter().zip(moved).map(|(gap, flops)| (gap, flops * scale));
        // Rounding must not change a program that has no jitter.
        let differ = amounts.filter(|(gap, flops)| (flops - gap.flops).abs() > 1e-9 * gap.flops);
        changed.extend(differ.map(|(gap, flops)| (gap.number, flops.round())));
    }
    let (Template { program, open_ends, .. }, mut numbers) = (template, 0..);
    let (file, first_line) = program.start().expect("a template is loaded");
    writer.start(first_line);
    for (mut op, line) in program.lines() {
        if let Op::Compute(flops) = &mut op {
            *flops = numbers.next().and_then(|number| changed.get(&number).copied()).unwrap_or(*flops);
        }
        writer.push(op, line);
    }
    let mut program = writer.finish(file, program.slots());
    program.hold();
    Template { program, open_ends: open_ends.clone(), recorded: template.recorded }
}

/// Appends variants to the `templates`, and gives them in turn to the ranks that have one template.
pub(super) fn spread(templates: &mut Vec<Template>, template_of: &mut [u32], writer: &mut Writer) {
    let bytes = templates.iter().map(|template| template.program.end()).sum::<u64>();
    let most = (MOST_BYTES / bytes.max(1)).min(MOST_VARIANTS) as usize;
    if most < 2 || template_of.len() == templates.len() {
        return;
    }
    let (pools, copies) = (pools(templates), template_of.iter().copied().counts());
    let mut turns = Vec::from_iter((0..templates.len() as u32).map(|own| vec![own]));
    for (own, turns) in turns.iter_mut().enumerate().filter(|it| !pools[it.0].is_empty()) {
        let count = copies.get(&(own as u32)).map_or(0, |&copies| copies.min(most));
        for turn in 1..count {
            turns.push(templates.len() as u32);
            templates.push(variant(&templates[own], &pools[own], turn as f64 / count as f64, writer));
        }
    }
    let mut turns = Vec::from_iter(turns.into_iter().map(|turns| turns.into_iter().cycle()));
    template_of.iter_mut().for_each(|template| *template = turns[*template as usize].next().expect("it is a cycle"));
}
