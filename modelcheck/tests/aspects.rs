//! Detectors round a layer, and the causal paths of messages.

use std::collections::BTreeSet;

use modelcheck::machine::{Input, Layer, Machines, OnChange, OnSilence, Out, Stack};
use modelcheck::model::Hazards;
use modelcheck::{Answer, Budget, exhaust};
use pdes_core::time::SECOND;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Word {
    Beat,
    Takeover,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Pulse;

#[derive(Clone, Default, Serialize, Deserialize)]
struct View {
    leader: u32,
    beats: u8,
}

/// LP 0 leads, beats three times for LP 1, and then falls silent.
struct Member;

impl Layer for Member {
    type State = View;
    type Message = Word;
    type Timer = Pulse;
    type Call = ();

    fn on(&self, view: &mut View, input: Input<Self>, out: &mut Out<Self>) {
        if matches!(input, Input::Start | Input::Timer(Pulse)) && out.me == 0 && view.beats < 3 {
            view.beats += 1;
            out.send(1, Word::Beat);
            out.set(Pulse, SECOND);
        }
    }
}

/// Tells LP 0 of each call from below.
struct Herald;

impl Layer for Herald {
    type State = ();
    type Message = Word;
    type Timer = ();
    type Call = ();

    fn on(&self, (): &mut (), input: Input<Self>, out: &mut Out<Self>) {
        if let Input::Below(()) = input {
            out.send(0, Word::Takeover);
        }
    }
}

type Service = Machines<Stack<Herald, OnChange<OnSilence<Member>>>>;

/// LP 1 takes over from a silent leader, and the change of leader is passed up.
fn service(patience: u64) -> Service {
    let peers = |view: &View| BTreeSet::from_iter((view.leader == 0 && view.beats == 0).then_some(0));
    let watched = OnSilence { layer: Member, peers, patience, act: |_, view, out| view.leader = out.me };
    let layer = OnChange { layer: watched, when: |old, new| old.leader != new.leader, act: |_, out| out.up(()) };
    Machines { layer: Stack(Herald, layer), lps: 2, latency: SECOND / 4 }
}

fn last_path(history: &modelcheck::machine::History<Stack<Herald, OnChange<OnSilence<Member>>>>) -> String {
    history.causal_path(&history.messages().next_back().unwrap()).to_string()
}

#[test]
fn a_silence_counts_from_the_last_message_and_its_path_crosses_layers_and_lps() {
    let history = service(2 * SECOND).history_until(100 * SECOND).unwrap();
    assert_eq!(Vec::from_iter(history.messages().map(|sent| sent.from)), [0, 0, 0, 1]);
    let expected = "\
        At 0 s, LP 0 starts: Member sets the timer Pulse\n\
        At 1 s, the timer Pulse of LP 0 fires: Member sets the timer Pulse\n\
        At 2 s, the timer Pulse of LP 0 fires: Member sends Beat to LP 1\n\
        At 2.25 s, LP 1 gets Beat: OnSilence sets the timer Silence(0)\n\
        At 4.25 s, the timer Silence(0) of LP 1 fires: OnSilence > OnChange > Herald sends Takeover to LP 0\n";
    assert_eq!(last_path(&history), expected);
}

#[test]
fn a_peer_that_is_no_longer_watched_is_not_missed_again() {
    let history = service(SECOND / 2).history_until(100 * SECOND).unwrap();
    assert_eq!(history.messages().filter(|sent| sent.from == 1).count(), 1);
}

#[test]
fn a_counterexample_has_causal_paths_too() {
    let (service, hazards) = (service(2 * SECOND), Hazards { losses: 1, ..Hazards::default() });
    let stays = service.schedules(hazards).always_each("0 leads", |_, state| service.state(state).1.leader == 0);
    let Answer::Found((steps, _)) = exhaust(&stays, &Budget::UNLIMITED).answer else { panic!("not found") };
    let path = last_path(&service.history_of(hazards, &steps));
    assert!(
        path.starts_with("LP ") && path.ends_with("OnSilence > OnChange > Herald sends Takeover to LP 0\n"),
        "{path}"
    );
}
