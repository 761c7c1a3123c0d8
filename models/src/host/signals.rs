//! The parts of a collective that take time and carry no bytes: pauses, and signals between its members.

use network::{Network, Token};
use pdes_core::Fault;
use pdes_core::time::Time;
use traces::Programs;

use super::Host;
use super::flights::Course;
use super::ledger::Ended;
use super::log::Ends;
use super::rank::{Activity, Rank};
use crate::event::{Event, Letter, Purpose};
use crate::explain::{Chain, Timetable};

/// A letter's `turns` say how much of its time counts as transfer, in so many parts.
const PARTS: f64 = u16::MAX as f64;

impl<P: Programs, N: Network, const EXPLAINS: bool> Host<'_, P, N, EXPLAINS> {
    /// Tells `token` when a `latency` and a time of `streaming` have passed from `clock`.
    #[inline(never)]
    pub(super) fn pause(&mut self, rank: &mut Rank, clock: Time, [latency, streaming]: [Time; 2], token: Token) {
        let argument = latency.saturating_add(streaming);
        let turns = (streaming as f64 / argument as f64 * PARTS).round() as u16;
        self.send_signal(
            rank,
            clock,
            Letter { turns, argument, ..Letter::new(rank.id, rank.id, token.0, Purpose::PAUSE) },
        );
    }

    /// Signals the rank `to`, which learns of it after `delay`, or as soon as the network lets it.
    #[inline(never)]
    pub(super) fn signal(&mut self, rank: &mut Rank, clock: Time, (to, tag, ticket): (u32, u32, u16), delay: Time) {
        let is_here = self.machine.lp_of_rank(to) == self.cx.lp();
        let argument = if is_here { delay } else { delay.max(self.network.lookahead(&self.machine.for_network())) };
        self.send_signal(
            rank,
            clock,
            Letter { turns: ticket, argument, ..Letter::new(rank.id, to, tag, Purpose::SIGNAL) },
        );
    }

    fn send_signal(&mut self, rank: &mut Rank, clock: Time, letter: Letter) {
        let (lp, delay) = (self.machine.lp_of_rank(letter.to), (clock - self.cx.now()).saturating_add(letter.argument));
        if EXPLAINS {
            let chain = self.chain_at(rank, clock);
            self.send_with_chain(lp, delay, Event::Letter(letter), chain);
        } else {
            self.cx.send(lp, delay, Event::Letter(letter));
        }
    }

    /// A signal and the wait for it meet here. The first to come leaves its token, and the second gets it. No collective
    /// has both signals and transfers that are posted ahead, so their keys cannot clash.
    #[inline(never)]
    pub(super) fn meet_signal(&mut self, (rank, tag, ticket): (u32, u32, u16), token: Token) -> Option<Token> {
        let (early, arena, key) = (&mut self.state.early, &mut self.cx.arena, [rank, ticket.into(), tag]);
        early.remove(arena, key).or_else(|| early.insert(arena, key, token))
    }

    /// A pause is over or a signal has come, at the end of `chain`.
    pub(super) fn take_signal(&mut self, letter: Letter, chain: Chain) -> Result<(), Fault> {
        let (Letter { to, ticket, turns, argument, .. }, now) = (letter, self.cx.now());
        let (token, streaming) = match letter.purpose {
            Purpose::PAUSE => {
                (Some(Token(ticket)), ((argument as f64 * f64::from(turns) / PARTS) as Time).min(argument))
            }
            _ => (self.meet_signal((to, ticket, turns), Token::NOBODY), 0),
        };
        let times = Timetable { ready: now - argument, start: now - streaming, due: now };
        self.scratch.notes.ends = Ends::of(letter.from, to);
        self.scratch.notes.ended = Ended::Message(Course { chain, times });
        token.map_or(Ok(()), |token| self.visit(to, Activity::WAITING, |host, rank| host.complete(rank, token, 0)))
    }
}
