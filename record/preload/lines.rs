//! Writes the lines of a rank's file. Every call of MPI comes here, so it does without `std::fmt`, which is slow.

use std::path::Path;
use std::{io, mem};

use crate::mapped::MappedFile;
use crate::protocol::steering::{AT, ENTERING, UNFORCED};
use crate::time::clock::Spent;
use crate::{call_site, live, plan, problems};

#[derive(Default)]
pub struct Lines {
    /// `None` in a live run, and after an error, so that a file is cut short and never has a gap.
    file: Option<MappedFile>,
    rank: u32,
    flops_per_nanosecond: f64,
    /// The nanoseconds of computing, and of sleep, that are to be written before the next line.
    computed: u64,
    slept: u64,
    /// The lines of the present call.
    text: Vec<u8>,
    /// How often lines have been moved to the file. Only a steered rank counts this.
    pub writes: u64,
}

impl Lines {
    pub fn create(path: &Path, rank: u32, speed: u64) -> io::Result<Lines> {
        let file = (!live::is_on()).then(|| MappedFile::create(path)).transpose()?;
        Ok(Lines { file, rank, flops_per_nanosecond: speed as f64 / 1e9, ..Lines::default() })
    }

    /// The text that `write` writes, for a later line.
    pub fn of(write: impl FnOnce(&mut Lines)) -> String {
        let mut lines = Lines::default();
        write(&mut lines);
        String::from_utf8_lossy(&lines.text).into_owned()
    }

    pub fn spend(&mut self, spent: Spent) {
        let Spent { computing, sleeping } = if live::is_on() { live::clock::charged(spent) } else { spent };
        // The verifier ignores time, so a steered run writes none.
        if !plan::is_steered() {
            self.computed += computing.as_nanos() as u64;
            self.slept += sleeping.as_nanos() as u64;
        }
    }

    /// The nanoseconds of computing, and of sleep, that are still to be written.
    pub fn unwritten_time(&mut self) -> (u64, &mut u64) {
        (self.computed, &mut self.slept)
    }

    /// Begins a line with the rank and `action`, after lines for the computing and the sleep that came before it.
    pub fn begin(&mut self, action: &str) -> &mut Lines {
        if live::is_on() {
            self.computed += live::take_computing();
        }
        let (rank, flops) = (self.rank, (mem::take(&mut self.computed) as f64 * self.flops_per_nanosecond) as u64);
        if flops > 0 {
            self.digits(rank).text(" compute").number(flops).end();
        }
        if let nanoseconds @ 1.. = mem::take(&mut self.slept) {
            self.digits(rank).text(" sleep").number(nanoseconds).text("e-9").end();
        }
        self.digits(rank).text(" ").text(action)
    }

    /// Makes the next line a comment that says where the rank is about to wait.
    pub fn entering(&mut self) -> &mut Lines {
        self.text(ENTERING)
    }

    /// Tells a verifier that what comes next depends on timing.
    pub fn unforced(&mut self) {
        self.text(UNFORCED).end();
    }

    pub fn text(&mut self, text: &str) -> &mut Lines {
        self.text.extend_from_slice(text.as_bytes());
        self
    }

    #[inline]
    pub fn digits(&mut self, value: impl Into<u64>) -> &mut Lines {
        match value.into() {
            value @ ..10 => self.text.push(b'0' + value as u8),
            value => self.several_digits(value),
        }
        self
    }

    #[inline(never)]
    fn several_digits(&mut self, mut value: u64) {
        let start = self.text.len();
        // A copy of a fixed length needs no call.
        self.text.extend_from_slice(&[0; 20]);
        self.text.truncate(start + 1 + value.ilog10() as usize);
        for digit in self.text[start..].iter_mut().rev() {
            *digit = b'0' + (value % 10) as u8;
            value /= 10;
        }
    }

    /// Adds a field to the line.
    pub fn number(&mut self, value: impl Into<u64>) -> &mut Lines {
        self.text(" ").digits(value)
    }

    /// Adds a field such as `[8,0,16]`.
    pub fn list(&mut self, values: impl IntoIterator<Item = impl Into<u64>>) -> &mut Lines {
        self.text(" [");
        for (index, value) in values.into_iter().enumerate() {
            self.text(if index == 0 { "" } else { "," }).digits(value);
        }
        self.text("]")
    }

    /// Adds a field, which is `*` for `None`.
    pub fn wildcard_or(&mut self, value: Option<u32>) -> &mut Lines {
        match value {
            Some(value) => self.number(value),
            None => self.text(" *"),
        }
    }

    pub fn end(&mut self) {
        self.text.push(b'\n');
    }

    /// Moves the lines of this call to the file, and tells whether there were any.
    pub fn flush(&mut self) -> bool {
        if self.text.is_empty() {
            return false;
        }
        if plan::is_steered() {
            self.writes += 1;
            plan::count(&String::from_utf8_lossy(&self.text));
            self.text(AT).text(&call_site::here()).end();
        }
        if live::is_on() {
            live::send(&self.text);
        }
        if let Some(Err(error)) = self.file.as_mut().map(|file| file.append(&self.text)) {
            self.file = None;
            problems::cannot_write(self.rank, &error);
        }
        self.text.clear();
        true
    }

    pub fn close(mut self) {
        self.flush();
        if let Some(Err(error)) = self.file.map(MappedFile::close) {
            problems::cannot_write(self.rank, &error);
        }
    }
}
