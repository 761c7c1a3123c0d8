//! The applications of a study, each at one or more sizes.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use pdes_core::{Failure, Solo};
use serde::{Deserialize, Serialize};
use simulator::{Compute, survey_trace, waiver};
use topologies::Placement;
use traces::{Extrapolation, Options, Packer, Sides, Survey, Workload};
use units::Speedup;

use super::{Machine, keys};
use crate::file::{Application, Copies, Scaling, Several, Weight};
use crate::fingerprint::{fingerprint, of_files};
use crate::source::Place;

/// What a job replays.
#[derive(Clone, Serialize, Deserialize)]
pub enum Program {
    /// A trace, by its absolute path.
    Trace(PathBuf),
    /// The same, scaled up.
    Extrapolated(PathBuf, Extrapolation),
    /// A workload, and its number of ranks.
    Workload(String, u32),
}

/// A program, with what reading all of it has told.
pub struct Facts {
    pub program: Program,
    pub ranks: u32,
    /// It changes whenever the content does.
    pub fingerprint: String,
    /// Whether it holds measured times, and not just flops.
    pub is_recorded: bool,
    /// Whether its ranks are GPUs, on a platform that has some.
    pub is_of_gpus: bool,
    /// What the trace lacks and the user has waived, as sentences.
    pub waived: Vec<String>,
}

/// An application at one number of ranks.
pub struct Size {
    /// That of the application, followed by the values of its varied keys.
    pub name: String,
    pub application: String,
    pub weight: f64,
    pub copies: Option<Copies>,
    /// Whether each of its points takes all cores and processes.
    pub is_large: bool,
    pub facts: Facts,
    pub scaling: Option<Scaling>,
    /// The same on all machines, or their times would differ for that reason.
    pub ranks_per_host: u32,
    /// Only this counts with a host file, where it is for each line.
    pub stated_per_host: Option<u32>,
    pub waive: Vec<String>,
    pub compute: Option<Compute>,
    pub compute_speedup: Option<Speedup>,
}

impl Size {
    /// The hosts that it has ranks on.
    pub(super) fn hosts(&self) -> u32 {
        self.facts.ranks.div_ceil(self.ranks_per_host)
    }

    /// The most ranks on one host.
    pub(super) fn most_on_a_host(&self, placement: &str) -> u32 {
        let is_dealt_out = placement.parse().is_ok_and(|rule: Placement| rule == Placement::Cyclic);
        if is_dealt_out { self.facts.ranks.div_ceil(self.hosts()) } else { self.ranks_per_host.min(self.facts.ranks) }
    }
}

impl Program {
    pub(super) fn trace(path: &Path, place: &Place) -> Result<Program, Failure> {
        absolute(path, place).map(Program::Trace)
    }

    /// The traces that it reads, its own first.
    pub fn files(&self) -> Vec<PathBuf> {
        match self {
            Program::Trace(path) => vec![path.clone()],
            Program::Extrapolated(path, how) => [path].into_iter().chain(&how.other_sizes).cloned().collect(),
            Program::Workload(..) => Vec::new(),
        }
    }

    /// Reads all of it, given the names that the user waives. A trace is packed to be hashed: that reads every line, and
    /// covers all the files of an index or a folder. Graphs cannot be packed, so their files are hashed as they are.
    pub(super) fn examine(self, waive: &[String]) -> Result<Facts, Failure> {
        let path = match &self {
            Program::Trace(path) => path,
            // The traces and the request decide the result, and are far smaller.
            Program::Extrapolated(path, how) => {
                let facts = Program::Trace(path.clone()).examine(waive)?;
                let ranks = survey_trace(path, &Options::default(), Some(how), &Solo)?.ranks();
                let mut fingerprint = facts.fingerprint;
                for other in &how.other_sizes {
                    fingerprint += &Program::Trace(other.clone()).examine(&["all".into()])?.fingerprint;
                }
                return Ok(Facts { program: self, ranks, fingerprint, ..facts });
            }
            Program::Workload(spec, ranks) => {
                let is_of_gpus = Workload::new(spec, *ranks).map_err(Failure::input)?.training().is_some();
                let (ranks, fingerprint) = (*ranks, spec.clone());
                return Ok(Facts {
                    program: self,
                    ranks,
                    fingerprint,
                    is_recorded: false,
                    is_of_gpus,
                    waived: Vec::new(),
                });
            }
        };
        let survey = Survey::take(path, &Options::default(), &Solo).map_err(Failure::input)?;
        let waived = waiver::check(survey.outline(), waive)
            .map_err(|failure| Failure::Input(failure.message().replace("give --waive", "list in `waive`:")))?;
        let (ranks, is_recorded, is_of_gpus) =
            (survey.ranks(), survey.outline().core_speed.is_some(), survey.is_of_gpus());
        let fingerprint = if survey.is_of_graphs() {
            of_files([path.clone()].into_iter().filter(|path| path.is_file()).chain(survey.members()))
        } else {
            let packer = Packer::new(survey).map_err(Failure::input)?;
            fingerprint(|hasher| packer.write(hasher))
        };
        let fingerprint = fingerprint.map_err(Failure::input)?;
        Ok(Facts { program: self, ranks, fingerprint, is_recorded, is_of_gpus, waived })
    }
}

pub(super) fn absolute(path: &Path, place: &Place) -> Result<PathBuf, Failure> {
    let path = place.beside(path);
    let whole = path.canonicalize().map_err(|error| place.refuse(format!("{}: {error}", path.display())))?;
    match whole.to_str() {
        Some(_) => Ok(whole),
        None => Err(place.refuse(format!("{}: the path is not UTF-8", whole.display()))),
    }
}

/// The trace of an application at each of these `sizes`.
fn extrapolations(application: &Application, sizes: &[Sides], place: &Place) -> Result<Vec<(Program, Place)>, Failure> {
    let Application { trace, grid, boundaries, other_sizes, scaling, .. } = application;
    let Some([trace]) = trace.as_ref().map(|traces| &traces.0[..]) else {
        return Err(place
            .at("extrapolate")
            .refuse("`extrapolate` needs one `trace`; list any others in `other_sizes`"));
    };
    if *scaling == Some(Scaling::Strong) && other_sizes.is_empty() {
        return Err(place.at("scaling").refuse("without `other_sizes`, an extrapolation is weak scaling"));
    }
    let other_sizes = other_sizes.iter().map(|path| absolute(path, &place.at("other_sizes")));
    let (trace, other_sizes) = (absolute(trace, &place.at("trace"))?, other_sizes.collect::<Result<Vec<_>, _>>()?);
    let at = |to: &Sides| {
        let (to, grid, boundaries, other_sizes) = (to.clone(), grid.clone(), boundaries.clone(), other_sizes.clone());
        let how = Extrapolation { to, grid, boundaries, other_sizes };
        (Program::Extrapolated(trace.clone(), how), place.at("extrapolate"))
    };
    Ok(sizes.iter().map(at).collect())
}

/// One application for each combination of the values that it varies, but at `most` so many. They share its weight.
pub fn variants(application: &Application, place: &Place, most: usize) -> Result<Vec<Application>, Failure> {
    let (axes, place) = (keys::axes(&application.vary, &place.at("vary"))?, place.at("vary"));
    let count = axes.iter().map(Vec::len).fold(1, usize::saturating_mul);
    let Some(Several(specs)) = application.workload.as_ref().filter(|_| !axes.is_empty()) else {
        let only = axes.is_empty().then(|| vec![application.clone()]);
        return only.ok_or_else(|| place.refuse("only the keys of a `workload` can be varied"));
    };
    if count > most {
        return Err(place.refuse(format!("{count} combinations are more than a study can have")));
    }
    let variant = |values: Vec<&keys::Setting>| {
        let written = |equals, comma| values.iter().map(|it| format!("{}{equals}{}", it.key, it.shown())).join(comma);
        let extended =
            |spec: &String| format!("{spec}{}{}", if spec.contains(':') { ',' } else { ':' }, written("=", ","));
        Application {
            name: format!("{} ({})", application.name, written(" = ", ", ")),
            workload: Some(Several(specs.iter().map(extended).collect())),
            weight: Some(Weight(application.weight.map_or(1.0, |weight| weight.0) / count as f64)),
            ..application.clone()
        }
    };
    Ok(axes.iter().multi_cartesian_product().map(variant).collect())
}

/// The programs of an application, each with its place in the file. No trace is read yet.
pub fn programs(application: &Application, place: &Place) -> Result<Vec<(Program, Place)>, Failure> {
    if application.compute == Some(Compute::None) && application.compute_speedup.is_some() {
        let cause = "`compute_speedup` has nothing to speed up with `compute = \"none\"`";
        return Err(place.at("compute_speedup").refuse(cause));
    }
    let Application { extrapolate, grid, boundaries, other_sizes, .. } = application;
    if extrapolate.is_none() && (grid.is_some() || !boundaries.is_empty() || !other_sizes.is_empty()) {
        return Err(place.refuse("`grid`, `boundaries` and `other_sizes` need `extrapolate`"));
    }
    let programs: Vec<_> = match (&application.trace, &application.workload, &application.ranks) {
        (Some(_), None, None) | (None, Some(_), Some(_)) if extrapolate.is_some() => {
            extrapolations(application, extrapolate.as_ref().map_or(&[], |sizes| &sizes.0), place)?
        }
        (Some(traces), None, None) => {
            let at = |index| place.at("trace").at(index);
            let trace = |(index, path): (usize, &PathBuf)| Ok((Program::trace(path, &at(index))?, at(index)));
            traces.0.iter().enumerate().map(trace).collect::<Result<_, Failure>>()?
        }
        (None, Some(specs), Some(ranks)) if specs.0.len() == 1 || specs.0.len() == ranks.0.len() => {
            let sizes = specs.0.iter().cycle().zip(&ranks.0);
            sizes.map(|(spec, &ranks)| (Program::Workload(spec.clone(), ranks), place.at("workload"))).collect()
        }
        (None, Some(_), Some(_)) => {
            return Err(place.at("workload").refuse("give one workload, or one for each of `ranks`"));
        }
        _ => return Err(place.refuse("an application needs a `trace`, or a `workload` and its `ranks`")),
    };
    let cause = match (programs.len(), application.scaling, &application.workload) {
        (1, Some(_), _) => "`scaling` needs a list of traces or of ranks",
        (2.., None, _) => "several sizes need `scaling = \"strong\"` or `\"weak\"`",
        (_, Some(Scaling::Strong), Some(specs)) if specs.0.len() == 1 => {
            "a workload's size is that of one rank, so strong scaling needs one workload for each of `ranks`"
        }
        _ => return Ok(programs),
    };
    Err(place.at("scaling").refuse(cause))
}

/// Reads the programs, and sorts them by their ranks.
pub fn sizes(
    application: &Application,
    base_name: &str,
    programs: Vec<(Program, Place)>,
    machines: &[Machine],
) -> Result<Vec<Size>, Failure> {
    let mut examined = Vec::<Facts>::new();
    for (program, place) in programs {
        let facts = program.examine(&application.waive).map_err(|cause| place.refuse(cause))?;
        if examined.iter().any(|other| other.ranks == facts.ranks) {
            return Err(place.refuse(format!("two sizes have {} ranks", facts.ranks)));
        } else if application.compute == Some(Compute::Recorded) && !facts.is_recorded {
            let cause = "`compute = \"recorded\"` needs a recording; TiT and workloads hold flops, not times";
            return Err(place.refuse(cause));
        }
        examined.push(facts);
    }
    examined.sort_by_key(|facts| facts.ranks);
    let hosts = machines.iter().map(|machine| machine.hosts).min().unwrap_or(1);
    let gpus = machines.iter().filter_map(|machine| machine.gpus_per_host).min();
    let usual = |largest: &Facts| gpus.filter(|_| largest.is_of_gpus).unwrap_or(largest.ranks.div_ceil(hosts));
    let usual = examined.last().map_or(1, usual);
    let size = |facts| Size {
        name: application.name.clone(),
        application: base_name.into(),
        weight: application.weight.map_or(1.0, |weight| weight.0),
        copies: application.copies,
        is_large: application.large,
        facts,
        scaling: application.scaling,
        ranks_per_host: application.ranks_per_host.map_or(usual, u32::from),
        stated_per_host: application.ranks_per_host.map(u32::from),
        waive: application.waive.clone(),
        compute: application.compute,
        compute_speedup: application.compute_speedup,
    };
    Ok(examined.into_iter().map(size).collect())
}
