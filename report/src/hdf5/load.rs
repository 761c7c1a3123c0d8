//! A run from its tables. What refers to something else is checked, since a user may have edited the file.

use std::mem::take;

use hdf5::{File, Result};
use models::Energy;
use models::explain::{Call, Cause, ClassUse, Explanation, Findings, LinkUse, Matrix, RankAccount, Segment, Split};

use super::table::{Reader, has_table};
use crate::{Input, JobTimes, Provenance, Run, Shape};

pub fn run(file: &File) -> Result<Run> {
    let run = Reader::single(file, "run");
    let text = |name| run.texts(name).map(|mut column| column.remove(0));
    let classes = classes(file)?;
    let calls = Reader::new(file, "calls", "name")?;
    let calls: Vec<_> = calls.texts("name")?.into_iter().zip(calls.causes()?).collect();
    let (critical_path, ranks) = (Split(Reader::single(file, "critical_path").causes()?[0]), ranks(file)?);
    let explanation = Explanation {
        time: run.numbers("time")?[0],
        mean_rank: Reader::single(file, "mean_rank").causes()?[0],
        findings: findings(file)?.unwrap_or_else(|| Findings::of_accounts(&critical_path, &calls, &ranks)),
        critical_path,
        calls,
        ranks,
        links: links(file, classes.len())?,
        classes,
        matrix: matrix(file, run.numbers("ranks_per_bin")?[0])?,
        timelines: timelines(file)?,
    };
    Ok(Run {
        application: text("application")?,
        platform: text("platform")?,
        description: text("description")?,
        shape: Shape { kind: text("topology")?, sizes: run.lists("topology_sizes")?.remove(0) },
        ranks: run.numbers("ranks")?[0],
        messages: run.numbers("messages")?[0],
        bytes: run.numbers("bytes")?[0],
        digest: text("digest")?,
        energy: energy(file)?,
        jobs: jobs(file)?,
        waived: Reader::new(file, "waived", "lack")?.texts("lack")?,
        assumptions: assumptions(file)?,
        explanation,
        provenance: Provenance {
            version: text("version")?,
            inputs: triples(file, "inputs", ["role", "name", "hash"], |[role, name, hash]| Input { role, name, hash })?,
            parameters: triples(file, "parameters", ["name", "value", "unit"], |row| row)?,
        },
    })
}

/// A table of three columns of text.
fn triples<T>(file: &File, name: &'static str, [a, b, c]: [&str; 3], make: fn([String; 3]) -> T) -> Result<Vec<T>> {
    let table = Reader::new(file, name, a)?;
    let mut columns = [table.texts(a)?, table.texts(b)?, table.texts(c)?];
    Ok(table.each(|row| make(columns.each_mut().map(|column| take(&mut column[row])))))
}

/// Files of the first release lack the table.
fn assumptions(file: &File) -> Result<Vec<String>> {
    if !has_table(file, "assumptions")? {
        return Ok(Vec::new());
    }
    Reader::new(file, "assumptions", "sentence")?.texts("sentence")
}

/// Files of the first release lack the table.
fn findings(file: &File) -> Result<Option<Findings>> {
    if !has_table(file, "findings")? {
        return Ok(None);
    }
    let table = Reader::single(file, "findings");
    let text = |name| table.texts(name).map(|mut column| column.pop().filter(|text| !text.is_empty()));
    Ok(Some(Findings {
        window: table.numbers("window")?[0],
        link: text("link")?.zip(text("link_class")?).map(Into::into),
        call: text("call")?,
        mean_computing: table.numbers("mean_computing")?[0],
        most_computing: table.numbers("most_computing")?[0],
    }))
}

fn energy(file: &File) -> Result<Option<Energy>> {
    let table = Reader::new(file, "energy", "total")?;
    let (total, computing) = (table.numbers("total")?, table.numbers("computing")?);
    let hosts = table.numbers("hosts_not_counted")?;
    Ok(total.first().map(|&joules| Energy { joules, computing_joules: computing[0], hosts_not_counted: hosts[0] }))
}

fn jobs(file: &File) -> Result<Vec<JobTimes>> {
    let table = Reader::new(file, "jobs", "name")?;
    let (mut name, copies, ranks) = (table.texts("name")?, table.numbers("copies")?, table.numbers("ranks")?);
    let (start, time) = (table.numbers("start")?, table.numbers("time")?);
    let (alone, slowdown) = (table.numbers("alone")?, table.numbers("slowdown")?);
    let known = |value: f64| (!value.is_nan()).then_some(value);
    Ok(table.each(|row| JobTimes {
        name: take(&mut name[row]),
        copies: copies[row],
        ranks: ranks[row],
        start_s: start[row],
        time_s: known(time[row]),
        alone_s: known(alone[row]),
        slowdown: known(slowdown[row]),
    }))
}

fn ranks(file: &File) -> Result<Vec<RankAccount>> {
    let table = Reader::new(file, "ranks", "rank")?;
    let (rank, host, split) = (table.numbers("rank")?, table.numbers("host")?, table.causes()?);
    let (messages, bytes) = (table.numbers("messages")?, table.numbers("bytes")?);
    Ok(table.each(|row| RankAccount {
        rank: rank[row],
        host: host[row],
        split: Split(split[row]),
        messages: messages[row],
        bytes: bytes[row],
    }))
}

fn links(file: &File, classes: usize) -> Result<Vec<LinkUse>> {
    let table = Reader::new(file, "links", "from")?;
    let (mut from, mut to, cable) = (table.texts("from")?, table.texts("to")?, table.numbers("cable")?);
    let (class, bytes, utilisation) = (table.numbers("class")?, table.numbers("bytes")?, table.numbers("utilisation")?);
    if class.iter().any(|&class: &u32| class as usize >= classes) {
        return Err("/links/class: it names a row that /classes lacks".into());
    }
    Ok(table.each(|row| LinkUse {
        ends: [take(&mut from[row]), take(&mut to[row])],
        cable: cable[row],
        class: class[row],
        bytes: bytes[row],
        utilisation: utilisation[row],
    }))
}

fn classes(file: &File) -> Result<Vec<ClassUse>> {
    let table = Reader::new(file, "classes", "name")?;
    let (mut name, used, bytes) = (table.texts("name")?, table.numbers("links_used")?, table.numbers("bytes")?);
    let (mean, peak) = (table.numbers("mean_utilisation")?, table.numbers("peak_utilisation")?);
    let mut over_time = table.lists("utilisation_over_time")?;
    Ok(table.each(|row| ClassUse {
        name: take(&mut name[row]),
        links_used: used[row],
        bytes: bytes[row],
        mean_utilisation: mean[row],
        peak_utilisation: peak[row],
        over_time: take(&mut over_time[row]),
    }))
}

fn matrix(file: &File, ranks_per_bin: u32) -> Result<Matrix> {
    let table = Reader::new(file, "matrix", "bytes")?;
    if table.rows > usize::from(u16::MAX) || ranks_per_bin == 0 {
        return Err("/matrix/bytes: its bins are too many, or empty".into());
    }
    let bytes = table.lists("bytes")?.concat();
    if bytes.len() != table.rows * table.rows {
        return Err("/matrix/bytes: it is not square".into());
    }
    Ok(Matrix { ranks_per_bin, bins: table.rows as u32, bytes })
}

fn timelines(file: &File) -> Result<Vec<(u32, Vec<Segment>)>> {
    let table = Reader::new(file, "timelines", "rank")?;
    let (rank, end) = (table.numbers::<u32>("rank")?, table.numbers("end")?);
    let cause = table.named("cause", |name| Cause::ALL.into_iter().find(|cause| cause.name() == name))?;
    let call = table.named("call", Call::named)?;
    let mut rows = (0..table.rows).peekable();
    let timeline = |sampled| {
        let own = std::iter::from_fn(|| rows.next_if(|&row| rank[row] == sampled));
        (sampled, own.map(|row| Segment { end: end[row], cause: cause[row], call: call[row] }).collect())
    };
    let sampled = Reader::new(file, "sampled", "rank")?.numbers("rank")?;
    let timelines: Vec<(u32, Vec<Segment>)> = sampled.into_iter().map(timeline).collect();
    if rows.next().is_some() || !timelines.iter().all(|line| line.1.is_sorted_by_key(|segment| segment.end)) {
        return Err("/timelines: its rows are not in the order of /sampled/rank and of time".into());
    }
    Ok(timelines)
}
