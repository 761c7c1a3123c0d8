//! DUMPI, as sst-dumpi writes it: a text `.meta`, and a binary file for each rank.
//!
//! [`records`] decodes a file by the [`signatures`] of its functions, and [`lines`] translates each record. A rank's
//! records name [`datatypes`], [`communicators`] and requests ([`messages`]) by handles, which are used again once
//! they are freed. So each of those follows the calls that make them. [`collectives`] and [`windows`] have the other calls.

mod collectives;
mod communicators;
mod datatypes;
mod lines;
mod messages;
mod records;
mod signatures;
mod windows;

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::error::{Cause, cause};
use crate::limits::MAX_RANKS;
use crate::recording::translation::{Script, Translator, main_file};
use crate::spill::Array;
use crate::text::compression::{Text, open_regular};
use crate::{Error, Options};
use records::{MAGIC, Records};

#[derive(Debug)]
struct Dumpi {
    meta: PathBuf,
    ranks: u32,
    /// What comes before `-RANK.bin` in the name of a file.
    prefix: String,
    derived_type_bytes: Option<u32>,
}

/// `None` if `path` is neither a `.meta` file nor a folder with one.
pub(crate) fn open(path: &Path, options: &Options) -> Result<Option<Box<dyn Translator>>, Error> {
    let Some(meta) = main_file(path, "meta", |meta| read_text(meta).is_ok_and(|text| text.contains("numprocs")))?
    else {
        let cause =
            "this is of a DUMPI trace, which is named by its .meta file: the one with `numprocs` and `fileprefix`";
        let is_part = !matches!(main_file(path, "bin", has_magic), Ok(None)) && (path.is_dir() || has_magic(path));
        return if is_part { Err(Error::in_file(path.display(), cause)) } else { Ok(None) };
    };
    let trace = Dumpi::read(&meta, options).map_err(|cause| Error::in_file(meta.display(), cause))?;
    Ok(Some(Box::new(trace)))
}

fn has_magic(path: &Path) -> bool {
    let mut start = [0; 8];
    open_regular(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == MAGIC
}

fn read_text(meta: &Path) -> io::Result<String> {
    let mut text = Vec::new();
    Text::of(open_regular(meta)?)?.reader.take(1 << 16).read_to_end(&mut text)?;
    Ok(String::from_utf8_lossy(&text).trim_start_matches('\u{feff}').into())
}

impl Dumpi {
    fn read(meta: &Path, options: &Options) -> Result<Dumpi, Cause> {
        let text = read_text(meta).map_err(|error| cause!("cannot read: {error}"))?;
        let value = |key| {
            let mut pairs = text.split(['\n', '\r']).filter_map(|line| line.split_once('='));
            let value = pairs.find(|pair| pair.0.trim().eq_ignore_ascii_case(key)).map(|pair| pair.1.trim());
            value.ok_or_else(|| cause!("the .meta file of a DUMPI trace has a line `{key}=...`, and this has none"))
        };
        let ranks = value("numprocs")?.parse().ok().filter(|ranks| (1..=MAX_RANKS).contains(ranks));
        let ranks = ranks.ok_or_else(|| cause!("`numprocs` must be a number from 1 to {MAX_RANKS}"))?;
        // The prefix may have the folder in which the trace was first written.
        let prefix = value("fileprefix")?.rsplit('/').next().unwrap_or_default().into();
        let trace = Dumpi { meta: meta.into(), ranks, prefix, derived_type_bytes: options.derived_type_bytes };
        let (last, beyond) = (trace.file(ranks - 1, 0), trace.file(ranks, 0));
        if !last.exists() {
            return Err(cause!("the file of the last of its {ranks} ranks is missing: {}", last.display()));
        } else if beyond.exists() {
            return Err(cause!("`numprocs` is {ranks}, but a further rank has a file: {}", beyond.display()));
        }
        Ok(trace)
    }
}

impl Translator for Dumpi {
    fn format(&self) -> &'static str {
        "dumpi"
    }

    fn ranks(&self) -> u32 {
        self.ranks
    }

    fn ticks_per_second(&self) -> u64 {
        records::TICKS_PER_SECOND
    }

    fn files(&self) -> Vec<PathBuf> {
        [self.meta.clone()].into_iter().chain((0..self.ranks).map(|rank| self.file(rank, 0))).collect()
    }

    fn file(&self, rank: u32, _: u32) -> PathBuf {
        self.meta.with_file_name(format!("{}-{rank:04}.bin", self.prefix))
    }

    fn translate(&self, rank: u32, script: &mut Script) -> Result<(), Error> {
        let path = self.file(rank, 0);
        let data = open_regular(&path).and_then(Array::read);
        let data = data.map_err(|error| Error::in_file(path.display(), format_args!("cannot read: {error}")))?;
        let mut records = Records::of(&data).map_err(|cause| Error::in_file(path.display(), cause))?;
        lines::write(&mut records, [rank, self.ranks], self.derived_type_bytes, script)
            .map_err(|cause| Error::at(path.display(), records.count, cause))
    }
}
