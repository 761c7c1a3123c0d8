//! The workload `llm` on a machine: its programs, and what a replay of them has found.

use std::num::NonZeroU32;

use models::collectives::Selector;
use models::{Machine, NetworkName, Parameters};
use network::packet::Resolution;
use pdes_core::Failure;
use serde::{Deserialize, Serialize};
use traces::{Accelerator, Recompute, Training, TrainingStep};

use crate::application::Surveyed;

/// A pipeline repeats its messages so often that they travel as fewer trains, to about this many in all.
const TRAINS_OF_PIPELINE: u64 = 4_000_000;
/// With so many trains a message, the usual resolution costs no more.
const USUAL_TRAINS: u64 = 16;

/// What a training step takes. The names are those of the JSON report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepReport {
    /// From its start until its last rank has updated its parameters.
    pub step_s: f64,
    /// The tokens of the batch, over that time.
    pub tokens_per_s: f64,
    /// The model's flops, without any that are computed again, as a part of what the GPUs could do at their peak.
    pub utilisation: f64,
    /// All flops of one GPU over the time, with those that are computed again.
    pub flops_per_s_per_gpu: f64,
    /// Of the model.
    pub parameters: f64,
    /// What the fullest GPU holds.
    pub memory_bytes: u64,
    /// As it was stated, or else the least with which the step fits.
    pub recompute: Recompute,
    /// The time for which the mean rank does not compute.
    pub exposed_s: Exposed,
}

/// Seconds of communication, by what it is for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exposed {
    /// Between the parts of a layer.
    pub tensor: f64,
    /// Between stages, with the bubble.
    pub pipeline: f64,
    /// Of gradients and parameters.
    pub data: f64,
    /// Of tokens, to their experts and back.
    pub expert: f64,
}

impl Exposed {
    /// Each with its name.
    pub fn named(self) -> [(&'static str, f64); 4] {
        [("tensor", self.tensor), ("pipeline", self.pipeline), ("data", self.data), ("expert", self.expert)]
    }
}

/// Lowers the default resolution for a lone job whose pipeline has very many messages.
pub(crate) fn coarsen(parameters: &mut Parameters, jobs: &[Surveyed]) {
    let [only] = jobs else { return };
    let messages =
        only.programs.training().map_or(0, Training::pipeline_messages).saturating_mul(only.job.copies.get().into());
    let trains = TRAINS_OF_PIPELINE.checked_div(messages).filter(|&trains| trains < USUAL_TRAINS);
    let is_open = parameters.network == Some(NetworkName::Packet) && parameters.packets.resolution == Resolution::Auto;
    if let Some(trains) = trains.filter(|_| is_open && parameters.collectives.nccl.fold) {
        parameters.packets.resolution = Resolution::Trains(NonZeroU32::new(trains as u32).unwrap_or(NonZeroU32::MIN));
    }
}

/// Without GPUs, each core stands for one.
fn peak_speed(machine: &Machine) -> f64 {
    machine.platform.gpus.map_or(machine.platform.kind(0).speed, |gpus| gpus.speed)
}

/// The programs of `training`, whose copies start at these ranks.
pub(crate) fn step(machine: &Machine, training: &Training, first_ranks: &[u32]) -> Result<TrainingStep, Failure> {
    let (Machine { platform, parameters, .. }, gpus) = (machine, machine.platform.gpus);
    let accelerator = Accelerator {
        speed: peak_speed(machine) * gpus.map_or(1.0, |gpus| gpus.speed_efficiency),
        bandwidth: gpus.map_or(f64::INFINITY, |gpus| gpus.memory_bandwidth * gpus.memory_efficiency),
        memory: gpus.map(|gpus| gpus.memory),
        core_speed: platform.kind(0).speed,
    };
    // GPUs that are alike and compute alike reach a collective together, and then nothing else uses their links.
    let (algorithms, nccl) = (&parameters.collectives, &parameters.collectives.nccl);
    let is_regular = nccl.fold
        && algorithms.selector == Selector::Nccl
        && algorithms.in_force().len() == 1
        && parameters.noise.is_empty();
    let place = |rank| {
        (machine.domain_of_rank(rank), platform.kind_of(machine.mapping.host(machine.mapping.seat(rank).occupied)))
    };
    let are_together = |members: &[u32]| {
        is_regular
            && first_ranks
                .iter()
                .all(|first| members.iter().all(|member| place(first + member) == place(first + members[0])))
    };
    let seconds =
        |kind, members, bytes| nccl.seconds(kind, bytes, [1, members]).expect("a step has only NCCL's collectives");
    training.on(&accelerator, &are_together, &seconds).map_err(Failure::input)
}

/// `exposed` has the picoseconds of all ranks of so many `copies`, by kind.
pub(crate) fn report(
    machine: &Machine,
    step: &TrainingStep,
    step_s: f64,
    (exposed, copies): ([u128; 4], u32),
) -> StepReport {
    let (training, gpus) = (&step.training, f64::from(step.training.ranks()));
    let [tensor, pipeline, data, expert] = exposed.map(|sum| sum as f64 / 1e12 / gpus / f64::from(copies));
    let rate = |amount: f64| if step_s > 0.0 { amount / step_s } else { 0.0 };
    StepReport {
        step_s,
        tokens_per_s: rate(training.tokens() as f64),
        utilisation: rate(training.flops(Recompute::None) / gpus / peak_speed(machine)),
        flops_per_s_per_gpu: rate(training.flops(step.recompute) / gpus),
        parameters: training.parameters(),
        memory_bytes: step.memory,
        recompute: step.recompute,
        exposed_s: Exposed { tensor, pipeline, data, expert },
    }
}
