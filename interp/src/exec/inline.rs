//! Calls of trivial methods, which the call site carries out itself. They keep the layout of a call.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::Relaxed;

use heap::Ref;

use super::call::{self, ARGUMENTS, CALLEE, CELLS, Cache, Call, DST, Either, SELECTOR, Selected, Target};
use super::operand::{InSlot, Source, Stored, by_loaded, by_stored, stored_index};
use super::{Exit, Handler, Instruction, Next, Registers, handler};
use crate::Field;

/// What must hold for the site to skip the call.
pub trait Guard {
    /// How the call is made otherwise.
    type Otherwise: Target;

    /// Returns the first argument, and the field's offset or the constant.
    unsafe fn check(r: Registers) -> Option<(Ref, u32)>;
}

/// Nothing: the work has no use for its arguments, or checks them itself. The payload is in place of the selector.
pub struct Always;
/// The first argument is not null. The payload is in place of the selector.
pub struct NonNull;
/// The receiver has the shape in the [`Cache`], which holds the payload.
pub struct SameShape;

impl Guard for Always {
    type Otherwise = Either;

    #[inline(always)]
    unsafe fn check(r: Registers) -> Option<(Ref, u32)> {
        Some((Ref::NULL, r.ip.read(SELECTOR)))
    }
}

impl Guard for NonNull {
    type Otherwise = Either;

    #[inline(always)]
    unsafe fn check(r: Registers) -> Option<(Ref, u32)> {
        Some((call::receiver(r)?, r.ip.read(SELECTOR)))
    }
}

impl Guard for SameShape {
    type Otherwise = Selected;

    #[inline(always)]
    unsafe fn check(r: Registers) -> Option<(Ref, u32)> {
        let receiver = call::receiver(r)?;
        Some((receiver, r.ip.read::<Cache>(CALLEE).get(r.objects.shape(receiver))? as u32))
    }
}

/// The work of a trivial method or an intrinsic, which may still leave it to a call.
pub trait Work {
    unsafe fn run<N: Next, Otherwise: Target>(r: Registers, object: Ref, payload: u32) -> Exit;
}

pub struct Empty;
pub struct Constant;
pub struct Getter<T>(PhantomData<T>);
pub struct Setter<T>(PhantomData<T>);

impl Work for Empty {
    #[inline(always)]
    unsafe fn run<N: Next, Otherwise: Target>(r: Registers, _: Ref, _: u32) -> Exit {
        r.next::<N>(CELLS)
    }
}

impl Work for Constant {
    #[inline(always)]
    unsafe fn run<N: Next, Otherwise: Target>(r: Registers, _: Ref, value: u32) -> Exit {
        r.finish_into::<N>(DST, value as i32, CELLS)
    }
}

impl<T: Stored> Work for Getter<T> {
    #[inline(always)]
    unsafe fn run<N: Next, Otherwise: Target>(r: Registers, object: Ref, offset: u32) -> Exit {
        r.finish_into::<N>(DST, T::load(r.objects.field(object, offset as usize), Relaxed), CELLS)
    }
}

impl<T: Stored> Work for Setter<T> {
    #[inline(always)]
    unsafe fn run<N: Next, Otherwise: Target>(r: Registers, object: Ref, offset: u32) -> Exit {
        r.store::<N, T>(
            (object, r.objects.field(object, offset as usize)),
            InSlot::read(r, ARGUMENTS + 1),
            Relaxed,
            CELLS,
        )
    }
}

pub struct Inline<G, W>(PhantomData<(G, W)>);

impl<G: Guard, W: Work> Instruction for Inline<G, W> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        match G::check(r) {
            Some((object, payload)) => W::run::<N, G::Otherwise>(r, object, payload),
            None => r.defer::<Call<G::Otherwise>>(),
        }
    }
}

/// How a call site can do its callee's work.
#[derive(Clone, Copy)]
pub struct Inlined {
    /// The handler for a call that always reaches the method.
    pub direct: Handler,
    /// The handler for a call that reaches it for one shape.
    pub guarded: Option<Handler>,
    pub payload: u32,
}

impl Inlined {
    fn new<G: Guard, W: Work>(payload: u32) -> Inlined {
        Inlined { direct: handler::<Inline<G, W>>, guarded: Some(handler::<Inline<SameShape, W>>), payload }
    }

    pub fn empty(is_static: bool) -> Inlined {
        if is_static { Inlined::new::<Always, Empty>(0) } else { Inlined::new::<NonNull, Empty>(0) }
    }

    pub fn constant(is_static: bool, value: i32) -> Inlined {
        (if is_static { Inlined::new::<Always, Constant> } else { Inlined::new::<NonNull, Constant> })(value as u32)
    }

    pub fn getter(field: Field<'_>) -> Inlined {
        by_loaded!(T => Inlined::new::<NonNull, Getter<T>> as fn(_) -> _)[stored_index(field.kind)](field.offset)
    }

    pub fn setter(field: Field<'_>) -> Inlined {
        by_stored!(T => Inlined::new::<NonNull, Setter<T>> as fn(_) -> _)[stored_index(field.kind)](field.offset)
    }
}
