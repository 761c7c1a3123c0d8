//! Links and switches that a platform file slows or cuts, and hosts that it slows.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use units::{Fraction, Seconds};

use crate::error::cause;
use crate::platform::HostKind;
use crate::profile::{Time, picoseconds};
use crate::variation::{ByLink, Damage, Variation, Variations};
use crate::{Cable, Details, Error, Graph, Hop, Platform, Profile};

/// A `[[fault]]` table. It hits a `link`, a `switch`, a `fraction` of the links of a `class`, or a `host`.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[fault]] table")]
pub(crate) struct Fault {
    link: Option<Vec<String>>,
    /// The number of one of the link's parallel cables. By default all of them are hit.
    cable: Option<u32>,
    switch: Option<String>,
    class: Option<String>,
    fraction: Option<Fraction>,
    seed: Option<u64>,
    /// A name, or a list of them as Slurm writes it.
    host: Option<String>,
    /// The part of the bandwidth or of the speed that is left. By default the link is cut.
    slow_to: Option<Fraction>,
    #[serde(default)]
    at: Seconds,
}

/// The two directions of a cable.
type Both = [Hop; 2];

/// What a name in a fault means. The name of a host that has no injection link means its router.
enum End {
    Host(u32),
    Switches(Range<u32>),
}

/// Gathers the faults of a platform, link by link.
pub(crate) struct Faults<'p> {
    platform: &'p Platform,
    graph: &'p dyn Graph,
    switch_named: FxHashMap<String, u32>,
    /// The place of each link's fate in `fates`.
    by_link: ByLink,
    /// The first is that of the links that no fault hits, which are not counted.
    fates: Vec<Fate>,
    /// When each host is hit, and the bits of the part of its speed that is left.
    by_host: BTreeMap<u32, Vec<(Time, u64)>>,
}

/// What happens to those cables of a class that the same faults hit.
#[derive(Default)]
struct Fate {
    class: u32,
    /// When they are hit, and the part of their bandwidth that is left.
    hits: Vec<(Time, f64)>,
    cables: usize,
}

impl<'p> Faults<'p> {
    pub fn of(platform: &'p Platform) -> Self {
        let graph = platform.network.graph().expect("TOML has no zones");
        Faults {
            platform,
            graph,
            switch_named: FxHashMap::default(),
            by_link: ByLink::default(),
            fates: vec![Fate::default()],
            by_host: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, fault: &Fault) -> Result<(), Error> {
        Error::unless(fault.link.is_some() || fault.cable.is_none(), "`cable` goes with `link`")?;
        let is_random = fault.fraction.is_some() || fault.seed.is_some();
        Error::unless(fault.class.is_some() || !is_random, "`fraction` and `seed` go with `class`")?;
        let (time, left) = (picoseconds(fault.at.0), fault.slow_to.map_or(0.0, |part| part.0));
        let cables = match (&fault.link, &fault.switch, &fault.class, &fault.host) {
            (None, None, None, Some(list)) => {
                Error::unless(left > 0.0, "a host can be slowed, but not lost: `host` needs a `slow_to` above 0")?;
                for host in self.platform.hosts_named(list)? {
                    self.by_host.entry(host).or_default().push((time, left.to_bits()));
                }
                return Ok(());
            }
            (Some(ends), None, None, None) => self.link(ends, fault.cable)?,
            (None, Some(name), None, None) => match self.end(name)? {
                End::Switches(switches) => switches.flat_map(|switch| self.all_at(switch)).map(|c| c.hops).collect(),
                End::Host(_) => return Err(cause!("`{name}` is a host; {}", self.names())),
            },
            (None, None, Some(name), None) => match fault.fraction {
                Some(Fraction(fraction)) => self.part_of_class(name, fraction, fault.seed.unwrap_or(0))?,
                None => return Err(cause!("`class` needs the `fraction` of its links that is hit")),
            },
            _ => return Err(cause!("a fault needs exactly one of `link`, `switch`, `class` and `host`")),
        };
        let mut successors = FxHashMap::default();
        for cable in cables {
            let (before, class) = (self.by_link.get(cable[0]), cable[0].class);
            let after = *successors.entry((before, class)).or_insert_with(|| {
                let mut hits = self.fates[before as usize].hits.clone();
                hits.push((time, left));
                self.fates.push(Fate { class, hits, cables: 0 });
                self.fates.len() as u32 - 1
            });
            self.fates[before as usize].cables -= usize::from(before != 0);
            self.fates[after as usize].cables += 1;
            cable.into_iter().for_each(|hop| self.by_link.set(hop, after));
        }
        Ok(())
    }

    /// The hosts that are slowed, with those together that are then alike. The worst fault so far counts.
    pub fn slowed_kinds(&self) -> Vec<(HostKind, Vec<u32>)> {
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        self.by_host
            .iter()
            .for_each(|(&host, hits)| alike.entry((self.platform.kind_of(host), hits)).or_default().push(host));
        let slowed = |kind: u32, hits: &[(Time, u64)]| {
            let worst = |least: &mut f64, &(time, left)| {
                *least = least.min(f64::from_bits(left));
                Some((time, *least))
            };
            let speed = Profile::new(&hits.iter().sorted().scan(1.0, worst).collect_vec(), None);
            let details = Details { speed: Some(speed.into()), ..(*self.platform.details()[kind as usize]).clone() };
            (*self.platform.kind(kind), details.into())
        };
        alike.into_iter().map(|((kind, hits), hosts)| (slowed(kind, hits), hosts)).collect()
    }

    /// Where several faults hit a link, the worst so far counts.
    pub fn into_variations(self) -> Variations {
        let (classes, mut cuts) = (self.platform.network.classes(), Vec::new());
        let mut damage = Damage { slowed_hosts: self.by_host.len(), ..Damage::default() };
        let vary = |Fate { class, mut hits, cables }| {
            if cables == 0 {
                return Variation::default();
            }
            hits.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            let nominal = classes[class as usize].bandwidth;
            let (mut slowed, mut least) = (Vec::new(), nominal);
            for &(time, left) in hits.iter().filter(|hit| hit.1 != 0.0) {
                least = least.min((nominal * left).max(1.0));
                slowed.push((time, least));
            }
            hits.retain(|hit| hit.1 == 0.0);
            cuts.extend(hits.iter().map(|hit| hit.0));
            *if hits.is_empty() { &mut damage.slowed } else { &mut damage.cut } += cables;
            let state = hits.first().map(|hit| Profile::new(&[(hit.0, 0.0)], None).into());
            let bandwidth = (!slowed.is_empty()).then(|| Arc::new(Profile::new(&slowed, None)));
            Variation { bandwidth, latency: None, state }
        };
        let fates = self.fates.into_iter().map(vary).collect();
        let cuts = cuts.into_iter().sorted().dedup().collect();
        Variations { by_link: self.by_link, fates, cuts, damage, ..Variations::default() }
    }

    fn link(&mut self, ends: &[String], number: Option<u32>) -> Result<Vec<Both>, Error> {
        let [near, far] = ends else { return Err(cause!("`link` needs the names of its two ends")) };
        let (mut cables, far_switches) = match (self.end(near)?, self.end(far)?) {
            (End::Host(_), End::Host(_)) => {
                return Err(cause!("no link joins two hosts: name a switch for one end or both; {}", self.names()));
            }
            (End::Host(host), End::Switches(switches)) | (End::Switches(switches), End::Host(host)) => {
                (self.ports(host).collect(), switches)
            }
            (End::Switches(a), End::Switches(b)) => (self.trunks(a), b),
        };
        let joined: Vec<_> = cables.iter().map(|cable| self.graph.switch_name(cable.to)).dedup().collect();
        cables.retain(|cable| far_switches.contains(&cable.to));
        if cables.is_empty() {
            let more = if joined.len() > 8 { " and more" } else { "" };
            let joined = if joined.is_empty() { "no switch".into() } else { joined.iter().take(8).join(", ") };
            return Err(cause!("no link joins `{near}` and `{far}`; cables lead to {joined}{more}"));
        }
        let numbers: Vec<_> = cables.iter().map(|cable| cable.number).collect();
        cables.retain(|cable| number.is_none_or(|number| cable.number == number));
        if cables.is_empty() {
            return Err(cause!("the cables between `{near}` and `{far}` have the numbers {numbers:?}"));
        }
        Ok(cables.into_iter().map(|cable| cable.hops).collect())
    }

    /// A random `fraction` of the cables of a class, rounded to whole cables, and at least one unless it is 0.
    fn part_of_class(&self, name: &str, fraction: f64, seed: u64) -> Result<Vec<Both>, Error> {
        let network = &self.platform.network;
        let Some(class) = network.classes().iter().position(|class| class.name == name) else {
            let names = network.classes().iter().map(|class| format!("`{}`", class.name)).join(", ");
            return Err(cause!("no link class is named `{name}`; there are {names}"));
        };
        let trunks = |switch| self.trunks(switch..switch + 1).into_iter().filter(move |cable| cable.to >= switch);
        let members = || {
            let ports = (0..network.hosts()).flat_map(|host| self.ports(host));
            let all = (0..self.graph.switches()).flat_map(trunks).chain(ports);
            all.map(|cable| cable.hops).filter(|hops| hops[0].class as usize == class)
        };
        let all = members().count();
        Error::unless(all > 0, format_args!("a network of this size has no `{name}` link"))?;
        let count = ((all as f64 * fraction).round() as usize).max(usize::from(fraction > 0.0));
        Ok(Rng::with_seed(seed).choose_multiple(members(), count))
    }

    fn trunks(&self, switches: Range<u32>) -> Vec<Cable> {
        let mut cables = Vec::new();
        switches.for_each(|switch| self.graph.cables(switch, &mut cables));
        cables
    }

    fn ports(&self, host: u32) -> impl Iterator<Item = Cable> {
        (0..self.platform.network.ports().count).filter_map(move |port| {
            let (to, hops) = self.graph.attachment(host, port);
            Some(Cable { to, number: port.into(), hops: hops? })
        })
    }

    fn all_at(&self, switch: u32) -> impl Iterator<Item = Cable> {
        let ports = self.graph.hosts_on(switch).flat_map(|host| self.ports(host));
        ports.filter(move |cable| cable.to == switch).chain(self.trunks(switch..switch + 1))
    }

    fn end(&mut self, name: &str) -> Result<End, Error> {
        if self.switch_named.is_empty() {
            self.switch_named = (0..self.graph.switches()).map(|n| (self.graph.switch_name(n), n)).collect();
        }
        let switches = self.switch_named.get(name).map(|&n| n..n + 1).or_else(|| self.graph.group_named(name));
        let of_host = |host| match self.graph.attachment(host, 0) {
            (own, None) => End::Switches(own..own + 1),
            _ => End::Host(host),
        };
        let end = switches.map(End::Switches).or_else(|| self.platform.host_named(name).map(of_host));
        end.ok_or_else(|| cause!("nothing is named `{name}`; {}", self.names()))
    }

    fn names(&self) -> String {
        let [first, last] = [0, self.graph.switches() - 1].map(|switch| self.graph.switch_name(switch));
        format!("the switches run from `{first}` to `{last}`")
    }
}
