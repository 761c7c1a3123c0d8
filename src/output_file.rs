//! A file that is written whole or not at all.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::failure::{Failure, in_file};

pub struct OutputFile {
    path: PathBuf,
    draft: NamedTempFile,
}

/// How the names of a file's drafts start. The file's own name may be too long to add to.
fn draft_prefix(path: &Path) -> String {
    let hash = Sha256::digest(path.file_name().unwrap_or_default().as_encoded_bytes());
    hash[..6].iter().fold(".pdes-sim-draft-".into(), |text, byte| text + &format!("{byte:02x}"))
}

impl OutputFile {
    /// Fails now, before the work, if `path` cannot be written or is one of the `inputs`.
    pub fn create<'i>(path: &Path, mut inputs: impl Iterator<Item = &'i Path>) -> Result<OutputFile, Failure> {
        let refusal = |cause: &dyn std::fmt::Display| Failure::Input(format!("{}: {cause}", path.display()));
        // Through a symbolic link, to the file that it names.
        let in_real_folder = |_| {
            let path = std::path::absolute(path)?;
            let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
            io::Result::Ok(folder.zip(path.file_name()).map_or(path.clone(), |(folder, name)| folder.join(name)))
        };
        let real = path.canonicalize().or_else(in_real_folder).map_err(|error| refusal(&error))?;
        if real.exists() && inputs.any(|input| input.canonicalize().is_ok_and(|input| input == real)) {
            return Err(refusal(&"it is an input, and would be overwritten"));
        } else if (real.exists() && !real.is_file()) || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(refusal(&"it is not a regular file"));
        } else if let Some(error) =
            real.symlink_metadata().err().filter(|error| error.kind() != io::ErrorKind::NotFound)
        {
            // A name that is too long would otherwise fail only when the draft takes it.
            return Err(refusal(&error.kind()));
        }
        let (mut builder, prefix) = (tempfile::Builder::new(), draft_prefix(&real));
        builder.prefix(&prefix);
        // As for any new file, the umask narrows these.
        builder.permissions(real.metadata().map_or(PermissionsExt::from_mode(0o666), |old| old.permissions()));
        let draft = builder.tempfile_in(real.parent().unwrap_or(&real)).map_err(|error| refusal(&error.kind()))?;
        Ok(OutputFile { path: real, draft })
    }

    /// Absolute, and past any symbolic link.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// For several processes to fill.
    pub fn draft_path(&self) -> &Path {
        self.draft.path()
    }

    /// Removes what runs that were killed have left of this file.
    pub fn remove_other_drafts(&self) {
        let (prefix, neighbours) =
            (draft_prefix(&self.path), self.path.parent().and_then(|folder| folder.read_dir().ok()));
        for entry in neighbours.into_iter().flatten().flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()) && entry.path() != self.draft.path()
            {
                std::fs::remove_file(entry.path()).ok();
            }
        }
    }

    /// Lets `write` fill the draft by its path, as a library may need to. The file itself is not touched yet.
    pub fn draft(self, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<OutputFile, Failure> {
        let written = write(self.draft.path()).and_then(|()| self.draft.as_file().sync_all());
        written.map_err(in_file(&self.path))?;
        Ok(self)
    }

    /// Puts the [`draft`](Self::draft) in the file's place.
    pub fn place(self) -> Result<(), Failure> {
        self.finish_with(|_| Ok(()))
    }

    pub fn finish(self, content: &[u8]) -> Result<(), Failure> {
        self.finish_with(|out| out.write_all(content))
    }

    /// For content that is made as it is written. Nothing is buffered.
    pub fn finish_with<T>(mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> Result<T, Failure> {
        let placed = write(self.draft.as_file_mut()).and_then(|result| {
            self.draft.as_file().sync_all()?;
            self.draft.persist(&self.path)?;
            Ok(result)
        });
        placed.map_err(in_file(&self.path))
    }
}
