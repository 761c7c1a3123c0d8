//! The processes hand each other what they have read of a single file, so that none reads its ranks again.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;

use pdes_core::Processes;

use super::scan::Scan;
use super::script::{Script, Summary};
use crate::format::Wanted;
use crate::spill::{Tape, Window};

/// About the bytes that a process sends in one round.
const ROUND_BYTES: usize = 4 << 20;

/// Some of a script's code. The first part has its summary.
type Part = (Option<Summary>, Vec<u8>);

/// What is still to be sent to one process: these scripts, and of the first the code from `at`.
struct Parcel<'a> {
    scripts: VecDeque<&'a Script>,
    at: u64,
}

impl Parcel<'_> {
    fn take(&mut self, mut bytes: usize) -> Vec<Part> {
        let (mut parts, mut window) = (Vec::new(), Window::wide());
        while let Some(script) = self.scripts.front().filter(|_| bytes > 0) {
            let code = script.code.view(self.at, 1, &mut window);
            let code = code[..code.len().min(bytes)].to_vec();
            let summary = (self.at == 0).then_some(script.summary);
            (self.at, bytes) = (self.at + code.len() as u64, bytes.saturating_sub(code.len() + size_of::<Part>()));
            parts.push((summary, code));
            if self.at == script.code.len() {
                (self.at, window) = (0, Window::wide());
                self.scripts.pop_front();
            }
        }
        parts
    }
}

/// The whole scripts of `mine`, from the `scripts` of all processes, which hold each line of a single file once.
pub(super) fn trade(mut scripts: Vec<Script>, ranks: u32, mine: Wanted, processes: &dyn Processes) -> Vec<Script> {
    let mut stretches = Vec::<Range<u32>>::new();
    for rank in (0..ranks).filter(|&rank| mine(rank)) {
        match stretches.last_mut() {
            Some(last) if last.end == rank => last.end += 1,
            _ => stretches.push(rank..rank + 1),
        }
    }
    scripts.sort_unstable_by_key(|script| script.summary.rank);
    let place = |rank| scripts.partition_point(|script| script.summary.rank < rank);
    let within = |ranks: &Range<u32>| &scripts[place(ranks.start)..place(ranks.end)];
    let parcel = |wanted: &Vec<_>| RefCell::new(Parcel { scripts: wanted.iter().flat_map(within).collect(), at: 0 });
    let parcels = Vec::from_iter(processes.exchange(stretches).iter().map(parcel));

    let mut received = Vec::from_iter(parcels.iter().map(|_| Vec::<Script>::new()));
    let finish = |scripts: &mut Vec<Script>| {
        if let Some(Script { code, .. }) = scripts.last_mut() {
            code.settle();
            code.tail.shrink_to_fit();
        }
    };
    loop {
        let waiting = parcels.iter().filter(|parcel| !parcel.borrow().scripts.is_empty()).count();
        if processes.reduce(waiting, |all, more| *all += more) == 0 {
            break;
        }
        let dealt: Vec<Vec<Part>> = processes.deal(|to| parcels[to].borrow_mut().take(ROUND_BYTES / waiting.max(1)));
        for (scripts, parts) in received.iter_mut().zip(dealt) {
            for (summary, code) in parts {
                if let Some(summary) = summary {
                    finish(scripts);
                    scripts.push(Script { summary, code: Tape::default() });
                }
                scripts.last_mut().expect("the first part has a summary").code.extend(&code, processes.count());
            }
        }
    }
    drop(parcels);
    drop(scripts);
    let mut whole = Scan::default();
    received.into_iter().for_each(|scripts| whole.merge(scripts, 0));
    whole.scripts
}
