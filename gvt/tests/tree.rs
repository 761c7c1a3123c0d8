//! Trees of several levels. `modelcheck/tests/gvt.rs` checks small ones in every order.

use gvt::{Node, Peer, Place};

const PROCESSES: usize = 100;

#[test]
fn deep_trees_agree_on_the_least_floor_with_two_signals_between_processes_for_each() {
    let floor = |process: usize, thread: usize| 1000 - (process * 7 + thread * 13) % 91;
    let of_process = |process| {
        let threads = 1 + process * 11 % 80;
        Vec::from_iter((0..threads).map(|thread| Node::new(Place { process, processes: PROCESSES, thread, threads })))
    };
    let mut nodes = Vec::from_iter((0..PROCESSES).map(of_process));
    let all = Vec::from_iter((0..PROCESSES).flat_map(|process| (0..nodes[process].len()).map(move |it| (process, it))));
    let (mut learnt, mut between_processes) = (Vec::new(), 0);
    for &(process, thread) in all.iter().rev() {
        let mut signals = Vec::new();
        let send = |to, signal| signals.push((process, to, signal));
        learnt.extend(nodes[process][thread].report(floor(process, thread), send));
        while let Some((from, to, signal)) = signals.pop() {
            let (process, thread) = match to {
                Peer::Thread(thread) => (from, thread),
                Peer::Process(process) => (process, 0),
            };
            between_processes += usize::from(process != from);
            learnt.extend(nodes[process][thread].signalled(signal, |to, signal| signals.push((process, to, signal))));
        }
    }
    let least = all.iter().map(|&(process, thread)| floor(process, thread)).min().unwrap();
    assert_eq!((learnt, between_processes), (vec![least; all.len()], 2 * (PROCESSES - 1)));
}
