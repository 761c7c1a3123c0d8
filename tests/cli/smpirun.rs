//! SimGrid's command line and settings give SimGrid's times.

use std::path::{Path, PathBuf};

use crate::support::{Layout, Replay, assert_blames, parallel_layouts};

const PLAIN: &str =
    "--cfg=network/model:CM02 --cfg=network/crosstraffic:0 --cfg=network/TCP-gamma:0 --cfg=network/optim:Full";
const OVERHEADS: &str = "--cfg=smpi/os:0:3e-6:1e-9 --cfg=smpi/ois:0:5e-6:1e-10 --cfg=smpi/or:0:11e-6:3e-9";

fn cases() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/simgrid")
}

/// Twelve hosts, with `config` on line 2.
fn cluster(config: &str) -> String {
    let cluster = r#"<cluster id="c" prefix="n" suffix="" radical="0-11" speed="1Gf" bw="1GBps" lat="1us" topology="TORUS" topo_parameters="12"/>"#;
    format!("<platform version=\"4.1\">\n<config>{config}</config>\n{cluster}</platform>")
}

fn on_cluster(line: &str, config: &str) -> Replay {
    Replay::of_line(line).file("p.xml", &cluster(config)).file("t.tit", "0 send 2 0 984\n1 sleep 0\n2 recv 0 0 984\n")
}

#[test]
fn every_recorded_time_with_options_is_met_within_a_thousandth() {
    let table = std::fs::read_to_string(cases().join("expected-options.tsv")).unwrap();
    let rows: Vec<_> = table.lines().skip(1).collect();
    assert_eq!(rows.len(), 24);
    for row in rows {
        let [trace, ranks, platform, hostfile, model, flags, seconds] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("not seven columns: {row}");
        };
        let path = |name| cases().join(name).to_str().unwrap().to_owned();
        let files = ["-platform", &path(platform), "-hostfile", &path(hostfile), "-replay", &path(trace)];
        let line = format!("smpirun -np {ranks} {} {flags}", if model == "plain" { PLAIN } else { "-quiet" });
        let found = Replay::of_line(&line).with(&files).time();
        assert!((found / seconds.parse::<f64>().unwrap() - 1.0).abs() < 1e-3, "{row}: found {found}");
    }
}

#[test]
fn without_a_host_file_hosts_are_taken_in_alphabetical_order() {
    let time = |hosts| on_cluster(&format!("smpirun -platform p.xml -replay t.tit{hosts} {PLAIN}"), "");
    let trace = "0 send 3 0 984\n1 sleep 0\n2 sleep 0\n3 recv 0 0 984\n";
    assert_eq!(time("").file("t.tit", trace).time(), 2e-6, "rank 3 is on n11, one hop away");
    assert_eq!(time(" -hostfile h").file("t.tit", trace).file("h", "n0\nn1\nn2\nn3\n").time(), 4e-6);
}

#[test]
fn the_command_line_overrides_the_platforms_settings() {
    let config = r#"<prop id="network/model" value="CM02"/><prop id="network/latency-factor" value="10"/>"#;
    let time = |options: &str| {
        on_cluster(&format!("--trace t.tit --platform p.xml --cfg=network/crosstraffic:0{options}"), config).time()
    };
    assert_eq!((time(""), time(" --cfg=network/latency-factor:2")), (21e-6, 5e-6));
}

#[test]
fn what_cannot_be_honoured_is_refused() {
    let refusal = |line, config| on_cluster(line, config).failure(Layout::Default, 2);
    assert_blames(&refusal("--trace t.tit --platform p.xml", r#"<prop id="smpi/x" value="1"/>"#), "p.xml:2", "smpi/x");
    assert_blames(&refusal("smpirun -np 2 -platform p.xml -replay t.tit", ""), "smpirun", "the trace has 3 ranks");
    assert_blames(&refusal("smpirun -platform p.xml -replay t.tit -gdb", ""), "smpirun", "`-gdb` is not supported");
    assert_blames(&refusal("smpirun -platform p.xml ./app", ""), "smpirun", "`./app` is not supported");
}

#[test]
fn overheads_give_one_result_on_every_layout() {
    let line = format!("--workload halo3d:bytes=3000,flops=1e4 --ranks 200 --platform taihulight {OVERHEADS}");
    let reference = Replay::of_line(&line).report(Layout::Sequential);
    parallel_layouts()
        .for_each(|layout| assert_eq!(Replay::of_line(&line).report(layout)["digest"], reference["digest"]));
}

#[test]
fn the_constant_model_needs_no_links_and_hosts_may_have_overheads_of_their_own() {
    let platform = "<platform version='4.1'><zone id='z' routing='None'><host id='c' speed='1f'/>
        <host id='a' speed='1f'><prop id='smpi/os' value='0:1:0'/></host>
        <host id='b' speed='1f'><prop id='smpi/or' value='0:2:0'/></host></zone></platform>";
    let time = |hosts, options: &[&str]| {
        let replay = Replay::new("0 send 1 0 1000; 1 recv 0 0 1000", platform).hostfile(hosts);
        (replay.with(&["--cfg=network/model:Constant", "--cfg=smpi/or:0:4:0"]).with(options).time() * 1e6).round() / 1e6
    };
    assert_eq!(
        [time("a\nb", &[]), time("b\nc", &[])],
        [1.0 + 13.01 + 2.0, 13.01 + 4.0].map(|t: f64| (t * 1e6).round() / 1e6)
    );
    assert_eq!(time("a", &["--cfg=network/latency-factor:0.5", "--cfg=smpi/init:7"]), 5.5);
}
