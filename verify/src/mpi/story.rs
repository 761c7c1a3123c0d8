//! A counterexample in words.

use std::fmt;

use serde::Serialize;
use traces::Pattern;

use super::actions::{Action, Place};
use super::{Awaited, Counterexample, Decision, Disagreement, Fault, Measure, Trace};

type Locate<'a> = &'a dyn Fn(Place) -> String;

/// One thing that happens.
#[derive(Clone, Debug, Serialize)]
pub struct Line {
    /// As `file:line`.
    pub place: String,
    /// Whose action it is.
    pub rank: u32,
    /// Completes "rank 3 ...".
    pub text: String,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: rank {} {}", self.place, self.rank, self.text)
    }
}

impl Fault {
    /// The verdict.
    pub fn name(&self) -> &'static str {
        match self {
            Fault::Deadlock(_) => "deadlock",
            Fault::CollectiveSizes(sizes) if sizes.is_overflow() => "truncation",
            Fault::CollectiveMismatch(..) | Fault::CollectiveSizes(_) => "collective-mismatch",
            Fault::Truncation { .. } => "truncation",
            Fault::UnmatchedSend(_) => "unmatched-send",
            Fault::RequestLeak(_) => "request-leak",
        }
    }
}

fn accepted(Pattern { from, tag }: Pattern) -> String {
    let from = from.map_or("any rank".into(), |from| format!("rank {from}"));
    format!("from {from} with {}", tag.map_or("any tag".into(), |tag| format!("tag {tag}")))
}

/// What the sender's call says, and what the receiver's does.
fn sizes_in_words(sizes: Disagreement) -> [String; 2] {
    let Disagreement { sender: Place { rank: from, .. }, receiver: Place { rank: to, .. }, sent, expected, .. } = sizes;
    if sizes.measure == Measure::Element {
        return [sent, expected].map(|bytes| format!("on elements of {bytes} bytes"));
    }
    let verb = if sizes.is_overflow() { "has room for" } else { "expects" };
    [format!("and gives rank {to} {sent} bytes"), format!("and {verb} {expected} bytes from rank {from}")]
}

impl Trace {
    /// The decisions of a counterexample, and then its end. `programs` are those that the trace was made from.
    pub fn tell(&self, found: &Counterexample, programs: &traces::Trace) -> (Vec<Line>, Vec<Line>) {
        let locator = programs.locator();
        let locate = |place: Place| locator(place.rank, self.cursor(place));
        (self.tell_decisions(&found.decisions, &locate), self.tell_fault(&found.fault, &locate))
    }

    /// The decisions of a counterexample. `locate` names their places.
    pub fn tell_decisions(&self, decisions: &[Decision], locate: Locate) -> Vec<Line> {
        let line = |place: Place, text| Line { place: locate(place), rank: place.rank, text };
        let told = decisions.iter().map(|decision| match *decision {
            Decision::Match { receive, send } => {
                let verb = if self.scripts[receive].only_looks() { "finds" } else { "takes" };
                line(receive, format!("{verb} the message of rank {} ({})", send.rank, locate(send)))
            }
            Decision::Buffer(join) if matches!(self.scripts[join], Action::Join { .. }) => {
                line(join, format!("leaves {} before all ranks have come", self.describe(join)))
            }
            Decision::Buffer(send) => line(send, format!("goes on, as {} is buffered", self.describe(send))),
        });
        told.collect()
    }

    /// How a counterexample ends.
    pub fn tell_fault(&self, fault: &Fault, locate: Locate) -> Vec<Line> {
        let describe = |place| self.describe(place);
        let texts = match *fault {
            Fault::Deadlock(ref stuck) => {
                stuck.iter().map(|&wait| (wait, format!("waits for ever for {}", describe(wait)))).collect()
            }
            Fault::CollectiveMismatch(one, other) => {
                [one, other].map(|it| (it, format!("calls {}", describe(it)))).into()
            }
            Fault::CollectiveSizes(sizes) => {
                let calls = [sizes.sender, sizes.receiver].into_iter().zip(sizes_in_words(sizes));
                calls.map(|(join, sizes)| (join, format!("calls {}, {sizes}", describe(join)))).collect()
            }
            Fault::Truncation { receive, send } => {
                let Action::Receive { capacity, .. } = self.scripts[receive] else { unreachable!("it is a receive") };
                let takes = format!("takes it, with room for {capacity} bytes");
                vec![(send, format!("posts {}", describe(send))), (receive, takes)]
            }
            Fault::UnmatchedSend(send) => vec![(send, format!("posts {}, which nobody receives", describe(send)))],
            Fault::RequestLeak(post) => vec![(post, format!("posts {}, and never waits for it", describe(post)))],
        };
        texts.into_iter().map(|(place, text)| Line { place: locate(place), rank: place.rank, text }).collect()
    }

    /// Such as "its receive from rank 1 with tag 7".
    pub fn tell_awaited(&self, awaited: Awaited) -> String {
        match awaited {
            Awaited::Post(post) => self.describe(post),
            Awaited::Message(pattern, _) => format!("a message {}", accepted(pattern)),
            Awaited::Nothing => "a request that waits for nobody".into(),
        }
    }

    fn describe(&self, place: Place) -> String {
        match self.scripts[place] {
            Action::Send { to, tag, bytes, .. } => format!("its send of {bytes} bytes to rank {to} with tag {tag}"),
            Action::Receive { pattern, .. } => format!("its receive {}", accepted(pattern)),
            Action::Probe { pattern, .. } => format!("a message {}", accepted(pattern)),
            Action::Join { kind, root: Some(root), .. } => format!("{} with root {root}", kind.name()),
            Action::Join { kind, .. } => kind.name().into(),
            Action::Wait(distance) => self.describe(place.back(distance)),
            Action::WaitAny(_) => "one of its requests".into(),
        }
    }
}
