//! The file of a steered rank, while it grows and when it is done.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;
use std::rc::Rc;

use record::protocol::steering::{AT, ENTERING, PAYLOAD, POLLING, is_standard_send, wildcard_tag};
use traces::RecordedLine;

use super::source::Site;

/// The memory that a call takes, estimated high, including the traces that are made of it.
const BYTES_PER_CALL: u64 = 512;

/// A line of the rank's trace.
#[derive(Clone)]
pub struct Call {
    pub text: Box<str>,
    pub site: Site,
    /// Its number among the wildcards of its tag, or among the standard sends.
    pub turn: Option<u32>,
    /// If it sends: a hash of the data, as the recorder writes it.
    pub payload: Option<Box<str>>,
}

impl Call {
    /// Its tag and turn, if it is a wildcard.
    pub fn wildcard(&self) -> Option<(i32, u32)> {
        wildcard_tag(&self.text).zip(self.turn)
    }

    pub fn line(&self) -> RecordedLine<'_> {
        RecordedLine::new(&self.text)
    }
}

#[derive(Clone, Default, PartialEq)]
pub enum State {
    #[default]
    Running,
    /// In a blocking call, or through with MPI.
    Waiting,
    Polling(Site),
}

#[derive(Clone, Default)]
pub struct Journal {
    /// The calls that have returned, and then those that the rank has announced before entering a blocking call.
    pub calls: Vec<Call>,
    pub state: State,
    pub first_poll: Option<Site>,
    /// How much of the file has been read.
    bytes: u64,
    /// How many of the `calls` have returned.
    returned: usize,
    /// How many wildcards of each tag have returned, and under `None` how many standard sends.
    turns: HashMap<Option<i32>, u32>,
    sites: HashMap<Box<str>, Site>,
}

impl Journal {
    /// Reads on in the file, and tells whether it has grown. A rank that has not started has none.
    pub fn catch_up(&mut self, path: &Path) -> bool {
        let (before, mut written) = (self.bytes, Vec::new());
        let read = File::open(path).and_then(|mut file| {
            file.seek(SeekFrom::Start(self.bytes))?;
            // Zeros fill the room that the rank has not written yet.
            BufReader::new(file).read_until(0, &mut written)
        });
        let text = String::from_utf8_lossy(&written[..read.unwrap_or(0)]);
        let (mut group, mut length) = (Vec::new(), 0);
        for line in text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
            length += line.len() as u64 + 1;
            match line.strip_prefix(AT) {
                Some(site) => {
                    self.take(&std::mem::take(&mut group), site);
                    self.bytes = before + length;
                }
                None => group.push(line),
            }
        }
        self.bytes > before
    }

    /// The lines of one write. They replace what the rank had announced.
    fn take(&mut self, lines: &[&str], site: &str) {
        let site = self.sites.entry(site.into()).or_insert_with(|| Site(Rc::from(site))).clone();
        let mut payload = None;
        self.calls.truncate(self.returned);
        self.state = State::Running;
        for &line in lines {
            let announced = line.strip_prefix(ENTERING);
            if let Some(hash) = line.strip_prefix(PAYLOAD) {
                payload = Some(hash.into());
            } else if line == POLLING {
                self.state = State::Polling(site.clone());
                self.first_poll.get_or_insert(site.clone());
            } else if let Some(text) = announced.or((!line.starts_with('#')).then_some(line)) {
                let kind = wildcard_tag(text).map(Some).or(is_standard_send(text).then_some(None));
                let turn = kind.map(|kind| self.turns.get(&kind).unwrap_or(&0) + 1);
                let mut call = Call { text: text.into(), site: site.clone(), turn, payload: None };
                call.payload = payload.take_if(|_| !matches!(call.line().action(), "irecv" | "comm"));
                let waits = announced.is_some() || call.line().action() == "finalize";
                self.state = if waits { State::Waiting } else { State::Running };
                self.calls.push(call);
                if announced.is_none() {
                    self.returned = self.calls.len();
                    self.turns.extend(kind.zip(turn));
                }
            }
        }
    }

    pub fn memory(&self) -> u64 {
        self.calls.len() as u64 * BYTES_PER_CALL
    }

    /// Whether `MPI_Finalize` has returned.
    pub fn is_finished(&self) -> bool {
        self.calls[..self.returned].last().is_some_and(|call| call.line().action() == "finalize")
    }

    /// By its tag and number, the rank that each wildcard is known to have taken.
    pub fn sources(&self) -> BTreeMap<(i32, u32), u32> {
        let (mut sources, mut turn_of_request) = (BTreeMap::new(), HashMap::new());
        for call in &self.calls {
            let wildcard = call.wildcard();
            if call.line().action() == "irecv" {
                turn_of_request.insert(call.line().request(), wildcard);
            }
            for (request, source) in call.line().matched_sources() {
                let turn = if request.is_none() { wildcard } else { turn_of_request.remove(&request).flatten() };
                sources.extend(turn.map(|turn| (turn, source)));
            }
        }
        sources
    }
}
