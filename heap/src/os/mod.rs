//! All that is particular to Linux or to the processor. A VM can share its virtual memory and its resource limits.

mod cgroup;
mod membarrier;
mod memory;
mod resources;

use std::time::Duration;

pub(crate) use membarrier::{can_fence_all_threads, fence_all_threads, request_fencing};
pub use memory::Reservation;
pub(crate) use memory::{GRANULE, HUGE_PAGE, Table, Zeroable};
pub use resources::{count_processors, get_available_memory, is_in_container};

/// The processor time that this thread has used.
pub(crate) fn thread_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    let _ = address;
}

/// Runs `work`, which should be inlined, with one-instruction bit counts where the processor has them.
#[inline(always)]
pub(crate) fn with_bit_instructions<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "popcnt,bmi1,bmi2")]
        fn modern<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        if is_x86_feature_detected!("popcnt") && is_x86_feature_detected!("bmi1") && is_x86_feature_detected!("bmi2") {
            // SAFETY: the processor has those features, by the check above.
            return unsafe { modern(work) };
        }
    }
    work()
}
