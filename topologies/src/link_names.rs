//! What links are called in results.

use std::collections::HashMap;

use crate::{Format, Graph, Hop, Platform};

type Names = HashMap<Hop, ([String; 2], u32)>;

impl Platform {
    /// For each of `hops`, the names of its two ends and its number among parallel cables.
    ///
    /// Two kinds of link have one name, and an empty second. A SimGrid link that `is_alone` in its class is named after
    /// the class. A link whose ends are not known is named by its class, its block and its index, such as `link 3.17`.
    pub fn link_names(
        &self,
        hops: impl Iterator<Item = Hop>,
        is_alone: impl Fn(u32) -> bool,
    ) -> HashMap<Hop, ([String; 2], u32)> {
        let mut names: Names = hops.map(|hop| (hop, Default::default())).collect();
        if let Some(graph) = self.network.graph() {
            self.name_ends(graph, &mut names);
        }
        for (&Hop { block, link, class }, name) in &mut names {
            let own = &self.network.classes()[class as usize].name;
            if self.format != Format::Toml && is_alone(class) {
                *name = ([own.clone(), String::new()], 0);
            } else if name.0[0].is_empty() {
                name.0[0] = format!("{own} {block}.{link}");
            }
        }
        names
    }

    fn name_ends(&self, graph: &dyn Graph, names: &mut Names) {
        // A summary names few links of a large network, so most are passed over without a hash.
        let mut is_wanted = vec![false; names.keys().map(|hop| hop.block as usize + 1).max().unwrap_or(0)];
        names.keys().for_each(|hop| is_wanted[hop.block as usize] = true);
        let (mut unnamed, mut cables) = (names.len(), Vec::new());
        for switch in 0..graph.switches() {
            let mut name = |hop: Hop, ends: &dyn Fn() -> [String; 2], cable| {
                if is_wanted.get(hop.block as usize) == Some(&true)
                    && let Some(name) = names.get_mut(&hop).filter(|name| name.0[0].is_empty())
                {
                    (*name, unnamed) = ((ends(), cable), unnamed - 1);
                }
            };
            graph.cables(switch, &mut cables);
            for cable in cables.drain(..) {
                name(cable.hops[0], &|| [switch, cable.to].map(|end| graph.switch_name(end)), cable.number);
            }
            let ports = |host| (0..self.network.ports().count).map(move |port| (host, port));
            for (host, port) in graph.hosts_on(switch).flat_map(ports) {
                if let (switch, Some([up, down])) = graph.attachment(host, port) {
                    name(up, &|| [self.host_name(host), graph.switch_name(switch)], port.into());
                    name(down, &|| [graph.switch_name(switch), self.host_name(host)], port.into());
                }
            }
            if unnamed == 0 {
                break;
            }
        }
    }
}
