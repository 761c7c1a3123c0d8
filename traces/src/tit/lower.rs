//! Turns one rank's actions into its program.

use std::ops::Range;

use super::action::{self, ANY_TAG, Action, Key, Message, Peer, Size, Stop};
use super::collective::{Buffers, Caller};
use super::requests::{COMPLETES, COMPLETES_ONE, NONE, POOLED, Requests, Step};
use super::script::Script;
use super::unnamed::Unnamed;
use super::{datatype, pool, steps};
use crate::error::{Cause, cause};
use crate::program::{Program, Writer};
use crate::spill::{self, Tape};
use crate::{Op, Options, Pattern, Request, SendMode};

/// What lowering needs to know of the whole trace.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub ranks: u32,
    pub options: &'a Options,
    pub unnamed: &'a Unnamed,
}

/// The buffers of one thread.
#[derive(Default)]
pub(super) struct Lowering {
    requests: Requests,
    writer: Writer,
    collective: Buffers,
}

/// The error is the first line at fault, and its cause.
type Lowered<T> = Result<T, (u64, Cause)>;

/// Is called with each action that cannot be lowered, its line and the cause.
type Report<'a> = &'a mut dyn FnMut(Action, u64, Cause);

/// The steps and keys of this many posts, waits and tests fit in a core's cache.
const STRETCH_STEPS: usize = 16 << 10;
const WHOLE: &str = "a stretch that is the whole script has all its requests";

impl Lowering {
    pub fn program(&mut self, script: &Script, context: Context) -> Lowered<Program> {
        match self.in_stretches(script, context, STRETCH_STEPS, None)? {
            Some(program) => Ok(program),
            None => Ok(self.in_stretches(script, context, usize::MAX, None)?.expect(WHOLE)),
        }
    }

    /// The program without the actions at fault, each of which is reported. It is not fit to be replayed.
    pub fn program_despite_faults(&mut self, script: &Script, context: Context, report: Report) -> Lowered<Program> {
        Ok(self.in_stretches(script, context, usize::MAX, Some(report))?.expect(WHOLE))
    }

    /// Forgets all steps and keys after each stretch of `enough` steps or more, so that memory does not grow
    /// with them. `None` if a request turns out to reach from one stretch into another.
    fn in_stretches(
        &mut self,
        script: &Script,
        context: Context,
        enough: usize,
        mut report: Option<Report>,
    ) -> Lowered<Option<Program>> {
        let (summary, Context { ranks, options, unnamed }) = (&script.summary, context);
        self.writer.start(summary.first_line);
        let mut emitter = Emitter {
            writer: &mut self.writer,
            requests: &mut self.requests,
            next_step: 0,
            caller: Caller { rank: summary.rank, ranks, default_type_bytes: 1, options },
            unnamed,
            line: 0,
            flops: 0.0,
            flops_line: 0,
            slots: 0,
            free_slots: Vec::new(),
            pooled: 0,
            pooled_nulls: 0,
        };
        let (mut start, mut first_line) = (0, summary.first_line);
        while start < script.code.len() {
            let requests = &mut *emitter.requests;
            let end = steps::list(requests, (&script.code, start), summary.rank, options.dialect(), unnamed, enough);
            if requests.steps.len() >= NONE as usize {
                return Err((summary.last_line, cause!("a rank may post, wait and test {NONE} times at most")));
            }
            if (start > 0 && !requests.needs_nothing_earlier()) || (end.is_some() && !requests.leaves_nothing_pending())
            {
                return Ok(None);
            }
            pool::settle(&mut requests.steps);

            let (end, lines) = end.unwrap_or((script.code.len(), 0));
            emitter.next_step = 0;
            let (mut at, mut line) = (start, first_line);
            while let Err(stop) = action::read(
                (&script.code, at..end),
                line,
                #[inline(always)]
                |action, line| {
                    emitter.line = line;
                    emitter.action(action, &mut self.collective)
                },
            ) {
                let Some(report) = &mut report else { return Err((stop.line, stop.error)) };
                (at, line) = emitter.pass_over((&script.code, stop.offset..end), stop, report);
            }
            spill::check().map_err(|cause| (emitter.line, cause))?;
            (start, first_line) = (end, first_line + lines);
        }
        emitter.flush_compute();
        let slots = emitter.slots;
        Ok(Some(self.writer.finish(summary.file, slots)))
    }
}

/// Writes the operations of one rank, line by line.
struct Emitter<'a> {
    writer: &'a mut Writer,
    /// Once a post has been written, the value of its step is its slot, or [`NONE`] if its peer is null.
    requests: &'a mut Requests,
    next_step: usize,
    caller: Caller<'a>,
    unnamed: &'a Unnamed,
    line: u64,
    /// The computes since the last operation, and the line of the first.
    flops: f64,
    flops_line: u64,
    slots: u32,
    free_slots: Vec<u32>,
    /// The size of the pool, and the null requests that would be in it if they were operations.
    pooled: u64,
    pooled_nulls: u64,
}

impl Emitter<'_> {
    #[inline(always)]
    fn action(&mut self, action: Action, buffers: &mut Buffers) -> Result<(), Cause> {
        match action {
            Action::Init { default_type_bytes } => self.caller.default_type_bytes = default_type_bytes.into(),
            Action::Finalize | Action::Sleep(0.0) => {}
            Action::Compute(flops) => self.compute(flops)?,
            Action::Sleep(seconds) => self.emit(Op::Sleep(seconds)),
            Action::Send { message, mode, blocking } => match message.peer {
                Peer::NULL => self.null_request(blocking),
                _ => {
                    let request = self.request(blocking);
                    self.send(message, mode, request)?;
                }
            },
            Action::Recv { message, blocking } => {
                match self.unnamed.resolve(message.peer, self.caller.rank, message.tag)? {
                    Peer::NULL => self.null_request(blocking),
                    peer => {
                        let (pattern, capacity) = self.receive(Message { peer, ..message })?;
                        if blocking && message.size == Size::Unknown {
                            self.emit(Op::Probe(pattern));
                        }
                        let request = self.request(blocking);
                        self.emit(Op::Recv { pattern, capacity, request });
                    }
                }
            }
            Action::SendRecv { send, recv } => self.send_recv(send, recv)?,
            Action::Wait(key) => match self.claimed("wait", key)?.1.value {
                NONE => {}
                slot => self.wait(slot),
            },
            Action::Test(key) => self.test(key)?,
            Action::WaitAll(_) => {
                self.step();
                self.wait_all();
            }
            Action::WaitAny => {
                self.step();
                self.wait_any();
            }
            Action::TestAll | Action::TestAny => self.poll_pool(),
            Action::Collective { kind, blocking, arguments } => {
                let collective = buffers.interpret(kind, arguments, self.caller)?;
                let request = self.request(blocking);
                self.emit(Op::Collective(collective, request));
            }
        }
        Ok(())
    }

    /// Reports the action at `stop`, with which `code` starts, and returns the offset and the line of the next.
    #[cold]
    fn pass_over(&mut self, code: (&Tape, Range<u64>), stop: Stop<Cause>, report: Report) -> (u64, u64) {
        let (end, mut cause) = (code.1.end, Some(stop.error));
        let next = action::read::<()>(code, stop.line, |action, line| {
            report(action, line, cause.take().ok_or(())?);
            match action {
                // These actions fail before they consume their step. Each becomes a null request, so that its wait is no error.
                Action::Recv { blocking, .. } | Action::Collective { blocking, .. } => self.null_request(blocking),
                Action::Compute(_) => self.flops = 0.0,
                _ => {}
            }
            Ok(())
        });
        next.err().map_or((end, 0), |next| (next.offset, next.line))
    }

    #[inline(always)]
    fn emit(&mut self, op: Op) {
        self.flush_compute();
        self.writer.push(op, self.line);
    }

    #[inline(always)]
    fn compute(&mut self, flops: f64) -> Result<(), Cause> {
        if self.flops == 0.0 {
            self.flops_line = self.line;
        }
        self.flops += flops;
        match self.flops.is_finite() {
            true => Ok(()),
            false => Err("the flops of this compute and of those before it overflow".into()),
        }
    }

    #[inline(always)]
    fn flush_compute(&mut self) {
        if self.flops > 0.0 {
            self.writer.push(Op::Compute(std::mem::take(&mut self.flops)), self.flops_line);
        }
    }

    #[inline(always)]
    fn send(&mut self, message: Message, mode: SendMode, request: Request) -> Result<(), Cause> {
        let (to, bytes) = (self.checked(message.peer.0)?, self.bytes(message.size)?);
        self.emit(Op::Send { to, tag: message.tag, bytes, mode, request });
        Ok(())
    }

    /// The pattern and the capacity of a receive.
    #[inline(always)]
    fn receive(&self, message: Message) -> Result<(Pattern, u64), Cause> {
        let from = message.peer.rank().map(|rank| self.checked(rank)).transpose()?;
        let tag = (message.tag != ANY_TAG).then_some(message.tag);
        Ok((Pattern { from, tag }, self.bytes(message.size)?))
    }

    fn send_recv(&mut self, send: Message, recv: Message) -> Result<(), Cause> {
        if [send.peer, recv.peer] == [Peer(self.caller.rank); 2] {
            return Ok(());
        }
        let slot = (send.peer != Peer::NULL).then(|| self.take_slot());
        if let Some(slot) = slot {
            self.send(send, SendMode::Standard, Request::Slot(slot))?;
        }
        if recv.peer != Peer::NULL {
            let (pattern, capacity) = self.receive(recv)?;
            self.emit(Op::Recv { pattern, capacity, request: Request::Blocking });
        }
        if let Some(slot) = slot {
            self.wait(slot);
        }
        Ok(())
    }

    #[inline(always)]
    fn checked(&self, peer: u32) -> Result<u32, Cause> {
        match self.caller.ranks {
            ranks if peer < ranks => Ok(peer),
            ranks => Err(cause!("peer {peer} is not a rank of the trace, which has ranks 0 to {}", ranks - 1)),
        }
    }

    #[inline(always)]
    fn bytes(&self, size: Size) -> Result<u64, Cause> {
        match size {
            Size::Bytes(bytes) => Ok(bytes),
            Size::Elements(count) => datatype::bytes(count, self.caller.default_type_bytes),
            Size::Unknown => Ok(u64::MAX),
        }
    }

    #[inline]
    fn step(&mut self) -> &mut Step {
        self.next_step += 1;
        &mut self.requests.steps[self.next_step - 1]
    }

    #[inline]
    fn take_slot(&mut self) -> u32 {
        self.free_slots.pop().unwrap_or_else(|| {
            self.slots += 1;
            self.slots - 1
        })
    }

    #[inline(always)]
    fn request(&mut self, blocking: bool) -> Request {
        if blocking {
            return Request::Blocking;
        }
        let slot = if self.requests.steps[self.next_step].has(POOLED) { None } else { Some(self.take_slot()) };
        self.step().value = slot.unwrap_or(0);
        self.pooled += u64::from(slot.is_none());
        slot.map_or(Request::Pooled, Request::Slot)
    }

    fn null_request(&mut self, blocking: bool) {
        if !blocking {
            let post = self.step();
            post.value = NONE;
            self.pooled_nulls += u64::from(post.has(POOLED));
        }
    }

    /// The step of a wait or a test, and that of its post.
    #[inline(always)]
    fn claimed(&mut self, verb: &str, key: Key) -> Result<(Step, Step), Cause> {
        let step = *self.step();
        match self.requests.steps.get(step.value as usize) {
            Some(&post) => Ok((step, post)),
            None => Err(cause!("this {verb} matches no request: rank {} has none pending {key}", self.caller.rank)),
        }
    }

    #[inline(always)]
    fn wait(&mut self, slot: u32) {
        self.emit(Op::Wait(slot));
        self.free_slots.push(slot);
    }

    fn test(&mut self, key: Key) -> Result<(), Cause> {
        let (test, post) = self.claimed("test", key)?;
        match post.value {
            NONE => {}
            _ if post.has(POOLED) => self.emit(Op::TestAll),
            slot => {
                self.emit(Op::Test(slot));
                if test.has(COMPLETES) {
                    self.wait(slot);
                }
            }
        }
        Ok(())
    }

    fn wait_all(&mut self) {
        if self.pooled > 0 {
            self.emit(Op::WaitAll);
        }
        (self.pooled, self.pooled_nulls) = (0, 0);
    }

    fn wait_any(&mut self) {
        // A null request is complete from the start, so it is found first.
        if self.pooled_nulls > 0 {
            self.pooled_nulls -= 1;
        } else if self.pooled > 0 {
            self.pooled -= 1;
            self.emit(Op::WaitAny);
        }
    }

    fn poll_pool(&mut self) {
        let poll = *self.step();
        if self.pooled > 0 {
            self.emit(Op::TestAll);
        }
        if poll.has(COMPLETES) {
            self.wait_all();
        } else if poll.has(COMPLETES_ONE) {
            self.wait_any();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::Dialect;
    use crate::tit::files::Files;
    use crate::tit::scan::Scan;

    #[test]
    fn stretches_give_the_program_of_the_whole() {
        let actions = "irecv 0 1 8,irecv 0 1 8,isend 0 2 8,isend -666 2 8,wait 0 0 1,wait 0 0 1,wait 0 0 2,test 0 0 1,\
                       waitall,waitall 1,waitall 2,waitAny,testall,testany,compute 1,comm_dup";
        let actions: Vec<_> = actions.split(',').collect();
        let (mut random, mut lowering) = (fastrand::Rng::with_seed(4), Lowering::default());
        let (files, unnamed) = (Files::named(Path::new("t")), Unnamed::default());
        let (mut compared, mut reaching) = (0, 0);
        for _ in 0..40_000 {
            let lines = (0..random.usize(1..20)).map(|_| format!("0 {}\n", actions[random.usize(..actions.len())]));
            let text: String = lines.collect();
            let script = &Scan::of_text(&files, &text, &Options::default()).unwrap().scripts[0];
            let dialect = random.choice([Dialect::Tagged, Dialect::Tagged, Dialect::Untagged, Dialect::Msg]);
            let context = Context { ranks: 1, options: &Options { dialect, ..Options::default() }, unnamed: &unnamed };
            match lowering.in_stretches(script, context, random.usize(1..4), None) {
                Ok(None) => reaching += 1,
                stretched => {
                    let whole = lowering.in_stretches(script, context, usize::MAX, None);
                    assert_eq!(format!("{stretched:?}"), format!("{whole:?}"), "{dialect:?}\n{text}");
                    compared += u32::from(whole.is_ok());
                }
            }
        }
        assert!(compared > 5_000 && reaching > 500, "{compared}, {reaching}");
    }
}
