//! What every process reads: the loads, where the chunks are, and the outline.

use std::ops::Range;

use super::codes::{Column, at_offset, offset};
use super::envelope::{HEADER_BYTES, INDEX_SEED};
use super::stream::{Extent, Sink, Source};
use crate::error::{Cause, require};
use crate::limits::MAX_RANKS;
use crate::recording::WALL_TIME;
use crate::{Grid, MAX_TAG, Outline, Unmodelled};

/// Loads are capped, so that their sum over all ranks fits in 64 bits.
const MAX_LOAD: u64 = 1 << 36;

#[derive(Debug)]
pub(super) struct Index {
    /// The dialect or format of the text.
    pub dialect: String,
    pub loads: Vec<u64>,
    /// In the order of their ranks and of the file, with no gap in either.
    pub chunks: Vec<Chunk>,
    pub outline: Outline,
}

#[derive(Debug)]
pub(super) struct Chunk {
    pub ranks: Range<u32>,
    pub extent: Extent,
}

impl Index {
    /// Where the chunks end.
    pub fn start(&self) -> u64 {
        self.chunks.last().map_or(HEADER_BYTES, |last| last.extent.bytes.end)
    }

    /// Notes the chunk that comes next.
    pub fn add_chunk(&mut self, ranks: Range<u32>, bytes: u64, checksum: u32) {
        let extent = Extent { bytes: self.start()..self.start().saturating_add(bytes), seed: ranks.start, checksum };
        self.chunks.push(Chunk { ranks, extent });
    }

    pub fn encode(&self) -> Sink {
        let mut sink = Sink::new(INDEX_SEED);
        sink.text(&self.dialect);
        sink.number(Column::Head, self.loads.len() as u32);
        self.loads.iter().for_each(|&load| sink.number(Column::List, load.min(MAX_LOAD)));
        for Chunk { ranks, extent } in &self.chunks {
            sink.number(Column::Slot, ranks.end - ranks.start);
            sink.number(Column::Size, extent.bytes.end - extent.bytes.start);
            sink.number(Column::Tag, extent.checksum);
        }
        encode_outline(&self.outline, &mut sink);
        sink
    }

    /// Nothing is reserved for a count: collections grow only with what is really there.
    pub fn decode(source: &mut Source, version: u32, start: u64) -> Result<Index, Cause> {
        let (dialect, ranks) = (source.text()?, source.u32(Column::Head)?);
        require((1..=MAX_RANKS).contains(&ranks), format_args!("a trace has 1 to {MAX_RANKS} ranks, not {ranks}"))?;
        let loads: Vec<_> = (0..ranks).map(|_| source.u64(Column::List)).collect::<Result<_, _>>()?;
        require(loads.iter().all(|load| (1..=MAX_LOAD).contains(load)), "a load is out of range")?;
        let (mut index, mut first) = (Index { dialect, loads, chunks: Vec::new(), outline: Outline::default() }, 0);
        while first < ranks {
            let count = source.u32(Column::Slot)?;
            require((1..=ranks - first).contains(&count), "the chunks do not match the ranks")?;
            index.add_chunk(first..first + count, source.u64(Column::Size)?, source.u32(Column::Tag)?);
            first += count;
        }
        require(index.start() == start, "the chunks do not fill the file")?;
        index.outline = decode_outline(source, version, ranks)?;
        // Only recordings of version 1 were ever packed in version 1 of this format.
        if version == 1 && index.dialect == "recording" {
            index.outline.caveats.push(WALL_TIME.into());
        }
        Ok(index)
    }
}

fn encode_outline(outline: &Outline, sink: &mut Sink) {
    let Outline { groups, own_tags, unmodelled, cut_at, core_speed, caveats, oversubscribed, grids } = outline;
    sink.number(Column::Head, groups.len() as u64);
    for group in groups {
        sink.number(Column::Call, group.len() as u64);
        let before = [0].iter().chain(group);
        group.iter().zip(before).for_each(|(&rank, &before)| sink.number(Column::Peer, offset(rank, before)));
    }
    sink.number(Column::Head, unmodelled.len() as u64);
    for (name, Unmodelled { calls, first }) in unmodelled {
        sink.text(name);
        sink.number(Column::Call, *calls);
        sink.text(first);
    }
    sink.text(cut_at.as_deref().unwrap_or_default());
    sink.float(core_speed.unwrap_or(0.0));
    sink.text(oversubscribed.as_deref().unwrap_or_default());
    sink.number(Column::Head, caveats.len() as u64);
    caveats.iter().for_each(|caveat| sink.text(caveat));
    sink.number(Column::Head, grids.len() as u64);
    for Grid { sizes, periodic } in grids {
        sink.number(Column::Call, sizes.len() as u64);
        sizes.iter().zip(periodic).for_each(|(&size, &wraps)| sink.number(Column::Call, 2 * size + u32::from(wraps)));
    }
    for (&tag, &own) in own_tags {
        sink.number(Column::Tag, tag);
        sink.number(Column::Tag, own);
    }
}

fn decode_outline(source: &mut Source, version: u32, ranks: u32) -> Result<Outline, Cause> {
    let groups = (0..source.u32(Column::Head)?).map(|_| decode_group(source, ranks)).collect::<Result<_, _>>()?;
    let mut outline = Outline { groups, ..Outline::default() };
    for _ in 0..source.u32(Column::Head)? {
        let (name, calls) = (source.text()?, Unmodelled { calls: source.u64(Column::Call)?, first: source.text()? });
        require(outline.unmodelled.insert(name, calls).is_none(), "an unmodelled function is listed twice")?;
    }
    let calls = outline.unmodelled.values().try_fold(0u64, |sum, function| sum.checked_add(function.calls));
    require(calls.is_some(), "the number of unmodelled calls overflows")?;
    outline.cut_at = Some(source.text()?).filter(|place| !place.is_empty());
    outline.core_speed = Some(source.float()?).filter(|&speed| speed != 0.0);
    if version > 1 {
        outline.oversubscribed = Some(source.text()?).filter(|proof| !proof.is_empty());
        outline.caveats = (0..source.u32(Column::Head)?).map(|_| source.text()).collect::<Result<_, _>>()?;
    }
    if version > 2 {
        outline.grids = (0..source.u32(Column::Head)?).map(|_| decode_grid(source, ranks)).collect::<Result<_, _>>()?;
    }
    while !source.is_at_end() {
        let (tag, own) = (source.u32(Column::Tag)?, source.u32(Column::Tag)?);
        let is_in_order = outline.own_tags.last_key_value().is_none_or(|(&last, _)| last < tag);
        require(tag.max(own) <= MAX_TAG && is_in_order, "the tags are out of range or out of order")?;
        outline.own_tags.insert(tag, own);
    }
    let is_in_range = outline.core_speed.is_none_or(|speed| speed.is_finite() && speed >= 0.0);
    require(is_in_range, "the speed of a core is out of range").map(|()| outline)
}

fn decode_grid(source: &mut Source, ranks: u32) -> Result<Grid, Cause> {
    let dimensions = (0..source.u32(Column::Call)?).map(|_| source.u32(Column::Call).map(|it| (it / 2, it % 2 == 1)));
    let (sizes, periodic): (Vec<_>, _) = dimensions.collect::<Result<_, _>>()?;
    let product = sizes.iter().try_fold(1u32, |product, &size| product.checked_mul(size));
    require(product == Some(ranks), "a grid does not hold the trace's ranks").map(|()| Grid { sizes, periodic })
}

fn decode_group(source: &mut Source, ranks: u32) -> Result<Vec<u32>, Cause> {
    let size = source.u32(Column::Call)?;
    require((1..=ranks).contains(&size), "the size of a group is out of range")?;
    let mut group = Vec::new();
    for _ in 0..size {
        group.push(at_offset(source.u32(Column::Peer)?, group.last().copied().unwrap_or(0)));
    }
    let mut sorted = group.clone();
    sorted.sort_unstable();
    sorted.push(ranks);
    require(sorted.is_sorted_by(|a, b| a < b), "a group is not a set of the trace's ranks").map(|()| group)
}
