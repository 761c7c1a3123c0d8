//! One run of the engine, and its results.

use std::collections::BTreeMap;

use modelcheck::machine::Layer;
use models::explain::Accounts;
use models::{Digest, Machine, Parameters};
use network::{FlowModel, Network, PacketNetwork, Role};
use pdes_core::driver::{Checkpoints, Engine, EngineReport, Execution, Gauges, Loads};
use pdes_core::time::{self, NEVER};
use pdes_core::{Failure, Processes, Run, agree};
use simulator::Scenario;
use topologies::{Mapping, Platform};

use crate::Actors;
use crate::host::{HostState, Packer};
use crate::model::{Play, view};
use crate::seating::Seating;

/// Hosts, and actors, that a worker needs to be worth its synchronisation.
const HOSTS_PER_WORKER: u32 = 1024;
const ACTORS_PER_WORKER: u32 = 16_384;

/// What a run gave. It is the same on every layout, but for `engine` and for which process has which actor.
#[derive(Debug)]
pub struct Ran<S> {
    /// When the last actor had its last input.
    pub simulated_time_s: f64,
    /// All that actors have sent. Migrations do not count.
    pub messages: u64,
    /// The sum of their sizes.
    pub bytes: u64,
    /// A hash of every actor's end.
    pub digest: String,
    /// By number, those that have started and whose hosts this process has simulated.
    pub actors: BTreeMap<u32, Actor<S>>,
    /// What the engine did.
    pub engine: EngineReport,
}

/// An actor at the end of a run.
#[derive(Debug, PartialEq)]
pub struct Actor<S> {
    /// That of its layer.
    pub state: S,
    /// When it had its last input.
    pub time_s: f64,
}

impl<L: Layer> Actors<L> {
    /// Runs them on the platform of `scenario`, under its model and its network. All `processes` must call it.
    pub fn run(
        &self,
        scenario: &Scenario,
        processes: &dyn Processes,
        execution: &Execution,
    ) -> Result<Ran<L::State>, Failure> {
        let (platform, _, mut parameters) = agree(processes, scenario.machine())?;
        if parameters.loggops.is_some() || !scenario.jobs.is_empty() || scenario.jobs_file.is_some() {
            return Err(Failure::input("actors need a platform to themselves, and a model that has links"));
        } else if execution.checkpoint.is_some() || execution.resume.is_some() {
            return Err(Failure::input("a run of actors cannot be saved, since nothing identifies their code"));
        }
        // The envelope is MPI's.
        (parameters.envelope, parameters.accounts) = (0, Accounts::None);
        // Nothing tells what a message will meet, so its trains are short.
        parameters.packets.has_unlike_jobs = true;
        let (seating, mapping) = Seating::of(self, &platform, &parameters)?;
        let (engine, packets) = ((processes, execution), parameters.packets_in_force().cloned());
        match packets.map(|settings| PacketNetwork::new(&platform, &mapping, settings, vec![(0, 0)])) {
            Some(packets) => self.run_on(&packets, (platform, mapping, parameters), &seating, engine),
            None => self.run_on(&FlowModel, (platform, mapping, parameters), &seating, engine),
        }
    }

    fn run_on<N: Network>(
        &self,
        network: &N,
        (platform, mapping, parameters): (Platform, Mapping, Parameters),
        seating: &Seating,
        (processes, execution): (&dyn Processes, &Execution),
    ) -> Result<Ran<L::State>, Failure> {
        let (machine, checkpoints) = (&Machine::new(platform, mapping, parameters, network), Checkpoints::default());
        let worthy_workers =
            (machine.mapping.occupied() / HOSTS_PER_WORKER).min(self.count / ACTORS_PER_WORKER) as usize;
        let loads =
            Loads { by_lp: machine.loads(|rank| (rank < self.count).into()), seams: machine.seams(), worthy_workers };
        let mut engine = Engine::choose(execution, processes, &checkpoints, loads)?;
        engine.admit(machine.least_bytes(engine.lps()))?;
        let done = |run: &Run, _| if self.until == NEVER { 0.0 } else { run.time() as f64 / self.until as f64 };
        let play = Play { actors: self, seating, machine, network, has_steady_links: !machine.platform.links_vary() };
        let (outcome, engine) =
            engine.run(&play, self.until, &Gauges { done: &done, name: &|lp| machine.name_of(lp) })?;

        let (mut actors, mut packer, mut own) = (Vec::new(), Packer::default(), Totals::default());
        for (lp, words, memory) in outcome.lps() {
            let Role::Host(host) = machine.for_network().lps.role(lp) else { continue };
            for (actor, resident) in play.residents(host).zip(view::<HostState>(words).residents.iter()) {
                let resident = memory[resident];
                let digest = Digest::of(actor, resident.words(memory));
                own = own.with(Totals {
                    time: resident.time,
                    messages: resident.messages,
                    bytes: resident.bytes,
                    digest,
                });
                let (state, time_s) = (resident.state::<L>(&mut packer, memory), time::to_seconds(resident.time));
                actors.extend(state.map(|state| (actor, Actor { state, time_s })));
            }
        }
        let Totals { time, messages, bytes, digest } =
            processes.share(&own).into_iter().fold(Totals::default(), Totals::with);
        let (simulated_time_s, digest) = (time::to_seconds(time), digest.to_string());
        Ok(Ran { simulated_time_s, messages, bytes, digest, actors: actors.into_iter().collect(), engine })
    }
}

#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
struct Totals {
    time: time::Time,
    messages: u64,
    bytes: u64,
    digest: Digest,
}

impl Totals {
    fn with(mut self, other: Totals) -> Totals {
        self.digest.merge(other.digest);
        let (messages, bytes) = (self.messages + other.messages, self.bytes.saturating_add(other.bytes));
        Totals { time: self.time.max(other.time), messages, bytes, digest: self.digest }
    }
}
