//! The actions of communicators with a topology.

use super::super::fields::{self, list};
use super::super::members::Members;
use super::super::tags::PrivateTag;
use super::Reader;
use crate::error::{Cause, cause, require};
use crate::text::words::Words;
use crate::{Grid, Op, Pattern, SendMode};

impl Reader {
    /// `COMM [SIZES] [PERIODIC]`.
    pub(super) fn cartesian(&mut self, words: &mut Words) -> Result<(), Cause> {
        let on = &self.draft.communicators[self.communicator(words)? as usize];
        let (sizes, periodic) = (list(words, "a size")?, list(words, "0 or 1")?);
        if sizes.iter().try_fold(1u64, |product, &size| product.checked_mul(size)) != Some(on.size.into()) {
            return Err(cause!("the sizes do not multiply to the communicator's {} members", on.size));
        }
        let has_flags = periodic.len() == sizes.len() && periodic.iter().all(|&flag| flag < 2);
        require(has_flags, "each dimension needs a 0 or a 1 in the second list")?;
        if !sizes.is_empty() && on.identity.divide == 0 && on.identity.members == Members::world(self.header.ranks) {
            let sizes = sizes.into_iter().map(|size| size as u32).collect();
            self.draft.grids.add(Grid { sizes, periodic: periodic.into_iter().map(|flag| flag == 1).collect() });
        }
        Ok(())
    }

    /// `COMM [SOURCES] [TARGETS] [BYTES]`. MPI defines these collectives by their sends and receives.
    pub(super) fn neighbors(&mut self, words: &mut Words, blocking: bool) -> Result<(), Cause> {
        let (on, ranks) = (self.communicator(words)?, self.header.ranks);
        let (sources, targets) = (fields::ranks(words, ranks)?, fields::ranks(words, ranks)?);
        let sizes = list(words, "a size in bytes")?;
        if sizes.len() != targets.len() {
            return Err(cause!("there are {} sizes for {} targets", sizes.len(), targets.len()));
        }
        let tag = self.channel(on, PrivateTag::Neighbors as u32);
        self.in_parts(words, blocking, sources.len() + targets.len(), |reader, part, request| {
            // A rank that is a neighbour twice may send its blocks in either order, so a receive has no size.
            let op = match part.checked_sub(sources.len()) {
                None => {
                    let pattern = Pattern { from: Some(sources[part]), tag: Some(tag) };
                    Op::Recv { pattern, capacity: u64::MAX, request }
                }
                Some(at) => Op::Send { to: targets[at], tag, bytes: sizes[at], mode: SendMode::Standard, request },
            };
            reader.push(op, 1);
        })
    }
}
