//! What version 3 of recordings adds: windows, files, topologies and threads.

use tempfile::TempDir;
use traces::{Grid, Op, Programs, SendMode, Trace};

use crate::recordings::{assert_refused, folder_of_ranks, problems, read};
use crate::{lines, ops, outline};

fn recording(scripts: &[&str]) -> TempDir {
    let whole = scripts.iter().map(|script| format!("recording 3 {} 2e9; {script}; finalize", scripts.len()));
    folder_of_ranks(whole.enumerate().map(lines))
}

/// Rank 0 of three has this script.
fn lowered(script: &str) -> Trace {
    read(recording(&[script, "compute 1", "compute 1"]).path()).unwrap().1
}

#[test]
fn each_call_is_lowered_to_what_it_posts_and_waits_for() {
    let cases = [
        ("put 0 1 8; get 0 2 8; flush 0 2; fence 0", "a0 a1 Wait(1) Wait(0) c"),
        ("comm 1 0-2; put 0 1 8; put 1 1 8; flush 1 *; compute 1", "a0 a1 Wait(1) Compute(1.0) Wait(0)"),
        ("rput 0 1 8 5; rget 0 1 8 6; wait 6; flush 0 1; wait 5", "a0 a1 Wait(1) Wait(0)"),
        ("lock 0 1 exclusive; put 0 1 8; unlock 0 1", "l a0 Wait(0) u0 Wait(0)"),
        (
            "lock 0 * shared; get 0 1 8; get 0 1 8; unlock 0 *; put 0 2 8; unlock 0 2",
            "l a0 a1 Wait(0) Wait(1) u1 Wait(1) a1 Wait(1)",
        ),
        ("lock 0 1 shared; pcontrol 0; put 0 1 8; unlock 0 1; lock 0 2 shared; pcontrol 1; unlock 0 2", "l u0 Wait(0)"),
        ("post 0 [1,2]; start 0 [1]; put 0 1 8; complete 0 [1]; winwait 0 [1,2]", "s s r a0 Wait(0) s r r"),
        ("neighbors 0 [1] [1,2] [8,0]", "r0 s1 s2 Wait(0) Wait(1) Wait(2)"),
        ("ineighbors 0 [1] [2] [8] 1; ineighbors 0 [] [] [] 2; waitall 2 1", "r0 s1 Wait(0) Wait(1)"),
        ("ineighbors 0 [1] [2] [8] 1; free 1; iread 7 0 8 8 1; wait 1", "r2 s2 f1 Wait(1)"),
        (
            "open 7; writeall 0 7 0 8 8; readall 0 7 0 0 0; ireadall 0 7 0 8 8 1; wait 1",
            "f c f c c0 f1 Wait(0) Wait(1)",
        ),
    ];
    cases.into_iter().for_each(|(script, expected)| assert_eq!(outline(&lowered(script)), expected, "{script}"));
}

#[test]
fn a_long_epoch_takes_few_slots_and_is_waited_for_whole() {
    let trace = lowered(&("put 0 1 8; ".repeat(100_000) + "flush 0 2; rget 0 2 8 1; wait 1; fence 0"));
    let waits: Vec<_> = ops(&trace, 0).into_iter().skip(100_001).collect();
    assert_eq!((trace.slots(0), waits[0], waits.len()), (64, Op::WaitAll, 1 + 64 + 1));
}

#[test]
fn a_window_has_one_number_on_all_its_ranks() {
    let scripts =
        ["comm 1 0; comm 2 0-1; comm 3 0-1; put 2 1 8; put 3 1 8", "comm 9 0-1; comm 4 0-1; put 9 1 8; put 4 1 8"];
    let (_, trace) = read(recording(&scripts).path()).unwrap();
    let window = |op| if let Op::Remote(remote, _) = op { Some(remote.window) } else { None };
    let [first, second] = [0, 1].map(|rank| Vec::from_iter(ops(&trace, rank).into_iter().filter_map(window)));
    assert!(first == second && first[0] != first[1], "{first:?} {second:?}");
}

#[test]
fn interleaved_ranks_get_pieces_side_by_side_and_a_caveat() {
    let (found, trace) =
        read(recording(&["write 7 0 4000 11992", "write 7 4 4000 11992", "write 7 8 4000 11992"]).path()).unwrap();
    let offset = |rank| if let [Op::File(access, _)] = ops(&trace, rank)[..] { access.offset } else { panic!() };
    assert_eq!([0, 1, 2].map(offset), [0, 4004, 8008]);
    assert!(found.caveats.concat().contains("scattered"));
    assert_eq!(read(recording(&["write 7 0 4000 4000"]).path()).unwrap().0.caveats, [""; 0]);
}

#[test]
fn only_grids_of_all_ranks_in_order_reach_the_outline() {
    let script =
        "comm 1 0-1; cart 1 [1,2] [0,1]; comm 2 1 0; cart 2 [2] [0]; comm 3 0-1; cart 3 [1,2] [0,1]; cart 0 [2] [1]";
    let grids =
        [Grid { sizes: vec![1, 2], periodic: vec![false, true] }, Grid { sizes: vec![2], periodic: vec![true] }];
    assert_eq!(read(recording(&[script; 2]).path()).unwrap().0.grids, grids);
}

#[test]
fn among_threads_no_small_send_blocks_and_an_exclusive_lock_is_refused() {
    let mode = |op| if let Op::Send { mode, .. } = op { Some(mode) } else { None };
    let trace = lowered("send 1 0 262144 0; threads; send 1 0 262145 0; ssend 1 0 8 0");
    let modes = Vec::from_iter(ops(&trace, 0).into_iter().filter_map(mode));
    assert_eq!(modes, [SendMode::Buffered, SendMode::Standard, SendMode::Synchronous]);
    for (lock, refused) in [("shared", 0), ("exclusive", 1)] {
        let (found, _) = read(recording(&[&format!("lock 0 0 {lock}; unlock 0 0; overlap")]).path()).unwrap();
        assert_eq!(found.unmodelled.len(), refused);
    }
}

#[test]
fn a_signal_without_its_partner_is_a_problem() {
    let found = problems(&recording(&["comm 1 0-1; start 1 [1]", "comm 1 0-1; send 0 0 0 1"])).join("\n");
    assert!(found.contains("with the tag of `post` and `start` on communicator 1 do not add up"), "{found}");
}

#[test]
fn a_bad_line_is_refused_with_its_place_and_cause() {
    let cases = [
        ("put 0 3 8", "no rank 3"),
        ("get 1 0 8", "no `comm` line"),
        ("accumulate 0 1 8", "come back"),
        ("rput 0 1 8 1; rget 0 1 8 1", "still open"),
        ("lock 0 1 both", "`shared` or `exclusive`"),
        ("lock 0 * exclusive", "is shared"),
        ("lock 0 1 shared; lock 0 1 shared", "locked already"),
        ("post 0 1", "a list such as"),
        ("start 0 [1, 2]", "lacks its `]`"),
        ("neighbors 0 [1] [1,2] [8]", "1 sizes for 2 targets"),
        ("cart 0 [2,2] [0,0]", "3 members"),
        ("cart 0 [3] [2]", "a 0 or a 1"),
        ("write 7 0 8 4", "less than the size"),
        ("read 7 9223372036854775807 8 8", "ends beyond"),
        ("open name", "expected a file"),
    ];
    for (script, cause) in cases {
        let place = format!("rank-0.tit:{}", 1 + script.split("; ").count());
        assert_refused(&recording(&[script, "compute 1", "compute 1"]), &place, cause);
    }
    let earlier = folder_of_ranks(["0 recording 2 1 1e9\n0 fence 0\n".to_owned()]);
    assert_refused(&earlier, "rank-0.tit:2", "not an action of a recording of version 2");
}
