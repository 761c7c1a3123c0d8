//! The programs of the new ranks, which are generated from the templates as they are asked for.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::files::Files;
use super::grid::{Grid, MOST_SIDES, Offset, SideSet};
use super::peers::{ABSOLUTE, peer_and_tag};
use super::templates::Template;
use crate::op::tag_name;
use crate::program::{Program, Writer};
use crate::trace::{Alternatives, Sources};
use crate::{Communicator, Op, Programs, Trace};

/// A trace that is scaled up. It holds the recorded programs, and four bytes for each new rank.
#[derive(Debug)]
pub struct Extrapolated {
    pub(super) grid: Grid,
    /// One for each recorded rank, and then their [variants](super::jitter).
    pub(super) templates: Vec<Template>,
    /// The template of each new rank.
    pub(super) template_of: Vec<u32>,
    /// For each family, the number of its first group. It is 0 for the world.
    pub(super) first_groups: [u32; 1 << MOST_SIDES],
    pub(super) files: Files,
    pub(super) sources: Arc<dyn Sources>,
    pub(super) own_tags: BTreeMap<u32, u32>,
    /// Those of the recorded trace, without its open ends, which the templates have.
    pub(super) alternatives: Alternatives,
}

/// The recorded grid is repeated like a tile, so that ranks which were neighbours mostly stay so. But the root is a
/// class of its own, since it often reads, prints and has fans: its copies are replaced by the others of its class.
pub(super) fn choose_templates(recorded: &Grid, target: &Grid) -> Vec<u32> {
    let like_root = Vec::from_iter((1..recorded.ranks()).filter(|&rank| recorded.class(rank) == recorded.class(0)));
    let mut like_root = like_root.into_iter().cycle();
    let choose = |rank| match recorded.fold(target, rank) {
        0 if rank > 0 => like_root.next().unwrap_or(0),
        template => template,
    };
    (0..target.ranks()).map(choose).collect()
}

/// The ranks of each communicator of the `families` other than the world, and the number of each family's first.
pub(super) fn groups(grid: &Grid, families: impl Iterator<Item = SideSet>) -> (Vec<Vec<u32>>, [u32; 1 << MOST_SIDES]) {
    let (mut groups, mut first_groups) = (Vec::<Vec<u32>>::new(), [0; _]);
    for family in families.filter(|&family| grid.size_along(family) < grid.ranks()) {
        let first = groups.len();
        first_groups[usize::from(family)] = first as u32 + 1;
        groups.resize(first + grid.size_along(!family) as usize, Vec::new());
        (0..grid.ranks())
            .for_each(|rank| groups[first + grid.index_along(!family, grid.point(rank)) as usize].push(rank));
    }
    (groups, first_groups)
}

impl Extrapolated {
    #[inline]
    fn template(&self, rank: u32) -> &Template {
        &self.templates[self.template_of[rank as usize] as usize]
    }

    /// An operation of the template of `rank`, as that rank performs it.
    #[inline]
    fn placed<'a>(&self, mut op: Op<'a>, rank: u32) -> Op<'a> {
        match &mut op {
            Op::Collective(call, _) => {
                let (family, point) = (call.on.group as SideSet, self.grid.point(rank));
                let (group, member) = match self.first_groups[usize::from(family)] {
                    0 => (0, 0),
                    first => (first + self.grid.index_along(!family, point), self.grid.index_along(family, point)),
                };
                call.on = Communicator { group, member, ..call.on };
            }
            Op::File(access, _) => *access = self.files.moved(*access, self.template(rank).recorded, rank),
            op => {
                if let (Some(peer), _) = peer_and_tag(op) {
                    let neighbour = || self.grid.neighbour(rank, Offset(*peer)).expect("its class has that neighbour");
                    *peer = peer.checked_sub(ABSOLUTE).unwrap_or_else(neighbour);
                }
            }
        }
        op
    }

    /// Writes out the programs of the ranks that are `mine`, for a command that needs them as a [`Trace`].
    pub(super) fn written_out(&self, mine: &dyn Fn(u32) -> bool) -> Trace {
        let (mut writer, mut alternatives) = (Writer::default(), self.alternatives.clone());
        let mut write_out = |rank| {
            let Template { program, open_ends, .. } = self.template(rank);
            let (file, first_line) = program.start().expect("a template is loaded");
            writer.start(first_line);
            program.lines().for_each(|(op, line)| writer.push(self.placed(op, rank), line));
            let program = writer.finish(file, program.slots());
            if !open_ends.is_empty() {
                let cursors = Vec::from_iter(program.ops().map(|(_, cursor)| cursor));
                alternatives.open_ends.extend(open_ends.iter().map(|&number| (rank, cursors[number])));
            }
            program
        };
        let programs = (0..self.ranks()).map(|rank| if mine(rank) { write_out(rank) } else { Program::default() });
        let trace = Trace::new(programs.collect(), self.sources.clone());
        Trace { alternatives, ..trace }
    }
}

impl Programs for Extrapolated {
    fn ranks(&self) -> u32 {
        self.template_of.len() as u32
    }

    // Inlined, it would slow down the replay of every other kind of program.
    #[inline(never)]
    fn op(&self, rank: u32, cursor: u64) -> Option<(Op<'_>, u64)> {
        self.template(rank).program.op(cursor).map(|(op, next)| (self.placed(op, rank), next))
    }

    fn end(&self, rank: u32) -> u64 {
        self.template(rank).program.end()
    }

    fn slots(&self, rank: u32) -> u32 {
        self.template(rank).program.slots()
    }

    fn locate(&self, rank: u32, cursor: u64) -> String {
        self.sources.place(self.template(rank).program.origin(cursor).expect("a template is loaded"))
    }

    fn name_tag(&self, _: u32, tag: u32) -> String {
        tag_name(tag, self.own_tags.get(&tag).copied())
    }
}
