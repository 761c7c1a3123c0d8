//! The text of a rank's file, without what a kill leaves at its end.

use std::io::{self, Read};
use std::path::Path;

use crate::text::blocks::{Blocks, NOT_TEXT};
use crate::text::compression::{Text, open_regular};

pub(super) fn open(path: &Path) -> io::Result<Blocks<Box<dyn Read>>> {
    let reader = Text::of(open_regular(path)?)?.reader;
    Ok(Blocks::new(Box::new(Unpadded { reader, in_padding: false, is_binary: false }), true))
}

/// Ends at the first zero byte, and fails there if anything but zeros follows.
struct Unpadded<R> {
    reader: R,
    in_padding: bool,
    /// Noted before it is reported, so that the lines before the fault are read and counted.
    is_binary: bool,
}

impl<R: Read> Read for Unpadded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.in_padding {
            let length = self.reader.read(buffer)?;
            let Some(text) = memchr::memchr(0, &buffer[..length]) else { return Ok(length) };
            self.in_padding = true;
            self.is_binary = buffer[text..length].iter().any(|&byte| byte != 0);
            if text > 0 {
                return Ok(text);
            }
        }
        let mut padding = [0; 8192];
        while !self.is_binary {
            match self.reader.read(&mut padding)? {
                0 => return Ok(0),
                length => self.is_binary = padding[..length].iter().any(|&byte| byte != 0),
            }
        }
        Err(io::Error::other(NOT_TEXT))
    }
}
