//! The saved layout of each revision, and resuming after the platform or a default has changed.

use std::path::{Path, PathBuf};

use models::explain::Accounts;
use models::{ModelName, Parameters};
use pdes_core::checkpoint::Stored;
use pdes_core::driver::{Checkpoints, Execution, Executor};
use pdes_core::{Failure, Solo};
use topologies::Setting;

use super::*;
use crate::phold::{self, Phold};
use crate::{Application, Job, Resolution, Scenario};

/// It has every part that leaves a record in a host or a block: ports, memory, power, noise and faults under way.
const PLATFORM_TEXT: &str = include_str!("platform.toml");
const RANKS: u32 = 6;

fn platform(text: &str) -> PlatformSource {
    PlatformSource::Text { name: "platform".into(), text: text.into() }
}

/// Eager and large messages, expected and not, in blocking and non-blocking calls and collectives.
fn replay(source: PlatformSource) -> Scenario {
    let round = |(rank, round): (u32, u32)| {
        let (next, last, bytes) =
            ((rank + 1) % RANKS, (rank + RANKS - 1) % RANKS, [100, 9000, 200_000][round as usize % 3]);
        let lines = [
            format!("irecv {last} 0 {bytes}"),
            format!("isend {next} 0 {bytes}"),
            "iallreduce 2000 1000".into(),
            format!("compute {}", 10_000 * (rank + 1)),
            "waitall".into(),
            format!("send {last} 1 64"),
            "sleep 0.00001".into(),
            format!("recv {next} 1 64"),
            format!("alltoall {bytes} {bytes}"),
        ];
        lines.map(|line| format!("{rank} {line}\n")).concat()
    };
    let text = (0..RANKS).flat_map(|rank| (0..36).map(move |number| (rank, number))).map(round).collect();
    let job = Job { ranks_per_host: 2.try_into().ok(), ..Job::new(Application::Text(text)) };
    Scenario::new(source, job)
}

fn digest(scenario: &Scenario, execution: &Execution) -> Result<String, Failure> {
    Ok(scenario.prepare(&Solo)?.run(execution)?.digest)
}

fn resuming(path: &Path) -> Execution {
    Execution { executor: Executor::Sequential, resume: Some(path.into()), ..Execution::default() }
}

/// Saves and stops at the sequential executor's first chance, which is after a fixed number of events.
fn stopping(path: &Path) -> Execution {
    let execution =
        Execution { checkpoint: Some(path.into()), resume: path.exists().then(|| path.into()), ..resuming(path) };
    execution.control.cancel();
    execution
}

/// Set to the names of samples, with commas between them, it has those of the latest revision written anew. That is only
/// for a layout that no release has.
const REWRITE: &str = "PDES_SIM_REWRITE_SAMPLES";

/// `run` gives a digest. For each revision from `first` on, `NAME-REVISION.checkpoint` must resume to the digest in
/// `NAME-REVISION.txt`. The other lines of the latest such file are checksums of what is saved at each stop.
fn check_revisions(name: &str, first: u32, latest: u32, run: impl Fn(&Execution) -> Result<String, Failure>) {
    let stored = |revision, ending| -> PathBuf {
        [env!("CARGO_MANIFEST_DIR"), "src/resuming/stored", &format!("{name}-{revision}.{ending}")].iter().collect()
    };
    let folder = tempfile::tempdir().unwrap();
    let (path, mut checksums) = (folder.path().join("saved"), Vec::new());
    let sample = folder.path().join(format!("{name}-{latest}.checkpoint"));
    let digest = loop {
        match run(&stopping(&path)) {
            Err(Failure::Stopped(_)) => checksums.push(Stored::open(&path).unwrap().content_checksum().unwrap()),
            end => break end.unwrap(),
        }
        if !sample.exists() {
            std::fs::copy(&path, &sample).unwrap();
        }
    };
    assert!(checksums.len() >= 2, "{name} is too short to show its layout");
    let found = checksums.iter().fold(digest + "\n", |text, checksum| text + &format!("{checksum:08x}\n"));
    if std::env::var(REWRITE).is_ok_and(|names| names.split(',').any(|wanted| wanted == name)) {
        std::fs::copy(&sample, stored(latest, "checkpoint")).unwrap();
        std::fs::write(stored(latest, "txt"), &found).unwrap();
    }
    if std::fs::read_to_string(stored(latest, "txt")).ok().as_ref() != Some(&found) {
        std::fs::write(sample.with_extension("txt"), found).unwrap();
        panic!(
            "what {name} saves is not what is stored for revision {latest}. Raise the revision, migrate the earlier one, \
             run this again, and add the files of the new revision from {}. Never replace those of an earlier one. \
             If no release has this layout yet, run this again with {REWRITE}={name} instead",
            folder.keep().display()
        );
    }
    for revision in first..=latest {
        let expected = std::fs::read_to_string(stored(revision, "txt")).unwrap();
        let resumed = run(&resuming(&stored(revision, "checkpoint"))).unwrap();
        assert_eq!(Some(resumed.as_str()), expected.lines().next(), "{name}, from revision {revision}");
    }
}

// The command's tests resume a replay of revision 1.
#[test]
fn the_saved_layout_of_a_replay_with_detailed_accounts_is_that_of_its_revision() {
    let scenario = Scenario { accounts: Accounts::Details, ..on_flows(replay(platform(PLATFORM_TEXT))) };
    check_revisions("hpc", 2, REPLAY_REVISION, |execution| digest(&scenario, execution));
}

fn on_flows(scenario: Scenario) -> Scenario {
    Scenario { network: Some(NetworkName::Flow), ..scenario }
}

/// Buffers are full, links are paused and senders are parked or held, for nearly all of the run.
fn congested(control: &str) -> Scenario {
    let text = format!("{PLATFORM_TEXT}buffer = 9000\ncongestion_control = '{control}'");
    let job = Job { ranks_per_host: 2.try_into().ok(), ..Job::workload("incast:bytes=200000,steps=12", 12) };
    Scenario { resolution: Some(Resolution::Packet), ..Scenario::new(platform(&text), job) }
}

// A network without faults counts a message's packets in its last switch, and one with faults in its host.
#[test]
fn the_saved_layout_of_a_replay_on_packets_is_that_of_its_revision() {
    let scenario = Scenario { changes: vec!["fault=".parse().unwrap()], ..replay(platform(PLATFORM_TEXT)) };
    let scenario = Scenario { resolution: "2".parse().ok(), ..scenario };
    check_revisions("packets", 2, REPLAY_REVISION, |execution| digest(&scenario, execution));
}

#[test]
fn the_saved_layout_of_congestion_is_that_of_its_revision() {
    let scenario = congested("end-to-end");
    check_revisions("congestion", 2, REPLAY_REVISION, |execution| digest(&scenario, execution));
}

/// In each round more tasks have some of their dependencies met than a rank keeps at hand.
#[test]
fn the_saved_layout_of_graphs_of_tasks_is_that_of_its_revision() {
    let block = |rank: u32| {
        let (next, last) = ((rank + 1) % RANKS, (rank + RANKS - 1) % RANKS);
        let round = |at: u32| {
            let join = |cpu| {
                format!("c{cpu}.{at}: calc 900 cpu {cpu}\nc{cpu}.{at} irequires s{at}\nc{cpu}.{at} requires r{at}\n")
            };
            let after = at.checked_sub(1).map_or(String::new(), |before| format!("s{at} requires c0.{before}\n"));
            format!(
                "s{at}: send 5000b to {next}\nr{at}: recv 5000b from {last}\n{after}{}",
                [0, 1, 2].map(join).concat()
            )
        };
        format!("rank {rank} {{\n{}}}\n", String::from_iter((0..400).map(round)))
    };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ring.goal");
    std::fs::write(&path, format!("num_ranks {RANKS}\n{}", String::from_iter((0..RANKS).map(block)))).unwrap();
    let flat = "host.speed = '1 Gflop/s'\n\
                network = { topology = 'flat', hosts = 6, injection = { bandwidth = '1 GB/s', latency = '1 us' } }";
    let scenario = on_flows(Scenario::new(platform(flat), Job::trace(path)));
    check_revisions("graphs", 2, REPLAY_REVISION, |execution| digest(&scenario, execution));
}

/// Requests wait at the servers, and their bytes are in the network, for nearly all of the run.
fn burst(network: NetworkName) -> Scenario {
    let text = format!("{PLATFORM_TEXT}[storage]\nservers = 2\nbandwidth = '1 GB/s'\nmetadata_rate = '100 k/s'");
    let job = Job::workload("checkpoint:bytes=8MiB,steps=6", 8);
    Scenario { network: Some(network), ..Scenario::new(platform(&text), job) }
}

#[test]
fn a_run_goes_on_from_every_stop_in_the_middle_of_congestion_or_of_a_burst_on_either_executor() {
    for scenario in [congested("none"), congested("end-to-end"), burst(NetworkName::Flow), burst(NetworkName::Packet)] {
        let folder = tempfile::tempdir().unwrap();
        let (path, whole, mut stops) = (&folder.path().join("saved"), scenario.run().unwrap(), 0);
        while matches!(digest(&scenario, &stopping(path)), Err(Failure::Stopped(_))) {
            let executor = [Executor::Optimistic, Executor::Sequential][stops % 2];
            let execution = Execution { executor, threads: Some(2), ..resuming(path) };
            let resumed = scenario.prepare(&Solo).unwrap().run(&execution).unwrap();
            assert!(resumed.engine.events_committed < whole.engine.events_committed, "it has started again");
            assert_eq!(
                crate::Report { engine: whole.engine.clone(), provenance: None, ..resumed },
                whole,
                "from stop {stops}"
            );
            stops += 1;
        }
        assert!(stops >= 2, "{stops} stops");
    }
}

#[test]
fn the_saved_layout_of_a_replay_in_simgrids_model_is_that_of_its_revision() {
    let scenario = Scenario { model: Some(ModelName::Smpi), ..replay(platform(PLATFORM_TEXT)) };
    check_revisions("smpi", 2, REPLAY_REVISION, |execution| digest(&scenario, execution));
}

#[test]
fn the_saved_layout_of_phold_is_that_of_its_revision() {
    let model = Phold { lps: 8, events_per_lp: 4, remote: 0.5, lookahead: 0.1 };
    check_revisions("phold", 1, PHOLD_REVISION, |execution| Ok(phold::run(&model, 300.0, execution, &Solo)?.digest));
}

#[track_caller]
fn assert_refused(scenario: &Scenario, path: &Path, words: &str) {
    let failure = digest(scenario, &resuming(path)).unwrap_err();
    assert!(failure.message().contains(words), "{failure}");
}

#[test]
fn a_run_keeps_its_network_and_its_resolution_unless_the_user_states_others_which_are_refused() {
    let unstated = Scenario { changes: vec!["network.routing=".parse().unwrap()], ..replay(platform(PLATFORM_TEXT)) };
    let with =
        |network, resolution: &str| Scenario { network, resolution: resolution.parse().ok(), ..unstated.clone() };
    let [flows, packets] = [NetworkName::Flow, NetworkName::Packet].map(Some);
    for (saved, others) in [
        (with(flows, ""), vec![with(packets, "")]),
        (with(None, ""), vec![with(flows, ""), with(None, "packet")]),
        (with(None, "3"), vec![with(flows, ""), with(None, "auto"), with(packets, "4")]),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let (path, expected) = (&folder.path().join("saved"), digest(&saved, &Execution::default()));
        assert!(matches!(digest(&saved, &stopping(path)), Err(Failure::Stopped(_))));
        assert_eq!(
            [&saved, &unstated].map(|scenario| digest(scenario, &resuming(path))),
            [(); 2].map(|()| expected.clone())
        );
        for other in others {
            let has_other_network =
                other.network.unwrap_or(NetworkName::Packet) != saved.network.unwrap_or(NetworkName::Packet);
            assert_refused(&other, path, if has_other_network { "the other network" } else { "resolution" });
        }
    }
}

#[test]
fn comments_and_layout_of_a_platform_may_change_but_not_its_values() {
    let folder = tempfile::tempdir().unwrap();
    let (path, scenario) = (&folder.path().join("saved"), replay(platform(PLATFORM_TEXT)));
    assert!(matches!(digest(&scenario, &stopping(path)), Err(Failure::Stopped(_))));
    let edited = PLATFORM_TEXT.replace("cores = 4\n", "").replace("[host]\n", "[host] # edited\r\ncores=4\n");
    let edited = replay(platform(&edited));
    assert!(matches!(digest(&edited, &stopping(path)), Err(Failure::Stopped(_))));
    assert_eq!(digest(&edited, &resuming(path)), digest(&scenario, &Execution::default()));
    assert_refused(&replay(platform(&PLATFORM_TEXT.replace("seed = 7", "seed = 8"))), path, "the platform differs");
}

#[test]
fn a_run_keeps_the_preset_that_it_was_saved_with() {
    let folder = tempfile::tempdir().unwrap();
    let (path, scenario) = (&folder.path().join("saved"), replay("frontier".into()));
    let facts = vec![("parameter resolution".into(), "auto".into())];
    let mut earlier = scenario.prepare(&Solo).unwrap();
    let texts = texts(PLATFORM_TEXT.into(), Some("frontier"));
    earlier.restore_platform(&Identity { texts, facts, ..Identity::default() }).unwrap();
    assert!(matches!(earlier.run(&stopping(path)), Err(Failure::Stopped(_))));
    assert!(matches!(digest(&scenario, &stopping(path)), Err(Failure::Stopped(_))));
    assert_eq!(digest(&scenario, &resuming(path)), digest(&replay(platform(PLATFORM_TEXT)), &Execution::default()));
    assert_refused(&replay("fugaku".into()), path, "the platform differs");
}

#[test]
fn a_run_keeps_the_defaults_that_it_was_saved_with_but_not_against_the_user() {
    let folder = tempfile::tempdir().unwrap();
    let (path, scenario) = (&folder.path().join("saved"), replay(platform(PLATFORM_TEXT)));
    let earlier = || {
        let mut simulation = scenario.prepare(&Solo).unwrap();
        simulation.inputs.parameters.collectives.thresholds.allreduce_one_leader = Some(1000);
        let Parameters { eager_below, envelope, .. } = &mut simulation.inputs.parameters;
        (*eager_below, *envelope) = (1000, 64);
        simulation
    };
    assert!(matches!(earlier().run(&stopping(path)), Err(Failure::Stopped(_))));
    assert_eq!(Checkpoints::identity_at(path).unwrap().revision, REPLAY_REVISION);
    let expected = earlier().run(&Execution::default()).unwrap().digest;
    assert_ne!(digest(&scenario, &Execution::default()).unwrap(), expected);
    assert_eq!(digest(&scenario, &resuming(path)).unwrap(), expected);

    assert_refused(&Scenario { model: Some(ModelName::Plain), ..scenario.clone() }, path, "its parameter model is");
    let setting = Setting { key: "smpi/async-small-thresh".into(), value: "2000".into(), place: "--cfg".into() };
    assert_refused(&Scenario { settings: vec![setting], ..scenario.clone() }, path, "its parameter eager_below is");
}
