//! Decides which request each `wait` and `test` of a rank means.
//!
//! A trace names a request only by its key, and does not say what a `test` or a `waitAny` found.
//! The rules are in `docs/reference/traces.md`. Every pass here is linear in the number of steps.

use rustc_hash::FxHashMap;

use super::action::Key;
use crate::spill::Array;

/// No step.
pub(super) const NONE: u32 = u32::MAX;

/// The actions that have to do with requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    PostSend,
    PostRecv,
    PostCollective,
    Wait,
    Test,
    WaitAll,
    WaitAny,
    TestAll,
    TestAny,
}

impl Kind {
    pub fn is_post(self) -> bool {
        matches!(self, Self::PostSend | Self::PostRecv | Self::PostCollective)
    }

    pub fn is_claim(self) -> bool {
        matches!(self, Self::Wait | Self::Test)
    }
}

/// On a post: every later wait of its key can be served by a newer request.
const SPARE: u8 = 1;
/// On a post: another request of its key was posted after it was tested.
const SUPERSEDED: u8 = 1 << 1;
/// On a post: a `wait` claims it.
pub(super) const WAITED: u8 = 1 << 2;
/// On a post: a `test` claims it.
pub(super) const TESTED: u8 = 1 << 3;
/// On a post: it is completed with the pool.
pub(super) const POOLED: u8 = 1 << 4;
/// On a test or a poll of the pool: it succeeded, so the replay waits there for all that it polls.
pub(super) const COMPLETES: u8 = 1 << 5;
/// On a poll of the pool: the replay waits there for one request.
pub(super) const COMPLETES_ONE: u8 = 1 << 6;

/// One such action. Eight bytes, because a long rank has millions.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub kind: Kind,
    pub flags: u8,
    /// In a test: the number of tests of its key from this one up to the key's next post. It saturates.
    tests_left: u16,
    /// For a `waitall`, the length of its array. For other steps it starts as the number of their key, and
    /// [`Requests::claim`] replaces it: in a wait or a test by the step of its post or [`NONE`], and in a post by the
    /// next step in its [`Queue`].
    pub value: u32,
}

impl Step {
    pub fn has(self, flags: u8) -> bool {
        self.flags & flags != 0
    }
}

/// The unclaimed requests of one key, in two lists that are linked through their steps.
#[derive(Clone, Copy)]
struct Queue {
    /// The ends and the length of those that are surely or probably still pending.
    oldest: u32,
    newest: u32,
    length: u32,
    /// The top of the stack of those that something else has probably completed.
    passed_over: u32,
    /// How many of the rank's `waitAny`s can no longer account for a request of this key.
    wait_anys_used: u32,
}

impl Queue {
    const EMPTY: Self = Self { oldest: NONE, newest: NONE, length: 0, passed_over: NONE, wait_anys_used: 0 };

    fn push(&mut self, steps: &mut [Step], post: u32) {
        steps[post as usize].value = NONE;
        if self.length == 0 {
            self.oldest = post;
        } else {
            steps[self.newest as usize].value = post;
            let oldest = &mut steps[self.oldest as usize];
            if oldest.has(TESTED) {
                oldest.flags |= SUPERSEDED;
            }
        }
        self.newest = post;
        self.length += 1;
    }

    fn pop(&mut self, steps: &[Step]) -> u32 {
        let post = self.oldest;
        self.oldest = steps[post as usize].value;
        self.length -= 1;
        post
    }

    fn pass_over(&mut self, steps: &mut [Step]) {
        let post = self.pop(steps);
        steps[post as usize].value = std::mem::replace(&mut self.passed_over, post);
    }

    /// The request that a wait (which takes it) or a test (which leaves it) means, or [`NONE`].
    fn claim(&mut self, steps: &mut [Step], take: bool) -> u32 {
        let post = if self.length > 0 { self.oldest } else { self.passed_over };
        if post == NONE {
            return NONE;
        }
        steps[post as usize].flags |= if take { WAITED } else { TESTED };
        if take && self.length > 0 {
            self.pop(steps);
        } else if take {
            self.passed_over = steps[post as usize].value;
        }
        post
    }
}

/// The steps so far that complete requests without naming them.
#[derive(Default)]
struct Completions {
    last_wait_all: u32,
    last_poll: u32,
    wait_anys: Array<u32>,
    /// The last such step of the whole program.
    very_last: u32,
}

impl Completions {
    /// Whether the oldest request of `queue`, which has others, was probably complete before step `now`.
    fn has_completed(&self, queue: &mut Queue, steps: &[Step], now: u32) -> bool {
        let (oldest, step) = (steps[queue.oldest as usize], steps[now as usize]);
        if !oldest.has(SPARE) {
            return false;
        }
        let by_test = oldest.has(TESTED)
            && match step.kind {
                // The newer requests need a test each.
                Kind::Test => u32::from(step.tests_left) < queue.length && steps[oldest.value as usize].has(SPARE),
                // Nothing else would complete the newer request.
                _ => self.very_last < now,
            };
        if by_test || oldest.has(SUPERSEDED) || queue.oldest < self.last_poll {
            return true;
        }
        let since = self.wait_anys.partition_point(|&step| step < queue.oldest) as u32;
        let unused = since.max(queue.wait_anys_used);
        let by_wait_any = (unused as usize) < self.wait_anys.len();
        queue.wait_anys_used = unused + u32::from(by_wait_any);
        by_wait_any
    }
}

/// The steps of one rank, or of a stretch of it.
#[derive(Default)]
pub(super) struct Requests {
    pub steps: Array<Step>,
    keys: FxHashMap<Key, u32>,
}

impl Requests {
    pub fn clear(&mut self) {
        self.steps.clear();
        self.keys.clear();
    }

    #[inline(always)]
    pub fn push(&mut self, kind: Kind, value: u32) {
        self.steps.push(Step { kind, flags: 0, tests_left: 0, value });
    }

    #[inline(always)]
    pub fn push_keyed(&mut self, kind: Kind, key: Key) {
        let next = self.keys.len() as u32;
        let number = *self.keys.entry(key).or_insert(next);
        self.push(kind, number);
    }

    /// Points every wait and test at its post.
    pub fn claim(&mut self) {
        let mut completions = Completions { very_last: self.look_ahead(), ..Completions::default() };
        let steps = &mut self.steps[..];
        let mut queues = vec![Queue::EMPTY; self.keys.len()];
        for now in 0..steps.len() as u32 {
            let Step { kind, value, .. } = steps[now as usize];
            match kind {
                Kind::WaitAll => completions.last_wait_all = now,
                Kind::WaitAny => completions.wait_anys.push(now),
                Kind::TestAll | Kind::TestAny => completions.last_poll = now,
                _ => {
                    let queue = &mut queues[value as usize];
                    while queue.length > 0 && queue.oldest < completions.last_wait_all {
                        queue.pass_over(steps);
                    }
                    if kind.is_post() {
                        queue.push(steps, now);
                        continue;
                    }
                    while queue.length > 1 && completions.has_completed(queue, steps, now) {
                        queue.pass_over(steps);
                    }
                    steps[now as usize].value = queue.claim(steps, kind == Kind::Wait);
                }
            }
        }
    }

    /// Points every wait and test at the newest unclaimed post, whatever its key.
    pub fn claim_newest(&mut self, sends_too: bool) {
        let mut unclaimed = Vec::new();
        for now in 0..self.steps.len() {
            let (post, flag) = match self.steps[now].kind {
                Kind::Wait => (unclaimed.pop(), WAITED),
                Kind::Test => (unclaimed.last().copied(), TESTED),
                kind => {
                    if kind.is_post() && (sends_too || kind == Kind::PostRecv) {
                        unclaimed.push(now as u32);
                    } else if kind == Kind::WaitAll && !sends_too {
                        // Otherwise a wait for a send would pass for one for a receive that is long complete.
                        unclaimed.clear();
                    }
                    continue;
                }
            };
            self.steps[now].value = post.unwrap_or(NONE);
            if let Some(post) = post {
                self.steps[post as usize].flags |= flag;
            }
        }
    }

    /// Whether every wait and test has found its post among these steps.
    pub fn needs_nothing_earlier(&self) -> bool {
        !self.steps.iter().any(|step| step.kind.is_claim() && step.value == NONE)
    }

    /// Whether a wait or a `waitall` comes after every post. If so, and the later steps need nothing earlier,
    /// then these steps mean the same without them.
    pub fn leaves_nothing_pending(&self) -> bool {
        let mut since_wait_all = self.steps.iter().rev().take_while(|step| step.kind != Kind::WaitAll);
        since_wait_all.all(|step| !step.kind.is_post() || step.has(WAITED))
    }

    /// Sets [`SPARE`] and `tests_left`. Returns the last step that completes requests without naming them.
    fn look_ahead(&mut self) -> u32 {
        // By key: the later waits that no later post can serve, and the tests before the next post.
        let mut later = vec![(0u32, 0u16); self.keys.len()];
        let mut very_last = 0;
        for (index, step) in self.steps.iter_mut().enumerate().rev() {
            match step.kind {
                Kind::PostSend | Kind::PostRecv | Kind::PostCollective => {
                    let (waits, _) = later[step.value as usize];
                    step.flags = if waits == 0 { SPARE } else { 0 };
                    later[step.value as usize] = (waits.saturating_sub(1), 0);
                }
                Kind::Wait => later[step.value as usize].0 += 1,
                Kind::Test => {
                    let (_, tests) = &mut later[step.value as usize];
                    *tests = tests.saturating_add(1);
                    step.tests_left = *tests;
                }
                _ => very_last = very_last.max(index as u32),
            }
        }
        very_last
    }
}
