//! Tells apart the dialects whose lines look alike, by finding the one in which every wait has a request.

use std::hash::{Hash, Hasher};

use pdes_core::Processes;
use serde::{Deserialize, Serialize};

use super::action::{Action, Peer};
use super::requests::{Kind, Requests};
use super::script::Script;
use super::steps;
use super::unnamed::Unnamed;
use crate::Dialect;
use crate::error::{Cause, cause};

/// The dialects that a trace with the lines of `grammar` may be in, the usual one first. The `scripts` of the
/// processes hold each line once. A tagged trace nearly always rules out the others with its first waits.
pub(super) fn candidates(grammar: Dialect, scripts: &[Script], processes: &dyn Processes) -> Vec<Dialect> {
    let with_claims = || scripts.iter().filter(|script| script.summary.has_claims);
    let anywhere = |found: bool| processes.exchange(found).contains(&true);
    let mut candidates = vec![grammar];
    if !anywhere(with_claims().next().is_some()) {
        return candidates;
    }
    if grammar == Dialect::Untagged {
        candidates.push(Dialect::Untagged39);
    } else if grammar == Dialect::Tagged {
        if !anywhere(with_claims().any(cannot_count_from_one)) {
            candidates.push(Dialect::WaitsFromOne);
        }
        if !anywhere(scripts.iter().any(cannot_be_converted)) && anywhere(with_claims().any(has_indirect_wait)) {
            candidates.push(Dialect::Converted);
        }
    }
    candidates
}

fn cannot_count_from_one(script: &Script) -> bool {
    let me = Peer(script.summary.rank + 1);
    script.any(|action| match action {
        Action::Wait(key) | Action::Test(key) => {
            let ends = [key.from, key.to];
            key.to != Peer::ANY && (!ends.contains(&me) || ends.contains(&Peer(0)))
        }
        _ => false,
    })
}

fn cannot_be_converted(script: &Script) -> bool {
    script.any(|action| match action {
        Action::Send { message, .. } | Action::Recv { message, .. } => message.tag != 0,
        Action::Wait(key) => key.tag != 0 || key.from != Peer(script.summary.rank),
        Action::Test(_) => true,
        _ => false,
    })
}

/// Whether some wait is not simply for the `isend` before it. If none is, converting changes no meaning.
fn has_indirect_wait(script: &Script) -> bool {
    let mut destination = None;
    script.any(|action| {
        match action {
            Action::Send { message, blocking: false, .. } => destination = Some(message.peer),
            Action::Recv { blocking: false, .. } | Action::Collective { blocking: false, .. } => destination = None,
            Action::Wait(key) => return destination.take() != Some(key.to),
            _ => {}
        }
        false
    })
}

/// How well the waits of some ranks fit one dialect.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Fit {
    misfits: u64,
    /// A sum of hashes, which differs if the waits are for other receives.
    meaning: u64,
}

impl Fit {
    fn of(script: &Script, dialect: Dialect, unnamed: &Unnamed, requests: &mut Requests) -> Self {
        let rank = script.summary.rank;
        steps::list(requests, (&script.code, 0), rank, dialect, unnamed, usize::MAX);
        let mut misfits = if dialect == Dialect::Converted { waits_not_as_converted(script) } else { 0 };
        let mut meaning = std::hash::DefaultHasher::new();
        rank.hash(&mut meaning);
        for step in requests.steps.iter().filter(|step| step.kind.is_claim()) {
            let post = requests.steps.get(step.value as usize);
            // SimGrid 3.9 has no `test`.
            misfits += u64::from(post.is_none() || (dialect, step.kind) == (Dialect::Untagged39, Kind::Test));
            post.is_some_and(|post| post.kind == Kind::PostRecv).then_some(step.value).hash(&mut meaning);
        }
        Self { misfits, meaning: meaning.finish() }
    }

    fn add(self, other: Self) -> Self {
        Self { misfits: self.misfits + other.misfits, meaning: self.meaning.wrapping_add(other.meaning) }
    }
}

/// The converter gives every wait the peer of the last post, even if an earlier wait took that request.
fn waits_not_as_converted(script: &Script) -> u64 {
    let (mut peer, mut count) = (None, 0);
    script.for_each(|action| match action {
        Action::Send { message, blocking: false, .. } | Action::Recv { message, blocking: false } => {
            peer = Some(message.peer.rank());
        }
        Action::Wait(key) => count += u64::from(peer != Some(key.to.rank())),
        _ => {}
    });
    count
}

/// The candidate that fits. If none does it is the closest, so that lowering finds the line that is really
/// at fault. The `scripts` of all processes are whole, and hold each rank once.
pub(super) fn choose(
    candidates: &[Dialect],
    scripts: &[Script],
    unnamed: &Unnamed,
    processes: &dyn Processes,
) -> Result<Dialect, Cause> {
    let mut requests = Requests::default();
    let fit = |&dialect: &Dialect| {
        let with_claims = scripts.iter().filter(|script| script.summary.has_claims);
        let mine = with_claims.map(|script| Fit::of(script, dialect, unnamed, &mut requests));
        let all = processes.exchange(mine.fold(Fit::default(), Fit::add));
        (dialect, all.into_iter().fold(Fit::default(), Fit::add))
    };
    let fits: Vec<_> = candidates.iter().map(fit).collect();
    let &(best, best_fit) = fits.iter().min_by_key(|(_, fit)| fit.misfits).expect("there is a candidate");
    match fits.iter().find(|(_, fit)| fit.misfits == 0 && fit.meaning != best_fit.meaning) {
        None => Ok(best),
        Some((other, _)) => Err(cause!(
            "its waits fit two dialects, in which they are for different requests; pass --dialect {best} if {}, \
             or --dialect {other} if {}",
            rule(best),
            rule(*other)
        )),
    }
}

fn rule(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Tagged => "they name source and destination like the other lines",
        Dialect::WaitsFromOne => "they number ranks from 1",
        Dialect::Converted => "simgrid_convert_TI_traces wrote them",
        Dialect::Untagged => "each is for the newest Isend or Irecv",
        Dialect::Untagged39 | Dialect::Msg => "each is for the newest Irecv",
    }
}
