//! HyperX: routers on a grid, each joined to all that differ from it along one axis only.

use itertools::Itertools;

use super::Blueprint;
use crate::network::error::{NetworkError, check_positive, product, require};
use crate::network::link::LinkClass;

/// The size and the links of a HyperX.
#[derive(Clone, Debug)]
pub struct HyperXSpec {
    /// The routers along each axis. Consecutive ones are neighbours along the first.
    pub dimensions: Vec<u32>,
    /// The hosts of a router.
    pub hosts_per_router: u32,
    /// The link between a host and its router.
    pub injection: LinkClass,
    /// The link between two routers.
    pub link: LinkClass,
}

impl HyperXSpec {
    /// Its switches and cables.
    pub fn blueprint(&self) -> Result<Blueprint, NetworkError> {
        let HyperXSpec { dimensions, hosts_per_router, injection, link } = self;
        require(!dimensions.is_empty(), "`dimensions` must have at least one axis")?;
        check_positive(dimensions.iter().copied().chain([*hosts_per_router, link.cables]))?;
        let (axes, routers) =
            (Vec::from_iter(dimensions.iter().copied().filter(|&size| size > 1)), product(dimensions.clone()));
        let neighbours = axes.iter().map(|&size| u64::from(size) - 1).sum::<u64>();
        let cables = routers.saturating_mul(neighbours).saturating_mul(link.cables.into()) / 2;
        let mut plan =
            Blueprint::sized(injection, [routers.saturating_mul((*hosts_per_router).into()), routers, cables])?;
        for router in 0..routers as u32 {
            plan.switches.push(format!("router-{router}"));
            plan.attach(router, *hosts_per_router);
            let mut stride = 1;
            for &size in &axes {
                plan.trunks
                    .extend((1..size - router / stride % size).map(|step| ([router, router + step * stride], 0)));
                stride *= size;
            }
        }
        Ok(Blueprint {
            description: format!("HyperX, {} routers x {hosts_per_router} hosts", dimensions.iter().join(" x ")),
            hosts_per_group: Some(dimensions[0] * hosts_per_router),
            arrangement: ("hyperx", axes),
            classes: vec![link.clone()],
            detours_within: 1,
            ..plan
        })
    }
}
