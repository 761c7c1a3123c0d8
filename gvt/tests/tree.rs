//! A tree of several levels. `modelcheck/tests/gvt.rs` checks small ones in every order.

use gvt::Node;

#[test]
fn a_deep_tree_agrees_on_the_least_floor() {
    let floors: Vec<u32> = (0..100).map(|index| 1000 - index * 7 % 91).collect();
    let mut nodes: Vec<_> = (0..floors.len()).map(|index| Node::new(index, floors.len())).collect();
    let mut learnt = vec![None; nodes.len()];
    for index in (0..nodes.len()).rev() {
        let mut signals = Vec::new();
        learnt[index] = nodes[index].report(floors[index], |to, signal| signals.push((to, signal)));
        while let Some((to, signal)) = signals.pop() {
            learnt[to] = nodes[to].signalled(signal, |to, signal| signals.push((to, signal)));
        }
    }
    assert!(learnt.iter().all(|gvt| gvt.as_ref() == floors.iter().min()));
}
