//! The utilisation of links, placed by the names of the switches at their ends.

use std::collections::BTreeSet;

use maud::{Markup, html};
use models::explain::{Explanation, LinkUse};
use simulator::Arrangement;
use units::{grouped, percent};

use super::heat::{Cells, Scale};
use super::places::Places;
use crate::axis::Axis;
use crate::plot::{Areas, FULL, HALF, part, place, plot};

/// These bound the size of the page, and keep a cell at least two pixels wide.
const MOST_CELLS: usize = 128;
const MOST_IN_A_ROW: usize = 256;
const MOST_PLANES: usize = 12;
const MOST_IN_A_PLANE: usize = 64;

/// In pixels, so that four fit side by side.
const GRID_MAP: u32 = 160;

/// The numbers in the name of a switch, such as `[3, 1]` for `router-3-1`. A host has none.
fn numbers<const N: usize>(name: &str, prefix: &str) -> Option<[usize; N]> {
    let mut words = name.strip_prefix(prefix)?.split('-');
    let mut numbers = [0; N];
    for number in &mut numbers {
        *number = words.next()?.parse::<u32>().ok()? as usize;
    }
    words.next().is_none().then_some(numbers)
}

/// The [`numbers`] of the switch that a link leaves, and of the one that it leads to.
fn ends<const N: usize>(link: &LinkUse, prefix: &str) -> [Option<[usize; N]>; 2] {
    link.ends.each_ref().map(|end| numbers(end, prefix))
}

pub fn heat(arrangement: &Arrangement, explanation: &Explanation) -> Markup {
    let sizes: Vec<_> = arrangement.sizes.iter().map(|&size| size.max(1) as usize).collect();
    // In these topologies every link has named ends, except a host's memory, which no map shows.
    let is_placed = !["flat", "other"].contains(&arrangement.kind.as_str());
    let links: Vec<_> = explanation.links.iter().filter(|link| !(is_placed && link.ends[1].is_empty())).collect();
    let Some(busiest) = links.first() else {
        return html! { p { "No link of the network carries anything." } };
    };
    let scale = Scale::linear(busiest.utilisation);
    let maps = match (arrangement.kind.as_str(), &sizes[..]) {
        ("dragonfly" | "dragonfly+" | "slim-fly", &[groups, routers]) => dragonfly([groups, routers], &links, &scale),
        ("fat-tree" | "rails", [_, ..]) => fat_tree(&sizes, &links, &scale),
        ("grid" | "hyperx", [_, ..]) => grid(&sizes, &links, &scale),
        ("graph", _) => graph(explanation, &links, &scale),
        _ => ranked(&links, &scale),
    };
    html! {
        p.note {
            "Utilisation is what a link carries, as a part of what it could carry in the whole simulated time; in a "
            "burst it is higher. Where several links share a cell, the busiest gives the colour. An axis of which the job "
            "uses less than half shows only that part."
        }
        (scale.legend(&format!("Utilisation, scaled to the busiest link, at {}", percent(busiest.utilisation)), percent))
        (maps)
    }
}

fn dragonfly([groups, routers]: [usize; 2], links: &[&LinkUse], scale: &Scale) -> Markup {
    let all = Vec::from_iter(links.iter().map(|link| ends(link, "router-")));
    let of_hosts = all.iter().filter_map(|&[from, to]| from.xor(to)).map(|[group, _]| group);
    // Detours lead through the other groups.
    let groups = &Places::used(of_hosts, groups).or_rest(all.iter().flatten().flatten().map(|&[group, _]| group));
    let mut between = Cells::new([groups; 2], MOST_CELLS);
    let [mut global, mut local, mut hosts] = [(); 3].map(|()| Cells::new([&Places::all(routers), groups], MOST_CELLS));
    for (&&LinkUse { utilisation, .. }, ends) in links.iter().zip(all) {
        match ends {
            [Some([group, router]), Some([to, _])] if group != to => {
                between.raise([to, group], utilisation);
                global.raise([router, group], utilisation);
            }
            [Some([group, router]), Some(_)] => local.raise([router, group], utilisation),
            [Some([group, router]), None] | [None, Some([group, router])] => hosts.raise([router, group], utilisation),
            [None, None] => {}
        }
    }
    let by_router = ["router in its group", "group"];
    let maps = [
        (between, "Global links, from group to group", ["to group", "from group"]),
        (global, "Global links, by the router that they leave", by_router),
        (local, "Links inside a group, by the router that they leave", by_router),
        (hosts, "Links to and from hosts, by their router", by_router),
    ];
    html! {
        div.panels { @for (cells, caption, titles) in maps { @if !cells.is_empty() { (cells.map(caption, HALF, titles, scale)) } } }
    }
}

/// A strip for each layer of cables, with the root at the top.
fn fat_tree(switches: &[usize], links: &[&LinkUse], scale: &Scale) -> Markup {
    // Layer 0 joins hosts to level 1, and layer L joins level L to the next. Its columns are its lowest switches.
    let mut layers = vec![Vec::new(); switches.len()];
    for link in links {
        let (layer, place) = match ends(link, "switch-") {
            [Some([level, index]), Some([to, _])] if level < to => (level, [index, 0]),
            [Some(_), Some([level, index])] => (level, [index, 1]),
            [None, Some([_, leaf])] => (0, [leaf, 0]),
            [Some([_, leaf]), None] => (0, [leaf, 1]),
            [None, None] => continue,
        };
        layers.get_mut(layer).into_iter().for_each(|used| used.push((place, link.utilisation)));
    }
    let strips = layers.iter().enumerate().rev().map(|(layer, used)| {
        let columns = Places::used(used.iter().map(|it| it.0[0]), switches[layer.saturating_sub(1)]);
        let mut cells = Cells::new([&columns, &Places::all(2)], MOST_IN_A_ROW);
        used.iter().for_each(|&(place, utilisation)| cells.raise(place, utilisation));
        let caption = match layer {
            0 => String::from("Between the hosts and level 1, the leaves (class “injection”)"),
            _ => format!("Between level {layer} and level {0} (class “level {0}”)", layer + 1),
        };
        let x = columns.axis(&format!("switch of level {}", layer.max(1)), 16);
        let y = Axis { title: "direction".into(), ticks: vec![(0.75, "up".into()), (0.25, "down".into())] };
        plot(&caption, (FULL, 56), [x, y], &cells.areas(scale))
    });
    html! { @for strip in strips { (strip) } }
}

/// The first two axes span a map. The others number its planes, of which consecutive ones share a map.
fn grid(sizes: &[usize], links: &[&LinkUse], scale: &Scale) -> Markup {
    let name =
        |axis: usize| ["x", "y", "z"].get(axis).map_or_else(|| format!("axis {}", axis + 1), |&name| name.into());
    let plane = [sizes[0], sizes.get(1).copied().unwrap_or(1)];
    let planes = sizes.iter().skip(2).fold(1, |planes: usize, &size| planes.saturating_mul(size));
    let locate = |router: usize| [router % plane[0], router / plane[0] % plane[1], router / plane[0] / plane[1]];
    let all = Vec::from_iter(links.iter().map(|link| ends(link, "router-")));
    let used = |axis: usize| all.iter().flatten().flatten().map(move |&[router]| locate(router)[axis]);
    let [x, y, depths] = [0, 1, 2].map(|axis| Places::used(used(axis), [plane[0], plane[1], planes][axis]));
    let per_map = depths.count().div_ceil(MOST_PLANES);
    let maps = |maps: usize| -> Vec<_> { (0..maps).map(|_| Cells::new([&x, &y], MOST_IN_A_PLANE)).collect() };
    // After the axes come the links of hosts.
    let (mut by_axis, mut by_plane) = (maps(sizes.len() + 1), maps(depths.count().div_ceil(per_map)));
    for (link, &ends) in links.iter().zip(&all) {
        let Some([router]) = ends[0].or(ends[1]) else { continue };
        let [place @ .., depth] = locate(router);
        let axis = match ends {
            [Some([from]), Some([to])] => axis_between(sizes, from, to),
            _ => sizes.len(),
        };
        by_axis[axis].raise(place, link.utilisation);
        if let Some(depth) = depths.index(depth).filter(|_| axis < sizes.len()) {
            by_plane[depth / per_map].raise(place, link.utilisation);
        }
    }
    let titles = ["x", "y"];
    let plane_name = if sizes.len() == 3 { "z" } else { "plane" };
    html! {
        h3 { "By direction, at the router that a link leaves" @if planes > 1 { ", over all planes" } }
        div.panels {
            @for (axis, cells) in by_axis.iter().enumerate().filter(|map| !map.1.is_empty()) {
                @let caption = if axis < sizes.len() { format!("Along {}", name(axis)) } else { "To and from hosts".into() };
                (cells.map(&caption, if planes > 1 { GRID_MAP } else { HALF }, titles, scale))
            }
        }
        @if planes > 1 {
            h3 { "By plane, over all links between routers" }
            @if sizes.len() > 3 { p.note { "The planes count through the axes after y, of which z varies fastest." } }
            div.panels {
                @for (first, cells) in (0..).step_by(per_map).zip(&by_plane) {
                    @let [first, last] = [first, (first + per_map).min(depths.count()) - 1].map(|index| depths.at(index));
                    @let upto = if last > first { format!(" to {last}") } else { String::new() };
                    (cells.map(&format!("{plane_name} = {first}{upto}"), GRID_MAP, titles, scale))
                }
            }
        }
    }
}

/// The first axis on which two routers differ. Routers are numbered with the first axis fastest.
fn axis_between(sizes: &[usize], mut from: usize, mut to: usize) -> usize {
    let differs = |size: &usize| {
        let differs = from % size != to % size;
        (from, to) = (from / size, to / size);
        differs
    };
    sizes.iter().position(differs).unwrap_or(sizes.len())
}

/// From switch to switch, and then every link in order. The switches are those that carry anything, in order of name.
fn graph(explanation: &Explanation, links: &[&LinkUse], scale: &Scale) -> Markup {
    let trunks = || links.iter().filter(|link| explanation.classes[link.class as usize].name != "injection");
    let switches = Vec::from_iter(BTreeSet::from_iter(trunks().flat_map(|link| &link.ends).map(|it| (it.len(), it))));
    let mut cells = Cells::new([&Places::all(switches.len()); 2], MOST_CELLS);
    for link in trunks() {
        let [from, to] = link.ends.each_ref().map(|end| switches.partition_point(|&it| it < (end.len(), end)));
        cells.raise([to, from], link.utilisation);
    }
    html! {
        @if let [(_, first), .., (_, last)] = switches[..] {
            @let caption = format!("Links between the switches in use, which are numbered from {first} to {last}");
            div.panels { (cells.map(&caption, HALF, ["to switch", "from switch"], scale)) }
        }
        (ranked(links, scale))
    }
}

fn ranked(links: &[&LinkUse], scale: &Scale) -> Markup {
    let (per_column, end) = (links.len().div_ceil(MOST_IN_A_ROW), (links[0].utilisation * 1.05).min(1.0));
    let mut areas = Areas::default();
    for (index, link) in links.iter().enumerate().step_by(per_column) {
        let column = place(index, links.len()).start..place(index + per_column, links.len()).start;
        areas.add(scale.class(link.utilisation), column, 0.0..part(link.utilisation, end));
    }
    let axes =
        [Axis::numbered("link, in order of utilisation", links.len(), 12, |index| index), Axis::utilisation(end)];
    let caption = format!("Each link that carries anything, the busiest first: {} in all", grouped(links.len()));
    plot(&caption, (FULL, 200), axes, &areas)
}
