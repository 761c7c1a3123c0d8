//! The order of the work on one stage of the pipeline: Megatron's "one forward, one backward", interleaved or not.
//!
//! The layers are cut into `pp x interleave` *chunks*, and chunk `c` lies on stage `c % pp`. A *pass* takes one microbatch
//! forwards or backwards through one chunk.

use super::costs::{Parameters, VALUE, Work};
use super::{Accelerator, Recompute, Sharding, Training};
use crate::{CollectiveKind as Kind, Folded, Parallelism, Request, TrainingOp};

/// The ranks of a collective.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Group {
    Tensor,
    Data,
    /// Those that have all the experts between them.
    Experts,
    /// Those that have the same experts.
    Replicas,
    Pipeline,
    /// The first and the last stage.
    Ends,
}

/// An operation, for all ranks of a stage.
#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Compute {
        seconds: f64,
    },
    Send {
        stage: u32,
        tag: u32,
        bytes: u64,
    },
    Recv {
        stage: u32,
        tag: u32,
    },
    /// The bytes are those of the whole vector.
    Collective {
        group: Group,
        kind: Kind,
        bytes: u64,
        request: Request,
    },
    Wait(u32),
    Training(TrainingOp),
}

/// The slots of what goes on beside computing. Each is followed by one for the experts.
const GATHERING: u32 = 0;
const REDUCING: u32 = 2;
pub(super) const SLOTS: u32 = 4;

/// The seconds of a collective with so many bytes in its vector, if it need not be simulated.
pub(super) type Folding<'a> = &'a dyn Fn(Group, Kind, u64) -> Option<f64>;

impl Training {
    pub(super) fn size_of(&self, group: Group) -> u32 {
        match group {
            Group::Tensor => self.tp,
            Group::Data => self.dp,
            Group::Experts => self.ep,
            Group::Replicas => self.dp / self.ep,
            Group::Pipeline => self.pp,
            Group::Ends => self.pp.min(2),
        }
    }

    /// What is left over goes to the chunks from the second on, since the ends have the embedding.
    fn layers_of_chunk(&self, chunk: u32) -> u32 {
        let chunks = self.pp * self.interleave;
        self.layers / chunks + u32::from((1..=self.layers % chunks).contains(&chunk))
    }

    pub(super) fn layers_of_stage(&self, stage: u32) -> u32 {
        (0..self.interleave).map(|round| self.layers_of_chunk(round * self.pp + stage)).sum()
    }

    pub(super) fn parameters_of_stage(&self, stage: u32) -> Parameters {
        let [dense, of_experts] = self.parameters_of_layer().map(|each| each * f64::from(self.layers_of_stage(stage)));
        [dense + if stage == 0 || stage == self.pp - 1 { self.embedding() } else { 0.0 }, of_experts]
    }

    /// In each direction, on each stage.
    pub(super) fn passes(&self) -> u64 {
        u64::from(self.microbatches()) * u64::from(self.interleave)
    }

    /// The forward passes that a stage makes before it starts to alternate.
    fn warm_up(&self, stage: u32) -> u32 {
        let after = self.pp - 1 - stage;
        let wanted = if self.interleave == 1 { after } else { 2 * after + (self.interleave - 1) * self.pp };
        u64::from(wanted).min(self.passes()) as u32
    }

    /// The most passes whose activations a stage keeps at once.
    pub(super) fn most_under_way(&self, stage: u32) -> u32 {
        u64::from(self.warm_up(stage) + 1).min(self.passes()) as u32
    }
}

/// Writes the actions of one stage. Computing and folded collectives add up until something else comes.
pub(super) struct Schedule<'a> {
    training: &'a Training,
    gpu: &'a Accelerator,
    recompute: Recompute,
    folding: Folding<'a>,
    stage: u32,
    actions: Vec<Action>,
    seconds: f64,
    folded: Vec<Folded>,
    is_pending: [bool; SLOTS as usize],
}

impl<'a> Schedule<'a> {
    /// `None` if it would have more actions than `most`.
    pub fn of_stage(
        (training, gpu, recompute): (&'a Training, &'a Accelerator, Recompute),
        folding: Folding<'a>,
        stage: u32,
        most: usize,
    ) -> Option<Vec<Action>> {
        let (actions, folded, is_pending) = Default::default();
        let mut schedule =
            Schedule { training, gpu, recompute, folding, stage, actions, seconds: 0.0, folded, is_pending };
        let (passes, warm_up) = (training.passes(), u64::from(training.warm_up(stage)));
        for turn in 0..passes + warm_up {
            if turn < passes {
                schedule.pass(turn, false);
            }
            turn.checked_sub(warm_up).inspect(|&pass| schedule.pass(pass, true));
            if schedule.actions.len() > most {
                return None;
            }
        }
        schedule.update();
        Some(schedule.actions)
    }

    fn push(&mut self, action: Action) {
        let seconds = std::mem::take(&mut self.seconds);
        self.actions.extend((seconds > 0.0).then_some(Action::Compute { seconds }));
        self.actions.extend(self.folded.drain(..).map(|folded| Action::Training(TrainingOp::Folded(folded))));
        self.actions.push(action);
    }

    fn compute(&mut self, work: Work) {
        self.seconds += self.gpu.seconds(work);
    }

    fn exposed(&mut self, purpose: Parallelism, action: Action) {
        self.push(Action::Training(TrainingOp::Expose(purpose)));
        self.actions.extend([action, Action::Training(TrainingOp::Resume(purpose))]);
    }

    /// A blocking collective on a vector of so many `values`.
    fn collective(&mut self, purpose: Parallelism, group: Group, kind: Kind, values: f64) {
        let (size, bytes) = (self.training.size_of(group), (VALUE * values) as u64);
        if size == 1 || bytes == 0 {
            return;
        }
        let Some(seconds) = (self.folding)(group, kind, bytes) else {
            return self.exposed(purpose, Action::Collective { group, kind, bytes, request: Request::Blocking });
        };
        let place = self.folded.iter().position(|it| (it.purpose, it.kind) == (purpose, kind)).unwrap_or_else(|| {
            self.folded.push(Folded { purpose, kind, calls: 0, seconds: 0.0, bytes: 0 });
            self.folded.len() - 1
        });
        let (sum, sent) = (&mut self.folded[place], bytes / u64::from(size) * u64::from(size - 1));
        (sum.calls, sum.seconds) = (sum.calls.saturating_add(1), sum.seconds + seconds);
        sum.bytes = sum.bytes.saturating_add(if kind == Kind::Allreduce { 2 * sent } else { sent });
    }

    /// A blocking collective among the ranks that have the same parameters.
    fn among_replicas(&mut self, kind: Kind, [dense, of_experts]: Parameters) {
        self.collective(Parallelism::Data, Group::Data, kind, dense);
        self.collective(Parallelism::Data, Group::Replicas, kind, of_experts);
    }

    /// Starts such a collective beside computing, once the last one in these `slots` has ended.
    fn start(&mut self, slots: u32, kind: Kind, parameters: Parameters) {
        self.wait(slots);
        for ((slot, group), values) in (slots..).zip([Group::Data, Group::Replicas]).zip(parameters) {
            if self.training.size_of(group) > 1 && values > 0.0 {
                self.push(Action::Collective {
                    group,
                    kind,
                    bytes: (VALUE * values) as u64,
                    request: Request::Slot(slot),
                });
                self.is_pending[slot as usize] = true;
            }
        }
    }

    fn wait(&mut self, slots: u32) {
        for slot in slots..slots + 2 {
            if std::mem::take(&mut self.is_pending[slot as usize]) {
                self.exposed(Parallelism::Data, Action::Wait(slot));
            }
        }
    }

    /// What joins the parts of the hidden state after half a layer.
    fn join_tensor(&mut self) {
        let kinds: &[_] =
            if self.training.sequence_parallel { &[Kind::ReduceScatter, Kind::Allgather] } else { &[Kind::Allreduce] };
        kinds.iter().for_each(|&kind| self.collective(Parallelism::Tensor, Group::Tensor, kind, self.training.state()));
    }

    /// One way through a layer. Tokens go to their experts and come back.
    fn layer(&mut self, work: Work) {
        let routed = self.training.own_state() * f64::from(self.training.top);
        self.compute(work * 0.5);
        self.join_tensor();
        self.collective(Parallelism::Expert, Group::Experts, Kind::Alltoall, routed);
        self.compute(work * 0.5);
        self.collective(Parallelism::Expert, Group::Experts, Kind::Alltoall, routed);
        self.join_tensor();
    }

    /// The pass with this number among those in its direction.
    fn pass(&mut self, number: u64, is_backward: bool) {
        let training @ &Training { pp, interleave, sharding, .. } = self.training;
        let round = (number / u64::from(pp) % u64::from(interleave)) as u32;
        let chunk = if is_backward { interleave - 1 - round } else { round } * pp + self.stage;
        let (before, after) = (chunk.checked_sub(1), Some(chunk + 1).filter(|&next| next < pp * interleave));
        let (from, to) = if is_backward { (after, before) } else { (before, after) };
        let tag = |receiver: u32| 2 * receiver + u32::from(is_backward);
        if let Some(from) = from {
            self.exposed(Parallelism::Pipeline, Action::Recv { stage: from % pp, tag: tag(chunk) });
            // Each rank of a tensor group has sent only its part.
            if !training.sequence_parallel {
                self.collective(Parallelism::Pipeline, Group::Tensor, Kind::Allgather, training.state());
            }
        } else {
            self.join_tensor();
        }
        if after.is_none() {
            self.compute(training.loss()[usize::from(is_backward)]);
        }

        let (layers, [forward, backward]) = (training.layers_of_chunk(chunk), training.layer(self.recompute));
        // The embedding is shared out among the layers of its stage.
        let parameters =
            training.parameters_of_stage(self.stage).map(|all| all / f64::from(training.layers_of_stage(self.stage)));
        let microbatch = number / u64::from(pp * interleave) * u64::from(pp) + number % u64::from(pp);
        let is_final = microbatch + 1 == u64::from(training.microbatches());
        let reduces = is_backward && (sharding >= Sharding::Gradients || training.overlap && is_final);
        for layer in 0..layers {
            if sharding == Sharding::Parameters && !training.overlap {
                self.among_replicas(Kind::Allgather, parameters);
            } else if sharding == Sharding::Parameters {
                if layer == 0 {
                    self.start(GATHERING, Kind::Allgather, parameters);
                }
                self.start(GATHERING, Kind::Allgather, if layer + 1 < layers { parameters } else { [0.0; 2] });
            }
            match (is_backward, self.recompute) {
                (false, _) => self.layer(forward),
                (true, Recompute::Full) => {
                    [forward, backward + forward * -1.0].into_iter().for_each(|work| self.layer(work))
                }
                (true, _) => self.layer(backward),
            }
            if reduces && training.overlap {
                self.start(REDUCING, self.reduction(), parameters);
            } else if reduces {
                self.among_replicas(self.reduction(), parameters);
            }
        }
        if let Some(to) = to {
            let bytes = (VALUE * training.state()) as u64 / u64::from(training.tp);
            self.push(Action::Send { stage: to % pp, tag: tag(to), bytes });
        }
    }

    fn reduction(&self) -> Kind {
        if self.training.sharding == Sharding::None { Kind::Allreduce } else { Kind::ReduceScatter }
    }

    /// From the last backward pass to the new parameters.
    fn update(&mut self) {
        let training @ &Training { sharding, overlap, .. } = self.training;
        let parameters = training.parameters_of_stage(self.stage);
        self.wait(REDUCING);
        if sharding < Sharding::Gradients && !overlap {
            self.among_replicas(self.reduction(), parameters);
        }
        if self.stage == 0 || self.stage == training.pp - 1 {
            self.collective(Parallelism::Pipeline, Group::Ends, Kind::Allreduce, training.embedding());
        }
        // The norm of the gradients is one number, for which all stages wait.
        self.collective(Parallelism::Pipeline, Group::Pipeline, Kind::Allreduce, 2.0);
        self.compute(training.update(parameters));
        if matches!(sharding, Sharding::Optimizer | Sharding::Gradients) {
            self.among_replicas(Kind::Allgather, parameters);
        }
        self.push(Action::Compute { seconds: 0.0 });
    }
}
