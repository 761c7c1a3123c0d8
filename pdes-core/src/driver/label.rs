//! What a checkpoint says of its run, and whether that is this run.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::checkpoint::Stored;
use crate::load::MeasuredLoads;
use crate::time::Time;

/// What tells one run from another. A checkpoint carries that of its run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Identity {
    /// The revision of the model, which rises whenever the layout or the meaning of its states or events changes. A
    /// checkpoint of a later revision is refused, and the model must migrate the LPs of an earlier one. Checkpoints
    /// from before revisions were stored read as 0.
    #[serde(default)]
    pub revision: u32,
    /// All that decides the result: the name of each thing, and its value or hash. They must agree for a run to resume.
    pub facts: Vec<(String, String)>,
    /// Inputs that the checkpoint keeps in full, by name, so that a later run can compare them or use them again.
    #[serde(default)]
    pub texts: BTreeMap<String, String>,
}

/// Why a checkpoint is not of this run.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum Mismatch {
    #[error("it is a checkpoint of another program")]
    Program,
    #[error("it is a checkpoint of revision {saved} of the model, and this release reads up to revision {known}")]
    Revision { saved: u32, known: u32 },
    #[error("it is a checkpoint of another run: the {0} differs")]
    Content(String),
    #[error("it is a checkpoint of another run: its {what} is `{saved}`, and here it is `{now}`{advice}")]
    Value { what: String, saved: String, now: String, advice: String },
    #[error("it is a checkpoint of another run: its {what} is `{saved}`, and here there is none")]
    Missing { what: String, saved: String },
}

/// What a checkpoint says of its run. It is stored as JSON.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Label {
    #[serde(flatten)]
    pub identity: Identity,
    /// How much the run keeps for its reports. A run can go on from a checkpoint that keeps as much or more.
    pub accounts: u8,
    /// The results of the runs that prepare this one and have names. They all come before those that have none.
    #[serde(default)]
    pub named: BTreeMap<String, Value>,
    /// The name of the run that is under way, if it has one.
    #[serde(default)]
    pub within: Option<String>,
    /// The results of the other runs that prepare this one, such as each job's alone, in order.
    pub earlier: Vec<Value>,
    /// How far it was, from 0 to 1.
    pub done: f64,
    /// Where its work was lately, for the layout of the run that goes on.
    #[serde(default)]
    pub loads: MeasuredLoads,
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
    pub(super) fn of(stored: &Stored) -> Result<Label, Mismatch> {
        serde_json::from_slice(stored.label()).map_err(|_| Mismatch::Program)
    }

    /// The mark of `time` in the run that is under way.
    pub(super) fn mark(&self, time: Time) -> Mark {
        let is_past_named_runs = self.within.is_none();
        Mark { is_past_named_runs, runs: if is_past_named_runs { self.earlier.len() } else { self.named.len() }, time }
    }
}

impl Identity {
    /// The part of the model, such as `adaptive routing`, that has been corrected since `saved` was written. Such a part
    /// is listed among the facts once its results were found to be wrong. No migration can repair a state that it has
    /// produced, so the run starts again.
    pub(super) fn corrected_since(&self, saved: &Identity) -> Option<&str> {
        let mut unlisted = self.facts.iter().filter(|fact| !saved.facts.contains(fact));
        unlisted.find_map(|fact| fact.0.strip_prefix("parameter revision of "))
    }

    /// Fails if `saved` is of a later revision, or else with the first fact in which it differs.
    pub(super) fn check(&self, saved: &Identity) -> Result<(), Mismatch> {
        if saved.revision > self.revision {
            return Err(Mismatch::Revision { saved: saved.revision, known: self.revision });
        }
        let now: HashMap<_, _> = self.facts.iter().map(|(what, value)| (what, value.as_str())).collect();
        let listed: HashSet<_> = saved.facts.iter().map(|fact| &fact.0).collect();
        let unlisted = self.facts.iter().filter(|fact| !listed.contains(&fact.0));
        let implied = unlisted.filter_map(|(what, _)| Some((what, value_before_it_was_listed(what)?)));
        let mut facts = saved.facts.iter().map(|(what, then)| (what, then.as_str())).chain(implied);
        let Some((what, then)) = facts.find(|(what, then)| now.get(what) != Some(then)) else { return Ok(()) };
        let advice =
            if what.ends_with(".compute") { format!("; resume it with --compute {then}") } else { String::new() };
        Err(match now.get(what) {
            Some(_) if then.starts_with("sha256:") => Mismatch::Content(what.clone()),
            Some(&now) => Mismatch::Value { what: what.clone(), saved: then.into(), now: now.into(), advice },
            None => Mismatch::Missing { what: what.clone(), saved: then.into() },
        })
    }
}

#[test]
fn a_later_revision_is_refused_by_name_and_an_earlier_one_is_not() {
    let [earlier, later] = [2, 3].map(|revision| Identity { revision, ..Identity::default() });
    assert_eq!(later.check(&earlier), Ok(()));
    let refusal = earlier.check(&later).unwrap_err().to_string();
    assert!(refusal.ends_with("revision 3 of the model, and this release reads up to revision 2"), "{refusal}");
}

#[test]
fn a_fact_that_an_older_label_lacks_had_its_older_value() {
    let label = |facts: &[(&str, &str)]| {
        let facts = facts.iter().map(|(what, value)| (format!("parameter {what}"), value.to_string())).collect();
        Identity { facts, ..Identity::default() }
    };
    let older = label(&[("model", "hpc")]);
    assert_eq!(label(&[("model", "hpc"), ("set", ""), ("job.1.compute", "flops")]).check(&older), Ok(()));
    let refusal = label(&[("model", "hpc"), ("job.1.compute", "recorded")]).check(&older).unwrap_err().to_string();
    assert!(refusal.ends_with("is `flops`, and here it is `recorded`; resume it with --compute flops"), "{refusal}");
    assert!(label(&[("model", "hpc"), ("compute_speedup", "2")]).check(&older).is_err());
    let revised = label(&[("model", "hpc"), ("revision of routing", "2")]);
    assert_eq!((revised.corrected_since(&older), revised.corrected_since(&revised)), (Some("routing"), None));
}
