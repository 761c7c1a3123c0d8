//! Which files the new ranks use, and where in them.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::recorded::{Place, Recorded};
use crate::{Error, FileAccess, Op, Programs};

/// A file that all ranks use.
#[derive(Debug)]
struct Shared {
    /// The bytes from the part of one rank to that of the next.
    stride: i64,
    /// The offsets that are the same on all ranks, such as that of a header.
    common: BTreeSet<u64>,
}

#[derive(Debug)]
pub struct Files {
    /// Any other file belongs to one rank.
    shared: FxHashMap<u64, Shared>,
    /// By which a rank's part of each file grows.
    factor: f64,
}

impl Files {
    pub fn of(recorded: &Recorded, factor: f64) -> Result<Files, Error> {
        let ranks = recorded.trace.ranks();
        let accesses = |rank| {
            recorded
                .trace
                .ops(rank)
                .filter_map(|(op, cursor)| if let Op::File(it, _) = op { Some((it, cursor)) } else { None })
        };
        // For each file, its first use, its last user and the number of its users.
        let mut uses = BTreeMap::new();
        for rank in 0..ranks {
            for (access, cursor) in accesses(rank) {
                let (_, last, users) = uses.entry(access.file).or_insert((Place { rank, cursor }, rank, 1));
                *users += u32::from(std::mem::replace(last, rank) != rank);
            }
        }
        if let Some(&(first, _, users)) = uses.values().filter(|it| it.2 > 1 && it.2 < ranks).min() {
            return Err(recorded.misfit(first, format_args!("which {users} ranks share: neither one nor all")));
        }
        // The root often writes a header too, so the parts of two other ranks are compared.
        let (near, far) = (u32::from(ranks > 2), ranks - 1);
        let [near_parts, far_parts] = [near, far].map(|rank| {
            let mut parts = FxHashMap::<u64, Vec<u64>>::default();
            accesses(rank)
                .filter(|it| it.0.bytes > 0)
                .for_each(|(it, _)| parts.entry(it.file).or_default().push(it.offset));
            parts
        });
        let shared = uses.iter().filter(|(_, usage)| usage.2 > 1).map(|(&file, _)| {
            let [ours, theirs] =
                [&near_parts, &far_parts].map(|it| BTreeSet::from_iter(it.get(&file).into_iter().flatten().copied()));
            let distance = ours.difference(&theirs).next().zip(theirs.difference(&ours).next());
            let stride =
                distance.map_or(0, |(&ours, &theirs)| theirs.wrapping_sub(ours) as i64 / i64::from(far - near));
            (file, Shared { stride, common: &ours & &theirs })
        });
        Ok(Files { shared: shared.collect(), factor })
    }

    /// What `rank` does in place of an `access` of the recorded rank `template`.
    pub fn moved(&self, access: FileAccess, template: u32, rank: u32) -> FileAccess {
        let (file, stride) = match self.shared.get(&access.file) {
            None => (FxBuildHasher.hash_one((access.file, rank)), 0),
            Some(shared) if access.bytes == 0 || shared.common.contains(&access.offset) => return access,
            Some(shared) => (access.file, shared.stride),
        };
        let offset = i128::from(access.offset) + i128::from(stride) * (i128::from(rank) - i128::from(template));
        let scaled = |bytes: f64| (bytes * self.factor).round() as u64;
        let bytes = scaled(access.bytes as f64).max(access.bytes.min(1));
        FileAccess { file, offset: scaled(offset.abs() as f64).min(u64::MAX - bytes), bytes, ..access }
    }
}
