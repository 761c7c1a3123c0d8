//! The figures of a study, from the outcomes of its points.

use itertools::Itertools;
use pdes_core::Failure;
use serde::Serialize;
use units::counted;

use crate::assumptions::{self, Assumption};
use crate::criteria::Verdict;
use crate::differences::{self, Difference};
use crate::figures::{Change, Row, Spread, ratio};
use crate::plan::{Case, Machine, Plan};
use crate::points::{Outcome, Point};
use crate::scores::{self, Score};
use crate::study::Study;

/// What a study has found. Nothing in it depends on where or in how many invocations the points ran.
#[derive(Serialize)]
pub struct Results<'p> {
    pub(crate) title: &'p str,
    pub(crate) baseline: &'p str,
    pub(crate) seeds: u32,
    pub(crate) points: usize,
    pub(crate) criteria: Vec<Verdict>,
    /// Empty unless the study has weights, prices or watts.
    pub(crate) scores: Vec<Score<'p>>,
    pub(crate) platforms: &'p [Machine],
    pub(crate) differences: Vec<Difference>,
    pub(crate) assumptions: Vec<Assumption>,
    pub(crate) cases: Vec<Row<'p>>,
    pub(crate) failures: Vec<FailedCase>,
    pub(crate) waived: Vec<&'p str>,
    #[serde(skip)]
    pub(crate) plan: &'p Plan,
    #[serde(skip)]
    pub(crate) outcomes: Vec<(&'p Point, &'p Outcome)>,
}

/// A case in which some points have no time, with the cause of the first of those.
#[derive(Serialize)]
pub struct FailedCase {
    pub case: String,
    pub seeds_failed: usize,
    pub cause: String,
}

impl<'p> Results<'p> {
    /// `outcomes` has one for each of the study's points.
    pub fn of(study: &'p Study, outcomes: &'p [Outcome]) -> Results<'p> {
        let plan = &study.plan;
        let of_case = |case| &outcomes[plan.index(case) * plan.seeds as usize..][..plan.seeds as usize];
        // The mean of the seeds that survived would flatter the machine.
        let times = |case| of_case(case).iter().map(|outcome| outcome.time().ok()).collect::<Option<Vec<_>>>();
        let spread = |case| times(case).map(|times| Spread::of(&times));
        let change =
            |case, other| times(case).zip(times(other)).filter(|_| case != other).map(|(a, b)| Change::of(&a, &b));
        let row = |case: Case| {
            let size = &plan.sizes[case.size];
            let probe = |condition| plan.is_probed(case).then(|| change(Case { condition, ..case }, case)).flatten();
            let [hosts_used, ranks_per_host] = plan.seats(case);
            let efficiency = |(smallest, part)| Some(ratio(spread(smallest)?.mean_s * part, spread(case)?.mean_s));
            Row {
                case,
                application: &size.name,
                ranks: size.facts.ranks,
                hosts_used,
                ranks_per_host,
                platform: &plan.machines[case.machine].name,
                placement: &plan.placements[case.placement],
                condition: &plan.conditions[case.condition].name,
                copies: plan.copies(case),
                time: spread(case),
                limited_by: if let Outcome::Finished { limited_by, .. } = &of_case(case)[0] {
                    limited_by.clone()
                } else {
                    None
                },
                versus_baseline: change(case, Case { machine: plan.baseline, ..case }),
                versus_normal: change(case, Case { condition: 0, ..case }),
                latency_doubled: probe(plan.stated),
                bandwidth_halved: probe(plan.stated + 1),
                scaling: size.scaling,
                efficiency: plan.ideal(case).and_then(|ideal: (Case, f64)| efficiency(ideal)),
                assumptions: of_case(case).iter().flat_map(|it| it.assumptions(plan, case)).unique().cloned().collect(),
            }
        };
        let failure = |case| {
            let causes = of_case(case).iter().filter_map(|outcome| outcome.time().err()).collect_vec();
            let cause = causes.first()?.to_string();
            Some(FailedCase { cause, case: plan.describe(case), seeds_failed: causes.len() })
        };
        let neighbours = plan.conditions.iter().flat_map(|condition| &condition.neighbours);
        let facts = plan.sizes.iter().map(|size| &size.facts).chain(neighbours.map(|neighbour| &neighbour.facts));
        let cases = plan.cases().filter(|case| case.condition < plan.stated).map(row).collect_vec();
        let criteria = study.criteria.iter().map(|criterion| criterion.judge(plan, times)).collect_vec();
        Results {
            title: &plan.title,
            baseline: &plan.machines[plan.baseline].name,
            seeds: plan.seeds,
            points: study.points.len(),
            scores: if plan.is_ranked { scores::of(plan, &criteria, times) } else { Vec::new() },
            criteria,
            platforms: &plan.machines,
            differences: differences::of(plan, &study.differs_in),
            assumptions: assumptions::of(plan, &cases),
            cases,
            failures: plan.cases().filter_map(failure).collect(),
            waived: facts.flat_map(|facts| &facts.waived).map(String::as_str).unique().collect(),
            plan,
            outcomes: study.points.iter().zip(outcomes).collect(),
        }
    }

    /// Fails if some point could not be run, or else if the study has not passed.
    pub fn status(&self) -> Result<(), Failure> {
        let not_run = self.outcomes.iter().filter(|(_, outcome)| matches!(outcome, Outcome::NotRun(_)));
        match not_run.unique_by(|(point, _)| &point.key).count() as u64 {
            0 => self.shortfall().map_or(Ok(()), |cause| Err(Failure::Program(cause))),
            points => Err(Failure::Input(counted(points, "point") + " could not be run; the same command tries again")),
        }
    }

    /// Why the study has not passed. `None` if every criterion is met, and every point has a time.
    pub fn shortfall(&self) -> Option<String> {
        let missed = self.criteria.iter().filter(|verdict| !verdict.passed).count();
        let criteria = (missed > 0).then(|| format!("{missed} {} not met", self.of_all_criteria()));
        let failures = match self.failures.len() {
            0 => None,
            1 => Some("1 case has a failed point".into()),
            cases => Some(format!("{cases} cases have a failed point")),
        };
        criteria.into_iter().chain(failures).reduce(|criteria, failures| format!("{criteria}, and {failures}"))
    }

    /// One sentence, unless there is no criterion and nothing has failed.
    pub fn verdict(&self) -> Option<String> {
        let all = self.criteria.len();
        let passed = || (all > 0).then(|| format!("PASS: {all} {} met", self.of_all_criteria()));
        self.shortfall().map(|cause| format!("FAIL: {cause}")).or_else(passed)
    }

    fn of_all_criteria(&self) -> String {
        let all = self.criteria.len();
        format!("of {all} {}", if all == 1 { "criterion" } else { "criteria" })
    }
}

impl Outcome {
    pub(crate) fn time(&self) -> Result<f64, &str> {
        match self {
            Outcome::Finished { time_s, .. } => Ok(*time_s),
            Outcome::Failed(cause) | Outcome::NotRun(cause) => Err(cause),
        }
    }

    /// What the time of a point of `case` rests on.
    pub(crate) fn assumptions<'a>(&'a self, plan: &'a Plan, case: Case) -> impl Iterator<Item = &'a String> {
        let of_replay = if let Outcome::Finished { assumptions, .. } = self { &assumptions[..] } else { &[] };
        of_replay.iter().chain(plan.conditions[case.condition].validation(case.machine))
    }
}
