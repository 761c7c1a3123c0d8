//! Which MPI a program is taken to use.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use record::Mpi;

const ALL: [Mpi; 2] = [Mpi::OpenMpi, Mpi::Mpich];

pub fn parser() -> impl TypedValueParser<Value = Mpi> {
    PossibleValuesParser::new(ALL.map(Mpi::keyword))
        .map(|word| ALL.into_iter().find(|mpi| mpi.keyword() == word).expect("the parser has checked it"))
}

/// That of this build. Most libraries that are not Open MPI derive from MPICH, under names of their own.
pub fn own() -> Mpi {
    #[cfg(feature = "mpi")]
    if !pdes_core::MpiProcesses::library().contains(Mpi::OpenMpi.name()) {
        return Mpi::Mpich;
    }
    Mpi::OpenMpi
}
