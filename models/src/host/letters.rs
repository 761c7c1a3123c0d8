//! How [`Letter`]s travel. One without a payload takes the latency of its route, as an envelope does. One with a payload
//! goes as an eager message, whatever its size.

use network::{FlowId, Network, Stint, Token};
use pdes_core::Fault;
use pdes_core::time::Time;
use traces::Programs;

use super::Host;
use super::details::Details;
use super::flights::Course;
use super::protocol::Start;
use super::records::{Kind, Record};
use crate::event::{Envelope, Event, Letter, Purpose, Waiter};
use crate::explain::{Chain, Timetable};

/// It is kept while its payload is under way.
impl Record for Letter {
    const KIND: Kind = Kind::Letter;
}

fn envelope_of(&Letter { from, to, payload, .. }: &Letter) -> Envelope {
    Envelope { from, to, tag: 0, token: Token::NOBODY, bytes: payload }
}

impl<P: Programs, N: Network, const EXPLAINS: bool> Host<'_, P, N, EXPLAINS> {
    pub(super) fn latency(&mut self, from: u32, to: u32) -> Time {
        self.network.latency(&self.machine.for_network(), &mut self.scratch.network, from, to)
    }

    /// Sends a letter `delay` from now. `company` is that of its payload, as in [`network::Message`]. A letter between two
    /// ranks has the chain that leads to it, and its payload counts as a message. One that is about a file has none.
    pub(super) fn post(&mut self, letter: Letter, (delay, company): (Time, u32), chain: Option<Chain>) {
        let Letter { from, to, payload, .. } = letter;
        let transit = match payload {
            // A rank reaches the drive of its host at once.
            0 if from == to && chain.is_none() => 0,
            0 => self.latency(from, to),
            _ => {
                let (machine, scratch) = (&self.machine.for_network(), &mut self.scratch.network);
                self.network.send_ahead(machine, scratch, self.cx, (from, to, payload), (delay, company));
                self.handshake(from, to)
            }
        };
        if payload > 0 && chain.is_some() {
            (self.state.messages, self.state.bytes) =
                (self.state.messages + 1, self.state.bytes.saturating_add(payload));
            if let Some(details) = self.details().filter(|_| EXPLAINS) {
                Details::count_message(details, &mut self.cx.arena, self.machine, &envelope_of(&letter));
            }
        }
        let (lp, delay) = (self.machine.lp_of_rank(to), delay.saturating_add(transit));
        match chain {
            Some(chain) if EXPLAINS => self.send_with_chain(lp, delay, Event::Letter(letter), chain),
            _ => self.cx.send(lp, delay, Event::Letter(letter)),
        }
    }

    /// Has the payload of a letter to this host sent, as if its sender had been asked for that now.
    pub(super) fn fetch(&mut self, letter: Letter, company: u32) {
        let (asking, start) =
            (self.latency(letter.to, letter.from), Start::AfterReceive(Chain::default(), self.cx.now()));
        self.expect_payload(letter, (asking, company), start);
    }

    fn expect_payload(&mut self, letter: Letter, timing: (Time, u32), start: Start) {
        let flow = FlowId { to: letter.to, serial: FlowId::REQUESTED | self.file_away(letter) };
        self.carry(&envelope_of(&letter), (flow, Token::NOBODY), timing, start);
    }

    #[inline(never)]
    pub(super) fn open_letter(&mut self, letter: Letter) -> Result<(), Fault> {
        let (now, chain) = (self.cx.now(), self.scratch.notes.take_chain(None));
        if letter.payload > 0 {
            self.expect_payload(letter, (0, 1), Start::Eager(chain));
            return Ok(());
        } else if matches!(letter.purpose, Purpose::PAUSE | Purpose::SIGNAL) {
            return self.take_signal(letter, chain);
        }
        let ready = if EXPLAINS { now.saturating_sub(self.latency(letter.from, letter.to)) } else { now };
        self.act_on(letter, Course { chain, times: Timetable { ready, start: now, due: now } })
    }

    /// The payload of a letter has arrived. With accounts, `flight` is its number there.
    #[inline(never)]
    pub(super) fn end_payload(&mut self, flight: Token, stint: Stint) -> Result<(), Fault> {
        let letter: Letter = self.discard(stint.flow.serial & Waiter::NUMBER_MASK);
        let mut course = None;
        if EXPLAINS && matches!(letter.purpose, Purpose::DELIVERY | Purpose::CROSSED) {
            let flight = self.state.flights.close(&mut self.cx.arena, flight);
            self.count_traffic(&flight, stint);
        } else if EXPLAINS {
            self.note_done(flight, stint);
            course = self.chain_through_ended().1;
        }
        self.act_on(letter, course.unwrap_or_default())
    }

    /// `course` is how the letter has come, if it is between two ranks and accounts are kept.
    fn act_on(&mut self, letter: Letter, course: Course) -> Result<(), Fault> {
        let chain = if EXPLAINS { course.chain_to(self.cx.now()) } else { Chain::default() };
        match letter.purpose {
            Purpose::ANSWER | Purpose::HANDOVER => return self.take_answer(letter, course),
            Purpose::ACCESS => {
                self.post(Letter { payload: letter.argument, ..letter.reply(Purpose::ANSWER) }, (0, 1), Some(chain))
            }
            Purpose::LOCK_SHARED | Purpose::LOCK_EXCLUSIVE => self.lock(letter, chain),
            Purpose::UNLOCK => return self.unlock(letter, chain),
            Purpose::METADATA => self.serve_metadata(letter),
            Purpose::READ | Purpose::WRITE => self.admit(letter),
            Purpose::WAKE => self.wake_device(),
            Purpose::DELIVERY => self.post(letter.reply(Purpose::CROSSED), (0, 1), None),
            Purpose::TURN_OVER | Purpose::CROSSED => self.go_on_with_task(letter),
            _ => unreachable!("a letter of no known purpose"),
        }
        Ok(())
    }
}
