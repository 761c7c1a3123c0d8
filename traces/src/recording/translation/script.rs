//! The lines of one rank, and the time between its calls.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Write};

use rustc_hash::FxHashMap;

use crate::CollectiveKind;
use crate::spill::Array;

pub(super) const VERSION: u64 = 3;
/// Times become flops at the recorder's default rate.
pub(super) const CORE_SPEED: f64 = 32e9;
const WALL_TIME: &str = "computing is the time between the trace's calls, so it includes sleep, I/O, waiting for a core \
    and some of the tracer's own work";
/// As in the recorder, less computing than this between two polls belongs to the polling loop.
const POLL_SECONDS: f64 = 1e-6;

const ANYBODY: u32 = u32::MAX;

/// What each rank has told about a subject.
pub(super) type Told = FxHashMap<(u64, u32), [u64; 2]>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Rehearsal,
    Lines,
    Places,
}

/// A thread of the rank, and the number of an event in that thread's file, from 1.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Place {
    pub thread: u32,
    pub event: u64,
}

/// The `SEND` or `RECEIVE` of a collective.
#[derive(Clone)]
pub(crate) enum Size {
    One(u64),
    List(Vec<u64>),
}

impl Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Size::One(bytes) => bytes.fmt(f),
            Size::List(list) => List(list).fmt(f),
        }
    }
}

struct List<'a, T>(&'a [T]);

impl<T: Display> Display for List<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_char('[')?;
        (0..).zip(self.0).try_for_each(|(at, item)| write!(f, "{}{item}", if at == 0 { "" } else { "," }))?;
        f.write_char(']')
    }
}

/// The `RANKS` of a `comm` line.
pub(crate) fn runs(ranks: &[u32]) -> String {
    let runs = ranks.chunk_by(|&rank, &next| rank + 1 == next);
    runs.map(|run| format!("{}-{}", run[0], run[run.len() - 1])).collect::<Vec<_>>().join(" ")
}

pub(crate) struct Script<'a> {
    rank: u32,
    purpose: Purpose,
    told: &'a Told,
    ticks_per_second: f64,
    place: Place,
    /// When the last call ended. `None` while time does not count.
    clock: Option<u64>,
    /// The ticks of computing that no line has yet.
    computed: u64,
    /// Whether the last call was a poll that found nothing.
    is_polling: bool,
    pub(super) text: Array<u8>,
    pub(super) places: Array<Place>,
    pub(super) tells: Vec<((u64, u32), [u64; 2])>,
    pub(super) caveats: BTreeSet<&'static str>,
}

impl<'a> Script<'a> {
    pub(super) fn new(rank: u32, ranks: u32, ticks_per_second: u64, told: &'a Told, purpose: Purpose) -> Self {
        let mut script = Script {
            rank,
            purpose,
            told,
            ticks_per_second: ticks_per_second as f64,
            place: Place { thread: 0, event: 1 },
            clock: None,
            computed: 0,
            is_polling: false,
            text: Array::default(),
            places: Array::default(),
            tells: Vec::new(),
            caveats: [WALL_TIME].into(),
        };
        script.line(format_args!("recording {VERSION} {ranks} {CORE_SPEED}"));
        script
    }

    /// The run starts at this `time`, as it does at the end of `MPI_Init`.
    pub fn start(&mut self, time: u64) {
        (self.clock, self.computed) = (Some(time), 0);
    }

    /// The next lines stand for a call that took from `enter` to `leave`. The time since the last call is computing.
    pub fn call(&mut self, place: Place, [enter, leave]: [u64; 2], is_poll: bool) {
        let last = self.clock.replace(leave).unwrap_or(enter);
        let gap = enter.saturating_sub(last);
        if !(is_poll && self.is_polling && (gap as f64) < POLL_SECONDS * self.ticks_per_second) {
            self.computed = self.computed.saturating_add(gap);
        }
        if std::mem::replace(&mut self.place, place).thread != place.thread && enter < last {
            self.unmodelled("MPI_THREAD_MULTIPLE");
        }
        self.is_polling = is_poll;
    }

    /// The time until the next call does not count.
    #[cfg(feature = "otf2")]
    pub fn pause(&mut self) {
        self.clock = None;
    }

    /// Writes an action with its arguments, after the computing that leads to it.
    pub fn line(&mut self, action: fmt::Arguments) {
        self.is_polling = false;
        if self.computed > 0 {
            let flops = std::mem::take(&mut self.computed) as f64 * CORE_SPEED / self.ticks_per_second;
            self.line(format_args!("compute {}", flops.round() as u64));
        }
        match self.purpose {
            Purpose::Rehearsal => {}
            Purpose::Lines => writeln!(self.text, "{} {action}", self.rank).expect("an array takes any text"),
            Purpose::Places => self.places.push(self.place),
        }
    }

    /// `name` is that of a function without a model, or a [`Lack`](super::Lack).
    pub fn unmodelled(&mut self, name: impl Display) {
        self.line(format_args!("unmodelled {name}"));
    }

    /// It is non-blocking if it has a `request`.
    pub fn collective(
        &mut self,
        kind: CollectiveKind,
        [on, root, element]: [u64; 3],
        [send, receive]: [Size; 2],
        request: Option<u64>,
    ) {
        let name = kind.name();
        match request {
            Some(request) => self.line(format_args!("i{name} {on} {root} {element} {send} {receive} {request}")),
            None => self.line(format_args!("{name} {on} {root} {element} {send} {receive}")),
        }
    }

    /// What it costs to make a communicator out of the one numbered `on`, as the recorder has it.
    pub fn agree_on_communicator(&mut self, on: u64, request: Option<u64>) {
        self.collective(CollectiveKind::Allreduce, [on, 0, 4], [Size::One(4), Size::One(4)], request);
    }

    /// `grid` has the size of each dimension, and whether it wraps around.
    pub fn cartesian(&mut self, on: u64, grid: &[(usize, bool)]) {
        if !grid.is_empty() {
            let (sizes, wraps): (Vec<_>, Vec<_>) = grid.iter().map(|&(size, wraps)| (size, u8::from(wraps))).unzip();
            self.line(format_args!("cart {on} {} {}", List(&sizes), List(&wraps)));
        }
    }

    /// Declares a `window` on the `members` of the communicator `parent`, at the cost that the recorder gives it.
    pub fn make_window(&mut self, parent: u64, window: u64, members: &str, is_dynamic: bool) {
        self.agree_on_communicator(parent, None);
        self.line(format_args!("comm {window} {members}"));
        if !is_dynamic {
            self.collective(CollectiveKind::Allgather, [window, 0, 1], [Size::One(16), Size::One(16)], None);
        }
    }

    pub fn barrier(&mut self, on: u64) {
        self.collective(CollectiveKind::Barrier, [on, 0, 1], [Size::One(0), Size::One(0)], None);
    }

    pub fn lock(&mut self, window: u64, target: impl Display, is_exclusive: bool) {
        self.line(format_args!("lock {window} {target} {}", if is_exclusive { "exclusive" } else { "shared" }));
    }

    /// `action` is `post`, `start`, `complete` or `winwait`.
    pub fn signal(&mut self, action: &str, window: u64, peers: &[u32]) {
        self.line(format_args!("{action} {window} {}", List(peers)));
    }

    /// A reason to doubt the trace, as in the [`Outline`](crate::Outline).
    pub fn caveat(&mut self, caveat: &'static str) {
        self.caveats.insert(caveat);
    }

    /// Lets all ranks know two numbers on a `subject`. What is told must not depend on what is [heard](Self::heard).
    pub fn tell(&mut self, subject: u64, values: [u64; 2]) {
        if self.purpose == Purpose::Rehearsal {
            self.tells.push(((subject, self.rank), values));
        }
    }

    /// What `rank` tells on a `subject`. In the rehearsal, nothing is heard.
    pub fn heard(&self, subject: u64, rank: u32) -> Option<[u64; 2]> {
        self.told.get(&(subject, rank)).copied()
    }

    /// Lets all ranks know that something is true of at least one. Once is enough.
    pub fn announce(&mut self, subject: u64) {
        self.tells.push(((subject, ANYBODY), [0; 2]));
    }

    pub fn is_announced(&self, subject: u64) -> bool {
        self.heard(subject, ANYBODY).is_some()
    }
}
