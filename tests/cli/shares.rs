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

#[test]
#[cfg(feature = "mpi")]
fn messages_may_be_longer_than_one_call_of_mpi_carries() {
    let tests = std::env::current_exe().unwrap();
    let words =
        ["mpirun", "-n", "3", tests.to_str().unwrap(), "--ignored", "--exact", "shares::one_of_three_processes"];
    let printed = crate::support::printed_by(&mut Run::of("").program(&words));
    assert_eq!(printed.matches("1 passed").count(), 3, "{printed}");
}

#[test]
#[cfg(feature = "mpi")]
#[ignore = "the test above starts it"]
fn one_of_three_processes() {
    let mpi = pdes_core::MpiProcesses::join().unwrap();
    let (processes, mut received): (&dyn pdes_core::Processes, _) = (&mpi, Vec::new());
    let (me, count) = (processes.index(), processes.count());
    // A call carries 4 MiB.
    let all = [0, 4 << 20, 9_000_001].map(|length| Vec::from_iter(0..=250).repeat(length / 251 + 1)[..length].to_vec());
    assert!(processes.all_gather(all[me].clone()) == all[..count]);
    for (process, bytes) in all.iter().enumerate().take(count).skip(1) {
        match me {
            0 => processes.hand(process, bytes),
            _ => assert!(me != process || processes.take(0) == *bytes),
        }
    }
    processes.send((me + 1) % count, all[me].clone());
    while !processes.receive(&mut received) {}
    assert!(received == all[(me + count - 1) % count]);
    processes.drain();
    assert!(processes.reduce(vec![me], |all, later| all.extend(later)).into_iter().eq(0..count));
    let parts: Vec<[usize; 2]> = processes.deal(|process| [me, process]);
    assert!(parts.into_iter().eq((0..count).map(|process| [process, me])));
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
