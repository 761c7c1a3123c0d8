//! The traces of PyTorch's profiler, Kineto: Chrome's JSON, one file for each rank.
//!
//! [`events`] reads a file, [`timeline`] finds what waited for what, and [`nccl`] what a kernel communicates.

mod events;
mod nccl;
mod timeline;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::groups::Groups;
use super::reading::{Files, NAMELESS, Read, contents};
use crate::Error;
use crate::error::{Cause, cause};
use crate::limits::MAX_RANKS;
use crate::trace::Sources;
use events::File;

/// Whether a file that starts with `text` is Kineto's.
pub(super) fn starts_like_kineto(text: &str) -> bool {
    ["\"schemaVersion\"", "\"deviceProperties\"", "\"distributedInfo\""].iter().any(|key| text.contains(key))
}

fn parse(bytes: &[u8]) -> Result<File<'_>, Cause> {
    let json = bytes.strip_prefix(crate::text::blocks::BYTE_ORDER_MARK).unwrap_or(bytes);
    serde_json::from_slice(json)
        .map_err(|error| cause!("it is cut short, damaged or no trace of PyTorch's profiler: {error}"))
}

/// `paths` are the files of one trace, in order of name.
pub(super) fn read(path: &Path, paths: Vec<PathBuf>) -> Result<Read, Error> {
    let files = Files { trace: path.into(), members: paths, unit: "correlation" };
    let (mut groups, mut by_rank, mut ranks, mut has_nameless_group) = (Groups::default(), BTreeMap::new(), 0, false);
    for (number, member) in (0..).zip(&files.members) {
        let blame = |cause| Error::in_file(member.display(), cause);
        let bytes = contents(member).map_err(blame)?;
        let file = parse(&bytes).map_err(blame)?;
        let (rank, size) = (file.world.rank, file.world.world_size.unwrap_or(1));
        if !(rank < size && size <= MAX_RANKS && [0, size].contains(&ranks)) {
            let others = if ranks > 0 { format!(", and the other files are of {ranks}") } else { String::new() };
            return Err(blame(cause!("its `distributedInfo` says rank {rank} of {size}{others}")));
        }
        ranks = size;
        let mut calls =
            nccl::Calls { groups: &mut groups, world: &file.world, has_nameless_group: &mut has_nameless_group };
        let graph = timeline::graph(number, &file.events, &mut calls);
        if let Some((other, _)) = by_rank.insert(rank, (member, graph.map_err(|(at, cause)| (number, at, cause)))) {
            return Err(blame(cause!("rank {rank} also has the file {}; keep one for each rank", other.display())));
        }
    }
    // That is the first thing to know of a trace, whatever else its files lack.
    if let Some(missing) = (0..ranks).find(|rank| !by_rank.contains_key(rank)) {
        let cause = format!(
            "the run had {ranks} ranks, and only {} have a file; that of rank {missing} is missing",
            by_rank.len()
        );
        return Err(Error::in_file(path.display(), cause));
    }
    let graphs = by_rank.into_values().map(|(_, graph)| graph).collect::<Result<_, _>>();
    let graphs = graphs.map_err(|(file, at, cause)| Error::in_file(files.place((file, at.into())), cause))?;
    let mut read = Read::new("kineto", files, graphs);
    let caveats = [
        Some(
            "all ranks start together, and what waits for what between a GPU's streams is inferred where the trace does not say",
        ),
        has_nameless_group.then_some(NAMELESS),
        read.graphs
            .iter()
            .flat_map(|graph| &graph.calls)
            .any(nccl::is_evenly_split)
            .then_some("where the trace lacks the split sizes of an all-to-all, a rank's input is divided evenly"),
    ];
    read.outline.caveats.extend(caveats.into_iter().flatten().map(String::from));
    groups.join(&mut read)?;
    Ok(read)
}
