//! What the name of a region says about it.

use std::borrow::Cow;

use crate::recording::translation::has_no_model;

/// A function whose time is not computing.
#[derive(Debug)]
pub struct Function {
    pub name: Cow<'static, str>,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Init,
    Finalize,
    /// `mode` is what comes before `send` in the name of the action.
    Send {
        mode: &'static str,
        is_blocking: bool,
    },
    Receive,
    Sendrecv,
    /// It completes requests, and has this action.
    Wait(&'static str),
    Iprobe,
    /// A one-sided function, by its name after `Win_`. All flushes are `flush`, and the accesses have no name here.
    Window(&'static str),
    /// It always communicates, so a call without an event lacks its arguments.
    Communicates,
    /// It makes a communicator.
    Constructor,
    Unmodelled,
    /// Its events, if it has any, say all that matters.
    Other,
    /// The measurement is switched off.
    Off,
}

/// For an event that no function encloses, or that marks a time.
pub static NAMELESS: Function = Function { name: Cow::Borrowed("MPI"), role: Role::Other };
pub static OFF: Function = Function { name: Cow::Borrowed("MPI"), role: Role::Off };

const WAITS: &str = "wait waitall waitany waitsome test testall testany testsome";
const COLLECTIVES: &str = "barrier bcast reduce allreduce scan exscan gather gatherv scatter scatterv allgather \
    allgatherv alltoall alltoallv alltoallw reduce_scatter reduce_scatter_block";
const WINDOWS: &str = "create create_dynamic free fence post start complete lock lock_all unlock unlock_all";
const ACCESSES: &str =
    "put get accumulate get_accumulate rput rget raccumulate rget_accumulate fetch_and_op compare_and_swap";
const CONSTRUCTORS: &str = "comm_dup comm_dup_with_info comm_idup comm_idup_with_info comm_create comm_create_group \
    comm_split comm_split_type cart_create cart_sub graph_create dist_graph_create dist_graph_create_adjacent \
    intercomm_create intercomm_merge";
const OTHERS: &str = "start startall cancel request_free probe mprobe buffer_detach comm_free comm_disconnect";

impl Function {
    /// `None` for the program's own functions and MPI's local ones. Tracers write `MPI_Send`, `mpi_send_` or `MPI_Send()`.
    pub fn named(region: &str) -> Option<Function> {
        let lower = if region == "EZTrace finalize" { "mpi_finalize".into() } else { region.to_ascii_lowercase() };
        let name = lower.strip_prefix("mpi_")?.trim_end_matches(['_', '(', ')', ' ']);
        let name = name.strip_suffix("_c").unwrap_or(name);
        let find = |names: &'static str, name: &str| names.split(' ').find(|&it| it == name);
        let blocking = name.strip_prefix('i').unwrap_or(name);
        let send = |mode| Role::Send { mode, is_blocking: blocking == name };
        let role = match (name, blocking) {
            ("init" | "init_thread", _) => Role::Init,
            ("finalize", _) => Role::Finalize,
            ("request_get_status", _) => Role::Wait("test"),
            ("iprobe" | "improbe", _) => Role::Iprobe,
            ("win_allocate" | "win_allocate_shared", _) => Role::Window("create"),
            ("win_wait" | "win_test", _) => Role::Window("winwait"),
            _ if name.starts_with("win_flush") => Role::Window("flush"),
            _ if name.starts_with("win_") => Role::Window(find(WINDOWS, &name["win_".len()..])?),
            _ if find(ACCESSES, name).is_some() => Role::Window(""),
            (_, "send" | "rsend") => send(""),
            (_, "ssend") => send("s"),
            (_, "bsend") => send("b"),
            (_, "recv") => Role::Receive,
            ("sendrecv" | "sendrecv_replace", _) => Role::Sendrecv,
            // Score-P writes no event for these, so silence does not mean null peers.
            (_, "sendrecv" | "sendrecv_replace" | "mrecv") => Role::Communicates,
            _ if find(COLLECTIVES, blocking).is_some() => Role::Communicates,
            _ if name.strip_suffix("_init").is_some_and(|it| find(COLLECTIVES, it).is_some()) => Role::Unmodelled,
            _ if has_no_model(name) => Role::Unmodelled,
            _ if find(CONSTRUCTORS, name).is_some() => Role::Constructor,
            _ if find(OTHERS, name).is_some() => Role::Other,
            _ => Role::Wait(find(WAITS, name)?),
        };
        let is_word = name.len() < 64 && name.bytes().all(|letter| letter.is_ascii_alphanumeric() || letter == b'_');
        is_word.then(|| Function { name: format!("MPI_{}{}", name[..1].to_uppercase(), &name[1..]).into(), role })
    }

    pub fn is_poll(&self) -> bool {
        matches!(self.role, Role::Wait(action) if action.starts_with("test")) || self.role == Role::Iprobe
    }
}
