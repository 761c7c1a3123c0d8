//! How far a recording's times can be trusted, by its version and by the comments that the recorder has left.
//!
//! Version 1 has wall time as computing. Its comments show whether ranks shared cores, and name the hosts. Those names
//! only serve to group ranks here, and never reach the outline.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::fields::Header;

/// Followed by the rank's allowed CPUs as a hexadecimal mask, a blank, and its host.
const PLACE: &str = "# cpus and host: ";
/// Followed by the nanoseconds from `MPI_Init` to `MPI_Finalize`.
const ELAPSED: &str = "# nanoseconds: ";
const NO_SCHEDSTAT: &str = "# no schedstat";

/// The caveat of every recording of version 1.
pub(crate) const WALL_TIME: &str = "the recording is of version 1, whose computing is wall time: it includes sleep, \
    I/O and any waiting for a core, which a new recording would keep apart";
const UNSPLIT_SLEEP: &str = "the recording's kernel did not report waits for a core, so those next to a sleep or to \
    I/O count as sleep";

const OVERLAP: &str = "threads of a rank were in MPI at the same time: they are replayed as one sequence, in the recorded \
    order, in which the computing of one thread does not hide the waiting of another";
const SCATTERED_DATA: &str = "some reads or writes were scattered over their file: each is replayed in one piece, without \
    the exchange between ranks or the sieving that would gather it";

/// What the file of one rank shows.
#[derive(Debug, Default)]
pub(super) struct RankTiming {
    /// The sum of all `compute` lines, including those outside regions.
    pub flops: f64,
    /// Whether two threads were in MPI at once.
    pub has_overlap: bool,
    /// Whether a read or a write has gaps.
    pub has_scattered_data: bool,
    place: Option<(String, Cpus)>,
    nanoseconds: Option<u64>,
    lacks_schedstat: bool,
}

impl RankTiming {
    /// Takes note of the comments in some whole lines.
    pub fn read_comments(&mut self, mut text: &[u8]) {
        while let Some(start) = memchr::memchr(b'#', text) {
            let end = memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |length| start + length);
            self.read_comment(String::from_utf8_lossy(&text[start..end]).trim_end());
            text = &text[end..];
        }
    }

    fn read_comment(&mut self, comment: &str) {
        if let Some((mask, host)) = comment.strip_prefix(PLACE).and_then(|place| place.split_once(' ')) {
            self.place = Cpus::of(mask).map(|cpus| (host.to_owned(), cpus));
        } else if let Some(nanoseconds) = comment.strip_prefix(ELAPSED) {
            self.nanoseconds = nanoseconds.parse().ok();
        }
        self.lacks_schedstat |= comment == NO_SCHEDSTAT;
    }
}

/// The digits of a mask, lowest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Cpus(Vec<u8>);

impl Cpus {
    fn of(mask: &str) -> Option<Cpus> {
        let digits = mask.trim_start_matches('0').chars().rev().map(|digit| Some(digit.to_digit(16)? as u8));
        digits.collect::<Option<Vec<_>>>().filter(|digits| !digits.is_empty()).map(Cpus)
    }

    fn add(&mut self, other: &Cpus) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(digit, more)| *digit |= more);
    }

    fn count(&self) -> u32 {
        self.0.iter().map(|digit| digit.count_ones()).sum()
    }
}

/// The ranks of one host.
#[derive(Default, Serialize, Deserialize)]
struct Host {
    ranks: u32,
    /// The CPUs that any of the ranks may use.
    cpus: Cpus,
    /// A whole number, so that the sum is the same however processes share the files.
    flops: u128,
    /// The elapsed time of the slowest rank that has finished.
    nanoseconds: Option<u64>,
}

/// What the files of many ranks show.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Timing {
    hosts: BTreeMap<String, Host>,
    lacks_schedstat: bool,
    has_overlap: bool,
    has_scattered_data: bool,
}

impl Timing {
    pub fn of(rank: &RankTiming) -> Timing {
        let RankTiming { flops, ref place, nanoseconds, lacks_schedstat, has_overlap, has_scattered_data } = *rank;
        let host = |cpus| Host { ranks: 1, cpus, flops: (flops as u64).into(), nanoseconds };
        let hosts = place.iter().cloned().map(|(name, cpus)| (name, host(cpus))).collect();
        Timing { hosts, lacks_schedstat, has_overlap, has_scattered_data }
    }

    pub fn append(&mut self, other: Timing) {
        for (name, more) in other.hosts {
            let host = self.hosts.entry(name).or_default();
            host.ranks += more.ranks;
            host.cpus.add(&more.cpus);
            host.flops += more.flops;
            host.nanoseconds = host.nanoseconds.max(more.nanoseconds);
        }
        self.lacks_schedstat |= other.lacks_schedstat;
        self.has_overlap |= other.has_overlap;
        self.has_scattered_data |= other.has_scattered_data;
    }

    /// The hosts on which the computing of a rank may hold that of others.
    fn crowded(&self, header: Header) -> impl Iterator<Item = &Host> {
        self.hosts.values().filter(move |host| header.has_wall_time() && host.ranks > host.cpus.count())
    }

    pub fn caveats(&self, header: Header) -> Vec<String> {
        let crowding =
            self.crowded(header).next().map(|host| format!("{} when it was recorded", host.describe_crowding()));
        let wall_time = header.has_wall_time().then(|| WALL_TIME.to_owned());
        let others = [
            (self.lacks_schedstat, UNSPLIT_SLEEP),
            (self.has_overlap, OVERLAP),
            (self.has_scattered_data, SCATTERED_DATA),
        ];
        let others = others.map(|(holds, caveat)| holds.then(|| caveat.to_owned()));
        [wall_time, crowding].into_iter().chain(others).flatten().collect()
    }

    /// The proof that the times are too long, if a host's ranks claim more computing than its cores had time for.
    pub fn oversubscription(&self, header: Header) -> Option<String> {
        self.crowded(header).find_map(|host| {
            let (claimed, elapsed) = (host.flops as f64 / header.core_speed, host.nanoseconds? as f64 / 1e9);
            let is_impossible = claimed > elapsed * f64::from(host.cpus.count());
            let crowding = is_impossible.then(|| host.describe_crowding())?;
            Some(format!(
                "{crowding} and recorded {claimed:.3} s of computing in {elapsed:.3} s, because version 1 counts \
                 waiting for a core as computing; record the program again"
            ))
        })
    }
}

impl Host {
    fn describe_crowding(&self) -> String {
        let cores = self.cpus.count();
        format!("{} ranks shared {cores} {}", self.ranks, if cores == 1 { "core" } else { "cores" })
    }
}
