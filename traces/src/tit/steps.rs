//! Lists the actions of a rank that have to do with requests, a stretch at a time.

use super::action::{self, Action, Key, Peer};
use super::requests::{Kind, Requests};
use super::unnamed::Unnamed;
use crate::Dialect;
use crate::spill::Tape;

/// Fills `requests` with the steps of the stretch of `code` from `start`, and makes their claims. After `enough`
/// steps, the stretch ends before a post at which no request seems to be pending.
///
/// Returns the end and the lines of the stretch, unless it is the last.
pub(super) fn list(
    requests: &mut Requests,
    (code, start): (&Tape, u64),
    rank: u32,
    dialect: Dialect,
    unnamed: &Unnamed,
    enough: usize,
) -> Option<(u64, u64)> {
    requests.clear();
    let me = Peer(rank);
    // A source that cannot be told is refused when the emitter gets to its line.
    let key = |from, to, tag| Key { from: unnamed.resolve(from, rank, tag).unwrap_or(from), to, tag };
    let claimed = |written: Key| {
        let Key { from, to, tag } = if dialect == Dialect::WaitsFromOne { counted_from_zero(written) } else { written };
        key(from, to, tag)
    };
    let mut pending = 0usize;
    let end = action::read::<()>(
        (code, start..code.len()),
        0,
        #[inline(always)]
        |action, _| {
            let mut post = |kind, key| {
                if pending == 0 && requests.steps.len() >= enough {
                    return Err(());
                }
                pending += 1;
                requests.push_keyed(kind, key);
                Ok(())
            };
            match action {
                Action::Send { message, blocking: false, .. } => {
                    post(Kind::PostSend, key(me, message.peer, message.tag))?
                }
                Action::Recv { message, blocking: false } => post(Kind::PostRecv, key(message.peer, me, message.tag))?,
                Action::Collective { kind, blocking: false, .. } => {
                    post(Kind::PostCollective, Key::of_collective(kind))?
                }
                Action::Wait(key) => {
                    pending = pending.saturating_sub(1);
                    requests.push_keyed(Kind::Wait, claimed(key));
                }
                Action::Test(key) => requests.push_keyed(Kind::Test, claimed(key)),
                Action::WaitAll(length) => {
                    pending = 0;
                    requests.push(Kind::WaitAll, length);
                }
                Action::WaitAny => requests.push(Kind::WaitAny, 0),
                Action::TestAll => requests.push(Kind::TestAll, 0),
                Action::TestAny => requests.push(Kind::TestAny, 0),
                _ => {}
            }
            Ok(())
        },
    );
    match dialect.has_keys() {
        true => requests.claim(),
        false => requests.claim_newest(dialect.waits_for_sends()),
    }
    end.err().map(|stop| (stop.offset, stop.line))
}

fn counted_from_zero(key: Key) -> Key {
    let lowered = |peer: Peer| peer.rank().map_or(Some(peer), |rank| rank.checked_sub(1).map(Peer));
    // No post has the bare key.
    lowered(key.from).zip(lowered(key.to)).map_or(Key::BARE, |(from, to)| Key { from, to, ..key })
}
