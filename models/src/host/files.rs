//! A rank's file operations: which devices it asks for what.

use bytemuck::{Pod, Zeroable};
use network::Network;
use pdes_core::Fault;
use pdes_core::state::Memory;
use traces::{FileAccess, FileAccessKind, Programs, Request};

use super::rank::Rank;
use super::records::{Kind, ONLY, Record};
use super::{Host, HostState};
use crate::event::{Letter, Purpose};
use crate::explain::Call;

/// A device cuts a read or a write into so many turns at most.
const MOST_TURNS: u64 = 16;
/// It makes fewer if one such access by every rank would have more than this in all. Many requests interleave anyway.
const TURNS_OF_A_BURST: u64 = 1 << 15;

/// The file operations of a host's ranks that were not simulated in full.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Shortcuts {
    /// For want of storage.
    pub left_out: u64,
    /// Those whose stripes were widened.
    pub widened: u64,
}

impl Record for Shortcuts {
    const KIND: Kind = Kind::Shortcuts;
}

impl HostState {
    pub fn shortcuts(&self, memory: &Memory) -> Shortcuts {
        self.find(memory, ONLY).map_or(Shortcuts::zeroed(), |at| memory[at])
    }
}

impl<P: Programs, N: Network, const EXPLAINS: bool> Host<'_, P, N, EXPLAINS> {
    #[inline(never)]
    pub(super) fn start_file_access(
        &mut self,
        rank: &mut Rank,
        access: FileAccess,
        request: Request,
    ) -> Result<(), Fault> {
        let (purpose, call) = match access.kind {
            FileAccessKind::Read => (Purpose::READ, Call::READ),
            FileAccessKind::Write => (Purpose::WRITE, Call::WRITE),
            FileAccessKind::Open | FileAccessKind::Close | FileAccessKind::Sync => (Purpose::METADATA, Call::METADATA),
        };
        rank.call = call;
        let pieces = self.pieces(rank, access, purpose == Purpose::METADATA)?;
        if pieces.is_empty() {
            let token = self.open(rank, request);
            return self.complete(rank, token, 0);
        }
        let of_burst = u64::from(self.machine.mapping.ranks()) * pieces.len() as u64;
        let turns = (TURNS_OF_A_BURST / of_burst).clamp(1, MOST_TURNS) as u16;
        let (ticket, _) = self.make_request(rank, request, pieces.len() as u32);
        for (to, argument) in pieces {
            let letter = Letter { turns, argument, ..Letter::new(rank.id, to, ticket, purpose) };
            self.post(letter, (rank.clock - self.cx.now(), 1), None);
        }
        Ok(())
    }

    /// For each device that has a part in `access`, the rank by which its host is known, and its bytes.
    fn pieces(&mut self, rank: &Rank, access: FileAccess, is_metadata: bool) -> Result<Vec<(u32, u64)>, Fault> {
        let machine = self.machine;
        // A job that is run alone keeps the files that it has among the others.
        let access = FileAccess { file: access.file.wrapping_add(machine.parameters.first_rank.into()), ..access };
        let drive = machine.platform.details()[self.state.kind as usize].drive;
        let is_local = access.is_local || drive.is_some_and(|drive| drive.holds_all_files);
        match machine.striping.as_ref().filter(|_| !is_local) {
            _ if !is_metadata && access.bytes == 0 => Ok(Vec::new()),
            Some(striping) if is_metadata => {
                Ok(vec![(machine.rank_of_server(striping.metadata_server(access.file), 0), 0)])
            }
            Some(striping) => {
                if striping.widens(access.bytes) {
                    let at = self.record::<Shortcuts>(ONLY);
                    self.cx.arena[at].widened += 1;
                }
                Ok(striping.pieces(access).map(|(server, bytes)| (machine.rank_of_server(server, 0), bytes)).collect())
            }
            None if is_local && drive.is_some() => Ok(vec![(rank.id, access.bytes)]),
            None if machine.parameters.waives_storage => {
                let at = self.record::<Shortcuts>(ONLY);
                self.cx.arena[at].left_out += 1;
                Ok(Vec::new())
            }
            None => Err(self.lack_of_storage(rank, is_local)),
        }
    }

    #[cold]
    fn lack_of_storage(&self, rank: &Rank, is_local: bool) -> Fault {
        let (place, host) = (self.programs.locate(rank.id, rank.cursor), self.machine.host_of_rank(rank.id));
        let lack = self.machine.platform.lack_of_storage(host, is_local).expect("the file has no place");
        Fault::Limit(format!(
            "{place}: rank {} uses {lack}; or to leave such operations out, give --waive storage",
            rank.id
        ))
    }
}
