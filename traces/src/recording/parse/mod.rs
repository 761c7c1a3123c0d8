//! Turns the lines of one rank's file into its draft.

mod files;
mod following;
mod topologies;
mod unmatched;
mod windows;

use rustc_hash::FxHashMap;

use super::collective;
use super::draft::{Declared, Draft, Identity};
use super::fields::{self, Header, number};
use super::folder::Folder;
use super::members::Members;
use super::requests::{Made, Open, Requests};
use crate::error::{Cause, cause, require};
use crate::format::{LIKELY_RANKS, collective_load};
use crate::program::Writer;
use crate::text::blocks::cannot_read_on;
use crate::text::verb::{Verb, verb};
use crate::text::words::{Words, quote};
use crate::trace::Sources;
use crate::{Collective, CollectiveKind, Communicator, Error, FileAccessKind, MAX_TAG, Op, Options, Pattern, Request};
pub use following::Follower;
use unmatched::Probed;
use windows::Epochs;

/// The name under which threads are refused.
const THREAD_MULTIPLE: &str = "MPI_THREAD_MULTIPLE";

/// The buffers of one thread.
#[derive(Default)]
pub(super) struct Parser {
    text: Vec<u8>,
    lists: [Vec<u64>; 2],
    pub writer: Writer,
}

impl Parser {
    /// Reads the file of `rank`, and stops at the first fault.
    pub fn read(&mut self, folder: &Folder, rank: u32, options: &Options) -> Result<Draft, Error> {
        self.read_observed(folder, rank, options, |_, action| action.map(drop))
    }

    /// Calls `observe` with each line's number, and the name of its action or its fault. The reading goes on after a
    /// fault unless `observe` returns it, or it is in the header.
    pub fn read_observed(
        &mut self,
        folder: &Folder,
        rank: u32,
        options: &Options,
        mut observe: impl FnMut(u64, Result<&[u8], Cause>) -> Result<(), Cause>,
    ) -> Result<Draft, Error> {
        let refusal = |line, cause: Cause| Error::in_file(folder.place((rank, line)), cause);
        let mut blocks = folder.open(rank)?;
        let mut reader = Reader::new(rank, folder.header, options, std::mem::take(&mut self.writer));
        while let Some(block) =
            blocks.next(&mut self.text).map_err(|error| refusal(reader.line + 1, cannot_read_on(error)))?
        {
            let mut words = Words::new(block);
            if blocks.lacks_newline() && reader.draft.is_cut && !is_finalize(words.clone()) {
                break;
            }
            crate::spill::check().map_err(|cause| Error::in_file(folder.name(rank), cause))?;
            reader.draft.timing.read_comments(block);
            while !words.at_end_of_text() {
                reader.line += 1;
                if !words.at_end_of_line() {
                    let action = reader.read_line(&mut words, &mut self.lists);
                    let outcome = if reader.has_header { observe(reader.line, action) } else { action.map(drop) };
                    outcome.map_err(|cause| refusal(reader.line, cause))?;
                }
                words.next_line();
            }
        }
        if !reader.has_header {
            return Err(refusal(1, cause!("the file is empty: rank {rank} recorded nothing")));
        }
        let draft;
        (draft, self.writer) = reader.finish();
        Ok(draft)
    }
}

/// The only line that is known to be whole without its newline.
fn is_finalize(mut words: Words) -> bool {
    words.digits().is_some() && words.word().eq_ignore_ascii_case(b"finalize")
}

/// The state between two lines.
struct Reader {
    header: Header,
    has_header: bool,
    whole_run: bool,
    keeps_wildcards: bool,
    /// A [`Follower`] reads it, so calls come before their outcomes.
    is_live: bool,
    probed: Option<Probed>,
    /// Whether lines go into the program now.
    is_kept: bool,
    line: u64,
    draft: Draft,
    writer: Writer,
    requests: Requests,
    epochs: Epochs,
    /// Indices into the draft's lists.
    communicators: FxHashMap<u64, u32>,
    channels: FxHashMap<(u32, u32), u32>,
    /// How many communicators have been declared with these members.
    declared: FxHashMap<(Members, u32), u32>,
}

impl Reader {
    fn new(rank: u32, header: Header, options: &Options, mut writer: Writer) -> Self {
        let identity = Identity { nth: 0, members: Members::world(header.ranks), divide: 0 };
        let world = Declared { identity, number: 0, line: 1, size: header.ranks, member: rank, collectives: 0 };
        writer.start(1);
        Self {
            header,
            has_header: false,
            whole_run: options.whole_run || options.keeps_wildcards,
            keeps_wildcards: options.keeps_wildcards,
            is_live: false,
            probed: None,
            is_kept: true,
            line: 0,
            draft: Draft { rank, communicators: vec![world], load: 1, is_cut: true, ..Draft::default() },
            writer,
            requests: Requests::new(options.keeps_wildcards),
            epochs: Epochs::default(),
            communicators: FxHashMap::default(),
            channels: FxHashMap::default(),
            declared: FxHashMap::default(),
        }
    }

    /// It also gives the writer back, whose buffers serve the next rank.
    fn finish(mut self) -> (Draft, Writer) {
        self.release_probe();
        self.await_all_accesses();
        // As one sequence, the rank could hold the lock while it waits for what another of its threads waited for.
        if let Some(line) = self.epochs.first_exclusive.filter(|_| self.draft.timing.has_overlap) {
            self.draft.unmodelled.entry(THREAD_MULTIPLE.into()).or_insert((1, line));
        }
        let program = self.writer.finish(self.draft.rank, self.requests.slots);
        let amendments = self.requests.finish(self.keeps_wildcards && !self.draft.is_cut);
        (Draft { program, amendments, ..self.draft }, self.writer)
    }

    /// Returns the name of the action.
    #[inline(always)]
    fn read_line<'t>(&mut self, words: &mut Words<'t>, lists: &mut [Vec<u64>; 2]) -> Result<&'t [u8], Cause> {
        let (rank, name) = (number(words, "a rank number")?, words.word());
        self.draft.last_line = self.line;
        if rank != u64::from(self.draft.rank) {
            return Err(cause!("this is a line of rank {rank} in the file of rank {}", self.draft.rank));
        } else if !self.has_header {
            return self.read_header(name, words).map(|()| name);
        } else if !self.draft.is_cut {
            return Err("nothing may follow `finalize`".into());
        }
        match verb(name) {
            Some(Verb::Compute) => match words.float("a number of flops")? {
                ..0.0 => return Err("a number of flops cannot be negative".into()),
                _ if self.keeps_wildcards => {}
                flops => {
                    self.draft.timing.flops += flops;
                    self.push(Op::Compute(flops), 0);
                }
            },
            Some(Verb::Sleep) if !self.header.has_wall_time() => match words.float("a number of seconds")? {
                ..0.0 => return Err("a number of seconds cannot be negative".into()),
                _ if self.keeps_wildcards => {}
                seconds => self.push(Op::Sleep(seconds), 0),
            },
            Some(Verb::Send { mode, blocking }) => {
                let (to, tag, bytes) = fields::send(words, self.header.ranks)?;
                let on = self.communicator(words)?;
                let request = self.request(words, blocking, None, self.is_kept)?;
                let tag = self.channel(on, tag);
                self.push(Op::Send { to, tag, bytes, mode, request }, 1);
            }
            Some(Verb::Recv { blocking }) => {
                let (pattern, capacity) =
                    (fields::pattern(words, self.header.ranks)?, number(words, "a size in bytes")?);
                let on = self.communicator(words)?;
                let request = self.request(words, blocking, Some((pattern, on)), self.is_kept)?;
                if self.keeps_wildcards || self.is_live {
                    fields::outcome(words)?;
                    self.push_unmatched(pattern, on, capacity, request);
                } else {
                    let pattern = match blocking {
                        true => self.found(words, pattern, on)?,
                        false => Pattern { tag: pattern.tag.map(|tag| self.channel(on, tag)), ..pattern },
                    };
                    self.push(Op::Recv { pattern, capacity, request }, 1);
                }
            }
            Some(Verb::Wait | Verb::Test | Verb::WaitAll | Verb::WaitAny | Verb::TestAll | Verb::TestAny) => {
                self.note_outcome(name);
                self.complete(words)?;
            }
            Some(Verb::Collective { kind, blocking }) => self.collective(words, kind, blocking, lists)?,
            Some(Verb::Finalize) => self.draft.is_cut = false,
            _ => self.rare_action(name, words)?,
        }
        fields::end(words).map(|()| name)
    }

    fn read_header(&mut self, name: &[u8], words: &mut Words) -> Result<(), Cause> {
        if !name.eq_ignore_ascii_case(b"recording") {
            return Err(cause!("a file of a recording starts with `recording`, not {}", quote(name)));
        }
        let Header { version, ranks, core_speed } = Header::read(words)?;
        let Header { version: first_version, ranks: first_ranks, core_speed: first_speed } = self.header;
        let difference = if (ranks, core_speed) != (first_ranks, first_speed) {
            format!("{ranks} ranks at {core_speed} flop/s, and the first file {first_ranks} at {first_speed}")
        } else if version != first_version {
            format!("version {version}, and the first file {first_version}")
        } else {
            self.has_header = true;
            return Ok(());
        };
        Err(cause!("this is of another run: it has {difference}"))
    }

    #[inline(never)]
    fn rare_action(&mut self, name: &[u8], words: &mut Words) -> Result<(), Cause> {
        let lower = name.to_ascii_lowercase();
        match &lower[..] {
            b"waitsome" => {
                self.note_outcome(name);
                self.complete(words)?;
            }
            b"comm" => self.declare(words)?,
            b"probe" | b"iprobe" => {
                let (pattern, on) = (fields::pattern(words, self.header.ranks)?, self.communicator(words)?);
                let found = self.found(words, pattern, on)?;
                self.note_outcome(name);
                if self.keeps_wildcards && pattern.from.zip(pattern.tag).is_none() {
                    self.release_probe();
                    self.probed = Some(Probed { pattern, on, found, line: self.line });
                } else {
                    self.push(Op::Probe(found), 0);
                }
            }
            b"pending" if self.keeps_wildcards => self.wait_for_any(words)?,
            b"cancelled" => {
                let open = self.requests.close(number(words, "a request")?)?;
                self.note_outcome(name);
                self.requests.cancel(open);
            }
            b"free" => {
                let open = self.requests.close(number(words, "a request")?)?;
                if open.has_wildcard() && open.slot.is_some() && !self.keeps_wildcards {
                    // Nobody learnt which message it took.
                    self.count_unmodelled("MPI_Request_free");
                }
                self.requests.settle(open, None, false);
                if self.is_live {
                    self.requests.retire(open);
                }
            }
            b"pcontrol" => self.is_kept = words.integer("a level")? != 0 || self.whole_run,
            b"unmodelled" => self.note_unmodelled(fields::function(words)?),
            b"sleep" => return Err("`sleep` is not an action of a recording of version 1".into()),
            b"recording" => return Err("`recording` can only be the first line".into()),
            b"" => return Err("the line ends where an action should be".into()),
            _ if self.header.version < 3 => {
                let version = self.header.version;
                return Err(cause!("{} is not an action of a recording of version {version}", quote(name)));
            }
            b"threads" => self.draft.is_threaded = !self.keeps_wildcards,
            b"overlap" => {
                self.draft.timing.has_overlap = true;
                // The lines show only one of the orders that the threads could have taken.
                if self.keeps_wildcards {
                    self.note_unmodelled(THREAD_MULTIPLE);
                }
            }
            b"cart" => self.cartesian(words)?,
            b"neighbors" | b"ineighbors" => self.neighbors(words, lower == b"neighbors")?,
            b"put" | b"get" | b"accumulate" | b"rput" | b"rget" | b"raccumulate" => self.access(words, &lower)?,
            b"fence" => self.fence(words)?,
            b"flush" => self.flush(words)?,
            b"lock" => self.lock(words)?,
            b"unlock" => self.unlock(words)?,
            b"post" | b"start" | b"complete" | b"winwait" => self.signal(words, &lower)?,
            b"open" | b"metadata" => self.file_request(words, FileAccessKind::Open)?,
            b"close" => self.file_request(words, FileAccessKind::Close)?,
            b"sync" => self.file_request(words, FileAccessKind::Sync)?,
            b"read" | b"iread" | b"readall" | b"ireadall" | b"write" | b"iwrite" | b"writeall" | b"iwriteall" => {
                self.file_transfer(words, &lower)?
            }
            _ => return Err(cause!("{} is not an action of a recording", quote(name))),
        }
        Ok(())
    }

    #[inline(always)]
    fn push(&mut self, op: Op, load: u64) {
        if self.probed.is_some() {
            self.release_probe();
        }
        if self.is_kept {
            self.writer.push(op, self.line);
            self.draft.load += load;
        }
    }

    fn note_unmodelled(&mut self, function: &str) {
        if self.is_kept {
            self.count_unmodelled(function);
        }
    }

    fn count_unmodelled(&mut self, function: &str) {
        self.draft.unmodelled.entry(function.into()).or_insert((0, self.line)).0 += 1;
    }

    #[inline(always)]
    fn communicator(&self, words: &mut Words) -> Result<u32, Cause> {
        match number(words, "a communicator")? {
            0 => Ok(0),
            name => {
                let undeclared = || cause!("communicator {name} has no `comm` line").maybe_consequence();
                self.communicators.get(&name).copied().ok_or_else(undeclared)
            }
        }
    }

    /// The draft's tag for a tag on a communicator.
    #[inline(always)]
    fn channel(&mut self, on: u32, tag: u32) -> u32 {
        if on == 0 && tag <= MAX_TAG {
            return tag;
        }
        *self.channels.entry((on, tag)).or_insert_with(|| {
            self.draft.channels.push((on, tag));
            MAX_TAG + self.draft.channels.len() as u32
        })
    }

    /// The message that a blocking receive or a probe found.
    #[inline(always)]
    fn found(&mut self, words: &mut Words, pattern: Pattern, on: u32) -> Result<Pattern, Cause> {
        let (from, tag) = fields::matched(pattern, fields::outcome(words)?, self.header.ranks)?;
        Ok(Pattern { from: Some(from), tag: Some(self.channel(on, tag)) })
    }

    #[inline(always)]
    fn request(
        &mut self,
        words: &mut Words,
        blocking: bool,
        receive: Option<(Pattern, u32)>,
        is_kept: bool,
    ) -> Result<Request, Cause> {
        if blocking {
            return Ok(Request::Blocking);
        }
        let open = Open { line: self.line, slot: None, receive, made: Made::Whole };
        Ok(self.requests.post(number(words, "a request")?, open, is_kept)?.map_or(Request::Blocking, Request::Slot))
    }

    /// Writes a call that consists of some `parts`, which are under way together. `post` writes each with its request.
    fn in_parts(
        &mut self,
        words: &mut Words,
        blocking: bool,
        parts: usize,
        mut post: impl FnMut(&mut Self, usize, Request),
    ) -> Result<(), Cause> {
        let parts = if self.is_kept { parts } else { 0 };
        let slots = match blocking {
            true => (0..parts).map(|_| self.requests.take_slot()).collect(),
            false => self.requests.post_parts(number(words, "a request")?, self.line, parts)?,
        };
        slots.iter().enumerate().for_each(|(part, &slot)| post(self, part, Request::Slot(slot)));
        for slot in slots.into_iter().filter(|_| blocking) {
            self.push(Op::Wait(slot), 0);
            self.requests.release_slot(slot);
        }
        Ok(())
    }

    /// Every wait and test blocks until the requests that it completed are complete.
    #[inline(always)]
    fn complete(&mut self, words: &mut Words) -> Result<(), Cause> {
        loop {
            let (name, outcome) = match words.digits() {
                Some(name) => (name, None),
                None => {
                    let (name, outcome) = fields::split_at(words.word(), b'=');
                    (fields::whole(name, "a request")?, outcome)
                }
            };
            let mut open = self.requests.close(name)?;
            // A receive whose match is unknown keeps its wildcards.
            let outcome = outcome.filter(|&outcome| outcome != b"*" || open.receive.take().is_none());
            let matched = match open.receive {
                Some(_) if self.keeps_wildcards || self.is_live => None,
                Some((pattern, on)) if outcome.is_some() || open.has_wildcard() => {
                    let (from, tag) = fields::matched(pattern, outcome, self.header.ranks)?;
                    Some((from, self.channel(on, tag)))
                }
                None if outcome.is_some() => return Err(cause!("request {name} is no receive, so matches nothing")),
                _ => None,
            };
            self.requests.settle(open, matched, self.is_kept);
            if let Some(slot) = open.slot {
                self.push(Op::Wait(slot), 0);
            }
            match open.made {
                Made::Whole => {}
                Made::Access => self.await_access(open.line),
                Made::InParts => {
                    self.requests.further_slots(open).into_iter().for_each(|slot| self.push(Op::Wait(slot), 0))
                }
            }
            if words.at_end_of_line() {
                return Ok(());
            }
        }
    }

    fn declare(&mut self, words: &mut Words) -> Result<(), Cause> {
        let (name, ranks, rank) = (number(words, "a communicator")?, self.header.ranks, self.draft.rank);
        let is_new = name != 0 && !self.communicators.contains_key(&name);
        require(is_new, format_args!("communicator {name} exists already"))?;
        let (mut members, has_remote) = Members::read(words, ranks)?;
        members.position(rank).ok_or_else(|| cause!("rank {rank} is not a member of its own communicator"))?;
        let mut divide = 0;
        if has_remote {
            let (remote, false) = Members::read(words, ranks)? else { return Err("there is a second `/`".into()) };
            let (first, second) = if remote < members { (remote, members) } else { (members, remote) };
            divide = first.count();
            members = first.joined(&second);
        }
        let nth = self.declared.entry((members.clone(), divide)).or_default();
        *nth += 1;
        let (size, member) = (members.count(), members.position(rank).expect("it is in the local group"));
        let identity = Identity { nth: *nth, members, divide };
        self.communicators.insert(name, self.draft.communicators.len() as u32);
        let declared = Declared { identity, number: name, line: self.line, size, member, collectives: 0 };
        self.draft.communicators.push(declared);
        Ok(())
    }

    fn collective(
        &mut self,
        words: &mut Words,
        kind: CollectiveKind,
        blocking: bool,
        lists: &mut [Vec<u64>; 2],
    ) -> Result<(), Cause> {
        let group = self.communicator(words)?;
        let on = &self.draft.communicators[group as usize];
        // Across an intercommunicator, only these two are like a collective of all its ranks.
        if on.identity.divide > 0 && !matches!(kind, CollectiveKind::Barrier | CollectiveKind::Allreduce) {
            (0..4).for_each(|_| _ = words.word());
            self.note_unmodelled(&format!("intercomm_{}", kind.name()));
            return self.request(words, blocking, None, false).map(drop);
        }
        let mut call = collective::read(words, kind, on, lists)?;
        call.on = self.next_call_on(group);
        let request = self.request(words, blocking, None, self.is_kept)?;
        self.push_collective(call, request);
        Ok(())
    }

    fn next_call_on(&mut self, group: u32) -> Communicator {
        let on = &mut self.draft.communicators[group as usize];
        on.collectives += 1;
        Communicator { group, member: on.member, serial: (on.collectives - 1) as u32 }
    }

    fn push_collective(&mut self, call: Collective, request: Request) {
        self.push(Op::Collective(call, request), collective_load(call.kind, LIKELY_RANKS));
    }
}
