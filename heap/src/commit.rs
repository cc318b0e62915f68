//! Commits the heap's address space, and its side tables, as the spaces grow.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use parking_lot::Mutex;

use crate::os::{GRANULE, HUGE_PAGE, Reservation, Table};

/// The bytes of the heap that one entry of a side table covers.
pub(crate) const BYTES_PER_ENTRY: usize = 256;
/// The bytes past a space's end that stay readable: the collector copies small objects in blocks of a fixed size.
const OVERRUN: usize = GRANULE;
/// The heap grows only if this much more could be committed too. A process whose `malloc` fails cannot go on, while
/// one whose heap is full can.
const HEADROOM: usize = 32 << 20;

/// The address space of a heap and of its side tables.
pub(crate) struct Backing {
    pub reservation: Reservation,
    /// Covers the old generation.
    pub cards: Table<AtomicU64>,
    /// Covers all spaces.
    pub live_blocks: Table<AtomicU64>,
    /// A range above the spaces that is committed only while they grow. Its lock serialises growth.
    headroom: Mutex<Range<usize>>,
}

impl Backing {
    /// The spaces fill `spaces`, and the young ones start at `young_start`. All are multiples of [`HUGE_PAGE`].
    pub fn new(spaces: Range<usize>, young_start: usize) -> io::Result<Backing> {
        let headroom = spaces.end + OVERRUN..spaces.end + OVERRUN + HEADROOM;
        let reservation = Reservation::new(headroom.end)?;
        // Null reads as an object of zeros.
        for range in [0..spaces.start, spaces.end..headroom.start] {
            // SAFETY: nothing uses the reservation yet.
            unsafe { reservation.protect(range, libc::PROT_READ) }?;
        }
        Ok(Backing {
            reservation,
            cards: Table::reserve(young_start / BYTES_PER_ENTRY)?,
            live_blocks: Table::reserve(spaces.end / BYTES_PER_ENTRY)?,
            headroom: Mutex::new(headroom),
        })
    }

    fn commit(&self, range: Range<usize>) -> io::Result<()> {
        let entries = range.start / BYTES_PER_ENTRY..range.end / BYTES_PER_ENTRY;
        // The heap goes first, since a request that is far too large then commits nothing.
        self.reservation.commit(range)?;
        if entries.end <= self.cards.len() {
            self.cards.commit(entries.clone())?;
        }
        self.live_blocks.commit(entries)
    }

    /// # Safety
    /// Nothing accesses `range` until it is committed again.
    unsafe fn uncommit(&self, range: Range<usize>) {
        // SAFETY: passed on to the caller. If it fails the range stays committed, which does no harm.
        let _ = unsafe { self.reservation.protect(range, libc::PROT_NONE) };
    }
}

/// The part of a [`Backing`] that belongs to one space. A prefix of it is committed.
pub(crate) struct Extent {
    backing: Arc<Backing>,
    /// Both ends are multiples of [`HUGE_PAGE`], as is `committed_end`.
    range: Range<usize>,
    committed_end: AtomicUsize,
    /// The lowest `committed_end` that the system has refused since the last collection of this space.
    refused_end: AtomicUsize,
}

impl Extent {
    /// Commits `range` up to `initial_end`.
    pub fn new(backing: &Arc<Backing>, range: Range<usize>, initial_end: usize) -> io::Result<Extent> {
        let (committed_end, refused_end) = (AtomicUsize::new(0), AtomicUsize::new(usize::MAX));
        let extent = Extent { backing: Arc::clone(backing), range, committed_end, refused_end };
        let end = extent.round_up(initial_end);
        backing.commit(extent.range.start..end)?;
        extent.committed_end.store(end, Relaxed);
        Ok(extent)
    }

    /// The `committed_end` that lets objects reach `end`.
    fn round_up(&self, end: usize) -> usize {
        (end + OVERRUN).next_multiple_of(HUGE_PAGE).min(self.range.end)
    }

    /// The offset that objects may reach now. What follows the whole range is always readable.
    #[inline]
    fn get_usable_end(&self) -> usize {
        let end = self.committed_end.load(Acquire);
        if end == self.range.end { end } else { end - OVERRUN }
    }

    /// Tries to let objects reach `end`. Returns `end`, or the lower offset that they may reach if the system refuses.
    #[inline]
    pub fn commit(&self, end: usize) -> usize {
        if end > self.get_usable_end() {
            self.grow(self.round_up(end));
        }
        end.min(self.get_usable_end())
    }

    #[cold]
    fn grow(&self, needed_end: usize) {
        let headroom = self.backing.headroom.lock();
        let start = self.committed_end.load(Relaxed);
        if needed_end <= start || needed_end >= self.refused_end.load(Relaxed) {
            return;
        }
        // Growth by a fraction keeps the number of system calls logarithmic.
        let preferred_end = self.round_up(start + (start - self.range.start) / 8).max(needed_end);
        // SAFETY: no object lies above `start`. A commit that fails may have succeeded in part.
        let try_commit = |&end: &usize| unsafe {
            self.backing.commit(start..end).inspect_err(|_| self.backing.uncommit(start..end)).is_ok()
        };
        let has_headroom = self.backing.reservation.commit(headroom.clone()).is_ok();
        match has_headroom.then(|| [preferred_end, needed_end].into_iter().find(try_commit)).flatten() {
            Some(end) => self.committed_end.store(end, Release),
            None => self.refused_end.store(needed_end, Relaxed),
        }
        // SAFETY: the headroom is never accessed.
        unsafe { self.backing.uncommit(headroom.clone()) };
    }

    /// Lets the next [`commit`](Self::commit) ask the system again.
    pub fn forget_refusal(&self) {
        self.refused_end.store(usize::MAX, Relaxed);
    }

    /// Uncommits what objects below `end` do not need.
    ///
    /// # Safety
    /// The world is stopped, and no object lies above `end`.
    pub unsafe fn shrink(&self, end: usize) {
        let end = self.round_up(end);
        let previous_end = self.committed_end.fetch_min(end, Relaxed);
        if previous_end > end {
            // SAFETY: passed on to the caller.
            unsafe { self.backing.uncommit(end..previous_end) };
        }
    }
}
