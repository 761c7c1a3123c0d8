//! Decides what the source -333 of an `irecv` means: the tracer writes it for any source and for the null peer.
//!
//! If the messages sent to a rank exceed its other receives by as many as there are such `irecv`s, they are
//! wildcards. If no message is left over, they are null. Messages are counted by tag where possible.

use std::collections::BTreeMap;

use pdes_core::Processes;
use rustc_hash::FxHashMap;

use super::action::{ANY_TAG, Action, Peer};
use super::script::{Script, Summary};
use crate::error::{Cause, cause};

/// A receiving rank, and a tag or [`ANY_TAG`].
type Mailbox = (u32, u32);

/// Some receives from -333, and the messages that no other receive accounts for.
#[derive(Clone, Copy, Debug, Default)]
struct Balance {
    receives: i64,
    spare_messages: i64,
}

/// The balance that decides each mailbox with receives from -333.
#[derive(Debug, Default)]
pub(super) struct Unnamed(FxHashMap<Mailbox, Balance>);

impl Unnamed {
    /// `summaries` has all ranks; the `scripts` of all processes together hold each line once.
    pub fn settle(summaries: &[Summary], scripts: &[Script], processes: &dyn Processes) -> Self {
        if !summaries.iter().any(|summary| summary.has_unnamed) {
            return Self::default();
        }
        let concerned = |rank: u32| summaries.get(rank as usize).is_some_and(|summary| summary.has_unnamed);

        // Receives from -333. A rank that has other receives of any tag gets that mailbox too.
        let mut receives = FxHashMap::default();
        for script in scripts.iter().filter(|script| concerned(script.summary.rank)) {
            script.for_each(|action| {
                if let Action::Recv { message, .. } = action
                    && (message.peer == Peer::UNNAMED || message.tag == ANY_TAG)
                {
                    *receives.entry((script.summary.rank, message.tag)).or_default() +=
                        i64::from(message.peer == Peer::UNNAMED);
                }
            });
        }
        let receives = sum(processes, receives);

        // Spare messages. The mailbox of any tag counts those of all tags.
        let mut spare: FxHashMap<Mailbox, i64> = receives.keys().map(|&mailbox| (mailbox, 0)).collect();
        let mut count = |rank: u32, tag: u32, change: i64| {
            if concerned(rank) {
                spare.entry((rank, ANY_TAG)).and_modify(|spare| *spare += change);
                if tag != ANY_TAG {
                    spare.entry((rank, tag)).and_modify(|spare| *spare += change);
                }
            }
        };
        for script in scripts {
            script.for_each(|action| {
                if let Action::Send { message: send, .. } | Action::SendRecv { send, .. } = action {
                    count(send.peer.0, send.tag, 1);
                }
                if let Action::Recv { message: recv, .. } | Action::SendRecv { recv, .. } = action
                    && !matches!(recv.peer, Peer::NULL | Peer::UNNAMED)
                {
                    count(script.summary.rank, recv.tag, -1);
                }
            });
        }
        Self::from_counts(&receives, &sum(processes, spare))
    }

    fn from_counts(receives: &BTreeMap<Mailbox, i64>, spare: &BTreeMap<Mailbox, i64>) -> Self {
        let balance = |(&mailbox, &receives)| (mailbox, Balance { receives, spare_messages: spare[&mailbox] });
        let mut balances: FxHashMap<Mailbox, _> = receives.iter().map(balance).collect();
        // A receive of any tag may take the spare messages of every tag, so all tags of such a rank are decided together.
        let joint = |&&(rank, tag): &&Mailbox| {
            tag != ANY_TAG && spare[&(rank, tag)] > 0 && spare.contains_key(&(rank, ANY_TAG))
        };
        for mailbox in receives.keys().filter(joint) {
            balances.entry((mailbox.0, ANY_TAG)).and_modify(|all| all.receives += receives[mailbox]);
        }
        for mailbox in receives.keys().filter(joint) {
            balances.insert(*mailbox, balances[&(mailbox.0, ANY_TAG)]);
        }
        Self(balances)
    }

    /// What `peer` means as the source of a receive by `rank`.
    #[inline]
    pub fn resolve(&self, peer: Peer, rank: u32, tag: u32) -> Result<Peer, Cause> {
        match peer {
            Peer::UNNAMED => self.decide((rank, tag)),
            _ => Ok(peer),
        }
    }

    fn decide(&self, mailbox: Mailbox) -> Result<Peer, Cause> {
        let Balance { receives, spare_messages } = self.0.get(&mailbox).copied().unwrap_or_default();
        if spare_messages >= receives {
            Ok(Peer::ANY)
        } else if spare_messages <= 0 {
            Ok(Peer::NULL)
        } else {
            Err(cause!(
                "source -333 is either any source or the null peer, and this rank must have both: \
                 {receives} such receives for {spare_messages} messages; write -555 for any source \
                 and -666 for the null peer, in the irecv and in its wait"
            ))
        }
    }
}

fn sum(processes: &dyn Processes, mine: FxHashMap<Mailbox, i64>) -> BTreeMap<Mailbox, i64> {
    processes.reduce(BTreeMap::from_iter(mine), |sums, more| {
        more.into_iter().for_each(|(mailbox, count)| *sums.entry(mailbox).or_default() += count);
    })
}
