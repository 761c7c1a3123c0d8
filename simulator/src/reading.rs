//! How traces are read.

/// The options for reading traces, which hold for all jobs.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// The bytes of the datatypes that a trace records as -1.
    pub derived_type_size: Option<u32>,
    /// By default it is recognised.
    pub dialect: Option<traces::Dialect>,
    /// Keeps what a recording has outside its `MPI_Pcontrol` regions.
    pub whole_run: bool,
    /// What a trace may lack, by the names of [`waiver::check`](crate::waiver::check).
    pub waive: Vec<String>,
}

impl Reading {
    /// As the readers take them.
    pub fn options(&self) -> traces::Options {
        let (derived_type_bytes, dialect) = (self.derived_type_size, self.dialect);
        traces::Options { derived_type_bytes, dialect, whole_run: self.whole_run, keeps_wildcards: false }
    }
}
