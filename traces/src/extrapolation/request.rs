//! What the user asks of an extrapolation, and knows about the recorded run.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize};
use strum::{Display, EnumString};

use super::grid::MOST_SIDES;
use crate::limits::MAX_RANKS;

/// How a trace is scaled up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extrapolation {
    /// The ranks that it gets: their number, or their grid.
    pub to: Sides,
    /// The grid of the recorded ranks. By default it is inferred.
    pub grid: Option<Sides>,
    /// One for each side of that grid, or one for all. They are inferred if there is none.
    pub boundaries: Vec<Boundary>,
    /// Traces of the same application on other numbers of ranks. Without any, the scaling is weak.
    pub other_sizes: Vec<PathBuf>,
}

impl Extrapolation {
    /// Weak scaling, with everything inferred.
    pub fn to(to: Sides) -> Extrapolation {
        Extrapolation { to, grid: None, boundaries: Vec::new(), other_sizes: Vec::new() }
    }
}

/// What lies beyond the last rank along a side of a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = BadGrid, parse_err_fn = BadGrid::boundary)]
pub enum Boundary {
    /// The first rank.
    Periodic,
    /// Nothing.
    Bounded,
}

/// A number of ranks such as `4096`, or a grid of them such as `32x16x8`. As in MPI, consecutive ranks lie along the last side.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "String")]
pub struct Sides(pub(super) Vec<u32>);

/// Why a text is no [`Sides`] or no [`Boundary`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadGrid {
    /// It has something else than positive numbers, or too many of them.
    #[error("expected a number of ranks such as 4096, or a grid of up to {MOST_SIDES} sides such as 32x16x8")]
    Sides,
    /// It has too many ranks.
    #[error("a trace has at most {MAX_RANKS} ranks")]
    TooLarge,
    /// It is neither word.
    #[error("expected `periodic` or `bounded`")]
    Boundary,
}

impl BadGrid {
    fn boundary(_: &str) -> BadGrid {
        BadGrid::Boundary
    }
}

impl Sides {
    /// The product of the sides.
    pub fn ranks(&self) -> u32 {
        self.0.iter().product()
    }
}

impl FromStr for Sides {
    type Err = BadGrid;

    fn from_str(text: &str) -> Result<Sides, BadGrid> {
        let side = |word: &str| word.trim().parse::<u64>().ok().filter(|&side| side > 0);
        let sides: Option<Vec<_>> = text.split(['x', 'X', '×']).map(side).collect();
        let sides = sides.filter(|sides| sides.len() <= MOST_SIDES).ok_or(BadGrid::Sides)?;
        match sides.iter().fold(1, |ranks: u64, &side| ranks.saturating_mul(side)) <= MAX_RANKS.into() {
            true => Ok(Sides(sides.into_iter().map(|side| side as u32).collect())),
            false => Err(BadGrid::TooLarge),
        }
    }
}

impl fmt::Display for Sides {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(u32::to_string)).join("x"))
    }
}

impl From<Sides> for String {
    fn from(sides: Sides) -> String {
        sides.to_string()
    }
}

/// In a file, a number needs no quotes.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a number of ranks, or a grid such as \"32x16x8\"")]
enum Typed {
    Number(u64),
    Text(String),
}

impl<'de> Deserialize<'de> for Sides {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Sides, D::Error> {
        // A binary format does not say what comes next, and holds only text here.
        let typed =
            if from.is_human_readable() { Typed::deserialize(from)? } else { Typed::Text(String::deserialize(from)?) };
        let sides = match typed {
            Typed::Number(ranks) => ranks.to_string().parse(),
            Typed::Text(text) => text.parse(),
        };
        sides.map_err(serde::de::Error::custom)
    }
}
