//! All that is kept of a replay.

use models::Energy;
use models::explain::Explanation;
use serde::{Deserialize, Serialize};
pub use simulator::{Arrangement as Shape, Input, JobTimes, Provenance};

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
