//! Weights, prices, copies and varied workloads.

use serde_json::json;

use super::{TABLES, assert_near, column, ping, run, study, written};
use crate::support::{assert_contains, example, number, read, with_backbone};

/// Only `ping` is slower on `slow`, and it has a quarter of the weight.
fn weighted(before: &str, after: &str) -> String {
    let idle =
        "[[application]]\nname = 'idle'\nweight = 3\nworkload = 'sweep:steps=1'\nranks = 2\nranks_per_host = 2\n";
    format!("sensitivity = false\ndiffers_in = ['injection bandwidth', 'hosts']\n{before}\n{TABLES}{after}\n{idle}")
}

#[test]
fn the_score_is_a_weighted_geometric_mean_and_the_throughput_counts_the_hosts() {
    let text = weighted("", "").replace("set = { ", "set = { network.hosts = 32, ");
    let scores = &run(&study(&text), 0).0["scores"];
    assert_eq!(column(scores, "platform"), json!(["fast", "slow"]));
    let score = (ping(1.0, 1.0) / ping(1.0, 2.0)).powf(0.25);
    assert_near(&scores[1]["score"], score);
    assert_near(&scores[1]["throughput"], 2.0 * score);
    assert!(scores[1]["cost"].is_null() && scores[1]["score_interval"].is_null());
    assert_eq!(run(&study(TABLES), 0).0["scores"], json!([]));
}

#[test]
fn a_condition_counts_by_its_weight() {
    let halved = "[[condition]]\nname = 'even'\nweight = 2\nset = { network.injection.bandwidth = '0.5 GB/s' }";
    let scores = &run(&study(&weighted("", halved)), 0).0["scores"];
    assert_near(&scores[1]["score"], (ping(1.0, 1.0) / ping(1.0, 2.0)).powf(0.25 / 3.0));
}

#[test]
fn cost_and_power_add_up_over_the_parts_and_the_page_says_who_wins() {
    let figures =
        "prices = { host = 1000, switch = 500, port = 10, cable = 2 }\nwatts = { host = '1 kW', port = '5 W' }";
    let tender = study(&weighted(figures, "prices = { fixed = 7, host = 400, cables.injection = 1 }"));
    let scores = &run(&tender, 0).0["scores"];
    let costs = [16.0 * 1012.0 + 500.0, 16.0 * 411.0 + 507.0];
    assert_eq!((column(scores, "cost"), column(scores, "watts")), (json!(costs), json!([16_080.0, 16_080.0])));
    assert_near(&scores[1]["throughput_for_cost"], number(&scores[1]["score"]) * costs[0] / costs[1]);
    assert_eq!(column(scores, "is_best_for_its_cost"), json!([true, true]));
    let words =
        ["fast has the best score", "It gains most on ping", "limited by transfer", "slow does most work for its cost"];
    assert_contains(&tender.summary(), &words);
    assert_contains(&written(&tender, "report.html"), &[words[0], "score by cost, thousands"]);

    let dearer = study(&weighted(figures, "prices = { fixed = 7 }"));
    assert_eq!(column(&run(&dearer, 0).0["scores"], "is_best_for_its_cost"), json!([true, false]));
}

#[test]
fn a_machine_that_fails_a_criterion_does_not_win() {
    let criterion = "[[criterion]]\nname = 'at once'\nplatform = 'fast'\ntime_at_most = '1 ns'";
    let tender = study(&weighted("", criterion));
    let scores = &run(&tender, 1).0["scores"];
    assert_eq!((&scores[0]["platform"], &scores[1]["criteria_failed"]), (&json!("slow"), &json!(["at once"])));
    assert_contains(&written(&tender, "report.html"), &["Only slow has a score", "fast scores higher, but fails"]);
    let sole = study(&weighted("", &criterion.replace("'fast'", "'slow'")));
    run(&sole, 1);
    assert_contains(&written(&sole, "report.html"), &["Only fast has a score", "above slow", "It gains most on ping"]);
}

#[test]
fn copies_fill_each_machine_and_varied_keys_make_applications() {
    let text = "sensitivity = false\nplatform = [{ name = 'p', file = 'bus.toml', vary.network.hosts = [8, 17] }]\n\
                [[application]]\nname = 'a'\nworkload = 'incast:steps=1'\nranks = 2\ncopies = 'full'\nvary.bytes = ['1MB', '4MB']";
    let tender = study(text).file("bus.toml", with_backbone());
    let cases = &run(&tender, 0).0["cases"];
    assert_eq!(column(cases, "copies"), json!([4, 8, 4, 8]));
    assert_eq!(cases[2]["application"], "a (bytes = 4MB)");
    let plain = tender
        .then("--workload incast:steps=1,bytes=4MB --ranks 2 --copies 8 --platform bus.toml --set network.hosts=17");
    assert_near(&cases[3]["time"]["mean_s"], plain.time());
    assert!(plain.time() > 8.0 * 4e-3);
}

#[test]
fn bad_weights_prices_and_copies_are_refused_at_their_lines() {
    let of_application = |key: &str| TABLES.replacen("trace = ", &format!("{key}\ntrace = "), 1);
    let cases = [
        (of_application("weight = -1"), 3, "a weight"),
        (of_application("weight = 0"), 3, "above 0"),
        (of_application("copies = 'all'"), 3, "number of copies"),
        (of_application("copies = 9"), 1, "18 hosts are needed"),
        (of_application("vary.bytes = [1, 2]"), 3, "only the keys of a `workload`"),
        (format!("prices.cables.global = 5\n{TABLES}"), 1, "no class of links `global`"),
        (format!("prices.node = 5\n{TABLES}"), 1, "`node`"),
        (format!("watts.host = 5\n{TABLES}"), 1, "W"),
    ];
    for (text, line, cause) in cases {
        study(&text).assert_refused_at(&format!("study.toml:{line}"), cause);
    }
}

#[test]
fn the_example_of_a_tender_names_a_winner_when_it_is_shrunk() {
    let text = read(example("tender/tender.toml")).replace("../study", example("study").to_str().unwrap());
    let smaller = [
        ("7680", "64"),
        ("batch=256", "batch=4"),
        ("dp=128", "dp=2"),
        ("= 16", "= 2"),
        ("= 1024", "= 16"),
        ("1920", "8"),
    ];
    let tender = study(&smaller.iter().fold(text.replace("seeds = 3", ""), |text, it| text.replace(it.0, it.1)));
    for name in ["fat-tree.toml", "dragonfly.toml", "torus.toml"] {
        tender.file(name, read(example("tender").join(name)));
    }
    let (found, _) = run(&tender, 0);
    assert_eq!((&found["differences"], column(&found["platforms"], "hosts")), (&json!([]), json!([2016, 2016, 2016])));
    assert_contains(&written(&tender, "report.html"), &["has the best score"]);
}
