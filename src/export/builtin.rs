//! The commands that write something built in as a file to edit.

use std::fs::File;
use std::io;

use traces::Workload;

use crate::arguments::WriteTraceArguments;
use crate::failure::{Failure, in_file};

pub fn write_trace(arguments: &WriteTraceArguments) -> Result<(), Failure> {
    let workload = Workload::new(&arguments.workload, arguments.ranks).map_err(Failure::input)?;
    let Some(path) = &arguments.output else { return crate::printed(workload.write_tit(&mut io::stdout().lock())) };
    let written = File::create(path).and_then(|mut file| workload.write_tit(&mut file));
    written.map_err(in_file(path))
}

/// The text of a preset, or without a name the list of all.
pub fn preset(name: Option<&str>) -> Result<String, Failure> {
    let names: Vec<_> = topologies::preset_names().collect();
    let Some(name) = name else { return Ok(names.join("\n")) };
    let text = topologies::preset(name).map(|text| text.trim_end().to_owned());
    text.ok_or_else(|| Failure::Input(format!("there is no preset `{name}`; the presets are {}", names.join(", "))))
}
