//! Events in checkpoints and between processes: in postcard, a number for the variant and then its fields.
//!
//! The numbers are fixed by stored checkpoints, in which those of the flow model lie among those of hosts.

use std::marker::PhantomData;

use network::NetworkEvent;
use serde::de::value::EnumAccessDeserializer;
use serde::de::{self, DeserializeSeed, EnumAccess, IntoDeserializer, VariantAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Event;

/// Of the variants of [`Event`], in order.
const NUMBERS: [u32; 16] = [0, 1, 2, 3, 4, 5, 6, 13, 14, 15, 17, 18, 20, 21, 22, 19];

impl<N: NetworkEvent> Serialize for Event<N> {
    #[inline]
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match *self {
            Event::Begin => NUMBERS[0].serialize(out),
            Event::Posted(envelope) => (NUMBERS[1], envelope).serialize(out),
            Event::Done { rank, token, flow, route_code } => (NUMBERS[2], rank, token, flow, route_code).serialize(out),
            Event::Path(path) => (NUMBERS[3], path).serialize(out),
            Event::Plan { flight, times } => (NUMBERS[4], flight, times).serialize(out),
            Event::Bundle(words, large, last) => (NUMBERS[5], words, large, last).serialize(out),
            Event::Fail => NUMBERS[6].serialize(out),
            Event::Held { rank, token, flow, route_code, link } => {
                (NUMBERS[7], rank, token, flow, route_code, link).serialize(out)
            }
            Event::Trail(trail) => (NUMBERS[8], trail).serialize(out),
            Event::Rerouted { flight, flow, route_code, link, left } => {
                (NUMBERS[9], flight, flow, route_code, link, left).serialize(out)
            }
            Event::BundleWithLink(words, large, last, link) => (NUMBERS[10], words, large, last, link).serialize(out),
            Event::BundleWithSleep(words, large, last, sleep) => {
                (NUMBERS[11], words, large, last, sleep).serialize(out)
            }
            Event::Unmatched(envelope) => (NUMBERS[12], envelope).serialize(out),
            Event::BundleWithRanks(words, large, last, ranks) => {
                (NUMBERS[13], words, large, last, ranks).serialize(out)
            }
            Event::Letter(letter) => (NUMBERS[14], letter).serialize(out),
            Event::Network(event) if N::STORED_NUMBERS.is_empty() => (NUMBERS[15], event).serialize(out),
            Event::Network(event) => event.serialize(out),
        }
    }
}

impl<'de, N: NetworkEvent> Deserialize<'de> for Event<N> {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_enum("Event", &[], ByNumber(PhantomData))
    }
}

struct ByNumber<N>(PhantomData<N>);

impl<'de, N: NetworkEvent> Visitor<'de> for ByNumber<N> {
    type Value = Event<N>;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("an event")
    }

    #[inline]
    fn visit_enum<A: EnumAccess<'de>>(self, stored: A) -> Result<Event<N>, A::Error> {
        let (number, fields) = stored.variant::<u32>()?;
        let place_in = |numbers: &[u32]| numbers.iter().position(|&known| known == number);
        let variant = |place| EnumAccessDeserializer::new(Variant { place, fields });
        match (place_in(N::STORED_NUMBERS), place_in(&NUMBERS)) {
            (Some(place), _) => N::deserialize(variant(place)).map(Event::Network),
            // This is the derived function, which `remote = "Self"` makes an inherent one.
            (_, Some(place)) => Event::deserialize(variant(place)),
            _ => Err(de::Error::custom("an unknown event")),
        }
    }
}

/// A variant as a derived `Deserialize` expects it: by its place in its enum.
struct Variant<A> {
    place: usize,
    fields: A,
}

impl<'de, A: VariantAccess<'de>> EnumAccess<'de> for Variant<A> {
    type Error = A::Error;
    type Variant = A;

    #[inline]
    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, A), A::Error> {
        Ok((seed.deserialize(self.place.into_deserializer())?, self.fields))
    }
}

#[test]
fn every_stored_number_is_written_back_as_it_was_read() {
    type FlowEvent = Event<<network::FlowModel as network::Network>::Event>;
    assert_eq!(size_of::<Option<FlowEvent>>(), 40);
    for (number, seed) in (0..19).chain(20..=22).flat_map(|number| (0..20).map(move |seed| (number, seed))) {
        // Any field can be read from zeros and ones.
        let mut random = fastrand::Rng::with_seed(seed);
        let stored = Vec::from_iter([number].into_iter().chain((0..40).map(|_| random.u8(..2))));
        let (event, rest) = postcard::take_from_bytes::<FlowEvent>(&stored).unwrap();
        assert_eq!(matches!(event, Event::Network(_)), matches!(number, 7..=12 | 16));
        assert_eq!(postcard::to_stdvec(&event).unwrap(), stored[..stored.len() - rest.len()]);
    }
    let other = Event::Network(());
    assert_eq!(postcard::from_bytes(&postcard::to_stdvec(&other).unwrap()), Ok(other));
}
