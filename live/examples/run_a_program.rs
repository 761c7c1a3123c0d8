//! Runs an MPI program, such as `mpirun -n 4 ./app`, on Frontier.

use simulator::{Job, Scenario, Simulation};

fn main() -> Result<(), simulator::Failure> {
    let command: Vec<_> = std::env::args_os().skip(1).collect();
    if !command.is_empty() {
        let program = live::Program::new(command, record::Mpi::OpenMpi);
        let ran = program.run(Scenario::on("frontier"), Job::new, |it: Simulation, how| it.run(how));
        println!("{} s", ran.report?.seconds());
    }
    Ok(())
}
