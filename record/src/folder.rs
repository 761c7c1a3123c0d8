//! The folder of a recording while it is made, and the notes that ranks leave in it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::protocol::{JOB, NOTES, PROBLEM};

/// The folder of a recording. Dropping it removes the notes, and keeps the recording.
pub struct Folder {
    path: PathBuf,
}

impl Folder {
    /// Fails unless `path` is new or empty. Of two that try at once, one fails.
    pub(crate) fn claim(path: &Path) -> Result<Folder, Error> {
        fs::create_dir_all(path).map_err(Error::io(path))?;
        if fs::read_dir(path).map_err(Error::io(path))?.next().is_some() {
            return Err(Error::NotEmpty(path.into()));
        }
        let absolute = path.canonicalize().map_err(Error::io(path))?;
        fs::create_dir(absolute.join(NOTES)).map_err(Error::io(path))?;
        Ok(Folder { path: absolute })
    }

    /// It is absolute, since ranks may run in another folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The hidden folder through which the ranks and this process tell each other things.
    pub fn notes(&self) -> PathBuf {
        self.path.join(NOTES)
    }

    fn note(&self, name: &str) -> Option<String> {
        Some(fs::read_link(self.notes().join(name)).ok()?.display().to_string())
    }

    /// The number of ranks, once the first of them has started.
    pub fn ranks(&self) -> Option<u32> {
        self.note(JOB)?.split(' ').next()?.parse().ok()
    }

    /// Why ranks could not record, in their own words.
    pub fn problems(&self) -> Vec<String> {
        let names =
            fs::read_dir(self.notes()).into_iter().flatten().flatten().flat_map(|note| note.file_name().into_string());
        let mut problems: Vec<_> =
            names.filter(|name| name.starts_with(PROBLEM)).flat_map(|name| self.note(&name)).collect();
        problems.sort();
        problems
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // What is left is hidden, and harms no replay.
        fs::remove_dir_all(self.notes()).ok();
    }
}
