//! A slow part is named first, from the accounts alone.

use serde_json::json;

use crate::support::{NETWORKS, Run, assert_time, example, number, parallel_layouts, read};

/// On 128 hosts.
fn planted(platform: &str, workload: &str, fault: &str) -> Run {
    let fault = if fault.is_empty() { String::new() } else { format!("\n[[fault]]\n{fault}\n") };
    Run::of(&format!("--workload {workload} --ranks 128")).platform(&(read(example("study").join(platform)) + &fault))
}

/// The first line of the summary that names a host or a switch.
#[track_caller]
fn assert_named_first(run: &Run, names: &[&str]) {
    let summary = run.summary();
    let first = summary.lines().find(|line| ["node-", "switch-", "router-"].iter().any(|it| line.contains(it)));
    let is_it = |line: &str| {
        line.starts_with("stands out") && names.iter().all(|it| line.split([' ', ':']).any(|word| word == *it))
    };
    assert!(first.is_some_and(is_it), "not {names:?}: {summary}");
}

const HALO: &str = "halo3d:bytes=1MiB,steps=10";

#[test]
fn a_slow_host_a_slow_port_and_a_slow_cable_are_each_named_first() {
    for network in NETWORKS {
        let on_tree = |workload, fault| planted("fat-tree.toml", workload, fault).over(network);
        assert_named_first(&on_tree("halo3d:steps=10", "host = 'node-77'\nslow_to = 0.7"), &["node-77"]);
        assert_named_first(
            &on_tree(HALO, "link = ['node-40', 'switch-1-2']\nslow_to = 0.25"),
            &["node-40", "switch-1-2"],
        );
        let cable = on_tree(HALO, "link = ['switch-1-3', 'switch-2-1']\ncable = 1\nslow_to = 0.25");
        assert_named_first(&cable.with("--set network.routing=d-mod-k"), &["switch-1-3", "switch-2-1", "#1"]);
        let local = planted("dragonfly.toml", HALO, "link = ['router-1-0', 'router-1-1']\nslow_to = 0.1").over(network);
        assert_named_first(&local, &["router-1-0", "router-1-1"]);
    }
}

#[test]
fn nothing_stands_out_on_a_sound_machine() {
    for (platform, workload) in [("fat-tree.toml", HALO), ("dragonfly.toml", "halo3d"), ("dragonfly.toml", "alltoall")]
    {
        assert_eq!(
            planted(platform, workload, "").report()["explanation"]["outliers"],
            json!([]),
            "{platform} {workload}"
        );
    }
}

#[test]
fn the_largest_excess_comes_first_on_every_layout() {
    let faults = "host = 'node-100'\nslow_to = 0.25\n[[fault]]\nhost = 'node-3'\nslow_to = 0.5";
    let run = planted("fat-tree.toml", "halo3d:noise=0", faults);
    let outliers = &run.assert_same(&["explanation"], parallel_layouts())["explanation"]["outliers"];
    assert_eq!(
        [&outliers[0]["name"], &outliers[1]["name"], &outliers[2]],
        [&json!("node-100"), &json!("node-3"), &json!(null)]
    );
    assert_eq!((&outliers[0]["class"], &outliers[0]["rank"]), (&json!("host"), &json!(100)));
    // Three steps of 5e6 flops, at 20 Gflop/s and at a quarter of that.
    [("others_s", 0.75e-3), ("busy_s", 3e-3)].into_iter().for_each(|it| assert_time(number(&outliers[0][it.0]), it.1));
}
