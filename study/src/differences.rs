//! Where platforms differ outside their topology and its links, which would be mistaken for an effect of the topology.

use std::collections::BTreeSet;

use itertools::Itertools;
use pdes_core::Failure;
use serde::Serialize;

use crate::file::Several;
use crate::plan::features::{OF_DRIVE, OF_GPU, OF_MODEL, ROUTING};
use crate::plan::{Machine, Plan};
use crate::source::Place;

#[derive(Serialize)]
pub struct Difference {
    pub platform: String,
    pub what: String,
    pub value: String,
    pub baseline_value: String,
    /// Whether `differs_in` says that it is meant.
    pub named: bool,
}

/// The differences that `differs_in` lists. `model` stands for all its parameters, and `model: factors` for all that
/// start with `model: factors.`.
#[derive(Clone, Default)]
pub struct Names(Vec<String>);

fn covers(name: &str, what: &str) -> bool {
    what.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with([':', '.']))
}

impl Names {
    /// Adds the `stated` names. Each must be something in which the `machines` can differ.
    pub fn and(&self, stated: &Option<Several<String>>, machines: &[Machine], place: &Place) -> Result<Names, Failure> {
        let stated = stated.as_ref().map_or(&[][..], |names| &names.0);
        let known =
            || machines.iter().flat_map(|machine| &machine.features).map(|it| it.name.as_str()).chain([ROUTING]);
        if let Some((index, name)) = stated.iter().find_position(|name| !known().any(|what| covers(name, what))) {
            let choices = known().filter(|what| !is_of_model(what)).unique().join("`, `");
            let cause = format!("there is no difference `{name}`, only `{choices}`, `model` and `model: PARAMETER`");
            return Err(place.at(index).refuse(cause));
        }
        Ok(Names([&self.0, stated].concat()))
    }
}

pub fn is_of_model(what: &str) -> bool {
    what.starts_with(OF_MODEL)
}

/// How the platform of one machine differs from that of another. They are alike in anything that they share at some
/// values of their varied keys, so the order of those values decides nothing.
pub fn between(plan: &Plan, machines: [usize; 2], names: &Names) -> Vec<Difference> {
    let [machine, baseline] =
        machines.map(|index| &plan.machines[plan.first_machine_of(&plan.machines[index].platform)]);
    let uses_gpus = plan.sizes.iter().any(|size| size.facts.is_of_gpus);
    let difference = |what: &String| {
        let [own, other] = [machine, baseline].map(|of| of.features.iter().find(|found| found.name == *what));
        // A topology with one route between two hosts has no routing that could have been chosen alike.
        // Where neither platform states one, each routes as is usual for its topology.
        let is_chosen = machine.document.states_routing() || baseline.document.states_routing();
        // If only one platform has drives, an application that uses them fails on the other.
        let is_of_one = own.and(other).is_none();
        let is_unused = what.contains(OF_DRIVE) || what.starts_with(OF_GPU) && !uses_gpus;
        let is_moot = what == ROUTING && (is_of_one || !is_chosen) || is_unused && is_of_one;
        let [own_values, other_values] = [machine, baseline].map(|of| {
            let varied = plan.machines.iter().filter(|it| it.platform == of.platform);
            let values = varied.map(|it| it.features.iter().find(|found| found.name == *what));
            values.map(|found| found.map(|found| &found.exact)).collect::<BTreeSet<_>>()
        });
        (!is_moot && own_values.is_disjoint(&other_values)).then(|| {
            let [value, baseline_value] = [own, other].map(|it| it.map_or("none".into(), |it| it.shown.clone()));
            let named = names.0.iter().any(|name| covers(name, what));
            Difference { platform: machine.platform.clone(), what: what.clone(), value, baseline_value, named }
        })
    };
    machine.features.iter().chain(&baseline.features).map(|found| &found.name).unique().filter_map(difference).collect()
}

/// How each platform differs from the baseline.
pub fn of(plan: &Plan, names: &Names) -> Vec<Difference> {
    let platforms = (0..plan.machines.len()).unique_by(|&index| &plan.machines[index].platform);
    platforms.flat_map(|index| between(plan, [index, plan.baseline], names)).collect()
}
