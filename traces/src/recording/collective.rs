//! The arguments of a collective.

use super::draft::Declared;
use super::fields::{number, read_list, whole};
use crate::error::{Cause, cause, require};
use crate::text::words::Words;
use crate::{Collective, CollectiveKind as Kind, Communicator, Sizes};

/// Reads `ROOT ELEMENT SEND RECEIVE`. The result lacks its communicator.
pub(super) fn read<'l>(
    words: &mut Words,
    kind: Kind,
    on: &Declared,
    [sent, received]: &'l mut [Vec<u64>; 2],
) -> Result<Collective<'l>, Cause> {
    let (root, element) = (number(words, "a root")?, number(words, "the size of an element")?);
    let name = kind.name();
    let last = on.size - 1;
    require(root <= last.into(), format_args!("there is no root {root}: the communicator's last member is {last}"))?;
    require(root == 0 || kind.has_root(), format_args!("{name} has no root, so that field must be 0"))?;
    require(element > 0, "an element has at least 1 byte")?;
    let mut send = sizes(words, matches!(kind, Kind::Scatterv | Kind::Alltoallv), on.size, sent)?;
    let takes_list = matches!(kind, Kind::Gatherv | Kind::Allgatherv | Kind::Alltoallv | Kind::ReduceScatter);
    let mut recv = sizes(words, takes_list, on.size, received)?;
    // A buffer that MPI ignores, as with `MPI_IN_PLACE`, is as large as the other side says.
    match (kind, send, recv) {
        (Kind::Barrier, ..) => (send, recv) = (Sizes::Same(0), Sizes::Same(0)),
        (Kind::ReduceScatter, ..) => send = Sizes::Same(0),
        (Kind::Alltoallv, Sizes::Same(0), _) => send = recv,
        (Kind::Allgatherv, Sizes::Same(0), _) => send = Sizes::Same(recv.of(on.member)),
        (Kind::Gatherv | Kind::Scatterv | Kind::Allgatherv | Kind::Alltoallv, ..) => {}
        (_, Sizes::Same(0), _) => send = recv,
        (_, _, Sizes::Same(0)) => recv = send,
        _ => {}
    }
    let is_vector = matches!(kind, Kind::Bcast | Kind::Reduce | Kind::Allreduce | Kind::Scan | Kind::Exscan);
    if is_vector && (send != recv || send.of(0) % element != 0) {
        return Err(cause!("{name} sends and receives the same whole number of elements"));
    }
    let element = u32::try_from(element).unwrap_or(1);
    Ok(Collective { kind, root: root as u32, send, recv, element, flops: 0.0, on: Communicator::default() })
}

fn sizes<'l>(words: &mut Words, takes_list: bool, members: u32, list: &'l mut Vec<u64>) -> Result<Sizes<'l>, Cause> {
    const TOO_LARGE: &str = "the sizes of all members add up to more than 2^64 - 1 bytes";
    let word = words.word();
    if !(takes_list && word.starts_with(b"[")) {
        let bytes = whole(word, if takes_list { "a size in bytes, or a list" } else { "one size in bytes" })?;
        return bytes.checked_mul(members.into()).map(|_| Sizes::Same(bytes)).ok_or_else(|| TOO_LARGE.into());
    }
    list.clear();
    read_list(word, "a size in bytes", list)?;
    if list.len() != members as usize {
        return Err(cause!("the list has {} sizes, but the communicator has {members} members", list.len()));
    }
    list.iter().try_fold(0u64, |sum, &bytes| sum.checked_add(bytes)).ok_or(TOO_LARGE)?;
    Ok(Sizes::ByRank(list))
}
