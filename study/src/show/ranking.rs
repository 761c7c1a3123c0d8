//! Who wins a study, by how much, and why.

use itertools::Itertools;
use units::{grouped, percent, si};

use super::tables::{Cell, Kind, Table, number, table, text};
use crate::Results;
use crate::figures::{Row, ratio};
use crate::plan::Case;
use crate::scores::{self, Score};

fn row<'r>(results: &'r Results, case: Case) -> &'r Row<'r> {
    results.cases.iter().find(|row| row.case == case).expect("a case of the mix has a row")
}

/// The case of the mix that does most for the machine `own` against `other`, and how many times faster it is there.
fn largest_gain<'r>(results: &'r Results, [own, other]: [usize; 2]) -> Option<([&'r Row<'r>; 2], f64)> {
    let gain = |(case, weight): (Case, f64)| {
        let rows = [own, other].map(|machine| row(results, Case { machine, ..case }));
        let speedup = ratio(rows[1].time?.mean_s, rows[0].time?.mean_s);
        Some((weight * speedup.ln(), rows, speedup))
    };
    let best = scores::mix(results.plan).into_iter().filter_map(gain).max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|best| best.0 > 0.0).map(|best| (best.1, best.2))
}

/// A few sentences, if machines are ranked.
pub fn decision(results: &Results) -> Option<String> {
    let (first, others) = results.scores.split_first().filter(|it| !it.1.is_empty())?;
    let Some(score) = first.score.filter(|_| first.is_eligible()) else {
        return Some("No platform has a score and meets every criterion.".into());
    };
    let mut sentences = vec![match others[0].is_eligible() {
        true => format!("{} has the best score, {score:.3}.", first.platform),
        false => format!("Only {} has a score and meets every criterion. It scores {score:.3}.", first.platform),
    }];
    if let Some((second, theirs)) = others.iter().find_map(|it| Some((it, it.score.filter(|&it| it <= score)?))) {
        let overlap = first.score_interval.zip(second.score_interval).is_some_and(|(own, other)| own[0] <= other[1]);
        let doubt = if overlap { ", but their confidence intervals overlap" } else { "" };
        sentences.push(format!("That is {} above {}{doubt}.", percent(score / theirs - 1.0), second.platform));
        sentences.extend(largest_gain(results, [first.machine, second.machine]).map(|([own, other], speedup)| {
            let limit = other.limited_by.as_ref().map(|cause| format!("; the other is limited by {cause} there"));
            let (application, condition, limit) = (own.application, own.condition, limit.unwrap_or_default());
            format!("It gains most on {application} ({condition}), which it runs {speedup:.2} times as fast{limit}.")
        }));
    }
    let value = |it: &Score| it.throughput_for_cost.filter(|_| it.is_eligible());
    let values = results.scores.iter().filter_map(|it| Some((it.platform, value(it)?))).collect_vec();
    let best = values.iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| values.len() > 1);
    sentences.extend(
        best.map(|(name, value)| format!("{name} does most work for its cost: {value:.3} times the baseline's.")),
    );
    let out = results.scores.iter().filter(|it| !it.criteria_failed.is_empty() && it.score > first.score);
    sentences.extend(out.take(1).map(|it| format!("{} scores higher, but fails a criterion.", it.platform)));
    Some(sentences.join(" "))
}

pub fn ranking(results: &Results) -> Table {
    let figure = |value: Option<f64>| number(value.map_or(String::new(), |value| format!("{value:.3}")));
    let rows = results.scores.iter().map(|it| {
        let remark = match it.criteria_failed.as_slice() {
            _ if it.score.is_none() => "a point failed".into(),
            [] => if it.is_best_for_its_cost { "best at its cost" } else { "" }.into(),
            failed => format!("fails: {}", failed.join("; ")),
        };
        vec![
            Cell::Machine(it.machine),
            figure(it.score),
            number(it.score_interval.map_or(String::new(), |[low, high]| format!("{low:.3} to {high:.3}"))),
            figure(it.throughput),
            number(it.cost.map_or(String::new(), |cost| grouped(cost.round()))),
            figure(it.throughput_for_cost),
            number(it.watts.map_or(String::new(), |watts| si(watts, "W"))),
            text(&remark),
        ]
    });
    let note = "The score is the speed on the mix, and the throughput that of all hosts. The baseline has 1 of each.";
    let header = ["platform", "score", "95% interval", "throughput", "cost", "throughput for cost", "power", ""];
    table(Kind::Ranking, "Ranking", note, &header, rows)
}

/// The cases that make the score.
pub fn mix(results: &Results) -> Table {
    let mix = if results.scores.is_empty() { Vec::new() } else { scores::mix(results.plan) };
    let rows = mix.into_iter().map(|(case, weight)| {
        let row = row(results, case);
        vec![
            text(row.application),
            number(row.ranks),
            text(row.placement),
            text(row.condition),
            number(percent(weight)),
        ]
    });
    table(Kind::Plain, "The mix", "", &["application", "ranks", "placement", "condition", "weight"], rows)
}
