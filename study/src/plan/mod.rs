//! A study file, checked and spelled out.

mod applications;
mod conditions;
mod document;
pub mod features;
mod hostfiles;
mod keys;
mod machines;
mod prices;
mod simgrid;

use std::path::Path;

use itertools::{Itertools, iproduct};
use pdes_core::{Failure, in_file};
use topologies::Placement;

use crate::file::{Copies, File, Scaling};
use crate::source::Place;
pub use applications::Program;
use applications::Size;
pub use conditions::seeded_placement;
use conditions::{Condition, NORMAL, PROBES};
pub use document::Document;
use hostfiles::{HOSTFILE, Seats};
pub use machines::Machine;
pub use prices::{PerPart, Price};
pub use simgrid::SimGrid;

const MAX_POINTS: usize = 100_000;

/// The dimensions of a study. Each combination of them is a [`Case`].
pub struct Plan {
    pub title: String,
    pub sizes: Vec<Size>,
    pub machines: Vec<Machine>,
    /// An index into `machines`.
    pub baseline: usize,
    pub placements: Vec<String>,
    /// The normal condition, those of the file, and then the probes of sensitivity, if any.
    pub conditions: Vec<Condition>,
    /// How many of the conditions are not probes.
    pub stated: usize,
    pub seeds: u32,
    /// Whether the machines get scores.
    pub is_ranked: bool,
    by_hostfile: Seats,
}

/// The points that differ in their seed alone. Each field is an index into a list of the [`Plan`].
#[derive(Clone, Copy, PartialEq)]
pub struct Case {
    pub size: usize,
    pub placement: usize,
    pub condition: usize,
    pub machine: usize,
}

impl Plan {
    /// Checks the `file`, whose top level is `source`, and reads all that it names.
    pub fn of(source: &Place, file: &File) -> Result<Plan, Failure> {
        let placements = hostfiles::placements(file, source)?;
        let platforms = file.platform.iter().map(|platform| platform.name.as_str()).collect_vec();
        check_names(source, file, &platforms, &placements)?;
        let at = |key, index: usize| source.at(key).at(index);

        let (common, mut axes) = (keys::axes(&file.vary, &source.at("vary"))?, Vec::new());
        for (index, platform) in file.platform.iter().enumerate() {
            axes.push([common.clone(), keys::axes(&platform.vary, &at("platform", index).at("vary"))?].concat());
        }
        let (mut variants, mut programs) = (Vec::new(), Vec::new());
        for (index, application) in file.application.iter().enumerate() {
            let room = MAX_POINTS.saturating_sub(variants.len());
            for variant in applications::variants(application, &at("application", index), room)? {
                programs.push(applications::programs(&variant, &at("application", index))?);
                variants.push((index, variant));
            }
        }
        let probes = if file.sensitivity.unwrap_or(true) { &PROBES[..] } else { &[] };
        let (seeds, stated) = (file.seeds.map_or(1, u32::from), 1 + file.condition.len());
        let combinations = axes.iter().map(|axes| axes.iter().map(Vec::len).fold(1, usize::saturating_mul));
        let factors = [
            (programs.iter().map(Vec::len).sum(), "applications and sizes"),
            (combinations.fold(0, usize::saturating_add), "platforms and values"),
            (placements.len(), "placements"),
            (stated + probes.len(), "conditions and probes"),
            (seeds as usize, "seeds"),
        ];
        if factors.iter().map(|factor| factor.0).fold(1, usize::saturating_mul) > MAX_POINTS {
            let product = factors.iter().map(|(count, what)| format!("{count} {what}")).join(" x ");
            return Err(in_file(&source.path)(format!("{product} are more than the limit of {MAX_POINTS} points")));
        }

        let of_model = [("network", &file.network), ("resolution", &file.resolution)].map(|(key, value)| {
            Some(keys::Setting { key: format!("model.{key}"), value: value.clone()?, place: source.at(key) })
        });
        let (of_model, mut machines) = (of_model.into_iter().flatten().collect_vec(), Vec::new());
        for (index, (platform, axes)) in file.platform.iter().zip(&axes).enumerate() {
            let (own, place) = (machines.len(), at("platform", index));
            machines.extend(machines::of(file, platform, &place, &of_model, axes)?);
            machines::check_classes(&platform.prices, &platform.watts, &machines[own..], &place)?;
        }
        machines::check_classes(&file.prices, &file.watts, &machines, source)?;
        let mut sizes = Vec::new();
        for ((index, variant), programs) in variants.iter().zip(programs) {
            sizes.extend(applications::sizes(variant, &file.application[*index].name, programs, &machines)?);
        }
        if sizes.iter().all(|size| size.weight == 0.0) {
            return Err(at("application", 0).at("weight").refuse("some application needs a weight above 0"));
        }
        let place = source.at("sensitivity");
        let mut conditions = vec![Condition::of(NORMAL, &machines, &place, |machine| Ok(machine.document.clone()))?];
        conditions[0].weight = 1.0;
        for (index, condition) in file.condition.iter().enumerate() {
            conditions.push(Condition::stated(condition, &machines, &at("condition", index))?);
        }
        for &(name, latency, bandwidth) in probes {
            conditions.push(Condition::of(name, &machines, &place, |machine| {
                Ok(machine.document.scaled(latency, bandwidth))
            })?);
        }

        let file_name = source.path.file_name().unwrap_or_default().to_string_lossy();
        let title = file.title.as_deref().unwrap_or(&file_name).replace(char::is_control, " ");
        let (is_ranked, by_hostfile) = (file.is_ranked(), hostfiles::seats(&sizes, &machines)?);
        let mut plan =
            Plan { is_ranked, by_hostfile, title, sizes, machines, baseline: 0, placements, conditions, stated, seeds };
        if let Some(name) = &file.baseline {
            source.at("baseline").find("platform", name, &platforms)?;
            plan.baseline = plan.first_machine_of(name);
        }
        plan.check_room(source, file)?;
        Ok(plan)
    }

    /// All cases, in the order of [`Plan::index`].
    pub fn cases(&self) -> impl Iterator<Item = Case> + use<> {
        iproduct!(0..self.sizes.len(), 0..self.placements.len(), 0..self.conditions.len(), 0..self.machines.len())
            .map(|(size, placement, condition, machine)| Case { size, placement, condition, machine })
    }

    pub fn index(&self, Case { size, placement, condition, machine }: Case) -> usize {
        ((size * self.placements.len() + placement) * self.conditions.len() + condition) * self.machines.len() + machine
    }

    pub fn first_machine_of(&self, platform: &str) -> usize {
        self.machines.iter().position(|machine| machine.platform == platform).expect("the name was checked")
    }

    /// The same case at the application's fewest ranks, and the fraction of its time that perfect scaling would leave.
    pub fn ideal(&self, case: Case) -> Option<(Case, f64)> {
        let own = &self.sizes[case.size];
        let (size, smallest) = self.sizes.iter().find_position(|size| size.name == own.name)?;
        let part = match own.scaling? {
            Scaling::Strong => f64::from(smallest.facts.ranks) / f64::from(own.facts.ranks),
            Scaling::Weak => 1.0,
        };
        Some((Case { size, ..case }, part))
    }

    /// The host file of a case, if that places it.
    pub fn hostfile(&self, case: Case) -> Option<&Path> {
        let (path, _) = self.machines[case.machine].hostfile.as_ref()?;
        (self.placements[case.placement] == HOSTFILE).then_some(path)
    }

    /// The hosts that one copy of a case's application has ranks on, and the most ranks on one of them.
    pub fn seats(&self, case: Case) -> [u32; 2] {
        let size = &self.sizes[case.size];
        match self.hostfile(case) {
            Some(_) => self.by_hostfile[&(case.size, case.machine)],
            None => [size.hosts(), size.most_on_a_host(&self.placements[case.placement])],
        }
    }

    /// Whether the case is also run with worse links, which a platform in XML cannot be given.
    pub fn is_probed(&self, case: Case) -> bool {
        let is_of_toml = matches!(self.machines[case.machine].document, Document::Toml(_));
        is_of_toml && case.condition == 0 && self.stated < self.conditions.len()
    }

    /// How often the application of a case runs side by side.
    pub fn copies(&self, case: Case) -> u32 {
        let size = &self.sizes[case.size];
        match size.copies {
            None => 1,
            Some(Copies::Stated(copies)) => copies.get(),
            Some(Copies::Full(_)) => (self.conditions[case.condition].free_hosts(case.machine) / size.hosts()).max(1),
        }
    }

    pub fn describe(&self, case: Case) -> String {
        let (size, machine) = (&self.sizes[case.size], &self.machines[case.machine].name);
        let (placement, condition) = (&self.placements[case.placement], &self.conditions[case.condition].name);
        format!("{} at {} ranks on {machine}, {placement}, {condition}", size.name, size.facts.ranks)
    }

    fn check_room(&self, source: &Place, file: &File) -> Result<(), Failure> {
        for case in self.cases() {
            let (size, placement) = (&self.sizes[case.size], &self.placements[case.placement]);
            if let Err(cause) = self.conditions[case.condition].check_room(
                case.machine,
                u64::from(self.seats(case)[0]) * u64::from(self.copies(case)),
                placement,
            ) {
                let application = file.application.iter().take_while(|other| other.name != size.application).count();
                let place = match case.condition {
                    0 => source.at("application").at(application),
                    stated => source.at("condition").at(stated - 1),
                };
                return Err(place.refuse(format!("{}: {cause}", self.describe(case))));
            }
        }
        Ok(())
    }
}

fn check_names(source: &Place, file: &File, platforms: &[&str], placements: &[String]) -> Result<(), Failure> {
    let applications = file.application.iter().map(|application| application.name.as_str()).collect_vec();
    source.at("application").check_names("[[application]]", &applications)?;
    source.at("platform").check_names("[[platform]]", platforms)?;
    source.at("placements").check_names("placement", &placements.iter().map(String::as_str).collect_vec())?;
    for (index, name) in placements.iter().enumerate().filter(|(_, name)| *name != HOSTFILE) {
        let place = source.at("placements").at(index);
        name.parse::<Placement>().map_err(|cause| place.refuse(format!("`{name}`: {cause}")))?;
    }
    let conditions = file.condition.iter().map(|condition| condition.name.as_str()).collect_vec();
    let is_built_in = |name: &&&str| **name == NORMAL || PROBES.iter().any(|probe| probe.0 == **name);
    if let Some((index, name)) = conditions.iter().find_position(is_built_in) {
        return Err(source.at("condition").at(index).at("name").refuse(format!("the condition `{name}` is built in")));
    }
    let criteria = file.criterion.iter().map(|criterion| criterion.name.as_str()).collect_vec();
    let mut optional = [("condition", conditions), ("criterion", criteria)].into_iter().filter(|it| !it.1.is_empty());
    optional.try_for_each(|(key, names)| source.at(key).check_names(key, &names))
}
