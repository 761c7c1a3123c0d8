//! Actors that do as they are told, and note when each of their inputs comes.

use actors::{Actors, Input, Layer, Out, Ran, Vm};
use pdes_core::{Solo, time};
use simulator::{Execution, Failure, PlatformSource, Scenario};

/// An input is named by a number: a timer's, a message's, or 0 for the start.
#[derive(Clone, Copy)]
pub enum Deed {
    Sleep(u8, f64),
    Compute(u8, f64),
    Cancel(u8),
    Send(u8, u32, u64),
    Suspend(u32),
    Resume(u32),
    Migrate(u8, u32, u32),
}

/// Each entry has an actor, an input, and what the actor then does.
pub struct Script(pub Vec<(u32, u8, Deed)>);

pub type Diary = Vec<(u8, f64)>;

impl Layer for Script {
    type State = Diary;
    type Message = u8;
    type Timer = u8;
    type Call = ();

    /// One that has no deed for its start.
    fn is_dormant(&self, actor: u32) -> bool {
        !self.0.iter().any(|entry| (entry.0, entry.1) == (actor, 0))
    }

    fn on(&self, diary: &mut Diary, input: Input<Self>, out: &mut Out<Self>) {
        let (me, input) = (out.me, if let Input::Timer(name) | Input::Message(_, name) = input { name } else { 0 });
        diary.push((input, time::to_seconds(out.now)));
        for &(.., deed) in self.0.iter().filter(|entry| (entry.0, entry.1) == (me, input)) {
            match deed {
                Deed::Sleep(name, seconds) => out.set(name, time::from_seconds(seconds)),
                Deed::Compute(name, gigaflops) => out.compute(name, gigaflops * 1e9),
                Deed::Cancel(name) => out.cancel(name),
                Deed::Send(name, to, bytes) => out.send_sized(to, name, bytes),
                Deed::Suspend(vm) => out.suspend(vm),
                Deed::Resume(vm) => out.resume(vm),
                Deed::Migrate(name, vm, host) => out.migrate(name, vm, host),
            }
        }
    }
}

pub fn cast(hosts: &[u32], vms: Vec<Vm>, deeds: &[(u32, u8, Deed)]) -> Actors<Script> {
    Actors { hosts: hosts.into(), vms, ..Actors::new(Script(deeds.into()), hosts.len() as u32) }
}

pub fn on(text: &str) -> Scenario {
    Scenario::on(PlatformSource::Text { name: "test".into(), text: text.into() })
}

pub fn run<L: Layer>(actors: &Actors<L>, scenario: &Scenario) -> Result<Ran<L::State>, Failure> {
    actors.run(scenario, &Solo, &Execution::default())
}

/// When an actor has had an input.
pub fn time_of(ran: &Ran<Diary>, actor: u32, input: u8) -> f64 {
    ran.actors[&actor].state.iter().find(|entry| entry.0 == input).expect("the input has come").1
}
