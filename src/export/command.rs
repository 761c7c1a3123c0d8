//! `pdes-sim export`: any trace as plain TiT, which SimGrid replays.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use models::Parameters;
use topologies::Setting;
use traces::{Programs, Survey};

use super::changes::Changes;
use super::collective::Lowering;
use super::inventory::{Channel, Inventory};
use super::rank::Export;
use super::tags::Tags;
use crate::arguments::{ModelName, ReadingArguments, setting};
use crate::summary::counted;
use pdes_core::output_folder::OutputFolder;
use pdes_core::{Failure, in_file};
use simulator::waiver;

/// Its name sorts before those of the ranks. It so reaches an existing folder first, and shows if any of them did not.
const INDEX: &str = "index.txt";

#[derive(clap::Args)]
pub struct Arguments {
    /// A trace of any format
    #[arg(long, value_name = "FILE")]
    trace: PathBuf,

    /// A new or empty folder, for an index and a file for each rank
    #[arg(long, value_name = "DIR")]
    output: PathBuf,

    /// The model whose algorithms turn collectives into messages, where TiT has no action for them
    #[arg(long, default_value = "smpi")]
    model: ModelName,

    /// One of SimGrid's settings that choose an algorithm, such as smpi/allreduce:rdb
    #[arg(long, value_name = "KEY:VALUE", value_parser = setting)]
    cfg: Vec<Setting>,

    /// The consecutive ranks that those algorithms take to share a host
    #[arg(long, value_name = "N", default_value = "1")]
    ranks_per_host: NonZeroU32,

    #[command(flatten)]
    reading: ReadingArguments,
}

pub fn run(arguments: &Arguments) -> Result<String, Failure> {
    let Arguments { output, reading, .. } = arguments;
    let folder = OutputFolder::new(output)?;
    let mut parameters = Parameters::of(arguments.model.into());
    parameters.configure(&arguments.cfg).map_err(Failure::Input)?;
    let survey = Survey::take(&arguments.trace, &reading.options(), &pdes_core::Solo).map_err(Failure::input)?;
    let outline = survey.outline().clone();
    let waived = waiver::check(&outline, &reading.waive)?;
    let programs = &survey.into_trace(&|_| true).map_err(Failure::input)?;

    let (ranks, inventory) = (programs.ranks(), &Inventory::take(programs, outline.cut_at.is_some()));
    let lowering = &Lowering::new(parameters.collectives, ranks, &outline.groups, arguments.ranks_per_host.get());
    let export = |separated: HashSet<Channel>| {
        // With a wildcard about, the sender cannot know which receive a message is for.
        let separated = separated.into_iter().filter(|channel| !inventory.wildcard_ranks.contains(&channel.to));
        let tags = Tags::new(&inventory.tags, separated);
        Export { programs, inventory, lowering, tags, changes: Changes::default(), confused: HashSet::new() }
    };
    let mut trial = export(HashSet::new());
    (0..ranks).try_for_each(|rank| trial.write_rank(rank, &mut io::sink())).map_err(in_file(output))?;
    let mut export = export(trial.confused);
    folder.finish_with(|draft| write_folder(&mut export, draft))?;

    let mut lines = vec![format!("wrote {} to {}", counted(ranks, "rank"), output.display())];
    lines.extend(waived.into_iter().map(|sentence| format!("waived: {sentence}")).chain(export.changes.lines()));
    lines.push(format!("in that folder: smpirun -np {ranks} -platform FILE -hostfile FILE -replay {INDEX}"));
    Ok(lines.join("\n"))
}

fn write_folder(export: &mut Export, folder: &Path) -> io::Result<()> {
    let mut index = String::new();
    for rank in 0..export.programs.ranks() {
        let name = format!("rank-{rank}.txt");
        let mut file = BufWriter::new(File::create_new(folder.join(&name))?);
        export.write_rank(rank, &mut file)?;
        file.flush()?;
        index += &(name + "\n");
    }
    File::create_new(folder.join(INDEX))?.write_all(index.as_bytes())
}
