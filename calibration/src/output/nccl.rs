//! The tables of nccl-tests and rccl-tests.

use std::collections::BTreeMap;

use traces::CollectiveKind as Kind;

use super::{Line, ParseError, Row, Table, stated};
use crate::pattern::Pattern;

pub(super) const HEADING: &str = "# nThread ";

/// Only recent versions print the name of the test, in a line before the heading.
pub(super) const TITLE: &str = "# Collective test starting:";

const TESTS: [(&str, Kind); 6] = [
    ("all_reduce_perf", Kind::Allreduce),
    ("all_gather_perf", Kind::Allgather),
    ("reduce_scatter_perf", Kind::ReduceScatter),
    ("broadcast_perf", Kind::Bcast),
    ("reduce_perf", Kind::Reduce),
    ("alltoall_perf", Kind::Alltoall),
];

/// The figures of one size, out of place.
struct Figures<'l> {
    row: Row,
    reduces: bool,
    has_root: bool,
    /// The bus bandwidth over that of the algorithm.
    bus_factor: f64,
    /// The last word of the line.
    wrong_in_place: &'l str,
}

fn figures<'l>(line: &'l Line, titles: &[&str]) -> Result<Option<Figures<'l>>, ParseError> {
    let words = Vec::from_iter(line.text.split_whitespace());
    // The size, the count, and the type.
    let (Some(Ok(bytes)), Some(Ok(_))) =
        (words.first().map(|it| it.parse::<u64>()), words.get(1).map(|it| it.parse::<u64>()))
    else {
        return Ok(None);
    };
    let word = |title| titles.iter().position(|it| *it == title).and_then(|place| words.get(place).copied());
    let number = |title| word(title)?.parse::<f64>().ok().filter(|value| (0.0..1e12).contains(value));
    let complete = number("time").zip(number("algbw").zip(number("busbw"))).filter(|_| words.len() >= titles.len());
    let (time, (algorithm, bus)) =
        complete.ok_or_else(|| line.refuse("this row is incomplete; was the run cut short?"))?;
    if bytes > 1 << 40 {
        return Err(line.refuse("expected a size up to 1 TiB"));
    }
    // The time of a row with wrong results says nothing.
    Ok((bytes > 0 && time > 0.0 && number("#wrong").is_none_or(|wrong| wrong == 0.0)).then(|| Figures {
        row: Row { line: line.number, bytes, seconds: time * 1e-6 },
        reduces: word("redop").is_some_and(|it| it != "none"),
        has_root: word("root").is_some_and(|it| it != "-1"),
        bus_factor: bus / algorithm,
        wrong_in_place: words[titles.len() - 1],
    }))
}

/// An older log is known by its columns, and by the factor between its two bandwidths.
fn infer(largest: &Figures, ranks: f64) -> Option<Kind> {
    let is = |factor: f64| (largest.bus_factor / factor - 1.0).abs() < 0.2;
    match (largest.reduces, largest.has_root) {
        (true, true) => Some(Kind::Reduce),
        (true, false) if is(2.0 * (ranks - 1.0) / ranks) => Some(Kind::Allreduce),
        (true, false) if is((ranks - 1.0) / ranks) && largest.wrong_in_place != "N/A" => Some(Kind::ReduceScatter),
        (false, true) if (largest.bus_factor - 1.0).abs() < 0.001 => Some(Kind::Bcast),
        // An all-to-all cannot be checked in place.
        (false, false) if is((ranks - 1.0) / ranks) => {
            Some(if largest.wrong_in_place == "N/A" { Kind::Alltoall } else { Kind::Allgather })
        }
        _ => None,
    }
}

/// `section` starts with the heading. `title` is the name of the test, if the log has it.
pub(super) fn read(section: &[Line], title: Option<&str>) -> Result<Table, ParseError> {
    let mut hosts = BTreeMap::<_, u32>::new();
    for line in section.iter().filter(|line| line.text.trim_start_matches(['#', ' ']).starts_with("Rank ")) {
        *hosts.entry(line.text.split_whitespace().skip_while(|word| *word != "on").nth(1)).or_default() += 1;
    }
    let (ranks, per_host) = (hosts.values().sum::<u32>(), hosts.values().copied().max().unwrap_or(0));
    let header = section.iter().position(|line| line.text.starts_with('#') && line.text.contains("algbw"));
    let Some(header) = header.filter(|_| ranks > 0) else {
        return Err(section[0].refuse("this test of NCCL has no results; was the run cut short?"));
    };
    let titles = Vec::from_iter(section[header].text[1..].split_whitespace());
    let end = section.iter().position(|line| line.text.starts_with("# Out of bounds")).filter(|&end| end > header);
    let body = &section[header..end.unwrap_or(section.len())];
    let all: Vec<_> = body.iter().filter_map(|line| figures(line, &titles).transpose()).collect::<Result<_, _>>()?;
    let largest = all.iter().max_by_key(|it| it.row.bytes);
    let kind = match title {
        Some(title) => TESTS.iter().find(|test| test.0 == title).map(|test| test.1),
        // Without checking, an all-to-all looks like an all-gather.
        None if stated(section, "validation:") == Some(0) => {
            largest.filter(|it| it.reduces).and_then(|it| infer(it, ranks.into()))
        }
        None => largest.and_then(|it| infer(it, ranks.into())),
    };
    let name = title
        .or(TESTS.iter().find(|test| Some(test.1) == kind).map(|test| test.0))
        .unwrap_or("an unnamed test of NCCL");
    let is_usable = ranks > 1
        && hosts.values().all(|&own| own == per_host)
        && stated(section, "agg iters:").is_none_or(|it: u32| it == 1);
    Ok(Table {
        name: name.into(),
        line: section[0].number,
        pattern: kind.filter(|_| is_usable).map(Pattern::Nccl),
        ranks: Some(ranks),
        per_host: Some(per_host),
        stops_at: largest.filter(|_| end.is_none()).map(|it| it.row.bytes),
        rows: all.into_iter().map(|it| it.row).collect(),
        ..Table::default()
    })
}
