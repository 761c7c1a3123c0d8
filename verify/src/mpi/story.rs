//! A counterexample in words.

use serde::Serialize;
use traces::Pattern;

use super::actions::{Action, Place};
use super::{Counterexample, Decision, Disagreement, Fault, Measure, Trace};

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
            Decision::Buffer(send) => line(send, format!("goes on, as {} is buffered", self.describe(send))),
        });
        told.collect()
    }

    /// How a counterexample ends.
    pub fn tell_fault(&self, fault: &Fault, locate: Locate) -> Vec<Line> {
        let describe = |place| self.describe(place);
        let line = |place: Place, text| Line { place: locate(place), rank: place.rank, text };
        match *fault {
            Fault::Deadlock(ref stuck) => {
                stuck.iter().map(|&wait| line(wait, format!("waits for ever for {}", describe(wait)))).collect()
            }
            Fault::CollectiveMismatch(one, other) => {
                [one, other].map(|join| line(join, format!("calls {}", describe(join)))).into()
            }
            Fault::CollectiveSizes(sizes @ Disagreement { sender, receiver, sent, expected, .. }) => {
                let (to, from) = (receiver.rank, sender.rank);
                let (gives, takes) = match sizes.measure {
                    Measure::Element => {
                        (format!("on elements of {sent} bytes"), format!("on elements of {expected} bytes"))
                    }
                    Measure::Block => {
                        let verb = if sizes.is_overflow() { "has room for" } else { "expects" };
                        (
                            format!("and gives rank {to} {sent} bytes"),
                            format!("and {verb} {expected} bytes from rank {from}"),
                        )
                    }
                };
                [(sender, gives), (receiver, takes)]
                    .map(|(join, sizes)| line(join, format!("calls {}, {sizes}", describe(join))))
                    .into()
            }
            Fault::Truncation { receive, send } => {
                let Action::Receive { capacity, .. } = self.scripts[receive] else { unreachable!("it is a receive") };
                vec![
                    line(send, format!("posts {}", describe(send))),
                    line(receive, format!("takes it, with room for {capacity} bytes")),
                ]
            }
            Fault::UnmatchedSend(send) => {
                vec![line(send, format!("posts {}, which nobody receives", describe(send)))]
            }
            Fault::RequestLeak(post) => {
                vec![line(post, format!("posts {}, and never waits for it", describe(post)))]
            }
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
