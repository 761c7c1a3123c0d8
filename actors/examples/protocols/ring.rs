//! Chord (Stoica and others, 2001): a ring of nodes in which a lookup of a key takes a logarithmic number of hops.
//!
//! The first nodes begin as a finished ring. The others join it through those, and the ring mends itself round them.

use actors::{Input, Layer, Out};
use pdes_core::time::{SECOND, Time};
use serde::{Deserialize, Serialize};

const PERIOD: Time = 10 * SECOND;

pub struct Chord {
    /// The nodes that are there from the start, by their place on the ring.
    founders: Vec<u32>,
    fingers: u32,
    /// Each node looks up a key in so many of its periods.
    lookups: u32,
    /// With 0, a message takes only the latency of its route.
    message_bytes: u64,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// `None` until it has joined.
    pub successor: Option<u32>,
    pub predecessor: Option<u32>,
    /// The owners of the keys that lie a half of the ring ahead, a quarter, and so on.
    fingers: Vec<u32>,
    next_finger: u32,
    asked: u32,
    pub answered: u32,
    /// Of all those together.
    pub hops: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Purpose {
    Join,
    Finger(u8),
    /// With its hops so far.
    Lookup(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Message {
    Find {
        key: u32,
        asker: u32,
        purpose: Purpose,
    },
    Found {
        owner: u32,
        purpose: Purpose,
    },
    /// To a successor: the sender may be its predecessor.
    Stabilize,
    Predecessor(u32),
}

/// Where a node is on the ring. No two are in one place.
fn place(node: u32) -> u32 {
    let mixed = node.wrapping_mul(0x9e37_79b1);
    (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b)
}

/// Whether `key` comes after the node `from`, and no later than `to`. From a node to itself is all the ring.
fn is_between(key: u32, from: u32, to: u32) -> bool {
    let ahead = |key: u32| key.wrapping_sub(place(from)).wrapping_sub(1);
    ahead(key) <= ahead(place(to))
}

fn finger_key(node: u32, finger: u32) -> u32 {
    place(node).wrapping_add(1 << (31 - finger))
}

/// Whether each of the `nodes`, which are in the order of their numbers, knows both its neighbours.
pub fn forms_a_ring(nodes: &[Node]) -> bool {
    let mut ring = Vec::from_iter(0..nodes.len() as u32);
    ring.sort_by_key(|&node| place(node));
    ring.iter().zip(ring.iter().cycle().skip(1)).all(|(&one, &next)| {
        nodes[one as usize].successor == Some(next) && nodes[next as usize].predecessor == Some(one)
    })
}

impl Chord {
    pub fn new(nodes: u32, founders: u32, lookups: u32, message_bytes: u64) -> Chord {
        let mut founders = Vec::from_iter(0..founders);
        founders.sort_by_key(|&node| place(node));
        Chord { founders, fingers: nodes.ilog2(), lookups, message_bytes }
    }

    /// The founder that owns `key`, or that is so many places after that.
    fn founder(&self, key: u32, further: usize) -> u32 {
        self.founders[(self.founders.partition_point(|&node| place(node) < key) + further) % self.founders.len()]
    }

    fn find(&self, node: &Node, (key, asker, purpose): (u32, u32, Purpose), out: &mut Out<Self>) {
        let Some(successor) = node.successor else { return };
        if is_between(key, out.me, successor) {
            return out.send_sized(asker, Message::Found { owner: successor, purpose }, self.message_bytes);
        }
        let next = node.fingers.iter().find(|&&finger| !is_between(key, out.me, finger));
        let purpose =
            if let Purpose::Lookup(hops) = purpose { Purpose::Lookup(hops.saturating_add(1)) } else { purpose };
        out.send_sized(*next.unwrap_or(&successor), Message::Find { key, asker, purpose }, self.message_bytes);
    }

    fn maintain(&self, node: &mut Node, out: &mut Out<Self>) {
        let (me, finger) = (out.me, node.next_finger);
        let Some(successor) = node.successor else {
            let join = Message::Find { key: place(me), asker: me, purpose: Purpose::Join };
            return out.send_sized(me % self.founders.len() as u32, join, self.message_bytes);
        };
        out.send_sized(successor, Message::Stabilize, self.message_bytes);
        self.find(node, (finger_key(me, finger), me, Purpose::Finger(finger as u8)), out);
        node.next_finger = (finger + 1) % self.fingers;
        if node.asked < self.lookups {
            node.asked += 1;
            self.find(node, (place(place(me) ^ node.asked), me, Purpose::Lookup(0)), out);
        }
    }
}

impl Layer for Chord {
    type State = Node;
    type Message = Message;
    type Timer = ();
    type Call = ();

    fn on(&self, node: &mut Node, input: Input<Self>, out: &mut Out<Self>) {
        let me = out.me;
        match input {
            Input::Start => {
                if (me as usize) < self.founders.len() {
                    node.successor = Some(self.founder(place(me), 1));
                    node.predecessor = Some(self.founder(place(me), self.founders.len() - 1));
                    node.fingers = (0..self.fingers).map(|finger| self.founder(finger_key(me, finger), 0)).collect();
                }
                out.set((), 1 + PERIOD / u64::from(out.lps) * u64::from(me));
            }
            Input::Timer(()) => {
                self.maintain(node, out);
                out.set((), PERIOD);
            }
            Input::Message(_, Message::Find { key, asker, purpose }) => self.find(node, (key, asker, purpose), out),
            Input::Message(_, Message::Found { owner, purpose }) => match purpose {
                Purpose::Join if node.successor.is_some() => {}
                Purpose::Join => (node.successor, node.fingers) = (Some(owner), vec![owner; self.fingers as usize]),
                Purpose::Finger(finger) => node.fingers[usize::from(finger)] = owner,
                Purpose::Lookup(hops) => (node.answered, node.hops) = (node.answered + 1, node.hops + u32::from(hops)),
            },
            Input::Message(from, Message::Stabilize) => {
                let nearest = node.predecessor.filter(|&old| from == me || !is_between(place(from), old, me));
                out.send_sized(
                    from,
                    Message::Predecessor(*node.predecessor.insert(nearest.unwrap_or(from))),
                    self.message_bytes,
                );
            }
            Input::Message(_, Message::Predecessor(nearer)) => {
                node.successor =
                    node.successor.map(|old| if is_between(place(nearer), me, old) { nearer } else { old });
            }
            _ => {}
        }
    }
}
