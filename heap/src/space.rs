//! The spaces: runs of the heap that are filled from the bottom up.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::commit::{Backing, Extent};
use crate::config::ADDRESSABLE;
use crate::object::{Header, Memory};
use crate::os::{GRANULE, HUGE_PAGE};
use crate::{Config, Layout, Ref, Space, SpaceUsage, Usage};

/// From this size of Eden on, the program is taken to be large enough for huge pages.
const HUGE_EDEN: usize = 6 << 20;

/// One space. All positions are offsets from the heap's base, in the order of the fields.
#[repr(align(64))]
pub(crate) struct Region {
    pub start: usize,
    /// The first object. Only stress mode moves it, so that stale references keep pointing at poison.
    bottom: AtomicUsize,
    top: AtomicUsize,
    end: AtomicUsize,
    pub limit: usize,
    /// Above both this and `top`, memory is still zero.
    touched: AtomicUsize,
    /// It is committed at least up to `top` and `end`.
    extent: Extent,
}

impl Region {
    fn new(backing: &Arc<Backing>, start: usize, capacity: usize, max: usize) -> io::Result<Region> {
        let extent = Extent::new(backing, start..(start + max).next_multiple_of(HUGE_PAGE), start + capacity)?;
        let [bottom, top, end, touched] = [start, start, start + capacity, start].map(AtomicUsize::new);
        Ok(Region { start, bottom, top, end, limit: start + max, touched, extent })
    }

    pub fn top(&self) -> usize {
        self.top.load(Relaxed)
    }

    pub fn end(&self) -> usize {
        self.end.load(Relaxed)
    }

    pub fn objects(&self) -> Range<usize> {
        self.bottom.load(Relaxed)..self.top()
    }

    pub fn used(&self) -> usize {
        self.objects().len()
    }

    pub fn capacity(&self) -> usize {
        self.end() - self.start
    }

    fn usage(&self) -> SpaceUsage {
        let used = self.used();
        SpaceUsage { used, committed: self.capacity().max(used), max: self.limit - self.start }
    }

    /// Takes `wanted` bytes below `ceiling`, or what is left if that is at least `least`.
    pub fn take(&self, least: usize, wanted: usize, ceiling: usize) -> Option<Range<usize>> {
        let mut end = 0;
        let advance = |top: usize| {
            (top + least <= ceiling).then_some(())?;
            end = self.extent.commit((top + wanted).min(ceiling));
            (top + least <= end).then_some(end)
        };
        Some(self.top.fetch_update(Relaxed, Relaxed, advance).ok()?..end)
    }

    /// Commits the region up to `end`, as far as its limit and the system allow. Returns the offset that it reached.
    pub fn commit_as_much_as(&self, end: usize) -> usize {
        let end = end.min(self.limit);
        let mut attempt = end;
        // After a refusal, half of the growth may still be granted.
        loop {
            let reached = self.extent.commit(attempt);
            if reached == attempt || attempt - reached < HUGE_PAGE {
                return reached;
            }
            attempt = reached.midpoint(attempt) / GRANULE * GRANULE;
        }
    }

    /// Returns the unused end of what a collector took, or marks it as a gap if more has been taken since.
    ///
    /// # Safety
    /// The caller took `rest` from this region, and keeps nothing in it.
    pub unsafe fn give_back(&self, memory: Memory, rest: Range<usize>) {
        self.touched.fetch_max(rest.end, Relaxed);
        if !rest.is_empty() && self.top.compare_exchange(rest.end, rest.start, Relaxed, Relaxed).is_err() {
            // SAFETY: the caller owns `rest`.
            unsafe { memory.set_header(Ref::at(rest.start), Header::gap(rest.len())) };
        }
    }

    /// # Safety
    /// The caller has just taken `range` from this region.
    pub unsafe fn zero(&self, memory: Memory, range: Range<usize>) {
        let stale = range.start..range.end.min(self.touched.load(Relaxed));
        // SAFETY: the caller owns `range`.
        unsafe { memory.at(stale.start).write_bytes(0, stale.len()) };
    }

    /// Declares where the objects are after a collection.
    pub fn reset(&self, objects: Range<usize>) {
        self.touched.fetch_max(self.top(), Relaxed);
        self.bottom.store(objects.start, Relaxed);
        self.top.store(objects.end, Relaxed);
        self.cover_top();
        self.extent.forget_refusal();
    }

    /// Grows the region to hold all that has been taken from it.
    pub fn cover_top(&self) {
        self.end.fetch_max(self.top().next_multiple_of(GRANULE), Relaxed);
    }
}

/// The heap's memory: a gap for null, the old generation, a survivor space, Eden, and the other survivor space.
///
/// In that order one comparison tells young from old or null, and what a minor collection empties is contiguous.
pub(crate) struct Spaces {
    pub backing: Arc<Backing>,
    pub memory: Memory,
    pub old: Region,
    pub eden: Region,
    pub survivors: [Region; 2],
    /// The index of the survivor space in use.
    from: AtomicUsize,
}

impl Spaces {
    /// Trims the old generation's limit if the gaps between the spaces would not be addressable otherwise.
    pub fn new(config: &Config, layout: &mut Layout) -> io::Result<Spaces> {
        let padded = |size: usize| size.next_multiple_of(HUGE_PAGE);
        let young_span = |young: usize| {
            let (eden, survivor) = config.split_young(young);
            padded(eden) + 2 * padded(survivor)
        };
        layout.max_young = layout.max_young.min(ADDRESSABLE - 8 * HUGE_PAGE);
        layout.max_old = layout.max_old.min(ADDRESSABLE - 2 * HUGE_PAGE - young_span(layout.max_young));
        layout.initial_young = layout.initial_young.min(layout.max_young);
        layout.initial_old = layout.initial_old.min(layout.max_old);

        let (eden, survivor) = config.split_young(layout.initial_young);
        let (max_eden, max_survivor) = config.split_young(layout.max_young);
        let young_start = padded(HUGE_PAGE + layout.max_old);
        let eden_start = young_start + padded(max_survivor);
        let high_start = eden_start + padded(max_eden);
        let backing = Arc::new(Backing::new(HUGE_PAGE..high_start + padded(max_survivor), young_start)?);
        let initial_megabytes = (layout.initial_young + layout.initial_old) >> 20;
        let create_region = |start, capacity, max| {
            Region::new(&backing, start, capacity, max).map_err(|error| {
                let message = format!("cannot commit its initial {initial_megabytes} MB (-Xms): {error}");
                io::Error::new(error.kind(), message)
            })
        };
        let old = create_region(HUGE_PAGE, layout.initial_old, layout.max_old)?;
        let low = create_region(young_start, survivor, max_survivor)?;
        let eden = create_region(eden_start, eden.min(max_eden), max_eden)?;
        let high = create_region(high_start, survivor, max_survivor)?;
        let memory = Memory(backing.reservation.base());
        let spaces = Spaces { backing, memory, old, eden, survivors: [low, high], from: AtomicUsize::new(0) };
        spaces.choose_page_size();
        if config.always_pre_touch {
            // SAFETY: no thread can reach the spaces yet.
            unsafe { spaces.pre_touch() };
        }
        Ok(spaces)
    }

    /// Writes to each page of each region's capacity that was never used, which makes it resident.
    ///
    /// # Safety
    /// The world is stopped.
    pub unsafe fn pre_touch(&self) {
        const PAGE_SIZE: usize = 4096;
        for region in self.all() {
            let end = region.end.load(Relaxed);
            let start = region.touched.fetch_max(end, Relaxed).max(region.top()).next_multiple_of(PAGE_SIZE);
            // SAFETY: the range is committed, holds no object, and is zero already.
            (start..end).step_by(PAGE_SIZE).for_each(|offset| unsafe { self.memory.at(offset).write_volatile(0) });
        }
    }

    #[inline(always)]
    pub fn young_start(&self) -> usize {
        self.survivors[0].start
    }

    /// The end of the last space.
    pub fn limit(&self) -> usize {
        self.survivors[1].limit
    }

    #[inline(always)]
    pub fn is_young(&self, object: Ref) -> bool {
        object.offset() >= self.young_start()
    }

    pub fn space_of(&self, object: Ref) -> Space {
        if !self.is_young(object) {
            Space::Old
        } else if (self.eden.start..self.eden.limit).contains(&object.offset()) {
            Space::Eden
        } else {
            Space::Survivor
        }
    }

    /// In the order of their addresses.
    pub fn all(&self) -> [&Region; 4] {
        [&self.old, &self.survivors[0], &self.eden, &self.survivors[1]]
    }

    pub fn from(&self) -> &Region {
        &self.survivors[self.from.load(Relaxed)]
    }

    pub fn to(&self) -> &Region {
        &self.survivors[1 - self.from.load(Relaxed)]
    }

    pub fn swap_survivors(&self) {
        self.from.fetch_xor(1, Relaxed);
    }

    pub fn young_used(&self) -> usize {
        self.eden.used() + self.from().used() + self.to().used()
    }

    pub fn young_capacity(&self) -> usize {
        self.eden.capacity() + self.from().capacity() + self.to().capacity()
    }

    pub fn usage(&self) -> Usage {
        Usage { eden: self.eden.usage(), survivor: self.from().usage(), old: self.old.usage() }
    }

    /// Sets a region's capacity, as far as its objects, its limit and the system allow, and gives back the memory above it.
    ///
    /// # Safety
    /// The world is stopped.
    pub unsafe fn resize(&self, region: &Region, capacity: usize) {
        let end = region.commit_as_much_as((region.start + capacity).max(region.top().next_multiple_of(GRANULE)));
        region.end.store(end, Relaxed);
        let touched = region.touched.fetch_min(end, Relaxed);
        if touched > end {
            // SAFETY: no object lies above `end`, and no thread allocates.
            unsafe { self.backing.reservation.release(end..touched.next_multiple_of(GRANULE)) };
        }
        // SAFETY: as above.
        unsafe { region.extent.shrink(end) };
    }

    /// # Safety
    /// The world is stopped.
    pub unsafe fn resize_young(&self, config: &Config, young: usize) {
        if young != self.young_capacity() {
            let (eden, survivor) = config.split_young(young);
            for (region, capacity) in [(&self.eden, eden), (self.from(), survivor), (self.to(), survivor)] {
                // SAFETY: the world is stopped.
                unsafe { self.resize(region, capacity) };
            }
            self.choose_page_size();
        }
    }

    /// A short program touches only the start of Eden, which keeps its small pages.
    fn choose_page_size(&self) {
        if self.eden.capacity() >= HUGE_EDEN {
            let reservation = &self.backing.reservation;
            reservation.prefer_huge_pages(self.old.start..self.eden.start);
            reservation.prefer_huge_pages(self.eden.start + HUGE_PAGE..self.limit().next_multiple_of(HUGE_PAGE));
        }
    }
}
