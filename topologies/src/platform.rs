//! A simulated machine: its hosts, their names, and the network between them.

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use units::counted;
use units::notation::Limits;

use crate::error::cause;
use crate::names::{Names, Numbered};
use crate::variation::Variations;
use crate::{Details, Drive, Error, Gpus, Host, Mapping, Network, Routing, Setting, Storage, hostlist};

/// What the names of hosts start with, unless the platform says otherwise.
pub(crate) const NAME_PREFIX: &str = "node-";

/// All that hosts which are alike have in common.
pub(crate) type HostKind = (Host, Arc<Details>);

/// The kind of file that a platform came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Our own TOML. A platform that is built in code follows the same rules.
    Toml,
    /// SimGrid's XML.
    SimGrid,
}

/// What a link draws, in watts. In between, its power rises in proportion to its load.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LinkPower {
    /// While it carries nothing.
    pub idle: f64,
    /// While it is full.
    pub busy: f64,
}

/// A `[kind.NAME]` table.
#[derive(Clone, Debug)]
pub struct NamedKind {
    /// What follows `kind.`.
    pub name: String,
    /// Its number for [`Platform::kind`] and [`Platform::details`], which give it as it is without faults.
    pub index: u32,
    /// How many hosts it has.
    pub hosts: u32,
}

/// A simulated machine.
#[derive(Clone, Debug)]
pub struct Platform {
    /// The kind of file that it came from.
    pub format: Format,
    /// Whether an XML file asks for the model `hpc` in place of SimGrid's, as an imported site does.
    pub asks_for_hpc: bool,
    /// Links and routes.
    pub network: Network,
    /// The GPUs of each host.
    pub gpus: Option<Gpus>,
    /// Its parallel file system.
    pub storage: Option<Storage>,
    /// The hosts of a TOML platform that differ from its `[host]`, which is kind 0.
    pub named_kinds: Vec<NamedKind>,
    /// The settings of its `<config>` blocks in file order, which the caller must honour or refuse. Empty for TOML.
    pub config: Vec<Setting>,
    /// What its file states without effect, as SimGrid reads it: one sentence each, which starts with `file:line`.
    pub ignored: Vec<String>,
    /// The links that state their power, in order of their class, which each has to itself. A bad statement
    /// matters only if their energy is asked for.
    pub link_power: Vec<(u32, Result<LinkPower, Error>)>,
    /// The files that its profiles or its cables were read from, in order of name.
    pub other_files: Vec<PathBuf>,
    pub(crate) gpus_in_use: Option<Gpus>,
    pub(crate) names: Names,
    pub(crate) kinds: Vec<Host>,
    /// The details of each of `kinds`.
    pub(crate) details: Vec<Arc<Details>>,
    pub(crate) variations: Variations,
    /// An index into `kinds` for each host; empty if all are of the first kind.
    pub(crate) kind_of_host: Vec<u32>,
}

impl Platform {
    /// A machine whose hosts are all like `host`, and are named `node-0`, `node-1` and so on.
    pub fn new(host: Host, network: Network) -> Result<Platform, Error> {
        Limits::SPEED.check(host.speed, "the speed of a core").map_err(Error::new)?;
        if let Some(loopback) = host.loopback {
            Limits::BANDWIDTH.check(loopback.bandwidth, "the bandwidth of the loopback").map_err(Error::new)?;
            Limits::TIME.check(loopback.latency, "the latency of the loopback").map_err(Error::new)?;
        }
        Error::unless(host.cores > 0, "a host needs at least one core")?;
        let names = Names::Numbered(Numbered::new(NAME_PREFIX, "", &[0..=u32::MAX], network.hosts())?);
        Ok(Platform::of_kinds(Format::Toml, vec![(host, Arc::default())], network, names))
    }

    /// A machine whose links never vary, and whose hosts are all of the first of `kinds`.
    pub(crate) fn of_kinds(format: Format, kinds: Vec<HostKind>, network: Network, names: Names) -> Platform {
        let (kinds, details) = kinds.into_iter().unzip();
        Platform {
            format,
            asks_for_hpc: false,
            network,
            gpus: None,
            gpus_in_use: None,
            storage: None,
            named_kinds: Vec::new(),
            config: Vec::new(),
            ignored: Vec::new(),
            link_power: Vec::new(),
            other_files: Vec::new(),
            names,
            kinds,
            details,
            variations: Variations::default(),
            kind_of_host: Vec::new(),
        }
    }

    /// What a host is like.
    #[inline]
    pub fn host(&self, host: u32) -> &Host {
        self.kind(self.kind_of(host))
    }

    /// A number for what a host is like, which [`kind`](Self::kind) looks up faster than [`host`](Self::host) can.
    #[inline]
    pub fn kind_of(&self, host: u32) -> u32 {
        self.kind_of_host.get(host as usize).copied().unwrap_or(0)
    }

    /// What the hosts of a kind are like.
    #[inline]
    pub fn kind(&self, kind: u32) -> &Host {
        &self.kinds[kind as usize]
    }

    /// The details of each kind of host.
    #[inline]
    pub fn details(&self) -> &[Arc<Details>] {
        &self.details
    }

    /// Makes `hosts` a kind of their own.
    pub(crate) fn add_kind(&mut self, (host, details): HostKind, hosts: &[u32]) {
        self.kind_of_host.resize(self.network.hosts() as usize, 0);
        hosts.iter().for_each(|&host| self.kind_of_host[host as usize] = self.kinds.len() as u32);
        self.kinds.push(host);
        self.details.push(details);
    }

    /// Why the ranks of `host` cannot use a file that they take to be local, or not, and what helps. `None` if they can.
    pub fn lack_of_storage(&self, host: u32, is_local: bool) -> Option<String> {
        const NO_SERVERS: &str = "a file, but the platform has no storage servers. Give a TOML platform a [storage] \
                                  table, as with --set storage.servers=4 --set storage.bandwidth=10GB/s";
        match (self.details[self.kind_of(host) as usize].drive, is_local) {
            (Some(_), true) | (Some(Drive { holds_all_files: true, .. }), _) => None,
            (None, true) => Some(format!(
                "a local file, but `{}` has no drive. Give a TOML platform a `host.drive`, as with --set \
                 host.drive.bandwidth=2GB/s",
                self.host_name(host)
            )),
            _ if self.storage.is_some() => None,
            (Some(_), false) => Some(format!("{NO_SERVERS}; or to use the drives, set their `holds_all_files`")),
            (None, false) => Some(NO_SERVERS.into()),
        }
    }

    /// Fails if a rank is on a storage server.
    pub fn check_servers(&self, mapping: &Mapping) -> Result<(), Error> {
        let taken = (0..mapping.occupied()).find(|&occupied| self.network.is_server(mapping.host(occupied)));
        let Some(occupied) = taken else { return Ok(()) };
        let (rank, name) = (mapping.rank_at(occupied, 0), self.host_name(mapping.host(occupied)));
        Err(cause!("rank {rank} is put on `{name}`, which is a storage server and runs no ranks"))
    }

    /// Fails unless a route leads from each host that has ranks to each other.
    pub fn check_routes(&self, mapping: &Mapping) -> Result<(), Error> {
        let hosts = (0..mapping.occupied()).map(|occupied| mapping.host(occupied));
        let Some((from, to)) = self.network.unjoined(hosts) else { return Ok(()) };
        let (from, to) = (self.host_name(from), self.host_name(to));
        Err(cause!("the platform has no route from `{from}` to `{to}`, and both hosts have ranks"))
    }

    /// The name of a host.
    pub fn host_name(&self, host: u32) -> String {
        self.names.name(host)
    }

    /// The host with this name.
    pub fn host_named(&self, name: &str) -> Option<u32> {
        self.names.host(name)
    }

    /// The hosts of a list such as `node-[0-3,8]`, in ascending order and once each.
    pub(crate) fn hosts_named(&self, list: &str) -> Result<Vec<u32>, Error> {
        let unknown = |name: &str| {
            let [first, last] = [0, self.network.hosts() - 1].map(|host| self.host_name(host));
            cause!("no host is named `{name}`; the hosts run from `{first}` to `{last}`")
        };
        let hosts =
            hostlist::expand(list)?.into_iter().map(|name| self.host_named(&name).ok_or_else(|| unknown(&name)));
        hosts.process_results(|hosts| hosts.sorted_unstable().dedup().collect())
    }

    /// [`describe`](Self::describe), with the routing, the servers and the faults unless those are as by default.
    pub fn describe_in_full(&self) -> String {
        let routing = self.network.routing_name().filter(|_| self.network.routing() != Routing::Fixed);
        let mut text = self.describe();
        text.extend(routing.map(|name| format!(", {name} routing")));
        text.extend(
            self.storage.map(|storage| format!(", {} among the hosts", counted(storage.servers, "storage server"))),
        );
        text.extend(self.damage().map(|damage| format!("; faults: {damage}")));
        text
    }

    /// One short line, such as `dragonfly, 8 groups x 16 routers x 4 hosts`.
    pub fn describe(&self) -> String {
        self.network.topology().describe()
    }
}
