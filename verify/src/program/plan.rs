//! What a run is forced to do: as the recorder takes it, and as the file of a counterexample.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use itertools::{Itertools, chain};
use pdes_core::{Failure, in_file};
use record::protocol::steering::{BUFFER, EARLY, LATE, LOOSE, MATCH, OUTCOME, PREFER, SYNCHRONOUS};
use serde::Deserialize;

use super::journal::Asked;

/// The first line of a counterexample.
pub const HEADING: &str = "# For pdes-sim verify --replay.";
/// Version 2 has added `outcomes`, `loose` and `early`.
const VERSION: u32 = 2;

/// A rank, a tag, and the number of a wildcard among those. Runs that have matched alike so far agree on it.
pub type Turn = (u32, i32, u32);
/// A rank, and the number of one of its standard sends.
pub type Send = (u32, u32);
/// A rank, and a [gap](record::protocol::steering) between its lines.
pub type Gap = (u32, u32);

/// How the questions of a gap end.
#[derive(Clone)]
pub struct Outcome {
    /// So many fail.
    pub fails: u32,
    /// The next one gets these, if there are any.
    pub positions: Vec<u32>,
    /// That question, as a run has asked it. It only tells whether another run has had this outcome.
    pub of: Option<Asked>,
}

impl Outcome {
    /// More than any gap has, and as many as the recorder can count.
    pub const ALL: u32 = i32::MAX as u32;
}

/// How questions end that have no [`Outcome`].
#[derive(Clone, Copy, Default)]
pub enum Bias {
    /// As MPI has it.
    #[default]
    None,
    /// Polls fail at first.
    Late,
    /// They get this position if they can, or else the next.
    Prefer(u32),
}

#[derive(Clone, Default)]
pub struct Plan {
    /// Standard sends wait for their match, but for the `buffered` ones. Otherwise all are buffered.
    pub is_synchronous: bool,
    pub sources: BTreeMap<Turn, u32>,
    /// Those of the sources that may turn out to be impossible.
    pub guesses: BTreeSet<Turn>,
    pub buffered: BTreeSet<Send>,
    pub outcomes: BTreeMap<Gap, Outcome>,
    pub bias: Bias,
    /// Blocking collectives hold a rank only until its data is there. Otherwise only those after the `early` gaps do.
    pub is_loose: bool,
    pub early: BTreeSet<Gap>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    version: u32,
    synchronous: bool,
    matches: Vec<(u32, i32, u32, u32)>,
    buffered: BTreeSet<Send>,
    #[serde(default)]
    outcomes: Vec<(u32, u32, u32, Vec<u32>)>,
    #[serde(default)]
    loose: bool,
    #[serde(default)]
    early: BTreeSet<Gap>,
}

impl Plan {
    pub fn for_recorder(&self) -> String {
        let mode = self.is_synchronous.then(|| format!("{SYNCHRONOUS}\n"));
        let matches =
            self.sources.iter().map(|((rank, tag, turn), source)| format!("{MATCH} {rank} {tag} {turn} {source}\n"));
        let buffered = self.buffered.iter().map(|(rank, turn)| format!("{BUFFER} {rank} {turn}\n"));
        let outcomes = self.outcomes.iter().map(|((rank, gap), Outcome { fails, positions, .. })| {
            format!("{OUTCOME} {rank} {gap} {fails} {}\n", positions.iter().join(" "))
        });
        let bias = match self.bias {
            Bias::None => None,
            Bias::Late => Some(format!("{LATE}\n")),
            Bias::Prefer(position) => Some(format!("{PREFER} {position}\n")),
        };
        let early = self.early.iter().map(|(rank, gap)| format!("{EARLY} {rank} {gap}\n"));
        chain!(mode, matches, buffered, outcomes, bias, self.is_loose.then(|| format!("{LOOSE}\n")), early).collect()
    }

    pub fn to_toml(&self) -> String {
        let row =
            |(&(rank, tag, turn), &source): (&Turn, &u32)| [rank.into(), tag.into(), turn.into(), i64::from(source)];
        let matches: Vec<_> = self.sources.iter().map(row).collect();
        let [buffered, early] =
            [&self.buffered, &self.early].map(|all| all.iter().map(|it| [it.0, it.1]).collect_vec());
        let outcomes =
            self.outcomes.iter().map(|((rank, gap), it)| format!("[{rank}, {gap}, {}, {:?}]", it.fails, it.positions));
        format!(
            "{HEADING}\n\
             version = {VERSION}\n\
             # Whether a standard send waits for its match.\n\
             synchronous = {}\n\
             # A rank, a tag (-1 for any), which of its wildcards with that tag, and the rank that this takes.\n\
             matches = {matches:?}\n\
             # A rank, and which of its standard sends does not wait all the same.\n\
             buffered = {buffered:?}\n\
             # A rank, the lines that it has recorded, how many polls then fail, and which requests the next call gets.\n\
             outcomes = [{}]\n\
             # Whether every blocking collective holds a rank only until its data is there.\n\
             loose = {}\n\
             # A rank, and the lines that it has recorded before a collective that does so all the same.\n\
             early = {early:?}\n",
            self.is_synchronous,
            outcomes.format(", "),
            self.is_loose
        )
    }

    pub fn read(path: &Path) -> Result<Plan, Failure> {
        let text = fs::read_to_string(path).map_err(in_file(path))?;
        let Stored { version, synchronous, matches, buffered, outcomes, loose, early } =
            toml::from_str(&text).map_err(in_file(path))?;
        let sources: BTreeMap<_, _> =
            matches.iter().map(|&(rank, tag, turn, source)| ((rank, tag, turn), source)).collect();
        let outcome = |(rank, gap, fails, positions): (_, _, u32, _)| {
            ((rank, gap), Outcome { fails: fails.min(Outcome::ALL), positions, of: None })
        };
        let outcomes = outcomes.into_iter().map(outcome).collect();
        match version {
            1..=VERSION if sources.len() < matches.len() => Err(in_file(path)("`matches` has a wildcard twice")),
            1..=VERSION => Ok(Plan {
                is_synchronous: synchronous,
                sources,
                buffered,
                outcomes,
                is_loose: loose,
                early,
                ..Plan::default()
            }),
            _ => Err(in_file(path)(format!("this has version {version}, and only 1 to {VERSION} are known"))),
        }
    }
}
