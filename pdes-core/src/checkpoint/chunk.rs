//! LPs as bytes.

use std::io::{self, Write};
use std::ops::Range;

use crc32fast::Hasher;

use crate::idle_shard::IdleShard;
use crate::queue::{Entry, Origin};
use crate::shard::{Lp, Snapshot};
use crate::state::Memory;
use crate::time::{Key, Time};
use crate::{LpId, Model};

// States and arenas are stored as they are in memory.
const _: () = assert!(cfg!(target_endian = "little"));

/// An LP's events are encoded about this many bytes at a time.
const BUFFER_BYTES: usize = 64 << 10;

/// Counts the bytes that pass, and checks them.
pub struct Tally<W> {
    out: W,
    pub bytes: u64,
    hasher: Option<Hasher>,
}

impl<W: Write> Tally<W> {
    pub fn new(out: W, hasher: Option<Hasher>) -> Self {
        Tally { out, bytes: 0, hasher }
    }

    pub fn check(&self) -> Option<[u8; 4]> {
        self.hasher.clone().map(|hasher| hasher.finalize().to_le_bytes())
    }

    /// Appends the check.
    pub fn end(mut self) -> io::Result<()> {
        self.check().map_or(Ok(()), |check| self.out.write_all(&check))
    }
}

impl<W: Write> Write for Tally<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.out.write(bytes)?;
        self.bytes += count as u64;
        self.hasher.iter_mut().for_each(|hasher| hasher.update(&bytes[..count]));
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Its count of sent events, its timer, and the numbers of its arena's words and of its events.
type Head = (u64, Time, usize, usize);
/// Time, depth, origin and the event itself.
type Pending<E> = (Time, u32, Origin, Option<E>);

pub fn write<S: bytemuck::Pod, E: Copy + serde::Serialize>(
    lp: &Lp<S>,
    events: impl ExactSizeIterator<Item = Entry<E>>,
    out: &mut impl Write,
) -> io::Result<()> {
    let (Snapshot { sent, state, timer }, words) = (&lp.current, lp.memory.used_words());
    let head: Head = (*sent, *timer, words.len(), events.len());
    let mut bytes = postcard::to_extend(&head, Vec::with_capacity(64)).map_err(io::Error::other)?;
    for entry in events {
        let pending: Pending<E> = (entry.key.time, entry.key.depth(), entry.origin, entry.event);
        bytes = postcard::to_extend(&pending, bytes).map_err(io::Error::other)?;
        if bytes.len() >= BUFFER_BYTES {
            out.write_all(&bytes)?;
            bytes.clear();
        }
    }
    bytes.extend_from_slice(bytemuck::bytes_of(state));
    out.write_all(&bytes)?;
    out.write_all(bytemuck::cast_slice(words))
}

/// Adds the `wanted` among a chunk's LPs to `idle`. `None` if the bytes are not those of such LPs.
pub fn read<M: Model>(mut bytes: &[u8], ids: Range<LpId>, wanted: &Range<LpId>, idle: &mut IdleShard<M>) -> Option<()> {
    for id in ids {
        let head: Head;
        (head, bytes) = postcard::take_from_bytes(bytes).ok()?;
        let (sent, timer, words, events) = head;
        for _ in 0..events {
            let pending: Pending<M::Event>;
            (pending, bytes) = postcard::take_from_bytes(bytes).ok()?;
            let (time, depth, origin, event) = pending;
            if wanted.contains(&id) {
                idle.pending.extend(&[Entry { key: Key::new(time, depth, id), origin, event }]);
            }
        }
        let state = bytemuck::pod_read_unaligned(bytes.split_off(..size_of::<M::State>())?);
        let arena = bytes.split_off(..words.checked_mul(size_of::<u64>())?)?;
        if wanted.contains(&id) {
            let mut lp = Lp::new(Snapshot { sent, state, timer }, Memory::from_bytes(arena));
            lp.remind_anew(id, &mut idle.pending);
            idle.lps.push(lp);
        }
    }
    bytes.is_empty().then_some(())
}
