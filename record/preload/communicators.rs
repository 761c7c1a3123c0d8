//! The numbers and members of a rank's communicators.

use std::ffi::c_int;
use std::sync::Arc;

use crate::abi::{Comm, Predefined};
use crate::handles::ByHandle;
use crate::lines::Lines;
use crate::{query, world};

pub struct Communicator {
    pub number: u32,
    /// This process, counted within the communicator.
    pub rank: usize,
    pub members: Vec<u32>,
    pub remote: Option<Vec<u32>>,
}

impl Communicator {
    /// The rank in the world of a source or destination.
    pub fn peer(&self, rank: c_int) -> Option<u32> {
        self.remote.as_ref().unwrap_or(&self.members).get(usize::try_from(rank).ok()?).copied()
    }
}

pub struct Communicators {
    predefined: Predefined,
    /// `None` for one that reaches outside the job. Requests share them, since they may outlive the handle.
    known: ByHandle<Option<Arc<Communicator>>>,
    pub declared: u32,
}

impl Communicators {
    pub fn new(predefined: Predefined, rank: u32, ranks: u32) -> Communicators {
        let world = Communicator { number: 0, rank: rank as usize, members: (0..ranks).collect(), remote: None };
        let known = ByHandle::from_iter([(predefined.world, Some(Arc::new(world))), (predefined.no_comm, None)]);
        Communicators { predefined, known, declared: 0 }
    }

    /// Declares one that is new, such as `MPI_COMM_SELF` at its first use.
    pub fn get(&mut self, comm: Comm, lines: &mut Lines) -> Option<Arc<Communicator>> {
        self.known.get(&comm).cloned().unwrap_or_else(|| self.add(comm, comm, lines))
    }

    /// Declares `comm`, which has the members of `like`.
    pub fn add(&mut self, comm: Comm, like: Comm, lines: &mut Lines) -> Option<Arc<Communicator>> {
        if comm == self.predefined.no_comm {
            return None;
        }
        let new = world::members(like, self.predefined.world).map(|(members, remote)| {
            let number = self.declare(&members, remote.as_deref(), lines);
            Arc::new(Communicator { number, rank: query::rank(like) as usize, members, remote })
        });
        self.known.insert(comm, new.clone());
        new
    }

    /// Forgets `comm`, unless another thread has been given its handle again since `declared` were declared.
    pub fn forget(&mut self, comm: Comm, declared: u32) {
        if !matches!(self.known.get(&comm), Some(Some(known)) if known.number > declared) {
            self.known.remove(&comm);
        }
    }

    /// The number of a communicator on which all processes of `comm` can run a collective.
    pub fn everyone_of(&mut self, comm: &Communicator, lines: &mut Lines) -> u32 {
        let Some(remote) = &comm.remote else { return comm.number };
        let mut both = [&comm.members[..], remote].concat();
        both.sort_unstable();
        self.declare(&both, None, lines)
    }

    fn declare(&mut self, members: &[u32], remote: Option<&[u32]>, lines: &mut Lines) -> u32 {
        self.declared += 1;
        lines.begin("comm").number(self.declared).text(&ranges(members));
        if let Some(remote) = remote {
            lines.text(" /").text(&ranges(remote));
        }
        lines.end();
        self.declared
    }
}

/// Each rank after a blank, with three or more at equal rising steps as a range.
fn ranges(mut ranks: &[u32]) -> String {
    let mut text = String::new();
    while let Some(&first) = ranks.first() {
        let step = ranks.get(1).map_or(0, |next| next.saturating_sub(first));
        let steps = ranks.windows(2).take_while(|pair| step > 0 && pair[0] + step == pair[1]).count();
        let (range, length) = match (steps, step) {
            (0 | 1, _) => (format!(" {first}"), 1),
            (_, 1) => (format!(" {first}-{}", ranks[steps]), steps + 1),
            _ => (format!(" {first}-{}:{step}", ranks[steps]), steps + 1),
        };
        text += &range;
        ranks = &ranks[length..];
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn members_keep_their_order_in_ranges() {
        assert_eq!(super::ranges(&[9, 0, 1, 2, 4, 6, 8, 7, 5, 3]), " 9 0-2 4-8:2 7 5 3");
    }
}
