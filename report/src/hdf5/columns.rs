//! The tables of a result as plain columns, for a program that has no reader of HDF5.

use std::io;
use std::path::Path;

use hdf5::types::{TypeDescriptor, VarLenUnicode};
use hdf5::{Dataset, Group, Location, Result};

use super::{open, text};

/// A group of the file.
pub struct Table {
    /// Such as `ranks`.
    pub name: String,
    /// What its rows are.
    pub description: String,
    /// In order of name.
    pub columns: Vec<Column>,
}

/// A dataset of the file.
pub struct Column {
    /// Such as `compute`.
    pub name: String,
    /// Empty for text.
    pub units: String,
    /// The number of rows and, if each cell is a list, its length.
    pub shape: Vec<usize>,
    /// Row by row.
    pub cells: Cells,
}

/// The content of a [`Column`].
pub enum Cells {
    /// Counts, numbers of things, bytes or picoseconds.
    Whole(Vec<u64>),
    /// Any other figures.
    Real(Vec<f64>),
    /// Names or sentences.
    Text(Vec<String>),
}

/// All tables of a file that [`write`](super::write()) has just written. Their content is not checked.
pub fn tables(path: &Path) -> io::Result<Vec<Table>> {
    let attempt = || open(path)?.groups()?.iter().map(table).collect::<Result<_>>();
    attempt().map_err(|error| io::Error::other(error.to_string()))
}

fn table(group: &Group) -> Result<Table> {
    let columns = group.datasets()?.iter().map(column).collect::<Result<_>>()?;
    Ok(Table { name: name_of(group), description: note(group, "description")?, columns })
}

fn column(dataset: &Dataset) -> Result<Column> {
    let (cells, units) = match dataset.dtype()?.to_descriptor()? {
        TypeDescriptor::Unsigned(_) => (Cells::Whole(dataset.read_raw()?), note(dataset, "units")?),
        TypeDescriptor::Float(_) => (Cells::Real(dataset.read_raw()?), note(dataset, "units")?),
        _ => (Cells::Text(text::read(dataset)?), String::new()),
    };
    Ok(Column { name: name_of(dataset), units, shape: dataset.shape(), cells })
}

fn name_of(object: &Location) -> String {
    object.name().rsplit('/').next().unwrap_or_default().into()
}

fn note(object: &Location, name: &str) -> Result<String> {
    Ok(object.attr(name)?.read_scalar::<VarLenUnicode>()?.to_string())
}
