//! What a run may use, and what time it is, unless the caller says.

use std::path::Path;
use std::sync::OnceLock;
use std::time::{SystemTime, UNIX_EPOCH};

use planrun_abi::{Error, Result};

/// The share of memory that state may take. Readers, writers and the rest of the machine need the remainder.
const MEMORY_PERCENT: u64 = 75;

pub fn threads() -> usize {
    static THREADS: OnceLock<usize> = OnceLock::new();
    *THREADS.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

/// Most of what the machine, or this process's cgroup, allows.
pub fn memory_limit() -> usize {
    static LIMIT: OnceLock<usize> = OnceLock::new();
    *LIMIT.get_or_init(|| {
        // SAFETY: `sysconf` only reads.
        let machine = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) } as u64;
        let membership = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        (cgroup_limit(&membership, Path::new("/sys/fs/cgroup")).map_or(machine, |limit| limit.min(machine)) / 100
            * MEMORY_PERCENT) as usize
    })
}

/// The microseconds that `now()` gives: `SOURCE_DATE_EPOCH` if it is set, else the clock.
pub fn now() -> Result<i64> {
    let Some(epoch) = std::env::var_os("SOURCE_DATE_EPOCH").filter(|epoch| !epoch.is_empty()) else {
        return Ok(SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_micros() as i64));
    };
    let micros = epoch.to_str().and_then(|seconds| seconds.parse::<i64>().ok()?.checked_mul(1_000_000));
    micros.ok_or_else(|| Error::usage(format!("SOURCE_DATE_EPOCH is `{}`, not a number of seconds", epoch.display())))
}

/// The least memory limit of the cgroups that `/proc/self/cgroup` lists, and of those above them.
fn cgroup_limit(membership: &str, root: &Path) -> Option<u64> {
    let limits = membership.lines().filter_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let (root, file) = match controllers {
            "" => (root.to_owned(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => (root.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let read = |group: &Path| std::fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(path.trim_start_matches('/')).ancestors().filter_map(read).min()
    });
    limits.min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_limit_above_a_cgroup_counts() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(root.path().join("jobs/nightly")).unwrap();
        std::fs::write(root.path().join("jobs/memory.max"), "1048576\n").unwrap();
        std::fs::write(root.path().join("jobs/nightly/memory.max"), "max\n").unwrap();
        assert_eq!(cgroup_limit("0::/jobs/nightly\n", root.path()), Some(1 << 20));
        assert_eq!(cgroup_limit("0::/\n", root.path()), None);
    }
}
