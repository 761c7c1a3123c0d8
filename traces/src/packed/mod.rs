//! A trace as one compressed, indexed and checksummed file. `FORMAT.md` defines the format.
//!
//! Later releases must open what this one writes, so nothing here is shared with the byte code in memory. The
//! [`envelope`] holds chunks of ranks and an [`index`]. Each is a [`stream`] of columns. Programs go into columns
//! ([`encode`]) and come out of them ([`decode`]) under the same [`codes`] and the same [`rules`].

mod check;
mod codes;
mod decode;
mod encode;
mod envelope;
mod index;
mod read;
mod rules;
mod stream;
#[cfg(test)]
mod tests;
mod write;

pub(crate) use check::check;
pub use envelope::is_packed;
pub(crate) use read::survey;
pub use write::Packer;
