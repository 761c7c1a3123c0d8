//! What a kernel of NCCL or RCCL communicates. Its duration includes waiting for other ranks, so that is never used.

use serde_json::Value;

use super::events::{Event, World, numbers};
use crate::error::{Cause, cause, require};
use crate::graph::groups::Groups;
use crate::graph::{Call, GraphBuilder};
use crate::{CollectiveKind as Kind, Pattern, SendMode};

const MAX_BYTES: u64 = (1 << 40) - 1;

/// What the name of a collective has, in lower case and without underscores. The first that fits counts.
const KINDS: [(&str, Kind); 9] = [
    ("allreduce", Kind::Allreduce),
    ("reducescatter", Kind::ReduceScatter),
    ("allgather", Kind::Allgather),
    ("alltoall", Kind::Alltoall),
    ("broadcast", Kind::Bcast),
    ("barrier", Kind::Barrier),
    ("reduce", Kind::Reduce),
    ("gather", Kind::Gather),
    ("scatter", Kind::Scatter),
];

pub(super) fn is_of_nccl(kernel: &Event) -> bool {
    ["nccl", "rccl", "void nccl", "void rccl", "mscclKernel"].iter().any(|start| kernel.name.starts_with(start))
}

/// Whether an event on the host may say what the kernel that it launches communicates.
pub(super) fn describes_call(event: &Event) -> bool {
    event.name.starts_with("nccl:") || event.args.collective.is_some()
}

pub(super) fn is_evenly_split(call: &Call) -> bool {
    call.kind == Kind::Alltoall && call.sizes[0].0.is_empty()
}

/// The bytes of an element, by the name of its type in PyTorch or in C++.
fn size_of_type(name: &str) -> Option<u64> {
    Some(match name.trim_start_matches("c10::").to_lowercase().as_str() {
        "complexdouble" | "complex<double>" => 16,
        "double" | "long" | "long int" | "complexfloat" | "complex<float>" => 8,
        "float" | "int" => 4,
        "half" | "bfloat16" | "short" | "short int" => 2,
        "byte" | "char" | "bool" | "signed char" | "unsigned char" => 1,
        name if name.starts_with("float8") => 1,
        _ => return None,
    })
}

/// The elements of an event's input, and the name of their type.
fn input(event: &Event) -> Option<(u64, String)> {
    let of_tensor = || {
        let [dimensions, types] = [&event.args.dimensions, &event.args.types]
            .map(|it| serde_json::from_str::<Value>(it.as_ref()?.get()).ok());
        let sizes = dimensions?[0].as_array()?.iter().try_fold(1u64, |all, size| all.checked_mul(size.as_u64()?));
        Some((sizes?, types?[0].as_str()?.to_owned()))
    };
    event.args.elements.zip(event.args.dtype.as_deref().map(str::to_owned)).or_else(of_tensor)
}

/// Adds the communication of one rank.
pub(super) struct Calls<'a> {
    pub groups: &'a mut Groups,
    pub world: &'a World,
    pub has_nameless_group: &'a mut bool,
}

impl Calls<'_> {
    /// Adds the task of a kernel. `events` are the kernel, and then the events on the host around its launch.
    pub fn add(&mut self, builder: &mut GraphBuilder, events: &[&Event]) -> Result<u32, Cause> {
        let names = events.iter().filter_map(|it| it.args.collective.as_deref().or(it.name.strip_prefix("nccl:")));
        let name = names.chain([&*events[0].name]).next().unwrap_or_default().to_lowercase().replace('_', "");
        let group = self.group(events);
        let lacks_size = || cause!("the trace lacks the size of this `{name:.60}`; profile with `record_shapes=True`");
        let (elements, type_name) = events.iter().find_map(|event| input(event)).ok_or_else(lacks_size)?;
        let size =
            size_of_type(&type_name).ok_or_else(|| cause!("the size of the type `{type_name:.40}` is not known"))?;
        let bytes = elements.saturating_mul(size);
        require(bytes <= MAX_BYTES, "its input is larger than the limit of 1 TiB")?;
        if let Some(&(_, kind)) = KINDS.iter().find(|kind| name.contains(kind.0)) {
            let splits = events.iter().map(|it| numbers::<u64>(it.args.splits.as_deref())).find(|it| !it.is_empty());
            // A split counts rows, and not elements.
            let splits = splits.filter(|_| kind == Kind::Alltoall).unwrap_or_default();
            let rows = splits.iter().map(|&rows| u128::from(rows)).sum::<u128>().max(1);
            let blocks = splits.iter().map(|&own| (u128::from(own) * u128::from(bytes) / rows) as u64).collect();
            return Ok(builder.collective(Call::of_input(kind, group, bytes, blocks)));
        }
        let place = events.iter().find_map(|event| u32::try_from(event.args.peer?).ok());
        let peer =
            place.and_then(|place| self.groups.rank_at(group, place)).filter(|&it| Some(it) < self.world.world_size);
        match (name.get(..4), peer, self.groups.tag(group)) {
            (Some("send"), Some(to), tag) => Ok(builder.send(to, tag, bytes, SendMode::Standard)),
            (Some("recv"), Some(from), tag) => Ok(builder.receive(Pattern { from: Some(from), tag: Some(tag) })),
            _ => Err(cause!("the trace lacks the peers of this `{name:.60}`")),
        }
    }

    fn group(&mut self, events: &[&Event]) -> u32 {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let name = events.iter().find_map(|event| event.args.group.as_deref().map(text)).unwrap_or_default();
        let listed =
            self.world.pg_config.as_array().into_iter().flatten().find(|group| text(&group["pg_name"]) == name);
        let lists = events.iter().map(|event| event.args.ranks.as_deref()).chain([listed.map(|group| &group["ranks"])]);
        let ranks: Vec<u32> = lists.map(numbers).find(|ranks| !ranks.is_empty()).unwrap_or_default();
        // Some versions have the ranks and no name. Others give one name to several groups.
        let name = if ranks.is_empty() { name } else { format!("{name} {ranks:?}").trim().into() };
        *self.has_nameless_group |= name.is_empty();
        self.groups.number(&name, ranks)
    }
}
