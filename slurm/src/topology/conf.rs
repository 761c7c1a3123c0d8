//! The lines of a `topology.conf`, and those that `scontrol show topology` prints.

use std::collections::HashMap;
use std::path::Path;

use super::Error;
use super::plan::{Plan, Plugin, Switch};
use crate::hostlist::excerpt;

/// In the whole file. A file that includes itself gets here at once.
const MAX_INCLUDES: usize = 256;

/// Slurm's own keys, and then those that only `scontrol` prints.
const KEYS: &str = "switchname blockname ringname nodes switches linkspeed blocksizes \
                    level aggregatedblock blockindex blocksize ringsize";

struct Reader<'a> {
    /// At any depth, Slurm looks for included files in the folder of its configuration.
    folder: &'a Path,
    plan: Plan,
}

pub(super) fn read(path: &Path, text: &str) -> Result<Plan, Error> {
    let mut reader = Reader { folder: path.parent().unwrap_or(path), plan: Plan::default() };
    reader.read_file(path, text)?;
    Ok(reader.plan)
}

impl Reader<'_> {
    fn read_file(&mut self, path: &Path, text: &str) -> Result<(), Error> {
        for (line, statement) in statements(text) {
            let place = format!("{}:{line}", path.display());
            let blame = |cause| Error::new(&place, cause);
            match statement.trim().split_once(char::is_whitespace) {
                Some((word, file)) if word.eq_ignore_ascii_case("include") => {
                    let path = self.folder.join(file.trim());
                    self.plan.included.push(path.clone());
                    if self.plan.included.len() > MAX_INCLUDES {
                        return Err(blame(format!(
                            "more than {MAX_INCLUDES} files are included; does one include itself?"
                        )));
                    }
                    let text = topologies::read_text(&path).map_err(|cause| blame(format!("Include: {cause}")))?;
                    self.read_file(&path, &text)?;
                }
                _ => self.read_statement(&place, &statement)?,
            }
        }
        Ok(())
    }

    fn read_statement(&mut self, place: &str, statement: &str) -> Result<(), Error> {
        let settings = settings(place, statement)?;
        let value = |key| settings.get(key).copied().filter(|value| !["", "(null)"].contains(value));
        let (nodes, children) = (value("nodes").unwrap_or(""), value("switches").unwrap_or(""));
        match ["switchname", "blockname", "ringname"].map(value) {
            [Some(name), None, None] => {
                // For an upper switch, `scontrol` lists all the nodes that are below it.
                let nodes = if value("level").is_some() && !children.is_empty() { "" } else { nodes };
                if !nodes.is_empty() && !children.is_empty() {
                    return Err(Error::new(
                        place,
                        format!("switch `{}` can have either Nodes or Switches", excerpt(name)),
                    ));
                }
                let link_speed = value("linkspeed").map(|text| link_speed(place, text)).transpose()?.flatten();
                self.plan.add(Plugin::Tree, Switch { link_speed, ..Switch::new(place, name, nodes, children)? })
            }
            [None, Some(name), None] => self.plan.add(Plugin::Block, Switch::new(place, name, nodes, "")?),
            [None, None, Some(name)] => self.plan.add_ring(place, name, nodes),
            // Groups of blocks are a rule for placing jobs, and say nothing of cables.
            [None, None, None] if value("blocksizes").or(value("aggregatedblock")).is_some() => Ok(()),
            _ => Err(Error::new(place, "the line needs one SwitchName, BlockName or RingName")),
        }
    }
}

/// Without comments and escapes, and joined where a line ends in a backslash. Each comes with its first line.
fn statements(text: &str) -> Vec<(usize, String)> {
    let (mut statements, mut continued) = (Vec::new(), false);
    for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        if !std::mem::take(&mut continued) {
            statements.push((number, String::new()));
        }
        let (statement, mut characters) = (&mut statements.last_mut().expect("one is open").1, line.chars());
        while let Some(character) = characters.next().filter(|&character| character != '#') {
            let rest = characters.as_str();
            if character != '\\' {
                statement.push(character);
            } else if rest.trim_start().chars().next().is_none_or(|next| next == '#' && !rest.starts_with('#')) {
                continued = true;
                break;
            } else {
                statement.extend(characters.next());
            }
        }
        statements.pop_if(|statement| !continued && statement.1.trim().is_empty());
    }
    statements.pop_if(|statement| statement.1.trim().is_empty());
    statements
}

/// By key in lower case. As in Slurm, blanks may surround the `=` and quotes the value, and a key's last value counts.
fn settings<'a>(place: &str, statement: &'a str) -> Result<HashMap<String, &'a str>, Error> {
    let (mut settings, mut rest) = (HashMap::new(), statement.trim());
    while !rest.is_empty() {
        let (key, after) = rest
            .split_once('=')
            .ok_or_else(|| Error::new(place, format!("expected KEY=VALUE, found `{}`", excerpt(rest))))?;
        // Slurm reads `+=` and its like as `=` here.
        let key = key.trim_end_matches(['+', '-', '*', '/']).trim();
        let (lower, spaced) = (key.to_ascii_lowercase(), after.trim_start());
        if lower == "torusname" {
            return Err(Error::new(
                place,
                "this does not say where the nodes lie; import what `scontrol show topoconf` prints",
            ));
        } else if !KEYS.split_whitespace().any(|known| known == lower) {
            let known = "SwitchName, BlockName, RingName, Nodes, Switches, LinkSpeed or BlockSizes";
            return Err(Error::new(place, format!("expected {known}, found `{}`", excerpt(key))));
        }
        let value;
        (value, rest) = match (spaced.strip_prefix('"'), spaced.split_once(char::is_whitespace).unwrap_or((spaced, "")))
        {
            (Some(quoted), _) => quoted.split_once('"').ok_or_else(|| Error::new(place, "a quote is not closed"))?,
            // `scontrol` prints an empty list as nothing, so that the next key follows.
            (None, (word, _)) if spaced.len() < after.len() && word.contains('=') => ("", spaced),
            (None, split) => split,
        };
        if settings.insert(lower, value).is_some() && key.to_ascii_lowercase().ends_with("name") {
            return Err(Error::new(place, format!("{key} is given twice")));
        }
        rest = rest.trim_start();
    }
    Ok(settings)
}

/// Slurm reads a number as C writes it, with an optional `k`. Zero and no limit state no speed.
fn link_speed(place: &str, text: &str) -> Result<Option<u32>, Error> {
    let lower = text.to_ascii_lowercase();
    let (number, unit) = lower.strip_suffix('k').map_or((&*lower, 1), |number| (number, 1024));
    let speed = match number.strip_prefix("0x") {
        _ if ["unlimited", "infinite"].contains(&number) => Ok(0),
        Some(digits) => u32::from_str_radix(digits, 16),
        None => u32::from_str_radix(number, if number.starts_with('0') { 8 } else { 10 }),
    };
    let speed = speed.ok().and_then(|speed| speed.checked_mul(unit));
    let speed = speed
        .ok_or_else(|| Error::new(place, format!("LinkSpeed: expected a whole number, found `{}`", excerpt(text))))?;
    Ok(Some(speed).filter(|&speed| speed != 0 && speed != u32::MAX))
}
