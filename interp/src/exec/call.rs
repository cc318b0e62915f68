//! Calls, once linked.
//!
//! Every call is two cells: `callee (64 bits), selector (32 bits), four argument slots, dst, frame distance`.

use std::marker::PhantomData;
use std::ptr;

use heap::{Ref, Root};

use super::operand::{InSlot, Source, Value};
use super::{Dispatch, Exit, Handler, Instruction, Next, Registers, Resume, handler, link, stubs};
use crate::code::Ip;
use crate::dispatch::Key;
use crate::ir::INLINE_ARGUMENTS;
use crate::memory::Objects;
use crate::stack::{Fp, Position};
use crate::{Fault, Method, Slot, Thread, Thrown};

pub const CELLS: usize = 2;
pub const CALLEE: usize = 0;
pub const SELECTOR: usize = 4;
pub const ARGUMENTS: usize = 6;
pub const DST: usize = 10;
const DISTANCE: usize = 11;

/// The slots from the frame that makes the call at `call` to its callee's.
#[inline(always)]
pub unsafe fn frame_distance(call: Ip) -> usize {
    call.read::<u16>(DISTANCE).into()
}

/// Pops the frame, and gives `value` to the call that made it.
#[inline(always)]
pub unsafe fn return_value(r: Registers, value: impl Value) -> Exit {
    let Position { ip, fp } = r.fp.continuation();
    Registers { ip: ip.before(CELLS), fp, ..r }.finish_into::<Dispatch>(DST, value, CELLS)
}

/// The same, for a slow path.
pub unsafe fn returned(fp: Fp, value: Slot) -> Resume {
    let at = fp.continuation();
    Position { ip: at.ip.before(CELLS), ..at }.set(DST, value);
    Resume { at, accumulator: value }
}

/// Gives `value` to the call that a frame is `waiting` in, and says where it goes on.
pub unsafe fn finish(thread: &Thread, waiting: Position, value: Slot) -> Position {
    let call = Position { ip: waiting.ip.before(1), ..waiting };
    call.set(DST, value);
    thread.accumulator.set(value);
    Position { ip: call.ip.after(CELLS), ..call }
}

/// An inline cache: a receiver's shape, with a callee or some other payload of 48 bits. Shapes with larger ids than
/// fit are never cached.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Cache(pub u64);

impl Cache {
    pub fn new(shape: u32, payload: u64) -> Option<Cache> {
        (shape >> 16 == 0 && payload >> 48 == 0).then(|| Cache(payload << 16 | u64::from(shape)))
    }

    #[inline(always)]
    pub fn get(self, shape: u32) -> Option<u64> {
        (u32::from(self.0 as u16) == shape).then_some(self.0 >> 16)
    }
}

/// A callee, and the last argument that its call site adds.
pub struct Bound {
    pub method: *const Method,
    pub appendix: Root,
    pub has_receiver: bool,
}

/// How a call finds its method.
pub trait Target {
    /// Returns `None` if the receiver is null, or its class has not met this selector.
    unsafe fn find<'m>(r: Registers) -> Option<&'m Method>;

    /// Adds to the arguments in the new frame.
    #[inline(always)]
    unsafe fn append(_: Registers, _callee: Fp, _: &Method) {}
}

#[inline(always)]
pub unsafe fn receiver(r: Registers) -> Option<Ref> {
    Some(InSlot::read::<Ref>(r, ARGUMENTS)).filter(|receiver| !receiver.is_null())
}

/// The callee is a method with no receiver.
pub struct Static;
/// The callee is a method with a receiver.
pub struct Special;
/// The callee is a method of either sort.
pub struct Either;
/// The receiver's class selects.
pub struct Selected;
/// The callee is a [`Cache`] in front of [`Selected`].
pub struct Cached;
/// The callee is a [`Bound`].
pub struct Appended;

impl Target for Static {
    #[inline(always)]
    unsafe fn find<'m>(r: Registers) -> Option<&'m Method> {
        Some(r.ip.read(CALLEE))
    }
}

impl Target for Special {
    #[inline(always)]
    unsafe fn find<'m>(r: Registers) -> Option<&'m Method> {
        receiver(r).and(Static::find(r))
    }
}

impl Target for Either {
    #[inline(always)]
    unsafe fn find<'m>(r: Registers) -> Option<&'m Method> {
        Static::find(r).filter(|method| method.is_static() || receiver(r).is_some())
    }
}

#[inline(always)]
unsafe fn select<'m>(r: Registers, shape: u32) -> Option<&'m Method> {
    let class = Objects::class_of_shape(r.thread(), shape);
    class.dispatch.get(Key::from_bits(r.ip.read(SELECTOR))).map(|method| method_at(method))
}

#[inline(always)]
pub unsafe fn method_at<'m>(address: usize) -> &'m Method {
    std::hint::assert_unchecked(address != 0);
    &*ptr::with_exposed_provenance(address)
}

impl Target for Selected {
    #[inline(always)]
    unsafe fn find<'m>(r: Registers) -> Option<&'m Method> {
        select(r, r.objects.shape(receiver(r)?))
    }
}

impl Target for Cached {
    #[inline(always)]
    unsafe fn find<'m>(r: Registers) -> Option<&'m Method> {
        let shape = r.objects.shape(receiver(r)?);
        match r.ip.read::<Cache>(CALLEE).get(shape) {
            Some(method) => Some(method_at(method as usize)),
            None => {
                super::rarely();
                select(r, shape)
            }
        }
    }
}

impl Target for Appended {
    #[inline(always)]
    unsafe fn find<'m>(r: Registers) -> Option<&'m Method> {
        let bound = r.ip.read::<&Bound>(CALLEE);
        (!bound.has_receiver || receiver(r).is_some()).then(|| &*bound.method)
    }

    #[inline(always)]
    unsafe fn append(r: Registers, callee: Fp, method: &Method) {
        callee.slot(method.argument_slots() - 1).write(Slot::from_ref(r.ip.read::<&Bound>(CALLEE).appendix.get()));
    }
}

/// Copies the first `count` arguments of the call at `at` to `callee`.
#[inline(always)]
pub unsafe fn copy_arguments(at: Position, callee: Fp, count: usize) {
    for argument in 0..count {
        callee.slot(argument).write(at.get(ARGUMENTS + argument));
    }
}

/// A call that copies `COUNT` of its arguments.
pub struct Call<T, const COUNT: usize = INLINE_ARGUMENTS>(PhantomData<T>);

impl<T: Target, const COUNT: usize> Instruction for Call<T, COUNT> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let Some(method) = T::find(r) else { return r.slow(link::call_missed) };
        let callee = r.fp.above(frame_distance(r.ip));
        copy_arguments(r.position(), callee, COUNT);
        T::append(r, callee, method);
        callee.write_header(method, r.ip.after(CELLS));
        if callee > r.thread().limit.get() || r.thread().mutator().poll_requested() {
            return r.slow(call_interrupted);
        }
        r.enter(Position { ip: method.entry(), fp: callee })
    }
}

unsafe fn callee_frame(thread: &Thread, at: Position) -> Result<Fp, Thrown> {
    let callee = at.fp.above(frame_distance(at.ip));
    if thread.can_push_frame(callee) { Ok(callee) } else { Err(thread.raise(Fault::StackOverflow)) }
}

/// Handles a poll, or the stack limit, once the callee's arguments and header have been written.
unsafe fn call_interrupted(thread: &Thread, at: Position) -> Result<Resume, Thrown> {
    let callee = callee_frame(thread, at)?;
    if callee > thread.limit.get() {
        // The call is in the reserved stack, so running the instruction again would only come back here.
        return Ok(Position { ip: callee.method().entry(), fp: callee }.resume());
    }
    super::poll(thread, at)
}

/// A call of a method that has a [`Leaf`](crate::Leaf), which needs no frame unless that declines.
pub struct CallLeaf<T, const COUNT: usize = INLINE_ARGUMENTS>(PhantomData<T>);

impl<T: Target, const COUNT: usize> Instruction for CallLeaf<T, COUNT> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let Some(method) = T::find(r) else { return r.slow(link::call_missed) };
        let callee = r.fp.above(frame_distance(r.ip));
        copy_arguments(r.position(), callee, COUNT);
        callee.set_method(method);
        if let Some(result) = method.leaf.unwrap_unchecked()(r.thread(), callee.slot(0)) {
            return Registers { objects: Objects::of(r.thread()), ..r }.finish_into::<N>(DST, result, CELLS);
        }
        let method = callee.method();
        callee.write_header(method, r.ip.after(CELLS));
        if callee > r.thread().limit.get() || r.thread().mutator().poll_requested() {
            return r.slow(call_interrupted);
        }
        Registers { objects: Objects::of(r.thread()), ..r }.enter(Position { ip: stubs::body_of(method), fp: callee })
    }
}

/// The handler of a call of `method`, which has a leaf.
pub fn call_leaf<T: Target>(method: &Method) -> Handler {
    if method.argument_slots() <= 2 { handler::<CallLeaf<T, 2>> } else { handler::<CallLeaf<T>> }
}

/// Makes a call that cannot be linked yet.
pub unsafe fn push(thread: &Thread, at: Position, method: &Method) -> Result<Resume, Thrown> {
    let callee = callee_frame(thread, at)?;
    if thread.mutator().poll_requested() {
        thread.mutator().safepoint();
    }
    copy_arguments(at, callee, INLINE_ARGUMENTS);
    callee.write_header(method, at.ip.after(CELLS));
    Ok(Position { ip: method.entry(), fp: callee }.resume())
}

/// The handler of a call of `method`.
pub fn call<T: Target>(method: &Method) -> Handler {
    // More variants would save a copy or two, but split the calls among more superinstructions.
    if method.argument_slots() <= 2 { handler::<Call<T, 2>> } else { handler::<Call<T>> }
}
