//! All that is kept of a replay.

use models::Energy;
use models::explain::Explanation;
use serde::{Deserialize, Serialize};

/// A replay's results, and what they came from. Nothing in it depends on the layout of workers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The application, as the user named it.
    pub application: String,
    /// The platform, likewise.
    pub platform: String,
    /// One line on the platform.
    pub description: String,
    /// How its switches are arranged.
    pub shape: Shape,
    /// Of all jobs.
    pub ranks: u32,
    /// Transfers from a rank to a rank.
    pub messages: u64,
    /// Their payload.
    pub bytes: u64,
    /// A hash of every rank's finish time.
    pub digest: String,
    /// If it was counted.
    pub energy: Option<Energy>,
    /// Empty for a lone job.
    pub jobs: Vec<JobTimes>,
    /// What the replay lacks, by the user's leave.
    pub waived: Vec<String>,
    /// What the result rests on, as sentences. Files of the first release have none.
    pub assumptions: Vec<String>,
    /// Where the time went.
    pub explanation: Explanation,
    /// What would make the same run again.
    pub provenance: Provenance,
}

/// Enough of a topology to place its switches by their names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// `dragonfly`, `fat-tree`, `grid`, `flat`, or `other` where links have no named ends.
    pub kind: String,
    /// The groups and the routers of each; the switches of each level from the leaves up; the size of each axis.
    pub sizes: Vec<u32>,
}

/// One of several jobs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobTimes {
    /// As the user named it.
    pub name: String,
    /// How many run side by side.
    pub copies: u32,
    /// Of each copy.
    pub ranks: u32,
    /// When it starts.
    pub start_s: f64,
    /// From its start to the end of its slowest copy. A job in the background has no times.
    pub time_s: Option<f64>,
    /// Of that copy, alone on the same hosts.
    pub alone_s: Option<f64>,
    /// The largest ratio, over the copies, of a copy's time to its own time alone.
    pub slowdown: Option<f64>,
}

/// The program, its inputs and its parameters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// Of pdes-sim.
    pub version: String,
    /// Every input.
    pub inputs: Vec<Input>,
    /// Every parameter and option that can change the result, as name, value and unit.
    pub parameters: Vec<[String; 3]>,
}

/// A trace, a workload, a platform, a host file or a file of jobs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// Which of those it is.
    pub role: String,
    /// As the user named it.
    pub name: String,
    /// Of its content, with the name of the hash function.
    pub hash: String,
}
