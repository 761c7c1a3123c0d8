//! Under `pdes-sim run`: the rank's lines go to a simulator, which says what time it is and how its questions end.
//!
//! The simulator waits for a rank's next line, and other ranks may be waiting for the simulator. So MPI must never hold
//! a rank in a call that is over in the simulation. To that end every send is a copy, and some collectives are
//! [loose](crate::steering::loose). In the others the simulator holds a rank until all have come.

pub mod clock;
mod connection;
pub mod receives;

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, OnceLock};
use std::{io, mem, process};

use crate::lines::Lines;
use crate::problems::report;
use crate::protocol::live::{REMARK, Remark, Reply, SOCKET, UNTIMED};
use crate::protocol::question::Question;
use crate::steering::{copy, loose, to_self};
use connection::Connection;

/// A rank that has copied so many bytes lets the simulator catch up, so that its copies do not fill the memory.
const MOST_COPIED: usize = 64 << 20;
/// How the names of the functions start that a live run cannot have.
const REFUSED: [&str; 2] = ["MPI_Win_", "MPI_Intercomm_"];

static CONNECTION: OnceLock<Mutex<Connection>> = OnceLock::new();
/// Whether a thread is in a call.
static IS_BUSY: AtomicBool = AtomicBool::new(false);
/// The bytes since the last reply.
static COPIED: AtomicUsize = AtomicUsize::new(0);
static GRANT: Mutex<Grant> = Mutex::new(Grant { left: 0, used: 0, computed: 0, vain: Vec::new() });

/// The polls that the rank may fail without asking. A loop of polls would otherwise run a hundred times slower.
struct Grant {
    left: u32,
    used: u32,
    /// The nanoseconds between those polls. The rank was not stopped for them, so they count however short each is.
    computed: u64,
    vain: Vec<Question>,
}

/// Connects to the simulator, if the folder of `notes` has one. All ranks must call it.
pub fn begin(notes: &Path) -> io::Result<()> {
    if notes.join(SOCKET).exists() {
        to_self::begin();
        loose::begin();
        let connection = Connection::to(&notes.join(SOCKET))?;
        CONNECTION.get_or_init(|| connection.into());
        clock::begin(!notes.join(UNTIMED).exists());
    }
    Ok(())
}

#[inline]
pub fn is_on() -> bool {
    CONNECTION.get().is_some()
}

fn with_connection<T>(action: impl FnOnce(&mut Connection) -> T) -> T {
    action(&mut CONNECTION.get().expect("the run is live").lock().unwrap())
}

/// Waits until every rank has come as far. None then receives any more.
pub fn end() {
    with_connection(Connection::await_end);
    copy::abandon_all();
}

/// Ends the process if the simulator has gone.
pub fn check_connection() {
    with_connection(Connection::check);
}

fn refuse(text: &str) -> ! {
    report("live", &format!("{text}; record the program, and replay that"));
    process::exit(2)
}

pub fn refuse_function(name: &str) -> ! {
    refuse(&format!("the program calls {name}, which `run` cannot simulate"))
}

/// Ends a live run that has met a message which is too large to be copied.
pub fn refuse_size() {
    if is_on() {
        refuse("the program has a message of 2 GiB or more, which `run` cannot simulate");
    }
}

/// Called as a call of `function` begins.
pub fn admit(function: &'static str) {
    clock::enter(function);
    if REFUSED.iter().any(|start| function.starts_with(start)) {
        refuse_function(function);
    } else if IS_BUSY.swap(true, Relaxed) {
        refuse("two threads of a rank are in MPI at once, which `run` cannot simulate");
    }
}

/// Called as it ends.
pub fn dismiss(lines: &mut Lines) {
    if COPIED.load(Relaxed) >= MOST_COPIED {
        ask(lines, &Remark::Clock);
    }
    IS_BUSY.store(false, Relaxed);
}

/// The computing between the polls that the rank has failed by itself. Its next line must come after that.
pub fn take_computing() -> u64 {
    mem::take(&mut GRANT.lock().unwrap().computed)
}

/// The number of the simulated host that the rank is on.
pub fn host(lines: &mut Lines) -> u32 {
    ask(lines, &Remark::Host).found.map_or(0, |found| found[0])
}

pub fn note_copy(bytes: usize) {
    COPIED.fetch_add(bytes, Relaxed);
}

/// Keeps the present call from returning before it is over in the simulation.
pub fn catch_up_after_call() {
    note_copy(MOST_COPIED);
}

/// Sends whole lines.
pub fn send(text: &[u8]) {
    let mut grant = GRANT.lock().unwrap();
    grant.left = 0;
    clock::forget();
    with_connection(|connection| match mem::take(&mut grant.used) {
        0 => connection.write(text),
        polls => connection.write(&[format!("0 {REMARK}{}\n", Remark::Polled(polls)).as_bytes(), text].concat()),
    });
}

fn remark(lines: &mut Lines, remark: &Remark) {
    lines.begin(REMARK).text(&remark.to_string()).end();
}

/// Says that the call may wait for all members of the communicator with this `number`.
pub fn meet(lines: &mut Lines, number: u32) {
    remark(lines, &Remark::Meet(number));
}

/// Makes a remark that has a reply.
pub fn ask(lines: &mut Lines, what: &Remark) -> Reply {
    remark(lines, what);
    lines.flush();
    COPIED.store(0, Relaxed);
    let reply = with_connection(Connection::reply);
    receives::note_matches(&reply.matches);
    reply
}

/// What the simulator finds for `question`.
pub fn answer(lines: &mut Lines, question: Question) -> Option<Vec<u32>> {
    let (mut grant, mut spun) = (GRANT.lock().unwrap(), None);
    if lines.unwritten_time() == (0, &mut 0) && grant.vain.contains(&question) {
        if grant.left > 0 {
            (grant.left, grant.used) = (grant.left - 1, grant.used + 1);
            grant.computed += clock::uncharged();
            clock::forget();
            return None;
        } else if grant.used > 0 {
            spun = Some(Remark::Spun(mem::take(&mut grant.used)));
        }
    }
    drop(grant);
    spun.inspect(|spun| remark(lines, spun));
    let reply = ask(lines, &Remark::Ask(question.clone()));
    let mut grant = GRANT.lock().unwrap();
    grant.left = reply.grant;
    if reply.grant == 0 {
        grant.vain.clear();
    } else if !grant.vain.contains(&question) {
        grant.vain.push(question);
    }
    reply.found
}
