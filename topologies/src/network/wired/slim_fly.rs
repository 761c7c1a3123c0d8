//! Slim Fly: the graph of McKay, Miller and Širáň, of diameter 2, on a finite field of `q` elements.
//!
//! It has two sides of `q` groups of `q` routers. Router `y` of group `x` on the first side is a point of the field's
//! plane. Router `c` of group `m` on the second is the line `y = mx + c`, and is joined to its points. Two routers of one
//! group are joined if their difference is in a set that belongs to their side.

use itertools::{Itertools, iproduct};

use super::Blueprint;
use crate::network::error::{NetworkError, check_positive, product};
use crate::network::link::LinkClass;

/// The size and the links of a Slim Fly.
#[derive(Clone, Debug)]
pub struct SlimFlySpec {
    /// A power of a prime, from 3 on. There are 2q² routers.
    pub q: u32,
    /// The hosts of a router.
    pub hosts_per_router: u32,
    /// The link between a host and its router.
    pub injection: LinkClass,
    /// The link between two routers.
    pub link: LinkClass,
}

/// An element is a polynomial, written as the number whose digits to the base `prime` are its coefficients.
struct Field {
    prime: u32,
    /// Of a primitive element, from the 0th on: every element but 0.
    powers: Vec<u32>,
}

impl Field {
    fn of(size: u32) -> Option<Field> {
        let prime = (2..=size).find(|&divisor| size.is_multiple_of(divisor))?;
        let (field, top) = (Field { prime, powers: Vec::new() }, size / prime);
        // Multiplying by x shifts the digits, and what overflows comes back as so many times some `rest`.
        let powers = |rest| {
            let times_x = |&it: &u32| Some((0..it / top).fold(it % top * prime, |sum, _| field.add(sum, rest)));
            Vec::from_iter(std::iter::successors(Some(1), times_x).take(size as usize - 1))
        };
        let is_primitive = |powers: &Vec<u32>| powers.iter().chain([&0]).all_unique();
        let rests = (1..size).filter(|rest| !rest.is_multiple_of(prime) && prime.pow(size.ilog(prime)) == size);
        Some(Field { prime, powers: rests.map(powers).find(is_primitive)? })
    }

    fn add(&self, a: u32, b: u32) -> u32 {
        if a == 0 && b == 0 { 0 } else { (a + b) % self.prime + self.prime * self.add(a / self.prime, b / self.prime) }
    }

    fn multiply(&self, a: u32, b: u32) -> u32 {
        let [a, b] = [a, b].map(|factor| self.powers.iter().position(|&power| power == factor));
        a.zip(b).map_or(0, |(a, b)| self.powers[(a + b) % self.powers.len()])
    }
}

impl SlimFlySpec {
    /// Its switches and cables.
    pub fn blueprint(&self) -> Result<Blueprint, NetworkError> {
        let &SlimFlySpec { q, hosts_per_router, ref injection, ref link } = self;
        check_positive([q, hosts_per_router, link.cables])?;
        let cables = product([q, q, q.saturating_mul(3).div_ceil(2), link.cables]);
        let mut plan = Blueprint::sized(injection, [product([2, q, q, hosts_per_router]), product([2, q, q]), cables])?;
        let cause = || format!("`q` must be a power of a prime from 3 on, such as 5, 7, 8, 9, 11 or 13, and not {q}");
        let field = Field::of(q).filter(|_| q > 2).ok_or_else(|| NetworkError::Inconsistent(cause()))?;
        // The powers whose differences join two points. Those for two lines are each one higher.
        let exponents: Vec<_> = match q % 4 {
            3 => (0..q / 2).step_by(2).chain((q / 2..q - 1).step_by(2)).collect(),
            _ => (0..q - 1).step_by(2).collect(),
        };
        for (group, own) in iproduct!(0..2 * q, 0..q) {
            plan.switches.push(format!("router-{group}-{own}"));
            plan.attach(group * q + own, hosts_per_router);
            let others =
                exponents.iter().map(|power| field.add(own, field.powers[((power + group / q) % (q - 1)) as usize]));
            plan.trunks
                .extend(others.filter(|&other| other > own).map(|other| ([group * q + own, group * q + other], 0)));
        }
        for (x, m) in iproduct!(0..q, 0..q) {
            let mx = field.multiply(m, x);
            plan.trunks.extend((0..q).map(|c| ([x * q + field.add(mx, c), (q + m) * q + c], 0)));
        }
        Ok(Blueprint {
            description: format!("Slim Fly, {} groups x {q} routers x {hosts_per_router} hosts", 2 * q),
            arrangement: ("slim-fly", vec![2 * q, q]),
            hosts_per_group: Some(q * hosts_per_router),
            classes: vec![link.clone()],
            detours_within: 1,
            ..plan
        })
    }
}
