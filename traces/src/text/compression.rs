//! Opens a file, and chooses its decoder by its first bytes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use flate2::bufread::MultiGzDecoder;
use lzma_rust2::XzReader;

/// What the compressors add to a file's name.
pub(crate) const SUFFIXES: [&str; 3] = [".gz", ".xz", ".zst"];

/// The text of a file, as a stream.
pub(crate) struct Text {
    pub reader: Box<dyn Read>,
    /// Whether the bytes of the file are not those of the text.
    pub is_encoded: bool,
}

impl Text {
    pub fn of(file: File) -> io::Result<Self> {
        let mut file = BufReader::new(file);
        let reader: Box<dyn Read> = match file.fill_buf()? {
            [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(file)),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Box::new(XzReader::new(file, true)),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Box::new(zstd::Decoder::with_buffer(file)?)
            }
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Box::new(DecodeReaderBytes::new(file)),
            _ => return Ok(Self { reader: Box::new(file), is_encoded: false }),
        };
        Ok(Self { reader, is_encoded: true })
    }
}

/// Refuses anything but a regular file: opening a pipe would wait for a writer.
pub(crate) fn open_regular(path: impl AsRef<Path>) -> io::Result<File> {
    if path.as_ref().metadata()?.is_file() {
        File::open(path)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

/// A file's name without the suffix of a compressor.
pub(crate) fn uncompressed(name: &str) -> &str {
    SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}
