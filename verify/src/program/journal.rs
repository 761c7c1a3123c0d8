//! The file of a steered rank, while it grows and when it is done.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;
use std::rc::Rc;

use record::protocol::question::Question;
use record::protocol::steering::{
    ASKS, AT, AWAITING, BRANCH, DATA, ENTERING, GETS, PAYLOAD, SPINNING, UNFORCED, is_standard_send, wildcard_tag,
};
use traces::RecordedLine;

use super::source::Site;

/// The memory that a call takes, estimated high, including the traces that are made of it.
const BYTES_PER_CALL: u64 = 1024;

/// A line of the rank's trace.
#[derive(Clone)]
pub struct Call {
    pub text: Box<str>,
    pub site: Site,
    /// Its number among the wildcards of its tag, or among the standard sends.
    pub turn: Option<u32>,
    /// If it sends: a hash of the data, as the recorder writes it.
    pub payload: Option<Box<str>>,
    /// If it is a send: its first bytes, in hexadecimal.
    pub data: Option<Box<str>>,
}

/// A question as the rank has asked it.
#[derive(Clone)]
pub struct Asked {
    pub gap: u32,
    /// Among those of its gap.
    pub number: u32,
    pub question: Question,
    pub site: Site,
    /// Empty if it has failed.
    pub positions: Vec<u32>,
}

/// A branch that the program has stated.
#[derive(Clone)]
pub struct Stated {
    pub gap: u32,
    pub site: Site,
    /// As the recorder writes it.
    pub text: Box<str>,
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
    /// It polls in a loop that nothing but a success can end.
    Spinning(Site),
}

impl State {
    /// Where the rank polls, if it does.
    pub fn poll(&self) -> Option<&Site> {
        if let State::Polling(site) | State::Spinning(site) = self { Some(site) } else { None }
    }
}

#[derive(Clone, Default)]
pub struct Journal {
    /// The calls that have returned, and then those that the rank has announced before entering a blocking call.
    pub calls: Vec<Call>,
    pub state: State,
    pub asked: Vec<Asked>,
    pub branches: Vec<Stated>,
    /// A call whose outcome no plan can force.
    pub first_unforced: Option<Site>,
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
        let (mut payload, mut data) = (None, None);
        self.calls.truncate(self.returned);
        self.state = State::Running;
        for &line in lines {
            let announced = line.strip_prefix(ENTERING);
            if let Some(hash) = line.strip_prefix(PAYLOAD) {
                payload = Some(hash.into());
            } else if line == UNFORCED {
                self.state = State::Polling(site.clone());
                self.first_unforced.get_or_insert(site.clone());
            } else if let Some(bytes) = line.strip_prefix(DATA) {
                data = Some(bytes.into());
            } else if line.starts_with('#') && announced.is_none() {
                self.take_comment(line, &site);
            } else {
                let text = announced.unwrap_or(line);
                let kind = wildcard_tag(text).map(Some).or(is_standard_send(text).then_some(None));
                let turn = kind.map(|kind| self.turns.get(&kind).unwrap_or(&0) + 1);
                let mut call = Call { text: text.into(), site: site.clone(), turn, payload: None, data: None };
                call.payload = payload.take_if(|_| !matches!(call.line().action(), "irecv" | "comm"));
                call.data = data.take_if(|_| call.payload.is_some());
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

    fn take_comment(&mut self, line: &str, site: &Site) -> Option<()> {
        let (gap, site) = (self.returned as u32, site.clone());
        if let Some(text) = line.strip_prefix(ASKS) {
            let (number, question) = text.split_once(' ')?;
            let (number, question) = (number.parse().ok()?, Question::parse(question)?);
            self.state = State::Polling(site.clone());
            self.asked.push(Asked { gap, number, question, site, positions: Vec::new() });
        } else if let Some(positions) = line.strip_prefix(GETS) {
            self.asked.last_mut()?.positions = positions.split(' ').flat_map(str::parse).collect();
        } else if let Some(text) = line.strip_prefix(BRANCH) {
            self.branches.push(Stated { gap, site, text: text.into() });
        } else if line == AWAITING {
            self.state = State::Polling(site);
        } else if line == SPINNING {
            self.state = State::Spinning(site);
        }
        Some(())
    }

    /// The gap that the rank is in.
    pub fn gap(&self) -> u32 {
        self.returned as u32
    }

    pub fn memory(&self) -> u64 {
        (self.calls.len() + self.asked.len() + self.branches.len()) as u64 * BYTES_PER_CALL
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
