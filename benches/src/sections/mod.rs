//! One table a section, and one subject a file.

mod emulation;
mod explain;
mod extrapolation;
mod features;
mod goal;
mod hostile;
mod length;
mod memory;
mod pack;
mod packets;
mod parallel;
mod phold;
mod processes;
mod routing;
mod scale;
mod simgrid;
mod training;
mod trains;

use std::path::Path;

use anyhow::Result;

use crate::options::{Options, Section};
use crate::table::Table;

impl Section {
    pub fn measure(self, options: &Options, scratch: &Path) -> Result<Table> {
        match self {
            Section::Phold => phold::measure(options),
            Section::Simgrid => simgrid::measure(options, scratch),
            Section::Parallel => parallel::measure(options, scratch),
            Section::Routing => routing::measure(options),
            Section::Scale => scale::measure(options),
            Section::Memory => memory::measure(options, scratch),
            Section::Length => length::measure(options, scratch),
            Section::Hostile => hostile::measure(options, scratch),
            Section::Explain => explain::measure(options, scratch),
            Section::Features => features::measure(options, scratch),
            Section::Pack => pack::measure(options, scratch),
            Section::Trains => trains::alone(options, scratch),
            Section::Victims => trains::victims(options),
            Section::PacketRuns => packets::large_runs(options),
            Section::PacketRate => packets::rate(options, scratch),
            Section::PacketParallel => packets::on_two_workers(options),
            Section::Processes => processes::measure(options, scratch),
            Section::Emulator => emulation::beside_real_runs(options),
            Section::Scaling => emulation::scaling(options),
            Section::LargeAlltoall => emulation::large_alltoall(options),
            Section::Extrapolation => extrapolation::accuracy(options, scratch),
            Section::Goal => goal::measure(options, scratch),
            Section::Training => training::speed(options),
            Section::Folding => training::folding(options),
            Section::Megatron => training::megatron(options),
            Section::WholeMachine => extrapolation::whole_machine(options, scratch),
        }
    }

    /// Whether its figures are medians over `--repeats`.
    pub fn repeats(self) -> bool {
        !matches!(
            self,
            Section::Memory
                | Section::Trains
                | Section::Victims
                | Section::PacketRuns
                | Section::Scaling
                | Section::LargeAlltoall
                | Section::WholeMachine
                | Section::Folding
                | Section::Megatron
        )
    }
}
