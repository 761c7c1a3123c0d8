//! The ports of real workers: a queue for each inside a process, and [`Processes`] for the first.

use std::time::{Duration, Instant};

use crossbeam_deque::Injector;

use super::post::{Packet, Port};
use crate::Processes;

/// The packets under way inside a process, by receiver.
pub struct Mailboxes<E>(Vec<Injector<Packet<E>>>);

impl<E> Mailboxes<E> {
    pub fn new(threads: usize) -> Self {
        Mailboxes((0..threads).map(|_| Injector::new()).collect())
    }

    /// Only the first worker's port has the `processes`.
    pub fn port<'a>(&'a self, thread: usize, processes: Option<&'a dyn Processes>) -> ThreadPort<'a, E> {
        ThreadPort { mailboxes: self, thread, processes, started: Instant::now() }
    }

    /// What has not been read, by receiver.
    pub fn into_mail(self) -> Vec<Vec<Packet<E>>> {
        self.0.iter().map(|inbox| std::iter::from_fn(|| take(inbox)).collect()).collect()
    }
}

fn take<T>(queue: &Injector<T>) -> Option<T> {
    std::iter::repeat_with(|| queue.steal()).find(|taken| !taken.is_retry())?.success()
}

pub struct ThreadPort<'a, E> {
    mailboxes: &'a Mailboxes<E>,
    thread: usize,
    processes: Option<&'a dyn Processes>,
    started: Instant,
}

impl<E> Port<E> for ThreadPort<'_, E> {
    fn now(&mut self) -> Duration {
        self.started.elapsed()
    }

    fn send(&mut self, thread: usize, packet: Packet<E>) {
        self.mailboxes.0[thread].push(packet);
    }

    fn receive(&mut self) -> Option<Packet<E>> {
        take(&self.mailboxes.0[self.thread])
    }

    fn transmit(&mut self, process: usize, message: Vec<u8>) {
        self.processes.expect("only the first worker transmits").send(process, message);
    }

    fn collect(&mut self, message: &mut Vec<u8>) -> bool {
        self.processes.is_some_and(|processes| processes.receive(message))
    }
}
