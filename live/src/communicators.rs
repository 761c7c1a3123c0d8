//! The job's communicators, and the collective calls on them that some members have yet to make.

use std::collections::hash_map::Entry;

use pdes_core::Fault;
use rustc_hash::FxHashMap;
use traces::live::SimulatedRank;
use traces::{Collective, CollectiveKind as Kind, Communicator};

/// Serials are told apart by their low 27 bits, and none is 0.
const SERIALS: u32 = (1 << 27) - 1;

/// What a rank must wait for before it is asked for its next line, because its MPI may be waiting for the same.
#[derive(Clone, Copy)]
pub enum Hold {
    /// All members have made a call.
    Call(CallId),
    /// A rank has posted so many receives of neighbourhood collectives for this one.
    Posts(Link, u64),
}

/// A communicator, whether the call is only a meeting, and its number among those on the communicator.
pub type CallId = (u32, bool, u32);
/// A communicator, a sender and a receiver.
pub type Link = (u32, u32, u32);

struct OpenCall {
    missing: usize,
    serial: u32,
    /// The first rank that has made it, and its kind and root there.
    first: (u32, Option<(Kind, u32)>),
}

struct Comm {
    members: Vec<u32>,
    /// Its [group](Communicator::group), once a collective has needed that.
    group: Option<u32>,
}

pub struct Communicators {
    /// The world is first. The job's number for a communicator is its index here.
    all: Vec<Comm>,
    numbers: FxHashMap<(u32, Vec<u32>), u32>,
    groups: FxHashMap<Vec<u32>, u32>,
    open_calls: FxHashMap<CallId, OpenCall>,
    last_serial: u32,
    /// The sends and the receives of neighbourhood collectives so far.
    posts: FxHashMap<Link, [u64; 2]>,
}

impl Communicators {
    pub fn new(ranks: u32) -> Communicators {
        let world = Vec::from_iter(0..ranks);
        Communicators {
            all: vec![Comm { members: world.clone(), group: Some(0) }],
            numbers: FxHashMap::from_iter([((0, world.clone()), 0)]),
            groups: FxHashMap::from_iter([(world, 0)]),
            open_calls: FxHashMap::default(),
            last_serial: 0,
            posts: FxHashMap::default(),
        }
    }

    /// The job's number for the communicator with this [`identity`](traces::Follower::identity).
    pub fn number_of(&mut self, identity: (u32, Vec<u32>)) -> u32 {
        *self.numbers.entry(identity).or_insert_with_key(|(_, members)| {
            self.all.push(Comm { members: members.clone(), group: None });
            self.all.len() as u32 - 1
        })
    }

    /// Notes that `rank` makes a call, of this kind and root unless it is a meeting. Gives the serial of the call.
    pub fn enter(&mut self, id: CallId, rank: u32, variant: Option<(Kind, u32)>) -> Result<u32, Fault> {
        let mut entry = match self.open_calls.entry(id) {
            Entry::Occupied(entry) => entry,
            Entry::Vacant(entry) => {
                self.last_serial = self.last_serial % SERIALS + 1;
                let missing = self.all[id.0 as usize].members.len();
                entry.insert_entry(OpenCall { missing, serial: self.last_serial, first: (rank, variant) })
            }
        };
        let OpenCall { missing, serial, first } = *entry.get();
        if let Some((one, other)) = first.1.zip(variant).filter(|(one, other)| one != other) {
            let [one, other] = [one, other].map(|(kind, root)| match kind.has_root() {
                true => format!("{} with root {root}", kind.name()),
                false => kind.name().into(),
            });
            let first = first.0;
            return Err(Fault::Simulated(format!(
                "the collectives differ: rank {first} calls {one}, but rank {rank} {other}"
            )));
        }
        if missing > 1 {
            entry.get_mut().missing -= 1
        } else {
            _ = entry.remove()
        }
        Ok(serial)
    }

    /// Enters a collective on the communicator `comm`, and gives it the job's numbers in place of the rank's own.
    pub fn join(&mut self, comm: u32, call: &mut Collective, rank: &mut dyn SimulatedRank) -> Result<Hold, Fault> {
        let id = (comm, false, call.on.serial);
        let serial = self.enter(id, rank.id(), Some((call.kind, call.root)))?;
        let Comm { members, group } = &mut self.all[comm as usize];
        let group = *group.get_or_insert_with(|| {
            *self.groups.entry(members.clone()).or_insert_with(|| rank.add_group(members.clone()))
        });
        call.on = Communicator { group, member: if group == 0 { 0 } else { call.on.member }, serial };
        Ok(Hold::Call(id))
    }

    /// Notes a send of a neighbourhood collective.
    pub fn post_send(&mut self, link: Link) -> Hold {
        let [sends, _] = self.posts.entry(link).or_default();
        *sends += 1;
        Hold::Posts(link, *sends)
    }

    /// Notes a receive of one.
    pub fn post_receive(&mut self, link: Link) {
        self.posts.entry(link).or_default()[1] += 1;
    }

    pub fn is_over(&self, hold: Hold) -> bool {
        match hold {
            Hold::Call(id) => !self.open_calls.contains_key(&id),
            Hold::Posts(link, count) => self.posts[&link][1] >= count,
        }
    }
}

/// Whether the recorder makes a blocking call of this kind so that it waits for no more ranks than the simulated one.
pub fn is_loose(kind: Kind) -> bool {
    kind.has_root() || matches!(kind, Kind::Scan | Kind::Exscan)
}
