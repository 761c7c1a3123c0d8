//! `pdes-sim workflow`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;

use serde_json::{Value, json};

use crate::support::{
    FLAT, Run, assert_contains, assert_within, cluster, example, is_installed, items, number, parallel_layouts,
    printed_by, source,
};

const SCHEDULERS: [&str; 3] = ["heft", "min-min", "list"];
/// SimGrid reads no platform without it.
const HEAD: &str = r#"<?xml version="1.0"?><!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">"#;

/// `a` hands 1 GB to each of `b` and `c`, and `d` waits for both. At 1 Gflop/s they take 1, 4, 4 and 2 seconds.
const DIAMOND: &str = "digraph { a [size=1e9]; b, c [size=\"4e9\"]; d [size=2e9]; a -> {b c} [size=1e9]; {b c} -> d }";

/// On hosts of one core of 1 Gflop/s, with links of 1 GB/s.
fn flow(text: &str, hosts: u32) -> Run {
    Run::of("workflow flow --model plain").file("flow", text).platform(&cluster(hosts, "bw='1GBps' lat='1us'"))
}

fn task<'r>(report: &'r Value, name: &str) -> &'r Value {
    items(&report["tasks"]).find(|task| task["name"] == name).unwrap()
}

/// Flops by task, and bytes by parent and child.
type Graph = (Vec<f64>, BTreeMap<(usize, usize), f64>);

fn random_graph(tasks: usize, seed: u64) -> (Graph, String) {
    let mut random = fastrand::Rng::with_seed(seed);
    let flops = Vec::from_iter((0..tasks).map(|_| f64::from(random.u32(0..20)) * 1e8));
    let children = (tasks / 5..tasks).flat_map(|child| [child; 3]);
    let edges = BTreeMap::from_iter(children.map(|it| ((random.usize(..it), it), f64::from(random.u32(0..6)) * 1e8)));
    let nodes = flops.iter().enumerate().map(|(task, flops)| format!("{task} [size={flops}]\n"));
    let lines = edges.iter().map(|((parent, child), bytes)| format!("{parent} -> {child} [size={bytes}]\n"));
    let text = format!("digraph {{\n{}}}", nodes.chain(lines).collect::<String>());
    ((flops, edges), text)
}

#[test]
fn heft_sends_a_file_where_that_pays_and_not_where_it_does_not() {
    let report = flow(DIAMOND, 4).report();
    assert_within(number(&report["simulated_time_s"]), 1.0 + 1.0 + 4.0 + 2.0, 1e-5);
    assert_within(number(&task(&report, "c")["start_s"]), 2.0, 1e-5);
    assert_eq!([&report["hosts"], &report["transfers"], &report["bytes"]], [2, 1, 1_000_000_000]);
    let heavy = flow(&DIAMOND.replace("c} [size=1e9]", "c} [size=5e9]"), 4);
    assert_within(heavy.time(), 11.0, 1e-5);
    // It looks only for a free core, so both files leave by one link.
    assert_within(heavy.with("--scheduler list").time(), 1.0 + 10.0 + 4.0 + 2.0, 1e-5);
}

#[test]
fn heft_fills_a_gap_and_min_min_starts_with_the_shortest_task() {
    let text = "digraph { a [size=2e9]; b [size=2e9]; c [size=9e9]; small [size=1e9]; {a b} -> c [size=3e9] }";
    let report = flow(text, 2).report();
    assert_eq!(task(&report, "small")["host"], task(&report, "c")["host"]);
    assert_within(number(&task(&report, "small")["start_s"]), 2.0, 1e-5);
    assert_eq!(flow(text, 1).with("--scheduler min-min").report()["tasks"][0]["name"], "small");
}

#[test]
fn transfers_share_links_although_the_plan_does_not_know() {
    let run = flow(DIAMOND, 4)
        .file("plan.csv", "Host, task\r\nn3,d\r\nn0,a\r\nn1,b\r\n\r\nn2,\"c\"\r\n")
        .with("--schedule plan.csv");
    let report = run.report();
    assert_within(number(&report["planned_time_s"]), 8.0, 1e-5);
    assert_within(number(&report["simulated_time_s"]), 9.0, 1e-5);
    assert_within(number(&report["critical_path_s"]["contention"]), 1.0, 1e-4);
    run.file("plan.csv", "task,host\na,n0\nb,n9\n").assert_refused_at("plan.csv:3", "no host \"n9\"");
    run.file("plan.csv", "task,host\na,n0\n").assert_refused("\"b\" has no row");
    run.file("plan.csv", "a,n0\n").assert_refused("must name the columns");
    assert_eq!(run.file("plan.csv", "task;host\na;n0\nb;n1\n \nc;n2\nd;n3").digest(), report["digest"]);
}

#[test]
fn tasks_on_one_host_do_not_wait_for_its_link() {
    let far = cluster(1, "bw='1GBps' lat='50ms'");
    assert_within(flow(DIAMOND, 1).file("platform.xml", far).time(), 11.0, 1e-6);
}

#[test]
fn all_formats_give_one_result() {
    let dax = "<?xml version='1.0'?>\n<adag xmlns='http://pegasus.isi.edu/schema/DAX' version='2.1'>\
        <job id='a' runtime='1'><uses file='in' link='input' size='7'/><uses file='f' link='output' size='1000000000'/></job>\
        <job id='b' runtime='4'><uses file='f' link='input' size='1000000000'/></job>\
        <job id='c'><profile namespace='pegasus' key='runtime'>4</profile><uses name='f' link='input'/></job>\
        <job id='d' runtime='2.00'/><child ref='d'><parent ref='b'/><parent ref='c'/></child></adag>";
    let split = json!({"workflow": {
        "specification": {"files": [{"id": "f", "sizeInBytes": 1e9}], "tasks": [
            {"id": "a", "name": "same", "children": ["b", "c"], "outputFiles": ["f"]},
            {"id": "b", "name": "same", "parents": ["a"], "inputFiles": ["f"]},
            {"id": "c", "parents": ["a"], "inputFiles": ["f"], "children": ["d"]},
            {"id": "d", "parents": ["b"]}]},
        "execution": {"tasks": Value::from_iter([("d", 2), ("c", 4), ("b", 4), ("a", 1)].map(|(id, time)| json!({"id": id, "runtimeInSeconds": time})))}}});
    let file = |link| json!([{"name": "f", "link": link, "size": 1e9}]);
    let old = json!({"workflow": {"jobs": [
        {"name": "a", "id": "ID1", "runtime": 1, "files": file("output")},
        {"name": "b", "runtime": 4, "files": file("input"), "parents": ["a"]},
        {"name": "c", "runtime": 4, "files": file("input"), "parents": ["ID1"], "cores": 8},
        {"name": "d", "runtime": 2, "parents": ["b", "c"]}]}});
    let typed = "\u{feff}// A diamond.\r\nstrict DiGraph \"the flow\" {\r\n rankdir=LR; graph [size=\"7,5\"]\r\n\
        node [shape=box, size=4000000000]\r\n a [size = \"1e9\" label=<<b>a</b>>] /* first */\r\n\
        subgraph cluster_0 { b; c }\r\n d [label=\"\\\"d\\\"\"][size=2E+9]\r\n\
        a:s -> b [size=5]; a->b->d [size=-1]; edge [size=1e9]; a -> b; a -> c; c -> d [size=0] }";
    let expected = flow(DIAMOND, 4).report();
    for text in [dax, &split.to_string(), &old.to_string(), typed] {
        let report = flow(text, 4).with("--core-speed 1Gflop/s").report();
        assert_eq!([&report["tasks"], &report["digest"]], [&expected["tasks"], &expected["digest"]], "{text}");
    }
    assert_contains(&flow(dax, 4).summary(), &["on cores of 4.2", "Files that no task writes"]);
    assert_contains(&flow(&old.to_string(), 4).summary(), &["although 1 task had several"]);
}

#[test]
fn a_bad_workflow_is_refused_with_its_place_and_cause() {
    let deep = format!("digraph {}", "{".repeat(100_000));
    for (text, place, cause) in [
        ("", "flow:1", "expected WfCommons JSON, DAX, or a `digraph`"),
        ("digraph {}", "flow", "no task"),
        ("digraph {\na [size=1]\na -> b }", "flow:3", "\"b\" has no `size`"),
        ("digraph {\na [size=\"1,5\"] }", "flow:2", "\"1,5\" is not a number"),
        ("digraph {\na [size=-1] }", "flow:2", "-1 flops"),
        ("digraph { node [size=1]; z -> a -> b -> a; b -> y }", "flow", "\"a\" waits for itself"),
        ("digraph { node [size=1];\na -- b }", "flow:2", "not \"--\""),
        ("digraph { a [size=1]", "flow:1", "the file ends"),
        (&deep, "flow:1", "nested deeper"),
        ("\n<adag><job id='a' runtime='-1.5'/></adag>", "flow:2", "-1.5 seconds"),
        ("<adag>\n<job id='a'/></adag>", "flow:2", "needs `runtime`"),
        ("<adag><job id='a' runtime='1'/>\n<child ref='b'/></adag>", "flow:2", "no task \"b\""),
        ("<platform/>", "flow", "no DAX"),
        ("{\"workflow\": {\"specification\": {\"tasks\": [{\"id\": \"a\"}]}}}", "flow", "no `runtimeInSeconds`"),
        ("{\"workflow\": ", "flow", "line 1"),
    ] {
        flow(text, 2).assert_refused_at(place, cause);
    }
}

#[test]
fn every_scheduler_keeps_dependencies_and_gives_a_core_one_task_at_a_time() {
    for (seed, (scheduler, hosts)) in (0..).zip(SCHEDULERS.into_iter().flat_map(|it| [(it, 3), (it, 200)])) {
        let ((flops, edges), text) = random_graph(400, seed);
        let platform = FLAT.replace("hosts = 16", &format!("hosts = {hosts}"));
        let run = Run::of("workflow flow --network flow --scheduler").with(scheduler).file("flow", text);
        let report = run.platform(&platform).report();
        let tasks = BTreeMap::from_iter(
            items(&report["tasks"]).map(|it| (it["name"].as_str().unwrap().parse::<usize>().unwrap(), it)),
        );
        let time = |task: usize, key: &str| number(&tasks[&task][key]);
        assert!(edges.keys().all(|&(parent, child)| time(parent, "end_s") <= time(child, "start_s")), "{scheduler}");
        assert!((0..400).all(|it| (time(it, "end_s") - time(it, "start_s") - flops[it] / 1e9).abs() < 1e-9));
        let mut free = BTreeMap::new();
        for task in items(&report["tasks"]) {
            let since = free.insert((task["host"].as_str(), task["core"].as_u64()), number(&task["end_s"]));
            assert!(since <= Some(number(&task["start_s"])) && number(&task["core"]) < 2.0, "{scheduler}: {task}");
        }
    }
}

#[test]
fn a_schedule_takes_the_times_that_simgrid_gives_it() {
    if !is_installed("smpirun") || !is_installed("g++") {
        return;
    }
    let compiler = Run::of("");
    printed_by(
        compiler.program(&["g++", "-std=c++17", "-o", "dag"]).arg(source("tests/programs/dag.cpp")).arg("-lsimgrid"),
    );
    for (seed, scheduler) in (0..).zip(SCHEDULERS) {
        let ((flops, edges), text) = random_graph(150, seed);
        let links = "bw='1GBps' lat='10us' bb_bw='2GBps' bb_lat='5us' core='2'";
        let platform = format!("{HEAD}{}", cluster(6, links));
        let run =
            Run::of("workflow flow --model plain --scheduler").with(scheduler).file("flow", text).platform(&platform);
        let report = run.report();
        let host = |name: usize| task(&report, &name.to_string())["host"].as_str().unwrap();
        let mut input = String::from_iter((0..150).map(|it| format!("task {it} {} {}\n", flops[it], host(it))));
        let (mut last_on_core, mut bare) = (BTreeMap::new(), BTreeSet::new());
        for task in items(&report["tasks"]) {
            let name: usize = task["name"].as_str().unwrap().parse().unwrap();
            bare.extend(last_on_core.insert((host(name), task["core"].as_u64()), name).map(|before| (before, name)));
        }
        for (&(parent, child), &bytes) in &edges {
            match bytes > 0.0 && host(parent) != host(child) {
                true => input += &format!("edge {parent} {child} {bytes}\n"),
                false => _ = bare.insert((parent, child)),
            }
        }
        input.extend(bare.iter().map(|(parent, child)| format!("edge {parent} {child} 0\n")));
        let plain = ["--cfg=network/model:CM02", "--cfg=network/crosstraffic:0", "--cfg=network/TCP-gamma:0"];
        let mut theirs = run.file("input", input).program(&[compiler.path("dag").to_str().unwrap(), "platform.xml"]);
        let ends = printed_by(theirs.args(plain).stdin(File::open(run.path("input")).unwrap()));
        let (whole, planned) = (number(&report["simulated_time_s"]), number(&report["planned_time_s"]));
        let errors = ends.lines().filter_map(|line| line.split_once(' '));
        let errors = Vec::from_iter(
            errors.map(|(name, end)| number(&task(&report, name)["end_s"]) - end.parse::<f64>().unwrap()),
        );
        let worst = errors.iter().fold(0.0, |worst, error| error.abs().max(worst)) / whole;
        println!("{scheduler}: {whole} s, planned {planned} s; the worst task is off by {worst:e} of that");
        assert!(errors.len() == 150 && worst < 1e-3 && whole > 1.05 * planned);
    }
}

#[test]
fn the_example_is_the_same_on_every_layout() {
    let run = Run::of("workflow").argument(example("mosaic.dot")).platform(FLAT);
    let report = run.assert_same(&["digest", "tasks"], parallel_layouts());
    assert!(number(&report["hosts"]) > 1.0 && report["network"] == "packet", "{report}");
}

#[test]
fn the_chart_has_a_bar_for_each_task_and_keeps_names_as_text() {
    let run = flow(&DIAMOND.replace("d [", "\"<script>\" [size=1]; d ["), 4);
    run.with("--report chart.html").summary();
    run.with("--report chart.html").summary();
    let page = run.read("chart.html");
    assert_eq!(page.matches("</title></rect>").count(), 5);
    assert!(page.contains("<title>&lt;script&gt;: ") && !page.contains("<script") && page.contains(">n1, core 0<"));
    run.with("--report flow").assert_refused("it is an input");
}
