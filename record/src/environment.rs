//! Gets the library and its settings to every rank. `srun` and MPICH's `mpiexec` pass on all variables, but Open MPI's
//! `mpirun` gives other hosts only those that it is told to.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use tempfile::TempDir;

use crate::error::Error;
use crate::folder::Folder;
use crate::protocol::{FOLDER, SPEED};

const PRELOAD: &str = "LD_PRELOAD";
const FORWARDED: [&str; 3] = [PRELOAD, FOLDER, SPEED];
const LIBRARY: &str = "libpdes-record.so";
const OPTIONS: &str = "mpirun-options";

/// Open MPI's list of variables to forward. It refuses to have both this and any `-x`.
const LIST: &str = "mca_base_env_list";
/// Its files of further options.
const OPTION_FILES: &str = "OMPI_MCA_mca_base_envar_file_prefix";
/// Open MPI 5 ignores those files. Its PMIx forwards the variables that this one lists, beside any `-x`.
const HARVEST: &str = "PMIX_MCA_pmdl_ompi_include_envars";
const DEFAULT_HARVEST: &str = "OMPI_*,OPAL_*";

/// Gives `command` its arguments and variables. The result holds the library, and must outlive the command.
pub fn prepare(
    command: &mut Command,
    words: &[OsString],
    core_speed: u64,
    library: &[u8],
    folder: &Folder,
) -> Result<TempDir, Error> {
    let home = unpack(library, folder)?;
    // Last, so that the user's own profiler calls the recorder, and a sanitizer stays first.
    command.env(PRELOAD, appended(env::var_os(PRELOAD), ":", home.path().join(LIBRARY)));
    command.env(FOLDER, folder.path()).env(SPEED, core_speed.to_string());
    let harvest = env::var_os(HARVEST).unwrap_or_else(|| DEFAULT_HARVEST.into());
    command.env(HARVEST, appended(Some(harvest), ",", FORWARDED.join(",")));

    let list_variable = format!("OMPI_MCA_{LIST}");
    let delimiter = env::var(format!("{list_variable}_delimiter")).unwrap_or_else(|_| ";".to_owned());
    let extended = |list| appended(Some(list), &delimiter, FORWARDED.join(&delimiter));
    let mut words = words.to_vec();
    if let Some(list) = words.iter_mut().skip_while(|word| *word != LIST).nth(1) {
        *list = extended(list.clone());
    } else if let Some(list) = env::var_os(&list_variable) {
        command.env(list_variable, extended(list));
    } else {
        command.env(OPTION_FILES, appended(env::var_os(OPTION_FILES), ",", home.path().join(OPTIONS)));
    }
    command.args(words);
    Ok(home)
}

fn appended(list: Option<OsString>, delimiter: &str, item: impl AsRef<OsStr>) -> OsString {
    let mut list = list.unwrap_or_default();
    if !list.is_empty() {
        list.push(delimiter);
    }
    list.push(item);
    list
}

/// Whether `path` can be in the lists of the loader and of `mpirun`, neither of which has quoting.
fn is_plain(path: &Path) -> bool {
    !path.as_os_str().as_bytes().iter().any(|byte| byte.is_ascii_whitespace() || b":,;$\"'`\\".contains(byte))
}

/// Writes the library into the recording, which all hosts see. If that has no plain path, it takes the nearest folder
/// above that has, which is likely to be shared as well.
fn unpack(library: &[u8], folder: &Folder) -> Result<TempDir, Error> {
    let notes = folder.notes();
    if is_plain(&notes) {
        return unpack_in(library, &notes).map_err(Error::io(folder.path()));
    }
    let above = notes.ancestors().filter(|path| path.parent().is_some()).map(PathBuf::from);
    let mut places = above.chain(env::home_dir()).chain([env::temp_dir()]).filter(|path| is_plain(path));
    places.find_map(|place| unpack_in(library, &place).ok()).ok_or_else(|| Error::UnusablePath(folder.path().into()))
}

fn unpack_in(library: &[u8], place: &Path) -> io::Result<TempDir> {
    let home = TempDir::with_prefix_in(".pdes-sim-", place)?;
    fs::write(home.path().join(LIBRARY), library)?;
    fs::write(home.path().join(OPTIONS), FORWARDED.map(|name| format!("-x {name}\n")).concat())?;
    Ok(home)
}
