//! A new or empty folder that gets all its files or none.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::failure::{Failure, in_file};
use crate::output_file::draft_prefix;

/// A hidden draft beside the folder that it will become.
pub struct OutputFolder {
    path: PathBuf,
    draft_prefix: String,
}

impl OutputFolder {
    /// Fails now, before the work, if `path` holds anything but the drafts of runs that were killed. It writes nothing.
    pub fn new(path: &Path) -> Result<OutputFolder, Failure> {
        let whole = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(in_file(path))?;
        let folder = OutputFolder { path: path.into(), draft_prefix: draft_prefix(&whole) };
        match fs::read_dir(path).map(|entries| entries.flatten().all(|entry| folder.is_draft(&entry))) {
            Ok(false) => Err(in_file(path)("the folder is not empty, and nothing is overwritten")),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(in_file(path)(error)),
            _ => Ok(folder),
        }
    }

    fn is_draft(&self, entry: &fs::DirEntry) -> bool {
        entry.file_name().as_encoded_bytes().starts_with(self.draft_prefix.as_bytes())
    }

    /// Lets `write` fill a hidden folder, whose files then appear at the path.
    pub fn finish_with(self, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), Failure> {
        self.fill(write).map_err(in_file(&self.path))
    }

    fn fill(&self, write: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        // A folder that exists has to stay: it may be a mount point, or the one that the user's shell is in.
        let (exists, path) = (self.path.exists(), std::path::absolute(&self.path)?);
        let home = if exists { &path } else { path.parent().unwrap_or(&path) };
        fs::create_dir_all(home)?;
        for entry in fs::read_dir(home)?.flatten().filter(|entry| self.is_draft(entry)) {
            fs::remove_dir_all(entry.path()).ok();
        }
        // As for any new folder, the umask narrows these.
        let permissions = PermissionsExt::from_mode(0o777);
        let draft = tempfile::Builder::new().prefix(&self.draft_prefix).permissions(permissions).tempdir_in(home)?;
        let handle = File::open(draft.path())?;
        write(draft.path())?;
        // One call covers all files, of which there may be a million.
        rustix::fs::syncfs(handle)?;
        if !exists {
            return fs::rename(draft.path(), &path);
        }
        let mut names =
            fs::read_dir(draft.path())?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
        names.sort();
        names.iter().try_for_each(|name| fs::rename(draft.path().join(name), path.join(name)))
    }
}
