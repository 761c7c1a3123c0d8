//! The words and numbers of lines of text.

use std::str::FromStr;

use crate::error::{Cause, cause};

/// What is left of text that ends with a newline. Between calls it never starts with a blank.
#[derive(Clone)]
pub(crate) struct Words<'a>(&'a [u8]);

#[inline(always)]
fn ends_line(byte: u8) -> bool {
    matches!(byte, b'\n' | b'#')
}

#[inline(always)]
fn without_blanks(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\t' | b'\r', rest @ ..] = text {
        text = rest;
    }
    text
}

/// Splits off the first word, however long and however separated.
#[inline(never)]
fn split_word(text: &[u8]) -> (&[u8], &[u8]) {
    let ends_word = |&byte: &u8| matches!(byte, b' ' | b'\t' | b'\r') || ends_line(byte);
    let (word, rest) = text.split_at(text.iter().position(ends_word).unwrap_or(text.len()));
    (word, without_blanks(rest))
}

impl<'a> Words<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        debug_assert!(text.is_empty() || text.ends_with(b"\n"));
        Self(without_blanks(text))
    }

    /// The words of one line, which need not end with a newline. There is no next line to go to.
    pub fn of_line(line: &'a str) -> Self {
        Self(without_blanks(line.as_bytes()))
    }

    #[inline(always)]
    pub fn at_end_of_text(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether nothing but a comment is left of the line.
    #[inline(always)]
    pub fn at_end_of_line(&self) -> bool {
        self.0.first().is_none_or(|&byte| ends_line(byte))
    }

    /// Goes to the end of the line.
    #[inline(always)]
    pub fn skip_words(&mut self) {
        if self.0[0] != b'\n' {
            let length = memchr::memchr(b'\n', self.0).expect("the text ends with a newline");
            self.0 = &self.0[length..];
        }
    }

    #[inline(always)]
    pub fn next_line(&mut self) {
        self.skip_words();
        self.0 = without_blanks(&self.0[1..]);
    }

    /// Passes `length` bytes if a word ends there in the usual way.
    #[inline(always)]
    fn pass_word(&mut self, length: usize) -> bool {
        match self.0.get(length..) {
            Some([b' ', rest @ ..]) if rest.first() > Some(&b' ') => self.0 = rest,
            Some(rest @ [b'\n', ..]) => self.0 = rest,
            Some([b' ' | b'\t' | b'\r', rest @ ..]) => self.0 = without_blanks(rest),
            _ => return false,
        }
        true
    }

    /// The next word of the line; empty if there is none.
    #[inline(always)]
    pub fn word(&mut self) -> &'a [u8] {
        let text = self.0;
        // Every byte that can end a word is this low.
        let length = text.iter().take_while(|&&byte| byte > b'#').count();
        if self.pass_word(length) {
            return &text[..length];
        }
        let word;
        (word, self.0) = split_word(text);
        word
    }

    /// Takes the next word if it is a short run of digits, as nearly every number is.
    #[inline(always)]
    pub fn digits(&mut self) -> Option<u64> {
        let (mut length, mut value) = (0, 0u64);
        while let Some(digit @ b'0'..=b'9') = self.0.get(length) {
            value = value.wrapping_mul(10).wrapping_add((digit - b'0').into());
            length += 1;
        }
        ((1..=18).contains(&length) && self.pass_word(length)).then_some(value)
    }

    /// The next word as a whole number. `what` names it in messages.
    #[inline(always)]
    pub fn integer(&mut self, what: &str) -> Result<i64, Cause> {
        match self.digits() {
            Some(value) => Ok(value as i64),
            None => self.parsed(what, |_| true),
        }
    }

    /// The next word as a finite number.
    #[inline(always)]
    pub fn float(&mut self, what: &str) -> Result<f64, Cause> {
        match self.digits() {
            Some(value) => Ok(value as i64 as f64),
            None => self.parsed(what, |value: &f64| value.is_finite()),
        }
    }

    /// Inlined like every other method, so that `self` can live in registers.
    #[inline(always)]
    fn parsed<T: FromStr>(&mut self, what: &str, valid: fn(&T) -> bool) -> Result<T, Cause> {
        let word;
        (word, self.0) = split_word(self.0);
        parse(word, what, valid)
    }
}

#[inline(never)]
pub(crate) fn parse<T: FromStr>(word: &[u8], what: &str, valid: fn(&T) -> bool) -> Result<T, Cause> {
    let value = str::from_utf8(word).ok().and_then(|word| word.parse().ok());
    value.filter(valid).ok_or_else(|| match word {
        [] => cause!("the line ends where {what} should be"),
        _ => cause!("expected {what}, found {}", quote(word)),
    })
}

/// Some text of the trace, made fit for a message.
pub(crate) fn quote(text: &[u8]) -> String {
    const LONGEST: usize = 60;
    let shown = String::from_utf8_lossy(&text[..text.len().min(LONGEST)]);
    let more = if text.len() > LONGEST { "..." } else { "" };
    format!("`{}{more}`", shown.escape_debug())
}
