//! Recognises the formats that are graphs, and gives them to the rest of the crate. Every process reads all their files.

use std::collections::BTreeSet;
use std::io::Read as _;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pdes_core::Processes;

use super::{FLOPS_PER_SECOND, Graphs, TaskGraph, TaskKind, chakra, goal, kineto};
use crate::error::{Cause, cause, require};
use crate::format::{Format, LIKELY_RANKS, Wanted, collective_load, same_everywhere};
use crate::text::blocks::BYTE_ORDER_MARK;
use crate::text::compression::{Text, open_regular, uncompressed};
use crate::trace::Sources;
use crate::{Checked, Contents, Error, Outline, Survey, Trace};

pub(super) const NAMELESS: &str =
    "the trace names no process group for some collectives, which are taken to run on all ranks";

/// A format is known by so many of a file's first bytes.
const SNIFFED: u64 = 4096;
/// Of a file that is read whole, after decompression.
const MAX_FILE_BYTES: u64 = 4 << 30;

/// The files of a trace.
#[derive(Debug)]
pub(super) struct Files {
    pub trace: PathBuf,
    /// Empty if the trace is one file of lines.
    pub members: Vec<PathBuf>,
    /// What the origin of a task counts in those.
    pub unit: &'static str,
}

impl Files {
    pub fn one(path: &Path) -> Files {
        Files { trace: path.into(), members: Vec::new(), unit: "" }
    }
}

impl Sources for Files {
    fn name(&self, file: u32) -> String {
        self.members.get(file as usize).unwrap_or(&self.trace).display().to_string()
    }

    fn trace_name(&self) -> String {
        self.trace.display().to_string()
    }

    fn place(&self, (file, origin): (u32, u64)) -> String {
        let name = self.name(file);
        if self.members.is_empty() { format!("{name}:{origin}") } else { format!("{name}, {} {origin}", self.unit) }
    }
}

/// A whole trace.
#[derive(Debug)]
pub(super) struct Read {
    format_name: &'static str,
    pub files: Arc<Files>,
    pub graphs: Vec<TaskGraph>,
    pub outline: Outline,
    /// Why it cannot be replayed, although it can be counted.
    pub lack: Option<Cause>,
}

impl Read {
    pub fn new(format_name: &'static str, files: Files, graphs: Vec<TaskGraph>) -> Read {
        let outline = Outline { core_speed: Some(FLOPS_PER_SECOND), ..Outline::default() };
        Read { format_name, files: files.into(), graphs, outline, lack: None }
    }

    fn refusal(&self) -> Option<Error> {
        self.lack.as_ref().map(|lack| Error::in_file(self.files.trace_name(), lack))
    }
}

impl Format for Read {
    fn members(&self) -> Vec<PathBuf> {
        self.files.members.clone()
    }

    fn take_graphs(&mut self, mine: Wanted) -> Option<Graphs> {
        let graphs =
            (0..).zip(self.graphs.drain(..)).map(|(rank, graph)| if mine(rank) { graph } else { TaskGraph::default() });
        Some(Graphs { by_rank: graphs.collect(), sources: self.files.clone() })
    }

    fn load(&mut self, _: Wanted, _: bool) -> Result<Trace, Error> {
        let cause = "its ranks are graphs of tasks, which can be replayed and checked, but not packed, verified or extrapolated";
        Err(Error::in_file(self.files.trace_name(), cause))
    }
}

/// All bytes of a file, which may be compressed.
pub(super) fn contents(path: &Path) -> Result<Vec<u8>, Cause> {
    let bytes = start_of(path, MAX_FILE_BYTES + 1).map_err(|error| cause!("cannot read: {error}"))?;
    require(
        bytes.len() as u64 <= MAX_FILE_BYTES,
        format_args!("larger than the limit of {} GiB", MAX_FILE_BYTES >> 30),
    )?;
    Ok(bytes)
}

fn start_of(path: &Path, most: u64) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    Text::of(open_regular(path)?)?.reader.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn has_suffix(path: &Path, suffix: &str) -> bool {
    path.file_name()
        .and_then(|name| name.to_str())
        .is_some_and(|name| uncompressed(name).to_lowercase().ends_with(suffix))
}

/// The files of a folder, less those that are hidden, in order of name.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    Vec::from_iter(BTreeSet::from_iter(visible.map(|entry| entry.path())))
}

/// `None` if `path` is of no such format.
fn read(path: &Path) -> Result<Option<Read>, Error> {
    let sniff = |file: &Path| start_of(file, SNIFFED).unwrap_or_default();
    let candidates = if path.is_dir() { files_in(path) } else { vec![path.into()] };
    let prefixes = BTreeSet::from_iter(candidates.iter().filter_map(|file| Some(chakra::name_of(file)?.0)));
    if let Some(&prefix) = prefixes.first().filter(|_| path.exists()) {
        let is_own = |file: &PathBuf| chakra::name_of(file).is_some_and(|name| name.0 == prefix);
        let folder =
            if path.is_dir() { path } else { path.parent().filter(|it| *it != Path::new("")).unwrap_or(".".as_ref()) };
        return match prefixes.len() {
            1 => chakra::read(path, files_in(folder).into_iter().filter(is_own).collect()).map(Some),
            _ => Err(Error::in_file(path.display(), "this folder has several Chakra traces; name a file of one")),
        };
    }
    let json = candidates.into_iter().filter(|file| has_suffix(file, ".json"));
    let json = Vec::from_iter(json.map(|file| (String::from_utf8_lossy(&sniff(&file)).into_owned(), file)));
    // A file that is damaged at its start is of the trace too, if it is named as Kineto names them.
    let is_kineto =
        |(start, file): &&(String, PathBuf)| kineto::starts_like_kineto(start) || has_suffix(file, ".trace.json");
    let of_kineto =
        Vec::from_iter(json.iter().filter(|it| is_kineto(it) || it.1 == path && !it.0.contains("\"nodes\"")));
    if !of_kineto.is_empty() {
        return kineto::read(path, of_kineto.into_iter().map(|it| it.1.clone()).collect()).map(Some);
    } else if json.iter().any(|(start, _)| start.contains("\"schema\"") && start.contains("\"nodes\"")) {
        let cause = "this is PyTorch's execution trace of the host, and the times of the GPU are missing. Give the Kineto \
                     trace of the same run, or the .et files that Chakra's converter makes of both";
        return Err(Error::in_file(path.display(), cause));
    }
    let starts_like_goal =
        |start: Vec<u8>| goal::starts_like_goal(start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&start));
    let is_goal = !path.is_dir() && (has_suffix(path, ".goal") || starts_like_goal(sniff(path)));
    is_goal.then(|| goal::read(path)).transpose()
}

fn load_of(graph: &TaskGraph) -> u64 {
    let messages = graph.tasks.iter().filter(|task| task.kind <= TaskKind::Recv).count() as u64;
    1 + messages + graph.calls.iter().map(|call| collective_load(call.kind, LIKELY_RANKS)).sum::<u64>()
}

/// `None` if `path` is of no such format. All `processes` must call it.
pub(crate) fn survey(path: &Path, processes: &dyn Processes) -> Result<Option<Survey>, Error> {
    let found = read(path).and_then(|read| read.as_ref().and_then(Read::refusal).map_or(Ok(read), Err));
    let survey_of = |read: Read| Survey {
        format_name: read.format_name.into(),
        loads: read.graphs.iter().map(load_of).collect(),
        outline: read.outline.clone(),
        format: Box::new(read),
    };
    let fingerprint = |survey: &Option<Survey>| survey.as_ref().map(|it| (it.ranks(), it.loads.iter().sum::<u64>()));
    same_everywhere(processes, path, found.map(|read| read.map(survey_of)), fingerprint)
}

/// `None` if `path` is of no such format.
pub(crate) fn check(path: &Path) -> Option<Checked> {
    let read = match read(path).transpose()? {
        Ok(read) => read,
        Err(error) => return Some(Checked::unreadable(error)),
    };
    let (ranks, groups) = (read.graphs.len() as u32, &read.outline.groups);
    let sizes = Vec::from_iter([ranks].into_iter().chain(groups.iter().map(|group| group.len() as u32)));
    let (dialect, communicators) = (read.format_name.into(), groups.len() as u64);
    let mut contents = Contents { ranks, dialect, communicators, ..Contents::default() };
    for (rank, graph) in (0..).zip(&read.graphs) {
        contents.add_program(graph.tasks.iter().map(|task| graph.op(task)), rank, &sizes, 1);
    }
    // That a send is buffered is our reading, and not what the trace says.
    if let Some(sends) = contents.calls.remove("bsend") {
        *contents.calls.entry("send".into()).or_default() += sends;
    }
    let problems = Vec::from_iter(read.refusal().or_else(|| unmatched(&read)).map(|error| error.to_string()));
    Some(Checked { contents: Some(contents.with_outline(read.outline)), problems })
}

/// The first rank that is sent another number of messages than it receives.
fn unmatched(read: &Read) -> Option<Error> {
    let mut sent = vec![0; read.graphs.len()];
    for graph in &read.graphs {
        let sends = graph.tasks.iter().filter(|task| task.kind < TaskKind::Recv);
        sends.for_each(|task| sent[graph.peer(task) as usize] += 1);
    }
    let receives =
        read.graphs.iter().map(|graph| graph.tasks.iter().filter(|task| task.kind == TaskKind::Recv).count());
    let (rank, (receives, sent)) = receives.zip(sent).enumerate().find(|(_, (receives, sent))| receives != sent)?;
    let cause = format_args!("rank {rank} is sent {sent} messages, but has {receives} receives");
    Some(Error::in_file(read.files.trace_name(), cause))
}
