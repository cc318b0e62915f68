//! Strings.

use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::slice;

use super::arrays::c_slice;
use super::{CText, InVm, IsCopy, Ref, Result, in_vm};
use crate::{JniEnv, Text};

fn text(vm: InVm<'_>, string: Ref) -> Result<Text<'_>> {
    vm.host.text(vm.object(string)?)
}

fn region(vm: InVm<'_>, string: Ref, start: i32, len: i32) -> Result<Text<'_>> {
    let text = text(vm, string)?;
    let bounds = usize::try_from(start).ok().zip(usize::try_from(len).ok());
    bounds
        .and_then(|(start, len)| text.slice(start..start + len))
        .ok_or_else(|| vm.host.throw("java/lang/StringIndexOutOfBoundsException", None))
}

pub(super) unsafe extern "C" fn new(env: &JniEnv, units: *const u16, len: i32) -> Ref {
    // SAFETY: by the JNI's rules there are `len` units.
    let units = unsafe { c_slice(units, len) };
    in_vm(env, |vm| {
        super::arrays::length(vm, len)?;
        Ok(vm.local(vm.host.new_string(Text::Utf16(units))?))
    })
}

pub(super) extern "C" fn new_from_utf(env: &JniEnv, text: CText<'_>) -> Ref {
    let Some(text) = text.get() else { return Ref::default() };
    Text::decode(text, |text| in_vm(env, |vm| Ok(vm.local(vm.host.new_string(text)?))))
}

pub(super) extern "C" fn len(env: &JniEnv, string: Ref) -> i32 {
    in_vm(env, |vm| Ok(text(vm, string)?.len() as i32))
}

pub(super) extern "C" fn utf_len_as_long(env: &JniEnv, string: Ref) -> i64 {
    in_vm(env, |vm| Ok(text(vm, string)?.mutf8_len() as i64))
}

/// A length that does not fit is cut, leaving the caller room to add one for the terminator.
pub(super) extern "C" fn utf_len(env: &JniEnv, string: Ref) -> i32 {
    utf_len_as_long(env, string).min(i64::from(i32::MAX - 1)) as i32
}

/// Also serves `GetStringCritical`: most strings are Latin-1, and need a copy anyway.
pub(super) extern "C" fn chars(env: &JniEnv, string: Ref, is_copy: IsCopy) -> Option<NonNull<u16>> {
    in_vm(env, |vm| {
        let text = text(vm, string)?;
        let copy = vm.allocate::<u16>(text.len() + 1)?;
        // SAFETY: `copy` has room for the units and a terminator.
        unsafe {
            write_units(text, copy);
            copy.add(text.len()).write(0);
        }
        is_copy.set(true);
        Ok(Some(copy))
    })
}

pub(super) extern "C" fn utf_chars(env: &JniEnv, string: Ref, is_copy: IsCopy) -> Option<NonNull<u8>> {
    in_vm(env, |vm| {
        let encoded = text(vm, string)?.to_mutf8();
        let copy = vm.allocate(encoded.len() + 1)?;
        // SAFETY: `copy` has room for the bytes and a terminator.
        unsafe { write_terminated(encoded.as_bytes(), copy) };
        is_copy.set(true);
        Ok(Some(copy))
    })
}

pub(super) unsafe extern "C" fn get_region(env: &JniEnv, string: Ref, start: i32, len: i32, out: Option<NonNull<u16>>) {
    in_vm(env, |vm| {
        let text = region(vm, string, start, len)?;
        if !text.is_empty() {
            // SAFETY: by the JNI's rules `out` has room for the region.
            unsafe { write_units(text, vm.required(out)?) };
        }
        Ok(())
    });
}

pub(super) unsafe extern "C" fn get_utf_region(
    env: &JniEnv,
    string: Ref,
    start: i32,
    len: i32,
    out: Option<NonNull<u8>>,
) {
    in_vm(env, |vm| {
        let encoded = region(vm, string, start, len)?.to_mutf8();
        if let Some(out) = out {
            // SAFETY: `out` has room for the region and, since HotSpot writes one and callers rely on it, a terminator.
            unsafe { write_terminated(encoded.as_bytes(), out) };
        }
        Ok(())
    });
}

/// # Safety
/// `out` has room for the text.
unsafe fn write_units(text: Text<'_>, out: NonNull<u16>) {
    // SAFETY: as the caller promises.
    let out = unsafe { slice::from_raw_parts_mut(out.cast::<MaybeUninit<u16>>().as_ptr(), text.len()) };
    match text {
        Text::Latin1(bytes) => out.iter_mut().zip(bytes).for_each(|(out, &byte)| *out = MaybeUninit::new(byte.into())),
        Text::Utf16(units) => out.iter_mut().zip(units).for_each(|(out, &unit)| *out = MaybeUninit::new(unit)),
    }
}

/// # Safety
/// `out` has room for the bytes and one more.
unsafe fn write_terminated(bytes: &[u8], out: NonNull<u8>) {
    // SAFETY: as the caller promises.
    unsafe {
        out.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        out.add(bytes.len()).write(0);
    }
}
