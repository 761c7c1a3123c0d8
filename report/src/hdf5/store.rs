//! The tables that a run is written as.

use hdf5::{File, Result};
use models::explain::{Explanation, LinkUse, Queues, RankAccount, Rows};
use simulator::Provenance;

use super::table::Writer;
use crate::Detailed;

/// The unit of counts, numbers and ratios.
const ONE: &str = "1";

pub fn run(file: &File, run: Detailed, rows: Rows) -> Result<()> {
    let whole = &[run];
    Writer::new(file, "run", "The replay as a whole", whole)?
        .texts("application", |run| &run.application)?
        .texts("platform", |run| &run.platform)?
        .texts("description", |run| &run.description)?
        .texts("topology", |run| &run.arrangement.kind)?
        .lists("topology_sizes", ONE, |run| &run.arrangement.sizes)?
        .numbers("time", "ps", |run| run.explanation.time)?
        .numbers("ranks", ONE, |run| run.ranks)?
        .numbers("messages", ONE, |run| run.messages)?
        .numbers("bytes", "B", |run| u64::try_from(run.bytes).unwrap_or(u64::MAX))?
        .numbers("ranks_per_bin", ONE, |run| run.explanation.matrix.ranks_per_bin)?
        .texts("digest", |run| &run.digest)?
        .texts("version", |run| &run.provenance.version)?;
    Writer::new(file, "energy", "What the hosts drew; empty if it was not counted", run.energy.as_slice())?
        .numbers("total", "J", |energy| energy.joules)?
        .numbers("computing", "J", |energy| energy.computing_joules)?
        .numbers("hosts_not_counted", ONE, |energy| energy.hosts_not_counted)?;
    Writer::new(file, "link_energy", "What the links drew; empty if it was not counted", run.link_energy.as_slice())?
        .numbers("total", "J", |energy| energy.joules)?
        .numbers("traffic", "J", |energy| energy.traffic_joules)?
        .numbers("links_counted", ONE, |energy| energy.links_counted)?;
    let network = [(run.network.name(), run.resolution.map_or(String::new(), |it| it.to_string()))];
    Writer::new(file, "network", "What carried the bytes; flows have no resolution", &network)?
        .texts("name", |network| network.0)?
        .texts("resolution", |network| &network.1)?;
    Writer::new(file, "hosts", "The hosts that have ranks", whole)?
        .numbers("used", ONE, |run| run.hosts)?
        .numbers("ranks_per_host", ONE, |run| run.ranks_per_host)?
        .numbers("oversubscribed_ranks", ONE, |run| run.ranks_sharing_cores.map_or(0, |host| host.0))?
        .numbers("oversubscribed_cores", ONE, |run| run.ranks_sharing_cores.map_or(0, |host| host.1))?;
    Writer::new(file, "mean_end", "When the mean rank ends", &[run.mean_end_s])?.numbers("time", "s", |&time| time)?;
    let unreceived = Writer::new(file, "unreceived", "What was sent and never received", whole)?;
    unreceived.numbers("messages", ONE, |run| run.unreceived)?;
    Writer::new(file, "collectives", "The selector, and each collective whose algorithm was named", &run.collectives)?
        .texts("name", |choice| &choice.0)?
        .texts("choice", |choice| &choice.1)?;
    Writer::new(file, "algorithms", "What each collective really ran", &run.algorithms)?
        .texts("collective", |used| &used.collective)?
        .texts("algorithm", |used| &used.algorithm)?
        .numbers("calls", ONE, |used| used.calls)?;
    Writer::new(file, "jobs", "Each of several jobs; the times of a background job are NaN", &run.jobs)?
        .texts("name", |job| &job.name)?
        .numbers("copies", ONE, |job| job.copies)?
        .numbers("ranks", ONE, |job| job.ranks)?
        .numbers("start", "s", |job| job.start_s)?
        .numbers("time", "s", |job| job.time_s.unwrap_or(f64::NAN))?
        .numbers("alone", "s", |job| job.alone_s.unwrap_or(f64::NAN))?
        .numbers("slowdown", ONE, |job| job.slowdown.unwrap_or(f64::NAN))?;
    let latencies = Vec::from_iter(&run.latencies);
    Writer::new(file, "message_latency", "How long each job's messages between hosts took", &latencies)?
        .numbers("job", ONE, |row| *row.0 as u32)?
        .numbers("messages", ONE, |row| row.1.messages)?
        .numbers("mean", "s", |row| row.1.mean_s)?
        .numbers("median", "s", |row| row.1.median_s)?
        .numbers("p99", "s", |row| row.1.p99_s)?;
    Writer::new(file, "traffic", "The load of each open-loop job", &Vec::from_iter(&run.traffic))?
        .numbers("job", ONE, |row| *row.0 as u32)?
        .numbers("offered_load", ONE, |row| row.1.offered_load)?
        .numbers("accepted_load", ONE, |row| row.1.accepted_load)?
        .numbers("latency_mean", "s", |row| row.1.latency_mean_s.unwrap_or(f64::NAN))?;
    Writer::new(file, "storage", "What the servers and the drives did, as far as any was used", &run.storage)?
        .texts("tier", |used| used.tier.name())?
        .numbers("devices_used", ONE, |used| used.devices_used)?
        .numbers("bytes_written", "B", |used| used.bytes_written)?
        .numbers("bytes_read", "B", |used| used.bytes_read)?
        .numbers("metadata_operations", ONE, |used| used.metadata_operations)?
        .numbers("mean_busy", "s", |used| used.mean_busy_s)?
        .numbers("peak_busy", "s", |used| used.peak_busy_s)?
        .numbers("peak_metadata", "s", |used| used.peak_metadata_s)?;
    Writer::new(file, "training", "The step of each job that trains", &Vec::from_iter(&run.training))?
        .numbers("job", ONE, |row| *row.0 as u32)?
        .numbers("step", "s", |row| row.1.step_s)?
        .numbers("tokens_per_second", "1/s", |row| row.1.tokens_per_s)?
        .numbers("utilisation", ONE, |row| row.1.utilisation)?
        .numbers("speed_per_gpu", "flop/s", |row| row.1.flops_per_s_per_gpu)?
        .numbers("parameters", ONE, |row| row.1.parameters)?
        .numbers("memory", "B", |row| row.1.memory_bytes)?
        .texts("recompute", |row| row.1.recompute.into())?
        .numbers("exposed_tensor", "s", |row| row.1.exposed_s.tensor)?
        .numbers("exposed_pipeline", "s", |row| row.1.exposed_s.pipeline)?
        .numbers("exposed_data", "s", |row| row.1.exposed_s.data)?
        .numbers("exposed_expert", "s", |row| row.1.exposed_s.expert)?;
    Writer::new(file, "waived", "What the replay lacks, by the user's leave", &run.waived)?
        .texts("lack", |lack| lack)?;
    Writer::new(file, "assumptions", "What the result rests on", &run.assumptions)?.texts("sentence", |text| text)?;
    ranks_and_links(file, rows)?;
    times(file, run.explanation)?;
    path(file, run.explanation)?;
    traffic(file, run.explanation)?;
    queues(file, run.explanation.queues.as_slice())?;
    provenance(file, run.provenance)
}

fn times(file: &File, explanation: &Explanation) -> Result<()> {
    let Explanation { mean_rank, critical_path, findings, calls, timelines, .. } = explanation;
    Writer::new(file, "mean_rank", "The mean rank's time, by cause", &[mean_rank])?.causes("s", |&&split| split)?;
    Writer::new(file, "critical_path", "The chain that ends last, by cause", &[critical_path])?
        .causes("ps", |split| split.0)?;
    Writer::new(file, "findings", "What else is known of that chain and of its job", &[findings])?
        .numbers("window", "ps", |found| found.window)?
        .texts("link", |found| found.link.as_ref().map_or("", |link| &link[0]))?
        .texts("link_class", |found| found.link.as_ref().map_or("", |link| &link[1]))?
        .texts("call", |found| found.call.as_deref().unwrap_or_default())?
        .numbers("mean_computing", "s", |found| found.mean_computing)?
        .numbers("most_computing", "s", |found| found.most_computing)?;
    Writer::new(
        file,
        "busiest_hosts",
        "The hosts that compute most, each with its busiest rank",
        &findings.busiest_hosts,
    )?
    .texts("name", |host| &host.name)?
    .numbers("rank", ONE, |host| host.rank)?
    .numbers("computing", "s", |host| host.seconds)?;
    Writer::new(file, "calls", "The mean rank's time in each call, by cause", calls)?
        .texts("name", |call| &call.0)?
        .causes("s", |call| call.1)?;
    Writer::new(file, "sampled", "The ranks that have a timeline", timelines)?.numbers("rank", ONE, |line| line.0)?;
    let segments: Vec<_> =
        timelines.iter().flat_map(|(rank, line)| line.iter().map(|segment| (*rank, *segment))).collect();
    Writer::new(file, "timelines", "Stretches of time; each starts where its rank's last one ends", &segments)?
        .numbers("rank", ONE, |row| row.0)?
        .numbers("end", "ps", |row| row.1.end)?
        .texts("cause", |row| row.1.cause.name())?
        .texts("call", |row| row.1.call.name())?;
    Ok(())
}

fn path(file: &File, Explanation { path, arrows, .. }: &Explanation) -> Result<()> {
    Writer::new(
        file,
        "path",
        "The end of the critical path, as far as it was traced; empty if none was",
        path.as_slice(),
    )?
    .numbers("length", "ps", |path| path.length)?
    .numbers("in_messages", "ps", |path| path.in_messages)?;
    let path = path.clone().unwrap_or_default();
    Writer::new(file, "path_ranks", "The ranks that hold that path longest", &path.ranks)?
        .numbers("rank", ONE, |it| it.rank)?
        .texts("host", |it| &it.host)?
        .numbers("time", "ps", |it| it.time)?
        .numbers("timeline_start", "ps", |it| it.timeline_start)?;
    Writer::new(file, "path_calls", "That path's time in each call", &path.calls)?
        .texts("name", |call| &call.0)?
        .numbers("time", "ps", |call| call.1)?;
    Writer::new(file, "path_links", "The links at which that path meets most contention", &path.links)?
        .texts("name", |link| &link.name)?
        .texts("class", |link| &link.class)?
        .numbers("time", "ps", |link| link.time)?;
    Writer::new(file, "arrows", "Messages between ranks that have a timeline", arrows)?
        .numbers("from", ONE, |arrow| arrow.from)?
        .numbers("to", ONE, |arrow| arrow.to)?
        .numbers("start", "ps", |arrow| arrow.start)?
        .numbers("end", "ps", |arrow| arrow.end)?
        .numbers("critical", ONE, |arrow| u8::from(arrow.is_critical))?;
    Ok(())
}

fn ranks_and_links(file: &File, mut rows: Rows) -> Result<()> {
    let ranks = Writer::<RankAccount>::new(file, "ranks", "Each rank's time by cause, and what it sent", &[])?;
    ranks.stream((&mut rows.ranks, rows.counts[0]), |batch| {
        batch
            .numbers("rank", ONE, |rank| rank.rank)?
            .numbers("host", ONE, |rank| rank.host)?
            .causes("ps", |rank| rank.split.0)?
            .numbers("messages", ONE, |rank| rank.messages)?
            .numbers("bytes", "B", |rank| rank.bytes)
    })?;
    let description = "Each direction of a link that carried anything, the busiest first";
    Writer::<LinkUse>::new(file, "links", description, &[])?.stream((&mut rows.links, rows.counts[1]), |batch| {
        batch
            .texts_within("from", rows.widths[0], |link| &link.ends[0])?
            .texts_within("to", rows.widths[1], |link| &link.ends[1])?
            .numbers("cable", ONE, |link| link.cable)?
            .numbers("class", ONE, |link| link.class)?
            .numbers("bytes", "B", |link| link.bytes)?
            .numbers("utilisation", ONE, |link| link.utilisation)
    })
}

fn traffic(file: &File, Explanation { classes, matrix, .. }: &Explanation) -> Result<()> {
    Writer::new(file, "classes", "The links of each class that carried anything", classes)?
        .texts("name", |class| &class.name)?
        .numbers("links_used", ONE, |class| class.links_used)?
        .numbers("bytes", "B", |class| class.bytes)?
        .numbers("mean_utilisation", ONE, |class| class.mean_utilisation)?
        .numbers("peak_utilisation", ONE, |class| class.peak_utilisation)?
        .lists("utilisation_over_time", ONE, |class| &class.over_time)?;
    let senders: Vec<_> = matrix.bytes.chunks((matrix.bins as usize).max(1)).collect();
    let matrix = Writer::new(file, "matrix", "Bytes from each bin of ranks (rows) to each (columns)", &senders)?;
    matrix.lists("bytes", "B", |sender| sender)?;
    Ok(())
}

fn queues(file: &File, queues: &[Queues]) -> Result<()> {
    Writer::new(file, "queues", "What waited at switches; empty on flows", queues)?
        .numbers("packets", ONE, |queues| queues.packets)?
        .numbers("mean_wait", "s", |queues| queues.mean_wait_s)?
        .numbers("detour_share", ONE, |queues| queues.detour_share)?
        .numbers("stalled_links", ONE, |queues| queues.stalled_links)?;
    let links = queues.first().map_or(&[][..], |queues| &queues.most_stalled);
    Writer::new(file, "most_stalled", "The links that were paused longest, the worst first", links)?
        .texts("name", |link| &link.name)?
        .texts("class", |link| &link.class)?
        .numbers("stalled_share", ONE, |link| link.stalled_share)?;
    Ok(())
}

fn provenance(file: &File, Provenance { inputs, parameters, .. }: &Provenance) -> Result<()> {
    Writer::new(file, "inputs", "What was read, and a hash of its content", inputs)?
        .texts("role", |input| &input.role)?
        .texts("name", |input| &input.name)?
        .texts("hash", |input| &input.hash)?;
    Writer::new(file, "parameters", "Every parameter and option that can change the result", parameters)?
        .texts("name", |row| &row[0])?
        .texts("value", |row| &row[1])?
        .texts("unit", |row| &row[2])?;
    Ok(())
}
