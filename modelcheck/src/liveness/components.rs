//! Strongly connected components, by Tarjan's method with a stack of its own.

use rustc_hash::FxHashMap;

/// The order of a node whose component is known.
const DONE: usize = usize::MAX;

/// The components of the graph on `nodes`. Edges to other nodes are ignored.
pub fn components<I: Iterator<Item = u32>>(nodes: &[u32], edges: impl Fn(u32) -> I) -> Vec<Vec<u32>> {
    // A node's order is its place in `open`.
    let mut orders: FxHashMap<u32, Option<usize>> = nodes.iter().map(|&node| (node, None)).collect();
    let (mut found, mut open) = (Vec::new(), Vec::new());
    for &root in nodes {
        // Each node's order, the least order that it reaches, and its remaining edges.
        let mut path: Vec<(usize, usize, I)> = Vec::new();
        let mut next = Some(root);
        loop {
            let reached = match next.map(|node| (node, orders.get_mut(&node))) {
                Some((_, None)) => DONE,
                Some((_, Some(Some(order)))) => *order,
                Some((node, Some(order))) => {
                    *order = Some(open.len());
                    path.push((open.len(), open.len(), edges(node)));
                    open.push(node);
                    DONE
                }
                None => {
                    let (order, least, _) = path.pop().expect("a node has run out of edges");
                    if least == order {
                        let component = open.split_off(order);
                        orders.extend(component.iter().map(|&node| (node, Some(DONE))));
                        found.push(component);
                    }
                    least
                }
            };
            let Some((_, least, edges)) = path.last_mut() else { break };
            *least = reached.min(*least);
            next = edges.next();
        }
    }
    found
}
