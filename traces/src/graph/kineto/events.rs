//! The parts of Kineto's JSON that a replay needs.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub(super) struct File<'j> {
    #[serde(rename = "distributedInfo", default)]
    pub world: World,
    #[serde(rename = "traceEvents", borrow)]
    pub events: Vec<Event<'j>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct World {
    pub rank: u32,
    pub world_size: Option<u32>,
    /// Each process group, with its `pg_name` and its `ranks`.
    pub pg_config: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Event<'j> {
    #[serde(borrow)]
    ph: Cow<'j, str>,
    #[serde(borrow)]
    cat: Cow<'j, str>,
    #[serde(borrow)]
    pub name: Cow<'j, str>,
    /// A thread or a stream; for some events a text.
    pub tid: Value,
    /// In microseconds, whatever `displayTimeUnit` says.
    pub ts: f64,
    pub dur: f64,
    pub args: Arguments,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Arguments {
    /// The same for a call of the runtime and the work that it launches.
    pub correlation: Option<i64>,
    pub wait_on_stream: Option<i64>,
    pub wait_on_cuda_event_record_corr_id: Option<i64>,
    #[serde(rename = "Collective name")]
    pub collective: Option<Box<str>>,
    #[serde(rename = "In msg nelems")]
    pub elements: Option<u64>,
    pub dtype: Option<Box<str>>,
    #[serde(rename = "In split size")]
    pub splits: Option<Box<Value>>,
    #[serde(rename = "Process Group Name")]
    pub group: Option<Box<Value>>,
    #[serde(rename = "Process Group Ranks")]
    pub ranks: Option<Box<Value>>,
    #[serde(rename = "Dst Rank", alias = "Src Rank")]
    pub peer: Option<i64>,
    #[serde(rename = "Input Dims")]
    pub dimensions: Option<Box<serde_json::value::RawValue>>,
    #[serde(rename = "Input type")]
    pub types: Option<Box<serde_json::value::RawValue>>,
}

/// What an event with a duration is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// A kernel, a copy or a fill on the GPU.
    Device,
    /// A call of CUDA or HIP on the host.
    Runtime,
    /// The GPU's own record of a wait.
    Wait,
    /// Anything else on the host.
    Host,
}

impl Event<'_> {
    pub fn role(&self) -> Option<Role> {
        let is = |names: &[&str]| names.iter().any(|name| self.cat.eq_ignore_ascii_case(name));
        match () {
            _ if self.ph != "X" || is(&["trace", "gpu_user_annotation", "overhead"]) => None,
            _ if is(&["kernel", "gpu_memcpy", "gpu_memset", "memcpy", "memset"]) => Some(Role::Device),
            _ if is(&["cuda_runtime", "cuda_driver", "runtime"]) => Some(Role::Runtime),
            _ if is(&["cuda_sync"]) => Some(Role::Wait),
            _ => Some(Role::Host),
        }
    }

    pub fn end(&self) -> f64 {
        self.ts + self.dur
    }

    /// The number of its thread or its stream. Old traces write `stream 7`.
    pub fn lane(&self) -> i64 {
        let of_text = || self.tid.as_str()?.rsplit(' ').next()?.parse().ok();
        self.tid.as_i64().or_else(of_text).unwrap_or(0)
    }
}

/// A list of whole numbers, which Kineto often writes as a text. It is empty if it is abridged.
pub(super) fn numbers<T: serde::de::DeserializeOwned>(list: Option<&Value>) -> Vec<T> {
    let parsed = match list {
        Some(Value::String(text)) => serde_json::from_str(text).ok(),
        list => list.and_then(|list| Vec::deserialize(list).ok()),
    };
    parsed.unwrap_or_default()
}
