//! Programs that are still running, and whose next call may depend on what the simulation answers.
//!
//! [`Programs::op`] gives only what such a rank has been seen to do. Where that ends, the simulator calls
//! [`Live::follow`]. That talks to a real process, so it cannot be undone, and needs the sequential executor.

use std::collections::BTreeMap;

use pdes_core::Fault;
use pdes_core::time::Time;

use crate::{Collective, MAX_TAG, Outline, Programs};

/// No message of a live program has this tag, which is left to the simulator.
pub const RESERVED_TAG: u32 = MAX_TAG;

/// Running processes, as a simulator sees them.
pub trait Live: Programs + Send + std::fmt::Debug {
    /// What is known of them at the start.
    fn outline(&self) -> Outline;

    /// Finds out what a rank does next, and waits for its process if need be.
    fn follow(&self, rank: &mut dyn SimulatedRank) -> Result<Next, Fault>;

    /// A message with `tag` has reached the rank `to`. Gives the tag under which it is to be matched.
    fn arrive(&self, from: u32, to: u32, tag: u32) -> u32;

    /// How often each collective has run each algorithm, both by name.
    fn algorithms(&self) -> BTreeMap<(String, String), u64>;
}

/// What a rank does next. After all but the last, it is [followed](Live::follow) again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// The operation at its cursor, if there is one now.
    GoOn,
    /// It polls for so long, and simulated time catches up with its clock.
    Poll(Time),
    /// It waits until one of its transfers ends, or until it is [woken](SimulatedRank::wake).
    AwaitTransfer,
    /// It waits until a message reaches it.
    AwaitMessage,
    /// It has finished.
    End,
}

/// The simulator's side of a rank that is being followed.
pub trait SimulatedRank {
    /// Its number.
    fn id(&self) -> u32;

    /// The platform's number for its host.
    fn host(&self) -> u32;

    /// The cursor that its next operation gets. The one after that gets the next number.
    fn cursor(&self) -> u64;

    /// Its own time.
    fn clock(&self) -> Time;

    /// Whether its clock is ahead of simulated time, so that more may reach it before then.
    fn is_ahead(&self) -> bool;

    /// What the model charges for a probe, or else for a test.
    fn poll_time(&self, is_probe: bool) -> Time;

    /// Makes room for so many slots.
    fn reserve_slots(&mut self, slots: u32);

    /// Whether the request in `slot` is complete.
    fn is_complete(&self, slot: u32) -> bool;

    /// Gives the [number](crate::Communicator::group) of a new group of `ranks`.
    fn add_group(&mut self, ranks: Vec<u32>) -> u32;

    /// The name of the algorithm that `call` runs, if the rank is its first member.
    fn algorithm(&self, call: &Collective) -> String;

    /// Ends the [wait](Next::AwaitTransfer) of another rank.
    fn wake(&mut self, rank: u32);
}
