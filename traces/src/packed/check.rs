//! Checks a packed trace: all its bytes, and then what its ranks must agree on.

use std::collections::BTreeMap;
use std::path::Path;

use pdes_core::Solo;
use rustc_hash::FxHashMap;

use super::read;
use crate::check::agreement::{self, Rank, Ranks};
use crate::check::problems::{Position, Problems};
use crate::op::tag_name;
use crate::trace::Sources;
use crate::{Checked, CollectiveKind, Contents, Error, Op, Options, Survey, Trace};

/// `None` if `path` is not a packed trace.
pub(crate) fn check(path: &Path, options: &Options) -> Option<Checked> {
    // Checking needs no wildcards, so their absence is no reason to refuse the file.
    let survey = read::survey(path, &Options { keeps_wildcards: false, ..*options }, &Solo).transpose()?;
    Some(survey.and_then(check_whole).unwrap_or_else(Checked::unreadable))
}

fn check_whole(survey: Survey) -> Result<Checked, Error> {
    let groups = survey.outline.groups.iter().map(|group| group.len() as u32);
    let sizes: Vec<_> = [survey.ranks()].into_iter().chain(groups).collect();
    let (dialect, communicators) = (format!("{}, packed", survey.format_name), survey.outline.groups.len() as u64);
    let contents = Contents { ranks: survey.ranks(), dialect, communicators, ..Contents::default() };
    let mut contents = contents.with_outline(survey.outline.clone());
    let Trace { programs, sources, own_tags, .. } = survey.into_trace(&|_| true)?;
    let (mut ranks, mut has_communicators) = (Ranks::new(), false);
    for (rank, program) in (0..).zip(programs) {
        let ops = || program.ops().map(|(op, _)| op);
        has_communicators |= ops().any(|op| matches!(op, Op::Collective(call, _) if call.on != Default::default()));
        contents.add_program(ops(), rank, &sizes, 1);
        let last_line = program.origin(program.end()).expect("all ranks are loaded");
        ranks.insert(rank, Rank::whole(program, last_line));
    }
    let mut problems = Problems::default();
    // The file does not say which ranks were cut, and they explain any disagreement.
    if contents.cut_at.is_none() {
        let name_tag = |_, tag| tag_name(tag, own_tags.get(&tag).copied());
        agreement::messages(&ranks, &*sources, &name_tag, &mut problems);
        match has_communicators {
            true => collectives_on_groups(&ranks, &sizes, &*sources, &mut problems),
            false => agreement::collectives(&ranks, &*sources, "all ranks must make the same calls", &mut problems),
        }
    }
    Ok(Checked { contents: Some(contents), problems: problems.into_lines() })
}

/// One collective, as the lowest of its ranks calls it.
struct Call {
    kind: CollectiveKind,
    root: u32,
    position: Position,
    callers: u32,
}

/// Reports each collective that not all members of its group call alike. Communicators with the same members may
/// interleave in any way, so calls are matched by serial, and only those of one serial by their order.
fn collectives_on_groups(ranks: &Ranks, sizes: &[u32], sources: &dyn Sources, problems: &mut Problems) {
    let mut calls = BTreeMap::new();
    for rank in ranks.values() {
        let mut seen = FxHashMap::<_, u64>::default();
        for (op, line) in rank.program.lines() {
            let Op::Collective(call, _) = op else { continue };
            let (key, position) = ((call.on.group, call.on.serial), (rank.last_line.0, line));
            let nth = seen.entry(key).and_modify(|nth| *nth += 1).or_default();
            let first =
                calls.entry((key, *nth)).or_insert(Call { kind: call.kind, root: call.root, position, callers: 0 });
            first.callers += u32::from((first.kind, first.root) == (call.kind, call.root));
        }
    }
    for (((group, _), _), Call { kind, position, callers, .. }) in calls {
        let (name, members) = (kind.name(), sizes[group as usize]);
        if callers < members {
            let cause = format_args!("only {callers} of the {members} members make this {name} with this root");
            problems.at(sources, position, cause);
        }
    }
}
