//! What holds files in a host: the disks of a server, or else a drive.
//!
//! It serves reads and writes in *turns*, one at a time, and shares its bandwidth fairly among them. The bytes of a turn
//! cross the network while the device works on them, so the slower of the two sets the pace. As in Lustre, it is the
//! server that starts them, and so no more are in the network than its disks and its ports have had time for.
//!
//! Metadata operations have a queue of their own, which is served in order.

use bytemuck::{Pod, Zeroable};
use network::{Network, duration};
use pdes_core::state::{Heap, HeapItem, Memory, Ptr};
use pdes_core::time::{self, SECOND, Time};
use traces::Programs;

use super::records::{Kind, ONLY, Record};
use super::{Host, HostState};
use crate::event::{Letter, Purpose};
use crate::storage_use::Totals;

/// A request is not cut into shorter turns than this.
const LEAST_TURN: u64 = 256 << 10;
/// A request has no further turn while the bytes of so many are in the network.
const MOST_CROSSING: u32 = 2;
/// The golden ratio's part of 2¹⁶. Its multiples spread evenly round a circle.
const GOLDEN: u16 = 40503;

/// What a device has done.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Work {
    written: u64,
    read: u64,
    /// With those bytes.
    busy: Time,
    metadata_operations: u64,
    metadata_busy: Time,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Device {
    work: Work,
    metadata_free_at: Time,
    /// The key of the last to have its turn, or 0 if the device has been idle since.
    served: u64,
    /// By the bytes that they would have had after their next turn, had they waited ever since it was idle.
    waiting: Heap<Task>,
    is_busy: u32,
    /// The port of the last turn. A server takes its ports in rotation.
    port: u32,
    padding: u32,
}

impl Record for Device {
    const KIND: Kind = Kind::Device;
}

/// A read or a write at its device.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Task {
    request: Letter,
    /// The bytes that have had no turn yet.
    left: u64,
    /// As it is filed.
    number: u32,
    position: u32,
    /// Its turns whose bytes are in the network.
    crossing: u32,
    /// Whether it waits for a turn, or has one.
    is_in_line: u32,
}

impl Record for Task {
    const KIND: Kind = Kind::Task;
}

impl HeapItem for Task {
    fn position(&mut self) -> &mut u32 {
        &mut self.position
    }
}

impl Task {
    fn next_turn(&self) -> u64 {
        self.request.argument.div_ceil(self.request.turns.into()).max(LEAST_TURN).min(self.left)
    }
}

impl HostState {
    /// `None` if its device was never used.
    pub(crate) fn work_of_device(&self, memory: &Memory) -> Option<Totals> {
        let Work { written, read, busy, metadata_operations, metadata_busy } =
            memory[self.find::<Device>(memory, ONLY)?].work;
        Some(Totals {
            devices: 1,
            written,
            read,
            metadata_operations,
            busy: busy.into(),
            peak_busy: busy,
            peak_metadata: metadata_busy,
        })
    }
}

impl<P: Programs, N: Network, const EXPLAINS: bool> Host<'_, P, N, EXPLAINS> {
    /// Those of the device that a letter is for.
    fn figures(&self, letter: &Letter) -> topologies::Device {
        let platform = &self.machine.platform;
        let figures = match self.machine.server_of(letter.to) {
            Some(_) => platform.storage.map(|storage| storage.device),
            None => platform.details()[self.state.kind as usize].drive.map(|drive| drive.device),
        };
        figures.expect("only a host that has a device is asked")
    }

    /// How long the device takes from `start` on for work of so many `seconds`, if a fault may slow it.
    fn time_for(&self, seconds: f64, start: Time) -> Time {
        let work = seconds * SECOND as f64;
        let speed = self.machine.platform.details()[self.state.kind as usize].speed.as_deref();
        duration(speed.map_or(work, |part| part.time_of_area(part.area(start) + work) - start as f64))
    }

    /// Answers a request `delay` from now, and then after the device's latency.
    fn answer(&mut self, request: Letter, delay: Time) {
        let latency = time::from_seconds(self.figures(&request).latency.unwrap_or(0.0));
        self.post(request.reply(Purpose::ANSWER), (delay.saturating_add(latency), 1), None);
    }

    pub(super) fn serve_metadata(&mut self, request: Letter) {
        let (now, at) = (self.cx.now(), self.record::<Device>(ONLY));
        let start = self.cx.arena[at].metadata_free_at.max(now);
        let taken = self.figures(&request).metadata_rate.map_or(0, |rate| self.time_for(1.0 / rate, start));
        let Device { work, metadata_free_at, .. } = &mut self.cx.arena[at];
        (work.metadata_operations, work.metadata_busy) =
            (work.metadata_operations + 1, work.metadata_busy.saturating_add(taken));
        *metadata_free_at = start.saturating_add(taken);
        self.answer(request, start.saturating_add(taken) - now);
    }

    /// Takes on a read or a write. An idle device first lets all those of this instant arrive.
    pub(super) fn admit(&mut self, request: Letter) {
        let device = self.record::<Device>(ONLY);
        if std::mem::replace(&mut self.cx.arena[device].is_busy, 1) == 0 {
            self.post(Letter::new(request.to, request.to, 0, Purpose::WAKE), (0, 1), None);
        }
        let number = self.file_away(Task { request, left: request.argument, ..Task::zeroed() });
        let task = self.filed::<Task>(number);
        self.cx.arena[task].number = number;
        self.line_up(task);
    }

    pub(super) fn wake_device(&mut self) {
        let device = self.record::<Device>(ONLY);
        self.cx.arena[device].is_busy = 0;
        self.keep_device_busy();
    }

    /// A turn has ended, at the device or in the network.
    pub(super) fn go_on_with_task(&mut self, letter: Letter) {
        let (device, task) = (self.record::<Device>(ONLY), self.filed::<Task>(letter.ticket));
        if letter.purpose == Purpose::TURN_OVER {
            (self.cx.arena[device].is_busy, self.cx.arena[task].is_in_line) = (0, 0);
        } else {
            self.cx.arena[task].crossing -= 1;
        }
        self.line_up(task);
        self.keep_device_busy();
    }

    /// Bytes that are added to a request's first place in the queue. In the order of arrival, all servers would serve the same
    /// few hosts at once, whose links would hold them up. So ranks stand round a circle, with neighbours far apart, and
    /// each server starts at a point of its own.
    fn stagger(&self, request: &Letter) -> u16 {
        let servers = self.machine.platform.network.servers().len() as u64;
        let start = self.machine.server_of(request.to).map_or(0, |server| (u64::from(server) << 16) / servers);
        (request.from as u16).wrapping_mul(GOLDEN).wrapping_add(start as u16)
    }

    /// Queues a task if it may have a turn, and answers it if it is through.
    fn line_up(&mut self, task_at: Ptr<Task>) {
        let at = self.record::<Device>(ONLY);
        let (mut device, task) = (self.cx.arena[at], self.cx.arena[task_at]);
        if task.is_in_line == 0 && task.left > 0 && task.crossing < MOST_CROSSING {
            let stagger = if task.left == task.request.argument { self.stagger(&task.request) } else { 0 };
            let key = device.served.saturating_add(task.next_turn()).saturating_add(stagger.into());
            self.cx.arena[task_at].is_in_line = 1;
            device.waiting.push(&mut self.cx.arena, key, task_at);
        } else if task.is_in_line == 0 && task.left == 0 && task.crossing == 0 {
            self.discard::<Task>(task.number);
            self.answer(task.request, 0);
        }
        self.cx.arena[at] = device;
    }

    fn keep_device_busy(&mut self) {
        let at = self.record::<Device>(ONLY);
        let mut device = self.cx.arena[at];
        if device.is_busy == 0 {
            device.served = device.waiting.first(&self.cx.arena).map_or(0, |first| first.0);
            if let Some(next) = device.waiting.pop_up_to(&mut self.cx.arena, u64::MAX) {
                self.start_turn(&mut device, next);
            }
        }
        self.cx.arena[at] = device;
    }

    fn start_turn(&mut self, device: &mut Device, at: Ptr<Task>) {
        let task @ Task { request, number, .. } = self.cx.arena[at];
        let (bytes, figures, is_write) = (task.next_turn(), self.figures(&request), request.purpose == Purpose::WRITE);
        let bandwidth = if is_write { figures.bandwidth } else { figures.reading() };
        let taken = self.time_for(bytes as f64 / bandwidth, self.cx.now());
        let moved = if is_write { &mut device.work.written } else { &mut device.work.read };
        *moved = moved.saturating_add(bytes);
        (device.is_busy, device.work.busy) = (1, device.work.busy.saturating_add(taken));
        let server = self.machine.server_of(request.to);
        self.cx.arena[at] =
            Task { left: task.left - bytes, crossing: task.crossing + u32::from(server.is_some()), ..task };
        let in_ports = server.map_or(0, |server| self.start_crossing(device, server, (task, bytes)));
        let over = Letter::new(request.to, request.to, number, Purpose::TURN_OVER);
        self.post(over, (taken.max(in_ports), 1), None);
    }

    /// Sends the `bytes` of a turn on their way. Gives how long the server's ports together take for them.
    fn start_crossing(&mut self, device: &mut Device, server: u32, (task, bytes): (Task, u64)) -> Time {
        let (network, Task { request: Letter { from: rank, purpose, .. }, number, .. }) =
            (&self.machine.platform.network, task);
        device.port = (device.port + 1) % u32::from(network.ports().count);
        let (port, company) = (self.machine.rank_of_server(server, device.port), device.waiting.len() + 1);
        if purpose == Purpose::WRITE {
            self.fetch(Letter { payload: bytes, ..Letter::new(rank, port, number, Purpose::CROSSED) }, company);
        } else {
            let letter = Letter { payload: bytes, ..Letter::new(port, rank, number, Purpose::DELIVERY) };
            self.post(letter, (0, company), None);
        }
        time::from_seconds(
            self.network.volume(&self.machine.for_network(), (rank, port, bytes)) / network.host_bandwidth(),
        )
    }
}
