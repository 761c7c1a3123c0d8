//! What a scenario makes of its platform: the model's parameters, and where the ranks run.

use models::{ModelName, Parameters, Settings, Users};
use pdes_core::Failure;
use topologies::{Allocator, Error, Format, Mapping, Platform, Setting};

use crate::application::{Surveyed, Unloaded};
use crate::{Hosts, Job, PlatformSource, Scenario, waiver};

/// The most ranks that several jobs may have together.
const MAX_RANKS: u128 = 1 << 24;

/// The platform with its changes, the model that is in force, and its parameters before SimGrid's [`settings`].
/// If the scenario has no platform, one is made for so many `ranks`.
pub fn platform(scenario: &Scenario, ranks: u32) -> Result<(Platform, ModelName, Parameters), Error> {
    let ((platform, table), given): ((_, Settings), _) = match &scenario.platform {
        PlatformSource::Named(path) => (topologies::load_with(path, &scenario.changes)?, None),
        PlatformSource::Text { name, text } => (topologies::parse(name, text, &scenario.changes)?, None),
        PlatformSource::Built { platform, parameters } => {
            (((**platform).clone(), Settings::default()), parameters.clone())
        }
        PlatformSource::None => {
            let injection = "{ bandwidth = '1 GB/s', latency = '0 s' }";
            let text = format!(
                "host.speed = '1 Gflop/s'\n[network]\ntopology = 'flat'\nhosts = {ranks}\ninjection = {injection}"
            );
            (topologies::parse("no platform", &text, &scenario.changes)?, None)
        }
    };
    let usual =
        if platform.format == Format::SimGrid && !platform.asks_for_hpc { ModelName::Smpi } else { ModelName::Hpc };
    let model = scenario.model.or(scenario.loggops.map(|_| ModelName::LogGops)).or(table.base).unwrap_or(usual);
    Ok((platform, model, with_options(scenario, given.map_or_else(|| table.applied_to(model), |given| *given))))
}

/// `parameters` with the network, the resolution and the waiver that the scenario states.
pub(crate) fn with_options(scenario: &Scenario, mut parameters: Parameters) -> Parameters {
    parameters.network = scenario.network.or(parameters.network);
    parameters.loggops = parameters.loggops.map(|own| scenario.loggops.unwrap_or(own));
    parameters.shared_memory |= scenario.shares_memory;
    parameters.waives_storage = waiver::covers(&scenario.reading.waive, waiver::STORAGE);
    parameters.packets.resolution = scenario.resolution.unwrap_or(parameters.packets.resolution);
    parameters
}

/// The place of a job's traffic class among those of the platform.
pub(crate) fn class_of(job: &Job, parameters: &Parameters) -> Result<u8, Failure> {
    let Some(name) = &job.class else { return Ok(0) };
    let fail = |cause| Failure::Input(format!("job {}: the traffic class `{name}` {cause}", job.title()));
    let classes = &parameters.packets_in_force().ok_or_else(|| fail("needs --network packet".into()))?.classes;
    let names = Vec::from_iter(classes.iter().map(|class| class.name.as_str()));
    let unknown = || fail(format!("is not among the platform's: `{}`", names.join("`, `")));
    names.iter().position(|known| known == name).map(|place| place as u8).ok_or_else(unknown)
}

/// SimGrid's settings: those of the platform, then those of the scenario.
pub fn settings(scenario: &Scenario, platform: &Platform) -> Vec<Setting> {
    // A model that the user names is not changed by the platform's choice of one.
    let chooses_model = |key: &str| matches!(key, "network/model" | "host/model" | "workstation/model");
    let in_platform = platform.config.iter().filter(|setting| !chooses_model(&setting.key) || scenario.model.is_none());
    in_platform.chain(&scenario.settings).cloned().collect()
}

/// Places one copy of a job that has the platform to itself.
pub fn place(job: &Job, ranks: u32, platform: &Platform, parameters: &Parameters) -> Result<Mapping, Error> {
    if_usable(mapping_of(job, ranks, platform)?, platform, parameters)
}

fn gpus_per_host(platform: &Platform) -> Option<u32> {
    platform.gpus_in_use().map(|gpus| gpus.count)
}

/// What the `jobs` are, for [`Parameters::choose_gpus`].
pub(crate) fn users(jobs: &[Surveyed]) -> Users {
    let is_benchmark = |it: &Surveyed| matches!(&it.programs, Unloaded::Workload(workload) if workload.is_collective());
    let is_of_gpus = |it: &Surveyed| {
        it.programs.training().is_some() || matches!(&it.programs, Unloaded::Trace(it) if it.is_of_gpus())
    };
    match () {
        _ if jobs.iter().any(is_of_gpus) => Users::OfGpus,
        _ if jobs.iter().all(is_benchmark) => Users::Benchmarks,
        _ => Users::OfMpi,
    }
}

/// Refuses what a run cannot do with GPUs, with graphs of tasks or with LogGOPS.
pub(crate) fn check_tasks(
    jobs: &[Surveyed],
    platform: &Platform,
    parameters: &Parameters,
    mapping: &Mapping,
) -> Result<(), Failure> {
    let is_loggops = parameters.loggops.is_some();
    let is_graph =
        |it: &&Surveyed| is_loggops || matches!(&it.programs, Unloaded::Trace(survey) if survey.is_of_graphs());
    let mut crowded =
        (0..mapping.occupied()).map(|host| (mapping.ranks_on(host), platform.host(mapping.host(host)).cores));
    let (graph, crowded) = (jobs.iter().find(is_graph), crowded.find(|(ranks, cores)| ranks > cores));
    let cause = match (graph, crowded) {
        (_, Some((ranks, gpus))) if platform.gpus_in_use().is_some() => {
            format!("each rank needs a GPU, but a host has {ranks} ranks and {gpus}")
        }
        (None, _) => return Ok(()),
        (_, Some((ranks, cores))) => {
            format!("each rank that is a graph of tasks needs a core, but a host has {ranks} ranks and {cores}")
        }
        _ if parameters.energy => "the energy of ranks that are graphs of tasks cannot be counted".into(),
        _ if jobs.iter().filter(is_graph).any(|it| it.job.background) => {
            "a graph of tasks cannot repeat in the background".into()
        }
        _ if is_loggops && jobs.iter().any(|it| it.programs.open_loop().is_some()) => {
            "the model loggops has no links to load".into()
        }
        _ => return Ok(()),
    };
    Err(Failure::Input(cause))
}

fn mapping_of(job: &Job, ranks: u32, platform: &Platform) -> Result<Mapping, Error> {
    let per_host = job.ranks_per_host.map(u32::from);
    match &job.hosts {
        Hosts::Free(placement) => placement.apply(&platform.network, ranks, per_host.or(gpus_per_host(platform))),
        Hosts::File(path) => Mapping::read(path, platform, ranks, per_host),
        Hosts::Listed(hosts) => Mapping::listed(hosts, ranks, platform.network.hosts()),
        Hosts::Alphabetical => {
            let mut hosts: Vec<_> = platform.network.compute_hosts().collect();
            hosts.sort_by_cached_key(|&host| platform.host_name(host));
            Ok(Mapping::from_hosts(hosts.into_iter().cycle().take(ranks as usize).collect()))
        }
    }
}

/// Refuses a mapping with a rank on a server, or in which two hosts have no route between them and the model needs one.
fn if_usable(mapping: Mapping, platform: &Platform, parameters: &Parameters) -> Result<Mapping, Error> {
    platform.check_servers(&mapping)?;
    if parameters.constant || parameters.loggops.is_some() {
        Ok(mapping)
    } else {
        platform.check_routes(&mapping).map(|()| mapping)
    }
}

/// Places several jobs. A job that names its hosts gets those; the others, in order, get free ones of their own.
pub fn place_jobs(jobs: &[Surveyed], platform: &Platform, parameters: &Parameters) -> Result<Mapping, Failure> {
    let total = jobs.iter().map(|it| u128::from(it.job.copies.get()) * u128::from(it.ranks)).sum::<u128>();
    if total > MAX_RANKS {
        return Err(Failure::Input(format!("the jobs have {total} ranks, more than the limit of {MAX_RANKS}")));
    }
    let blame = |job: &Job, error: Error| Failure::Input(format!("job {}: {error}", job.title()));
    let (mut allocator, mut hosts, mut free) =
        (Allocator::of(&platform.network), vec![Vec::new(); jobs.len()], Vec::new());
    for (index, &Surveyed { ref job, ranks, .. }) in jobs.iter().enumerate() {
        if let Hosts::Free(placement) = job.hosts {
            free.push((index, job, ranks, placement));
            continue;
        }
        let named = mapping_of(job, ranks * job.copies.get(), platform).map_err(|error| blame(job, error))?;
        hosts[index].extend((0..named.ranks()).map(|rank| named.host(named.seat(rank).occupied)));
        allocator.reserve(hosts[index].iter().copied());
    }
    // By default, as few ranks share a host as makes all fit.
    let per_host = |job: &Job, usual| job.ranks_per_host.map_or(usual, u32::from);
    let needed = |usual| {
        free.iter().map(|(_, job, ranks, _)| job.copies.get() * ranks.div_ceil(per_host(job, usual))).sum::<u32>()
    };
    let most = free.iter().map(|job| job.2).max().unwrap_or(1);
    let fewest = || (1..most).find(|&usual| needed(usual) <= allocator.free()).unwrap_or(most);
    let usual = gpus_per_host(platform).unwrap_or_else(fewest);
    for (index, job, ranks, placement) in free {
        for _ in 0..job.copies.get() {
            let placed = allocator.place(placement, ranks, per_host(job, usual));
            hosts[index].extend(placed.map_err(|error| blame(job, error))?);
        }
    }
    if_usable(Mapping::from_hosts(hosts.concat()), platform, parameters).map_err(Failure::input)
}
