//! The few hosts and links that are busy for much longer than their like. Others are likely to wait for them.

use itertools::Itertools;
use pdes_core::time::to_seconds;
use serde::{Deserialize, Serialize};

use super::{BUSIEST_LINKS, Explanation, LinkUse};

/// So many hosts, or cables of one class, can stand out together. More are the rule and no exception.
pub const MOST_OUTLIERS: usize = 3;
/// A host stands out if it computes so many times as long as the rest, and a link if it is busy so many times as long.
const FACTORS: [f64; 2] = [1.1, 1.25];
/// Of the simulated time. A smaller excess explains nothing.
const LEAST_EXCESS: f64 = 0.02;

/// The rank of a host that computes most.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BusyHost {
    /// The host's.
    pub name: String,
    /// That rank.
    pub rank: u32,
    /// For how long it computes.
    pub seconds: f64,
}

/// A host or a link. The names are those of the JSON report.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Outlier {
    /// As faults name it.
    pub name: String,
    /// `host`, or the class of the link.
    pub class: String,
    /// Of a host, the one that computes most.
    pub rank: Option<u32>,
    /// For how long it computes or carries bytes.
    pub busy_s: f64,
    /// The same for the others of its class: at most, if that is known, and else in the mean.
    pub others_s: f64,
}

impl Explanation {
    /// The largest excess first.
    pub fn outliers(&self) -> Vec<Outlier> {
        let (time, hosts) = (to_seconds(self.time), &self.findings.busiest_hosts);
        let of_host = |host: &BusyHost| {
            let (name, others_s) = (host.name.clone(), hosts.last().map_or(0.0, |last| last.seconds));
            Outlier { name, class: "host".into(), rank: Some(host.rank), busy_s: host.seconds, others_s }
        };
        // The two directions of a cable count once.
        let cable = |link: &&LinkUse| (link.ends.iter().sorted().cloned().collect_vec(), link.cable);
        let listed = &self.links[..self.links.len().min(BUSIEST_LINKS)];
        let cables = listed.iter().unique_by(cable).collect_vec();
        let unlisted = listed.get(BUSIEST_LINKS - 1).map_or(0.0, |last| last.utilisation);
        let of_link = |link: &&LinkUse| {
            let class = &self.classes[link.class as usize];
            let next = cables.iter().filter(|other| other.class == link.class).nth(MOST_OUTLIERS);
            let others =
                next.map_or(unlisted.min(class.peak_utilisation), |next| next.utilisation).max(class.mean_utilisation);
            let (busy_s, others_s) = (link.utilisation * time, others * time);
            Outlier { name: link.name(), class: class.name.clone(), rank: None, busy_s, others_s }
        };
        let has_peers = |link: &&&LinkUse| self.classes[link.class as usize].links_used > 2 * MOST_OUTLIERS as u64;
        let excess = |it: &Outlier| it.busy_s - it.others_s;
        let stands_out = |it: &Outlier| {
            it.busy_s > FACTORS[usize::from(it.rank.is_none())] * it.others_s && excess(it) > LEAST_EXCESS * time
        };
        let all = hosts.iter().map(of_host).chain(cables.iter().filter(has_peers).map(of_link)).filter(stands_out);
        all.sorted_by(|a, b| excess(b).total_cmp(&excess(a))).take(MOST_OUTLIERS).collect()
    }
}
