//! One reader for each format.

mod dax;
mod dot;
mod wfcommons;

use std::path::Path;

use pdes_core::Failure;

use crate::Workflow;
use crate::graph::{Builder, Flaw};

impl Workflow {
    /// Reads WfCommons JSON, DAX or DOT. The first two state seconds, which become flops at the `core_speed` in flop/s.
    pub fn read(path: &Path, core_speed: f64) -> Result<Workflow, Failure> {
        Workflow::parse(&path.display().to_string(), &topologies::read_text(path).map_err(Failure::input)?, core_speed)
    }

    /// Likewise, for the `text` of a file of this `name`.
    pub fn parse(name: &str, text: &str, core_speed: f64) -> Result<Workflow, Failure> {
        let (mut builder, first) = (Builder::default(), text.trim_start().chars().next());
        if matches!(first, Some('{' | '<')) {
            let speed = units::si(core_speed, "flop/s");
            builder
                .assumptions
                .push(format!("The tasks' times were measured on cores of {speed}; --core-speed says otherwise."));
        }
        let read = match first {
            Some('{') => wfcommons::read(text, core_speed, &mut builder),
            Some('<') => {
                // XML allows nothing before its declaration.
                let skipped = text[..text.len() - text.trim_start().len()].matches('\n').count();
                let read = dax::read(text.trim_start(), core_speed, &mut builder);
                read.map_err(|flaw| Flaw { line: flaw.line.map(|line| line + skipped), ..flaw })
            }
            _ => dot::read(text, &mut builder),
        };
        read.and_then(|()| builder.finish(name)).map_err(|flaw| flaw.in_file(name))
    }
}

fn number(text: &str, what: &str) -> Result<f64, Flaw> {
    text.trim().parse().map_err(|_| Flaw::new(format!("the {what} {text:?} is not a number")))
}
