//! Turns the peers of recorded operations into offsets, which hold at any place in a grid of any size.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;

use super::contacts::Contacts;
use super::fans::Fans;
use super::grid::{Grid, OFFSETS, Offset, SideSet};
use super::recorded::{Place, Recorded};
use crate::{Error, Op, Pattern, Programs};

/// The number that stands for a peer is an [`Offset`], or this plus a rank. The latter is for fans.
pub const ABSOLUTE: u32 = OFFSETS;

/// The peer of an operation and its tag, if it has them.
#[inline(always)]
pub fn peer_and_tag<'a>(op: &'a mut Op) -> (Option<&'a mut u32>, Option<&'a mut u32>) {
    match op {
        Op::Send { to, tag, .. } => (Some(to), Some(tag)),
        Op::Recv { pattern: Pattern { from, tag }, .. } | Op::Probe(Pattern { from, tag }) => {
            (from.as_mut(), tag.as_mut())
        }
        Op::Remote(remote, _) => (Some(&mut remote.target), None),
        _ => (None, None),
    }
}

pub struct Peers {
    pub contacts: Contacts,
    pub fans: Fans,
    /// Whether the tags of each pair of ranks are numbered from 0. That is needed if they differ from pair to pair, as
    /// when they hold a rank or belong to the communicator of a row.
    pub renumbers_tags: bool,
    /// The periodic sides of 2. There one rank is both neighbours, so its messages are taken to go each way in turn.
    pub doubled: SideSet,
    /// Where the messages of each origin, target and tag along those sides go.
    turns: FxHashMap<(u32, u32, u32), Vec<Offset>>,
}

impl Peers {
    pub fn new(recorded: &Recorded, grid: &Grid, contacts: Contacts, fans: Fans) -> Peers {
        let mut usual = BTreeMap::new();
        let mut pairs = contacts.pairs.iter().map(|(&(from, to), contact)| (grid.offset(from, to), &contact.tags));
        let tags_differ = pairs.any(|(offset, tags)| *usual.entry(offset).or_insert(tags) != tags);
        let doubled = grid.sides_where(|side| side.is_periodic && side.length == 2 && side.reach > 0);
        let renumbers_tags = (tags_differ || doubled != 0) && !recorded.has_wildcards;
        let mut peers = Peers { contacts, fans, renumbers_tags, doubled, turns: FxHashMap::default() };
        for rank in (0..grid.ranks()).filter(|_| doubled != 0) {
            let (mut marks, mut counts) = (peers.fans.marks(rank), FxHashMap::default());
            for (op, _) in recorded.trace.ops(rank).filter(|(op, _)| marks.tag_of(op).is_none()) {
                if let Op::Send { to, tag, .. } = op {
                    let offset = peers.next_turn(grid, (rank, to), &mut counts);
                    peers.turns.entry((rank, to, tag)).or_default().push(offset);
                }
            }
        }
        peers
    }

    /// Where the next message of a pair goes. `counts` has the number of earlier ones for each target.
    fn next_turn(&self, grid: &Grid, (from, to): (u32, u32), counts: &mut FxHashMap<u32, u32>) -> Offset {
        let offset = grid.offset(from, to).expect("the grid fits all pairs");
        let sides = offset.sides() & self.doubled;
        let downwards: SideSet = (0..).zip(offset.steps()).map(|(at, step)| u8::from(step < 0) << at).sum();
        let count = counts.entry(to).or_default();
        *count += 1;
        let mut turns = (0..=sides).filter(|subset| subset & !sides == 0);
        let turn = turns.nth(*count as usize % (1 << sides.count_ones())).expect("there are so many subsets");
        offset.mirrored((downwards & sides) ^ turn)
    }

    /// Gives `take` each operation of `rank` with its cursor, once its peer and tag are replaced.
    pub fn translate<'a>(
        &self,
        (recorded, grid): (&'a Recorded, &Grid),
        rank: u32,
        mut take: impl FnMut(Op<'a>, u64),
    ) -> Result<(), Error> {
        let (mut marks, mut sent, mut accessed) = (self.fans.marks(rank), FxHashMap::default(), FxHashMap::default());
        let mut awaited = FxHashMap::<(u32, u32), VecDeque<Offset>>::default();
        for (mut op, cursor) in recorded.trace.ops(rank) {
            let (fan_tag, original) = (marks.tag_of(&op), op);
            match (peer_and_tag(&mut op), fan_tag) {
                ((Some(peer), Some(tag)), Some(fan_tag)) => (*peer, *tag) = (ABSOLUTE + *peer, fan_tag),
                ((Some(peer), tag), _) => {
                    let (pair, offset) = match original {
                        Op::Send { .. } => ((rank, *peer), Some(self.next_turn(grid, (rank, *peer), &mut sent))),
                        Op::Remote(..) => ((rank, *peer), Some(self.next_turn(grid, (rank, *peer), &mut accessed))),
                        _ if self.doubled == 0 => ((*peer, rank), grid.offset(*peer, rank).map(Offset::opposite)),
                        _ => {
                            let turns = |&(from, tag): &(u32, u32)| self.turns.get(&(from, rank, tag)).cloned();
                            let queue = tag.as_ref().map(|tag| {
                                awaited
                                    .entry((*peer, **tag))
                                    .or_insert_with_key(|it| turns(it).unwrap_or_default().into())
                            });
                            let is_probe = matches!(original, Op::Probe(_));
                            let next = queue.and_then(|it| if is_probe { it.front().copied() } else { it.pop_front() });
                            ((*peer, rank), next.map(Offset::opposite))
                        }
                    };
                    let unsent = || recorded.misfit(Place { rank, cursor }, "which sends no such message");
                    let contact = self.contacts.pairs.get(&pair).ok_or_else(unsent)?;
                    *peer = offset.ok_or_else(unsent)?.0;
                    if let Some(tag) = tag.filter(|_| self.renumbers_tags) {
                        *tag = *contact.tags.get(tag).ok_or_else(unsent)?;
                    }
                }
                _ => {}
            }
            take(op, cursor);
        }
        Ok(())
    }
}
