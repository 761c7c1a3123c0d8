//! Slurm's host-list expressions, such as `tux[000-015,20],r[1-2]n[01-04]`.

/// The most nodes of a list, or of a topology. A platform in XML has room for so many.
pub const MAX_NODES: usize = 1 << 18;
/// Slurm's own limit for a switch, and the system's for a host.
const MAX_NAME_BYTES: usize = 64;

/// What is wrong with a list. The texts in it are [excerpts](excerpt).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// It names nothing.
    #[error("the list has no name")]
    Empty,
    /// One of its patterns, given first, is bad.
    #[error("`{0}`: {1}")]
    Pattern(String, PatternError),
}

/// What is wrong with one pattern of a list, such as `tux[0-15]`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatternError {
    /// A character that would need quoting.
    #[error("a name cannot hold {0:?}")]
    Character(char),
    /// A bracket is left open.
    #[error("a `[` is not closed")]
    Unclosed,
    /// Something else stands in brackets.
    #[error("expected a number or a range such as 0-15, found `{0}`")]
    NotARange(String),
    /// A range ends before it starts.
    #[error("the range {0}-{1} runs backwards")]
    Backwards(u64, u64),
    /// A name is longer than Slurm allows.
    #[error("a name is longer than {MAX_NAME_BYTES} bytes")]
    TooLong,
    /// It takes the list beyond [`MAX_NODES`].
    #[error("more names than the limit of {MAX_NODES}")]
    TooMany,
}

/// The names of a list, in order. They hold only letters, digits and `._-+@/`, and so need no quoting in any file.
///
/// ```
/// assert_eq!(topologies::hostlist::expand("n[09-10],login").unwrap(), ["n09", "n10", "login"]);
/// ```
///
/// # Errors
/// The list is malformed or empty, or has more than [`MAX_NODES`] names.
pub fn expand(list: &str) -> Result<Vec<String>, Error> {
    let names = expand_any(list)?;
    for name in &names {
        if let Some(character) = name.chars().find(|&it| !it.is_alphanumeric() && !"._-+@/".contains(it)) {
            return Err(Error::Pattern(excerpt(name), PatternError::Character(character)));
        }
    }
    if names.is_empty() { Err(Error::Empty) } else { Ok(names) }
}

/// Like [`expand`] for a list of switches, which may be empty and whose names may hold any character.
///
/// # Errors
/// The list is malformed, or has more than [`MAX_NODES`] names.
pub fn expand_any(list: &str) -> Result<Vec<String>, Error> {
    let mut names = Vec::new();
    for pattern in patterns(list, |character| character == ',' || character.is_whitespace()) {
        let more = expand_pattern(pattern, MAX_NODES - names.len());
        names.extend(more.map_err(|cause| Error::Pattern(excerpt(pattern), cause))?);
    }
    Ok(names)
}

/// The parts of `list` between the separators that are not in brackets.
pub(crate) fn patterns(list: &str, is_separator: fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut in_brackets = false;
    let separates = move |character: char| {
        in_brackets = character == '[' || (in_brackets && character != ']');
        !in_brackets && is_separator(character)
    };
    list.split(separates).map(str::trim).filter(|pattern| !pattern.is_empty())
}

fn expand_pattern(pattern: &str, room: usize) -> Result<Vec<String>, PatternError> {
    let mut pieces = pattern.split('[');
    let mut names = vec![pieces.next().unwrap_or_default().to_owned()];
    check_length(names[0].len())?;
    for piece in pieces {
        let (ranges, suffix) = piece.split_once(']').ok_or(PatternError::Unclosed)?;
        let numbers = numbers(ranges, room / names.len())?;
        // Before the names are made: a long one would be copied for every number.
        let longest = |texts: &[String]| texts.iter().map(String::len).max().unwrap_or(0);
        check_length(longest(&names) + longest(&numbers) + suffix.len())?;
        names = names.iter().flat_map(|name| numbers.iter().map(move |it| format!("{name}{it}{suffix}"))).collect();
    }
    if names.len() > room { Err(PatternError::TooMany) } else { Ok(names) }
}

/// What stands in a pair of brackets. The start of a range gives the width of its numbers.
fn numbers(ranges: &str, room: usize) -> Result<Vec<String>, PatternError> {
    let mut numbers = Vec::new();
    for range in ranges.split(',').map(str::trim) {
        let (start, end) = range.split_once('-').unwrap_or((range, range));
        let number = |text: &str| {
            let number = text.parse::<u64>().ok().filter(|_| !text.starts_with('+'));
            number.ok_or_else(|| PatternError::NotARange(excerpt(range)))
        };
        let (first, last, width) = (number(start)?, number(end)?, start.len());
        check_length(width)?;
        if last < first {
            return Err(PatternError::Backwards(first, last));
        } else if last - first >= (room - numbers.len()) as u64 {
            return Err(PatternError::TooMany);
        }
        numbers.extend((first..=last).map(|number| format!("{number:0width$}")));
    }
    Ok(numbers)
}

fn check_length(bytes: usize) -> Result<(), PatternError> {
    if bytes > MAX_NAME_BYTES { Err(PatternError::TooLong) } else { Ok(()) }
}

/// The start of a text that may be anything, for a message.
pub fn excerpt(text: &str) -> String {
    text.chars().take(MAX_NAME_BYTES).flat_map(char::escape_debug).collect()
}
