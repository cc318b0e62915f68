//! What `ScopedValue` asks of the VM: a cache for each carrier thread, and its bindings after a stack overflow.

use runtime::{Env, NativeTable, Obj, natives};

use super::thread::carrier;
use crate::release::Release;

runtime::known! {
    mod thread = "java/lang/Thread" {
        BINDINGS: Reference = "scopedValueBindings";
        CACHE: Reference = "vmScopedValueCache";
    }
    mod binder = "java/lang/ScopedValue$Carrier" {}
}

pub const THREAD: NativeTable = natives! {
    "scopedValueCache" => cache,
    "setScopedValueCache" => set_cache,
    "findScopedValueBindings" => find_bindings,
};

fn cache(env: &Env) -> Option<Obj<'_>> {
    thread::CACHE.get(env, carrier(env)?)
}

fn set_cache(env: &Env, cache: Option<Obj<'_>>) -> Option<()> {
    carrier(env).map(|carrier| thread::CACHE.set(env, carrier, cache))
}

/// The code that would restore the bindings may itself overflow, so the library must look for them on the stack.
pub fn forget_bindings(env: &Env) {
    if let Some(current) = env.current_thread().filter(|_| Release::of(env).thread.holder.is_some()) {
        thread::BINDINGS.set(env, current, None);
        set_cache(env, None);
    }
}

fn find_bindings(env: &Env) -> Option<Obj<'_>> {
    env.raw_frames().find_map(|frame| {
        // SAFETY: the frame is one of this VM's.
        let method = unsafe { runtime::method_of_record(frame.method()) };
        let binds =
            method.name() == "runWith" && (thread::CLASS.is(method.class()) || binder::CLASS.is(method.class()));
        // SAFETY: those methods keep their first argument alive, and unchanged, for this very purpose.
        binds.then(|| unsafe { env.local(frame.argument(1).reference()) })?
    })
}
