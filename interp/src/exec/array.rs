//! Array lengths and elements.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::Relaxed;

use constpool::Kind;
use heap::Ref;

use super::operand::{InAcc, InSlot, STORED, Short, Source, Stored, Value, by_loaded, stored_index};
use super::{Exit, Form, Handler, Instruction, Next, Registers, handler};
use crate::Fault;
use crate::memory::Objects;

/// `dst, array`.
pub struct Length<A>(PhantomData<A>);

impl<A: Source> Instruction for Length<A> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let array = A::read::<Ref>(r, 1);
        if array.is_null() { r.null_pointer() } else { r.finish::<N>(r.objects.length(array) as i32, 1) }
    }
}

pub fn length(array: Form) -> Handler {
    static TABLE: [Handler; 2] = table!(A = [InSlot, InAcc] => handler::<Length<A>>);
    TABLE[array as usize]
}

/// The array in operand 1 and the address of its element in operand 2, if there is one.
#[inline(always)]
unsafe fn element<T: Stored, A: Source, I: Source>(r: Registers) -> Option<(Ref, *mut u8)> {
    let (array, index) = (A::read::<Ref>(r, 1), I::read::<i32>(r, 2) as u32);
    (!array.is_null() && index < r.objects.length(array)).then(|| (array, r.objects.element(array, index, T::SIZE)))
}

#[inline(always)]
unsafe fn no_element<I: Source>(r: Registers) -> Exit {
    r.thread().accumulator.set(I::read::<i32>(r, 2).to_slot());
    r.slow(|thread, at| {
        let (array, index) = (at.get(1).reference(), thread.accumulator.get().int());
        Err(thread.raise(match array.is_null() {
            true => Fault::NullPointer,
            false => Fault::IndexOutOfBounds { index, length: Objects::of(thread).length(array) as i32 },
        }))
    })
}

/// `dst, array, index`.
pub struct Load<T, A, I>(PhantomData<(T, A, I)>);

impl<T: Stored, A: Source, I: Source> Instruction for Load<T, A, I> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        match element::<T, A, I>(r) {
            Some((_, address)) => r.finish::<N>(T::load(address, Relaxed), 1),
            None => no_element::<I>(r),
        }
    }
}

pub fn load(kind: Kind, array: Form, index: Form) -> Handler {
    static TABLE: [[[Handler; 3]; 2]; STORED] = by_loaded!(T => [
        table!(I = [InSlot, InAcc, Short] => handler::<Load<T, InSlot, I>>),
        table!(I = [InSlot, InSlot, Short] => handler::<Load<T, InAcc, I>>),
    ]);
    TABLE[stored_index(kind)][array as usize][index as usize]
}

/// What an array of this type asks of a value.
pub trait Element: Stored {
    /// Whether the value can be stored as it is. A `false` may only mean that it needs a closer look.
    #[inline(always)]
    unsafe fn admits(_: Registers, _array: Ref, _: Self::Value) -> bool {
        true
    }
}

impl Element for i16 {}
impl Element for i32 {}
impl Element for i64 {}
impl Element for f32 {}
impl Element for f64 {}

impl Element for i8 {
    #[inline(always)]
    unsafe fn admits(r: Registers, array: Ref, value: i32) -> bool {
        value as u32 <= 1 || !r.thread().classes().is_boolean_array(r.objects.shape(array))
    }
}

impl Element for Ref {
    #[inline(always)]
    unsafe fn admits(r: Registers, array: Ref, value: Ref) -> bool {
        value.is_null()
            || r.objects.class_of(r.thread(), value).displays(r.objects.class_of(r.thread(), array).element_probe())
    }
}

/// `value, array, index`.
pub struct Store<T, V, A, I>(PhantomData<(T, V, A, I)>);

impl<T: Element, V: Source, A: Source, I: Source> Instruction for Store<T, V, A, I> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let Some((array, address)) = element::<T, A, I>(r) else { return no_element::<I>(r) };
        let value = V::read(r, 0);
        if T::admits(r, array, value) {
            r.store::<N, T>((array, address), value, Relaxed, 1)
        } else if T::IS_REFERENCE {
            r.defer_with::<StoreReference>(address)
        } else {
            super::rarely();
            r.store::<N, bool>((array, address), value.to_slot().int(), Relaxed, 1)
        }
    }
}

/// The rest of a [`Store`] of a value that is not null, and so is in a slot. The element's address is in the
/// accumulator.
struct StoreReference;

impl Instruction for StoreReference {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let (value, array) = (InSlot::read::<Ref>(r, 0), InSlot::read::<Ref>(r, 1));
        let probe = r.objects.class_of(r.thread(), array).element_probe();
        if r.objects.class_of(r.thread(), value).has_learnt(probe) == Some(true) {
            return r.store::<N, Ref>((array, r.deferred_address()), value, Relaxed, 1);
        }
        r.thread().accumulator.set(i64::accumulated(r).to_slot());
        r.slow(|thread, at| {
            let (value, array) = (at.get(0).reference(), at.get(1).reference());
            let class = thread.class_of(value);
            if !thread.class_of(array).element().is_some_and(|element| class.is_subtype_of(element)) {
                return Err(thread.raise(Fault::ArrayStore(class)));
            }
            let address = std::ptr::with_exposed_provenance_mut(thread.accumulator.get().bits() as usize);
            Ref::store_and_remember(thread, address, value, Relaxed);
            Ok(at.next(1))
        })
    }
}

/// At most one operand is in the accumulator.
pub fn store(kind: Kind, value: Form, array: Form, index: Form) -> Handler {
    static TABLE: [[[[Handler; 3]; 2]; 3]; STORED] = table!(T = [i8, i8, i16, i16, i32, i64, f32, f64, Ref] => {
        macro_rules! indices {
            ($v:ty, $a:ty, $acc:ty) => { table!(I = [InSlot, $acc, Short] => handler::<Store<T, $v, $a, I>>) };
        }
        [
            [indices!(InSlot, InSlot, InAcc), indices!(InSlot, InAcc, InSlot)],
            [indices!(InAcc, InSlot, InSlot), indices!(InAcc, InSlot, InSlot)],
            [indices!(Short, InSlot, InAcc), indices!(Short, InAcc, InSlot)],
        ]
    });
    TABLE[stored_index(kind)][value as usize][array as usize][index as usize]
}
