//! What a replay's result rests on, as sentences for the user.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use models::collectives::Selector;
use models::{AlgorithmUse, Machine, ModelName, Results, Tier, Timing, Topic};
use network::packet::Resolution;
use topologies::{Change, Device, Storage};
use traces::{Outline, TrainingStep};
use units::{binary_size, counted, duration, si};

use crate::{Application, Job, Scenario};

pub struct Basis<'a> {
    pub machine: &'a Machine,
    pub scenario: &'a Scenario,
    /// Each job, and what its trace says of it.
    pub jobs: &'a [(Job, Outline)],
    pub algorithms: &'a [AlgorithmUse],
    pub results: &'a Results,
    pub steps: &'a BTreeMap<usize, Arc<TrainingStep>>,
}

impl Basis<'_> {
    pub fn sentences(&self) -> Vec<String> {
        let mut sentences = self.of_each_job(|outline| vec![self.computing(outline)]);
        if self.steps.len() == self.jobs.len()
            && self.scenario.computing.timing(&Outline::default()) == (Timing::Flops { speedup: 1.0 })
        {
            sentences.clear();
        }
        sentences.extend(self.training().into_iter().chain([self.placement(), self.routing()]).chain(self.nccl()));
        let on_flows = |setting| format!("The network is one of flows, since packets cannot honour {setting}.");
        sentences.extend(self.machine.parameters.needs_flows_for.map(on_flows));
        if self.machine.parameters.packets_in_force().is_some() {
            sentences.extend(self.defaults().chain(self.memory()).chain(self.shared_memory()));
        }
        if !self.machine.open_jobs.is_empty() {
            sentences.push("Open-loop traffic computes nothing, pays no `overhead` and waits for no receive.".into());
        }
        sentences.extend(self.collectives().chain(self.storage()));
        let is_tit = |(job, outline): &(Job, Outline)| {
            !matches!(job.application, Application::Workload { .. }) && outline.core_speed.is_none()
        };
        if self.jobs.iter().any(is_tit) && !self.algorithms.is_empty() {
            sentences.push("TiT has no communicators, so every collective is taken to run on all ranks.".into());
        }
        sentences.extend(self.of_each_job(|outline| outline.caveats.iter().map(|it| sentence(it)).collect()));
        let Scenario { platform, changes, settings, model, .. } = self.scenario;
        let has_packets = self.machine.parameters.packets_in_force().is_some();
        let is_hpc = model.is_none_or(|it| it == ModelName::Hpc);
        let is_changed = !(changes.is_empty() && settings.is_empty() && is_hpc && has_packets);
        sentences.extend(platform.preset().map(|name| topologies::preset_assumption(name, is_changed)));
        if !changes.is_empty() {
            let changes: Vec<_> = changes.iter().map(Change::to_string).collect();
            sentences.push(format!("The platform is changed by --set: {}.", changes.join(", ")));
        }
        let ignored = self.machine.platform.ignored.iter().chain(&self.machine.parameters.ignored);
        sentences.extend(ignored.map(|fact| format!("{fact}.")));
        sentences
    }

    /// What holds for all jobs is said once. Otherwise each sentence names its job.
    fn of_each_job(&self, sentences_of: impl Fn(&Outline) -> Vec<String>) -> Vec<String> {
        let mut all: Vec<_> = self.jobs.iter().map(|(_, outline)| sentences_of(outline)).collect();
        if all.iter().all(|sentences| *sentences == all[0]) {
            return all.swap_remove(0);
        }
        let named = self.jobs.iter().zip(all).flat_map(|((job, _), sentences)| {
            sentences.into_iter().map(|sentence| format!("Job {}: {sentence}", job.title().escape_debug()))
        });
        named.collect()
    }

    /// The least and the most of a figure, over the hosts that have ranks. `figure` gets a host's number among those.
    fn range(&self, figure: impl Fn(u32) -> f64) -> (f64, f64) {
        let figures = (0..self.machine.mapping.occupied()).map(figure);
        figures.fold((f64::INFINITY, 0.0), |(least, most), figure| (least.min(figure), most.max(figure)))
    }

    fn computing(&self, outline: &Outline) -> String {
        let Machine { platform, mapping, parameters, .. } = self.machine;
        let speeds = self.range(|host| platform.host(mapping.host(host)).speed);
        let peak = span(speeds, |speed| si(speed, "flop/s"));
        let of_host = |host| platform.details()[platform.kind_of(mapping.host(host)) as usize].compute_speedup;
        match (self.scenario.computing.timing(outline), outline.core_speed) {
            _ if !parameters.computes => "Computing takes no time: smpi/simulate-computation is off.".into(),
            (Timing::None, _) => "Computing takes no time (--compute none).".into(),
            (Timing::Recorded { speedup, .. }, _) => {
                match self.range(|host| speedup.or(of_host(host)).unwrap_or(1.0)) {
                    (1.0, 1.0) => "Computing takes as long as it was recorded to take; for faster cores, give \
                                   --compute-speedup."
                        .into(),
                    speedups => format!("Computing is {} times as fast as it was recorded.", span(speedups, factor)),
                }
            }
            (Timing::Flops { speedup }, Some(recorded)) => format!(
                "Computing is scaled by peak flops, from the recording's {} to {peak} a core: it is {} times as fast \
                 as it was recorded.",
                si(recorded, "flop/s"),
                span(speeds, |speed| factor(speed * speedup / recorded)),
            ),
            (Timing::Flops { speedup: 1.0 }, None) if self.range(|host| of_host(host).unwrap_or(1.0)) != (1.0, 1.0) => {
                format!(
                    "Flops are computed at a core's peak speed, {peak}; the host's compute_speedup applies to recorded \
                     times only."
                )
            }
            (Timing::Flops { speedup: 1.0 }, None) => format!("Flops are computed at a core's peak speed, {peak}."),
            (Timing::Flops { speedup }, None) => {
                format!("Flops are computed at {} times a core's peak speed of {peak}.", factor(speedup))
            }
        }
    }

    fn training(&self) -> Vec<String> {
        let gpu = self.machine.platform.gpus.map_or_else(
            || {
                "`host.gpu` is not stated, so each core stands for a GPU at its peak speed, and memory is no limit."
                    .into()
            },
            |gpus| {
                let [speed, bandwidth] = [gpus.speed_efficiency, gpus.memory_efficiency].map(units::percent);
                let peaks = (si(gpus.speed, "flop/s"), si(gpus.memory_bandwidth, "B/s"));
                format!(
                    "A GPU computes at {speed} of {}, and moves data at {bandwidth} of {}; the two times add up.",
                    peaks.0, peaks.1
                )
            },
        );
        let folded = "Collectives among the GPUs of one host take the time that they would alone; \
                      --set model.nccl.fold=false simulates each.";
        let is_folded = self.steps.values().any(|step| step.is_folded);
        [(!self.steps.is_empty()).then_some(gpu), is_folded.then(|| folded.into())].into_iter().flatten().collect()
    }

    fn nccl(&self) -> Option<String> {
        let parameters = &self.machine.parameters;
        let is_guessed = parameters.collectives.selector == Selector::Nccl && !parameters.is_tuned_for_nccl();
        is_guessed.then(|| "`model.nccl` is not stated, so NCCL has its usual latencies and efficiencies; `pdes-sim calibrate` fits them.".into())
    }

    fn placement(&self) -> String {
        let Machine { platform, mapping, .. } = self.machine;
        let counts = |range: (f64, f64), noun| match (range.0 as u32, range.1 as u32) {
            (least, most) if least == most => counted(most, noun),
            (least, most) => format!("{least} to {}", counted(most, noun)),
        };
        format!(
            "The ranks are on {} of {}, with {} a host.",
            counted(mapping.occupied(), "host"),
            counts(
                self.range(|host| platform.host(mapping.host(host)).cores.into()),
                if platform.gpus_in_use().is_some() { "GPU" } else { "core" }
            ),
            counts(self.range(|host| mapping.ranks_on(host).into()), "rank"),
        )
    }

    fn routing(&self) -> String {
        if self.machine.parameters.loggops.is_some() {
            return "Messages take the times of LogGOPS and meet on no link, and a dependency always carries its time."
                .into();
        } else if self.machine.parameters.constant {
            return "Every message takes the same time, so routing plays no part.".into();
        }
        let routing = self.machine.platform.network.routing_name().unwrap_or("fixed by the platform");
        let how = match self.machine.parameters.packets_in_force().map(|packets| packets.resolution) {
            None => "each message is one flow on one route".into(),
            Some(Resolution::Auto) => "packets travel in trains, as short as the traffic needs".into(),
            Some(Resolution::Trains(most)) => format!("a message travels as {} at most", counted(most.get(), "train")),
            Some(Resolution::Packet) => "every packet travels by itself".into(),
        };
        format!("Routing is {routing}, and {how}.")
    }

    /// One sentence for each topic that the run has to do with.
    fn defaults(&self) -> impl Iterator<Item = String> {
        let topics = self.machine.parameters.unstated.chunk_by(|a, b| a.topic == b.topic);
        topics.filter_map(|keys| {
            let topic = match keys[0].topic {
                Topic::Network => "the network",
                Topic::Messages => "messages",
                Topic::Collectives if self.algorithms.is_empty() => return None,
                Topic::Collectives => "collectives",
            };
            let values = Vec::from_iter(keys.iter().map(|it| format!("`{}` is {}", it.key, it.value)));
            Some(format!("Not stated for {topic}, so by default {}.", listed(&values)))
        })
    }

    fn memory(&self) -> Option<String> {
        let Machine { platform, mapping, .. } = self.machine;
        let reduces = |used: &AlgorithmUse| used.collective.contains("reduce") || used.collective.contains("scan");
        let effects = [
            (mapping.occupied() < mapping.ranks()).then(|| "the ranks of a host do not compete for it".to_owned()),
            self.algorithms.iter().any(reduces).then(|| "reducing takes no time".to_owned()),
        ];
        let effects = Vec::from_iter(effects.into_iter().flatten());
        let matters = platform.details()[0].memory.is_none() && platform.gpus_in_use().is_none() && !effects.is_empty();
        matters.then(|| format!("`host.memory` is not stated, so {}.", listed(&effects)))
    }

    fn shared_memory(&self) -> Option<String> {
        let Machine { platform, mapping, parameters, .. } = self.machine;
        let lacks = |host| mapping.ranks_on(host) > 1 && platform.host(mapping.host(host)).loopback.is_none();
        let (rate, latency) = (si(parameters.loopback.bandwidth, "B/s"), duration(parameters.loopback.latency));
        (0..mapping.occupied()).any(lacks).then(|| {
            format!(
                "`host.shared_memory` is not stated, so a core copies a message at {rate}, with a latency of {latency}."
            )
        })
    }

    fn storage(&self) -> Vec<String> {
        let Machine { platform, mapping, .. } = self.machine;
        let mut sentences = Vec::new();
        for used in &self.results.storage {
            let (topic, defaults) = match (used.tier, platform.storage) {
                (Tier::Servers, Some(storage)) => ("storage", defaults_of_storage(storage)),
                _ => {
                    let kinds = (0..mapping.occupied()).map(|host| platform.kind_of(mapping.host(host)));
                    let drives = BTreeSet::from_iter(kinds)
                        .into_iter()
                        .filter_map(|kind| platform.details()[kind as usize].drive);
                    ("drives", Vec::from_iter(BTreeSet::from_iter(drives.flat_map(|it| defaults_of_device(it.device)))))
                }
            };
            sentences.extend(
                (!defaults.is_empty()).then(|| format!("Not stated for {topic}, so by default {}.", listed(&defaults))),
            );
        }
        if !self.results.storage.is_empty() {
            sentences
                .push("Files have no caches and no locks: every byte goes to its device before its call ends.".into());
        }
        sentences.extend(self.results.widened_to.map(|most| {
            format!(
                "With so many ranks, the stripes of a long access are widened until it has {most} at most; for the \
                 true stripes, state `storage.stripe_count`."
            )
        }));
        sentences
    }

    /// One sentence for each kind of collective.
    fn collectives(&self) -> impl Iterator<Item = String> {
        self.algorithms.chunk_by(|a, b| a.collective == b.collective).map(|uses| match uses {
            [only] => format!("Each {} runs as {}.", only.collective, only.algorithm),
            _ => {
                let each = |it: &AlgorithmUse| format!("as {} in {}", it.algorithm, counted(it.calls, "call"));
                format!("The {} runs {}.", uses[0].collective, uses.iter().map(each).collect::<Vec<_>>().join(", and "))
            }
        })
    }
}

fn defaults_of_device(device: Device) -> impl Iterator<Item = String> {
    let defaults = [
        device.read_bandwidth.is_none().then_some("`read_bandwidth` is `bandwidth`"),
        device.latency.is_none().then_some("`latency` is 0"),
        device.metadata_rate.is_none().then_some("`metadata_rate` has no limit"),
    ];
    defaults.into_iter().flatten().map(String::from)
}

fn defaults_of_storage(
    Storage { servers, device, metadata_servers, stripe_size, stripe_count }: Storage,
) -> Vec<String> {
    let defaults = [
        metadata_servers.is_none().then(|| format!("`metadata_servers` is all {servers}")),
        stripe_size.is_none().then(|| format!("`stripe_size` is {}", binary_size(Storage::STRIPE_SIZE))),
        stripe_count.is_none().then(|| format!("`stripe_count` is all {servers}")),
    ];
    defaults_of_device(device).chain(defaults.into_iter().flatten().filter(|_| servers > 1)).collect()
}

/// Gives `words` a capital and a full stop.
fn sentence(words: &str) -> String {
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}

/// Such as `a, b and c`.
fn listed(items: &[String]) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}

fn span((least, most): (f64, f64), show: impl Fn(f64) -> String) -> String {
    if least == most { show(most) } else { format!("{} to {}", show(least), show(most)) }
}

/// Prints a factor with at most four significant digits.
fn factor(value: f64) -> String {
    format!("{value:.3e}").parse::<f64>().unwrap_or(value).to_string()
}
