//! Reading and checking recordings.

use pdes_core::Solo;
use std::fs;
use std::path::Path;

use tempfile::TempDir;
use traces::{Communicator, Op, Options, Outline, Programs, Survey, Trace, check};

use crate::common::{FORMATS, folder_of};
use crate::processes::surveys;
use crate::{lines, ops, outline, relative};

pub fn folder_of_ranks(texts: impl IntoIterator<Item = String>) -> TempDir {
    folder_of(&(0..).map(|rank| format!("rank-{rank}.tit")).zip(texts).collect::<Vec<_>>())
}

/// A folder with a file for each script, whose actions are separated by `; `.
fn recording(scripts: &[&str]) -> TempDir {
    let whole = scripts.iter().map(|script| format!("recording 1 {} 2e9; {script}; finalize", scripts.len()));
    folder_of_ranks(whole.enumerate().map(lines))
}

pub fn read(path: &Path) -> Result<(Outline, Trace), traces::Error> {
    let survey = Survey::take(path, &Options::default(), &Solo)?;
    Ok((survey.outline().clone(), survey.into_trace(&|_| true)?))
}

pub fn problems(folder: &TempDir) -> Vec<String> {
    check(folder.path(), &Options::default()).problems.iter().map(|problem| relative(folder, problem)).collect()
}

#[track_caller]
pub fn assert_refused(folder: &TempDir, place: &str, cause: &str) {
    let error = relative(folder, read(folder.path()).unwrap_err());
    assert!(error.starts_with(&format!("{place}: ")) && error.contains(cause), "{error}");
    assert!(problems(folder).contains(&error), "{error}: {:?}", problems(folder));
}

#[test]
fn a_bad_line_is_refused_with_its_place_and_cause() {
    let cases = [
        ("sleep 1", "not an action"),
        ("compute -1", "negative"),
        ("compute 1 2", "end of the line"),
        ("send 3 0 8 0", "no rank 3"),
        ("send 1 2147483648 8 0", "above the limit"),
        ("send 1 0 8", "where a communicator"),
        ("send 1 0 8 2", "no `comm` line"),
        ("recv * 0 8 0", "=PEER,TAG"),
        ("recv * 0 8 0 =1,1", "does not accept"),
        ("irecv 1 * 8 0 1; wait 1", "=PEER,TAG"),
        ("isend 1 0 8 0 1; wait 1=1,0", "no receive"),
        ("isend 1 0 8 0 1; isend 1 0 8 0 1", "still open from line 2"),
        ("free 1", "not open"),
        ("comm 0 0", "exists already"),
        ("comm 1 1-2", "not a member"),
        ("comm 1 0 1 0", "listed twice"),
        ("comm 1 0-1 / 1", "listed twice"),
        ("comm 1 0-2 0", "more members"),
        ("comm 1 0-1:2", "do not lead"),
        ("comm 1 0 /", "no members"),
        ("comm 1 0 2; bcast 1 2 1 8 8", "no root 2"),
        ("allreduce 0 1 8 8 8", "has no root"),
        ("allreduce 0 0 0 8 8", "at least 1"),
        ("allreduce 0 0 8 12 12", "whole number"),
        ("alltoall 0 0 1 [1,1,1] 1", "one size"),
        ("alltoallv 0 0 1 [1,1] 1", "3 members"),
        ("alltoallv 0 0 1 [1,18446744073709551615,0] 1", "add up"),
        ("finalize; compute 1", "follow"),
    ];
    for (script, cause) in cases {
        let place = format!("rank-0.tit:{}", 1 + script.split("; ").count());
        assert_refused(&recording(&[script, "compute 1", "compute 1"]), &place, cause);
    }
}

#[test]
fn the_files_must_be_those_of_one_whole_run() {
    let cases = [
        ("rank-0.tit", None, "", "missing"),
        ("rank-1.tit", None, "", "missing"),
        ("rank-0.tit", Some(""), ":1", "empty"),
        ("rank-1.tit", Some("\0\0"), ":1", "empty"),
        ("rank-0.tit", Some("0 recording 4 what ever\n"), ":1", "version 4"),
        ("rank-1.tit", Some("1 recording 2 2 2e9\n"), ":1", "another run"),
        ("rank-1.tit", Some("1 recording 1 3 2e9\n"), ":1", "another run"),
        ("rank-1.tit", Some("0 recording 1 2 2e9\n"), ":1", "file of rank 1"),
        ("rank-1.tit", Some("1 recording 1 2 2e9\n\0\n1 finalize\n"), ":2", "binary"),
        ("rank-2.tit", Some(""), "", "another run"),
    ];
    for (name, text, line, cause) in cases {
        let folder = recording(&["compute 1"; 2]);
        let path = folder.path().join(name);
        text.map_or_else(|| fs::remove_file(&path), |text| fs::write(&path, text)).unwrap();
        assert_refused(&folder, &format!("{name}{line}"), cause);
    }
    let lone = |scripts| read(&recording(scripts).path().join("rank-0.tit"));
    assert_eq!(ops(&lone(&["compute 5"]).unwrap().1, 0), [Op::Compute(5.0)]);
    assert!(lone(&["compute 5"; 2]).unwrap_err().to_string().contains("name its folder"));
}

#[test]
fn a_rank_can_be_cut_at_any_byte_after_its_first_line() {
    let script = "comm 1 0-1; isend 0 0 1234 1 1; irecv * 0 8 1 2; barrier 1 0 1 0 0; waitall 1 2=0,0";
    let folder = recording(&["comm 1 0-1; barrier 1 0 1 0 0", script]);
    let path = folder.path().join("rank-1.tit");
    let text = fs::read_to_string(&path).unwrap();
    for (length, zeros) in (text.find('\n').unwrap() + 1..text.len() - 1).zip([0, 1, 70_000].into_iter().cycle()) {
        fs::write(&path, text[..length].to_owned() + &"\0".repeat(zeros)).unwrap();
        let ((found, trace), lines) = (read(folder.path()).unwrap(), text[..length].matches('\n').count());
        assert_eq!(relative(&folder, found.cut_at.unwrap()), format!("rank-1.tit:{lines}"));
        let posts = ops(&trace, 1).len();
        assert_eq!(posts, [0, 0, 1, 1, 2, 5][lines - 1], "{lines} lines");
    }
    fs::write(&path, text.trim_end()).unwrap();
    assert_eq!(read(folder.path()).unwrap().0.cut_at, None);
}

#[test]
fn slots_are_reused_and_requests_without_a_wait_share_one_more() {
    let script = "isend 0 0 8 0 70; irecv 0 0 8 0 3; wait 3; ibarrier 0 0 1 0 0 3; isend 0 0 8 0 4; cancelled 4; \
                  isend 0 0 8 0 4; free 4; irecv * 0 8 0 4; free 4; testall 3 70; isend 0 0 8 0 9";
    let (found, trace) = read(recording(&[script]).path()).unwrap();
    assert_eq!(outline(&trace), "s0 r1 Wait(1) c1 s3 Wait(1) Wait(0) s3");
    assert_eq!((trace.slots(0), found.unmodelled["MPI_Request_free"].calls), (4, 1));
}

/// Copies of the world, a reversed pair twice over, and an intercommunicator.
const COMMUNICATORS: [&str; 3] = [
    "comm 1 0-2; comm 2 2 0; comm 3 2-0:2; comm 4 0 / 1-2; barrier 0 0 1 0 0; barrier 1 0 1 0 0; barrier 2 0 1 0 0; \
     barrier 3 0 1 0 0; send 1 0 8 4; send 1 0 8 1; bcast 4 0 1 8 8",
    "comm 5 1 2 / 0; comm 6 0 1-2; barrier 0 0 1 0 0; barrier 6 0 1 0 0; recv 0 0 8 5; recv 0 0 8 6; send 2 1 8 0",
    "comm 1 0-1 2; comm 2 2 0; comm 3 2 0; comm 4 1-2 / 0; barrier 0 0 1 0 0; barrier 1 0 1 0 0; barrier 2 0 1 0 0; \
     barrier 3 0 1 0 0; recv * * 8 0 =1,1",
];

#[test]
fn members_agree_on_groups_serials_and_tags() {
    let folder = recording(&COMMUNICATORS);
    let (found, trace) = read(folder.path()).unwrap();
    assert_eq!((found.groups, found.core_speed), (vec![vec![2, 0]], Some(2e9)));
    assert_eq!(relative(&folder, &found.unmodelled["intercomm_bcast"].first), "rank-0.tit:12");
    let on = |op| if let Op::Collective(call, _) = op { Some(call.on) } else { None };
    let calls = |rank| ops(&trace, rank).into_iter().filter_map(on).collect::<Vec<Communicator>>();
    let serials = |rank| calls(rank).iter().map(|on| on.serial).collect::<Vec<_>>();
    let places: Vec<_> = calls(0).iter().map(|on| (on.group, on.member)).collect();
    assert_eq!(places, [(0, 0), (0, 0), (1, 1), (1, 1)]);
    assert_eq!((serials(2), &serials(1)[..]), (serials(0), &serials(0)[..2]));
    let mut sorted = serials(0);
    sorted.sort_unstable();
    assert_eq!(sorted, [1, 2, 3, 4]);
    let tag = |op| match op {
        Op::Send { tag, .. } => Some(tag),
        Op::Recv { pattern, .. } => pattern.tag,
        _ => None,
    };
    let tags = |rank| ops(&trace, rank).into_iter().filter_map(tag).collect::<Vec<_>>();
    assert_eq!([tags(0), tags(1), tags(2)], [vec![2, 0], vec![2, 0, 1], vec![1]]);
    assert_eq!(problems(&folder), [""; 0]);
}

#[test]
fn any_number_of_processes_reads_the_same_from_compressed_files() {
    let folder = recording(&COMMUNICATORS);
    let (expected, whole) = read(folder.path()).unwrap();
    for (rank, suffix, (_, compress)) in [(1, "gz", FORMATS[0]), (2, "xz", FORMATS[1])] {
        let path = folder.path().join(format!("rank-{rank}.tit"));
        fs::write(path.with_extension(format!("tit.{suffix}")), compress(&fs::read(&path).unwrap())).unwrap();
        fs::remove_file(path).unwrap();
    }
    for size in 1..=4 {
        for (index, survey) in surveys(folder.path(), size).into_iter().enumerate() {
            let (survey, mine) = (survey.unwrap(), |rank| (rank as usize + 1) % size == index);
            assert_eq!((survey.outline(), survey.load(1)), (&expected, 28));
            let trace = survey.into_trace(&mine).unwrap();
            for rank in 0..3 {
                assert_eq!(ops(&trace, rank), if mine(rank) { ops(&whole, rank) } else { Vec::new() });
            }
        }
    }
}

#[test]
fn check_finds_all_problems_at_once_and_not_their_consequences() {
    let folder = recording(&[
        "comm 1 0-1; comm 2 0-1; send 1 7 8 1; bcast 1 0 1 8 8",
        "comm 5 0-1; recv 0 7 8 0; bcast 5 1 1 8 8",
        "irecv 0 x 8 0 1; wait 1; compute y",
    ]);
    let expected = [
        "rank-0.tit:3: rank 1 is a member of communicator 2, but does not declare it",
        "rank-0.tit:4: the messages from rank 0 to rank 1 with tag 7 on communicator 1 do not add up: 1 sent, 0",
        "rank-1.tit:3: the messages from rank 0 to rank 1 with tag 7 do not add up: 0 sent, 1",
        "rank-1.tit:4: collective 1 of rank 1 is bcast with root 1, but that of rank 0 is bcast with root 0",
        "rank-2.tit:2: expected a tag",
        "rank-2.tit:4: expected a number of flops",
    ];
    let found = problems(&folder);
    assert!(found.len() == 6 && found.iter().zip(expected).all(|(it, start)| it.starts_with(start)), "{found:#?}");
}

#[test]
fn check_counts_the_bytes_of_a_collective_by_its_communicator() {
    let pair = "comm 1 2 1; alltoall 1 0 1 10 10; bcast 1 0 1 100 100";
    let contents = check(recording(&["compute 3", pair, pair]).path(), &Options::default()).contents.unwrap();
    assert_eq!((contents.collective_bytes, contents.communicators, contents.calls["bcast"]), (140, 1, 2));
}

/// Each rank has a place and so many seconds of computing, in a run of one second.
fn timed(version: u32, ranks: &[(&str, f64)]) -> Outline {
    let text = |(rank, (place, seconds)): (usize, &(&str, f64))| {
        let (size, flops) = (ranks.len(), seconds * 2e9);
        format!(
            "{rank} recording {version} {size} 2e9\r\n# cpus and host: {place}\r\n{rank} pcontrol 0\r\n\
             {rank} compute {flops}\r\n# nanoseconds: 1000000000\r\n{rank} finalize\r\n"
        )
    };
    read(folder_of_ranks(ranks.iter().enumerate().map(text)).path()).unwrap().0
}

#[test]
fn version_1_is_oversubscribed_if_a_host_claims_more_computing_than_its_cores_had_time_for() {
    let outline = timed(1, &[("f other", 0.9), ("1 secret", 0.9), ("0100 secret", 0.9), ("101 secret", 0.9)]);
    let proof = outline.oversubscribed.as_ref().unwrap();
    assert!(proof.contains(": 3 ranks shared 2 cores and recorded 2.700 s of computing in 1.000 s"), "{proof}");
    assert!(!format!("{outline:?}").contains("secret"));

    let mostly_waiting = timed(1, &[("1 a", 0.4), ("1 a", 0.4)]);
    assert_eq!(mostly_waiting.oversubscribed, None);
    assert_eq!(mostly_waiting.caveats[1], "2 ranks shared 1 core when it was recorded");

    for places in [["1 a", "2 a"], ["1 a", "1 b"], ["? a", "? a"]] {
        let Outline { oversubscribed, caveats, .. } = timed(1, &places.map(|place| (place, 1.0)));
        assert!(oversubscribed.is_none() && caveats.len() == 1 && caveats[0].contains("wall time"), "{caveats:?}");
    }
}

#[test]
fn version_2_has_sleep_and_a_caveat_only_if_the_kernel_hid_waits_for_a_core() {
    let read_with = |lines| read(folder_of_ranks([format!("0 recording 2 1 2e9\n{lines}\n0 finalize\n")]).path());
    let (outline, trace) = read_with("0 compute 5\n0 sleep 250000000e-9\n0 pcontrol 0\n0 sleep 1").unwrap();
    assert_eq!(ops(&trace, 0), [Op::Compute(5.0), Op::Sleep(0.25)]);
    assert_eq!(outline.caveats, [""; 0]);
    assert!(read_with("# no schedstat").unwrap().0.caveats[0].contains("count as sleep"));
    assert!(read_with("0 sleep -1").unwrap_err().to_string().contains("negative"));
}
