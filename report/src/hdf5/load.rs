//! A run from its tables. What refers to something else is checked, since a user may have edited the file.

use std::collections::BTreeMap;
use std::mem::take;

use hdf5::{File, Result};
use models::explain::{
    Arrow, BusyHost, Call, Cause, ClassUse, Explanation, Findings, LinkUse, Matrix, PathLink, PathRank, Queues,
    RankAccount, Segment, Split, StalledLink, TracedPath,
};
use models::{AlgorithmUse, Energy, Latencies, LinkEnergy, StorageUse, Tier, Traffic};
use simulator::{
    Arrangement, EngineReport, Exposed, Input, JobTimes, ModelName, NetworkName, Provenance, Report, Resolution,
    StepReport,
};

use super::table::{Reader, has_table};

pub fn run(file: &File) -> Result<Report> {
    let run = Reader::single(file, "run");
    let text = |name| run.texts(name).map(|mut column| column.remove(0));
    let sentences = |table, column| Reader::new(file, table, column)?.texts(column);
    let classes = classes(file)?;
    let calls = Reader::new(file, "calls", "name")?;
    let calls: Vec<_> = calls.texts("name")?.into_iter().zip(calls.causes()?).collect();
    let (critical_path, ranks) = (Split(Reader::single(file, "critical_path").causes()?[0]), ranks(file)?);
    let explanation = Explanation {
        time: run.number("time")?,
        mean_rank: Reader::single(file, "mean_rank").causes()?[0],
        findings: if_stored(file, "findings", || findings(file))?
            .unwrap_or_else(|| Findings::of_accounts(&critical_path, &calls, &ranks)),
        critical_path,
        calls,
        ranks,
        links: links(file, classes.len())?,
        share: None,
        classes,
        queues: if_stored(file, "queues", || queues(file))?,
        matrix: matrix(file, run.number("ranks_per_bin")?)?,
        path: if_stored(file, "path", || path(file))?,
        timelines: timelines(file)?,
        arrows: if_stored(file, "arrows", || arrows(file))?,
    };
    let provenance = Provenance {
        version: text("version")?,
        inputs: triples(file, "inputs", ["role", "name", "hash"], |[role, name, hash]| Input { role, name, hash })?,
        parameters: triples(file, "parameters", ["name", "value", "unit"], |row| row)?,
    };
    let [hosts, ranks_per_host, ranks, cores] =
        if_stored(file, "hosts", || hosts(file))?.unwrap_or_else(|| hosts_of(&explanation.ranks));
    let model = provenance.parameters.iter().find(|row| row[0] == "model");
    let (network, resolution) = if_stored(file, "network", || network(file))?;
    Ok(Report {
        application: text("application")?,
        platform: text("platform")?,
        description: text("description")?,
        arrangement: Arrangement { kind: text("topology")?, sizes: run.lists("topology_sizes")?.remove(0) },
        model: model.and_then(|row| serde_json::from_value(row[1].as_str().into()).ok()).unwrap_or(ModelName::Hpc),
        network,
        resolution,
        time: explanation.time,
        mean_end_s: if_stored(file, "mean_end", || Reader::single(file, "mean_end").number("time").map(Some))?
            .unwrap_or_else(|| explanation.mean_rank.iter().sum()),
        ranks: run.number("ranks")?,
        hosts,
        ranks_per_host,
        ranks_sharing_cores: (ranks > 0).then_some((ranks, cores)),
        messages: run.number("messages")?,
        bytes: run.number::<u64>("bytes")?.into(),
        unreceived: if_stored(file, "unreceived", || Reader::single(file, "unreceived").number("messages"))?,
        collectives: if_stored(file, "collectives", || collectives(file))?,
        algorithms: if_stored(file, "algorithms", || algorithms(file))?,
        assumptions: if_stored(file, "assumptions", || sentences("assumptions", "sentence"))?,
        waived: sentences("waived", "lack")?,
        storage: if_stored(file, "storage", || storage(file))?,
        energy: energy(file)?,
        link_energy: if_stored(file, "link_energy", || link_energy(file))?,
        jobs: jobs(file)?,
        latencies: if_stored(file, "message_latency", || latencies(file))?,
        traffic: if_stored(file, "traffic", || traffic(file))?,
        training: if_stored(file, "training", || training(file))?,
        explanation: Some(explanation),
        digest: text("digest")?,
        provenance: Some(provenance),
        engine: EngineReport::default(),
    })
}

/// Reads a table that files of the first release lack. They get the default.
fn if_stored<T: Default>(file: &File, table: &str, read: impl FnOnce() -> Result<T>) -> Result<T> {
    if has_table(file, table)? { read() } else { Ok(T::default()) }
}

/// A table of three columns of text.
fn triples<T>(file: &File, name: &'static str, [a, b, c]: [&str; 3], make: fn([String; 3]) -> T) -> Result<Vec<T>> {
    let table = Reader::new(file, name, a)?;
    let mut columns = [table.texts(a)?, table.texts(b)?, table.texts(c)?];
    Ok(table.each(|row| make(columns.each_mut().map(|column| take(&mut column[row])))))
}

fn network(file: &File) -> Result<(NetworkName, Option<Resolution>)> {
    let table = Reader::single(file, "network");
    let name = table.named("name", |name| serde_json::from_value(name.into()).ok())?;
    let resolution =
        table.named("resolution", |text| if text.is_empty() { Some(None) } else { text.parse().ok().map(Some) })?;
    Ok((name[0], resolution[0]))
}

fn queues(file: &File) -> Result<Option<Queues>> {
    let links = Reader::new(file, "most_stalled", "name")?;
    let rows = links.texts("name")?.into_iter().zip(links.texts("class")?).zip(links.numbers("stalled_share")?);
    let most_stalled = rows.map(|((name, class), stalled_share)| StalledLink { name, class, stalled_share }).collect();
    let table = Reader::new(file, "queues", "packets")?;
    let (wait, detours, stalled) =
        (table.numbers("mean_wait")?, table.numbers("detour_share")?, table.numbers("stalled_links")?);
    Ok(table.numbers("packets")?.first().map(|&packets| Queues {
        packets,
        mean_wait_s: wait[0],
        detour_share: detours[0],
        stalled_links: stalled[0],
        most_stalled,
    }))
}

fn training(file: &File) -> Result<BTreeMap<usize, StepReport>> {
    let table = Reader::new(file, "training", "job")?;
    let (jobs, memory) = (table.numbers::<u32>("job")?, table.numbers("memory")?);
    let recompute = table.named("recompute", |name| serde_json::from_value(name.into()).ok())?;
    let names = ["step", "tokens_per_second", "utilisation", "speed_per_gpu", "parameters"];
    let names = names.into_iter().chain(["exposed_tensor", "exposed_pipeline", "exposed_data", "exposed_expert"]);
    let columns = names.map(|name| table.numbers::<f64>(name)).collect::<Result<Vec<_>>>()?;
    let steps = table.each(|row| {
        let [step_s, tokens_per_s, utilisation, flops_per_s_per_gpu, parameters, tensor, pipeline, data, expert] =
            std::array::from_fn(|column| columns[column][row]);
        let (memory_bytes, recompute, exposed_s) =
            (memory[row], recompute[row], Exposed { tensor, pipeline, data, expert });
        let step = StepReport {
            step_s,
            tokens_per_s,
            utilisation,
            flops_per_s_per_gpu,
            parameters,
            memory_bytes,
            recompute,
            exposed_s,
        };
        (jobs[row] as usize, step)
    });
    Ok(steps.into_iter().collect())
}

fn storage(file: &File) -> Result<Vec<StorageUse>> {
    let table = Reader::new(file, "storage", "tier")?;
    let tier = table.named("tier", |name| Tier::ALL.into_iter().find(|tier| tier.name() == name))?;
    let (used, operations) = (table.numbers("devices_used")?, table.numbers("metadata_operations")?);
    let (written, read) = (table.numbers("bytes_written")?, table.numbers("bytes_read")?);
    let (mean, peak, metadata) =
        (table.numbers("mean_busy")?, table.numbers("peak_busy")?, table.numbers("peak_metadata")?);
    Ok(table.each(|row| StorageUse {
        tier: tier[row],
        devices_used: used[row],
        bytes_written: written[row],
        bytes_read: read[row],
        metadata_operations: operations[row],
        mean_busy_s: mean[row],
        peak_busy_s: peak[row],
        peak_metadata_s: metadata[row],
    }))
}

fn hosts(file: &File) -> Result<Option<[u32; 4]>> {
    let cell = |name| Reader::single(file, "hosts").number(name);
    Ok(Some([cell("used")?, cell("ranks_per_host")?, cell("oversubscribed_ranks")?, cell("oversubscribed_cores")?]))
}

/// The columns of the table `hosts`, as far as the accounts of the ranks tell them.
fn hosts_of(ranks: &[RankAccount]) -> [u32; 4] {
    let mut by_host = BTreeMap::new();
    ranks.iter().for_each(|rank| *by_host.entry(rank.host).or_insert(0) += 1);
    [by_host.len() as u32, by_host.into_values().max().unwrap_or(0), 0, 0]
}

fn collectives(file: &File) -> Result<Vec<(String, String)>> {
    let table = Reader::new(file, "collectives", "name")?;
    Ok(table.texts("name")?.into_iter().zip(table.texts("choice")?).collect())
}

fn algorithms(file: &File) -> Result<Vec<AlgorithmUse>> {
    let table = Reader::new(file, "algorithms", "collective")?;
    let rows = table.texts("collective")?.into_iter().zip(table.texts("algorithm")?).zip(table.numbers("calls")?);
    Ok(rows.map(|((collective, algorithm), calls)| AlgorithmUse { collective, algorithm, calls }).collect())
}

fn link_energy(file: &File) -> Result<Option<LinkEnergy>> {
    let table = Reader::new(file, "link_energy", "total")?;
    let (total, traffic, links) = (table.numbers("total")?, table.numbers("traffic")?, table.numbers("links_counted")?);
    Ok(total.first().map(|&joules| LinkEnergy { joules, traffic_joules: traffic[0], links_counted: links[0] }))
}

fn findings(file: &File) -> Result<Option<Findings>> {
    let table = Reader::single(file, "findings");
    let text = |name| table.texts(name).map(|mut column| column.pop().filter(|text| !text.is_empty()));
    Ok(Some(Findings {
        window: table.number("window")?,
        link: text("link")?.zip(text("link_class")?).map(Into::into),
        call: text("call")?,
        mean_computing: table.number("mean_computing")?,
        most_computing: table.number("most_computing")?,
        busiest_hosts: if_stored(file, "busiest_hosts", || busiest_hosts(file))?,
    }))
}

fn busiest_hosts(file: &File) -> Result<Vec<BusyHost>> {
    let table = Reader::new(file, "busiest_hosts", "name")?;
    let rows = table.texts("name")?.into_iter().zip(table.numbers("rank")?).zip(table.numbers("computing")?);
    Ok(rows.map(|((name, rank), seconds)| BusyHost { name, rank, seconds }).collect())
}

fn path(file: &File) -> Result<Option<TracedPath>> {
    let table = Reader::new(file, "path_ranks", "rank")?;
    let (rank, mut host) = (table.numbers("rank")?, table.texts("host")?);
    let (time, start) = (table.numbers("time")?, table.numbers("timeline_start")?);
    let ranks = table.each(|row| PathRank {
        rank: rank[row],
        host: take(&mut host[row]),
        time: time[row],
        timeline_start: start[row],
    });
    let table = Reader::new(file, "path_calls", "name")?;
    let calls = table.texts("name")?.into_iter().zip(table.numbers("time")?).collect();
    let table = Reader::new(file, "path_links", "name")?;
    let rows = table.texts("name")?.into_iter().zip(table.texts("class")?).zip(table.numbers("time")?);
    let links = rows.map(|((name, class), time)| PathLink { name, class, time }).collect();
    let table = Reader::new(file, "path", "length")?;
    let whole = table.numbers("length")?.into_iter().zip(table.numbers("in_messages")?).next();
    Ok(whole.map(|(length, in_messages)| TracedPath { length, in_messages, ranks, calls, links }))
}

fn arrows(file: &File) -> Result<Vec<Arrow>> {
    let table = Reader::new(file, "arrows", "from")?;
    let (from, to, critical) = (table.numbers("from")?, table.numbers("to")?, table.numbers::<u8>("critical")?);
    let (start, end) = (table.numbers("start")?, table.numbers("end")?);
    if start.iter().zip(&end).any(|(start, end)| start > end) {
        return Err("/arrows: a message ends before it starts".into());
    }
    let arrow = |row: usize| Arrow {
        start: start[row],
        end: end[row],
        from: from[row],
        to: to[row],
        is_critical: critical[row] != 0,
    };
    Ok(table.each(arrow))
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

/// NaN is stored for a figure that there is none of.
fn known(value: f64) -> Option<f64> {
    (!value.is_nan()).then_some(value)
}

fn latencies(file: &File) -> Result<BTreeMap<usize, Latencies>> {
    let table = Reader::new(file, "message_latency", "job")?;
    let (job, messages) = (table.numbers::<u32>("job")?, table.numbers("messages")?);
    let (mean, median, p99) = (table.numbers("mean")?, table.numbers("median")?, table.numbers("p99")?);
    let of =
        |row: usize| Latencies { messages: messages[row], mean_s: mean[row], median_s: median[row], p99_s: p99[row] };
    Ok(BTreeMap::from_iter(table.each(|row| (job[row] as usize, of(row)))))
}

fn traffic(file: &File) -> Result<BTreeMap<usize, Traffic>> {
    let table = Reader::new(file, "traffic", "job")?;
    let (job, latency) = (table.numbers::<u32>("job")?, table.numbers("latency_mean")?);
    let (offered, accepted) = (table.numbers("offered_load")?, table.numbers("accepted_load")?);
    let of = |row: usize| Traffic {
        offered_load: offered[row],
        accepted_load: accepted[row],
        latency_mean_s: known(latency[row]),
    };
    Ok(BTreeMap::from_iter(table.each(|row| (job[row] as usize, of(row)))))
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
