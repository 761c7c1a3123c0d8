//! Mutated recordings, and traces of every dialect in every layout of files.

use fastrand::Rng;

use crate::common::FORMATS;
use crate::mutate;
use crate::verdict::{Files, judge};

/// The actions of each of two ranks. `ME` and `YOU` are their numbers; `ME+` and `YOU+` count from 1.
const SCRIPTS: [&str; 9] = [
    "init;compute 1e6;irecv YOU 7 10 0;ISsend YOU 7 10 0;test YOU ME 7;wait YOU ME 7;wait ME YOU 7;sleep 0.5;finalize",
    "irecv -333 1 8 1;isend YOU 1 8 1;waitAny 2;testany 2;isend -666 2 8;bsend YOU 3 1;recv -555 -444 -1;waitall 3",
    "bcast 4 1 0;reduce 4 9 0 1;gather 2 2 0 1 1;scatter 2 2 1 0 0;alltoall 1 1 6 6;ibarrier;wait 0 0 -779;scan 1 2",
    "gatherv 1 1 1 0 0 0;scatterv 1 1 1 0;allgatherv 1 1 1 0 0 0 1;ialltoallv 2 1 1 2 1 1 0 0;reducescatter 1 2 0 0;\
     testall;sendRecv 1 YOU 1 YOU 0 0;comm_dup",
    "irecv YOU 7 9 0;isend YOU 7 9 0;wait YOU+ ME+ 7",
    "irecv YOU 0 9 1;isend YOU 0 9 1;wait ME YOU 0;wait ME YOU 0;test",
    "init 1;Irecv YOU 100 1;Isend YOU 100 1;test;wait;wait;reduce 5;allReduce 1 2;finalize",
    "Irecv YOU 400;send YOU 400;wait;barrier",
    "Irecv pYOU;send pYOU 1e3;wait;compute 5",
];
/// The same for recordings.
const RECORDINGS: [&str; 7] = [
    "sleep 1e-3;compute 1e6;irecv * * 8 0 1;issend YOU 7 8 0 2;waitall 1=YOU,7 2;bsend YOU 1 8 0;probe * 1 0 =YOU,1;recv YOU 1 8 0",
    "comm 1 1 0;comm 2 ME / YOU;isend YOU 0 8 2 1;free 1;irecv * 0 8 1 1;cancelled 1;recv YOU * 8 2 =YOU,0;barrier 2 0 1 0 0",
    "comm 1 0-1;comm 2 ME;ibcast 1 1 8 80 80 1;alltoallv 1 0 1 [1,2] [1,2];gatherv 2 0 1 4 [4];reducescatter 0 0 4 0 8;test 1",
    "ibsend YOU 0 8 0 1;pcontrol 0;irecv YOU 0 8 0 2;wait 1;unmodelled MPI_Put;pcontrol 1;waitsome 2;scan 0 0 4 4 4",
    "comm 1 0-1;lock 1 * shared;rput 1 YOU 8 1;get 1 ME 8;flush 1 YOU;wait 1;unlock 1 *;lock 1 0 exclusive;\
     accumulate 1 0 8 8;unlock 1 0;post 1 [YOU];start 1 [YOU];complete 1 [YOU];winwait 1 [YOU];fence 1",
    "open 7;iwriteall 0 7 ME 80 160 1;pcontrol 0;iread 7 0 8 8 2;pcontrol 1;waitall 1 2;readall 0 7 8 0 0;sync 7;close 7",
    "threads;overlap;comm 1 0-1;cart 1 [2,1] [1,0];ineighbors 1 [YOU,YOU] [YOU,YOU] [8,16] 1;neighbors 1 [] [] [];free 1",
];
const SEPARATORS: [u8; 2] = [b'\n', b' '];

/// The text of each rank.
fn ranks(script: &str) -> [Vec<u8>; 2] {
    let prefix = if script.contains("pYOU") { "p" } else { "" };
    [(0, 1), (1, 0)].map(|(me, you)| {
        let text: String = script.split(';').map(|action| format!("{prefix}ME {action}\n")).collect();
        let names = [("ME+", me + 1), ("YOU+", you + 1), ("ME", me), ("YOU", you)];
        names.iter().fold(text, |text, (name, rank)| text.replace(name, &rank.to_string())).into()
    })
}

fn mutated_text(random: &mut Rng) -> Vec<u8> {
    let mut text = ranks(random.choice(SCRIPTS).unwrap()).concat();
    mutate::text(random, &mut text, SEPARATORS);
    text
}

pub fn single_file(random: &mut Rng) -> bool {
    let mut text = mutated_text(random);
    if random.u8(..50) == 0 {
        // The reader cuts a file every 128 KiB: this puts a cut among the lines.
        let comment = vec![b'#'; (128 << 10) - random.usize(..=text.len())];
        text = [&comment[..], b"\n", &text].concat();
    }
    judge(random, &vec![("t".into(), text)], "t")
}

/// An index and the files of its ranks, one of which is changed.
fn listed(random: &mut Rng) -> Files {
    let [first, second] = ranks(random.choice(SCRIPTS).unwrap());
    let mut files = vec![("t".into(), b"r0\nr1\n".into()), ("r0".into(), first), ("r1".into(), second)];
    let (one, other) = (random.usize(..3), random.usize(1..3));
    match random.u8(..10) {
        0 => drop(files.remove(other)),
        1 => files[one].1 = files[other].1.clone(),
        2 => files.push((format!("r{}", mutate::word(random)), files[one].1.clone())),
        3 => files[other].0 += ".gz",
        _ => mutate::text(random, &mut files[one].1, SEPARATORS),
    }
    files
}

pub fn index(random: &mut Rng) -> bool {
    let files = listed(random);
    judge(random, &files, "t")
}

pub fn folder(random: &mut Rng) -> bool {
    let files = listed(random).split_off(random.usize(..2));
    judge(random, &files, "")
}

pub fn compressed(random: &mut Rng) -> bool {
    let mut files = if random.bool() { listed(random) } else { vec![("t".into(), mutated_text(random))] };
    let (_, data) = random.choice(&mut files).unwrap();
    *data = match FORMATS.get(random.usize(..=FORMATS.len())) {
        Some((_, compress)) => compress(data),
        None => [0xff, 0xfe].into_iter().chain(data.iter().flat_map(|&byte| [byte, 0])).collect(),
    };
    for _ in 0..random.u8(..3) {
        mutate::bytes(random, data);
    }
    judge(random, &files, "t")
}

pub fn recording(random: &mut Rng) -> bool {
    let [first, second] = ranks(&format!("recording 3 2 1e9;{};finalize", random.choice(RECORDINGS).unwrap()));
    let mut files = vec![("rank-0.tit".into(), first), ("rank-1.tit".into(), second)];
    let (_, text) = random.choice(&mut files).unwrap();
    let separator = random.choice(*b"    ,-").unwrap();
    mutate::text(random, text, [b'\n', separator]);
    text.extend(vec![0; random.usize(..20).saturating_sub(16)]);
    judge(random, &files, "")
}
