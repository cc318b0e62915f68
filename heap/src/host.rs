//! What the heap asks of the program that uses it.

use crate::{Event, Owner, Ref, SafepointTimes};

/// Receives the host's roots during a collection.
pub trait Visitor {
    /// Keeps the object in `slot` alive, and rewrites `slot` if it moves. Null is ignored.
    fn visit(&mut self, slot: &mut Ref);

    /// Keeps `owner` alive, and with it its shapes and roots.
    fn visit_owner(&mut self, _owner: Owner) {}

    /// Whether owners may die in this pass. If not, the host need not name them.
    fn is_full(&self) -> bool {
        false
    }
}

/// The heap's user, as the collector sees it.
///
/// Every method is called on the collecting thread while all other mutators are stopped, and none may allocate or
/// panic. `roots` and `keep_soft` run in the middle of a collection, and may not create, set or free roots. The
/// others run when the heap is whole again: there, loads, [`Heap::store_ref`](crate::Heap::store_ref) and all
/// operations on roots work.
///
/// # Safety
/// `roots` must visit every reference outside the heap that will be used again, and only null or current
/// references. It must visit each slot **exactly once** per call: a full collection would move a slot twice. No method
/// may allocate, collect or unwind.
pub unsafe trait Host: Send + Sync {
    /// Visits the references on all threads' stacks. One collection may call this several times. Objects may be
    /// half moved meanwhile, so it must not read them.
    fn roots(&self, visitor: &mut dyn Visitor);

    /// Whether this object's soft referent, which nothing stronger holds, should stay. Its data fields can be read.
    fn keep_soft(&self, _holder: Ref) -> bool {
        true
    }

    /// These objects' weak fields have been cleared or, if final, have lost every stronger path to their referent.
    fn cleared(&self, _holders: &[Ref]) {}

    /// These owners are dead. Their shapes and roots are freed when this returns; the roots are null already.
    fn unloaded(&self, _owners: &[Owner]) {}

    /// A collection has ended. It is reported before `cleared` and `unloaded` are, so the shapes it names still exist.
    fn collected(&self, _event: &Event) {}

    /// A full collection is about to start, and the heap can be walked. It is not called after a promotion failure.
    fn before_full_collection(&self) {}

    /// A full collection has ended and freed the dead owners, and the heap can be walked.
    fn after_full_collection(&self) {}

    /// A safepoint's operation, which need not be a collection, has ended.
    fn safepoint_ending(&self, _times: &SafepointTimes) {}
}

// SAFETY: a program that keeps all its references in `Root`s has no others to visit.
unsafe impl Host for () {
    fn roots(&self, _visitor: &mut dyn Visitor) {}
}
