//! GOAL, the text in which LogGOPSim, Schedgen and ATLAHS write schedules.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::reading::{Files, Read};
use super::{GraphBuilder, TaskGraph};
use crate::error::{Cause, cause, require};
use crate::limits::MAX_RANKS;
use crate::text::blocks::{Blocks, NOT_TEXT, cannot_read_on};
use crate::text::compression::{Text, open_regular};
use crate::{Error, MAX_TAG, Pattern, SendMode};

/// Of a message, in bytes.
const MAX_BYTES: u64 = (1 << 40) - 1;
/// In nanoseconds: eleven days.
const MAX_CALC: u64 = 1_000_000_000_000_000;
/// Every rank keeps a clock for each.
const MAX_CPU: u64 = 4095;
const UNDEFINED: u32 = u32::MAX;

/// Whether a file that starts with `text` is GOAL.
pub(super) fn starts_like_goal(text: &[u8]) -> bool {
    let mut scanner = Scanner { rest: text, line: 0, is_in_comment: false };
    scanner.skip_to_statement() && scanner.word() == b"num_ranks"
}

/// What is not inlined takes a copy, so that the loop over the statements can keep this in registers.
#[derive(Clone, Copy)]
struct Scanner<'t> {
    rest: &'t [u8],
    line: u64,
    /// Whether a `/*` is still open where the text ends.
    is_in_comment: bool,
}

const IS_OF_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 256 {
        table[byte] = (byte as u8).is_ascii_alphanumeric() || matches!(byte as u8, b'_' | b'-' | b'.');
        byte += 1;
    }
    table
};

/// The value and the length of the number that starts `bytes`, if it has 1 to 7 digits. Most of a schedule is such
/// numbers, so all their digits are taken at once.
#[inline(always)]
fn short_number(bytes: [u8; 8]) -> Option<(u64, usize)> {
    const EACH: u64 = u64::MAX / 0xff;
    let values = u64::from_le_bytes(bytes) ^ (EACH * 0x30);
    // The top bit of each byte above 9. A carry only reaches the bytes after the first of those.
    let others = (values | values.wrapping_add(EACH * 0x76)) & (EACH * 0x80);
    let length @ 1..8 = others.trailing_zeros() as usize / 8 else { return None };
    let pairs = ((values << (64 - 8 * length)).wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32, length))
}

/// The numbers of the labels in a `line` like `l7 requires l4`, and its length with the newline. Most lines are such,
/// and a window of a fixed size spares them all checks of bounds.
#[inline(always)]
fn plain_dependency(line: &[u8; 32]) -> Option<([u64; 2], usize)> {
    const VERB: &[u8] = b" requires l";
    let number = |at: usize| short_number(*line[at..].first_chunk()?).filter(|_| line[at] != b'0');
    let (task, length) = number(1).filter(|&(_, length)| line[0] == b'l' && line[1 + length..].starts_with(VERB))?;
    let start = 1 + length + VERB.len();
    let (other, length) = number(start)?;
    (line[start + length] == b'\n').then_some(([task, other], start + length + 1))
}

/// `text` is all from where something else was `expected`.
#[cold]
fn unexpected(text: &[u8], expected: impl std::fmt::Display) -> Cause {
    match text.split(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii() {
        [] => cause!("expected {expected}, but the line ends"),
        line if line.contains(&0) => NOT_TEXT.into(),
        line => cause!("expected {expected}, found `{:.40}`", String::from_utf8_lossy(line)),
    }
}

impl<'t> Scanner<'t> {
    #[inline(always)]
    fn peek(&self) -> u8 {
        self.rest.first().copied().unwrap_or(b'\n')
    }

    #[inline(always)]
    fn skip(&mut self, count: usize) {
        self.rest = &self.rest[count..];
    }

    /// What has been passed over since `start` was the rest.
    #[inline(always)]
    fn since(&self, start: &'t [u8]) -> &'t [u8] {
        &start[..start.len() - self.rest.len()]
    }

    #[inline(always)]
    fn skip_blanks(&mut self) {
        while let [b' ' | b'\t' | b'\r', rest @ ..] = self.rest {
            self.rest = rest;
        }
    }

    /// Passes over space and comments. Gives whether any text is left.
    #[inline(always)]
    fn skip_to_statement(&mut self) -> bool {
        self.line += u64::from(self.takes(b"\n"));
        if self.peek() == b'l' && !self.is_in_comment {
            return true;
        }
        loop {
            match self.rest {
                [] => return false,
                [b'\n', ..] => self.line += 1,
                [b'*', b'/', ..] if self.is_in_comment => (self.rest, self.is_in_comment) = (&self.rest[1..], false),
                _ if self.is_in_comment => {}
                [b' ' | b'\t' | b'\r', ..] => {}
                [b'/', b'*', ..] => (self.rest, self.is_in_comment) = (&self.rest[1..], true),
                [b'/', b'/', ..] => self.skip(memchr::memchr(b'\n', self.rest).unwrap_or(self.rest.len()) - 1),
                _ => return true,
            }
            self.skip(1);
        }
    }

    /// Empty if the line has no further word here.
    #[inline(always)]
    fn word(&mut self) -> &'t [u8] {
        self.skip_blanks();
        let start = self.rest;
        self.skip(start.iter().take_while(|&&byte| IS_OF_WORD[usize::from(byte)]).count());
        self.since(start)
    }

    /// Passes over `text` if it comes next.
    #[inline(always)]
    fn takes<const N: usize>(&mut self, text: &[u8; N]) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// The digits that come next, of which there must be 1 to 18.
    #[inline(always)]
    fn digits(&mut self) -> Option<u64> {
        if let Some((value, length)) = self.rest.first_chunk().and_then(|&bytes| short_number(bytes)) {
            self.skip(length);
            return Some(value);
        }
        let (start, mut value) = (self.rest, 0u64);
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest {
            (value, self.rest) = (value.wrapping_mul(10).wrapping_add((digit - b'0').into()), rest);
        }
        (1..=18).contains(&self.since(start).len()).then_some(value)
    }

    /// A whole number up to `most`, with the `unit` if it has one.
    #[inline(always)]
    fn number(&mut self, what: &str, most: u64, unit: Option<u8>) -> Result<u64, Cause> {
        self.skip_blanks();
        let (start, value) = (self.rest, self.digits());
        _ = unit.is_some_and(|unit| self.takes(&[unit]));
        match value {
            Some(value) if value <= most && !IS_OF_WORD[usize::from(self.peek())] => Ok(value),
            _ => Err(unexpected(start, format_args!("{what} from 0 to {most}"))),
        }
    }

    /// Likewise, or -1 for any.
    #[inline(always)]
    fn number_or_any(&mut self, what: &str, most: u32, may_be_any: bool) -> Result<Option<u32>, Cause> {
        self.skip_blanks();
        if may_be_any && self.takes(b"-1") { Ok(None) } else { Ok(Some(self.number(what, most.into(), None)? as u32)) }
    }

    #[inline(always)]
    fn label(&mut self) -> Label<'t> {
        self.skip_blanks();
        let start = self.rest;
        let number = if self.takes(b"l") && self.peek() != b'0' { self.digits() } else { None };
        let is_whole = !IS_OF_WORD[usize::from(self.peek())];
        if !is_whole {
            self.word();
        }
        Label { text: self.since(start), number: number.filter(|_| is_whole).unwrap_or(u64::MAX) as usize }
    }
}

/// Nearly all labels are `l` and a number, and are looked up by that.
#[derive(Clone, Copy)]
struct Label<'t> {
    text: &'t [u8],
    number: usize,
}

#[derive(Default)]
struct Reader {
    /// Empty before `num_ranks`.
    graphs: Vec<Option<TaskGraph>>,
    /// The rank whose block is being read, and whether its brace has come.
    open: Option<(u32, bool)>,
    builder: GraphBuilder,
    numbered: Vec<u32>,
    named: FxHashMap<Box<[u8]>, u32>,
}

impl Reader {
    #[inline(always)]
    fn find(&self, label: Label) -> Option<u32> {
        match self.numbered.get(label.number) {
            Some(&task) if task != UNDEFINED => Some(task),
            _ if self.named.is_empty() => None,
            _ => self.named.get(label.text).copied(),
        }
    }

    #[inline(always)]
    fn task_of(&self, label: Label) -> Result<u32, Cause> {
        self.find(label)
            .ok_or_else(|| cause!("no task above has the label `{:.40}`", String::from_utf8_lossy(label.text)))
    }

    #[inline(always)]
    fn define(&mut self, label: Label, task: u32) -> Result<(), Cause> {
        if self.find(label).is_some() {
            return Err(cause!("this rank has the label `{:.40}` already", String::from_utf8_lossy(label.text)));
        } else if label.number > 4 * task as usize + 1024 {
            self.named.insert(label.text.into(), task);
            return Ok(());
        } else if label.number >= self.numbered.len() {
            self.numbered.resize(2 * label.number, UNDEFINED);
        }
        self.numbered[label.number] = task;
        Ok(())
    }

    #[inline(always)]
    fn statement(&mut self, scanner: &mut Scanner) -> Result<(), Cause> {
        let Some((rank, true)) = self.open else { return self.frame(*scanner).map(|after| *scanner = after) };
        if self.plain_dependencies(scanner) {
            return Ok(());
        }
        let (start, first) = (scanner.rest, scanner.label());
        scanner.skip_blanks();
        if first.text.is_empty() {
            return match scanner.takes(b"}") {
                true => self.close(rank).inspect_err(|&(line, _)| scanner.line = line.into()).map_err(|error| error.1),
                false => Err(unexpected(start, "a task, a dependency or `}`")),
            };
        }
        let has_label = scanner.takes(b":");
        if has_label || matches!(first.text, b"send" | b"recv" | b"calc") {
            let task = self.task(if has_label { scanner.word() } else { first.text }, scanner)?;
            return if has_label { self.define(first, task) } else { Ok(()) };
        }
        match scanner.word() {
            b"requires" => self.dependency(first, scanner, false),
            b"irequires" => self.dependency(first, scanner, true),
            _ => Err(unexpected(start, "a task, a dependency or `}`")),
        }
    }

    /// Reads all [plain](plain_dependency) lines that come next and name known tasks. Gives whether there were any.
    #[inline(always)]
    fn plain_dependencies(&mut self, scanner: &mut Scanner) -> bool {
        let (first, known) = (scanner.line, |number| self.numbered.get(number as usize).filter(|&&it| it != UNDEFINED));
        while let Some((labels, length)) = scanner.rest.first_chunk().and_then(plain_dependency)
            && let [Some(&task), Some(&other)] = labels.map(known)
        {
            self.builder.require(task, other, false);
            (scanner.rest, scanner.line) = (&scanner.rest[length..], scanner.line + 1);
        }
        scanner.line > first
    }

    #[inline(always)]
    fn dependency(&mut self, task: Label, scanner: &mut Scanner, on_start: bool) -> Result<(), Cause> {
        let (task, other) = (self.task_of(task)?, self.task_of(scanner.label())?);
        self.builder.require(task, other, on_start);
        Ok(())
    }

    #[inline(always)]
    fn task(&mut self, verb: &[u8], scanner: &mut Scanner) -> Result<u32, Cause> {
        let (is_send, is_recv) = (verb == b"send", verb == b"recv");
        let (mut peer, mut tag) = (None, Some(0));
        let amount = if is_send || is_recv {
            let bytes = scanner.number("a size in bytes", MAX_BYTES, Some(b'b'))?;
            let (start, expected) = (scanner.rest, if is_send { "to" } else { "from" });
            let is_plain = if is_send { scanner.takes(b" to ") } else { scanner.takes(b" from ") };
            if !is_plain && scanner.word() != expected.as_bytes() {
                return Err(unexpected(start, format_args!("`{expected}`")));
            }
            peer = scanner.number_or_any("a rank", self.graphs.len() as u32 - 1, is_recv)?;
            bytes
        } else if verb == b"calc" {
            scanner.number("whole nanoseconds", MAX_CALC, None)?
        } else {
            let verb = String::from_utf8_lossy(verb);
            let is_portals = ["put", "get", "append", "tput", "tget", "tappend", "test", "gem"].contains(&&*verb);
            let note = if is_portals { ", which belongs to the Portals model of LogGOPSim2" } else { "" };
            return Err(cause!("expected `send`, `recv` or `calc`, found `{verb:.40}`{note}"));
        };
        let builder = &mut self.builder;
        (builder.origin, builder.stream, builder.port) = (scanner.line.min(u32::MAX.into()) as u32, 0, 0);
        while scanner.peek() != b'\n' {
            let start = scanner.rest;
            match if scanner.takes(b" tag ") { b"tag" } else { scanner.word() } {
                b"" => break,
                b"tag" if is_send || is_recv => tag = scanner.number_or_any("a tag", MAX_TAG, is_recv)?,
                b"cpu" => builder.stream = scanner.number("a processor", MAX_CPU, None)? as u16,
                b"nic" => builder.port = scanner.number("a port", u8::MAX.into(), None)? as u8,
                _ => return Err(unexpected(start, "`tag`, `cpu`, `nic` or the line's end")),
            }
        }
        Ok(match peer.zip(tag) {
            Some((to, tag)) if is_send => builder.send(to, tag, amount, SendMode::Standard),
            _ if is_recv => builder.receive(Pattern { from: peer, tag }),
            _ => builder.compute(amount as f64),
        })
    }

    /// Reads a statement outside the blocks of the ranks, and gives the scanner after it.
    #[inline(never)]
    fn frame<'t>(&mut self, mut scanner: Scanner<'t>) -> Result<Scanner<'t>, Cause> {
        let start = scanner.rest;
        match (self.open, self.graphs.len() as u64, scanner.word()) {
            (Some((rank, _)), _, b"") if scanner.takes(b"{") => self.open = Some((rank, true)),
            (Some(_), ..) => return Err(unexpected(start, "`{`")),
            (None, 0, b"num_ranks") => {
                self.graphs.resize_with(scanner.number("the ranks", MAX_RANKS.into(), None)? as usize, || None);
                require(!self.graphs.is_empty(), "a schedule needs at least one rank")?;
            }
            (None, 0, _) => return Err(unexpected(start, "`num_ranks`")),
            (None, ranks, b"rank") => {
                let rank = scanner.number("a rank", ranks - 1, None)?;
                require(self.graphs[rank as usize].is_none(), format_args!("rank {rank} has a block already"))?;
                self.open = Some((rank as u32, false));
            }
            _ => return Err(unexpected(start, "`rank`")),
        }
        Ok(scanner)
    }

    /// An error has the line of a task.
    #[inline(never)]
    fn close(&mut self, rank: u32) -> Result<(), (u32, Cause)> {
        self.numbered.clear();
        (self.open, self.named) = (None, FxHashMap::default());
        self.graphs[rank as usize] = Some(self.builder.finish(0)?);
        Ok(())
    }
}

#[inline(never)]
pub(super) fn read(path: &Path) -> Result<Read, Error> {
    let name = path.display();
    let text = open_regular(path)
        .and_then(Text::of)
        .map_err(|error| Error::in_file(&name, format_args!("cannot read: {error}")))?;
    let (mut blocks, mut buffer, mut reader) = (Blocks::new(text.reader, true), Vec::new(), Reader::default());
    let (mut line, mut is_in_comment) = (1, false);
    while let Some(text) = blocks.next(&mut buffer).map_err(|error| Error::at(&name, line, cannot_read_on(error)))? {
        let mut scanner = Scanner { rest: text, line, is_in_comment };
        while scanner.skip_to_statement() {
            if let Err(cause) = reader.statement(&mut scanner) {
                return Err(Error::at(&name, scanner.line, cause));
            }
        }
        (line, is_in_comment) = (scanner.line, scanner.is_in_comment);
    }
    let cause = match (reader.open, reader.graphs.iter().position(Option::is_none)) {
        (Some((rank, _)), _) => cause!("the block of rank {rank} has no `}}`; was the file cut short?"),
        (_, Some(rank)) => cause!("rank {rank} of {} has no block; was the file cut short?", reader.graphs.len()),
        _ if reader.graphs.is_empty() => "it has no `num_ranks`".into(),
        _ => {
            // A message takes the processor and the port that its send names at its receiver too.
            let mut graphs = Vec::from_iter(reader.graphs.into_iter().flatten());
            let most = graphs.iter().fold((0, 0), |most, graph| (graph.streams.max(most.0), graph.ports.max(most.1)));
            graphs.iter_mut().for_each(|graph| (graph.streams, graph.ports) = most);
            return Ok(Read::new("goal", Files::one(path), graphs));
        }
    };
    Err(Error::in_file(name, cause))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_short_number_has_the_value_of_its_leading_digits() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let length = random.usize(..=8);
            let bytes = std::array::from_fn(|at| if at < length { random.u8(b'0'..=b'9') } else { random.u8(..) });
            let digits = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
            let value = str::from_utf8(&bytes[..digits]).unwrap().parse().ok().filter(|_| digits < 8);
            assert_eq!(super::short_number(bytes), value.map(|value| (value, digits)), "{bytes:?}");
        }
    }
}
