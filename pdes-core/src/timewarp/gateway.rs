//! A process's traffic with the others, which its first worker carries. It knows neither MPI nor threads.
//!
//! The parcels of all its workers go into one line of messages for each other process. A process is addressed by its
//! range of LPs, and deals out what it gets itself, so nobody else needs to know its workers.
//!
//! Only a window of bytes may be under way on a line. The receiver gives credit for what it has taken, and if much waits
//! for credit, the sender's workers run no steps.

use std::collections::VecDeque;

use gvt::Signal;
use serde::{Deserialize, Serialize};

use super::post::{Floor, Packet, Port, parcels};
use crate::LpId;
use crate::layout::owner_of;

/// The usual MPI libraries send up to 4 KiB without asking the receiver, who would otherwise wait for the sender's turn.
const MESSAGE_BYTES: usize = 4000;
/// Credit is given this many times for each window.
const CREDITS_PER_WINDOW: usize = 4;

/// What a message between processes starts with.
#[derive(Serialize, Deserialize)]
pub enum Note {
    /// The rest of the message is parcels.
    Parcels {
        from: usize,
    },
    Credit {
        from: usize,
        bytes: usize,
    },
    Gvt(Signal<Floor>),
    /// To the first process, from one that rests and so has no part in GVT.
    PauseWanted,
    /// The other way: the workers have stopped.
    Stopped,
}

impl Note {
    pub fn message(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a note is plain data")
    }
}

#[derive(Default)]
struct Line {
    waiting: VecDeque<Vec<u8>>,
    /// Bytes that have been sent, and for which no credit has come.
    under_way: usize,
    /// Bytes that have been received, and for which no credit has been given.
    owed: usize,
}

pub struct Gateway<'a> {
    process: usize,
    /// Process `p` has the LPs `processes[p]..processes[p + 1]`.
    processes: &'a [LpId],
    window: usize,
    lines: Vec<Line>,
    /// The lines on which messages wait, and their bytes.
    filled: Vec<usize>,
    waiting_bytes: usize,
    /// As the workers have last been told.
    pub is_congested: bool,
    message: Vec<u8>,
}

impl<'a> Gateway<'a> {
    pub fn new(process: usize, processes: &'a [LpId], window: usize) -> Self {
        let (lines, filled) = (processes[1..].iter().map(|_| Line::default()).collect(), Vec::new());
        Gateway {
            process,
            processes,
            window,
            lines,
            filled,
            waiting_bytes: 0,
            is_congested: false,
            message: Vec::new(),
        }
    }

    /// Takes a worker's parcels for other processes.
    pub fn accept(&mut self, bytes: &[u8]) {
        let (most, likely) = (MESSAGE_BYTES.min(self.window), MESSAGE_BYTES.min(bytes.len() + size_of::<Note>()));
        for (lp, parcel) in parcels(bytes) {
            let process = owner_of(self.processes, lp);
            let waiting = &mut self.lines[process].waiting;
            if waiting.back().is_none_or(|message| message.len() + parcel.len() > most) {
                self.filled.extend(waiting.is_empty().then_some(process));
                let message = postcard::to_extend(&Note::Parcels { from: self.process }, Vec::with_capacity(likely));
                waiting.push_back(message.expect("a note is plain data"));
                self.waiting_bytes += waiting[waiting.len() - 1].len();
            }
            waiting.back_mut().expect("a message is open").extend_from_slice(parcel);
        }
        self.waiting_bytes += bytes.len();
    }

    /// Transmits what there is credit for, and tells the other workers, up to `threads`, whether they may go on.
    pub fn ship<E>(&mut self, threads: usize, port: &mut impl Port<E>) {
        self.filled.retain(|&process| {
            let line = &mut self.lines[process];
            while line.under_way < self.window {
                let Some(message) = line.waiting.pop_front() else { break };
                line.under_way += message.len();
                self.waiting_bytes -= message.len();
                port.transmit(process, message);
            }
            !line.waiting.is_empty()
        });
        if self.is_congested != (self.waiting_bytes > self.window) {
            self.is_congested = !self.is_congested;
            (1..threads).for_each(|thread| port.send(thread, Packet::Congested(self.is_congested)));
        }
    }

    /// Takes the messages that have come, up to a note that is not for the gateway itself. Worker `w` has the LPs
    /// `bounds[w]..bounds[w + 1]`, and their parcels are added to `incoming[w]`.
    pub fn collect<E>(&mut self, bounds: &[LpId], incoming: &mut [Vec<u8>], port: &mut impl Port<E>) -> Option<Note> {
        // Fast senders must not keep the worker here, and with it the parcels that it has taken.
        let mut taken = 0;
        while taken < self.window && port.collect(&mut self.message) {
            taken += self.message.len();
            match postcard::take_from_bytes(&self.message).expect("all processes run one program") {
                (Note::Parcels { from }, bytes) => {
                    match incoming {
                        [only] => only.extend_from_slice(bytes),
                        _ => parcels(bytes).for_each(|(lp, it)| incoming[owner_of(bounds, lp)].extend_from_slice(it)),
                    }
                    let owed = &mut self.lines[from].owed;
                    *owed += self.message.len();
                    if *owed >= self.window / CREDITS_PER_WINDOW {
                        port.transmit(from, Note::Credit { from: self.process, bytes: std::mem::take(owed) }.message());
                    }
                }
                (Note::Credit { from, bytes }, _) => self.lines[from].under_way -= bytes,
                (note, _) => return Some(note),
            }
        }
        None
    }
}
