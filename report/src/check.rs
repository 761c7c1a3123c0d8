//! What a check has found, as people read it.

use models::listing::{Listed, Value};
use topologies::Figure;

use simulator::check::{
    ClassReport, DeviceReport, DriveReport, Findings, KindReport, MemoryReport, ModelReport, PlatformReport,
    PortsReport, StorageReport,
};
use units::{counted, duration, grouped, si, size};

/// A platform of zones can have a class for every link.
const CLASSES_SHOWN: usize = 20;

/// Sections with a blank line between them. The last one lists the problems.
pub fn text(report: &Findings) -> String {
    let mut sections = Vec::from_iter(report.trace.as_ref().map(trace));
    sections.extend(report.platform.as_ref().map(platform));
    sections.extend(report.model.as_ref().map(model));
    sections.extend(list("ignored", &report.ignored));
    let problems = list(&counted(report.problems.len() as u64, "problem"), &report.problems);
    sections.push(problems.unwrap_or_else(|| no_problems(report.ignored.len())));
    sections.join("\n\n")
}

/// A section of sentences, if there are any.
fn list(heading: &str, sentences: &[String]) -> Option<String> {
    (!sentences.is_empty()).then(|| format!("{heading}\n  {}", sentences.join("\n  ")))
}

/// The last line must not read as if all that the user stated were in force.
fn no_problems(ignored: usize) -> String {
    match ignored {
        0 => "no problems".to_owned(),
        _ => format!("no problems, but {} ignored", counted(ignored as u64, "statement")),
    }
}

fn row(label: &str, value: impl std::fmt::Display) -> String {
    format!("\n  {label:<27} {value}")
}

fn trace(contents: &traces::Contents) -> String {
    let mut text = format!("trace: {}, dialect {}", counted(contents.ranks, "rank"), contents.dialect);
    text += &row("point to point", si(contents.point_to_point_bytes as f64, "B"));
    text += &row("in collectives", si(contents.collective_bytes as f64, "B"));
    for (label, bytes) in [("one-sided", contents.one_sided_bytes), ("to and from files", contents.file_bytes)] {
        text.extend((bytes > 0).then(|| row(label, si(bytes as f64, "B"))));
    }
    text += &row("computing", si(contents.flops, "flop"));
    text.extend((contents.communicators > 0).then(|| row("communicators", grouped(contents.communicators))));
    for (name, it) in &contents.unmodelled {
        let what = match name.as_str() {
            traces::Unmodelled::COMM_SPLIT => format!("{} after a {name}", counted(it.calls, "collective")),
            _ => format!("{name}: {}", counted(it.calls, "call")),
        };
        text += &row("unmodelled", format!("{what}, the first at {}", it.first));
    }
    text.extend(contents.cut_at.as_ref().map(|place| row("cut short at", place)));
    text.extend(contents.caveats.iter().map(|caveat| row("caveat", caveat)));
    text += &row("calls", grouped(contents.calls.values().sum::<u64>()));
    text.extend(contents.calls.iter().map(|(kind, &count)| row(&format!("  {kind}"), grouped(count))));
    text
}

fn platform(report: &PlatformReport) -> String {
    let mut text = format!("platform: {}", report.description);
    text += &row("hosts", grouped(report.hosts));
    text += &row("cores", format!("{}, together {}", grouped(report.cores), si(report.flops_per_s, "flop/s")));
    text.extend(report.memory.as_ref().map(memory));
    text.extend(report.drive.as_ref().map(|it| row("drive of a host", drive(it))));
    text.extend(report.kinds.iter().map(kind));
    text.extend(report.storage.as_ref().map(storage));
    text += &ports(&report.ports);
    text.extend(report.routing.map(|name| row("routing", name)));
    text.extend(report.faulty_links.map(|damage| row("faults", damage.to_string())));
    text += &row("switches", grouped(report.switches));
    text += &row("links", grouped(report.links));
    text.extend(report.link_classes.iter().take(CLASSES_SHOWN).map(link_class));
    if report.link_classes.len() > CLASSES_SHOWN {
        text += &row("  ...", format!("--json lists all {}", counted(report.link_classes.len() as u64, "class")));
    }
    text += &row("diameter", figure(report.diameter_links, |links| counted(links, "link")));
    text + &row("bisection bandwidth", figure(report.bisection_bytes_per_s, bandwidth))
}

fn memory(memory: &MemoryReport) -> String {
    let (rate, cache) = (bandwidth(memory.bandwidth_bytes_per_s), size(memory.cache_bytes));
    let in_cache = memory.cache_bytes_per_s.map_or(String::new(), |rate| format!(" at {}", bandwidth(rate)));
    let reduction = memory.reduction_bytes_per_s.map(|rate| format!(", a core reduces {}", bandwidth(rate)));
    row("memory of a host", format!("{rate}, {cache} of cache{in_cache}{}", reduction.unwrap_or_default()))
}

fn kind(kind: &KindReport) -> String {
    let (hosts, cores) = (counted(kind.hosts, "host"), counted(kind.cores, "core"));
    let mut text = row(
        &format!("kind {}", kind.name.escape_debug()),
        format!("{hosts} of {cores} and {}", si(kind.flops_per_s, "flop/s")),
    );
    text.extend(kind.drive.as_ref().map(|it| row("  drive", drive(it))));
    text
}

fn device(device: &DeviceReport) -> String {
    let [write, read] = [device.write_bytes_per_s, device.read_bytes_per_s].map(bandwidth);
    let metadata =
        device.metadata_per_s.map(|rate| format!(", {} metadata operations a second", grouped(rate.round() as u64)));
    format!("writes {write}, reads {read}, latency {}{}", duration(device.latency_s), metadata.unwrap_or_default())
}

fn drive(drive: &DriveReport) -> String {
    device(&drive.device) + if drive.holds_all_files { "; holds all files" } else { "" }
}

fn storage(storage: &StorageReport) -> String {
    let stripes =
        format!("{} over {}", units::binary_size(storage.stripe_bytes), counted(storage.stripe_count, "server"));
    row(
        "storage servers",
        format!("{}, and {} of them for metadata", grouped(storage.servers), grouped(storage.metadata_servers)),
    ) + &row("  each", device(&storage.each))
        + &row("  stripes of a file", stripes)
}

fn ports(ports: &PortsReport) -> String {
    let mut text = ports.count.to_string();
    text.extend((ports.count > 1).then(|| format!(", rule {}", ports.rule)));
    text.extend(ports.messages_per_s.map(|rate| format!(", {} messages a second each", grouped(rate.round() as u64))));
    row("ports of a host", text)
}

fn link_class(class: &ClassReport) -> String {
    let (rate, latency) = (bandwidth(class.bandwidth_bytes_per_s), duration(class.latency_s));
    let sharing = if class.fatpipe { " for each flow" } else { "" };
    row(&format!("  {}", class.name), format!("{} of {rate}{sharing} and {latency}", grouped(class.links)))
}

fn bandwidth(bytes_per_second: f64) -> String {
    si(bytes_per_second, "B/s")
}

fn figure<T>(figure: Figure<T>, show: fn(T) -> String) -> String {
    match figure {
        Figure::Exactly(value) => show(value),
        Figure::AtLeast(value) => format!("at least {}", show(value)),
        Figure::AtMost(value) => format!("at most {}", show(value)),
        Figure::NotComputed => "not computed".to_owned(),
    }
}

fn model(report: &ModelReport) -> String {
    let parameter = |listed: &Listed| row(&listed.name, format!("{} {}", value(&listed.value), listed.unit).trim_end());
    let others = report.parameters.iter().filter(|listed| listed.name != "network").map(parameter);
    format!("model: {:?}", report.name).to_lowercase()
        + &row("network", report.network.name())
        + &others.collect::<String>()
}

fn value(value: &Value) -> String {
    match value {
        Value::Switch(on) => on.to_string(),
        Value::Whole(number) => number.to_string(),
        Value::Number(number) if *number != 0.0 && number.abs() < 1e-3 => format!("{number:e}"),
        Value::Number(number) => number.to_string(),
        Value::Name(name) => (*name).to_owned(),
        Value::Text(text) => text.escape_debug().to_string(),
        Value::List(values) => values.iter().map(self::value).collect::<Vec<_>>().join(", "),
    }
}
