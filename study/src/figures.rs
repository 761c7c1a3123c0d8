//! The figures of one case: its times over all seeds, and how they compare with those of other cases.

use serde::Serialize;

use crate::file::Scaling;
use crate::plan::Case;

/// A figure is absent if it does not apply, or needs a point that failed.
#[derive(Serialize)]
pub struct Row<'p> {
    #[serde(skip)]
    pub case: Case,
    pub application: &'p str,
    pub ranks: u32,
    /// The hosts of the application, without those of other jobs.
    pub hosts_used: u32,
    /// The most ranks on one of those hosts.
    pub ranks_per_host: u32,
    pub platform: &'p str,
    pub placement: &'p str,
    pub condition: &'p str,
    /// Of the application, side by side.
    pub copies: u32,
    pub time: Option<Spread>,
    /// What takes most of the critical path at its first seed. Only a study with scores finds out.
    pub limited_by: Option<String>,
    pub versus_baseline: Option<Change>,
    pub versus_normal: Option<Change>,
    pub latency_doubled: Option<Change>,
    pub bandwidth_halved: Option<Change>,
    pub scaling: Option<Scaling>,
    pub efficiency: Option<f64>,
    /// The assumptions of all its points.
    pub assumptions: Vec<String>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Spread {
    pub mean_s: f64,
    pub min_s: f64,
    pub max_s: f64,
    /// Where the true mean lies, with 95% confidence. One seed cannot tell.
    pub interval_s: Option<[f64; 2]>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Change {
    /// The change of the mean: 0.05 is 5% more time.
    pub by: f64,
    /// Whether the two ranges are apart. One seed cannot tell.
    pub beyond_spread: Option<bool>,
    /// Where the true change lies, with 95% confidence.
    pub interval: Option<[f64; 2]>,
}

/// The 97.5th percentile of Student's t, for 1 to 5 degrees of freedom.
const STUDENT: [f64; 5] = [12.706, 4.303, 3.182, 2.776, 2.571];

/// The 95% confidence interval of the mean of `samples`, if there are several.
pub fn interval(samples: &[f64]) -> Option<[f64; 2]> {
    let (count, index) = (samples.len() as f64, samples.len().checked_sub(2)?);
    let (mean, freedom) = (samples.iter().sum::<f64>() / count, count - 1.0);
    let variance = samples.iter().map(|sample| (sample - mean).powi(2)).sum::<f64>() / freedom;
    // Beyond the table, the series of Cornish and Fisher is right to 0.1%.
    let series = 1.959964 + (2.372272 + (2.822499 + 2.555849 / freedom) / freedom) / freedom;
    let half = STUDENT.get(index).copied().unwrap_or(series) * (variance / count).sqrt();
    Some([mean - half, mean + half])
}

impl Change {
    /// Of the `times` of each seed against those of another case. One seed draws alike in both, so they count in pairs.
    pub fn of(times: &[f64], others: &[f64]) -> Change {
        let [own, other] = [times, others].map(Spread::of);
        let differences = Vec::from_iter(times.iter().zip(others).map(|(own, other)| own - other));
        let is_apart = own.min_s > other.max_s || own.max_s < other.min_s;
        Change {
            by: ratio(own.mean_s, other.mean_s) - 1.0,
            beyond_spread: (times.len() > 1).then_some(is_apart),
            interval: interval(&differences).map(|ends| ends.map(|end| ratio(other.mean_s + end, other.mean_s) - 1.0)),
        }
    }

    /// Whether there may be no change at all.
    pub fn is_uncertain(self) -> bool {
        self.interval.is_some_and(|[low, high]| low <= 0.0 && high >= 0.0)
    }
}

impl Spread {
    pub fn of(times: &[f64]) -> Spread {
        let [min_s, max_s] = [f64::min, f64::max].map(|pick| times.iter().copied().fold(times[0], pick));
        // Rounding must not move the mean of equal times.
        let mean_s = (times.iter().sum::<f64>() / times.len() as f64).clamp(min_s, max_s);
        Spread { mean_s, min_s, max_s, interval_s: interval(times) }
    }
}

/// Two runs that take no time are equally fast.
pub fn ratio(time: f64, other: f64) -> f64 {
    if time == other { 1.0 } else { time / other }
}

#[test]
fn an_interval_has_the_width_of_student_s_table() {
    for (count, t) in [(2, 12.706), (6, 2.571), (8, 2.365), (30, 2.045), (1000, 1.962)] {
        let samples = Vec::from_iter((0..count).map(|index| if index % 2 == 0 { 4.0 } else { 6.0 }));
        let [low, high] = interval(&samples).unwrap();
        assert!(
            ((high - low) / 2.0 * f64::from(count - 1).sqrt() / t - 1.0).abs() < 1e-3
                && (low + high - 10.0).abs() < 1e-9
        );
    }
    assert_eq!(interval(&[1.0]), None);
}
