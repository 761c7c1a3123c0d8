//! What servers and drives have done in a run.

use pdes_core::time::{self, SECOND, Time};
use serde::{Deserialize, Serialize};

/// Where files are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    /// On the parallel file system.
    Servers,
    /// In the hosts of their ranks.
    Drives,
}

impl Tier {
    /// Both, each at the index that `as usize` gives it.
    pub const ALL: [Tier; 2] = [Tier::Servers, Tier::Drives];

    /// In lower case.
    pub fn name(self) -> &'static str {
        ["servers", "drives"][self as usize]
    }
}

/// The devices of one tier together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StorageUse {
    /// Which they are.
    pub tier: Tier,
    /// How many were asked for anything. The other figures cover only those.
    pub devices_used: u32,
    /// By all of them.
    pub bytes_written: u64,
    /// Likewise.
    pub bytes_read: u64,
    /// How often they opened, closed or synced a file.
    pub metadata_operations: u64,
    /// The seconds that the mean one spent on reading and writing.
    pub mean_busy_s: f64,
    /// The most that any spent on that.
    pub peak_busy_s: f64,
    /// The most that any spent on metadata.
    pub peak_metadata_s: f64,
}

/// The same in whole numbers, whose sums do not depend on the layout.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub devices: u32,
    pub written: u64,
    pub read: u64,
    pub metadata_operations: u64,
    pub busy: u128,
    pub peak_busy: Time,
    pub peak_metadata: Time,
}

impl Totals {
    pub fn add(&mut self, other: Totals) {
        self.devices += other.devices;
        self.written = self.written.saturating_add(other.written);
        self.read = self.read.saturating_add(other.read);
        self.metadata_operations += other.metadata_operations;
        self.busy += other.busy;
        self.peak_busy = self.peak_busy.max(other.peak_busy);
        self.peak_metadata = self.peak_metadata.max(other.peak_metadata);
    }

    /// `None` if no device was used.
    pub fn of_tier(self, tier: Tier) -> Option<StorageUse> {
        (self.devices > 0).then(|| StorageUse {
            tier,
            devices_used: self.devices,
            bytes_written: self.written,
            bytes_read: self.read,
            metadata_operations: self.metadata_operations,
            mean_busy_s: self.busy as f64 / SECOND as f64 / f64::from(self.devices),
            peak_busy_s: time::to_seconds(self.peak_busy),
            peak_metadata_s: time::to_seconds(self.peak_metadata),
        })
    }
}
