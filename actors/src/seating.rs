//! Gives the network its ranks. Each actor is the rank of its own number, on its *home* host.
//!
//! A virtual machine may go anywhere, so with one of those every host has a further rank, its *berth*. The actors of a
//! virtual machine send and receive at the berth of the host that it is on.

use models::Parameters;
use pdes_core::Failure;
use topologies::{Mapping, Placement, Platform};

use crate::{Actors, Vm};

/// With the berths, as for the ranks of a replay.
const MAX_RANKS: usize = 1 << 24;

pub struct Seating {
    /// By actor; empty without virtual machines, like the next.
    vms: Vec<Option<u32>>,
    /// By host. A storage server has none.
    berths: Vec<Option<u32>>,
}

fn check_vm(vm: &Vm, count: u32) -> Result<(), String> {
    match vm {
        Vm { actors, .. } if actors.end > count => Err(format!("has actors up to {}, of only {count}", actors.end - 1)),
        Vm { cores: 0, .. } => Err("has no core".into()),
        Vm { dirtied_per_flop: rate, downtime, .. } if !(*rate >= 0.0 && *downtime >= 0.0) => {
            Err("needs a `dirtied_per_flop` and a `downtime` of at least 0".into())
        }
        _ => Ok(()),
    }
}

impl Seating {
    pub fn of<L>(actors: &Actors<L>, platform: &Platform, model: &Parameters) -> Result<(Seating, Mapping), Failure> {
        let (Actors { count, hosts, vms, .. }, network) = (actors, &platform.network);
        let berths = if vms.is_empty() { 0 } else { network.compute_hosts().count() };
        if *count == 0 || *count as usize + berths > MAX_RANKS {
            return Err(Failure::Input(format!("there are {count} actors, and 1 to {} can run", MAX_RANKS - berths)));
        } else if !hosts.is_empty() && hosts.len() != *count as usize {
            return Err(Failure::Input(format!("there are {count} actors, but hosts for {}", hosts.len())));
        }
        let mapping = match hosts.is_empty() {
            true => Placement::default().apply(network, *count, None),
            false => Mapping::listed(hosts, *count, network.hosts()),
        };
        let (mut seating, mut mapping) =
            (Seating { vms: Vec::new(), berths: Vec::new() }, mapping.map_err(Failure::input)?);
        if !vms.is_empty() {
            let mut homes = Vec::from_iter((0..*count).map(|actor| mapping.host(mapping.seat(actor).occupied)));
            seating = Seating { vms: vec![None; homes.len()], berths: vec![None; network.hosts() as usize] };
            for host in network.compute_hosts() {
                seating.berths[host as usize] = Some(homes.len() as u32);
                homes.push(host);
            }
            for (number, vm) in (0..).zip(vms) {
                let placed = check_vm(vm, *count).and_then(|()| seating.place(number, vm, &mut homes));
                placed.map_err(|cause| Failure::Input(format!("the virtual machine {number} {cause}")))?;
            }
            mapping = Mapping::from_hosts(homes);
        }
        platform.check_servers(&mapping).map_err(Failure::input)?;
        if !model.constant {
            platform.check_routes(&mapping).map_err(Failure::input)?;
        }
        Ok((seating, mapping))
    }

    fn place(&mut self, number: u32, vm: &Vm, homes: &mut [u32]) -> Result<(), String> {
        self.berth(vm.host).ok_or_else(|| format!("is on the host {}, which the platform lacks", vm.host))?;
        for actor in vm.actors.clone() {
            if let Some(other) = self.vms[actor as usize].replace(number) {
                return Err(format!("has the actor {actor}, and so has {other}"));
            }
            homes[actor as usize] = vm.host;
        }
        Ok(())
    }

    #[inline]
    pub fn vm_of(&self, actor: u32) -> Option<u32> {
        *self.vms.get(actor as usize)?
    }

    pub fn berth(&self, host: u32) -> Option<u32> {
        *self.berths.get(host as usize)?
    }
}
