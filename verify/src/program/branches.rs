//! The branches that a program has stated, as conditions on the matches of its trace.

use std::cmp::Ordering;

use itertools::Itertools;

use super::journal::Stated;
use super::run::Run;
use super::source::Site;
use crate::mpi::{Branch, Decision, Place};

/// For each rank, whether it has taken each of its branches.
pub type Path = Vec<Vec<bool>>;

const NOT_RECEIVED: &str = "is on a variable that does not hold what a receive has left in it";
const MAY_BE_A_COPY: &str = "compares with a variable that may depend on an earlier match";
const NOT_KNOWN: &str = "is on data that lies too far into its message, or that depends on earlier matches";

#[derive(Clone, Copy)]
struct Operand {
    /// `i`, `u` or `f`.
    kind: char,
    size: usize,
    bits: u64,
    /// The line of the receive that has filled it, and its offset in the message.
    origin: Option<(u32, usize)>,
    /// Whether it has no origin, and is no constant either.
    is_other_variable: bool,
}

struct Condition<'t> {
    relation: &'t str,
    operands: [Operand; 2],
}

impl Operand {
    fn integer(self) -> i128 {
        let unused = 64 - 8 * self.size;
        if self.kind == 'u' { self.bits.into() } else { ((self.bits << unused) as i64 >> unused).into() }
    }

    fn float(self) -> f64 {
        match (self.kind, self.size) {
            ('f', 4) => f32::from_bits(self.bits as u32).into(),
            ('f', _) => f64::from_bits(self.bits),
            _ => self.integer() as f64,
        }
    }

    /// As it would be if its receive had taken a message that starts with the hexadecimal `data`.
    fn filled_from(self, data: &str) -> Option<Operand> {
        let offset = self.origin?.1;
        let digits = data.get(2 * offset..2 * (offset + self.size))?;
        Some(Operand { bits: u64::from_str_radix(digits, 16).ok()?.swap_bytes() >> (64 - 8 * self.size), ..self })
    }
}

impl<'t> Condition<'t> {
    fn parse(text: &'t str) -> Option<Condition<'t>> {
        let words = Vec::from_iter(text.split(' '));
        let operand = |words: &[&str]| {
            let [kind, size, bits, line, offset] = words else { return None };
            let (line, offset) = (line.parse().ok()?, offset.parse().ok()?);
            let size = size.parse().ok().filter(|size| (1..=8).contains(size))?;
            Some(Operand {
                kind: kind.parse().ok()?,
                size,
                bits: bits.parse().ok()?,
                origin: (line > 0).then_some((line, offset)),
                is_other_variable: (line, offset) == (0, 1),
            })
        };
        Some(Condition { relation: words.get(1)?, operands: [operand(words.get(2..7)?)?, operand(words.get(7..)?)?] })
    }

    /// Compares as C does.
    fn holds_for(&self, operands @ [left, right]: [Operand; 2]) -> bool {
        let widest = left.size.max(right.size).max(4);
        let is_unsigned = operands.iter().any(|operand| operand.kind == 'u' && operand.size == widest);
        let integer = |it: Operand| if is_unsigned { it.integer().rem_euclid(1 << (8 * widest)) } else { it.integer() };
        let is_single = operands.iter().all(|operand| (operand.kind, operand.size) != ('f', 8));
        let float = |it: Operand| if is_single { (it.float() as f32).into() } else { it.float() };
        let order = match [left.kind, right.kind].contains(&'f') {
            true => float(left).partial_cmp(&float(right)),
            false => Some(integer(left).cmp(&integer(right))),
        };
        match self.relation {
            "!=" => order != Some(Ordering::Equal),
            "==" => order.is_some_and(Ordering::is_eq),
            "<" => order.is_some_and(Ordering::is_lt),
            "<=" => order.is_some_and(Ordering::is_le),
            ">" => order.is_some_and(Ordering::is_gt),
            _ => order.is_some_and(Ordering::is_ge),
        }
    }
}

fn is_taken(stated: &Stated) -> bool {
    stated.text.starts_with('1')
}

pub fn path_of(run: &Run) -> Path {
    run.journals.iter().map(|journal| journal.branches.iter().map(is_taken).collect()).collect()
}

/// Those of all ranks, in order. Fails with the site of one that cannot be predicted, and the end of a sentence on it.
pub fn of(run: &Run) -> Result<Vec<Branch>, (&Site, &'static str)> {
    let uncertain = run.as_run.first_uncertain();
    let all = (0..).zip(&run.journals).flat_map(|(rank, journal)| journal.branches.iter().map(move |it| (rank, it)));
    all.map(|(rank, stated)| branch(run, rank, stated, &uncertain).map_err(|cause| (&stated.site, cause))).collect()
}

fn branch(run: &Run, rank: u32, stated: &Stated, uncertain: &[u32]) -> Result<Branch, &'static str> {
    let before = run.place_after((rank, stated.gap));
    if before.index <= uncertain[rank as usize] {
        return Ok(Branch { before, contrary: Vec::new() });
    }
    let condition = Condition::parse(&stated.text).filter(|it| it.holds_for(it.operands) == is_taken(stated));
    let condition = condition.filter(|it| it.operands.iter().any(|it| it.origin.is_some())).ok_or(NOT_RECEIVED)?;
    let has_just_chosen = |operand: &Operand| {
        let receive =
            operand.origin.filter(|origin| origin.0 == stated.gap).and(run.post_after((rank, stated.gap - 1)));
        receive.is_some_and(|receive| receive.index <= uncertain[rank as usize])
    };
    if condition.operands.iter().any(|it| it.is_other_variable) && !condition.operands.iter().any(has_just_chosen) {
        return Err(MAY_BE_A_COPY);
    }
    // For each side, the values that it can have, each with the match that gives it.
    let values = |operand: Operand| {
        let Some((line, _)) = operand.origin else { return Ok(vec![(operand, None)]) };
        let receive = run.post_after((rank, line - 1)).ok_or(NOT_RECEIVED)?;
        if receive.index < uncertain[rank as usize] {
            return Ok(vec![(operand, None)]);
        }
        let value = |send: Place| {
            let data = run.call(send).data.as_deref().filter(|_| send.index < uncertain[send.rank as usize]);
            Ok((data.and_then(|data| operand.filled_from(data)).ok_or(NOT_KNOWN)?, Some((receive, send))))
        };
        let values: Vec<_> = run.as_run.messages(receive).map(value).try_collect::<_, _, &str>()?;
        let was_taken = |(receive, send)| {
            !run.matching.contains_key(&receive) || run.course.decisions.contains(&Decision::Match { receive, send })
        };
        let is_unchanged = values.iter().any(|(value, pair)| value.bits == operand.bits && pair.is_some_and(was_taken));
        if is_unchanged { Ok(values) } else { Err(NOT_RECEIVED) }
    };
    let cases = values(condition.operands[0])?.into_iter().cartesian_product(values(condition.operands[1])?);
    let contrary = cases.filter(|(left, right)| condition.holds_for([left.0, right.0]) != is_taken(stated));
    Ok(Branch { before, contrary: contrary.map(|(left, right)| left.1.into_iter().chain(right.1).collect()).collect() })
}
