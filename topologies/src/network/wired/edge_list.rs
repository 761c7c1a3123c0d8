//! Any graph, from a list of its cables.

use std::collections::VecDeque;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use units::{Bandwidth, Seconds, counted, si};

use super::Blueprint;
use crate::Error;
use crate::error::cause;
use crate::network::link::LinkClass;

/// Hosts and switches by name, as a file gives them.
#[derive(Default)]
pub(crate) struct Cabling {
    /// Each host, with the switch of each of its ports.
    pub hosts: Vec<(String, Vec<String>)>,
    /// Two switches, with the bandwidth and the latency of their cable if it has its own.
    pub trunks: Vec<([String; 2], Option<f64>, Option<f64>)>,
    /// What the file has and the platform lacks, a sentence each.
    pub left_out: Vec<String>,
}

/// What the ends of an edge list are.
pub(crate) enum Hosts {
    /// Those with these names are hosts, and the others switches.
    Named(Vec<String>),
    /// All are switches, and each has so many hosts.
    PerSwitch(u32),
    /// Those with one cable are hosts.
    Leaves,
}

/// Sorts `node-2` before `node-10`.
pub(super) fn natural(name: &str) -> Vec<(usize, String)> {
    let runs = name.chars().chunk_by(char::is_ascii_digit);
    let key = |(is_number, run): (bool, String)| (if is_number { run.len() } else { 0 }, run);
    runs.into_iter().map(|(is_number, run)| key((is_number, run.collect()))).collect()
}

/// Two names, and then perhaps a bandwidth and a latency.
type Line = ([String; 2], Option<f64>, Option<f64>);

/// Commas and semicolons count as blanks.
fn cable(line: &str) -> Result<Option<Line>, Error> {
    let words = line.split('#').next().unwrap_or_default().split(|it: char| it.is_whitespace() || ",;".contains(it));
    // NetworkX ends each line with the edge's attributes.
    let mut words = words.map(|word| word.trim_matches('"')).filter(|word| !["", "{}"].contains(word)).peekable();
    let (near, far) = match (words.next(), words.next()) {
        (None, _) => return Ok(None),
        (Some(near), Some(far)) if near == far => return Err(cause!("a cable joins `{near:.60}` to itself")),
        (Some(near), Some(far)) => (near, far),
        (Some(_), None) => return Err(cause!("expected the names of a cable's two ends")),
    };
    let mut quantity = || {
        let (number, unit) = (words.next()?, words.next_if(|word| word.starts_with(char::is_alphabetic)));
        Some(format!("{number} {}", unit.unwrap_or_default()))
    };
    let bandwidth = quantity().map(|text| text.trim().parse::<Bandwidth>()).transpose().map_err(Error::new)?;
    let latency = quantity().map(|text| text.trim().parse::<Seconds>()).transpose().map_err(Error::new)?;
    Error::unless(quantity().is_none(), "expected two names, a bandwidth and a latency at most")?;
    Ok(Some(([near.into(), far.into()], bandwidth.map(|it| it.0), latency.map(|it| it.0))))
}

impl Cabling {
    /// Reads the edge list `text` of the file `name`, for hosts of so many `ports`.
    pub fn of_edge_list(name: &str, text: &str, hosts: Hosts, ports: u32) -> Result<Cabling, Error> {
        let mut cables = Vec::new();
        for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
            let found = cable(line).map_err(|cause| Error::at_line(name, number, cause))?;
            let is_title = |[near, far]: &[String; 2]| {
                let titles = ["source target", "from to", "src dst"];
                cables.is_empty() && titles.contains(&format!("{near} {far}").to_lowercase().as_str())
            };
            cables.extend(found.filter(|it| !is_title(&it.0)).map(|it| (number, it)));
        }
        let degrees = cables.iter().flat_map(|(_, cable)| &cable.0).counts();
        let ends = || degrees.keys().map(|&name| name.clone()).sorted_by_cached_key(|name| natural(name));
        let mut cabling = Cabling::default();
        match hosts {
            Hosts::Named(names) => cabling.hosts.extend(names.into_iter().map(|name| (name, Vec::new()))),
            Hosts::Leaves => cabling.hosts.extend(ends().filter(|it| degrees[it] == 1).map(|name| (name, Vec::new()))),
            Hosts::PerSwitch(count) => {
                let all = (degrees.len() as u64).saturating_mul(count.into());
                Blueprint::sized(&LinkClass { cables: ports, ..LinkClass::new("", 1.0, 0.0) }, [all, 0, 0])?;
                let hosts = ends().flat_map(|switch| std::iter::repeat_n(vec![switch; ports as usize], count as usize));
                cabling.hosts.extend(hosts.map(|switches| (String::new(), switches)));
            }
        }
        let numbers: FxHashMap<_, _> = cabling.hosts.iter().map(|host| host.0.clone()).zip(0..).collect();
        for (line, ([near, far], bandwidth, latency)) in cables {
            let (host, switch): (usize, _) = match (numbers.get(&near), numbers.get(&far)) {
                (None, None) => {
                    cabling.trunks.push(([near, far], bandwidth, latency));
                    continue;
                }
                (Some(&host), None) => (host, far),
                (None, Some(&host)) => (host, near),
                _ => {
                    return Err(Error::at_line(
                        name,
                        line,
                        format_args!("a cable joins the hosts `{near}` and `{far}`"),
                    ));
                }
            };
            if bandwidth.is_some() {
                return Err(Error::at_line(name, line, "a host's cable has the figures of `injection`, and no others"));
            }
            cabling.hosts[host].1.push(switch);
        }
        let cause = match cabling.hosts.iter().find(|host| host.1.len() != ports as usize) {
            None if cabling.hosts.is_empty() => "no end is a host; state `hosts` or `hosts_per_switch`".into(),
            None => return Ok(cabling),
            Some((host, own)) => {
                format!(
                    "the host `{host}` has {}, but `injection.ports` is {ports}",
                    counted(own.len() as u64, "cable")
                )
            }
        };
        Err(Error::in_file(name, cause))
    }

    /// `link` has the figures of the cables that have none of their own.
    pub fn blueprint(&self, injection: &LinkClass, link: &LinkClass) -> Result<Blueprint, Error> {
        let at_hosts = || self.hosts.iter().flat_map(|host| &host.1);
        let names = Vec::from_iter(at_hosts().chain(self.trunks.iter().flat_map(|trunk| &trunk.0)).unique());
        let cables = (self.trunks.len() as u64).saturating_mul(link.cables.into());
        let mut plan = Blueprint::sized(injection, [self.hosts.len() as u64, names.len() as u64, cables])?;
        let mut neighbours = FxHashMap::<_, Vec<_>>::default();
        for ([near, far], ..) in &self.trunks {
            neighbours.entry(near).or_default().push(far);
            neighbours.entry(far).or_default().push(near);
        }
        // Switches are numbered by their distance from the hosts, so that a tree needs one virtual channel.
        let (mut numbers, mut pending) = (FxHashMap::default(), VecDeque::from_iter(at_hosts()));
        while let Some(switch) = pending.pop_front() {
            if !numbers.contains_key(switch) {
                numbers.insert(switch, plan.switches.len() as u32);
                plan.switches.push(switch.clone());
                pending.extend(neighbours.get(switch).into_iter().flatten());
            }
        }
        plan.attachments.extend(at_hosts().map(|switch| numbers[switch]));
        let mut classes = FxHashMap::default();
        // No host reaches the switches that have no number.
        for (ends, bandwidth, latency) in self.trunks.iter().filter(|trunk| numbers.contains_key(&trunk.0[0])) {
            let (bandwidth, latency) = (bandwidth.unwrap_or(link.bandwidth), latency.unwrap_or(link.latency));
            let class = *classes.entry([bandwidth, latency].map(f64::to_bits)).or_insert_with(|| {
                let name = match (bandwidth == link.bandwidth, latency == link.latency) {
                    (true, true) => link.name.clone(),
                    (false, true) => format!("{} of {}", link.name, si(8.0 * bandwidth, "b/s")),
                    _ => format!("{} of {} and {}", link.name, si(8.0 * bandwidth, "b/s"), units::duration(latency)),
                };
                plan.classes.push(LinkClass { name, bandwidth, latency, ..link.clone() });
                plan.classes.len() as u32 - 1
            });
            plan.trunks.push((ends.each_ref().map(|end| numbers[end]), class));
        }
        let (hosts, switches) = (counted(self.hosts.len() as u64, "host"), counted(numbers.len() as u64, "switch"));
        let is_direct = at_hosts().unique().count() == numbers.len();
        Ok(Blueprint {
            description: format!("graph of {switches} and {hosts}"),
            is_regular: plan.classes.len() <= 1,
            detours_within: is_direct.into(),
            ..plan
        })
    }
}
