//! The global definitions: ranks and their threads, regions, and communicators.
//!
//! EZTrace defines things after their use, and gives two groups one number. So all is read before anything is looked up.

use rustc_hash::{FxHashMap, FxHashSet};

use super::framing::Anchor;
use super::functions::Function;
use super::library::{Definition, Reader};
use crate::error::{Cause, cause, require};
use crate::limits::MAX_RANKS;
use crate::recording::translation::runs;

const MPI: u8 = 4;
const CPU_THREAD: u8 = 1;
const COMM_LOCATIONS: u8 = 4;
const COMM_GROUP: u8 = 5;
const COMM_SELF: u8 = 6;
const GLOBAL_MEMBERS: u32 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tracer {
    ScoreP,
    EzTrace,
    #[default]
    Other,
}

#[derive(Debug, Default)]
pub struct Group {
    pub members: Vec<u32>,
    /// The members as a `comm` line lists them.
    pub text: String,
    /// Whether events name its members by their ranks in the job.
    pub has_global_ranks: bool,
    /// Those that have this group, each with its remote group if it is an intercommunicator.
    pub communicators: Vec<(u32, Option<u32>)>,
}

#[derive(Debug, Default)]
pub struct Definitions {
    pub tracer: Tracer,
    pub ticks_per_second: u64,
    /// The locations of each rank. The first is the one that stands for it in communicators.
    pub threads: Vec<Vec<u64>>,
    pub regions: FxHashMap<u32, Option<Function>>,
    /// The region of each calling context.
    pub contexts: FxHashMap<u32, u32>,
    pub groups: FxHashMap<u32, Group>,
    /// For each rank, its groups and its place in them.
    pub memberships: Vec<Vec<(u32, u32)>>,
    /// The first communicator of all ranks in their order.
    pub world: Option<u32>,
    /// The communicators that each rank has for itself.
    pub selves: Vec<u32>,
    /// The communicator of each window.
    pub windows: FxHashMap<u32, u32>,
    /// By communicator: the size of each dimension of its Cartesian topology, and whether that wraps around.
    pub grids: FxHashMap<u32, Vec<(usize, bool)>>,
}

impl Definitions {
    pub fn read(reader: Reader, anchor: &Anchor) -> Result<Definitions, Cause> {
        let mut all = Definitions::default();
        let (mut strings, mut regions, mut communicators) = (FxHashMap::default(), Vec::new(), Vec::new());
        let (mut process_of, mut threads_of) = (FxHashMap::default(), FxHashMap::<u32, Vec<u64>>::default());
        let (mut firsts, mut selves, mut topologies) = (Vec::new(), Vec::new(), Vec::new());
        let mut dimensions = FxHashMap::default();
        for definition in reader.definitions()? {
            match definition {
                Definition::Clock { ticks_per_second } => all.ticks_per_second = ticks_per_second,
                Definition::String { id, text } => drop(strings.insert(id, text)),
                Definition::Region { id, name } => regions.push((id, name)),
                Definition::CallingContext { id, region } => drop(all.contexts.insert(id, region)),
                Definition::Communicator { id, groups } => communicators.push((id, groups)),
                Definition::Window { id, communicator } => drop(all.windows.insert(id, communicator)),
                Definition::Dimension { id, size, is_periodic } => {
                    _ = dimensions.insert(id, (size as usize, is_periodic))
                }
                Definition::Topology { communicator, dimensions } => topologies.push((communicator, dimensions)),
                Definition::Location { id, kind, process } => {
                    if process_of.insert(id, process).is_none() && kind == CPU_THREAD {
                        threads_of.entry(process).or_default().push(id);
                    }
                }
                Definition::Group { kind: COMM_LOCATIONS, paradigm: MPI, members, .. } => firsts = members,
                Definition::Group { id, kind: COMM_SELF, paradigm: MPI, .. } => selves.push(id),
                Definition::Group { id, kind: COMM_GROUP, paradigm: MPI, flags, members } => {
                    let members = members.into_iter().map(|rank| rank.min(MAX_RANKS.into()) as u32).collect();
                    let has_global_ranks = flags & GLOBAL_MEMBERS != 0;
                    all.groups.insert(id, Group { members, has_global_ranks, ..Group::default() });
                }
                Definition::Group { .. } => {}
            }
        }
        require(!firsts.is_empty(), "the trace lacks the list of MPI's ranks, so it is not of an MPI program")?;
        require(firsts.len() <= MAX_RANKS as usize, format_args!("a trace has at most {MAX_RANKS} ranks"))?;
        require(all.ticks_per_second > 0, "the trace lacks the rate of its clock")?;
        let mut taken = FxHashSet::default();
        for (rank, &first) in firsts.iter().enumerate() {
            let is_sound = process_of.contains_key(&first) && taken.insert(first);
            require(is_sound, format_args!("the location of rank {rank} is not defined, or is another's too"))?;
        }
        for first in firsts {
            let others = threads_of.remove(&process_of[&first]).unwrap_or_default();
            all.threads.push([first].into_iter().chain(others.into_iter().filter(|it| !taken.contains(it))).collect());
        }
        for (id, name) in regions {
            all.regions.insert(id, strings.get(&name).and_then(|name| Function::named(name)));
        }
        for (communicator, ids) in topologies {
            all.grids.insert(communicator, ids.iter().filter_map(|id| dimensions.get(id).copied()).collect());
        }
        if anchor.is_of_score_p {
            all.tracer = Tracer::ScoreP;
        } else if strings.values().any(|text| text.starts_with("EZTrace")) {
            all.tracer = Tracer::EzTrace;
        }
        all.connect(communicators, &selves).map(|()| all)
    }

    /// Communicators of other paradigms than MPI have none of its groups, and are left out.
    fn connect(&mut self, mut communicators: Vec<(u32, (u32, Option<u32>))>, selves: &[u32]) -> Result<(), Cause> {
        let ranks = self.threads.len();
        self.memberships = vec![Vec::new(); ranks];
        for (&id, group) in &mut self.groups {
            for (place, &rank) in (0..).zip(&group.members) {
                let stray = || cause!("group {id} has a member beyond the last rank, {}", ranks - 1);
                self.memberships.get_mut(rank as usize).ok_or_else(stray)?.push((id, place));
            }
            group.text = runs(&group.members);
        }
        let everybody = format!("0-{}", ranks - 1);
        communicators.sort_unstable();
        communicators.dedup_by_key(|(id, _)| *id);
        for (id, (one, other)) in communicators {
            if selves.contains(&one) {
                self.selves.push(id);
            } else if [Some(one), other].iter().flatten().all(|group| self.groups.contains_key(group)) {
                if other.is_none() && self.groups[&one].text == everybody {
                    self.world.get_or_insert(id);
                }
                for (local, remote) in [(one, other)].into_iter().chain(other.map(|other| (other, Some(one)))) {
                    self.groups.get_mut(&local).expect("it is defined").communicators.push((id, remote));
                }
            }
        }
        Ok(())
    }
}
