//! Decides whether a process is recorded, and starts its recorder.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fs, io};

use crate::communicators::Communicators;
use crate::lines::Lines;
use crate::loader::{MPI, loaded};
use crate::problems::{cannot_write, refuse_library, report};
use crate::protocol::{FOLDER, FORMAT_VERSION, JOB, NO_SCHEDSTAT, NOTES, SPEED, file_name};
use crate::recorder::Recorder;
use crate::time::kernel::Schedstat;
use crate::{live, plan, steering, threads, world};

/// Together, these variables tell apart the jobs that one command starts. MPICH's launcher sets none of them. There, a
/// second job is noticed because its size differs, or because its files exist already.
const JOB_VARIABLES: [&str; 4] = ["PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "SLURM_JOB_ID", "SLURM_STEP_ID"];

/// Whether this process has started MPI before.
static HAS_STARTED: AtomicBool = AtomicBool::new(false);

/// What the command has asked this process to record.
pub struct Settings {
    folder: PathBuf,
    speed: u64,
}

impl Settings {
    /// Called before MPI starts. `None` if the process is not to be recorded.
    pub fn read() -> Option<Settings> {
        // Another MPI ends the process even if nothing is recorded, since passing a call on could truncate its handles.
        if loaded() != Some(MPI) {
            refuse_library();
        }
        let (folder, speed) = (env::var_os(FOLDER)?.into(), env::var(SPEED).ok()?.parse().ok()?);
        if HAS_STARTED.swap(true, Ordering::Relaxed) {
            let text = "the program ended MPI and started it again, and only the first part is recorded; keep one \
                session open throughout";
            report("restart", text);
            return None;
        }
        Some(Settings { folder, speed })
    }

    /// Called after MPI has started. It does not communicate, so a rank without the recorder cannot hang the others.
    pub fn start_recorder(self) {
        if world::is_spawned() {
            let text = "the processes that MPI_Comm_spawn started are not recorded; start all ranks with the launcher";
            return report("spawn", text);
        }
        let (rank, ranks) = world::rank_and_size();
        let path = self.folder.join(file_name(rank));
        steering::begin(&self.folder.join(NOTES), rank);
        let claimed = claim(&self.folder, ranks).and_then(|()| live::begin(&self.folder.join(NOTES)));
        match claimed.and_then(|()| Lines::create(&path, rank, self.speed)) {
            Ok(mut lines) => {
                lines.begin("recording").number(FORMAT_VERSION).number(ranks).number(self.speed).end();
                if Schedstat::of_thread().is_none() && !live::is_on() {
                    lines.text(NO_SCHEDSTAT).end();
                }
                lines.flush();
                // Neither a plan nor a simulator can say in which order threads take their turns.
                if world::has_free_threads() && !plan::is_steered() && !live::is_on() {
                    threads::set_free();
                }
                Recorder::begin(lines, Communicators::new(rank, ranks));
            }
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => report(
                "jobs",
                "the command started several MPI jobs, and only the first is recorded; record each by itself",
            ),
            Err(error) => cannot_write(rank, &error),
        }
    }
}

/// Takes the folder for this job, unless another has it.
fn claim(folder: &Path, ranks: u32) -> io::Result<()> {
    let identity = JOB_VARIABLES.map(|name| env::var(name).unwrap_or_default()).join(":");
    let (note, text) = (folder.join(NOTES).join(JOB), PathBuf::from(format!("{ranks} {identity}")));
    symlink(&text, &note).or_else(|error| if fs::read_link(note).ok() == Some(text) { Ok(()) } else { Err(error) })
}
