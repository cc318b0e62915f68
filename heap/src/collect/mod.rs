//! Chooses a collector, runs it, resizes the spaces and tells the host.

mod compact;
mod copy;
mod crew;
mod full;
mod invariants;
mod live;
mod mark;
mod minor;
pub(crate) mod verify;
mod weak;
mod work;

use std::collections::BTreeMap;
use std::io;
use std::mem::take;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use self::crew::Crew;
use self::live::LiveMap;
use crate::heap::Shared;
use crate::os;
use crate::policy::{self, AgeTable, Guarantee, Strain};
use crate::space::{Region, Spaces};
use crate::{Cause, Collection, Config, Event, Owner, Promoted, Reason, Ref, ShapeId, ShapePromotion, Usage, Visitor};

/// In stress mode a full collection follows this many minor ones, and one more for each `STRESS_BYTES` that it
/// will have to visit, so that its share of the time stays the same.
const STRESS_MINORS: usize = 15;
const STRESS_BYTES: usize = 16 << 10;

/// Tracing this many bytes is worth sharing.
const MUCH: usize = 1 << 20;

/// How hard to collect.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effort {
    Minor,
    Full,
    /// Full, and soft references are cleared.
    Utmost,
}

#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub cause: Cause,
    pub effort: Effort,
    /// The size of the object that is waiting for room.
    pub size: usize,
}

impl Request {
    pub fn new(cause: Cause, effort: Effort) -> Request {
        Request { cause, effort, size: 0 }
    }
}

/// What lasts from one collection to the next.
pub(crate) struct Collector {
    crew: Crew,
    live_map: LiveMap,
    guarantee: Guarantee,
    strain: Strain,
    tenuring_threshold: u8,
    /// The bytes that the last minor collection copied.
    last_copied: usize,
    collections: u64,
    minors_since_full: usize,
    last_end: Instant,
}

impl Collector {
    pub fn new(config: &Config, spaces: &Spaces) -> io::Result<Collector> {
        Ok(Collector {
            crew: Crew::new(config),
            live_map: LiveMap::new(spaces.backing.live_blocks.clone())?,
            guarantee: Guarantee::default(),
            strain: Strain::default(),
            tenuring_threshold: config.max_tenuring_threshold as u8,
            last_copied: 0,
            collections: 0,
            minors_since_full: 0,
            last_end: Instant::now(),
        })
    }

    /// Collects at least as hard as asked, and says how hard that turned out to be.
    ///
    /// # Safety
    /// The world is stopped, and nothing is pinned.
    pub unsafe fn collect(&mut self, heap: &Shared, request: Request) -> Effort {
        let Shared { spaces, layout, .. } = heap;
        let old_room = policy::old_budget(layout, spaces.old.capacity()).saturating_sub(spaces.old.used());
        let minor_will_do = request.effort == Effort::Minor
            && spaces.to().used() == 0
            && self.guarantee.holds(old_room, spaces.young_used())
            && (request.cause != Cause::Stress
                || self.minors_since_full < STRESS_MINORS + spaces.old.used() / STRESS_BYTES);
        // SAFETY: passed on to the caller. The other survivor space was checked above.
        unsafe {
            if minor_will_do && self.minor(heap, request) {
                return Effort::Minor;
            }
            if heap.config.stress_interval != 0 && !minor_will_do {
                verify::insist(verify::everything(heap));
            }
            if !minor_will_do {
                heap.host.before_full_collection();
            }
            let effort = self.full(heap, request);
            heap.host.after_full_collection();
            effort
        }
    }

    /// Says whether the young generation was emptied.
    unsafe fn minor(&mut self, heap: &Shared, request: Request) -> bool {
        let Shared { config, spaces, layout, .. } = heap;
        let (mut ledger, threshold) = (Ledger::open(heap), self.tenuring_threshold);
        // Processor time, so that a busy machine does not make the young generation grow.
        let may_grow = request.cause == Cause::AllocationFailure && spaces.young_capacity() < layout.max_young;
        let began = may_grow.then(os::thread_time);
        // SAFETY: passed on to the caller.
        let outcome = unsafe { self.empty_young(heap, &mut ledger, request.cause) };
        if let Some(began) = began.filter(|_| !outcome.failed) {
            let (pause, interval) = (os::thread_time() - began, ledger.start - self.last_end);
            let young = self.strain.young_after_minor(layout, spaces.young_capacity(), pause, interval);
            // SAFETY: the world is stopped.
            unsafe { spaces.resize_young(config, young) };
        }
        for (age, &bytes) in (0..).zip(&outcome.promoted) {
            ledger.total[policy::promotion_reason(config, age, threshold)] += bytes;
        }
        self.guarantee.record(outcome.promoted.iter().sum());
        self.last_copied = outcome.promoted.iter().chain(&outcome.ages).sum();
        let desired = policy::desired_survivor_size(config, spaces.from().capacity());
        self.tenuring_threshold = policy::tenuring_threshold(config, &outcome.ages, desired);
        self.minors_since_full += 1;
        heap.allocator.crowded.store(false, Relaxed);

        let event = self.event(heap, Collection::Minor, request.cause, ledger);
        tell_host(heap, &Event { ages: outcome.ages, promotion_failed: outcome.failed, ..event }, &outcome.reported);
        !outcome.failed
    }

    unsafe fn empty_young(&mut self, heap: &Shared, ledger: &mut Ledger, cause: Cause) -> minor::Outcome {
        let Shared { config, spaces, .. } = heap;
        let (old_top, threshold) = (spaces.old.top(), self.tenuring_threshold);
        self.crew.expects_much = self.last_copied >= MUCH;
        // SAFETY: the world is stopped throughout, and the ranges are those of whole objects.
        unsafe {
            let check = |range| (config.stress_interval != 0).then(|| verify::insist(verify::objects(heap, range)));
            check(spaces.eden.objects());
            let outcome = minor::collect(heap, &mut self.crew, threshold);
            spaces.old.cover_top();
            ledger.itemise(heap, old_top..spaces.old.top(), |age| policy::promotion_reason(config, age, threshold));
            if !outcome.failed {
                for region in [&spaces.eden, spaces.from()] {
                    reset(heap, region, region.start, cause);
                }
                spaces.swap_survivors();
                check(spaces.from().objects());
                check(old_top..spaces.old.top());
                if cfg!(debug_assertions) {
                    invariants::check_after_minor(heap, old_top..spaces.old.top(), &outcome);
                }
            }
            outcome
        }
    }

    unsafe fn full(&mut self, heap: &Shared, request: Request) -> Effort {
        let Shared { config, spaces, .. } = heap;
        let mut ledger = Ledger::open(heap);
        self.crew.expects_much = spaces.old.used() >= MUCH;
        // SAFETY: the world is stopped throughout.
        let outcome = unsafe {
            let outcome = full::collect(heap, &mut self.crew, &mut self.live_map, &mut ledger, request);
            for (region, top) in spaces.all().into_iter().zip(outcome.tops) {
                reset(heap, region, top, request.cause);
            }
            if spaces.from().used() == 0 && spaces.to().used() != 0 {
                spaces.swap_survivors();
            }
            if request.effort == Effort::Minor && request.cause != Cause::Stress {
                // Without this, one bad forecast would keep minor collections from ever correcting it.
                self.guarantee.record(ledger.total[Reason::FullCollection] + spaces.young_used());
            }
            self.resize(heap, request);
            if config.stress_interval != 0 {
                verify::insist(verify::everything(heap));
            }
            if cfg!(debug_assertions) {
                invariants::check_after_full(heap, &outcome.dead_owners);
            }
            outcome
        };
        self.minors_since_full = 0;
        heap.allocator.crowded.store(spaces.young_used() != 0, Relaxed);

        let event = self.event(heap, Collection::Full, request.cause, ledger);
        tell_host(heap, &event, &outcome.weak.reported);
        if !outcome.dead_owners.is_empty() {
            heap.host.unloaded(&outcome.dead_owners);
            // Threads that are outside may define shapes, so no owner's index is reused until its shapes are freed.
            let mut roots = heap.roots.lock();
            // SAFETY: an owner is dead only if no object has one of its shapes.
            unsafe { heap.shapes.free_owned_by(&outcome.dead_owners) };
            roots.free_owners(&outcome.dead_owners);
        }
        if outcome.weak.kept_soft { Effort::Full } else { Effort::Utmost }
    }

    /// Fits the generations to what a full collection has left.
    unsafe fn resize(&self, heap: &Shared, request: Request) {
        let Shared { config, spaces, layout, .. } = heap;
        let (min_free_ratio, max_free_ratio) = *heap.free_ratios.lock();
        let config = &Config { min_free_ratio, max_free_ratio, ..config.clone() };
        // A program that has run out of room is busy, and would only have to take back what it gave up.
        let is_busy = request.cause == Cause::AllocationFailure;
        let expected = request.size + self.guarantee.expected().min(spaces.young_capacity());
        let cheap = spaces.old.capacity().min(policy::old_budget(layout, 0)).saturating_sub(spaces.old.used());
        let needed = if is_busy { expected.max(cheap) } else { 0 };
        let old = policy::old_capacity(config, layout, spaces.old.capacity(), spaces.old.used(), needed);
        let young = policy::young_after_full(config, layout, spaces.young_capacity(), old);
        // SAFETY: the callers have stopped the world.
        unsafe {
            spaces.resize(&spaces.old, old);
            if young > spaces.young_capacity() || !is_busy {
                spaces.resize_young(config, young);
            }
        }
    }

    fn event(&mut self, heap: &Shared, kind: Collection, cause: Cause, ledger: Ledger) -> Event {
        self.last_end = Instant::now();
        self.collections += 1;
        Event {
            id: self.collections - 1,
            kind,
            cause,
            start: ledger.start,
            pause: self.last_end - ledger.start,
            before: ledger.before,
            after: heap.spaces.usage(),
            promoted: ledger.total,
            promoted_by_shape: ledger
                .by_shape
                .into_iter()
                .map(|(shape, bytes)| ShapePromotion { shape, bytes })
                .collect(),
            ages: AgeTable::default(),
            tenuring_threshold: self.tenuring_threshold,
            desired_survivor_size: policy::desired_survivor_size(&heap.config, heap.spaces.from().capacity()),
            promotion_failed: false,
            threads: self.crew.take_headcount(),
        }
    }
}

/// Frees a region from `top` on.
///
/// # Safety
/// The world is stopped, and nothing above `top` is in use.
unsafe fn reset(heap: &Shared, region: &Region, top: usize, cause: Cause) {
    let before = region.objects();
    if heap.config.stress_interval != 0 {
        let freed = top.max(before.start)..before.end;
        // SAFETY: the caller has freed this range.
        unsafe { heap.spaces.memory.at(freed.start).write_bytes(verify::POISON, freed.len()) };
    }
    // Leaving the poison in place for a while gives stale references no new object to hit.
    let is_empty_eden = std::ptr::eq(region, &heap.spaces.eden) && top == region.start;
    let creep = cause == Cause::Stress && is_empty_eden && before.end - region.start < region.capacity() / 2;
    region.reset(if creep { before.end..before.end } else { region.start..top });
}

fn tell_host(heap: &Shared, event: &Event, reported: &[Ref]) {
    heap.host.collected(event);
    if !reported.is_empty() {
        heap.host.cleared(reported);
    }
}

/// The accounts of one collection, on their way to its event.
struct Ledger {
    start: Instant,
    before: Usage,
    total: Promoted,
    by_shape: BTreeMap<ShapeId, Promoted>,
}

impl Ledger {
    fn open(heap: &Shared) -> Ledger {
        let mut by_shape = take(&mut *heap.allocator.started_old.lock());
        let mut total = Promoted::default();
        for reason in Reason::ALL {
            total[reason] = by_shape.values().map(|bytes| bytes[reason]).sum();
        }
        by_shape.retain(|_, _| heap.config.promotions_by_shape);
        Ledger { start: Instant::now(), before: heap.spaces.usage(), total, by_shape }
    }

    /// Books promoted objects by shape, if that is wanted. They keep their ages, which tell why they were promoted.
    ///
    /// # Safety
    /// `range` holds only whole objects and gaps.
    unsafe fn itemise(&mut self, heap: &Shared, range: Range<usize>, reason: impl Fn(u8) -> Reason) {
        if heap.config.promotions_by_shape {
            // SAFETY: the walk gives objects.
            unsafe {
                heap.walk(range, |object, _, size| {
                    let header = heap.spaces.memory.header(object);
                    self.by_shape.entry(header.shape()).or_default()[reason(header.age())] += size;
                });
            }
        }
    }
}

/// Passes the host's references through `object`, and lists the owners that it names.
struct RootVisitor<'a, F> {
    object: F,
    owners: Option<&'a mut Vec<Owner>>,
}

impl<F: FnMut(Ref) -> Ref> Visitor for RootVisitor<'_, F> {
    fn visit(&mut self, slot: &mut Ref) {
        *slot = (self.object)(*slot);
    }

    fn visit_owner(&mut self, owner: Owner) {
        if let Some(owners) = self.owners.as_mut().filter(|owners| owners.last() != Some(&owner)) {
            owners.push(owner);
        }
    }

    fn is_full(&self) -> bool {
        self.owners.is_some()
    }
}
