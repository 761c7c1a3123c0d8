//! A collective as one line of plain TiT, or as the messages of its algorithm.

use std::collections::HashMap;
use std::io;

use models::collectives::{self, Algorithms, Transfer};
use topologies::Mapping;
use traces::{Collective, CollectiveKind as Kind, Sizes};

use super::changes::Change;
use super::inventory::{Channel, Side, Tag};
use super::rank::{BYTE, Ending, LARGEST_SIZE, Posted, Rank};

/// The size and SimGrid's code of a datatype.
const DATATYPES: [(u64, u32); 6] = [(1, BYTE), (2, 3), (4, 1), (8, 0), (16, 14), (32, 27)];

pub struct Lowering<'a> {
    algorithms: Algorithms,
    groups: &'a [Vec<u32>],
    /// The hosts of the ranks of the world, and then of those of each group.
    mappings: Vec<Mapping>,
}

impl<'a> Lowering<'a> {
    /// Consecutive ranks share a host, which matters to algorithms of two levels.
    pub fn new(algorithms: Algorithms, ranks: u32, groups: &'a [Vec<u32>], per_host: u32) -> Self {
        let world: Vec<_> = (0..ranks).collect();
        let mapping = |ranks: &Vec<u32>| Mapping::from_hosts(ranks.iter().map(|rank| rank / per_host).collect());
        Self { algorithms, groups, mappings: [&world].into_iter().chain(groups).map(mapping).collect() }
    }

    /// Writes `call`. If it is non-blocking, returns the sends and receives that its wait must wait for.
    pub fn write(&self, rank: &mut Rank, call: &Collective, ending: Ending) -> io::Result<Vec<Posted>> {
        let (members, inventory) = (self.mappings[call.on.group as usize].ranks(), rank.export.inventory);
        if inventory.lacks_callers(call.on, members) {
            rank.note(Change::Unmatched);
            return Ok(Vec::new());
        }
        // A wildcard tag would take the messages of a collective for its own.
        if call.on.group == 0 && (ending == Ending::Blocks || inventory.has_wildcard_tags) {
            if ending != Ending::Blocks {
                rank.note(Change::BlockedCollective);
            }
            return write_line(rank, call, members).map(|()| Vec::new());
        }
        rank.note(if ending == Ending::Blocks { Change::GroupCollective } else { Change::BackgroundCollective });
        let posted = self.write_messages(rank, call, ending)?;
        if call.flops > 0.0 {
            rank.line(format_args!("compute {}", call.flops))?;
        }
        Ok(posted)
    }

    /// A non-blocking collective waits for nothing between its phases, since blocking there could invent a deadlock.
    fn write_messages(&self, rank: &mut Rank, call: &Collective, ending: Ending) -> io::Result<Vec<Posted>> {
        let group = call.on.group.checked_sub(1).map(|index| &self.groups[index as usize]);
        let (mapping, member) = (&self.mappings[call.on.group as usize], group.map_or(rank.me, |_| call.on.member));
        let rank_of = |member: u32| group.map_or(member, |group| group[member as usize]);
        let (me, tag, blocks) = (rank.me, Tag::Collective(call.on.serial), ending == Ending::Blocks);
        let (mut transfers, mut posted, mut ahead) = (Vec::new(), Vec::new(), HashMap::new());
        for phase in 0.. {
            if collectives::phase(&self.algorithms, call, mapping, member, phase, &mut transfers).is_none() {
                break;
            }
            let ending = match transfers[..] {
                _ if !blocks => ending,
                [Transfer::Send { blocking: true, .. } | Transfer::Recv { .. }] => Ending::Blocks,
                _ => Ending::Awaited,
            };
            for transfer in transfers.drain(..) {
                let post = match transfer {
                    Transfer::Send { to, bytes, .. } | Transfer::SendAhead { to, bytes, .. } => {
                        rank.post(Side::Send, Channel::between(me, rank_of(to), tag), bytes, ending)?
                    }
                    Transfer::Recv { from, bytes } | Transfer::RecvAhead { from, bytes, .. } => {
                        rank.post(Side::Receive, Channel::between(rank_of(from), me, tag), bytes, ending)?
                    }
                    Transfer::WaitFor { ticket } => ahead.remove(&ticket),
                    Transfer::Pause { .. } | Transfer::Signal { .. } | Transfer::AwaitSignal { .. } => None,
                };
                match transfer {
                    Transfer::SendAhead { ticket, .. } | Transfer::RecvAhead { ticket, .. } => {
                        ahead.extend(post.map(|post| (ticket, post)));
                    }
                    _ => posted.extend(post),
                }
            }
            if blocks {
                rank.due.append(&mut posted);
            }
        }
        Ok(posted)
    }
}

fn write_line(rank: &mut Rank, call: &Collective, ranks: u32) -> io::Result<()> {
    let Collective { kind, root, send, recv, flops, .. } = *call;
    let all = |sizes: Sizes<'_>| (0..ranks).map(|rank| sizes.of(rank)).collect::<Vec<_>>();
    let total = |sizes| all(sizes).into_iter().fold(0, u64::saturating_add);
    let is_whole = |sizes, size| match sizes {
        Sizes::Same(bytes) => bytes % size == 0,
        Sizes::ByRank(list) => list.iter().all(|bytes| bytes % size == 0),
    };
    // Algorithms count a vector's elements, and never split one.
    let datatype = DATATYPES.into_iter().find(|&(size, _)| size == u64::from(call.element) && is_whole(recv, size));
    let (size, code) = datatype.unwrap_or((1, BYTE));
    let list =
        |sizes, size: u64| all(sizes).iter().map(|bytes| (bytes / size).to_string()).collect::<Vec<_>>().join(" ");
    let (given, taken) = (send.of(rank.me), recv.of(rank.me));
    // Away from the root one of the two means nothing, and SimGrid's algorithms may still look at it.
    let block = if kind == Kind::Scatter { taken } else { given };
    let arguments = match kind {
        Kind::Barrier => String::new(),
        Kind::Bcast => format!(" {} {root} {code}", given / size),
        Kind::Reduce => format!(" {} {flops} {root} {code}", given / size),
        Kind::Allreduce | Kind::Scan | Kind::Exscan => format!(" {} {flops} {code}", given / size),
        Kind::Gather | Kind::Scatter => format!(" {block} {block} {root} {BYTE} {BYTE}"),
        Kind::Allgather | Kind::Alltoall => format!(" {given} {taken} {BYTE} {BYTE}"),
        Kind::Gatherv => format!(" {given} {} {root} {BYTE} {BYTE}", list(recv, 1)),
        Kind::Scatterv => format!(" {} {taken} {root} {BYTE} {BYTE}", list(send, 1)),
        // With few ranks, types would pass for displacements. The default type is a byte.
        Kind::Allgatherv => format!(" {given} {}", list(recv, 1)),
        Kind::Alltoallv => {
            format!(" {} {} {} {} {BYTE} {BYTE}", total(send), list(send, 1), total(recv), list(recv, 1))
        }
        Kind::ReduceScatter => format!(" {} {flops} {code}", list(recv, size)),
    };
    if datatype.is_none() && matches!(kind, Kind::Reduce | Kind::Allreduce | Kind::ReduceScatter) {
        rank.note(Change::Element);
    }
    if given.max(taken) > LARGEST_SIZE {
        rank.note(Change::Huge);
    }
    rank.line(format_args!("{}{arguments}", kind.name()))
}
