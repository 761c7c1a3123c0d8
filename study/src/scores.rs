//! One score for each machine, over the weighted mix of applications and conditions.

use itertools::Itertools;
use serde::Serialize;

use crate::criteria::Verdict;
use crate::figures::{interval, ratio};
use crate::plan::{Case, Plan};

/// A figure is absent if it needs a point that failed, or a price that is not stated.
#[derive(Serialize)]
pub struct Score<'p> {
    #[serde(skip)]
    pub machine: usize,
    pub platform: &'p str,
    /// The weighted geometric mean of the baseline's times over its own.
    pub score: Option<f64>,
    /// With 95% confidence. One seed gives none.
    pub score_interval: Option<[f64; 2]>,
    /// The work that all its hosts do in a time, over that of the baseline's.
    pub throughput: Option<f64>,
    pub cost: Option<f64>,
    pub watts: Option<f64>,
    /// Its throughput for its cost, over that of the baseline.
    pub throughput_for_cost: Option<f64>,
    /// Those that it does not meet.
    pub criteria_failed: Vec<String>,
    /// Whether it meets the criteria, and no other that does is as good in both score and cost, and better in one.
    pub is_best_for_its_cost: bool,
}

impl Score<'_> {
    pub fn is_eligible(&self) -> bool {
        self.score.is_some() && self.criteria_failed.is_empty()
    }
}

/// The cases of the baseline that count, with weights that add up to 1. An application counts at its largest size.
pub fn mix(plan: &Plan) -> Vec<(Case, f64)> {
    let weight = |case: Case| {
        let size = &plan.sizes[case.size];
        let is_largest = plan.sizes.get(case.size + 1).is_none_or(|next| next.name != size.name);
        if is_largest { size.weight * plan.conditions[case.condition].weight } else { 0.0 }
    };
    let cases = plan.cases().filter(|case| case.machine == plan.baseline).map(|case| (case, weight(case)));
    let cases = cases.filter(|case| case.1 > 0.0).collect_vec();
    let total: f64 = cases.iter().map(|case| case.1).sum();
    cases.into_iter().map(|(case, weight)| (case, weight / total)).collect()
}

/// The eligible machines first, the best first. `times` has that of each seed of a case, unless a point of it failed.
pub fn of<'p>(plan: &'p Plan, criteria: &[Verdict], times: impl Fn(Case) -> Option<Vec<f64>>) -> Vec<Score<'p>> {
    let (mix, baseline) = (mix(plan), &plan.machines[plan.baseline]);
    // The logarithm of the score at each seed.
    let logarithms = |machine| {
        mix.iter().try_fold(vec![0.0; plan.seeds as usize], |mut sums, &(case, weight)| {
            let pairs = times(case)?.into_iter().zip(times(Case { machine, ..case })?);
            sums.iter_mut().zip(pairs).for_each(|(sum, (other, own))| *sum += weight * ratio(other, own).ln());
            Some(sums)
        })
    };
    let score = |(index, machine): (usize, &'p crate::plan::Machine)| {
        let logarithms = logarithms(index).filter(|all| all.iter().all(|it| it.is_finite()));
        let score = logarithms.as_ref().map(|all| (all.iter().sum::<f64>() / all.len() as f64).exp());
        let throughput = score.map(|score| score * f64::from(machine.hosts) / f64::from(baseline.hosts));
        let saving = baseline.cost.zip(machine.cost).filter(|costs| costs.0 > 0.0 && costs.1 > 0.0);
        let failed = criteria.iter().filter(|verdict| verdict.machines_failed.contains(&index));
        Score {
            machine: index,
            platform: &machine.name,
            score,
            score_interval: logarithms.and_then(|all| interval(&all)).map(|ends| ends.map(f64::exp)),
            throughput,
            cost: machine.cost,
            watts: machine.watts,
            throughput_for_cost: throughput.zip(saving).map(|(throughput, (other, own))| throughput * other / own),
            criteria_failed: failed.map(|verdict| verdict.name.clone()).collect(),
            is_best_for_its_cost: false,
        }
    };
    let mut scores = plan.machines.iter().enumerate().map(score).collect_vec();
    let order = |it: &Score| (!it.is_eligible(), -it.score.unwrap_or(0.0), it.cost.unwrap_or(f64::INFINITY));
    scores.sort_by(|a, b| order(a).partial_cmp(&order(b)).expect("no figure is NaN"));
    let mut cheapest = None::<(f64, Option<f64>)>;
    for it in scores.iter_mut().filter(|it| it.is_eligible()) {
        let Some(cost) = it.cost else { continue };
        it.is_best_for_its_cost = cheapest.is_none_or(|best| cost < best.0 || (cost, it.score) == best);
        cheapest = it.is_best_for_its_cost.then_some((cost, it.score)).or(cheapest);
    }
    scores
}
