//! `--set KEY=VALUE` gives the result of a platform file that says the same.

use crate::support::{FLAT, Layout, Replay, assert_blames};

const TRACE: &str = "0 compute 1e6; 0 send 1 0 1e6; 1 recv 0 0 1e6";

#[test]
fn a_change_equals_an_edited_file() {
    let digest = |replay: Replay| replay.report(Layout::Default)["digest"].take();
    let unchanged = digest(Replay::new(TRACE, FLAT));
    for (change, edited) in [
        ("network.injection.bandwidth=2 GB/s", FLAT.replace("\"1 GB/s\"", "'2 GB/s'")),
        ("network.injection.bandwidth = \"2 GB/s\"", FLAT.replace("\"1 GB/s\"", "'2 GB/s'")),
        ("network.injection={ bandwidth = '1 GB/s', latency = '1 us' }", FLAT.replace("5 us", "1 us")),
        ("host.speed_per_host=8Gflop/s", FLAT.replace("1 Gflop/s", "4 Gflop/s")),
        ("model.handshake=false", format!("{FLAT}[model]\nhandshake = false")),
    ] {
        let changed = digest(Replay::new(TRACE, FLAT).with(&["--set", change]));
        assert_eq!(changed, digest(Replay::new(TRACE, &edited)), "{change}");
        assert_ne!(changed, unchanged, "{change}");
    }
    let noisy = format!("{FLAT}[model]\nnoise = [{{ every = '100 us', lasts = '50 us' }}]");
    for change in ["model.noise=", "model.noise.0=", "model.noise.0.lasts=0s"] {
        assert_eq!(digest(Replay::new(TRACE, &noisy).with(&["--set", change])), unchanged, "{change}");
    }
}

#[test]
fn a_preset_can_be_changed() {
    let line = "--workload permutation --ranks 256 --platform frontier --set network.groups=2";
    let time = |cables: &str| Replay::of_line(line).with(&["--set", cables]).time();
    assert!(time("network.global.cables=1") > 1.5 * time("network.global.cables=4"));
}

#[test]
fn a_bad_change_is_refused_with_its_cause() {
    for (change, cause) in [
        ("network.host=4", "did you mean `hosts`?"),
        ("network.injection.latency=5", "a time with a unit"),
        ("network.hosts.count=4", "the platform has no `count` there"),
        ("network.backbone=", "the platform has no `backbone` there"),
    ] {
        let message = Replay::new(TRACE, FLAT).with(&["--set", change]).failure(Layout::Default, 2);
        assert_blames(&message, "platform.toml with --set", cause);
    }
    let xml = Replay::new(TRACE, "<platform/>").with(&["--set=host.cores=2"]);
    assert_blames(&xml.failure(Layout::Default, 2), "platform.xml", "--cfg");
}
