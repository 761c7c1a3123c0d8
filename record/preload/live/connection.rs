//! The socket to the simulator. While a rank waits at it, MPI goes on with what others need from the rank.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_short};
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process;
use std::time::{Duration, Instant};

use crate::protocol::live::Reply;
use crate::steering::{copy, to_self};

const POLLIN: c_short = 1;
const POLLOUT: c_short = 4;
const MSG_NOSIGNAL: c_int = 0x4000;

/// MPI is given a turn whenever a wait has grown by an eighth, within these bounds. The upper one is that of a rank
/// with copies under way, and then that of any other.
const SHORTEST_NAP: Duration = Duration::from_micros(200);
const LONGEST_NAPS: [Duration; 2] = [Duration::from_millis(2), Duration::from_millis(20)];

#[repr(C)]
struct PollFd {
    file: c_int,
    events: c_short,
    happened: c_short,
}

unsafe extern "C" {
    safe fn ppoll(file: &mut PollFd, count: usize, timeout: &[i64; 2], signals: Option<&u8>) -> c_int;
    fn send(file: c_int, data: *const u8, length: usize, flags: c_int) -> isize;
}

pub struct Connection(BufReader<UnixStream>);

/// The simulator has ended the run, and says why itself.
fn give_up() -> ! {
    process::exit(1)
}

impl Connection {
    pub fn to(path: &Path) -> io::Result<Connection> {
        let stream = UnixStream::connect(path)?;
        stream.set_nonblocking(true)?;
        Ok(Connection(BufReader::new(stream)))
    }

    /// Whether the socket is ready for `events` within `time`, or is closed.
    fn is_ready(&self, events: c_short, time: Duration) -> bool {
        let mut file = PollFd { file: self.0.get_ref().as_raw_fd(), events, happened: 0 };
        ppoll(&mut file, 1, &[0, time.as_nanos() as i64], None) > 0
    }

    fn wait(&self, events: c_short) {
        let (started, mut nap) = (Instant::now(), SHORTEST_NAP);
        while !self.is_ready(events, nap) {
            to_self::make_progress();
            nap = (started.elapsed() / 8).clamp(SHORTEST_NAP, LONGEST_NAPS[usize::from(!copy::tend())]);
        }
    }

    pub fn write(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            // SAFETY: it reads no more than `bytes`. Unlike a write, it raises no signal if the simulator has gone.
            let sent = unsafe { send(self.0.get_ref().as_raw_fd(), bytes.as_ptr(), bytes.len(), MSG_NOSIGNAL) };
            match usize::try_from(sent).map_err(|_| io::Error::last_os_error().kind()) {
                Ok(sent) => bytes = &bytes[sent..],
                Err(ErrorKind::WouldBlock | ErrorKind::Interrupted) => self.wait(POLLOUT),
                Err(_) => give_up(),
            }
        }
    }

    pub fn reply(&mut self) -> Reply {
        let mut line = Vec::new();
        loop {
            self.wait(POLLIN);
            match self.0.read_until(b'\n', &mut line) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                _ => return str::from_utf8(&line).ok().and_then(Reply::parse).unwrap_or_else(|| give_up()),
            }
        }
    }

    /// The simulator sends nothing unasked, so the socket is only ready once it is closed.
    pub fn check(&mut self) {
        if self.is_ready(POLLIN, Duration::ZERO) {
            give_up();
        }
    }

    pub fn await_end(&mut self) {
        self.wait(POLLIN);
    }
}
