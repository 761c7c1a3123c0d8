//! Which network carries the bytes, and the defaults that come with packets.

use network::by_size::Overhead;
use network::packet::{self, CongestionControl, Resolution};
use topologies::Platform;
use units::duration;

use crate::{Factors, ModelName, NetworkName, Parameters, Topic, Unstated};

/// The seconds that a core spends on a send, and on a receive, unless the platform says.
const OVERHEAD: f64 = 100e-9;
/// The messages that a port sends in a second, and that it receives, unless the platform says.
const MESSAGE_RATE: f64 = 100e6;
/// An allreduce of fewer bytes has one leader on each host, unless the platform says.
const ONE_LEADER_BELOW: u64 = 64 << 10;

/// The network that was asked for does not go with the rest of the model.
#[derive(Debug, thiserror::Error)]
pub enum NoNetwork {
    /// Packets were asked for, with this setting that only flows have.
    #[error("the packet network cannot honour {0}; leave that out, or give --network flow")]
    NeedsFlows(&'static str),
    /// LogGOPS is a model and a network in one.
    #[error("the model loggops has a network of its own, which no other model has; leave the network out")]
    OfLogGops,
}

/// As a platform would write it.
fn size(bytes: u64) -> String {
    if bytes > 0 && bytes.is_multiple_of(1024) { format!("{} KiB", bytes >> 10) } else { format!("{bytes} B") }
}

impl Parameters {
    /// The settings of the packet network, if that is the one in force.
    pub fn packets_in_force(&self) -> Option<&packet::Settings> {
        (self.network == Some(NetworkName::Packet)).then_some(&self.packets)
    }

    /// Settles the [network](Self::network), once all settings are in. Packets bring defaults for hosts and for
    /// routing, some of which belong to the platform. Flows keep their own.
    pub fn choose_network(&mut self, model: ModelName, platform: &mut Platform) -> Result<(), NoNetwork> {
        if self.network.is_some_and(|stated| (stated == NetworkName::LogGops) != self.loggops.is_some()) {
            return Err(NoNetwork::OfLogGops);
        } else if self.loggops.is_some() {
            self.network = Some(NetworkName::LogGops);
            return Ok(());
        }
        let network = match (self.network, self.setting_of_flows(model)) {
            (Some(NetworkName::Packet), Some(setting)) => return Err(NoNetwork::NeedsFlows(setting)),
            (Some(stated), _) => stated,
            (None, None) if model == ModelName::Hpc => NetworkName::Packet,
            (None, Some(setting)) if model == ModelName::Hpc => {
                self.needs_flows_for = Some(setting);
                NetworkName::Flow
            }
            (None, _) => NetworkName::Flow,
        };
        self.network = Some(network);
        if network == NetworkName::Packet {
            self.take_defaults_of_packets(model, platform);
            self.ignored
                .extend(self.weighted.then(|| "The model's `weighted` shares have no effect on packets".into()));
            let copies = "With packets, a message inside a host is always a copy, and never crosses a link";
            self.ignored.extend((!self.shared_memory).then(|| copies.into()));
            return Ok(());
        }
        if self.packets.resolution != Resolution::Auto {
            self.ignored.push("The resolution has no effect on flows".into());
        }
        if self.collectives.thresholds.allreduce_one_leader.take().is_some() {
            self.ignored.push("`allreduce_one_leader_below` has no effect on flows".into());
        }
        Ok(())
    }

    fn setting_of_flows(&self, model: ModelName) -> Option<&'static str> {
        let is_neutral = |row: &Factors| (row.latency, row.bandwidth) == (1.0, 1.0);
        let settings = [
            (self.constant, "a constant network"),
            (!self.factors.iter().all(is_neutral), "factors of latency and bandwidth"),
            (self.window > 0, "a `window`"),
            (self.cross_traffic > 0.0, "`cross_traffic`"),
            // The other models have weights without being asked for them.
            (self.weighted && model == ModelName::Hpc, "`weighted` shares"),
            (!self.shared_memory && model == ModelName::Hpc, "`shared_memory = false`"),
        ];
        settings.into_iter().find(|setting| setting.0).map(|setting| setting.1)
    }

    fn take_defaults_of_packets(&mut self, model: ModelName, platform: &mut Platform) {
        let Parameters { packets, stated, unstated, collectives, overheads, eager_below, envelope, noise, .. } = self;
        let usual = Parameters::of(model);
        let mut note = |topic, key, value: Option<String>| {
            unstated.extend(value.filter(|_| !stated.contains(&key)).map(|value| Unstated { topic, key, value }));
        };
        let buffer = format!("{} plus what a link carries in a round trip", size(packet::Settings::BUFFER));
        let has_no_control = packets.congestion_control == CongestionControl::None;
        note(Topic::Network, "routing", platform.network.route_as_packets().map(str::to_owned));
        note(Topic::Network, "packet_payload", Some(size(packets.payload.into())));
        note(Topic::Network, "packet_header", Some(size(packets.header.into())));
        note(Topic::Network, "buffer", packets.buffer.is_none().then_some(buffer));
        note(Topic::Network, "congestion_control", has_no_control.then(|| "none".into()));

        if model == ModelName::Hpc {
            let tables = [
                ("send_overhead", &mut overheads.send),
                ("isend_overhead", &mut overheads.isend),
                ("recv_overhead", &mut overheads.recv),
            ];
            let mut keys = Vec::new();
            for (key, table) in tables.into_iter().filter(|(_, table)| table.rows().is_empty()) {
                *table = Overhead::fixed(OVERHEAD);
                keys.push(key);
            }
            for key in if keys.len() == 3 { vec!["overhead"] } else { keys } {
                note(Topic::Messages, key, Some(duration(OVERHEAD)));
            }
            let rate = format!("{} million a second at each port", MESSAGE_RATE / 1e6);
            note(Topic::Messages, "message_rate", platform.network.limit_message_rate(MESSAGE_RATE).then_some(rate));
        }
        // SimGrid's settings can state these too.
        note(Topic::Messages, "eager_below", (*eager_below == usual.eager_below).then(|| size(*eager_below)));
        note(Topic::Messages, "envelope", Some(size(*envelope)));
        note(Topic::Messages, "noise", noise.is_empty().then(|| "none".into()));

        let (choices, thresholds) = (collectives.in_force(), &mut collectives.thresholds);
        note(Topic::Collectives, "collectives", (choices == usual.collectives.in_force()).then(|| choices[0].1.into()));
        if thresholds.allreduce_two_levels.is_none() && thresholds.allreduce_one_leader.is_none() {
            thresholds.allreduce_one_leader = Some(ONE_LEADER_BELOW);
            let matters = platform.network.ports().count > 1 && choices[0].1 == "scalable";
            note(Topic::Collectives, "allreduce_one_leader_below", matters.then(|| size(ONE_LEADER_BELOW)));
        }
    }
}
