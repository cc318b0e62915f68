//! Allocation, casts and locks.

use std::marker::PhantomData;

use constpool::Kind;
use heap::{Ref, ShapeId};

use super::operand::{InAcc, InSlot, Source, Stored};
use super::{Exit, Form, Handler, Instruction, Next, Registers, Resume, handler};
use crate::class::Probe;
use crate::memory::Objects;
use crate::stack::Position;
use crate::{Class, Fault, Slot, Thread, Thrown};

/// The longest array, which is HotSpot's.
const MAX_ARRAY_LENGTH: u32 = i32::MAX as u32 - 2;

/// The unit of the shape that is allocated.
pub const SHAPE: usize = 2;
/// The unit of the class that a cast names.
pub const CLASS: usize = 4;
/// The unit of that class's [`Probe`].
pub const PROBE: usize = 8;

/// `dst, size in bytes, shape`.
pub struct New;

impl Instruction for New {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        match r.thread().mutator().try_alloc(ShapeId::from_bits(r.ip.read(SHAPE)), r.ip.read::<u16>(1).into()) {
            Some(object) => r.finish::<N>(object, 1),
            None => r.slow(|thread, at| {
                Ok(at.finish(Slot::from_ref(allocate(thread, ShapeId::from_bits(at.ip.read(SHAPE)))?), 1))
            }),
        }
    }
}

pub fn allocate(thread: &Thread, shape: ShapeId) -> Result<Ref, Thrown> {
    thread.mutator().alloc(shape).map_err(|error| thread.raise(Fault::OutOfMemory(error)))
}

/// `dst, length, shape`.
pub struct NewArray<const ELEMENT_SIZE: usize>;

impl<const ELEMENT_SIZE: usize> Instruction for NewArray<ELEMENT_SIZE> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        // A negative length looks too large for any buffer.
        let (shape, length) = (ShapeId::from_bits(r.ip.read(SHAPE)), InSlot::read::<i32>(r, 1) as u32);
        match r.thread().mutator().try_alloc_array(shape, ELEMENT_SIZE, length) {
            Some(array) => r.finish::<N>(array, 1),
            None => r.slow(|thread, at| {
                let array = allocate_array(thread, ShapeId::from_bits(at.ip.read(SHAPE)), at.get(1).int())?;
                Ok(at.finish(Slot::from_ref(array), 1))
            }),
        }
    }
}

pub fn new_array(element: Kind) -> Handler {
    match element.size() {
        1 => handler::<NewArray<1>>,
        2 => handler::<NewArray<2>>,
        4 => handler::<NewArray<4>>,
        _ => handler::<NewArray<8>>,
    }
}

fn allocate_array(thread: &Thread, shape: ShapeId, length: i32) -> Result<Ref, Thrown> {
    let length = u32::try_from(length).map_err(|_| thread.raise(Fault::NegativeSize(length)))?;
    if length > MAX_ARRAY_LENGTH {
        return Err(thread.raise(Fault::ArraySize));
    }
    thread.mutator().alloc_array(shape, length).map_err(|error| thread.raise(Fault::OutOfMemory(error)))
}

/// Makes an array of `class`, filled with arrays to as many levels as there are `lengths`.
pub unsafe fn allocate_arrays(thread: &Thread, class: &Class, lengths: &[Slot]) -> Result<Ref, Thrown> {
    if let Some(length) = lengths.iter().find(|length| length.int() < 0) {
        return Err(thread.raise(Fault::NegativeSize(length.int())));
    }
    let mut array = allocate_array(thread, class.shape().unwrap_unchecked(), lengths[0].int())?;
    if let (Some(element), [length, rest @ ..]) = (class.element(), lengths)
        && !rest.is_empty()
    {
        for index in 0..length.int() as u32 {
            let inner;
            (array, inner) = thread.holding(array, || allocate_arrays(thread, element, rest));
            let address = Objects::of(thread).element(array, index, Ref::SIZE);
            Ref::store_and_remember(thread, address, inner?, std::sync::atomic::Ordering::Relaxed);
        }
    }
    Ok(array)
}

/// `dst, object, _, class, probe`: a `checkcast` if `CAST`, or else an `instanceof`.
pub struct TypeCheck<const CAST: bool, const SHALLOW: bool, O>(PhantomData<O>);

impl<const CAST: bool, const SHALLOW: bool, O: Source> Instruction for TypeCheck<CAST, SHALLOW, O> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let object = O::read::<Ref>(r, 1);
        if object.is_null() {
            return r.finish::<N>(0, 2);
        }
        let (class, probe) = (r.objects.class_of(r.thread(), object), r.ip.read::<Probe>(PROBE));
        match if SHALLOW { Some(class.displays(probe)) } else { class.has_learnt(probe) } {
            Some(true) if CAST => r.finish::<N>(object, 2),
            Some(answer) if !CAST => r.finish::<N>(i32::from(answer), 2),
            _ => r.slow(search::<CAST>),
        }
    }
}

unsafe fn search<const CAST: bool>(thread: &Thread, at: Position) -> Result<Resume, Thrown> {
    let (from, to) = (thread.class_of(at.get(1).reference()), at.ip.read::<&Class>(CLASS));
    match from.is_subtype_of(to) {
        answer if !CAST => Ok(at.finish(Slot::from_bool(answer), 2)),
        true => Ok(at.finish(at.get(1), 2)),
        false => Err(thread.raise(Fault::ClassCast { from, to })),
    }
}

pub fn type_check(cast: bool, class: &Class, object: Form) -> Handler {
    static TABLE: [[[Handler; 2]; 2]; 2] = table!(const CAST: bool = [false, true] =>
        table!(const SHALLOW: bool = [false, true] => table!(O = [InSlot, InAcc] => handler::<TypeCheck<CAST, SHALLOW, O>>)));
    TABLE[usize::from(cast)][usize::from(class.probe().is_shallow())][object as usize]
}

/// `dst`: the mirror of the method's class.
pub struct Mirror;

impl Instruction for Mirror {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        r.finish::<N>(r.fp.method().class().mirror().get(), 1)
    }
}

/// `object`.
pub struct Lock;

impl Instruction for Lock {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let object = InSlot::read::<Ref>(r, 0);
        if object.is_null() {
            r.null_pointer()
        } else if r.thread().locks.try_lock(r.objects, object) {
            r.next::<N>(1)
        } else {
            r.slow(|thread, at| {
                thread.lock_with(at.get(0).reference(), |object| thread.host().lock_or_suspend(object))?;
                Ok(at.next(1))
            })
        }
    }
}

/// `object`.
pub struct Unlock;

impl Instruction for Unlock {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let object = InSlot::read::<Ref>(r, 0);
        if r.thread().locks.try_unlock(r.objects, object) {
            r.next::<N>(1)
        } else if object.is_null() {
            r.null_pointer()
        } else {
            r.slow(|thread, at| thread.unlock(at.get(0).reference()).map(|()| at.next(1)))
        }
    }
}

/// `dst`: how many locks the thread holds.
pub struct CountLocks;

impl Instruction for CountLocks {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        r.slow(|thread, at| Ok(at.finish(Slot::from_int(thread.locks().len() as i32), 1)))
    }
}

/// `count` of the locks that the thread should hold.
pub struct AuditLocks;

impl Instruction for AuditLocks {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        r.slow(|thread, at| {
            let locks = thread.locks();
            let extra = locks.get(at.get(0).int() as usize..).unwrap_or_default();
            extra.iter().rev().try_for_each(|lock| thread.unlock(lock.object))?;
            if extra.is_empty() { Ok(at.next(1)) } else { Err(thread.raise(Fault::MonitorState)) }
        })
    }
}
