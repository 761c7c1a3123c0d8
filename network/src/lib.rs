//! What carries the bytes of simulated hosts.
//!
//! A host hands a [`Message`] to a [`Network`], and is told when it has arrived. It knows nothing else of the network,
//! which has LPs, state and events of its own. [`PacketNetwork`] queues packets at the ports of switches,
//! [`FlowModel`] shares links by max-min fairness, and [`LogGops`] has no links at all.
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/numbering_of_lps.rs")]
//! ```

pub mod by_size;
mod flow;
mod interface;
mod loggops;
mod machine;
mod messages;
pub mod packet;
mod parameters;

pub use flow::FlowModel;
pub use interface::{HostWords, Network, NetworkEvent, ReplayEvent, StateWords, deliver, duration, tell_hosts};
pub use loggops::{BadLogGops, LogGops};
pub use machine::{Lps, Machine, Role};
pub use messages::{
    Alone, FlowId, Forecast, Handover, LinkNumber, MEMORY_CLASS, Message, Queueing, Receipt, RouteCode, Stint, Token,
};
pub use packet::PacketNetwork;
pub use parameters::Parameters;
