//! One thread's side of the heap: its allocation buffer, its barrier and its part in the handshake.

use std::cell::Cell;
use std::fmt;
use std::mem::offset_of;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64};
use std::time::Instant;

use crate::handshake::{Presence, STOP};
use crate::heap::Shared;
use crate::object::{Header, Memory, array_size};
use crate::{Heap, Ref, ShapeId, header};

static ALWAYS_STOP: AtomicU64 = AtomicU64::new(STOP);

/// A thread's access to a [`Heap`].
///
/// A mutator is either *inside*, where it may use references and must call [`safepoint`](Self::safepoint) soon
/// after [`poll_requested`](Self::poll_requested), or *outside*, where it must not touch the heap and holds up no
/// collection. Methods that *may collect* make stale every reference that the collector cannot find.
#[repr(C)]
pub struct Mutator {
    /// The free part of the allocation buffer, which is zeroed, as offsets from the base.
    pub(crate) top: Cell<usize>,
    pub(crate) end: Cell<usize>,
    memory: Memory,
    young_start: usize,
    remembered: *const AtomicU64,
    /// The word that polls read: the heap's signal, or [`ALWAYS_STOP`] while this mutator alone is asked to poll.
    poll_word: AtomicPtr<AtomicU64>,
    /// The signal when the buffer was last known to be good.
    seen: Cell<u64>,
    pub(crate) presence: Arc<Presence>,
    heap: Heap,
    /// The size of the next buffer.
    pub(crate) refill: Cell<usize>,
    /// The bytes taken from the heap, the free part of the buffer included.
    pub(crate) taken: Cell<u64>,
    pub(crate) pins: Cell<usize>,
    stopped_world: Cell<bool>,
    hash_state: Cell<u32>,
}

// SAFETY: the pointers lead to a static or into the heap that `heap` keeps alive; nothing else is tied to a thread.
unsafe impl Send for Mutator {}

impl Mutator {
    /// For compiled code: where the offset of the buffer's first free byte is, as a `usize`.
    pub const TOP_OFFSET: usize = offset_of!(Mutator, top);
    /// For compiled code: where the offset of the buffer's end is, as a `usize`.
    pub const END_OFFSET: usize = offset_of!(Mutator, end);
    /// For compiled code: where [`Mutator::base`] is. The heap's first page is zero, so null has shape 0 and length 0.
    pub const BASE_OFFSET: usize = offset_of!(Mutator, memory);
    /// For compiled code: where the pointer to a bitmap is, with a bit for each four bytes of the old generation. A slot
    /// whose bit is set need not be [remembered](Self::remember) again.
    pub const REMEMBERED_OFFSET: usize = offset_of!(Mutator, remembered);
    /// For compiled code: where the pointer to the poll word is. That word is odd when a poll is requested.
    pub const POLL_OFFSET: usize = offset_of!(Mutator, poll_word);

    pub(crate) fn new(heap: Heap) -> Mutator {
        let shared = &*heap.0;
        let number = shared.allocator.mutators_made.fetch_add(1, Relaxed);
        let mutator = Mutator {
            top: Cell::new(0),
            end: Cell::new(0),
            memory: shared.spaces.memory,
            young_start: shared.spaces.young_start(),
            remembered: shared.cards.bits(),
            poll_word: AtomicPtr::new(ptr::from_ref(&shared.handshake.signal).cast_mut()),
            seen: Cell::new(0),
            presence: shared.handshake.register(),
            refill: Cell::new(0),
            taken: Cell::new(0),
            pins: Cell::new(0),
            stopped_world: Cell::new(false),
            hash_state: Cell::new((number << 1 | 1).wrapping_mul(0x9e37_79b9)),
            heap,
        };
        mutator.enter();
        mutator
    }

    /// The heap that this mutator is attached to.
    #[inline(always)]
    pub fn heap(&self) -> &Heap {
        &self.heap
    }

    #[inline(always)]
    pub(crate) fn shared(&self) -> &Shared {
        &self.heap.0
    }

    /// [`Heap::base`], in one load.
    #[inline(always)]
    pub fn base(&self) -> *mut u8 {
        self.memory.0
    }

    /// [`Heap::address`], in one load.
    #[inline(always)]
    pub fn address(&self, object: Ref) -> *mut u8 {
        self.memory.at(object.offset())
    }

    /// Makes a zeroed object if the buffer has room. It never collects; fall back on [`alloc`](Self::alloc).
    ///
    /// # Safety
    /// The mutator is inside, and `shape` is a live object shape whose size, rounded up to 8, is `size`.
    #[inline(always)]
    pub unsafe fn try_alloc(&self, shape: ShapeId, size: usize) -> Option<Ref> {
        debug_assert!(size.is_multiple_of(8) && size != 0);
        let top = self.top.get();
        if top + size > self.end.get() {
            return None;
        }
        self.top.set(top + size);
        // SAFETY: the buffer is this thread's.
        unsafe { self.memory.word(top).store(Header::new(shape).0, Relaxed) };
        Some(Ref::at(top))
    }

    /// Makes a zeroed array if the buffer has room. It never collects; fall back on
    /// [`alloc_array`](Self::alloc_array).
    ///
    /// # Safety
    /// The mutator is inside, and `shape` is a live array shape whose elements take `element_size` bytes.
    #[inline(always)]
    pub unsafe fn try_alloc_array(&self, shape: ShapeId, element_size: usize, length: u32) -> Option<Ref> {
        let top = self.top.get();
        // SAFETY: the size is the array's, and the new array, at `top`, has room for its length.
        unsafe {
            let array = self.try_alloc(shape, array_size(element_size, length))?;
            self.memory.half(top + header::LENGTH_OFFSET).store(length, Relaxed);
            Some(array)
        }
    }

    /// Writes the reference at byte `offset` of `object`, through the barrier.
    ///
    /// # Safety
    /// The mutator is inside; `object` is current and has a reference at `offset`; `value` is null or current.
    #[inline(always)]
    pub unsafe fn store_ref(&self, object: Ref, offset: usize, value: Ref) {
        let slot = object.offset() + offset;
        // SAFETY: the slot is part of the object.
        unsafe { self.memory.store(slot, value) };
        if self.must_remember(object, value) {
            self.shared().cards.mark(slot);
        }
    }

    /// The barrier's test: whether storing `value` in `object` needs a call of [`remember`](Self::remember).
    #[inline(always)]
    pub fn must_remember(&self, object: Ref, value: Ref) -> bool {
        object.offset() < self.young_start && value.offset() >= self.young_start
    }

    /// The barrier for one reference, to call **after** writing it by other means, and before the next safepoint.
    ///
    /// # Safety
    /// The mutator is inside, and `slot` is a reference of a current object, or lies outside the heap.
    #[inline(always)]
    pub unsafe fn remember(&self, slot: *const u8) {
        let slot = self.memory.offset_of(slot);
        if slot < self.young_start {
            // SAFETY: the slot is in the old generation, so it is a reference.
            unsafe { self.shared().remember(slot) };
        }
    }

    /// [`remember`](Self::remember) for `count` adjacent references.
    ///
    /// # Safety
    /// As for `remember`, for each slot.
    #[inline]
    pub unsafe fn remember_range(&self, first_slot: *const u8, count: usize) {
        // SAFETY: passed on to the caller.
        unsafe { self.heap.remember_range(first_slot, count) }
    }

    /// The object's identity hash: 31 bits, never 0, chosen at the first call. It never collects.
    ///
    /// # Safety
    /// The mutator is inside, and `object` is current.
    #[inline]
    pub unsafe fn identity_hash(&self, object: Ref) -> u32 {
        // SAFETY: an object has a header.
        let cell = unsafe { self.memory.half(object.offset() + header::HASH_OFFSET) };
        match cell.load(Relaxed) {
            0 => self.assign_hash(cell),
            hash => hash,
        }
    }

    #[inline(never)]
    fn assign_hash(&self, cell: &AtomicU32) -> u32 {
        // Marsaglia's xorshift.
        let mut state = self.hash_state.get();
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        self.hash_state.set(state);
        let hash = (state >> 1).max(1);
        cell.compare_exchange(0, hash, Relaxed, Relaxed).err().unwrap_or(hash)
    }

    /// The bytes that this mutator has allocated.
    pub fn allocated_bytes(&self) -> u64 {
        self.taken.get() - (self.end.get() - self.top.get()) as u64
    }

    #[inline(always)]
    fn signal(&self) -> &AtomicU64 {
        &self.shared().handshake.signal
    }

    /// Whether a thread is waiting for this one to reach a safepoint, or has [asked](Self::request_poll) it to poll.
    #[inline(always)]
    pub fn poll_requested(&self) -> bool {
        // SAFETY: the word is a static, or `self.heap` keeps it alive.
        unsafe { &*self.poll_word.load(Relaxed) }.load(Relaxed) & STOP != 0
    }

    /// Makes [`poll_requested`](Self::poll_requested) true for this mutator alone, until the request is
    /// [taken](Self::take_poll_request). A signal handler may call it, and so may a thread that has stopped the world.
    pub fn request_poll(&self) {
        self.poll_word.store(ptr::from_ref(&ALWAYS_STOP).cast_mut(), SeqCst);
    }

    /// Withdraws a [request](Self::request_poll), and says whether there was one.
    #[inline]
    pub fn take_poll_request(&self) -> bool {
        let is_requested = ptr::eq(self.poll_word.load(Relaxed), &ALWAYS_STOP);
        if is_requested {
            self.poll_word.store(ptr::from_ref(self.signal()).cast_mut(), SeqCst);
        }
        is_requested
    }

    /// Lets another thread stop the world, if one is waiting to. May collect.
    #[inline]
    pub fn safepoint(&self) {
        if self.poll_requested() {
            self.catch_up();
        }
    }

    /// Whether the mutator is inside.
    #[inline]
    pub fn is_inside(&self) -> bool {
        self.presence.inside.load(Relaxed)
    }

    /// Goes outside, before blocking or running foreign code. From here on, others may collect.
    #[inline]
    pub fn leave(&self) {
        self.shared().handshake.leave(&self.presence);
    }

    /// Comes back inside, waiting if the world is stopped.
    #[inline]
    pub fn enter(&self) {
        self.presence.announce(true);
        if self.signal().load(SeqCst) != self.seen.get() {
            self.catch_up();
        }
    }

    /// Runs `read` inside and goes back outside, if that takes no fence, no waiting and no call.
    ///
    /// # Safety
    /// The mutator is outside. If the result is `None` it is somewhere between, and must [`enter`](Self::enter) next.
    #[inline(always)]
    pub unsafe fn glance<R>(&self, read: impl FnOnce() -> Option<R>) -> Option<R> {
        let (presence, signal) = (&*self.presence, self.signal());
        crate::os::can_fence_all_threads().then(|| presence.announce_without_fence(true))?;
        let is_running = || signal.load(SeqCst) & STOP == 0;
        let result = if is_running() { read()? } else { return None };
        presence.announce_without_fence(false);
        // A stopper may have gone to sleep waiting for this thread, and entering wakes it.
        is_running().then_some(result)
    }

    /// Runs `work` outside. May collect.
    #[inline]
    pub fn outside<R>(&self, work: impl FnOnce() -> R) -> R {
        self.leave();
        let _back = OnDrop(|| self.enter());
        work()
    }

    /// Waits for the world to run, and drops the buffer if Eden has been collected meanwhile.
    #[cold]
    pub(crate) fn catch_up(&self) {
        let mut signal = self.signal().load(SeqCst);
        if signal & STOP != 0 && !self.stopped_world.get() {
            signal = self.shared().handshake.wait(&self.presence);
        }
        if self.seen.replace(signal & !STOP) != signal & !STOP {
            self.drop_buffer();
            // A thread that has gone quiet should not sit on much of Eden.
            self.refill.set(self.refill.get() / 4);
        }
    }

    pub(crate) fn drop_buffer(&self) {
        self.taken.set(self.allocated_bytes());
        self.top.set(0);
        self.end.set(0);
    }

    /// Runs `work` while every other mutator is outside or at a safepoint. Calls may nest, and `work` may allocate
    /// and collect. May collect before `work` starts.
    pub fn stop_the_world<R>(&self, work: impl FnOnce() -> R) -> R {
        let mut work = Some(work);
        loop {
            if let Some(result) = self.try_stop_the_world(|| work.take().map(|work| work())).flatten() {
                return result;
            }
        }
    }

    /// Gives up, after waiting for it, if another thread is stopping the world.
    pub(crate) fn try_stop_the_world<R>(&self, work: impl FnOnce() -> R) -> Option<R> {
        assert!(self.is_inside(), "a mutator that is outside cannot stop the world");
        if self.stopped_world.get() {
            return Some(work());
        }
        let request_time = Instant::now();
        if !self.shared().handshake.try_stop(&self.presence) {
            self.catch_up();
            return None;
        }
        self.stopped_world.set(true);
        let _resume = OnDrop(|| {
            self.stopped_world.set(false);
            self.shared().handshake.resume();
        });
        let stop_time = Instant::now();
        let result = work();
        self.shared().host.safepoint_ending(&self.shared().handshake.timer.record_safepoint(request_time, stop_time));
        Some(result)
    }

    pub(crate) fn has_stopped_the_world(&self) -> bool {
        self.stopped_world.get()
    }
}

impl Drop for Mutator {
    fn drop(&mut self) {
        if self.pins.get() > 0 {
            self.enter();
            self.pins.set(1);
            self.unpin();
        }
        self.leave();
        self.shared().handshake.unregister(&self.presence);
    }
}

impl fmt::Debug for Mutator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mutator").field("inside", &self.is_inside()).finish_non_exhaustive()
    }
}

/// Runs its closure when a scope ends, even by a panic.
pub(crate) struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    #[inline]
    fn drop(&mut self) {
        (self.0)();
    }
}
