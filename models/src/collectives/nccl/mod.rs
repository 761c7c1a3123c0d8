//! Collectives as NCCL and RCCL run them.
//!
//! The library cuts a vector into chunks that flow over several *channels* at once, each a ring or a tree that leaves a host
//! by another port. So all links of the rings are busy together, and a step is repeated thousands of times. A schedule here
//! puts the same bytes on the same links in a few *laps*. Pauses stand for the latency of the steps, and hold each lap to the
//! share of the links that the library reaches. Signals then make every rank wait for the slowest. [`tuning`] has the times.
//!
//! A host is a scale-up domain here. The ranks with one place on their hosts are a *rail*.

mod tuning;

use pdes_core::time::from_seconds;
use topologies::{Mapping, Seat};
use traces::CollectiveKind as Kind;

use super::{Call, Group, Post, Schedule, in_switches};
use tuning::{Algorithm, Estimate, Shape};
pub use tuning::{Hardware, Nccl, Protocol};

/// The laps of a folded ring between hosts. More than one let routes adapt.
const FOLDED_LAPS: u32 = 8;

impl Shape {
    fn of(mapping: &Mapping) -> Shape {
        let [fewest, most] = mapping.fewest_and_most();
        Shape { ranks: mapping.ranks(), hosts: mapping.occupied(), rails: fewest, per_host: most }
    }
}

impl Nccl {
    /// The seconds that a collective takes alone on `hosts` with `per_host` GPUs each. The bytes are those of its whole
    /// vector, or all that one rank has for an all-to-all. `None` if the library has no such collective.
    pub fn seconds(&self, kind: Kind, bytes: u64, [hosts, per_host]: [u32; 2]) -> Option<f64> {
        let shape = Shape { ranks: hosts * per_host, hosts, rails: per_host, per_host };
        self.choose(kind, bytes as f64, shape).map(|estimate| estimate.seconds())
    }
}

/// Declares the phases of `call`. Gives false, and declares none, if the library has no such collective.
pub fn plan(schedule: &mut Schedule, call: &Call, nccl: &Nccl) -> bool {
    let (shape, seat, kind) = (Shape::of(call.mapping), call.mapping.seat(call.rank), call.args.kind);
    let bytes = match kind {
        Kind::Allgather | Kind::Allgatherv | Kind::ReduceScatter => call.total(),
        Kind::Alltoall | Kind::Alltoallv => {
            (0..call.size()).map(|rank| call.args.send.of(rank)).fold(0, u64::saturating_add)
        }
        _ => call.bytes(),
    };
    let Some(estimate) = nccl.choose(kind, bytes as f64, shape) else { return false };
    let Estimate { algorithm, start, streaming, crossings, hop, link_bytes, port_bytes, .. } = estimate;
    let streaming = if kind == Kind::Alltoallv { uneven_streaming(call, estimate.rates) } else { streaming };
    schedule.runs(estimate.name());
    let closes = shape.hosts > 1 && algorithm != Algorithm::Direct;
    let laps = match algorithm {
        Algorithm::Tree if shape.hosts > 1 => 2,
        Algorithm::Ring if nccl.fold => (crossings - 1).clamp(1, FOLDED_LAPS),
        Algorithm::Ring if shape.hosts > 1 => (crossings - 1).max(1),
        Algorithm::Ring => estimate.steps,
        _ => 1,
    };
    let omitted = f64::from(crossings) - f64::from(laps) - f64::from(u8::from(closes));
    let (world, part) = (call.world(), |bytes: f64| (bytes / f64::from(laps)).ceil() as u64);
    schedule.phase(world, |post| post.pause(from_seconds((start + omitted * hop).max(0.0)), 0));
    schedule.phases(world, laps, |post, lap| {
        let on_rail = |host: u32| call.mapping.rank_at(host % shape.hosts, seat.index);
        match algorithm {
            Algorithm::Direct => exchange_all(post, call),
            _ if shape.hosts == 1 || seat.index >= shape.rails => {}
            Algorithm::Tree => {
                trees(post, [seat.occupied, shape.hosts], lap == 0, bytes / u64::from(2 * shape.rails), on_rail)
            }
            _ => {
                post.isend(on_rail(seat.occupied + 1), part(port_bytes));
                post.recv(on_rail(seat.occupied + shape.hosts - 1), part(port_bytes));
            }
        }
        if algorithm != Algorithm::Direct {
            inside_host(post, call.mapping, seat, part(link_bytes), nccl.hardware.are_links_direct);
        }
        post.pause(from_seconds(hop), from_seconds(streaming / f64::from(laps)));
    });
    if algorithm != Algorithm::Direct {
        in_switches::barrier(schedule, world, if closes { hop } else { 0.0 });
    }
    true
}

/// The seconds for which a rank's bytes of an all-to-all flow, at the `rates` of its links and of its port.
fn uneven_streaming(call: &Call, rates: [f64; 2]) -> f64 {
    let (host_of, mut seconds) = (|rank| call.mapping.seat(rank).occupied, [0.0; 2]);
    for peer in (0..call.size()).filter(|&peer| peer != call.rank) {
        let way = usize::from(host_of(peer) != host_of(call.rank));
        seconds[way] += call.args.send.of(peer) as f64 / rates[way];
    }
    seconds[0].max(seconds[1])
}

fn exchange_all(post: &mut Post<impl Group>, call: &Call) {
    for step in 1..call.size() {
        let (to, from) = (call.world().ahead(step), call.world().behind(step));
        post.isend(to, call.args.send.of(to));
        post.recv(from, call.args.recv.of(from));
    }
}

/// On a switch, all channels lead to the next GPU. With direct links they take all of those.
fn inside_host(
    post: &mut Post<impl Group>,
    mapping: &Mapping,
    Seat { occupied, index }: Seat,
    bytes: u64,
    is_direct: bool,
) {
    let gpus = mapping.ranks_on(occupied);
    let peers = if is_direct { gpus - 1 } else { (gpus - 1).min(1) };
    for step in 1..=peers {
        post.isend(mapping.rank_at(occupied, (index + step) % gpus), bytes / u64::from(peers));
        post.recv(mapping.rank_at(occupied, (index + gpus - step) % gpus), bytes / u64::from(peers));
    }
}

/// The parent and the children of a host in a binary tree whose leaves are the odd hosts. Host 0 is above its root.
fn binary_tree(host: u32, hosts: u32) -> (Option<u32>, [Option<u32>; 2]) {
    let bit = if host == 0 { hosts.next_power_of_two() } else { 1 << host.trailing_zeros() };
    let parent = (host > 0).then(|| Some((host ^ bit) | bit << 1).filter(|&it| it < hosts).unwrap_or(host ^ bit));
    let mut steps = std::iter::successors(Some(bit / 2), |step| Some(step / 2)).take_while(|&step| step > 0);
    (
        parent,
        [(host > 0 && bit > 1).then(|| host - bit / 2), steps.find(|step| host + step < hosts).map(|step| host + step)],
    )
}

/// Half of the vector goes up or down each of two trees. The leaves of one are the inner hosts of the other.
fn trees(
    post: &mut Post<impl Group>,
    [host, hosts]: [u32; 2],
    is_upwards: bool,
    bytes: u64,
    rank_of: impl Fn(u32) -> u32,
) {
    for shift in [0, 1] {
        let (parent, children) = binary_tree((host + hosts - shift) % hosts, hosts);
        let [above, below] =
            [[parent, None], children].map(|all| all.into_iter().flatten().map(|it| rank_of(it + shift)));
        let (to, from) = if is_upwards { (above, below) } else { (below, above) };
        to.for_each(|rank| post.isend(rank, bytes));
        from.for_each(|rank| post.recv(rank, bytes));
    }
}

#[test]
fn every_host_but_the_first_is_the_child_of_its_parent() {
    for hosts in 1..70 {
        let children = (0..hosts)
            .flat_map(|host| binary_tree(host, hosts).1.into_iter().flatten().map(move |it| (it, Some(host))));
        let parents = (1..hosts).map(|host| (host, binary_tree(host, hosts).0));
        assert!(std::collections::BTreeSet::from_iter(children).into_iter().eq(parents), "{hosts} hosts");
    }
}
