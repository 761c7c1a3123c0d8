//! A training step on a certain GPU, as the programs of its ranks.

use units::size;

use super::schedule::{Action, Group, SLOTS, Schedule};
use super::{Accelerator, Recompute, Training};
use crate::error::cause;
use crate::{Collective, CollectiveKind as Kind, Communicator, Error, Op, Pattern, Programs, Request, SendMode, Sizes};

/// Of all stages together. Each takes 40 bytes.
const MAX_ACTIONS: usize = 1 << 25;
/// Of the layers that all passes of one pipeline go through.
const MAX_LAYER_PASSES: u64 = 1 << 26;
const GROUPS: [Group; 6] = [Group::Tensor, Group::Data, Group::Experts, Group::Replicas, Group::Pipeline, Group::Ends];
/// Above the cursors of a stage, which are the serials of its own collectives.
const ACROSS_STAGES: u32 = 3 << 25;

/// The programs of a [`Training`].
#[derive(Debug)]
pub struct TrainingStep {
    /// What it was made from.
    pub training: Training,
    /// As it was stated or, if not, the least with which the step fits.
    pub recompute: Recompute,
    /// The bytes that the fullest GPU holds.
    pub memory: u64,
    /// Whether any collective takes a time that is known, instead of being simulated.
    pub is_folded: bool,
    stages: Vec<Vec<Action>>,
    core_speed: f64,
    /// For each of [`GROUPS`], the number of its first communicator.
    first_groups: [u32; GROUPS.len()],
}

impl Training {
    /// Which of the communicators of a kind a rank is in, and which member it is. Only the ends are in one of those.
    fn place(&self, group: Group, rank: u32) -> Option<(u32, u32)> {
        let (tp, dp, ep) = (self.tp, self.dp, self.ep);
        let (part, replica, stage) = (rank % tp, rank / tp % dp, rank / tp / dp);
        Some(match group {
            Group::Tensor => (rank / tp, part),
            Group::Data => (stage * tp + part, replica),
            Group::Experts => (rank / tp / ep * tp + part, replica % ep),
            Group::Replicas => ((stage * ep + replica % ep) * tp + part, replica / ep),
            Group::Pipeline => (rank % (tp * dp), stage),
            Group::Ends if stage == 0 || stage == self.pp - 1 => (rank % (tp * dp), stage.min(1)),
            Group::Ends => return None,
        })
    }

    /// The ranks of each communicator of a kind. There are none if they have one member, or are not used.
    fn members(&self, group: Group) -> Vec<Vec<u32>> {
        let is_used = self.size_of(group) > 1 && (group != Group::Replicas || self.experts > 1);
        let mut all = Vec::<Vec<u32>>::new();
        for (rank, (index, _)) in
            (0..self.ranks()).filter(|_| is_used).filter_map(|it| Some((it, self.place(group, it)?)))
        {
            all.resize_with(all.len().max(index as usize + 1), Vec::new);
            all[index as usize].push(rank);
        }
        all
    }

    /// As [`Outline::groups`](crate::Outline::groups).
    pub fn groups(&self) -> Vec<Vec<u32>> {
        GROUPS.into_iter().flat_map(|group| self.members(group)).collect()
    }

    /// The messages between all stages.
    pub fn pipeline_messages(&self) -> u64 {
        let of_one = 2 * u64::from(self.microbatches()) * u64::from(self.pp * self.interleave - 1);
        of_one.saturating_mul((self.tp * self.dp).into())
    }

    /// The step on `gpu`. Where `are_together` holds for all communicators of a kind, their blocking collectives take the
    /// `seconds` that are given for a kind, its members and the bytes of its vector.
    pub fn on(
        &self,
        gpu: &Accelerator,
        are_together: &dyn Fn(&[u32]) -> bool,
        seconds: &dyn Fn(Kind, u32, u64) -> f64,
    ) -> Result<TrainingStep, Error> {
        let blame = |cause| super::super::blame(&self.spec, cause);
        let too_long = || blame(cause!("the step has too many operations; make the batch of a pipeline smaller"));
        if u64::from(self.microbatches()) * u64::from(self.layers) > MAX_LAYER_PASSES {
            return Err(too_long());
        }
        let fullest = |recompute| {
            let by_stage = (0..self.pp).map(|stage| self.memory(stage, recompute));
            by_stage
                .max_by(|a, b| (a[0] + a[1]).total_cmp(&(b[0] + b[1])))
                .unwrap_or_default()
                .map(|bytes| bytes as u64)
        };
        let fits = |recompute: &Recompute| {
            gpu.memory.is_none_or(|all| fullest(*recompute).into_iter().fold(0, u64::saturating_add) <= all)
        };
        let least = || [Recompute::None, Recompute::Selective].into_iter().find(fits).unwrap_or(Recompute::Full);
        let recompute = self.recompute.unwrap_or_else(least);
        let [model, activations] = fullest(recompute);
        if !fits(&recompute) {
            let [all, model, activations, has] =
                [model.saturating_add(activations), model, activations, gpu.memory.unwrap_or(0)].map(size);
            return Err(blame(cause!(
                "it does not fit the GPUs' memory: one needs {all} and has {has}. Parameters, gradients and the optimizer \
                 take {model}, which `tp`, `pp` and `sharding` divide; activations take {activations}, which `recompute`, \
                 `sequence_parallel` and a smaller `microbatch` lessen"
            )));
        }
        let (members, mut groups) = (GROUPS.map(|group| self.members(group)), 1);
        let first_groups = members.each_ref().map(|all| {
            groups += all.len() as u32;
            groups - all.len() as u32
        });
        // The ranks of one stage are in step, and those of several are not.
        let folds = |group: Group| {
            group as usize <= Group::Replicas as usize && members[group as usize].iter().all(|it| are_together(it))
        };
        let folds = GROUPS.map(folds);
        let folding =
            |group: Group, kind, bytes| folds[group as usize].then(|| seconds(kind, self.size_of(group), bytes));
        let of_stage =
            |stage| Schedule::of_stage((self, gpu, recompute), &folding, stage, MAX_ACTIONS / self.pp as usize);
        let stages: Vec<_> = (0..self.pp).map(of_stage).collect::<Option<_>>().ok_or_else(too_long)?;
        let is_folded = stages[0].iter().any(|action| matches!(action, Action::Training(crate::TrainingOp::Folded(_))));
        let (training, memory) = (self.clone(), model.saturating_add(activations));
        Ok(TrainingStep { training, recompute, memory, is_folded, stages, core_speed: gpu.core_speed, first_groups })
    }
}

impl TrainingStep {
    #[inline]
    fn actions(&self, rank: u32) -> &[Action] {
        &self.stages[(rank / (self.training.tp * self.training.dp)) as usize]
    }

    /// The expected work of simulating a rank, as [`Survey::load`](crate::Survey::load) counts it.
    pub fn load(&self, rank: u32) -> u64 {
        self.actions(rank).len() as u64
    }

    #[inline(never)]
    fn collective(&self, (rank, cursor): (u32, u64), group: Group, kind: Kind, bytes: u64) -> Collective<'static> {
        let (index, member) = self.training.place(group, rank).expect("only members make a call");
        let serial = if matches!(group, Group::Pipeline | Group::Ends) {
            ACROSS_STAGES + group as u32
        } else {
            cursor as u32 + 1
        };
        let on = Communicator { group: self.first_groups[group as usize] + index, member, serial };
        let block = if kind == Kind::Allreduce { bytes } else { bytes.div_ceil(self.training.size_of(group).into()) };
        let send = Sizes::Same(if kind == Kind::ReduceScatter { 0 } else { block });
        Collective { kind, root: 0, send, recv: Sizes::Same(block), element: 1, flops: 0.0, on }
    }
}

impl Programs for TrainingStep {
    fn ranks(&self) -> u32 {
        self.training.ranks()
    }

    #[inline]
    fn op(&self, rank: u32, cursor: u64) -> Option<(Op<'_>, u64)> {
        let (width, request) = (self.training.tp * self.training.dp, Request::Blocking);
        let op = match *self.actions(rank).get(cursor as usize)? {
            Action::Compute { seconds } => Op::Compute(seconds * self.core_speed),
            // The bytes still move only when the receiver asks for them, and it waits for them.
            Action::Send { stage, tag, bytes } => {
                Op::Send { to: stage * width + rank % width, tag, bytes, mode: SendMode::Buffered, request }
            }
            Action::Recv { stage, tag } => {
                let pattern = Pattern { from: Some(stage * width + rank % width), tag: Some(tag) };
                Op::Recv { pattern, capacity: u64::MAX, request }
            }
            Action::Collective { group, kind, bytes, request } => {
                Op::Collective(self.collective((rank, cursor), group, kind, bytes), request)
            }
            Action::Wait(slot) => Op::Wait(slot),
            Action::Training(op) => Op::Training(op),
        };
        Some((op, cursor + 1))
    }

    fn end(&self, rank: u32) -> u64 {
        self.actions(rank).len() as u64
    }

    fn slots(&self, _: u32) -> u32 {
        SLOTS
    }

    fn locate(&self, rank: u32, cursor: u64) -> String {
        format!("llm, stage {}, operation {}", rank / (self.training.tp * self.training.dp), cursor + 1)
    }
}
