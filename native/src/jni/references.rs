//! Local, global and weak references.

use std::ptr::NonNull;

use jni_sys::jobjectRefType;

use super::{InVm, Ref, Status, in_vm};
use crate::env::Hosted;
use crate::{Handle, HandleKind, Host, JniEnv};

/// The most local references that can be asked for in advance, as in HotSpot. A frame may still grow past it.
const MAX_CAPACITY: i32 = 1 << 16;

pub(super) extern "C" fn ensure_capacity(_: &JniEnv, capacity: i32) -> Status {
    if (0..=MAX_CAPACITY).contains(&capacity) { Status::OK } else { Status::default() }
}

pub(super) extern "C" fn push_frame(env: &JniEnv, capacity: i32) -> Status {
    if !(0..=MAX_CAPACITY).contains(&capacity) {
        return Status::default();
    }
    // A collector never looks at frames, so there is no need to enter the VM.
    env.push_frame();
    Status::OK
}

pub(super) extern "C" fn pop_frame(env: &JniEnv, survivor: Ref) -> Ref {
    in_vm(env, |vm| {
        let survivor = vm.nullable(survivor);
        env.pop_frame();
        Ok(vm.local(survivor))
    })
}

pub(super) extern "C" fn new_local(env: &JniEnv, reference: Ref) -> Ref {
    in_vm(env, |vm| Ok(vm.local(vm.nullable(reference))))
}

pub(super) extern "C" fn delete_local<H: Host>(env: &Hosted<H>, reference: Ref) {
    env.in_vm(|vm| {
        vm.env.delete_local(reference.0);
        Ok(())
    });
}

pub(super) extern "C" fn new_global<const WEAK: bool>(env: &JniEnv, reference: Ref) -> Ref {
    in_vm(env, |vm| Ok(global(vm, reference, WEAK)))
}

pub(super) fn global(vm: InVm<'_>, reference: Ref, weak: bool) -> Ref {
    let object = vm.nullable(reference);
    if object.is_null() {
        return Ref::default();
    }
    let kind = if weak { HandleKind::Weak } else { HandleKind::Global };
    Ref(Handle::new(vm.host.new_global(object, weak).as_ptr(), kind))
}

/// Deletes a global reference, weak or not: its own tag says which.
pub(super) unsafe extern "C" fn delete_global(env: &JniEnv, Ref(handle): Ref) {
    let (Some(slot), Some(kind @ (HandleKind::Global | HandleKind::Weak))) =
        (NonNull::new(handle.slot()), handle.kind())
    else {
        return;
    };
    in_vm(env, |vm| {
        // SAFETY: the tag shows that `new_global` made the slot, and by the JNI's rules it is not used again.
        unsafe { vm.host.delete_global(slot, kind == HandleKind::Weak) };
        Ok(())
    });
}

pub(super) extern "C" fn is_same(env: &JniEnv, first: Ref, second: Ref) -> bool {
    in_vm(env, |vm| Ok(vm.nullable(first) == vm.nullable(second)))
}

pub(super) extern "C" fn kind(_: &JniEnv, Ref(handle): Ref) -> jobjectRefType {
    match handle.kind() {
        None => jobjectRefType::JNIInvalidRefType,
        Some(HandleKind::Local) => jobjectRefType::JNILocalRefType,
        Some(HandleKind::Global) => jobjectRefType::JNIGlobalRefType,
        Some(HandleKind::Weak) => jobjectRefType::JNIWeakGlobalRefType,
    }
}
