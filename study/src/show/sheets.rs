//! Results as CSV.

use itertools::{Itertools, chain};

use crate::Results;
use crate::figures::Change;
use crate::plan::Case;

/// The first columns of each sheet.
const NAMES: [&str; 5] = ["application", "ranks", "placement", "condition", "platform"];

/// A spreadsheet runs a cell that starts with one of these, even in quotes. An apostrophe keeps it text.
fn text(text: &str) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.into() }
}

fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// Each row starts with the columns that name its case, one for each varied key among them. It ends with what its
/// figures rest on. `rows` have a case, its figures and its assumptions.
fn sheet(results: &Results, header: &[String], rows: impl Iterator<Item = (Case, Vec<String>, String)>) -> Vec<u8> {
    let plan = results.plan;
    let keys = plan.machines.iter().flat_map(|machine| &machine.values).map(|value| &value.0).unique().collect_vec();
    let mut writer = csv::Writer::from_writer(Vec::new());
    let names = NAMES.into_iter().chain(keys.iter().map(|key| key.as_str())).map(text);
    let basis = ["hosts_used", "ranks_per_host", "assumptions"].map(text);
    writer.write_record(names.chain(header.iter().cloned()).chain(basis)).expect("memory takes all");
    for (case, figures, assumptions) in rows {
        let (size, machine) = (&plan.sizes[case.size], &plan.machines[case.machine]);
        let (placement, condition) = (&plan.placements[case.placement], &plan.conditions[case.condition].name);
        let names = [&size.name, &size.facts.ranks.to_string(), placement, condition, &machine.platform];
        let value = |key: &&String| optional(machine.values.iter().find(|it| it.0 == **key).map(|it| text(&it.1)));
        let basis = plan.seats(case).map(|count| count.to_string()).into_iter().chain([text(&assumptions)]);
        let record = chain!(names.map(|name| text(name)), keys.iter().map(value), figures, basis);
        writer.write_record(record).expect("every row has the header's length");
    }
    writer.into_inner().expect("memory takes all")
}

/// Whether a file that starts like this is a sheet of a study, with this `column` among its figures.
pub(super) fn is_sheet(start: &str, column: &str) -> bool {
    let header = start.lines().next().unwrap_or_default();
    header.starts_with(&NAMES.join(",")) && header.split(',').any(|name| name == column)
}

/// A row for each case.
pub fn cases_csv(results: &Results) -> Vec<u8> {
    let plain = ["hosts", "switches", "host_cables", "switch_cables", "mean_s", "min_s", "max_s", "efficiency"];
    let changes = ["versus_baseline", "versus_normal", "latency_doubled", "bandwidth_halved"];
    let changes = changes.into_iter().flat_map(|name| [name.into(), format!("{name}_beyond_spread")]);
    let rows = results.cases.iter().map(|row| {
        let machine = &results.platforms[row.case.machine];
        let counts = [machine.hosts.into(), machine.switches, machine.host_cables, machine.switch_cables];
        let times = row.time.map_or([None; 3], |time| [time.mean_s, time.min_s, time.max_s].map(Some));
        let change = |it: Option<Change>| [optional(it.map(|it| it.by)), optional(it.and_then(|it| it.beyond_spread))];
        let changes = [row.versus_baseline, row.versus_normal, row.latency_doubled, row.bandwidth_halved].map(change);
        let plain = chain!(counts.map(|count| count.to_string()), times.map(optional), [optional(row.efficiency)]);
        (row.case, plain.chain(changes.concat()).collect(), row.assumptions.join(" "))
    });
    sheet(results, &plain.map(String::from).into_iter().chain(changes).collect_vec(), rows)
}

/// A row for each point, with the command that repeats it in the study's folder.
pub fn points_csv(results: &Results) -> Vec<u8> {
    let points = results.plan.cases().cartesian_product(0..results.seeds);
    let exists =
        |case: Case| case.condition < results.plan.stated || results.plan.is_probed(Case { condition: 0, ..case });
    let rows =
        points.zip(&results.outcomes).filter(|((case, _), _)| exists(*case)).map(|((case, seed), (point, outcome))| {
            let arguments = point.arguments();
            let command = shlex::try_join(["pdes-sim"].into_iter().chain(arguments.iter().map(String::as_str)));
            let (time, failure) = (optional(outcome.time().ok()), optional(outcome.time().err().map(text)));
            let assumptions = outcome.assumptions(results.plan, case).join(" ");
            (case, vec![seed.to_string(), time, failure, command.unwrap_or_default()], assumptions)
        });
    sheet(results, &["seed", "time_s", "failure", "command"].map(String::from), rows)
}
