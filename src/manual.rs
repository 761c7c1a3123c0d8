//! Shell completions and man pages, made from the definition of the command line.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{Subcommand, ValueHint};
use clap_complete::Shell;
use clap_mangen::Man;
use pdes_core::output_file::{self, Kind};
use pdes_core::{Failure, in_file};

const PROGRAM: &str = env!("CARGO_PKG_NAME");
const PAGE: Kind = Kind { name: "a man page of pdes-sim", recognises: &|old| old.start.contains(".TH PDES-SIM") };

#[derive(Subcommand)]
pub enum Command {
    /// Print the script that completes pdes-sim's arguments in a shell
    Completions {
        /// The shell that will read it
        shell: Shell,
    },
    /// Print the man page, or write those of all commands
    Man {
        /// The folder for all pages, such as ~/.local/share/man/man1
        #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
        output: Option<PathBuf>,
    },
}

/// `definition` is that of the whole command line.
pub fn run(command: &Command, definition: clap::Command) -> Result<(), Failure> {
    let text = match command {
        Command::Completions { shell } => completions(*shell, definition).into_bytes(),
        Command::Man { output: None } => page(&built(definition)),
        Command::Man { output: Some(folder) } => {
            fs::create_dir_all(folder).map_err(in_file(folder))?;
            return write_pages(&built(definition), folder);
        }
    };
    crate::output::printed(io::stdout().write_all(&text))
}

fn completions(shell: Shell, mut definition: clap::Command) -> String {
    // The generator would panic if it could not write, as to a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut definition, PROGRAM, &mut script);
    // For bash, clap_complete 4.6 spells the hyphen in our name in two ways, and then finds no subcommand's options.
    String::from_utf8_lossy(&script).replace("pdes__subcmd__sim", "pdes__sim")
}

/// Building it gives each subcommand its full name.
fn built(definition: clap::Command) -> clap::Command {
    let mut command = definition.disable_help_subcommand(true);
    command.build();
    command
}

fn name(command: &clap::Command) -> &str {
    command.get_display_name().unwrap_or(PROGRAM)
}

fn page(command: &clap::Command) -> Vec<u8> {
    let source = format!("{PROGRAM} {}", env!("CARGO_PKG_VERSION"));
    let man = Man::new(command.clone()).title(name(command).to_uppercase()).source(source);
    let mut text = Vec::new();
    man.render(&mut text).expect("memory takes it");
    text
}

fn write_pages(command: &clap::Command, folder: &Path) -> Result<(), Failure> {
    output_file::write(&folder.join(format!("{}.1", name(command))), &PAGE, [], &page(command))?;
    command.get_subcommands().try_for_each(|command| write_pages(command, folder))
}
