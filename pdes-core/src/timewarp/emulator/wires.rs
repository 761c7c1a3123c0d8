//! What it costs emulated workers to talk, and when what they send arrives.

use std::collections::VecDeque;
use std::time::Duration;

use super::stopwatch::Stopwatch;
use crate::timewarp::post::{Packet, Port};

/// A packet between threads moves two cache lines from core to core, which each end waits for.
pub const HANDOVER: Duration = Duration::from_nanos(100);
/// What Open MPI takes over shared memory to send a message and again to receive it, and to find that there is none.
const MPI_CALL: Duration = Duration::from_nanos(150);
const MPI_BYTES_PER_NANOSECOND: u64 = 10;
const MPI_EMPTY_PROBE: Duration = Duration::from_nanos(40);

/// The network between emulated processes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interconnect {
    /// From the moment that a message has left its process until it can be received.
    pub latency: Duration,
    /// The bytes a second that can leave one process.
    pub bandwidth: f64,
}

impl Default for Interconnect {
    fn default() -> Self {
        Interconnect { latency: Duration::from_micros(2), bandwidth: 10e9 }
    }
}

impl Interconnect {
    /// How long `bytes` take to leave a process.
    pub(crate) fn transfer(&self, bytes: usize) -> Duration {
        Duration::from_secs_f64(bytes as f64 / self.bandwidth)
    }

    /// How long a small collective takes, by recursive doubling.
    pub(crate) fn collective(&self, processes: usize) -> Duration {
        (self.latency + 2 * MPI_CALL) * processes.next_power_of_two().ilog2()
    }
}

fn mpi_call(bytes: usize) -> Duration {
    MPI_CALL + Duration::from_nanos(bytes as u64 / MPI_BYTES_PER_NANOSECOND)
}

/// What is under way to one receiver, in the order of arrival.
pub struct Inbox<T>(VecDeque<(Duration, T)>);

impl<T> Default for Inbox<T> {
    fn default() -> Self {
        Inbox(VecDeque::new())
    }
}

impl<T> Inbox<T> {
    /// Items that arrive together stay in order.
    pub fn post(&mut self, arrival: Duration, item: T) {
        let place = self.0.iter().rposition(|other| other.0 <= arrival).map_or(0, |before| before + 1);
        self.0.insert(place, (arrival, item));
    }

    /// Makes `item` the next to be delivered.
    pub fn put_back(&mut self, item: T) {
        self.0.push_front((Duration::ZERO, item));
    }

    pub fn next_arrival(&self) -> Option<Duration> {
        self.0.front().map(|first| first.0)
    }

    /// Moves what has arrived by `time` to `arrived`.
    pub fn deliver(&mut self, time: Duration, arrived: &mut VecDeque<T>) {
        let count = self.0.iter().take_while(|item| item.0 <= time).count();
        arrived.extend(self.0.drain(..count).map(|item| item.1));
    }
}

/// The port of the worker that has its turn. All workers use the same one, so that the emulator's own bookkeeping falls
/// between their turns.
pub struct Plug<E> {
    pub stopwatch: Stopwatch,
    /// The worker's clock at the start of its turn, with what it has been charged since; and the stopwatch at that start.
    base: (Duration, Duration),
    /// Whether the worker makes MPI calls.
    has_peers: bool,
    /// What had arrived at the start of the turn.
    pub packets: VecDeque<Packet<E>>,
    pub messages: VecDeque<Vec<u8>>,
    /// What the worker has sent, each with the time and its thread or process.
    pub sent: Vec<(Duration, usize, Packet<E>)>,
    pub transmitted: Vec<(Duration, usize, Vec<u8>)>,
}

impl<E> Plug<E> {
    pub fn new() -> Self {
        Plug {
            stopwatch: Stopwatch::start(),
            base: Default::default(),
            has_peers: false,
            packets: VecDeque::new(),
            messages: VecDeque::new(),
            sent: Vec::new(),
            transmitted: Vec::new(),
        }
    }

    pub fn start_turn(&mut self, clock: Duration, has_peers: bool) {
        (self.has_peers, self.base) = (has_peers, (clock, self.stopwatch.elapsed()));
    }
}

impl<E> Port<E> for Plug<E> {
    fn now(&mut self) -> Duration {
        self.base.0 + (self.stopwatch.elapsed() - self.base.1)
    }

    fn send(&mut self, thread: usize, packet: Packet<E>) {
        self.base.0 += HANDOVER;
        let now = self.now();
        self.sent.push((now, thread, packet));
    }

    fn receive(&mut self) -> Option<Packet<E>> {
        self.packets.pop_front().inspect(|_| self.base.0 += HANDOVER)
    }

    fn transmit(&mut self, process: usize, message: Vec<u8>) {
        self.base.0 += mpi_call(message.len());
        let now = self.now();
        self.transmitted.push((now, process, message));
    }

    fn collect(&mut self, message: &mut Vec<u8>) -> bool {
        let Some(next) = self.messages.pop_front() else {
            self.base.0 += if self.has_peers { MPI_EMPTY_PROBE } else { Duration::ZERO };
            return false;
        };
        self.base.0 += mpi_call(next.len());
        *message = next;
        true
    }
}

#[test]
fn an_inbox_delivers_by_arrival_and_keeps_the_order_of_ties() {
    let (mut inbox, mut arrived) = (Inbox::default(), VecDeque::new());
    for (arrival, item) in [(5, 'c'), (9, 'e'), (2, 'a'), (5, 'd'), (2, 'b')] {
        inbox.post(Duration::from_secs(arrival), item);
    }
    inbox.deliver(Duration::from_secs(5), &mut arrived);
    assert_eq!((String::from_iter(arrived), inbox.next_arrival()), ("abcd".into(), Some(Duration::from_secs(9))));
}
