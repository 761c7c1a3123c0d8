//! Reads `NAME[:KEY=VALUE,...]`.

use std::ops::RangeInclusive;

use units::Seconds;

use super::gpcnet::{Gpcnet, VICTIMS};
use super::open_loop::{Destinations, OpenLoop};
use crate::error::{Cause, cause, require};
use crate::{CollectiveKind, FileAccessKind};

/// A trace's numbers are read as floats, which hold every whole number up to here.
const MAX_EXACT: u64 = 1 << f64::MANTISSA_DIGITS;
/// A host of a torus can fill many links at once, so a load may be above 1.
const MAX_LOAD: f64 = 100.0;
/// In seconds.
const MAX_DURATION: f64 = 1e6;
const GPCNET_WARMUP: f64 = 50e-6;
/// The part of an open loop's duration that is its warm-up by default.
const WARMUP_PART: f64 = 0.25;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Halo,
    Sweep,
    Permutation,
    Incast,
    Collective(CollectiveKind),
    Ring,
    Uniform,
    Shift,
    Gpcnet,
    Checkpoint,
}

impl Kind {
    fn all() -> impl Iterator<Item = Self> {
        let collectives = CollectiveKind::ALL.map(Self::Collective);
        let others = [Self::Ring, Self::Uniform, Self::Shift, Self::Gpcnet, Self::Checkpoint];
        [Self::Halo, Self::Sweep, Self::Permutation, Self::Incast].into_iter().chain(collectives).chain(others)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Halo => "halo3d",
            Self::Sweep => "sweep",
            Self::Permutation => "permutation",
            Self::Incast => "incast",
            Self::Collective(kind) => kind.name(),
            Self::Ring => "ring",
            Self::Uniform => "uniform",
            Self::Shift => "shift",
            Self::Gpcnet => "gpcnet",
            Self::Checkpoint => "checkpoint",
        }
    }

    fn keys(self) -> Vec<&'static str> {
        let applies = |key: &&str| match *key {
            "bytes" => self != Self::Collective(CollectiveKind::Barrier),
            "root" => self == Self::Incast || matches!(self, Self::Collective(kind) if kind.has_root()),
            "messages" => self == Self::Ring,
            "file" | "access" => self == Self::Checkpoint,
            "group" | "offset" | "grid" => self == Self::Shift,
            _ => true,
        };
        let keys: &[_] = match self {
            Self::Uniform | Self::Shift => &["load", "bytes", "duration", "warmup", "seed", "group", "offset", "grid"],
            Self::Gpcnet => &["victim", "steps", "bytes", "warmup", "seed"],
            _ => &["steps", "bytes", "messages", "root", "file", "access", "flops", "noise", "seed", "sync"],
        };
        keys.iter().copied().filter(applies).collect()
    }
}

/// Where the ranks of a checkpoint put their bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Files {
    Each,
    Shared,
    Local,
}

pub(super) struct Spec {
    pub kind: Kind,
    pub steps: u32,
    pub bytes: u64,
    pub root: u32,
    pub flops: u64,
    pub noise: f64,
    pub seed: u64,
    pub messages: u32,
    pub sync: Option<u32>,
    pub files: Files,
    pub access: FileAccessKind,
    load: f64,
    duration: f64,
    warmup: Option<f64>,
    group: Option<u32>,
    offset: Option<Offset>,
    grid: Option<Vec<u32>>,
    victim: Option<&'static str>,
}

enum Offset {
    ByAxis(Vec<u32>),
    Complement,
}

impl Spec {
    pub fn parse(text: &str) -> Result<Self, Cause> {
        let (name, settings) = text.split_once(':').map_or((text, None), |(name, rest)| (name, Some(rest)));
        let kind = Kind::all().find(|kind| kind.name() == name.trim()).ok_or_else(|| {
            let names: Vec<_> = Kind::all().map(Kind::name).chain([super::training::NAME]).collect();
            cause!("unknown name `{name}`; the workloads are {}", names.join(", "))
        })?;
        let mut spec = Self::default_of(kind);
        read_settings(kind.name(), settings, &kind.keys(), |key, value| spec.set(key, value))?;
        Ok(spec)
    }

    fn default_of(kind: Kind) -> Self {
        let (steps, flops) = match kind {
            Kind::Halo | Kind::Sweep => (3, 5_000_000),
            Kind::Permutation | Kind::Incast | Kind::Ring => (3, 0),
            Kind::Collective(_) | Kind::Uniform | Kind::Shift | Kind::Checkpoint => (1, 0),
            Kind::Gpcnet => (16, 0),
        };
        Self {
            kind,
            steps,
            bytes: match kind {
                Kind::Uniform | Kind::Shift | Kind::Gpcnet => 4 << 10,
                Kind::Checkpoint => 64 << 20,
                _ => 64 << 10,
            },
            root: 0,
            flops,
            noise: 0.2,
            seed: 1,
            messages: 1,
            sync: None,
            files: Files::Each,
            access: FileAccessKind::Write,
            load: 0.5,
            duration: 100e-6,
            warmup: None,
            group: None,
            offset: None,
            grid: None,
            victim: None,
        }
    }

    pub fn gpcnet(&self) -> Gpcnet {
        Gpcnet::new(self.victim, self.steps, self.bytes, self.warmup.unwrap_or(GPCNET_WARMUP), self.seed)
    }

    pub fn open_loop(&self, ranks: u32) -> Result<OpenLoop, Cause> {
        let &Spec { load, bytes, duration, seed, .. } = self;
        let warmup = self.warmup.unwrap_or(WARMUP_PART * duration);
        require(bytes > 0, "`bytes` must be at least 1, since the load is one of payload")?;
        require(warmup + 1e-9 <= duration, "`duration` must be at least 1 ns longer than the warm-up")?;
        let destinations = match (self.group, &self.offset, &self.grid) {
            _ if self.kind == Kind::Uniform => Destinations::Uniform,
            (group, None, None) => {
                require(
                    group.is_none_or(|group| group < ranks),
                    format_args!("`group` must be below {ranks}, the ranks"),
                )?;
                Destinations::NextGroup(group)
            }
            (None, Some(Offset::Complement), None) => Destinations::Complement,
            (None, Some(Offset::ByAxis(offsets)), grid) => {
                let sizes = grid.clone().unwrap_or(vec![ranks]);
                let product = sizes.iter().try_fold(1u32, |product, &size| product.checked_mul(size));
                require(
                    product == Some(ranks),
                    format_args!("the sizes of `grid` must multiply to {ranks}, the ranks"),
                )?;
                require(offsets.len() == sizes.len(), "`offset` must have a number for each axis of `grid`")?;
                Destinations::Offset(sizes.iter().zip(offsets).map(|(&size, offset)| [size, offset % size]).collect())
            }
            _ => return Err(cause!("give either `group` or `offset`, and `grid` only with an `offset` in numbers")),
        };
        Ok(OpenLoop { load, bytes, duration, warmup, destinations, seed })
    }

    /// The error says what the value must be.
    fn set(&mut self, key: &str, value: &str) -> Result<(), Cause> {
        match key {
            "steps" => self.steps = whole(value, 1..=u32::MAX.into())? as u32,
            "bytes" => self.bytes = size(value).ok_or("a size of 0 to 8PiB, such as 65536, 1e6, 64KiB or 64kB")?,
            "root" => self.root = whole(value, 0..=u32::MAX.into())? as u32,
            "flops" => self.flops = whole(value, 0..=MAX_EXACT)?,
            "noise" => {
                let noise = value.parse().ok().filter(|noise| (0.0..=1.0).contains(noise));
                self.noise = noise.ok_or("a fraction from 0 to 1")?;
            }
            "seed" => self.seed = whole(value, 0..=u64::MAX)?,
            "messages" => self.messages = whole(value, 1..=1 << 20)? as u32,
            "sync" => self.sync = Some(whole(value, 1..=u32::MAX.into())? as u32),
            "file" => {
                self.files = match value {
                    "each" => Files::Each,
                    "shared" => Files::Shared,
                    "local" => Files::Local,
                    _ => return Err("each, shared or local".into()),
                }
            }
            "access" => {
                self.access = match value {
                    "write" => FileAccessKind::Write,
                    "read" => FileAccessKind::Read,
                    _ => return Err("write or read".into()),
                }
            }
            "load" => {
                let load = value.parse().ok().filter(|&load| load > 0.0 && load <= MAX_LOAD);
                self.load = load.ok_or_else(|| cause!("a number above 0 and up to {MAX_LOAD}, such as 0.5"))?;
            }
            "duration" => self.duration = seconds(value)?,
            "warmup" => self.warmup = Some(seconds(value)?),
            "group" => self.group = Some(whole(value, 1..=u32::MAX.into())? as u32),
            "offset" if value == "complement" => self.offset = Some(Offset::Complement),
            "offset" => {
                let offsets = by_axis(value).ok_or("a whole number, one for each axis as in 3x3, or `complement`")?;
                self.offset = Some(Offset::ByAxis(offsets));
            }
            "grid" => self.grid = Some(by_axis(value).ok_or("the size of each axis, as in 8x8")?),
            "victim" => {
                self.victim = VICTIMS.into_iter().find(|&victim| victim == value);
                require(self.victim.is_some() || value == "all", format_args!("{} or all", VICTIMS.join(", ")))?;
            }
            _ => unreachable!("no workload takes `{key}`"),
        }
        Ok(())
    }
}

/// Calls `set` for each `KEY=VALUE` of the workload `name`. Its error says what the value must be.
pub(super) fn read_settings(
    name: &str,
    settings: Option<&str>,
    keys: &[&str],
    mut set: impl FnMut(&str, &str) -> Result<(), Cause>,
) -> Result<(), Cause> {
    let mut given = Vec::new();
    for setting in settings.into_iter().flat_map(|settings| settings.split(',')) {
        let (key, value) = setting.split_once('=').ok_or_else(|| cause!("expected KEY=VALUE, found `{setting}`"))?;
        let (key, value) = (key.trim(), value.trim());
        require(keys.contains(&key), format_args!("unknown key `{key}`; {name} takes {}", keys.join(", ")))?;
        require(!given.contains(&key), format_args!("`{key}` is given twice"))?;
        given.push(key);
        set(key, value).map_err(|expected| cause!("`{key}` must be {expected}, not `{value}`"))?;
    }
    Ok(())
}

/// A whole number, which may be written as a float.
pub(super) fn whole(text: &str, range: RangeInclusive<u64>) -> Result<u64, Cause> {
    let is_exact = |number: &f64| number.fract() == 0.0 && (0.0..=MAX_EXACT as f64).contains(number);
    let number = text.parse().ok().or_else(|| text.parse().ok().filter(is_exact).map(|number| number as u64));
    let number = number.filter(|number| range.contains(number));
    number.ok_or_else(|| cause!("a whole number from {} to {}", range.start(), range.end()))
}

fn by_axis(text: &str) -> Option<Vec<u32>> {
    text.split('x').map(|number| number.trim().parse().ok()).collect()
}

/// A bare number is in seconds.
fn seconds(text: &str) -> Result<f64, Cause> {
    let seconds = text.parse().ok().or_else(|| text.parse().ok().map(|Seconds(seconds)| seconds));
    let seconds = seconds.filter(|seconds| (0.0..=MAX_DURATION).contains(seconds));
    seconds.ok_or_else(|| cause!("a time of up to {MAX_DURATION:e} s, such as 100us"))
}

fn size(text: &str) -> Option<u64> {
    // As in a platform file, `b` is not a byte, and `KB` is ambiguous.
    match text.ends_with('B') && !text.ends_with("KB") {
        true => units::Bytes::parse_lenient(text).ok().map(|size| size.0).filter(|&bytes| bytes <= MAX_EXACT),
        false => whole(text, 0..=MAX_EXACT).ok(),
    }
}
