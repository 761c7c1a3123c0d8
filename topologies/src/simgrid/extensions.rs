//! Properties of a zone that only pdes-sim reads. SimGrid takes them for labels, and so still runs the file.

use super::Element;
use crate::Error;
use crate::network::zones::{Routing, Ties};

/// The routing of a `zone` that declares `stated`.
pub(super) fn routing(zone: Element, stated: Routing) -> Result<Routing, Error> {
    match (property(zone, "pdes-sim:routing", "d-mod-k")?, stated) {
        (None, stated) => Ok(stated),
        (Some(_), Routing::Shortest(_)) => Ok(Routing::Shortest(Ties::Spread)),
        (Some(property), _) => Err(property.error("d-mod-k needs a Floyd or Dijkstra zone")),
    }
}

/// Whether an outermost zone of the file asks for the model `hpc`.
pub(super) fn asks_for_hpc(root: Element) -> Result<bool, Error> {
    root.children().try_fold(false, |asks, zone| Ok(asks | property(zone, "pdes-sim:model", "hpc")?.is_some()))
}

/// The property with this `id`, which can only have one value.
fn property<'a>(zone: Element<'a>, id: &str, value: &str) -> Result<Option<Element<'a>>, Error> {
    let found = zone.property(id);
    let check = |text| if text == value { Ok(()) } else { Err(format!("expected {value}, found {text:?}")) };
    found.map(|property| property.required("value", check).map(|()| property)).transpose()
}
