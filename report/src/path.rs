//! The ranks, calls and links of the critical path, for the summary, the JSON and the page.

use models::explain::{Cause, Explanation};
use pdes_core::time::to_seconds;
use serde::Serialize;
use units::percent;

#[derive(Serialize)]
pub struct PathReport {
    /// The length of the path's end, which the other figures are about.
    pub traced_s: f64,
    /// That as a part of the whole path, from the start of its job.
    pub traced_share: f64,
    pub in_messages_s: f64,
    pub ranks: Vec<Holder>,
    pub calls: Vec<Holder>,
    pub links: Vec<Holder>,
}

/// A rank, a call or a link.
#[derive(Default, Serialize)]
pub struct Holder {
    /// How people are told of it.
    #[serde(skip)]
    pub label: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    rank: Option<u32>,
    /// For a rank, that of its host.
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    class: Option<String>,
    pub time_s: f64,
}

impl PathReport {
    pub fn of(explanation: &Explanation) -> Option<PathReport> {
        let path = explanation.path.as_ref()?;
        let whole = explanation.time.saturating_sub(explanation.critical_path[Cause::BeforeStart]);
        let holder = |label, name: &String, time| Holder {
            label,
            name: name.clone(),
            time_s: to_seconds(time),
            ..Holder::default()
        };
        let ranks = path.ranks.iter().map(|it| Holder {
            rank: Some(it.rank),
            ..holder(format!("rank {} on {}", it.rank, it.host), &it.host, it.time)
        });
        let links = path.links.iter().map(|it| Holder {
            class: Some(it.class.clone()),
            ..holder(format!("{} ({})", it.name, it.class), &it.name, it.time)
        });
        Some(PathReport {
            traced_s: to_seconds(path.length),
            traced_share: path.length as f64 / whole.max(1) as f64,
            in_messages_s: to_seconds(path.in_messages),
            ranks: ranks.collect(),
            calls: path.calls.iter().map(|(name, time)| holder(name.clone(), name, *time)).collect(),
            links: links.collect(),
        })
    }

    /// Lines for the summary, each of which names so `few`.
    pub fn rows(&self, few: usize) -> [(&'static str, String); 4] {
        let share = |seconds: f64| percent(seconds / self.traced_s);
        let named = |holders: &[Holder]| {
            let each = holders.iter().take(few).map(|it| format!("{} {}", it.label.escape_debug(), share(it.time_s)));
            Vec::from_iter(each).join(", ")
        };
        let ranks = [named(&self.ranks), format!("in messages {}", share(self.in_messages_s))];
        let part = format!("only its last {}, which the next shares are of", percent(self.traced_share));
        [
            ("path traced", if self.traced_share < 1.0 { part } else { String::new() }),
            ("path by rank", ranks.join("; ").trim_start_matches("; ").into()),
            ("path by call", named(&self.calls)),
            ("path by link", named(&self.links)),
        ]
    }
}
