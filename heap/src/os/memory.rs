//! Virtual memory: address space that is reserved first, and committed as it is needed.

use std::ffi::c_int;
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};
use std::{io, ptr, slice};

/// Memory is sized and given back in multiples of this, which every page size divides.
pub(crate) const GRANULE: usize = 64 << 10;
pub(crate) const HUGE_PAGE: usize = 2 << 20;

/// Zeroed address space, aligned for huge pages.
///
/// Only its committed parts are writable, and only they count against `RLIMIT_DATA` and the kernel's commit limit.
/// A committed page takes memory when it is first touched. Ranges are byte offsets from [`base`](Self::base), and are
/// widened to multiples of [`GRANULE`](Self::GRANULE).
#[derive(Debug)]
pub struct Reservation {
    /// The mapping, which is [`HUGE_PAGE`] bytes longer than `size` to allow for alignment.
    mapping: *mut u8,
    base: *mut u8,
    size: usize,
}

// SAFETY: it owns the mapping, and gives out only raw pointers into it.
unsafe impl Send for Reservation {}
// SAFETY: as for `Send`.
unsafe impl Sync for Reservation {}

impl Reservation {
    /// The unit in which memory is committed: 64 KB.
    pub const GRANULE: usize = GRANULE;

    /// Reserves `size` bytes that cannot be accessed until they are committed.
    ///
    /// # Errors
    /// If the process has too little address space.
    pub fn new(size: usize) -> io::Result<Reservation> {
        Reservation::map(size, libc::PROT_NONE)
    }

    /// Reserves `size` bytes that read as zero before they are committed, for a table that is indexed with no check.
    ///
    /// # Errors
    /// If the process has too little address space.
    pub fn new_readable(size: usize) -> io::Result<Reservation> {
        Reservation::map(size, libc::PROT_READ)
    }

    fn map(size: usize, protection: c_int) -> io::Result<Reservation> {
        let size = size.min(isize::MAX as usize).next_multiple_of(GRANULE);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: without `MAP_FIXED` it replaces nothing.
        let mapping = unsafe { libc::mmap(ptr::null_mut(), size + HUGE_PAGE, protection, flags, -1, 0) };
        if mapping == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let mapping = mapping.cast::<u8>();
        let reservation = Reservation { mapping, base: mapping.map_addr(|it| it.next_multiple_of(HUGE_PAGE)), size };
        // Where huge pages are the default, each first touch would cost 2 MB. A kernel without them refuses.
        // SAFETY: this advice changes no byte.
        let _ = unsafe { reservation.advise(0..size, libc::MADV_NOHUGEPAGE) };
        Ok(reservation)
    }

    /// The address of offset 0.
    #[inline(always)]
    pub fn base(&self) -> *mut u8 {
        self.base
    }

    /// Makes `range` readable and writable. Parts that are committed already keep their contents.
    ///
    /// # Errors
    /// If that would exceed a limit of the process or of the system.
    ///
    /// # Panics
    /// If `range` is outside the reservation.
    pub fn commit(&self, range: Range<usize>) -> io::Result<()> {
        // SAFETY: it only adds access.
        unsafe { self.protect(range, libc::PROT_READ | libc::PROT_WRITE) }
    }

    /// # Safety
    /// Nothing accesses `range` in a way that `protection` forbids.
    pub(crate) unsafe fn protect(&self, range: Range<usize>, protection: c_int) -> io::Result<()> {
        let (start, length) = self.locate(range);
        // SAFETY: the pages are this reservation's, and the caller answers for their users.
        check_status(unsafe { libc::mprotect(start, length, protection) })
    }

    pub(crate) fn prefer_huge_pages(&self, range: Range<usize>) {
        // SAFETY: this advice changes no byte. Small pages work too, if it is refused.
        let _ = unsafe { self.advise(range, libc::MADV_HUGEPAGE) };
    }

    /// Zeroes `range` by giving its pages back.
    ///
    /// # Safety
    /// `range` is committed and starts and ends on granules, and nothing else uses it meanwhile.
    pub(crate) unsafe fn release(&self, range: Range<usize>) {
        // SAFETY: the caller owns the range. Locked pages cannot be dropped, and are cleared instead.
        unsafe {
            if self.advise(range.clone(), libc::MADV_DONTNEED).is_err() {
                self.base.add(range.start).write_bytes(0, range.len());
            }
        }
    }

    /// # Safety
    /// If `advice` discards pages, nothing else uses `range`.
    unsafe fn advise(&self, range: Range<usize>, advice: c_int) -> io::Result<()> {
        let (start, length) = self.locate(range);
        // SAFETY: the pages are this reservation's, and the caller answers for their contents.
        check_status(unsafe { libc::madvise(start, length, advice) })
    }

    /// The address and length of the granules that `range` overlaps.
    fn locate(&self, range: Range<usize>) -> (*mut libc::c_void, usize) {
        assert!(range.start <= range.end && range.end <= self.size, "{range:?} is outside 0..{}", self.size);
        let start = range.start / GRANULE * GRANULE;
        (self.base.wrapping_add(start).cast(), range.end.next_multiple_of(GRANULE) - start)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: the mapping is this reservation's own.
        unsafe { libc::munmap(self.mapping.cast(), self.size + HUGE_PAGE) };
    }
}

fn check_status(status: c_int) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// # Safety
/// All-zero bytes are a value of the type, which needs no drop.
pub(crate) unsafe trait Zeroable {}
// SAFETY: these are integers.
unsafe impl Zeroable for AtomicU8 {}
// SAFETY: as above.
unsafe impl Zeroable for AtomicU32 {}
// SAFETY: as above.
unsafe impl Zeroable for AtomicU64 {}

/// A zeroed slice that takes memory only where it is written. Clones share it.
pub(crate) struct Table<T> {
    /// A copy of the reservation's base, which saves a load on each access.
    base: *mut u8,
    len: usize,
    reservation: Arc<Reservation>,
    entries: PhantomData<T>,
}

// SAFETY: it is a shared slice of `T`.
unsafe impl<T: Sync> Send for Table<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Table<T> {}

impl<T: Zeroable> Table<T> {
    /// Makes a table whose `len` entries are all writable.
    pub fn new(len: usize) -> io::Result<Table<T>> {
        let table = Table::reserve(len)?;
        table.commit(0..len).map(|()| table)
    }

    /// Makes a table whose entries can be read at once, and written once they are [committed](Self::commit).
    pub fn reserve(len: usize) -> io::Result<Table<T>> {
        let reservation = Arc::new(Reservation::new_readable(len * size_of::<T>())?);
        Ok(Table { base: reservation.base(), len, reservation, entries: PhantomData })
    }

    pub fn commit(&self, entries: Range<usize>) -> io::Result<()> {
        self.reservation.commit(entries.start * size_of::<T>()..entries.end * size_of::<T>())
    }

    pub fn prefer_huge_pages(&self, entries: Range<usize>) {
        self.reservation.prefer_huge_pages(entries.start * size_of::<T>()..entries.end * size_of::<T>());
    }

    /// Zeroes the whole table by giving its pages back. Returns false if it cannot, because they are locked.
    ///
    /// # Safety
    /// Nothing else uses the table meanwhile.
    pub unsafe fn try_release(&self) -> bool {
        // SAFETY: the caller owns the table.
        unsafe { self.reservation.advise(0..self.len * size_of::<T>(), libc::MADV_DONTNEED) }.is_ok()
    }
}

impl<T> Clone for Table<T> {
    fn clone(&self) -> Self {
        Table { reservation: Arc::clone(&self.reservation), ..*self }
    }
}

impl<T: Zeroable> Deref for Table<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the reservation is aligned and readable, holds `len` entries, and started as zeroes, which are valid.
        unsafe { slice::from_raw_parts(self.base.cast(), self.len) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The permissions of the mapping that holds `address`, such as `rw-p`.
    fn get_permissions(address: *mut u8) -> String {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let parse = |text| usize::from_str_radix(text, 16).unwrap();
        let mut mappings = maps.lines().map(|line| line.split([' ', '-']).collect::<Vec<_>>()).zip(maps.lines());
        let (_, line) = mappings.find(|(it, _)| (parse(it[0])..parse(it[1])).contains(&address.addr())).unwrap();
        line.split(' ').nth(1).unwrap().into()
    }

    #[test]
    fn only_committed_granules_are_writable() {
        for (reservation, expected) in
            [(Reservation::new(4 * GRANULE), "---p"), (Reservation::new_readable(4 * GRANULE), "r--p")]
        {
            let reservation = reservation.unwrap();
            reservation.commit(GRANULE + 1..2 * GRANULE + 1).unwrap();
            let actual = [0, 1, 2, 3].map(|index| get_permissions(reservation.base().wrapping_add(index * GRANULE)));
            assert_eq!(actual, [expected, "rw-p", "rw-p", expected]);
        }
    }
}
