//! The numbers and members of a rank's communicators.

use std::ffi::c_int;
use std::sync::{Arc, OnceLock};

use crate::abi::{COMM_NULL, COMM_WORLD, Comm, predefined};
use crate::handles::ByHandle;
use crate::lines::Lines;
use crate::{query, world};

pub struct Communicator {
    pub number: u32,
    /// The rank of this process in the communicator.
    pub rank: usize,
    pub members: Vec<u32>,
    pub remote: Option<Vec<u32>>,
    /// The sources and the targets in its topology, once they are needed.
    pub neighbors: OnceLock<[Vec<c_int>; 2]>,
}

pub struct Window {
    /// That of its own communicator.
    pub number: u32,
    /// The one that it was made on, which has the same members.
    pub comm: Arc<Communicator>,
    /// The ranks that `MPI_Win_post` has named, while that epoch lasts.
    pub origins: Vec<u32>,
    /// The same for `MPI_Win_start`.
    pub targets: Vec<u32>,
}

impl Communicator {
    /// The rank in the world of a source or destination.
    pub fn peer(&self, rank: c_int) -> Option<u32> {
        self.remote.as_ref().unwrap_or(&self.members).get(usize::try_from(rank).ok()?).copied()
    }

    /// The source or destination that a rank of the world is.
    pub fn member(&self, rank: u32) -> Option<c_int> {
        self.remote.as_ref().unwrap_or(&self.members).iter().position(|&member| member == rank).map(|at| at as c_int)
    }
}

pub struct Communicators {
    null: Comm,
    /// `None` if a member is outside the job. Requests share these, since a request may outlive the handle.
    known: ByHandle<Option<Arc<Communicator>>>,
    /// How many communicators have been declared, which is also the number of the latest.
    pub declared: u32,
}

impl Communicators {
    pub fn new(rank: u32, ranks: u32) -> Communicators {
        let [world, null] = [COMM_WORLD, COMM_NULL].map(predefined);
        let all = Communicator {
            number: 0,
            rank: rank as usize,
            members: (0..ranks).collect(),
            remote: None,
            neighbors: OnceLock::new(),
        };
        let known = ByHandle::from_iter([(world, Some(Arc::new(all))), (null, None)]);
        Communicators { null, known, declared: 0 }
    }

    /// Looks `comm` up, and declares it if it is new, as `MPI_COMM_SELF` is at its first use.
    pub fn get(&mut self, comm: Comm, lines: &mut Lines) -> Option<Arc<Communicator>> {
        self.known.get(&comm).cloned().unwrap_or_else(|| self.add(comm, comm, lines))
    }

    /// Declares `comm`, which has the members of `like`.
    pub fn add(&mut self, comm: Comm, like: Comm, lines: &mut Lines) -> Option<Arc<Communicator>> {
        if comm == self.null {
            return None;
        }
        let new = world::members(like).map(|(members, remote)| {
            let number = self.declare(&members, remote.as_deref(), lines);
            Arc::new(Communicator {
                number,
                rank: query::rank(like) as usize,
                members,
                remote,
                neighbors: OnceLock::new(),
            })
        });
        self.known.insert(comm, new.clone());
        new
    }

    /// Forgets a freed `comm`, unless its number is above `declared`: then MPI has given its handle to another thread.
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

    /// Declares a communicator that has the members of `comm` and no handle, and gives its number.
    pub fn declare_copy(&mut self, comm: &Communicator, lines: &mut Lines) -> u32 {
        self.declare(&comm.members, None, lines)
    }

    pub fn declare(&mut self, members: &[u32], remote: Option<&[u32]>, lines: &mut Lines) -> u32 {
        self.declared += 1;
        lines.begin("comm").number(self.declared).text(&ranges(members));
        if let Some(remote) = remote {
            lines.text(" /").text(&ranges(remote));
        }
        lines.end();
        self.declared
    }
}

/// Writes each rank after a space. Three or more that rise in equal steps become a range, such as `0-2` or `4-8:2`.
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
