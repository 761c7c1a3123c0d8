//! Makes tests, probes and waits for any request end as the plan says, and tells the verifier how they have ended.
//!
//! MPI may let a poll fail although it could succeed, so a failure can always be forced. A success is forced by waiting.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{standstill, wait_until};
use crate::call_site;
use crate::lines::Lines;
use crate::plan::{self, Bias};
use crate::protocol::question::{Question, Quorum, Subject};
use crate::protocol::steering::{ASKS, AWAITING, GETS, MOST_FAILING_GAPS, SPINNING};
use crate::recorder::Recorder;

/// A poll that has failed goes on failing for so long, or so often, to show whether the program gives up.
const PATIENCE: (Duration, u32) = (Duration::from_millis(20), 10_000);
/// The same for a loop that counts or reads the clock, and so may well give up.
const LONG_PATIENCE: (Duration, u32) = (Duration::from_millis(300), u32::MAX);
/// It takes so many to see that: the first round of a loop may change what the later ones do not.
const FEWEST_FAILURES: u32 = 3;
/// After so many loops at one site that have not given up, polls fail there only twice.
const PATIENT_LOOPS: u32 = 2;
/// How long a question waits for the position that the plan prefers, and how long at a site that has done nothing but
/// repeat its poll.
const GRACE: [Duration; 2] = [Duration::from_millis(20), Duration::from_secs(1)];
/// A loop is taken to be endless if its state is the same at so many looks, which are so far apart.
const LOOKS: (u32, Duration) = (4, Duration::from_secs(1));

static STATE: Mutex<Option<State>> = Mutex::new(None);
/// How often the program has read MPI's clock.
static CLOCK_READINGS: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
struct State {
    gap: Gap,
    sites: BTreeMap<String, Habits>,
}

#[derive(Default)]
struct Gap {
    number: i32,
    /// How many have been asked.
    questions: i32,
    /// The different ones that have failed, in order.
    vain: Vec<Vain>,
    /// When the program's state was last looked at, what it was, and at how many looks in a row.
    look: Option<(Instant, Option<u64>, u32)>,
}

struct Vain {
    site: String,
    question: Question,
    since: Instant,
    polls: u32,
    /// The [`loop_state`] at its second poll, and whether that has changed by the end of the usual patience.
    state: Option<u64>,
    counts: Option<bool>,
}

impl Vain {
    /// Whether it is to fail once more.
    fn has_patience(&mut self) -> bool {
        if self.polls == 1 {
            self.state = loop_state();
        }
        let lasts = |(time, polls)| self.polls < polls && self.since.elapsed() < time;
        let (is_early, may_go_on) = (self.polls < FEWEST_FAILURES || lasts(PATIENCE), lasts(LONG_PATIENCE));
        is_early || *self.counts.get_or_insert_with(|| self.state.is_none() || self.state != loop_state()) && may_go_on
    }
}

/// What has happened at one site.
#[derive(Default)]
struct Habits {
    /// The gaps in a row in which its poll was made to fail.
    failing_gaps: u32,
    /// The loops that have outlasted the patience.
    loops: u32,
    /// Whether the last of those had no other poll.
    has_only_waited: bool,
    /// How often in a row the grace was of no use. Each time halves it.
    vain_graces: u32,
}

/// A question that has succeeded.
pub struct Decision {
    number: i32,
    question: Question,
    positions: Vec<usize>,
}

fn write_question(lines: &mut Lines, number: i32, question: &Question) {
    lines.text(ASKS).text(&format!("{number} {question}")).end();
}

/// Writes a comment at once.
fn say(write: impl FnOnce(&mut Lines)) {
    Recorder::with(|recorder| {
        write(&mut recorder.lines);
        recorder.lines.flush();
    });
}

impl Decision {
    /// Tells the verifier of it with the lines of the present call, and gives its positions.
    pub fn note(self) -> Vec<usize> {
        Recorder::with(|recorder| {
            write_question(&mut recorder.lines, self.number, &self.question);
            self.positions.iter().fold(recorder.lines.text(GETS), |lines, &at| lines.number(at as u64)).end();
        });
        self.positions
    }
}

pub fn note_clock() {
    CLOCK_READINGS.fetch_add(1, Relaxed);
}

/// A hash of all that a loop could end by, beside its polls. `None` if that is not known.
fn loop_state() -> Option<u64> {
    Some(standstill::state()?.wrapping_add(CLOCK_READINGS.load(Relaxed)))
}

/// How a question ends that may get the `open` positions. `None` if it fails.
pub fn decide(question: Question, open: &[usize], is_ready: impl Fn(usize) -> bool) -> Option<Decision> {
    // No lock is held while this waits, so another thread that calls MPI meanwhile is noticed.
    let mut state = STATE.lock().unwrap().take().unwrap_or_default();
    if state.gap.number != plan::gap() {
        state.gap = Gap { number: plan::gap(), ..Gap::default() };
    }
    let (number, site) = (state.gap.questions, call_site::here());
    state.gap.questions = number.saturating_add(1);
    let positions = state.choose((number, &site, &question), open, &is_ready);
    if positions.is_empty() {
        state.gap.note_failure(number, site, &question);
    }
    *STATE.lock().unwrap() = Some(state);
    (!positions.is_empty()).then_some(Decision { number, question, positions })
}

impl State {
    /// Empty for a failure.
    fn choose(
        &mut self,
        (number, site, question): (i32, &str, &Question),
        open: &[usize],
        is_ready: &dyn Fn(usize) -> bool,
    ) -> Vec<usize> {
        let (fails, forced) = plan::outcome();
        let forced = Vec::from_iter(forced.iter().map(|&position| position as usize));
        let most = if matches!(question.subject, Subject::Requests(Quorum::Some, _)) { usize::MAX } else { 1 };
        let (habits, bias) = (self.sites.entry(site.into()).or_default(), plan::bias());
        if number < fails && !question.blocks {
            return Vec::new();
        } else if number == fails && (1..=most).contains(&forced.len()) && forced.iter().all(|at| open.contains(at)) {
            if !question.blocks {
                say(|lines| lines.text(AWAITING).end());
            }
            wait_until(|| forced.iter().all(|&position| is_ready(position)));
            return forced;
        }

        let preferred = if let Bias::Prefer(position) = bias { position % (open[open.len() - 1] + 1) } else { 0 };
        let (before, after) = open.split_at(open.partition_point(|&position| position < preferred));
        let in_order = || after.iter().chain(before).copied();
        let ready = || Vec::from_iter(in_order().filter(|&position| is_ready(position)).take(most));
        if let Some(vain) = self.gap.vain.iter_mut().find(|vain| vain.site == site && vain.question == *question) {
            let is_patient =
                bias != Bias::None && if habits.loops < PATIENT_LOOPS { vain.has_patience() } else { vain.polls < 2 };
            let positions = if is_patient { Vec::new() } else { ready() };
            if !positions.is_empty() {
                if vain.counts == Some(true) {
                    // It might have given up later, or act on how often it has failed.
                    Recorder::with(|recorder| recorder.lines.unforced());
                }
                (habits.loops, habits.failing_gaps) = (habits.loops + 1, 0);
                habits.has_only_waited = self.gap.vain.len() == 1;
            }
            return positions;
        } else if bias == Bias::Late && !question.blocks && habits.failing_gaps < MOST_FAILING_GAPS {
            habits.failing_gaps += 1;
            return Vec::new();
        }
        habits.failing_gaps = 0;
        if bias != Bias::None {
            let grace = GRACE[usize::from(habits.has_only_waited)] / (1 << habits.vain_graces.min(16));
            let (first, deadline) = (after[0], Instant::now() + grace);
            wait_until(|| is_ready(first) || Instant::now() > deadline);
            if is_ready(first) {
                habits.vain_graces = 0;
                return vec![first];
            }
            habits.vain_graces += 1;
        }
        wait_until(|| !question.blocks || in_order().any(is_ready));
        ready()
    }
}

impl Gap {
    fn note_failure(&mut self, number: i32, site: String, question: &Question) {
        let Some(index) = self.vain.iter().position(|vain| vain.site == site && vain.question == *question) else {
            say(|lines| write_question(lines, number, question));
            let (question, since) = (question.clone(), Instant::now());
            return self.vain.push(Vain { site, question, since, polls: 1, state: None, counts: None });
        };
        let vain = &mut self.vain[index];
        vain.polls = vain.polls.saturating_add(1);
        // Loops that were entered later, or lie further inside, come round more surely than the first.
        if index + 1 == self.vain.len() && self.look.is_none_or(|(time, ..)| time.elapsed() > LOOKS.1) {
            self.look_for_standstill();
        }
    }

    fn look_for_standstill(&mut self) {
        // The first look only starts the clock, since most loops are short and the state may be large.
        let state = self.look.and_then(|_| loop_state());
        let looks = self.look.filter(|look| state.is_some() && look.1 == state).map_or(1, |look| look.2 + 1);
        self.look = Some((Instant::now(), state, looks));
        if looks == LOOKS.0 {
            say(|lines| lines.text(SPINNING).end());
        }
    }
}
