//! Calls from Java to C.

use std::ptr::{self, NonNull};

use runtime::heap::Ref;
use runtime::interp::Slot;
use runtime::native::{Downcall, Object};
use runtime::{Env, Kind, NativeTable, Obj, Result, natives};

use super::{Placed, refuse};

runtime::known! {
    mod entry_point = "jdk/internal/foreign/abi/NativeEntryPoint" {
        STUB: i64 = "downcallStubAddress";
    }
}

pub const ENTRY_POINT: NativeTable = natives! {
    "registerNatives" => |_: &Env| (),
    "makeDowncallStub" => make_stub,
    "freeDowncallStub0" => free_stub,
};

/// What the library takes for the address of generated code.
struct Stub {
    downcall: Downcall,
    /// False for a critical function, which holds up collections and so may be given addresses in the heap.
    leaves_vm: bool,
}

#[allow(clippy::too_many_arguments)]
fn make_stub(
    env: &Env,
    type_: Obj<'_>,
    _abi: Obj<'_>,
    arguments: Obj<'_>,
    results: Obj<'_>,
    _has_buffer: bool,
    _captured: i32,
    leaves_vm: bool,
) -> Result<i64> {
    let downcall = Downcall::new(Placed::new(env, type_, arguments, results)?.layout());
    let stub = Box::new(Stub { downcall: downcall.map_err(|error| refuse(env, error))?, leaves_vm });
    Ok(Box::into_raw(stub).expose_provenance() as i64)
}

fn free_stub(_: &Env, stub: i64) -> bool {
    // SAFETY: a cleaner gives back what `make_stub` made, once its entry point is unreachable.
    drop(unsafe { Box::from_raw(ptr::with_exposed_provenance_mut::<Stub>(stub as usize)) });
    true
}

/// `MethodHandle.linkToNative`. The last argument is a `NativeEntryPoint` whose type the others have.
pub fn link_to_native(env: &Env, arguments: NonNull<[Slot]>) -> Slot {
    let first = arguments.cast::<Slot>();
    // SAFETY: the frame keeps the entry point, and so its stub. Whoever linked the function vouches for it.
    unsafe {
        let mutator = env.thread().mutator();
        let entry_point = first.add(arguments.len() - 1).read().reference();
        let stub = env.load(entry_point, entry_point::STUB.field(env).offset() as usize, Kind::Long);
        let Stub { downcall, leaves_vm } = &*ptr::with_exposed_provenance(stub.bits() as usize);
        Slot::from_bits(downcall.call(
            first.as_ptr().cast(),
            |Object(bits)| mutator.address(Ref::from_bits(bits)),
            || leaves_vm.then(|| mutator.leave()).unwrap_or(()),
            || leaves_vm.then(|| mutator.enter()).unwrap_or(()),
        ))
    }
}
