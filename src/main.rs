//! The `pdes-sim` program.

fn main() -> std::process::ExitCode {
    command::main(std::env::args_os())
}
