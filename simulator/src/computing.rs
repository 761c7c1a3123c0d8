//! How each job's computing is timed.

use models::Timing;
use pdes_core::Failure;
use traces::Outline;
use units::Speedup;

/// How long computing takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compute {
    /// The times that were measured, on any platform.
    Recorded,
    /// Flops at the peak speed of the platform's cores.
    Flops,
    /// No time.
    None,
}

/// How computing is timed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Computing {
    /// By default a recording takes its measured times, and any other application does its flops.
    pub compute: Option<Compute>,
    /// How many times faster the machine computes. For recorded times the default is the host's `compute_speedup`.
    pub speedup: Option<Speedup>,
}

impl Computing {
    /// Refuses a choice that none of the applications with these outlines could follow.
    pub(crate) fn check(&self, outlines: &[Outline]) -> Result<(), Failure> {
        let has_times = || outlines.iter().any(|outline| outline.core_speed.is_some());
        match self.compute {
            Some(Compute::Recorded) if !has_times() => Err(Failure::input(
                "--compute recorded needs a recording of `pdes-sim record`; TiT and workloads hold flops, not times",
            )),
            Some(Compute::None) if self.speedup.is_some() => {
                Err(Failure::input("--compute-speedup has nothing to speed up with --compute none"))
            }
            _ => Ok(()),
        }
    }

    /// For an application with this outline. Beside a recording, one without measured times does its flops.
    pub(crate) fn timing(&self, outline: &Outline) -> Timing {
        let speedup = self.speedup.map(|speedup| speedup.0);
        match (self.compute, outline.core_speed) {
            (Some(Compute::None), _) => Timing::None,
            (Some(Compute::Flops), _) | (_, None) => Timing::Flops { speedup: speedup.unwrap_or(1.0) },
            (_, Some(flops_per_second)) => Timing::Recorded { flops_per_second, speedup },
        }
    }
}
