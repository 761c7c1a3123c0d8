//! What the options make of a platform: the model's parameters, and where the ranks run.

use std::path::Path;

use models::{Parameters, Preset, Settings};
use topologies::{Allocator, Error, Format, Mapping, Platform, Setting};

use crate::arguments::SetupArguments;
use crate::failure::Failure;
use crate::jobs::JobSpec;
use crate::smpirun::AsSmpirun;

/// Of several jobs together.
const MAX_RANKS: u128 = 1 << 24;

/// The platform that `path` names, with the changes of `--set`.
pub fn platform(arguments: &SetupArguments, path: &Path) -> Result<(Platform, Settings), Error> {
    topologies::load_with(path, &arguments.set)
}

/// The name of the preset that `path` stands for, unless it is a file.
pub fn preset_name(path: &Path) -> Option<&str> {
    path.to_str().filter(|name| (!path.exists() || path.is_dir()) && topologies::preset(name).is_some())
}

/// The named set that is in force, and its parameters with the changes of the `[model]` table.
pub fn model(arguments: &SetupArguments, platform: &Platform, table: Settings) -> (Preset, Parameters) {
    let usual = if platform.format == Format::SimGrid && !platform.asks_for_hpc { Preset::Smpi } else { Preset::Hpc };
    let preset = arguments.model.map(Preset::from).or(table.base).unwrap_or(usual);
    (preset, table.applied_to(preset))
}

/// SimGrid's settings: those of the platform, then those of the command line.
pub fn settings(arguments: &SetupArguments, platform: &Platform) -> Vec<Setting> {
    // A model that the user names is not changed by the platform's choice of one.
    let chooses_model = |key: &str| matches!(key, "network/model" | "host/model" | "workstation/model");
    let in_platform =
        platform.config.iter().filter(|setting| !chooses_model(&setting.key) || arguments.model.is_none());
    in_platform.chain(&arguments.cfg).cloned().collect()
}

pub fn place(
    arguments: &SetupArguments,
    platform: &Platform,
    parameters: &Parameters,
    ranks: u32,
) -> Result<Mapping, Error> {
    let per_host = arguments.ranks_per_host.map(u32::from);
    match &arguments.hostfile {
        Some(path) => Mapping::read(path, platform, ranks, per_host),
        None if arguments.as_smpirun.is_some() && arguments.placement.is_none() => {
            Ok(AsSmpirun::mapping(platform, ranks))
        }
        None => arguments.placement.unwrap_or_default().apply(&platform.network, ranks, per_host),
    }
    .and_then(|mapping| joined(mapping, platform, parameters))
}

fn joined(mapping: Mapping, platform: &Platform, parameters: &Parameters) -> Result<Mapping, Error> {
    if parameters.constant { Ok(mapping) } else { platform.check_routes(&mapping).map(|()| mapping) }
}

/// Places several jobs, each with its number of ranks. A job with a host file gets those hosts; the others, in order,
/// get free ones of their own.
pub fn place_jobs(jobs: &[(&JobSpec, u32)], platform: &Platform, parameters: &Parameters) -> Result<Mapping, Failure> {
    let total = jobs.iter().map(|(spec, ranks)| u128::from(spec.copies()) * u128::from(*ranks)).sum::<u128>();
    if total > MAX_RANKS {
        return Err(Failure::Input(format!("the jobs have {total} ranks, more than the limit of {MAX_RANKS}")));
    }
    let per_host = |spec: &JobSpec| spec.ranks_per_host.map(u32::from);
    let blame = |spec: &JobSpec, error: Error| Failure::Input(format!("job {}: {error}", spec.title()));
    let (mut allocator, mut hosts) = (Allocator::of(&platform.network), vec![Vec::new(); jobs.len()]);
    for (&(spec, ranks), hosts) in jobs.iter().zip(&mut hosts) {
        let Some(path) = &spec.hostfile else { continue };
        let listed =
            Mapping::read(path, platform, ranks * spec.copies(), per_host(spec)).map_err(|error| blame(spec, error))?;
        hosts.extend((0..listed.ranks()).map(|rank| listed.host(listed.seat(rank).occupied)));
        allocator.reserve(hosts.iter().copied());
    }
    // By default, as few ranks share a host as makes all fit.
    let unlisted = || jobs.iter().filter(|job| job.0.hostfile.is_none());
    let needed = |usual| {
        unlisted().map(|(spec, ranks)| spec.copies() * ranks.div_ceil(per_host(spec).unwrap_or(usual))).sum::<u32>()
    };
    let most = unlisted().map(|job| job.1).max().unwrap_or(1);
    let usual = (1..most).find(|&usual| needed(usual) <= allocator.free()).unwrap_or(most);
    for (&(spec, ranks), hosts) in jobs.iter().zip(&mut hosts).filter(|(job, _)| job.0.hostfile.is_none()) {
        for _ in 0..spec.copies() {
            let placed = allocator.place(spec.placement.unwrap_or_default(), ranks, per_host(spec).unwrap_or(usual));
            hosts.extend(placed.map_err(|error| blame(spec, error))?);
        }
    }
    joined(Mapping::from_hosts(hosts.concat()), platform, parameters).map_err(Failure::input)
}
