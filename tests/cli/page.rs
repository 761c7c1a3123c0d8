//! The page in a real browser, and the timelines in the readers of their formats.

use serde_json::{Value, json};

use crate::support::{FLAT, L, Network::Packet, OVERHEAD, PING, Run, is_installed, items, number, printed_by};

/// It leaves an attribute, a title and a string of Paje's, fetches a file and runs a script, if it is ever parsed.
const MARKUP: &str = "\"'><!--></title><img src=x onerror=ran=1>&lt;\\#";

/// Takes the place of the page's policy. It lets scripts run, and counts and blocks every request.
const PROBE: &str = r#"<meta http-equiv="Content-Security-Policy"
    content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<script>
var ran = 0, requests = 0;
addEventListener('securitypolicyviolation', () => requests++);
addEventListener('load', () => setTimeout(() => {
    const all = selector => [...document.querySelectorAll(selector)];
    const isSeen = element => element.getBoundingClientRect().height > 0;
    document.body.textContent = '@@' + encodeURIComponent(JSON.stringify({
        ran, requests,
        foreign: all('body script, img, iframe, link, object').length,
        sections: all('section').filter(isSeen).map(section => section.id),
        drawn: all('section').filter(section => [...section.querySelectorAll('.area')].some(isSeen)).map(section => section.id),
        isTooWide: document.documentElement.scrollWidth > innerWidth,
        text: Object.fromEntries(all('section').map(section => [section.id, section.innerText])),
    })).replaceAll('%', ' ') + '@@';
}, 100));
</script>"#;

/// What `program` prints in the replay's folder, or `None` if it is not installed and the test has to be skipped.
fn output_of(replay: &Run, program: &str, arguments: &[&str]) -> Option<String> {
    is_installed(program).then(|| printed_by(replay.program(&[program]).args(arguments)))
}

fn drawn(replay: Run) -> Run {
    let replay = replay.with("--report=run.html --perfetto=run.json --paje=run.paje");
    replay.summary();
    replay
}

/// What the probe finds in Chromium, in the page with `more` at its end.
fn in_browser(replay: &Run, more: &str) -> Option<Value> {
    let page = replay.read("run.html");
    let (before, policy) = page.split_once("<meta http-equiv=\"Content-Security-Policy\"").unwrap();
    replay.file("probed.html", format!("{before}{PROBE}{}{more}", policy.split_once('>').unwrap().1));
    let arguments = [
        "--headless",
        // The sandbox does not start as root.
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--user-data-dir=profile",
        "--window-size=1000,800",
        "--virtual-time-budget=2000",
        "--dump-dom",
        &format!("file://{}/probed.html", replay.folder.path().display()),
    ];
    let dom = output_of(replay, "chromium", &arguments)?;
    let mut words = dom.rsplit("@@").nth(1).unwrap().split(' ');
    let mut bytes = words.next().unwrap().as_bytes().to_vec();
    for word in words {
        bytes.push(u8::from_str_radix(&word[..2], 16).unwrap());
        bytes.extend(word[2..].bytes());
    }
    Some(serde_json::from_slice(&bytes).unwrap())
}

#[track_caller]
fn assert_inert(found: &Value) {
    assert_eq!([&found["ran"], &found["requests"], &found["foreign"]], [0, 0, 0], "{found}");
}

#[track_caller]
fn assert_says(found: &Value, section: &str, words: &str) {
    assert!(found["text"][section].as_str().unwrap().contains(words), "not {words}: {}", found["text"][section]);
}

fn events(replay: &Run, phase: &str) -> Vec<Value> {
    let trace: Value = serde_json::from_str(&replay.read("run.json")).unwrap();
    items(&trace["traceEvents"]).filter(|event| event["ph"] == phase).cloned().collect()
}

#[test]
fn the_page_shows_its_sections_in_order_and_requests_nothing() {
    let replay = drawn(Run::comd());
    let Some(found) = in_browser(&replay, "") else { return };
    assert_inert(&found);
    let sections = "verdict assumptions breakdown messages timeline heat links queues utilisation matrix critical-path \
        provenance";
    assert_eq!(found["sections"], json!(sections.split(' ').collect::<Vec<_>>()));
    assert_eq!(found["drawn"], json!(["breakdown", "timeline", "heat", "utilisation", "matrix"]));
    assert_eq!(found["isTooWide"], false);
    assert_says(&found, "verdict", replay.report()["explanation"]["verdict"].as_str().unwrap());
    assert_says(&found, "heat", "Links to and from hosts");
}

#[test]
fn the_probe_notices_markup_that_gets_through() {
    let Some(found) = in_browser(&drawn(Run::replay(PING, FLAT)), MARKUP) else { return };
    assert_eq!([&found["ran"], &found["requests"], &found["foreign"]], [1, 1, 1], "{found}");
}

#[test]
fn names_of_hosts_jobs_and_files_stay_text() {
    let (name, file) = (json!(MARKUP), MARKUP.replace('/', ""));
    let host = format!("cores = 2\nname_prefix = {name}\npower = {{ idle = '100 W', full = '200 W' }}");
    let replay = Run::of_files("app.tit".as_ref(), format!("{file}.toml").as_ref())
        .file("app.tit", PING.replace("; ", "\n"))
        .file(&format!("{file}.toml"), FLAT.replace("cores = 2", &host))
        .jobs(&format!("[[job]]\nname = {name}\ntrace = 'app.tit'"));
    let replay = drawn(replay);
    assert!(events(&replay, "M")[0]["args"]["name"].as_str().unwrap().contains(&file));
    if let Some(dump) = output_of(&replay, "pj_dump", &["run.paje"]) {
        assert!(dump.contains(&file.replace('"', "'")), "{dump}");
    }
    let Some(found) = in_browser(&replay, "") else { return };
    assert_inert(&found);
    for (section, words) in [("verdict", &*file), ("jobs", MARKUP), ("links", MARKUP), ("provenance", &file)] {
        assert_says(&found, section, words);
    }
    assert_says(&found, "energy", "mean power");
}

#[test]
fn names_of_links_in_xml_stay_text() {
    let id = MARKUP.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;");
    let platform = format!(
        r#"<platform version="4.1"><zone id="z" routing="Full"><host id="a" speed="1Gf"/><host id="b" speed="1Gf"/>
        <link id="{id}&#10;6 0" bandwidth="1GBps" latency="1us"/>
        <route src="a" dst="b"><link_ctn id="{id}&#10;6 0"/></route></zone></platform>"#
    );
    let replay = drawn(Run::replay(PING, &platform));
    assert!(events(&replay, "C")[0]["name"].as_str().unwrap().contains(MARKUP));
    if let Some(dump) = output_of(&replay, "pj_dump", &["run.paje"]) {
        assert!(dump.contains(&format!("{} 6 0", MARKUP.replace('"', "'"))), "{dump}");
    }
    let Some(found) = in_browser(&replay, "") else { return };
    assert_inert(&found);
    ["links", "utilisation"].into_iter().for_each(|section| assert_says(&found, section, MARKUP));
}

/// The cause of each stretch of the rank that receives [`PING`], and how many seconds it takes.
fn receiver() -> [(&'static str, f64); 4] {
    [("late_peer", 1e-3 + OVERHEAD), ("latency", 3.0 * L), ("transfer", Packet.wire(1_000_000)), ("latency", OVERHEAD)]
}

#[test]
fn perfetto_gets_a_track_for_each_rank_and_counters() {
    let replay = drawn(Run::replay(PING, FLAT));
    let tracks: Vec<_> = events(&replay, "M").into_iter().filter(|event| event["name"] == "thread_name").collect();
    assert_eq!(tracks.iter().map(|track| &track["args"]["name"]).collect::<Vec<_>>(), ["rank 0", "rank 1"]);
    let slices: Vec<_> = events(&replay, "X").into_iter().filter(|slice| slice["tid"] == tracks[1]["tid"]).collect();
    assert_eq!(slices.len(), receiver().len(), "{slices:?}");
    let mut clock = 0.0;
    for (slice, (cause, time)) in slices.iter().zip(receiver()) {
        assert_eq!(slice["name"], format!("recv: {}", cause.replace('_', " ")));
        let [start, length] = ["ts", "dur"].map(|key| number(&slice[key]) / 1e6);
        assert!((start - clock).abs() < 1e-9 && (length - time).abs() < 1e-9, "{slice}");
        clock += time;
    }
    let percents: Vec<_> = events(&replay, "C").iter().map(|step| number(&step["args"]["%"])).collect();
    assert!(percents[0] == 0.0 && percents[48] > 99.0 && percents[64..] == [0.0], "{percents:?}");
}

#[test]
fn pajeng_reads_the_states_of_each_rank() {
    let Some(dump) = output_of(&drawn(Run::replay(PING, FLAT)), "pj_dump", &["run.paje"]) else { return };
    let states = dump.lines().filter_map(|line| line.strip_prefix("State, rank 1, Cause, "));
    let states: Vec<Vec<_>> = states.map(|state| state.split(", ").collect()).collect();
    assert_eq!(states.len(), receiver().len(), "{dump}");
    for (state, (cause, time)) in states.iter().zip(receiver()) {
        assert!(state[4] == cause && (state[2].parse::<f64>().unwrap() - time).abs() < 1e-6, "{state:?}");
    }
    assert!(dump.contains("State, rank 0, Call, ") && dump.contains("Variable, class injection, "), "{dump}");
}

/// Each rank sends to the next, and the last to the first.
fn ring(ranks: u32) -> Run {
    let lines = |rank| {
        let [from, to] = [ranks - 1, 1].map(|step| (rank + step) % ranks);
        format!("{rank} irecv {from} 1 1e5; {rank} isend {to} 1 1e5; {rank} waitall 2; ")
    };
    drawn(Run::replay(&(0..ranks).map(lines).collect::<String>(), FLAT))
}

#[test]
fn each_message_is_a_flow_between_two_slices_in_perfetto() {
    let replay = ring(4);
    let (starts, ends, slices) = (events(&replay, "s"), events(&replay, "f"), events(&replay, "X"));
    assert_eq!([starts.len(), ends.len()], [4, 4]);
    let is_in_slice = |end: &Value| {
        let mut own = slices.iter().filter(|slice| slice["tid"] == end["tid"]);
        own.any(|it| (number(&it["ts"])..number(&it["ts"]) + number(&it["dur"])).contains(&number(&end["ts"])))
    };
    for (start, end) in starts.iter().zip(&ends) {
        assert!(start["id"] == end["id"] && is_in_slice(start) && is_in_slice(end), "{start} {end}");
        assert_eq!((number(&end["tid"]) - number(&start["tid"])).rem_euclid(4.0), 1.0);
        assert!(number(&end["ts"]) - number(&start["ts"]) > Packet.wire(100_000) * 1e6);
    }
}

#[test]
fn pajeng_reads_each_message_as_a_link() {
    let Some(dump) = output_of(&ring(4), "pj_dump", &["run.paje"]) else { return };
    let links = Vec::from_iter(dump.lines().filter(|line| line.starts_with("Link, ")));
    assert_eq!(links.len(), 4, "{dump}");
    for rank in 0..4 {
        assert!(links.iter().any(|link| link.contains(&format!(", rank {rank}, rank {}, ", (rank + 1) % 4))), "{dump}");
    }
}
