//! `pdes-sim smpirun`: SimGrid's own command line for a replay, put into ours.

use std::path::Path;

use clap::Parser;

use crate::arguments::Arguments;
use crate::options::AsSmpirun;
use pdes_core::Failure;

/// Options that say how SimGrid runs or what it logs.
const IGNORED: [&str; 8] =
    ["-analyze", "-foreground", "-keep-temps", "-map", "-no-privatize", "-quiet", "-trace-grouped", "-trace-resource"];
/// The same, with a value.
const IGNORED_WITH_VALUE: [&str; 4] = ["-tmpdir", "-trace-comment", "-trace-comment-file", "-trace-file"];
/// The programs that only replay. Any other may define actions of its own.
const REPLAYERS: [&str; 2] = ["smpi_replay", "smpireplaymain"];

/// Our arguments for the `words` after `smpirun`.
pub fn translate(words: &[String]) -> Result<Arguments, Failure> {
    // smpirun passes this itself, which also overrides the platform's choice.
    let (mut ours, mut ranks) = (vec!["pdes-sim".to_owned(), "--cfg=network/model:SMPI".to_owned()], None);
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let mut value = || words.next().ok_or_else(|| Failure::Input(format!("smpirun: {word} needs a value")));
        match word.as_str() {
            "-np" | "-n" => {
                let number = value()?.parse().map_err(|_| Failure::Input(format!("smpirun: {word} needs a number")))?;
                ranks = Some(number);
            }
            "-platform" => ours.push(format!("--platform={}", value()?)),
            "-hostfile" | "-machinefile" => ours.push(format!("--hostfile={}", value()?)),
            "-replay" => ours.push(format!("--trace={}", value()?)),
            "-trace" | "-trace-ti" => ours.push("--cfg=tracing:yes".to_owned()),
            _ if IGNORED_WITH_VALUE.contains(&word.as_str()) => _ = value()?,
            _ if IGNORED.contains(&word.as_str()) || word.starts_with("--log=") => {}
            _ if word.starts_with("--") => {
                ours.push(word.clone());
                ours.extend(takes_value(word).then(|| words.next()).flatten().cloned());
            }
            _ if Path::new(word).file_name().is_some_and(|name| REPLAYERS.iter().any(|&known| name == known)) => {}
            _ => {
                return Err(Failure::Input(format!("smpirun: `{word}` is not supported: only replays are")));
            }
        }
    }
    let mut arguments = Arguments::try_parse_from(ours).map_err(Failure::input)?;
    if let Some(replay) = &mut arguments.replay {
        replay.setup.as_smpirun = Some(AsSmpirun { ranks });
    }
    Ok(arguments)
}

/// Whether `option` is one of ours whose value is the next word.
fn takes_value(option: &str) -> bool {
    let command = <Arguments as clap::CommandFactory>::command();
    let mut known = command.get_arguments();
    known.any(|known| known.get_long() == option.strip_prefix("--") && known.get_action().takes_values())
}
