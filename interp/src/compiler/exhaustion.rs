//! Deoptimisation when the heap has no room for the objects that scalar replacement has removed.
//!
//! A *reserve* array is dropped to make room, so that the frame's handlers run as they would in the interpreter. If the
//! reserve is used up too, the frame is discarded as on HotSpot: its locks are released and none of its handlers runs.
#![allow(unsafe_op_in_unsafe_fn)]

use constpool::Kind;
use heap::{OutOfMemory, Ref};

use super::activation::Activation;
use super::rebuild::Then;
use super::{Compiler, Op, Scope};
use crate::{Fault, MethodFlags, Thread, translate};

/// The size of the reserve in bytes.
const RESERVE_SIZE: usize = 32 << 10;

/// Allocates the reserve, if there should be one and the heap has ample room. It may collect.
///
/// # Safety
/// `compiler` is the thread's, the thread's stack can be walked, and no exception is pending.
pub unsafe fn refill_reserve(thread: &Thread, compiler: &dyn Compiler) {
    let Some(root) = compiler.get_reserve().filter(|root| root.get().is_null()) else { return };
    let heap = thread.mutator().heap();
    let usage = heap.usage();
    if [usage.eden, usage.old].iter().all(|space| space.used + 8 * RESERVE_SIZE > space.max) {
        return;
    }
    let shape = thread.host().primitive_array(Kind::Byte).ok().and_then(|class| class.shape());
    thread.exception().set(Ref::NULL);
    if let Some(reserve) = shape.and_then(|shape| thread.mutator().alloc_array(shape, RESERVE_SIZE as u32).ok()) {
        heap.set_root(root, reserve);
    }
}

/// Drops the reserve, and returns whether there was one.
///
/// # Safety
/// `compiler` is the thread's.
pub unsafe fn release_reserve(thread: &Thread, compiler: &dyn Compiler) -> bool {
    let root = compiler.get_reserve().filter(|root| !root.get().is_null());
    root.inspect(|&root| thread.mutator().heap().set_root(root, Ref::NULL)).is_some()
}

/// Releases the locks of `frame`, and raises `error` for its caller to handle.
///
/// # Safety
/// `frame` is the thread's top frame, and does not run again.
pub unsafe fn discard_frame(thread: &Thread, frame: Activation<'_>, then: Then, error: OutOfMemory) {
    let caller_lock_count = count_caller_locks(thread, frame).unwrap_or(0);
    // An unwinding with no exception ends the thread, and no handler may stop it.
    if !(matches!(then, Then::Unwind) && thread.exception().replace(Ref::NULL).is_null()) {
        thread.raise(Fault::OutOfMemory(error));
    }
    while let Some(lock) = thread.locks.with(|held| held.get(caller_lock_count..)?.last().copied()) {
        _ = thread.unlock(lock.object);
    }
}

/// How many of the thread's locks the callers of `frame` hold. `None` if it holds fewer than `frame` itself should.
///
/// # Safety
/// `frame` is the thread's top frame.
unsafe fn count_caller_locks(thread: &Thread, frame: Activation<'_>) -> Option<usize> {
    let snapshot = frame.snapshot();
    let elided_count: usize = snapshot.objects.iter().map(|object| usize::from(object.locks)).sum();
    let lock_count = thread.locks.with(|held| held.len()) + elided_count;
    frame.code.chain(snapshot.scope).try_fold(lock_count, |count, scope| count_locks_at_entry(frame, scope, count))
}

/// How many locks the thread held when it entered `scope`, given that it holds `lock_count` in it.
///
/// # Safety
/// `scope` is one of those that `frame` stands for.
unsafe fn count_locks_at_entry(frame: Activation<'_>, scope: &Scope, lock_count: usize) -> Option<usize> {
    let method = scope.point.method.as_ref();
    let code = method.code.get().expect("a method that has been compiled has run");
    let (program, index) = (code.program(method), code.heads().take_while(|&cell| cell <= scope.point.cell as usize));
    let index = index.count() - 1;
    let holds_own_lock = method.flags().contains(MethodFlags::SYNCHRONIZED)
        && program.insts[..index].iter().any(|inst| matches!(inst.op, Op::Lock { .. }));
    // A method with unstructured locking has recorded the count, after taking its own lock.
    let recorded = program.insts.iter().find_map(|inst| match inst.op {
        Op::CountLocks { dst } => scope.slots.iter().find(|slot| slot.0 == dst),
        _ => None,
    });
    if let Some(&(_, source)) = recorded {
        return (frame.read(frame.snapshot(), source).int() as usize).checked_sub(holds_own_lock.into());
    }
    let held = translate::count_held_locks(&program).and_then(|counts| counts[index]);
    lock_count.checked_sub(held.map_or(holds_own_lock.into(), |count| count as usize))
}
