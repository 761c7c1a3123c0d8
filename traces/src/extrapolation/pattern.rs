//! All that is inferred of one recorded run.

use super::classes::{Classes, Run};
use super::collectives::Collectives;
use super::contacts::Contacts;
use super::fans::Fans;
use super::grid::Grid;
use super::inference::{Known, Source, infer};
use super::peers::Peers;
use super::recorded::Recorded;
use super::request::Sides;
use crate::Error;

pub struct Pattern {
    pub grid: Grid,
    pub source: Source,
    pub peers: Peers,
    pub collectives: Collectives,
    classes: Classes,
}

impl Pattern {
    pub fn of(recorded: &Recorded, known: Known) -> Result<Pattern, Error> {
        // In a small grid the root's neighbours may be all ranks, so fans are looked for only if nothing fits without them.
        Pattern::with(recorded, known, Fans::default()).or_else(|misfit| match Fans::find(recorded) {
            fans if fans.turns.is_empty() => Err(misfit),
            fans => Pattern::with(recorded, known, fans),
        })
    }

    fn with(recorded: &Recorded, known: Known, fans: Fans) -> Result<Pattern, Error> {
        let contacts = Contacts::of(recorded, &fans)?;
        let (mut grid, source) = infer(recorded, &contacts, known)?;
        let collectives = Collectives::of(recorded, &grid)?;
        let peers = Peers::new(recorded, &grid, contacts, fans);
        let classes = Classes::find(Run { recorded, peers: &peers, collectives: &collectives }, &mut grid)?;
        Ok(Pattern { grid, source, peers, collectives, classes })
    }

    /// The grid that the user asks for with `to`, if the pattern holds on it.
    pub fn target(&self, recorded: &Recorded, to: &Sides) -> Result<Grid, Error> {
        let (grid, own, ranks) = (&self.grid, self.grid.lengths(), to.ranks());
        let fixed = grid.sides_where(|side| side.length > 1 && !side.can_grow());
        let crosses_fixed = |from, to| grid.offset(from, to).is_some_and(|offset| offset.sides() & fixed != 0);
        let across_fixed = self.peers.contacts.pairs.iter().filter(|&(&(from, to), _)| crosses_fixed(from, to));
        let target = if ranks < own.ranks() {
            Err(format!("it has {} ranks, which is more than {ranks}", own.ranks()))
        } else if own.ranks() == 1 {
            Err("one rank does not show how ranks communicate".to_owned())
        } else if to.0.len() > 1 {
            let fits = to.0.len() == own.0.len() && grid.sides.iter().zip(&to.0).all(|(side, &it)| side.admits(it));
            let why = || format!("its grid of {own} cannot become one of {to}: {}", self.rules());
            fits.then(|| grid.with_lengths(&to.0)).ok_or_else(why)
        } else if ranks == own.ranks() {
            Ok(grid.clone())
        } else if let Some(first) = across_fixed.map(|(_, contact)| contact.first).min() {
            let why = format_args!(
                "along a side on which no rank has both neighbours, if its grid is {own}. Record three ranks or more \
                 along each side; or give --boundaries if that side is periodic; or give --extrapolate a grid that \
                 keeps that side"
            );
            return Err(recorded.misfit(first, why));
        } else {
            grid.grown(ranks).ok_or_else(|| {
                let next = (ranks..).find(|&ranks| grid.grown(ranks).is_some()).expect("the sides can grow");
                format!(
                    "{ranks} ranks make no grid like its {own}: {}. The next number that does is {next}",
                    self.rules()
                )
            })
        };
        let target = target.map_err(|why| recorded.refusal(why))?;
        self.classes.check_matching(recorded, &target).map(|()| target)
    }

    /// What each side of a larger grid must be.
    fn rules(&self) -> String {
        let rules = self.grid.sides.iter().map(|side| {
            let parity = if side.period == 1 { "" } else { [" and even", " and odd"][side.length as usize % 2] };
            match side.can_grow() {
                true => format!("at least {}{parity}", (2 * side.reach + 1).max(2)),
                false => format!("exactly {}", side.length),
            }
        });
        format!("the sides must be {}", Vec::from_iter(rules).join(", "))
    }
}
