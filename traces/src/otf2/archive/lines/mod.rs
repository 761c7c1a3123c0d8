//! Writes the lines of a rank's calls. A request is named by the index of the event that starts it.

mod unknown_receives;
mod windows;

use std::fmt::Write;
use std::slice;

use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::{Call, Calls};
use super::definitions::{Definitions, Tracer};
use super::functions::Role;
use super::library::{Collective, Message, Mpi};
use super::sizes::{self, Totals};
use crate::CollectiveKind;
use crate::error::{Cause, cause, require};
use crate::recording::translation::{Lack, Place, Script};
use unknown_receives::{RESERVED_TAG, UnknownReceives};

const CREATE_HANDLE: u8 = 17;

const SWITCHED_OFF: &str = "the measurement was switched off for a part of the run, and that part is left out";
const BARE_EVENTS: &str = "some messages are not inside a function of MPI, so the wait for them counts as computing";
const LATE_RECEIVES: &str = "the trace does not show where its non-blocking receives start, so each starts at its wait";
const UNKNOWN_TRACER: &str = "the tracer is neither Score-P nor EZTrace; the sizes of its collectives are taken to be \
    totals over all members, as Score-P's are";
const FREE_COMMUNICATORS: &str =
    "the trace does not say which ranks make a communicator together, so that takes no time";
const MAYBE_IN_PLACE: &str = "the totals of some collectives do not tell whether their data was in place; if it was, \
    their sizes on N ranks are too small by one part in N";

/// A communicator as one rank knows it.
#[derive(Clone, Copy)]
struct On<'a> {
    number: u64,
    /// The remote group of an intercommunicator, and otherwise its members.
    peers: &'a [u32],
    /// The rank's place among the peers. It has none in an intercommunicator.
    me: Option<usize>,
    has_global_ranks: bool,
}

impl On<'_> {
    fn rank_of(&self, peer: u32) -> Result<u32, Cause> {
        let rank = if self.has_global_ranks { Some(peer) } else { self.peers.get(peer as usize).copied() };
        rank.ok_or_else(|| cause!("the communicator has no member {peer}"))
    }
}

struct Lines<'a, 's, 't> {
    rank: &'a u32,
    calls: &'a Calls<'a>,
    definitions: &'a Definitions,
    script: &'s mut Script<'t>,
    communicators: FxHashMap<u32, On<'a>>,
    /// For each communicator, how many of its collectives have had their totals told.
    told: FxHashMap<u32, u32>,
    /// The requests that have a line and no wait yet.
    open: FxHashSet<usize>,
    /// The starts for which an end is assumed.
    assumed: FxHashSet<usize>,
    /// The requests that the present call completes.
    completed: String,
    /// Whether this rank has events in any send, any receive and any `MPI_Sendrecv`.
    has_events: [bool; 3],
    unknown: UnknownReceives,
    has_window: bool,
    /// The target of each access that is under way, by its window and number.
    accesses: FxHashMap<(u32, u64), u32>,
}

pub fn write(rank: u32, calls: &Calls, definitions: &Definitions, script: &mut Script) -> Result<(), (Place, Cause)> {
    let (communicators, told, open, completed, has_events, has_window, accesses) = Default::default();
    let (rank, assumed) = (&rank, calls.assumed_ends.iter().map(|&(_, start)| start).collect());
    let mut lines = Lines {
        rank,
        calls,
        definitions,
        script,
        communicators,
        told,
        open,
        assumed,
        completed,
        has_events,
        unknown: UnknownReceives::default(),
        has_window,
        accesses,
    };
    lines.declare_communicators();
    lines.count_channels();
    if calls.has_bare_events {
        lines.script.caveat(BARE_EVENTS);
    }
    let (mut assumed_ends, mut is_cut) = (calls.assumed_ends.iter().peekable(), calls.is_cut);
    for (number, call) in calls.calls.iter().enumerate() {
        lines.script.call(call.place, call.times, call.function.is_poll());
        match call.function.role {
            Role::Init => {
                lines.script.start(call.times[1]);
                is_cut = true;
            }
            Role::Finalize => {
                is_cut = false;
                break;
            }
            Role::Off => {
                lines.script.caveat(SWITCHED_OFF);
                lines.script.pause();
                is_cut = calls.is_cut;
            }
            Role::Unmodelled => lines.script.unmodelled(&call.function.name),
            _ => {
                while let Some(&(_, start)) = assumed_ends.next_if(|end| end.0 == number) {
                    let is_wildcard =
                        matches!(calls.events[start], Mpi::ReceivePosted(_)) && lines.unknown.are_wildcards();
                    lines.complete(start, if is_wildcard { "=*" } else { "" });
                }
                lines.call(call).map_err(|cause| (call.place, cause))?;
            }
        }
    }
    if !is_cut {
        lines.script.line(format_args!("finalize"));
    }
    Ok(())
}

impl<'a> Lines<'a, '_, '_> {
    /// All members declare them in the order of their numbers, so they agree on which is which.
    fn declare_communicators(&mut self) {
        let (groups, mut mine) = (&self.definitions.groups, Vec::new());
        for (group, place) in &self.definitions.memberships[*self.rank as usize] {
            let group = &groups[group];
            mine.extend(group.communicators.iter().map(|&(id, remote)| (id, group, *place as usize, remote)));
        }
        mine.sort_by_key(|it| it.0);
        for (id, local, place, remote) in mine {
            let number = if self.definitions.world == Some(id) { 0 } else { u64::from(id) + 1 };
            let remote = remote.map(|remote| &groups[&remote]);
            match remote {
                Some(remote) => self.script.line(format_args!("comm {number} {} / {}", local.text, remote.text)),
                None if number > 0 => self.script.line(format_args!("comm {number} {}", local.text)),
                None => {}
            }
            // A user's own topology may leave some members out.
            let is_full = |grid: &&Vec<(usize, bool)>| {
                grid.iter().try_fold(1, |all, dimension| dimension.0.checked_mul(all)) == Some(local.members.len())
            };
            self.script.cartesian(number, self.definitions.grids.get(&id).filter(is_full).map_or(&[], Vec::as_slice));
            let (peers, me) = (remote.unwrap_or(local), remote.is_none().then_some(place));
            let has_global_ranks = peers.has_global_ranks;
            self.communicators.insert(id, On { number, peers: &peers.members, me, has_global_ranks });
        }
    }

    fn on(&mut self, id: u32) -> Result<On<'a>, Cause> {
        if !self.communicators.contains_key(&id) && self.definitions.selves.contains(&id) {
            let (number, peers) = (u64::from(id) + 1, slice::from_ref(self.rank));
            self.script.line(format_args!("comm {number} {}", self.rank));
            self.communicators.insert(id, On { number, peers, me: Some(0), has_global_ranks: false });
        }
        let unknown = || cause!("communicator {id} is not defined, or rank {} is not a member", self.rank);
        self.communicators.get(&id).copied().ok_or_else(unknown)
    }

    fn call(&mut self, call: &Call) -> Result<(), Cause> {
        let (role, events) = (call.function.role, &self.calls.events);
        self.note_silence(call);
        let (mode, is_blocking) =
            if let Role::Send { mode, is_blocking } = role { (mode, is_blocking) } else { ("", true) };
        for index in call.events.clone() {
            let partner = self.calls.partners[index];
            match (events[index], partner.map(|partner| events[partner])) {
                (Mpi::Cancelled(_), _) | (_, Some(Mpi::Cancelled(_))) => {}
                (Mpi::Send(_, None) | Mpi::Receive(_, None), _) if role == Role::Sendrecv => {}
                (Mpi::Send(message, None), _) if is_blocking => self.message(mode, "send", message, None)?,
                (Mpi::Send(message, _), end) => {
                    self.message(mode, "send", message, Some(index))?;
                    if self.assumed.contains(&index) {
                        self.script.unmodelled(Lack::Completions);
                    } else if end.is_none() && self.open.remove(&index) {
                        self.script.line(format_args!("free {index}"));
                    }
                }
                (Mpi::Receive(message, _), None) => {
                    if matches!(role, Role::Wait(_)) {
                        self.script.caveat(LATE_RECEIVES);
                    }
                    self.message("", "recv", message, None)?;
                }
                (Mpi::ReceivePosted(_), Some(Mpi::Receive(message, _))) => {
                    self.message("", "recv", message, Some(index))?
                }
                (Mpi::ReceivePosted(_), _) if self.assumed.contains(&index) => self.post_unknown_receive(index),
                // EZTrace may end a non-blocking collective in this way, and its start has been refused.
                (Mpi::Collective(_, None), _) if matches!(role, Role::Wait(_)) => {}
                (Mpi::Collective(collective, None), _) => self.collective(collective, None)?,
                (Mpi::CollectivePosted(_), Some(Mpi::Collective(collective, _))) => {
                    self.collective(collective, Some(index))?
                }
                (Mpi::CollectivePosted(_), _) => self.script.unmodelled(Lack::arguments_of(&call.function.name)),
                (Mpi::ReceivePosted(_), _) => {}
                (Mpi::OnWindow(window, event), _) => match role {
                    Role::Window(action) => self.one_sided(action, window, event)?,
                    Role::Wait(_) => self.one_sided("flush", window, event)?,
                    _ => {}
                },
                (Mpi::Receive(..) | Mpi::Collective(..) | Mpi::SendCompleted(_), _) => {
                    partner.into_iter().for_each(|start| self.complete(start, ""));
                }
            }
        }
        if role == Role::Sendrecv {
            // The receive is written last, and is posted first.
            for index in call.events.clone().rev() {
                match events[index] {
                    Mpi::Send(message, None) => self.message("", "send", message, Some(index))?,
                    Mpi::Receive(message, None) => self.message("", "recv", message, Some(index))?,
                    _ => continue,
                }
                self.complete(index, "");
            }
        }
        if !self.completed.is_empty() {
            let action = if let Role::Wait(action) = role { action } else { "waitall" };
            self.script.line(format_args!("{action}{}", self.completed));
            self.completed.clear();
        }
        Ok(())
    }

    /// A send or a receive without an event has the null peer, unless the tracer writes none for that function at all.
    fn note_silence(&mut self, Call { function, events, .. }: &Call) {
        let family = match function.role {
            Role::Send { .. } => Some(0),
            Role::Receive => Some(1),
            Role::Sendrecv => Some(2),
            Role::Communicates => None,
            Role::Window(_) if !self.has_window => None,
            Role::Constructor if events.is_empty() => return self.script.caveat(FREE_COMMUNICATORS),
            _ => return,
        };
        let is_null = |family| self.definitions.tracer == Tracer::ScoreP || self.script.is_announced(family as u64);
        if events.is_empty() && !family.is_some_and(is_null) {
            self.script.unmodelled(Lack::arguments_of(&function.name));
        } else if let Some(family) = family.filter(|&family| !events.is_empty() && !self.has_events[family]) {
            self.has_events[family] = true;
            self.script.announce(family as u64);
        }
    }

    fn complete(&mut self, start: usize, outcome: &str) {
        if self.open.remove(&start) {
            write!(self.completed, " {start}{outcome}").expect("a string takes any text");
        }
    }

    fn message(&mut self, mode: &str, action: &str, message: Message, request: Option<usize>) -> Result<(), Cause> {
        let Message { peer, on, tag, bytes } = message;
        // EZTrace writes `MPI_PROC_NULL` as it is.
        if (peer as i32) < 0 {
            return Ok(());
        }
        let on = self.on(on)?;
        let rank = on.rank_of(peer)?;
        let is_moved = action == "send" && self.is_for_unknown_receive(rank, message);
        let (number, tag) = if is_moved { (0, RESERVED_TAG) } else { (on.number, tag) };
        match request {
            Some(request) => self.script.line(format_args!("i{mode}{action} {rank} {tag} {bytes} {number} {request}")),
            None => self.script.line(format_args!("{mode}{action} {rank} {tag} {bytes} {number}")),
        }
        self.open.extend(request);
        Ok(())
    }

    fn collective(&mut self, call: Collective, request: Option<usize>) -> Result<(), Cause> {
        let kind = sizes::KINDS.get(usize::from(call.operation));
        if kind.is_none() && call.operation != CREATE_HANDLE {
            return Ok(());
        }
        let On { number, peers, me, has_global_ranks } = self.on(call.on)?;
        self.open.extend(request);
        let request = request.map(|request| request as u64);
        let Some(&kind) = kind else {
            self.script.agree_on_communicator(number, request);
            return Ok(());
        };
        let (tracer, mine) = (self.definitions.tracer, [call.sent, call.received]);
        if tracer == Tracer::Other && kind != CollectiveKind::Barrier {
            self.script.caveat(UNKNOWN_TRACER);
        }
        let mut subject = 0;
        if sizes::needs_others(kind) {
            let count = self.told.entry(call.on).or_default();
            subject = u64::from(call.on) << 32 | u64::from(std::mem::replace(count, count.wrapping_add(1)));
            self.script.tell(subject, mine);
        }
        if kind == CollectiveKind::Alltoallv && peers.len() > 1 {
            self.script.unmodelled(Lack::AlltoallvSizes);
        }
        let root = match (kind.has_root() && me.is_some(), has_global_ranks) {
            (false, _) => 0,
            (true, false) => call.root as usize,
            (true, true) => peers.iter().position(|&rank| rank == call.root).unwrap_or(peers.len()),
        };
        let of = |member: usize| self.script.heard(subject, peers[member]).unwrap_or_default();
        require(!peers.is_empty(), "the remote group of the communicator is empty")?;
        let totals = Totals { tracer, members: peers.len(), me: me.unwrap_or(0), root, mine, of };
        let sizes = totals.sizes(kind);
        if totals.may_be_in_place(kind) {
            self.script.caveat(MAYBE_IN_PLACE);
        }
        self.script.collective(kind, [number, root as u64, sizes::element(kind, &sizes)], sizes, request);
        Ok(())
    }
}
