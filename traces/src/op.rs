//! What a rank does, with every size in bytes and every request already bound.

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use crate::TaskGraph;
use crate::live::Live;

/// The largest tag that an operation carries. Models keep the values above it for themselves.
pub const MAX_TAG: u32 = i32::MAX as u32;

/// One step of a rank's program.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op<'a> {
    /// Occupies a core for this many flops.
    Compute(f64),
    /// Lets this many seconds pass without using a core.
    Sleep(f64),
    /// Posts a send.
    Send {
        /// The receiving rank.
        to: u32,
        /// At most [`MAX_TAG`].
        tag: u32,
        /// The size of the payload.
        bytes: u64,
        /// When the send counts as complete.
        mode: SendMode,
        /// What waits for it.
        request: Request,
    },
    /// Posts a receive.
    Recv {
        /// The messages that it accepts.
        pattern: Pattern,
        /// The size of the buffer in bytes, `u64::MAX` if unknown.
        capacity: u64,
        /// What waits for it.
        request: Request,
    },
    /// Polls until a message that fits has been sent, and leaves it for the next receive.
    Probe(Pattern),
    /// Blocks until the request in this slot is complete, and frees the slot.
    Wait(u32),
    /// Polls the request in this slot once. The slot stays in use, whatever the outcome.
    Test(u32),
    /// Blocks until every pooled request is complete, and empties the pool.
    WaitAll,
    /// Blocks until a pooled request is complete, and takes it out. Free if the pool is empty.
    WaitAny,
    /// Polls the pooled requests once. They stay in the pool, whatever the outcome.
    TestAll,
    /// Takes part in a collective.
    Collective(Collective<'a>, Request),
    /// Asks the host of another rank for something, without that rank taking part. It is complete with the answer.
    Remote(Remote, Request),
    /// Asks the storage for something. It is complete with the answer.
    File(FileAccess, Request),
    /// Only the workload `llm` has these, and no stored trace.
    Training(TrainingOp),
}

/// What a training step does beside computing and communicating.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TrainingOp {
    /// From here, the rank's time is exposed communication of this kind.
    Expose(Parallelism),
    /// Up to here.
    Resume(Parallelism),
    /// Collectives whose time is known without simulating them. It is all exposed.
    Folded(Folded),
}

/// What a training step communicates for.
#[allow(missing_docs, reason = "the field's own names")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parallelism {
    Tensor,
    Pipeline,
    Data,
    Expert,
}

/// Some collectives of one kind among the GPUs of one host, as one of them sees them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Folded {
    /// What they are for.
    pub purpose: Parallelism,
    /// What they are.
    pub kind: CollectiveKind,
    /// How many they are. Each counts as one message.
    pub calls: u32,
    /// What they take together.
    pub seconds: f64,
    /// What the rank sends in them.
    pub bytes: u64,
}

/// One round trip of one-sided communication.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Remote {
    /// What is asked for.
    pub kind: RemoteKind,
    /// The rank whose memory or lock it is. It may be the caller.
    pub target: u32,
    /// Tells the windows of `target` apart. Each has one lock.
    pub window: u32,
    /// The bytes of the request.
    pub out: u64,
    /// The bytes of the answer.
    pub back: u64,
}

/// What a [`Remote`] asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RemoteKind {
    /// A put, a get, an accumulate or an atomic operation.
    Access,
    /// The lock of a window. It is answered when it is granted.
    Lock {
        /// Whether no other rank may hold it meanwhile. Otherwise, it is shared.
        exclusive: bool,
    },
    /// Gives the lock back.
    Unlock,
}

impl RemoteKind {
    /// Every kind. Packed traces store a kind as its position here, so a new one goes last.
    pub(crate) const ALL: [Self; 4] =
        [Self::Access, Self::Lock { exclusive: false }, Self::Lock { exclusive: true }, Self::Unlock];

    /// Its position in [`Self::ALL`].
    pub(crate) fn code(self) -> u8 {
        Self::ALL.iter().position(|&kind| kind == self).expect("every kind is listed") as u8
    }
}

/// One request to a file system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileAccess {
    /// What is asked for.
    pub kind: FileAccessKind,
    /// The same on all ranks for one file.
    pub file: u64,
    /// Where a read or a write starts, in bytes; otherwise 0.
    pub offset: u64,
    /// The length of a read or a write; otherwise 0. Its sum with `offset` does not overflow.
    pub bytes: u64,
    /// Whether the file is on the drive of the rank's own host.
    pub is_local: bool,
}

/// What a [`FileAccess`] asks for. Packed traces store a kind as its position here, so a new one goes last.
#[allow(missing_docs, reason = "POSIX's own names")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum FileAccessKind {
    Open,
    Close,
    Read,
    Write,
    Sync,
}

/// How the program learns that an operation is complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// The operation blocks.
    Blocking,
    /// One later [`Op::Wait`] names this slot. Slots are small, and reused after their wait. The requests that
    /// nothing waits for share one more slot, which no wait names.
    Slot(u32),
    /// The request joins the rank's pool, which the end of the program waits for like [`Op::WaitAll`].
    Pooled,
}

/// When a send is complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SendMode {
    /// As the protocol for its size says.
    Standard,
    /// Not before a receive has matched it.
    Synchronous,
    /// At once, whatever its size.
    Buffered,
}

/// The messages that a receive accepts. `None` is a wildcard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pattern {
    /// The sending rank.
    pub from: Option<u32>,
    /// At most [`MAX_TAG`].
    pub tag: Option<u32>,
}

impl Pattern {
    /// All patterns that accept a message with this source and tag, the one without wildcards first.
    pub fn accepting(from: u32, tag: u32) -> [Pattern; 4] {
        [(Some(from), Some(tag)), (Some(from), None), (None, Some(tag)), (None, None)]
            .map(|(from, tag)| Pattern { from, tag })
    }

    /// Whether it accepts a message.
    pub fn accepts(self, from: u32, tag: u32) -> bool {
        self.from.is_none_or(|wanted| wanted == from) && self.tag.is_none_or(|wanted| wanted == tag)
    }
}

/// One rank's arguments to a collective.
///
/// | kind | `send` | `recv` |
/// |---|---|---|
/// | barrier | 0 | 0 |
/// | bcast, reduce, allreduce, scan, exscan | the vector | the same |
/// | gather, scatter, allgather, alltoall | one block | one block |
/// | gatherv, allgatherv | this rank's block | by rank |
/// | scatterv | by rank | this rank's block |
/// | alltoallv | by rank | by rank |
/// | reducescatter | 0 | by rank |
///
/// What MPI ignores away from the root (`recv` of a gather, `send` of a scatter) means nothing there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Collective<'a> {
    /// Which collective.
    pub kind: CollectiveKind,
    /// 0 for a collective that has none.
    pub root: u32,
    /// Bytes given.
    pub send: Sizes<'a>,
    /// Bytes taken.
    pub recv: Sizes<'a>,
    /// The size of one element in bytes, at least 1: a reduction is never split inside one.
    pub element: u32,
    /// Computed by the rank after its messages.
    pub flops: f64,
    /// Who takes part. The root and the lists by rank count within them.
    pub on: Communicator,
}

/// The ranks of a collective, as one of them sees it. The default is all ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Communicator {
    /// 0 for all ranks in order; otherwise one more than an index into [`Outline::groups`](crate::Outline::groups).
    pub group: u32,
    /// This rank's place in the group; 0 for all ranks.
    pub member: u32,
    /// Identifies the call, so that its messages are not mixed with those of another. It is the same on all members, and
    /// its low 27 bits differ for any two calls that can be under way between the same ranks. It is 0 in a trace whose
    /// ranks all make the same calls in the same order, as in plain TiT: there, a simulator counts the calls itself.
    pub serial: u32,
}

/// The capacity of a blocking receive that stands for a probe from any source: it chooses a message, and leaves it there.
/// Only a recording whose wildcards are kept has one.
///
/// It differs from `u64::MAX`, which is a capacity that is not known.
pub const ONLY_LOOKS: u64 = u64::MAX - 1;

/// The collectives of MPI. Packed traces and checkpoints store a kind as its position here, so a new one goes last.
#[allow(missing_docs, reason = "MPI's own names")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum CollectiveKind {
    Barrier,
    Bcast,
    Reduce,
    Allreduce,
    Scan,
    Exscan,
    Gather,
    Gatherv,
    Scatter,
    Scatterv,
    Allgather,
    Allgatherv,
    Alltoall,
    Alltoallv,
    ReduceScatter,
}

impl CollectiveKind {
    /// Every kind, at the index that `as usize` gives it.
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    /// Whether it has a root, as `bcast` and `gather` do.
    pub fn has_root(self) -> bool {
        matches!(self, Self::Bcast | Self::Reduce | Self::Gather | Self::Gatherv | Self::Scatter | Self::Scatterv)
    }

    /// Whether it combines the values of the ranks, as `reduce` and `scan` do.
    pub(crate) fn reduces(self) -> bool {
        matches!(self, Self::Reduce | Self::Allreduce | Self::Scan | Self::Exscan | Self::ReduceScatter)
    }

    /// The name in lower case, as a trace spells it.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A size in bytes for each rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sizes<'a> {
    /// One size for all.
    Same(u64),
    /// Indexed by rank.
    ByRank(&'a [u64]),
}

impl Sizes<'_> {
    /// The size that belongs to `rank`.
    #[inline]
    pub fn of(&self, rank: u32) -> u64 {
        match self {
            Sizes::Same(bytes) => *bytes,
            Sizes::ByRank(list) => list[rank as usize],
        }
    }
}

/// The programs of an application's ranks. A rank's position in its program is a cursor that starts at 0,
/// so a simulator saves eight bytes and never the program.
pub trait Programs: Sync {
    /// The number of ranks.
    fn ranks(&self) -> u32;

    /// The operation at `cursor` and the cursor after it, or `None` at the end.
    fn op(&self, rank: u32, cursor: u64) -> Option<(Op<'_>, u64)>;

    /// If the rank is a graph of tasks, that graph and the cursor of its first task. The others have the next cursors, and
    /// run in the order of their dependencies.
    fn graph(&self, _rank: u32) -> Option<(&TaskGraph, u64)> {
        None
    }

    /// If the programs are those of processes that are still running, what stands for those.
    fn live(&self) -> Option<&dyn Live> {
        None
    }

    /// All operations of `rank`, each with its cursor.
    fn ops(&self, rank: u32) -> impl Iterator<Item = (Op<'_>, u64)>
    where
        Self: Sized,
    {
        with_cursors(move |cursor| self.op(rank, cursor))
    }

    /// The cursor at the end of the rank's program. Cursors grow, so this measures progress.
    fn end(&self, rank: u32) -> u64;

    /// One more than the highest slot that the rank uses.
    fn slots(&self, rank: u32) -> u32;

    /// Where the operation at `cursor` came from, such as `app.tit:17`; at the end, where the last one did.
    /// May be slow: it serves error messages.
    fn locate(&self, rank: u32, cursor: u64) -> String;

    /// A tag of `rank` as its program gave it, such as `tag 7`, for error messages.
    fn name_tag(&self, _rank: u32, tag: u32) -> String {
        tag_name(tag, None)
    }

    /// Whether `rank` repeats its program for ever, only to make traffic.
    fn is_background(&self, _rank: u32) -> bool {
        false
    }

    /// The number of the job of `rank`. The copies of a job have one number.
    fn job_of(&self, _rank: u32) -> u32 {
        0
    }

    /// When the job of `rank` starts, in seconds. The rank's first operation sleeps until then.
    fn start_time(&self, _rank: u32) -> f64 {
        0.0
    }

    /// Whether a rank that stands at `cursor` may do what the program does not show: the operation stands for a call
    /// that could have ended otherwise, or this is the end of a rank that was cut short. Only verifiers ask.
    fn is_open_ended(&self, _rank: u32, _cursor: u64) -> bool {
        false
    }

    /// The communicator and the tag there that `tag` stands for. The world is 0, and `None` any tag. Only verifiers ask.
    fn origin_of_tag(&self, tag: u32) -> (u32, Option<u32>) {
        (0, Some(tag))
    }
}

/// Walks a program from its start. `op_at` gives the operation at a cursor, and the next cursor.
pub(crate) fn with_cursors<'a>(op_at: impl Fn(u64) -> Option<(Op<'a>, u64)>) -> impl Iterator<Item = (Op<'a>, u64)> {
    let mut cursor = 0;
    std::iter::from_fn(move || op_at(cursor).map(|(op, next)| (op, std::mem::replace(&mut cursor, next))))
}

/// Names a tag for a message. If the reader has renumbered it, `own` is the tag that the program used.
pub(crate) fn tag_name(tag: u32, own: Option<u32>) -> String {
    own.map_or_else(|| format!("tag {tag}"), |own| format!("tag {own} on a derived communicator"))
}
