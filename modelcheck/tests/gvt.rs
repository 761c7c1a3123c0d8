//! The real [`gvt::Node`], in every order of work, reports and messages.

use gvt::{Colour, Node, Peer, Place, Signal};
use modelcheck::liveness::{Liveness, Violation, ViolationOf, cycles};
use modelcheck::{Answer, Budget, Space, fingerprint};

const IDLE: u8 = u8::MAX;
/// Of gvt's trees. So process 9 is a child of process 1, which is a child of the first.
const FAN_OUT: usize = 8;

/// The threads of each process, and the nodes that work, numbered across the processes. The others hold nothing, and do
/// their part at once.
type Machine = (&'static [usize], &'static [usize]);
const PAIR: Machine = (&[2], &[0, 1]);
const SIBLINGS: Machine = (&[3], &[0, 1, 2]);
/// Two threads below the first process.
const MIXED: Machine = (&[1, 2], &[0, 1, 2]);
const THREE_LEVELS: Machine = (&[1; FAN_OUT + 2], &[0, 1, FAN_OUT + 1]);

/// A mistake in how a worker accounts for its messages.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Bug {
    /// A message is counted as received when it is sent.
    CountedEarly,
    /// A message is booked for a tick after its time.
    BookedLate,
    /// A message is never counted as received.
    Uncounted,
    /// A report loses its count of the messages in flight.
    BalanceDropped,
}

/// Events hop between the workers, a tick later each time, until `last`.
struct Cluster {
    places: Vec<Place>,
    workers: &'static [usize],
    events: usize,
    last: u8,
    bug: Option<Bug>,
    regroups: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum Message {
    Event(u8, Colour),
    /// With its sender.
    Signal(Signal<u8>, usize),
}

#[derive(Clone, Hash)]
struct State {
    nodes: Vec<Node<u8>>,
    /// What each worker takes GVT to be.
    known: Vec<u8>,
    /// Each unprocessed event's worker and time.
    held: Vec<(usize, u8)>,
    in_flight: Vec<(usize, Message)>,
    /// A bit for each node that has had a new GVT and has not reported since.
    fresh: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum Step {
    Report(usize),
    Process {
        worker: usize,
        time: u8,
        to: usize,
    },
    Deliver(usize, Message),
    /// The last process replaces its nodes.
    Regroup,
}

impl State {
    fn true_gvt(&self) -> u8 {
        let flying = self.in_flight.iter().filter_map(|(_, message)| match message {
            Message::Event(time, _) => Some(*time),
            Message::Signal(..) => None,
        });
        flying.chain(self.held.iter().map(|held| held.1)).min().unwrap_or(IDLE)
    }
}

fn remove<T: PartialEq>(items: &mut Vec<T>, item: T) {
    items.remove(items.iter().position(|other| *other == item).unwrap());
}

impl Cluster {
    fn last_process(&self) -> std::ops::Range<usize> {
        self.places.len() - self.places[self.places.len() - 1].threads..self.places.len()
    }

    fn take(&self, State { nodes, known, held, in_flight, fresh }: &mut State, step: Step) {
        let from = match step {
            Step::Report(node) | Step::Deliver(node, _) => node,
            _ => 0,
        };
        if let Step::Deliver(to, message) = step {
            remove(in_flight, (to, message));
        }
        let send = |to, mut signal| {
            if let (Some(Bug::BalanceDropped), Signal::Report { balance, .. }) = (self.bug, &mut signal) {
                *balance = 0;
            }
            let to = match to {
                Peer::Thread(thread) => from - self.places[from].thread + thread,
                Peer::Process(process) => self.places.iter().position(|place| place.process == process).unwrap(),
            };
            in_flight.push((to, Message::Signal(signal, from)));
        };
        let mut learn = |gvt: Option<u8>, is_fresh: bool| {
            known[from] = gvt.unwrap_or(known[from]);
            let is_fresh = (gvt.is_some() || is_fresh) && self.regroups && self.last_process().contains(&from);
            if is_fresh { 1 << from } else { 0 }
        };
        let (was_fresh, others) = (*fresh >> from & 1 == 1, *fresh & !(1 << from));
        match step {
            Step::Report(worker) => {
                let floor = held.iter().filter(|held| held.0 == worker).map(|held| held.1).min().unwrap_or(IDLE);
                *fresh = others | learn(nodes[worker].report(floor, send), false);
            }
            Step::Deliver(to, Message::Signal(signal, _)) => {
                *fresh = others | learn(nodes[to].signalled(signal, send), was_fresh);
            }
            // What each worker holds and is about to receive goes to the next one.
            Step::Regroup => {
                let process = self.last_process();
                let regrouped = Node::regroup(&nodes[process.clone()], process.len());
                nodes[process.clone()].clone_from_slice(&regrouped);
                let events = in_flight.iter_mut().filter(|flying| matches!(flying.1, Message::Event(..)));
                let owners = held.iter_mut().map(|held| &mut held.0).chain(events.map(|event| &mut event.0));
                for owner in owners.filter(|owner| process.contains(&**owner)) {
                    *owner = if *owner + 1 == process.end { process.start } else { *owner + 1 };
                }
                *fresh = 0;
            }
            Step::Deliver(to, Message::Event(time, colour)) => {
                if !matches!(self.bug, Some(Bug::CountedEarly | Bug::Uncounted)) {
                    nodes[to].received(1, colour);
                }
                held.push((to, time));
            }
            Step::Process { worker, time, to } => {
                remove(held, (worker, time));
                if time < self.last {
                    let colour = nodes[worker].colour();
                    nodes[worker].sent(1, time + 1 + u8::from(self.bug == Some(Bug::BookedLate)));
                    if self.bug == Some(Bug::CountedEarly) {
                        nodes[to].received(1, colour);
                    }
                    in_flight.push((to, Message::Event(time + 1, colour)));
                }
            }
        }
    }

    /// After all that the idle nodes do, and in a form that equal states share.
    fn settled(&self, mut state: State) -> State {
        let is_idle = |node: usize| !self.workers.contains(&node);
        loop {
            let report = (0..state.nodes.len()).find(|&node| is_idle(node) && state.nodes[node].is_due());
            let signal = state.in_flight.iter().find(|(to, message)| match message {
                Message::Signal(Signal::Report { .. }, from) => is_idle(*from),
                _ => is_idle(*to),
            });
            let signal = signal.map(|&(to, message)| Step::Deliver(to, message));
            let Some(step) = report.map(Step::Report).or(signal) else { break };
            self.take(&mut state, step);
        }
        state.held.sort_unstable();
        state.in_flight.sort_by_cached_key(fingerprint);
        state
    }
}

impl Space for Cluster {
    type State = State;
    type Step = Step;
    type Fault = &'static str;

    fn start(&self) -> State {
        let last = self.workers[self.workers.len() - 1];
        self.settled(State {
            nodes: self.places.iter().copied().map(Node::new).collect(),
            known: vec![0; last + 1],
            held: vec![(last, 1); self.events],
            in_flight: Vec::new(),
            fresh: 0,
        })
    }

    fn steps(&self, state: &State, steps: &mut Vec<Step>) -> Result<(), &'static str> {
        if state.known.iter().any(|&gvt| gvt > state.true_gvt()) {
            return Err("GVT has passed an unprocessed event");
        }
        let workers = || self.workers.iter().copied();
        steps.extend(workers().filter(|&worker| state.nodes[worker].is_due()).map(Step::Report));
        steps.extend(self.last_process().all(|node| state.fresh >> node & 1 == 1).then_some(Step::Regroup));
        for &(worker, time) in &state.held {
            steps.extend(workers().filter(|&to| to != worker).map(|to| Step::Process { worker, time, to }));
        }
        steps.extend(state.in_flight.iter().map(|&(to, message)| Step::Deliver(to, message)));
        Ok(())
    }

    fn after(&self, state: &State, step: &Step) -> State {
        let mut next = state.clone();
        self.take(&mut next, *step);
        self.settled(next)
    }

    fn fingerprint(&self, state: &State) -> u128 {
        fingerprint(state)
    }
}

impl Liveness for Cluster {
    /// GVT advances as far as it may, on every worker.
    fn is_live(&self, state: &State) -> bool {
        state.known.iter().all(|&gvt| gvt == state.true_gvt())
    }

    /// Workers need not process anything: GVT has to catch up wherever they stop.
    fn duty(&self, step: &Step) -> Option<u64> {
        (!matches!(step, Step::Process { .. } | Step::Regroup)).then(|| fingerprint(step) as u64)
    }
}

fn check((threads, workers): Machine, events: usize, last: u8, bug: Option<Bug>) -> Answer<ViolationOf<Cluster>> {
    let processes = threads.len();
    let places = |(process, &threads)| (0..threads).map(move |thread| Place { process, processes, thread, threads });
    let (places, regroups) = (threads.iter().enumerate().flat_map(places).collect(), threads[processes - 1] == 2);
    cycles(
        &Cluster { places, workers, events, last, bug, regroups },
        &Budget { states: 2_000_000, ..Budget::UNLIMITED },
    )
}

#[test]
fn gvt_never_passes_an_unprocessed_event_and_always_catches_up() {
    for (machine, events, last) in [(PAIR, 3, 4), (SIBLINGS, 1, 6), (MIXED, 1, 5), (MIXED, 2, 3), (THREE_LEVELS, 2, 3)]
    {
        assert_eq!(check(machine, events, last, None), Answer::Complete, "{machine:?} with {events} events");
    }
}

#[test]
fn a_mistake_in_the_accounts_lets_gvt_pass_a_message() {
    for workers in [PAIR, SIBLINGS, MIXED, THREE_LEVELS] {
        for bug in [Bug::CountedEarly, Bug::BookedLate, Bug::BalanceDropped] {
            let answer = check(workers, 1, 4, Some(bug));
            assert!(matches!(answer, Answer::Found(Violation::Unsafe(..))), "{bug:?} on {workers:?}: {answer:?}");
        }
    }
}

#[test]
fn an_uncounted_message_makes_rounds_repeat_for_ever() {
    let Answer::Found(Violation::Cycle { cycle, .. }) = check(PAIR, 1, 4, Some(Bug::Uncounted)) else {
        panic!("GVT advances")
    };
    assert!(cycle.contains(&Step::Deliver(1, Message::Signal(Signal::Verdict(None), 0))), "{cycle:?}");
}
