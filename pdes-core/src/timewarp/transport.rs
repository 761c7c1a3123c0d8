//! Packets between real workers: a queue for each inside a process, and one gateway thread between processes.

use std::ops::Range;

use crossbeam_deque::Injector;
use serde::{Serialize, de::DeserializeOwned};

use super::post::{Packet, Port};
use crate::Processes;
use crate::layout::Assignment;

/// The packets under way inside a process.
pub struct Mailboxes<E> {
    workers: Range<usize>,
    inboxes: Vec<Injector<Packet<E>>>,
    /// Packets for other processes, already encoded by their senders, with the worker that each is for.
    outgoing: Injector<(usize, Vec<u8>)>,
}

impl<E> Mailboxes<E> {
    pub fn new(workers: Range<usize>) -> Self {
        Mailboxes { inboxes: workers.clone().map(|_| Injector::new()).collect(), workers, outgoing: Injector::new() }
    }

    /// The port of the process's worker number `thread`.
    pub fn port(&self, thread: usize) -> ThreadPort<'_, E> {
        ThreadPort { mailboxes: self, thread }
    }
}

fn take<T>(queue: &Injector<T>) -> Option<T> {
    std::iter::repeat_with(|| queue.steal()).find(|taken| !taken.is_retry())?.success()
}

pub struct ThreadPort<'a, E> {
    mailboxes: &'a Mailboxes<E>,
    thread: usize,
}

impl<E: Serialize> Port<E> for ThreadPort<'_, E> {
    fn send(&mut self, worker: usize, packet: Packet<E>) {
        let Mailboxes { workers, inboxes, outgoing } = self.mailboxes;
        if workers.contains(&worker) {
            return inboxes[worker - workers.start].push(packet);
        }
        let room = if let Packet::Entries(_, entries) = &packet { size_of_val(&entries[..]) } else { 0 };
        let bytes = postcard::to_extend(&(worker, packet), Vec::with_capacity(room + 64));
        outgoing.push((worker, bytes.expect("an event must be serialisable")));
    }

    fn receive(&mut self) -> Option<Packet<E>> {
        take(&self.mailboxes.inboxes[self.thread])
    }
}

/// The port of a process's first worker, which also carries its siblings' packets to and from other processes.
pub struct Gateway<'a, E> {
    port: ThreadPort<'a, E>,
    assignment: &'a Assignment,
    processes: &'a dyn Processes,
    buffer: Vec<u8>,
}

impl<'a, E> Gateway<'a, E> {
    pub fn new(mailboxes: &'a Mailboxes<E>, assignment: &'a Assignment, processes: &'a dyn Processes) -> Self {
        Gateway { port: mailboxes.port(0), assignment, processes, buffer: Vec::new() }
    }

    fn ship(&mut self) {
        while let Some((worker, bytes)) = take(&self.port.mailboxes.outgoing) {
            self.processes.send(self.assignment.process_of(worker), bytes);
        }
    }
}

impl<E: Serialize + DeserializeOwned> Port<E> for Gateway<'_, E> {
    fn send(&mut self, worker: usize, packet: Packet<E>) {
        self.port.send(worker, packet);
        self.ship();
    }

    fn receive(&mut self) -> Option<Packet<E>> {
        self.port.receive()
    }

    fn poll(&mut self) {
        self.ship();
        while self.processes.receive(&mut self.buffer) {
            let (worker, packet) = postcard::from_bytes(&self.buffer).expect("all processes run one program");
            self.port.send(worker, packet);
        }
    }
}
