//! Hands every line to the parser, and goes on after those that it refuses.

use std::collections::BTreeMap;

use super::losses::Losses;
use crate::Options;
use crate::check::problems::{Position, Problems};
use crate::error::Cause;
use crate::text::blocks::{NOT_TEXT, cannot_read_on};
use crate::text::verb::verb;
use crate::text::words::Words;
use crate::tit::files::Files;
use crate::tit::scan::NO_ACTIONS;
use crate::tit::script::{Script, Summary};
use crate::tit::{older, parse};

/// All that can be read of a trace in one dialect.
#[derive(Default)]
pub(super) struct Reading {
    pub options: Options,
    /// By rank and file. A refused line is in its rank's script as one that does nothing.
    pub scripts: BTreeMap<(u32, u32), Script>,
    pub calls: BTreeMap<Vec<u8>, u64>,
    pub problems: Problems,
    pub losses: Losses,
    name: Vec<u8>,
    arguments: Vec<u8>,
}

impl Reading {
    /// Reads the files from `first_file` on. Gives up once it has `enough` problems.
    pub fn of(files: &Files, first_file: u32, options: Options, enough: u64) -> Self {
        let mut reading = Self { options, ..Self::default() };
        let (mut buffer, mut lines) = (Vec::new(), 0);
        for piece in first_file as usize..files.pieces() {
            if !files.is_single() {
                lines = 0;
            }
            if reading.piece(files, piece, &mut lines, &mut buffer, enough).is_none() {
                reading.losses.files.insert(files.file_of(piece));
                if files.is_single() || reading.problems.count() >= enough {
                    break;
                }
            }
        }
        reading
    }

    /// `None` if the rest of the file is lost.
    fn piece(&mut self, files: &Files, piece: usize, lines: &mut u64, buffer: &mut Vec<u8>, enough: u64) -> Option<()> {
        let file = files.file_of(piece);
        let opened = files.open(piece);
        let mut blocks =
            opened.map_err(|error| self.problems.add((file, 0), || files.unreadable(file, &error))).ok()?;
        let (mut has_words, mut has_actions) = (files.is_single(), *lines > 0);
        loop {
            let block = blocks.next(buffer).map_err(cannot_read_on);
            let Some(block) = block.map_err(|cause| self.problems.at(files, (file, *lines + 1), cause)).ok()? else {
                break;
            };
            for text in block.split_inclusive(|&byte| byte == b'\n') {
                *lines += 1;
                let words = Words::new(text);
                if words.at_end_of_line() {
                    continue;
                }
                has_words = true;
                let Err(cause) = self.line(words, (file, *lines)) else {
                    has_actions = true;
                    continue;
                };
                let is_binary = text.contains(&0);
                self.problems.at(files, (file, *lines), if is_binary { NOT_TEXT.into() } else { cause });
                if (is_binary && !has_actions) || self.problems.count() >= enough {
                    return None;
                }
            }
        }
        if !has_words {
            self.problems.at(files, (file, 1), NO_ACTIONS);
        }
        has_words.then_some(())
    }

    fn line(&mut self, mut words: Words, (file, line): Position) -> Result<(), Cause> {
        let dialect = self.options.dialect();
        let rank = older::rank(&mut words, dialect);
        let name = words.clone().word();
        let rank = rank.inspect_err(|_| self.losses.has_strays |= verb(name).is_some())?;
        let empty = || Script { summary: Summary::starting_at(rank, file, line), ..Script::default() };
        let script = self.scripts.entry((rank, file)).or_insert_with(empty);
        script.start_line(line);
        let (summary, length) = (script.summary, script.code.tail.len());
        let action = if dialect.has_keys() { parse::action } else { older::action };
        if let Err(cause) = action(&mut words, &self.options, &mut self.arguments, script) {
            // A surplus word is found after the action is pushed.
            script.summary = summary;
            script.code.tail.truncate(length);
            script.push_nothing();
            self.losses.of(rank).note_line(line, name);
            return Err(cause);
        }
        self.name.clear();
        self.name.extend(name.iter().map(u8::to_ascii_lowercase));
        match self.calls.get_mut(&self.name) {
            Some(count) => *count += 1,
            None => drop(self.calls.insert(self.name.clone(), 1)),
        }
        Ok(())
    }
}
