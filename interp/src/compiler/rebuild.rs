//! Deoptimisation: replacing compiled frames by the interpreter's.
//!
//! The objects that a frame has done without are made first, while the collector can still find its references. The
//! rest cannot collect.
#![allow(unsafe_op_in_unsafe_fn)]

use heap::{OutOfMemory, Ref};
use smallvec::SmallVec;

use super::activation::Activation;
use super::{Compiler, Scope, Snapshot, Source, abi, exhaustion, invariants};
use crate::code::Ip;
use crate::exec::{call, field, stubs};
use crate::stack::{Fp, Position};
use crate::{Slot, Thread};

/// Adds the frame's unallocated objects to those that the thread holds.
unsafe fn allocate(thread: &Thread, compiler: &dyn Compiler, frame: Activation<'_>) -> Result<(), OutOfMemory> {
    for object in &frame.snapshot().objects {
        let try_allocate = || match object.length {
            Some(length) => thread.mutator().alloc_array(object.shape, length),
            None => thread.mutator().alloc(object.shape),
        };
        let made = match try_allocate() {
            Err(_) if exhaustion::release_reserve(thread, compiler) => try_allocate(),
            result => result,
        }?;
        thread.held.borrow_mut().push(made);
    }
    Ok(())
}

/// A compiled frame, and the objects that have been made for it.
struct Rebuilder<'a> {
    thread: &'a Thread,
    frame: Activation<'a>,
    snapshot: &'a Snapshot,
    objects: &'a [Ref],
}

impl Rebuilder<'_> {
    unsafe fn value(&self, source: Source) -> Slot {
        let Source::Unallocated(id) = source else { return self.frame.read(self.snapshot, source) };
        let index = self.snapshot.objects.iter().position(|object| object.id == id);
        Slot::from_ref(self.objects[index.expect("a snapshot lists the objects that it mentions")])
    }

    /// Writes the frames from `fp` up, and gives the top one.
    unsafe fn write(&self, mut fp: Fp, mut return_address: Ip) -> Position {
        for (object, &made) in self.snapshot.objects.iter().zip(self.objects) {
            for &(offset, kind, source) in &object.fields {
                field::initialise(self.thread, made, offset, kind, self.value(source));
            }
            // No other thread has seen it, so this does not block.
            (0..object.locks).for_each(|_| self.thread.lock(made));
        }
        let scopes: SmallVec<[&Scope; 16]> = self.frame.code.chain(self.snapshot.scope).collect();
        let mut top = None;
        for scope in scopes.into_iter().rev() {
            if let Some(caller) = top {
                (fp, return_address) = callee_of(caller);
            }
            let method = scope.point.method.as_ref();
            fp.write_header(method, return_address);
            let code = method.code.get().expect("a method that has been compiled has run");
            // The interpreter's stack maps include dead locals, which `scope` omits: they become null.
            fp.slot(0).write_bytes(0, code.extent.into());
            scope.slots.iter().for_each(|&(slot, source)| fp.slot(slot.into()).write(self.value(source)));
            top = Some(Position { ip: Ip::at(&code.cells, scope.point.cell as usize), fp });
        }
        top.expect("a snapshot has a scope")
    }
}

/// The frame and return address of the method that a frame waits for.
unsafe fn callee_of(waiting: Position) -> (Fp, Ip) {
    let call = waiting.ip.before(1);
    (waiting.fp.above(call::frame_distance(call)), call.after(call::CELLS))
}

/// How the interpreter goes on with a frame that it takes over.
#[derive(Clone, Copy)]
pub enum Then {
    /// It runs the instruction that the frame is at.
    Run,
    /// It ends the call that the frame is in, with a result that may be a reference.
    Return(Slot, bool),
    /// It looks for a handler.
    Unwind,
}

/// Has the interpreter run the rest of `frame`, which is the top one.
///
/// The first frame of a segment takes the marker's place, and this does not return. For any other it gives the result,
/// once the interpreter is done, or `None` if an exception is pending.
///
/// If the heap has no room for the frame's unallocated objects, any frame is [discarded](exhaustion::discard_frame),
/// and this returns `None`.
pub unsafe fn interpret(thread: &Thread, compiler: &dyn Compiler, frame: Activation<'_>, then: Then) -> Option<Slot> {
    let (marker, snapshot, caller) = (thread.top.get(), frame.snapshot(), frame.own_call());
    let is_first = (*caller).address == abi::segment_start();
    let result = if let Then::Return(result, true) = then { result.reference() } else { Ref::NULL };
    let mark = thread.held.borrow().len();
    if let Then::Run = then {
        exhaustion::refill_reserve(thread, compiler);
    }
    let (result, allocated) = thread.holding_first(result, || allocate(thread, compiler, frame));
    if let Err(error) = allocated {
        thread.held.borrow_mut().truncate(mark);
        exhaustion::discard_frame(thread, frame, then, error);
        return None;
    }
    if compiler.get_diagnostics().verifies {
        invariants::assert_frame_is_valid(thread, frame, then);
    }

    let (fp, return_address) = if is_first { (marker.fp, marker.fp.return_address()) } else { nest(marker) };
    let mut top =
        Rebuilder { thread, frame, snapshot, objects: &thread.held.borrow()[mark + 1..] }.write(fp, return_address);
    thread.held.borrow_mut().truncate(mark);
    if !is_first {
        Activation::set_top_call(marker.fp, caller);
    }
    match then {
        Then::Run => {
            let accumulated = frame.code.scopes[snapshot.scope as usize].point.accumulated;
            thread.accumulator.set(accumulated.map_or(Slot::ZERO, |slot| top.fp.slot(slot.into()).read()));
        }
        Then::Return(value, is_reference) => {
            top = call::finish(thread, top, if is_reference { Slot::from_ref(result) } else { value });
        }
        Then::Unwind => {}
    }
    thread.top.set(top);
    let unwinds = matches!(then, Then::Unwind);
    if is_first {
        abi::abandon(thread, caller, unwinds);
    }
    let outcome = crate::exec::run_from_top(thread, unwinds);
    thread.top.set(marker);
    outcome.ok().map(|()| fp.below(crate::stack::ENTRY_FRAME).slot(0).read())
}

/// Starts a call from a segment into the interpreter. Gives the callee's frame and its return address.
#[inline]
pub unsafe fn nest(marker: Position) -> (Fp, Ip) {
    let callee = marker.fp.above(abi::OUTGOING);
    callee.below(crate::stack::ENTRY_FRAME).write_entry(marker);
    (callee, stubs::halt_in_compiled())
}
