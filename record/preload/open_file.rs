//! What the recorder knows of a file that MPI has opened, and where an access to it lies.

use std::ffi::c_int;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::requests::Started;

/// In every MPI, the handle of a file is an address.
pub type File = usize;

/// The same in every MPI.
const MODE_SEQUENTIAL: c_int = 256;

/// Where an access starts, in elementary types of the view.
#[derive(Clone, Copy)]
pub enum Start {
    At(i64),
    Shared,
}

pub struct OpenFile {
    /// What the recording calls it.
    pub number: u64,
    /// The number of its own communicator, unless this rank has opened it alone.
    pub comm: Option<u32>,
    /// A split collective that has begun.
    pub split: Option<Started>,
    /// The size of the view's elementary type.
    pub unit: u64,
    /// An estimate of the shared pointer, as if the ranks took turns and all moved as much as this one. To ask MPI would
    /// lock a file, and give an answer that other ranks have already made wrong.
    pub shared: i64,
    /// MPI answers no question about the positions in such a file.
    pub is_sequential: bool,
    member: i64,
    members: i64,
}

/// A hash of the file's path, of at most 18 digits. The name itself is the user's own business.
pub fn number_of(name: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    std::path::absolute(name).unwrap_or_default().hash(&mut hasher);
    hasher.finish() >> 5
}

/// The rank's own pointer.
pub fn position(file: File) -> i64 {
    ask!(File_get_position(file) -> i64)
}

impl OpenFile {
    pub fn new(file: File, number: u64, mode: c_int, comm: Option<u32>, (member, members): (usize, usize)) -> OpenFile {
        let (is_sequential, member, members) = (mode & MODE_SEQUENTIAL != 0, member as i64, members as i64);
        // It is not 0 if the file is opened to append.
        let shared = if is_sequential { 0 } else { position(file) };
        OpenFile { number, comm, split: None, unit: 1, shared, is_sequential, member, members }
    }

    /// The offset of the first of so many `bytes`, and the distance from there to the end of the last.
    pub fn locate(&mut self, file: File, start: Start, bytes: u64) -> (u64, u64) {
        // A view may be empty, and then Open MPI cannot be asked about it.
        let units @ 1.. = bytes.div_ceil(self.unit) as i64 else { return (0, 0) };
        let first = match start {
            Start::At(offset) => offset,
            Start::Shared => {
                self.shared += self.members * units;
                self.shared - (self.members - self.member) * units
            }
        };
        let in_bytes = |offset: i64| match self.is_sequential {
            true => offset as u64 * self.unit,
            false => ask!(File_get_byte_offset(file, offset) -> i64).max(0) as u64,
        };
        let (offset, last) = (in_bytes(first), in_bytes(first + units - 1));
        (offset, (last + self.unit).saturating_sub(offset).max(bytes))
    }
}
