//! Platforms in SimGrid's XML, host files, and points that take all cores.

use serde_json::json;

use super::{MESSAGE, TABLES, assert_near, column, run, study, written};
use crate::support::{RING, Run, assert_contains, cluster, items, number, parallel_layouts, report_of};

const PING: &str = "[[application]]\nname = 'ping'\ntrace = 'app.tit'\n";

fn with_xml(tables: &str) -> Run {
    study(&format!("{PING}[[platform]]\nname = 'xml'\nfile = 'cluster.xml'\n{tables}"))
        .file("cluster.xml", cluster(4, "bw='1GBps' lat='10us'"))
}

#[test]
fn a_platform_in_xml_gives_the_times_of_its_replays() {
    let tables = "[[platform]]\nname = 'cm02'\nfile = 'cluster.xml'\nvary = { 'network/model' = ['CM02', 'LV08'] }\n\
                  [[platform]]\nname = 'hpc'\nfile = 'cluster.xml'\nset = { model.base = 'hpc', model.network = 'flow' }";
    let study = with_xml(tables);
    let (found, points) = run(&study, 0);
    let options = ["", "--cfg network/model:CM02", "--cfg network/model:LV08", "--model hpc --network flow"];
    for (case, options) in items(&found["cases"]).zip(options) {
        assert_near(&case["time"]["mean_s"], study.then("--trace app.tit --platform cluster.xml").with(options).time());
        assert!(case["latency_doubled"].is_null());
    }
    assert_eq!((found["cases"].as_array().unwrap().len(), points), (4, 4));
    assert_eq!(written(&study, "points.csv").lines().count(), 1 + 4);
    assert_contains(&written(&study, "points.csv"), &["--cfg=network/model:LV08", "--model=hpc"]);

    let (slower, points) = run(&study.file("cluster.xml", cluster(4, "bw='0.5GBps' lat='10us'")), 0);
    assert!(
        points == 4 && number(&slower["cases"][0]["time"]["mean_s"]) > number(&found["cases"][0]["time"]["mean_s"])
    );
}

#[test]
fn what_xml_cannot_take_is_refused_at_its_line() {
    with_xml("set = { network.hosts = 8 }").assert_refused_at("study.toml:7", "cannot be set in SimGrid's XML");
    with_xml("set = { 'network/model' = 'best' }").assert_refused_at("study.toml:7", "network/model");
    with_xml("[[condition]]\nname = 'cut'\n[[condition.fault]]\nclass = 'injection'")
        .assert_refused_at("study.toml:9", "only a platform in TOML takes faults");
}

#[test]
fn a_host_file_is_a_placement() {
    let platform = "[[platform]]\nname = 'ring'\nfile = 'ring.toml'\n";
    let of = |head: &str, tail: &str| {
        study(&format!("sensitivity = false\n{head}\n{PING}{platform}{tail}"))
            .file("ring.toml", RING)
            .file("hosts.txt", "node-0\nnode-4\n")
    };
    let both = of("placements = ['block', 'hostfile']", "hostfile = 'hosts.txt'");
    let far = Run::replay(MESSAGE, RING).hostfile("node-0\nnode-4\n").time();
    let (found, _) = run(&both, 0);
    assert_near(&found["cases"][1]["time"]["mean_s"], far);
    assert!(number(&found["cases"][0]["time"]["mean_s"]) < far);

    let (found, points) = run(&both.file("hosts.txt", "node-2 slots=2\n"), 0);
    assert_eq!(
        [column(&found["cases"], "hosts_used"), column(&found["cases"], "ranks_per_host")],
        [json!([2, 1]), json!([1, 2])]
    );
    assert_eq!(points, 2);
    // A name that is there twice takes two ranks, and not twice the study's usual number.
    let crowded = of("", "hostfile = 'hosts.txt'\n[[application]]\nname = 'ring'\nworkload = 'ring'\nranks = 16");
    let doubled = String::from_iter((0..16).map(|rank| format!("node-{}\n", rank / 2)));
    assert_eq!(run(&crowded.file("hosts.txt", doubled), 0).0["cases"][1]["hosts_used"], 8);
    crowded.file("study.toml", crowded.read("study.toml") + "\ncopies = 2").assert_refused("places only one");
    both.file("hosts.txt", "node-9\n").assert_refused_at("study.toml:9", "hosts.txt:1");

    assert_eq!(run(&of("", "hostfile = 'hosts.txt'"), 0).0["cases"][0]["placement"], "hostfile");
    of("placements = 'hostfile'", "").assert_refused("`ring` has none");
    of("placements = 'block'", "hostfile = 'hosts.txt'").assert_refused("the host file is not used");
}

#[test]
fn a_large_point_takes_all_processes_and_gives_the_same() {
    let tables = format!(
        "{TABLES}[[application]]\nname = 'halo'\nworkload = 'halo3d'\nranks = 16\nweight = 1\nlarge = false\n\
         [[condition]]\nname = 'busy'\nset = {{ network.hosts = 20 }}\n\
         [[condition.job]]\nworkload = 'incast'\nranks = 4\nbackground = true\n"
    );
    let (expected, _) = run(&study(&tables), 0);
    for layout in parallel_layouts().step_by(2) {
        let crate::support::Layout::Optimistic(processes, threads) = layout else { unreachable!() };
        let large = study(&tables.replace("large = false", "large = true"));
        let (processes, threads) = (processes.to_string(), threads.to_string());
        let launcher: &[&str] = if processes == "1" { &[] } else { &["mpirun", "-n", &processes] };
        let output = large.with("--json --threads").with(&threads).command(launcher).output().unwrap();
        assert_eq!(report_of(&output, 0), expected, "{layout:?}");
        assert_eq!(run(&large, 0).1, 0);
    }
}
