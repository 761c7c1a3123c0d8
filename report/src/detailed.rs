//! A report that is known to have its details.

use std::ops::Deref;

use models::explain::Explanation;
use simulator::{Provenance, Report};

/// A view of a [`Report`] in which the explanation and the provenance are not optional.
#[derive(Clone, Copy)]
pub struct Detailed<'a> {
    report: &'a Report,
    /// Where the time went.
    pub explanation: &'a Explanation,
    /// What would make the same run again.
    pub provenance: &'a Provenance,
}

/// The report lacks what a page, a timeline or an HDF5 file shows.
#[derive(Debug, thiserror::Error)]
#[error(
    "the report has no details: only the first process of a run with `Accounts::Details` gets them, once it has gathered them"
)]
pub struct NoDetails;

impl<'a> Detailed<'a> {
    /// Fails unless the scenario asked for [`Accounts::Details`](simulator::Accounts::Details). Several processes must
    /// have [gathered](Explanation::gather) them.
    pub fn of(report: &'a Report) -> Result<Self, NoDetails> {
        Detailed::without_rows(report).ok().filter(|run| run.explanation.share.is_none()).ok_or(NoDetails)
    }

    /// Other processes may still hold the accounts of ranks and links.
    pub(crate) fn without_rows(report: &'a Report) -> Result<Self, NoDetails> {
        let (explanation, provenance) = report.explanation.as_ref().zip(report.provenance.as_ref()).ok_or(NoDetails)?;
        Ok(Detailed { report, explanation, provenance })
    }
}

impl Deref for Detailed<'_> {
    type Target = Report;

    fn deref(&self) -> &Report {
        self.report
    }
}
