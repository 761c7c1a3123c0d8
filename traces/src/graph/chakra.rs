//! Chakra's execution traces: for each rank a file `PREFIX.RANK.et` of protobuf messages, each after its length.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use prost::Message;
use rustc_hash::FxHashMap;

use super::groups::Groups;
use super::reading::{Files, Read, contents};
use super::{Call, GraphBuilder, TaskGraph, TaskKind};
use crate::error::{Cause, cause, require};
use crate::text::compression::uncompressed;
use crate::trace::Sources;
use crate::{CollectiveKind as Kind, Error, MAX_TAG, Pattern, SendMode};

const METADATA: i32 = 1;
const COMPUTE: i32 = 4;
const SEND: i32 = 5;
const RECV: i32 = 6;
const COLLECTIVE: i32 = 7;

/// By `comm_type`.
const COLLECTIVES: [Kind; 10] = [
    Kind::Allreduce,
    Kind::Reduce,
    Kind::Allgather,
    Kind::Gather,
    Kind::Scatter,
    Kind::Bcast,
    Kind::Alltoall,
    Kind::ReduceScatter,
    Kind::ReduceScatter,
    Kind::Barrier,
];

const MAX_BYTES: u64 = (1 << 40) - 1;
const MAX_MICROSECONDS: u64 = 1_000_000_000_000;

#[derive(Message)]
struct Node {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(int32, tag = 3)]
    kind: i32,
    #[prost(uint64, repeated, tag = 4)]
    ctrl_deps: Vec<u64>,
    #[prost(uint64, repeated, tag = 5)]
    data_deps: Vec<u64>,
    #[prost(uint64, tag = 7)]
    duration_micros: u64,
    #[prost(message, repeated, tag = 10)]
    attributes: Vec<Attribute>,
}

/// Writers differ in the type that they give one attribute.
#[derive(Message)]
struct Attribute {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(int32, optional, tag = 7)]
    int32: Option<i32>,
    #[prost(int64, optional, tag = 9)]
    int64: Option<i64>,
    #[prost(uint32, optional, tag = 11)]
    uint32: Option<u32>,
    #[prost(uint64, optional, tag = 13)]
    uint64: Option<u64>,
    #[prost(bool, optional, tag = 27)]
    flag: Option<bool>,
    #[prost(message, optional, tag = 28)]
    flags: Option<Flags>,
    #[prost(string, optional, tag = 29)]
    text: Option<String>,
}

#[derive(Message)]
struct Flags {
    #[prost(bool, repeated, tag = 1)]
    values: Vec<bool>,
}

#[derive(Message)]
struct Metadata {
    #[prost(string, tag = 1)]
    version: String,
}

impl Node {
    fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    fn number(&self, name: &str) -> Option<u64> {
        let it = self.attribute(name)?;
        let signed = it.int64.or(it.int32.map(i64::from)).map(|value| value as u64);
        it.uint64.or(it.uint32.map(u64::from)).or(signed).or(it.flag.map(u64::from))
    }

    fn required(&self, name: &str, most: u64) -> Result<u64, Cause> {
        let value = self.number(name).ok_or_else(|| cause!("the node lacks `{name}`"))?;
        require(value <= most, format_args!("`{name}` must be from 0 to {most}, not {}", value as i64))?;
        Ok(value)
    }
}

/// The prefix and the rank in the name of a file.
pub(super) fn name_of(path: &Path) -> Option<(&str, Option<u32>)> {
    let stem = uncompressed(path.file_name()?.to_str()?).strip_suffix(".et")?;
    let prefix = stem.trim_end_matches(|it: char| it.is_ascii_digit());
    Some((prefix, stem[prefix.len()..].parse().ok()))
}

fn nodes(path: &Path) -> Result<Vec<Node>, Cause> {
    let bytes = contents(path)?;
    let (mut rest, mut nodes) = (&bytes[..], Vec::new());
    let damaged =
        |nodes: usize, error| cause!("it is cut short, damaged or no Chakra trace, after {nodes} nodes ({error})");
    Metadata::decode_length_delimited(&mut rest).map_err(|error| damaged(0, error))?;
    while !rest.is_empty() {
        nodes.push(Node::decode_length_delimited(&mut rest).map_err(|error| damaged(nodes.len(), error))?);
    }
    require(!nodes.is_empty(), "it has no node; was it cut short?")?;
    Ok(nodes)
}

#[derive(Default)]
struct Reader {
    builder: GraphBuilder,
    groups: Groups,
    ranks: u32,
    has_times: bool,
    has_flops: bool,
    has_nameless_group: bool,
}

impl Reader {
    /// Gives the group of a collective.
    fn add(&mut self, node: &Node, is_on_cpu: bool) -> Result<Option<u32>, Cause> {
        let peer = |name| node.required(name, u64::from(self.ranks) - 1).map(|rank| rank as u32);
        let tag =
            || node.number("comm_tag").map_or(Ok(0), |_| node.required("comm_tag", MAX_TAG.into())).map(|it| it as u32);
        // PyTorch's call on the processor only launches the node that has the size.
        let is_launch = is_on_cpu && node.attribute("comm_size").is_none();
        match node.kind {
            SEND if !is_launch => {
                self.builder.send(
                    peer("comm_dst")?,
                    tag()?,
                    node.required("comm_size", MAX_BYTES)?,
                    SendMode::Buffered,
                );
            }
            RECV if !is_launch => {
                _ = self.builder.receive(Pattern { from: Some(peer("comm_src")?), tag: Some(tag()?) })
            }
            COLLECTIVE if !is_launch => {
                let kind = COLLECTIVES[node.required("comm_type", COLLECTIVES.len() as u64 - 1)? as usize];
                let bytes = if kind == Kind::Barrier { 0 } else { node.required("comm_size", MAX_BYTES)? };
                let name = node.attribute("pg_name").and_then(|it| it.text.clone());
                let name = name.or(node.number("pg_name").map(|number| number.to_string())).unwrap_or_default();
                let axes = node.attribute("involved_dim").and_then(|it| it.flags.as_ref());
                require(
                    !name.is_empty() || axes.is_none_or(|axes| !axes.values.contains(&false)),
                    "the trace lacks the ranks of this collective: it has `involved_dim`, and needs `pg_name`",
                )?;
                self.has_nameless_group |= name.is_empty();
                let group = self.groups.number(&name, Vec::new());
                self.builder.collective(Call::of_input(kind, group, bytes, Vec::new()));
                return Ok(Some(group));
            }
            kind if node.duration_micros == 0 && !matches!(kind, METADATA | COMPUTE..=COLLECTIVE) => {
                return Err(cause!("a node of type {kind} has no model, and this one lacks a duration"));
            }
            _ => {
                require(
                    node.duration_micros <= MAX_MICROSECONDS,
                    "its duration is more than the limit of a million seconds",
                )?;
                let flops = node.number("num_ops").filter(|&flops| flops > 0 && node.duration_micros == 0);
                (self.has_times, self.has_flops) =
                    (self.has_times | (node.duration_micros > 0), self.has_flops | flops.is_some());
                require(!(self.has_times && self.has_flops), "some nodes have durations, and others only `num_ops`")?;
                self.builder.compute(flops.unwrap_or(1000 * node.duration_micros) as f64);
            }
        }
        Ok(None)
    }

    /// With `keeps_order`, each collective also waits for the one before it on its group, as in NCCL.
    fn graph(&mut self, file: u32, nodes: &[Node], keeps_order: bool) -> Result<TaskGraph, (u32, Cause)> {
        let (mut tasks, mut streams, mut last_calls) =
            (FxHashMap::default(), FxHashMap::default(), FxHashMap::default());
        for (task, node) in (0..).zip(nodes) {
            let (origin, is_on_cpu) = (node.id as u32, node.number("is_cpu_op").is_some_and(|flag| flag != 0));
            let is_transfer = matches!(node.kind, SEND..=COLLECTIVE) && !is_on_cpu;
            let (key, next) = ((is_on_cpu, is_transfer, node.number("stream").or(node.number("tid"))), streams.len());
            let stream = u16::try_from(*streams.entry(key).or_insert(next));
            (self.builder.origin, self.builder.stream) =
                (origin, stream.map_err(|_| (origin, "too many streams".into()))?);
            require(tasks.insert(node.id, task).is_none(), "two nodes have this id")
                .map_err(|cause| (origin, cause))?;
            let group = self.add(node, is_on_cpu).map_err(|cause| (origin, cause))?;
            if let Some(before) = group.filter(|_| keeps_order).and_then(|group| last_calls.insert(group, task)) {
                self.builder.require(task, before, false);
            }
        }
        // The converter fills `ctrl_deps` with parents in PyTorch's own trace. Many of those are missing here, and the
        // numbers of others have been given to other nodes.
        let has_control = nodes.iter().flat_map(|node| &node.ctrl_deps).all(|id| tasks.contains_key(id));
        for (task, node) in (0..).zip(nodes) {
            let parents = node.ctrl_deps.iter().filter(|_| has_control);
            for id in node.data_deps.iter().chain(parents) {
                let missing =
                    || (node.id as u32, cause!("it depends on node {id}, which is missing; was the file cut short?"));
                self.builder.require(task, *tasks.get(id).ok_or_else(missing)?, false);
            }
        }
        self.builder.finish(file)
    }
}

/// `paths` are the files of one trace.
pub(super) fn read(path: &Path, paths: Vec<PathBuf>) -> Result<Read, Error> {
    let mut by_rank = BTreeMap::new();
    for file in &paths {
        let rank = name_of(file).and_then(|name| name.1).or((paths.len() == 1).then_some(0));
        let rank = rank.ok_or_else(|| Error::in_file(file.display(), "its name has no rank, as in `trace.0.et`"))?;
        if by_rank.insert(rank, file.clone()).is_some() {
            return Err(Error::in_file(file.display(), format_args!("rank {rank} has another file too")));
        }
    }
    if let Some((missing, _)) = (0..).zip(by_rank.keys()).find(|(rank, found)| rank != *found) {
        return Err(Error::in_file(path.display(), format_args!("the file of rank {missing} is missing")));
    }
    let files = Files { trace: path.into(), members: by_rank.into_values().collect(), unit: "node" };
    let (mut reader, mut graphs) = (Reader { ranks: paths.len() as u32, ..Reader::default() }, Vec::new());
    for (file, member) in (0..).zip(&files.members) {
        let nodes = nodes(member).map_err(|cause| Error::in_file(member.display(), cause))?;
        // A file need not list its collectives in the order in which they run.
        let graph = reader.graph(file, &nodes, true).or_else(|_| {
            reader.builder = GraphBuilder::default();
            reader.graph(file, &nodes, false)
        });
        graphs.push(graph.map_err(|(node, cause)| Error::in_file(files.place((file, node.into())), cause))?);
    }
    let mut read = Read::new("chakra", files, graphs);
    if reader.ranks == 1 && read.graphs[0].tasks.iter().any(|task| task.kind == TaskKind::Collective) {
        read.lack =
            Some("it has collectives but only the file of rank 0; the files of the other ranks are missing".into());
    }
    read.outline.core_speed = read.outline.core_speed.filter(|_| !reader.has_flops);
    read.outline.caveats.extend(reader.has_nameless_group.then(|| super::reading::NAMELESS.into()));
    reader.groups.join(&mut read)?;
    Ok(read)
}
