//! What the driver carries from one run to the next.

use super::*;
use crate::{Context, Solo};

/// Of its 1,000 LPs only the first 100 have work. It stops its own run when the time is 1,000.
struct Lopsided(Control);

impl Model for Lopsided {
    type State = u8;
    type Event = ();
    type Scratch = ();

    fn lps(&self) -> LpId {
        1000
    }

    fn start(&self, cx: &mut Context<()>) -> u8 {
        if cx.lp() < 100 {
            cx.set_timer(1);
        }
        0
    }

    fn step(&self, _: &mut u8, _: impl Iterator<Item = ()>, cx: &mut Context<()>, (): &mut ()) -> Result<(), Fault> {
        if cx.now() == 1000 {
            self.0.cancel();
        }
        cx.set_timer(cx.now() + 1);
        Ok(())
    }
}

#[test]
fn a_resumed_run_is_cut_by_the_load_that_was_measured() {
    let folder = tempfile::tempdir().unwrap();
    let saving = Execution { checkpoint: Some(folder.path().join("saved")), ..Execution::default() };
    let loads = || Loads { by_lp: vec![1; 1000], seams: vec![0; 1000], worthy_workers: 1 };
    let open = |options| Checkpoints::open(options, &Solo, Identity::default(), 0).unwrap();
    let (checkpoints, gauges) = (open(&saving), Gauges { done: &|_, _| 0.0, name: &|_| String::new() });
    let mut engine = Engine::choose(&saving, &Solo, &checkpoints, loads()).unwrap();
    let stopped = engine.run(&Lopsided(saving.control.clone()), Time::MAX, &gauges);
    assert!(matches!(stopped, Err(Failure::Stopped(_))));

    let fresh = Execution { threads: Some(2), ..Execution::default() };
    let resuming = Execution { resume: saving.checkpoint.clone(), ..fresh.clone() };
    let [expected, measured] = [&fresh, &resuming]
        .map(|options| Engine::choose(options, &Solo, &open(options), loads()).unwrap().layout.unwrap().bounds[1]);
    assert!(expected == 500 && (48..54).contains(&measured), "{expected}, {measured}");
}
