//! Where platforms differ outside their topology and its links, which would be mistaken for an effect of the topology.

use human_repr::HumanCount;
use itertools::Itertools;
use models::Parameters;
use serde::Serialize;
use topologies::Platform;

use crate::file::Several;
use crate::plan::{Machine, Plan};
use crate::show::duration;
use crate::source::Place;

const OF_MODEL: &str = "model: ";
const ROUTING: &str = "routing";

/// For each name: the exact value, and the value as it is shown.
pub type Traits = Vec<(String, String, String)>;

#[derive(Serialize)]
pub struct Difference {
    pub platform: String,
    pub what: String,
    pub value: String,
    pub baseline_value: String,
    /// Whether `differs_in` says that it is meant.
    pub named: bool,
}

/// The differences that `differs_in` lists. `model` stands for all its parameters, and `model: factors` for all that
/// start with `model: factors.`.
#[derive(Clone, Default)]
pub struct Names(Vec<String>);

fn covers(name: &str, what: &str) -> bool {
    what.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with([':', '.']))
}

impl Names {
    /// These and the `stated` ones, in each of which the `machines` must be able to differ.
    pub fn and(&self, stated: &Option<Several<String>>, machines: &[Machine], place: &Place) -> Result<Names, String> {
        let stated = stated.as_ref().map_or(&[][..], |names| &names.0);
        let known = || machines.iter().flat_map(|machine| &machine.traits).map(|it| it.0.as_str()).chain([ROUTING]);
        match stated.iter().find_position(|name| !known().any(|what| covers(name, what))) {
            None => Ok(Names([&self.0, stated].concat())),
            Some((index, name)) => {
                let choices = known().filter(|what| !what.starts_with(OF_MODEL)).unique().join("`, `");
                let cause =
                    format!("there is no difference `{name}`, only `{choices}`, `model` and `model: PARAMETER`");
                Err(place.at(index).refuse(cause))
            }
        }
    }
}

impl Difference {
    pub fn is_of_model(&self) -> bool {
        is_of_model(&self.what)
    }
}

pub fn is_of_model(what: &str) -> bool {
    what.starts_with(OF_MODEL)
}

pub fn traits(platform: &Platform, parameters: &Parameters) -> Traits {
    let (host, memory, ports) = (platform.host(0), platform.details()[0].memory, platform.network.ports());
    let injection = platform.network.classes().iter().find(|class| class.name == "injection");
    let message_rate = injection.filter(|_| ports.least_bytes > 0.0).map(|class| class.bandwidth / ports.least_bytes);
    let figures = [
        ("speed of a core", Some(host.speed), "flop/s"),
        ("compute speedup", Some(platform.details()[0].compute_speedup.unwrap_or(1.0)), ""),
        ("cores of a host", Some(host.cores.into()), ""),
        ("shared memory bandwidth", host.loopback.map(|path| path.bandwidth), "B/s"),
        ("shared memory latency", host.loopback.map(|path| path.latency), "s"),
        ("memory bandwidth", memory.map(|memory| memory.bandwidth), "B/s"),
        ("cache", memory.map(|memory| memory.cache as f64), "B"),
        ("cache bandwidth", memory.and_then(|memory| memory.cache_bandwidth), "B/s"),
        ("reduction bandwidth", memory.and_then(|memory| memory.reduction), "B/s"),
        ("hosts", Some(platform.network.hosts().into()), ""),
        ("injection bandwidth", injection.map(|class| class.bandwidth), "B/s"),
        ("injection latency", injection.map(|class| class.latency), "s"),
        ("ports of a host", Some(ports.count.into()), ""),
        ("message rate", message_rate, "/s"),
        ("faulty links", platform.damage().map(|damage| (damage.slowed + damage.cut) as f64), ""),
    ];
    let figure = |(name, value, unit): (&str, Option<f64>, &str)| {
        let shown = value.map_or("none".into(), |value| match unit {
            "" => value.to_string(),
            "s" => duration(value),
            _ => value.human_count(unit).to_string(),
        });
        // Two spellings of one quantity may differ in the last bits.
        (name.to_owned(), value.map_or(String::new(), |value| format!("{value:.9e}")), shown)
    };
    let parameter = |listed: models::listing::Listed| {
        let value = serde_json::to_string(&listed.value).expect("it is plain data");
        (format!("{OF_MODEL}{}", listed.name), value.clone(), format!("{value} {}", listed.unit).trim_end().to_owned())
    };
    let rule = format!("{:?}", ports.rule).to_lowercase();
    let parameters = parameters.listed().into_iter().map(parameter);
    // Each topology has its own name for its fixed routes, and they count as the same.
    let routing = platform.network.routing_name();
    let routing = routing.map(|name| (ROUTING.into(), format!("{:?}", platform.network.routing()), name.into()));
    let rule = ("port rule".into(), rule.clone(), rule);
    figures.into_iter().map(figure).chain([rule]).chain(routing).chain(parameters).collect()
}

/// How the platform of one machine differs from that of another. Both are taken at the first value of each key, so
/// what is varied does not show.
pub fn between(plan: &Plan, machines: [usize; 2], names: &Names) -> Vec<Difference> {
    let [machine, baseline] =
        machines.map(|index| &plan.machines[plan.first_machine_of(&plan.machines[index].platform)]);
    let difference = |what: &String| {
        let [own, other] = [machine, baseline].map(|of| of.traits.iter().find(|found| found.0 == *what));
        // A topology with one route between two hosts has no routing that could have been chosen alike.
        let is_moot = what == ROUTING && own.and(other).is_none();
        (!is_moot && own.map(|found| &found.1) != other.map(|found| &found.1)).then(|| {
            let [value, baseline_value] = [own, other].map(|it| it.map_or("none".into(), |it| it.2.clone()));
            let named = names.0.iter().any(|name| covers(name, what));
            Difference { platform: machine.platform.clone(), what: what.clone(), value, baseline_value, named }
        })
    };
    machine.traits.iter().chain(&baseline.traits).map(|found| &found.0).unique().filter_map(difference).collect()
}

/// Each platform against the baseline.
pub fn of(plan: &Plan) -> Vec<Difference> {
    let platforms = (0..plan.machines.len()).unique_by(|&index| &plan.machines[index].platform);
    platforms.flat_map(|index| between(plan, [index, plan.baseline], &plan.differs_in)).collect()
}
