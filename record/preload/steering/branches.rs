//! The branches that a program states through `pdes_sim.h`, and the receives that their variables come from.

use std::collections::VecDeque;
use std::ffi::{c_char, c_int};
use std::ops::Range;
use std::sync::Mutex;

use crate::abi::PROC_NULL;
use crate::ffi::Pointer;
use crate::lines::Lines;
use crate::protocol::steering::BRANCH;
use crate::requests::Arguments;
use crate::{plan, query};

/// A variable is looked for in the buffers of so many of the latest receives.
const REMEMBERED: usize = 1024;

/// Each with the line of its receive, if the message lies in it as it was sent. The latest is first.
static BUFFERS: Mutex<VecDeque<(Range<usize>, Option<i32>)>> = Mutex::new(VecDeque::new());

/// `struct pdes_sim_branch`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Branch {
    operands: [Operand; 2],
    relation: Pointer<c_char>,
    is_taken: c_int,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Operand {
    address: Pointer<u8>,
    size: c_int,
    kind: c_int,
    is_constant: c_int,
}

/// Called before the line of a receive is written.
#[inline]
pub fn note_receive(Arguments { data, count, datatype, peer, .. }: Arguments) {
    if plan::is_steered() && count > 0 && peer != PROC_NULL {
        let (stride, (start, _)) = (query::stride(datatype), query::span(datatype));
        let is_dense = start == 0 && query::bytes(1, datatype) == stride as u64;
        let mut buffers = BUFFERS.lock().unwrap();
        buffers.truncate(REMEMBERED);
        buffers.push_front((data..data.wrapping_add((count * stride) as usize), is_dense.then(|| plan::gap() + 1)));
    }
}

pub fn note(lines: &mut Lines, branch: Pointer<Branch>) {
    if !plan::is_steered() {
        return;
    }
    let (Branch { operands, relation, is_taken }, buffers) = (branch.at(0), BUFFERS.lock().unwrap());
    lines.text(BRANCH).digits(is_taken != 0).text(" ").text(&relation.text());
    for Operand { address, size, kind, is_constant } in operands {
        let bits = address.copied(size.min(8)).iter().rev().fold(0u64, |bits, &byte| bits << 8 | u64::from(byte));
        let buffer = buffers.iter().find(|(range, _)| range.contains(&address.address(0)));
        // A line that no receive has tells the verifier that the variable is received, but not where from.
        let unreceived = (0, usize::from(is_constant == 0));
        let (line, offset) =
            buffer.map_or(unreceived, |(range, line)| (line.unwrap_or(1), address.address(0) - range.start));
        lines.text(&format!(" {} {size} {bits} {line} {offset}", kind as u8 as char));
    }
    lines.end();
}
