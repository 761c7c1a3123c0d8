//! `<prop>` elements: settings, and the power that hosts and links draw.

use std::collections::HashSet;

use super::{Element, values};
use crate::text::Lines;
use crate::{Details, Error, LinkPower, Power, Setting};

/// The settings that SimGrid lets a host have of its own.
pub(super) const HOST_SETTINGS: [&str; 3] = ["smpi/os", "smpi/ois", "smpi/or"];

/// The settings of all `<config>` blocks. As in SimGrid, the first that states a key holds.
pub(super) fn config(root: Element, lines: &Lines) -> Result<Vec<Setting>, Error> {
    let mut seen = HashSet::new();
    let first = settings(root).filter(|property| seen.insert(property.node.attribute("id")));
    first.map(|property| setting(property, lines)).collect()
}

/// The `<prop>`s of all `<config>` blocks.
pub(super) fn settings(root: Element) -> impl Iterator<Item = Element> {
    root.descendants().filter(|element| element.kind() == "config").flat_map(Element::children)
}

fn setting(property: Element, lines: &Lines) -> Result<Setting, Error> {
    Ok(Setting {
        key: property.required_text("id")?.into(),
        value: property.optional_text("value").unwrap_or("").into(),
        place: format!("{}:{}", property.file, lines.at(property.node.range().start)),
    })
}

/// What the properties of a `<host>` or a `<cluster>` say.
pub(super) fn details(host: Element, lines: &Lines) -> Result<Details, Error> {
    let named = |id| host.property(id);
    let power = match (named("wattage_per_state"), named("watt_per_state")) {
        (Some(states), _) => Some(power(host, states, named("wattage_off"), lines)),
        (None, Some(old)) => Some(Err(Error::new(format_args!(
            "{}: the figures of `watt_per_state` changed their meaning with SimGrid's versions; state \
             `wattage_per_state` as idle:epsilon:full, and `wattage_off`",
            setting(old, lines)?.place
        )))),
        (None, None) => None,
    };
    let settings = HOST_SETTINGS.into_iter().filter_map(named).map(|property| setting(property, lines));
    Ok(Details { power, settings: settings.collect::<Result<_, _>>()?, ..Details::default() })
}

/// What a `<link>` draws, if it says. Of several ranges, SimGrid takes the last.
pub(super) fn link_power(link: Element, lines: &Lines) -> Option<Result<LinkPower, Error>> {
    let range = link.property("wattage_range").or_else(|| link.property("watt_range"))?;
    Some(setting(range, lines).and_then(|range| {
        let last = range.value.rsplit(',').next().and_then(|last| last.split_once(':'));
        let power = last.and_then(|(idle, busy)| Some(LinkPower { idle: watts(idle)?, busy: watts(busy)? }));
        power.ok_or_else(|| refusal(&range, "watts as idle:busy"))
    }))
}

fn watts(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|watts| (0.0..=1e9).contains(watts))
}

fn refusal(Setting { key, place, .. }: &Setting, expected: &str) -> Error {
    Error::new(format!("{place}: `{key}`: expected {expected}"))
}

fn power(host: Element, states: Element, off: Option<Element>, lines: &Lines) -> Result<Power, Error> {
    let (states, (state, count)) = (setting(states, lines)?, values::power_state(host)?);
    let rows: Vec<_> = states.value.split(',').collect();
    if rows.len() != count {
        return Err(refusal(&states, &format!("one entry for each of the {count} speeds, found {}", rows.len())));
    }
    let (idle, active, full) = match rows[state].split(':').map(watts).collect::<Option<Vec<_>>>().as_deref() {
        Some(&[idle, full]) => (idle, idle, full),
        Some(&[idle, active, full]) => (idle, active, full),
        _ => return Err(refusal(&states, "watts as idle:epsilon:full or idle:full")),
    };
    let off = match off.map(|off| setting(off, lines)).transpose()? {
        Some(off) => watts(&off.value).ok_or_else(|| refusal(&off, "a number of watts"))?,
        None => 0.0,
    };
    Ok(Power { idle, active, full, off })
}
