//! Threads that attach themselves from C.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use native::{Attach, Handle, JniEnv, VmHost};

use crate::stack_margin::MIN_ATTACHED_STACK;
use crate::{Attached, Env, Vm};

thread_local! {
    /// It has no destructor, so that C can still detach from a destructor of its own.
    static GUEST: Cell<Option<ManuallyDrop<Attached>>> = const { Cell::new(None) };
}

/// A [`Vm`] that is in an `Arc`, as its `JavaVM` sees it.
#[repr(transparent)]
struct Door(Vm);

pub(crate) fn connect_vm(vm: &Arc<Vm>) {
    // SAFETY: the VM holds its `JavaVm`, and so outlives it.
    unsafe { vm.java_vm.connect(Arc::as_ptr(vm).cast::<Door>()) };
}

impl Door {
    fn current(&self) -> Option<&Env> {
        // SAFETY: only this thread can detach itself, and the result is not used after that.
        Env::current().map(|env| unsafe { env.as_ref() }).filter(|env| ptr::eq(&**env.vm(), &self.0))
    }
}

// SAFETY: an `Env` never moves, and lasts until its own thread detaches.
unsafe impl VmHost for Door {
    fn env(&self) -> Option<NonNull<JniEnv>> {
        self.current().map(|env| (&env.jni).into())
    }

    unsafe fn attach(&self, request: Attach<'_>) -> Option<NonNull<JniEnv>> {
        // SAFETY: a door is the inside of a live `Arc`, whose count is left as it is.
        let vm = ManuallyDrop::new(unsafe { Arc::from_raw(&raw const self.0) });
        crate::truncation::unblock_bus_errors();
        let guest = vm.attach(request.daemon).ok()?;
        if guest.jni.stack().remaining() < MIN_ATTACHED_STACK {
            return None;
        }
        let named = guest.scoped(|env| {
            // SAFETY: the caller vouches for the handle.
            let group = unsafe { env.from_jobject(request.group.into_raw()) };
            vm.library().thread_attached(env, request.name, group)
        });
        named.ok()?;
        guest.thread.mutator().leave();
        GUEST.set(Some(ManuallyDrop::new(guest)));
        self.env()
    }

    unsafe fn detach(&self) -> bool {
        // Java code runs below, and could come back here: it then finds frames, and is refused.
        let guest = GUEST.take();
        let is_own = guest.as_deref().zip(self.current()).is_some_and(|(guest, env)| ptr::eq(&**guest, env));
        if !is_own || guest.as_ref().is_some_and(|guest| has_frames(guest)) {
            GUEST.set(guest);
            return false;
        }
        if let Some(guest) = guest.map(ManuallyDrop::into_inner) {
            guest.thread.mutator().enter();
            guest.unlock_all_if_idle();
            guest.scoped(|env| env.vm().library().thread_ending(env));
        }
        true
    }

    unsafe fn destroy(&self) -> bool {
        if self.current().is_none() {
            let name = Some(classfile::Mutf8::new(b"DestroyJavaVM"));
            // SAFETY: the group is null.
            unsafe { self.attach(Attach { name, group: Handle::NULL, daemon: false }) };
        }
        let Some(env) = self.current().filter(|env| !has_frames(env)) else { return false };
        env.thread.mutator().enter();
        env.await_other_threads();
        env.scoped(|env| env.vm().library().shut_down(env));
        env.thread.mutator().leave();
        // SAFETY: passed on to the caller. A thread that Rust attached stays so until its owner is done with it.
        unsafe { self.detach() };
        true
    }
}

/// Whether a thread that is outside the VM was called from Java.
fn has_frames(env: &Env) -> bool {
    env.thread.mutator().enter();
    let has_frames = env.frames().next().is_some();
    env.thread.mutator().leave();
    has_frames
}
