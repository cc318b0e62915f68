//! A memory fence in all running threads at once.

use std::sync::Once;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

/// Set once [`fence_all_threads`] works. The kernel keeps that state for the whole process.
static CAN_FENCE_ALL: AtomicBool = AtomicBool::new(false);

fn membarrier(command: libc::c_int) -> bool {
    // SAFETY: the call touches no memory.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
}

/// Asks the kernel for [`fence_all_threads`]. That takes it milliseconds, so a thread of its own waits for the answer.
pub(crate) fn request_fencing() {
    static REQUEST: Once = Once::new();
    REQUEST.call_once(|| {
        let _ = std::thread::Builder::new().spawn(|| {
            let works = membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)
                && membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED);
            CAN_FENCE_ALL.store(works, SeqCst);
        });
    });
}

#[inline(always)]
pub(crate) fn can_fence_all_threads() -> bool {
    CAN_FENCE_ALL.load(SeqCst)
}

/// Has every running thread execute a full fence, if any may be relying on that.
pub(crate) fn fence_all_threads() {
    // Once it has worked, it fails only while the kernel is short of memory.
    while can_fence_all_threads() && !membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED) {
        std::thread::yield_now();
    }
}
