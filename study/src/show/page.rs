//! Results as one page, which loads nothing and has no script.

use itertools::Itertools;
use maud::{Markup, html};
use report::chart::{self, Chart, Series};
use units::duration;

use super::ranking::decision;
use super::tables::{self, Cell, Kind, Table};
use crate::Results;
use crate::figures::Row;

/// A rule in the head of every study's page, of this release and of earlier ones, and of no other page.
const MARK: &str = "figcaption span.machine {";

/// Whether a file that starts like this is the page of a study.
pub(super) fn is_page(start: &str) -> bool {
    start.starts_with("<!DOCTYPE html>") && start.contains(MARK)
}

/// The whole of an HTML file.
pub fn page(results: &Results) -> String {
    let class = verdict_class(results.shortfall().is_none());
    let body = html! {
        h1 { (results.title) }
        @if let Some(decision) = decision(results) { div.verdict { (decision) } }
        @if let Some(verdict) = results.verdict() { div class={ "verdict " (class) } { (verdict) } }
        p { (tables::legend(results)) @if results.seeds > 1 { " A bar is a mean, and its whisker the range." } }
        @for table in tables::all(results) { (section(&table, results)) }
        footer { (results.points) " replays by pdes-sim " (env!("CARGO_PKG_VERSION")) }
    };
    report::document(results.title, html! {}, include_str!("page.css"), body)
}

fn verdict_class(passed: bool) -> &'static str {
    if passed { "pass" } else { "fail" }
}

fn section(table: &Table, results: &Results) -> Markup {
    let grouped = match table.kind {
        Kind::Grouped(columns) => columns,
        Kind::Scaling(_) => 2,
        Kind::Plain | Kind::Warning | Kind::Ranking => 0,
    };
    // The first cells of a row that only repeat the row above.
    let repeated = |index: usize| {
        let above = index.checked_sub(1).map_or(&[][..], |above| &table.rows[above][..grouped]);
        above.iter().zip(&table.rows[index]).take_while(|(a, b)| a.text(results) == b.text(results)).count()
    };
    let is_number = |cell: &Cell| matches!(cell, Cell::Number(_) | Cell::Change(_));
    let is_used = |column: usize| {
        table.rows.iter().any(|row| matches!(row[column], Cell::Bar(..)) || !row[column].text(results).is_empty())
    };
    let columns = (0..table.header.len()).filter(|&column| is_used(column)).collect_vec();
    html! {
        section.warning[table.kind == Kind::Warning] {
            h2 { (table.title) }
            @if !table.note.is_empty() { p { (table.note) } }
            @if let Kind::Scaling(size) = table.kind { (scaling(&results.plan.sizes[size].name, results)) }
            table {
                tr {
                    @for &column in &columns { th.number[is_number(&table.rows[0][column])] { (table.header[column]) } }
                }
                @for (index, row) in table.rows.iter().enumerate() {
                    @let repeated = repeated(index);
                    tr.first[index > 0 && (repeated < grouped || grouped == 0)] {
                        @for &column in &columns {
                            td.number[is_number(&row[column])] {
                                @if column >= repeated { (cell(&row[column], results)) }
                            }
                        }
                    }
                }
            }
            @if table.kind == Kind::Ranking { (score_against_cost(results)) }
        }
    }
}

/// A dot for each machine that has both, and a line through those that are best at their cost.
fn score_against_cost(results: &Results) -> Markup {
    let placed = results.scores.iter().filter_map(|it| Some((it, (it.cost?, it.score?)))).collect_vec();
    let most = placed.iter().map(|it| it.1.0).fold(0.0, f64::max);
    let (unit, size) =
        [("billions", 1e9), ("millions", 1e6), ("thousands", 1e3)].into_iter().find(|it| most >= it.1).unzip();
    let series = |colour, [line_width, dot_radius]: [usize; 2], points: Vec<(f64, f64)>| {
        let points = points.into_iter().map(|(cost, score)| (cost / size.unwrap_or(1.0), score)).collect();
        Series { label: String::new(), colour, line_width, dot_radius, points }
    };
    let best = series("#999", [1, 0], placed.iter().filter(|it| it.0.is_best_for_its_cost).map(|it| it.1).collect());
    let dots = placed.iter().map(|(it, point)| series(chart::colour(it.machine), [0, 6], vec![*point]));
    let title = unit.map_or("cost".into(), |unit| format!("cost, {unit}"));
    html! { @if placed.len() > 1 { figure { (Chart::linear([&title, "score"], [best].into_iter().chain(dots).collect()).markup()) } } }
}

fn background(machine: usize) -> String {
    format!("background:{}", chart::colour(machine))
}

fn cell(cell: &Cell, results: &Results) -> Markup {
    let text = cell.text(results);
    match *cell {
        Cell::Verdict(passed) => html! { span class=(verdict_class(passed)) { (text) } },
        Cell::Machine(machine) => html! { span.machine { span.key style=(background(machine)) {} (text) } },
        Cell::Change(Some(change)) if change.is_uncertain() => html! { span.within { (text) } },
        Cell::Bar(Some(time), machine, longest) if longest > 0.0 => {
            let part = |seconds: f64| format!("{:.1}%", seconds / longest * 100.0);
            html! {
                div.bar {
                    div style={ (background(machine)) ";width:" (part(time.mean_s)) } {}
                    @if time.min_s < time.max_s {
                        div.range style={ "left:" (part(time.min_s)) ";width:" (part(time.max_s - time.min_s)) } {}
                    }
                }
            }
        }
        _ => html! { (text) },
    }
}

/// For each placement, the time and the efficiency of an application in the normal condition.
fn scaling(application: &str, results: &Results) -> Markup {
    let curve = |placement: usize, label, show, value: fn(&Row) -> Option<f64>| {
        let mut lines = vec![Vec::new(); results.platforms.len()];
        for row in results.cases.iter().filter(|row| row.application == application) {
            let value =
                value(row).filter(|it| it.is_finite() && row.case.placement == placement && row.case.condition == 0);
            lines[row.case.machine].extend(value.map(|value| (f64::from(row.ranks), value)));
        }
        match Chart::scaling(["ranks", label], show, &lines) {
            Some(chart) => chart.markup(),
            None => html! { p { "No curve of the " (label) ": every point failed" } },
        }
    };
    html! {
        @for (placement, name) in results.plan.placements.iter().enumerate() {
            figure {
                figcaption {
                    "Placement " (name) ":"
                    @for machine in 0..results.platforms.len() { " " (cell(&Cell::Machine(machine), results)) }
                }
                (curve(placement, "time", duration, |row| row.time.map(|time| time.mean_s)))
                (curve(placement, "efficiency", |part| format!("{:.0}%", part * 100.0), |row| row.efficiency))
            }
        }
    }
}
