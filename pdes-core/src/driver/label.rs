//! What a checkpoint says of its run, and whether that is this run.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::checkpoint::Stored;
use crate::time::Time;
use serde::{Deserialize, Serialize};

/// All that decides a result: what it is, and its value or hash.
pub type Facts = Vec<(String, String)>;

/// What a checkpoint says of its run. It is stored as JSON.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Label {
    /// What identifies the run.
    pub facts: Facts,
    /// How much the run keeps for its reports. A run can go on from a checkpoint that keeps as much or more.
    pub accounts: u8,
    /// The results of the runs that prepare this one and have names. They all come before those that have none.
    #[serde(default)]
    pub(super) named: BTreeMap<String, Result<Time, String>>,
    /// The name of the run that is under way, if it has one.
    #[serde(default)]
    pub(super) within: Option<String>,
    /// The results of the other runs that prepare this one, such as each job's alone, in order.
    pub(super) earlier: Vec<Result<Time, String>>,
    /// How far it was, from 0 to 1.
    pub(super) done: f64,
}

/// How far a command has come through its runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mark {
    is_past_named_runs: bool,
    runs: usize,
    pub time: Time,
}

/// The value that a fact had in the releases that did not list it.
fn value_before_it_was_listed(what: &str) -> Option<&'static str> {
    match what.strip_prefix("parameter ")? {
        "compute_speedup" => Some("none"),
        "set" => Some(""),
        "computes" => Some("true"),
        name if name.starts_with("job.") && name.ends_with(".compute") => Some("flops"),
        _ => None,
    }
}

impl Label {
    /// Of a run that has not started.
    pub fn new(facts: Facts, accounts: u8) -> Label {
        Label { facts, accounts, ..Label::default() }
    }

    pub(super) fn of(stored: &Stored) -> Result<Label, String> {
        serde_json::from_slice(stored.label()).map_err(|_| "it is a checkpoint of another program".into())
    }

    /// The mark of `time` in the run that is under way.
    pub(super) fn mark(&self, time: Time) -> Mark {
        let is_past_named_runs = self.within.is_none();
        Mark { is_past_named_runs, runs: if is_past_named_runs { self.earlier.len() } else { self.named.len() }, time }
    }

    /// What has been mended in the model since `stored` was saved, such as `adaptive routing`. A revision is listed
    /// once the results of a part were found to be wrong, so that no state from before it is worth going on from.
    pub(super) fn revised_since(&self, stored: &Label) -> Option<&str> {
        let mut unlisted = self.facts.iter().filter(|fact| !stored.facts.contains(fact));
        unlisted.find_map(|fact| fact.0.strip_prefix("parameter revision of "))
    }

    /// Fails with the first fact in which `stored` differs.
    pub(super) fn check(&self, stored: &Label) -> Result<(), String> {
        let now: HashMap<_, _> = self.facts.iter().map(|(what, value)| (what, value.as_str())).collect();
        let listed: HashSet<_> = stored.facts.iter().map(|fact| &fact.0).collect();
        let unlisted = self.facts.iter().filter(|fact| !listed.contains(&fact.0));
        let implied = unlisted.filter_map(|(what, _)| Some((what, value_before_it_was_listed(what)?)));
        let mut facts = stored.facts.iter().map(|(what, then)| (what, then.as_str())).chain(implied);
        let Some((what, then)) = facts.find(|(what, then)| now.get(what) != Some(then)) else { return Ok(()) };
        let advice =
            if what.ends_with(".compute") { format!("; resume it with --compute {then}") } else { String::new() };
        Err(match now.get(what) {
            Some(_) if then.starts_with("sha256:") => format!("it is a checkpoint of another run: the {what} differs"),
            Some(now) => {
                format!("it is a checkpoint of another run: its {what} is `{then}`, and here it is `{now}`{advice}")
            }
            None => format!("it is a checkpoint of another run: its {what} is `{then}`, and here there is none"),
        })
    }
}

#[test]
fn a_fact_that_an_older_label_lacks_had_its_older_value() {
    let label = |facts: &[(&str, &str)]| {
        Label::new(facts.iter().map(|(what, value)| (format!("parameter {what}"), value.to_string())).collect(), 0)
    };
    let older = label(&[("model", "hpc")]);
    assert_eq!(label(&[("model", "hpc"), ("set", ""), ("job.1.compute", "flops")]).check(&older), Ok(()));
    let refusal = label(&[("model", "hpc"), ("job.1.compute", "recorded")]).check(&older).unwrap_err();
    assert!(refusal.ends_with("is `flops`, and here it is `recorded`; resume it with --compute flops"), "{refusal}");
    assert!(label(&[("model", "hpc"), ("compute_speedup", "2")]).check(&older).is_err());
    let revised = label(&[("model", "hpc"), ("revision of routing", "2")]);
    assert_eq!((revised.revised_since(&older), revised.revised_since(&revised)), (Some("routing"), None));
}
