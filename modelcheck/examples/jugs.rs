//! Measures four litres with jugs of three and five, by calling that state a fault.

use modelcheck::{Answer, Budget, Space, exhaust, fingerprint};

struct Jugs;

impl Space for Jugs {
    type State = (u8, u8);
    /// What the jugs hold afterwards.
    type Step = (u8, u8);
    type Fault = ();

    fn start(&self) -> (u8, u8) {
        (0, 0)
    }

    fn steps(&self, &(small, large): &(u8, u8), steps: &mut Vec<(u8, u8)>) -> Result<(), ()> {
        let poured = small.min(5 - large);
        steps.extend([(3, large), (small, 0), (small - poured, large + poured)]);
        if large == 4 { Err(()) } else { Ok(()) }
    }

    fn after(&self, _: &(u8, u8), step: &(u8, u8)) -> (u8, u8) {
        *step
    }

    fn fingerprint(&self, state: &(u8, u8)) -> u128 {
        fingerprint(state)
    }
}

fn main() {
    let Answer::Found((path, ())) = exhaust(&Jugs, &Budget::UNLIMITED).answer else { panic!("there is a way") };
    println!("{path:?}");
}
