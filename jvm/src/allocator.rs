//! Fits the C library's allocator to a boot, which makes tens of thousands of small, lasting allocations.

/// A little less than the smallest program allocates.
const BOOT_BYTES: usize = 3 << 20;

/// Left alone, glibc grows a thread's arena one page, and one system call, at a time. Padding touches no memory.
///
/// Under a limit on virtual memory, padding and the 64 MB that each arena reserves would use it up, so it caps the
/// number of arenas instead.
pub fn grow_in_large_steps() {
    let (parameter, value) =
        if crate::limits::is_virtual_memory_limited() { (libc::M_ARENA_MAX, 2) } else { (libc::M_TOP_PAD, 16 << 20) };
    // SAFETY: this only sets a parameter.
    unsafe { libc::mallopt(parameter, value) };
}

/// Has another core take the page faults for the memory that this thread is about to allocate.
pub fn fault_ahead() {
    // A freed block goes back to the top of the arena, where the next allocations come from.
    let block = std::hint::black_box(Vec::<u8>::with_capacity(BOOT_BYTES));
    let next = block.as_ptr().addr().next_multiple_of(4096);
    drop(block);
    // SAFETY: populating changes no byte, whatever has become of the range; at worst it fails.
    let populate = move || unsafe { libc::madvise(next as _, BOOT_BYTES, libc::MADV_POPULATE_WRITE) };
    let _ = std::thread::Builder::new().spawn(populate);
}
