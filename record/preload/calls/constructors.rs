//! The making and freeing of communicators.

use std::ffi::c_int;

use super::collectives::{Buffers, Data};
use crate::abi::{Comm, Errhandler, Group, Info, Request, SUCCESS};
use crate::communicators::Communicator;
use crate::ffi::{Buffer, Pointer};
use crate::session::{Call, Session};
use crate::steering;

type New = Pointer<Comm>;

/// Stands for the search of all processes of `comm` for a context that is free on each.
fn agree(session: &mut Session, comm: &Communicator, request: Option<Pointer<Request>>) {
    let everyone = session.communicators.everyone_of(comm, &mut session.lines);
    Buffers::vector(0, Data::Bytes(4)).write(session, "allreduce", (everyone, 0), request);
}

/// All processes of `parent` take part, even those that get no communicator.
fn derived(session: &mut Session, parent: Comm, new: New) {
    if let Some(parent) = session.communicator(parent) {
        agree(session, &parent, None);
    }
    session.communicators.add(new.at(0), new.at(0), &mut session.lines);
}

fn announce(session: &mut Session, parent: Comm) {
    if let Some(parent) = session.communicator(parent).filter(|parent| parent.remote.is_none()) {
        session.lines.entering();
        agree(session, &parent, None);
    }
}

/// Only the members of the new communicator take part.
fn founded(session: &mut Session, new: New) {
    if let Some(new) = session.communicators.add(new.at(0), new.at(0), &mut session.lines) {
        agree(session, &new, None);
    }
}

fn joined(session: &mut Session, new: New) {
    founded(session, new);
    // It is unmodelled if the other group is another job.
    session.communicator(new.at(0));
}

/// The copy cannot be asked for its members before the request is complete.
fn copying(session: &mut Session, parent: Comm, new: New, request: Pointer<Request>) {
    if let Some(parent) = session.communicator(parent) {
        agree(session, &parent, Some(request));
    }
    session.communicators.add(new.at(0), parent, &mut session.lines);
}

/// It is no `Call`, because callbacks of the program may communicate from inside it, on this communicator too.
fn free(comm: New, real: impl FnOnce() -> c_int) -> c_int {
    let handle = comm.copied(1);
    let declared = Session::with(|session| session.communicators.declared);
    let result = real();
    if let (SUCCESS, Some(declared)) = (result, declared) {
        Session::with(|session| session.communicators.forget(handle[0], declared));
    }
    result
}

fn disconnect(call: Call, comm: New, real: impl FnOnce() -> c_int) -> c_int {
    let ask = |session: &mut Session| session.communicators.get(*comm.copied(1).first()?, &mut session.lines);
    // One that reaches into another job has no model.
    let Some(known) = Session::with(ask).flatten() else { return call.leave(free(comm, real), Session::unmodelled) };
    let call = call.announce(|session| announce(session, comm.at(0)));
    steering::deliver_on(comm.at(0));
    call.leave(free(comm, real), |session| agree(session, &known, None))
}

export!("MPI_" Comm_free(comm: New) => free(comm, || real!("MPI_" Comm_free(comm: New))));

intercept! {
    Comm_disconnect(comm: New) => |call, real| disconnect(call, comm, || real(comm));
}

/// The functions that derive a communicator from their first argument, with the arguments between the two.
macro_rules! derivations {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {
        intercept! {$(
            $name(parent: Comm, $($argument: $type,)* new: New) => |call, real| {
                let call = call.announce(|session| announce(session, parent));
                call.leave(real(parent, $($argument,)* new), |session| derived(session, parent, new))
            };
        )*}
    };
}

derivations! {
    Comm_dup();
    Comm_dup_with_info(info: Info);
    Comm_create(group: Group);
    Comm_split(colour: c_int, key: c_int);
    Comm_split_type(kind: c_int, key: c_int, info: Info);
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

observe! {
    Comm_idup(comm: Comm, new: New, request: Pointer<Request>) => |session| copying(session, comm, new, request);
    Comm_create_group(comm: Comm, group: Group, tag: c_int, new: New) => |session| founded(session, new);
    Comm_create_from_group(group: Group, tag: Buffer, info: Info, handler: Errhandler, new: New) =>
        |session| founded(session, new);
    Intercomm_create_from_groups(
        local: Group, leader: c_int, remote: Group, other: c_int, tag: Buffer, info: Info, handler: Errhandler, new: New
    ) => |session| joined(session, new);

    Intercomm_create(comm: Comm, leader: c_int, bridge: Comm, other: c_int, tag: c_int, new: New) =>
        |session| joined(session, new);
    Intercomm_merge(comm: Comm, high: c_int, new: New) => |session| {
        session.communicator(comm);
        founded(session, new);
    };
}
