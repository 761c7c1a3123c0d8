//! An extrapolation as a [`Survey`], which every command can load.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use pdes_core::Solo;

use super::files::Files;
use super::inference::Known;
use super::pattern::Pattern;
use super::programs::{self, Extrapolated};
use super::recorded::Recorded;
use super::request::Extrapolation;
use super::scaling::Scaling;
use super::templates::Rewriter;
use super::{findings, jitter, rings};
use crate::format::{Format, Wanted};
use crate::program::Writer;
use crate::trace::Alternatives;
use crate::{Contents, Error, Op, Options, Outline, Programs, Survey, Trace};

#[derive(Debug)]
struct Generator {
    programs: Arc<Extrapolated>,
    /// The files of the traces at all sizes.
    members: Vec<PathBuf>,
}

impl Format for Generator {
    fn members(&self) -> Vec<PathBuf> {
        self.members.clone()
    }

    fn load(&mut self, mine: Wanted, _: bool) -> Result<Trace, Error> {
        Ok(self.programs.written_out(mine))
    }

    fn extrapolated(&self) -> Option<Arc<Extrapolated>> {
        Some(self.programs.clone())
    }
}

impl Survey {
    /// The same application on more ranks. The caller loads the whole recorded run, without communication, and reads the
    /// traces of other sizes with these `options`.
    pub fn extrapolate(self, request: &Extrapolation, options: &Options) -> Result<Survey, Error> {
        let (mut members, format_name, loads) = (self.members(), self.format_name.clone(), self.loads.clone());
        let recorded = Recorded::load(self)?;
        let known = Known { lengths: request.grid.as_ref(), boundaries: &request.boundaries, like: None };
        let pattern = Pattern::of(&recorded, known)?;
        if request.grid.is_none() && request.other_sizes.is_empty() {
            rings::check(&recorded, &pattern.grid)?;
        }
        let target = pattern.target(&recorded, &request.to)?;

        let mut others = Vec::new();
        for path in &request.other_sizes {
            let survey = Survey::take(path, options, &Solo)?;
            members.extend((!path.is_dir()).then(|| path.clone()).into_iter().chain(survey.members()));
            let other = Recorded::load(survey)?;
            others.push((Pattern::of(&other, Known { lengths: None, like: Some(&pattern.grid), ..known })?, other));
        }
        let sizes = [(&recorded, &pattern)].into_iter().chain(others.iter().map(|(pattern, run)| (run, pattern)));
        let sizes = Vec::from_iter(sizes);
        let scaling = Scaling::fit(&sizes, &target)?;
        let findings = findings::sentences(&sizes, &scaling, &target);

        let keeps_capacities = others.is_empty() && has_even_messages(&recorded, &pattern)?;
        let rewriter =
            Rewriter { recorded: &recorded, pattern: &pattern, scaling: &scaling, target: &target, keeps_capacities };
        let mut writer = Writer::default();
        let templates = (0..pattern.grid.ranks()).map(|rank| rewriter.template(rank, &mut writer));
        let (mut templates, files) =
            (templates.collect::<Result<_, _>>()?, Files::of(&recorded, scaling.files.factor)?);
        let mut template_of = programs::choose_templates(&pattern.grid, &target);
        if !pattern.peers.fans.turns.is_empty() && template_of[1..].contains(&0) {
            return Err(recorded.refusal("only the root shows what its class does, and it has work of its own"));
        }

        let Recorded { trace, mut outline, .. } = recorded;
        let mut alternatives = Alternatives { open_ends: Default::default(), ..trace.alternatives };
        if pattern.peers.renumbers_tags {
            (alternatives.origins, outline.own_tags) = Default::default();
        }
        outline.caveats.extend(findings);
        let (groups, first_groups) = programs::groups(&target, pattern.collectives.calls.keys().copied());
        let outline = Outline { groups, grids: Vec::new(), ..outline };
        let loads = template_of.iter().map(|&template| loads[template as usize]).collect();
        jitter::spread(&mut templates, &mut template_of, &mut writer);
        let (sources, own_tags) = (trace.sources.into(), outline.own_tags.clone());
        let programs =
            Extrapolated { grid: target, templates, template_of, first_groups, files, sources, own_tags, alternatives };
        Ok(Survey { format_name, loads, outline, format: Box::new(Generator { programs: programs.into(), members }) })
    }

    /// The programs of all ranks, if it is an extrapolation. Unlike a [`Trace`], they take no memory for each rank's lines.
    pub fn extrapolated(&self) -> Option<Arc<Extrapolated>> {
        self.format.extrapolated()
    }
}

/// Whether all ranks send the same sizes to each neighbour. Otherwise a new pair of neighbours may disagree on them.
fn has_even_messages(recorded: &Recorded, pattern: &Pattern) -> Result<bool, Error> {
    let (mut usual, mut is_even) = (BTreeMap::new(), true);
    for rank in 0..pattern.grid.ranks() {
        let mut sizes = BTreeMap::<_, Vec<_>>::new();
        pattern.peers.translate((recorded, &pattern.grid), rank, |op, _| {
            if let Op::Send { to, bytes, .. } = op {
                sizes.entry(to).or_default().push(bytes);
            }
        })?;
        is_even &= sizes.into_iter().all(|(to, sizes)| *usual.entry(to).or_insert_with(|| sizes.clone()) == sizes);
    }
    Ok(is_even && pattern.peers.fans.turns.is_empty())
}

impl Extrapolated {
    /// The totals of all ranks, given the `outline` of the extrapolation and the `dialect` that was read.
    pub fn contents(&self, outline: &Outline, dialect: &str) -> Contents {
        // Ranks count alike if they have one template, and are the first or last along the same sides: those are the roots.
        let mut kinds = BTreeMap::new();
        for (rank, template) in (0..).zip(&self.template_of) {
            let ends =
                self.grid.sides.iter().zip(self.grid.point(rank)).map(|(side, x)| (x == 0, x + 1 == side.length));
            let ends =
                ends.fold(0, |ends, (is_first, is_last)| ends << 2 | u32::from(is_first) << 1 | u32::from(is_last));
            kinds.entry((template, ends)).or_insert((rank, 0)).1 += 1;
        }
        let (ranks, communicators) = (self.ranks(), outline.groups.len() as u64);
        let mut all =
            Contents { ranks, dialect: format!("{dialect}, extrapolated"), communicators, ..Contents::default() };
        let sizes = Vec::from_iter([ranks].into_iter().chain(outline.groups.iter().map(|group| group.len() as u32)));
        for (rank, count) in kinds.into_values() {
            all.add_program(self.ops(rank).map(|(op, _)| op), rank, &sizes, count);
        }
        all.with_outline(outline.clone())
    }
}
