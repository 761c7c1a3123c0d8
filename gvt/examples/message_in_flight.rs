//! Two workers find GVT while a message is on its way from one to the other.

use gvt::{Node, Place};

/// One round, in which each worker reports the earliest work that it holds.
fn round([root, child]: &mut [Node<u32>; 2], floors: [u32; 2]) -> Option<u32> {
    let (mut up, mut down) = (None, None);
    child.report(floors[1], |_, signal| up = Some(signal));
    root.signalled(up.expect("a leaf reports at once"), |_, _| ());
    root.report(floors[0], |_, signal| down = Some(signal));
    child.signalled(down.expect("the root has heard all"), |_, _| ())
}

fn main() {
    let mut nodes = [0, 1].map(|thread| Node::new(Place { process: 0, processes: 1, thread, threads: 2 }));
    let colour = nodes[0].colour();
    nodes[0].sent(1, 15);
    // Neither holds the message, but it bounds GVT.
    assert_eq!(round(&mut nodes, [20, 30]), Some(15));
    // No further GVT is found until it has arrived.
    assert_eq!(round(&mut nodes, [20, 30]), None);

    nodes[1].received(1, colour);
    let gvt = round(&mut nodes, [20, 17]);
    assert_eq!(gvt, Some(17));
    println!("GVT: {gvt:?}");
}
