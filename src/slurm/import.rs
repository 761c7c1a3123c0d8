//! `pdes-sim slurm platform`, and `pdes-sim slurm hostfile`.

use std::collections::HashSet;
use std::io::{self, Write};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use ::slurm::hostlist;
use ::slurm::topology::{Figures, Link, Topology};
use clap::Args;
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use units::{Bandwidth, Seconds, Speed};

use pdes_core::Failure;
use pdes_core::output_file::{self, Kind};

const PLATFORM: Kind = Kind {
    name: "a platform that `slurm platform` wrote",
    recognises: &|old| old.start.contains(r#"<zone id="slurm:fabric""#),
};
/// It has no mark, since other programs read it too.
const HOSTFILE: Kind = Kind {
    name: "a plain list of nodes",
    recognises: &|old| old.start.lines().all(|line| hostlist::expand(line).is_ok_and(|names| names == [line])),
};

#[derive(Args)]
pub struct PlatformArguments {
    /// A topology.conf, a topology.yaml, or what `scontrol show topology` prints
    #[arg(value_name = "FILE")]
    file: PathBuf,

    /// Which topology of a topology.yaml [default: the cluster's default]
    #[arg(long, value_name = "NAME")]
    topology: Option<String>,

    /// Of one core, such as "40 Gflop/s"
    #[arg(long, value_parser = quantity::<Speed>)]
    speed: Speed,

    /// Of a node
    #[arg(long, value_name = "N", default_value = "1")]
    cores: NonZeroU32,

    /// Of a node's link, such as "200 Gb/s"
    #[arg(long, value_parser = quantity::<Bandwidth>)]
    bandwidth: Bandwidth,

    /// Of every link, such as "500 ns"
    #[arg(long, value_name = "TIME", value_parser = quantity::<Seconds>)]
    latency: Seconds,

    /// Of all cables from a switch to one parent [default: --bandwidth]
    #[arg(long, value_name = "BANDWIDTH", value_parser = quantity::<Bandwidth>)]
    uplink_bandwidth: Option<Bandwidth>,

    /// What LinkSpeed=1 means; that key then sets the links from a switch to its children
    #[arg(long, value_name = "BANDWIDTH", value_parser = quantity::<Bandwidth>)]
    link_speed_unit: Option<Bandwidth>,

    /// Between ranks of one node
    #[arg(long, value_name = "BANDWIDTH", default_value = "10 GB/s", value_parser = quantity::<Bandwidth>)]
    memory_bandwidth: Bandwidth,

    /// Between ranks of one node
    #[arg(long, value_name = "TIME", default_value = "200 ns", value_parser = quantity::<Seconds>)]
    memory_latency: Seconds,

    /// Where to write [default: standard output]
    #[arg(long, value_name = "FILE.xml")]
    output: Option<PathBuf>,
}

#[derive(Args)]
pub struct HostfileArguments {
    /// A host list, such as "tux[0-3,8]" [default: the nodes of the current job]
    #[arg(value_name = "NODES")]
    nodes: Option<String>,

    /// Where to write [default: standard output]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

fn quantity<T: DeserializeOwned>(text: &str) -> Result<T, value::Error> {
    T::deserialize(text.into_deserializer())
}

pub fn platform(arguments: &PlatformArguments) -> Result<(), Failure> {
    let (name, text) = (arguments.file.display(), topologies::read_text(&arguments.file).map_err(Failure::input)?);
    let topology = Topology::parse(&arguments.file, &text, arguments.topology.as_deref()).map_err(Failure::input)?;
    let inputs = [topology.included(), std::slice::from_ref(&arguments.file)].concat();
    let link = |bandwidth: Bandwidth, latency: Seconds| Link { bandwidth: bandwidth.0, latency: latency.0 };
    let xml = topology.platform(&Figures {
        speed: arguments.speed.0,
        cores: arguments.cores.get(),
        shared_memory: link(arguments.memory_bandwidth, arguments.memory_latency),
        injection: link(arguments.bandwidth, arguments.latency),
        uplink: link(arguments.uplink_bandwidth.unwrap_or(arguments.bandwidth), arguments.latency),
        link_speed_unit: arguments.link_speed_unit.map(|unit| unit.0),
    });
    // Sums and products of good figures can still be beyond a platform's limits.
    let network = topologies::parse_xml(&format!("the platform of {name}"), &xml).map_err(Failure::input)?.network;
    emit(arguments.output.as_deref(), &PLATFORM, &inputs, &xml)?;
    eprintln!("pdes-sim: {}", topology.describe());
    topology.notes().iter().for_each(|note| eprintln!("pdes-sim: {note}"));
    let taper = topology.nodes_per_uplink();
    if taper > 1.0 && arguments.uplink_bandwidth.is_none() && arguments.link_speed_unit.is_none() {
        eprintln!(
            "pdes-sim: without --uplink-bandwidth a switch has one cable to each parent, which tapers leaves by up to \
             {taper:.1} to 1"
        );
    }
    if topology.has_link_speeds() && arguments.link_speed_unit.is_none() {
        eprintln!("pdes-sim: LinkSpeed has no unit, and is not used without --link-speed-unit");
    }
    if network.unjoined(0..network.hosts()).is_some() {
        eprintln!("pdes-sim: some switches are not joined; a replay needs the nodes of one fabric");
    }
    Ok(())
}

pub fn hostfile(HostfileArguments { nodes, output }: &HostfileArguments) -> Result<(), Failure> {
    let list = nodes.clone().or_else(|| std::env::var("SLURM_JOB_NODELIST").ok());
    let list = list.ok_or_else(|| Failure::input("name the nodes, or run this inside a Slurm job"))?;
    let (names, mut seen) = (hostlist::expand(&list).map_err(Failure::Input)?, HashSet::new());
    if let Some(name) = names.iter().find(|&name| !seen.insert(name)) {
        return Err(Failure::Input(format!("node `{name}` is listed twice")));
    }
    emit(output.as_deref(), &HOSTFILE, &[], &(names.join("\n") + "\n"))
}

fn emit(output: Option<&Path>, kind: &Kind, inputs: &[PathBuf], text: &str) -> Result<(), Failure> {
    match output {
        Some(path) => output_file::write(path, kind, inputs.iter().map(PathBuf::as_path), text.as_bytes()),
        None => crate::printed(io::stdout().write_all(text.as_bytes())),
    }
}
