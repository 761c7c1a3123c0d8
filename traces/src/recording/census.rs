//! What all processes learn of the drafts.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::draft::{Draft, Identity};
use super::folder::Folder;
use super::timing::Timing;
use crate::trace::Sources;
use crate::{Error, Outline, Unmodelled};

/// A rank and a line of its file.
type Place = (u32, u64);

/// Of consecutive ranks. They are added in order, so the first place that is noted is the lowest.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Census {
    pub loads: Vec<u64>,
    pub communicators: BTreeMap<Identity, Usage>,
    unmodelled: BTreeMap<String, (u64, Place)>,
    cut_at: Option<Place>,
    timing: Timing,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Usage {
    declared_at: Place,
    /// The most that any member calls.
    pub collectives: u64,
    /// Empty for the world.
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
            cut_at: draft.is_cut.then_some((draft.rank, draft.last_line)),
            timing: Timing::of(&draft.clues),
        });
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
    }

    /// The communicators that list a rank twice. This is asked once for each, not once for each member.
    pub fn flaws(&self, folder: &Folder) -> impl Iterator<Item = (Place, Error)> {
        self.communicators.iter().filter(|(identity, _)| identity.nth == 1).filter_map(|(identity, usage)| {
            let (cause, (rank, line)) =
                (format!("rank {} is listed twice", identity.members.repeated()?), usage.declared_at);
            Some(((rank, line), Error::at(folder.name(rank), line, cause)))
        })
    }

    pub fn outline(&self, folder: &Folder, groups: Vec<Vec<u32>>) -> Outline {
        let name = |(rank, line): Place| format!("{}:{line}", folder.name(rank));
        let unmodelled = self.unmodelled.iter();
        Outline {
            groups,
            own_tags: BTreeMap::new(),
            unmodelled: unmodelled
                .map(|(it, &(calls, at))| (it.clone(), Unmodelled { calls, first: name(at) }))
                .collect(),
            cut_at: self.cut_at.map(name),
            core_speed: Some(folder.header.core_speed),
            caveats: self.timing.caveats(folder.header),
            oversubscribed: (self.timing.oversubscription(folder.header))
                .map(|proof| format!("{}: {proof}", folder.trace_name())),
        }
    }
}
