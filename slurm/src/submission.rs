//! Puts the batch jobs of a replay, a study or a benchmark into a folder, and submits them.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf, absolute};

use pdes_core::output_file::{self, Kind};
use pdes_core::{Failure, in_file};

use crate::batch::{self, Batch, Script, Step, quoted};
use crate::scaling::{self, PLAN, Plan};

const SCRIPT: Kind = Kind {
    name: "a script that `pdes-sim slurm` wrote",
    recognises: &|old| {
        old.start.starts_with("#!/bin/bash\n#SBATCH --job-name=pdes-sim")
            && old.start.contains("\n#SBATCH --open-mode=append\n")
    },
};

/// Fails as a simulation with these arguments would, so that it does not fail after hours in the queue.
pub type Check<'a> = &'a dyn Fn(&[OsString], Step) -> Result<(), Failure>;

/// Is given the path of each script that has been written, and the id of its job if it has been submitted.
pub type Announce = fn(&Path, Option<&str>) -> Result<(), Failure>;

/// Jobs that run the current program in the current folder.
pub struct Submission {
    /// The folder as the user named it, for messages.
    folder: PathBuf,
    batch: Batch,
    submits: bool,
    announce: Announce,
}

impl Submission {
    /// `folder`, `threads` and `options` are those of a [`Batch`]. Unless it `submits`, scripts are only written.
    pub fn new(
        folder: &Path,
        threads: Option<u32>,
        options: Vec<OsString>,
        submits: bool,
        announce: Announce,
    ) -> Result<Submission, Failure> {
        options.iter().try_for_each(|option| batch::check_option(option))?;
        let batch = Batch {
            simulator: pdes_core::Program::own().map_err(Failure::input)?.path,
            working_folder: std::env::current_dir().map_err(Failure::input)?,
            folder: absolute(folder).map_err(in_file(folder))?,
            threads,
            options,
        };
        Ok(Submission { folder: folder.into(), batch, submits, announce })
    }

    /// Makes the folder, and gives the script of a simulation that may requeue itself, for [`Self::deliver`].
    pub fn replay(&self, step: Step, words: &[OsString], requeues: u32, check: Check) -> Result<Script, Failure> {
        let script = self.batch.resuming(step, words, requeues)?;
        // The folder comes first, because the replay's outputs may go there too. A refusal leaves no empty one behind.
        let is_new = !self.folder.exists();
        self.make_folder()?;
        check(words, step).inspect_err(|_| {
            is_new.then(|| fs::remove_dir(&self.folder));
        })?;
        Ok(script)
    }

    /// Delivers an array of at most `elements` that runs the study in `file`, and a job that judges it afterwards.
    /// `prepare` must make the study's folder, and count its points.
    pub fn study(
        &self,
        file: &Path,
        elements: u32,
        prepare: impl FnOnce() -> Result<usize, Failure>,
    ) -> Result<(), Failure> {
        let study = absolute(file).map_err(in_file(file))?;
        let verdict = self.batch.study_verdict(&study)?;
        let points = prepare()?;
        let shares = self.batch.study_shares(&study, points.clamp(1, elements as usize) as u32)?;
        let array = self.deliver("shares", &shares, None)?;
        self.deliver("verdict", &verdict, array.as_deref()).map(drop)
    }

    /// Delivers a job for each number of `nodes`, otherwise like `step`, and adds them to the folder's benchmark.
    pub fn scaling(
        &self,
        nodes: &[u32],
        weak: bool,
        step: Step,
        words: &[OsString],
        check: Check,
    ) -> Result<(), Failure> {
        let (folder, new) = (&self.folder, BTreeSet::from_iter(nodes.iter().copied()));
        let threads = self.batch.threads.map_or("all".to_owned(), |threads| threads.to_string());
        let command = format!("{} ({} x {threads} CPUs a node)", quoted(words), step.tasks_per_node);
        let earlier = Plan::find(folder)?;
        if let Some(other) = earlier.as_ref().filter(|earlier| (earlier.weak, &earlier.command) != (weak, &command)) {
            return Err(in_file(folder)(format!("it holds another benchmark, {}", other.title())));
        }
        let has_plan = earlier.is_some();
        let all = &new | &earlier.into_iter().flat_map(|earlier| earlier.nodes).collect();
        let plan = Plan { weak, nodes: all.into_iter().collect(), command };
        let script = |&nodes: &u32| {
            let (words, step) = (plan.arguments(words, nodes)?, Step { nodes, ..step });
            // In strong scaling all runs have the same inputs, so it is enough to check the largest.
            if weak || new.last() == Some(&nodes) {
                check(&words, step)?;
            }
            let name = scaling::name(nodes);
            Ok((self.batch.timed(step, &words, &name)?, name))
        };
        let scripts = new.iter().map(script).collect::<Result<Vec<_>, Failure>>()?;
        self.make_folder()?;
        let kind = Kind { name: "the plan of a benchmark", recognises: &|_| has_plan };
        output_file::write(&folder.join(PLAN), &kind, [], &serde_json::to_vec(&plan).expect("a plan is plain data"))?;
        scripts.iter().try_for_each(|(script, name)| self.deliver(name, script, None).map(drop))
    }

    /// Writes `NAME.sbatch`, and perhaps submits it, to start `after` another job. Gives the id of its job.
    pub fn deliver(&self, name: &str, script: &Script, after: Option<&str>) -> Result<Option<String>, Failure> {
        let path = self.batch.folder.join(format!("{name}.sbatch"));
        output_file::write(&path, &SCRIPT, [], &script.text)?;
        let id = self.submits.then(|| batch::submit(script, &path, after)).transpose()?;
        (self.announce)(&path, id.as_deref())?;
        Ok(id)
    }

    /// Slurm fails a job without a word if the folder of its log is missing.
    fn make_folder(&self) -> Result<(), Failure> {
        fs::create_dir_all(&self.folder).map_err(in_file(&self.folder))
    }
}
