//! Bulk operations for any processor, with one atomic access for each element.

use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

/// Evaluates `$body` with `$atomic` as the widest atomic type whose size divides `$alignment`.
macro_rules! with_widest_atomic {
    ($alignment:expr, $atomic:ident => $body:expr) => {
        with_widest_atomic!($alignment, $atomic => $body; 0 AtomicU8, 1 AtomicU16, 2 AtomicU32, _ AtomicU64)
    };
    ($alignment:expr, $atomic:ident => $body:expr; $($shift:tt $type:ty),*) => {
        match $alignment.trailing_zeros() {
            $($shift => {
                type $atomic = $type;
                $body
            })*
        }
    };
}

/// # Safety
/// `source` is valid for reads and `target` for writes of `size` bytes.
pub unsafe fn copy(source: *const u8, target: *mut u8, size: usize) {
    with_widest_atomic!(source.addr() | target.addr() | size, Atomic => {
        let (source, target, indices) = (source.cast::<Atomic>(), target.cast::<Atomic>(), 0..size / size_of::<Atomic>());
        // SAFETY: `index` is inside both ranges, whose addresses are aligned for `Atomic`.
        let copy_element = |index| unsafe { (*target.add(index)).store((*source.add(index)).load(Relaxed), Relaxed) };
        if target.addr() <= source.addr() { indices.for_each(copy_element) } else { indices.rev().for_each(copy_element) }
    })
}

/// # Safety
/// `target` is valid for writes of `size` bytes. The period of `pattern` divides `target` and `size`.
pub unsafe fn fill(target: *mut u8, size: usize, pattern: u64) {
    with_widest_atomic!(target.addr() | size, Atomic => for index in 0..size / size_of::<Atomic>() {
        // SAFETY: `index` is inside the range, whose address is aligned for `Atomic`.
        unsafe { (*target.cast::<Atomic>().add(index)).store(pattern as _, Relaxed) };
    })
}
