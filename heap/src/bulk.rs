//! Bulk copies and fills of memory that other threads may access at the same time.
//!
//! `memmove` and `memset` may move single bytes, so a racing thread can read half of an element: for a reference, a
//! wild pointer. These functions access each *element* atomically, with relaxed ordering. An element is any power of
//! two, up to 8 bytes, that divides the addresses and `size`.

use crate::arch;

/// Copies `size` bytes from `source` to `target`, which may overlap, without tearing an element.
///
/// # Safety
/// `source` is valid for reads and `target` for writes of `size` bytes. After copying references into an object that
/// may be old, the caller runs [`Heap::remember_range`](crate::Heap::remember_range).
#[inline(always)]
pub unsafe fn copy(source: *const u8, target: *mut u8, size: usize) {
    // SAFETY: both ranges are valid for `size` bytes.
    unsafe { arch::copy(source, target, size) }
}

/// Writes `count` copies of `value` from `target` on, without tearing an element.
///
/// # Safety
/// `target` is aligned, and valid for writes of `count` values.
#[inline(always)]
pub unsafe fn fill<T: Element>(target: *mut T, count: usize, value: T) {
    let repeat_multiplier = u64::MAX / (u64::MAX >> (64 - 8 * size_of::<T>()));
    // SAFETY: the range is valid, and the pattern's period divides both its address and its size.
    unsafe { arch::fill(target.cast(), count * size_of::<T>(), value.into() * repeat_multiplier) }
}

/// An unsigned integer of 1, 2, 4 or 8 bytes.
pub trait Element: Copy + Into<u64> + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! impl_element {
    ($($type:ty)*) => {$(
        impl sealed::Sealed for $type {}
        impl Element for $type {}
    )*};
}

impl_element!(u8 u16 u32 u64);
