//! What several processes read, hold and write between them.

use crate::support::{Layout, Run, number};

#[test]
fn the_peak_memory_grows_with_the_ranks() {
    let [small, large] = [260, 40_260].map(|ranks| {
        let replay = Run::of("--workload barrier --ranks-per-host 260 --platform taihulight --no-explain");
        number(&replay.with(&format!("--ranks {ranks}")).on(Layout::Sequential).report()["engine"]["peak_memory_bytes"])
    });
    // The state of a rank alone has 128 bytes.
    let each = (large - small) / 40_000.0;
    assert!((128.0..1000.0).contains(&each), "{each} bytes a rank");
}

/// Each of two processes hands the other more than one call of MPI carries.
#[test]
#[cfg(feature = "mpi")]
fn processes_trade_the_megabytes_of_a_single_file() {
    let trace = "0 compute .1\n1 compute .3\n".repeat(1_000_000) + "0 send 1 0 8\n1 recv 0 0 8\n";
    let replay = Run::of("--trace app.tit").file("app.tit", trace).platform(crate::support::FLAT);
    replay.assert_same(&["digest"], [Layout::Optimistic(2, 1)]);
}

/// Its links fill more than one batch of the writer, and of each process that sends them.
#[test]
#[cfg(all(feature = "mpi", feature = "hdf5"))]
fn the_rows_of_several_processes_make_the_file_of_one() {
    let replay = Run::of("--workload halo3d:steps=1,bytes=8 --ranks 4096 --platform fugaku --output run.h5");
    let [one, three] = [Layout::Sequential, Layout::Optimistic(3, 1)].map(|layout| {
        replay.on(layout).summary();
        replay.bytes("run.h5")
    });
    assert!(one == three);
    let stored = report::hdf5::read(&replay.path("run.h5")).unwrap().explanation.unwrap();
    assert!(stored.ranks.iter().map(|account| account.rank).eq(0..4096));
    assert!(stored.links.len() > 20_000 && stored.links.is_sorted_by(|a, b| a.utilisation >= b.utilisation));
    assert_eq!(stored.links.len() as u64, stored.classes.iter().map(|class| class.links_used).sum::<u64>());
}
