//! Columns of text.
//!
//! Their strings have a fixed width, since those of variable length are neither compressed nor checksummed. NUL pads
//! them, so a NUL in the text is stored as `\0`, and a backslash as `\\`.

// The bindings' own strings have a width that is fixed when the program is compiled.
#![allow(unsafe_code)]

use hdf5::sync::sync;
use hdf5::types::TypeDescriptor;
use hdf5::{Dataset, Dataspace, Result, h5check};
use hdf5_sys::h5d::{H5Dread, H5Dwrite};
use hdf5_sys::h5p::H5P_DEFAULT;
use hdf5_sys::h5s::H5S_ALL;

/// The bytes that `text` is stored in.
pub fn width(text: &str) -> usize {
    text.len() + text.bytes().filter(|byte| matches!(byte, b'\\' | b'\0')).count()
}

/// Puts `texts` into a column that is wide enough, from the row `first` on.
pub fn write<'t>(column: &Dataset, first: usize, texts: impl ExactSizeIterator<Item = &'t str>) -> Result<()> {
    let (kind, rows) = (column.dtype()?, texts.len());
    let mut cells = vec![0u8; rows * kind.size()];
    for (cell, text) in cells.chunks_mut(kind.size()).zip(texts) {
        let text = text.replace('\\', r"\\").replace('\0', r"\0");
        cell[..text.len()].copy_from_slice(text.as_bytes());
    }
    let (given, place) = (Dataspace::try_new(rows)?, column.space()?.select(first..first + rows)?);
    let buffer = cells.as_ptr().cast();
    // SAFETY: the buffer has the elements of `given`, in the dataset's own type, which holds no pointers.
    sync(|| h5check(unsafe { H5Dwrite(column.id(), kind.id(), given.id(), place.id(), H5P_DEFAULT, buffer) }))?;
    Ok(())
}

pub fn read(column: &Dataset) -> Result<Vec<String>> {
    let kind = column.dtype()?;
    let TypeDescriptor::FixedUnicode(width @ 1..) = kind.to_descriptor()? else {
        return Err("it is not text of a fixed width".into());
    };
    let length = column.space()?.size().checked_mul(kind.size()).ok_or("it is too large")?;
    let mut cells = vec![0u8; length];
    let buffer = cells.as_mut_ptr().cast();
    // SAFETY: the buffer has room for all the dataset's elements, in its own type, which holds no pointers.
    sync(|| h5check(unsafe { H5Dread(column.id(), kind.id(), H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer) }))?;
    let text = |cell| {
        let stored = str::from_utf8(cell).map_err(|_| "it is not UTF-8")?.trim_end_matches('\0');
        Ok(stored.split(r"\\").map(|part| part.replace(r"\0", "\0")).collect::<Vec<_>>().join("\\"))
    };
    cells.chunks(width).map(text).collect()
}
