//! The page of made-up runs.

use models::explain::{Cause, ClassUse, Explanation, LinkUse, Matrix, RankAccount, Segment, Split};
use pdes_core::time::to_seconds;
use simulator::{Arrangement, Report};
use units::{grouped, percent, quantity};

use super::heat::Scale;
use crate::Detailed;
use crate::sample::sample;

const TIME: u64 = 1_024_000_000;

/// Unlike its neighbours, so that nothing merges.
fn scattered(index: u32) -> f64 {
    f64::from(index.wrapping_mul(0x9e37_79b9) >> 8) / f64::from(1 << 24)
}

fn link(from: &str, to: &str, utilisation: f64) -> LinkUse {
    LinkUse { ends: [from.into(), to.into()], cable: 0, class: 0, bytes: 1e6, utilisation }
}

/// With timelines and a matrix as full as they can be.
fn run(ranks: u32, kind: &str, sizes: &[u32], mut links: Vec<LinkUse>) -> Report {
    links.sort_by(|a, b| b.utilisation.total_cmp(&a.utilisation));
    let (split, call) =
        (Split([1, 1, 1, 1, 1, 0, 0, 0].map(|fifths| fifths * TIME / 5)), serde_json::from_str("9").unwrap());
    let segment = |index: u64| Segment { end: (index + 1) * TIME / 1024, cause: Cause::ALL[index as usize % 5], call };
    let class = |index| ClassUse {
        name: format!("class {index}"),
        links_used: 1,
        bytes: 1e6,
        mean_utilisation: 0.5,
        peak_utilisation: 1.0,
        over_time: (0..64).map(scattered).collect(),
    };
    let bins = ranks.min(128);
    let bytes = (0..bins * bins).map(|cell| (scattered(cell) * 1e9).powi(2) as u64 % 1_000_000).collect();
    let explanation = Explanation {
        queues: None,
        share: None,
        path: None,
        arrows: Vec::new(),
        time: TIME,
        mean_rank: split.0.map(to_seconds),
        findings: Default::default(),
        critical_path: split,
        calls: vec![("waitall".into(), split.0.map(to_seconds))],
        ranks: (0..ranks).map(|rank| RankAccount { rank, host: rank, split, messages: 1, bytes: 1 }).collect(),
        links,
        classes: (0..ranks / 16 + 1).map(class).collect(),
        matrix: Matrix { ranks_per_bin: ranks.div_ceil(bins), bins, bytes },
        timelines: (0..ranks.min(64)).map(|rank| (rank, (0..1024).map(segment).collect())).collect(),
    };
    let arrangement = Arrangement { kind: kind.into(), sizes: sizes.into() };
    let (explanation, traffic) = (Some(explanation), Default::default());
    Report { arrangement, ranks, explanation, energy: None, link_energy: None, traffic, ..sample() }
}

fn page(report: &Report) -> String {
    super::page(Detailed::of(report).unwrap())
}

/// The rectangles of the darkest colour in the figure with this caption, as left, bottom, right and top in percent.
fn hottest(page: &str, caption: &str) -> Vec<[u32; 4]> {
    let figure = page.split_once(&format!("<figcaption>{caption}")).unwrap().1.split_once("</figure>").unwrap().0;
    let path = figure.split_once("area heat7\" d=\"").map_or("", |rest| rest.1.split_once('"').unwrap().0);
    let corners = |rectangle: &str| {
        let numbers: Vec<u32> = rectangle.split(['M', ' ', 'H', 'V']).filter_map(|word| word.parse().ok()).collect();
        std::array::from_fn(|index| (numbers[index] + 50) / 100)
    };
    path.split_terminator('z').map(corners).collect()
}

#[test]
fn the_page_of_163_840_ranks_and_900_000_links_is_under_5_mb() {
    let pick =
        |index: u32, salt: u32, size: u32| (scattered(index.wrapping_mul(index ^ salt)) * f64::from(size)) as u32;
    let arrangements: [(&str, &[u32]); 4] =
        [("dragonfly", &[128, 128]), ("fat-tree", &[5120; 3]), ("grid", &[64, 64, 40]), ("other", &[])];
    for (kind, sizes) in arrangements {
        let end = |index: u32, salt: u32| match kind {
            "dragonfly" => format!("router-{}-{}", pick(index, salt, 128), pick(index, salt + 9, 128)),
            "fat-tree" => format!("switch-{}-{}", 1 + (index + salt) % 3, pick(index, salt, 5120)),
            _ => format!("router-{}", pick(index, salt, 163_840)),
        };
        // A high power leaves the busiest link of a cell anywhere on the scale.
        let links = (0..900_000).map(|index| link(&end(index, 1), &end(index, 2), scattered(index).powi(30)));
        let size = page(&run(163_840, kind, sizes, links.collect())).len();
        assert!((1_000_000..5_000_000).contains(&size), "{kind}: {size} bytes");
    }
}

#[test]
fn a_hot_link_of_a_dragonfly_is_drawn_at_its_groups_and_its_router() {
    let links = vec![link("router-1-0", "router-3-1", 0.8), link("router-2-0", "router-2-1", 0.1)];
    let page = page(&run(4, "dragonfly", &[4, 2], links));
    assert_eq!(hottest(&page, "Global links, from group"), [[75, 50, 100, 75]]);
    assert_eq!(hottest(&page, "Global links, by the router"), [[0, 50, 50, 75]]);
    assert!(hottest(&page, "Links inside a group").is_empty());
}

#[test]
fn a_hot_link_of_a_fat_tree_is_drawn_at_its_lower_switch() {
    let links = vec![link("switch-2-0", "switch-1-3", 0.8), link("node-0", "switch-1-0", 0.8)];
    let page = page(&run(4, "fat-tree", &[4, 2], links));
    assert_eq!(hottest(&page, "Between level 1 and level 2"), [[75, 0, 100, 50]]);
    assert_eq!(hottest(&page, "Between the hosts"), [[0, 50, 25, 100]]);
}

#[test]
fn a_hot_link_of_a_grid_is_drawn_at_its_coordinates() {
    // From (1, 0, 2) to (1, 1, 2).
    let page = page(&run(4, "grid", &[4, 2, 3], vec![link("router-17", "router-21", 0.8)]));
    assert_eq!(hottest(&page, "Along y"), [[25, 50, 50, 100]]);
    assert_eq!(hottest(&page, "z = 2"), [[25, 50, 50, 100]]);
    assert!(hottest(&page, "z = 1").is_empty() && !page.contains("Along x"));
}

#[test]
fn a_small_job_on_a_large_machine_fills_its_maps() {
    let of_hosts = [link("node-0", "router-40-0", 0.1), link("node-9", "router-7-1", 0.1)];
    let between = [link("router-7-0", "router-40-1", 0.8), link("router-40-0", "router-63-1", 0.8)];
    let dragonfly = page(&run(4, "dragonfly", &[74, 2], [of_hosts, between].concat()));
    // The groups 7 and 40, and the rest, through which a detour leads.
    let mut hot = hottest(&dragonfly, "Global links, from group");
    hot.sort_unstable();
    assert_eq!(hot, [[33, 67, 67, 100], [67, 33, 100, 67]]);
    assert!(dragonfly.contains("to group (2 of 74)") && dragonfly.contains(">rest<"));

    let links = vec![link("switch-2-0", "switch-1-90", 0.8), link("switch-1-91", "switch-2-0", 0.1)];
    assert_eq!(hottest(&page(&run(4, "fat-tree", &[500, 2], links)), "Between level 1"), [[0, 0, 50, 50]]);

    // From (1, 0, 30) to (1, 1, 30).
    let torus = page(&run(4, "grid", &[32, 32, 32], vec![link("router-30721", "router-30753", 0.8)]));
    assert_eq!(hottest(&torus, "z = 30"), [[0, 50, 100, 100]]);
    assert!(!torus.contains("z = 0"));
}

#[test]
fn one_hot_link_among_many_stays_in_sight() {
    let links = (0..100_000).map(|index| link("a", "", if index == 777 { 0.8 } else { 0.01 })).collect();
    assert_eq!(hottest(&page(&run(4, "other", &[], links)), "Each link").len(), 1);
}

#[test]
fn a_run_that_takes_no_time_has_a_page_without_bad_numbers() {
    let mut run = run(1, "flat", &[], Vec::new());
    let explanation = run.explanation.as_mut().unwrap();
    (explanation.time, explanation.mean_rank, explanation.critical_path) = (0, [0.0; Cause::COUNT], Split::default());
    (explanation.ranks[0].split, explanation.timelines[0].1) = (Split::default(), Vec::new());
    let page = page(&run);
    assert!(page.contains("The run takes no time.") && !page.contains("NaN") && !page.contains("inf"), "{page}");
}

#[test]
fn the_energy_of_links_is_shown_without_that_of_hosts() {
    let link_energy = Some(models::LinkEnergy { joules: 8.0, traffic_joules: 2.0, links_counted: 3 });
    let page = page(&Report { link_energy, ..run(1, "flat", &[], Vec::new()) });
    assert!(page.contains("<dt>added by traffic</dt><dd>2 J (25%)</dd>") && !page.contains("all hosts"), "{page}");
}

#[test]
fn each_step_of_a_scale_has_its_own_colour() {
    for (peak, steps) in [(1.0, 5), (0.8, 8), (0.35, 7)] {
        let scale = Scale::linear(peak);
        let mut classes: Vec<_> = (1..=100).map(|step| scale.class(peak * f64::from(step) / 100.0)).collect();
        classes.dedup();
        assert_eq!((classes.len(), classes[0], classes[steps - 1]), (steps, "heat0", "heat7"));
    }
}

#[test]
fn numbers_are_short() {
    let quantities = [(0.0, "s"), (1.234e-5, "s"), (0.9999, "s"), (7200.0, "s"), (1.5e9, "B"), (100.0, "B")];
    assert_eq!(
        quantities.map(|(value, unit)| quantity(value, unit)),
        ["0 s", "12.3 µs", "1 s", "7200 s", "1.5 GB", "100 B"]
    );
    assert_eq!([0.0, 1e-9, 0.001_23, 0.456_7, 1.0].map(percent), ["0%", "< 0.0001%", "0.12%", "45.7%", "100%"]);
    assert_eq!([0, 999, 1000, 10_649_600].map(grouped), ["0", "999", "1,000", "10,649,600"]);
}
