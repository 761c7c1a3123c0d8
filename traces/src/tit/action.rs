//! What one line says, and the compact form in which a rank's lines wait to be lowered.

use std::fmt;
use std::ops::Range;

use crate::bytes::{Reader, put, put_float};
use crate::spill::{Tape, Window};
use crate::{CollectiveKind, SendMode};

/// The other end of a message: a rank, or one of the constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Peer(pub u32);

impl Peer {
    /// -555: any source.
    pub const ANY: Self = Self(u32::MAX);
    /// -666: the null peer.
    pub const NULL: Self = Self(u32::MAX - 1);
    /// -333 as the source of an `irecv`: the tracer writes it both for any source and for the null peer.
    pub const UNNAMED: Self = Self(u32::MAX - 2);
    const CONSTANTS: u32 = 3;

    #[inline]
    pub fn rank(self) -> Option<u32> {
        (self.0 < Self::UNNAMED.0).then_some(self.0)
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::ANY => f.write_str("any source"),
            Self::NULL => f.write_str("the null peer"),
            Self::UNNAMED => f.write_str("-333"),
            Self(rank) => write!(f, "rank {rank}"),
        }
    }
}

/// The tag -444.
pub(super) const ANY_TAG: u32 = u32::MAX;

/// How a `wait` or a `test` names its request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub from: Peer,
    pub to: Peer,
    pub tag: u32,
}

impl Key {
    /// The key of a `wait` or a `test` with no arguments. No message has this destination.
    pub const BARE: Self = Self { from: Peer::ANY, to: Peer::UNNAMED, tag: 0 };

    /// No message goes to any source, so this is no message's key.
    pub fn of_collective(kind: CollectiveKind) -> Self {
        // The tracer gives both scans one tag.
        let kind = match kind {
            CollectiveKind::Exscan => CollectiveKind::Scan,
            other => other,
        };
        Self { from: Peer::ANY, to: Peer::ANY, tag: kind as u32 }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { from, to, tag } = *self;
        match (to, tag) {
            (Peer::UNNAMED, _) => f.write_str("that it could be for"),
            (Peer::ANY, kind) => write!(f, "of an i{}", CollectiveKind::ALL[kind as usize].name()),
            (_, ANY_TAG) => write!(f, "from {from} to {to} with any tag"),
            _ => write!(f, "from {from} to {to} with tag {tag}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Size {
    Bytes(u64),
    /// Elements of the default type, which an `init` in another piece of the text may have set.
    Elements(u64),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Message {
    pub peer: Peer,
    pub tag: u32,
    pub size: Size,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action<'a> {
    Init {
        default_type_bytes: u8,
    },
    Finalize,
    Compute(f64),
    Sleep(f64),
    Send {
        message: Message,
        mode: SendMode,
        blocking: bool,
    },
    Recv {
        message: Message,
        blocking: bool,
    },
    SendRecv {
        send: Message,
        recv: Message,
    },
    Wait(Key),
    Test(Key),
    /// It has the length of the application's array of requests; `u32::MAX` if the line has none.
    WaitAll(u32),
    WaitAny,
    TestAll,
    /// `testany` or `testsome`.
    TestAny,
    /// The arguments are floats, one after another: it takes the rank count to tell what each is.
    Collective {
        kind: CollectiveKind,
        blocking: bool,
        arguments: &'a [u8],
    },
}

/// Not an action: the number of lines that hold none of this rank's.
const SKIP: u8 = 0;
const INIT: u8 = 1;
const FINALIZE: u8 = 2;
const COMPUTE: u8 = 3;
const SLEEP: u8 = 4;
const SEND: u8 = 5;
const RECV: u8 = 6;
const SEND_RECV: u8 = 7;
const WAIT: u8 = 8;
const TEST: u8 = 9;
const WAIT_ALL: u8 = 10;
const WAIT_ANY: u8 = 11;
const TEST_ALL: u8 = 12;
const TEST_ANY: u8 = 13;
const COLLECTIVE: u8 = 14;
const OPCODE: u8 = 0x0f;
const BLOCKING: u8 = 0x10;
const MODE_SHIFT: u8 = 5;
const MODES: [SendMode; 3] = [SendMode::Standard, SendMode::Synchronous, SendMode::Buffered];

/// No action has more code than this, apart from the arguments of a collective.
const LONGEST_ACTION: usize = 64;

/// Records that the next action is `lines` further on than the line after the last one.
#[inline]
pub(super) fn write_skip(out: &mut Vec<u8>, lines: u64) {
    if lines > 0 {
        out.push(SKIP);
        put(out, lines);
    }
}

impl Action<'_> {
    #[inline(always)]
    pub fn write(self, out: &mut Vec<u8>) {
        let flag = |blocking| if blocking { BLOCKING } else { 0 };
        match self {
            Self::Init { default_type_bytes } => out.extend([INIT, default_type_bytes]),
            Self::Finalize => out.push(FINALIZE),
            Self::Compute(flops) => {
                out.push(COMPUTE);
                put_float(out, flops);
            }
            Self::Sleep(seconds) => {
                out.push(SLEEP);
                put_float(out, seconds);
            }
            Self::Send { message, mode, blocking } => {
                out.push(SEND | flag(blocking) | (mode as u8) << MODE_SHIFT);
                write_message(out, message);
            }
            Self::Recv { message, blocking } => {
                out.push(RECV | flag(blocking));
                write_message(out, message);
            }
            Self::SendRecv { send, recv } => {
                out.push(SEND_RECV);
                write_message(out, send);
                write_message(out, recv);
            }
            Self::Wait(key) => write_key(out, WAIT, key),
            Self::Test(key) => write_key(out, TEST, key),
            Self::WaitAll(length) => {
                out.push(WAIT_ALL);
                put(out, length.wrapping_add(1));
            }
            Self::WaitAny => out.push(WAIT_ANY),
            Self::TestAll => out.push(TEST_ALL),
            Self::TestAny => out.push(TEST_ANY),
            Self::Collective { kind, blocking, arguments } => {
                out.extend([COLLECTIVE | flag(blocking), kind as u8]);
                put(out, arguments.len() as u64);
                out.extend_from_slice(arguments);
            }
        }
    }
}

// Peers and tags are shifted so that their constants wrap round to the numbers that take one byte.

#[inline(always)]
fn write_peer(out: &mut Vec<u8>, peer: Peer) {
    put(out, peer.0.wrapping_add(Peer::CONSTANTS));
}

#[inline(always)]
fn read_peer(code: &mut Reader) -> Peer {
    Peer(code.u32().wrapping_sub(Peer::CONSTANTS))
}

#[inline(always)]
fn write_key(out: &mut Vec<u8>, opcode: u8, key: Key) {
    out.push(opcode);
    write_peer(out, key.from);
    write_peer(out, key.to);
    put(out, key.tag.wrapping_add(1));
}

#[inline(always)]
fn read_key(code: &mut Reader) -> Key {
    Key { from: read_peer(code), to: read_peer(code), tag: code.u32().wrapping_sub(1) }
}

/// The kind of size shares a number with the tag.
#[inline(always)]
fn write_message(out: &mut Vec<u8>, message: Message) {
    let (unit, amount) = match message.size {
        Size::Bytes(bytes) => (0, bytes),
        Size::Elements(count) => (1, count),
        Size::Unknown => (2, 0),
    };
    write_peer(out, message.peer);
    put(out, u64::from(message.tag.wrapping_add(1)) << 2 | unit);
    put(out, amount);
}

#[inline(always)]
fn read_message(code: &mut Reader) -> Message {
    let (peer, tag_and_unit, amount) = (read_peer(code), code.u64(), code.u64());
    Message {
        peer,
        tag: ((tag_and_unit >> 2) as u32).wrapping_sub(1),
        size: match tag_and_unit & 3 {
            0 => Size::Bytes(amount),
            1 => Size::Elements(amount),
            _ => Size::Unknown,
        },
    }
}

/// The action at which a visitor failed.
pub(super) struct Stop<E> {
    pub error: E,
    pub offset: u64,
    pub line: u64,
}

/// Calls `visit` with each action in a `part` of `tape` and its line, until it fails.
///
/// Each arm makes its own call, so that an inlined visitor's `match` folds away. An iterator branches
/// twice on each action, and builds the enum in between.
#[inline(always)]
pub(super) fn read<E>(
    (tape, part): (&Tape, Range<u64>),
    first_line: u64,
    mut visit: impl FnMut(Action, u64) -> Result<(), E>,
) -> Result<(), Stop<E>> {
    let (mut start, mut line, mut window, mut least) = (part.start, first_line, Window::wide(), 0);
    while start < part.end {
        let view = tape.view(start, least + 2 * LONGEST_ACTION, &mut window);
        // An action that starts before this lies in the view.
        let end = if start + view.len() as u64 >= part.end {
            (part.end - start) as usize
        } else {
            view.len() - LONGEST_ACTION
        };
        let code = &mut Reader::new(view, 0);
        while code.position() < end {
            let offset = code.position();
            let head = code.byte();
            let blocking = head & BLOCKING != 0;
            match head & OPCODE {
                SKIP => {
                    line += code.u64();
                    continue;
                }
                INIT => visit(Action::Init { default_type_bytes: code.byte() }, line),
                FINALIZE => visit(Action::Finalize, line),
                COMPUTE => visit(Action::Compute(code.float()), line),
                SLEEP => visit(Action::Sleep(code.float()), line),
                SEND => {
                    let (message, mode) = (read_message(code), MODES[usize::from(head >> MODE_SHIFT)]);
                    visit(Action::Send { message, mode, blocking }, line)
                }
                RECV => visit(Action::Recv { message: read_message(code), blocking }, line),
                SEND_RECV => {
                    let (send, recv) = (read_message(code), read_message(code));
                    visit(Action::SendRecv { send, recv }, line)
                }
                WAIT => visit(Action::Wait(read_key(code)), line),
                TEST => visit(Action::Test(read_key(code)), line),
                WAIT_ALL => visit(Action::WaitAll(code.u32().wrapping_sub(1)), line),
                WAIT_ANY => visit(Action::WaitAny, line),
                TEST_ALL => visit(Action::TestAll, line),
                TEST_ANY => visit(Action::TestAny, line),
                _ => {
                    let kind = CollectiveKind::ALL[usize::from(code.byte())];
                    let length = code.u64() as usize;
                    if length > code.rest().len() {
                        (*code, least) = (Reader::new(view, offset), length);
                        break;
                    }
                    let arguments = code.slice(length);
                    visit(Action::Collective { kind, blocking, arguments }, line)
                }
            }
            .map_err(|error| Stop { error, offset: start + offset as u64, line })?;
            line += 1;
        }
        start += code.position() as u64;
    }
    Ok(())
}
