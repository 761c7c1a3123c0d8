//! Who sends how much to whom.

use maud::{Markup, html};
use models::explain::Matrix;
use units::{grouped, quantity};

use super::heat::{Cells, Scale};
use super::places::Places;
use crate::axis::Axis;
use crate::plot::plot;

/// Beyond this ratio of the fullest cell to the emptiest, equal steps would give most cells one colour.
const WIDE_RANGE: f64 = 16.0;

pub fn matrix(matrix: &Matrix, ranks: u32) -> Markup {
    let used = matrix.bytes.iter().filter(|&&bytes| bytes > 0).map(|&bytes| bytes as f64);
    let (Some(least), peak) = (used.clone().reduce(f64::min), used.fold(0.0, f64::max)) else {
        return html! { p { "No rank sends any payload." } };
    };
    let (scale, title) = match peak / least > WIDE_RANGE {
        true => (Scale::logarithmic(least, peak), "Payload, in logarithmic steps"),
        false => (Scale::linear(peak), "Payload"),
    };
    let (bins, per_bin) = (matrix.bins.max(1) as usize, matrix.ranks_per_bin as usize);
    let mut cells = Cells::new([&Places::all(bins); 2], bins);
    for (index, &bytes) in matrix.bytes.iter().enumerate() {
        cells.raise([index % bins, index / bins], bytes as f64);
    }
    let axis = |title: &str, most| {
        // The last bin may be short of ranks, but is drawn as wide as the others.
        let mut axis = Axis::numbered(title, bins * per_bin, most, |rank| rank);
        axis.ticks.retain(|tick| tick.0 * ((bins * per_bin) as f64) < f64::from(ranks));
        axis
    };
    let caption = match per_bin {
        1 => String::from("Each cell is what one rank sends to another"),
        _ => format!("Each cell is what {0} consecutive ranks send to {0} others", grouped(per_bin)),
    };
    let axes = [axis("receiving rank", if ranks > 99 { 9 } else { 16 }), axis("sending rank", 16).reversed()];
    html! {
        (plot(&caption, (512, 512), axes, &cells.areas(&scale)))
        (scale.legend(title, |bytes| quantity(bytes, "B")))
    }
}
