//! The `[model]` table of a platform file.

use std::collections::BTreeMap;

use network::by_size::check_length;
use network::packet::{self, CongestionControl, MOST_CLASSES, Resolution, TrafficClass};
use pdes_core::time;
use serde::{Deserialize, Deserializer, de::Error};
use traces::CollectiveKind;
use units::{Bytes, Fraction, Seconds};

use crate::collectives::{Choices, Nccl, Thresholds};
use crate::noise::Noise;
use crate::staging::Staging;
use crate::{Factors, ModelName, NetworkName, Overhead, Overheads, Parameters};

const MOST_PACKET_BYTES: u32 = 1 << 20;

/// A named set of parameters, and the values that the file changes in it.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The named set, if the file chooses one.
    pub base: Option<ModelName>,
    /// What carries the bytes, if the file chooses.
    pub network: Option<NetworkName>,
    /// How finely a network of packets cuts messages.
    pub resolution: Option<Resolution>,
    packet_payload: Option<Size<1, MOST_PACKET_BYTES>>,
    packet_header: Option<Size<0, MOST_PACKET_BYTES>>,
    buffer: Option<Size<1, { 1 << 30 }>>,
    congestion_control: Option<CongestionControl>,
    traffic_class: Option<ClassTable>,
    eager_below: Option<Bytes>,
    detached_below: Option<Bytes>,
    envelope: Option<Bytes>,
    handshake: Option<bool>,
    shared_memory: Option<bool>,
    cross_traffic: Option<Fraction>,
    window: Option<Bytes>,
    weighted: Option<bool>,
    weight_bytes: Option<Bytes>,
    factors: Option<FactorTable>,
    overhead: Option<Overhead>,
    send_overhead: Option<Overhead>,
    isend_overhead: Option<Overhead>,
    recv_overhead: Option<Overhead>,
    overheads_at_any_size: Option<bool>,
    network_delay: Option<Overhead>,
    local_delay: Option<Overhead>,
    double_copy_below: Option<Bytes>,
    staging: Staging,
    collective_overhead: BTreeMap<KindIndex, Seconds>,
    noise: Option<Vec<Noise>>,
    seed: Option<u64>,
    allreduce_two_levels_below: Option<Bytes>,
    allreduce_one_leader_below: Option<Bytes>,
    allgather_two_levels_below: Option<Bytes>,
    alltoall_bruck_below: Option<Bytes>,
    test: Option<Seconds>,
    probe: Option<Seconds>,
    collectives: Option<Choices>,
    switch_reduction: bool,
    nccl: Option<Nccl>,
    loggops: Option<network::LogGops>,
    tolerance: Option<Fraction>,
}

impl Settings {
    /// The parameters of the set `name`, with the file's changes.
    pub fn applied_to(self, name: ModelName) -> Parameters {
        let base = Parameters::of(name);
        let bytes = |stated: Option<Bytes>, base| stated.map_or(base, |bytes| bytes.0);
        let overhead = |stated: Option<Overhead>, base| stated.or_else(|| self.overhead.clone()).unwrap_or(base);
        let stated = [
            ("packet_payload", self.packet_payload.is_some()),
            ("packet_header", self.packet_header.is_some()),
            ("congestion_control", self.congestion_control.is_some()),
            ("eager_below", self.eager_below.is_some()),
            ("envelope", self.envelope.is_some()),
            ("noise", self.noise.is_some()),
            ("collectives", self.collectives.is_some()),
            ("nccl", self.nccl.is_some()),
        ];
        let mut collectives = self.collectives.unwrap_or_default().applied_to(base.collectives);
        collectives.nccl = self.nccl.unwrap_or_default();
        collectives.nccl.hardware.switches_reduce = self.switch_reduction;
        let mut collective_overhead = base.collective_overhead;
        for (KindIndex(kind), cost) in self.collective_overhead {
            collective_overhead[kind] = time::from_seconds(cost.0);
        }
        let usual = collectives.thresholds;
        collectives.thresholds = Thresholds {
            allreduce_two_levels: self.allreduce_two_levels_below.map(|bytes| bytes.0),
            allreduce_one_leader: self.allreduce_one_leader_below.map(|bytes| bytes.0),
            allgather_two_levels: bytes(self.allgather_two_levels_below, usual.allgather_two_levels),
            alltoall_bruck: bytes(self.alltoall_bruck_below, usual.alltoall_bruck),
        };
        let packets = packet::Settings {
            resolution: self.resolution.unwrap_or(base.packets.resolution),
            payload: self.packet_payload.map_or(base.packets.payload, |bytes| bytes.0),
            header: self.packet_header.map_or(base.packets.header, |bytes| bytes.0),
            buffer: self.buffer.map(|bytes| bytes.0.into()),
            congestion_control: self.congestion_control.unwrap_or(base.packets.congestion_control),
            has_unlike_jobs: false,
            classes: self.traffic_class.map_or(base.packets.classes, |table| table.0),
        };
        Parameters {
            network: self.network,
            packets,
            loggops: base.loggops.map(|usual| self.loggops.unwrap_or(usual)),
            stated: stated.into_iter().filter(|key| key.1).map(|key| key.0).collect(),
            eager_below: bytes(self.eager_below, base.eager_below),
            detached_below: bytes(self.detached_below, base.detached_below),
            envelope: bytes(self.envelope, base.envelope),
            handshake: self.handshake.unwrap_or(base.handshake),
            shared_memory: self.shared_memory.unwrap_or(base.shared_memory),
            cross_traffic: self.cross_traffic.map_or(base.cross_traffic, |part| part.0),
            window: bytes(self.window, base.window),
            weighted: self.weighted.unwrap_or(base.weighted),
            weight_bytes: bytes(self.weight_bytes, base.weight_bytes),
            factors: self.factors.map_or(base.factors, |table| table.0),
            overheads: Overheads {
                send: overhead(self.send_overhead, base.overheads.send),
                isend: overhead(self.isend_overhead, base.overheads.isend),
                recv: overhead(self.recv_overhead, base.overheads.recv),
            },
            test: self.test.map_or(base.test, |test| time::from_seconds(test.0)),
            probe: self.probe.map_or(base.probe, |probe| time::from_seconds(probe.0)),
            overheads_at_any_size: self.overheads_at_any_size.unwrap_or(base.overheads_at_any_size),
            network_delay: self.network_delay.unwrap_or(base.network_delay),
            local_delay: self.local_delay.unwrap_or(base.local_delay),
            double_copy_below: bytes(self.double_copy_below, base.double_copy_below),
            staging: self.staging,
            collective_overhead,
            noise: self.noise.unwrap_or(base.noise),
            seed: self.seed.unwrap_or(base.seed),
            collectives,
            tolerance: self.tolerance.map_or(base.tolerance, |part| part.0),
            ..base
        }
    }
}

/// A size from `LEAST` to `MOST` bytes.
#[derive(Clone, Copy, Debug)]
struct Size<const LEAST: u32, const MOST: u32>(u32);

impl<'de, const LEAST: u32, const MOST: u32> Deserialize<'de> for Size<LEAST, MOST> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = Bytes::deserialize(deserializer)?.0.try_into().ok().filter(|bytes| (LEAST..=MOST).contains(bytes));
        bytes.map(Size).ok_or_else(|| D::Error::custom(format!("expected a size of {LEAST} to {MOST} bytes")))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `name`, and optionally `weight` and `priority`")]
struct ClassRow {
    name: String,
    weight: Option<f64>,
    #[serde(default)]
    priority: u8,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "Vec<ClassRow>")]
struct ClassTable(Vec<TrafficClass>);

impl TryFrom<Vec<ClassRow>> for ClassTable {
    type Error = &'static str;

    fn try_from(rows: Vec<ClassRow>) -> Result<Self, &'static str> {
        if !(1..=MOST_CLASSES).contains(&rows.len()) {
            return Err("a platform has 1 to 16 traffic classes");
        }
        if (1..rows.len()).any(|later| rows[..later].iter().any(|row| row.name == rows[later].name)) {
            return Err("two traffic classes have the same name");
        }
        if !rows.iter().flat_map(|row| row.weight).all(|weight| (1e-3..=1e3).contains(&weight)) {
            return Err("the weight of a traffic class is from 0.001 to 1000");
        }
        let class =
            |ClassRow { name, weight, priority }| TrafficClass { name, weight: weight.unwrap_or(1.0), priority };
        Ok(ClassTable(rows.into_iter().map(class).collect()))
    }
}

/// A collective's index in [`CollectiveKind::ALL`], read from its name.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct KindIndex(usize);

impl<'de> Deserialize<'de> for KindIndex {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (name, all) = (String::deserialize(deserializer)?, CollectiveKind::ALL.map(|kind| kind.name()));
        let unknown =
            || D::Error::custom(format!("unknown collective `{name}`, expected one of `{}`", all.join("`, `")));
        all.iter().position(|known| *known == name).map(KindIndex).ok_or_else(unknown)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FactorRow {
    above: Bytes,
    latency: f64,
    bandwidth: f64,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "Vec<FactorRow>")]
struct FactorTable(Vec<Factors>);

impl TryFrom<Vec<FactorRow>> for FactorTable {
    type Error = &'static str;

    fn try_from(rows: Vec<FactorRow>) -> Result<Self, &'static str> {
        check_length(&rows)?;
        if rows.is_empty() || !rows.is_sorted_by(|a, b| a.above.0 < b.above.0) {
            return Err("factors need at least one row, in ascending order of `above`");
        }
        if !rows.iter().all(|row| (0.0..=1e6).contains(&row.latency) && (1e-6..=1e6).contains(&row.bandwidth)) {
            return Err("a latency factor is from 0 to 1e6, and a bandwidth factor from 1e-6 to 1e6");
        }
        let factors = |row: FactorRow| Factors { above: row.above.0, latency: row.latency, bandwidth: row.bandwidth };
        Ok(FactorTable(rows.into_iter().map(factors).collect()))
    }
}
