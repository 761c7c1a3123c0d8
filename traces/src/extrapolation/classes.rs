//! Checks that ranks of one class can stand in for one another, and that any two classes fit side by side.

use std::collections::BTreeMap;

use super::collectives::{Collectives, is_even};
use super::grid::{Grid, Offset, Side};
use super::peers::{ABSOLUTE, Peers};
use super::recorded::{Place, Recorded};
use crate::{Error, ONLY_LOOKS, Op, Request};

/// What must be the same on all ranks of a class: an operation that communicates, without its size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Post {
    Send { to: Offset, tag: u32 },
    Recv { from: Offset, tag: u32 },
    Wildcard { tag: Option<u32> },
    Access { of: Offset },
    Collective,
}

/// The posts of a rank, each with its cursor.
struct Posts {
    rank: u32,
    posts: Vec<(Post, u64)>,
}

/// The first rank of each class.
pub struct Classes(BTreeMap<u32, Posts>);

/// All that the classes are found from.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub recorded: &'a Recorded,
    pub peers: &'a Peers,
    pub collectives: &'a Collectives,
}

impl Classes {
    /// Also sets the periods of the `grid`, if its even and odd ranks differ.
    pub fn find(run: Run, grid: &mut Grid) -> Result<Classes, Error> {
        check_volumes(run, grid)?;
        let misfit = match Classes::of(run, grid) {
            Err(misfit) if !run.is_all_to_all(grid) => misfit,
            result => return result,
        };
        let can_alternate = |side: &&mut Side| side.reach > 0 && side.length > 2 && side.interior() >= 2;
        grid.sides.iter_mut().filter(can_alternate).for_each(|side| side.period = 2);
        let mut classes = Classes::of(run, grid).map_err(|_| misfit)?;
        for at in 0..grid.sides.len() {
            let mut simpler = grid.clone();
            simpler.sides[at].period = 1;
            if let Ok(fewer) = Classes::of(run, &simpler) {
                (classes, *grid) = (fewer, simpler);
            }
        }
        Ok(classes)
    }

    fn of(run: Run, grid: &Grid) -> Result<Classes, Error> {
        let (mut classes, recorded) = (BTreeMap::<u32, Posts>::new(), run.recorded);
        for rank in 0..grid.ranks() {
            let own = Posts::of(run, grid, rank)?;
            let Some(usual) = classes.get(&grid.class(rank)) else {
                classes.insert(grid.class(rank), own);
                continue;
            };
            if let Some(at) = (0..=own.posts.len()).find(|&at| own.post(at) != usual.post(at)) {
                let (theirs, class) = (recorded.cite(usual.place(recorded, at)), grid.class_name(rank));
                let why = format_args!(
                    "where {theirs}; in a grid of {} both are of one class ({class}), and must make the same calls \
                     with the same tags",
                    grid.lengths()
                );
                return Err(recorded.misfit(own.place(recorded, at), why));
            }
        }
        Ok(Classes(classes))
    }

    /// Checks that on the `target` grid each rank receives what its neighbours send.
    pub fn check_matching(&self, recorded: &Recorded, target: &Grid) -> Result<(), Error> {
        // A grid with a short interior has the same classes next to one another.
        let shortened = |side: &Side| side.length.min(4 * side.reach + 4 + side.length % 2);
        let grid = target.with_lengths(&Vec::from_iter(target.sides.iter().map(shortened)));
        let tallies = BTreeMap::from_iter(self.0.iter().map(|(&class, posts)| (class, posts.tally())));
        // For each receiver, offset of the sender and tag: the messages less the receives, and the last of either.
        let mut balances = BTreeMap::<(u32, Option<(Offset, u32)>), (i64, Place)>::new();
        for rank in 0..grid.ranks() {
            for (&post, &(count, last)) in &tallies[&grid.class(rank)] {
                let beyond = || recorded.misfit(last, "which would lie outside a larger grid");
                let (key, count) = match post {
                    Post::Send { to, tag } => {
                        ((grid.neighbour(rank, to).ok_or_else(beyond)?, Some((to.opposite(), tag))), count)
                    }
                    Post::Recv { from, tag } => ((rank, Some((from, tag))), -count),
                    Post::Wildcard { .. } => ((rank, None), -count),
                    Post::Access { .. } | Post::Collective => continue,
                };
                let balance = balances.entry(key).or_insert((0, last));
                *balance = (balance.0 + count, if balance.0.abs() > count.abs() { balance.1 } else { last });
            }
        }
        // A receiver's wildcards come first in the map. They take what its other receives leave.
        let (mut wildcards, mut unmatched) = (BTreeMap::new(), Vec::new());
        for ((receiver, channel), (surplus, place)) in balances {
            match wildcards.get_mut(&receiver) {
                _ if channel.is_none() => _ = wildcards.insert(receiver, (surplus, place)),
                Some((open, _)) if surplus > 0 => *open += surplus,
                _ => unmatched.extend((surplus != 0).then_some(place)),
            }
        }
        unmatched.extend(wildcards.into_values().filter(|&(open, _)| open != 0).map(|(_, place)| place));
        let why =
            format!("but in a grid of {} some ranks of its class would find no partner for that", target.lengths());
        unmatched.into_iter().min().map_or(Ok(()), |place| Err(recorded.misfit(place, why)))
    }
}

impl Run<'_> {
    /// A stencil on a periodic grid of sides 3 has the same peers as an exchange of all with all. Only the order tells.
    fn is_all_to_all(&self, grid: &Grid) -> bool {
        self.peers.contacts.pairs.keys().filter(|(from, to)| from != to).count() as u64
            == u64::from(grid.ranks()) * u64::from(grid.ranks() - 1)
            && grid.ranks() > 3
    }
}

impl Posts {
    /// Many programs go through their neighbours by rank, or as their messages arrive. So the posts between two waits
    /// are sorted by peer, and so are consecutive blocking posts of one kind.
    fn of(run: Run, grid: &Grid, rank: u32) -> Result<Posts, Error> {
        let (mut posts, mut stretch, mut last_kind) = (Vec::new(), 0u64, None);
        let keeps_order = run.is_all_to_all(grid);
        run.peers.translate((run.recorded, grid), rank, |op, cursor| {
            let (post, request) = match op {
                Op::Send { to: to @ ..ABSOLUTE, tag, request, .. } => (Post::Send { to: Offset(to), tag }, request),
                Op::Remote(remote, request) => (Post::Access { of: Offset(remote.target) }, request),
                Op::Recv { capacity: ONLY_LOOKS, .. } => return,
                Op::Recv { pattern, request, .. } => match pattern.from.zip(pattern.tag) {
                    Some((ABSOLUTE.., _)) => return,
                    Some((from, tag)) if !run.recorded.has_wildcards || !run.recorded.is_wild(pattern) => {
                        (Post::Recv { from: Offset(from), tag }, request)
                    }
                    _ => (Post::Wildcard { tag: pattern.tag }, request),
                },
                Op::Collective(call, request) if run.collectives.family_of(&call, request).is_some() => {
                    (Post::Collective, Request::Blocking)
                }
                Op::Wait(_) | Op::WaitAll | Op::WaitAny => return last_kind = last_kind.filter(Option::is_some),
                _ => return,
            };
            let kind = Some((request == Request::Blocking).then(|| std::mem::discriminant(&post)));
            stretch += u64::from(std::mem::replace(&mut last_kind, kind) != kind);
            let is_ordered = keeps_order && matches!(post, Post::Send { .. });
            posts.push((stretch, (!is_ordered).then_some(post), (post, cursor)));
        })?;
        posts.sort_by_key(|&(stretch, order, _)| (stretch, order));
        Ok(Posts { rank, posts: posts.into_iter().map(|(.., post)| post).collect() })
    }

    fn post(&self, at: usize) -> Option<Post> {
        self.posts.get(at).map(|&(post, _)| post)
    }

    fn place(&self, recorded: &Recorded, at: usize) -> Place {
        self.posts.get(at).map_or(recorded.end_of(self.rank), |&(_, cursor)| Place { rank: self.rank, cursor })
    }

    /// How often each post occurs, and where it does last.
    fn tally(&self) -> BTreeMap<Post, (i64, Place)> {
        let mut tally = BTreeMap::new();
        for &(post, cursor) in &self.posts {
            let place = Place { rank: self.rank, cursor };
            let (count, last) = tally.entry(post).or_insert((0, place));
            (*count, *last) = (*count + 1, place);
        }
        tally
    }
}

/// Refuses a run in which the bytes for a neighbour depend much on where a rank is, as under mesh refinement. Such a run
/// does not tell how a larger one would be loaded.
fn check_volumes(Run { recorded, peers, .. }: Run, grid: &Grid) -> Result<(), Error> {
    let mut by_offset = BTreeMap::<_, Vec<_>>::new();
    for (&(from, to), contact) in &peers.contacts.pairs {
        by_offset.entry(grid.offset(from, to)).or_default().push((contact.bytes, contact.first));
    }
    let uneven = by_offset.into_values().filter_map(|mut volumes| {
        let middle = volumes.len() / 2;
        let median = volumes.select_nth_unstable(middle).1.0;
        volumes.into_iter().filter(|it| !is_even(it.0 as f64, median as f64)).map(|it| (it.1, it.0, median)).min()
    });
    uneven.min().map_or(Ok(()), |(first, bytes, median)| {
        let why = format_args!(
            "{bytes} B in the whole run, where the median for that neighbour in a grid of {} is {median} B; the load \
             is too uneven",
            grid.lengths()
        );
        Err(recorded.misfit(first, why))
    })
}
