//! The fields of a line, each checked against its bounds.

use serde::{Deserialize, Serialize};

use crate::error::{Cause, cause, require};
use crate::limits::MAX_RANKS;
use crate::text::words::{Words, parse, quote};
use crate::{MAX_TAG, Pattern};

const LATEST_VERSION: u64 = 3;

/// The arguments of the `recording` line.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Header {
    pub version: u64,
    pub ranks: u32,
    pub core_speed: f64,
}

impl Header {
    pub fn read(words: &mut Words) -> Result<Self, Cause> {
        let version = number(words, "a version")?;
        if !(1..=LATEST_VERSION).contains(&version) {
            return Err(cause!(
                "this is a recording of version {version}, and this pdes-sim reads versions 1 to {LATEST_VERSION}"
            ));
        }
        let ranks = number(words, "a number of ranks")?;
        let is_in_range = (1..=MAX_RANKS.into()).contains(&ranks);
        require(is_in_range, format_args!("a recording has 1 to {MAX_RANKS} ranks, not {ranks}"))?;
        let core_speed = parse(words.word(), "flops a second above 0", |&rate: &f64| rate.is_finite() && rate > 0.0)?;
        end(words)?;
        Ok(Self { version, ranks: ranks as u32, core_speed })
    }

    /// Whether all time between calls is written as computing, so that there are no `sleep` lines.
    pub fn has_wall_time(self) -> bool {
        self.version == 1
    }
}

#[inline(always)]
pub(super) fn number(words: &mut Words, what: &str) -> Result<u64, Cause> {
    match words.digits() {
        Some(value) => Ok(value),
        None => whole(words.word(), what),
    }
}

/// A number that is part of a word.
pub(super) fn whole(text: &[u8], what: &str) -> Result<u64, Cause> {
    parse(text, what, |_| true)
}

pub(super) fn split_at(text: &[u8], separator: u8) -> (&[u8], Option<&[u8]>) {
    let at = text.iter().position(|&byte| byte == separator);
    at.map_or((text, None), |at| (&text[..at], Some(&text[at + 1..])))
}

#[inline(always)]
pub(super) fn end(words: &mut Words) -> Result<(), Cause> {
    match words.at_end_of_line() {
        true => Ok(()),
        false => Err(cause!("expected the end of the line, found {}", quote(words.word()))),
    }
}

#[inline(always)]
pub(super) fn rank(value: u64, ranks: u32) -> Result<u32, Cause> {
    match value < ranks.into() {
        true => Ok(value as u32),
        false => Err(cause!("there is no rank {value}: the last is {}", ranks - 1)),
    }
}

#[inline(always)]
pub(super) fn tag(value: u64) -> Result<u32, Cause> {
    if value <= MAX_TAG.into() { Ok(value as u32) } else { Err(cause!("tag {value} is above the limit of {MAX_TAG}")) }
}

/// `PEER TAG`, where either may be `*`.
#[inline(always)]
pub(super) fn pattern(words: &mut Words, ranks: u32) -> Result<Pattern, Cause> {
    let from = or_any(words, "a source or `*`")?.map(|from| rank(from, ranks)).transpose()?;
    Ok(Pattern { from, tag: or_any(words, "a tag or `*`")?.map(tag).transpose()? })
}

/// A number, or `None` for `*`.
#[inline(always)]
pub(super) fn or_any(words: &mut Words, what: &str) -> Result<Option<u64>, Cause> {
    match words.digits() {
        Some(value) => Ok(Some(value)),
        None => Some(words.word()).filter(|word| word != b"*").map(|word| whole(word, what)).transpose(),
    }
}

/// Appends the numbers of a `word` such as `[8,0,16]` or `[]`.
pub(super) fn read_list(word: &[u8], what: &str, list: &mut Vec<u64>) -> Result<(), Cause> {
    let items =
        word.strip_prefix(b"[").ok_or_else(|| cause!("expected a list such as [1,2], found {}", quote(word)))?;
    let items = items.strip_suffix(b"]").ok_or_else(|| cause!("the list {} lacks its `]`", quote(word)))?;
    let mut each = items.split(|&byte| byte == b',').filter(|_| !items.is_empty());
    each.try_for_each(|item| whole(item, what).map(|number| list.push(number)))
}

pub(super) fn list(words: &mut Words, what: &str) -> Result<Vec<u64>, Cause> {
    let mut list = Vec::new();
    read_list(words.word(), what, &mut list).map(|()| list)
}

pub(super) fn ranks(words: &mut Words, ranks: u32) -> Result<Vec<u32>, Cause> {
    list(words, "a rank")?.into_iter().map(|value| rank(value, ranks)).collect()
}

/// The source and tag of the message that `pattern` took, given the `PEER,TAG` after a `=` if there was one.
#[inline(always)]
pub(super) fn matched(pattern: Pattern, outcome: Option<&[u8]>, ranks: u32) -> Result<(u32, u32), Cause> {
    let Some(outcome) = outcome else {
        return pattern.from.zip(pattern.tag).ok_or_else(|| "what the `*` matched is missing: `=PEER,TAG`".into());
    };
    let (from, its_tag) = source_and_tag(outcome, ranks)?;
    match pattern.accepts(from, its_tag) {
        true => Ok((from, its_tag)),
        false => Err(cause!("the receive does not accept a message from rank {from} with tag {its_tag}")),
    }
}

/// The `=PEER,TAG` that may end a line, without its `=`.
#[inline(always)]
pub(super) fn outcome<'a>(words: &mut Words<'a>) -> Result<Option<&'a [u8]>, Cause> {
    if words.at_end_of_line() {
        return Ok(None);
    }
    let word = words.word();
    word.strip_prefix(b"=").map(Some).ok_or_else(|| cause!("expected =PEER,TAG or no more, found {}", quote(word)))
}

/// `PEER,TAG`.
#[inline(always)]
pub(super) fn source_and_tag(outcome: &[u8], ranks: u32) -> Result<(u32, u32), Cause> {
    let (from, Some(its_tag)) = split_at(outcome, b',') else {
        return Err(cause!("expected PEER,TAG after `=`, found {}", quote(outcome)));
    };
    Ok((rank(whole(from, "a source")?, ranks)?, tag(whole(its_tag, "a tag")?)?))
}

/// The `PEER TAG BYTES` of a send.
#[inline(always)]
pub(super) fn send(words: &mut Words, ranks: u32) -> Result<(u32, u32, u64), Cause> {
    let to = rank(number(words, "a destination")?, ranks)?;
    Ok((to, tag(number(words, "a tag")?)?, number(words, "a size in bytes")?))
}

/// The name of an MPI function.
pub(super) fn function<'a>(words: &mut Words<'a>) -> Result<&'a str, Cause> {
    let word = words.word();
    let is_name = (1..=100).contains(&word.len()) && word.iter().all(u8::is_ascii_graphic);
    let function = str::from_utf8(word).ok().filter(|_| is_name);
    function.ok_or_else(|| cause!("expected a function's name, found {}", quote(word)))
}
