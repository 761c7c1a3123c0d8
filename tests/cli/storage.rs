//! Storage, kinds of hosts and slowed hosts, against closed forms.

use serde_json::{Value, json};

use crate::recordings::with_recording_of_version;
use crate::support::{
    FLAT, L, Layout, NETWORKS, Run, assert_contains, assert_time, assert_within, events_committed, example, items,
    number, parallel_layouts, report_of, with_backbone,
};

/// Four of the sixteen hosts of [`FLAT`], each a tenth as fast as its link.
const SERVERS: &str = "[storage]\nservers = 4\nbandwidth = '100 MB/s'\n";
const MEBIBYTE: f64 = 1048576.0;

fn burst(keys: &str, ranks: u32, platform: &str) -> Run {
    Run::of(&format!("--workload checkpoint:{keys} --ranks {ranks}")).platform(platform)
}

fn on_servers(keys: &str, ranks: u32) -> Run {
    burst(keys, ranks, &format!("{FLAT}{SERVERS}"))
}

fn time_and_verdict(run: &Run) -> (f64, String) {
    let report = run.report();
    let path = report["explanation"]["critical_path_s"].as_object().unwrap();
    assert_time(path.values().map(number).sum(), number(&report["simulated_time_s"]));
    assert_eq!((&path["storage"], &report["messages"]), (&report["simulated_time_s"], &json!(0)));
    (number(&report["simulated_time_s"]), report["explanation"]["verdict"].as_str().unwrap().to_owned())
}

fn sentences(list: &Value) -> String {
    items(list).map(|sentence| sentence.as_str().unwrap()).collect()
}

#[test]
fn a_burst_takes_the_time_of_its_servers() {
    for network in NETWORKS {
        for (keys, rate) in [("file=each", 100e6), ("file=shared", 100e6), ("access=read", 200e6)] {
            let run = on_servers(&format!("bytes=4MiB,{keys}"), 12).with("--set storage.read_bandwidth=200MB/s");
            let (time, verdict) = time_and_verdict(&run.over(network));
            // Opening, the access and closing each take a round trip too.
            assert_time(time / 100.0, (12.0 * 4.0 * MEBIBYTE / (4.0 * rate) + 6.0 * L) / 100.0);
            assert_contains(&verdict, &["Storage limits the run: 100%", "the bandwidth of the servers"]);
        }
    }
}

#[test]
fn a_file_has_only_the_servers_of_its_stripes() {
    let time = |keys, options| on_servers(keys, 2).with(options).time() - 6.0 * L;
    let one_server = 4.0 * MEBIBYTE / 100e6;
    assert_within(time("bytes=4MiB", "--set storage.stripe_count=1"), one_server, 1e-6);
    assert_within(time("bytes=4MiB,file=shared", "--set storage.stripe_count=1"), 2.0 * one_server, 1e-6);
    assert_within(time("bytes=4MiB", "--set storage.stripe_count=2"), one_server / 2.0, 1e-6);
    assert_within(time("bytes=4MiB,file=shared", "--set storage.stripe_size=4MiB"), one_server, 1e-6);
}

#[test]
fn a_burst_takes_the_time_of_its_narrowest_link() {
    let fast = "[storage]\nservers = 4\nbandwidth = '3 GB/s'\n";
    let (plain, narrow) = (format!("{FLAT}{fast}"), with_backbone() + fast);
    // The ports of the servers, those of the ranks, and the backbone.
    for (platform, ranks, links) in [(&plain, 12, 4), (&plain, 1, 1), (&narrow, 12, 1)] {
        for (network, access) in
            NETWORKS.into_iter().zip(["write", "read"]).chain(NETWORKS.into_iter().zip(["read", "write"]))
        {
            let run = burst(&format!("bytes=16MiB,access={access}"), ranks, platform).over(network);
            let (time, verdict) = time_and_verdict(&run);
            assert_within(time, network.wire(16 << 20) * f64::from(ranks) / f64::from(links), 0.01);
            assert_contains(&verdict, &[&format!("mostly in {access}. Its limit is the network")]);
        }
    }
}

#[test]
fn a_burst_takes_the_time_of_its_metadata() {
    for network in NETWORKS {
        // Each rank opens and closes its file, and a shared one has one server for that.
        for (keys, options, at_once) in
            [("", "", 4.0), (",file=shared", "", 1.0), ("", "--set storage.metadata_servers=2", 2.0)]
        {
            let run = on_servers(&format!("bytes=0{keys}"), 240).with("--set storage.metadata_rate=1k/s").with(options);
            let (time, verdict) = time_and_verdict(&run.over(network));
            assert_time(time / 100.0, (2.0 * 240.0 / (at_once * 1e3) + 2.0 * L) / 100.0);
            assert_contains(&verdict, &["mostly in metadata. Its limit is the rate of metadata operations"]);
        }
    }
}

#[test]
fn the_latency_of_a_server_is_added_to_each_request_and_holds_up_no_other() {
    let (time, verdict) = time_and_verdict(&on_servers("bytes=0,steps=5", 24).with("--set storage.latency=1ms"));
    assert_time(time, 10.0 * (1e-3 + 2.0 * L));
    assert_contains(&verdict, &["Its limit is latency"]);
}

#[test]
fn the_ranks_of_a_host_share_its_drive_and_no_link() {
    let run = burst("bytes=1e7,file=local", 8, FLAT).with("--ranks-per-host 2 --set host.drive.bandwidth=1GB/s");
    let report = run.with("--set host.drive.latency=1ms").report();
    assert_within(number(&report["simulated_time_s"]), 2e7 / 1e9 + 3e-3, 1e-6);
    assert_eq!(report["explanation"]["busiest_links"], json!([]));
    let used = &report["storage"][0];
    assert_eq!(
        [&used["tier"], &used["devices_used"], &used["bytes_written"]],
        [&json!("drives"), &json!(4), &json!(80_000_000)]
    );
    assert_contains(&sentences(&report["assumptions"]), &["Not stated for drives", "`metadata_rate` has no limit"]);
}

#[test]
fn a_burst_slows_a_neighbour_whose_link_it_shares() {
    let jobs = "[[job]]\nname = 'neighbour'\nworkload = 'incast:bytes=1MiB,steps=4'\nranks = 2";
    for network in NETWORKS {
        let slowdown = |platform: &str| {
            let run = burst("bytes=4MiB", 4, &format!("{platform}{SERVERS}")).with("--set storage.bandwidth=1GB/s");
            number(&run.jobs(jobs).over(network).report()["jobs"][1]["slowdown"])
        };
        assert_within(slowdown(FLAT), 1.0, 1e-3);
        assert!(slowdown(&with_backbone()) > 3.0);
    }
}

#[test]
fn the_cost_of_a_burst_does_not_grow_with_its_bytes() {
    for network in NETWORKS {
        let events = |bytes| events_committed(&on_servers(&format!("bytes={bytes}"), 4).over(network).report());
        assert!(events("1TiB") as f64 <= 1.2 * events("1GiB") as f64);
    }
}

#[test]
fn widened_stripes_take_the_time_of_true_ones_and_are_owned_up_to() {
    let run = burst("bytes=1e9,file=shared", 2000, &format!("{FLAT}{SERVERS}"));
    let report = run
        .with("--network flow --set network.hosts=2100 --set storage.servers=100 --set storage.bandwidth=200MB/s")
        .report();
    assert_within(number(&report["simulated_time_s"]), 2000.0 * 1e9 / (100.0 * 200e6), 0.01);
    assert_contains(&sentences(&report["assumptions"]), &["until it has 65 at most", "`stripe_size` is 1.00 MiB"]);
}

#[test]
fn a_fault_slows_a_host_and_what_holds_its_files() {
    let slowed = |hosts: &str| format!("[[fault]]\nhost = '{hosts}'\nslow_to = 0.25\nat = '1 ms'\n");
    let run = Run::replay("0 compute 3e6; 1 compute 4e6", &format!("{FLAT}{}", slowed("node-[0,2]")));
    assert_time(run.time(), 1e-3 + 2e-3 / 0.25);
    assert_contains(&run.summary(), &["faults: 2 hosts slowed"]);
    let time = burst("bytes=4MiB", 1, &format!("{FLAT}{SERVERS}{}", slowed("node-15"))).time();
    let before = 1e-3 - 3.0 * L;
    assert_within(time, 6.0 * L + before + (MEBIBYTE / 100e6 - before) / 0.25, 1e-6);
}

#[test]
fn a_kind_of_host_has_its_own_figures_and_otherwise_those_of_all() {
    let platform = format!("{FLAT}[kind.fast]\nhosts = 'node-[1-2]'\nspeed_per_host = '8 Gflop/s'\n");
    let time = |trace, options| Run::replay(trace, &platform).with(options).time();
    assert_time(time("0 compute 1e6; 1 compute 1e6", ""), 1e-3);
    assert_time(time("0 compute 1; 1 compute 1e6", ""), 1e-3 / 4.0);
    assert_time(time("0 compute 1; 1 compute 1e6", "--set kind.fast.speed_per_core=2Gflop/s"), 1e-3 / 2.0);
}

#[test]
fn no_placement_puts_a_rank_on_a_server() {
    let run = on_servers("bytes=1MiB", 12).with("--set storage.servers=node-[0,5,9-10]");
    for placement in ["block", "cyclic", "random:3"] {
        assert_eq!(run.with("--placement").with(placement).report()["hosts"], 12);
    }
    assert_eq!(on_servers("bytes=1", 13).report()["ranks_per_host"], 2);
    on_servers("bytes=1", 13).with("--ranks-per-host 1").assert_refused("need 13 hosts, but the platform has 12");
    run.hostfile("node-1\nnode-5").assert_refused("rank 1 is put on `node-5`, which is a storage server");
}

#[test]
fn files_without_storage_are_refused_unless_that_is_waived() {
    let run = burst("flops=1e6,noise=0", 2, FLAT);
    assert_contains(
        &run.failure(2),
        &["checkpoint, step 1: rank 0 uses a file", "--set storage.servers=4", "--waive storage"],
    );
    assert!(run.with("--set storage.servers=4 --set storage.bandwidth=10GB/s").time() > 0.06);
    let report = run.with("--waive storage").report();
    assert_time(number(&report["simulated_time_s"]), 1e-3);
    assert_eq!(report["waived"], json!(["the platform lacks storage: 6 file operations left out"]));
    on_servers("file=local", 2).assert_refused("`node-0` has no drive");
}

#[test]
fn bad_tables_are_refused_at_their_line() {
    for (table, cause) in [
        ("[storage]\nservers = 16\nbandwidth = '1 GB/s'", "must leave one for ranks"),
        ("[storage]\nservers = 'node-16'\nbandwidth = '1 GB/s'", "no host is named `node-16`"),
        ("[storage]\nservers = 2\nbandwidth = '1 GB/s'\nstripe_count = 3", "`stripe_count` must be at most"),
        ("[storage]\nservers = 2\nbandwidth = '1 GB/s'\nstripe_size = 0", "`stripe_size` must be at least"),
        ("[storage]\nservers = 2", "missing field `bandwidth`"),
        ("[kind.b]\nhosts = 'node-[1-2]'\n[kind.a]\nhosts = 'node-2'", "the kind `b`: `node-2` is of another kind"),
        ("[storage]\nservers = ''\nbandwidth = '1 GB/s'", "the list has no name"),
        ("[[fault]]\nhost = 'node-1'", "needs a `slow_to` above 0"),
    ] {
        burst("bytes=1", 1, &format!("{FLAT}{table}")).assert_refused_at("platform.toml:9", cause);
    }
}

#[test]
fn a_burst_is_the_same_on_every_layout() {
    for (network, access) in NETWORKS.into_iter().zip(["write", "read"]) {
        let run = Run::of(&format!("--workload checkpoint:bytes=3e6,flops=1e6,steps=2,access={access} --ranks 96"));
        let run = run.with("--placement random --platform").argument(example("storage.toml")).over(network);
        let layouts =
            parallel_layouts().filter(|layout| matches!(layout, Layout::Optimistic(1, 3) | Layout::Optimistic(2, 1)));
        run.assert_same(&["digest", "storage", "explanation"], layouts);
    }
}

#[test]
fn a_server_that_is_cut_off_is_named() {
    let platform = format!("{FLAT}{SERVERS}[[fault]]\nlink = ['node-14', 'switch']\nat = '1 ms'\n");
    for network in NETWORKS {
        assert_contains(
            &burst("bytes=16MiB", 2, &platform).over(network).failure(1),
            &["cut off from the server `node-14`"],
        );
    }
}

#[test]
fn drives_take_the_place_of_servers_only_if_they_are_told_to() {
    let run = burst("bytes=1e7,file=shared", 4, FLAT).with("--set host.drive.bandwidth=1GB/s");
    run.assert_refused("or to use the drives, set their `holds_all_files`");
    let report = run
        .with("--set host.drive.holds_all_files=true --set storage.servers=1 --set storage.bandwidth=1kB/s")
        .report();
    assert_within(number(&report["simulated_time_s"]), 1e7 / 1e9, 1e-6);
    assert_eq!(Vec::from_iter(items(&report["storage"]).map(|used| &used["tier"])), ["drives"]);
}

#[test]
fn check_describes_servers_kinds_and_drives() {
    let check = Run::of("check --platform").argument(example("storage.toml"));
    let platform = &check.report()["platform"];
    assert_eq!([&platform["hosts"], &platform["cores"]], [256, 224 * 64 + 16 * 4]);
    assert_eq!([&platform["storage"]["stripe_count"], &platform["kinds"][0]["hosts"]], [16, 16]);
    assert_contains(&check.summary(), &["kind gpu", "writes 2 GB/s, reads 5 GB/s", "16, and 2 of them for metadata"]);
}

#[test]
fn a_study_varies_storage_and_notices_where_it_differs() {
    let study = "sensitivity = false\n\
        application = [{ name = 'burst', workload = 'checkpoint:bytes=4MiB', ranks = 16 }]\n\
        platform = [{ name = 'a', file = 'flat.toml' }, { name = 'b', file = 'flat.toml', set.storage.stripe_count = 2, \
        set.host.drive.bandwidth = '1 GB/s' }]\n\
        vary.storage.bandwidth = ['100 MB/s', '50 MB/s']";
    let found =
        Run::of("study study.toml").file("study.toml", study).file("flat.toml", format!("{FLAT}{SERVERS}")).report();
    // The sixteen ranks do not fit on the twelve hosts that the servers leave.
    assert_eq!(found["cases"][0]["ranks_per_host"], 2);
    for (case, rate) in items(&found["cases"]).zip([100e6, 50e6, 100e6, 50e6]) {
        assert_within(number(&case["time"]["mean_s"]), 16.0 * 4.0 * MEBIBYTE / (4.0 * rate), 1e-3);
    }
    assert_eq!(Vec::from_iter(items(&found["differences"]).map(|it| &it["what"])), ["storage: stripe count"]);
}

#[test]
fn check_finds_files_that_have_no_storage() {
    let check = with_recording_of_version(3, Run::of("check --trace run").platform(FLAT), &["write 1 0 8 8"]);
    let output = check.with("--json").output();
    assert_contains(&sentences(&report_of(&output, 2)["problems"]), &["the platform has no storage servers"]);
    for cure in ["--waive storage", "--set storage.servers=1 --set storage.bandwidth=1GB/s"] {
        assert_eq!(check.with(cure).report()["problems"], json!([]));
    }
}
