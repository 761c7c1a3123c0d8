//! OTF2, as Score-P and EZTrace write it. `docs/reference/other-traces.md` says what becomes of each event.
//! Any build recognises an archive, and one with the feature `otf2` reads it.

#[cfg(feature = "otf2")]
mod archive;

use std::path::{Path, PathBuf};

use crate::Error;
use crate::recording::translation::{Translator, main_file};

/// The caveat of every OTF2 trace, which also bounds what a verdict on it is worth.
pub const NO_WILDCARDS: &str =
    "OTF2 has no wildcards, so each receive takes the message that it took in the traced run";

/// `None` if `path` is not the anchor file of an archive, nor a folder that has one or that belongs to one.
pub(crate) fn open(path: &Path) -> Result<Option<Box<dyn Translator>>, Error> {
    let beside = |stem: &Path| {
        let mut name = stem.components().as_path().as_os_str().to_owned();
        name.push(".otf2");
        Some(PathBuf::from(name)).filter(|anchor| anchor.is_file())
    };
    if path.extension().is_some_and(|it| it == "def" || it == "evt") {
        let anchor = beside(&path.with_extension("")).or_else(|| beside(path.parent()?));
        let refusal = |anchor: PathBuf| format!("this is one file of an OTF2 archive; name {}", anchor.display());
        return anchor.map_or(Ok(None), |anchor| Err(Error::in_file(path.display(), refusal(anchor))));
    }
    let anchor = main_file(path, "otf2", Path::is_file)?;
    if let Some(anchor) = anchor.or_else(|| beside(path).filter(|_| has_locations(path))) {
        return read(anchor).map(Some);
    }
    // These are the names that Score-P and EZTrace give their archives. The anchor file is written last.
    if has_locations(path) || ["traces", "eztrace_log"].iter().any(|name| has_locations(&path.join(name))) {
        let cause = "this OTF2 archive lacks its anchor file, NAME.otf2, as when a run is killed";
        return Err(Error::in_file(path.display(), cause));
    }
    Ok(None)
}

/// Whether `folder` has the files of locations, of which tracers number the first 0.
fn has_locations(folder: &Path) -> bool {
    ["0.evt", "0.def"].iter().any(|name| folder.join(name).is_file())
}

#[cfg(feature = "otf2")]
fn read(anchor: PathBuf) -> Result<Box<dyn Translator>, Error> {
    Ok(Box::new(archive::Archive::open(anchor)?))
}

#[cfg(not(feature = "otf2"))]
fn read(anchor: PathBuf) -> Result<Box<dyn Translator>, Error> {
    let cause =
        "this pdes-sim was built without OTF2; build it with the feature `otf2`, or pack the trace with one that was";
    Err(Error::in_file(anchor.display(), cause))
}
