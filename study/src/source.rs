//! The text of a study file, and the line that a problem is on.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::Error;
use crate::file::File;

/// A real study is about a page long. The limit keeps it cheap to parse the file again to find the line of a problem.
const MAX_BYTES: usize = 1 << 20;

pub struct Source {
    path: PathBuf,
    text: String,
}

/// The keys and list indices that lead to a part of the file.
#[derive(Clone)]
pub struct Place<'s> {
    source: &'s Source,
    steps: Vec<String>,
}

impl Source {
    pub fn read(path: &Path) -> Result<(Source, File), Error> {
        let text = topologies::read_text(path)?;
        if text.len() > MAX_BYTES {
            return Err(Error::TooLarge { path: path.into(), cause: "larger than the limit of 1 MiB".into() });
        }
        let source = Source { path: path.into(), text };
        let file = toml::from_str::<File>(&source.text)
            .map_err(|error| source.blame(error.span().map_or(0, |span| span.start), error.message().trim_end()))?;
        Ok((source, file.with_defaults()))
    }

    pub fn at(&self, key: &str) -> Place<'_> {
        Place { source: self, steps: vec![key.into()] }
    }

    fn blame(&self, offset: usize, cause: impl Display) -> Error {
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        Error::Invalid { path: self.path.clone(), line, cause: cause.to_string() }
    }
}

impl<'s> Place<'s> {
    pub fn at(&self, step: impl ToString) -> Place<'s> {
        Place { source: self.source, steps: self.steps.iter().cloned().chain([step.to_string()]).collect() }
    }

    /// Paths count from the study's folder.
    pub fn beside(&self, path: &Path) -> PathBuf {
        self.source.path.parent().unwrap_or(Path::new("")).join(path)
    }

    /// An error on the line of this place. If its key is absent, it is the line of the table that lacks the key.
    pub fn refuse(&self, cause: impl Display) -> Error {
        let root = DeTable::parse(&self.source.text).expect("it was read before");
        let root = Spanned::new(0..0, DeValue::Table(root.into_inner()));
        let found = self.steps.iter().scan(&root, |value, step| {
            *value = match value.get_ref() {
                DeValue::Table(table) => table.iter().find(|(key, _)| key.get_ref() == step)?.1,
                DeValue::Array(list) => list.get(step.parse::<usize>().ok()?)?,
                _ => return None,
            };
            Some(value.span().start)
        });
        self.source.blame(found.last().unwrap_or(0), cause)
    }

    /// Fails unless there are `names`, and they can be told apart and printed. This is the place of their list.
    pub fn check_names(&self, what: &str, names: &[&str]) -> Result<(), Error> {
        let mut seen = std::collections::HashSet::new();
        for (index, name) in names.iter().enumerate() {
            let place = self.at(index).at("name");
            if name.trim().is_empty() || name.contains(char::is_control) {
                return Err(place.refuse(format!("{name:?} is no name: it is blank, or has a control character")));
            } else if !seen.insert(name) {
                return Err(place.refuse(format!("there is already a {what} `{name}`")));
            }
        }
        if names.is_empty() { Err(self.refuse(format!("a study needs at least one {what}"))) } else { Ok(()) }
    }

    /// The index of `name` among `names`.
    pub fn find(&self, what: &str, name: &str, names: &[&str]) -> Result<usize, Error> {
        let unknown =
            || self.refuse(format!("there is no {what} `{name}`, only `{}`", names.iter().unique().join("`, `")));
        names.iter().position(|known| *known == name).ok_or_else(unknown)
    }
}
