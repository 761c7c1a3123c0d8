//! The time that a rank is charged, and the time that it is told.

use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use crate::lines::Lines;
use crate::protocol::live::Remark;
use crate::time::clock::Spent;

/// Less computing than this between two calls is not charged: most of it is the measuring, and caches that other ranks
/// have emptied.
const LEAST_COMPUTING: Duration = Duration::from_micros(1);
/// Two readings of the clock differ by at least so many nanoseconds, so that a loop around them ends.
const TICK: u64 = 25;

static CLOCK: Mutex<Clock> = Mutex::new(Clock { is_timed: true, uncharged: Duration::ZERO, last_told: None });
static STOPPED: OnceLock<(f64, Instant)> = OnceLock::new();

struct Clock {
    is_timed: bool,
    /// The computing before the present call, if it was too short to be charged.
    uncharged: Duration,
    /// The picoseconds of the last reading that the simulator has answered, until the rank tells it more.
    last_told: Option<u64>,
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
    clock.uncharged = if computing < LEAST_COMPUTING { computing } else { Duration::ZERO };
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
