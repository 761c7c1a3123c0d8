//! The tables that the terminal and the page have in common.

use itertools::{Itertools, chain};
use topologies::Figure;
use units::{duration, si, signed_percent};

use super::ranking::{mix, ranking};
use crate::Results;
use crate::differences::{Difference, is_of_model};
use crate::figures::{Change, Row, Spread};
use crate::file::Scaling;

/// One fault can fail thousands of cases, which would bury the results.
const FAILURES_SHOWN: usize = 8;
/// Likewise, a calibrated platform differs from any other in dozens of parameters.
const PARAMETERS_SHOWN: usize = 4;

pub struct Table {
    pub kind: Kind,
    pub title: String,
    pub note: String,
    pub header: Vec<&'static str>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Plain,
    Warning,
    Ranking,
    /// So many of its first columns repeat from row to row.
    Grouped(usize),
    /// The scaling of an application, by the index of its smallest size.
    Scaling(usize),
}

pub enum Cell {
    Text(String),
    Number(String),
    Verdict(bool),
    Machine(usize),
    Change(Option<Change>),
    /// Only the page draws it: a time of a machine, and the time that fills the cell.
    Bar(Option<Spread>, usize, f64),
}

impl Cell {
    pub fn text(&self, results: &Results) -> String {
        match self {
            Cell::Text(text) | Cell::Number(text) => text.clone(),
            Cell::Verdict(passed) => if *passed { "pass" } else { "FAIL" }.into(),
            Cell::Machine(machine) => results.platforms[*machine].name.clone(),
            Cell::Change(Some(change)) if change.is_uncertain() => format!("({})", signed_percent(change.by)),
            Cell::Change(Some(change)) => signed_percent(change.by),
            Cell::Change(None) | Cell::Bar(..) => String::new(),
        }
    }
}

pub fn text(text: &str) -> Cell {
    Cell::Text(text.into())
}

pub fn number(number: impl ToString) -> Cell {
    Cell::Number(number.to_string())
}

fn time(row: &Row) -> Cell {
    number(row.time.map_or("failed".into(), |time| duration(time.mean_s)))
}

pub fn table(
    kind: Kind,
    title: &str,
    note: &str,
    header: &[&'static str],
    rows: impl Iterator<Item = Vec<Cell>>,
) -> Table {
    Table { kind, title: title.into(), note: note.into(), header: header.into(), rows: rows.collect() }
}

/// All tables that have rows. The ranking and the criteria come first.
pub fn all(results: &Results) -> Vec<Table> {
    let overview = chain!([ranking(results), criteria(results)], warnings(results), [mix(results), platforms(results)]);
    let times = results.cases.chunk_by(|a, b| a.case.size == b.case.size).map(times);
    let scaling = results.cases.chunk_by(|a, b| a.application == b.application).filter_map(scaling);
    let tables = chain!(overview, times, [sensitivity(results)], scaling, [assumptions(results)]);
    tables.filter(|table| !table.rows.is_empty()).collect()
}

/// How to read the figures.
pub fn legend(results: &Results) -> String {
    let seeds = match results.seeds {
        1 => "With one seed, the spread is unknown.".into(),
        seeds => format!(
            "Times are means of {seeds} seeds. A change in (brackets) may be chance: its 95% confidence interval includes 0."
        ),
    };
    format!("The baseline is {}. A change with + is slower. {seeds}", results.baseline)
}

fn criteria(results: &Results) -> Table {
    let rows = results.criteria.iter().map(|verdict| {
        let met = format!("{} of {}", verdict.cases - verdict.cases_failed, verdict.cases);
        let (limit, worst) = (text(&verdict.limit), number(&verdict.worst));
        let (case, unlike) = (text(&verdict.worst_case), text(&briefly(&verdict.not_like_for_like)));
        vec![Cell::Verdict(verdict.passed), text(&verdict.name), number(met), limit, worst, case, unlike]
    });
    let is_fair = results.criteria.iter().all(|verdict| verdict.not_like_for_like.is_empty());
    let note = "Platforms that are not like for like fail a criterion. Make them alike, or list in `differs_in` what \
                is meant to differ.";
    let header = ["", "criterion", "cases met", "limit", "worst", "worst case", "not like for like in"];
    table(Kind::Plain, "Criteria", if is_fair { "" } else { note }, &header, rows)
}

/// The names of some differences, as `differs_in` takes them.
fn briefly(differences: &[String]) -> String {
    let is_long = differences.iter().filter(|what| is_of_model(what)).count() > PARAMETERS_SHOWN;
    differences.iter().map(|what| if is_long && is_of_model(what) { "model" } else { what }).unique().join(", ")
}

fn assumptions(results: &Results) -> Table {
    let rows = results.assumptions.iter().map(|it| {
        let scopes = [&it.applications, &it.platforms, &it.placements, &it.conditions];
        scopes.into_iter().map(|names| text(&names.join(", "))).chain([text(&it.sentence)]).collect()
    });
    let header = ["application", "platform", "placement", "condition", "assumption"];
    table(Kind::Plain, "What the results rest on", "An empty cell stands for all.", &header, rows)
}

fn warnings(results: &Results) -> [Table; 3] {
    let failures = results.failures.iter().take(FAILURES_SHOWN).map(|failure| {
        let seeds = format!("{} of {}", failure.seeds_failed, results.seeds);
        vec![text(&failure.case), number(seeds), text(&failure.cause)]
    });
    let more = match results.failures.len() {
        all if all > FAILURES_SHOWN => format!("The first {FAILURES_SHOWN} of {all} cases; points.csv has all."),
        _ => String::new(),
    };
    let is_alike = |a: &Difference, b: &Difference| {
        a.platform == b.platform && a.named == b.named && is_of_model(&a.what) && is_of_model(&b.what)
    };
    let differences = results.differences.chunk_by(is_alike).flat_map(|run| {
        let named = if run[0].named { "yes" } else { "" };
        let row = |it: &Difference| [&it.platform, &it.what, &it.value, &it.baseline_value, named].map(text).into();
        let summary = format!("{} model parameters; --json lists them", run.len());
        match run.len() {
            ..=PARAMETERS_SHOWN => run.iter().map(row).collect(),
            _ => vec![[&run[0].platform, &summary, "", "", named].map(text).into()],
        }
    });
    let note = "These platforms differ from the baseline in more than the topology, its links and the varied keys.";
    let header = ["platform", "differs in", "it has", "baseline has", "named by the study"];
    [
        table(Kind::Warning, "Failed points", &more, &["case", "seeds", "cause"], failures),
        table(Kind::Warning, "Not like for like", note, &header, differences),
        table(Kind::Warning, "Waived", "", &["the replays lack"], results.waived.iter().map(|lack| vec![text(lack)])),
    ]
}

fn platforms(results: &Results) -> Table {
    let rows = results.platforms.iter().enumerate().map(|(index, machine)| {
        let bisection = match machine.bisection_bytes_per_s {
            Figure::Exactly(rate) => si(rate, "B/s"),
            Figure::AtLeast(rate) => format!("at least {}", si(rate, "B/s")),
            Figure::AtMost(rate) => format!("at most {}", si(rate, "B/s")),
            Figure::NotComputed => "not computed".into(),
        };
        let counts = [machine.hosts.into(), machine.switches, machine.host_cables, machine.switch_cables].map(number);
        let words =
            [&machine.network.described(machine.resolution), machine.routing.unwrap_or("fixed"), &machine.description];
        chain!([Cell::Machine(index)], counts, [number(bisection)], words.map(text)).collect()
    });
    let header =
        ["platform", "hosts", "switches", "host cables", "switch cables", "bisection", "network", "routing", "shape"];
    table(Kind::Plain, "Platforms", "", &header, rows)
}

/// `rows` are those of one size.
fn times(rows: &[Row]) -> Table {
    let longest = rows.iter().filter_map(|row| row.time).map(|time| time.max_s).fold(0.0, f64::max);
    let cells = rows.iter().map(|row| {
        let interval = row.time.filter(|time| time.min_s < time.max_s).and_then(|time| time.interval_s);
        let range = interval.map_or(String::new(), |[low, high]| format!("± {}", duration((high - low) / 2.0)));
        vec![
            text(row.placement),
            text(row.condition),
            Cell::Machine(row.case.machine),
            Cell::Bar(row.time, row.case.machine, longest),
            time(row),
            number(range),
            Cell::Change(row.versus_baseline),
            Cell::Change(row.versus_normal),
            number(if row.copies > 1 { row.copies.to_string() } else { String::new() }),
            text(row.limited_by.as_deref().unwrap_or_default()),
        ]
    });
    let header = [
        "placement",
        "condition",
        "platform",
        "",
        "time",
        "95% interval",
        "vs baseline",
        "vs normal",
        "copies",
        "limited by",
    ];
    let Row { application, ranks, .. } = rows[0];
    let hosts = rows.iter().map(|row| row.hosts_used).max().unwrap_or(1);
    let at_most = if rows.iter().all(|row| row.hosts_used == hosts) { "" } else { "up to " };
    let most = rows.iter().map(|row| row.ranks_per_host).max().unwrap_or(1);
    let (plural, up_to) = (if hosts == 1 { "" } else { "s" }, if ranks / hosts == most { "" } else { "up to " });
    let title = format!("{application}, {ranks} ranks on {at_most}{hosts} host{plural}, {up_to}{most} a host");
    table(Kind::Grouped(2), &title, "", &header, cells)
}

fn sensitivity(results: &Results) -> Table {
    let rows = results.cases.iter().filter(|row| row.latency_doubled.or(row.bandwidth_halved).is_some()).map(|row| {
        let names = [text(row.application), number(row.ranks), text(row.placement), Cell::Machine(row.case.machine)];
        chain!(names, [row.latency_doubled, row.bandwidth_halved].map(Cell::Change)).collect()
    });
    let note = "The time that is added to the normal condition when every link of the network is made worse.";
    let header = ["application", "ranks", "placement", "platform", "latency doubled", "bandwidth halved"];
    table(Kind::Grouped(3), "Sensitivity", note, &header, rows)
}

/// `rows` are those of one application.
fn scaling(rows: &[Row]) -> Option<Table> {
    let (kind, ideal) = match rows[0].scaling? {
        Scaling::Strong => ("Strong", "falls in proportion to the ranks"),
        Scaling::Weak => ("Weak", "stays the same"),
    };
    let normal = rows.iter().filter(|row| row.case.condition == 0);
    let cells = normal.sorted_by_key(|row| (row.case.placement, row.case.machine)).map(|row| {
        let efficiency = row.efficiency.map_or(String::new(), |part| format!("{:.1}%", part * 100.0));
        vec![text(row.placement), Cell::Machine(row.case.machine), number(row.ranks), time(row), number(efficiency)]
    });
    let title = format!("{kind} scaling of {}", rows[0].application);
    let note = format!("At an efficiency of 100%, the time {ideal}.");
    let header = ["placement", "platform", "ranks", "time", "efficiency"];
    Some(table(Kind::Scaling(rows[0].case.size), &title, &note, &header, cells))
}
