//! Direct byte buffers, as OpenJDK's class library lays them out.

use std::ffi::c_void;
use std::ptr;

use constpool::Kind;
use jni_sys::jvalue;

use super::calls::construct_with;
use super::{InVm, Ref, Result, ascii, in_vm, references};
use crate::{FieldId, JniEnv, Version};

/// What it takes to look inside a direct buffer. Found once for each VM.
#[derive(Clone, Copy)]
pub(crate) struct DirectBuffers {
    interface: Ref,
    address: FieldId,
    capacity: FieldId,
}

impl DirectBuffers {
    fn get(vm: InVm<'_>) -> Result<Self> {
        let cell = &vm.env.vm().direct_buffers;
        if let Some(&known) = cell.get() {
            return Ok(known);
        }
        // This runs Java, so it must happen before the cell is locked.
        vm.env.with_frame(|| {
            let (interface, buffer) = (vm.boot_class("sun/nio/ch/DirectBuffer")?, vm.boot_class("java/nio/Buffer")?);
            let field = |name, descriptor| vm.host.field(vm.nullable(buffer), ascii(name), ascii(descriptor), false);
            let (address, capacity) = (field("address", "J")?, field("capacity", "I")?);
            Ok(*cell.get_or_init(|| Self { interface: references::global(vm, interface, false), address, capacity }))
        })
    }
}

/// Reads a field of `buffer`, if that is a direct buffer.
fn read(env: &JniEnv, buffer: Ref, kind: Kind, field: fn(DirectBuffers) -> FieldId) -> Option<u64> {
    in_vm(env, |vm| {
        let buffers = DirectBuffers::get(vm)?;
        if vm.nullable(buffer).is_null() || !vm.is_instance(buffer, buffers.interface)? {
            return Ok(None);
        }
        vm.host.get_field(vm.nullable(buffer), field(buffers), kind).map(Some)
    })
}

pub(super) extern "C" fn address(env: &JniEnv, buffer: Ref) -> *mut c_void {
    ptr::with_exposed_provenance_mut(read(env, buffer, Kind::Long, |it| it.address).unwrap_or(0) as usize)
}

pub(super) extern "C" fn capacity(env: &JniEnv, buffer: Ref) -> i64 {
    read(env, buffer, Kind::Int, |it| it.capacity).map_or(-1, |capacity| (capacity as i32).into())
}

pub(super) extern "C" fn new(env: &JniEnv, address: *mut c_void, capacity: i64) -> Ref {
    let (descriptor, capacity) = if env.vm().version() < Version(jni_sys::JNI_VERSION_21) {
        ("(JI)V", jvalue { i: capacity as i32 })
    } else {
        ("(JJ)V", jvalue { j: capacity })
    };
    let arguments = [jvalue { j: address.expose_provenance() as i64 }, capacity];
    in_vm(env, |vm| {
        let buffer = env.with_frame(|| {
            let class = vm.boot_class("java/nio/DirectByteBuffer")?;
            construct_with(vm, class, descriptor, &arguments).map(|buffer| vm.nullable(buffer))
        });
        Ok(vm.local(buffer?))
    })
}
