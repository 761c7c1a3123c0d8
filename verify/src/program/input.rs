//! Gives every run the same standard input. It reads only as far as a run does, and never blocks.

use std::io::{self, BufRead, IsTerminal, Write};
use std::os::fd::AsFd;
use std::process::ChildStdin;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// A pipe that is ready takes this much at once.
const PIPE_BUF: usize = 4096;

pub struct Input {
    kept: Vec<u8>,
    is_whole: bool,
}

/// The pipe to one run, and how much of the input it has been sent.
pub struct Feed {
    pub pipe: ChildStdin,
    pub sent: usize,
}

fn is_ready(file: &impl AsFd, flags: PollFlags) -> bool {
    poll(&mut [PollFd::new(file, flags)], Some(&Timespec::default())) == Ok(1)
}

impl Input {
    pub fn new() -> Input {
        Input { kept: Vec::new(), is_whole: io::stdin().is_terminal() }
    }

    /// Passes on what it can. `None` once the input has ended, or the run has closed it.
    pub fn pass_on(&mut self, mut feed: Feed) -> Option<Feed> {
        while is_ready(&feed.pipe, PollFlags::OUT) {
            let rest = &self.kept[feed.sent..];
            if !rest.is_empty() {
                feed.sent += feed.pipe.write(&rest[..rest.len().min(PIPE_BUF)]).ok()?;
            } else if self.is_whole {
                return None;
            } else if is_ready(&io::stdin(), PollFlags::IN) {
                let mut stdin = io::stdin().lock();
                let more = stdin.fill_buf().unwrap_or_default();
                self.kept.extend(more);
                let count = more.len();
                self.is_whole = count == 0;
                stdin.consume(count);
            } else {
                break;
            }
        }
        Some(feed)
    }
}
