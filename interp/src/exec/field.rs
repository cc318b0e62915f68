//! Instance and static fields, once linked.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering, fence};

use constpool::Kind;
use heap::Ref;

use super::operand::{InAcc, InSlot, STORED, Short, Source, Stored, Value, by_loaded, by_stored, stored_index};
use super::{Exit, Form, Handler, Instruction, Next, Registers, handler};
use crate::memory::Objects;
use crate::{Field, Slot, Thread};

/// The unit of the field's offset.
pub const OFFSET: usize = 2;
/// The unit of the address of a root: a static field's mirror, or a constant.
pub const ROOT: usize = 4;
/// The unit of the class that declares a static field, for a compiler.
pub const HOLDER: usize = 8;

#[inline(always)]
const fn order(volatile: bool) -> Ordering {
    if volatile { Ordering::SeqCst } else { Ordering::Relaxed }
}

#[inline(always)]
unsafe fn root(r: Registers) -> Ref {
    Ref::from_bits((*r.ip.read::<*const AtomicU32>(ROOT)).load(Ordering::Relaxed))
}

#[inline(always)]
unsafe fn address(r: Registers, object: Ref) -> *mut u8 {
    r.objects.field(object, r.ip.read::<u32>(OFFSET) as usize)
}

/// `dst, object, offset`.
pub struct GetField<T, O, const VOLATILE: bool = false>(PhantomData<(T, O)>);

impl<T: Stored, O: Source, const VOLATILE: bool> Instruction for GetField<T, O, VOLATILE> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let object = O::read::<Ref>(r, 1);
        if object.is_null() {
            return r.null_pointer();
        }
        r.finish::<N>(T::load(address(r, object), order(VOLATILE)), 1)
    }
}

pub fn get_field(field: Field<'_>, object: Form) -> Handler {
    static PLAIN: [[Handler; 2]; STORED] = by_loaded!(T => table!(O = [InSlot, InAcc] => handler::<GetField<T, O>>));
    static VOLATILE: [Handler; STORED] = by_loaded!(T => handler::<GetField<T, InSlot, true>>);
    let kind = stored_index(field.kind);
    if field.volatile { VOLATILE[kind] } else { PLAIN[kind][object as usize] }
}

/// `value, object, offset`.
pub struct PutField<T, V, O, const VOLATILE: bool = false>(PhantomData<(T, V, O)>);

impl<T: Stored, V: Source, O: Source, const VOLATILE: bool> Instruction for PutField<T, V, O, VOLATILE> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let object = O::read::<Ref>(r, 1);
        if object.is_null() {
            return r.null_pointer();
        }
        r.store::<N, T>((object, address(r, object)), V::read(r, 0), order(VOLATILE), 1)
    }
}

pub fn put_field(field: Field<'_>, value: Form, object: Form) -> Handler {
    static PLAIN: [[[Handler; 2]; 3]; STORED] = by_stored!(T =>
        table!(V = [InSlot, InAcc, Short] => table!(O = [InSlot, InAcc] => handler::<PutField<T, V, O>>)));
    static VOLATILE: [[Handler; 3]; STORED] =
        by_stored!(T => table!(V = [InSlot, InSlot, Short] => handler::<PutField<T, V, InSlot, true>>));
    let kind = stored_index(field.kind);
    if field.volatile { VOLATILE[kind][value as usize] } else { PLAIN[kind][value as usize][object as usize] }
}

/// `dst, _, offset, root`.
pub struct GetStatic<T, const VOLATILE: bool = false>(PhantomData<T>);

impl<T: Stored, const VOLATILE: bool> Instruction for GetStatic<T, VOLATILE> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        r.finish::<N>(T::load(address(r, root(r)), order(VOLATILE)), 2)
    }
}

pub fn get_static(field: Field<'_>) -> Handler {
    static TABLE: [[Handler; 2]; STORED] = by_loaded!(T => [handler::<GetStatic<T>>, handler::<GetStatic<T, true>>]);
    TABLE[stored_index(field.kind)][usize::from(field.volatile)]
}

/// `value, _, offset, root`.
pub struct PutStatic<T, const VOLATILE: bool = false>(PhantomData<T>);

impl<T: Stored, const VOLATILE: bool> Instruction for PutStatic<T, VOLATILE> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let mirror = root(r);
        r.store::<N, T>((mirror, address(r, mirror)), InSlot::read(r, 0), order(VOLATILE), 2)
    }
}

pub fn put_static(field: Field<'_>) -> Handler {
    static TABLE: [[Handler; 2]; STORED] = by_stored!(T => [handler::<PutStatic<T>>, handler::<PutStatic<T, true>>]);
    TABLE[stored_index(field.kind)][usize::from(field.volatile)]
}

/// `dst, _, _, _, root`: a string, class or other resolved object.
pub struct GetRoot;

impl Instruction for GetRoot {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        r.finish::<N>(root(r), 2)
    }
}

/// `dst, _, _, _, bits`: a resolved constant of any primitive type.
pub struct GetBits;

impl Instruction for GetBits {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        r.finish::<N>(r.ip.read::<Slot>(ROOT), 2)
    }
}

/// Reads a field for an instruction that cannot be linked yet.
pub unsafe fn read(thread: &Thread, object: Ref, offset: u32, kind: Kind) -> Slot {
    unsafe fn load<T: Stored>(address: *mut u8) -> Slot {
        T::load(address, Ordering::SeqCst).to_slot()
    }
    static TABLE: [unsafe fn(*mut u8) -> Slot; STORED] = by_loaded!(T => load::<T>);
    TABLE[stored_index(kind)](Objects::of(thread).field(object, offset as usize))
}

/// Writes a field for an instruction that cannot be linked yet.
pub unsafe fn write(thread: &Thread, object: Ref, offset: u32, kind: Kind, value: Slot) {
    initialise(thread, object, offset, kind, value);
    fence(Ordering::SeqCst);
}

/// Writes a field with no fence.
pub unsafe fn initialise(thread: &Thread, object: Ref, offset: u32, kind: Kind, value: Slot) {
    unsafe fn store<T: Stored>(thread: &Thread, address: *mut u8, value: Slot) {
        T::store_and_remember(thread, address, T::Value::from_slot(value), Ordering::Release);
    }
    static TABLE: [unsafe fn(&Thread, *mut u8, Slot); STORED] = by_stored!(T => store::<T>);
    TABLE[stored_index(kind)](thread, Objects::of(thread).field(object, offset as usize), value);
}
