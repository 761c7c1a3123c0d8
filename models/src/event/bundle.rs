//! An [`Event::Path`] and the event that it belongs to, in the room of one.
//!
//! A second event for each message would be most of what the accounts cost. The two travel apart only if a number is
//! too large for its field here: from 8 MiB, or 17 s of one part of a path on. A bundle also has room for ranks beyond
//! a million, or else for the link or for the sleep of an [`Event::Trail`]; a trail that has more travels apart.

use network::{LinkNumber, Token};
use pdes_core::time::Time;

use super::{Envelope, Event};
use crate::explain::{Chain, Path, Timetable, Trail};

/// Each of the three words holds a part of the path, and above it a small number.
const PATH_BITS: u32 = 44;
const SMALL_BITS: u32 = 64 - PATH_BITS;
/// In the last three bytes, in place of a message's size.
const IS_PLAN: u32 = 1 << 23;
/// Likewise, for a plan without a flight. The bits below hold a part of a time.
const IS_PAST: u32 = 3 << 22;

impl<N> Event<N> {
    /// This event and `path` in one that will arrive at `arrival`, if they fit.
    #[inline(always)]
    pub fn bundled(self, Path { latency, transfer, contention }: Path, arrival: Time) -> Option<Self> {
        let number = |token: Token| u64::from(bytemuck::cast::<Token, u32>(token));
        let mut ranks = None;
        let ([first, second, third], large, last) = match self {
            Event::Posted(Envelope { from, to, tag, token, bytes }) if bytes < IS_PLAN.into() => {
                ranks = ((from | to) >> SMALL_BITS != 0).then_some([from, to]);
                let [from, to] = if ranks.is_none() { [from.into(), to.into()] } else { [0; 2] };
                ([number(token), from, to], tag, bytes as u32)
            }
            Event::Plan { flight: Token::NOBODY, times: Timetable { ready, start, due } } => {
                let (late, alone) =
                    (arrival.checked_sub(due).filter(|late| late >> 22 >> SMALL_BITS == 0)?, due - start);
                let small = [late >> 22, alone % (1 << SMALL_BITS), alone >> SMALL_BITS];
                (small, (start - ready).try_into().ok()?, IS_PAST | (late as u32 % (1 << 22)))
            }
            Event::Plan { flight, times: Timetable { ready, start, due } } if start == arrival => {
                let (low, high) = ((due - start) % (1 << SMALL_BITS), (due - start) >> SMALL_BITS);
                ([number(flight), low, high], (start - ready).try_into().ok()?, IS_PLAN)
            }
            _ => return None,
        };
        let excess = (latency | transfer | contention) >> PATH_BITS | (first | second | third) >> SMALL_BITS;
        let words = [latency | first << PATH_BITS, transfer | second << PATH_BITS, contention | third << PATH_BITS];
        let [last @ .., _] = last.to_le_bytes();
        (excess == 0).then_some(match ranks {
            None => Event::Bundle(words, large, last),
            Some(ranks) => Event::BundleWithRanks(words, large, last, ranks),
        })
    }

    /// This bundle and `trail` in one, if they fit.
    #[inline(always)]
    pub fn with_trail(self, Trail { sleep, window, link, lead }: Trail) -> Option<Self> {
        let Event::Bundle(words, large, last) = self else { return None };
        match (sleep, window, link) {
            (0, 0, _) => Some(Event::BundleWithLink(words, large, last, [bytemuck::cast(link), lead.to_bits()])),
            (_, 0, LinkNumber::NONE) => Some(Event::BundleWithSleep(words, large, last, bytemuck::cast(sleep))),
            _ => None,
        }
    }

    /// The event and the chain in a bundle that arrives `now`; any other event as it is.
    #[inline(always)]
    pub fn unbundled(self, now: Time) -> (Self, Option<Chain>) {
        let empty = Trail::default();
        let (words, large, [low, middle, high], trail) = match self {
            Event::Bundle(words, large, last) | Event::BundleWithRanks(words, large, last, _) => {
                (words, large, last, empty)
            }
            Event::BundleWithLink(words, large, last, [link, lead]) => {
                (words, large, last, Trail { link: bytemuck::cast(link), lead: f32::from_bits(lead), ..empty })
            }
            Event::BundleWithSleep(words, large, last, sleep) => {
                (words, large, last, Trail { sleep: bytemuck::cast(sleep), ..empty })
            }
            _ => return (self, None),
        };
        let (part, small) = (|index: usize| words[index] % (1 << PATH_BITS), |index: usize| words[index] >> PATH_BITS);
        let (token, last) = (bytemuck::cast(small(0) as u32), u32::from_le_bytes([low, middle, high, 0]));
        let event = if last >= IS_PAST {
            let due = now.wrapping_sub(small(0) << 22 | u64::from(last - IS_PAST));
            let start = due.wrapping_sub(small(1) | small(2) << SMALL_BITS);
            Event::Plan {
                flight: Token::NOBODY,
                times: Timetable { ready: start.wrapping_sub(large.into()), start, due },
            }
        } else if last == IS_PLAN {
            let (ready, due) = (now.saturating_sub(large.into()), now + (small(1) | small(2) << SMALL_BITS));
            Event::Plan { flight: token, times: Timetable { ready, start: now, due } }
        } else {
            let [from, to] = match self {
                Event::BundleWithRanks(.., ranks) => ranks,
                _ => [small(1) as u32, small(2) as u32],
            };
            Event::Posted(Envelope { from, to, tag: large, token, bytes: last.into() })
        };
        (event, Some(Chain { path: Path { latency: part(0), transfer: part(1), contention: part(2) }, trail }))
    }
}

#[test]
fn what_is_bundled_comes_back_whole_and_what_is_too_large_travels_apart() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut bundled = [0; 3];
    for round in 0..60_000 {
        // Up to a bit or two more than the fields hold.
        let mut number = |bits: u32| random.u64(..1 << bits) >> random.u32(..8);
        let path = Path { latency: number(45), transfer: number(45), contention: number(45) };
        let (ready, kind) = (number(60), round % 3);
        let (start, token) = (ready + number(33), bytemuck::cast(1 + number(21) as u32));
        let (due, late) = (start + number(41), number(43));
        let arrival = if kind == 1 { due + late } else { start };
        let (from, to, tag) = (number(21) as u32, number(21) as u32, number(32) as u32);
        let event: Event<()> = match kind {
            0 => Event::Plan { flight: token, times: Timetable { ready, start, due } },
            1 => Event::Plan { flight: Token::NOBODY, times: Timetable { ready, start, due } },
            _ => Event::Posted(Envelope { from, to, tag, token, bytes: number(24) }),
        };
        if let Some(bundle) = event.bundled(path, arrival) {
            let (empty, link) = (Trail::default(), bytemuck::cast(from + 1));
            assert_eq!(bundle.unbundled(arrival), (event, Some(Chain { path, trail: empty })));
            for trail in [Trail { link, lead: start as f32, ..empty }, Trail { sleep: start + 1, ..empty }] {
                let has_room = kind < 2 || (from | to) >> SMALL_BITS == 0;
                let found = bundle.with_trail(trail).map(|bundle| bundle.unbundled(arrival));
                assert_eq!(found, has_room.then_some((event, Some(Chain { path, trail }))));
                assert_eq!(bundle.with_trail(Trail { window: 1, ..trail }), None);
                assert_eq!(bundle.with_trail(Trail { sleep: 1, link, ..trail }), None);
            }
            bundled[kind] += 1;
        }
    }
    assert!(bundled.iter().all(|count| (100..19_000).contains(count)), "{bundled:?}");
}
