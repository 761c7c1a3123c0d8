//! The process of one rank, at the other end of a socket.

use std::io::{BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use pdes_core::Failure;
use record::protocol::live::Reply;
use traces::Follower;

/// The bytes of a line that a message quotes.
const QUOTED: usize = 60;

pub struct Process {
    socket: BufReader<UnixStream>,
    /// It has read the lines so far, remarks aside.
    pub follower: Follower,
    /// The last, with its newline.
    pub line: String,
}

impl Process {
    /// Reads the first line of a rank that has connected.
    pub fn greet(stream: UnixStream) -> Result<Process, Failure> {
        let (mut socket, mut line) = (BufReader::with_capacity(1 << 16, stream), String::new());
        socket.read_line(&mut line).map_err(Failure::input)?;
        Ok(Process { follower: Follower::new(&line).map_err(Failure::input)?, socket, line })
    }

    /// Waits for the next line. False if the process has ended.
    pub fn read_line(&mut self) -> bool {
        self.line.clear();
        self.socket.read_line(&mut self.line).is_ok() && self.line.ends_with('\n')
    }

    /// If the process has gone, that shows at its next line.
    pub fn reply(&mut self, reply: &Reply) {
        self.socket.get_ref().write_all(format!("{reply}\n").as_bytes()).ok();
    }

    /// A rank that has finished goes on to leave MPI, and any other ends at its next call.
    pub fn release(&self) {
        self.socket.get_ref().shutdown(Shutdown::Both).ok();
    }

    /// The last line, for messages.
    pub fn place(&self) -> String {
        let call = self.line.split_once(' ').map_or("", |(_rank, call)| call).trim_start_matches("? ");
        format!("at `{:.QUOTED$}`", call.split(" =").next().unwrap_or_default().trim_end())
    }
}
