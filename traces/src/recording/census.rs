//! The totals of all ranks' drafts, which every process learns.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::draft::{Draft, Grids, Identity};
use super::folder::Folder;
use super::timing::Timing;
use crate::trace::Sources;
use crate::{Error, Outline, Unmodelled};

/// A rank and a line of its file.
type Place = (u32, u64);

/// The totals of consecutive ranks. The ranks are added in order, so the first place that is noted is the lowest.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Census {
    pub loads: Vec<u64>,
    pub communicators: BTreeMap<Identity, Usage>,
    unmodelled: BTreeMap<String, (u64, Place)>,
    cut_at: Option<Place>,
    timing: Timing,
    caveats: BTreeSet<String>,
    grids: Grids,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Usage {
    declared_at: Place,
    /// The largest number of collectives that any member calls on it.
    pub collectives: u64,
    /// The tags that messages use on it. It is empty for the world, whose tags are not renumbered.
    pub tags: BTreeSet<u32>,
}

impl Census {
    pub fn add(&mut self, draft: &Draft) {
        let mut tags = vec![BTreeSet::new(); draft.communicators.len()];
        draft.channels.iter().for_each(|&(communicator, tag)| _ = tags[communicator as usize].insert(tag));
        let communicators = draft.communicators.iter().zip(tags).map(|(it, tags)| {
            (it.identity.clone(), Usage { declared_at: (draft.rank, it.line), collectives: it.collectives, tags })
        });
        let unmodelled = draft.unmodelled.iter();
        self.append(Census {
            loads: vec![draft.load],
            communicators: communicators.collect(),
            unmodelled: unmodelled.map(|(name, &(calls, line))| (name.clone(), (calls, (draft.rank, line)))).collect(),
            cut_at: draft.is_cut.then_some(draft.end()),
            timing: Timing::of(&draft.timing),
            grids: draft.grids.clone(),
            ..Census::default()
        });
    }

    /// Adds those of the ranks that this process has translated.
    pub fn add_caveats(&mut self, folder: &Folder) {
        self.caveats.extend(folder.translation.iter().flat_map(|translation| translation.caveats()));
    }

    pub fn append(&mut self, later: Census) {
        self.loads.extend(later.loads);
        for (identity, usage) in later.communicators {
            let all = self.communicators.entry(identity).or_insert(Usage { tags: BTreeSet::new(), ..usage });
            all.collectives = all.collectives.max(usage.collectives);
            all.tags.extend(usage.tags);
        }
        for (name, (calls, first)) in later.unmodelled {
            self.unmodelled.entry(name).or_insert((0, first)).0 += calls;
        }
        self.cut_at = self.cut_at.or(later.cut_at);
        self.timing.append(later.timing);
        self.caveats.extend(later.caveats);
        later.grids.0.into_iter().for_each(|grid| self.grids.add(grid));
    }

    /// The communicators that list a rank twice. This is asked once for each, not once for each member.
    pub fn flaws(&self, folder: &Folder) -> impl Iterator<Item = (Place, Error)> {
        self.communicators.iter().filter(|(identity, _)| identity.nth == 1).filter_map(|(identity, usage)| {
            let cause = format!("rank {} is listed twice", identity.members.repeated()?);
            Some((usage.declared_at, Error::in_file(folder.place(usage.declared_at), cause)))
        })
    }

    /// The outline, except for the groups and tags, which come from the numbering.
    pub fn outline(&self, folder: &Folder) -> Outline {
        let unmodelled = self.unmodelled.iter();
        let unmodelled =
            unmodelled.map(|(name, &(calls, at))| (name.clone(), Unmodelled { calls, first: folder.place(at) }));
        let proof = self.timing.oversubscription(folder.header);
        Outline {
            unmodelled: unmodelled.collect(),
            cut_at: self.cut_at.map(|at| folder.place(at)),
            core_speed: Some(folder.header.core_speed),
            caveats: self.timing.caveats(folder.header).into_iter().chain(self.caveats.iter().cloned()).collect(),
            oversubscribed: proof.map(|proof| format!("{}: {proof}", folder.trace_name())),
            grids: self.grids.0.clone(),
            ..Outline::default()
        }
    }
}
