//! Whole messages: matching, flows and the ripple of their rates.

use criterion::{Criterion, Throughput};
use models::{Machine, ModelName, Parameters, Replay};
use network::FlowModel;
use pdes_core::{Run, Solo, run_sequential};
use topologies::Mapping;
use traces::Workload;

use crate::inputs::example;

pub fn messages(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("message");
    for spec in ["allreduce:bytes=8,steps=4", "halo3d", "permutation:steps=10", "incast:steps=10,flops=1e5"] {
        let platform = example("dragonfly");
        let ranks = platform.network.hosts();
        let mapping = Mapping::fill(ranks, ranks, None).expect("a host for each rank");
        let machine = Machine::new(platform, mapping, Parameters::of(ModelName::Hpc), &FlowModel);
        let model = Replay {
            machine: &machine,
            network: &FlowModel,
            programs: &Workload::new(spec, ranks).expect("a valid workload"),
        };
        let replay = || run_sequential(&model, &Run::to_completion()).expect("the workload runs");
        group.throughput(Throughput::Elements(model.results(&replay(), &Solo).expect("it finishes").messages));
        group.bench_function(spec, |bencher| bencher.iter(replay));
    }
}
