//! One-sided communication, of which DUMPI has that of MPI 2.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::communicators::{Communicators, On};
use super::datatypes::Datatypes;
use super::records::Record;
use crate::error::Cause;
use crate::recording::translation::{Lack, Script, runs};

const EXCLUSIVE: i64 = 2;
const NO_CHECK: i64 = 1;

struct Window {
    on: On,
    /// The groups of its last `MPI_Win_start` and `MPI_Win_post`.
    targets: Rc<[u32]>,
    origins: Rc<[u32]>,
}

#[derive(Default)]
pub struct Windows(FxHashMap<i64, Window>);

/// Which field of a one-sided function is its window.
pub fn field(function: &str) -> Option<usize> {
    Some(match function {
        "Win_free" | "Win_complete" | "Win_wait" | "Win_test" => 0,
        "Win_fence" | "Win_unlock" => 1,
        "Win_post" | "Win_start" => 2,
        "Win_lock" => 3,
        "Win_create" => 4,
        "Put" | "Get" => 6,
        "Accumulate" => 7,
        _ => return None,
    })
}

impl Windows {
    pub fn write(
        &mut self,
        call: &Record,
        handle: i64,
        types: &Datatypes,
        communicators: &mut Communicators,
        script: &mut Script,
    ) -> Result<(), Cause> {
        if call.name == "Win_create" {
            if let Some(parent) = communicators.on(call[3], script) {
                let on = On { number: communicators.next_number(), ..parent };
                script.make_window(parent.number, on.number, &runs(&on.members), false);
                self.0.insert(handle, Window { on, targets: Rc::default(), origins: Rc::default() });
            }
            return Ok(());
        }
        let Some(Window { on, targets, origins }) = self.0.get_mut(&handle) else {
            script.unmodelled(Lack::UnknownCommunicator);
            return Ok(());
        };
        let window = on.number;
        match call.name {
            "Put" | "Get" | "Accumulate" if call[2] >= 0 => {
                let (target, bytes) = (on.rank_of(call[2])?, types.bytes(call[0], call[1])?);
                let back = if call.name == "Accumulate" { " 0" } else { "" };
                script.line(format_args!("{} {window} {target} {bytes}{back}", call.name));
            }
            "Win_lock" if call[1] >= 0 && call[2] & NO_CHECK == 0 => {
                script.lock(window, on.rank_of(call[1])?, call[0] == EXCLUSIVE);
            }
            "Win_unlock" if call[0] >= 0 => script.line(format_args!("unlock {window} {}", on.rank_of(call[0])?)),
            "Win_fence" => script.line(format_args!("fence {window}")),
            "Win_post" | "Win_start" => {
                let group = if call.name == "Win_post" { origins } else { targets };
                *group = communicators.group(call[0], script);
                script.signal(&call.name["Win_".len()..], window, if call[1] & NO_CHECK == 0 { group } else { &[] });
            }
            "Win_complete" => script.signal("complete", window, targets),
            "Win_test" if call[1] == 0 => {}
            "Win_wait" | "Win_test" => script.signal("winwait", window, origins),
            "Win_free" => {
                script.barrier(window);
                self.0.remove(&handle);
            }
            _ => {}
        }
        Ok(())
    }
}
