//! Asynchronous global virtual time (GVT) as a pure state machine: no threads, no clocks, no I/O.
//!
//! GVT is a lower bound on everything that any worker may still execute, messages in flight included.
//! Each worker owns a [`Node`], and the nodes never wait for one another. Those of a process form a tree, and the roots of
//! these trees form another. So a round costs each process one signal up and one down, whatever its threads, and a
//! process can [change their number](Node::regroup) without telling the others.
//!
//! The method is Mattern's. A message carries its sender's [`Colour`]. In a round, every node reports
//! how many messages of the *previous* colour it sent and received, and the least of its own floor and
//! of what it sent in the *current* colour. If the counts cancel, no older message is in flight and the
//! least of the reports is GVT: the nodes move on to the next colour. If not, the round is repeated.
//!
//! The caller promises that work never causes work earlier than itself. Channels may delay and reorder.
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/message_in_flight.rs")]
//! ```

use serde::{Deserialize, Serialize};

/// Children of a node in each tree. Small enough to poll, large enough that 4,096 processes are four levels deep.
const FAN_OUT: usize = 8;

/// The period between two GVTs in which a message was sent. Three are enough: a sender is at most
/// one ahead of its receiver, and the colour before the previous one has drained.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Colour(u8);

impl Colour {
    fn next(self) -> Colour {
        Colour((self.0 + 1) % 3)
    }

    fn previous(self) -> Colour {
        self.next().next()
    }
}

/// What nodes tell one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Signal<T> {
    /// To the parent, for a whole subtree.
    Report {
        /// The least that the subtree holds, or sent in the current colour.
        floor: T,
        /// Messages of the previous colour that it sent, less those that it received.
        balance: i64,
        /// The sender's place among the parent's children.
        child: u8,
    },
    /// To the children: the new GVT, or `None` if the round must be repeated.
    Verdict(Option<T>),
}

/// A worker's place in the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// Its process.
    pub process: usize,
    /// The number of processes.
    pub processes: usize,
    /// Its number within its process.
    pub thread: usize,
    /// The number of workers in its process.
    pub threads: usize,
}

/// A node that another talks to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Peer {
    /// A thread of the same process.
    Thread(usize),
    /// The first thread of another process.
    Process(usize),
}

impl Place {
    /// The parent, and this node's place among its children. Threads come before processes there.
    fn parent(self) -> Option<(Peer, usize)> {
        match (self.thread.checked_sub(1), self.process.checked_sub(1)) {
            (Some(thread), _) => Some((Peer::Thread(thread / FAN_OUT), thread % FAN_OUT)),
            (None, Some(process)) => Some((Peer::Process(process / FAN_OUT), FAN_OUT + process % FAN_OUT)),
            (None, None) => None,
        }
    }

    /// A bit for each child.
    fn children(self) -> u16 {
        let bits = |index: usize, count: usize| (1 << count.saturating_sub(index * FAN_OUT + 1).min(FAN_OUT)) - 1;
        let processes = if self.thread == 0 { bits(self.process, self.processes) } else { 0 };
        bits(self.thread, self.threads) | processes << FAN_OUT
    }

    /// The children that have a bit in `bits`. Processes come first, since a signal takes longer to reach them.
    fn among(self, bits: u16) -> impl Iterator<Item = Peer> {
        (0..2 * FAN_OUT).rev().filter(move |child| bits >> child & 1 == 1).map(move |child| {
            match child.checked_sub(FAN_OUT) {
                Some(child) => Peer::Process(self.process * FAN_OUT + 1 + child),
                None => Peer::Thread(self.thread * FAN_OUT + 1 + child),
            }
        })
    }
}

/// A signal that has not come yet, with the node that owes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// From a child.
    Report(Peer),
    /// From the parent.
    Verdict(Peer),
}

/// One worker's part in the computation of GVT over times of type `T`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node<T> {
    place: Place,
    colour: Colour,
    /// Sent less received, by colour.
    balances: [i64; 3],
    least_sent: Option<T>,
    children_floor: Option<T>,
    children_balance: i64,
    /// A bit for each.
    children_heard: u16,
    awaiting_verdict: bool,
}

impl<T: Copy + Ord> Node<T> {
    /// The node at `place`, before any message is sent.
    pub fn new(place: Place) -> Self {
        Node {
            place,
            colour: Colour(0),
            balances: [0; 3],
            least_sent: None,
            children_floor: None,
            children_balance: 0,
            children_heard: 0,
            awaiting_verdict: false,
        }
    }

    /// Replaces all `nodes` of one process by as many as `threads`. They must all have had the same verdict, and none may
    /// have reported since. Any of the new nodes may receive a message that was meant for an old one.
    pub fn regroup(nodes: &[Node<T>], threads: usize) -> Vec<Node<T>> {
        let mut root = nodes[0].clone();
        assert!(nodes.iter().all(|node| node.colour == root.colour && !node.awaiting_verdict), "a round is under way");
        root.place.threads = threads;
        root.balances = std::array::from_fn(|colour| nodes.iter().map(|node| node.balances[colour]).sum());
        root.least_sent = nodes.iter().filter_map(|node| node.least_sent).min();
        let (place, colour) = (root.place, root.colour);
        let others = (1..threads).map(|thread| Node { colour, ..Node::new(Place { thread, ..place }) });
        std::iter::once(root).chain(others).collect()
    }

    /// The colour that a message must carry if it is sent now.
    pub fn colour(&self) -> Colour {
        self.colour
    }

    /// Accounts for `count` messages whose earliest work is at `time`. They may arrive in any grouping.
    pub fn sent(&mut self, count: usize, time: T) {
        self.balances[usize::from(self.colour.0)] += count as i64;
        self.least_sent = Some(least(self.least_sent, time));
    }

    /// Accounts for `count` messages whose work is from now on covered by this worker's floor.
    pub fn received(&mut self, count: usize, colour: Colour) {
        self.balances[usize::from(colour.0)] -= count as i64;
    }

    /// Whether [`Node::report`] would do anything now.
    pub fn is_due(&self) -> bool {
        !self.awaiting_verdict && self.children_heard == self.place.children()
    }

    /// What the round waits for here, unless it is this node's turn.
    pub fn wait(&self) -> Option<Wait> {
        if self.awaiting_verdict {
            return self.place.parent().map(|parent| Wait::Verdict(parent.0));
        }
        self.place.among(self.place.children() & !self.children_heard).last().map(Wait::Report)
    }

    /// Takes part in the round, if it is this node's turn. `floor` bounds all work that the worker holds,
    /// unsent messages too. Returns a new GVT, if one results.
    pub fn report(&mut self, floor: T, mut send: impl FnMut(Peer, Signal<T>)) -> Option<T> {
        if !self.is_due() {
            return None;
        }
        let floor = least(self.children_floor.take(), least(self.least_sent, floor));
        let balance = self.balances[usize::from(self.colour.previous().0)] + std::mem::take(&mut self.children_balance);
        self.children_heard = 0;
        let Some((parent, child)) = self.place.parent() else {
            return self.signalled(Signal::Verdict((balance == 0).then_some(floor)), send);
        };
        self.awaiting_verdict = true;
        send(parent, Signal::Report { floor, balance, child: child as u8 });
        None
    }

    /// Handles another node's signal. Returns a new GVT, if one results.
    pub fn signalled(&mut self, signal: Signal<T>, mut send: impl FnMut(Peer, Signal<T>)) -> Option<T> {
        match signal {
            Signal::Report { floor, balance, child } => {
                self.children_floor = Some(least(self.children_floor, floor));
                self.children_balance += balance;
                self.children_heard |= 1 << child;
                None
            }
            Signal::Verdict(gvt) => {
                self.place.among(self.place.children()).for_each(|child| send(child, signal));
                self.awaiting_verdict = false;
                if gvt.is_some() {
                    self.balances[usize::from(self.colour.previous().0)] = 0;
                    self.colour = self.colour.next();
                    self.least_sent = None;
                }
                gvt
            }
        }
    }
}

fn least<T: Copy + Ord>(known: Option<T>, time: T) -> T {
    known.map_or(time, |known| known.min(time))
}
