//! Figures and verdicts with known answers.

use serde_json::json;

use super::{MESSAGE, TABLES, assert_near, column, ping, run, study, written};
use crate::support::{L, Network::Flow, RING, Run, assert_within, number, on_all_ranks, with_backbone};

#[test]
fn times_sensitivities_and_counts_are_those_of_the_formula() {
    let (found, points) = run(&study(TABLES), 0);
    assert_eq!(points, 6);
    for (row, slowness) in [(&found["cases"][0], 1.0), (&found["cases"][1], 2.0)] {
        assert_near(&row["time"]["mean_s"], ping(1.0, slowness));
        assert_near(&row["latency_doubled"]["by"], ping(2.0, slowness) / ping(1.0, slowness) - 1.0);
        assert_near(&row["bandwidth_halved"]["by"], ping(1.0, 2.0 * slowness) / ping(1.0, slowness) - 1.0);
    }
    let change = &found["cases"][1]["versus_baseline"];
    assert_near(&change["by"], ping(1.0, 2.0) / ping(1.0, 1.0) - 1.0);
    assert!(change["beyond_spread"].is_null() && found["cases"][0]["versus_baseline"].is_null());
    let counts = ["hosts", "switches", "host_cables", "switch_cables"].map(|key| found["platforms"][0][key].clone());
    assert_eq!(counts, [16, 1, 16, 0]);
}

#[test]
fn only_what_is_not_varied_is_flagged() {
    let other = "[[platform]]\nname = 'odd'\nfile = 'flat.toml'\nset = { host.cores = 4, model.eager_below = 8 }\n";
    let vary = "[vary]\n'network.injection.bandwidth' = ['1 GB/s', '0.25 GB/s']";
    let (found, _) = run(&study(&format!("sensitivity = false\n{TABLES}{other}{vary}")), 0);
    assert_eq!(column(&found["differences"], "what"), json!(["cores of a host", "model: eager_below"]));
    assert_eq!(column(&found["differences"], "platform"), json!(["odd", "odd"]));
    assert_eq!(found["cases"][3]["platform"], "slow (network.injection.bandwidth = 0.25 GB/s)");
    assert_near(&found["cases"][3]["time"]["mean_s"], ping(1.0, 4.0));
}

#[test]
fn seeds_draw_placements_and_a_difference_is_held_against_their_spread() {
    let text = "seeds = 12\nplacements = 'random'\nsensitivity = false\n\
                application = [{ name = 'a', trace = 'app.tit' }]\n\
                platform = [{ name = 'ring', file = 'ring.toml' }]\n\
                vary.network.link.bandwidth = ['1 GB/s', '0.999 GB/s', '0.5 GB/s']";
    let (found, _) = run(&study(text).file("ring.toml", RING), 0);
    let plain = |seed| Run::replay(MESSAGE, RING).with(&format!("--placement=random:{seed}")).time();
    let mut times: Vec<_> = (0..12).map(plain).collect();
    times.sort_by(f64::total_cmp);
    assert!(times[0] < times[11]);
    for (key, expected) in [("min_s", times[0]), ("max_s", times[11]), ("mean_s", times.iter().sum::<f64>() / 12.0)] {
        assert_near(&found["cases"][0]["time"][key], expected);
    }
    assert_eq!(column(&column(&found["cases"], "versus_baseline"), "beyond_spread"), json!([null, false, true]));
}

#[test]
fn seeds_draw_faults_and_a_criterion_can_ask_for_every_seed() {
    let condition =
        "[[condition]]\nname = 'worn'\nfault = [{ class = 'injection', fraction = '25%', slow_to = 0.5 }]\n";
    let criterion = |every| {
        format!("[[criterion]]\nname = '{every}'\nplatform = 'fast'\nslower_at_most = '90%'\nevery_seed = {every}\n")
    };
    let text = format!("seeds = 10\nsensitivity = false\n{TABLES}{condition}{}{}", criterion(false), criterion(true));
    let (found, _) = run(&study(&text), 1);
    assert_near(&found["cases"][2]["time"]["min_s"], ping(1.0, 1.0));
    assert_near(&found["cases"][2]["time"]["max_s"], ping(1.0, 2.0));
    assert_eq!(column(&found["criteria"], "passed"), json!([true, false]));
}

#[test]
fn scaling_is_measured_from_the_fewest_ranks() {
    let traces = "[[application]]\nname = 's'\ntrace = ['four.tit', 'one.tit']\nscaling = 'strong'\n\
                  [[application]]\nname = 'w'\ntrace = ['one.tit', 'four.tit']\nscaling = 'weak'\n";
    let criterion = "[[criterion]]\nname = 'scales'\napplication = 's'\nefficiency_at_least = '51%'";
    let text = format!("platform = [{{ name = 'p', file = 'flat.toml' }}]\n{traces}{criterion}");
    let four = on_all_ranks(4, &["compute 5e8"]);
    let study = study(&text).file("one.tit", "0 compute 1e9").file("four.tit", &four);
    let (found, _) = run(&study, 1);
    assert_eq!(column(&found["cases"], "efficiency"), json!([1.0, 0.5, 1.0, 2.0]));
    assert_eq!(found["criteria"][0]["worst"], "50.00% efficient");
    assert_eq!(written(&study, "report.html").matches("<svg").count(), 4);
}

#[test]
fn the_time_beside_a_neighbour_is_the_applications_own() {
    let condition = "[[condition]]\nname = 'shared'\njob = [{ trace = 'long.tit' }]";
    let shared = |top: &str| {
        let study = study(&format!("{top}\n{TABLES}{condition}")).file("flat.toml", with_backbone());
        run(&study.file("long.tit", MESSAGE.replace("1e6", "9e6")), 0).0["cases"][2].take()
    };
    let [alone, halved] = [1.0, 2.0].map(|slowness| Flow.long(L, slowness * Flow.wire(1_000_000)));
    let flows = shared("network = 'flow'");
    assert_near(&flows["time"]["mean_s"], halved);
    assert_near(&flows["versus_normal"]["by"], halved / alone - 1.0);
    // Packets take turns, so the last is within one turn of 64 KiB of where an even share would put it.
    assert_within(number(&shared("resolution = 'packet'")["time"]["mean_s"]), ping(1.0, 2.0), 0.035);
}

#[test]
fn criteria_give_the_exit_status() {
    // The slow platform takes 96.20% longer, the fast one 49.03% less, and that 0.1 + 40 + 1015.696 µs.
    let criteria = [
        ("slower_at_most = '96.3%'", 0),
        ("slower_at_most = '96.2%'", 1),
        ("faster_at_least = '49%'\nthan.platform = 'slow'", 0),
        ("faster_at_least = '49.1%'\nthan.platform = 'slow'", 1),
        ("platform = 'fast'\ntime_at_most = '1055.796 us'", 0),
        ("platform = 'fast'\ntime_at_most = '1055.79 us'", 1),
        ("time_at_most = '2 ms'", 1),
    ];
    let (study, start) = (study(""), format!("differs_in = 'injection bandwidth'\n{TABLES}[[criterion]]\nname = 'c'"));
    for (criterion, status) in criteria {
        study.file("study.toml", format!("{start}\n{criterion}"));
        assert_eq!(run(&study, status).0["criteria"][0]["passed"], status == 0, "{criterion}");
    }
}

#[test]
fn a_point_that_fails_fails_its_criteria_and_no_others() {
    let condition = "[[condition]]\nname = 'cut'\nfault = [{ platform = 'slow', link = ['node-1', 'switch'] },\n\
                     { platform = 'fast', link = ['node-9', 'switch'] }]\n";
    let criteria =
        ["fast", "slow"].map(|it| format!("[[criterion]]\nname = '{it}'\nplatform = '{it}'\ntime_at_most = '1 s'\n"));
    let study = study(&format!("{TABLES}{condition}{}", criteria.concat()));
    let (found, _) = run(&study, 1);
    assert_eq!(column(&found["criteria"], "passed"), json!([true, false]));
    assert_eq!(column(&found["failures"], "case"), json!(["ping at 2 ranks on slow, block, cut"]));
    assert!(found["failures"][0]["cause"].as_str().unwrap().contains("is cut off"), "{found}");
    assert_near(&found["cases"][2]["time"]["mean_s"], ping(1.0, 1.0));
    assert!(found["cases"][3]["time"].is_null());
    assert_eq!(run(&study, 1), (found, 0));
}

#[test]
fn a_preset_gives_its_own_time_and_its_many_parameters_take_one_row() {
    let study = study(&format!("{TABLES}[[platform]]\nname = 'real'\nfile = 'archer2'"));
    let plain = Run::of("--trace app.tit --platform archer2").file("app.tit", MESSAGE).time();
    assert_eq!(run(&study, 0).0["cases"][2]["time"]["mean_s"], plain);
    let page = written(&study, "report.html");
    assert!(page.contains(" model parameters; ") && !page.contains("model: "));
}
