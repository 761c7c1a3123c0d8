//! One pass over the whole text, which the processes share.

use pdes_core::Processes;
use serde::{Deserialize, Serialize};

use super::files::Files;
use super::scan::{Extent, Fault, Scan};
use super::script::{Script, Summary};

/// What a process has after a pass. Only `scripts` differs between processes.
pub(super) struct Pass {
    /// Those of this process's share.
    pub scripts: Vec<Script>,
    /// Those of all shares, in the order of the text.
    pub summaries: Vec<Summary>,
    /// One for each piece of the text.
    pub extents: Vec<Extent>,
}

/// What a process tells the others about its share. Lines of a single file count from the share's start.
#[derive(Serialize, Deserialize)]
struct Report {
    summaries: Vec<Summary>,
    extents: Vec<Extent>,
}

impl Pass {
    /// Joins each process's `scan` of its share. All get the first fault in the text, if there is one.
    pub fn join(files: &Files, scan: Result<Scan, Fault>, processes: &dyn Processes) -> Result<Self, Fault> {
        let mut scripts = Vec::new();
        let report = scan.map(|scan| {
            scripts = scan.scripts;
            let summaries = scripts.iter().map(|script| script.summary).collect();
            Report { summaries, extents: scan.extents }
        });
        let (mut summaries, mut extents, mut lines) = (Vec::new(), Vec::new(), 0);
        for report in processes.exchange(report) {
            let mut report = report.map_err(|fault| fault.shift(lines))?;
            if files.is_single() {
                report.summaries.iter_mut().for_each(|summary| summary.shift(lines));
                lines += report.extents.iter().map(|extent| extent.lines).sum::<u64>();
            }
            summaries.append(&mut report.summaries);
            extents.append(&mut report.extents);
        }
        Ok(Self { scripts, summaries, extents })
    }
}
