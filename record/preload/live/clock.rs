//! The time that a rank is charged, and the time that it is told.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use crate::lines::Lines;
use crate::protocol::live::Remark;
use crate::time::clock::Spent;

/// Less computing than this between two calls is not charged: most of it is the measuring, and caches that other ranks
/// have emptied.
const LEAST_COMPUTING: Duration = Duration::from_micros(1);
/// An interrupt adds up to this to a gap, and the kernel counts it as the rank's own time. A hundredth of such gaps would
/// spoil a benchmark of latency, since all ranks wait for each.
const INTERRUPT: Duration = Duration::from_micros(32);
/// So many gaps without computing between the same two functions excuse one interrupt there. Work that is mistaken for
/// interrupts thus stays below [`LEAST_COMPUTING`] for each call. At most two excuses are kept.
const GAPS_PER_INTERRUPT: u32 = 32;
/// Two readings of the clock differ by at least so many nanoseconds, so that a loop around them ends.
const TICK: u64 = 25;

static CLOCK: Mutex<Clock> = Mutex::new(Clock { is_timed: true, uncharged: Duration::ZERO, last_told: None });
static GAPS: Mutex<Gaps> = Mutex::new(Gaps { between: [0; 2], empty: BTreeMap::new() });
static STOPPED: OnceLock<(f64, Instant)> = OnceLock::new();

struct Clock {
    is_timed: bool,
    /// The computing before the present call, if it was not charged.
    uncharged: Duration,
    /// The picoseconds of the last reading that the simulator has answered, until the rank tells it more.
    last_told: Option<u64>,
}

struct Gaps {
    /// The functions around the present gap, by the addresses of their names.
    between: [usize; 2],
    /// By those, the recent gaps without computing that have not excused an interrupt.
    empty: BTreeMap<[usize; 2], u32>,
}

impl Gaps {
    /// Whether the `computing` in the present gap is the program's own.
    fn is_work(&mut self, computing: Duration) -> bool {
        let empty = self.empty.entry(self.between).or_default();
        let (is_work, left) = match empty.checked_sub(GAPS_PER_INTERRUPT) {
            _ if computing < LEAST_COMPUTING => (false, (*empty + 1).min(2 * GAPS_PER_INTERRUPT)),
            Some(left) if computing < INTERRUPT => (false, left),
            _ => (true, 0),
        };
        *empty = left;
        is_work
    }
}

/// Called as a call of `function` begins.
pub fn enter(function: &'static str) {
    let between = &mut GAPS.lock().unwrap().between;
    *between = [between[1], function.as_ptr().addr()];
}

pub fn begin(is_timed: bool) {
    CLOCK.lock().unwrap().is_timed = is_timed;
}

/// The part of a gap that goes to the simulator.
pub fn charged(Spent { computing, sleeping }: Spent) -> Spent {
    let mut clock = CLOCK.lock().unwrap();
    if !clock.is_timed {
        return Spent::default();
    }
    clock.uncharged = if GAPS.lock().unwrap().is_work(computing) { Duration::ZERO } else { computing };
    Spent { computing: computing - clock.uncharged, sleeping }
}

/// The nanoseconds of computing before the present call that have not been charged.
pub fn uncharged() -> u64 {
    CLOCK.lock().unwrap().uncharged.as_nanos() as u64
}

/// Takes the last reading, as the rank leaves MPI.
pub fn stop(lines: &mut Lines) {
    STOPPED.get_or_init(|| (read(lines), Instant::now()));
}

/// After that, the time goes on from there as the real one does.
pub fn read_after_stop() -> Option<f64> {
    STOPPED.get().map(|(time, since)| time + since.elapsed().as_secs_f64())
}

pub fn forget() {
    CLOCK.lock().unwrap().last_told = None;
}

/// The simulated time in seconds. A rank that only reads the clock again and again sleeps from each reading to the
/// next, and so knows the time without asking.
pub fn read(lines: &mut Lines) -> f64 {
    let Clock { uncharged, last_told, .. } = *CLOCK.lock().unwrap();
    let picoseconds = match (last_told, lines.unwritten_time()) {
        (Some(time), (0, slept)) => {
            *slept += TICK.max(uncharged.as_nanos() as u64);
            time + 1000 * *slept
        }
        _ => {
            let time = super::ask(lines, &Remark::Clock).time;
            *CLOCK.lock().unwrap().last_told.insert(time)
        }
    };
    picoseconds as f64 / 1e12
}

#[test]
fn only_a_rare_short_delay_where_there_is_usually_none_is_excused() {
    let gaps = &mut Gaps { between: [1, 2], empty: BTreeMap::new() };
    let is_work_after = |gaps: &mut Gaps, empty: u32, microseconds| {
        (0..empty).for_each(|_| assert!(!gaps.is_work(LEAST_COMPUTING / 2)));
        gaps.is_work(Duration::from_micros(microseconds))
    };
    assert_eq!([31, 31, 32].map(|empty| is_work_after(gaps, empty, 10)), [true, true, false]);
    assert_eq!([1000, 0, 0].map(|empty| is_work_after(gaps, empty, 10)), [false, false, true]);
    assert!(is_work_after(gaps, 1000, 32) && !is_work_after(gaps, 1000, 10));
    gaps.between = [2, 3];
    assert!(is_work_after(gaps, 0, 10));
}
