//! What a platform has beside its topology and its links: its hosts, their ports, its storage, its routing and its model.

use models::Parameters;
use topologies::{Device, Drive, Gpus, NamedKind, Platform, Storage};
use units::{duration, si};

/// How the name of a parameter of the model starts.
pub const OF_MODEL: &str = "model: ";
/// What comes before the name of a figure of a drive.
pub const OF_DRIVE: &str = "drive: ";
/// Likewise, of a GPU.
pub const OF_GPU: &str = "gpu: ";
pub const ROUTING: &str = "routing";

/// One thing in which two platforms can differ.
pub struct Feature {
    pub name: String,
    /// The value as it is compared.
    pub exact: String,
    /// The value as it is printed.
    pub shown: String,
}

/// A name, the value if there is one, and its unit.
type Figure = (String, Option<f64>, &'static str);

fn named<const N: usize>(prefix: &str, figures: [(&str, Option<f64>, &'static str); N]) -> Vec<Figure> {
    figures.map(|(name, value, unit)| (format!("{prefix}{name}"), value, unit)).into()
}

fn of_device(prefix: &str, device: Device) -> Vec<Figure> {
    let figures = [
        ("bandwidth", Some(device.bandwidth), "B/s"),
        ("read bandwidth", Some(device.reading()), "B/s"),
        ("latency", Some(device.latency.unwrap_or(0.0)), "s"),
        ("metadata rate", device.metadata_rate, "/s"),
    ];
    named(prefix, figures)
}

fn of_kind(prefix: &str, platform: &Platform, kind: u32) -> Vec<Figure> {
    let (host, details) = (platform.kind(kind), &platform.details()[kind as usize]);
    let figures = [
        ("speed of a core", Some(host.speed), "flop/s"),
        ("compute speedup", Some(details.compute_speedup.unwrap_or(1.0)), ""),
        ("cores of a host", Some(host.cores.into()), ""),
        ("shared memory bandwidth", host.loopback.map(|path| path.bandwidth), "B/s"),
        ("shared memory latency", host.loopback.map(|path| path.latency), "s"),
    ];
    let mut figures = named(prefix, figures);
    if let Some(Drive { device, holds_all_files }) = details.drive {
        figures.extend(of_device(&format!("{prefix}{OF_DRIVE}"), device));
        figures.extend(holds_all_files.then(|| (format!("{prefix}drive.holds_all_files"), Some(1.0), "")));
    }
    figures
}

fn of_storage(storage: Storage) -> Vec<Figure> {
    let (metadata_servers, stripe_size, stripe_count) = storage.layout();
    let figures = [
        ("servers", Some(storage.servers.into()), ""),
        ("metadata servers", Some(metadata_servers.into()), ""),
        ("stripe size", Some(stripe_size as f64), "B"),
        ("stripe count", Some(stripe_count.into()), ""),
    ];
    [named("storage: ", figures), of_device("storage: ", storage.device)].concat()
}

fn of_gpus(gpus: Gpus) -> Vec<Figure> {
    let if_set = |is_set: bool| is_set.then_some(1.0);
    let figures = [
        ("count", Some(gpus.count.into()), ""),
        ("speed", Some(gpus.speed), "flop/s"),
        ("speed efficiency", Some(gpus.speed_efficiency), ""),
        ("memory", Some(gpus.memory as f64), "B"),
        ("memory bandwidth", Some(gpus.memory_bandwidth), "B/s"),
        ("memory efficiency", Some(gpus.memory_efficiency), ""),
        ("link bandwidth", Some(gpus.links.bandwidth), "B/s"),
        ("link latency", Some(gpus.links.latency), "s"),
        ("direct links", if_set(gpus.links.are_direct), ""),
        ("links that reduce", if_set(gpus.links.reduces), ""),
        ("hosts of a domain", Some(gpus.links.hosts.into()), ""),
    ];
    named(OF_GPU, figures)
}

fn figures(platform: &Platform) -> Vec<Figure> {
    let (memory, ports, damage) =
        (platform.details()[0].memory, platform.network.ports(), platform.damage().unwrap_or_default());
    let injection = platform.network.classes().iter().find(|class| class.name == "injection");
    let message_rate = injection.filter(|_| ports.least_bytes > 0.0).map(|class| class.bandwidth / ports.least_bytes);
    let if_any = |count: usize| (count > 0).then_some(count as f64);
    let common = [
        ("memory bandwidth", memory.map(|memory| memory.bandwidth), "B/s"),
        ("cache", memory.map(|memory| memory.cache as f64), "B"),
        ("cache bandwidth", memory.and_then(|memory| memory.cache_bandwidth), "B/s"),
        ("reduction bandwidth", memory.and_then(|memory| memory.reduction), "B/s"),
        ("hosts", Some(platform.network.compute_host_count().into()), ""),
        ("injection bandwidth", injection.map(|class| class.bandwidth), "B/s"),
        ("injection latency", injection.map(|class| class.latency), "s"),
        ("ports of a host", Some(ports.count.into()), ""),
        ("message rate", message_rate, "/s"),
        ("faulty links", if_any(damage.slowed + damage.cut), ""),
        ("slowed hosts", if_any(damage.slowed_hosts), ""),
    ];
    let mut figures = [of_kind("", platform, 0), named("", common)].concat();
    for NamedKind { name, index, hosts } in &platform.named_kinds {
        let prefix = format!("kind.{name}: ");
        figures.extend(named(&prefix, [("hosts", Some((*hosts).into()), "")]));
        figures.extend(of_kind(&prefix, platform, *index));
    }
    figures.extend(platform.gpus.into_iter().flat_map(of_gpus));
    figures.extend(platform.storage.into_iter().flat_map(of_storage));
    figures
}

pub fn of(platform: &Platform, parameters: &Parameters) -> Vec<Feature> {
    let figure = |(name, value, unit): Figure| {
        let shown = value.map_or("none".into(), |value| match unit {
            "" => value.to_string(),
            "s" => duration(value),
            _ => si(value, unit),
        });
        // Two spellings of one quantity may differ in the last bits.
        Feature { name, exact: value.map_or(String::new(), |value| format!("{value:.9e}")), shown }
    };
    let parameter = |listed: models::listing::Listed| {
        let exact = serde_json::to_string(&listed.value).expect("it is plain data");
        let shown = format!("{exact} {}", listed.unit).trim_end().to_owned();
        Feature { name: format!("{OF_MODEL}{}", listed.name), exact, shown }
    };
    let rule = format!("{:?}", platform.network.ports().rule).to_lowercase();
    let parameters = parameters.listed().into_iter().map(parameter);
    // Each topology has its own name for its fixed routes, and they count as the same.
    let exact = format!("{:?}", platform.network.routing());
    let routing = platform.network.routing_name().map(|it| Feature { name: ROUTING.into(), exact, shown: it.into() });
    let rule = Feature { name: "port rule".into(), exact: rule.clone(), shown: rule };
    figures(platform).into_iter().map(figure).chain([rule]).chain(routing).chain(parameters).collect()
}
