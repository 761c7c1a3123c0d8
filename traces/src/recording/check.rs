//! Finds all the problems of a recording at once.

use std::collections::BTreeMap;

use pdes_core::Solo;

use super::census::Census;
use super::draft::{Declared, Draft, Identity};
use super::folder::Folder;
use super::numbering::{Numbering, world_tags};
use super::parse::Parser;
use super::tags;
use crate::check::agreement::{self, Rank, Ranks};
use crate::check::problems::Problems;
use crate::error::Cause;
use crate::program::Writer;
use crate::{Checked, Contents, Op, Options};

pub(crate) fn check(mut folder: Folder, options: &Options) -> Checked {
    folder.rehearse(&Solo);
    let folder = &folder;
    let mut contents = Contents { ranks: folder.header.ranks, dialect: folder.format().into(), ..Contents::default() };
    let (mut problems, mut calls) = (Problems::default(), BTreeMap::new());
    let (mut parser, mut census, mut whole) = (Parser::default(), Census::default(), Vec::new());
    for rank in folder.present() {
        let mut has_fault = false;
        let observe = |line, action: Result<&[u8], Cause>| {
            let is_faulty = action.is_err();
            match action {
                Ok(name) => *calls.entry(String::from_utf8_lossy(name).to_ascii_lowercase()).or_default() += 1,
                Err(cause) if has_fault && cause.may_be_consequence() => {}
                Err(cause) => problems.at(folder, (rank, line), cause),
            }
            has_fault |= is_faulty;
            Ok(())
        };
        match parser.read_observed(folder, rank, options, observe) {
            Ok(draft) => {
                census.add(&draft);
                for (op, _) in draft.amended() {
                    let on = &draft.communicators[communicator_of(&op).unwrap_or(0)];
                    contents.add(op, on.member, on.size);
                }
                whole.extend((!has_fault && !draft.is_cut).then_some(draft));
            }
            Err(error) => problems.add((rank, u64::MAX), || error),
        }
    }
    census.add_caveats(folder);
    folder.flaws().for_each(|(rank, error)| problems.add((rank, 0), || error));
    census.flaws(folder).for_each(|(place, error)| problems.add(place, || error));
    // A lone intact file of a larger run has no other to be compared with, and its header may claim millions of ranks.
    if whole.len() > 1 || whole.len() == folder.header.ranks as usize {
        messages(folder, &census, &whole, &mut problems);
        collectives(folder, &whole, &mut problems);
    }
    let communicators = census.communicators.keys().filter(|identity| identity.nth > 0).count() as u64;
    let contents = Contents { calls, communicators, ..contents }.with_outline(census.outline(folder));
    Checked { contents: Some(contents), problems: problems.into_lines() }
}

fn communicator_of(op: &Op) -> Option<usize> {
    if let Op::Collective(call, _) = op { Some(call.on.group as usize) } else { None }
}

fn messages(folder: &Folder, census: &Census, whole: &[Draft], problems: &mut Problems) {
    let numbering = match Numbering::agree(census, || world_tags(whole), folder.header.ranks, &Solo) {
        Ok((numbering, _)) => numbering,
        Err(cause) => return problems.at(folder, (0, 1), cause),
    };
    let mut writer = Writer::default();
    let finished = |draft: &Draft| Some((draft.rank, Rank::whole(numbering.apply(draft, &mut writer)?, draft.end())));
    let ranks: Ranks = whole.iter().filter_map(finished).collect();
    let name_tag = |rank, tag| {
        let draft = &whole[whole.partition_point(|draft| draft.rank < rank)];
        let mut channels = draft.channels.iter().map(|&(on, own)| (&draft.communicators[on as usize], own));
        match channels.find(|(on, own)| numbering.of(&on.identity).and_then(|it| it.tag(*own)) == Some(tag)) {
            Some((on, own)) => format!("{} on communicator {}", tags::name(own), on.number),
            None => format!("tag {tag}"),
        }
    };
    agreement::messages(&ranks, folder, &name_tag, problems);
}

/// Holds the members of each communicator to declaring it, and to the same calls on it.
fn collectives(folder: &Folder, whole: &[Draft], problems: &mut Problems) {
    let mut communicators = BTreeMap::<&Identity, (u32, &Declared, Ranks)>::new();
    for draft in whole {
        let mut writers: Vec<_> = draft.communicators.iter().map(|_| Writer::default()).collect();
        for (op, line) in draft.amended() {
            communicator_of(&op).into_iter().for_each(|on| writers[on].push(op, line));
        }
        for (declared, mut writer) in draft.communicators.iter().zip(writers) {
            let (.., members) = communicators.entry(&declared.identity).or_insert((draft.rank, declared, Ranks::new()));
            members.insert(draft.rank, Rank::whole(writer.finish(draft.rank, 0), draft.end()));
        }
    }
    for (identity, (first, Declared { number, line, .. }, members)) in communicators {
        let is_whole = |rank| whole.binary_search_by_key(&rank, |draft| draft.rank).is_ok();
        if let Some(absent) = identity.members.ranks().find(|&rank| is_whole(rank) && !members.contains_key(&rank)) {
            let cause = format_args!("rank {absent} is a member of communicator {number}, but does not declare it");
            problems.at(folder, (first, *line), cause);
        }
        let rule = format!("all members must make the same calls on communicator {number} of rank {first}");
        agreement::collectives(&members, folder, &rule, problems);
    }
}
