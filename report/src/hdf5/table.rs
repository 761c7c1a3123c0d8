//! A table: a group whose datasets have a row each for the same things.

use std::collections::BTreeMap;

use hdf5::types::{TypeDescriptor, VarLenUnicode};
use hdf5::{Dataset, File, Group, H5Type, Location, Result};
use models::explain::Cause;

use super::text;

const CHUNK_BYTES: usize = 256 << 10;
const BATCH_ROWS: usize = 1 << 14;
/// Deflate shrinks nothing more than 1,032 times.
const MOST_SHRINKAGE: u64 = 1100;

/// Adds an attribute for people to read. No result depends on it.
fn note(object: &Location, name: &str, text: &str) -> Result<()> {
    let text: VarLenUnicode = text.parse().expect("our own notes have no NUL");
    object.new_attr::<VarLenUnicode>().create(name)?.write_scalar(&text)
}

pub fn has_table(file: &File, name: &str) -> Result<bool> {
    Ok(file.member_names()?.iter().any(|member| member == name))
}

/// Writes some rows of a table, column by column.
pub struct Writer<'r, R> {
    group: Group,
    rows: &'r [R],
    /// Where those rows lie, and how many the table has.
    first: usize,
    count: usize,
    /// They stay open from batch to batch, so that a chunk is compressed once. The order in which they close
    /// sets the order of their chunks in the file.
    columns: BTreeMap<String, Dataset>,
}

impl<'r, R> Writer<'r, R> {
    /// For all the `rows` of a table.
    pub fn new(file: &File, name: &str, description: &str, rows: &'r [R]) -> Result<Self> {
        let group = file.create_group_builder().obj_track_times(false).create(name)?;
        note(&group, "description", description)?;
        Ok(Writer { group, rows, first: 0, count: rows.len(), columns: BTreeMap::new() })
    }

    /// Makes it a table of `count` other rows, of which only a batch is held at a time. `fill` writes each batch.
    pub fn stream(
        self,
        (mut rows, count): (impl Iterator<Item = R>, usize),
        fill: impl for<'b> Fn(Writer<'b, R>) -> Result<Writer<'b, R>>,
    ) -> Result<()> {
        let Writer { mut group, mut columns, .. } = self;
        for first in (0..count.max(1)).step_by(BATCH_ROWS) {
            let batch = Vec::from_iter(rows.by_ref().take(BATCH_ROWS));
            Writer { group, columns, .. } = fill(Writer { group, rows: &batch, first, count, columns })?;
        }
        // Closing a column would hide a failure to write its last chunk.
        group.file()?.flush()
    }

    /// The column `name`, whose cells have this `shape`. It is made with the first rows.
    fn column(&mut self, name: &str, units: Option<&str>, kind: &TypeDescriptor, shape: &[usize]) -> Result<&Dataset> {
        if self.first == 0 {
            let (mut builder, shape) = (self.group.new_dataset_builder(), [&[self.count], shape].concat());
            // What is empty can have no chunks, and so no filters.
            if !shape.contains(&0) {
                let mut chunk = shape.clone();
                chunk[0] = (CHUNK_BYTES / (kind.size() * shape[1..].iter().product::<usize>())).clamp(1, shape[0]);
                builder = builder.chunk(chunk).chunk_cache(7, CHUNK_BYTES, 1.0).shuffle().deflate(1).fletcher32();
            }
            let column = builder.obj_track_times(false).empty_as(kind).shape(shape).create(name)?;
            units.map_or(Ok(()), |units| note(&column, "units", units))?;
            self.columns.insert(name.into(), column);
        }
        Ok(&self.columns[name])
    }

    pub fn numbers<T: H5Type>(mut self, name: &str, units: &str, pick: impl Fn(&R) -> T) -> Result<Self> {
        let (values, first) = (Vec::from_iter(self.rows.iter().map(pick)), self.first);
        let column = self.column(name, Some(units), &T::type_descriptor(), &[])?;
        if !values.is_empty() {
            column.write_slice(&values[..], first..first + values.len())?;
        }
        Ok(self)
    }

    /// A column of equally long lists, in a table that is written at once.
    pub fn lists<T: H5Type + Clone>(mut self, name: &str, units: &str, pick: impl Fn(&R) -> &[T]) -> Result<Self> {
        let lists: Vec<_> = self.rows.iter().map(pick).collect();
        let length = lists.first().map_or(0, |list| list.len());
        self.column(name, Some(units), &T::type_descriptor(), &[length])?.write_raw(&lists.concat())?;
        Ok(self)
    }

    /// A column for each cause.
    pub fn causes<T: H5Type + Copy>(self, units: &str, pick: impl Fn(&R) -> [T; Cause::COUNT]) -> Result<Self> {
        let add = |table: Self, cause: Cause| table.numbers(cause.name(), units, |row| pick(row)[cause as usize]);
        Cause::ALL.into_iter().try_fold(self, add)
    }

    /// A column of text, in a table that is written at once.
    pub fn texts(self, name: &str, pick: impl Fn(&R) -> &str) -> Result<Self> {
        let width = self.rows.iter().map(|row| text::width(pick(row))).max().unwrap_or(0);
        self.texts_within(name, width, pick)
    }

    /// A column in which no text's [width](text::width) is above `width`.
    pub fn texts_within(mut self, name: &str, width: usize, pick: impl Fn(&R) -> &str) -> Result<Self> {
        let (rows, first) = (self.rows, self.first);
        let column = self.column(name, None, &TypeDescriptor::FixedUnicode(width.max(1)), &[])?;
        if !rows.is_empty() {
            text::write(column, first, rows.iter().map(pick))?;
        }
        Ok(self)
    }
}

/// Reads a table's columns, each of which has [`Reader::rows`] elements. Its errors name the column.
pub struct Reader<'f> {
    file: &'f File,
    name: &'static str,
    pub rows: usize,
}

impl<'f> Reader<'f> {
    /// The column `first` gives the number of rows.
    pub fn new(file: &'f File, name: &'static str, first: &str) -> Result<Self> {
        let table = Reader { file, name, rows: 0 };
        let rows = table.with(first, |column| column.get_shape()?.first().copied().ok_or("it has no rows".into()))?;
        Ok(Reader { rows, ..table })
    }

    /// A table that must have exactly one row.
    pub fn single(file: &'f File, name: &'static str) -> Self {
        Reader { file, name, rows: 1 }
    }

    fn with<T>(&self, name: &str, read: impl FnOnce(&Dataset) -> Result<T>) -> Result<T> {
        let path = format!("/{}/{name}", self.name);
        let attempt = || {
            let column = self.file.dataset(&path)?;
            // Memory is taken for the size that the file claims.
            let cell = column.dtype()?.size() as u64;
            let bytes = column.get_shape()?.iter().fold(cell, |bytes, &size| bytes.saturating_mul(size as u64));
            if bytes / MOST_SHRINKAGE > column.storage_size() {
                return Err("it is larger than what is stored of it".into());
            }
            read(&column)
        };
        attempt().map_err(|error| format!("{path}: {error}").into())
    }

    fn column<T>(&self, name: &str, axes: usize, read: impl FnOnce(&Dataset) -> Result<T>) -> Result<T> {
        self.with(name, |column| match column.get_shape()? {
            shape if shape.len() == axes && shape[0] == self.rows => read(column),
            shape => Err(format!("its shape is {shape:?}, in a table of {} rows", self.rows).into()),
        })
    }

    pub fn numbers<T: H5Type>(&self, name: &str) -> Result<Vec<T>> {
        self.column(name, 1, |column| column.read_raw())
    }

    /// The cell of a [`single`](Self::single) table.
    pub fn number<T: H5Type>(&self, name: &str) -> Result<T> {
        Ok(self.numbers(name)?.remove(0))
    }

    pub fn lists<T: H5Type + Clone>(&self, name: &str) -> Result<Vec<Vec<T>>> {
        self.column(name, 2, |column| Ok(column.read_2d::<T>()?.rows().into_iter().map(|row| row.to_vec()).collect()))
    }

    /// A file without findings is of the first release, which counted sleep and the time before the start as computing.
    pub fn causes<T: H5Type + Copy + Default>(&self) -> Result<Vec<[T; Cause::COUNT]>> {
        let (has_all, has_storage) = (has_table(self.file, "findings")?, has_table(self.file, "storage")?);
        let column = |cause: Cause| match cause {
            Cause::Sleep | Cause::BeforeStart if !has_all => Ok(vec![T::default(); self.rows]),
            Cause::Storage if !has_storage => Ok(vec![T::default(); self.rows]),
            _ => self.numbers::<T>(cause.name()),
        };
        let columns = Cause::ALL.into_iter().map(column).collect::<Result<Vec<_>>>()?;
        Ok(self.each(|row| std::array::from_fn(|cause| columns[cause][row])))
    }

    pub fn texts(&self, name: &str) -> Result<Vec<String>> {
        self.column(name, 1, text::read)
    }

    /// A column of names, each of which `find` must know.
    pub fn named<T>(&self, name: &str, find: impl Fn(&str) -> Option<T>) -> Result<Vec<T>> {
        let find = |text: &String| find(text).ok_or_else(|| format!("{text:?} is unknown").into());
        self.column(name, 1, |column| text::read(column)?.iter().map(find).collect())
    }

    pub fn each<T>(&self, row: impl FnMut(usize) -> T) -> Vec<T> {
        (0..self.rows).map(row).collect()
    }
}
