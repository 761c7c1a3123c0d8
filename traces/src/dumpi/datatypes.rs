//! The sizes of datatypes. The table of a file has only the first that each handle stood for.

use rustc_hash::FxHashMap;

use super::records::Record;
use crate::error::{Cause, cause};

pub const NULL: i64 = 1;
/// The predefined types on a 64-bit machine, for a file whose table lacks them.
const PREDEFINED: [u64; 28] = [0, 0, 1, 1, 1, 1, 4, 2, 2, 4, 4, 8, 8, 4, 8, 16, 8, 8, 8, 1, 0, 0, 8, 12, 12, 6, 8, 20];

pub struct Datatypes {
    table: Vec<i64>,
    /// `None` if the size is not known.
    made: FxHashMap<i64, Option<u64>>,
    /// What the user gives for those.
    otherwise: Option<u32>,
}

impl Datatypes {
    pub fn new(table: Vec<i64>, otherwise: Option<u32>) -> Self {
        Datatypes { table, made: FxHashMap::default(), otherwise }
    }

    fn known(&self, handle: i64) -> Option<u64> {
        let listed = self.table.get(handle as usize).filter(|&&size| size > 0).map(|&size| size as u64);
        self.made.get(&handle).copied().unwrap_or_else(|| listed.or(PREDEFINED.get(handle as usize).copied()))
    }

    pub fn bytes(&self, count: i64, handle: i64) -> Result<u64, Cause> {
        let count = u64::try_from(count).map_err(|_| cause!("the file is damaged: a count is {count}"))?;
        let size = self.known(handle).or(self.otherwise.map(u64::from)).or((count == 0).then_some(0));
        let lack = || cause!("the trace lacks the size of datatype {handle}; give it with --derived-type-size");
        size.ok_or_else(lack)?.checked_mul(count).ok_or_else(|| "the size of the data is above 2^64 - 1 bytes".into())
    }

    /// At least 1.
    pub fn element(&self, handle: i64) -> u64 {
        self.known(handle).unwrap_or(1).max(1)
    }

    /// Takes note of a call that makes or measures a datatype.
    pub fn follow(&mut self, call: &Record) {
        let of = |count: Option<i64>, old| self.known(old)?.checked_mul(count?.try_into().ok()?);
        let (new, size) = match call.name {
            "Type_size" => (call[0], call[1].try_into().ok()),
            "Type_dup" => (call[1], self.known(call[0])),
            "Type_create_resized" => (call[3], self.known(call[0])),
            "Type_contiguous" => (call[2], of(Some(call[0]), call[1])),
            "Type_vector" | "Type_hvector" | "Type_create_hvector" | "Type_create_indexed_block" => {
                (call[4], of(Some(call[0] * call[1]), call[3]))
            }
            "Type_indexed" | "Type_hindexed" | "Type_create_hindexed" => {
                (call[4], of(Some(call.list(1).sum()), call[3]))
            }
            "Type_create_subarray" => (call[6], of(call.list(2).try_fold(1, i64::checked_mul), call[5])),
            "Type_struct" | "Type_create_struct" => {
                let mut blocks = call.list(1).zip(call.handles(3));
                (call[4], blocks.try_fold(0u64, |sum, (count, old)| sum.checked_add(of(Some(count), old)?)))
            }
            "Type_create_darray" => (call[9], None),
            "Type_free" => (call[0], None),
            _ => return,
        };
        // The table has what the calls do not tell, unless the handle has had another meaning.
        let is_first = !self.made.contains_key(&new) && call.name != "Type_free";
        self.made.insert(new, size.or_else(|| self.known(new).filter(|_| is_first)));
    }
}
