//! Random choices of collective algorithms, clear of the aborts and defects that docs/reference/collectives.md lists.

use std::collections::BTreeMap;

use fastrand::Rng;
use models::collectives::Algorithms;

pub struct Choice {
    pub ranks: usize,
    selector: &'static str,
    named: BTreeMap<&'static str, &'static str>,
}

impl Choice {
    pub fn random(random: &mut Rng) -> Choice {
        // Some algorithms run only on a power of two.
        let ranks = if random.u8(..3) == 0 { 4 << random.u8(..3) } else { random.usize(3..15) };
        let selector = ["default", "default", "ompi", "mpich"][random.usize(..4)];
        let mut choice = Choice { ranks, selector, named: BTreeMap::new() };
        for key in Algorithms::collectives() {
            if random.bool() || !choice.runs_in_simgrid(key, selector) {
                let names: Vec<_> = Algorithms::names(key).filter(|name| choice.runs_in_simgrid(key, name)).collect();
                choice.named.insert(key, names[random.usize(..names.len())]);
            }
        }
        choice
    }

    pub fn options(&self) -> String {
        let named = self.named.iter().map(|(key, name)| format!(" --cfg=smpi/{key}:{name}"));
        format!(" --cfg=smpi/coll-selector:{}{}", self.selector, named.collect::<String>())
    }

    pub fn of(&self, key: &str) -> &'static str {
        self.named.get(key).unwrap_or(&self.selector)
    }

    fn runs_in_simgrid(&self, key: &str, name: &str) -> bool {
        let ranks = self.ranks;
        match (key, name) {
            ("bcast" | "reduce" | "allreduce", "mpich" | "mvapich2_two_level") => false,
            (_, "SMP_binomial" | "mvapich2_knomial_intra_node" | "ompi_two_procs") => false,
            ("bcast", "ompi") => (4..8).contains(&ranks),
            ("alltoall", "mpich") => ranks.is_multiple_of(2),
            ("alltoallv", "ompi") => ranks > 3,
            (_, "2dmesh") => ![5, 7, 11, 13].contains(&ranks),
            (_, "rab1" | "rhv" | "mpich_noncomm") => ranks.is_power_of_two(),
            _ => !name.starts_with("pair") || ranks.is_power_of_two(),
        }
    }

    /// A number of doubles near `count` that SimGrid handles in `key`. None if one of its steps may get a bad one.
    pub fn safe_count(&self, key: &str, count: usize) -> Option<usize> {
        let has_fussy_bcast = matches!(self.of("bcast"), "flattree_pipeline" | "ompi_split_bintree");
        let has_fussy_reduce = self.of("reduce") == "scatter_gather" && !self.ranks.is_power_of_two();
        match (key, self.of(key)) {
            ("allreduce", "lr" | "redbcast" | "ompi_ring_segmented" | "ompi")
                if has_fussy_bcast || has_fussy_reduce =>
            {
                None
            }
            (_, "GB" | "rab1" | "rab2") | ("allgatherv", "ompi") if has_fussy_bcast => None,
            (_, "flattree_pipeline") if count > 1024 => Some(count & !1023),
            (_, "ompi_split_bintree") => Some(count + 256),
            (_, "rab1" | "rab2") => Some(count.next_multiple_of(self.ranks)),
            ("reduce", _) if has_fussy_reduce => Some(count + self.ranks),
            _ => Some(count),
        }
    }
}
