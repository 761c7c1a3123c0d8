//! One sentence on what limits a run.

use pdes_core::time;

use super::{Call, Cause, Explanation, Findings, LinkUse, RankAccount, Seconds, Split};
use crate::{StorageUse, Tier};

/// If the mean rank computes this much less than the critical path does, faster cores are not the only cure.
const IDLE: f64 = 0.15;

impl LinkUse {
    /// Such as `router-0-3 > router-3-0`, with the cable's number if that is not 0.
    pub fn name(&self) -> String {
        let [from, to] = &self.ends;
        let ends = if to.is_empty() { from.clone() } else { format!("{from} > {to}") };
        if self.cable == 0 { ends } else { format!("{ends} #{}", self.cable) }
    }
}

impl Split {
    /// The cause that takes most time once the job has started. A tie goes to the first in [`Cause::ALL`].
    pub fn leading_cause(&self) -> Cause {
        let causes = Cause::ALL.into_iter().filter(|&cause| cause != Cause::BeforeStart);
        causes.rev().max_by_key(|&cause| self[cause]).unwrap_or(Cause::Compute)
    }
}

impl Findings {
    /// Derives the findings from the accounts of all ranks, for a stored result that has none.
    pub fn of_accounts(critical_path: &Split, calls: &[(String, Seconds)], ranks: &[RankAccount]) -> Findings {
        let computed = || ranks.iter().map(|rank| time::to_seconds(rank.split[Cause::Compute]));
        let mean = computed().sum::<f64>() / ranks.len().max(1) as f64;
        Findings::of_ranks(critical_path, calls, [mean, computed().fold(0.0, f64::max)])
    }

    /// The findings for some ranks, from their times by call and their mean and longest seconds of computing.
    pub(crate) fn of_ranks(critical_path: &Split, calls: &[(String, Seconds)], [mean, most]: [f64; 2]) -> Findings {
        let of_cause = |call: &(String, Seconds)| call.1[critical_path.leading_cause() as usize];
        let call =
            calls.iter().rev().filter(|call| of_cause(call) > 0.0).max_by(|a, b| of_cause(a).total_cmp(&of_cause(b)));
        let call = call.map(|(name, _)| name.clone());
        Findings { call, mean_computing: mean, most_computing: most, ..Findings::default() }
    }
}

impl Explanation {
    /// What takes most of the critical path, from the start of its job on.
    pub fn verdict(&self) -> String {
        let (path, Findings { window, link, call, .. }) = (&self.critical_path, &self.findings);
        let (cause, length) = (path.leading_cause(), self.time.saturating_sub(path[Cause::BeforeStart]));
        if length == 0 {
            return "The run takes no time.".into();
        }
        let share_of = |time: u64| format!("{:.0}% of the critical path", time as f64 / length as f64 * 100.0);
        let share = share_of(path[cause]);
        let in_call = call.as_ref().map_or(String::new(), |call| format!(", mostly in {call}"));
        match cause {
            Cause::Compute | Cause::LatePeer | Cause::BeforeStart => self.verdict_on_computing(&share),
            Cause::Sleep => {
                format!("Sleep and blocked time limit the run: {share}, which faster cores or links do not shorten.")
            }
            Cause::Storage => format!("Storage limits the run: {share}{in_call}."),
            Cause::Latency => format!("Latency limits the run: {share}{in_call}."),
            Cause::Transfer if *window > path[cause] / 2 => format!(
                "The window limits the run: {}{in_call}. A message moves one window of bytes in a round trip, so \
                 more bandwidth does not help; raise the model's `window` (SimGrid's network/TCP-gamma).",
                share_of(*window)
            ),
            Cause::Transfer => format!("The bandwidth of single messages limits the run: {share}{in_call}."),
            Cause::Contention => {
                let at = link.as_ref().map_or(String::new(), |[name, class]| format!("; it waits at {name} ({class})"));
                format!("Contention limits the run: {share}{in_call}{at}.")
            }
        }
    }

    /// If storage limits the run, a sentence with a space before it on what limits the storage: whichever of a device,
    /// its metadata and a link is busy for longest.
    pub fn limit_of_storage(&self, storage: &[StorageUse]) -> Option<String> {
        let waited = time::to_seconds(self.critical_path[Cause::Storage]);
        let is_in_metadata = self.findings.call.as_deref() == Some(Call::METADATA.name());
        let of_tier = |used: &StorageUse| match is_in_metadata {
            true => (
                used.peak_metadata_s,
                format!("the rate of metadata operations: the busiest of the {}", used.tier.name()),
            ),
            false => (used.peak_busy_s, format!("the bandwidth of the {}: the busiest", used.tier.name())),
        };
        let crosses_links = !is_in_metadata && storage.iter().any(|used| used.tier == Tier::Servers);
        let of_link = |link: &LinkUse| {
            let class = &self.classes[link.class as usize].name;
            (link.utilisation * time::to_seconds(self.time), format!("the network: {} ({class})", link.name()))
        };
        let candidates =
            self.links.first().filter(|_| crosses_links).map(of_link).into_iter().chain(storage.iter().map(of_tier));
        let (busy, what) = candidates.max_by(|a, b| a.0.total_cmp(&b.0))?;
        (self.critical_path.leading_cause() == Cause::Storage).then(|| match busy < waited / 2.0 {
            true => " Its limit is latency, or too few requests at once: nothing is busy for half that time.".into(),
            false => format!(" Its limit is {what} is busy for {}.", units::duration(busy)),
        })
    }

    /// The path computes more than the mean rank for two reasons: some rank computes more than the mean, and the path
    /// runs through the computing of several ranks in turn. The larger of the two is blamed.
    fn verdict_on_computing(&self, share: &str) -> String {
        let on_path = time::to_seconds(self.critical_path[Cause::Compute]);
        let (mean, most) = (self.findings.mean_computing, self.findings.most_computing.min(on_path));
        if most == 0.0 || mean >= (1.0 - IDLE) * on_path {
            format!("Computation limits the run: {share}.")
        } else if most - mean >= on_path - most {
            format!(
                "Uneven computation limits the run: {share} is computing, and the mean rank computes {:.0}% less \
                 than the busiest.",
                (1.0 - mean / self.findings.most_computing) * 100.0
            )
        } else {
            format!(
                "A chain of dependencies limits the run: {share} is computing, but no rank computes more than {:.0}% \
                 of that. The ranks wait for one another in turn: in a pipeline, or because the slowest rank \
                 changes from step to step.",
                most / on_path * 100.0
            )
        }
    }
}
