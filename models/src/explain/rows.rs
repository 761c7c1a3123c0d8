//! The accounts of all ranks and links, which several processes hold between them.

use std::cmp::Ordering;

use pdes_core::Processes;

use super::{Explanation, LinkUse, RankAccount};

/// The ranks and links of one process, in the order of [`Explanation`]'s.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Share {
    pub(crate) ranks: Vec<RankAccount>,
    /// Each with its place in the network.
    pub(crate) links: Vec<([u32; 2], LinkUse)>,
}

/// The order of links, by their utilisations and places.
pub fn busiest_first(one: (f64, [u32; 2]), other: (f64, [u32; 2])) -> Ordering {
    other.0.total_cmp(&one.0).then(one.1.cmp(&other.1))
}

/// Every rank and then every link of a run, one at a time. No link may be taken before the last rank.
pub struct Rows<'a> {
    /// In order.
    pub ranks: Box<dyn Iterator<Item = RankAccount> + 'a>,
    /// The busiest first.
    pub links: Box<dyn Iterator<Item = LinkUse> + 'a>,
    /// How many ranks and links there are.
    pub counts: [usize; 2],
    /// The most that the name of each end of a link measures.
    pub widths: [usize; 2],
}

impl Explanation {
    /// Its ranks and links, with names measured by `width`. Every process of the run must call it. If there are several,
    /// the first gets the rows of all, and the others get none and wait until the first has used or dropped them.
    pub fn rows<'a>(&'a self, processes: &'a dyn Processes, width: impl Fn(&str) -> usize) -> Rows<'a> {
        let wider = |one: [usize; 2], other: [usize; 2]| [0, 1].map(|end| one[end].max(other[end]));
        let widths = |link: &LinkUse| link.ends.each_ref().map(|name| width(name));
        let Some(Share { ranks, links }) = &self.share else {
            return Rows {
                ranks: Box::new(self.ranks.iter().copied()),
                links: Box::new(self.links.iter().cloned()),
                counts: [self.ranks.len(), self.links.len()],
                widths: self.links.iter().map(widths).fold([0; 2], wider),
            };
        };
        let own = ([ranks.len(), links.len()], links.iter().map(|link| widths(&link.1)).fold([0; 2], wider));
        let (counts, widths) = processes.reduce(own, |all, (counts, widths)| {
            *all = ([0, 1].map(|table| all.0[table] + counts[table]), wider(all.1, widths));
        });
        let ranks = Box::new(processes.merged(ranks, |a, b| a.rank < b.rank));
        let links =
            processes.merged(links, |a, b| busiest_first((a.1.utilisation, a.0), (b.1.utilisation, b.0)).is_lt());
        Rows { ranks, links: Box::new(links.map(|link| link.1)), counts, widths }
    }

    /// Gives the first of several processes all `ranks` and `links`, which it must have the memory for. Every process of
    /// the run must call it.
    pub fn gather(&mut self, processes: &dyn Processes) {
        if self.share.is_some() {
            let all = {
                let rows = self.rows(processes, str::len);
                (rows.ranks.collect(), rows.links.collect())
            };
            self.share = None;
            if processes.index() == 0 {
                (self.ranks, self.links) = all;
            }
        }
    }
}
