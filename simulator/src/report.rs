//! What a simulation found.

use std::collections::BTreeMap;

use models::explain::{Explanation, Queues};
use models::{AlgorithmUse, Energy, Latencies, LinkEnergy, ModelName, NetworkName, StorageUse, Traffic};
use network::packet::Resolution;
use pdes_core::driver::EngineReport;
use pdes_core::time::{self, Time};
use serde::{Deserialize, Serialize};

use crate::StepReport;

/// A simulation's results, and what they came from. Only `engine` depends on the layout of workers.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    /// The titles of the jobs.
    pub application: String,
    /// The platform, as the user named it.
    pub platform: String,
    /// One line on the platform.
    pub description: String,
    /// How its switches are arranged.
    pub arrangement: Arrangement,
    /// The model that was in force.
    pub model: ModelName,
    /// What carried the bytes.
    pub network: NetworkName,
    /// How finely messages were cut, if that was a network of packets.
    pub resolution: Option<Resolution>,
    /// When the last rank ends, in picoseconds.
    pub time: Time,
    /// When the mean rank ends, in seconds. Ranks of background jobs are left out.
    pub mean_end_s: f64,
    /// The ranks of all jobs.
    pub ranks: u32,
    /// The hosts that have ranks.
    pub hosts: u32,
    /// The ranks on the fullest host.
    pub ranks_per_host: u32,
    /// If some host has more ranks than cores, those two numbers for the fullest such host.
    pub ranks_sharing_cores: Option<(u32, u32)>,
    /// Transfers from a rank to a rank.
    pub messages: u64,
    /// Their payload.
    pub bytes: u128,
    /// Messages that were sent and never received.
    pub unreceived: u64,
    /// `("selector", its name)`, then each collective whose algorithm was named.
    pub collectives: Vec<(String, String)>,
    /// What each collective really ran.
    pub algorithms: Vec<AlgorithmUse>,
    /// What the result rests on, as sentences.
    pub assumptions: Vec<String>,
    /// What the trace lacks and the user has waived, as sentences.
    pub waived: Vec<String>,
    /// What the servers and the drives have done, as far as any was used.
    pub storage: Vec<StorageUse>,
    /// The energy of the hosts, if it was counted.
    pub energy: Option<Energy>,
    /// The energy of the links, if it was counted.
    pub link_energy: Option<LinkEnergy>,
    /// The times of each job. It is empty if there is only one.
    pub jobs: Vec<JobTimes>,
    /// How long messages between hosts took, by the job's place in `jobs`, or 0 if it is the only one. An open-loop
    /// job always has an entry. Another needs packets, accounts, and such messages.
    pub latencies: BTreeMap<usize, Latencies>,
    /// Likewise, the load of each open-loop job.
    pub traffic: BTreeMap<usize, Traffic>,
    /// Likewise, the step of each `llm` that is not in the background.
    pub training: BTreeMap<usize, StepReport>,
    /// Where the time went, unless no accounts were kept.
    pub explanation: Option<Explanation>,
    /// A hash of every rank's finish time.
    pub digest: String,
    /// What would make the same run again. Only the first process has it, and only if the details were asked for.
    pub provenance: Option<Provenance>,
    /// What the engine did.
    pub engine: EngineReport,
}

impl Report {
    /// The simulated time.
    pub fn seconds(&self) -> f64 {
        time::to_seconds(self.time)
    }

    /// The load of the job that ends last, if that is open-loop. Its ranks wait for nothing, so the explanation's
    /// critical path and its times of ranks then mean nothing.
    pub fn open_loop(&self) -> Option<&Traffic> {
        let ends = self.jobs.iter().enumerate().filter_map(|(index, job)| Some((index, job.start_s + job.time_s?)));
        self.traffic.get(&ends.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |last| last.0))
    }

    /// A sentence or two on what limits the run, if accounts were kept.
    pub fn verdict(&self) -> Option<String> {
        let of_load = |load: &Traffic| {
            let [offered, accepted] = [load.offered_load, load.accepted_load].map(units::percent);
            format!(
                "The run is open-loop, and has no critical path: it offers a load of {offered}, and {accepted} arrives."
            )
        };
        let of_path = |it: &Explanation| it.verdict() + &it.limit_of_storage(&self.storage).unwrap_or_default();
        self.explanation.as_ref().map(|it| self.open_loop().map_or_else(|| of_path(it), of_load))
    }

    /// The name of the job that has this place in `jobs`, if there are several.
    pub fn name_of_job(&self, job: usize) -> Option<&str> {
        self.jobs.get(job).map(|job| job.name.as_str())
    }

    /// What has waited at switches, if the network has packets and accounts were kept.
    pub fn queues(&self) -> Option<&Queues> {
        self.explanation.as_ref()?.queues.as_ref()
    }
}

/// Enough of a topology to place its switches by their names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrangement {
    /// That of [`topologies::Network::arrangement`], or `other` where links have no named ends.
    pub kind: String,
    /// For a dragonfly, its groups and the routers of each. For a fat-tree, the switches of each level from the leaves
    /// up. For a grid, the size of each axis.
    pub sizes: Vec<u32>,
}

/// One of several jobs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobTimes {
    /// As the user named it.
    pub name: String,
    /// How many run side by side.
    pub copies: u32,
    /// The ranks of each copy.
    pub ranks: u32,
    /// When it starts.
    pub start_s: f64,
    /// From its start to the end of its slowest copy. A job in the background has no times.
    pub time_s: Option<f64>,
    /// The time that this copy takes alone, on the same hosts.
    pub alone_s: Option<f64>,
    /// The largest ratio, over the copies, of a copy's time to its own time alone.
    pub slowdown: Option<f64>,
}

/// The program, its inputs and its parameters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// The version of pdes-sim.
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
    /// A hash of its content, which starts with the name of the hash function.
    pub hash: String,
}
