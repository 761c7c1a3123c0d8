//! `--compute` and `--compute-speedup`: how each job's computing is timed.

use clap::{Args, ValueEnum};
use models::Timing;
use topologies::units::Speedup;
use traces::Outline;

use crate::application::Surveyed;
use crate::failure::Failure;

/// How computing is timed.
#[derive(Args)]
pub struct ComputeArguments {
    /// How long computing takes [default: recorded for a recording, otherwise flops]
    #[arg(long, value_name = "HOW")]
    pub compute: Option<ComputeName>,

    /// How many times faster the machine computes [default: for recorded times the host's compute_speedup, or 1]
    #[arg(long, value_name = "X")]
    pub compute_speedup: Option<Speedup>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ComputeName {
    /// The times that were measured, on any platform
    Recorded,
    /// Flops at the peak speed of the platform's cores
    Flops,
    /// No time
    None,
}

impl ComputeArguments {
    /// Refuses options that no job could follow.
    pub fn check(&self, applications: &[Surveyed]) -> Result<(), Failure> {
        let has_times = || applications.iter().any(|application| application.outline().core_speed.is_some());
        match self.compute {
            Some(ComputeName::Recorded) if !has_times() => Err(Failure::input(
                "--compute recorded needs a recording of `pdes-sim record`; TiT and workloads hold flops, not times",
            )),
            Some(ComputeName::None) if self.compute_speedup.is_some() => {
                Err(Failure::input("--compute-speedup has nothing to speed up with --compute none"))
            }
            _ => Ok(()),
        }
    }

    /// For an application with this outline. Beside a recording, one without measured times does its flops.
    pub fn timing(&self, outline: &Outline) -> Timing {
        let speedup = self.compute_speedup.map(|speedup| speedup.0);
        match (self.compute, outline.core_speed) {
            (Some(ComputeName::None), _) => Timing::None,
            (Some(ComputeName::Flops), _) | (_, None) => Timing::Flops { speedup: speedup.unwrap_or(1.0) },
            (_, Some(flops_per_second)) => Timing::Recorded { flops_per_second, speedup },
        }
    }
}
