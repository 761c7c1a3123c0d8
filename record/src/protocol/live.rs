//! What is added when `pdes-sim run` simulates a program while it runs.
//!
//! Each rank sends the lines of a recording to the simulator's socket, and writes a blocking call before it makes it.
//! It goes on without waiting, except for the [`Reply`] to some of its [`Remark`]s.

use std::fmt::{self, Display};

use super::question::Question;

/// The simulator's socket among the notes. It turns this mode on.
pub const SOCKET: &str = "simulator";
/// If this note exists, the ranks report no computing and no sleep.
pub const UNTIMED: &str = "untimed";
/// The action of a line that is a [`Remark`].
pub const REMARK: &str = "? ";

/// What a rank tells the simulator beside its calls.
#[derive(Clone, Debug, PartialEq)]
pub enum Remark {
    /// The reply has positions, or for a probe the source and the tag.
    Ask(Question),
    /// The rank waits for a reply, which has its time.
    Clock,
    /// The reply has found the number of the rank's host.
    Host,
    /// The reply has found something if this request has been cancelled.
    Cancel(u32),
    /// The rank's next call may wait for all members of this communicator, who make the same remark. It has no reply.
    Meet(u32),
    /// It has used so much of its [grant](Reply::grant). It has no reply.
    Polled(u32),
    /// It has used its whole grant, and polls on. It has no reply.
    Spun(u32),
}

impl Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Remark::Ask(question) => question.fmt(f),
            Remark::Clock => write!(f, "clock 0"),
            Remark::Host => write!(f, "host 0"),
            Remark::Cancel(request) => write!(f, "cancel {request}"),
            Remark::Meet(comm) => write!(f, "meet {comm}"),
            Remark::Polled(polls) => write!(f, "polled {polls}"),
            Remark::Spun(polls) => write!(f, "spun {polls}"),
        }
    }
}

impl Remark {
    /// `None` if `text` is not one.
    pub fn parse(text: &str) -> Option<Remark> {
        let (word, rest) = text.trim_end().split_once(' ')?;
        let remark: fn(u32) -> Remark = match word {
            "clock" => |_| Remark::Clock,
            "host" => |_| Remark::Host,
            "cancel" => Remark::Cancel,
            "meet" => Remark::Meet,
            "polled" => Remark::Polled,
            "spun" => Remark::Spun,
            _ => return Question::parse(text).map(Remark::Ask),
        };
        rest.parse().ok().map(remark)
    }
}

/// The simulator's answer. It is one line of numbers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    /// The rank's time, in picoseconds.
    pub time: u64,
    /// How many more polls the rank may fail by itself, as long as it does nothing else. That holds for the questions
    /// that have failed since the last reply with no grant.
    pub grant: u32,
    /// `None` for a no. It is never empty.
    pub found: Option<Vec<u32>>,
    /// The receives with a wildcard that have been matched since the last reply: the number of each among those, from 0
    /// and wrapping, its source and its tag.
    pub matches: Vec<[u32; 3]>,
}

impl Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let found = self.found.as_deref().unwrap_or_default();
        write!(f, "{} {} {}", self.time, self.grant, found.len())?;
        found.iter().chain(self.matches.as_flattened()).try_for_each(|number| write!(f, " {number}"))
    }
}

impl Reply {
    /// `None` if `line` is not one.
    pub fn parse(line: &str) -> Option<Reply> {
        let mut words = line.split_ascii_whitespace();
        let time = words.next()?.parse().ok()?;
        let numbers: Vec<u32> = words.map(|word| word.parse().ok()).collect::<Option<_>>()?;
        let (&[grant, count], rest) = numbers.split_first_chunk()?;
        let (found, matches) = rest.split_at_checked(count as usize)?;
        Some(Reply { time, grant, found: (count > 0).then(|| found.into()), matches: matches.as_chunks().0.into() })
    }
}
