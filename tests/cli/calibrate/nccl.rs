//! Logs of nccl-tests.

use std::fmt::Write;

use crate::support::{Run, assert_within, example, read};

const TRUTH: &str = "--set model.nccl.link_efficiency=0.6 --set model.nccl.port_efficiency=0.7";

fn allreduce(run: &Run, bytes: u64, hosts: u32, platform: &str) -> f64 {
    run.then(&format!("--workload allreduce:bytes={bytes} --ranks {} --platform {platform}", 8 * hosts)).time()
}

/// What `all_reduce_perf` would print on the machine with the figures of [`TRUTH`], with Slurm's labels.
fn log(run: &Run, hosts: u32) -> String {
    let mut text = "0: # nThread 1 nGpus 1 minBytes 8 maxBytes 8589934592 step: 8(factor)\n".to_owned();
    for rank in 0..8 * hosts {
        writeln!(text, "0: #  Rank {rank} Group 0 Pid 1 on node{} device {} [0x01] H100", rank / 8, rank % 8).unwrap();
    }
    text += "0: #  size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n";
    for bytes in (1..=11).map(|power| 8u64.pow(power)) {
        let (seconds, ranks) = (allreduce(run, bytes, hosts, &format!("gpus.toml {TRUTH}")), f64::from(8 * hosts));
        let rate = bytes as f64 / seconds / 1e9;
        let figures = format!("{:.2} {rate:.2} {:.2} 0", seconds * 1e6, rate * 2.0 * (ranks - 1.0) / ranks);
        writeln!(text, "0: {bytes} {} float sum -1 {figures} {figures}", bytes / 4).unwrap();
    }
    text + "0: # Out of bounds values : 0 OK\n"
}

#[test]
fn a_fit_on_two_hosts_predicts_sixteen() {
    let run = Run::of("calibrate one.txt two.txt --platform gpus.toml --output fit.toml")
        .file("gpus.toml", read(example("h100.toml")));
    run.file("one.txt", log(&run, 1)).file("two.txt", log(&run, 2)).summary();
    for bytes in [1 << 10, 1 << 32] {
        assert_within(
            allreduce(&run, bytes, 16, "fit.toml"),
            allreduce(&run, bytes, 16, &format!("gpus.toml {TRUTH}")),
            0.05,
        );
    }
    let (whole, fit) = (run.read("two.txt"), run.read("fit.toml"));
    // As `unexpand` leaves it.
    let tabbed = run.then("calibrate one.txt two.txt --platform gpus.toml --output tabbed.toml");
    tabbed.file("two.txt", whole.replace("\n0: 8", "\n0:\t8").replace("\n0: 2", "\n0:\t2")).summary();
    let figures = |text: &str| text.split_once("[model.nccl]").unwrap().1.to_owned();
    assert_eq!(figures(&run.read("tabbed.toml")), figures(&fit));
    run.file("two.txt", &whole[..whole.rfind("float").unwrap() + 20]).assert_refused("cut short");
}
