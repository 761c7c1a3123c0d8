//! The flops, the traffic to memory and the memory of one GPU. Values have 16 bits, and the optimizer is Adam in 32.

use std::ops::{Add, Mul};

use super::{Accelerator, Recompute, Sharding, Training};

/// The bytes of a value.
pub(super) const VALUE: f64 = 2.0;

// The bytes that kernels read and write for each element, in the forward pass.
/// Of the hidden state: two norms, and two sums with bias and dropout.
const BETWEEN_PRODUCTS: f64 = 22.0;
/// Of the hidden state: it enters and leaves both halves of a layer whole, however the layer is split.
const INTO_PRODUCTS: f64 = 8.0;
/// Of the output of attention, and of the inner state of the feed-forward network: it is written, transformed and read.
const INNER: f64 = 8.0;
/// Of a score of attention: written, softmax, dropout and read; then the same for the backward pass.
const SCORE: [f64; 2] = [13.0, 19.0];
/// Of a logit: written, widened, and four passes of the loss in 32 bits; then the same for the backward pass.
const LOGIT: [f64; 2] = [40.0, 18.0];
/// Of a parameter: adding a microbatch's gradient to the sum.
const ACCUMULATING: f64 = 6.0;
/// Of a parameter: widening, unscaling and clipping its gradient, Adam, and narrowing the result.
const UPDATING: f64 = 62.0;

/// What some kernels do.
#[derive(Clone, Copy, Default)]
pub(super) struct Work {
    pub flops: f64,
    pub bytes: f64,
}

impl Add for Work {
    type Output = Work;

    fn add(self, other: Work) -> Work {
        Work { flops: self.flops + other.flops, bytes: self.bytes + other.bytes }
    }
}

impl Mul<f64> for Work {
    type Output = Work;

    fn mul(self, times: f64) -> Work {
        Work { flops: self.flops * times, bytes: self.bytes * times }
    }
}

impl Accelerator {
    /// The two times add up. That makes small products less efficient than large ones, as they are.
    pub(super) fn seconds(&self, work: Work) -> f64 {
        work.flops / self.speed + work.bytes / self.bandwidth
    }
}

/// The parameters that a GPU has a part in: those that all data-parallel ranks have too, and those of its experts.
pub(super) type Parameters = [f64; 2];

impl Training {
    fn tp(&self) -> f64 {
        self.tp.into()
    }

    /// Of a microbatch.
    fn microbatch_tokens(&self) -> f64 {
        f64::from(self.microbatch) * f64::from(self.sequence)
    }

    /// The values in the hidden state of a microbatch.
    pub(super) fn state(&self) -> f64 {
        self.microbatch_tokens() * f64::from(self.hidden)
    }

    /// Those of them that a GPU has between the products.
    pub(super) fn own_state(&self) -> f64 {
        self.state() / if self.sequence_parallel { self.tp() } else { 1.0 }
    }

    /// The width of the queries, the keys and the values together.
    fn qkv(&self) -> f64 {
        f64::from(self.hidden) * (1.0 + 2.0 * f64::from(self.kv_heads) / f64::from(self.heads))
    }

    /// The width of the feed-forward network's inner state, with its gate.
    fn inner(&self) -> f64 {
        f64::from(self.ffn) * if self.gated { 2.0 } else { 1.0 }
    }

    /// The weights of attention, and of one feed-forward network, on a GPU.
    fn weights(&self) -> [f64; 2] {
        let hidden = f64::from(self.hidden);
        [self.qkv() + hidden, self.inner() + f64::from(self.ffn)].map(|width| hidden * width / self.tp())
    }

    pub(super) fn parameters_of_layer(&self) -> Parameters {
        let [attention, network] = self.weights();
        if self.experts == 1 {
            [attention + network, 0.0]
        } else {
            [attention, network * f64::from(self.experts / self.ep)]
        }
    }

    /// The first stage and the last each have it.
    pub(super) fn embedding(&self) -> f64 {
        f64::from(self.vocabulary) * f64::from(self.hidden) / self.tp()
    }

    /// Of the whole model.
    pub fn parameters(&self) -> f64 {
        let [attention, network] = self.weights();
        (f64::from(self.layers) * (attention + network * f64::from(self.experts)) + self.embedding()) * self.tp()
    }

    /// The scores of attention that a layer writes to a GPU's memory.
    fn scores(&self) -> f64 {
        let all = self.microbatch_tokens() * f64::from(self.sequence) * f64::from(self.heads) / self.tp();
        if self.flash_attention { 0.0 } else { all }
    }

    /// The two products with the scores. A fused kernel leaves out the half that is masked.
    fn attention(&self) -> Work {
        let flops = if self.flash_attention { 2.0 } else { 4.0 } * self.state() * f64::from(self.sequence) / self.tp();
        Work { flops, bytes: SCORE[0] * self.scores() }
    }

    /// The forward and the backward pass of a layer over a microbatch.
    pub(super) fn layer(&self, recompute: Recompute) -> [Work; 2] {
        let ([attention, network], tokens, top) = (self.weights(), self.microbatch_tokens(), f64::from(self.top));
        let held = self.parameters_of_layer().iter().sum::<f64>();
        let split = 2.0 * VALUE * self.qkv() + INNER * (f64::from(self.hidden) + top * self.inner());
        let bytes = BETWEEN_PRODUCTS * self.own_state()
            + INTO_PRODUCTS * self.state()
            + split * tokens / self.tp()
            + VALUE * held;
        let products = Work { flops: 2.0 * tokens * (attention + top * network), bytes };
        let of_scores =
            Work { flops: 2.0 * self.attention().flops, bytes: SCORE[1] * self.scores() + ACCUMULATING * held };
        let forward = products + self.attention();
        let again = match recompute {
            Recompute::None => Work::default(),
            Recompute::Selective => self.attention(),
            Recompute::Full => forward,
        };
        [forward, products * 2.0 + of_scores + again]
    }

    /// Likewise, of the logits and the loss.
    pub(super) fn loss(&self) -> [Work; 2] {
        let (logits, flops) = (self.logits(), 2.0 * self.microbatch_tokens() * self.embedding());
        let backward = LOGIT[1] * logits + (2.0 * VALUE + ACCUMULATING) * self.embedding();
        [
            Work { flops, bytes: LOGIT[0] * logits + VALUE * self.embedding() },
            Work { flops: 2.0 * flops, bytes: backward },
        ]
    }

    fn logits(&self) -> f64 {
        self.microbatch_tokens() * f64::from(self.vocabulary) / self.tp()
    }

    /// The ranks that have the same [`Parameters`].
    pub(super) fn replicas(&self) -> [u32; 2] {
        [self.dp, self.dp / self.ep]
    }

    /// Those of some parameters that a GPU keeps of something that is divided from this `level` of sharding on.
    fn share(&self, parameters: Parameters, level: Sharding) -> f64 {
        let parts = self.replicas().map(|replicas| if self.sharding >= level { f64::from(replicas) } else { 1.0 });
        parameters[0] / parts[0] + parameters[1] / parts[1]
    }

    pub(super) fn update(&self, parameters: Parameters) -> Work {
        Work { flops: 0.0, bytes: UPDATING * self.share(parameters, Sharding::Optimizer) }
    }

    /// The flops of a step on all GPUs.
    pub fn flops(&self, recompute: Recompute) -> f64 {
        let of = |[forward, backward]: [Work; 2]| (forward + backward).flops;
        let of_microbatch = f64::from(self.layers) * of(self.layer(recompute)) + of(self.loss());
        of_microbatch * self.tp() * f64::from(self.batch / self.microbatch)
    }

    /// The bytes on a GPU of a stage: for its parameters with their gradients and the optimizer, and for activations.
    pub(super) fn memory(&self, stage: u32, recompute: Recompute) -> [f64; 2] {
        let held = self.parameters_of_stage(stage);
        let gathered = if self.sharding >= Sharding::Gradients {
            4.0 * VALUE * self.parameters_of_layer().iter().sum::<f64>()
        } else {
            0.0
        };
        let model = VALUE * (self.share(held, Sharding::Parameters) + self.share(held, Sharding::Gradients))
            + 12.0 * self.share(held, Sharding::Optimizer)
            + gathered;
        // As Korthikanti and others count them, in arXiv:2205.05198.
        let widths = self.qkv() + f64::from(self.hidden) + f64::from(self.top) * (self.inner() + f64::from(self.ffn));
        let without_scores = 10.0 * self.own_state() + VALUE * widths * self.microbatch_tokens() / self.tp();
        let whole = without_scores + 5.0 * self.scores();
        let kept = match recompute {
            Recompute::None => whole,
            Recompute::Selective => without_scores,
            Recompute::Full => VALUE * self.own_state(),
        };
        let layers =
            f64::from(self.most_under_way(stage)) * f64::from(self.layers_of_stage(stage)) / f64::from(self.interleave);
        let logits = if stage == self.pp - 1 { 6.0 * self.logits() } else { 0.0 };
        [model, kept * layers + (whole - kept).max(logits)]
    }
}
