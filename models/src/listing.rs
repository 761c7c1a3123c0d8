//! Every parameter by name, with its unit.

use network::by_size::OverheadRow;
use pdes_core::time;
use serde::Serialize;
use traces::CollectiveKind;

use crate::collectives::Algorithms;
use crate::parameters::LOOPBACK;
use crate::{Factors, Overhead, Overheads, Parameters, staging};

/// A parameter in force.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Listed {
    /// Its key in a platform's `[model]` table, if it has one.
    pub name: String,
    /// Its value.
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
    /// A column of a table.
    List(Vec<Value>),
}

impl Parameters {
    /// All the parameters.
    pub fn listed(&self) -> Vec<Listed> {
        // No `..`, so that a new field does not compile until it is listed.
        let Parameters {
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
        } = self;
        let seconds = |time| Value::Number(time::to_seconds(time));
        let column = |pick: fn(&Factors) -> Value| Value::List(factors.iter().map(pick).collect());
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
            ("factors.above", column(|row| Value::Whole(row.above)), "B"),
            ("factors.latency", column(|row| Value::Number(row.latency)), "times"),
            ("factors.bandwidth", column(|row| Value::Number(row.bandwidth)), "times"),
            ("overheads_differ_by_host", Value::Switch(!overheads_by_kind.is_empty()), ""),
            ("overheads_at_any_size", Value::Switch(*overheads_at_any_size), ""),
            ("double_copy_below", Value::Whole(*double_copy_below), "B"),
            ("noise.every", Value::List(noise.iter().map(|noise| seconds(noise.every)).collect()), "s"),
            ("noise.lasts", Value::List(noise.iter().map(|noise| seconds(noise.lasts)).collect()), "s"),
            ("seed", Value::Whole(*seed), ""),
            (
                "allreduce_two_levels_below",
                collectives.thresholds.allreduce_two_levels.map_or(Value::Name("any"), Value::Whole),
                "B",
            ),
            ("allgather_two_levels_below", Value::Whole(collectives.thresholds.allgather_two_levels), "B"),
            ("alltoall_bruck_below", Value::Whole(collectives.thresholds.alltoall_bruck), "B"),
            ("computes", Value::Switch(*computes), ""),
            ("constant", Value::Switch(*constant), ""),
            ("init", seconds(*init), "s"),
            ("energy", Value::Switch(*energy), ""),
            ("test", seconds(*test), "s"),
            ("probe", seconds(*probe), "s"),
            ("tolerance", Value::Number(*tolerance), "of a fair share"),
        ];
        // Only SimGrid's settings change these, and they are listed when one has.
        let changed = [
            (*loopback != LOOPBACK).then_some(("loopback.bandwidth", Value::Number(loopback.bandwidth), "B/s")),
            (*loopback != LOOPBACK).then_some(("loopback.latency", Value::Number(loopback.latency), "s")),
            link_energy.then_some(("link_energy", Value::Switch(true), "")),
            (!polls_grow).then_some(("polls_grow", Value::Switch(false), "")),
        ];
        let rows = rows.into_iter().chain(changed.into_iter().flatten());
        let rows = rows.map(|(name, value, unit)| Listed { name: name.into(), value, unit });
        let overheads = [
            ("send_overhead", send),
            ("isend_overhead", isend),
            ("recv_overhead", recv),
            ("network_delay", network_delay),
            ("local_delay", local_delay),
        ];
        let staging = staging.tables().filter(|(_, table)| !table.0.is_empty()).flat_map(|(kind, table)| {
            let column = |key, pick: fn(&staging::Row) -> Value, unit| Listed {
                name: format!("staging.{}.{key}", kind.name()),
                value: Value::List(table.0.iter().map(pick).collect()),
                unit,
            };
            [
                column("above", |row| Value::Whole(row.above.0), "B"),
                column("times", |row| Value::Number(row.times), "times"),
            ]
        });
        let by_kind =
            CollectiveKind::ALL.into_iter().zip(*collective_overhead).filter(|cost| cost.1 > 0).map(|(kind, cost)| {
                Listed { name: format!("collective_overhead.{}", kind.name()), value: seconds(cost), unit: "s" }
            });
        let overheads = overheads.into_iter().flat_map(|(name, table)| costs(name, table));
        rows.chain(overheads).chain(by_kind).chain(staging).chain(algorithms(collectives)).collect()
    }
}

/// The columns of a table of costs, or a plain 0.
fn costs(name: &str, table: &Overhead) -> Vec<Listed> {
    if table.rows().is_empty() {
        return vec![Listed { name: name.into(), value: Value::Number(0.0), unit: "s" }];
    }
    let column = |key, pick: fn(&OverheadRow) -> Value, unit| Listed {
        name: format!("{name}.{key}"),
        value: Value::List(table.rows().iter().map(pick).collect()),
        unit,
    };
    vec![
        column("above", |row| Value::Whole(row.above.0), "B"),
        column("fixed", |row| Value::Number(row.fixed.0), "s"),
        column("per_byte", |row| Value::Number(row.per_byte.0), "s/B"),
    ]
}

/// The selector, and then every collective, whether or not its algorithm is named.
fn algorithms(algorithms: &Algorithms) -> impl Iterator<Item = Listed> {
    let in_force = algorithms.in_force();
    ["selector"].into_iter().chain(Algorithms::collectives()).map(move |what| {
        let name = in_force.iter().find(|row| row.0 == what).map_or("by the selector", |row| row.1);
        Listed { name: format!("collectives.{what}"), value: Value::Name(name), unit: "" }
    })
}
