//! A report as labelled lines for people to read.

use models::explain::Queues;
use models::{Energy, Latencies, LinkEnergy, StorageUse, Traffic};
use simulator::{Emulated, EngineReport, Executor, JobTimes, Report, StepReport, phold};
use units::{counted, duration, grouped, percent, si};

use crate::explanation::ExplanationReport;

/// What a replay prints.
pub fn text(report: &Report) -> String {
    let mut placement = format!("{} on {}", counted(report.ranks, "rank"), counted(report.hosts, "host"));
    if let Some((most, cores)) = report.ranks_sharing_cores {
        placement += &format!(", up to {most} of them sharing {}", counted(cores, "core"));
    }
    let mut traffic = format!("{}, {}", counted(report.messages, "message"), si(report.bytes as f64, "B"));
    if report.unreceived > 0 {
        traffic += &format!("; {} never received", counted(report.unreceived, "message"));
    }
    let choices = report.collectives.iter();
    let choices = choices.map(|(what, name)| if what == "selector" { name.clone() } else { format!("{what}: {name}") });
    let mut rows = vec![
        ("simulated time", duration(report.seconds())),
        ("application", placement),
        ("traffic", traffic),
        ("platform", report.description.clone()),
        ("model", format!("{:?}", report.model).to_lowercase()),
        ("network", report.network.described(report.resolution)),
        ("collectives", choices.collect::<Vec<_>>().join(", ")),
    ];
    rows.extend(report.energy.map(|energy| ("energy", describe_energy(energy))));
    rows.extend(report.link_energy.map(|energy| ("link energy", describe_link_energy(energy))));
    rows.extend(report.jobs.iter().map(|job| ("job", describe_job(job))));
    rows.extend(findings(report));
    table(rows, &report.engine)
}

/// What is printed of a stored run: where its time went, without its setup or its engine.
pub fn explanation(report: &Report) -> String {
    let network = ("network", report.network.described(report.resolution));
    aligned([vec![("simulated time", duration(report.seconds())), network], findings(report)].concat())
}

fn findings(report: &Report) -> Vec<(&'static str, String)> {
    let of_job =
        |&job: &usize| report.name_of_job(job).map_or(String::new(), |name| format!("{}: ", name.escape_debug()));
    let mut rows = Vec::from_iter(report.traffic.iter().map(|(job, it)| ("load", of_job(job) + &describe_load(it))));
    rows.extend(report.latencies.iter().map(|(job, it)| ("message latency", of_job(job) + &describe_latencies(it))));
    rows.extend(
        report
            .training
            .iter()
            .flat_map(|(job, it)| describe_step(it).map(|(label, text)| (label, of_job(job) + &text))),
    );
    rows.extend(report.storage.iter().map(|used| ("storage", describe_storage(used))));
    rows.extend(report.waived.iter().map(|lack| ("waived", lack.clone())));
    rows.extend(ExplanationReport::of(report).iter().flat_map(ExplanationReport::rows));
    rows.extend(report.queues().into_iter().flat_map(describe_queues));
    rows.extend(report.assumptions.iter().map(|sentence| ("assumption", sentence.clone())));
    rows.push(("digest", report.digest.clone()));
    rows
}

fn describe_job(job: &JobTimes) -> String {
    let copies = if job.copies > 1 { format!("{} x ", job.copies) } else { String::new() };
    let times = match (job.time_s.map(duration), job.alone_s.map(duration), job.slowdown) {
        (Some(time), Some(alone), Some(slowdown)) if job.copies > 1 => {
            format!("the slowest takes {time} ({alone} alone); none takes over {slowdown:.3} times its time alone")
        }
        (Some(time), Some(alone), Some(slowdown)) => format!("{time}, {slowdown:.3} times its {alone} alone"),
        _ => "in the background".to_owned(),
    };
    format!("{}: {copies}{}, {times}", job.name.escape_debug(), counted(job.ranks, "rank"))
}

/// The lines on a training step, each with its label.
pub(crate) fn describe_step(step: &StepReport) -> [(&'static str, String); 4] {
    let share = |seconds: f64| percent(if seconds > 0.0 { seconds / step.step_s } else { 0.0 });
    let exposed = step.exposed_s.named().into_iter().filter(|kind| kind.1 > 0.0);
    let exposed =
        Vec::from_iter(exposed.map(|(name, seconds)| format!("{name} {} ({})", duration(seconds), share(seconds))));
    let (parameters, recompute) = (units::rounded(step.parameters / 1e9, 4), <&str>::from(step.recompute));
    [
        ("training step", format!("{}, {} tokens a second", duration(step.step_s), grouped(step.tokens_per_s.round()))),
        (
            "utilisation",
            format!(
                "{} of the peak; with what is recomputed, {} a GPU",
                percent(step.utilisation),
                si(step.flops_per_s_per_gpu, "flop/s")
            ),
        ),
        ("exposed", if exposed.is_empty() { "no communication".into() } else { exposed.join(", ") }),
        (
            "GPU memory",
            format!(
                "{} at most, for {parameters} billion parameters and recompute={recompute}",
                units::size(step.memory_bytes)
            ),
        ),
    ]
}

fn describe_storage(used: &StorageUse) -> String {
    let [written, read] = [used.bytes_written, used.bytes_read].map(units::size);
    let [mean, peak, metadata] = [used.mean_busy_s, used.peak_busy_s, used.peak_metadata_s].map(duration);
    format!(
        "{}, {} in use: {written} written and {read} read, which takes the mean one {mean} and the busiest {peak}; {}, \
         which take the busiest {metadata}",
        used.tier.name(),
        grouped(used.devices_used),
        counted(used.metadata_operations, "metadata operation"),
    )
}

fn describe_load(Traffic { offered_load, accepted_load, .. }: &Traffic) -> String {
    format!("{} offered, {} accepted", percent(*offered_load), percent(*accepted_load))
}

fn describe_latencies(latencies: &Latencies) -> String {
    let [mean, median, p99] = [latencies.mean_s, latencies.median_s, latencies.p99_s].map(duration);
    format!("mean {mean}, median {median}, 99th percentile {p99}")
}

fn describe_queues(queues: &Queues) -> impl Iterator<Item = (&'static str, String)> {
    let (wait, detours) = (duration(queues.mean_wait_s), percent(queues.detour_share));
    let packets =
        format!("{}; the mean one waits {wait} in queues, and {detours} take a detour", grouped(queues.packets));
    let stalls = queues.most_stalled.first().map(|worst| {
        let (count, share) = (grouped(queues.stalled_links), percent(worst.stalled_share));
        ("stalled links", format!("{count}; the worst is {} ({}), for {share} of the time", worst.name, worst.class))
    });
    (queues.packets > 0).then_some(("packets", packets)).into_iter().chain(stalls)
}

fn describe_energy(Energy { joules, computing_joules, hosts_not_counted }: Energy) -> String {
    let text = format!("{}, of which {} for computing", units::energy(joules), units::energy(computing_joules));
    match hosts_not_counted {
        0 => text,
        hosts => format!("{text}; without {} of unknown power", counted(hosts, "host")),
    }
}

fn describe_link_energy(LinkEnergy { joules, traffic_joules, links_counted }: LinkEnergy) -> String {
    let links = counted(links_counted, "link");
    format!("{} on {links}, of which {} for traffic", units::energy(joules), units::energy(traffic_joules))
}

fn engine(report: &EngineReport) -> String {
    let (events, wall) = (counted(report.events_committed, "event"), duration(report.wall_s));
    if report.executor == Executor::Sequential {
        return format!("sequential, {events} in {wall}");
    }
    let (processes, threads) = (counted(report.processes as u64, "process"), counted(report.threads as u64, "thread"));
    let rolled_back = report.rollback_share * 100.0;
    let busy =
        if report.busy_processes < report.processes { format!("{} of ", report.busy_processes) } else { String::new() };
    format!("optimistic, {busy}{processes} x {threads}, {events} in {wall}, {rolled_back:.1}% rolled back")
}

fn describe_emulated(it: &Emulated) -> String {
    let (wall, latency) = (duration(it.emulated_wall_s), duration(it.emulated_latency_s));
    let bandwidth = units::si(it.emulated_bandwidth_bytes_per_s, "B/s");
    format!("{wall} of wall time on {}, with {latency} and {bandwidth} between processes", it.emulated_layout)
}

/// What a run of PHOLD prints.
pub fn phold(report: &phold::Report) -> String {
    let rate = report.engine.events_committed as f64 / report.engine.wall_s / 1e6;
    let rows = vec![("rate", format!("{rate:.2} million events a second")), ("digest", report.digest.clone())];
    table(rows, &report.engine)
}

/// Labelled lines, aligned: `rows`, and then what the engine did.
fn table(mut rows: Vec<(&str, String)>, report: &EngineReport) -> String {
    rows.push(("engine", engine(report)));
    rows.extend(report.emulated.iter().map(|emulated| ("emulated", describe_emulated(emulated))));
    rows.extend(report.profile.iter().flat_map(|profile| profile.rows()));
    aligned(rows)
}

/// A line for each row, with its label in a column of 16 characters.
pub fn aligned(rows: Vec<(&str, String)>) -> String {
    rows.iter().map(|(label, value)| format!("{label:<16}{value}")).collect::<Vec<_>>().join("\n")
}
