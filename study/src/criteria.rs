//! Acceptance criteria: which cases each covers, and whether they meet it.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, chain};
use pdes_core::Failure;
use serde::Serialize;
use units::duration;

use crate::differences::{self, Names};
use crate::figures::{Spread, ratio};
use crate::file::{self, Several};
use crate::plan::{Case, Plan};
use crate::source::Place;

/// A value that is at the limit but for rounding meets it.
const ROUNDING: f64 = 1e-9;

#[derive(Clone, Copy)]
enum Limit {
    /// The time that is added, as a fraction of the other case's time. It is negative for "faster".
    Slowdown(f64),
    Efficiency(f64),
    Time(f64),
}

pub struct Criterion {
    name: String,
    limit: Limit,
    /// What a slowdown is held against, such as " vs normal".
    against: String,
    every_seed: bool,
    /// The cases that it covers, at least one. Each has the case that it is compared with, and a factor on that time.
    cases: Vec<(Case, Case, f64)>,
    /// For each machine, how it differs from the machine that it is compared with, beyond what `differs_in` names.
    unnamed: BTreeMap<usize, Vec<String>>,
}

#[derive(Serialize)]
pub struct Verdict {
    pub name: String,
    pub passed: bool,
    pub cases: usize,
    pub cases_failed: usize,
    /// Those of the cases that failed.
    #[serde(skip)]
    pub machines_failed: BTreeSet<usize>,
    /// A slowdown, an efficiency or seconds; none if a point failed.
    pub worst_value: Option<f64>,
    pub worst: String,
    pub worst_case: String,
    pub limit: String,
    /// Differences between the platforms compared that `differs_in` lacks. Their cases fail, whatever their times are.
    pub not_like_for_like: Vec<String>,
}

impl Criterion {
    /// `differs_in` has the differences between platforms that the whole study is about.
    pub fn of(stated: &file::Criterion, plan: &Plan, differs_in: &Names, place: &Place) -> Result<Criterion, Failure> {
        let limits = [
            stated.slower_at_most.map(|part| Limit::Slowdown(part.0)),
            stated.faster_at_least.map(|part| Limit::Slowdown(-part.0)),
            stated.efficiency_at_least.map(|part| Limit::Efficiency(part.0)),
            stated.time_at_most.map(|time| Limit::Time(time.0)),
        ];
        let keys = "`slower_at_most`, `faster_at_least`, `efficiency_at_least` and `time_at_most`";
        let limit = limits.into_iter().flatten().exactly_one();
        let limit = limit.map_err(|_| place.refuse(format!("a criterion needs exactly one of {keys}")))?;
        if stated.than.is_some() && !matches!(limit, Limit::Slowdown(_)) {
            return Err(place.at("than").refuse("`than` goes with `slower_at_most` or `faster_at_least`"));
        }

        let applications = plan.sizes.iter().map(|size| size.application.as_str()).collect_vec();
        let platforms = plan.machines.iter().map(|machine| machine.platform.as_str()).collect_vec();
        let placements = plan.placements.iter().map(String::as_str).collect_vec();
        let conditions = plan.conditions[..plan.stated].iter().map(|it| it.name.as_str()).collect_vec();
        let counts = plan.sizes.iter().map(|size| size.facts.ranks.to_string()).collect_vec();
        let ranks = stated.ranks.as_ref().map(|ranks| Several(ranks.0.iter().map(u32::to_string).collect()));
        let of_application = chosen(place, "application", &stated.application, &applications)?;
        let of_ranks = chosen(place, "ranks", &ranks, &counts.iter().map(String::as_str).collect_vec())?;
        let of_platform = chosen(place, "platform", &stated.platform, &platforms)?;
        let of_placement = chosen(place, "placement", &stated.placement, &placements)?;
        let of_condition = chosen(place, "condition", &stated.condition, &conditions)?;
        let is_chosen = |case: &Case| {
            let of_size = of_application[case.size] && of_ranks[case.size];
            let of_setting = of_placement[case.placement] && of_condition.get(case.condition) == Some(&true);
            of_size && of_setting && of_platform[case.machine]
        };

        let find = |key, name: &Option<String>, names| {
            name.as_ref().map(|name| place.at("than").at(key).find(key, name, names)).transpose()
        };
        let (machine, placement, condition) = match &stated.than {
            None => (Some(plan.baseline), None, Some(0)),
            Some(than) => (
                find("platform", &than.platform, &platforms)?,
                find("placement", &than.placement, &placements)?,
                find("condition", &than.condition, &conditions)?,
            ),
        };
        let compared = |case: Case| {
            let (other, factor) = match limit {
                Limit::Time(_) => return Some((case, case, 1.0)),
                Limit::Efficiency(_) => plan.ideal(case)?,
                Limit::Slowdown(_) => {
                    let (machine, placement) = (machine.unwrap_or(case.machine), placement.unwrap_or(case.placement));
                    (Case { machine, placement, condition: condition.unwrap_or(case.condition), ..case }, 1.0)
                }
            };
            (other != case).then_some((case, other, factor))
        };
        let cases = plan.cases().filter(is_chosen).filter_map(compared).collect_vec();
        if cases.is_empty() {
            let cause = "this criterion tests nothing: no case that it covers has another to compare with";
            return Err(place.refuse(cause));
        }
        let against = match &stated.than {
            Some(it) => format!(" vs {}", chain!(&it.platform, &it.placement, &it.condition).join(", ")),
            None if matches!(limit, Limit::Slowdown(_)) => " vs normal baseline".into(),
            None => String::new(),
        };
        let names = differs_in.and(&stated.differs_in, &plan.machines, &place.at("differs_in"))?;
        // Found once for two platforms, however many values they take.
        let mut known = BTreeMap::<_, Vec<String>>::new();
        let unnamed = |pair: [usize; 2]| {
            let unnamed = known.entry(pair.map(|index| &plan.machines[index].platform)).or_insert_with(|| {
                differences::between(plan, pair, &names).into_iter().filter(|it| !it.named).map(|it| it.what).collect()
            });
            (pair[0], unnamed.clone())
        };
        let unnamed =
            cases.iter().map(|(case, other, _)| [case.machine, other.machine]).unique().map(unnamed).collect();
        Ok(Criterion { name: stated.name.clone(), limit, against, every_seed: stated.every_seed, cases, unnamed })
    }

    /// `times` gives the time of each seed of a case, unless one of its points failed.
    pub fn judge(&self, plan: &Plan, times: impl Fn(Case) -> Option<Vec<f64>>) -> Verdict {
        let samples = |case| times(case).map(|all| if self.every_seed { all } else { vec![Spread::of(&all).mean_s] });
        let worst_of = |&(case, other, factor): &(Case, Case, f64)| {
            let pairs = samples(case).ok_or(case)?.into_iter().zip(samples(other).ok_or(other)?);
            let values = pairs.map(|(time, other)| self.limit.value(time, other * factor));
            let worst = values.max_by(|a, b| self.limit.excess(*a).total_cmp(&self.limit.excess(*b)));
            Ok((worst.expect("there is a seed"), case))
        };
        let found: Vec<Result<(f64, Case), Case>> = self.cases.iter().map(worst_of).collect();
        let excess = |found: &Result<(f64, Case), Case>| found.map_or(f64::INFINITY, |it| self.limit.excess(it.0));
        let is_alike = |case: &Case| self.unnamed[&case.machine].is_empty();
        let judged = found.iter().zip(&self.cases);
        let failed = judged.filter(|(found, (case, ..))| excess(found) > ROUNDING || !is_alike(case));
        let (cases_failed, machines_failed) = (failed.clone().count(), failed.map(|it| it.1.0.machine).collect());
        let worst = *found.iter().max_by(|a, b| excess(a).total_cmp(&excess(b))).expect("there is a case");
        let (Limit::Slowdown(limit) | Limit::Efficiency(limit) | Limit::Time(limit)) = self.limit;
        let bound = if matches!(self.limit, Limit::Efficiency(_)) { "at least" } else { "at most" };
        let seeds = if self.every_seed { ", in every seed" } else { "" };
        Verdict {
            name: self.name.clone(),
            passed: cases_failed == 0,
            cases: found.len(),
            cases_failed,
            machines_failed,
            worst_value: worst.ok().map(|worst| worst.0),
            worst: worst.map_or("failed".into(), |worst| self.limit.show(worst.0)),
            worst_case: plan.describe(worst.map_or_else(|failed| failed, |worst| worst.1)),
            limit: format!("{bound} {}{}{seeds}", self.limit.show(limit), self.against),
            not_like_for_like: self.unnamed.values().flatten().unique().cloned().collect(),
        }
    }
}

impl Limit {
    fn value(self, time: f64, other: f64) -> f64 {
        match self {
            Limit::Slowdown(_) => ratio(time, other) - 1.0,
            Limit::Efficiency(_) => ratio(other, time),
            Limit::Time(_) => time,
        }
    }

    /// How far `value` is beyond the limit. It is negative within the limit.
    fn excess(self, value: f64) -> f64 {
        match self {
            Limit::Slowdown(most) => value - most,
            Limit::Efficiency(least) => least - value,
            Limit::Time(most) => ratio(value, most) - 1.0,
        }
    }

    fn show(self, value: f64) -> String {
        match self {
            Limit::Slowdown(_) => format!("{:+.2}%", value * 100.0),
            Limit::Efficiency(_) => format!("{:.2}% efficient", value * 100.0),
            Limit::Time(_) => duration(value),
        }
    }
}

/// For each of `names`, whether it is `wanted`. If the criterion names none, all are.
fn chosen(place: &Place, key: &str, wanted: &Option<Several<String>>, names: &[&str]) -> Result<Vec<bool>, Failure> {
    let Some(Several(wanted)) = wanted else { return Ok(vec![true; names.len()]) };
    let what = key.replace("ranks", "rank count");
    wanted.iter().try_for_each(|name| place.at(key).find(&what, name, names).map(drop))?;
    Ok(names.iter().map(|name| wanted.iter().any(|wanted| wanted == name)).collect())
}
