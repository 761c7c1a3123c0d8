//! Every parameter by name, with its unit.

use network::packet::{self, CongestionControl};
use pdes_core::time;
use serde::Serialize;
use traces::CollectiveKind;

use crate::collectives::{Algorithms, Nccl, Selector, Thresholds};
use crate::parameters::LOOPBACK;
use crate::staging::Table;
use crate::{Overhead, Overheads, Parameters};

/// A parameter in force.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Listed {
    /// Its key in a platform's `[model]` table, if it has one.
    pub name: String,
    /// What it is set to.
    pub value: Value,
    /// Empty for a switch or a name.
    pub unit: &'static str,
}

/// The value of a parameter.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Value {
    /// On or off.
    Switch(bool),
    /// A whole number.
    Whole(u64),
    /// Any number.
    Number(f64),
    /// One of several choices.
    Name(&'static str),
    /// A name that the user has given.
    Text(String),
    /// A column of a table.
    List(Vec<Value>),
}

impl Parameters {
    /// All the parameters.
    pub fn listed(&self) -> Vec<Listed> {
        // No `..`, so that a new field does not compile until it is listed.
        let Parameters {
            network: _,
            packets: _,
            loggops,
            stated: _,
            unstated: _,
            needs_flows_for: _,
            eager_below,
            detached_below,
            envelope,
            handshake,
            shared_memory,
            loopback,
            cross_traffic,
            window,
            weighted,
            weight_bytes,
            factors,
            overheads: Overheads { send, isend, recv },
            overheads_by_kind,
            overheads_at_any_size,
            network_delay,
            local_delay,
            double_copy_below,
            staging,
            collective_overhead,
            noise,
            seed,
            first_rank: _,
            computes,
            constant,
            init,
            energy,
            link_energy,
            accounts: _,
            test,
            probe,
            polls_grow,
            collectives,
            tolerance,
            ignored: _,
            waives_storage: _,
        } = self;
        let Thresholds { allreduce_two_levels, allreduce_one_leader, allgather_two_levels, alltoall_bruck } =
            collectives.thresholds;
        let seconds = |time| Value::Number(time::to_seconds(time));
        let rows = [
            ("eager_below", Value::Whole(*eager_below), "B"),
            ("detached_below", Value::Whole(*detached_below), "B"),
            ("envelope", Value::Whole(*envelope), "B"),
            ("handshake", Value::Switch(*handshake), ""),
            ("shared_memory", Value::Switch(*shared_memory), ""),
            ("cross_traffic", Value::Number(*cross_traffic), "of a flow's rate"),
            ("window", Value::Whole(*window), "B"),
            ("weighted", Value::Switch(*weighted), ""),
            ("weight_bytes", Value::Whole(*weight_bytes), "B"),
            ("factors.above", column(factors, |row| Value::Whole(row.above)), "B"),
            ("factors.latency", column(factors, |row| Value::Number(row.latency)), "times"),
            ("factors.bandwidth", column(factors, |row| Value::Number(row.bandwidth)), "times"),
            ("overheads_differ_by_host", Value::Switch(!overheads_by_kind.is_empty()), ""),
            ("overheads_at_any_size", Value::Switch(*overheads_at_any_size), ""),
            ("double_copy_below", Value::Whole(*double_copy_below), "B"),
            ("noise.every", column(noise, |noise| seconds(noise.every)), "s"),
            ("noise.lasts", column(noise, |noise| seconds(noise.lasts)), "s"),
            ("seed", Value::Whole(*seed), ""),
            ("allreduce_two_levels_below", allreduce_two_levels.map_or(Value::Name("any"), Value::Whole), "B"),
            ("allgather_two_levels_below", Value::Whole(allgather_two_levels), "B"),
            ("alltoall_bruck_below", Value::Whole(alltoall_bruck), "B"),
            ("computes", Value::Switch(*computes), ""),
            ("constant", Value::Switch(*constant), ""),
            ("init", seconds(*init), "s"),
            ("energy", Value::Switch(*energy), ""),
            ("test", seconds(*test), "s"),
            ("probe", seconds(*probe), "s"),
            ("tolerance", Value::Number(*tolerance), "of a fair share"),
        ];
        // Only packets and SimGrid's settings change these, and they are listed only if they have been changed.
        let changed = [
            allreduce_one_leader.map(|bytes| ("allreduce_one_leader_below", Value::Whole(bytes), "B")),
            (*loopback != LOOPBACK).then_some(("loopback.bandwidth", Value::Number(loopback.bandwidth), "B/s")),
            (*loopback != LOOPBACK).then_some(("loopback.latency", Value::Number(loopback.latency), "s")),
            link_energy.then_some(("link_energy", Value::Switch(true), "")),
            loggops.map(|it| ("loggops", Value::Text(it.to_string()), "ns and B")),
            collectives.nccl.hardware.switches_reduce.then_some(("switch_reduction", Value::Switch(true), "")),
            (!polls_grow).then_some(("polls_grow", Value::Switch(false), "")),
        ];
        let rows = rows.into_iter().chain(changed.into_iter().flatten());
        let rows = rows.map(|(name, value, unit)| row(name, value, unit));
        let overheads = [
            ("send_overhead", send),
            ("isend_overhead", isend),
            ("recv_overhead", recv),
            ("network_delay", network_delay),
            ("local_delay", local_delay),
        ];
        let overheads = overheads.into_iter().flat_map(|(name, table)| costs(name, table));
        let by_kind = CollectiveKind::ALL.into_iter().zip(*collective_overhead).filter(|&(_, cost)| cost > 0);
        let by_kind =
            by_kind.map(|(kind, cost)| row(format!("collective_overhead.{}", kind.name()), seconds(cost), "s"));
        let staging = staging.tables().filter(|(_, table)| !table.0.is_empty()).flat_map(|(kind, Table(rows))| {
            [
                row(format!("staging.{}.above", kind.name()), column(rows, |row| Value::Whole(row.above.0)), "B"),
                row(format!("staging.{}.times", kind.name()), column(rows, |row| Value::Number(row.times)), "times"),
            ]
        });
        let of_nccl = (collectives.selector == Selector::Nccl).then(|| nccl(&collectives.nccl)).into_iter().flatten();
        let of_packets = self.packets_in_force().into_iter().flat_map(packets);
        of_packets
            .chain(rows)
            .chain(overheads)
            .chain(by_kind)
            .chain(staging)
            .chain(algorithms(collectives))
            .chain(of_nccl)
            .collect()
    }
}

/// A run on flows lists nothing of its network, like those of the checkpoints from before there was a choice.
fn packets(settings: &packet::Settings) -> Vec<Listed> {
    let packet::Settings { resolution, payload, header, buffer, congestion_control, classes, has_unlike_jobs: _ } =
        settings;
    let control = if *congestion_control == CongestionControl::None { "none" } else { "end-to-end" };
    let mut rows = vec![
        row("network", Value::Name("packet"), ""),
        row("resolution", Value::Text(resolution.to_string()), "trains"),
        row("packet_payload", Value::Whole((*payload).into()), "B"),
        row("packet_header", Value::Whole((*header).into()), "B"),
        row("congestion_control", Value::Name(control), ""),
        row("traffic_class.name", column(classes, |class| Value::Text(class.name.clone())), ""),
        row("traffic_class.weight", column(classes, |class| Value::Number(class.weight)), ""),
        row("traffic_class.priority", column(classes, |class| Value::Whole(class.priority.into())), ""),
    ];
    rows.extend(buffer.map(|bytes| row("buffer", Value::Whole(bytes), "B")));
    rows
}

fn nccl(settings: &Nccl) -> [Listed; 7] {
    let &Nccl {
        link_efficiency,
        port_efficiency,
        tree_efficiency,
        link_step_factor,
        port_step_factor,
        ref protocols,
        fold,
        hardware: _,
    } = settings;
    [
        row("nccl.link_efficiency", Value::Number(link_efficiency), "of the bandwidth"),
        row("nccl.port_efficiency", Value::Number(port_efficiency), "of the bandwidth"),
        row("nccl.tree_efficiency", Value::Number(tree_efficiency), "of a ring's"),
        row("nccl.link_step_factor", Value::Number(link_step_factor), "times"),
        row("nccl.port_step_factor", Value::Number(port_step_factor), "times"),
        row("nccl.protocols", column(protocols, |protocol| Value::Name(protocol.name())), ""),
        row("nccl.fold", Value::Switch(fold), ""),
    ]
}

fn row(name: impl Into<String>, value: Value, unit: &'static str) -> Listed {
    Listed { name: name.into(), value, unit }
}

fn column<T>(rows: &[T], pick: impl Fn(&T) -> Value) -> Value {
    Value::List(rows.iter().map(pick).collect())
}

/// The columns of a table of costs, or a single 0 if it has no rows.
fn costs(name: &str, table: &Overhead) -> Vec<Listed> {
    match table.rows() {
        [] => vec![row(name, Value::Number(0.0), "s")],
        rows => vec![
            row(format!("{name}.above"), column(rows, |row| Value::Whole(row.above.0)), "B"),
            row(format!("{name}.fixed"), column(rows, |row| Value::Number(row.fixed.0)), "s"),
            row(format!("{name}.per_byte"), column(rows, |row| Value::Number(row.per_byte.0)), "s/B"),
        ],
    }
}

/// The selector, and then every collective, whether or not its algorithm is named.
fn algorithms(algorithms: &Algorithms) -> impl Iterator<Item = Listed> {
    let in_force = algorithms.in_force();
    ["selector"].into_iter().chain(Algorithms::collectives()).map(move |what| {
        let name = in_force.iter().find(|row| row.0 == what).map_or("by the selector", |row| row.1);
        row(format!("collectives.{what}"), Value::Name(name), "")
    })
}
