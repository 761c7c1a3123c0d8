//! `pdes-sim calibrate`, on output that is made up from known figures.

mod hpcc;
mod layouts;
mod nccl;

use std::fmt::Write;

use serde_json::Value;

use crate::support::{FLAT, Run, assert_contains, assert_exits, items, number};

fn sizes() -> impl Iterator<Item = u64> + Clone {
    (0..=22).map(|power| 1 << power)
}

/// The one-way seconds of a path of this latency and bandwidth, whose handshake starts at 16 KiB.
fn one_way(latency: f64, bandwidth: f64) -> impl Fn(u64) -> f64 {
    move |bytes| latency * if bytes < 16384 { 1.0 } else { 3.0 } + (bytes + 16) as f64 / bandwidth
}

fn imb(name: &str, ranks: u32, sizes: impl Iterator<Item = u64>, time: impl Fn(u64) -> f64) -> String {
    let mut text = format!("#----\n# Benchmarking {name} \n# #processes = {ranks} \n#----\n");
    let is_plain = name == "PingPong";
    let columns = if is_plain { "t[usec] Mbytes/sec" } else { "t_min[usec] t_max[usec] t_avg[usec]" };
    writeln!(text, " #bytes #repetitions {columns}").unwrap();
    for bytes in sizes {
        let micros = time(bytes) * 1e6;
        let figures = if is_plain { format!("{micros:.3} 1.00") } else { format!("0.01 {micros:.3} 0.02") };
        writeln!(text, "{bytes:>12} 1000 {figures}").unwrap();
    }
    text + "\n# All processes entering MPI_Finalize\n"
}

fn osu(title: &str, columns: &str, figures: impl Fn(u64) -> String) -> String {
    let rows: String = sizes().map(|bytes| format!("{bytes:<10} {}\n", figures(bytes))).collect();
    format!("\n# OSU MPI {title}\n# Datatype: MPI_CHAR.\n# Size       {columns}\n{rows}")
}

fn ping_pong() -> String {
    imb("PingPong", 2, sizes(), one_way(2e-6, 10e9))
}

fn calibrate(arguments: &str) -> Run {
    Run::of(&format!("calibrate --output fit.toml {arguments}"))
}

/// A calibration from one log, `out.txt`.
fn calibrate_log(log: &str) -> Run {
    calibrate("out.txt").file("out.txt", log)
}

/// A fitted figure, in the unit that it must have.
#[track_caller]
fn assert_fitted(report: &Value, key: &str, (expected, unit): (f64, &str)) {
    let text = report["fitted"][key].as_str().unwrap_or_else(|| panic!("no {key} in {}", report["fitted"]));
    let found: f64 =
        text.trim_matches('"').strip_suffix(unit).unwrap_or_else(|| panic!("{key} is {text}")).trim().parse().unwrap();
    assert!((found / expected - 1.0).abs() < 0.04, "{key} is {text}, not {expected} {unit}");
}

#[test]
fn a_ping_pong_of_either_suite_gives_latency_bandwidth_and_threshold() {
    let latency =
        osu("Latency Test v7.4", "Avg Latency(us)", |bytes| format!("{:.3}", one_way(2e-6, 10e9)(bytes) * 1e6));
    let labelled: String = ping_pong().lines().map(|line| format!("0: {line}\r\n")).collect();
    for text in [ping_pong(), latency, format!("\u{feff}{labelled}srun: 2 tasks done")] {
        let run = calibrate_log(&text);
        let report = run.report();
        // Each end of the path has an overhead of 100 ns, and a packet takes 10 ns of a port.
        assert_fitted(&report, "network.injection.latency", (895.0, "ns"));
        assert_eq!(report["fitted"]["network.injection.bandwidth"], "\"10.16 GB/s\"");
        assert_fitted(&report, "model.eager_below", (16384.0, ""));

        let time = Run::replay("0 send 1 0 300000; 1 recv 0 0 300000", &run.read("fit.toml")).time_of_rank(1);
        assert!((time / one_way(2e-6, 10e9)(300_000) - 1.0).abs() < 0.01, "{time}");
    }
}

#[track_caller]
fn assert_meets_every_point(report: &Value, within: f64) {
    let mut points = items(&report["benchmarks"]).flat_map(|benchmark| items(&benchmark["points"]));
    assert!(points.all(|point| number(&point["error"]).abs() < within), "{report}");
}

#[test]
fn a_fit_on_flows_has_no_headers_or_overhead_and_stays_on_flows() {
    let run = calibrate_log(&ping_pong()).with("--network flow");
    let report = run.report();
    assert_fitted(&report, "network.injection.latency", (1.0, "us"));
    assert_eq!(report["fitted"]["network.injection.bandwidth"], "\"10 GB/s\"");
    assert_meets_every_point(&report, 0.01);
    assert_eq!(run.then("--workload barrier --ranks 2 --platform fit.toml").report()["network"], "flow");
    assert_exits(&calibrate_log("").with("--network fluid").output(), 2, "expected one of `packet`, `flow`");
}

#[test]
fn a_fit_allows_for_large_headers_on_a_slow_link() {
    let sheet =
        sheet("{ latency = '1 us', bandwidth = '1 GB/s' }") + "[model]\npacket_payload = 1024\npacket_header = 256";
    let time = |bytes: u64| one_way(10e-6, 0.1e9)(bytes) + (bytes.div_ceil(1024) * 256) as f64 / 0.1e9;
    let log = imb("PingPong", 2, sizes(), time);
    let report = calibrate_log(&log).platform(&sheet).with("--resolution packet").report();
    assert_fitted(&report, "network.injection.bandwidth", (100.0, "MB/s"));
    assert_fitted(&report, "network.injection.latency", (4.9, "us"));
    assert_meets_every_point(&report, 0.03);
}

#[test]
fn an_exchange_waits_for_its_acknowledgement_too() {
    let time = |bytes| one_way(2e-6, 10e9)(bytes) + if bytes < 16384 { 0.0 } else { 2e-6 };
    let report = calibrate_log(&imb("Sendrecv", 2, sizes(), time)).report();
    assert_fitted(&report, "model.eager_below", (16384.0, ""));
    assert_meets_every_point(&report, 0.03);
}

#[test]
fn a_ping_pong_that_is_too_fast_for_the_default_overhead_lowers_it() {
    let run = calibrate("--one-host in.txt").file("in.txt", imb("PingPong", 2, sizes(), one_way(120e-9, 10e9)));
    let report = run.report();
    assert_fitted(&report, "model.overhead", (61.0, "ns"));
    assert_meets_every_point(&report, 0.04);
}

#[test]
fn a_protocol_that_the_model_lacks_becomes_a_delay_and_the_residuals_are_reported() {
    let stepped = |bytes| one_way(2e-6, 10e9)(bytes) + if (512..16384).contains(&bytes) { 0.5e-6 } else { 0.0 };
    let run = calibrate("a.txt b.txt --plot fit.svg").file("a.txt", imb("PingPong", 2, sizes(), stepped));
    let run = run.file("b.txt", imb("Allreduce", 2, [8].into_iter(), |_| 4e-6) + &imb("Uniband", 2, sizes(), |_| 1.0));
    let report = run.report();
    let errors = |index: usize| items(&report["benchmarks"][index]["points"]).map(|point| number(&point["error"]));
    assert!(errors(0).all(|error| error.abs() < 0.03) && errors(0).count() == 23, "{report}");
    // A collective on two hosts is predicted, not fitted.
    assert!(errors(1).all(|error| (error + 0.5).abs() < 0.01), "{report}");
    assert_contains(&run.summary(), &["-50% at 8 bytes", "b.txt:10: Uniband is not modelled"]);
    assert_eq!(run.read("fit.svg").matches("<circle").count(), 23 + 1 + 2, "every point, and two legends");
}

#[test]
fn streams_give_the_overhead_and_the_message_rate() {
    let window = |bytes: u64| 64.0 * f64::max(200e-9, bytes as f64 / 10e9) + 4e-6;
    let one = osu("Bandwidth Test v5.8", "Bandwidth (MB/s)", |bytes| {
        format!("{:.2}", 64.0 * bytes as f64 / window(bytes) / 1e6)
    });
    // With few pairs, the fitted rate would also make up for the receives that the model pays at the end of a window.
    let title = "Multiple Bandwidth / Message Rate Test v7.4\n# [ pairs: 64 ] [ window size: 64 ]";
    let many = osu(title, "MB/s  Messages/s", |bytes| {
        format!("0.01 {:.2}", 4096.0 / (4096.0 / f64::min(10e6, 10e9 / bytes as f64) + 4e-6))
    });
    let wide = FLAT.replace("cores = 2", "cores = 128");
    let on_wide_hosts = calibrate("many.txt --platform wide.toml --max-bytes 16").file("wide.toml", wide);
    on_wide_hosts.file("many.txt", &many).assert_refused("state --ranks-per-host 64");
    let report =
        calibrate("all.txt --ranks-per-host 64 --max-bytes 16").file("all.txt", ping_pong() + &one + &many).report();
    assert_fitted(&report, "model.overhead", (200.0, "ns"));
    assert_fitted(&report, "network.injection.latency", (800.0, "ns"));
    assert_fitted(&report, "network.injection.message_rate", (10.0, "M/s"));
}

#[test]
fn benchmarks_inside_a_host_give_its_memory_and_what_collectives_add() {
    let truth = "[host]\nspeed = '1 Gflop/s'\ncores = 8\nshared_memory = { bandwidth = '8 GB/s', latency = '100 ns' }\n\
                 memory.bandwidth = '24 GB/s'\n[network]\ntopology = 'flat'\nhosts = 4\n\
                 injection = { bandwidth = '10 GB/s', latency = '1 us' }\n\
                 [model]\neager_below = 16384\nstaging.allreduce = [{ times = 0 }, { above = 4096, times = 3 }]";
    let measure = |name: &str, ranks: u32| {
        let hosts = Run::of(&format!("--ranks {ranks} --ranks-per-host 8")).platform(truth);
        let time = |bytes| hosts.with(&format!("--workload {}:bytes={bytes}", name.to_lowercase())).time();
        imb(name, ranks, [64, 4096, 65536, 1 << 20].into_iter(), time)
    };
    let inside = imb("PingPong", 2, sizes(), one_way(300e-9, 8e9)) + &measure("Alltoall", 8) + &measure("Allreduce", 8);
    let run = calibrate("net.txt test.txt --ranks-per-host 8 --one-host in.txt").file("net.txt", ping_pong());
    let report = run.file("in.txt", &inside).file("test.txt", measure("Allreduce", 32)).report();
    assert_fitted(&report, "host.shared_memory.latency", (100.0, "ns"));
    assert_fitted(&report, "host.memory.bandwidth", (24.0, "GB/s"));
    assert_eq!(report["benchmarks"][1]["title"], "Allreduce, 32 ranks on 4 hosts");
    assert!(number(&report["benchmarks"][1]["median_error"]) < 0.05, "{report}");
}

#[test]
fn a_far_ping_pong_scales_the_fabric_and_the_rest_of_the_platform_stays() {
    let base = "# Ours.\nhost = { speed = '1 Gflop/s' }\n[network]\ntopology = 'fat-tree'\nhosts_per_leaf = 4 # measured\n\
                injection = { bandwidth = '6 GB/s', latency = '0 s', ports = 2, port_rule = 'striped' }\n\
                level = [{ children = 4, parents = 4, link = { bandwidth = '25 GB/s', latency = '100 ns' } }]\n";
    let far = imb("PingPong", 2, sizes(), one_way(2.6e-6, 10e9));
    let run = calibrate("near.txt --platform fit.toml --far far.txt").file("fit.toml", base);
    let report = run.file("near.txt", ping_pong()).file("far.txt", &far).report();
    assert_fitted(&report, "network.level.0.link.latency", (300.0, "ns"));
    assert_fitted(&report, "network.injection.bandwidth", (5.0, "GB/s"));
    assert_contains(&run.read("fit.toml"), &["# Ours.", "hosts_per_leaf = 4 # measured"]);
    assert!(report["median_error"].as_f64() < Some(0.01), "{report}");
}

#[test]
fn bad_output_gets_its_line_and_cause_and_no_file_is_written() {
    let (good, allreduce) = (ping_pong(), osu("Allreduce Latency Test v7.4", "Avg Latency(us)", |_| "1.5".into()));
    let waiting = "= 2\n# ( 46 additional processes waiting in MPI_Barrier)";
    for (text, place, cause) in [
        ("hello".to_owned(), "out.txt", "no output of"),
        (good[..good.find(" 1.00").unwrap()].to_owned(), "out.txt:6", "cut short"),
        (good.replace("2.002", "2,002"), "out.txt:6", "decimal point"),
        (good.lines().take(4).collect::<Vec<_>>().join("\n"), "out.txt:2", "no results"),
        (good.replace("= 2 ", waiting), "out.txt:2", "--ranks-per-host"),
        (allreduce, "out.txt:2", "--ranks"),
        (imb("PingPong", 2, sizes(), one_way(0.3e-6, 10e9)) + &good, "out.txt:6", "--one-host"),
    ] {
        let run = calibrate_log(&text);
        run.assert_refused_at(place, cause);
        assert_eq!(run.names_in("."), ["out.txt"], "{cause}");
    }
    calibrate_log(&good).then("calibrate out.txt --output ./out.txt").assert_refused_at("./out.txt", "an input");
}

fn sheet(injection: &str) -> String {
    format!("host = {{ speed = '1 Gflop/s' }}\n[network]\ntopology = 'flat'\nhosts = 4\ninjection = {injection}\n")
}

#[test]
fn no_fit_is_above_the_stated_line_rate() {
    let stream = osu("Bandwidth Test v5.8", "Bandwidth (MB/s)", |bytes| format!("{:.2}", f64::min(bytes as f64, 10e3)));
    let run = |log: &str, rate: &str, rest: &str| {
        calibrate_log(log).platform(&sheet(&format!("{{ latency = '1 us', bandwidth = '{rate}'{rest}")))
    };
    for (log, rate, rest) in [
        (ping_pong(), "75 Gb/s", "}"),
        (ping_pong(), "5 GB/s", ", ports = 2 }"),
        (ping_pong(), "5 GB/s", "} # fitted"),
        (stream, "75 Gb/s", "}"),
    ] {
        let refused = run(&log, rate, rest);
        let message = refused.failure(2);
        assert!(message.starts_with("out.txt:") && message.contains("above the line rate"), "{message}");
        assert!(!refused.path("fit.toml").exists());
    }
    for (rate, rest, fitted) in [
        ("9.9 GB/s", "}", "\"9.9 GB/s\""),
        ("9 GB/s", "} # fitted", "\"10.16 GB/s\""),
        ("1 GB/s", "} # assumed", "\"10.16 GB/s\""),
    ] {
        assert_eq!(run(&ping_pong(), rate, rest).report()["fitted"]["network.injection.bandwidth"], fitted);
    }
}

#[test]
fn what_is_left_unfitted_is_named() {
    let run = calibrate_log(&imb("PingPong", 2, sizes().take(10), one_way(2e-6, 10e9)));
    let report = run.report();
    let is_listed = |key| items(&report["unfitted"]).any(|figure| figure["key"] == key);
    let keys = ["network.injection.bandwidth", "host.shared_memory", "model.overhead", "network.injection.latency"];
    assert_eq!(keys.map(is_listed), [true, true, true, false], "{report}");
    assert_contains(run.summary().split_once("not fitted").unwrap().1, &["network.injection.bandwidth"]);
}

#[test]
fn only_earlier_outputs_are_replaced() {
    let run = calibrate_log(&ping_pong()).with("--plot fit.svg");
    assert_eq!(run.summary(), run.summary());
    run.file("fit.svg", "<svg>a drawing</svg>").assert_refused_at("fit.svg", "not overwritten");
    run.file("fit.toml", sheet("{ latency = '1 us', bandwidth = '25 GB/s' }"));
    run.assert_refused_at("fit.toml", "not overwritten");
    calibrate_log(&ping_pong()).with("--plot ./fit.toml").assert_refused_at("./fit.toml", "two outputs");
}

#[test]
fn a_delivered_machine_is_accepted_or_its_slow_sizes_are_listed() {
    let fitted = calibrate_log(&ping_pong());
    fitted.summary();
    let delivered = |slowdown: f64| {
        let time = |bytes| one_way(2e-6, 10e9)(bytes) * if bytes >= 1 << 21 { slowdown } else { 0.7 };
        let accept = fitted.then("calibrate --compare --tolerance 10% --platform fit.toml new.txt");
        accept.file("new.txt", imb("PingPong", 2, sizes(), time))
    };
    assert_contains(&delivered(1.05).summary(), &["PASS"]);
    let slow = delivered(1.2);
    assert_exits(&slow.output(), 1, "over 10% slower than predicted at 2 of 23 points");
    assert_contains(&crate::support::stdout(&slow.output()), &["PingPong, 2 ranks on 2 hosts falls short", "4194304"]);
    let report = crate::support::report_of(&slow.with("--json").output(), 1);
    let found = items(&report["acceptance"]["shortfalls"]).map(|it| [number(&it["hosts"]), number(&it["bytes"])]);
    assert_eq!(Vec::from_iter(found), [[2.0, 2_097_152.0], [2.0, 4_194_304.0]]);
    assert_exits(
        &slow.then("calibrate --compare --tolerance 10 --platform fit.toml new.txt").output(),
        2,
        "a percentage",
    );
}
