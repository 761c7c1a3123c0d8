//! Which algorithm each collective runs, and how a user says so.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, Visitor};
use topologies::Mapping;
use traces::CollectiveKind as Kind;

use super::named::{self, COLLECTIVES};
use super::scalable::{self, Thresholds};
use super::{Algorithm, Call, Nccl, Planner, Schedule, cray, in_switches, mpich, nccl, ompi, simgrid};

/// SimGrid's name for the option that sets the selector.
const SELECTOR_KEY: &str = "coll-selector";

/// A rule that picks the algorithm of each collective.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selector {
    /// SimGrid's defaults, which are mostly linear.
    SimGrid,
    /// What MPI libraries choose on HPC machines.
    Scalable,
    /// MPICH's choices, as SimGrid imitates them.
    Mpich,
    /// Open MPI's choices, as SimGrid imitates them.
    Ompi,
    /// As `Scalable`, with the allreduce, the allgather and the all-to-all of Cray MPICH.
    Cray,
    /// NCCL's and RCCL's rings and trees, on GPUs. What those lack is as in `Scalable`.
    Nccl,
}

/// A selector's first name is the one that results show.
const SELECTORS: &[(&str, Selector)] = &[
    ("simgrid", Selector::SimGrid),
    ("default", Selector::SimGrid),
    ("scalable", Selector::Scalable),
    ("mpich", Selector::Mpich),
    ("ompi", Selector::Ompi),
    ("cray", Selector::Cray),
    ("nccl", Selector::Nccl),
    ("rccl", Selector::Nccl),
];

/// A selector, and for each collective optionally one named algorithm that overrides it.
#[derive(Clone, Debug, PartialEq)]
pub struct Algorithms {
    /// What picks the algorithms that are not named.
    pub selector: Selector,
    /// The figures of [`Selector::Nccl`]. Its hardware also says whether the switches reduce for the others.
    pub nccl: Nccl,
    /// The sizes at which the `scalable` selector changes algorithm.
    pub thresholds: Thresholds,
    /// For each kind of collective, the position of its named algorithm among its [`choices`].
    named: [Option<u8>; Kind::ALL.len()],
}

/// Why an algorithm cannot be chosen. The message lists what can.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AlgorithmError {
    /// This is not a collective with named algorithms.
    #[error("`{0}` has no choice of algorithm; these have: {all}", all = listed(Algorithms::collectives()))]
    NoChoice(String),
    /// No selector has this name.
    #[error("`{0}` is no selector here; there are {all}", all = listed(Algorithms::names(SELECTOR_KEY)))]
    UnknownSelector(String),
    /// The collective has no algorithm of this name.
    #[error("`{name}` is no algorithm for {collective} here; there are {}", listed(Algorithms::names(.collective)))]
    UnknownAlgorithm {
        /// The collective, by SimGrid's name.
        collective: String,
        /// What was asked for.
        name: String,
    },
}

impl From<Selector> for Algorithms {
    fn from(selector: Selector) -> Self {
        Algorithms {
            selector,
            nccl: Nccl::default(),
            thresholds: Thresholds::default(),
            named: [None; Kind::ALL.len()],
        }
    }
}

impl Algorithms {
    /// Does what SimGrid's `--cfg=smpi/WHAT:NAME` does. The error for an unknown name lists the known ones.
    pub fn set(&mut self, what: &str, name: &str) -> Result<(), AlgorithmError> {
        if !Self::is_key(what) {
            return Err(AlgorithmError::NoChoice(what.into()));
        }
        let Some(position) = Self::names(what).position(|built| built == name) else {
            return Err(match what {
                SELECTOR_KEY => AlgorithmError::UnknownSelector(name.into()),
                _ => AlgorithmError::UnknownAlgorithm { collective: what.into(), name: name.into() },
            });
        };
        match kind_of(what) {
            Some(kind) => self.named[kind as usize] = Some(position as u8),
            None => self.selector = SELECTORS[position].1,
        }
        Ok(())
    }

    /// Whether [`set`](Self::set) knows `what`.
    pub fn is_key(what: &str) -> bool {
        what == SELECTOR_KEY || kind_of(what).is_some()
    }

    /// The collectives that have a choice of algorithm, by SimGrid's names.
    pub fn collectives() -> impl Iterator<Item = &'static str> {
        COLLECTIVES.iter().map(|&(key, ..)| key)
    }

    /// Every name that [`set`](Self::set) accepts for `what`.
    pub fn names(what: &str) -> impl Iterator<Item = &'static str> + use<> {
        let selectors = if what == SELECTOR_KEY { SELECTORS } else { &[] };
        let algorithms = kind_of(what).into_iter().flat_map(choices);
        selectors.iter().map(|&(name, _)| name).chain(algorithms.map(|&(name, _)| name))
    }

    /// `("selector", its name)`, then each collective that is set and its algorithm.
    pub fn in_force(&self) -> Vec<(&'static str, &'static str)> {
        let selector = SELECTORS.iter().find(|row| row.1 == self.selector).map(|row| ("selector", row.0));
        let set = COLLECTIVES.iter().filter_map(|&(key, kind, _)| Some((key, self.named(kind)?.0)));
        selector.into_iter().chain(set).collect()
    }

    /// The result of the allgather inside one host whose staging one with this `block` has, if that is not its own.
    pub(crate) fn allgather_is_staged_as(&self, block: u64, mapping: &Mapping, rank: u32) -> Option<u64> {
        let is_cray = self.selector == Selector::Cray && self.named(Kind::Allgather).is_none();
        is_cray.then(|| cray::result_on_one_host(block, mapping, rank))
    }

    #[inline]
    fn named(&self, kind: Kind) -> Option<Algorithm> {
        self.named[kind as usize].and_then(|position| choices(kind).nth(position.into()).copied())
    }
}

impl Planner for Algorithms {
    #[inline]
    fn plan(&self, schedule: &mut Schedule, call: &Call) {
        let hardware = &self.nccl.hardware;
        match (self.named(call.args.kind), self.selector) {
            (None, Selector::Nccl) if call.size() > 1 && nccl::plan(schedule, call, &self.nccl) => {}
            (None, _)
                if hardware.switches_reduce
                    && in_switches::plan(schedule, call, &self.thresholds, hardware.latency) => {}
            (None, Selector::SimGrid) => simgrid::plan(schedule, call),
            (None, Selector::Scalable | Selector::Nccl) => scalable::plan(schedule, call, &self.thresholds),
            (None, Selector::Cray) => cray::plan(schedule, call, &self.thresholds),
            // With one rank there is nothing to send, and named algorithms may assume a peer.
            _ if call.size() == 1 => {}
            (None, Selector::Mpich) => mpich::plan(schedule, call),
            (None, Selector::Ompi) => ompi::plan(schedule, call),
            (Some(algorithm), _) => call.run(schedule, algorithm),
        }
    }
}

/// A selector can also be set for a single collective.
const SELECTORS_AS_ALGORITHMS: &[Algorithm] = &[named::DEFAULT, ("mpich", mpich::plan), ("ompi", ompi::plan)];

/// Everything that `kind` can be set to.
fn choices(kind: Kind) -> impl Iterator<Item = &'static Algorithm> {
    let own = COLLECTIVES.iter().find(|row| row.1 == kind).map_or(&[][..], |row| row.2);
    SELECTORS_AS_ALGORITHMS.iter().chain(own)
}

fn kind_of(key: &str) -> Option<Kind> {
    COLLECTIVES.iter().find(|row| row.0 == key).map(|row| row.1)
}

fn listed(names: impl Iterator<Item = &'static str>) -> String {
    names.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

/// The `collectives` of a platform file: a selector's name, or a table of algorithms that may also name a selector.
#[derive(Debug, Default)]
pub(crate) struct Choices(Vec<(String, String)>);

impl Choices {
    pub(crate) fn applied_to(self, mut base: Algorithms) -> Algorithms {
        self.0.iter().for_each(|(what, name)| base.set(what, name).expect("it was checked when it was read"));
        base
    }

    fn add<E: de::Error>(mut self, key: &str, name: &str) -> Result<Self, E> {
        let what = if key == "selector" { SELECTOR_KEY } else { key };
        Algorithms::from(Selector::SimGrid).set(what, name).map_err(E::custom)?;
        self.0.push((what.into(), name.into()));
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Choices {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Choices::default())
    }
}

impl<'de> Visitor<'de> for Choices {
    type Value = Choices;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(r#"a selector's name, or a table such as { selector = "mpich", allreduce = "rdb" }"#)
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Choices, E> {
        self.add(SELECTOR_KEY, name)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut table: A) -> Result<Choices, A::Error> {
        while let Some((key, name)) = table.next_entry::<String, String>()? {
            self = self.add(&key, &name)?;
        }
        Ok(self)
    }
}
