//! Short names for content.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use sha2::{Digest, Sha256};

struct Hasher(Sha256);

impl Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The first 128 bits of the SHA-256 of what `write` writes, in hexadecimal.
pub fn fingerprint<T>(write: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> io::Result<String> {
    let mut hasher = Hasher(Sha256::new());
    write(&mut hasher)?;
    Ok(hasher.0.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect())
}

pub fn of_files(files: impl IntoIterator<Item = PathBuf>) -> io::Result<String> {
    fingerprint(|hasher| files.into_iter().try_for_each(|file| io::copy(&mut File::open(file)?, hasher).map(drop)))
}

pub fn of_text(text: &str) -> String {
    fingerprint(|hasher| hasher.write_all(text.as_bytes())).expect("a hasher takes all")
}
