//! Checks of the heap's invariants, for stress mode and for tests.

use std::ops::Range;

use super::RootVisitor;
use crate::heap::Shared;
use crate::shape::Kind;
use crate::{Ref, header};

/// Freed memory is filled with this. As a header it names no shape, and as a reference no object.
pub(super) const POISON: u8 = 0xeb;

/// A broken invariant, which means that unsafe code has broken its promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Corruption {
    /// A root refers to no object.
    #[error("a root holds {value:?}, which is no object: was it kept across a collection?")]
    Root {
        /// The root's contents.
        value: Ref,
    },
    /// A field or an element refers to no object.
    #[error("{object:?} of shape {shape} holds {value:?} at offset {offset}, which is no object: a stale reference?")]
    Field {
        /// The object with the field.
        object: Ref,
        /// Its shape's id.
        shape: u32,
        /// The field's offset.
        offset: usize,
        /// The field's contents.
        value: Ref,
    },
    /// An old object refers to a young one, and the card table does not say so.
    #[error("old {object:?} of shape {shape} was given a young reference at offset {offset} without the barrier")]
    Barrier {
        /// The object with the field.
        object: Ref,
        /// Its shape's id.
        shape: u32,
        /// The field's offset.
        offset: usize,
    },
}

fn is_null_or_object(heap: &Shared, value: Ref) -> bool {
    value.is_null()
        || heap.spaces.all().iter().any(|region| region.objects().contains(&value.offset()))
            // SAFETY: the offset is in a space.
            && heap.shapes.view().of(unsafe { heap.spaces.memory.header(value) }).kind != Kind::Free
}

/// Stress mode stops at the first fault, while it is still near its cause.
pub(crate) fn insist(result: Result<(), Corruption>) {
    if let Err(corruption) = result {
        panic!("the heap is corrupt: {corruption}");
    }
}

pub(super) fn root(heap: &Shared, value: Ref) {
    insist(check_root(heap, value));
}

fn check_root(heap: &Shared, value: Ref) -> Result<(), Corruption> {
    if is_null_or_object(heap, value) { Ok(()) } else { Err(Corruption::Root { value }) }
}

/// # Safety
/// The world is stopped, and `range` holds only whole objects and gaps.
pub(super) unsafe fn objects(heap: &Shared, range: Range<usize>) -> Result<(), Corruption> {
    let (memory, mut result) = (heap.spaces.memory, Ok(()));
    // SAFETY: the walk gives objects with their shapes.
    unsafe {
        heap.walk(range, |object, info, _| {
            debug_assert!(!memory.header(object).has(header::FORWARDED));
            info.for_each_slot(memory, object, |slot| {
                let (value, offset) = (memory.load(slot), slot - object.offset());
                let shape = memory.header(object).shape().bits();
                if !is_null_or_object(heap, value) {
                    result = Err(Corruption::Field { object, shape, offset, value });
                } else if !heap.spaces.is_young(object) && heap.spaces.is_young(value) && !heap.cards.contains(slot) {
                    result = Err(Corruption::Barrier { object, shape, offset });
                }
            });
        });
    }
    result
}

/// # Safety
/// The world is stopped.
pub(crate) unsafe fn everything(heap: &Shared) -> Result<(), Corruption> {
    let mut result = heap.roots.lock().all().try_for_each(|slot| check_root(heap, slot.get()));
    let object = |value| {
        result = result.and(check_root(heap, value));
        value
    };
    heap.host.roots(&mut RootVisitor { object, owners: None });
    // SAFETY: in a stopped world a region holds only whole objects and gaps.
    result.and_then(|()| heap.spaces.all().iter().try_for_each(|region| unsafe { objects(heap, region.objects()) }))
}
