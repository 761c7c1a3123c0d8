//! The indexed matcher against MPI's rules applied to two plain lists.

use bytemuck::Zeroable;
use network::Token;
use pdes_core::state::Arena;
use traces::{CollectiveKind, Pattern};

use super::matching::{Inbox, Matcher, Receive, collective_tag, is_collective};
use crate::event::Envelope;

fn accepts(pattern: Pattern, message: &Envelope) -> bool {
    pattern.from.is_none_or(|from| from == message.from)
        && pattern.tag.map_or(!is_collective(message.tag), |tag| tag == message.tag)
}

#[test]
fn each_side_takes_the_oldest_that_fits() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut arena, mut matcher, mut inbox) = (Arena::default(), Matcher::zeroed(), Inbox::zeroed());
        let (mut messages, mut receives) = (Vec::<Envelope>::new(), Vec::<(Pattern, u64)>::new());
        let (sending, wildcards_from) = (random.u8(30..70), random.u64(..100));
        for number in 0..300 {
            let (from, tag) = (random.u32(..4), [0, 1, 2, collective_tag(0, CollectiveKind::Bcast)][random.usize(..4)]);
            if random.u8(..100) < sending {
                let message = Envelope { from, to: 9, tag, token: Token::NOBODY, bytes: number };
                let expected = receives.iter().position(|receive| accepts(receive.0, &message));
                let found = matcher.take_receive(&mut arena, &mut inbox, &message).map(|receive| receive.cursor);
                assert_eq!(found, expected.map(|index| receives.remove(index).1), "seed {seed}");
                if found.is_none() {
                    matcher.keep_message(&mut arena, &mut inbox, message, 0);
                    messages.push(message);
                }
            } else {
                let mut stated =
                    |value| (number < wildcards_from || is_collective(tag) || random.bool()).then_some(value);
                let pattern = Pattern { from: stated(from), tag: stated(tag) };
                let expected = messages.iter().position(|message| accepts(pattern, message));
                assert_eq!(matcher.has_message(&mut arena, &mut inbox, 9, pattern), expected.is_some(), "seed {seed}");
                let found = matcher.take_message(&mut arena, &mut inbox, 9, pattern).map(|arrival| arrival.envelope);
                assert_eq!(found, expected.map(|index| messages.remove(index)), "seed {seed}");
                if found.is_none() {
                    matcher.keep_receive(
                        &mut arena,
                        &mut inbox,
                        9,
                        pattern,
                        Receive { cursor: number, ..Receive::zeroed() },
                    );
                    receives.push((pattern, number));
                }
            }
        }
        assert_eq!(matcher.messages(&arena).count(), messages.len());
    }
}
