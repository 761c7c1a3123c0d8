//! Actors against closed forms, against SimGrid, and on several layouts.

mod against_simgrid;
mod closed_forms;
#[path = "../../examples/protocols/farm.rs"]
mod farm;
mod layouts;
#[path = "../../examples/protocols/ring.rs"]
mod ring;
mod script;
#[path = "../simgrid/mod.rs"]
mod simgrid;
