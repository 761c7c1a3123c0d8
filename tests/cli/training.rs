//! The workload `llm`.

use serde_json::Value;

use crate::support::{Run, assert_contains, assert_within, number, parallel_layouts};

const MODEL: &str = "layers=16,hidden=2048,heads=16,sequence=1024,vocabulary=512";
/// Communication takes next to no time.
const IDEAL: &str = "--set network.injection.bandwidth=1PB/s --set host.gpu.links.bandwidth=1PB/s \
                     --set network.level.0.link.bandwidth=1PB/s";

fn step(keys: &str) -> Run {
    Run::of(&format!("--workload llm:{MODEL},{keys} --platform selene"))
}

fn training(run: &Run) -> Value {
    run.report()["training"].take()
}

#[test]
fn the_utilisation_counts_the_flops_of_the_textbook_formula() {
    let found = training(&step("batch=8,recompute=full"));
    let (layers, hidden, tokens) = (16.0, 2048.0f64, 8.0 * 1024.0);
    let forward = tokens * (layers * (24.0 * hidden.powi(2) + 4.0 * 1024.0 * hidden) + 2.0 * hidden * 512.0);
    assert_within(number(&found["utilisation"]) * number(&found["step_s"]) * 312e12, 3.0 * forward, 1e-3);
    assert_within(number(&found["flops_per_s_per_gpu"]) * number(&found["step_s"]), 4.0 * forward, 1e-2);
    assert_within(number(&found["parameters"]), 12.0 * layers * hidden.powi(2), 1e-2);
}

#[test]
fn the_bubble_is_that_of_the_textbook_and_interleaving_divides_it() {
    for chunks in [1, 2, 4] {
        let found = training(&step(&format!("batch=32,microbatch=4,pp=4,interleave={chunks}")).with(IDEAL));
        let bubble = number(&found["exposed_s"]["pipeline"]);
        assert_within(bubble / (number(&found["step_s"]) - bubble), 3.0 / 8.0 / f64::from(chunks), 0.1);
    }
}

#[test]
fn each_kind_of_parallelism_exposes_its_own_communication() {
    let cases = [("tp=4", "tensor"), ("pp=4", "pipeline"), ("dp=16", "data"), ("dp=16,experts=16,ep=16", "expert")];
    for (keys, kind) in cases {
        let exposed = &training(&step(&format!("batch=16,{keys}")))["exposed_s"];
        let is_expected = |name: &str| name == kind || kind == "expert" && name == "data";
        assert!(
            exposed.as_object().unwrap().iter().all(|(name, it)| (number(it) > 0.0) == is_expected(name)),
            "{keys}: {exposed}"
        );
    }
    let data =
        |keys: &str| number(&training(&step(&format!("batch=64,microbatch=4,dp=16{keys}")))["exposed_s"]["data"]);
    assert!(data(",overlap=true") < data("") / 2.0);
    for sharding in [",sharding=2", ",sharding=3"] {
        assert!(data(sharding) < data(&format!("{sharding},overlap=false")) * 0.8, "{sharding}");
    }
}

#[test]
fn memory_falls_with_each_level_of_sharding_and_of_recomputation() {
    let memory = |keys: String| number(&training(&step(&format!("batch=32,microbatch=4,dp=8,{keys}")))["memory_bytes"]);
    let sharded = ["none", "optimizer", "gradients", "parameters"].map(|it| memory(format!("sharding={it}")));
    let recomputed = ["none", "selective", "full"].map(|it| memory(format!("recompute={it}")));
    assert!(sharded.is_sorted_by(|a, b| a > b) && recomputed.is_sorted_by(|a, b| a > b), "{sharded:?} {recomputed:?}");
}

#[test]
fn a_step_recomputes_as_little_as_fits_and_is_refused_if_nothing_does() {
    let within = |memory: &str| step("batch=16,microbatch=16").with(&format!("--set host.gpu.memory={memory}"));
    assert_eq!(
        ["80GB", "40GB", "22GB"].map(|it| training(&within(it))["recompute"].clone()),
        ["none", "selective", "full"]
    );
    assert_contains(&within("8GB").failure(2), &["8 GB", "fit"]);
}

#[test]
fn a_shape_that_cannot_be_split_is_refused_with_its_cause() {
    step("batch=8,tp=3").assert_refused("tp (3) must divide heads (16)");
    Run::of("--platform selene --workload")
        .argument("llm:layers=2,hidden=3072,heads=24,kv_heads=3,sequence=64,vocabulary=512,batch=8,tp=8")
        .assert_refused("tp (8) and kv_heads (3)");
    step("batch=8,dp=3").assert_refused("must divide batch (8)");
    step("batch=8,interleave=2").assert_refused("needs a pipeline");
    step("batch=8,recompute=some").assert_refused("full, selective or none");
    step("batch=8,tp=2").with("--ranks 3").assert_refused("3");
    step("tp=2").assert_refused("`batch`");
}

#[test]
fn a_step_has_one_result_on_every_layout_and_folding_changes_it_little() {
    let run =
        step("batch=16,tp=4,pp=2,dp=4,interleave=2,sequence_parallel=true,experts=4,ep=2,sharding=1,overlap=true");
    let plain = run.with("--set model.nccl.fold=false");
    let [folded, plain] =
        [run, plain].map(|run| run.assert_same(&["digest", "training"], parallel_layouts().skip(1).step_by(2)));
    assert_within(number(&folded["simulated_time_s"]), number(&plain["simulated_time_s"]), 0.02);
    assert!(number(&folded["messages"]) < number(&plain["messages"]) / 2.0);
}

#[test]
fn the_summary_and_the_page_show_the_step() {
    let run = step("batch=8,tp=2,dp=8").with("--report run.html");
    assert_contains(&run.summary(), &["training step", "utilisation", "exposed         tensor", "GPU memory"]);
    assert_contains(&run.read("run.html"), &["tokens a second"]);
}
