//! One rank's view of a collective, as named algorithms see it.

use topologies::Mapping;
use traces::{Collective, CollectiveKind as Kind, Sizes};

use super::algorithms::{Algorithms, Selector};
use super::group::{self, Group};
use super::schedule::Schedule;
use super::{blocks, mpich, ompi, scalable, simgrid};

/// An algorithm: declares the phases of one rank.
pub type Plan = fn(&mut Schedule, &Call);

/// One that has a name.
pub type Algorithm = (&'static str, Plan);

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub algorithms: &'a Algorithms,
    pub mapping: &'a Mapping,
    pub rank: u32,
    pub args: &'a Collective<'a>,
}

impl<'a> Call<'a> {
    /// Runs the algorithm in force.
    #[inline]
    pub fn plan(&self, schedule: &mut Schedule) {
        match (self.algorithms.named(self.args.kind), self.algorithms.selector()) {
            (None, Selector::SimGrid) => simgrid::plan(schedule, self.args, self.world()),
            (None, Selector::Scalable) => scalable::plan(schedule, self),
            // Named algorithms may count on having a peer.
            _ if self.size() == 1 => {}
            (None, Selector::Mpich) => mpich::plan(schedule, self),
            (None, Selector::Ompi) => ompi::plan(schedule, self),
            (Some(algorithm), _) => self.run(schedule, algorithm),
        }
    }

    #[inline]
    pub fn run(&self, schedule: &mut Schedule, (name, plan): Algorithm) {
        schedule.runs(name);
        plan(schedule, self);
    }

    /// Runs another collective as a step of this one, with the algorithm in force for it.
    pub fn nested(&self, schedule: &mut Schedule, kind: Kind, root: u32, bytes: u64) {
        schedule.begin_step(kind.name());
        self.nested_from(schedule, kind, root, 0, bytes);
    }

    /// Runs this collective again, on the last `rest` bytes of the vector.
    pub fn again_on_rest(&self, schedule: &mut Schedule, rest: u64) {
        if rest > 0 {
            schedule.begin_step("the rest of the vector");
            self.nested_from(schedule, self.args.kind, self.args.root, self.bytes() - rest, rest);
        }
    }

    fn nested_from(&self, schedule: &mut Schedule, kind: Kind, root: u32, start: u64, bytes: u64) {
        let sizes = Sizes::Same(bytes);
        let args = Collective { kind, root, send: sizes, recv: sizes, ..*self.args };
        schedule.framed(start, bytes, |schedule| Call { args: &args, ..*self }.plan(schedule));
    }

    pub fn world(&self) -> impl Group + use<'a> {
        group::world(self.mapping, self.rank)
    }

    /// All ranks, numbered from the root.
    pub fn rooted(&self) -> impl Group + use<'a> {
        self.world().rooted_at(self.args.root)
    }

    pub fn size(&self) -> u32 {
        self.mapping.ranks()
    }

    /// The vector, or this rank's block, from the argument that MPI does not ignore here.
    pub fn bytes(&self) -> u64 {
        let is_root = self.rank == self.args.root;
        match (self.args.kind, is_root) {
            (Kind::Gather, true) | (Kind::Scatter, false) | (Kind::ReduceScatter, _) => self.args.recv.of(self.rank),
            _ => self.args.send.of(self.rank),
        }
    }

    /// The size of an element in bytes.
    pub fn element(&self) -> u64 {
        self.args.element.into()
    }

    /// The bytes of all ranks' blocks.
    pub fn total(&self) -> u64 {
        blocks::stated(self.args.recv)(0..self.size()).bytes
    }
}
