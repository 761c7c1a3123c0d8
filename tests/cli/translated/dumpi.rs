//! A script is records, separated by `;`. Each is a function and its fields, or `pass` and nanoseconds of 32 flops.
//!
//! A field is a number after `b`, `h` or nothing, for 1, 2 or 4 bytes. `[1,2]` is a list, `{1,2}` a list of handles,
//! and `(SOURCE,TAG,CANCELLED,...)` the statuses. Communicator 2 is the world, and datatypes 9 and 14 are int and double.

use std::fs;

use super::{assert_commands_take_it, assert_reference_counts, assert_stands_for, assert_survives_damage, load};
use crate::support::{FLAT, Run, assert_contains};

const FUNCTIONS: &str = "Send=0 Recv=1 Ssend=4 Isend=8 Irecv=12 Wait=13 Test=14 Request_free=15 Waitany=16 Waitall=18 \
    Waitsome=20 Probe=23 Cancel=24 Send_init=26 Startall=32 Sendrecv=33 Type_vector=36 Type_free=47 Barrier=52 Bcast=53 \
    Gatherv=55 Allgather=58 Comm_group=72 Group_range_incl=78 Comm_rank=82 \
    Comm_create=85 Comm_split=86 Comm_free=87 Cart_create=99 Cart_sub=111 Init=124 Finalize=125 Put=143 Win_create=145 \
    Win_fence=146 Win_free=147 Win_lock=149 Win_unlock=153 Type_create_struct=222 File_sync=281";

fn put(data: &mut Vec<u8>, value: i64, length: usize) {
    data.extend(&value.to_be_bytes()[8 - length..]);
}

fn put_field(data: &mut Vec<u8>, field: &str) {
    let numbers = field.split(|letter: char| letter != '-' && !letter.is_ascii_digit());
    let numbers: Vec<i64> = numbers.filter_map(|number| number.parse().ok()).collect();
    let (is_list, length) = match field.as_bytes()[0] {
        b'b' => (false, 1),
        b'h' => (false, 2),
        b'[' => (true, 4),
        b'{' => (true, 2),
        b'(' => {
            put(data, numbers.len() as i64 / 3, 4);
            let parts = numbers.chunks(3).flat_map(|it| [(0, 4), (it[0], 4), (it[2], 1), (0, 1), (it[1], 4)]);
            return parts.for_each(|(value, length)| put(data, value, length));
        }
        _ => (false, 4),
    };
    if is_list {
        put(data, numbers.len() as i64, 4);
    }
    numbers.into_iter().for_each(|number| put(data, number, length));
}

fn file_of(script: &str) -> Vec<u8> {
    const MAGIC: &[u8] = b"\xff\xaa\xddDUMPI";
    // The 16 bits of the seconds wrap round during the first calls.
    let (mut data, mut now) = ([MAGIC, &[0; 8]].concat(), 65_535_999_990_000);
    for record in script.split(';').filter(|record| !record.trim().is_empty()) {
        let mut words = record.split_whitespace();
        let name = words.next().unwrap();
        if name == "pass" {
            now += words.next().unwrap().parse::<i64>().unwrap();
            continue;
        }
        let number = FUNCTIONS.split(' ').find_map(|it| it.strip_prefix(name)?.strip_prefix('=')).expect(name);
        put(&mut data, number.parse().unwrap(), 2);
        // Statuses, both clocks, a thread and one counter; then thread 0, and no CPU time.
        data.extend([0xcf].iter().chain(&[0; 14]));
        for time in [now, now + 9000] {
            put(&mut data, time / 1_000_000_000, 2);
            put(&mut data, time % 1_000_000_000, 4);
        }
        now += 9000;
        data.extend([1].iter().chain(&[0; 16]));
        words.for_each(|field| put_field(&mut data, field));
    }
    put(&mut data, 285, 2);
    let header = data.len();
    data.extend([13].iter().chain(&[0; 22]));
    let footer = data.len();
    put(&mut data, 0xf007_fee7, 8);
    data.extend([0; 8 * 283]);
    let sizes = data.len();
    put_field(&mut data, &format!("[{}48]", "0,".repeat(28)));
    data.extend(MAGIC);
    [sizes, 0, 0, header, 8, footer, 0].into_iter().for_each(|offset| put(&mut data, offset as i64, 8));
    data
}

fn dumpi(ranks: &[impl AsRef<str>]) -> Run {
    let meta = format!("hostname=a\nnumprocs={}\nfileprefix=/elsewhere/app\nversion=13\n", ranks.len());
    let run = Run::of("--trace trace").platform(FLAT).file("trace/app.meta", meta);
    for (rank, script) in ranks.iter().enumerate() {
        run.file(&format!("trace/app-{rank:04}.bin"), file_of(&format!("Init 0; {}; Finalize", script.as_ref())));
    }
    run
}

/// Four ranks, split by parity in reverse order, and as the rows of a grid. Each handle is used again.
fn application() -> Run {
    let records = [0, 1, 2, 3].map(|rank| {
        let (color, other, is_root) = (rank % 2, rank / 2, rank == 1);
        let (made, bcast) = if color == 1 { (5, "Bcast 3 h9 0 h5") } else { (1, "") };
        let lists = if is_root { "[1,2,3,4] [0,0,0,0]" } else { "" };
        format!(
            "pass 10; Comm_split h2 {color} -{rank} h4; Comm_rank h4 {}; Type_vector 2 3 5 h14 h28; \
             Irecv 1 h28 -1 -1 h4 7; Isend 1 h28 {other} 3 h4 8; Test 7 0 (); Waitall 2 [8,7] (0,0,0,{other},3,0); \
             Type_free h28; Type_create_struct 2 [1,2] [0,8] {{14,9}} h28; Comm_free h4; \
             Cart_create h2 2 [2,2] [1,0] 0 h5; Cart_sub 2 h5 [0,1] h4; \
             Sendrecv 2 h28 {peer} 1 9 h28 {peer} 1 h4 (); Comm_free h5; \
             Comm_group h2 h3; Group_range_incl h3 1 1 [3,1,-2] h4; Comm_create h2 h4 h{made}; {bcast}; \
             Gatherv {rank} 4 {count} h9 1 h2 {lists} h9; Allgather 0 h1 2 h14 h4",
            1 - other,
            peer = 1 - color,
            count = rank + 1,
        )
    });
    let scripts = [0, 1, 2, 3].map(|rank| {
        let (color, row, other, agree) = (rank % 2, rank / 2 * 2, rank ^ 2, "allreduce 0 0 4 4 4");
        let bcast = if color == 1 { "comm 4 3 1; bcast 4 0 4 12 12" } else { "" };
        format!(
            "compute 320; {agree}; comm 1 {} {color}; compute 576000; irecv * * 48 1 1; isend {other} 3 48 1 2; \
             waitall 2 1={other},3; compute 576000; {agree}; comm 2 0-3; cart 2 [2,2] [1,0]; allreduce 2 0 4 4 4; \
             comm 3 {row}-{}; irecv {peer} 1 144 3 1; isend {peer} 1 32 3 2; waitall 1 2; compute 576000; {agree}; \
             {bcast}; gatherv 0 1 4 {} {}; allgather 3 0 8 16 16",
            color + 2,
            row + 1,
            4 * (rank + 1),
            if rank == 1 { "[4,8,12,16]" } else { "0" },
            peer = rank ^ 1,
        )
    });
    let run = dumpi(&records);
    assert_stands_for(&run, &scripts);
    run
}

#[test]
fn every_command_takes_a_trace() {
    assert_commands_take_it(&application(), "trace/app.meta", "dumpi");
}

#[test]
fn real_traces_have_their_counts() {
    assert_reference_counts("dumpi", &[]);
}

#[test]
fn a_trace_is_extrapolated() {
    let ring = |ranks: i32| {
        let step = |rank| {
            format!("pass 500; Sendrecv 9 h14 {} 1 9 h14 {} 1 h2 ()", (rank + 1) % ranks, (rank + ranks - 1) % ranks)
        };
        dumpi(&Vec::from_iter((0..ranks).map(step)))
    };
    assert_eq!(ring(5).with("--extrapolate 12").digest(), ring(12).digest());
}

#[test]
fn damaged_traces_are_refused() {
    let run = application();
    assert_survives_damage(&run, 5);
    let (whole, meta) = (load(&run, "trace").unwrap().0, run.read("trace/app.meta"));
    run.file("trace/app.meta", format!("\u{feff}{}", meta.replace('\n', " \r\n").replace('=', " = ")));
    assert_eq!(load(&run, "trace").unwrap().0, whole);
    run.file("trace/app.meta", meta.replace("=4", "=3")).assert_refused("a further rank has a file");
    run.file("trace/app.meta", meta).file("trace/app-0002.bin", run.bytes("trace/app-0000.bin"));
    run.assert_refused_at("trace/app-0000.bin:3", "some file is of another rank");
    run.file("trace/app-0001.bin", &run.bytes("trace/app-0001.bin")[..500])
        .assert_refused_at("trace/app-0001.bin", "cut short");
    fs::remove_file(run.path("trace/app.meta")).unwrap();
    run.assert_refused_at("trace", "named by its .meta file");
}

#[test]
fn requests_are_followed_through_their_handles() {
    let run = dumpi(&[
        // One handle for two sends, a persistent send that is waited for while idle, and a null peer.
        "Isend 1 h9 1 1 h2 5; Isend 2 h9 1 1 h2 5; Waitall 3 [5,1,5] (); Send_init 3 h9 1 2 h2 6; Startall 1 [6]; \
         Wait 6 (); Wait 6 (); Startall 1 [6]; Request_free 6; Isend 1 h9 -2 0 h2 7; Wait 7 (); Ssend 1 h14 1 4 h2",
        "Irecv 9 h9 0 9 h2 4; Cancel 4; Wait 4 (0,0,1); Irecv 1 h9 0 1 h2 4; Irecv 2 h9 -1 1 h2 5; \
         Waitsome 2 [4,5] 1 [1] (0,1,0); Waitany 2 [4,1] 0 (); Waitany 2 [1,1] -32766 (); Probe -1 2 h2 (0,2,0); \
         Recv 3 h9 0 2 h2 (); Recv 3 h9 -1 2 h2 (); Recv 1 h9 -1 0 h2 (-1,-1,0); Recv 1 h14 0 -1 h2 (0,4,0)",
    ]);
    let scripts = [
        "isend 1 1 4 0 1; isend 1 1 8 0 2; waitall 2 1; isend 1 2 12 0 1; wait 1; isend 1 2 12 0 1; free 1; ssend 1 4 8 0",
        "irecv 0 1 4 0 1; irecv * 1 8 0 2; waitsome 2=0,1; waitany 1; probe * 2 0 =0,2; recv 0 2 12 0; \
         irecv * 2 12 0 1; wait 1=*; recv 0 * 8 0 =0,4",
    ];
    assert_contains(&assert_stands_for(&run, &scripts).caveats.join("\n"), &["lacks the status of some receives"]);
    assert_eq!(run.report()["messages"], 5);
    assert_contains(&dumpi(&["Irecv 9 h9 0 9 h2 4; Cancel 4; Wait 4 ()"]).summary(), &["cancelled in time"]);
}

#[test]
fn windows_are_translated_and_the_rest_is_named() {
    let records = |access| format!("Win_create 64 1 h0 h2 h1; Win_fence b0 h1; {access}; Win_free h1");
    let run = dumpi(&[
        records("Win_lock b2 1 b0 h1; Put 5 h14 1 0 5 h14 h1; Win_unlock 1 h1; Send 1 h9 -1 0 h2; File_sync h1"),
        records("Barrier h9; Wait 8 (); Recv 1 h9 -1 0 h2 ()"),
    ]);
    let script = |access| {
        format!("allreduce 0 0 4 4 4; comm 1 0-1; allgather 1 0 1 16 16; fence 1; {access}; barrier 1 0 1 0 0")
    };
    let scripts = [
        script("lock 1 1 exclusive; put 1 1 40; unlock 1 1; unmodelled MPI_File_sync"),
        script("unmodelled unknown_communicator; unmodelled unknown_request; unmodelled null_or_any_source"),
    ];
    assert_stands_for(&run, &scripts);
    assert_contains(&run.failure(2), &["app-0001.bin:4: the trace lacks the members", "MPI_File_sync has no model"]);
    let unsized_type = dumpi(&["Bcast 1 h40 0 h2"]);
    unsized_type.assert_refused_at("trace/app-0000.bin:2", "lacks the size of datatype 40");
    unsized_type.with("--derived-type-size 8").summary();
}
