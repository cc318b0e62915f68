//! Assertions of what each collection guarantees. They run in builds with debug assertions, at a cost proportional to
//! that of the collection.

use std::ops::Range;

use super::{minor, verify};
use crate::Owner;
use crate::heap::Shared;

/// Checks the state after a minor collection that emptied Eden and swapped the survivor spaces.
///
/// # Safety
/// The world is stopped, and `promoted` is the part of the old generation that the collection has filled.
pub(super) unsafe fn check_after_minor(heap: &Shared, promoted: Range<usize>, outcome: &minor::Outcome) {
    let spaces = &heap.spaces;
    assert_eq!((spaces.eden.used(), spaces.to().used()), (0, 0), "Eden and the to-space are not empty");
    check_regions(heap);
    check_roots(heap);
    for (range, bytes_by_age) in [spaces.from().objects(), promoted].into_iter().zip([&outcome.ages, &outcome.promoted])
    {
        // SAFETY: the collection has filled both ranges with whole objects and gaps.
        let bytes = unsafe { check_objects(heap, range.clone(), &[]) };
        assert_eq!(bytes, bytes_by_age.iter().sum(), "the age table does not add up to the objects in {range:x?}");
    }
}

/// Checks the state after a full collection, before `dead_owners`, which are sorted, are freed.
///
/// # Safety
/// The world is stopped.
pub(super) unsafe fn check_after_full(heap: &Shared, dead_owners: &[Owner]) {
    check_regions(heap);
    check_roots(heap);
    for region in heap.spaces.all() {
        // SAFETY: compaction leaves only whole objects in a region.
        let bytes = unsafe { check_objects(heap, region.objects(), dead_owners) };
        assert_eq!(bytes, region.used(), "compaction has left a gap in {:x?}", region.objects());
    }
    let (roots, is_dead) = (heap.roots.lock(), |owner: &Owner| dead_owners.binary_search(owner).is_ok());
    assert!(!is_dead(&Owner::IMMORTAL), "the immortal owner is dead");
    assert!(!roots.all().any(|slot| is_dead(&slot.owner())), "a root of a dead owner is not null");
    for owner in roots.owners().filter(|owner| !is_dead(owner)) {
        assert_eq!(roots.links(owner).find(is_dead), None, "live {owner:?} links to a dead owner");
    }
    for slot in roots.all() {
        verify::root(heap, slot.get());
        assert_eq!(slot.is_listed(), heap.spaces.is_young(slot.get()), "the young root list is wrong about a root");
    }
}

/// Each region's objects lie within its capacity, and that within its reservation.
fn check_regions(heap: &Shared) {
    for region in heap.spaces.all() {
        let bounds = [region.start, region.objects().start, region.top(), region.end(), region.limit];
        assert!(bounds.is_sorted(), "a region's start, bottom, top, end and limit are out of order: {bounds:x?}");
    }
}

/// Each root in the young list refers to a young object.
fn check_roots(heap: &Shared) {
    for slot in heap.roots.lock().young() {
        verify::root(heap, slot.get());
        assert!(heap.spaces.is_young(slot.get()), "the young root list holds {:?}, which is not young", slot.get());
    }
}

/// Checks that the objects in `range` have valid, remembered references and live owners. Returns their total size.
///
/// # Safety
/// The world is stopped, and `range` holds only whole objects and gaps.
unsafe fn check_objects(heap: &Shared, range: Range<usize>, dead_owners: &[Owner]) -> usize {
    let mut total_size = 0;
    // SAFETY: both walks need exactly what the caller guarantees.
    unsafe {
        verify::insist(verify::objects(heap, range.clone()));
        heap.walk(range, |object, shape, size| {
            assert!(dead_owners.binary_search(&shape.owner).is_err(), "live {object:?} has dead {:?}", shape.owner);
            total_size += size;
        });
    }
    total_size
}
