//! What a machine runs under: faults, other settings, other jobs.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use pdes_core::Failure;
use serde::Deserialize;
use toml::Table;
use topologies::{Placement, Platform};
use units::Seconds;

use super::applications::{Facts, Program};
use super::document::Document;
use super::keys;
use super::machines::Machine;
use crate::file::{self, Job, Several};
use crate::fingerprint;
use crate::source::Place;

pub const NORMAL: &str = "normal";

/// The names of the probes of sensitivity, with their factors for latency and for bandwidth.
pub const PROBES: [(&str, f64, f64); 2] = [("latency doubled", 2.0, 1.0), ("bandwidth halved", 1.0, 0.5)];

pub struct Condition {
    pub name: String,
    /// In the score, where the normal condition has 1.
    pub weight: f64,
    /// One for each machine.
    sites: Vec<Site>,
    pub neighbours: Vec<Neighbour>,
}

/// A machine under a condition.
struct Site {
    document: Document,
    /// Its XML, its cables, its profiles and its host file, as far as it has them.
    files: Vec<PathBuf>,
    fingerprint: String,
    model_seed: u64,
    /// The names of its traffic classes. Flows have none.
    classes: Vec<String>,
    /// How far its preset was validated. A replay cannot say, since it is given the preset as a file.
    validation: Option<String>,
    hosts: u32,
    /// The placements that its topology does not have, and why.
    refusals: Vec<(Placement, String)>,
}

/// Another job, which shares the machine with the application.
pub struct Neighbour {
    pub job: Job,
    pub facts: Facts,
}

impl Condition {
    pub fn stated(stated: &file::Condition, machines: &[Machine], place: &Place) -> Result<Self, Failure> {
        let platforms: Vec<_> = machines.iter().map(|machine| machine.platform.as_str()).collect();
        let settings = keys::settings(&stated.set, &place.at("set"));
        let mut condition = Condition::of(&stated.name, machines, place, |machine| {
            let mut document = machine.document.changed(&machine.name, &settings)?;
            let mut is_changed = !settings.is_empty() || !stated.job.is_empty();
            for (index, fault) in stated.fault.iter().enumerate() {
                let place = place.at("fault").at(index);
                if let Some(fault) = fault_for(&machine.platform, fault.clone(), &platforms, &place)? {
                    let refuse = |cause| place.refuse(format!("platform `{}`: {cause}", machine.name));
                    document.add_fault(fault).map_err(refuse)?;
                    is_changed = true;
                }
            }
            // A condition that changes nothing would pass any criterion, and so give false comfort.
            let idle = || place.refuse(format!("`{}` changes nothing on platform `{}`", stated.name, machine.platform));
            is_changed.then_some(document).ok_or_else(idle)
        })?;
        for (index, class) in
            stated.job.iter().enumerate().filter_map(|(index, job)| Some((index, job.class.as_ref()?)))
        {
            if let Some(lacking) = condition.sites.iter().position(|site| !site.classes.contains(class)) {
                let cause = format!("platform `{}` has no traffic class `{class}`", machines[lacking].name);
                return Err(place.at("job").at(index).at("class").refuse(cause));
            }
        }
        let neighbour = |(index, job)| Neighbour::of(job, &place.at("job").at(index));
        condition.neighbours = stated.job.iter().enumerate().map(neighbour).collect::<Result<_, _>>()?;
        Ok(Condition { weight: stated.weight.map_or(0.0, |weight| weight.0), ..condition })
    }

    /// A condition without other jobs. `document` gives the platform file of a machine under it.
    pub fn of(
        name: &str,
        machines: &[Machine],
        place: &Place,
        document: impl Fn(&Machine) -> Result<Document, Failure>,
    ) -> Result<Self, Failure> {
        let checked = |machine: &Machine| {
            let document = document(machine)?;
            let refuse = |cause| place.refuse(format!("platform `{}`, {name}: {cause}", machine.name));
            let (Platform { network, other_files: mut files, .. }, parameters) = document.parse().map_err(refuse)?;
            if let Document::SimGrid(xml) = &document {
                files.push(xml.file.clone());
            }
            files.extend(machine.hostfile.iter().map(|hostfile| hostfile.0.clone()));
            let fingerprint = fingerprint::of_files(files.clone()).map_err(Failure::input)?;
            let refusal = |rule: Placement| Some((rule, rule.apply(&network, 1, None).err()?.to_string()));
            let refusals = [Placement::Switch, Placement::Group].into_iter().filter_map(refusal).collect();
            let validation =
                machine.preset.as_ref().map(|(name, own)| topologies::preset_assumption(name, *own != document));
            let classes = parameters.packets_in_force().into_iter().flat_map(|packets| &packets.classes);
            let classes = classes.map(|class| class.name.clone()).collect();
            Ok(Site {
                document,
                files,
                fingerprint,
                validation,
                model_seed: parameters.seed,
                hosts: network.compute_host_count(),
                refusals,
                classes,
            })
        };
        let sites = machines.iter().map(checked).collect::<Result<_, Failure>>()?;
        Ok(Condition { name: name.into(), weight: 0.0, sites, neighbours: Vec::new() })
    }

    /// That of a machine, with `seed` added to its seeds.
    pub fn document(&self, machine: usize, seed: u32) -> Document {
        let Site { document, model_seed, .. } = &self.sites[machine];
        document.seeded(*model_seed, seed)
    }

    /// The user's files that describe a machine and are read by its points, and their fingerprint.
    pub fn files(&self, machine: usize) -> (&[PathBuf], &str) {
        (&self.sites[machine].files, &self.sites[machine].fingerprint)
    }

    /// A sentence on how far a machine was validated, if it is made from a preset.
    pub fn validation(&self, machine: usize) -> Option<&String> {
        self.sites[machine].validation.as_ref()
    }

    /// The `--jobs` file, if there are other jobs.
    pub fn jobs(&self, seed: u32) -> Option<String> {
        let seeded = |Neighbour { job, .. }: &Neighbour| Job {
            placement: job.placement.as_deref().map(|placement| seeded_placement(placement, seed)),
            ..job.clone()
        };
        let jobs: Vec<_> = self.neighbours.iter().map(seeded).collect();
        (!jobs.is_empty()).then(|| toml::to_string(&BTreeMap::from([("job", jobs)])).expect("it was read from TOML"))
    }

    fn hosts_of_others(&self) -> u64 {
        let count = |stated: Option<NonZeroU32>| u64::from(stated.map_or(1, u32::from));
        let hosts = |Neighbour { job, facts }: &Neighbour| {
            count(job.copies) * u64::from(facts.ranks).div_ceil(count(job.ranks_per_host))
        };
        self.neighbours.iter().map(hosts).fold(0, u64::saturating_add)
    }

    /// Those of a machine that the other jobs leave.
    pub fn free_hosts(&self, machine: usize) -> u32 {
        u64::from(self.sites[machine].hosts).saturating_sub(self.hosts_of_others()) as u32
    }

    /// Fails unless an application of `own` hosts can be placed on a machine, and the other jobs beside it.
    pub fn check_room(&self, machine: usize, own: u64, placement: &str) -> Result<(), Failure> {
        let Site { hosts: available, refusals, .. } = &self.sites[machine];
        let others = self.neighbours.iter().filter_map(|neighbour| neighbour.job.placement.as_deref());
        let rules: Vec<Placement> = others.chain([placement]).filter_map(|rule| rule.parse().ok()).collect();
        if let Some((_, cause)) = refusals.iter().find(|refusal| rules.contains(&refusal.0)) {
            return Err(Failure::input(cause));
        }
        let needed = self.hosts_of_others().saturating_add(own);
        let cause = || format!("{needed} hosts are needed, and there are {available}; raise `ranks_per_host`");
        if needed <= (*available).into() { Ok(()) } else { Err(Failure::Input(cause())) }
    }
}

pub fn seeded_placement(placement: &str, seed: u32) -> String {
    match placement.parse() {
        Ok(Placement::Random(stated)) => format!("random:{}", stated.wrapping_add(seed.into())),
        _ => placement.into(),
    }
}

/// The `fault` without its key `platform`. `None` if that key names only other platforms than this one.
fn fault_for(platform: &String, mut fault: Table, platforms: &[&str], place: &Place) -> Result<Option<Table>, Failure> {
    let Some(names) = fault.remove("platform") else { return Ok(Some(fault)) };
    let place = place.at("platform");
    let Several::<String>(names) = names.try_into().map_err(|error| place.refuse(error.message()))?;
    names.iter().try_for_each(|name| place.find("platform", name, platforms).map(drop))?;
    Ok(names.contains(platform).then_some(fault))
}

impl Neighbour {
    fn of(job: &Job, place: &Place) -> Result<Neighbour, Failure> {
        let program = match (&job.trace, &job.workload, job.ranks) {
            (Some(path), None, None) => Program::trace(path, &place.at("trace"))?,
            (None, Some(spec), Some(ranks)) => Program::Workload(spec.clone(), ranks),
            _ => return Err(place.refuse("a job needs a `trace`, or a `workload` and its `ranks`")),
        };
        if let Some(Err(cause)) = job.placement.as_deref().map(str::parse::<Placement>) {
            return Err(place.at("placement").refuse(cause));
        } else if let Some(Err(error)) = job.start.clone().map(Seconds::deserialize) {
            return Err(place.at("start").refuse(error.message()));
        }
        let key = if job.trace.is_some() { "trace" } else { "workload" };
        let facts = program.examine(&job.waive).map_err(|cause| place.at(key).refuse(cause))?;
        // A `--jobs` file by default puts as many ranks on a host as make all fit, which would differ between machines.
        let ranks_per_host = job.ranks_per_host.or(Some(NonZeroU32::MIN));
        Ok(Neighbour { job: Job { trace: facts.program.files().pop(), ranks_per_host, ..job.clone() }, facts })
    }
}
