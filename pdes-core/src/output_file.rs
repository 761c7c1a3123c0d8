//! A file that is written whole or not at all, and that replaces only a file of its own kind.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::failure::{Failure, in_file};

/// How much of an existing file a [`Kind`] is shown.
const START_BYTES: u64 = 64 << 10;

/// What a command writes, and how it knows such a file when it meets one, also one from an earlier release.
pub struct Kind<'a> {
    /// What messages call such a file, for example "a checkpoint" in "it is not a checkpoint".
    pub name: &'a str,
    /// Whether a file is one.
    pub recognises: &'a dyn Fn(&Existing) -> bool,
}

/// A regular file, not empty, that is where an output is to go.
pub struct Existing<'a> {
    /// Where it is.
    pub path: &'a Path,
    /// Its first 64 KiB, as text.
    pub start: &'a str,
}

impl Kind<'_> {
    fn may_replace(&self, path: &Path) -> io::Result<bool> {
        let mut start = Vec::new();
        File::open(path)?.take(START_BYTES).read_to_end(&mut start)?;
        Ok(start.is_empty() || (self.recognises)(&Existing { path, start: &String::from_utf8_lossy(&start) }))
    }
}

/// Writes `content` at once. A file that holds these very bytes counts as one of the `kind`.
pub fn write<'i>(
    path: &Path,
    kind: &Kind,
    inputs: impl IntoIterator<Item = &'i Path>,
    content: &[u8],
) -> Result<(), Failure> {
    let is_same = |path: &Path| {
        path.metadata().is_ok_and(|old| old.len() == content.len() as u64)
            && fs::read(path).is_ok_and(|old| old == content)
    };
    let recognises = &|old: &Existing| (kind.recognises)(old) || is_same(old.path);
    OutputFile::new(path, &Kind { name: kind.name, recognises }, inputs)?.finish(content)
}

/// A hidden draft beside the file that it will become. Dropping it removes the draft and leaves the file as it was.
pub struct OutputFile {
    path: PathBuf,
    draft: NamedTempFile,
}

/// Absolute, and past any symbolic link, even if the file does not exist yet.
fn real_path(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|_| {
        let path = std::path::absolute(path)?;
        let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
        Ok(folder.zip(path.file_name()).map_or(path.clone(), |(folder, name)| folder.join(name)))
    })
}

/// Fails if two of a command's `outputs` are one file, since the later would replace the earlier.
pub fn check_distinct<'p>(outputs: impl IntoIterator<Item = &'p Path>) -> Result<(), Failure> {
    let mut taken = std::collections::BTreeSet::new();
    match outputs.into_iter().find(|path| real_path(path).is_ok_and(|real| !taken.insert(real))) {
        Some(path) => Err(Failure::Input(format!("{}: it is named for two outputs", path.display()))),
        None => Ok(()),
    }
}

/// How the names of a file's drafts start. The file's own name may be too long to add to.
pub fn draft_prefix(path: &Path) -> String {
    let hash = Sha256::digest(path.file_name().unwrap_or_default().as_encoded_bytes());
    hash[..6].iter().fold(".pdes-sim-draft-".into(), |text, byte| text + &format!("{byte:02x}"))
}

impl OutputFile {
    /// Fails now, before the work, if `path` cannot be written, is one of the `inputs`, or holds anything but a file
    /// of this `kind`.
    pub fn new<'i>(
        path: &Path,
        kind: &Kind,
        inputs: impl IntoIterator<Item = &'i Path>,
    ) -> Result<OutputFile, Failure> {
        let refusal = |cause: &dyn std::fmt::Display| Failure::Input(format!("{}: {cause}", path.display()));
        let real = real_path(path).map_err(|error| refusal(&error))?;
        if real.exists() && inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|input| input == real)) {
            return Err(refusal(&"it is an input, and would be overwritten"));
        } else if (real.exists() && !real.is_file()) || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(refusal(&"it is not a regular file"));
        } else if let Some(error) =
            real.symlink_metadata().err().filter(|error| error.kind() != io::ErrorKind::NotFound)
        {
            // A name that is too long would otherwise fail only when the draft takes it.
            return Err(refusal(&error.kind()));
        } else if real.exists() && !kind.may_replace(&real).map_err(|error| refusal(&error.kind()))? {
            let advice = "remove it, or choose another name";
            return Err(refusal(&format_args!("it is not {}, so it is not overwritten; {advice}", kind.name)));
        }
        let (mut builder, prefix) = (tempfile::Builder::new(), draft_prefix(&real));
        builder.prefix(&prefix);
        // As for any new file, the umask narrows these.
        builder.permissions(real.metadata().map_or(PermissionsExt::from_mode(0o666), |old| old.permissions()));
        let draft = builder.tempfile_in(real.parent().unwrap_or(&real)).map_err(|error| refusal(&error.kind()))?;
        Ok(OutputFile { path: real, draft })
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
                fs::remove_file(entry.path()).ok();
            }
        }
    }

    /// Lets `write` fill the draft by its path, as a library may need to. The file itself is not touched yet.
    pub fn draft(self, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<OutputFile, Failure> {
        let written = write(self.draft.path()).and_then(|()| self.draft.as_file().sync_all());
        written.map_err(in_file(&self.path))?;
        Ok(self)
    }

    /// Like [`draft`](Self::draft). A command with several outputs fills them all before it places the first.
    pub fn fill(self, content: &[u8]) -> Result<OutputFile, Failure> {
        let mut file = self.draft.as_file().try_clone().map_err(in_file(&self.path))?;
        self.draft(|_| file.write_all(content))
    }

    /// Puts the [`draft`](Self::draft) in the file's place.
    pub fn place(self) -> Result<(), Failure> {
        self.finish_with(|_| Ok(()))
    }

    /// Writes `content`, and puts it in the file's place.
    pub fn finish(self, content: &[u8]) -> Result<(), Failure> {
        self.fill(content)?.place()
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
