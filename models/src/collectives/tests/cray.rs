//! What the `cray` selector does differently.

use super::*;
use crate::collectives::cray::result_on_one_host;
use crate::collectives::name;

#[test]
fn an_allgather_takes_the_ring_from_a_block_that_grows_with_the_job() {
    for (ranks, block, is_ring) in [(512, 1024, false), (512, 1025, true), (513, 4096, false), (513, 4097, true)] {
        let found = name(&Selector::Cray.into(), &uniform(Kind::Allgather, 0, block), &filled(ranks, 16)).to_string();
        assert!(found.starts_with(if is_ring { "ring" } else { "two levels" }), "{ranks} ranks, {block} B: {found}");
    }
}

#[test]
fn an_allgather_is_staged_as_one_of_the_same_algorithm_on_one_host() {
    let like = |block, ranks| result_on_one_host(block, &filled(ranks, 16), 0);
    assert_eq!([8, 1024, 2048].map(|block| like(block, 16)), [8 * 16, 1024 * 16, 2048 * 16]);
    assert_eq!([8, 1024, 2048].map(|block| like(block, 64)), [8 * 64, 1024 * 16, 2048 * 16]);
}

#[test]
fn the_leader_of_an_allreduce_takes_a_short_vector_from_all_children_at_once_and_serves_three_at_a_time() {
    let widths = |bytes| {
        let of_leader = phases(Selector::Cray, &uniform(Kind::Allreduce, 0, bytes), &filled(32, 16), 0);
        of_leader.iter().map(Vec::len).filter(|&width| width > 0).collect::<Vec<_>>()
    };
    assert_eq!(widths(256), [6, 2, 3, 3]);
    assert_eq!(widths(264), [1, 1, 1, 1, 2, 3, 3]);
    assert!(widths(1 << 20).ends_with(&[2, 3, 3]));
}

#[test]
fn each_full_batch_of_an_alltoall_has_peers_on_every_host() {
    let batches = phases(Selector::Cray, &uniform(Kind::Alltoall, 0, 4096), &filled(512, 128), 5);
    assert_eq!(batches.len(), 22);
    for batch in &batches[..21] {
        for host in 0..4 {
            let is_there = |transfer: &&Transfer| matches!(transfer, Transfer::Send { to, .. } if to / 128 == host);
            assert!((4..=8).contains(&batch.iter().filter(is_there).count()), "host {host}: {batch:?}");
        }
    }
}
