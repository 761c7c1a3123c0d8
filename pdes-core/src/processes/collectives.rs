//! What all processes do together, with values in place of bytes. All must make the same calls, in the same order.

use std::cell::LazyCell;

use itertools::Itertools;
use serde::{Serialize, de::DeserializeOwned};

use super::Processes;

/// The rows that the first process holds of a [merge](Processes::merged), over all processes, and the least from each.
const MERGED_ROWS: usize = 1 << 14;
const LEAST_BATCH: usize = 16;

fn encoded(value: &(impl Serialize + ?Sized)) -> Vec<u8> {
    postcard::to_stdvec(value).expect("a shared value must be serialisable")
}

fn decoded<T: DeserializeOwned>(bytes: &[u8]) -> T {
    postcard::from_bytes(bytes).expect("all processes run one program")
}

impl dyn Processes + '_ {
    /// Every process's value, by process. It is for values whose size does not depend on the model's.
    pub fn share<T: Serialize + DeserializeOwned>(&self, mine: &T) -> Vec<T> {
        self.all_gather(encoded(mine)).into_iter().map(|bytes| decoded(&bytes)).collect()
    }

    /// Like `share`, for a large value: a lone process gets it back without a copy.
    pub fn exchange<T: Serialize + DeserializeOwned>(&self, mine: T) -> Vec<T> {
        if self.count() == 1 { vec![mine] } else { self.share(&mine) }
    }

    /// The sum of all processes' values, up and down a binomial tree. `add` gets a sum, and that of the processes which
    /// come next. The result is the same on every layout only if `add` is associative.
    pub fn reduce<T: Serialize + DeserializeOwned>(&self, mut sum: T, add: impl Fn(&mut T, T)) -> T {
        let me = self.index();
        let below = if me == 0 { self.count().next_power_of_two() } else { 1 << me.trailing_zeros() };
        let children = (0..below.ilog2()).map(|level| me + (1 << level)).filter(|&child| child < self.count());
        children.clone().for_each(|child| add(&mut sum, decoded(&self.take(child))));
        if me > 0 {
            self.hand(me - below, &encoded(&sum));
            sum = decoded(&self.take(me - below));
        }
        let bytes = LazyCell::new(|| encoded(&sum));
        children.rev().for_each(|child| self.hand(child, &bytes));
        drop(bytes);
        sum
    }

    /// Gives each process the part that is meant for it. The result has what each has meant for this one, by process.
    pub fn deal<S: Serialize, T: DeserializeOwned>(&self, part_for: impl Fn(usize) -> S) -> Vec<T> {
        let (me, mut parts) = (self.index(), Vec::from_iter((0..self.count()).map(|_| None)));
        // In each round the processes form pairs, so that no pair waits for another.
        for other in (0..self.count().next_power_of_two()).map(|round| me ^ round).filter(|&it| it < self.count()) {
            let mut bytes = encoded(&part_for(other));
            if other < me {
                let mine = std::mem::replace(&mut bytes, self.take(other));
                self.hand(other, &mine);
            } else if other > me {
                self.hand(other, &bytes);
                bytes = self.take(other);
            }
            parts[other] = Some(decoded(&bytes));
        }
        parts.into_iter().flatten().collect()
    }

    /// The first process gets the rows of all in order, a batch at a time. Each process's own must be in order already.
    /// The others get none, and wait here until theirs are taken; so the first must use up or drop the rows of one
    /// call before it takes any of the next.
    pub fn merged<'a, T: Clone + Serialize + DeserializeOwned>(
        &'a self,
        mine: &'a [T],
        is_before: impl Fn(&T, &T) -> bool + 'a,
    ) -> impl Iterator<Item = T> + 'a {
        let is_first = self.index() == 0;
        if !is_first {
            let batches = mine.chunks((MERGED_ROWS / self.count()).max(LEAST_BATCH));
            batches.chain([&[][..]]).for_each(|batch| self.hand(0, &encoded(batch)));
        }
        let rows_of = move |process| -> Box<dyn Iterator<Item = T> + 'a> {
            if process == 0 {
                return Box::new(mine.iter().cloned());
            }
            let batches = std::iter::repeat_with(move || decoded::<Vec<T>>(&self.take(process)));
            Box::new(batches.take_while(|batch| !batch.is_empty()).flatten())
        };
        let merge = move || (0..self.count()).map(rows_of).kmerge_by(is_before);
        UsedUp(is_first.then_some(merge).into_iter().flat_map(|merge| merge()))
    }
}

/// It takes what is left when it is dropped, so that no process waits for ever.
struct UsedUp<I: Iterator>(I);

impl<I: Iterator> Iterator for UsedUp<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        self.0.next()
    }
}

impl<I: Iterator> Drop for UsedUp<I> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.0.by_ref().for_each(drop);
        }
    }
}
