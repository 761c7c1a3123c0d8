//! The workload `llm`: one training step of a transformer, from its shape and how it is split over GPUs.
//!
//! [`costs`] counts flops, bytes and memory, [`schedule`] puts the work of each pipeline stage in order, and [`step`] gives
//! that to each rank. Ranks are numbered as in Megatron: first along the tensor group, then the data group, then the pipeline.

mod costs;
mod schedule;
mod step;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
pub use step::TrainingStep;

use super::spec::{read_settings, whole};
use crate::error::{Cause, cause, require};
use crate::limits::MAX_RANKS;

pub(super) const NAME: &str = "llm";

const REQUIRED: [&str; 6] = ["layers", "hidden", "heads", "sequence", "vocabulary", "batch"];
const NUMBERS: [&str; 10] = ["microbatch", "tp", "pp", "dp", "interleave", "ffn", "kv_heads", "experts", "top", "ep"];
const SWITCHES: [&str; 4] = ["sequence_parallel", "overlap", "gated", "flash_attention"];
const MAX_NUMBER: u64 = 1 << 24;

/// What the backward pass computes again, instead of keeping it from the forward pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Recompute {
    /// Nothing.
    None,
    /// The scores of attention.
    Selective,
    /// Each layer, from its input.
    Full,
}

/// What is divided among the data-parallel ranks. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Sharding {
    None,
    Optimizer,
    Gradients,
    Parameters,
}

/// The GPU that a training step runs on.
#[derive(Clone, Copy, Debug)]
pub struct Accelerator {
    /// The flop/s that it reaches in large products of matrices.
    pub speed: f64,
    /// The bytes that its kernels move to or from memory in a second.
    pub bandwidth: f64,
    /// The bytes of its memory, if they are known.
    pub memory: Option<u64>,
    /// The flops of an [`Op::Compute`](crate::Op::Compute) that takes a second.
    pub core_speed: f64,
}

/// A model, its batch, and how both are split.
#[derive(Clone, Debug)]
pub struct Training {
    spec: String,
    layers: u32,
    hidden: u32,
    heads: u32,
    kv_heads: u32,
    ffn: u32,
    sequence: u32,
    vocabulary: u32,
    batch: u32,
    microbatch: u32,
    tp: u32,
    pp: u32,
    dp: u32,
    interleave: u32,
    /// 1 for a dense model.
    experts: u32,
    /// The experts that each token goes to.
    top: u32,
    ep: u32,
    /// By default, the least with which it fits.
    recompute: Option<Recompute>,
    sharding: Sharding,
    sequence_parallel: bool,
    overlap: bool,
    gated: bool,
    flash_attention: bool,
}

impl Training {
    /// `None` if `spec` is that of another workload.
    pub(super) fn parse(spec: &str) -> Option<Result<Training, Cause>> {
        let (name, settings) = spec.split_once(':').map_or((spec, None), |(name, rest)| (name, Some(rest)));
        (name.trim() == NAME).then(|| Training::of(spec, settings))
    }

    fn of(spec: &str, settings: Option<&str>) -> Result<Training, Cause> {
        let (mut numbers, mut recompute, mut sharding) = (BTreeMap::new(), None, Sharding::None);
        let keys = [&REQUIRED[..], &NUMBERS, &SWITCHES, &["recompute", "sharding"]].concat();
        read_settings(NAME, settings, &keys, |key, value| {
            match (key, value.to_lowercase().as_str()) {
                ("recompute", "none") => recompute = Some(Recompute::None),
                ("recompute", "selective") => recompute = Some(Recompute::Selective),
                ("recompute", "full") => recompute = Some(Recompute::Full),
                ("recompute", _) => return Err("full, selective or none".into()),
                ("sharding", "none" | "0") => {}
                ("sharding", "optimizer" | "optimiser" | "1") => sharding = Sharding::Optimizer,
                ("sharding", "gradients" | "2") => sharding = Sharding::Gradients,
                ("sharding", "parameters" | "3") => sharding = Sharding::Parameters,
                ("sharding", _) => return Err("none, optimizer, gradients or parameters".into()),
                (_, word @ ("true" | "false")) if SWITCHES.contains(&key) => {
                    _ = numbers.insert(key.to_owned(), (word == "true").into())
                }
                _ if SWITCHES.contains(&key) => return Err("true or false".into()),
                _ => _ = numbers.insert(key.to_owned(), whole(value, 1..=MAX_NUMBER)? as u32),
            }
            Ok(())
        })?;
        let missing = Vec::from_iter(REQUIRED.into_iter().filter(|key| !numbers.contains_key(*key)));
        require(missing.is_empty(), format_args!("it needs `{}`", missing.join("`, `")))?;
        let or = |key: &str, default| numbers.get(key).copied().unwrap_or(default);
        let [layers, hidden, heads, sequence, vocabulary, batch] = REQUIRED.map(|key| numbers[key]);
        let [microbatch, tp, pp, dp, interleave, _, _, experts, _, ep] = NUMBERS.map(|key| or(key, 1));
        let [sequence_parallel, _, gated, flash_attention] = SWITCHES.map(|key| or(key, 0) == 1);
        let overlap = or("overlap", (sharding >= Sharding::Gradients).into()) == 1;
        let (ffn, kv_heads, top, spec) =
            (or("ffn", 4 * hidden), or("kv_heads", heads), or("top", experts.min(2)), spec.into());
        let training = Training {
            spec,
            layers,
            hidden,
            heads,
            kv_heads,
            ffn,
            sequence,
            vocabulary,
            batch,
            microbatch,
            tp,
            pp,
            dp,
            interleave,
            experts,
            top,
            ep,
            recompute,
            sharding,
            sequence_parallel,
            overlap,
            gated,
            flash_attention,
        };
        training.check().map(|()| training)
    }

    fn check(&self) -> Result<(), Cause> {
        let &Training {
            layers,
            hidden,
            heads,
            kv_heads,
            batch,
            microbatch,
            tp,
            pp,
            dp,
            interleave,
            experts,
            top,
            ep,
            ..
        } = self;
        let product = |a: u32, b: u32| u64::from(a) * u64::from(b);
        require(
            product(tp, pp).saturating_mul(dp.into()) <= MAX_RANKS.into(),
            format_args!("tp x pp x dp must be at most {MAX_RANKS}"),
        )?;
        let divisions = [
            ("heads", heads.into(), "hidden", hidden),
            ("tp", tp.into(), "heads", heads),
            ("kv_heads", kv_heads.into(), "heads", heads),
            ("microbatch x dp", product(microbatch, dp), "batch", batch),
            ("ep", ep.into(), "dp", dp),
            ("ep", ep.into(), "experts", experts),
        ];
        if let Some((part, size, whole, all)) = divisions.into_iter().find(|it| u64::from(it.3) % it.1 != 0) {
            return Err(cause!("{part} ({size}) must divide {whole} ({all})"));
        }
        require(
            kv_heads.is_multiple_of(tp) || tp.is_multiple_of(kv_heads),
            format_args!("one of tp ({tp}) and kv_heads ({kv_heads}) must divide the other"),
        )?;
        require(top <= experts, "`top` must be at most `experts`")?;
        require(product(pp, interleave) <= layers.into(), "pp x interleave must be at most the layers")?;
        require(interleave == 1 || pp > 1, "`interleave` needs a pipeline")?;
        require(
            interleave == 1 || self.microbatches().is_multiple_of(pp),
            format_args!(
                "with `interleave`, pp ({pp}) must divide the microbatches of a pipeline ({})",
                self.microbatches()
            ),
        )
    }

    /// One for each GPU.
    pub fn ranks(&self) -> u32 {
        self.tp * self.pp * self.dp
    }

    /// Of one pipeline.
    fn microbatches(&self) -> u32 {
        self.batch / self.dp / self.microbatch
    }

    /// Of the whole batch.
    pub fn tokens(&self) -> u64 {
        u64::from(self.batch) * u64::from(self.sequence)
    }
}
