//! What a trace is known to lack is refused, unless the user waives it by name.

use pdes_core::Failure;
use traces::{Outline, Unmodelled};
use units::counted;

/// The name that lets a replay leave out the file operations for which the platform has no storage.
pub(crate) const STORAGE: &str = "storage";

/// Whether `name` is among those that are `waived`.
pub(crate) fn covers(waived: &[String], name: &str) -> bool {
    waived.iter().any(|given| given == "all" || given.eq_ignore_ascii_case(name))
}

/// The sentence for a replay that has left out so many file operations, if any.
pub(crate) fn of_storage(left_out: u64) -> Option<String> {
    (left_out > 0).then(|| format!("the platform lacks storage: {} left out", counted(left_out, "file operation")))
}

/// One sentence for each thing that the trace lacks, if all of them are `waived`. Names that it does not need are
/// allowed, so that one command line serves many traces.
pub fn check(outline: &Outline, waived: &[String]) -> Result<Vec<String>, Failure> {
    let unmodelled = outline.unmodelled.iter().map(|(name, it)| {
        if name == Unmodelled::COMM_SPLIT {
            let fact = format!(
                "{}: collectives follow a comm_split, and TiT does not say on which ranks they run (a recording by \
                 `pdes-sim record` does)",
                it.first
            );
            return (name.as_str(), fact, "they are taken to run on all ranks".to_owned());
        }
        let (fact, effect) = Unmodelled::lack(name).unwrap_or_else(|| (format!("{name} has no model"), None));
        let effect = effect.map_or_else(|| format!("{} left out", counted(it.calls, "call")), str::to_owned);
        (name.as_str(), format!("{}: {fact}", it.first), effect)
    });
    let cut = outline.cut_at.iter().map(|place| {
        ("cut", format!("{place}: the run was cut short here"), "only what was recorded is used".to_owned())
    });
    let oversubscribed = outline
        .oversubscribed
        .iter()
        .map(|proof| ("oversubscribed", proof.clone(), "its times are used as they are".to_owned()));
    let lacks: Vec<_> = unmodelled.chain(cut).chain(oversubscribed).collect();
    let refused: Vec<_> = lacks.iter().filter(|lack| !covers(waived, lack.0)).map(|lack| lack.1.as_str()).collect();
    if refused.is_empty() {
        return Ok(lacks.iter().map(|(_, fact, effect)| format!("{fact}: {effect}")).collect());
    }
    let names: Vec<_> = lacks.iter().map(|lack| lack.0).collect();
    Err(Failure::Input(format!("{}; to go on regardless, give --waive {}", refused.join("; "), names.join(","))))
}
