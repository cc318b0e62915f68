//! Allocation's slow paths: refilling buffers, collecting when there is no room, and critical sections.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use parking_lot::{Condvar, Mutex};

use crate::collect::{Effort, Request, verify};
use crate::mutator::OnDrop;
use crate::object::{Header, WORD, array_size};
use crate::{Cause, Corruption, Mutator, Owner, Promoted, Reason, Ref, ShapeId, header, policy};

/// A thread's buffers start small, so that thousands of threads fit in Eden.
const MIN_BUFFER: usize = 1 << 10;
/// They stay small enough to be in the first-level cache still, after being zeroed.
const MAX_BUFFER: usize = 16 << 10;

/// There is no room for an object, even after a full collection that cleared all soft references.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the heap has no room for {requested} bytes")]
pub struct OutOfMemory {
    /// The object's size.
    pub requested: usize,
}

/// The state that mutators' slow paths share.
#[derive(Default)]
pub(crate) struct Allocator {
    pub mutators_made: AtomicU32,
    /// Counted in stress mode only.
    allocations: AtomicUsize,
    /// How many mutators are in critical sections. They change it inside, so it is steady in a stopped world.
    pinned: AtomicUsize,
    /// The collection that waits for those sections to end.
    deferred: Mutex<Option<Effort>>,
    /// Whether `deferred` holds one. It changes only while the world is stopped, so mutators read it with no lock.
    is_deferred: AtomicBool,
    deferral_ended: Condvar,
    /// Whether the last collection was a full one that could not empty the young generation.
    pub crowded: AtomicBool,
    /// What has started old since the last event.
    pub started_old: Mutex<BTreeMap<ShapeId, Promoted>>,
}

/// An object that is waiting for room.
#[derive(Clone, Copy)]
struct Order {
    shape: ShapeId,
    owner: Owner,
    size: usize,
}

impl Mutator {
    /// Makes a zeroed object. May collect; the shape's owner survives, whichever thread runs the collection.
    ///
    /// # Panics
    /// If the mutator is outside, or `shape` is not an object shape of this heap.
    pub fn alloc(&self, shape: ShapeId) -> Result<Ref, OutOfMemory> {
        assert!(self.is_inside(), "a mutator that is outside cannot allocate");
        let info = self.shared().shapes.view().get_defined(shape).filter(|info| !info.is_array());
        let Some(info) = info else { panic!("{shape:?} is not an object shape") };
        self.fill(Order { shape, owner: info.owner, size: info.size as usize })
    }

    /// Makes a zeroed array. May collect; the shape's owner survives, whichever thread runs the collection.
    ///
    /// # Panics
    /// If the mutator is outside, or `shape` is not an array shape of this heap.
    pub fn alloc_array(&self, shape: ShapeId, length: u32) -> Result<Ref, OutOfMemory> {
        assert!(self.is_inside(), "a mutator that is outside cannot allocate");
        let info = self.shared().shapes.view().get_defined(shape).filter(|info| info.is_array());
        let Some(info) = info else { panic!("{shape:?} is not an array shape") };
        let array = self.fill(Order { shape, owner: info.owner, size: array_size(info.size as usize, length) })?;
        // SAFETY: the new array has room for its length.
        unsafe { self.shared().spaces.memory.half(array.offset() + header::LENGTH_OFFSET).store(length, Relaxed) };
        Ok(array)
    }

    /// Makes a zeroed object in Eden, with `length` elements if it is an array. It never collects, and gives `None` where
    /// [`alloc`](Self::alloc) would collect, or would put the object elsewhere.
    ///
    /// # Safety
    /// The mutator is inside, and `shape` is a live shape of this heap.
    pub unsafe fn alloc_young(&self, shape: ShapeId, length: u32) -> Option<Ref> {
        let heap = self.shared();
        let info = heap.shapes.view().get(shape);
        let size = if info.is_array() { array_size(info.size as usize, length) } else { info.size as usize };
        // Only `alloc` counts the allocation that is to collect.
        let is_quiet = |count: usize| (!(count + 1).is_multiple_of(heap.config.stress_interval)).then_some(count + 1);
        if length > i32::MAX as u32 - 2
            || policy::starts_old(&heap.config, size, heap.spaces.eden.capacity()).is_some()
            || heap.config.stress_interval != 0
                && heap.allocator.allocations.fetch_update(Relaxed, Relaxed, is_quiet).is_err()
        {
            return None;
        }
        // SAFETY: the size is the shape's, and an array has room for its length.
        unsafe {
            let object =
                self.try_alloc(shape, size).or_else(|| self.place(Order { shape, owner: info.owner, size }))?;
            if info.is_array() {
                heap.spaces.memory.half(object.offset() + header::LENGTH_OFFSET).store(length, Relaxed);
            }
            Some(object)
        }
    }

    #[inline]
    fn fill(&self, order: Order) -> Result<Ref, OutOfMemory> {
        // SAFETY: the callers checked the mutator and the shape, and set an array's length.
        unsafe { self.try_alloc(order.shape, order.size) }.map_or_else(|| self.fill_slowly(order), Ok)
    }

    #[inline(never)]
    fn fill_slowly(&self, order: Order) -> Result<Ref, OutOfMemory> {
        let heap = self.shared();
        // The shape may have no instance yet, and any thread may run a full collection while this one waits.
        self.presence.set_allocating_owner(order.owner);
        let _clear_owner = OnDrop(|| self.presence.set_allocating_owner(Owner::IMMORTAL));
        let interval = heap.config.stress_interval;
        if interval != 0 && (heap.allocator.allocations.fetch_add(1, Relaxed) + 1).is_multiple_of(interval) {
            self.try_stop_the_world(|| {
                self.is_unpinned().then(|| self.run(order.request(Cause::Stress, Effort::Minor)))
            });
        }
        loop {
            if let Some(object) = self.place(order) {
                return Ok(object);
            }
            // In a crowded heap the last scraps are used up first: else each would cost a full collection.
            let is_deferred = heap.allocator.is_deferred.load(Relaxed);
            if (is_deferred || heap.allocator.crowded.load(Relaxed))
                && let Some(object) = self.place_old(order, heap.spaces.old.limit)
            {
                return Ok(object);
            }
            if !is_deferred {
                match self.try_stop_the_world(|| self.collect_and_place(order)) {
                    Some(Some(result)) => return result,
                    _ => continue,
                }
            }
            if self.pins.get() > 0 || self.has_stopped_the_world() {
                return Err(OutOfMemory { requested: order.size });
            }
            self.await_deferred();
        }
    }

    /// Collects harder and harder. The object is placed before the world resumes, so no other thread can take its
    /// room. Gives `None` if a critical section is in the way.
    fn collect_and_place(&self, order: Order) -> Option<Result<Ref, OutOfMemory>> {
        let heap = self.shared();
        let mut effort = match policy::starts_old(&heap.config, order.size, heap.spaces.eden.capacity()) {
            Some(_) => Effort::Full,
            None => Effort::Minor,
        };
        if self.defer(effort) {
            return None;
        }
        loop {
            let done = self.run(order.request(Cause::AllocationFailure, effort));
            let placed = self.place(order).or_else(|| self.place_anywhere(order));
            effort = match (placed, done) {
                (Some(object), _) => return Some(Ok(object)),
                (None, Effort::Minor) => Effort::Full,
                (None, Effort::Full) => Effort::Utmost,
                (None, Effort::Utmost) => return Some(Err(OutOfMemory { requested: order.size })),
            };
        }
    }

    /// Places an object where the policy wants it, if there is room.
    fn place(&self, order: Order) -> Option<Ref> {
        let heap = self.shared();
        let (old, eden) = (&heap.spaces.old, &heap.spaces.eden);
        if policy::starts_old(&heap.config, order.size, eden.capacity()).is_some() {
            return self.place_old(order, old.start + policy::old_budget(&heap.layout, old.capacity()));
        }
        let buffer = self.next_buffer_size();
        let room = self.end.get() - self.top.get();
        // A buffer is not worth dropping for a large object, nor while much of it is free.
        if order.size > buffer / 2 || room > buffer / 16 {
            return Some(self.initialise(order, self.take_eden(order.size, order.size)?.start));
        }
        let range = self.take_eden(order.size, buffer)?;
        self.drop_buffer();
        self.top.set(range.start + order.size);
        self.end.set(range.end);
        self.refill.set(2 * buffer);
        Some(self.initialise(order, range.start))
    }

    fn next_buffer_size(&self) -> usize {
        let config = &self.shared().config;
        // No object that must start old may fit in a buffer.
        let largest = match config.pretenure_size_threshold {
            _ if config.stress_interval != 0 => 0,
            0 => MAX_BUFFER,
            threshold => threshold.min(MAX_BUFFER),
        };
        self.refill.get().max(MIN_BUFFER).min(largest) / WORD * WORD
    }

    /// The last resort after a collection: either generation may grow to its limit.
    fn place_anywhere(&self, order: Order) -> Option<Ref> {
        let heap = self.shared();
        let (old, eden) = (&heap.spaces.old, &heap.spaces.eden);
        self.place_old(order, old.limit).or_else(|| {
            (eden.top() + order.size <= eden.limit).then_some(())?;
            // SAFETY: this runs in a stopped world.
            unsafe { heap.spaces.resize_young(&heap.config, heap.layout.max_young) };
            Some(self.initialise(order, self.take_eden(order.size, order.size)?.start))
        })
    }

    fn take_eden(&self, least: usize, wanted: usize) -> Option<Range<usize>> {
        let spaces = &self.shared().spaces;
        let range = spaces.eden.take(least, wanted, spaces.eden.end())?;
        // SAFETY: the range was just taken.
        unsafe { spaces.eden.zero(spaces.memory, range.clone()) };
        self.taken.set(self.taken.get() + range.len() as u64);
        Some(range)
    }

    fn place_old(&self, order: Order, ceiling: usize) -> Option<Ref> {
        let heap = self.shared();
        let range = heap.spaces.old.take(order.size, order.size, ceiling)?;
        heap.spaces.old.cover_top();
        // SAFETY: the range was just taken.
        unsafe { heap.spaces.old.zero(heap.spaces.memory, range.clone()) };
        self.taken.set(self.taken.get() + order.size as u64);
        let reason =
            policy::starts_old(&heap.config, order.size, heap.spaces.eden.capacity()).unwrap_or(Reason::NoRoomInEden);
        heap.allocator.started_old.lock().entry(order.shape).or_default()[reason] += order.size;
        Some(self.initialise(order, range.start))
    }

    fn initialise(&self, order: Order, offset: usize) -> Ref {
        // SAFETY: the callers have just taken the memory at `offset`.
        unsafe { self.shared().spaces.memory.set_header(Ref::at(offset), Header::new(order.shape)) };
        Ref::at(offset)
    }

    /// Runs a full collection. During a critical section it is put off until the last one ends.
    pub fn collect(&self, cause: Cause) {
        self.collect_or_defer(cause, if cause == Cause::MetadataExhausted { Effort::Utmost } else { Effort::Full });
    }

    /// Runs a minor collection, or a full one if the promotion guarantee demands it. During a critical section it is
    /// put off until the last one ends.
    pub fn collect_minor(&self, cause: Cause) {
        self.collect_or_defer(cause, Effort::Minor);
    }

    fn collect_or_defer(&self, cause: Cause, effort: Effort) {
        self.stop_the_world(|| (!self.defer(effort)).then(|| self.run(Request::new(cause, effort))));
    }

    /// Stops the world and checks that every root and field holds null or an object, and that no barrier was missed.
    pub fn verify(&self) -> Result<(), Corruption> {
        // SAFETY: the world is stopped.
        self.stop_the_world(|| unsafe { verify::everything(self.shared()) })
    }

    /// Collects in a world that this mutator has stopped, with no critical section open.
    fn run(&self, request: Request) -> Effort {
        let heap = self.shared();
        debug_assert!(self.has_stopped_the_world() && self.is_unpinned());
        let verify_heap = |is_enabled: bool| is_enabled.then(|| verify::insist(self.verify()));
        verify_heap(heap.config.verify_before_collection);
        // SAFETY: the world is stopped, and nothing is pinned.
        let done = unsafe { heap.collector.lock().collect(heap, request) };
        verify_heap(heap.config.verify_after_collection);
        if heap.config.always_pre_touch {
            // SAFETY: the world is stopped.
            unsafe { heap.spaces.pre_touch() };
        }
        heap.handshake.note_collection();
        self.catch_up();
        done
    }

    fn is_unpinned(&self) -> bool {
        self.shared().allocator.pinned.load(Relaxed) == 0
    }

    /// In a stopped world: leaves the collection to the end of the last critical section, if one is open.
    fn defer(&self, effort: Effort) -> bool {
        let must = !self.is_unpinned();
        if must {
            let mut deferred = self.shared().allocator.deferred.lock();
            *deferred = Some(effort).max(*deferred);
            self.shared().allocator.is_deferred.store(true, Relaxed);
        }
        must
    }

    fn await_deferred(&self) {
        let allocator = &self.shared().allocator;
        self.outside(|| allocator.deferral_ended.wait_while(&mut allocator.deferred.lock(), |effort| effort.is_some()));
    }

    /// Opens a critical section: no object moves until it ends, even while the mutator is outside. Sections nest.
    /// It never collects.
    ///
    /// # Panics
    /// If the mutator is outside.
    pub fn pin(&self) {
        assert!(self.is_inside(), "a mutator that is outside cannot pin");
        if self.pins.replace(self.pins.get() + 1) == 0 {
            self.shared().allocator.pinned.fetch_add(1, Relaxed);
        }
    }

    /// Closes a critical section, if one is open. May collect: a collection that the sections held up runs now.
    ///
    /// # Panics
    /// If the mutator is outside.
    pub fn unpin(&self) {
        assert!(self.is_inside(), "a mutator that is outside cannot unpin");
        if self.pins.replace(self.pins.get().saturating_sub(1)) != 1 {
            return;
        }
        let allocator = &self.shared().allocator;
        let was_last = allocator.pinned.fetch_sub(1, Relaxed) == 1;
        if !allocator.is_deferred.load(Relaxed) {
            return;
        }
        if was_last {
            self.stop_the_world(|| {
                if self.is_unpinned() {
                    let effort = allocator.deferred.lock().take();
                    allocator.is_deferred.store(false, Relaxed);
                    effort.map(|effort| self.run(Request::new(Cause::Deferred, effort)));
                    allocator.deferral_ended.notify_all();
                }
            });
        }
        // Waiting here keeps threads that take turns in critical sections from starving the collector.
        if !self.has_stopped_the_world() {
            self.await_deferred();
        }
    }
}

impl Order {
    fn request(self, cause: Cause, effort: Effort) -> Request {
        Request { cause, effort, size: self.size }
    }
}
