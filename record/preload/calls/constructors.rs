//! The making and freeing of communicators.

use std::ffi::c_int;

use super::collectives::{Buffers, Data};
use crate::abi::{COMM_TYPE_SHARED, Comm, Errhandler, Group, Info, Request, SUCCESS, UNDEFINED};
use crate::communicators::Communicator;
use crate::ffi::{Buffer, Pointer};
use crate::recorder::{Call, Recorder};
use crate::requests::Started;
use crate::{live, steering, topology, world};

type New = Pointer<Comm>;

/// To make a communicator, all processes of `comm` agree on an unused context id. That is written as a small allreduce.
pub fn note_agreement(recorder: &mut Recorder, comm: &Communicator, blocks: bool) -> Option<Started> {
    recorder.refuse_if_unordered(blocks);
    let everyone = recorder.communicators.everyone_of(comm, &mut recorder.lines);
    Buffers::<c_int>::alike(0, Data::Bytes(4)).write(recorder, "allreduce", everyone, blocks)
}

/// For a call in which all processes of `parent` take part, even those that get no communicator.
fn note_derived(recorder: &mut Recorder, parent: Comm, new: New) {
    if let Some(parent) = recorder.communicator(parent).filter(|_| !live::is_on()) {
        note_agreement(recorder, &parent, true);
    }
    let known = recorder.communicators.add(new.at(0), new.at(0), &mut recorder.lines);
    if let Some((known, [sizes, periodic])) = known.and_then(|known| Some((known, topology::grid(new.at(0))?))) {
        let lines = recorder.lines.begin("cart").number(known.number);
        lines.list(sizes.iter().map(|&size| size as u32)).list(periodic.iter().map(|&flag| flag != 0)).end();
    }
}

/// Writes the agreement on `parent` before the call, in a run that is steered or live.
fn announce(mut call: Call, parent: Comm) -> Call {
    call.tell(|recorder| recorder.communicator(parent).map(|parent| note_agreement(recorder, &parent, true)));
    call.announce(|recorder| {
        if let Some(parent) = recorder.communicator(parent).filter(|parent| parent.remote.is_none()) {
            recorder.lines.entering();
            note_agreement(recorder, &parent, true);
        }
    })
}

/// Runs a call in which only the members of `group` take part.
fn create(mut call: Call, group: Group, new: New, real: impl FnOnce() -> c_int) -> c_int {
    call.tell(|recorder| {
        let members = world::ranks_of(group).filter(|members| members.contains(&world::rank_and_size().0))?;
        let meeting = recorder.communicators.declare(&members, None, &mut recorder.lines);
        live::meet(&mut recorder.lines, meeting);
        Some(())
    });
    call.leave(real(), |recorder| note_created(recorder, new))
}

/// For a call in which only the members of the new communicator take part.
fn note_created(recorder: &mut Recorder, new: New) {
    if let Some(new) = recorder.communicators.add(new.at(0), new.at(0), &mut recorder.lines) {
        note_agreement(recorder, &new, true);
    }
}

fn note_intercomm(recorder: &mut Recorder, new: New) {
    note_created(recorder, new);
    // This writes the call as unmodelled if the other group belongs to another job.
    recorder.communicator(new.at(0));
}

/// The duplicate cannot be asked for its members before the request is complete, so the parent's are taken.
fn note_idup(recorder: &mut Recorder, parent: Comm, new: New, request: Pointer<Request>) {
    if let Some(parent) = recorder.communicator(parent) {
        let started = note_agreement(recorder, &parent, false);
        recorder.keep(request, started);
    }
    recorder.communicators.add(new.at(0), parent, &mut recorder.lines);
}

/// This is not made a [`Call`], because callbacks of the program may communicate from inside it, even on `comm`.
fn free(comm: New, real: impl FnOnce() -> c_int) -> c_int {
    let handle = comm.copied(1);
    let declared = Recorder::with(|recorder| recorder.communicators.declared);
    let result = real();
    if let (SUCCESS, Some(declared)) = (result, declared) {
        Recorder::with(|recorder| recorder.communicators.forget(handle[0], declared));
    }
    result
}

fn disconnect(call: Call, comm: New, real: impl FnOnce() -> c_int) -> c_int {
    let ask = |recorder: &mut Recorder| recorder.communicators.get(*comm.copied(1).first()?, &mut recorder.lines);
    // A communicator that reaches into another job is unmodelled.
    let Some(known) = Recorder::with(ask).flatten() else { return call.leave(free(comm, real), Recorder::unmodelled) };
    let call = announce(call, comm.at(0));
    steering::deliver_on(comm.at(0));
    call.leave(free(comm, real), |recorder| _ = (!live::is_on()).then(|| note_agreement(recorder, &known, true)))
}

export!(Comm_free(comm: New) => free(comm, || real!(Comm_free(comm))));

intercept! {
    Comm_disconnect(comm: New) => |call, real| disconnect(call, comm, || real(comm));
    Comm_idup(comm: Comm, new: New, request: Pointer<Request>) => |call, real|
        call.in_order().leave(real(comm, new, request), |recorder| note_idup(recorder, comm, new, request));
    Comm_idup_with_info(comm: Comm, info: Info, new: New, request: Pointer<Request>) => |call, real|
        call.in_order().leave(real(comm, info, new, request), |recorder| note_idup(recorder, comm, new, request));
}

/// Exports functions that derive a `new` communicator from a `parent`. Only the arguments between those two are listed.
macro_rules! derivations {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {
        intercept! {$(
            $name(parent: Comm, $($argument: $type,)* new: New) => |call, real| {
                let call = announce(call, parent);
                call.leave(real(parent, $($argument,)* new), |recorder| note_derived(recorder, parent, new))
            };
        )*}
    };
}

derivations! {
    Comm_dup();
    Comm_dup_with_info(info: Info);
    Comm_create(group: Group);
    Comm_split(colour: c_int, key: c_int);
    Cart_create(count: c_int, sizes: Buffer, periodic: Buffer, reorder: c_int);
    Cart_sub(kept: Buffer);
    Graph_create(nodes: c_int, index: Buffer, edges: Buffer, reorder: c_int);
    Dist_graph_create(
        count: c_int, sources: Buffer, degrees: Buffer, targets: Buffer, weights: Buffer, info: Info, reorder: c_int
    );
    Dist_graph_create_adjacent(
        ins: c_int, sources: Buffer, in_weights: Buffer, outs: c_int, targets: Buffer, out_weights: Buffer, info: Info,
        reorder: c_int
    );
}

/// In a live run, the colour that puts a rank with those of its simulated host.
fn colour_of(call: &mut Call, kind: c_int) -> Option<c_int> {
    call.tell(|recorder| match kind {
        UNDEFINED => UNDEFINED,
        COMM_TYPE_SHARED => live::host(&mut recorder.lines) as c_int,
        _ => live::refuse_function("MPI_Comm_split_type with another type than MPI_COMM_TYPE_SHARED"),
    })
}

intercept! {
    Comm_split_type(parent: Comm, kind: c_int, key: c_int, info: Info, new: New) => |call, real| {
        let mut call = call;
        let (colour, call) = (colour_of(&mut call, kind), announce(call, parent));
        let by_colour = |colour| real!(Comm_split(parent, colour, key, new));
        let result = colour.map_or_else(|| real(parent, kind, key, info, new), by_colour);
        call.leave(result, |recorder| note_derived(recorder, parent, new))
    };
    Comm_create_group(comm: Comm, group: Group, tag: c_int, new: New) =>
        |call, real| create(call, group, new, || real(comm, group, tag, new));
    Comm_create_from_group(group: Group, tag: Buffer, info: Info, handler: Errhandler, new: New) =>
        |call, real| create(call, group, new, || real(group, tag, info, handler, new));
}

observe! {
    Intercomm_create_from_groups(
        local: Group, leader: c_int, remote: Group, other: c_int, tag: Buffer, info: Info, handler: Errhandler, new: New
    ) => |recorder| note_intercomm(recorder, new);

    Intercomm_create(comm: Comm, leader: c_int, bridge: Comm, other: c_int, tag: c_int, new: New) =>
        |recorder| note_intercomm(recorder, new);
    Intercomm_merge(comm: Comm, high: c_int, new: New) => |recorder| {
        recorder.communicator(comm);
        note_created(recorder, new);
    };
}
