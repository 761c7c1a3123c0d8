//! An InfiniBand fabric as `ibnetdiscover` prints it.
//!
//! Each node has a heading and then a line for each port that is up. Only those of switches are read, since they name
//! both ends:
//!
//! ```text
//! Switch  41 "S-0002c90300a1b2c0"  # "leaf01" enhanced port 0 lid 13 lmc 0
//! [3]     "S-0002c90300a1b2d0"[1]  # "spine01" lid 19 4xHDR
//! [23]    "H-0002c90300c3d4e0"[1](2c90300c3d4e1)  # "node001 mlx5_0" lid 9 4xHDR
//! ```

use std::collections::BTreeMap;

use itertools::Itertools;
use units::counted;

use super::edge_list::{Cabling, natural};
use crate::Error;
use crate::error::cause;

/// The gigabits of data that a lane carries in a second.
const LANES: [(&str, f64); 9] = [
    ("SDR", 2.0),
    ("DDR", 4.0),
    ("QDR", 8.0),
    ("FDR10", 10.0),
    ("FDR", 13.636),
    ("EDR", 25.0),
    ("HDR", 50.0),
    ("NDR", 100.0),
    ("XDR", 200.0),
];

/// What an adapter calls itself if nobody has told it the name of its host.
const NAMELESS: [&str; 4] = ["localhost", "localhost.localdomain", "Mellanox", "QLogic"];

/// One port of a switch.
struct Port<'t> {
    line: usize,
    /// The switch's identifier and the port's number, then those of the far end.
    ends: [(&'t str, u32); 2],
    /// What the far end calls itself.
    description: &'t str,
    bandwidth: Option<f64>,
}

/// The first text in quotes, and what follows it.
fn quoted(text: &str) -> Option<(&str, &str)> {
    text.split_once('"')?.1.split_once('"')
}

fn port_number(text: &str) -> Option<u32> {
    text.strip_prefix('[')?.split_once(']')?.0.parse().ok()
}

/// Of a word such as `4xEDR`.
fn bandwidth(word: &str) -> Option<f64> {
    let (lanes, speed) = word.split_once('x')?;
    Some(f64::from(lanes.parse::<u8>().ok()?) * LANES.iter().find(|lane| lane.0 == speed)?.1 * 1e9 / 8.0)
}

fn switch_heading(line: &str) -> Option<&str> {
    line.strip_prefix("Switch").filter(|rest| rest.trim_start().starts_with(|it: char| it.is_ascii_digit()))
}

impl Cabling {
    /// Whether `text` is the output of `ibnetdiscover`, and not an edge list.
    pub fn is_ibnetdiscover(text: &str) -> bool {
        text.split(['\n', '\r']).any(|line| switch_heading(line.trim()).is_some_and(|rest| rest.contains("\"S-")))
    }

    /// The hosts are those with so many `ports`, of the `wanted` ones if any are named.
    pub fn of_ibnetdiscover(name: &str, text: &str, wanted: Option<Vec<String>>, ports: u32) -> Result<Cabling, Error> {
        let (mut switches, mut all, mut switch) = (BTreeMap::new(), Vec::new(), None);
        let text = text.replace("\r\n", "\n");
        for (line, words) in (1..).zip(text.split(['\n', '\r']).map(str::trim)) {
            let unreadable = || Error::at_line(name, line, "this is no line of ibnetdiscover; was the file cut short?");
            if let Some(rest) = switch_heading(words) {
                let (id, rest) = quoted(rest).ok_or_else(unreadable)?;
                switches.insert(id, quoted(rest).map_or("", |it| it.0));
                switch = Some(id);
            } else if !words.starts_with('[') {
                switch = switch.filter(|_| words.is_empty() || words.starts_with('#'));
            } else if let Some(id) = switch {
                let (far, rest) = quoted(words).ok_or_else(unreadable)?;
                let (own, theirs) = port_number(words).zip(port_number(rest)).ok_or_else(unreadable)?;
                let (description, rest) = quoted(rest).unwrap_or_default();
                let bandwidth = rest.split_whitespace().find_map(bandwidth);
                all.push(Port { line, ends: [(id, own), (far, theirs)], description, bandwidth });
            }
        }
        // Many switches keep the description that they left the factory with.
        let uses = switches.values().counts();
        let name_of =
            |id: &str| Some(switches[id]).filter(|it| !it.is_empty() && uses[it] == 1).unwrap_or(id).to_owned();
        let (mut cabling, mut adapters) = (Cabling::default(), BTreeMap::<_, Vec<_>>::new());
        let is_listed = std::collections::HashSet::<_>::from_iter(all.iter().map(|port| port.ends));
        for Port { line, ends: [near, far], description, bandwidth } in all {
            if far.0.starts_with("H-") && !description.contains("Aggregation Node") {
                let is_named = |word: &&str| !NAMELESS.contains(word) && !description.contains("Mellanox Technologies");
                let host = description.split_whitespace().next().filter(is_named).unwrap_or(far.0);
                adapters.entry((natural(host), host)).or_default().push((natural(description), far.1, name_of(near.0)));
            } else if far.0.starts_with("S-") && !is_listed.contains(&[far, near]) {
                let cause = format!("the switch `{}` does not list this cable too; was the file cut short?", far.0);
                return Err(Error::at_line(name, line, cause));
            } else if far.0.starts_with("S-") && near.0 < far.0 {
                cabling.trunks.push(([near.0, far.0].map(name_of), bandwidth, None));
            }
        }
        let in_order = |own: Vec<(_, _, String)>| Vec::from_iter(own.into_iter().sorted().map(|adapter| adapter.2));
        cabling.hosts.extend(adapters.into_iter().map(|((_, host), own)| (host.to_owned(), in_order(own))));
        cabling.choose_hosts(name, wanted, ports as usize).map_err(|cause| Error::in_file(name, cause))?;
        Ok(cabling)
    }

    /// A fabric also has servers and login nodes, with other numbers of ports. Most hosts must have the stated number, or
    /// that would be the wrong one.
    fn choose_hosts(&mut self, name: &str, wanted: Option<Vec<String>>, ports: usize) -> Result<(), Error> {
        let is_stated = wanted.is_some();
        if let Some(wanted) = wanted {
            let mut found = BTreeMap::from_iter(self.hosts.drain(..));
            let take = |host| found.remove_entry(&host).ok_or_else(|| cause!("the fabric has no host `{host}`"));
            self.hosts = wanted.into_iter().map(take).collect::<Result<_, _>>()?;
        }
        let (others, all) = (Vec::from_iter(self.hosts.iter().filter(|host| host.1.len() != ports)), self.hosts.len());
        if let [(first, own), ..] = others[..] {
            let (count, own) = (counted(others.len() as u64, "host"), counted(own.len() as u64, "port"));
            let fact =
                format!("the ports of {count} of {all} are not the {ports} of `injection.ports`; `{first}` has {own}");
            Error::unless(!is_stated && 2 * others.len() < all, &fact)?;
            self.left_out.push(format!("{name}: {fact}. Such hosts are left out"));
        }
        self.hosts.retain(|host| host.1.len() == ports);
        Ok(())
    }
}
