//! The memory that Linux lets this process's group have, and what a process holds.

use std::fs::read_to_string;
use std::path::Path;

/// The least limit in bytes of this process's control group and of those above it. `memory.high` is one too: beyond it
/// a process is not killed, but slowed almost to a halt.
pub fn cgroup_limit() -> Option<u64> {
    limit_under(Path::new("/sys/fs/cgroup"), &read_to_string("/proc/self/cgroup").ok()?)
}

fn limit_under(mount: &Path, memberships: &str) -> Option<u64> {
    let of_line = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (root, files): (_, &[_]) = match controllers {
            "" => (mount.to_owned(), &["memory.max", "memory.high"]),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (mount.join("memory"), &["memory.limit_in_bytes"])
            }
            _ => return None,
        };
        let paths = Path::new(group).ancestors().flat_map(|group| files.iter().map(|file| group.join(file)));
        paths.filter_map(|path| read_to_string(root.join(path)).ok()?.trim().parse::<u64>().ok()).min()
    };
    memberships.lines().filter_map(of_line).min()
}

/// The bytes of the machine's memory and swap.
pub fn installed() -> Option<u64> {
    sum_of(&read_to_string("/proc/meminfo").ok()?, ["MemTotal:", "SwapTotal:"])
}

/// The bytes that a process has in memory and in swap. Its code counts too, as in the figures of `time` and of Slurm.
pub fn held_by(process: u32) -> Option<u64> {
    sum_of(&read_to_string(format!("/proc/{process}/status")).ok()?, ["VmRSS:", "VmSwap:"])
}

/// The most bytes that this process has had in memory, its code included.
pub fn peak() -> Option<u64> {
    sum_of(&read_to_string("/proc/self/status").ok()?, ["VmHWM:"])
}

/// The bytes of this process's address space, and those of its data, which `ulimit -v` and `ulimit -d` limit.
pub fn mapped() -> Option<[u64; 2]> {
    let status = read_to_string("/proc/self/status").ok()?;
    Some([sum_of(&status, ["VmSize:"])?, sum_of(&status, ["VmData:"])?])
}

fn sum_of<const N: usize>(table: &str, keys: [&str; N]) -> Option<u64> {
    let kibibytes =
        |key| table.lines().find_map(|line| line.strip_prefix(key)?.strip_suffix("kB")?.trim().parse::<u64>().ok());
    keys.into_iter().filter_map(kibibytes).reduce(|sum, more| sum + more).map(|sum| sum << 10)
}

#[test]
fn the_least_limit_on_the_way_to_the_root_counts_in_either_version() {
    let mount = tempfile::tempdir().unwrap();
    let files = [
        ("job/memory.max", "4096\n"),
        ("job/memory.high", "max\n"),
        ("job/other/memory.high", "2048\n"),
        ("job/step/memory.max", "max\n"),
        ("memory/a/memory.limit_in_bytes", "99\n"),
    ];
    for (path, text) in files.map(|(name, text)| (mount.path().join(name), text)) {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let limits = ["0::/job/step/task\n", "3:cpu:/job\n2:memory:/a/b\n", "0::/\n", "0::/job/other/task\n"]
        .map(|text| limit_under(mount.path(), text));
    assert_eq!(limits, [Some(4096), Some(99), None, Some(2048)]);
}
