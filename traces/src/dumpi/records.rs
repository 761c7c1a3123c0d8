//! Decodes the file of a rank. It is big-endian, and ends with an index of the offsets of its parts.

use std::ops::Index;

use super::signatures::SIGNATURES;
use crate::error::{Cause, cause, require};

pub const MAGIC: [u8; 8] = *b"\xff\xaa\xddDUMPI";
pub const TICKS_PER_SECOND: u64 = 1_000_000_000;
/// Earlier versions stored some calls wrongly, or had no sizes of datatypes.
const OLDEST: [u8; 3] = [0, 6, 9];
const END_OF_STREAM: i64 = 285;
/// The footer has two counts for each of so many functions: of their calls, and of those that have no record.
const COUNTED: usize = 283;
const STATUS_BYTES: usize = 14;
/// Those of `MPI_Comm_spawn_multiple`.
const MOST_FIELDS: usize = 11;

const HAS_STATUSES: i64 = 0b11;
const HAS_CPU_TIME: i64 = 1 << 2;
const HAS_WALL_TIME: i64 = 1 << 3;
const HAS_THREAD: i64 = 1 << 6;
const HAS_COUNTERS: i64 = 1 << 7;

/// A number, or a list and its length.
#[derive(Clone, Copy, Default)]
pub struct Field<'a> {
    number: i64,
    items: &'a [u8],
}

#[derive(Clone, Copy)]
pub struct Status {
    pub source: i64,
    pub tag: i64,
    pub is_cancelled: bool,
}

/// Only those of four bytes have a sign.
fn number(bytes: &[u8]) -> i64 {
    let value = bytes.iter().fold(0, |value, &byte| value << 8 | i64::from(byte));
    if bytes.len() == 4 { (value as i32).into() } else { value }
}

pub struct Record<'a> {
    /// Without `MPI_`.
    pub name: &'static str,
    pub thread: u32,
    /// When the call started and ended: by the wall clock if the record has that, and otherwise by CPU time.
    pub times: Option<[u64; 2]>,
    fields: [Field<'a>; MOST_FIELDS],
}

impl Index<usize> for Record<'_> {
    type Output = i64;

    fn index(&self, field: usize) -> &i64 {
        &self.fields[field].number
    }
}

impl<'a> Record<'a> {
    /// The numbers of a list. In a list of lists, each starts with its length.
    pub fn list(&self, field: usize) -> impl Iterator<Item = i64> + use<'a> {
        self.fields[field].items.chunks_exact(4).map(number)
    }

    pub fn handles(&self, field: usize) -> impl Iterator<Item = i64> + use<'a> {
        self.fields[field].items.chunks_exact(2).map(number)
    }

    /// `None` if the program or the tracer ignored it.
    pub fn status(&self, field: usize, index: usize) -> Option<Status> {
        let status = self.fields[field].items.chunks_exact(STATUS_BYTES).nth(index)?;
        Some(Status { source: number(&status[4..8]), is_cancelled: status[8] != 0, tag: number(&status[10..]) })
    }
}

struct Bytes<'a>(&'a [u8]);

impl<'a> Bytes<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    fn number(&mut self, length: usize) -> Option<i64> {
        self.take(length).map(number)
    }

    /// A field by its letter in a signature.
    fn field(&mut self, letter: u8) -> Option<Field<'a>> {
        let width = |letter| match letter {
            b'b' => 1,
            b'h' => 2,
            b'q' => 8,
            b's' => STATUS_BYTES,
            _ => 4,
        };
        if letter.is_ascii_lowercase() {
            return Some(Field { number: self.number(width(letter))?, items: &[] });
        }
        let (length, start) = (self.number(4)?.max(0), self.0);
        match letter {
            b'C' => (0..length).try_for_each(|_| self.field(b'B').map(drop))?,
            b'D' => (0..length).try_for_each(|_| self.field(b'C').map(drop))?,
            b'J' => (0..length).try_for_each(|_| self.field(b'I').map(drop))?,
            _ => drop(self.take(length as usize * width(letter.to_ascii_lowercase()))?),
        }
        Some(Field { number: length, items: &start[..start.len() - self.0.len()] })
    }
}

pub struct Records<'a> {
    rest: Bytes<'a>,
    /// How many have been started.
    pub count: u64,
    /// The size that each handle of a datatype had when it was first used.
    pub type_sizes: Vec<i64>,
    /// Whether the tracer has left out calls of point-to-point or collective communication.
    pub has_gaps: bool,
    /// The seconds of the last time. A record has only their low 16 bits.
    seconds: Option<u64>,
}

impl<'a> Records<'a> {
    pub fn of(data: &'a [u8]) -> Result<Self, Cause> {
        require(data.starts_with(&MAGIC) || MAGIC.starts_with(data), "this is not a DUMPI file")?;
        let index = data.last_chunk::<64>().filter(|index| index.starts_with(&MAGIC));
        let index = index.ok_or("the file is cut short, as when a run is killed: it lacks the index at its end")?;
        let offset = |part: usize| number(&index[8 * part..][..8]) as usize;
        let (sizes, header, body, footer) = (offset(1), offset(4), offset(5), offset(6));
        let parts = || {
            let version = data.get(header..)?.first_chunk::<3>()?;
            let type_sizes = Bytes(data.get(sizes..)?).field(b'I').filter(|_| sizes > 0).unwrap_or_default();
            let counts = data.get(footer..)?.strip_prefix(b"\0\0\0\0\xf0\x07\xfe\xe7")?.get(4 * COUNTED..8 * COUNTED);
            // The stream starts with the bases of its two clocks.
            Some((version, type_sizes.items, counts?, data.get(body.checked_add(8)?..header.min(footer))?))
        };
        let (version, type_sizes, ignored, stream) = parts().ok_or("the index at the end of the file is damaged")?;
        require(*version >= OLDEST, "the file is of a DUMPI before 0.6.9, which left out what a replay needs")?;
        let mut ignored = ignored.chunks(4).map(number).enumerate();
        let has_gaps =
            ignored.any(|(function, calls)| calls > 0 && matches!(function, 0 | 1 | 3..=5 | 8..=34 | 52..=67));
        let type_sizes = type_sizes.chunks(4).map(number).collect();
        Ok(Records { rest: Bytes(stream), count: 0, type_sizes, has_gaps, seconds: None })
    }

    pub fn next(&mut self) -> Result<Option<Record<'a>>, Cause> {
        let Some(function) = self.rest.number(2).filter(|&function| function != END_OF_STREAM) else { return Ok(None) };
        self.count += 1;
        let signature = SIGNATURES.get(function as usize).copied().flatten();
        let (name, letters) =
            signature.ok_or_else(|| cause!("the file is damaged: there is no function {function}"))?;
        self.record(name, letters).map(Some).ok_or_else(|| cause!("the file is damaged in a record of MPI_{name}"))
    }

    fn record(&mut self, name: &'static str, letters: &str) -> Option<Record<'a>> {
        let mask = self.rest.number(1)?;
        let mut part = |flag, length| self.rest.take(if mask & flag == 0 { 0 } else { length });
        let (thread, cpu, wall) = (part(HAS_THREAD, 2)?, part(HAS_CPU_TIME, 12)?, part(HAS_WALL_TIME, 12)?);
        let counters = number(part(HAS_COUNTERS, 1)?);
        self.rest.take(16 * counters as usize)?;
        let times = match [wall, cpu].into_iter().find(|times| !times.is_empty()) {
            Some(times) => Some([self.time(&times[..6])?, self.time(&times[6..])?]),
            None => None,
        };
        let mut record = Record { name, thread: number(thread) as u32, times, fields: Default::default() };
        let (mut letters, mut me, mut root) = (letters.bytes(), 0, 0);
        for field in &mut record.fields {
            let Some(first) = letters.next() else { break };
            let letter = if first == b'?' { letters.next()? } else { first };
            if (first != b'?' || me == root) && (letter != b'S' || mask & HAS_STATUSES != 0) {
                *field = self.rest.field(letter)?;
            }
            match letter {
                b'm' => me = field.number,
                b'r' => root = field.number,
                _ => {}
            }
        }
        Some(record)
    }

    /// The time nearest to the last that has these low bits. The first is put late enough for any to precede it.
    fn time(&mut self, bytes: &[u8]) -> Option<u64> {
        let (low, last) = (number(&bytes[..2]) as u16, self.seconds.unwrap_or(1 << 20));
        let seconds = *self.seconds.insert(last.checked_add_signed((low.wrapping_sub(last as u16) as i16).into())?);
        // A clock that is summed from two parts may have up to two seconds here.
        let nanoseconds = u64::try_from(number(&bytes[2..])).ok().filter(|&part| part < 2 * TICKS_PER_SECOND)?;
        seconds.checked_mul(TICKS_PER_SECOND)?.checked_add(nanoseconds)
    }
}
