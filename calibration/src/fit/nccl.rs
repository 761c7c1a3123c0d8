//! Fits `[model.nccl]` to nccl-tests on one host and on two. Runs on more set nothing, so they test the result.

use models::collectives::{Nccl, Protocol};
use pdes_core::Failure;
use toml_edit::Array;
use topologies::Mapping;
use traces::CollectiveKind as Kind;

use crate::measurement::Series;
use crate::pattern::Pattern;
use crate::{Measurements, PlatformFile};

/// A figure leaves its default only if that lessens the mean miss by this much for each factor of e.
const RELUCTANCE: f64 = 0.002;
/// From this size on, a time is nearly all bandwidth. Such points weigh as much as all smaller ones.
const LARGE: u64 = 16 << 20;

/// The key of each figure, its range, and where it is.
type Figure = (&'static str, [f64; 2], fn(&mut Nccl) -> &mut f64);

const FIGURES: [Figure; 5] = [
    ("link_efficiency", [0.05, 1.0], |it| &mut it.link_efficiency),
    ("port_efficiency", [0.05, 1.0], |it| &mut it.port_efficiency),
    // At half, a tree already loses to a ring on two hosts, so those cannot tell a lower figure.
    ("tree_efficiency", [0.5, 1.0], |it| &mut it.tree_efficiency),
    ("link_step_factor", [0.1, 10.0], |it| &mut it.link_step_factor),
    ("port_step_factor", [0.1, 10.0], |it| &mut it.port_step_factor),
];

struct Point {
    kind: Kind,
    bytes: u64,
    /// The hosts, and the GPUs of each.
    shape: [u32; 2],
    seconds: f64,
    weight: f64,
}

fn points(all: &[Series]) -> Vec<Point> {
    let own = || {
        all.iter()
            .filter(|it| it.hosts() <= 2)
            .filter_map(|it| if let Pattern::Nccl(kind) = it.pattern { Some((it, kind)) } else { None })
    };
    // An all-to-all suffers from much that rings do not, so it counts only where nothing else crosses the network.
    let has_rings = own().any(|(series, kind)| series.hosts() == 2 && kind != Kind::Alltoall);
    let of_series = |(series, kind): (&Series, Kind)| {
        let shape = [series.hosts(), series.per_host];
        series.means().into_iter().map(move |(bytes, seconds)| Point { kind, bytes, shape, seconds, weight: 0.0 })
    };
    let mut points = Vec::from_iter(
        own().filter(|(it, kind)| *kind != Kind::Alltoall || it.hosts() == 2 && !has_rings).flat_map(of_series),
    );
    let class = |point: &Point| (point.shape[0], point.bytes >= LARGE);
    let counts = itertools::Itertools::counts(points.iter().map(class));
    points.iter_mut().for_each(|point| point.weight = 1.0 / (counts[&class(point)] * counts.len()) as f64);
    points
}

/// The mean logarithm of the factor by which a prediction is off, and the price of leaving the defaults.
fn miss(nccl: &Nccl, points: &[Point]) -> f64 {
    let of_point = |it: &Point| {
        it.weight * nccl.seconds(it.kind, it.bytes, it.shape).map_or(0.0, |own| (own / it.seconds).ln().abs())
    };
    let (mut own, mut usual) = (nccl.clone(), Nccl::default());
    let departure = FIGURES.iter().map(|figure| (*figure.2(&mut own) / *figure.2(&mut usual)).ln().abs()).sum::<f64>();
    points.iter().map(of_point).sum::<f64>() + RELUCTANCE * departure
}

/// Changes one figure after the other, by ever smaller factors.
fn descend(mut best: Nccl, points: &[Point]) -> (f64, Nccl) {
    // Without a run on one host, the steps inside hosts cannot be told from those between them.
    let (mut least, has_one_host) = (miss(&best, points), points.iter().any(|point| point.shape[0] == 1));
    for step in (0..40).map(|round| 0.7 * 0.85f64.powi(round)) {
        for ((_, [low, high], figure), times) in itertools::iproduct!(FIGURES, [-2.0, -1.0, 1.0, 2.0]) {
            let mut other = best.clone();
            *figure(&mut other) = (*figure(&mut other) * f64::exp(times * step)).clamp(low, high);
            if !has_one_host {
                other.port_step_factor = other.link_step_factor;
            }
            let own = miss(&other, points);
            if own < least {
                (least, best) = (own, other);
            }
        }
    }
    (least, best)
}

pub fn fit(file: &mut PlatformFile, measurements: &Measurements) -> Result<(), Failure> {
    let points = points(&measurements.series);
    if points.is_empty() {
        return Ok(());
    }
    let mut model = file.model()?.with_nccl()?;
    let two_hosts = Mapping::from_hosts(model.platform.network.compute_hosts().take(2).collect());
    model.parameters.note_hardware(&model.platform, &two_hosts);
    let hardware = model.parameters.collectives.nccl.hardware;
    // A site may have turned protocols off, and trees may be slow there. No descent would find its way to either.
    let starts =
        itertools::iproduct!([&Protocol::ALL[..], &[Protocol::Ll, Protocol::Simple], &[Protocol::Simple]], [0.92, 0.5]);
    let from = |(protocols, tree_efficiency): (&[_], _)| Nccl {
        protocols: protocols.into(),
        tree_efficiency,
        hardware,
        ..Nccl::default()
    };
    let (_, mut best) =
        starts.map(|start| descend(from(start), &points)).min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are some");
    for (key, _, figure) in FIGURES {
        let value = *figure(&mut best);
        if (value / *figure(&mut Nccl::default()) - 1.0).abs() > 0.002 {
            file.set(&format!("model.nccl.{key}"), (value * 1e3).round() / 1e3);
        } else {
            file.remove(&format!("model.nccl.{key}"));
        }
    }
    file.set("model.nccl.protocols", Array::from_iter(best.protocols.iter().map(|protocol| protocol.name())));
    Ok(())
}
