//! What one run of the program did, as a trace whose places lead back to the program's calls.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use pdes_core::{Failure, in_file};
use record::protocol::{FORMAT_VERSION, file_name};
use traces::Outline;

use super::journal::{Call, Journal};
use super::live_run::{CORE_SPEED, LiveRun};
use super::plan::{Gap, Plan, Turn};
use super::questions::{self, Question};
use super::source::{Site, Sources};
use crate::loaded::Loaded;
use crate::mpi::{Buffering, Course, Decision, Leaving, Matching, Place, Prefix, Trace};
use crate::search::Options;

pub struct Run {
    pub journals: Vec<Journal>,
    /// Rank by rank, in order.
    pub questions: Vec<Question>,
    /// What it was forced to do.
    pub plan: Plan,
    /// Its trace, under the buffering that is being verified.
    pub trace: Trace,
    /// The same trace, with the buffering and the collectives that the run really had.
    pub as_run: Trace,
    /// The sources that wildcards took, or were forced to.
    pub matching: Matching,
    /// What happens under that matching. A wildcard that it lacks takes any sender that it can.
    pub course: Course,
    /// The matches of the course.
    pub taken: BTreeMap<Turn, u32>,
    pub waived: Vec<String>,
    /// By rank: the cursor and the line of each operation.
    lines: Vec<Vec<(u64, u64)>>,
    /// Tells apart the wildcards of one site and rank.
    pub visits: BTreeMap<Place, u32>,
}

impl Run {
    /// Reads what the program has done so far. It runs under the plan `forced`.
    pub fn read(live: &LiveRun, forced: &Plan, options: &Options) -> Result<Run, Failure> {
        let journals = live.journals.clone();
        let Loaded { trace, programs, outline, waived, .. } = load(&journals, &live.scratch().join("trace"), options)?;
        let mut sources = forced.sources.clone();
        for (rank, journal) in (0..).zip(&journals) {
            sources.extend(journal.sources().into_iter().map(|((tag, turn), source)| ((rank, tag, turn), source)));
        }
        let buffering = if forced.is_synchronous { Buffering::Zero } else { Buffering::Infinite };
        let mut run = Run {
            trace,
            as_run: Trace::new(&programs, &outline, buffering),
            lines: (0..journals.len() as u32).map(|rank| programs.lines(rank).collect()).collect(),
            course: Course::default(),
            matching: Matching::new(),
            taken: BTreeMap::new(),
            visits: BTreeMap::new(),
            journals,
            questions: Vec::new(),
            plan: forced.clone(),
            waived,
        };
        run.questions = questions::of(&run, &programs);
        run.apply_plan();
        let mut counts = BTreeMap::new();
        for place in run.trace.wildcards().collect::<Vec<_>>() {
            let count = counts.entry((place.rank, run.call(place).site.clone())).or_insert(0);
            *count += 1;
            run.visits.insert(place, *count);
            run.matching.extend(sources.get(&run.turn(place)).map(|&source| (place, source)));
        }
        run.course = run.as_run.course(&run.matching, |_, _| ());
        run.taken = run.plan_for(run.course.matches()).sources;
        Ok(run)
    }

    fn gap_before(&self, place: Place) -> Gap {
        let (lines, cursor) = (&self.lines[place.rank as usize], self.trace.cursor(place));
        (place.rank, lines[lines.partition_point(|&(at, _)| at < cursor)].1 as u32 - 1)
    }

    pub fn call(&self, place: Place) -> &Call {
        &self.journals[place.rank as usize].calls[self.gap_before(place).1 as usize]
    }

    fn turn(&self, wildcard: Place) -> Turn {
        let (tag, turn) = self.call(wildcard).wildcard().expect("it is a wildcard");
        (wildcard.rank, tag, turn)
    }

    /// The first action that comes after a gap.
    pub fn place_after(&self, (rank, gap): Gap) -> Place {
        let lines = &self.lines[rank as usize];
        let next = lines.get(lines.partition_point(|&(_, line)| line <= gap.into()));
        self.trace.place_at(rank, next.map_or(u64::MAX, |&(cursor, _)| cursor))
    }

    /// The first action of the line that follows a gap, if it has any.
    pub fn post_after(&self, (rank, gap): Gap) -> Option<Place> {
        Some(self.place_after((rank, gap))).filter(|&place| place != self.place_after((rank, gap + 1)))
    }

    /// Gives the traces the sends, the collectives and the waits that the run has had.
    fn apply_plan(&mut self) {
        let plan = &self.plan;
        if !plan.buffered.is_empty() {
            let is_buffered =
                |send: Place| self.call(send).turn.is_some_and(|it| plan.buffered.contains(&(send.rank, it)));
            self.as_run = self.as_run.with_buffered(is_buffered);
        }
        if plan.is_loose || !plan.early.is_empty() {
            let is_early = |join| plan.is_loose || plan.early.contains(&self.gap_before(join));
            self.as_run = self.as_run.loosened(Leaving::Blocking, is_early);
            self.trace = self.trace.loosened(Leaving::Undecided, |_| true);
        }
        let guards = questions::guards(self, |question| question.asked.question.blocks);
        if !guards.is_empty() {
            self.trace = self.trace.guarded(guards);
        }
    }

    /// What forces `matches` in a run like this one.
    pub fn plan_for(&self, matches: impl IntoIterator<Item = (Place, u32)>) -> Plan {
        let sources = matches.into_iter().map(|(place, source)| (self.turn(place), source)).collect();
        let Plan { is_synchronous, is_loose, buffered, early, .. } = &self.plan;
        let (is_synchronous, is_loose, buffered, early) = (*is_synchronous, *is_loose, buffered.clone(), early.clone());
        Plan { is_synchronous, is_loose, buffered, early, sources, ..Plan::default() }
    }

    /// What forces the matches of `prefix`, and the outcomes of the questions in it.
    pub fn plan_up_to(&self, prefix: &Prefix) -> Plan {
        Plan { outcomes: questions::outcomes(self, |it| it.is_in(prefix)), ..self.plan_for(prefix.matches.clone()) }
    }

    /// What forces all that this run has done.
    pub fn whole_plan(&self) -> Plan {
        Plan { outcomes: questions::outcomes(self, |_| true), ..self.plan_for(self.course.matches()) }
    }

    /// What forces the `decisions` of a counterexample in [`trace`](Self::trace), which is under `buffering`.
    pub fn plan_to_repeat(&self, decisions: &[Decision], buffering: Buffering) -> Plan {
        let freed = decisions.iter().filter_map(Decision::buffered);
        let (joins, sends): (Vec<_>, Vec<_>) = freed.partition(|&post| self.trace.is_collective(post));
        Plan {
            is_synchronous: buffering != Buffering::Infinite,
            buffered: sends.into_iter().filter_map(|send| Some((send.rank, self.call(send).turn?))).collect(),
            is_loose: false,
            early: joins.into_iter().map(|join| self.gap_before(join)).collect(),
            ..self.plan_up_to(&self.trace.prefix_of(decisions))
        }
    }

    /// Whether it has gone as `plan` says, guesses aside.
    pub fn follows(&self, plan: &Plan) -> bool {
        plan.sources.iter().all(|(turn, source)| self.taken.get(turn) == Some(source) || plan.guesses.contains(turn))
            && plan.outcomes.iter().all(|(&gap, outcome)| questions::has_had(self, gap, outcome))
    }

    /// Whether only a forced wildcard that cannot take its sender keeps the run from its end.
    pub fn waits_in_vain(&self) -> bool {
        let is_polling = |&rank: &u32| self.journals[rank as usize].state.poll().is_some();
        let is_unmatched =
            |place| self.plan.sources.contains_key(&self.turn(place)) && !self.taken.contains_key(&self.turn(place));
        match &self.course.going_on[..] {
            [] => self.course.is_held_back,
            // Ranks that poll may yet do more. Ending the run is safe all the same, since it is repeated without the guess.
            ranks => {
                ranks.iter().all(is_polling) && self.follows(&self.plan) && self.trace.wildcards().any(is_unmatched)
            }
        }
    }

    /// A call whose outcome is not forced, and could have been another.
    pub fn first_unforced(&self) -> Option<&Site> {
        self.journals.iter().find_map(|journal| journal.first_unforced.as_ref())
    }

    pub fn memory(&self) -> u64 {
        self.journals.iter().map(Journal::memory).sum()
    }
}

/// Writes the journals into `folder`, and reads them back as a trace.
fn load(journals: &[Journal], folder: &Path, options: &Options) -> Result<Loaded, Failure> {
    let write = |(rank, journal): (u32, &Journal)| {
        let text: String = journal.calls.iter().flat_map(|call| [&call.text, "\n"]).collect();
        // A program can fail before all its ranks have left `MPI_Init`, and what the others did still shows why.
        let unstarted = || format!("{rank} recording {FORMAT_VERSION} {} {CORE_SPEED}\n", journals.len());
        fs::write(folder.join(file_name(rank)), if text.is_empty() { unstarted() } else { text })
    };
    let written = fs::create_dir_all(folder).and_then(|()| (0..).zip(journals).try_for_each(write));
    written.map_err(in_file(folder))?;

    // The files go with the run, so messages name the program's own lines.
    let in_the_program = |text: &str| {
        let (prefix, sources) = (format!("{}/rank-", folder.display()), Sources::default());
        let locate = |part: &str| {
            let (rank, rest) = part.split_once(".tit:")?;
            let (line, rest) = rest.split_once(':')?;
            let call = journals.get(rank.parse::<usize>().ok()?)?.calls.get(line.parse::<usize>().ok()? - 1)?;
            Some(format!("{}:{rest}", sources.name(&call.site)))
        };
        text.split(&prefix).map(|part| locate(part).unwrap_or_else(|| part.into())).collect::<String>()
    };
    let loaded = Loaded::read(folder, options, |outline| Outline { cut_at: None, ..outline })
        .map_err(|failure| Failure::Input(in_the_program(failure.message())))?;
    Ok(Loaded { waived: loaded.waived.iter().map(|lack| in_the_program(lack)).collect(), ..loaded })
}
