//! `pdes-sim study`.

mod basis;
mod figures;
mod files;
mod platforms;
mod resuming;
mod scores;

use serde_json::Value;

use crate::support::{FLAT, L, Network::Packet, Run, items, report_of, stderr};

/// Ten lines: one message, on a platform and on one with half its bandwidth. More tables can follow.
const TABLES: &str = r#"[[application]]
name = "ping"
trace = "app.tit"
[[platform]]
name = "fast"
file = "flat.toml"
[[platform]]
name = "slow"
file = "flat.toml"
set = { network.injection.bandwidth = "0.5 GB/s" }
"#;

const MESSAGE: &str = "0 send 1 0 1e6\n1 recv 0 0 1e6\n";

/// The time of [`MESSAGE`] with so many times the latency and the time on the wire of [`FLAT`].
fn ping(latency: f64, slowness: f64) -> f64 {
    Packet.long(L * latency, Packet.wire(1_000_000) * slowness)
}

fn study(text: &str) -> Run {
    Run::of("study study.toml").file("study.toml", text).file("flat.toml", FLAT).file("app.tit", MESSAGE)
}

/// The JSON of a study that ends with `status`, and how many points it had to run.
#[track_caller]
fn run(study: &Run, status: i32) -> (Value, usize) {
    let output = study.with("--json").output();
    let (report, errors) = (report_of(&output, status), stderr(&output));
    let count = errors.split(" to run").next().and_then(|start| start.rsplit(' ').next()?.parse().ok());
    (report, count.unwrap())
}

fn column(rows: &Value, key: &str) -> Value {
    items(rows).map(|row| row[key].clone()).collect()
}

fn written(study: &Run, name: &str) -> String {
    study.read(&format!("study-results/{name}"))
}

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    let is_near = |found: f64| (found - expected).abs() <= 1e-6 * expected.abs();
    assert!(found.as_f64().is_some_and(is_near), "{found}, but {expected} expected");
}
