//! Separates what the benchmark's first rank printed from the rest of a job's log.
//!
//! Launchers put a label before each line, such as `0: `, `[0] `, `nid001 0: ` or `[1,0]<stdout>:`, often with the time.
//! No list of them is needed, since a benchmark's heading shows its own: it is whatever stands before the `#`.

use std::sync::LazyLock;

use regex::Regex;

use super::Line;

/// A time, with its date if it has one. This part of a label differs from line to line.
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let date = r"([A-Z][a-z]{2} ){1,2} ?\d+ |\d+[-/]\d+[-/]\d+[T ]";
    Regex::new(&format!(r"({date})?\d+:\d\d:\d\d([.,]\d+)?( \d{{4}}\b)?|\d+\.\d+")).expect("it is a pattern")
});
static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d+|[A-Za-z]+|[ \t]+|.").expect("it is a pattern"));

/// The label of one stream of one rank, as two patterns.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Label {
    /// Matches that label at any time.
    own: String,
    /// Matches the labels of other ranks and streams too.
    any: String,
}

impl Label {
    /// The label of which `sample` is an instance.
    pub fn like(sample: &str) -> Label {
        let (text, mut label) = (sample.trim(), Label::default());
        if text.is_empty() {
            return label;
        }
        let clocks: Vec<_> = CLOCK.find_iter(text).map(|clock| clock.range()).collect();
        for word in WORD.find_iter(text) {
            let (is_clock, word) = (clocks.iter().any(|clock| clock.contains(&word.start())), word.as_str());
            let literal = regex::escape(word);
            let (own, any) = match word.as_bytes()[0] {
                b'0'..=b'9' => (if is_clock { "[0-9]+" } else { &*literal }, "[0-9]+"),
                b' ' | b'\t' => (r"[ \t]+", r"[ \t]+"),
                letter if letter.is_ascii_alphabetic() && is_clock => ("[A-Za-z]+", "[A-Za-z]+"),
                _ if word == "stdout" => (word, "std[a-z]+"),
                _ => (&*literal, &*literal),
            };
            label.own += own;
            label.any += any;
        }
        // Hydra and Open MPI label each piece that a rank writes, and so also the middle of a line.
        if !text.contains([']', '>']) {
            label.any.insert_str(0, r"^\s*");
        }
        if sample.ends_with([' ', '\t']) {
            label.any += r"(?:[ \t]|$)";
        }
        label
    }

    /// The lines that have this label, without it.
    pub fn lines(&self, log: &str) -> Vec<Line> {
        let numbered = (1..).zip(log.split_inclusive('\n')).map(|(number, text)| Line {
            number,
            text: text.trim_end_matches('\n').to_owned(),
            is_ended: text.ends_with('\n'),
        });
        let lines = if self.own.is_empty() { numbered.collect() } else { self.joined_pieces(numbered) };
        lines.into_iter().map(|line| Line { text: line.text.trim().to_owned(), ..line }).collect()
    }

    fn joined_pieces(&self, log: impl Iterator<Item = Line>) -> Vec<Line> {
        let [own, any] = [&format!("^{}$", self.own), &self.any].map(|it| Regex::new(it).expect("its text is escaped"));
        let (mut lines, mut open) = (Vec::new(), None);
        for Line { number, text, is_ended } in log {
            let mut labels = any.find_iter(&text).peekable();
            while let Some(label) = labels.next() {
                if !own.is_match(label.as_str().trim()) {
                    continue;
                }
                let next = labels.peek().map(|next| next.start());
                let line = open.get_or_insert(Line { number, text: String::new(), is_ended: false });
                line.text += &text[label.end()..next.unwrap_or(text.len())];
                // The line break belongs to the last piece.
                if next.is_none() {
                    lines.extend(open.take().map(|line| Line { is_ended, ..line }));
                }
            }
        }
        lines.extend(open);
        lines
    }
}
