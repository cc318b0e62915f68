//! What compiled code calls the VM for. Those that take a [`Return`] may collect; the others never do.
#![allow(unsafe_op_in_unsafe_fn)]

use std::sync::atomic::Ordering;

use constpool::Kind;
use heap::{Ref, ShapeId};
use smallvec::SmallVec;

use super::activation::{Activation, Return};
use super::rebuild::{self, Then};
use super::{Catcher, Compiler, Deoptimisation, Point, Reason, Selector, ShapeCache, Trigger, abi};
use crate::exec::{self, link, stubs};
use crate::memory::Objects;
use crate::stack::{ENTRY_FRAME, Fp, Position};
use crate::{Body, Class, Fault, Leaf, Method, Slot, Thread, tier};

unsafe fn compiler(thread: &Thread) -> &dyn Compiler {
    thread.classes().compiler().unwrap_unchecked()
}

/// Lets the stack be walked from the frame that made `call`, and gives that frame.
unsafe fn stop_at(thread: &Thread, call: *mut Return) -> Option<Activation<'_>> {
    Activation::set_top_call(thread.top.get().fp, call);
    Activation::new(compiler(thread), call)
}

/// What a leaf gives, in two registers.
#[repr(C)]
pub struct Answer {
    result: Slot,
    is_given: bool,
}

#[allow(improper_ctypes_definitions)]
pub unsafe extern "C" fn run_leaf(thread: &Thread, arguments: *const Slot, leaf: Leaf) -> Answer {
    let result = leaf(thread, arguments);
    Answer { result: result.unwrap_or(Slot::ZERO), is_given: result.is_some() }
}

/// Runs a method that has no machine code. Its arguments are in place.
pub unsafe extern "C" fn interpret(thread: &Thread, call: *mut Return, method: &Method) -> Slot {
    let (marker, fp) = push_frame(thread, call, method);
    let result = |()| fp.below(ENTRY_FRAME).slot(0).read();
    let outcome = if !thread.can_push_frame(fp) {
        Err(thread.raise(Fault::StackOverflow))
    } else if thread.mutator().poll_requested() {
        exec::run_after_poll(thread, Position { ip: stubs::first_entry(method.leaf, method.body()), fp }).map(result)
    } else {
        exec::run(thread, Position { ip: method.entry(), fp }).map(result)
    };
    thread.top.set(marker);
    outcome.unwrap_or_else(|_| unwind(thread, call))
}

/// Gives the marker, and the frame of the method that its segment calls.
#[inline(always)]
unsafe fn push_frame(thread: &Thread, call: *mut Return, method: &Method) -> (Position, Fp) {
    let marker = Position { ip: stubs::marker(), fp: thread.top.get().fp };
    Activation::set_top_call(marker.fp, call);
    let (fp, return_address) = rebuild::nest(marker);
    fp.write_header(method, return_address);
    (marker, fp)
}

/// The same as [`interpret`], for a native method that takes no lock.
pub unsafe extern "C" fn call_native(thread: &Thread, call: *mut Return, method: &Method) -> Slot {
    if thread.top.get().fp.above(abi::OUTGOING) > thread.limit.get() || thread.mutator().poll_requested() {
        return interpret(thread, call, method);
    }
    let (marker, fp) = push_frame(thread, call, method);
    thread.top.set(Position { ip: stubs::body(Body::Native), fp });
    let outcome = thread.host().call_native(method, fp.slot(0));
    if outcome.is_err() {
        exec::leave_if_suspended(thread);
    }
    thread.top.set(marker);
    outcome.unwrap_or_else(|_| unwind(thread, call))
}

/// Makes a call on a receiver whose class has not met the selector.
pub unsafe extern "C" fn select(thread: &Thread, call: *mut Return, cache: &ShapeCache) -> Slot {
    stop_at(thread, call);
    match select_keeping_arguments(thread, cache.selector) {
        Some(method) => interpret(thread, call, method),
        None => unwind(thread, call),
    }
}

unsafe fn select_keeping_arguments<'t>(thread: &'t Thread, selector: Selector<'_>) -> Option<&'t Method> {
    let (resolved, arguments) = (selector.resolved(), thread.top.get().fp.above(abi::OUTGOING).slot(0));
    let mut saved = SmallVec::<[Slot; 8]>::from_slice(std::slice::from_raw_parts(arguments, resolved.argument_slots()));
    let references = || resolved.arguments().filter(|&(_, kind)| kind == Kind::Reference).map(|(slot, _)| slot);
    let mark = thread.held.borrow().len();
    thread.held.borrow_mut().extend(references().map(|slot| saved[slot].reference()));
    let selected =
        link::select_by(thread, thread.class_of(saved[0].reference()), resolved, selector.named(), selector.selection);
    references()
        .zip(thread.held.borrow_mut().drain(mark..))
        .for_each(|(slot, moved)| saved[slot] = Slot::from_ref(moved));
    arguments.copy_from_nonoverlapping(saved.as_ptr(), saved.len());
    selected.ok().map(|(_, method)| method)
}

/// Throws from a frame that has no handler for it.
pub unsafe extern "C" fn throw(thread: &Thread, call: *mut Return, exception: Slot) -> ! {
    thread.throw(exception.reference());
    unwind(thread, (*call).frame)
}

/// Passes the pending exception to the frame that made `call`, and on until one catches it or the segment ends.
pub unsafe extern "C" fn unwind(thread: &Thread, mut call: *mut Return) -> ! {
    while let Some(frame) = stop_at(thread, call) {
        match frame.site().map_or(Catcher::Caller, |site| site.catcher) {
            Catcher::Caller => {}
            Catcher::Code(offset) if !frame.code.is_invalid() && !thread.exception().get().is_null() => {
                abi::land(thread, call, frame.code.start + offset as usize, Slot::ZERO);
            }
            catcher => {
                if catcher == Catcher::Interpreter {
                    let waiting = frame.innermost().point;
                    refute(thread, frame, Point { cell: waiting.cell - 1, ..waiting }, true);
                }
                let trigger = if frame.code.is_invalid() { Trigger::Invalidation } else { Trigger::Exception };
                finish_in_interpreter(thread, frame, Then::Unwind, trigger);
            }
        }
        call = frame.own_call();
    }
    abi::abandon(thread, call, true)
}

/// Returns only if the frame has ended with an exception. Its code may have been freed by then.
unsafe fn finish_in_interpreter(thread: &Thread, frame: Activation<'_>, then: Then, trigger: Trigger<'_>) {
    let caller = frame.own_call();
    if compiler(thread).get_diagnostics().traces_deoptimisation {
        compiler(thread).report_deoptimisation(frame.code, Deoptimisation { trigger, snapshot: frame.snapshot() });
    }
    if let Some(result) = rebuild::interpret(thread, compiler(thread), frame, then) {
        abi::land(thread, caller, (*caller).address, result);
    }
}

unsafe fn refute(thread: &Thread, frame: Activation<'_>, point: Point, is_news: bool) {
    if is_news {
        tier::refute(point.method.as_ref(), point.cell as usize, compiler(thread).thresholds());
    }
    compiler(thread).refuted(frame.code);
}

/// Takes an exit.
pub unsafe extern "C" fn leave(thread: &Thread, call: *mut Return, _: Slot) -> ! {
    let frame = stop_at(thread, call).unwrap_unchecked();
    let (exit, caller) = (frame.exit(), frame.own_call());
    match exit.reason {
        Reason::Routine => {}
        Reason::Refuted(point) => refute(thread, frame, point, !exit.taken.swap(true, Ordering::Relaxed)),
        Reason::Unwind => compiler(thread).refuted(frame.code),
    }
    tier::restart_turns(frame.code.method.as_ref());
    let then = if exit.reason == Reason::Unwind { Then::Unwind } else { Then::Run };
    finish_in_interpreter(thread, frame, then, Trigger::Exit(exit));
    unwind(thread, caller)
}

/// A call has returned `result` to code that may no longer run.
pub unsafe extern "C" fn invalid(thread: &Thread, call: *mut Return, result: Slot) -> ! {
    let frame = stop_at(thread, call).unwrap_unchecked();
    let (waiting, caller) = (frame.innermost().point, frame.own_call());
    let is_reference =
        waiting.method.as_ref().code.get().unwrap_unchecked().call_result(waiting.cell) == Kind::Reference;
    finish_in_interpreter(thread, frame, Then::Return(result, is_reference), Trigger::Invalidation);
    unwind(thread, caller)
}

pub unsafe extern "C" fn allocate(thread: &Thread, shape: u32, length: u32) -> Slot {
    Slot::from_ref(thread.mutator().alloc_young(ShapeId::from_bits(shape), length).unwrap_or(Ref::NULL))
}

pub unsafe extern "C" fn remember(thread: &Thread, slot: *const u8) {
    thread.mutator().remember(slot);
}

pub unsafe extern "C" fn is_subtype(thread: &Thread, shape: u32, cache: &ShapeCache) -> Slot {
    Slot::from_bool(Objects::class_of_shape(thread, shape).is_subtype_of(cache.selector.named()))
}

pub unsafe extern "C" fn admits(thread: &Thread, array: Ref, value: Ref) -> Slot {
    Slot::from_bool(
        thread.class_of(array).element().is_some_and(|element| thread.class_of(value).is_subtype_of(element)),
    )
}

pub unsafe extern "C" fn lock(thread: &Thread, object: Ref) -> Slot {
    let objects = Objects::of(thread);
    Slot::from_bool(thread.locks.try_lock(objects, object) || lock_patiently(thread, object))
}

/// Most locks are held so briefly that waiting costs less than an exit.
#[cold]
unsafe fn lock_patiently(thread: &Thread, object: Ref) -> bool {
    const ROUNDS: u32 = 5;
    let attempt = || thread.lock_with(object, |_| Err(crate::Thrown)).is_ok();
    // Each look takes the lock's cache line from its holder, so they come less and less often.
    let pause = |round: u32| (0..16 << round).for_each(|_| std::hint::spin_loop());
    attempt() || (0..ROUNDS).any(|round| (pause(round), attempt()).1)
}

pub unsafe extern "C" fn unlock(thread: &Thread, object: Ref) -> Slot {
    Slot::from_bool(thread.locks.try_unlock(Objects::of(thread), object) || unlock_slowly(thread, object))
}

#[cold]
#[inline(never)]
fn unlock_slowly(thread: &Thread, object: Ref) -> bool {
    thread.holds(object) && thread.unlock(object).is_ok()
}

pub unsafe extern "C" fn count_locks(thread: &Thread) -> Slot {
    Slot::from_int(thread.locks.with(|held| held.len()) as i32)
}

pub unsafe extern "C" fn is_initialising(thread: &Thread, class: &Class) -> Slot {
    Slot::from_bool(thread.host().is_initialising(class))
}

pub unsafe extern "C" fn identity_hash(thread: &Thread, object: Ref) -> Slot {
    Slot::from_int(thread.mutator().identity_hash(object) as i32)
}

pub unsafe extern "C" fn remainder(_: &Thread, left: Slot, right: Slot) -> Slot {
    Slot::from_double(exec::arithmetic::remainder(left.double(), right.double()))
}

pub unsafe extern "C" fn copy_array(
    thread: &Thread,
    from: Ref,
    from_index: i32,
    to: Ref,
    to_index: i32,
    count: i32,
) -> Slot {
    let are_there = !from.is_null() && !to.is_null();
    Slot::from_bool(are_there && exec::intrinsics::copy_array(thread, from, from_index, to, to_index, count))
}

pub unsafe extern "C" fn allocate_arrays(thread: &Thread, shape: u32, lengths: *const Slot, count: usize) -> Slot {
    unsafe fn make(thread: &Thread, class: &Class, lengths: &[Slot]) -> Option<Ref> {
        let (length, rest) = lengths.split_first()?;
        let array = thread.mutator().alloc_young(class.shape()?, length.int() as u32)?;
        for index in (0..length.int() as u32).take_while(|_| !rest.is_empty()) {
            let inner = make(thread, class.element()?, rest)?;
            Objects::of(thread).element(array, index, size_of::<Ref>()).cast::<Ref>().write(inner);
        }
        Some(array)
    }
    let lengths = Some(std::slice::from_raw_parts(lengths, count)).filter(|all| all.iter().all(|it| it.int() >= 0));
    let array = lengths.and_then(|lengths| make(thread, Objects::class_of_shape(thread, shape), lengths));
    Slot::from_ref(array.unwrap_or(Ref::NULL))
}
