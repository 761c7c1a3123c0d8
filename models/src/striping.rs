//! Which servers hold which bytes of a file.

use topologies::{Platform, Storage};
use traces::FileAccess;

/// If one access by every rank to every server would be more requests than this, stripes are widened.
const REQUESTS_OF_A_BURST: u64 = 1 << 17;

/// A file's stripes go round some consecutive servers, and each file starts where the one before it ends.
pub(crate) struct Striping {
    servers: u64,
    metadata_servers: u64,
    size: u64,
    count: u64,
    /// The stripes of a longer access are doubled in size until it has no more than so many.
    pub most_stripes: u64,
}

impl Striping {
    pub fn of(platform: &Platform, ranks: u32) -> Option<Striping> {
        let storage @ Storage { servers, device, stripe_count, .. } = platform.storage?;
        let (metadata_servers, size, count) = storage.layout();
        // Widening leaves more than half as many, which are enough servers to fill the link of a rank that is alone.
        let fastest_link = platform.network.classes().iter().map(|class| class.bandwidth).fold(0.0, f64::max);
        let slowest_device = device.bandwidth.min(device.reading());
        let most =
            (REQUESTS_OF_A_BURST / u64::from(ranks.max(1))).max((2.0 * (fastest_link / slowest_device).ceil()) as u64);
        Some(Striping {
            servers: servers.into(),
            metadata_servers: metadata_servers.into(),
            size,
            count: count.into(),
            most_stripes: if stripe_count.is_none() && most < servers.into() { most.max(1) } else { u64::MAX },
        })
    }

    pub fn metadata_server(&self, file: u64) -> u32 {
        (file % self.metadata_servers) as u32
    }

    pub fn widens(&self, bytes: u64) -> bool {
        bytes.div_ceil(self.size) > self.most_stripes
    }

    /// Each server that holds some bytes of an access, which must have any, and how many.
    pub fn pieces(&self, FileAccess { file, offset, bytes, .. }: FileAccess) -> impl Iterator<Item = (u32, u64)> {
        let widening = bytes.div_ceil(self.size).div_ceil(self.most_stripes).next_power_of_two();
        let [start, length, size, count, servers] =
            [offset, bytes, self.size, self.count, self.servers].map(u128::from);
        let size = size * u128::from(widening);
        let first_server = self.first_server(file, if widening > 1 { length.div_ceil(size) } else { count });
        let (first, last) = (start / size, (start + length - 1) / size);
        (first..=last.min(first + count - 1)).map(move |stripe| {
            let (column, row) = (stripe % count, size * count);
            let below = |end: u128| end / row * size + (end % row).saturating_sub(column * size).min(size);
            (((first_server + column) % servers) as u32, (below(start + length) - below(start)) as u64)
        })
    }

    /// For files that take `width` servers each. Whenever they would start on the same ones again, they move on by one.
    fn first_server(&self, file: u64, width: u128) -> u128 {
        let (servers, file) = (u128::from(self.servers), u128::from(file));
        let (mut divisor, mut rest) = (servers, width);
        while rest > 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        (file * width + file / (servers / divisor)) % servers
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use traces::FileAccessKind;

    use super::*;

    fn write(file: u64, offset: u64, bytes: u64) -> FileAccess {
        FileAccess { kind: FileAccessKind::Write, file, offset, bytes, is_local: false }
    }

    #[test]
    fn the_pieces_of_an_access_are_those_of_its_single_bytes() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (servers, size) = (random.u64(1..8), random.u64(1..6));
            let count = random.u64(1..=servers);
            let striping = Striping { servers, metadata_servers: 1, size, count, most_stripes: u64::MAX };
            let (file, offset, bytes) = (random.u64(..), random.u64(..100), random.u64(1..100));
            let (first, mut expected) = (striping.first_server(file, count.into()) as u64, BTreeMap::new());
            for byte in offset..offset + bytes {
                *expected.entry(((first + byte / size % count) % servers) as u32).or_insert(0) += 1;
            }
            let mut found = Vec::from_iter(striping.pieces(write(file, offset, bytes)));
            found.sort_unstable();
            assert_eq!(found, Vec::from_iter(expected));
        }
    }

    #[test]
    fn widened_stripes_are_few_and_load_the_servers_evenly() {
        let striping = Striping { servers: 60, metadata_servers: 1, size: 1 << 20, count: 60, most_stripes: 6 };
        for (bytes, is_shared) in
            [1 << 30, 1_000_000_000, 700_000_001, 1 << 50].into_iter().flat_map(|it| [(it, false), (it, true)])
        {
            let mut loads = [0u64; 60];
            for rank in 0..6000 {
                let access = if is_shared { write(7, rank * bytes, bytes) } else { write(rank, 0, bytes) };
                assert!((4..=7).contains(&striping.pieces(access).count()));
                striping.pieces(access).for_each(|(server, bytes)| loads[server as usize] += bytes);
            }
            assert_eq!(loads.iter().sum::<u64>(), 6000 * bytes);
            assert!(loads.iter().all(|&load| load <= 101 * bytes), "{bytes} {is_shared}: {loads:?}");
        }
    }
}
