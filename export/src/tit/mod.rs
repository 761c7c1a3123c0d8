//! Any trace as plain TiT, which SimGrid replays.
//!
//! An export takes an [`inventory`] of the whole trace, then writes the [`program`] of each [`rank`], with its
//! [`collective`]s. It does so twice. The first pass discards its text, and only finds the messages whose waits would
//! take the wrong request; the second gives those messages [`tags`] of their own.

mod changes;
mod collective;
mod inventory;
mod program;
mod rank;
mod tags;

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::num::NonZeroU32;
use std::path::Path;

use models::Parameters;
use topologies::Setting;
use traces::{Outline, Programs};

pub use self::changes::Changes;
use self::collective::Lowering;
use self::inventory::{Channel, Inventory};
use self::rank::Export;
use self::tags::Tags;
use pdes_core::output_folder::OutputFolder;
use pdes_core::{Failure, in_file};
use simulator::{ModelName, Reading, survey_trace, waiver};

/// The file that lists those of the ranks. Its name sorts before theirs, so it is moved into an existing folder first,
/// and a replay notices if the move was interrupted before the last rank.
pub const INDEX: &str = "index.txt";

/// How a trace is exported.
pub struct TitOptions {
    /// How the trace is read.
    pub reading: Reading,
    /// The model whose algorithms turn collectives into messages, where TiT has no action for them.
    pub model: ModelName,
    /// SimGrid's settings that choose those algorithms.
    pub settings: Vec<Setting>,
    /// The consecutive ranks that those algorithms take to share a host.
    pub ranks_per_host: NonZeroU32,
}

/// What [`to_tit`] has written.
pub struct Exported {
    /// The ranks of the trace.
    pub ranks: u32,
    /// A sentence for each thing that the trace lacks and the caller has waived.
    pub waived: Vec<String>,
    /// What plain TiT could not express.
    pub changes: Changes,
}

/// Writes the trace at `trace` into `output`, a new or empty folder, as an [`INDEX`] and a file for each rank.
pub fn to_tit(trace: &Path, output: &Path, options: &TitOptions) -> Result<Exported, Failure> {
    let TitOptions { reading, model, settings, ranks_per_host } = options;
    let folder = OutputFolder::new(output)?;
    let mut parameters = Parameters::of(*model);
    parameters.configure(settings).map_err(Failure::input)?;
    let survey = survey_trace(trace, &reading.options(), reading.extrapolating.request().as_ref(), &pdes_core::Solo)?;
    let outline = survey.outline().clone();
    let mut waived = waiver::check(&outline, &reading.waive)?;
    let programs = &survey.into_trace(&|_| true).map_err(Failure::input)?;

    let (ranks, inventory) = (programs.ranks(), &Inventory::take(programs, outline.cut_at.is_some()));
    let beyond_tit = Outline { unmodelled: inventory.beyond_tit.clone(), ..Outline::default() };
    let refusal =
        |lack: Failure| Failure::Input(format!("plain TiT has neither windows nor files: {}", lack.message()));
    waived.extend(waiver::check(&beyond_tit, &reading.waive).map_err(refusal)?);
    let lowering = &Lowering::new(parameters.collectives, ranks, &outline.groups, ranks_per_host.get());
    let export = |separated: HashSet<Channel>| {
        // If the receiver uses a wildcard, the sender cannot know which receive a message is for.
        let separated = separated.into_iter().filter(|channel| !inventory.wildcard_ranks.contains(&channel.to));
        let tags = Tags::new(&inventory.tags, separated);
        Export { programs, inventory, tags, changes: Changes::default(), confused: HashSet::new() }
    };
    let mut trial = export(HashSet::new());
    for rank in 0..ranks {
        program::write(&mut trial, lowering, rank, &mut io::sink()).map_err(in_file(output))?;
    }
    let mut export = export(trial.confused);
    folder.finish_with(|draft| write_folder(&mut export, lowering, draft))?;

    Ok(Exported { ranks, waived, changes: export.changes })
}

fn write_folder(export: &mut Export, lowering: &Lowering, folder: &Path) -> io::Result<()> {
    let mut index = String::new();
    for rank in 0..export.programs.ranks() {
        let name = format!("rank-{rank}.txt");
        let mut file = BufWriter::new(File::create_new(folder.join(&name))?);
        program::write(export, lowering, rank, &mut file)?;
        file.flush()?;
        index += &(name + "\n");
    }
    File::create_new(folder.join(INDEX))?.write_all(index.as_bytes())
}
