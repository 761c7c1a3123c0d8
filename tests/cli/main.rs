//! Tests of the `pdes-sim` command, as a user runs it.

mod assumptions;
mod cabled;
mod calibrate;
mod changes;
mod check;
#[cfg(feature = "mpi")]
mod checkpoints;
mod collectives;
mod computing;
mod critical_path;
mod differential;
mod emulating;
mod energy;
mod explanation;
mod export;
mod extrapolation;
mod faults;
mod faulty_programs;
mod generated;
mod graphs;
mod hosts;
mod inputs;
mod jobs;
#[cfg(feature = "mpi")]
mod killing;
mod layouts;
mod long_traces;
mod manual;
mod memory;
mod messages;
#[cfg(feature = "mpi")]
mod mpirun;
mod nccl;
mod noise;
mod one_sided;
mod outliers;
mod outputs;
mod pack;
mod packet_explanation;
mod packets;
mod page;
mod peers;
mod placement;
mod ports;
mod presets;
mod queues;
#[cfg(feature = "mpi")]
mod record;
mod recordings;
mod report;
mod results;
mod saturation;
mod set;
mod settings;
#[cfg(any(feature = "hdf5", feature = "mpi"))]
mod shares;
#[cfg(any(feature = "hdf5", feature = "mpi"))]
mod shim;
mod simgrid;
mod simgrid_defects;
mod simgrid_settings;
#[cfg(feature = "mpi")]
mod slurm;
mod slurm_import;
mod smpirun;
mod storage;
mod study;
mod support;
mod traffic;
mod training;
mod translated;
#[cfg(feature = "mpi")]
mod tutorial;
mod verify;
mod verify_replay;
mod verify_swarm;
mod workflows;
mod zones;
