//! One rank's operations as byte code. A cursor is an offset into the code.
//!
//! An operation is a head byte, then its numbers. The head holds the opcode in bits 0 to 3,
//! the kind of request in bits 4 and 5, and a send's mode in bits 6 and 7.

use std::hash::BuildHasher;

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use strum::VariantArray;

use crate::bytes::{Reader, put, put_float};
use crate::op::with_cursors;
use crate::spill::{Array, Claim, SMALL, Tape, Window};
use crate::{
    Collective, CollectiveKind, Communicator, FileAccess, FileAccessKind, Op, Pattern, Remote, RemoteKind, Request,
    SendMode, Sizes,
};

const COMPUTE: u8 = 0;
const SLEEP: u8 = 1;
const SEND: u8 = 2;
const RECV: u8 = 3;
const PROBE: u8 = 4;
const WAIT: u8 = 5;
const TEST: u8 = 6;
const WAIT_ALL: u8 = 7;
const WAIT_ANY: u8 = 8;
const TEST_ALL: u8 = 9;
const COLLECTIVE: u8 = 10;
const REMOTE: u8 = 11;
const FILE: u8 = 12;
const OPCODE: u8 = 0x0f;

const SLOT: u8 = 0x10;
const POOLED: u8 = 0x20;
const SYNCHRONOUS: u8 = 0x40;
const BUFFERED: u8 = 0x80;
/// In the head of a collective.
const HAS_COMMUNICATOR: u8 = 0x40;
/// In the head of an access to a file.
const IS_LOCAL: u8 = 0x40;

/// No operation has more code than this.
const LONGEST_OP: usize = 96;
/// So many different lists of a rank are remembered, and stored only once.
const KNOWN_LISTS: usize = 100_000;

/// A rank's program. The default is the empty one, which stands for the ranks of other processes.
#[derive(Debug, Default)]
pub(crate) struct Program {
    /// It is empty if the code is in a scratch file.
    code: Box<[u8]>,
    details: Option<Box<Details>>,
}

/// What few operations need, kept apart so that the table of all ranks stays small.
#[derive(Debug)]
struct Details {
    code: Code,
    lists: Array<u64>,
    /// For each operation, how many lines after the previous operation it stands.
    line_steps: Tape,
    slots: u32,
    file: u32,
    first_line: u64,
}

#[derive(Debug)]
enum Code {
    Held {
        _claim: Claim,
    },
    /// A rank runs on one worker at a time, so nobody waits for its window. A program of several ranks is [held](Program::hold).
    Spilled(Box<(Tape, Mutex<Window>)>),
}

impl Program {
    #[inline]
    pub fn op(&self, cursor: u64) -> Option<(Op<'_>, u64)> {
        let (mut code, copy) = (Reader::new(&self.code, cursor as usize), &mut None);
        let mut base = 0;
        if code.is_empty() {
            (code, base) = (Reader::new(self.copy_spilled(cursor, copy)?, 0), cursor);
        }
        let head = code.byte();
        let op = match head & OPCODE {
            COMPUTE => Op::Compute(code.float()),
            SLEEP => Op::Sleep(code.float()),
            SEND => Op::Send {
                request: read_request(head, &mut code),
                to: code.u32(),
                tag: code.u32(),
                bytes: code.u64(),
                mode: match head & (SYNCHRONOUS | BUFFERED) {
                    0 => SendMode::Standard,
                    SYNCHRONOUS => SendMode::Synchronous,
                    _ => SendMode::Buffered,
                },
            },
            RECV => Op::Recv {
                request: read_request(head, &mut code),
                pattern: read_pattern(&mut code),
                capacity: code.u64().wrapping_sub(1),
            },
            PROBE => Op::Probe(read_pattern(&mut code)),
            WAIT => Op::Wait(code.u32()),
            TEST => Op::Test(code.u32()),
            WAIT_ALL => Op::WaitAll,
            WAIT_ANY => Op::WaitAny,
            TEST_ALL => Op::TestAll,
            COLLECTIVE => return Some(self.collective(head, code.rest(), base + code.position() as u64)),
            _ => return Some(self.access(head, code.rest(), base + code.position() as u64)),
        };
        Some((op, base + code.position() as u64))
    }

    fn spilled(&self) -> Option<&(Tape, Mutex<Window>)> {
        if let Code::Spilled(spilled) = &self.details.as_ref()?.code { Some(spilled) } else { None }
    }

    /// Brings the code into memory, whatever the budget. Readers at different places would move its window at every turn.
    pub fn hold(&mut self) {
        let Some((tape, _)) = self.spilled() else { return };
        self.code = tape.view(0, tape.len() as usize, &mut Window::of(0)).into();
        self.details.iter_mut().for_each(|details| details.code = Code::Held { _claim: Claim::default() });
    }

    /// The code of the operation at `cursor`, if there is one in a scratch file.
    #[cold]
    #[inline(never)]
    fn copy_spilled<'c>(&self, cursor: u64, copy: &'c mut Option<[u8; LONGEST_OP]>) -> Option<&'c [u8]> {
        let (tape, window) = self.spilled()?;
        let mut window = window.lock();
        let code = tape.view(cursor, LONGEST_OP, &mut window);
        let padded = || std::array::from_fn(|index| code.get(index).copied().unwrap_or(0));
        (!code.is_empty()).then(|| &copy.insert(code.first_chunk().copied().unwrap_or_else(padded))[..])
    }

    fn collective(&self, head: u8, rest: &[u8], at: u64) -> (Op<'_>, u64) {
        let mut code = Reader::new(rest, 0);
        let request = read_request(head, &mut code);
        let collective = Collective {
            kind: CollectiveKind::ALL[usize::from(code.byte())],
            root: code.u32(),
            send: self.sizes(&mut code),
            recv: self.sizes(&mut code),
            element: code.u32(),
            flops: code.float(),
            on: match head & HAS_COMMUNICATOR {
                0 => Communicator::default(),
                _ => Communicator { group: code.u32(), member: code.u32(), serial: code.u32() },
            },
        };
        (Op::Collective(collective, request), at + code.position() as u64)
    }

    /// An access to a window or to a file.
    #[inline(never)]
    fn access(&self, head: u8, rest: &[u8], at: u64) -> (Op<'_>, u64) {
        let mut code = Reader::new(rest, 0);
        let (request, kind) = (read_request(head, &mut code), usize::from(code.byte()));
        let op = if head & OPCODE == REMOTE {
            let (target, window, out, back) = (code.u32(), code.u32(), code.u64(), code.u64());
            Op::Remote(Remote { kind: RemoteKind::ALL[kind], target, window, out, back }, request)
        } else {
            let (file, offset, bytes, is_local) = (code.u64(), code.u64(), code.u64(), head & IS_LOCAL != 0);
            Op::File(FileAccess { kind: FileAccessKind::VARIANTS[kind], file, offset, bytes, is_local }, request)
        };
        (op, at + code.position() as u64)
    }

    fn sizes(&self, code: &mut Reader) -> Sizes<'_> {
        match (code.u64() as usize, code.u64(), &self.details) {
            (length @ 1.., start, Some(details)) => Sizes::ByRank(&details.lists[start as usize..][..length]),
            (_, bytes, _) => Sizes::Same(bytes),
        }
    }

    pub fn end(&self) -> u64 {
        self.spilled().map_or(self.code.len() as u64, |(tape, _)| tape.len())
    }

    pub fn slots(&self) -> u32 {
        self.details.as_ref().map_or(0, |details| details.slots)
    }

    /// The file and the rank's first line. `None` if not loaded.
    pub fn start(&self) -> Option<(u32, u64)> {
        self.details.as_ref().map(|details| (details.file, details.first_line))
    }

    /// Each operation with its cursor.
    pub fn ops(&self) -> impl Iterator<Item = (Op<'_>, u64)> {
        with_cursors(|cursor| self.op(cursor))
    }

    /// Each operation with its line.
    pub fn lines(&self) -> impl Iterator<Item = (Op<'_>, u64)> {
        self.ops().map(|(op, _)| op).zip(self.line_numbers())
    }

    /// The cursor and the line of each operation.
    pub fn cursors(&self) -> impl Iterator<Item = (u64, u64)> {
        self.ops().map(|(_, cursor)| cursor).zip(self.line_numbers())
    }

    fn line_numbers(&self) -> impl Iterator<Item = u64> {
        let (mut line, mut at, mut window) = (self.start().map_or(0, |(_, line)| line), 0, Window::wide());
        std::iter::from_fn(move || {
            let mut step = Reader::new(self.details.as_ref()?.line_steps.view(at, LONGEST_OP, &mut window), 0);
            line += step.u64();
            at += step.position() as u64;
            Some(line)
        })
    }

    /// The file and line of the operation at `cursor`, or of the last one. `None` if not loaded.
    pub fn origin(&self, cursor: u64) -> Option<(u32, u64)> {
        let (file, first_line) = self.start()?;
        let found = self.cursors().take_while(|&(start, _)| start <= cursor).last();
        Some((file, found.map_or(first_line, |(_, line)| line)))
    }
}

#[inline(always)]
fn read_request(head: u8, code: &mut Reader) -> Request {
    match head & (SLOT | POOLED) {
        0 => Request::Blocking,
        SLOT => Request::Slot(code.u32()),
        _ => Request::Pooled,
    }
}

#[inline(always)]
fn read_pattern(code: &mut Reader) -> Pattern {
    Pattern { from: code.u32().checked_sub(1), tag: code.u32().checked_sub(1) }
}

/// Writes programs, one after another, in the same buffers.
#[derive(Default)]
pub(crate) struct Writer {
    code: Tape,
    line_steps: Tape,
    lists: Array<u64>,
    /// Where the list with this hash starts: applications pass the same counts at every step.
    list_starts: FxHashMap<u64, usize>,
    first_line: u64,
    line: u64,
}

impl Writer {
    /// Starts the program of a rank whose first line is this one.
    pub fn start(&mut self, first_line: u64) {
        self.code.clear();
        self.line_steps.clear();
        self.lists.clear();
        self.list_starts.clear();
        (self.first_line, self.line) = (first_line, first_line);
    }

    /// Appends an operation. Lines never decrease.
    #[inline(always)]
    pub fn push(&mut self, op: Op, line: u64) {
        if self.code.is_due() {
            self.relieve();
        }
        put(&mut self.line_steps.tail, line - self.line);
        self.line = line;
        match op {
            Op::Compute(flops) => self.amount(COMPUTE, flops),
            Op::Sleep(seconds) => self.amount(SLEEP, seconds),
            Op::Send { to, tag, bytes, mode, request } => {
                let mode = match mode {
                    SendMode::Standard => 0,
                    SendMode::Synchronous => SYNCHRONOUS,
                    SendMode::Buffered => BUFFERED,
                };
                self.head(SEND | mode, request);
                put(&mut self.code.tail, to);
                put(&mut self.code.tail, tag);
                put(&mut self.code.tail, bytes);
            }
            Op::Recv { pattern, capacity, request } => {
                self.head(RECV, request);
                self.pattern(pattern);
                put(&mut self.code.tail, capacity.wrapping_add(1));
            }
            Op::Probe(pattern) => {
                self.code.tail.push(PROBE);
                self.pattern(pattern);
            }
            Op::Wait(slot) => self.head(WAIT, Request::Slot(slot)),
            Op::Test(slot) => self.head(TEST, Request::Slot(slot)),
            Op::WaitAll => self.code.tail.push(WAIT_ALL),
            Op::WaitAny => self.code.tail.push(WAIT_ANY),
            Op::TestAll => self.code.tail.push(TEST_ALL),
            Op::Collective(collective, request) => {
                let has_communicator = collective.on != Communicator::default();
                self.head(if has_communicator { COLLECTIVE | HAS_COMMUNICATOR } else { COLLECTIVE }, request);
                self.code.tail.push(collective.kind as u8);
                put(&mut self.code.tail, collective.root);
                self.sizes(collective.send);
                self.sizes(collective.recv);
                put(&mut self.code.tail, collective.element);
                put_float(&mut self.code.tail, collective.flops);
                if has_communicator {
                    let Communicator { group, member, serial } = collective.on;
                    [group, member, serial].into_iter().for_each(|field| put(&mut self.code.tail, field));
                }
            }
            Op::Remote(Remote { kind, target, window, out, back }, request) => {
                self.access(REMOTE, request, kind.code(), &[target.into(), window.into(), out, back])
            }
            Op::File(FileAccess { kind, file, offset, bytes, is_local }, request) => {
                self.access(if is_local { FILE | IS_LOCAL } else { FILE }, request, kind as u8, &[file, offset, bytes])
            }
            Op::Training(_) => unreachable!("no trace has such an operation"),
        }
    }

    #[cold]
    fn relieve(&mut self) {
        [&mut self.code, &mut self.line_steps].into_iter().for_each(|tape| tape.relieve(1));
    }

    pub fn finish(&mut self, file: u32, slots: u32) -> Program {
        [&mut self.code, &mut self.line_steps].into_iter().for_each(Tape::settle);
        let (held, code) = match self.code.take().into_held() {
            Ok((held, _claim)) => (held, Code::Held { _claim }),
            Err(tape) => (Box::default(), Code::Spilled(Box::new((tape, Mutex::new(Window::of(SMALL)))))),
        };
        Program {
            code: held,
            details: Some(Box::new(Details {
                code,
                lists: self.lists.take(),
                line_steps: self.line_steps.take(),
                slots,
                file,
                first_line: self.first_line,
            })),
        }
    }

    #[inline(always)]
    fn head(&mut self, head: u8, request: Request) {
        match request {
            Request::Blocking => self.code.tail.push(head),
            Request::Pooled => self.code.tail.push(head | POOLED),
            Request::Slot(slot) => {
                self.code.tail.push(head | SLOT);
                put(&mut self.code.tail, slot);
            }
        }
    }

    fn access(&mut self, head: u8, request: Request, kind: u8, fields: &[u64]) {
        self.head(head, request);
        self.code.tail.push(kind);
        fields.iter().for_each(|&field| put(&mut self.code.tail, field));
    }

    #[inline(always)]
    fn amount(&mut self, opcode: u8, amount: f64) {
        self.code.tail.push(opcode);
        put_float(&mut self.code.tail, amount);
    }

    #[inline(always)]
    fn pattern(&mut self, pattern: Pattern) {
        for field in [pattern.from, pattern.tag] {
            put(&mut self.code.tail, field.map_or(0, |value| value + 1));
        }
    }

    /// Writes a list's length and start, or 0 and the one size.
    fn sizes(&mut self, sizes: Sizes) {
        let (length, value) = match sizes {
            Sizes::Same(bytes) => (0, bytes),
            Sizes::ByRank(list) => (list.len() as u64, self.intern(list) as u64),
        };
        put(&mut self.code.tail, length);
        put(&mut self.code.tail, value);
    }

    fn intern(&mut self, list: &[u64]) -> usize {
        let (end, hash) = (self.lists.len(), FxBuildHasher.hash_one(list));
        if let Some(&start) = self.list_starts.get(&hash).filter(|&&start| self.lists[start..].starts_with(list)) {
            return start;
        }
        if self.list_starts.len() < KNOWN_LISTS {
            self.list_starts.insert(hash, end);
        }
        self.lists.extend_from_slice(list);
        end
    }
}
