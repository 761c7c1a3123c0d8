//! The CPU time of this thread, cheap enough to be read several times in a turn.

use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

/// The thread cannot lose its core and get it back in less time.
const SHORTEST_ABSENCE: Duration = Duration::from_micros(10);
/// The kernel cannot clear a huge page in less time.
const SHORTEST_PAGING: Duration = Duration::from_micros(100);
/// The unit of a thread's times in `/proc`.
const TICK: Duration = Duration::from_millis(10);

/// Asking the kernel costs as much as an event. So it follows the wall clock, and asks only after a gap in which another
/// thread may have had the core.
pub struct Stopwatch {
    total: Duration,
    read: Instant,
    /// When the kernel was last asked, and its answer.
    checked: (Instant, Duration),
    /// Time on new huge pages, which is left out of the total. Real workers would each clear their own at the same time,
    /// but emulated ones share a heap, and whoever first touches a page would keep all others waiting.
    pub paging: Duration,
    /// The thread's page faults at the last look, and its time in the kernel at the start.
    faults: u64,
    kernel_before: Duration,
    /// The last gap that was checked and had no page fault.
    usual_gap: Duration,
}

fn both_clocks() -> (Instant, Duration) {
    let cpu = clock_gettime(ClockId::ThreadCPUTime).try_into().expect("CPU time is not negative");
    (Instant::now(), cpu)
}

/// This thread's page faults, and its time in the kernel, rounded down to a tick.
fn faults_and_kernel_time() -> Option<(u64, Duration)> {
    let status = std::fs::read_to_string("/proc/thread-self/stat").ok()?;
    let mut fields = status.rsplit_once(')')?.1.split_whitespace();
    Some((fields.nth(7)?.parse().ok()?, TICK * fields.nth(4)?.parse::<u32>().ok()?))
}

impl Stopwatch {
    pub fn start() -> Stopwatch {
        let ((faults, kernel_before), checked) = (faults_and_kernel_time().unwrap_or_default(), both_clocks());
        let [total, paging, usual_gap] = [Duration::ZERO; 3];
        Stopwatch { total, read: checked.0, checked, paging, faults, kernel_before, usual_gap }
    }

    /// Since the start.
    pub fn elapsed(&mut self) -> Duration {
        let now = Instant::now();
        let mut gap = now - std::mem::replace(&mut self.read, now);
        if gap >= SHORTEST_ABSENCE {
            let (wall, cpu) = std::mem::replace(&mut self.checked, both_clocks());
            // The thread often loses its core in this very call, which is no part of the gap.
            gap = gap.saturating_sub((now - wall).saturating_sub(self.checked.1 - cpu));
            gap -= self.paging_in(gap);
            self.read = self.checked.0;
        }
        self.total += gap;
        self.total
    }

    /// What a `gap` with a page fault has over a usual one, as far as the thread has been in the kernel at all.
    fn paging_in(&mut self, gap: Duration) -> Duration {
        let mut paging = Duration::ZERO;
        if let Some((faults, kernel)) = (gap >= SHORTEST_PAGING).then(faults_and_kernel_time).flatten() {
            if std::mem::replace(&mut self.faults, faults) < faults {
                let unexplained = (kernel + TICK).saturating_sub(self.kernel_before + self.paging);
                paging = gap.saturating_sub(self.usual_gap).min(unexplained);
            }
            self.checked = both_clocks();
        }
        (self.paging, self.usual_gap) = (self.paging + paging, if paging.is_zero() { gap } else { self.usual_gap });
        paging
    }

    /// What `work` gives, and how long it took.
    pub fn time<T>(&mut self, work: impl FnOnce() -> T) -> (T, Duration) {
        let before = self.elapsed();
        (work(), self.elapsed() - before)
    }
}

#[test]
fn time_off_the_core_does_not_count() {
    let nap = Duration::from_millis(200);
    assert!(Stopwatch::start().time(|| std::thread::sleep(nap)).1 < nap / 2);
}

#[test]
fn new_memory_is_counted_apart() {
    let mut stopwatch = Stopwatch::start();
    stopwatch.time(|| std::hint::black_box(vec![1u8; 64 << 20]));
    assert_eq!(stopwatch.paging.is_zero(), faults_and_kernel_time().is_none());
}
