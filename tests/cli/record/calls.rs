//! What each call becomes.

use std::collections::BTreeSet;
use std::process::Output;

use serde_json::json;

use super::Bench;
use crate::support::{only_message, printed_by, report_of, stdout};

#[test]
fn every_call_gives_the_line_that_the_program_expects() {
    assert_every_call(&Bench::new().compile("mpicc", "calls.c", "-o app"));
}

/// With `calls.c` as `./app`.
pub fn assert_every_call(bench: &Bench) {
    let (output, traffic) = assert_expected_lines(bench, 4);
    bench.assert_traffic(&output, traffic);
}

/// The hashes of files' names become `F1`, `F2` and so on.
fn with_numbered_files(mut text: String) -> String {
    for number in 1.. {
        let Some(hash) = text.split([' ', '\n']).find(|word| word.len() > 12 && word.parse::<u64>().is_ok()) else {
            break;
        };
        text = text.replace(hash, &format!("F{number}"));
    }
    text
}

/// The lines of a rank's file, without its comments and its time.
pub fn calls_of(bench: &Bench, rank: u32) -> Vec<String> {
    let is_call = |line: &&str| !line.starts_with('#') && !line.contains(" compute ") && !line.contains(" sleep ");
    with_numbered_files(bench.file(rank)).lines().filter(is_call).map(String::from).collect()
}

/// Records an `./app` that uses `expected.h`. Also gives the messages and bytes that it expects.
pub fn assert_expected_lines(bench: &Bench, ranks: u32) -> (Output, [u64; 2]) {
    let output = bench.record(&format!("{} ./app", bench.launcher(ranks)));
    assert!(output.status.success(), "{output:?}");
    let (mut messages, mut bytes) = (0, 0);
    for rank in 0..ranks {
        let (recorded, calls) = (calls_of(bench, rank), bench.run.read(&format!("expected-{rank}")));
        let expected = format!("{rank} recording 3 {ranks} 32000000000\n{calls}{rank} finalize\n");
        let mut lines = recorded.iter().map(String::as_str);
        for (index, line) in expected.lines().enumerate() {
            assert_eq!(lines.next(), Some(line), "call {index}");
            let words: Vec<_> = line.split(' ').collect();
            if words[1].ends_with("send") {
                (messages, bytes) = (messages + 1, bytes + words[4].parse::<u64>().unwrap());
            }
        }
        assert_eq!(lines.next(), None);
    }
    (output, [messages, bytes])
}

#[test]
fn a_polling_loop_is_a_wait_and_work_between_polls_stays() {
    let bench = Bench::of_cases();
    let output = bench.run.then("record --output out mpirun -n 2 ./app polls").output();
    let start = "recorded        2 ranks\npoint to point  3 messages, 12 B\nmeasured time";
    assert!(stdout(&output).starts_with(start), "{output:?}");

    let seconds_between = |rank, first: &str, last: &str| {
        let file = bench.file(rank);
        Bench::seconds(&file[file.find(first).unwrap()..file.find(last).unwrap()])
    };
    let [_, late] = seconds_between(1, "1 waitall", "1 send");
    assert!((0.39..60.0).contains(&late), "{late}");
    // Some of the loop's turns are interrupted.
    assert!(seconds_between(0, "0 waitall", "0 iprobe").iter().sum::<f64>() < 0.5 * late, "{}", bench.file(0));
    assert!(seconds_between(0, "0 recv", "0 finalize").iter().sum::<f64>() >= 0.049, "{}", bench.file(0));
    assert_eq!(bench.file(0).matches("probe").count(), 1);
}

#[test]
fn the_speed_of_a_core_is_the_rate_at_which_time_becomes_flops() {
    let bench = Bench::new().compile("mpicc", "timing.c", "-pthread -o app");
    let record = bench.run.then("record --output out --core-speed").argument("320 Gflop/s");
    record.with("mpirun -n 1 ./app spin").summary();
    let file = bench.file(0);
    assert!(file.starts_with("0 recording 3 1 320000000000\n"), "{file}");
    assert!((1.8..2.2).contains(&Bench::seconds(&file)[0]), "{file}");
}

#[test]
fn a_look_at_the_statuses_of_several_requests_is_a_test() {
    let bench = Bench::new().compile("mpicc", "statuses.c", "-DLIBRARY -shared -fPIC -o libnewer.so");
    let bench = bench.compile("mpicc", "statuses.c", "./libnewer.so -o app");
    bench.assert_traffic(&bench.record("mpirun -n 2 ./app"), [12, 48]);
    let file = bench.file(0);
    let completions = file.lines().filter(|line| line.starts_with("0 test") || line.starts_with("0 wait"));
    let expected = "0 testall 1=1,0 2=1,1; 0 testany 2=1,1; 0 waitall 1=1,0; 0 testsome 2=1,1; 0 waitall 1=1,0";
    assert_eq!(Vec::from_iter(completions).join("; "), expected);
}

#[test]
fn unmodelled_calls_are_counted_and_refused_by_a_replay() {
    assert_unmodelled_calls(&Bench::of_cases());
}

/// With `cases.c` as `./app`.
pub fn assert_unmodelled_calls(bench: &Bench) {
    let report = report_of(&bench.record(&format!("{} ./app unmodelled", bench.launcher(2))), 0);
    assert_eq!(report["unmodelled"], json!({ "MPI_Barrier": 2, "MPI_Send": 2 }));
    assert_eq!(report["messages"], 2);
    assert!(only_message(&bench.replay().output()).contains("MPI_"));
}

#[test]
fn a_call_that_another_thread_overtakes_is_split_or_else_unmodelled() {
    let mut bench = Bench::of_cases();
    bench.assert_traffic(&bench.record("mpirun -n 2 ./app threads-in-turn"), [4, 16]);
    assert!(!bench.file(0).contains("overlap"));
    bench.output = "overlapping";
    bench.assert_traffic(&bench.record("mpirun -n 2 ./app threads-at-once"), [6, 24]);
    let file = bench.file(0);
    let order = ["0 isend 1 2 ", "0 isend 1 1 ", "0 waitall 3 4"].map(|line| file.rfind(line).unwrap());
    assert!(order.is_sorted(), "{file}");
    bench.output = "constructing";
    let report = report_of(&bench.record("mpirun -n 2 ./app threads-construct"), 0);
    assert_eq!(report["unmodelled"], json!({ "MPI_THREAD_MULTIPLE": 1 }));
    assert!(report["warnings"].to_string().contains("threads of a rank"));
}

#[test]
fn communicators_that_two_threads_may_make_in_either_order_are_unmodelled() {
    let report = report_of(&Bench::of_cases().record("mpirun -n 2 ./app threads-unordered"), 0);
    assert_eq!(report["unmodelled"], json!({ "MPI_THREAD_MULTIPLE": 2 }));
}

#[test]
fn computing_counts_although_another_thread_makes_calls_meanwhile() {
    let bench = Bench::of_cases();
    bench.assert_traffic(&bench.record("mpirun -n 2 ./app threads-compute"), [42, 168]);
    assert!(Bench::seconds(&bench.file(0)).iter().sum::<f64>() >= 0.099, "{}", bench.file(0));
}

/// The starts of the names of all functions that do not communicate.
const LOCAL: &str = "Abort Add_error Address Aint_ Alloc_mem Attr_ Buffer_attach Cart_coords Cart_get Cart_map \
    Cart_rank Cart_shift Cartdim Close_port Comm_c2f Comm_call_ Comm_compare Comm_create_errhandler Comm_create_keyval \
    Comm_delete_ Comm_f2c Comm_free_keyval Comm_get_ Comm_group Comm_rank Comm_remote_ Comm_set_ Comm_size \
    Comm_test_inter Dims_ Dist_graph_neighbors Errhandler_ Error_ File_c2f File_call_ File_create_errhandler File_f2c \
    File_get_ File_seek File_set_errhandler Finalized Free_mem Get_address Get_count Get_elements Get_library \
    Get_processor Get_version Graph_get Graph_map Graph_neighbors Graphdims Grequest_ Group_ Info_ Initialized \
    Is_thread_main Keyval_ Message_ Op_ Open_port Pack Query_thread Reduce_local Register_datarep Request_c2f \
    Request_f2c Status_ T_ Test_cancelled Topo_test Type_ Unpack Win_attach Win_c2f Win_call_ Win_create_errhandler \
    Win_create_keyval Win_delete_ Win_detach Win_f2c Win_free_keyval Win_get_ Win_set_attr Win_set_errhandler \
    Win_set_name Win_shared_query Win_sync Wtick Wtime Session_call_ Session_create_errhandler Session_get_ \
    Session_set_errhandler";
/// The same among extensions.
const LOCAL_EXTENSIONS: &str = "Comm_failure_ Delete_error_ GPU_query Grequest_ Query_";

#[test]
fn every_function_of_the_library_is_intercepted_or_local() {
    assert_nothing_is_missed(&Bench::of_cases());
}

pub fn assert_nothing_is_missed(bench: &Bench) {
    bench.run.file("recorder.so", record::library(bench.mpi.unwrap_or(record::Mpi::OpenMpi)));
    let functions = |library: &str| -> BTreeSet<String> {
        let symbols = printed_by(&mut bench.run.program(&["sh", "-c", &format!("nm -D --defined-only {library}")]));
        symbols.split_whitespace().filter(|word| word.starts_with("PMPI")).map(String::from).collect()
    };
    let (all, ours) = (functions("$(ldd app | awk '/libmpi(ch)?.so/ { print $3 }')"), functions("recorder.so"));
    assert!(all.contains("PMPI_Send"));
    let is_local = |name: &str| {
        let starts = if name.starts_with("PMPIX_") { LOCAL_EXTENSIONS } else { LOCAL };
        starts.split(' ').any(|start| name.split_once('_').unwrap().1.starts_with(start))
    };
    assert_eq!(all.difference(&ours).filter(|name| !is_local(name)).collect::<Vec<_>>(), [""; 0]);
}
