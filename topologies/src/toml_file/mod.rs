//! Platforms in TOML.

mod count;
mod gpu;
mod host;
mod network;
mod problems;
mod storage;
mod wired;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer, IntoDeserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use crate::faults::{Fault, Faults};
use crate::names::{Names, Numbered};
use crate::text::line_at;
use crate::{Change, Error, Format, Network, Platform};
use host::{Hosts, KindTable};
use network::{DragonflyTable, FatTreeTable, FlatTable, GridTable};
use storage::StorageTable;
use wired::{DragonflyPlusTable, GraphTable, HyperXTable, RailsTable, RandomTable, SlimFlyTable};

/// A real platform takes a page. Parsing takes many times the memory of the text, and each problem costs a pass.
const MAX_BYTES: usize = 1 << 20;

/// Reads a platform, and its `[model]` table as an `M`. `name` is the file's name in errors.
pub fn parse_toml<M: DeserializeOwned + Default>(name: &str, text: &str) -> Result<(Platform, M), Error> {
    check_length(name, text)?;
    let root = DeTable::parse(text).map_err(|error| problems::of_syntax(name, text, &error))?;
    parse_document(name, text, root, &|offset, cause| Error::at_line(name, line_at(text, offset), cause))
}

/// Like [`parse_toml`], after `changes`. A problem has no line then, since it may lie in a change or in the file.
pub(crate) fn parse_changed<M: DeserializeOwned + Default>(
    name: &str,
    text: &str,
    changes: &[Change],
) -> Result<(Platform, M), Error> {
    check_length(name, text)?;
    let table: toml::Table = text.parse().map_err(|error| problems::of_syntax(name, text, &error))?;
    let blame = |_, cause: &str| Error::in_file(&format!("{name} with --set"), cause);
    let mut document = table.into();
    changes.iter().try_for_each(|change| change.apply(&mut document)).map_err(|error| blame(0, &error.to_string()))?;
    let text = toml::to_string(&document).map_err(|error| blame(0, &error.to_string()))?;
    parse_document(name, &text, DeTable::parse(&text).map_err(|error| blame(0, error.message()))?, &blame)
}

fn check_length(name: &str, text: &str) -> Result<(), Error> {
    if text.len() > MAX_BYTES {
        return Err(Error::in_file(name, format_args!("larger than the limit of {} MiB for TOML", MAX_BYTES >> 20)));
    }
    Ok(())
}

/// Makes the error for a cause at an offset of the text.
type Blame<'a> = &'a dyn Fn(usize, &str) -> Error;

fn parse_document<M: DeserializeOwned + Default>(
    name: &str,
    text: &str,
    root: Spanned<DeTable>,
    blame: Blame,
) -> Result<(Platform, M), Error> {
    let root = Spanned::new(root.span(), DeValue::Table(root.into_inner()));
    // A tagged enum would read the file in one pass, but serde buffers its fields and loses their lines.
    match Outline::deserialize(ValueDeserializer::from(root.clone())).map(|outline| outline.network.topology) {
        Ok(Kind::Dragonfly) => parse_as(blame, text, root, DragonflyTable::network),
        Ok(Kind::FatTree) => parse_as(blame, text, root, FatTreeTable::network),
        Ok(Kind::Torus | Kind::Mesh) => parse_as(blame, text, root, GridTable::network),
        Ok(Kind::Flat) => parse_as(blame, text, root, FlatTable::network),
        Ok(Kind::RailOptimised | Kind::MultiPlane) => parse_as(blame, text, root, RailsTable::network),
        Ok(Kind::DragonflyPlus) => parse_as(blame, text, root, DragonflyPlusTable::network),
        Ok(Kind::Hyperx) => parse_as(blame, text, root, HyperXTable::network),
        Ok(Kind::SlimFly) => parse_as(blame, text, root, SlimFlyTable::network),
        Ok(Kind::Waxman | Kind::BarabasiAlbert | Kind::SmallWorld) => parse_as(blame, text, root, RandomTable::network),
        Ok(Kind::Graph) => {
            let folder = Path::new(name).parent().unwrap_or(Path::new(""));
            parse_as(blame, text, root, |table: &GraphTable| table.fabric(folder))
        }
        // This meets the same problem again, and those of the other tables.
        Err(error) => parse_as(blame, text, root, |_: &NetworkOutline| Err::<Network, _>(Error::new(error.message()))),
    }
}

/// A network, and what the file of its cables says beside, if it has one.
struct Fabric {
    network: Network,
    host_names: Option<Vec<String>>,
    file: Option<PathBuf>,
    left_out: Vec<String>,
}

impl From<Network> for Fabric {
    fn from(network: Network) -> Fabric {
        Fabric { network, host_names: None, file: None, left_out: Vec::new() }
    }
}

fn parse_as<N: DeserializeOwned, M: DeserializeOwned + Default, F: Into<Fabric>, E: Into<Error>>(
    blame: Blame,
    text: &str,
    root: Spanned<DeValue>,
    build: impl Fn(&N) -> Result<F, E>,
) -> Result<(Platform, M), Error> {
    let File::<N, M> { host, kind, network: table, storage, fault, model } = problems::deserialize(blame, text, root)?;
    let at = |start, cause: Error| blame(start, &cause.to_string());
    let in_network = |cause| at(table.span().start, cause);
    let Fabric { network, host_names, file, left_out } =
        build(table.get_ref()).map_err(|cause| in_network(cause.into()))?.into();
    let numbered = Numbered::new(host.prefix(), "", &[0..=u32::MAX], network.hosts()).map_err(in_network)?;
    let names = host_names.map_or(Names::Numbered(numbered), Names::listed);
    let mut platform = Platform::of_kinds(Format::Toml, vec![host.kind.clone()], network, names);
    (platform.other_files, platform.ignored, platform.gpus) = (Vec::from_iter(file), left_out, host.gpus);
    let add = |(name, table): (&String, &Spanned<KindTable>)| {
        let cause = table.get_ref().add_to(&mut platform, name, &host).err()?;
        Some(blame(table.span().start, &format!("the kind `{}`: {cause}", name.escape_debug())))
    };
    Error::unless_none(kind.iter().filter_map(add))?;
    if let Some(table) = storage {
        table.get_ref().add_to(&mut platform).map_err(|cause| at(table.span().start, cause))?;
    }
    let mut faults = Faults::of(&platform);
    let add = |fault: &Spanned<Fault>| faults.add(fault.get_ref()).err().map(|cause| at(fault.span().start, cause));
    Error::unless_none(fault.iter().filter_map(add))?;
    let (slowed, variations) = (faults.slowed_kinds(), faults.into_variations());
    slowed.into_iter().for_each(|(kind, hosts)| platform.add_kind(kind, &hosts));
    Ok((Platform { variations, ..platform }, model))
}

/// Just enough of a file to choose the type of its `[network]` table.
#[derive(Deserialize)]
struct Outline {
    network: NetworkOutline,
}

#[derive(Deserialize)]
#[serde(expecting = "a [network] table")]
struct NetworkOutline {
    topology: Kind,
}

#[derive(Deserialize, PartialEq)]
#[serde(remote = "Self", rename_all = "kebab-case")]
enum Kind {
    Dragonfly,
    FatTree,
    Torus,
    Mesh,
    Flat,
    #[serde(alias = "rail-optimized", alias = "rails")]
    RailOptimised,
    MultiPlane,
    #[serde(rename = "dragonfly+", alias = "dragonfly-plus", alias = "megafly")]
    DragonflyPlus,
    #[serde(alias = "hyper-x")]
    Hyperx,
    #[serde(alias = "slimfly")]
    SlimFly,
    Waxman,
    #[serde(alias = "barabási-albert")]
    BarabasiAlbert,
    #[serde(alias = "watts-strogatz")]
    SmallWorld,
    Graph,
}

/// SimGrid's spellings, such as `FAT_TREE`, are read too.
impl<'de> Deserialize<'de> for Kind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Kind, D::Error> {
        Kind::deserialize(
            String::deserialize(deserializer)?.to_lowercase().replace(['_', ' '], "-").into_deserializer(),
        )
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File<N, M> {
    host: Hosts,
    #[serde(default)]
    kind: BTreeMap<String, Spanned<KindTable>>,
    network: Spanned<N>,
    storage: Option<Spanned<StorageTable>>,
    #[serde(default)]
    fault: Vec<Spanned<Fault>>,
    #[serde(default)]
    model: M,
}
