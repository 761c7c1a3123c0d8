//! Rewrites the program of each recorded rank as a *template*, which any rank of its class can run.
//!
//! A template has the sizes and the computing of the target. Its peers are offsets, and the group of a collective is
//! its family. The root's template is the only one that grows with the target, by its fans.

use std::collections::{BTreeMap, BTreeSet};

use super::grid::{Grid, Offset, SideSet};
use super::pattern::Pattern;
use super::peers::{ABSOLUTE, peer_and_tag};
use super::recorded::Recorded;
use super::scaling::Scaling;
use crate::program::{Program, Writer};
use crate::{Collective, CollectiveKind, Communicator, Error, ONLY_LOOKS, Op, Programs, Remote, Request, Sizes};

/// A message of up to so many bytes is a count or a flag, and keeps its size.
const CONTROL_BYTES: u64 = 8;
/// The serials of a family's calls repeat after so many. Those of all families stay below 2^26, which jobs use.
const SERIALS: u32 = 1 << 21;

#[derive(Debug)]
pub struct Template {
    /// The rank that it is made of.
    pub recorded: u32,
    pub program: Program,
    /// The operations, by their number, that are [open-ended](Programs::is_open_ended).
    pub open_ends: Vec<usize>,
}

pub struct Rewriter<'a> {
    pub recorded: &'a Recorded,
    pub pattern: &'a Pattern,
    pub scaling: &'a Scaling,
    pub target: &'a Grid,
    /// Whether every message still fits the buffer that was recorded for it.
    pub keeps_capacities: bool,
}

/// An operation with its line, and whether it is open-ended.
type Step<'a> = (Op<'a>, u64, bool);

impl<'a> Rewriter<'a> {
    pub fn template(&self, rank: u32, writer: &mut Writer) -> Result<Template, Error> {
        let Rewriter { recorded, pattern, .. } = *self;
        let original = &recorded.trace.programs[rank as usize];
        let (file, mut last_line) = original.start().expect("all ranks are loaded");
        writer.start(last_line);
        let (mut written, mut open_ends) = (0, Vec::new());
        let mut write = |(op, line, is_open_ended): Step| {
            last_line = last_line.max(line);
            writer.push(op, last_line);
            open_ends.extend(is_open_ended.then_some(written));
            written += 1;
        };
        let (mut lines, mut calls, mut pooled) = (original.cursors().enumerate(), BTreeMap::new(), BTreeSet::new());
        let (mut fans, mut fan) = (pattern.peers.fans.turns.iter().filter(|_| rank == 0).peekable(), Vec::new());
        pattern.peers.translate((recorded, &pattern.grid), rank, |op, cursor| {
            let (number, (_, line)) = lines.next().expect("each operation has a line");
            let op = if rank == 0 { pooling_fans(op, &mut pooled) } else { op };
            let step = (self.scaled(op, &mut calls), line, recorded.trace.is_open_ended(rank, cursor));
            let Some(turns) = fans.peek().filter(|turns| number >= turns[0].start) else { return write(step) };
            fan.push(step);
            let (first, last) = (turns[0].start, turns.len() - 1);
            if number + 1 == turns[last].end {
                for peer in 1..self.target.ranks() {
                    // What follows the last turn is not part of it, so that one must come last again.
                    let turn = &turns[if peer + 1 == self.target.ranks() { last } else { (peer as usize - 1) % last }];
                    for mut step in fan[turn.start - first..turn.end - first].iter().copied() {
                        peer_and_tag(&mut step.0).0.into_iter().for_each(|it| *it = ABSOLUTE + peer);
                        write(step);
                    }
                }
                fan.clear();
                fans.next();
            }
        })?;
        let mut program = writer.finish(file, original.slots());
        program.hold();
        Ok(Template { recorded: rank, program, open_ends })
    }

    /// `calls` counts the collectives of each family.
    fn scaled(&self, op: Op<'a>, calls: &mut BTreeMap<SideSet, usize>) -> Op<'a> {
        let Scaling { computing, messages, blocks, .. } = self.scaling;
        let size = |bytes: u64, peer: u32| match messages.get(&Offset(peer).sides()) {
            Some(law) if peer < ABSOLUTE && bytes > CONTROL_BYTES && law.factor != 1.0 => {
                ((bytes as f64 * law.factor).round() as u64).max(CONTROL_BYTES)
            }
            _ => bytes,
        };
        match op {
            Op::Compute(flops) => Op::Compute(flops * computing.factor),
            Op::Send { to, tag, bytes, mode, request } => Op::Send { to, tag, bytes: size(bytes, to), mode, request },
            Op::Recv { pattern, capacity, request } if capacity != ONLY_LOOKS && !self.keeps_capacities => {
                Op::Recv { pattern, capacity: u64::MAX, request }
            }
            Op::Remote(it, request) => {
                Op::Remote(Remote { out: size(it.out, it.target), back: size(it.back, it.target), ..it }, request)
            }
            Op::Collective(call, request) => {
                let Some(family) = self.pattern.collectives.family_of(&call, request) else { return Op::Compute(0.0) };
                let nth = *calls.entry(family).and_modify(|nth| *nth += 1).or_default();
                let (usual, block) = (&self.pattern.collectives.calls[&family][nth], Sizes::Same(blocks[&family][nth]));
                let serial =
                    if call.on.serial == 0 { 0 } else { 1 + u32::from(family) * SERIALS + nth as u32 % SERIALS };
                let call = Collective {
                    root: if usual.root_is_last { self.target.size_along(family) - 1 } else { 0 },
                    send: if call.kind == CollectiveKind::ReduceScatter { Sizes::Same(0) } else { block },
                    recv: block,
                    element: usual.element,
                    flops: call.flops * computing.factor,
                    on: Communicator { group: family.into(), member: 0, serial },
                    ..call
                };
                Op::Collective(call, request)
            }
            _ => op,
        }
    }
}

/// A longer fan would need more slots, so the root pools its requests there. `pooled` has the slots that they had.
fn pooling_fans<'a>(mut op: Op<'a>, pooled: &mut BTreeSet<u32>) -> Op<'a> {
    let is_in_fan = peer_and_tag(&mut op).0.is_some_and(|peer| *peer >= ABSOLUTE);
    match &mut op {
        Op::Send { request, .. } | Op::Recv { request, .. } if is_in_fan => {
            if let Request::Slot(slot) = *request {
                pooled.insert(slot);
                *request = Request::Pooled;
            }
        }
        Op::Wait(slot) if pooled.remove(slot) => return Op::WaitAll,
        Op::Test(slot) if pooled.contains(slot) => return Op::TestAll,
        _ => {}
    }
    op
}
