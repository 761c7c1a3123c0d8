//! How long the trains of a message are.
//!
//! A train misplaces its packets by about its own time. At [`Resolution::Auto`] that is kept to a small part of the time
//! which the message must take anyway: its latency, its own bytes, and those of the messages that share its port.

use topologies::Routing;

use super::path::Path;
use super::settings::{Resolution, Settings};

/// Where messages share a port, a train takes one part in so many of the time that the port is busy.
const PARTS_OF_BUSY_TIME: f32 = 4.0;
/// Where that would make trains longer than a turn at the source, a message still needs no more than so many.
const MOST_IN_COMPANY: f32 = 8.0;
/// Any train may take one part in so many of its message's time alone, latency included.
const PARTS_OF_WHOLE: f32 = 16.0;
/// With a handshake, a message takes the latency of its route so many times.
const CROSSINGS: f32 = 3.0;
/// The packets of a train where another job may wait behind it. That job's messages may be of any size.
const BESIDE_OTHER_JOBS: f32 = 2.0;
/// Where trains are dealt out, a message of n packets has trains of this times the root of n. The loads of links then
/// differ by chance about as much as with single packets.
const DEALT_LENGTH: f32 = 0.7;
const MOST_DEALT: f32 = 256.0;
/// Where trains scatter, those that a port sends at a time are [`MOST_DEALT`], or at least so many of up to two packets.
const FEWEST_SCATTERED: f32 = 64.0;

/// The rule for one network.
pub struct Cutting {
    resolution: Resolution,
    packet_bytes: f32,
    /// The packets that a message sends in one turn at its source.
    pub burst: u32,
    /// The longest that the company of other messages makes a train. Longer ones would change the order at the source.
    longest_in_company: f32,
    longest: f32,
    /// Whether a switch deals a message's trains out over routes whose far ends it cannot see. Whole trains then collide
    /// where their packets would have evened out.
    pub is_dealt: bool,
    /// Whether trains are also dealt out over switches that are drawn at random. No later switch evens out such draws.
    is_scattered: bool,
    /// An output buffer takes a train behind so many of its length, even if they exceed its size. That makes up for the
    /// coarser queues of trains. Along the many links of a torus it would add up to far more buffer than there is.
    pub trains_ahead: u64,
}

impl Cutting {
    pub fn new(network: &topologies::Network, settings: &Settings) -> Cutting {
        let burst = (Settings::BURST / settings.payload).max(1);
        let spreads = network.routing().spreads();
        let kind = network.arrangement().map(|(kind, _)| kind);
        let has_detours = spreads && matches!(kind, Some("slim-fly" | "hyperx" | "dragonfly+" | "graph"));
        let is_scattered =
            (has_detours || network.routing() == Routing::Valiant) && settings.resolution != Resolution::Packet;
        let is_dealt = is_scattered || spreads && matches!(kind, Some("fat-tree" | "rails"));
        Cutting {
            resolution: settings.resolution,
            packet_bytes: (settings.payload + settings.header) as f32,
            burst,
            // A message can spread over no more routes than it has trains.
            longest_in_company: burst as f32 / if spreads { 2.0 } else { 1.0 },
            longest: if settings.has_unlike_jobs { BESIDE_OTHER_JOBS } else { f32::INFINITY },
            is_dealt,
            is_scattered,
            trains_ahead: if kind == Some("grid") { 0 } else { 1 + u64::from(is_dealt) },
        }
    }

    /// The packets in each train of a message of `packets`. With it, `company` such messages use its port.
    #[inline]
    pub fn train_length(&self, packets: u32, path: &Path, company: u32) -> u32 {
        let trains = match self.resolution {
            _ if packets == 1 || path.is_uncut => 1,
            Resolution::Packet => packets,
            Resolution::Trains(most) => most.get(),
            Resolution::Auto => {
                let (own, latency) = (packets as f32, (path.latency as f64 * path.rate) as f32 / self.packet_bytes);
                let in_company = (own * company as f32 / PARTS_OF_BUSY_TIME).min(self.longest_in_company);
                let of_whole = (own + CROSSINGS * latency) / PARTS_OF_WHOLE;
                let mut length = if company > 1 { in_company.max(own / MOST_IN_COMPANY) } else { 0.0 };
                length = length.max(of_whole).min(self.longest);
                if self.is_scattered {
                    let all = own * company as f32;
                    length = length.min((all / FEWEST_SCATTERED).min(2.0).max(all / MOST_DEALT));
                } else if self.is_dealt {
                    length = length.min((DEALT_LENGTH * own.sqrt()).max(own / MOST_DEALT));
                }
                ((own / length + 0.5) as u32).max(1)
            }
        };
        packets.div_ceil(trains)
    }
}
