//! Classes, their members, and the few questions that can be asked of any object.

use std::ffi::c_void;

use super::{CText, Ref, Status, in_vm};
use crate::{FieldId, Function, JniEnv, Lookup, Member, MethodId, Version};

pub(super) extern "C" fn version(env: &JniEnv) -> Version {
    env.vm().version()
}

pub(super) unsafe extern "C" fn java_vm(env: &JniEnv, out: *mut *mut jni_sys::JavaVM) -> Status {
    // SAFETY: by the JNI's rules `out` is writable.
    unsafe { out.write(env.vm().as_raw()) };
    Status::OK
}

pub(super) unsafe extern "C" fn define(env: &JniEnv, name: CText<'_>, loader: Ref, bytes: *const u8, len: i32) -> Ref {
    // SAFETY: by the JNI's rules `bytes` has `len` bytes.
    let bytes = unsafe { super::arrays::c_slice(bytes, len) };
    in_vm(env, |vm| Ok(vm.local(vm.host.define_class(name.get(), vm.nullable(loader), bytes)?)))
}

pub(super) extern "C" fn find(env: &JniEnv, name: CText<'_>) -> Ref {
    in_vm(env, |vm| {
        let unnamed = || vm.host.throw("java/lang/NoClassDefFoundError", Some("No class name given"));
        Ok(vm.local(vm.host.find_class(name.get().ok_or_else(unnamed)?, Lookup::Caller)?))
    })
}

pub(super) extern "C" fn superclass(env: &JniEnv, class: Ref) -> Ref {
    in_vm(env, |vm| Ok(vm.local(vm.host.superclass(vm.object(class)?)?)))
}

pub(super) extern "C" fn is_assignable(env: &JniEnv, class: Ref, target: Ref) -> bool {
    in_vm(env, |vm| vm.host.is_subtype(vm.object(class)?, vm.object(target)?))
}

pub(super) extern "C" fn module(env: &JniEnv, class: Ref) -> Ref {
    in_vm(env, |vm| Ok(vm.local(vm.ask(class, "getModule", "()Ljava/lang/Module;")?)))
}

pub(super) extern "C" fn allocate(env: &JniEnv, class: Ref) -> Ref {
    in_vm(env, |vm| Ok(vm.local(vm.host.allocate(vm.object(class)?)?)))
}

pub(super) extern "C" fn class_of(env: &JniEnv, object: Ref) -> Ref {
    in_vm(env, |vm| Ok(vm.local(vm.host.class_of(vm.object(object)?))))
}

pub(super) extern "C" fn is_instance(env: &JniEnv, object: Ref, class: Ref) -> bool {
    in_vm(env, |vm| Ok(vm.nullable(object).is_null() || vm.is_instance(object, class)?))
}

pub(super) extern "C" fn is_virtual_thread(env: &JniEnv, object: Ref) -> bool {
    in_vm(env, |vm| {
        if env.vm().version() < Version(jni_sys::JNI_VERSION_19) || vm.nullable(object).is_null() {
            return Ok(false);
        }
        env.with_frame(|| vm.is_instance(object, vm.boot_class("java/lang/BaseVirtualThread")?))
    })
}

pub(super) extern "C" fn monitor_enter(env: &JniEnv, object: Ref) -> Status {
    in_vm(env, |vm| vm.host.monitor_enter(vm.object(object)?).map(|()| Status::OK))
}

pub(super) extern "C" fn monitor_exit(env: &JniEnv, object: Ref) -> Status {
    in_vm(env, |vm| vm.host.monitor_exit(vm.object(object)?).map(|()| Status::OK))
}

pub(super) extern "C" fn method<const STATIC: bool>(
    env: &JniEnv,
    class: Ref,
    name: CText<'_>,
    descriptor: CText<'_>,
) -> Option<MethodId> {
    in_vm(env, |vm| {
        let name = name.get().unwrap_or(super::ascii("<init>"));
        vm.host.method(vm.object(class)?, name, vm.required(descriptor.get())?, STATIC).map(Some)
    })
}

pub(super) extern "C" fn field<const STATIC: bool>(
    env: &JniEnv,
    class: Ref,
    name: CText<'_>,
    descriptor: CText<'_>,
) -> Option<FieldId> {
    in_vm(env, |vm| {
        vm.host.field(vm.object(class)?, vm.required(name.get())?, vm.required(descriptor.get())?, STATIC).map(Some)
    })
}

pub(super) extern "C" fn reflect_method(env: &JniEnv, _class: Ref, method: Option<MethodId>) -> Ref {
    in_vm(env, |vm| Ok(vm.local(vm.host.reflect(Member::Method(vm.required(method)?))?)))
}

pub(super) extern "C" fn reflect_field(env: &JniEnv, _class: Ref, field: Option<FieldId>) -> Ref {
    in_vm(env, |vm| Ok(vm.local(vm.host.reflect(Member::Field(vm.required(field)?))?)))
}

pub(super) extern "C" fn unreflect_method(env: &JniEnv, reflected: Ref) -> Option<MethodId> {
    in_vm(env, |vm| match vm.host.unreflect(vm.object(reflected)?)? {
        Member::Method(method) => Ok(Some(method)),
        Member::Field(_) => Err(vm.host.throw("java/lang/IllegalArgumentException", Some("not a method"))),
    })
}

pub(super) extern "C" fn unreflect_field(env: &JniEnv, reflected: Ref) -> Option<FieldId> {
    in_vm(env, |vm| match vm.host.unreflect(vm.object(reflected)?)? {
        Member::Field(field) => Ok(Some(field)),
        Member::Method(_) => Err(vm.host.throw("java/lang/IllegalArgumentException", Some("not a field"))),
    })
}

/// A `JNINativeMethod`.
#[repr(C)]
pub(super) struct Binding<'a> {
    name: CText<'a>,
    descriptor: CText<'a>,
    function: *const c_void,
}

pub(super) unsafe extern "C" fn register(env: &JniEnv, class: Ref, bindings: *const Binding<'_>, count: i32) -> Status {
    in_vm(env, |vm| {
        // SAFETY: by the JNI's rules there are `count` bindings.
        for binding in unsafe { super::arrays::c_slice(bindings, count) } {
            let (name, descriptor) = (vm.required(binding.name.get())?, vm.required(binding.descriptor.get())?);
            // SAFETY: by the JNI's rules the function has the descriptor given with it.
            unsafe { vm.host.bind(vm.object(class)?, name, descriptor, Function::new(binding.function)) }?;
        }
        Ok(Status::OK)
    })
}

pub(super) extern "C" fn unregister(env: &JniEnv, class: Ref) -> Status {
    in_vm(env, |vm| vm.host.unbind_all(vm.object(class)?).map(|()| Status::OK))
}
