//! Who talks to whom in the recorded run.

use std::collections::BTreeMap;

use super::fans::Fans;
use super::grid::MOST_REACH;
use super::recorded::{Place, Recorded};
use crate::{Error, Op, Programs};

/// A rank with more peers than a stencil of three dimensions can have follows no grid.
const MOST_PEERS: usize = (2 * MOST_REACH as usize + 1).pow(3);

/// What one rank sends to another, or accesses there.
pub struct Contact {
    pub first: Place,
    pub count: u64,
    pub bytes: u128,
    /// The tags, each with its number in the order of their first use.
    pub tags: BTreeMap<u32, u32>,
}

pub struct Contacts {
    /// By origin and target. The messages of fans are left out.
    pub pairs: BTreeMap<(u32, u32), Contact>,
    /// The first collective on each group other than the world.
    pub groups: BTreeMap<u32, Place>,
}

impl Contacts {
    pub fn of(recorded: &Recorded, fans: &Fans) -> Result<Contacts, Error> {
        let (mut pairs, mut groups) = (BTreeMap::new(), BTreeMap::new());
        for rank in 0..recorded.trace.ranks() {
            let (mut marks, earlier) = (fans.marks(rank), pairs.len());
            for (op, cursor) in recorded.trace.ops(rank) {
                let first = Place { rank, cursor };
                let (peer, tag, bytes) = match op {
                    _ if marks.tag_of(&op).is_some() => continue,
                    Op::Send { to, tag, bytes, .. } => (to, Some(tag), bytes),
                    Op::Remote(remote, _) => (remote.target, None, remote.out.saturating_add(remote.back)),
                    Op::Collective(call, _) if call.on.group > 0 => {
                        groups.entry(call.on.group).or_insert(first);
                        continue;
                    }
                    _ => continue,
                };
                let new = Contact { first, count: 0, bytes: 0, tags: BTreeMap::new() };
                let Contact { count, bytes: total, tags, .. } = pairs.entry((rank, peer)).or_insert(new);
                let next = tags.len() as u32;
                (*count, *total) = (*count + 1, *total + u128::from(bytes));
                tag.map(|tag| tags.entry(tag).or_insert(next));
                if pairs.len() - earlier > MOST_PEERS {
                    return Err(recorded.misfit(first, format_args!("but it has {MOST_PEERS} other peers already")));
                }
            }
        }
        Ok(Contacts { pairs, groups })
    }
}
