//! What plain TiT cannot say, and what an export writes instead.

use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    GroupCollective,
    FreshTag,
    Unmatched,
    BackgroundCollective,
    BlockedCollective,
    Element,
    Synchronous,
    Unawaited,
    WaitAny,
    Poll,
    OtherRequest,
    Huge,
}

impl Change {
    fn is_exact(self) -> bool {
        matches!(self, Self::GroupCollective | Self::FreshTag)
    }

    fn text(self) -> &'static str {
        match self {
            Self::GroupCollective => "collectives on a communicator: the messages of their algorithm",
            Self::FreshTag => "sends and receives that a wait could not name: a tag of their own",
            Self::Unmatched => "calls whose partner was never recorded: left out",
            Self::BackgroundCollective => "non-blocking collectives: all their messages are posted at their start",
            Self::BlockedCollective => "non-blocking collectives in a trace with wildcard tags: blocking",
            Self::Element => "reductions of elements that have no datatype: bytes",
            Self::Synchronous => "synchronous sends: standard sends",
            Self::Unawaited => "buffered sends, and requests that nothing waits for: awaited at the end of their rank",
            Self::WaitAny => "waits for any of several requests: put off until all of those are due",
            Self::Poll => "probes and tests: left out",
            Self::OtherRequest => {
                "waits that cannot name their request: the oldest with its source, destination and tag"
            }
            Self::Huge => "calls of 2 GiB or more: written as they are, which SimGrid 3.32 misreads",
        }
    }
}

/// How often each kind of change was made, on all ranks together.
#[derive(Default)]
pub struct Changes(BTreeMap<Change, u64>);

impl Changes {
    pub(super) fn note(&mut self, change: Change) {
        *self.0.entry(change).or_default() += 1;
    }

    /// A line for the user about each kind of change.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        let lines = self.0.iter().map(|(change, count)| {
            format!("{} {count} {}", if change.is_exact() { "rewritten:" } else { "approximated:" }, change.text())
        });
        lines.chain(self.0.keys().all(|change| change.is_exact()).then(|| "nothing was approximated".into()))
    }
}
