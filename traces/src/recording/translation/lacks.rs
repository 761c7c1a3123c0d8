//! What a translated trace may lack. Each lack is an `unmodelled` line, so it is counted, packed and waived like one.

use strum::{Display, EnumString};

use crate::Unmodelled;

#[derive(Clone, Copy, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Lack {
    Completions,
    AlltoallvSizes,
    UnknownCommunicator,
    UnknownRequest,
    NullOrAnySource,
}

const ARGUMENTS: &str = "_arguments";

impl Lack {
    /// The name for a call of which the trace has nothing but its times.
    #[cfg(feature = "otf2")]
    pub fn arguments_of(function: &str) -> String {
        format!("{function}{ARGUMENTS}")
    }
}

impl Unmodelled {
    /// If `name` stands for something that an OTF2 or DUMPI trace lacks: what that is, and what a replay does about it
    /// unless it leaves the calls out.
    pub fn lack(name: &str) -> Option<(String, Option<&'static str>)> {
        if let Some(function) = name.strip_suffix(ARGUMENTS) {
            return Some((format!("the trace lacks the arguments of {function}, and has only its times"), None));
        }
        let (what, effect) = match name.parse().ok()? {
            Lack::Completions => (
                "the completion of a non-blocking call, and so the source, tag and size of a receive",
                Some(
                    "each ends at the last wait before its handle is used again, and a receive takes a message that no known receive is for",
                ),
            ),
            Lack::AlltoallvSizes => (
                "the size of each block of an MPI_Alltoallv or MPI_Alltoallw, and has only the totals of each rank",
                Some("what a rank sends is spread over all ranks, in proportion to what they receive"),
            ),
            Lack::UnknownCommunicator => ("the members of a communicator, window or group that a call names", None),
            Lack::UnknownRequest => ("the call that started a request, such as a non-blocking collective", None),
            Lack::NullOrAnySource => (
                "the status that would tell whether a receive is from MPI_PROC_NULL or from MPI_ANY_SOURCE",
                Some("it is taken to be from MPI_PROC_NULL"),
            ),
        };
        Some((format!("the trace lacks {what}"), effect))
    }
}

/// Whether a function communicates in a way that is not translated. Its `name` is in any case, and without `MPI_`.
pub(crate) fn has_no_model(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let starts = |rest: &str, stems: &[&str]| stems.iter().any(|stem| rest.starts_with(stem));
    match name.split_once('_').unwrap_or((&name, "")) {
        ("psend" | "precv", "init") | ("neighbor" | "ineighbor", _) => true,
        ("file", "open" | "close" | "sync" | "delete" | "set_size" | "preallocate") => true,
        ("file", rest) => starts(rest, &["read", "write", "iread", "iwrite"]),
        ("comm", rest) => starts(rest, &["accept", "connect", "join", "spawn"]),
        _ => false,
    }
}
