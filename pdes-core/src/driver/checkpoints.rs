//! When a run is saved, and where.

use std::cell::{Cell, OnceCell, RefCell};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use units::duration;

use super::label::{Identity, Label, Mark};
use super::{Budget, Control, Execution, Request};
use crate::checkpoint::{self, Stored};
use crate::load::MeasuredLoads;
use crate::output_file::{Kind, OutputFile};
use crate::{Failure, Layout, Model, Paused, Processes, Run, agree, in_file, time};

/// The name of the checkpoint when the user names only a folder.
const USUAL_NAME: &str = "pdes-sim.checkpoint";
/// Before a batch job's time limit, the run stops with a fifth of its time left, but with `LONGEST_MARGIN` at most.
const MARGIN_PART: u32 = 5;
const LONGEST_MARGIN: Duration = Duration::from_secs(300);
/// Accepts any existing file. `look_at_target` then checks it itself, so that a refusal can say what differs.
const ANY: Kind = Kind { name: "a file", recognises: &|_| true };
const CHECKPOINT: Kind =
    Kind { name: "a checkpoint", recognises: &|old| !matches!(Stored::open(old.path), Err(checkpoint::Error::Other)) };

/// When the first process asks for a pause: for the next periodic checkpoint, and ahead of the time limit.
#[derive(Clone, Copy, Default)]
pub struct Alarms {
    period: Option<Instant>,
    limit: Option<Instant>,
}

impl Alarms {
    pub fn ring(&mut self, control: &Control) {
        for (alarm, request) in [(&mut self.period, Request::Period), (&mut self.limit, Request::TimeLimit)] {
            alarm.take_if(|at| *at <= Instant::now()).inspect(|_| control.request(request));
        }
    }

    pub fn next(&self) -> Option<Instant> {
        self.period.into_iter().chain(self.limit).min()
    }
}

/// The checkpoints of one simulation, which may consist of several runs: some that prepare, then the main one. The
/// default never saves.
#[derive(Default)]
pub struct Checkpoints {
    target: OnceCell<PathBuf>,
    period: Duration,
    label: RefCell<Label>,
    /// Finds the identity, if the label has no facts yet.
    identify: Option<Box<dyn Fn() -> Result<Identity, Failure>>>,
    /// The file of `--resume`, and how far it is.
    resumed: Option<(PathBuf, Mark)>,
    /// That file, opened, and the name of the run that it holds. That run takes it when it starts.
    source: RefCell<Option<(Stored, Option<String>)>>,
    /// The runs that have asked for [`Checkpoints::remembered`].
    runs: Cell<usize>,
    /// How far the file at `target` is. It is never replaced by an earlier state.
    kept: Cell<Option<Mark>>,
    alarms: Cell<Alarms>,
}

fn file_of(path: &Path) -> PathBuf {
    if path.is_dir() { path.join(USUAL_NAME) } else { path.into() }
}

/// Fails unless the file is a checkpoint of the run that has `label`.
fn open(path: &Path, label: &Label) -> Result<(Label, Stored), Failure> {
    let stored = Stored::open(path).map_err(in_file(path))?;
    let theirs = Label::of(&stored).and_then(|theirs| label.identity.check(&theirs.identity).map(|()| theirs));
    Ok((theirs.map_err(in_file(path))?, stored))
}

/// Fails unless the run that has `label` can be saved at `path`. Gives how far a checkpoint that is there has come.
fn look_at_target(path: &Path, label: &Label) -> Result<Option<Mark>, Failure> {
    OutputFile::new(path, &ANY, [])?.remove_other_drafts();
    if !path.metadata().is_ok_and(|file| file.len() > 0) {
        return Ok(None);
    }
    let refusal = |failure: Failure| Failure::Input(format!("{}; it is not overwritten", failure.message()));
    let (theirs, stored) = open(path, label).map_err(refusal)?;
    // A checkpoint that lacks accounts, or is from before the model was corrected, is of no use to this command.
    Ok((theirs.accounts >= label.accounts && label.identity.corrected_since(&theirs.identity).is_none())
        .then(|| theirs.mark(stored.time())))
}

/// Calls `find` on the first process, and gives its result to all. Every process must call it.
fn from_first<T: Clone + Serialize + DeserializeOwned>(
    processes: &dyn Processes,
    find: impl FnOnce() -> Result<T, Failure>,
) -> Result<T, Failure> {
    processes.share(&(processes.index() == 0).then(find)).swap_remove(0).expect("the first process has an answer")
}

impl Checkpoints {
    /// The identity of the run that is saved at `path`, which is a file or its folder. `None` if there is no readable
    /// checkpoint; [`Checkpoints::open`] says why.
    pub fn identity_at(path: &Path) -> Option<Identity> {
        Some(Label::of(&Stored::open(&file_of(path)).ok()?).ok()?.identity)
    }

    /// Checks that the file to resume from and the file to save to are of the run that has `identity`. `accounts` says
    /// how much that run keeps for its reports, where more is higher. Every process must call it.
    pub fn open(
        options: &Execution,
        processes: &dyn Processes,
        identity: Identity,
        accounts: u8,
    ) -> Result<Checkpoints, Failure> {
        let label = Label { identity, accounts, ..Label::default() };
        let (target, resumed) = (options.checkpoint.as_deref().map(file_of), options.resume.as_deref().map(file_of));
        let source = agree(processes, resumed.as_deref().map(|path| open(path, &label)).transpose())?;
        let mut checkpoints = Checkpoints { period: options.checkpoint_every, ..Checkpoints::default() };
        let notify = |path: &Path, text: &str| {
            if processes.index() == 0 {
                options.observer.notice(&format!("{} {text}", path.display()));
            }
        };
        if let Some(target) = target {
            let kept = from_first(processes, || look_at_target(&target, &label))?;
            if kept.is_some() && resumed.is_none() {
                notify(&target, "is of this run, which starts again; --resume would go on from it");
            }
            if processes.index() == 0 {
                let stop = |left: Duration| Instant::now().checked_add(left - (left / MARGIN_PART).min(LONGEST_MARGIN));
                let limit = options.allocation.end.and_then(|end| stop(end.duration_since(Instant::now())));
                checkpoints.alarms.set(Alarms { period: Instant::now().checked_add(checkpoints.period), limit });
            }
            (checkpoints.target, checkpoints.kept) = (target.into(), kept.into());
        }
        let Some((path, (mut theirs, stored))) = resumed.zip(source) else {
            return Ok(Checkpoints { label: label.into(), ..checkpoints });
        };
        if let Some(part) = label.identity.corrected_since(&theirs.identity) {
            notify(&path, &format!("is from before {part} was mended, so the run starts again"));
            return Ok(Checkpoints { label: label.into(), ..checkpoints });
        } else if theirs.accounts < label.accounts {
            let cure = if theirs.accounts == 0 {
                "with --no-explain"
            } else {
                "without --output, drawings and --critical-path"
            };
            let cause =
                format!("the checkpoint lacks accounts that are asked for: it was made {cure}, so resume it so");
            return Err(in_file(&path)(cause));
        }
        let resumed = Some((path, theirs.mark(stored.time())));
        let source = Some((stored, theirs.within.take())).into();
        Ok(Checkpoints { resumed, source, label: Label { identity: label.identity, ..theirs }.into(), ..checkpoints })
    }

    /// For a run whose facts take time to find, and which was opened without them since it keeps no checkpoint. The
    /// first process calls `identify` if the run has to be saved after all.
    pub fn identified_by(self, identify: impl Fn() -> Result<Identity, Failure> + 'static) -> Checkpoints {
        Checkpoints { identify: Some(Box::new(identify)), ..self }
    }

    /// Chooses a file for a run that must be saved, if it was given none. Every process must call it.
    pub(super) fn find_target(&self, processes: &dyn Processes) -> Result<(), Failure> {
        let mut label = self.label.borrow_mut();
        if self.target.get().is_some() {
            return Ok(());
        } else if label.identity.facts.is_empty() {
            let identify = || self.identify.as_ref().map_or(Ok(Identity::default()), |identify| identify());
            label.identity = from_first(processes, identify)?;
        }
        if label.identity.facts.is_empty() {
            return Ok(());
        }
        // Other runs may use the same folder, and each has a name of its own there.
        let hash = Sha256::digest(serde_json::to_vec(&label.identity.facts).expect("facts are plain data"));
        let name = format!("pdes-sim-{:02x}{:02x}{:02x}{:02x}.checkpoint", hash[0], hash[1], hash[2], hash[3]);
        let (target, kept) = from_first(processes, || {
            let attempt = |folder: &Path| {
                let path = std::path::absolute(folder.join(&name)).map_err(in_file(folder))?;
                Ok((path.clone().into_os_string(), look_at_target(&path, &label)?))
            };
            attempt(Path::new(".")).or_else(|failure: Failure| attempt(&std::env::temp_dir()).map_err(|_| failure))
        })?;
        self.target.get_or_init(|| target.into());
        self.kept.set(kept);
        Ok(())
    }

    /// The accounts that the run must keep: those of the checkpoint, if it has more than were asked for.
    pub fn accounts(&self) -> u8 {
        self.label.borrow().accounts
    }

    pub(super) fn alarms(&self) -> Alarms {
        self.alarms.get()
    }

    /// The result of a run that prepares the main one. It is not run again after a resume.
    pub fn remembered<T: Serialize + DeserializeOwned>(
        &self,
        run: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let number = self.runs.replace(self.runs.get() + 1);
        if number == self.label.borrow().earlier.len() {
            let result = serde_json::json!(run()?);
            self.label.borrow_mut().earlier.push(result);
        }
        T::deserialize(&self.label.borrow().earlier[number]).map_err(|_| Failure::input(checkpoint::Error::Foreign))
    }

    /// Like [`Checkpoints::remembered`], for a run that is known by its `name`, so that it can be missing from an older
    /// checkpoint. All such runs must come before the others.
    pub fn remembered_as<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        run: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        if !self.label.borrow().named.contains_key(name) {
            self.label.borrow_mut().within = Some(name.into());
            let result = serde_json::json!(run()?);
            let mut label = self.label.borrow_mut();
            label.within = None;
            label.named.insert(name.into(), result);
        }
        T::deserialize(&self.label.borrow().named[name]).map_err(|_| Failure::input(checkpoint::Error::Foreign))
    }

    /// Whether the run that is about to start only prepares the main one.
    pub(super) fn is_preparing(&self) -> bool {
        let label = self.label.borrow();
        label.within.is_some() || self.runs.get() > label.earlier.len()
    }

    /// What the run that is about to start had measured when it was saved.
    pub(super) fn measured_loads(&self) -> MeasuredLoads {
        let label = self.label.borrow();
        let is_resumed = self.source.borrow().as_ref().is_some_and(|source| source.1 == label.within);
        if is_resumed { label.loads.clone() } else { MeasuredLoads::default() }
    }

    /// What a run starts from, and how far that is. Every process must call it.
    pub(super) fn start<M: Model>(
        &self,
        model: &M,
        layout: Option<&Layout>,
        processes: &dyn Processes,
        budget: &Budget,
    ) -> Result<(Option<Paused<M>>, f64), Failure> {
        let label = self.label.borrow();
        let source = self.source.borrow_mut().take_if(|source| source.1 == label.within);
        let Some(((stored, _), (path, _))) = source.zip(self.resumed.as_ref()) else { return Ok((None, 0.0)) };
        budget.admit(processes, stored.least_bytes(layout.map_or(0..model.lps(), Layout::lps)))?;
        Ok((agree(processes, stored.load(model, layout).map_err(in_file(path)))?, label.done))
    }

    /// Saves the run if there is a file for it, and says which file holds its furthest state. Without a pause, all that
    /// can be saved is that the run under way starts. Every process must call it.
    pub(super) fn save<M: Model>(
        &self,
        paused: Option<&Paused<M>>,
        (run, done): (&Run, f64),
        processes: &dyn Processes,
    ) -> Result<Option<String>, Failure> {
        let Some(target) = self.target.get() else { return Ok(None) };
        let holds = |path: &Path, Mark { time, .. }: Mark| {
            Some(format!("{} holds the run at simulated {}", path.display(), duration(time::to_seconds(time))))
        };
        let (started, here) = (Instant::now(), self.label.borrow().mark(paused.map_or(0, Paused::time)));
        let furthest = self.kept.get().map_or(here, |kept| kept.max(here));
        if let Some((path, resumed)) = self.resumed.as_ref().filter(|resumed| paused.is_none() && resumed.1 >= furthest)
        {
            return Ok(holds(path, *resumed));
        }
        let done = if paused.is_some() { done } else { 0.0 };
        self.label.borrow_mut().loads = paused.map(|paused| paused.loads(run, processes)).unwrap_or_default();
        let written = if here < furthest { Ok(()) } else { self.write(target, paused, done, processes) };
        if processes.index() == 0 {
            // However short the period, the run gets as much time as its checkpoints.
            let period = Instant::now().checked_add(self.period.max(started.elapsed()));
            self.alarms.set(Alarms { period, ..self.alarms.get() });
        }
        written?;
        self.kept.set(Some(furthest));
        Ok(holds(target, furthest))
    }

    fn write<M: Model>(
        &self,
        target: &Path,
        paused: Option<&Paused<M>>,
        done: f64,
        processes: &dyn Processes,
    ) -> Result<(), Failure> {
        let file =
            agree(processes, (processes.index() == 0).then(|| OutputFile::new(target, &CHECKPOINT, [])).transpose())?;
        let first = file.as_ref().map(|file| (file.draft_path().as_os_str().to_owned(), done));
        let (draft, done) = processes.share(&first).swap_remove(0).expect("the first process has the file");
        let label = serde_json::to_vec(&Label { done, ..self.label.borrow().clone() }).expect("a label is plain data");
        let explain = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => {
                in_file(target)("all nodes must share its folder, and no other run may use the file")
            }
            _ => in_file(target)(error),
        };
        agree(processes, checkpoint::write(paused, processes, &label, Path::new(&draft)).map_err(explain))?;
        agree(processes, file.map_or(Ok(()), OutputFile::place))
    }
}
