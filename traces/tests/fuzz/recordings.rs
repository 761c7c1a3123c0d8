//! Mutated recordings.

use fastrand::Rng;

use crate::mutate;
use crate::verdict::{Files, judge};

/// The actions of each of two ranks, whose numbers are `ME` and `YOU`.
const SCRIPTS: [&str; 4] = [
    "sleep 1e-3;compute 1e6;irecv * * 8 0 1;issend YOU 7 8 0 2;waitall 1=YOU,7 2;bsend YOU 1 8 0;probe * 1 0 =YOU,1;recv YOU 1 8 0",
    "comm 1 1 0;comm 2 ME / YOU;isend YOU 0 8 2 1;free 1;irecv * 0 8 1 1;cancelled 1;recv YOU * 8 2 =YOU,0;barrier 2 0 1 0 0",
    "comm 1 0-1;comm 2 ME;ibcast 1 1 8 80 80 1;alltoallv 1 0 1 [1,2] [1,2];gatherv 2 0 1 4 [4];reducescatter 0 0 4 0 8;test 1",
    "ibsend YOU 0 8 0 1;pcontrol 0;irecv YOU 0 8 0 2;wait 1;unmodelled MPI_Put;pcontrol 1;waitsome 2;scan 0 0 4 4 4",
];

pub fn recording(random: &mut Rng) -> bool {
    let script = format!("recording 2 2 1e9;{};finalize", random.choice(SCRIPTS).unwrap());
    let file = |(me, you)| {
        let text: String = script.split(';').map(|action| format!("ME {action}\n")).collect();
        (format!("rank-{me}.tit"), text.replace("ME", me).replace("YOU", you).into_bytes())
    };
    let mut files: Files = [("0", "1"), ("1", "0")].map(file).into();
    let (_, text) = random.choice(&mut files).unwrap();
    let separator = random.choice(*b"    ,-").unwrap();
    mutate::text(random, text, [b'\n', separator]);
    text.extend(vec![0; random.usize(..20).saturating_sub(16)]);
    judge(random, &files, "")
}
