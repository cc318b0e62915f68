//! The types of values, and the places where an instruction finds them.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicU16, AtomicU32, AtomicU64, Ordering};

use constpool::Kind;
use heap::Ref;

use super::Registers;
use crate::{Slot, Thread};

/// A type that a slot can hold.
pub trait Value: Copy {
    fn from_slot(slot: Slot) -> Self;
    fn to_slot(self) -> Slot;

    /// Reads it from its accumulator.
    #[inline(always)]
    unsafe fn accumulated(r: Registers) -> Self {
        Self::from_slot(Slot::from_bits(r.integer.assume_init()))
    }

    /// Puts it in its accumulator.
    #[inline(always)]
    fn accumulate(self, r: Registers) -> Registers {
        Registers { integer: MaybeUninit::new(self.to_slot().bits()), ..r }
    }

    /// Reads it from a slot with a load of its own size.
    #[inline(always)]
    unsafe fn read(slot: *const Slot) -> Self {
        slot.cast::<Self>().read()
    }
}

macro_rules! values {
    ($($ty:ty: $get:ident, $wrap:ident $(, $accumulator:ident)?;)*) => {$(
        impl Value for $ty {
            #[inline(always)]
            fn from_slot(slot: Slot) -> Self {
                slot.$get()
            }

            #[inline(always)]
            fn to_slot(self) -> Slot {
                Slot::$wrap(self)
            }

            $(#[inline(always)]
            unsafe fn accumulated(r: Registers) -> Self {
                r.$accumulator.assume_init()
            }

            #[inline(always)]
            fn accumulate(self, r: Registers) -> Registers {
                Registers { $accumulator: MaybeUninit::new(self), ..r }
            })?
        }
    )*};
}

values! {
    i32: int, from_int;
    i64: long, from_long;
    Ref: reference, from_ref;
    f32: float, from_float, float;
    f64: double, from_double, double;
}

/// A value of unknown type goes to every accumulator.
impl Value for Slot {
    #[inline(always)]
    fn from_slot(slot: Slot) -> Self {
        slot
    }

    #[inline(always)]
    fn to_slot(self) -> Slot {
        self
    }

    #[inline(always)]
    fn accumulate(self, r: Registers) -> Registers {
        self.long().accumulate(self.float().accumulate(self.double().accumulate(r)))
    }
}

/// Where an operand is. It indexes tables of handlers, in which each lists the [`Source`]s in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Slot,
    Accumulator,
    /// In the instruction, in the way that is usual for it.
    Constant,
    /// In an extra cell.
    Wide,
}

/// One [`Form`].
pub trait Source {
    /// How many cells it adds to its instruction.
    const CELLS: usize = 0;

    unsafe fn read<T: Value>(r: Registers, unit: usize) -> T;
}

/// The operand names a slot.
pub struct InSlot;
/// The operand names the slot that the instruction before has written, and the value is in the accumulator too.
pub struct InAcc;
/// The operand is a sign-extended 16-bit constant.
pub struct Short;
/// The operand and the unit after it are a sign-extended 32-bit constant.
pub struct Word;
/// The constant is the first half of the second cell.
pub struct Wide;

impl Source for InSlot {
    #[inline(always)]
    unsafe fn read<T: Value>(r: Registers, unit: usize) -> T {
        T::read(r.fp.slot(r.ip.read::<u16>(unit).into()))
    }
}

impl Source for InAcc {
    #[inline(always)]
    unsafe fn read<T: Value>(r: Registers, _: usize) -> T {
        T::accumulated(r)
    }
}

impl Source for Short {
    #[inline(always)]
    unsafe fn read<T: Value>(r: Registers, unit: usize) -> T {
        T::from_slot(Slot::from_long(r.ip.read::<i16>(unit).into()))
    }
}

impl Source for Word {
    #[inline(always)]
    unsafe fn read<T: Value>(r: Registers, unit: usize) -> T {
        T::from_slot(Slot::from_long(r.ip.read::<i32>(unit).into()))
    }
}

impl Source for Wide {
    const CELLS: usize = 1;

    #[inline(always)]
    unsafe fn read<T: Value>(r: Registers, _: usize) -> T {
        T::read(r.ip.operand(4))
    }
}

/// The type of a field or an array element. Java threads may race on those, so every access is atomic.
pub trait Stored {
    /// What it is in a slot.
    type Value: Value;
    const SIZE: usize;
    const IS_REFERENCE: bool;

    unsafe fn load(address: *mut u8, order: Ordering) -> Self::Value;
    /// Stores with no barrier.
    unsafe fn store(address: *mut u8, value: Self::Value, order: Ordering);
    unsafe fn load_unaligned(address: *mut u8) -> Self::Value;
    unsafe fn store_unaligned(address: *mut u8, value: Self::Value);

    /// The value that a store and a load would give.
    fn narrow(value: Self::Value) -> Self::Value;

    /// The barrier, after a store.
    #[inline(always)]
    unsafe fn remember(thread: &Thread, address: *mut u8) {
        if Self::IS_REFERENCE {
            thread.mutator().remember(address);
        }
    }

    #[inline(always)]
    unsafe fn store_and_remember(thread: &Thread, address: *mut u8, value: Self::Value, order: Ordering) {
        Self::store(address, value, order);
        Self::remember(thread, address);
    }
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Unaligned<T>(T);

macro_rules! stored {
    ($($ty:ty: $value:ty, $raw:ty, $atomic:ty, $encode:expr, $decode:expr, $is_reference:literal;)*) => {$(
        impl Stored for $ty {
            type Value = $value;
            const SIZE: usize = size_of::<$raw>();
            const IS_REFERENCE: bool = $is_reference;

            #[inline(always)]
            unsafe fn load(address: *mut u8, order: Ordering) -> $value {
                $decode(<$atomic>::from_ptr(address.cast()).load(order))
            }

            #[inline(always)]
            unsafe fn store(address: *mut u8, value: $value, order: Ordering) {
                <$atomic>::from_ptr(address.cast()).store($encode(value), order);
            }

            #[inline(always)]
            unsafe fn load_unaligned(address: *mut u8) -> $value {
                $decode(address.cast::<Unaligned<$raw>>().read_volatile().0)
            }

            #[inline(always)]
            unsafe fn store_unaligned(address: *mut u8, value: $value) {
                address.cast::<Unaligned<$raw>>().write_volatile(Unaligned($encode(value)));
            }

            #[inline(always)]
            fn narrow(value: $value) -> $value {
                $decode($encode(value))
            }
        }
    )*};
}

stored! {
    bool: i32, i8, AtomicI8, |value| value as i8 & 1, i32::from, false;
    i8: i32, i8, AtomicI8, |value| value as i8, i32::from, false;
    u16: i32, u16, AtomicU16, |value| value as u16, i32::from, false;
    i16: i32, i16, AtomicI16, |value| value as i16, i32::from, false;
    i32: i32, i32, AtomicI32, i32::from, i32::from, false;
    i64: i64, i64, AtomicI64, i64::from, i64::from, false;
    f32: f32, u32, AtomicU32, f32::to_bits, f32::from_bits, false;
    f64: f64, u64, AtomicU64, f64::to_bits, f64::from_bits, false;
    Ref: Ref, u32, AtomicU32, Ref::bits, Ref::from_bits, true;
}

/// A table by [`stored_index`].
macro_rules! by_stored {
    ($name:ident => $element:expr) => { table!($name = [bool, i8, u16, i16, i32, i64, f32, f64, heap::Ref] => $element) };
}
pub(super) use by_stored;

/// The same for loads, where a `boolean` is a `byte` and a reference is an `int`, and so share their handlers.
macro_rules! by_loaded {
    ($name:ident => $element:expr) => { table!($name = [i8, i8, u16, i16, i32, i64, f32, f64, i32] => $element) };
}
pub(super) use by_loaded;

/// The number of [`Stored`] types.
pub const STORED: usize = 9;

#[inline(always)]
pub fn stored_index(kind: Kind) -> usize {
    match kind {
        Kind::Boolean => 0,
        Kind::Byte => 1,
        Kind::Char => 2,
        Kind::Short => 3,
        Kind::Int | Kind::Void => 4,
        Kind::Long => 5,
        Kind::Float => 6,
        Kind::Double => 7,
        Kind::Reference => 8,
    }
}

/// The index of a kind among `i32`, `i64`, `f32` and `f64`. A reference counts as an `int`.
#[inline(always)]
pub fn numeric_index(kind: Kind) -> usize {
    match kind {
        Kind::Long => 1,
        Kind::Float => 2,
        Kind::Double => 3,
        _ => 0,
    }
}
