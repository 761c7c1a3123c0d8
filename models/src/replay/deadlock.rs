//! The report of a deadlock: which ranks wait, and for whom.

use std::collections::BTreeSet;

use network::{Network, Token};
use pdes_core::{Outcome, Processes};
use serde::{Deserialize, Serialize};
use traces::{Pattern, Programs};

use super::{Replay, Scope, State};
use crate::host::is_collective;

/// How many ranks a report names, and how many peers for each.
const RANKS_SHOWN: usize = 12;
const PEERS_SHOWN: usize = 4;

/// An operation that nothing has matched.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Unmatched {
    /// `None` is a wildcard.
    Message { is_send: bool, peer: Option<u32>, tag: Option<u32> },
    /// A lock that is shared has no one `holder`.
    Lock { target: u32, holder: Option<u32> },
}

impl<P: Programs, N: Network> Replay<'_, P, N> {
    /// Every process must call it, and gets the same text.
    pub(super) fn describe_deadlock(
        &self,
        blocked: u64,
        outcome: &Outcome<State>,
        processes: &dyn Processes,
        scope: &Scope,
    ) -> String {
        let unfinished =
            self.ranks_that_must_finish(outcome, scope).into_iter().filter(|rank| rank.finish_time().is_none());
        let mut mine: Vec<_> = unfinished.map(|rank| (rank.id, rank.cursor)).collect();
        mine.sort_unstable();
        let mine = mine.into_iter().take(RANKS_SHOWN).map(|(rank, cursor)| (rank, self.programs.locate(rank, cursor)));
        let mut shown = processes.share(&mine.collect::<Vec<_>>()).concat();
        shown.sort_unstable();
        shown.truncate(RANKS_SHOWN);

        // A send waits at its receiver, which may be in another process.
        let awaited = processes.share(&self.unmatched(&shown.iter().map(|shown| shown.0).collect::<Vec<_>>(), outcome));
        let mut lines = vec![format!("deadlock: {blocked} of {} ranks cannot finish", self.programs.ranks())];
        for (index, (rank, place)) in shown.iter().enumerate() {
            let all: BTreeSet<_> = awaited.iter().flat_map(|part| &part[index]).collect();
            let peers = all.iter().take(PEERS_SHOWN).map(|unmatched| unmatched.describe(*rank, self.programs));
            let peers: Vec<_> = peers.chain((all.len() > PEERS_SHOWN).then(|| "more".to_owned())).collect();
            let peers = if peers.is_empty() { "other ranks".into() } else { peers.join(", and for ") };
            lines.push(format!("{place}: rank {rank} waits for {peers}"));
        }
        lines.extend((blocked > shown.len() as u64).then(|| format!("and {} more", blocked - shown.len() as u64)));
        lines.join("\n  ")
    }

    /// For each of `ranks`, the first few of its operations that this process holds unmatched.
    fn unmatched(&self, ranks: &[u32], outcome: &Outcome<State>) -> Vec<BTreeSet<Unmatched>> {
        let mut by_rank = vec![BTreeSet::new(); ranks.len()];
        let receive = |(rank, Pattern { from, tag })| (rank, Unmatched::Message { is_send: false, peer: from, tag });
        for (host, memory) in self.hosts(outcome) {
            let probes = host.ranks(memory).filter_map(|rank| Some((rank.id, rank.probe(self.programs)?)));
            let sends = host.matcher.messages(memory).filter(|message| message.token != Token::NOBODY);
            let sends = sends.map(|send| {
                (send.from, Unmatched::Message { is_send: true, peer: Some(send.to), tag: Some(send.tag) })
            });
            let locks =
                host.awaited_locks(memory).map(|(rank, target, holder)| (rank, Unmatched::Lock { target, holder }));
            for (rank, unmatched) in probes.chain(host.posted(memory)).map(receive).chain(sends).chain(locks) {
                let Ok(index) = ranks.binary_search(&rank) else { continue };
                by_rank[index].insert(unmatched);
                if by_rank[index].len() > PEERS_SHOWN + 1 {
                    by_rank[index].pop_last();
                }
            }
        }
        by_rank
    }
}

impl Unmatched {
    fn describe(&self, rank: u32, programs: &impl Programs) -> String {
        let (is_send, peer, tag) = match *self {
            Unmatched::Message { is_send, peer, tag } => (is_send, peer, tag),
            Unmatched::Lock { target, holder } => {
                let held = holder.map_or("is held shared".to_owned(), |holder| format!("rank {holder} holds"));
                return format!("the lock of a window of rank {target}, which {held}");
            }
        };
        let peer = peer.map_or("any rank".to_owned(), |peer| format!("rank {peer}"));
        let verb = if is_send { "receive" } else { "send" };
        match tag {
            Some(tag) if is_collective(tag) => format!("{peer} to {verb} in a collective"),
            Some(tag) => format!("{peer} to {verb} with {}", programs.name_tag(rank, tag)),
            None => format!("{peer} to {verb} with any tag"),
        }
    }
}
