//! Receives that take the message which the simulator has matched them with.
//!
//! MPI hears of a receive only when the program needs its data, and then with the source and the tag of that message.
//! Messages with one source and tag are matched in order, so the earlier receives of such messages are posted first.
//! Until then, the program holds a persistent request that has not been started. That also keeps the datatype and the
//! communicator alive.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::c_int;
use std::sync::{Arc, Mutex};

use super::{ask, refuse_function, refuse_size};
use crate::abi::{ANY_SOURCE, ANY_TAG, Comm, PROC_NULL, Request, SUCCESS, Status};
use crate::communicators::Communicator;
use crate::ffi::Pointer;
use crate::protocol::live::Remark;
use crate::query;
use crate::recorder::Recorder;
use crate::requests::Arguments;
use crate::steering::{self, to_self, wait_until};

static RECEIVES: Mutex<Receives> =
    Mutex::new(Receives { open: VecDeque::new(), persistent: BTreeMap::new(), wildcards: 0 });
/// By the number of a wildcard, the source and the tag that it has matched.
static MATCHES: Mutex<BTreeMap<u32, [u32; 2]>> = Mutex::new(BTreeMap::new());

struct Receives {
    /// In the order in which the program has posted them.
    open: VecDeque<Receive>,
    persistent: BTreeMap<Request, (Arguments, Arc<Communicator>)>,
    /// How many have had a wildcard.
    wildcards: u32,
}

struct Receive {
    /// The program's. A blocking receive has none.
    handle: Option<Request>,
    /// Their wildcards are replaced once the match is known.
    arguments: Arguments,
    comm: Arc<Communicator>,
    stage: Stage,
}

#[derive(Clone, Copy)]
enum Stage {
    /// With its number among the wildcards.
    Unmatched(u32),
    Unposted,
    Posted(Request),
    /// With what MPI has returned.
    Complete(c_int, Status),
}

pub fn note_matches(matches: &[[u32; 3]]) {
    MATCHES.lock().unwrap().extend(matches.iter().map(|&[wildcard, from, tag]| (wildcard, [from, tag])));
}

fn known(comm: Comm) -> Option<Arc<Communicator>> {
    Recorder::with(|recorder| recorder.communicator(comm)).flatten()
}

impl Receive {
    fn accepts(&self, (peer, tag, comm): (c_int, c_int, Comm)) -> bool {
        let own = self.arguments;
        own.comm == comm && [peer, ANY_SOURCE].contains(&own.peer) && [tag, ANY_TAG].contains(&own.tag)
    }

    /// Learns what its wildcards have matched. The simulator must have matched it before the rank's present call ends.
    fn resolve(&mut self) {
        let Stage::Unmatched(wildcard) = self.stage else { return };
        let take = || MATCHES.lock().unwrap().remove(&wildcard);
        let found = take().or_else(|| Recorder::with(|it| ask(&mut it.lines, &Remark::Clock)).and_then(|_| take()));
        let [from, tag] = found.unwrap_or_else(|| refuse_function("MPI_Request_free behind a receive with a wildcard"));
        let peer = self.comm.member(from).expect("the sender is a member");
        (self.arguments, self.stage) = (Arguments { peer, tag: tag as c_int, ..self.arguments }, Stage::Unposted);
    }

    fn post(&mut self) {
        let (Arguments { data, count, datatype, peer, tag, comm }, mut request) = (self.arguments, Request::default());
        self.stage = match real!(Irecv(data, count as c_int, datatype, peer, tag, comm, &mut request)) {
            SUCCESS => Stage::Posted(request),
            error => Stage::Complete(error, Status::default()),
        };
    }

    fn wait(&mut self) -> (c_int, Status) {
        if let Stage::Posted(request) = self.stage {
            let mut status = [Status::default()];
            self.stage =
                Stage::Complete(steering::wait(Pointer::to(&mut [request]), Pointer::to(&mut status)), status[0]);
        }
        let Stage::Complete(result, status) = self.stage else { unreachable!("it has been posted") };
        (result, status)
    }
}

impl Receives {
    fn open(&mut self, handle: Option<Request>, arguments: Arguments, comm: Arc<Communicator>) {
        if arguments.count > c_int::MAX.into() {
            refuse_size();
        }
        let mut stage = Stage::Unposted;
        if arguments.peer == ANY_SOURCE || arguments.tag == ANY_TAG {
            (stage, self.wildcards) = (Stage::Unmatched(self.wildcards), self.wildcards.wrapping_add(1));
        }
        self.open.push_back(Receive { handle, arguments, comm, stage });
    }

    fn index_of(&self, handle: Request) -> Option<usize> {
        self.open.iter().position(|receive| receive.handle == Some(handle))
    }

    /// Posts those of the first `count` receives that take messages with this source, tag and communicator. A later
    /// receive or a probe has got such a message, so each of them that would accept it has been matched already.
    fn post_first(&mut self, count: usize, envelope: (c_int, c_int, Comm)) {
        for receive in self.open.range_mut(..count).filter(|receive| receive.accepts(envelope)) {
            receive.resolve();
            if receive.accepts(envelope) && matches!(receive.stage, Stage::Unposted) {
                receive.post();
            }
        }
    }

    fn post(&mut self, index: usize) {
        self.open[index].resolve();
        if let Receive { stage: Stage::Unposted, arguments: Arguments { peer, tag, comm, .. }, .. } = self.open[index] {
            self.post_first(index + 1, (peer, tag, comm));
        }
    }
}

/// In place of `MPI_Irecv`.
pub fn defer(
    arguments @ Arguments { data, count, datatype, peer, tag, comm }: Arguments,
    new: Pointer<Request>,
) -> c_int {
    let result = real!(Recv_init(data, count as c_int, datatype, peer, tag, comm, new));
    if let Some(comm) = (result == SUCCESS).then(|| known(comm)).flatten() {
        RECEIVES.lock().unwrap().open(Some(new.at(0)), arguments, comm);
    }
    result
}

/// In place of `MPI_Recv`.
pub fn block(arguments: Arguments, status: Pointer<Status>) -> c_int {
    let Arguments { data, count, datatype, peer, tag, comm } = arguments;
    let Some(known) = known(comm).filter(|_| peer != PROC_NULL) else {
        return real!(Recv(data, count as c_int, datatype, peer, tag, comm, status));
    };
    let mut receives = RECEIVES.lock().unwrap();
    let index = receives.open.len();
    receives.open(None, arguments, known);
    receives.post(index);
    let (result, found) = receives.open.pop_back().expect("it was just opened").wait();
    if status.address(0) != crate::abi::STATUS_IGNORE {
        status.set(found);
    }
    result
}

/// Takes over a persistent request that MPI has just made.
pub fn adopt(arguments: Arguments, comm: Option<Arc<Communicator>>, handle: Request) {
    RECEIVES.lock().unwrap().persistent.extend(comm.map(|comm| (handle, (arguments, comm))));
}

/// In place of `MPI_Start`. False if `handle` is not that of an adopted receive.
pub fn start(handle: Request) -> bool {
    let mut receives = RECEIVES.lock().unwrap();
    let adopted = receives.persistent.get(&handle).cloned();
    adopted.map(|(arguments, comm)| receives.open(Some(handle), arguments, comm)).is_some()
}

/// In place of `MPI_Wait`, for a request that is complete in the simulation. It stays open unless the call `ends` it.
/// `None` if it is not a receive.
pub fn wait(request: Pointer<Request>, status: Pointer<Status>, ends: bool) -> Option<c_int> {
    let mut receives = RECEIVES.lock().unwrap();
    let index = receives.index_of(request.at(0))?;
    receives.post(index);
    let (result, found) = receives.open[index].wait();
    status.set(found);
    if ends && receives.open.remove(index).is_some() && !receives.persistent.contains_key(&request.at(0)) {
        real!(Request_free(request));
    }
    Some(result)
}

/// Waits until a probe would find the message that it has found in the simulation.
pub fn await_message(peer: c_int, tag: c_int, comm: Comm) {
    let mut receives = RECEIVES.lock().unwrap();
    let count = receives.open.len();
    receives.post_first(count, (peer, tag, comm));
    wait_until(|| query::has_message(peer, tag, comm));
}

/// Called when the simulator has cancelled a receive. It has not been matched there, so it has not been posted here.
pub fn cancel(handle: Request) {
    let mut receives = RECEIVES.lock().unwrap();
    if let Some(index) = receives.index_of(handle) {
        receives.open[index].stage = Stage::Posted(to_self::cancelled_receive());
    }
}

/// Called when the program frees a request. A receive that is under way goes on.
pub fn forget(handle: Request) {
    let mut receives = RECEIVES.lock().unwrap();
    receives.persistent.remove(&handle);
    let Some(index) = receives.index_of(handle) else { return };
    receives.post(index);
    if let Some(Receive { stage: Stage::Posted(mut request), .. }) = receives.open.remove(index) {
        real!(Request_free(&mut request));
    }
}
