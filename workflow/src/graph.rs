//! A workflow, and how a reader puts one together.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use pdes_core::Failure;
use rustc_hash::FxHashMap;

const MAX_TASKS: usize = 1 << 20;
const MAX_INPUTS: usize = 1 << 23;
const MAX_FLOPS: f64 = 1e24;
const MAX_BYTES: f64 = 1e15;

/// The place of a task in [`Workflow::tasks`], which is that in its file.
pub type TaskId = usize;

/// Tasks without a cycle.
pub struct Workflow {
    pub(crate) name: String,
    tasks: Vec<Task>,
    /// What its reader had to assume, as sentences.
    pub(crate) assumptions: Vec<String>,
}

/// It runs on one core, once all its inputs are there.
pub struct Task {
    /// No other task has it.
    pub name: String,
    /// Its work.
    pub flops: f64,
    /// One for each file that it gets from another task, and for each task that it only waits for.
    pub inputs: Vec<Input>,
    /// The tasks that wait for it, each once.
    pub children: Vec<TaskId>,
}

/// What a task needs of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Input {
    /// The task that makes it.
    pub parent: TaskId,
    /// 0 if that task only has to end.
    pub bytes: u64,
}

impl Workflow {
    /// All of them.
    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    /// The tasks, each after its parents. Of those that could come next, the one with the least `key` does.
    pub fn order<K: Ord>(&self, key: impl Fn(TaskId) -> K) -> Vec<TaskId> {
        let mut waits = self.parent_counts();
        let roots = (0..waits.len()).filter(|&task| waits[task] == 0);
        let (mut ready, mut order) = (BinaryHeap::from_iter(roots.map(|task| Reverse((key(task), task)))), Vec::new());
        while let Some(Reverse((_, task))) = ready.pop() {
            order.push(task);
            ready.extend(self.freed_by(task, &mut waits).map(|child| Reverse((key(child), child))));
        }
        order
    }

    pub(crate) fn parent_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.tasks.len()];
        self.tasks.iter().flat_map(|task| &task.children).for_each(|&child| counts[child] += 1);
        counts
    }

    /// Takes `task` from the parents that each of its children `waits` for, and gives those that then have none left.
    pub(crate) fn freed_by(&self, task: TaskId, waits: &mut [usize]) -> impl Iterator<Item = TaskId> {
        self.tasks[task].children.iter().copied().filter(|&child| {
            waits[child] -= 1;
            waits[child] == 0
        })
    }

    /// A task on a cycle, if there is one.
    fn cycle(&self) -> Option<TaskId> {
        let mut is_stuck = vec![true; self.tasks.len()];
        self.order(|_| ()).into_iter().for_each(|task| is_stuck[task] = false);
        // Every stuck task has a stuck parent, so going back from one must come round.
        let (mut task, mut is_seen) = (is_stuck.iter().position(|&is_stuck| is_stuck)?, vec![false; is_stuck.len()]);
        while !std::mem::replace(&mut is_seen[task], true) {
            task = self.tasks[task].inputs.iter().map(|input| input.parent).find(|&parent| is_stuck[parent])?;
        }
        Some(task)
    }
}

/// What is wrong with a file, without its name.
#[derive(Debug)]
pub struct Flaw {
    pub line: Option<usize>,
    pub cause: String,
}

impl Flaw {
    pub fn new(cause: impl ToString) -> Flaw {
        Flaw { line: None, cause: cause.to_string() }
    }

    pub fn at(self, line: usize) -> Flaw {
        Flaw { line: self.line.or(Some(line)), ..self }
    }

    pub fn in_file(self, name: &str) -> Failure {
        Failure::Input(format!("{name}{}: {}", self.line.map_or(String::new(), |line| format!(":{line}")), self.cause))
    }
}

#[derive(Default)]
pub struct Builder {
    tasks: Vec<Task>,
    ids: FxHashMap<String, TaskId>,
    inputs: usize,
    /// By name: the tasks that write a file, each with the size that it states.
    writers: FxHashMap<String, Vec<Input>>,
    reads: Vec<(TaskId, String)>,
    pub assumptions: Vec<String>,
}

/// A number from 0 to `most`.
fn amount(value: f64, most: f64, what: &str) -> Result<f64, Flaw> {
    let refusal = || Flaw::new(format!("{value} {what} are not from 0 to {most:e}"));
    (0.0..=most).contains(&value).then_some(value).ok_or_else(refusal)
}

impl Builder {
    pub fn add(&mut self, name: &str, flops: f64) -> Result<TaskId, Flaw> {
        let flops =
            amount(flops, MAX_FLOPS, "flops").map_err(|flaw| Flaw::new(format!("task {name:?}: {}", flaw.cause)))?;
        if self.tasks.len() == MAX_TASKS {
            return Err(Flaw::new(format!("more tasks than the limit of {MAX_TASKS}")));
        } else if self.ids.insert(name.into(), self.tasks.len()).is_some() {
            return Err(Flaw::new(format!("there is already a task {name:?}")));
        }
        self.tasks.push(Task { name: name.into(), flops, inputs: Vec::new(), children: Vec::new() });
        Ok(self.tasks.len() - 1)
    }

    /// A task that has taken so many `seconds` on a core of this `speed`.
    pub fn add_timed(&mut self, name: &str, seconds: f64, speed: f64) -> Result<TaskId, Flaw> {
        match seconds >= 0.0 {
            true => self.add(name, seconds * speed),
            false => Err(Flaw::new(format!("task {name:?}: a runtime of {seconds} seconds is impossible"))),
        }
    }

    pub fn find(&self, name: &str) -> Result<TaskId, Flaw> {
        self.ids.get(name).copied().ok_or_else(|| Flaw::new(format!("there is no task {name:?}")))
    }

    pub fn join(&mut self, parent: TaskId, child: TaskId, bytes: f64) -> Result<(), Flaw> {
        self.inputs += 1;
        if self.inputs > MAX_INPUTS {
            return Err(Flaw::new(format!("more dependencies than the limit of {MAX_INPUTS}")));
        }
        self.tasks[child].inputs.push(Input { parent, bytes: amount(bytes, MAX_BYTES, "bytes")?.round() as u64 });
        Ok(())
    }

    pub fn writes(&mut self, parent: TaskId, file: &str, bytes: f64) -> Result<(), Flaw> {
        let bytes = amount(bytes, MAX_BYTES, "bytes")?.round() as u64;
        self.writers.entry(file.into()).or_default().push(Input { parent, bytes });
        Ok(())
    }

    pub fn reads(&mut self, task: TaskId, file: &str) {
        self.reads.push((task, file.into()));
    }

    /// A file comes from those of the reader's parents that write it. If none does, it comes from all its writers.
    fn join_by_files(&mut self) -> Result<(), Flaw> {
        let (writers, mut reads) = (std::mem::take(&mut self.writers), std::mem::take(&mut self.reads));
        self.tasks.iter_mut().for_each(|task| task.inputs.sort_unstable());
        reads.sort_unstable();
        reads.dedup();
        let mut is_any_given = false;
        for reads in reads.chunk_by(|a, b| a.0 == b.0) {
            let (child, mut parents) =
                (reads[0].0, Vec::from_iter(self.tasks[reads[0].0].inputs.iter().map(|it| it.parent)));
            parents.dedup();
            for (_, file) in reads {
                let all = writers.get(file).map_or(&[][..], |all| all);
                // Both lists are in order, and the shorter is looked up in the other.
                let mut sources: Vec<_> = match parents.len() < all.len() {
                    true => parents
                        .iter()
                        .filter_map(|parent| Some(all[all.binary_search_by_key(parent, |it| it.parent).ok()?]))
                        .collect(),
                    false => all.iter().copied().filter(|it| parents.binary_search(&it.parent).is_ok()).collect(),
                };
                if sources.is_empty() {
                    sources.extend(all.iter().filter(|it| it.parent != child));
                }
                is_any_given |= sources.is_empty();
                sources.into_iter().try_for_each(|it| self.join(it.parent, child, it.bytes as f64))?;
            }
        }
        self.assumptions.extend(is_any_given.then(|| "Files that no task writes are on every host already.".into()));
        Ok(())
    }

    pub fn finish(mut self, name: &str) -> Result<Workflow, Flaw> {
        self.join_by_files()?;
        let Builder { mut tasks, assumptions, .. } = self;
        for child in 0..tasks.len() {
            let mut inputs = std::mem::take(&mut tasks[child].inputs);
            // A file from a parent makes the bare dependency needless.
            inputs.sort_unstable_by_key(|input| (input.parent, Reverse(input.bytes)));
            inputs.dedup_by(|later, first| later.parent == first.parent && later.bytes == 0);
            inputs.chunk_by(|a, b| a.parent == b.parent).for_each(|same| tasks[same[0].parent].children.push(child));
            tasks[child].inputs = inputs;
        }
        let workflow = Workflow { name: name.into(), tasks, assumptions };
        match workflow.cycle() {
            Some(task) => {
                Err(Flaw::new(format!("the task {:?} waits for itself, by a cycle", workflow.tasks[task].name)))
            }
            None if workflow.tasks.is_empty() => Err(Flaw::new("the workflow has no task")),
            None => Ok(workflow),
        }
    }
}
