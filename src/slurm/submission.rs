//! What every batch job is asked for, and how its script gets to Slurm.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ::slurm::batch::{self, Batch, Script};
use clap::{Args, value_parser};

use pdes_core::output_file::{self, Kind};
use pdes_core::{Failure, in_file};

const SCRIPT: Kind = Kind {
    name: "a script that `pdes-sim slurm` wrote",
    recognises: &|old| {
        old.start.starts_with("#!/bin/bash\n#SBATCH --job-name=pdes-sim")
            && old.start.contains("\n#SBATCH --open-mode=append\n")
    },
};

#[derive(Args)]
pub struct Submission {
    /// CPUs for each process [default: whole nodes]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1024))]
    pub threads: Option<u32>,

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

impl Submission {
    pub fn batch(&self, folder: &Path) -> Result<Batch, Failure> {
        let mut options = Vec::new();
        for (name, value) in [("--time=", &self.time), ("--partition=", &self.partition), ("--account=", &self.account)]
        {
            options.extend(value.iter().map(|value| OsString::from_iter([name.as_ref(), value.as_os_str()])));
        }
        for option in &self.sbatch {
            let text = option.to_string_lossy();
            let name = text.split('=').next().unwrap_or_default();
            if !name.starts_with("--") || name == "--" || name.contains(char::is_whitespace) {
                return Err(Failure::Input(format!(
                    "--sbatch {text:?}: expected one option as --NAME or --NAME=VALUE"
                )));
            } else if ["--array", "--wrap"].contains(&name) {
                return Err(Failure::Input(format!("--sbatch {text:?}: the script cannot work with {name}")));
            }
            options.push(option.clone());
        }
        Ok(Batch {
            simulator: std::env::current_exe().map_err(Failure::input)?,
            working_folder: std::env::current_dir().map_err(Failure::input)?,
            folder: absolute(folder)?,
            threads: self.threads,
            options,
        })
    }

    /// Writes a script into the batch's folder, and submits it if that is asked for. Gives the job's id.
    pub fn deliver(
        &self,
        batch: &Batch,
        name: &str,
        script: &Script,
        after: Option<&str>,
    ) -> Result<Option<String>, Failure> {
        let path = write(&batch.folder, &format!("{name}.sbatch"), &SCRIPT, &script.text)?;
        let id = self.submit.then(|| batch::submit(script, &path, after)).transpose().map_err(Failure::Input)?;
        let done = id.as_ref().map_or("wrote".to_owned(), |id| format!("submitted job {id}:"));
        crate::printed(writeln!(io::stdout(), "{done} {}", batch::quoted([&path])))?;
        Ok(id)
    }
}

pub fn absolute(path: &Path) -> Result<PathBuf, Failure> {
    std::path::absolute(path).map_err(in_file(path))
}

/// Slurm fails a job without a word if the folder of its log is missing.
pub fn make_folder(folder: &Path) -> Result<(), Failure> {
    std::fs::create_dir_all(folder).map_err(in_file(folder))
}

pub fn write(folder: &Path, name: &str, kind: &Kind, content: &[u8]) -> Result<PathBuf, Failure> {
    let path = folder.join(name);
    output_file::write(&path, kind, [], content)?;
    Ok(path)
}
