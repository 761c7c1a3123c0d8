//! Each client asks the server beside it for three squares, one after another.

use pdes_core::kinds::{AnyEvent, Kind, Kinds};
use pdes_core::{Context, Fault, LpId, Run, run_sequential};

struct Client;
struct Server;

impl Kind for Client {
    /// The answers that it has had, and their sum.
    type State = [u64; 2];
    /// An answer.
    type Event = u64;
    type Scratch = ();

    fn has(&self, lp: LpId) -> bool {
        lp.is_multiple_of(2)
    }

    fn start<E: AnyEvent>(&self, cx: &mut Context<E>) -> [u64; 2] {
        cx.send(cx.lp() + 1, 10, E::of((cx.lp(), 1u64)));
        [0, 0]
    }

    fn step<E: AnyEvent>(
        &self,
        [count, sum]: &mut [u64; 2],
        answers: impl Iterator<Item = u64>,
        cx: &mut Context<E>,
        (): &mut (),
    ) -> Result<(), Fault> {
        for answer in answers {
            (*count, *sum) = (*count + 1, *sum + answer);
            if *count < 3 {
                cx.send(cx.lp() + 1, 10, E::of((cx.lp(), *count + 1)));
            }
        }
        Ok(())
    }
}

impl Kind for Server {
    type State = ();
    /// Who asks, and for the square of what.
    type Event = (LpId, u64);
    type Scratch = ();

    fn has(&self, lp: LpId) -> bool {
        !lp.is_multiple_of(2)
    }

    fn start<E: AnyEvent>(&self, _: &mut Context<E>) {}

    fn step<E: AnyEvent>(
        &self,
        (): &mut (),
        requests: impl Iterator<Item = (LpId, u64)>,
        cx: &mut Context<E>,
        (): &mut (),
    ) -> Result<(), Fault> {
        requests.for_each(|(client, number)| cx.send(client, 10, E::of(number * number)));
        Ok(())
    }
}

fn main() -> Result<(), Fault> {
    let outcome = run_sequential(&Kinds { lps: 8, kinds: (Client, Server) }, &Run::to_completion())?;
    for (_, state, _) in outcome.lps().filter(|lp| Client.has(lp.0)) {
        assert_eq!(state.of_kind::<Client>(), [3, 1 + 4 + 9]);
    }
    Ok(())
}
