//! The attributes of SimGrid's `<cluster>`.

use std::ops::RangeInclusive;

use super::units::{self, TIME};
use super::values::{self, Policy, count, policy, radical, size_of_radical};
use super::{Element, Ignored};
use crate::names::Numbered;
use crate::network::{Shape, Sharing, dragonfly, fat_tree, flat, grid};
use crate::{Error, Host, LinkClass, Loopback, Network};
use ::units::notation::Limits;

pub(super) fn read(cluster: Element, ignored: &mut Ignored) -> Result<(Host, Network, Numbered), Error> {
    let loopback = optional_link(cluster, "loopback_bw", "loopback_lat")?;
    if loopback.is_none() && cluster.states("loopback_lat") {
        ignored.attribute(cluster, "loopback_lat", "there is no `loopback_bw`");
    }
    let loopback = loopback.map(|(bandwidth, latency)| Loopback { bandwidth, latency });
    let host = Host { loopback, ..values::host(cluster)? };
    let numbers = cluster.required("radical", radical)?;
    let policy = cluster.optional("sharing_policy", policy)?.unwrap_or(Policy::SplitDuplex);
    let bandwidth = cluster.required("bw", units::bandwidth)?;
    let link = LinkClass::new("link", bandwidth, cluster.required("lat", |text| TIME.parse(text))?);
    let link = LinkClass { fatpipe: policy == Policy::Fatpipe, ..link };
    let sharing = Sharing {
        split_duplex: policy == Policy::SplitDuplex,
        limiter: optional_bandwidth(cluster, "limiter_link")?,
        ..Sharing::default()
    };
    let shape = match cluster.optional_text("topology").unwrap_or("FLAT") {
        "FLAT" => flat_shape(cluster, &numbers, &link)?,
        "TORUS" => cluster.required("topo_parameters", |text| torus_shape(text, link))?,
        "FAT_TREE" => cluster.required("topo_parameters", |text| fat_tree_shape(text, &link))?,
        "DRAGONFLY" => cluster.required("topo_parameters", |text| dragonfly_shape(text, &link))?,
        other => {
            let cause = format!("expected FLAT, TORUS, FAT_TREE or DRAGONFLY, found {other:?}");
            return Err(cluster.attribute_error("topology", cause));
        }
    };
    let network = Network::new(&shape, &sharing).map_err(|cause| cluster.error(cause))?;
    note_unused(cluster, &shape, ignored);
    let (numbered, hosts) = (size_of_radical(&numbers), network.hosts());
    if numbered > hosts.into() {
        let what = format_args!("`radical` of <cluster> numbers {numbered} hosts, but the topology has {hosts}");
        ignored.add(cluster, "radical", format!("{what}, so the last {} do not exist", numbered - u64::from(hosts)));
    }
    let affix = |name| cluster.node.attribute(name).unwrap_or("");
    let names = Numbered::new(affix("prefix"), affix("suffix"), &numbers, network.hosts())
        .map_err(|cause| cluster.attribute_error("radical", cause))?;
    Ok((host, network, names))
}

/// The bandwidth and latency of a link that exists only if its bandwidth is given.
fn optional_link(cluster: Element, bandwidth: &str, latency: &str) -> Result<Option<(f64, f64)>, Error> {
    let seconds = cluster.optional(latency, |text| TIME.parse(text))?.unwrap_or(0.0);
    Ok(optional_bandwidth(cluster, bandwidth)?.map(|rate| (rate, seconds)))
}

fn optional_bandwidth(cluster: Element, attribute: &str) -> Result<Option<f64>, Error> {
    cluster.states(attribute).then(|| cluster.required(attribute, units::bandwidth)).transpose()
}

/// Names the attributes that only other shapes read.
fn note_unused(cluster: Element, shape: &Shape, ignored: &mut Ignored) {
    let mut note = |attributes: &[&str], reason| {
        attributes.iter().filter(|name| cluster.states(name)).for_each(|name| ignored.attribute(cluster, name, reason));
    };
    if let Shape::Flat(flat) = shape {
        note(&["topo_parameters"], "the cluster is flat, unless `topology` says otherwise");
        if flat.backbone.is_none() {
            note(&["bb_sharing_policy"], "there is no `bb_bw`");
        }
    } else {
        note(&["bb_bw", "bb_lat", "bb_sharing_policy"], "only a flat cluster has a backbone");
        note(&["router_id"], "only a flat cluster has a router");
    }
}

fn counts(text: &str) -> Result<Vec<u32>, String> {
    text.split(',').map(count).collect()
}

fn count_lists(text: &str) -> Result<Vec<Vec<u32>>, String> {
    text.split(';').map(counts).collect()
}

fn renamed(link: &LinkClass, name: &str) -> LinkClass {
    LinkClass { name: name.into(), ..link.clone() }
}

fn flat_shape(cluster: Element, numbers: &[RangeInclusive<u32>], link: &LinkClass) -> Result<Shape, Error> {
    let hosts = size_of_radical(numbers);
    let hosts =
        hosts.try_into().map_err(|_| cluster.attribute_error("radical", format_args!("{hosts} hosts are too many")))?;
    let fatpipe = cluster.optional("bb_sharing_policy", |text| match text {
        "SHARED" | "FATPIPE" => Ok(text == "FATPIPE"),
        _ => Err(format!("expected SHARED or FATPIPE, found {text:?}")),
    })?;
    let backbone = optional_link(cluster, "bb_bw", "bb_lat")?.map(|(bandwidth, latency)| LinkClass {
        fatpipe: fatpipe == Some(true),
        ..LinkClass::new("backbone", bandwidth, latency)
    });
    // SimGrid would make a backbone that carries nothing, and no message would arrive.
    if backbone.is_none() && cluster.states("bb_lat") {
        return Err(cluster.attribute_error("bb_lat", "needs `bb_bw` too"));
    }
    Ok(Shape::Flat(flat::Shape { hosts, injection: renamed(link, "injection"), backbone }))
}

fn torus_shape(text: &str, link: LinkClass) -> Result<Shape, String> {
    let dimensions = counts(text)?;
    Ok(Shape::Grid(grid::Shape { wraps: vec![true; dimensions.len()], dimensions, link, injection: None }))
}

fn fat_tree_shape(text: &str, link: &LinkClass) -> Result<Shape, String> {
    let lists = count_lists(text)?;
    let malformed = || format!("expected \"levels;children;parents;cables\" such as \"2;4,4;1,2;1,1\", found {text:?}");
    let [height, children, parents, cables] = &lists[..] else { return Err(malformed()) };
    if [children, parents, cables].iter().any(|list| *height != [list.len() as u32]) {
        return Err(malformed());
    }
    let level = |i: usize| {
        let name = if i == 0 { "injection".into() } else { format!("level {}", i + 1) };
        fat_tree::Level {
            children: children[i],
            parents: parents[i],
            link: LinkClass { cables: cables[i], ..renamed(link, &name) },
        }
    };
    Ok(Shape::FatTree(fat_tree::Shape { levels: (0..children.len()).map(level).collect() }))
}

fn dragonfly_shape(text: &str, link: &LinkClass) -> Result<Shape, String> {
    let lists = count_lists(text)?;
    let lists: Vec<_> = lists.iter().map(Vec::as_slice).collect();
    let [&[groups, global], &[chassis, between_chassis], &[routers_per_chassis, local], &[hosts_per_router]] =
        lists[..]
    else {
        return Err(format!(
            "expected \"groups,links;chassis,links;routers,links;hosts\" such as \"4,1;1,1;4,1;2\", found {text:?}"
        ));
    };
    let widened = |name, cables: u32| {
        let total =
            Limits::BANDWIDTH.check(link.bandwidth * f64::from(cables), format_args!("the total {name} bandwidth"));
        total.map(|bandwidth| LinkClass { bandwidth, ..renamed(link, name) }).map_err(|error| error.to_string())
    };
    Ok(Shape::Dragonfly(dragonfly::Shape {
        groups,
        chassis: if chassis > 1 { Some((chassis, widened("chassis", between_chassis)?)) } else { None },
        routers_per_chassis,
        hosts_per_router,
        routers_per_host: 1,
        injection: renamed(link, "injection"),
        local: widened("local", local)?,
        global: widened("global", global)?,
    }))
}
