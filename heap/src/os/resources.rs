//! How much memory and how many processors the process may use.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::cgroup::Cgroups;

/// A CPU quota can change while the process runs, but is too slow to read on every query.
const QUOTA_CACHE_TIMEOUT: Duration = Duration::from_millis(20);

static CGROUPS: LazyLock<Cgroups> = LazyLock::new(|| Cgroups::find("/proc/self".as_ref()));

/// The machine's memory in bytes, or the process's lowest limit if that is less: `RLIMIT_AS`, and with
/// `container_support` that of its control groups.
pub fn get_available_memory(container_support: bool) -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    let physical = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as u64 * libc::sysconf(libc::_SC_PAGESIZE) as u64 };
    let mut address_space = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: the pointer is to a local.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut address_space) };
    let group_limit = container_support.then(|| CGROUPS.read_memory_limit()).flatten();
    physical.min(address_space.rlim_cur).min(group_limit.unwrap_or(u64::MAX))
}

/// How many processors the calling thread may use now: those in its affinity mask, and with `container_support` no
/// more than the CPU quota of its control groups, rounded up.
pub fn count_processors(container_support: bool) -> usize {
    // A bit for each of the 8,192 processors that Linux supports.
    let mut mask = [0u64; 128];
    // SAFETY: the call writes no more than the size that it is given. If it is refused, `sysconf` only reads.
    let count = unsafe {
        match libc::sched_getaffinity(0, size_of_val(&mask), mask.as_mut_ptr().cast()) {
            0 => mask.iter().map(|word| word.count_ones() as usize).sum(),
            _ => usize::try_from(libc::sysconf(libc::_SC_NPROCESSORS_ONLN)).unwrap_or(1),
        }
    };
    count.min(container_support.then(get_processor_quota).flatten().unwrap_or(usize::MAX)).max(1)
}

/// Whether the process's control groups are mounted read-only or set limits, as a container's are.
pub fn is_in_container() -> bool {
    CGROUPS.is_container()
}

fn get_processor_quota() -> Option<usize> {
    static CACHE: Mutex<Option<(Instant, Option<usize>)>> = Mutex::new(None);
    let mut cache = CACHE.lock();
    cache.take_if(|(read_at, _)| read_at.elapsed() > QUOTA_CACHE_TIMEOUT);
    cache.get_or_insert_with(|| (Instant::now(), CGROUPS.read_processor_quota())).1
}
