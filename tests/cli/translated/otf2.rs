//! The scripts are those of `tests/programs/write_otf2.c`. A tick is 16 flops.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use super::{assert_commands_take_it, assert_reference_counts, assert_stands_for, assert_survives_damage, load};
use crate::support::{FLAT, Run, assert_contains, printed_by, source};

static WRITER: LazyLock<PathBuf> = LazyLock::new(|| {
    let program = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("write_otf2");
    let line = r#"cc "$0" -o "$1.$$" $(pkg-config --cflags --libs otf2) && mv "$1.$$" "$1""#;
    printed_by(Command::new("sh").args(["-c", line]).arg(source("tests/programs/write_otf2.c")).arg(&program));
    program
});

/// Communicator 0 is the world.
fn archive(creator: &str, definitions: &str, ranks: &[impl AsRef<str>]) -> Run {
    let world: String = (0..ranks.len()).map(|rank| format!(" {rank}")).collect();
    let events: String = (0..).zip(ranks).map(|(rank, events)| format!(" at {rank} 0 {}", events.as_ref())).collect();
    let run = Run::of("--trace trace").platform(FLAT).file("script", format!("comm 0{world} {definitions}{events}"));
    let mut writer = run.program(&[WRITER.to_str().unwrap(), "trace", creator, &ranks.len().to_string()]);
    printed_by(writer.stdin(File::open(run.path("script")).unwrap()));
    run
}

fn score_p(definitions: &str, ranks: &[impl AsRef<str>]) -> Run {
    let whole =
        |events: &str| format!("begin main( pass 500 MPI_Init( ) {events} MPI_Finalize( all 18 0 0 0 0 ) pass 70 )");
    archive("Score-P 8.4", definitions, &Vec::from_iter(ranks.iter().map(|events| whole(events.as_ref()))))
}

/// Rank 2 has numbers of its own for the communicators, and rank 1 calls MPI on a second thread too.
fn application() -> Run {
    let run = score_p(
        "comm 1 2 0 self 2 comm 3 0 1 2 grid 3 3 1 1 0 at 1 1 pass 36700 MPI_Bsend( send 2 0 2 32 )",
        &[
            "pass 10 MPI_Comm_rank( ) MPI_Ssend( send 0 1 7 100 ) MPI_Irecv( irecv 4 ) MPI_Irecv( irecv 5 ) pass 20 \
             flush 800 MPI_Iallreduce( begun 6 ) MPI_Test( ) pass 30 MPI_Test( ) pass 4000 \
             MPI_Waitall( cancelled 5 received 1 3 9 64 4 ended 11 0 0 24 24 6 ) MPI_Send( ) \
             MPI_Sendrecv( send 2 0 1 8 recv 2 0 1 16 ) MPI_Barrier( all 0 2 0 0 0 )",
            "MPI_Start( isend 0 3 9 64 1 ) MPI_Iallreduce( 1 begun 2 ) MPI_Wait( ended 11 0 0 24 24 2 sent 1 ) pass 9500",
            "map 1 0 MPI_Recv( recv 1 0 7 100 ) mpi_iallreduce_( begun 1 ) MPI_Wait( ended 11 1 0 24 24 1 ) \
             MPI_Sendrecv( send 0 1 1 16 recv 0 1 1 8 ) off pass 999 on pass 5 MPI_Recv( recv 1 1 2 32 )",
        ],
    );
    let grid = "comm 3 0-2; cart 3 [3,1] [1,0]";
    let scripts = [
        format!(
            "comm 1 2 0; {grid}; compute 144160; ssend 2 7 100 1; irecv 1 9 64 3 4; compute 320; iallreduce 0 0 8 8 8 6; \
             compute 64000; waitall 4 6; irecv 2 1 16 0 1; isend 2 1 8 0 2; waitall 1 2; comm 2 0; barrier 2 0 8 0 0"
        ),
        format!(
            "{grid}; isend 0 9 64 3 1; iallreduce 0 0 8 8 8 2; wait 2 1; compute 3200; bsend 2 2 32 0; compute 4800"
        ),
        format!(
            "comm 1 2 0; {grid}; recv 0 7 100 1; iallreduce 0 0 8 8 8 1; wait 1; irecv 0 1 8 0 1; isend 0 1 16 0 2; \
             waitall 1 2; compute 80; recv 1 2 32 0"
        ),
    ];
    assert_contains(&assert_stands_for(&run, &scripts).caveats.join("\n"), &["switched off", "no wildcards"]);
    run
}

#[test]
fn every_command_takes_an_archive() {
    let run = application();
    assert_commands_take_it(&run, "trace/traces.otf2", "otf2");
    assert_contains(&run.then("verify --trace trace").summary(), &["OTF2 has no wildcards"]);
    assert_eq!(load(&run, "trace/traces/").unwrap().0, load(&run, "trace").unwrap().0);
    assert_contains(&load(&run, "trace/traces/3.evt").unwrap_err().to_string(), &["name", "trace/traces.otf2"]);
}

#[test]
fn real_archives_have_their_counts() {
    let lacks = [("eztrace-own-2", "lacks the completion"), ("sst-macro-10", "lacks the arguments of MPI_Iallreduce")];
    assert_reference_counts("otf2", &lacks);
}

#[test]
fn damaged_archives_are_refused() {
    let run = application();
    assert_survives_damage(&run, 2 + 2 * 4);
    fs::remove_file(run.path("trace/traces/6.def")).unwrap();
    run.assert_refused_at("trace/traces/6.def", "cannot read");
    fs::remove_file(run.path("trace/traces.otf2")).unwrap();
    run.assert_refused_at("trace", "lacks its anchor file");
}

#[test]
fn a_file_of_several_chunks_is_whole_or_refused() {
    let rank = |event: &str| format!("MPI_{event}( {event} 0 0 1 8 ) ").repeat(13000);
    let run = score_p("", &[rank("send").replace("send 0", "send 1"), rank("recv")]);
    let (events, chunk) = (run.bytes("trace/traces/3.evt"), 256 << 10);
    assert!(events.len() > chunk);
    assert_eq!(load(&run, "trace").unwrap().0[1].len(), 13000);
    for length in [chunk - 1, chunk, chunk + 18, events.len() - 1] {
        run.file("trace/traces/3.evt", &events[..length]).assert_refused_at("trace/traces/3.evt", "cut short");
    }
}

#[test]
fn the_blocks_of_collectives_are_recovered_from_totals() {
    // The operation, then the bytes that Score-P says each of three ranks sends and receives. The root is 1.
    let cases = [
        (1, ["0 40", "120 40", "0 40"], ["bcast 0 1 8 40 40"; 3]),
        (12, ["12 0", "0 24", "12 0"], ["reduce 0 1 4 12 12"; 3]),
        (2, ["5 0", "5 15", "5 0"], ["gather 0 1 1 5 5"; 3]),
        (4, ["0 6", "12 0", "0 6"], ["scatter 0 1 2 6 6"; 3]),
        (11, ["16 16"; 3], ["allreduce 0 0 8 8 8"; 3]),
        (8, ["48 48"; 3], ["alltoall 0 0 8 16 16"; 3]),
        (14, ["24 8", "16 16", "8 24"], ["scan 0 0 8 8 8"; 3]),
        (15, ["24 0", "12 12", "0 24"], ["exscan 0 0 4 12 12"; 3]),
        (3, ["1 0", "2 7", "4 0"], ["gatherv 0 1 1 1 0", "gatherv 0 1 1 2 [1,2,4]", "gatherv 0 1 1 4 0"]),
        (5, ["0 1", "7 2", "0 4"], ["scatterv 0 1 1 0 1", "scatterv 0 1 1 [1,2,4] 2", "scatterv 0 1 1 0 4"]),
        (7, ["12 28", "24 28", "48 28"], ["allgatherv 0 0 4 0 [4,8,16]"; 3]),
        (7, ["6 15", "12 12", "18 9"], ["allgatherv 0 0 1 0 [3,6,9]"; 3]),
        (13, ["28 12", "28 24", "28 48"], ["reducescatter 0 0 4 0 [4,8,16]"; 3]),
        (17, ["0 0"; 3], ["allreduce 0 0 4 4 4"; 3]),
        (
            9,
            ["6 4", "6 8", "0 0"],
            ["alltoallv 0 0 1 [2,4,0] [2,2,0]", "alltoallv 0 0 1 [2,4,0] [4,4,0]", "alltoallv 0 0 1 [0,0,0] [0,0,0]"],
        ),
    ];
    let events = [0, 1, 2].map(|rank| cases.map(|case| format!("all {} 0 1 {} ", case.0, case.1[rank])).concat());
    let scripts = [0, 1, 2].map(|rank| cases.map(|case| case.2[rank]).join(";") + "; unmodelled alltoallv_sizes");
    let run = score_p("", &events);
    assert_contains(&assert_stands_for(&run, &scripts).caveats.join("\n"), &["whether their data was in place"]);
    run.assert_refused("has only the totals of each rank; to go on regardless, give --waive alltoallv_sizes");
    assert_contains(&run.with("--waive alltoallv_sizes").summary(), &["spread over all ranks"]);
}

#[test]
fn what_eztrace_leaves_out_is_named() {
    let rank = |peer| {
        let step = format!("MPI_Irecv( irecv 77 ) MPI_Isend( isend {peer} 0 7 80 78 ) MPI_Waitall( ) ");
        format!("Working( {step}{step} MPI_Allreduce( all 11 0 0 32 32 ) MPI_Sendrecv( ) MPI_Send( send -2 0 0 8 ) )")
    };
    let run = archive("EZTrace", "", &[rank(1), rank(0)]);
    let script = |peer| {
        let step =
            format!("irecv {peer} {tag} {} 0 1; isend {peer} {tag} 80 0 2; waitall 1 2;", 1u64 << 48, tag = i32::MAX);
        let lacks = "unmodelled completions;".repeat(4);
        format!("{step}{step} allreduce 0 0 8 32 32; {lacks} unmodelled MPI_Sendrecv_arguments")
    };
    assert_stands_for(&run, &[script(1), script(0)]);
    assert_contains(
        &run.failure(2),
        &["0.evt:22: the trace lacks the arguments of MPI_Sendrecv", "0.evt:2: the trace lacks the completion"],
    );
    assert_eq!(run.with("--waive all").report()["messages"], 6);
}

#[test]
fn an_unknown_receive_leaves_other_messages_to_their_receives() {
    let waived = |ranks: [&str; 3]| archive("EZTrace", "comm 1 2 0", &ranks).with("--waive completions").report();
    // The message for the known receive comes first. That for the unknown one is on another communicator.
    let receiver = "MPI_Irecv( irecv 77 ) MPI_Wait( ) MPI_Recv( recv 1 0 1 8 )";
    let (early, late) = ("MPI_Send( send 0 0 1 8 )", "Working( pass 90000 MPI_Send( send 1 1 7 80 ) )");
    assert_eq!(waived([receiver, early, late])["messages_unreceived"], 0);
    // The end that EZTrace writes of one receive among several is nonsense.
    let twice = format!("{receiver} MPI_Irecv( irecv 77 ) MPI_Waitany( received 999 0 0 8 77 )");
    assert_eq!(waived([&twice, early, &format!("{late} {late}")])["messages_unreceived"], 0);
    // One channel serves both kinds of receive.
    let receiver = format!("{receiver} MPI_Irecv( irecv 77 ) MPI_Wait( )");
    assert_eq!(waived([&receiver, &format!("{early} {early}"), late])["messages_unreceived"], 0);
}

#[test]
fn windows_and_intercommunicators_are_translated() {
    let start = "MPI_Win_allocate( together 5 ) MPI_Win_fence( together 5 )";
    let run = score_p(
        "comm 1 1 0 window 5 1 group 7 0 group 8 1 inter 9 7 8",
        &[
            format!(
                "{start} MPI_Win_lock( lock 5 0 ) MPI_Put( put 5 0 100 1 ) MPI_Win_flush( done 5 1 ) MPI_Get( get 5 0 50 2 ) \
                 MPI_Win_unlock( done 5 2 unlock 5 0 ) MPI_Win_post( signal 5 8 ) MPI_Win_wait( signal 5 8 ) \
                 MPI_Win_free( together 5 ) MPI_Send( send 0 9 3 10 ) MPI_File_write( ) MPI_Neighbor_alltoall( all 8 0 0 4 4 )"
            ),
            format!(
                "{start} MPI_Win_start( signal 5 7 ) MPI_Win_complete( signal 5 7 ) MPI_Win_free( together 5 ) \
                 MPI_Recv( recv 0 9 3 10 )"
            ),
        ],
    );
    let start = "allreduce 1 0 4 4 4; comm 5 1 0; allgather 5 0 1 16 16; fence 5";
    let scripts = [
        format!(
            "comm 1 1 0; comm 9 0 / 1; {start}; lock 5 1 exclusive; put 5 1 100; flush 5 1; get 5 1 50; unlock 5 1; \
             post 5 [1]; winwait 5 [1]; barrier 5 0 1 0 0; send 1 3 10 9; unmodelled MPI_File_write; \
             unmodelled MPI_Neighbor_alltoall"
        ),
        format!("comm 1 1 0; comm 9 1 / 0; {start}; start 5 [0]; complete 5 [0]; barrier 5 0 1 0 0; recv 0 3 10 9"),
    ];
    assert_stands_for(&run, &scripts);
}

#[test]
fn faults_name_their_event() {
    let run = score_p("", &["MPI_Comm_size( ) MPI_Recv( recv 1 0 7 8 )", ""]);
    assert_contains(&run.failure(1), &["trace/traces/0.evt:7"]);
    score_p("", &["MPI_Send( send 4 0 7 8 )"]).assert_refused_at("trace/traces/0.evt:5", "has no member 4");
    archive("Score-P 8.4", "", &["MPI_Init( ) MPI_Recv("]).assert_refused("cut short here");
    score_p("", &["MPI_Isendrecv( )"]).assert_refused_at("trace/traces/0.evt:5", "arguments of MPI_Isendrecv");
    let threads = archive("Score-P 8.4", "", &["MPI_Send( send 0 0 7 8 ) at 0 1 pass 5 MPI_Recv( recv 0 0 7 8 )"]);
    threads.assert_refused("MPI_THREAD_MULTIPLE");
}
