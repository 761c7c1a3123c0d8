//! Mutated traces whose ranks are graphs of tasks.

use fastrand::Rng;
use pdes_core::Solo;
use traces::{Options, Programs, Survey, check};

use crate::mutate;
use crate::verdict::Files;

const GOAL: &str = "num_ranks 2\nrank 0 {\na: calc 70 cpu 1\nb: send 9b to 1 tag 3 nic 1\nb requires a\n}\n\
                    rank 1 {\nx: recv 9b from -1 tag 3\ny: calc 5\ny irequires x\n}\n";

const KINETO: &str = r#"{"schemaVersion": 1, "distributedInfo": {"rank": RANK , "world_size": 2 }, "traceEvents": [
{"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "tid": 1 , "ts": 10 , "dur": 2 , "args": {"correlation": 1 }},
{"ph": "X", "cat": "kernel", "name": "gemm", "tid": 7 , "ts": 14 , "dur": 50 , "args": {"correlation": 1 , "stream": 7 }},
{"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "tid": 1 , "ts": 20 , "dur": 2 , "args": {"correlation": 2 }},
{"ph": "X", "cat": "kernel", "name": "ncclKernel_AllReduce", "tid": 9 , "ts": 64 , "dur": 30 , "args": {"correlation": 2 , "stream": 9 , "In msg nelems": 100 , "dtype": "Float"}},
{"ph": "X", "cat": "cuda_runtime", "name": "cudaDeviceSynchronize", "tid": 1 , "ts": 30 , "dur": 66 , "args": {"correlation": 3 }}
]}"#;

pub fn goal(random: &mut Rng) -> bool {
    let mut text = GOAL.into();
    mutate::text(random, &mut text, [b'\n', b' ']);
    judge(&vec![("t.goal".into(), text)], "t.goal")
}

pub fn kineto(random: &mut Rng) -> bool {
    let file = |rank: u32| (format!("{rank}.trace.json"), KINETO.replace("RANK", &rank.to_string()).into_bytes());
    let mut files = vec![file(0), file(1)];
    mutate::text(random, &mut files[0].1, [b'\n', b' ']);
    judge(&files, "")
}

pub fn chakra(random: &mut Rng) -> bool {
    let with_length = |bytes: &[u8]| [&[bytes.len() as u8], bytes].concat();
    // Field 10 of a node has a name in its field 1, and an int64 in its field 9.
    let attribute = |&(name, value): &(&str, u8)| {
        [vec![0x52], with_length(&[&[0x0a][..], &with_length(name.as_bytes()), &[0x48, value]].concat())].concat()
    };
    // Its id, its type, a duration, and the node before it.
    let node = |id: u8, kind: u8, attributes: &[(&str, u8)]| {
        let dependency = if id > 1 { vec![0x28, id - 1] } else { Vec::new() };
        let attributes = attributes.iter().flat_map(attribute).collect();
        with_length(&[vec![0x08, id, 0x18, kind, 0x38, 5], dependency, attributes].concat())
    };
    let file = |rank: u8| {
        let transfer = node(2, 5 + rank, &[("comm_dst", 1), ("comm_src", 0), ("comm_size", 99)]);
        let nodes = [node(1, 4, &[]), transfer, node(3, 7, &[("comm_type", 0), ("comm_size", 64)])];
        (format!("t.{rank}.et"), [with_length(b"\x0a\x051.0.0"), nodes.concat()].concat())
    };
    let mut files = vec![file(0), file(1)];
    mutate::bytes(random, &mut files[0].1);
    judge(&files, "")
}

/// Whether it loads. If so, its dependencies lead to tasks; if not, one line names a file, and a check agrees.
fn judge(files: &Files, name: &str) -> bool {
    let folder = crate::common::folder_of(files);
    let (path, options) = (folder.path().join(name), Options::default());
    let (checked, case) = (check(&path, &options), files[0].1.escape_ascii());
    match Survey::take(&path, &options, &Solo) {
        Ok(mut survey) => {
            assert_eq!(checked.contents.map(|it| it.ranks), Some(survey.ranks()), "{case}");
            let graphs = survey.take_graphs(&|_| true).unwrap();
            for graph in (0..survey.ranks()).map(|rank| graphs.graph(rank).unwrap().0) {
                let tasks = graph.tasks().len() as u32;
                assert!((0..tasks).flat_map(|task| graph.edges(task)).all(|edge| edge.to() < tasks), "{case}");
            }
            true
        }
        Err(error) => {
            let error = error.to_string();
            let is_placed = error.starts_with(folder.path().to_str().unwrap()) && !error.contains(char::is_control);
            assert!(is_placed && checked.problems == [error.clone()], "{case}\n{error}\n{checked:?}");
            false
        }
    }
}
