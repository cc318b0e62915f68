//! Arrays.

use std::ptr::NonNull;

use constpool::Kind;
use jni_sys::{JNI_ABORT, JNI_COMMIT};

use super::{InVm, IsCopy, Ref, Result, Value, in_vm};
use crate::env::Hosted;
use crate::{Element, Host, JniEnv};

const OUT_OF_BOUNDS: &str = "java/lang/ArrayIndexOutOfBoundsException";

/// A C array, or an empty slice if it is null or `len` is not positive.
///
/// # Safety
/// Otherwise `start` has `len` elements that last for `'a`.
pub(super) unsafe fn c_slice<'a, T>(start: *const T, len: i32) -> &'a [T] {
    // SAFETY: as the caller promises.
    if start.is_null() || len <= 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, len as usize) } }
}

pub(super) fn length(vm: InVm<'_, impl Host + ?Sized>, len: i32) -> Result<usize> {
    usize::try_from(len).map_err(|_| vm.throw("java/lang/NegativeArraySizeException", format_args!("{len}")))
}

/// The elements and length of a primitive array. Libraries that read wider elements as bytes work, as on HotSpot.
#[inline(always)]
fn primitives<T: Value>(vm: InVm<'_, impl Host + ?Sized>, array: Ref) -> Result<(*mut T, usize)> {
    let array = vm.host.array(vm.object(array)?)?;
    if array.kind == Kind::Reference || array.kind.size() < size_of::<T>() {
        return Err(wrong_kind(vm, T::KIND));
    }
    Ok((array.elements.cast(), array.len))
}

#[cold]
fn wrong_kind(vm: InVm<'_, impl Host + ?Sized>, wanted: Kind) -> crate::Thrown {
    vm.throw("java/lang/IllegalArgumentException", format_args!("not an array of {wanted}"))
}

/// The start of a region that is in bounds.
#[inline(always)]
fn region<T: Value>(vm: InVm<'_, impl Host + ?Sized>, array: Ref, start: i32, len: i32) -> Result<*mut T> {
    let (elements, array_len) = primitives::<T>(vm, array)?;
    let end = i64::from(start) + i64::from(len);
    if len < 0 || start < 0 || end > array_len as i64 {
        return Err(bad_region(vm, start, len, array_len));
    }
    Ok(elements.wrapping_add(start as usize))
}

/// # Safety
/// `source` and `target` are each valid for `len` elements, and do not overlap.
#[inline(always)]
unsafe fn copy_elements<T>(vm: InVm<'_, impl Host + ?Sized>, source: *const T, target: *mut T, len: usize) {
    // SAFETY: `len` elements are that many bytes.
    unsafe { vm.host.copy_elements(source.cast(), target.cast(), len * size_of::<T>()) }
}

#[cold]
fn bad_region(vm: InVm<'_, impl Host + ?Sized>, start: i32, len: i32, array_len: usize) -> crate::Thrown {
    if len < 0 {
        return vm.throw(OUT_OF_BOUNDS, format_args!("Length {len} is negative"));
    }
    let end = i64::from(start) + i64::from(len);
    vm.throw(OUT_OF_BOUNDS, format_args!("Array region {start}..{end} out of bounds for length {array_len}"))
}

/// An index that is in the bounds of an array of references.
#[inline(always)]
fn checked_index(vm: InVm<'_, impl Host + ?Sized>, array: Ref, index: i32) -> Result<usize> {
    let array = vm.host.array(vm.object(array)?)?;
    if array.kind != Kind::Reference {
        return Err(wrong_kind(vm, Kind::Reference));
    }
    let len = array.len;
    let in_bounds = usize::try_from(index).ok().filter(|&index| index < len);
    in_bounds.ok_or_else(|| vm.throw(OUT_OF_BOUNDS, format_args!("Index {index} out of bounds for length {len}")))
}

pub(super) extern "C" fn len<H: Host>(env: &Hosted<H>, array: Ref) -> i32 {
    env.in_vm(|vm| Ok(vm.host.array(vm.object(array)?)?.len as i32))
}

pub(super) extern "C" fn new<T: Value>(env: &JniEnv, len: i32) -> Ref {
    in_vm(env, |vm| Ok(vm.local(vm.host.new_array(Element::Primitive(T::KIND), length(vm, len)?)?)))
}

pub(super) extern "C" fn new_of_objects(env: &JniEnv, len: i32, class: Ref, initial: Ref) -> Ref {
    in_vm(env, |vm| {
        let len = length(vm, len)?;
        let array = vm.local(vm.host.new_array(Element::Class(vm.object(class)?), len)?);
        if !vm.nullable(initial).is_null() {
            (0..len).try_for_each(|index| vm.host.set_element(vm.nullable(array), index, vm.nullable(initial)))?;
        }
        Ok(array)
    })
}

pub(super) extern "C" fn get_element<H: Host>(env: &Hosted<H>, array: Ref, index: i32) -> Ref {
    env.in_vm(|vm| {
        let index = checked_index(vm, array, index)?;
        Ok(vm.local(vm.host.get_element(vm.nullable(array), index)))
    })
}

pub(super) extern "C" fn set_element(env: &JniEnv, array: Ref, index: i32, value: Ref) {
    in_vm(env, |vm| {
        let index = checked_index(vm, array, index)?;
        vm.host.set_element(vm.nullable(array), index, vm.nullable(value))
    });
}

pub(super) unsafe extern "C" fn get_region<H: Host, T: Value>(
    env: &Hosted<H>,
    array: Ref,
    start: i32,
    len: i32,
    out: *mut T,
) {
    env.in_vm(|vm| {
        // SAFETY: the region is in bounds, and by the JNI's rules `out` has room for it.
        region::<T>(vm, array, start, len).map(|from| unsafe { copy_elements(vm, from, out, len as usize) })
    });
}

pub(super) unsafe extern "C" fn set_region<H: Host, T: Value>(
    env: &Hosted<H>,
    array: Ref,
    start: i32,
    len: i32,
    from: *const T,
) {
    // SAFETY: the region is in bounds, and by the JNI's rules `from` has as many elements.
    env.in_vm(|vm| region::<T>(vm, array, start, len).map(|to| unsafe { copy_elements(vm, from, to, len as usize) }));
}

pub(super) extern "C" fn get_elements<T: Value>(env: &JniEnv, array: Ref, is_copy: IsCopy) -> Option<NonNull<T>> {
    in_vm(env, |vm| {
        let (elements, len) = primitives::<T>(vm, array)?;
        let copy = vm.allocate::<T>(len)?;
        // SAFETY: both have `len` elements.
        unsafe { copy_elements(vm, elements, copy.as_ptr(), len) };
        is_copy.set(true);
        Ok(Some(copy))
    })
}

pub(super) unsafe extern "C" fn release_elements<T: Value>(env: &JniEnv, array: Ref, copy: *mut T, mode: i32) {
    if mode != JNI_ABORT && !copy.is_null() {
        // SAFETY: by the JNI's rules `copy` is what `get_elements` made of this array.
        in_vm(env, |vm| primitives::<T>(vm, array).map(|(to, len)| unsafe { copy_elements(vm, copy, to, len) }));
    }
    if mode != JNI_COMMIT {
        // SAFETY: as above, and it is not used again.
        unsafe { super::free(env, array, copy.cast()) };
    }
}

pub(super) extern "C" fn get_critical<H: Host>(env: &Hosted<H>, array: Ref, is_copy: IsCopy) -> *mut i8 {
    env.in_vm(|vm| {
        let (elements, _) = primitives(vm, array)?;
        vm.host.pin();
        is_copy.set(false);
        Ok(elements)
    })
}

/// The mode does not matter, since there is no copy.
pub(super) extern "C" fn release_critical<H: Host>(env: &Hosted<H>, _array: Ref, _elements: *mut i8, _mode: i32) {
    env.in_vm(|vm| {
        vm.host.unpin();
        Ok(())
    });
}
