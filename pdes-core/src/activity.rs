//! Where the workers' time goes. Each worker shows what it is doing, which costs a store; whoever wants to
//! know looks now and then. Reading a clock instead would cost as much as a small event.

use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// What a worker can be doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// Starting LPs, or moving them between workers.
    Setup,
    /// The model's steps, with their sends and the saving of what they change.
    Model,
    /// Finding the next step, and logging it.
    Queue,
    /// Undoing steps and cancelling their events.
    Rollback,
    /// Sending to other workers and receiving from them.
    Mail,
    /// Reporting to GVT, and collecting fossils.
    Gvt,
    /// Waiting for other workers.
    Idle,
}

impl Activity {
    /// Every activity, with its name.
    pub const ALL: [(Activity, &str); 7] = [
        (Activity::Setup, "setup"),
        (Activity::Model, "model"),
        (Activity::Queue, "queue"),
        (Activity::Rollback, "rollback"),
        (Activity::Mail, "mail"),
        (Activity::Gvt, "gvt"),
        (Activity::Idle, "idle"),
    ];
}

/// One worker's activity, on cache lines of its own.
#[derive(Debug, Default)]
#[repr(align(128))]
pub struct Beacon(AtomicU8);

impl Beacon {
    #[inline(always)]
    pub fn show(&self, activity: Activity) {
        self.0.store(activity as u8, Ordering::Relaxed);
    }
}

/// The beacons of the workers that are running.
#[derive(Debug, Default)]
pub struct Beacons(Mutex<Vec<Weak<Beacon>>>);

impl Beacons {
    pub fn add(&self) -> Arc<Beacon> {
        let (beacon, mut all) = (Arc::default(), self.0.lock());
        all.retain(|beacon| beacon.strong_count() > 0);
        all.push(Arc::downgrade(&beacon));
        beacon
    }

    pub fn sample(&self, split: &mut TimeSplit) {
        for beacon in self.0.lock().iter().filter_map(Weak::upgrade) {
            split.0[usize::from(beacon.0.load(Ordering::Relaxed))] += 1;
        }
    }
}

/// How often workers were seen at each activity.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct TimeSplit([u64; Activity::ALL.len()]);

impl TimeSplit {
    /// The number of sightings.
    pub fn samples(&self) -> u64 {
        self.0.iter().sum()
    }

    /// The part of the workers' time, from 0 to 1.
    pub fn share(&self, activity: Activity) -> f64 {
        self.0[activity as usize] as f64 / self.samples().max(1) as f64
    }

    /// The sightings of both.
    #[must_use]
    pub fn merged(self, other: TimeSplit) -> TimeSplit {
        TimeSplit(std::array::from_fn(|index| self.0[index] + other.0[index]))
    }
}
