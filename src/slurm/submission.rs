//! What every batch job is asked for.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use ::slurm::batch::quoted;
use ::slurm::submission::Submission;
use clap::{Args, value_parser};
use pdes_core::Failure;

#[derive(Args)]
pub struct SubmissionArguments {
    /// CPUs for each process [default: whole nodes]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1024))]
    threads: Option<u32>,

    /// The time limit of a job as Slurm writes it, such as 90 or 1-12:00:00
    #[arg(long, value_name = "LIMIT")]
    time: Option<OsString>,

    /// Slurm's partition
    #[arg(long, value_name = "NAME")]
    partition: Option<OsString>,

    /// The account to charge
    #[arg(long, value_name = "NAME")]
    account: Option<OsString>,

    /// A further option of sbatch in its long form, such as --sbatch=--qos=long; may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    sbatch: Vec<OsString>,

    /// Also submit with sbatch
    #[arg(long)]
    submit: bool,
}

impl SubmissionArguments {
    pub fn in_folder(&self, folder: &Path) -> Result<Submission, Failure> {
        let mut options = Vec::new();
        for (name, value) in [("--time=", &self.time), ("--partition=", &self.partition), ("--account=", &self.account)]
        {
            options.extend(value.iter().map(|value| OsString::from_iter([name.as_ref(), value.as_os_str()])));
        }
        options.extend_from_slice(&self.sbatch);
        Submission::new(folder, self.threads, options, self.submit, |script, id| {
            let done = id.map_or("wrote".to_owned(), |id| format!("submitted job {id}:"));
            crate::output::printed(writeln!(io::stdout(), "{done} {}", quoted([script])))
        })
    }
}
