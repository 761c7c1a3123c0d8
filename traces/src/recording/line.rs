//! One line of a recording on its own, for tools that follow a rank's file while it is written.

use super::fields;
use crate::text::verb::{Verb, verb};
use crate::text::words::Words;

/// A line of a recording, such as `0 isend 2 7 8000 0 1`.
///
/// It is read with the same field parsers as a whole recording, but nothing is checked that depends on other lines.
#[derive(Clone)]
pub struct RecordedLine<'a> {
    text: &'a str,
    action: &'a str,
    arguments: Words<'a>,
}

impl<'a> RecordedLine<'a> {
    /// Splits `text` into its action and its arguments. A comment or a blank line has neither.
    pub fn new(text: &'a str) -> Self {
        let mut arguments = Words::of_line(text);
        let _rank = arguments.word();
        let action = str::from_utf8(arguments.word()).unwrap_or_default();
        Self { text, action, arguments }
    }

    /// The name of the action, such as `isend`.
    pub fn action(&self) -> &'a str {
        self.action
    }

    /// The destination, tag and bytes of a send of any mode.
    pub fn send(&self) -> Option<(u32, u32, u64)> {
        let Verb::Send { .. } = verb(self.action.as_bytes())? else { return None };
        fields::send(&mut self.arguments.clone(), u32::MAX).ok()
    }

    /// The function that an `unmodelled` line names.
    pub fn unmodelled(&self) -> Option<&'a str> {
        (self.action == "unmodelled").then(|| fields::function(&mut self.arguments.clone()).ok())?
    }

    /// The request that a non-blocking call starts.
    pub fn request(&self) -> Option<u64> {
        self.split_request()?.1.parse().ok()
    }

    /// The line without the request that it starts, if it starts one.
    pub fn without_request(&self) -> &'a str {
        self.split_request().map_or(self.text, |(rest, _)| rest)
    }

    fn split_request(&self) -> Option<(&'a str, &'a str)> {
        match verb(self.action.as_bytes())? {
            Verb::Send { blocking: false, .. }
            | Verb::Recv { blocking: false }
            | Verb::Collective { blocking: false, .. } => self.text.rsplit_once(' '),
            _ => None,
        }
    }

    /// For each wildcard whose match the line reports, the request of the receive and the source that it matched.
    /// A blocking receive or a probe reports its own match, and has no request.
    pub fn matched_sources(&self) -> impl Iterator<Item = (Option<u64>, u32)> + use<'a> {
        let mut arguments = self.arguments.clone();
        std::iter::from_fn(move || (!arguments.at_end_of_line()).then(|| arguments.word())).filter_map(|word| {
            let (request, outcome) = fields::split_at(word, b'=');
            let (source, _tag) = fields::source_and_tag(outcome?, u32::MAX).ok()?;
            Some((fields::whole(request, "a request").ok(), source))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::RecordedLine;

    #[test]
    fn a_line_is_read_without_its_file() {
        let send = RecordedLine::new("0 isend 2 7 8000 0 5");
        assert_eq!((send.action(), send.send(), send.request()), ("isend", Some((2, 7, 8000)), Some(5)));
        assert_eq!(send.without_request(), "0 isend 2 7 8000 0");
        let sources = |text| RecordedLine::new(text).matched_sources().collect::<Vec<_>>();
        assert_eq!(sources("0 waitall 4 1=2,7 3=0,7"), [(Some(1), 2), (Some(3), 0)]);
        assert_eq!(sources("0 recv * 7 8 0 =3,7"), [(None, 3)]);
        assert_eq!(RecordedLine::new("0 unmodelled MPI_Put").unmodelled(), Some("MPI_Put"));
        assert_eq!(RecordedLine::new("# send 1 2 3").send(), None);
    }
}
