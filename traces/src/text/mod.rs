//! What the formats that are text share: a file's [`compression`], its [`blocks`] of whole lines, the [`words`] of a
//! line, and the [`verb`] that names its action.

pub(crate) mod blocks;
pub(crate) mod compression;
pub(crate) mod verb;
pub(crate) mod words;
