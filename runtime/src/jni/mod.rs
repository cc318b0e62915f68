//! The VM's side of the Java Native Interface: binding and calling C functions, and serving their calls back.

mod host;
mod invocation;
#[cfg(test)]
mod tests;

use std::ffi::c_void;
use std::mem::offset_of;
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use heap::Ref;
use interp::Slot;
use native::jni_sys::{JNIEnv, jobject};
use native::{Function, Handle, HandleKind, Object, Signature};

use self::host::JniHost;
pub(crate) use self::host::connect;
pub(crate) use self::invocation::connect_vm;
use crate::embed::{Closures, Key};
use crate::records::record;
use crate::{Env, Method, Obj, Result, Thrown};

/// What a method needs to call C or be called from it. Made on first use, since most methods never do.
#[derive(Default)]
pub(crate) struct Binding(OnceLock<Box<Bridge>>);

struct Bridge {
    signature: Signature,
    /// The C function of a native method, once it has been found or registered.
    function: AtomicPtr<c_void>,
    /// The [`Key`] of the closure that runs while there is no C function.
    closure: AtomicUsize,
}

impl Binding {
    #[inline]
    fn bridge(&self, method: &Method) -> &Bridge {
        self.0.get_or_init(|| {
            let signature = Signature::new(method.signature()).expect("the format check limits a method's parameters");
            Box::new(Bridge { signature, function: AtomicPtr::default(), closure: AtomicUsize::new(Key::NONE.0) })
        })
    }

    pub fn bind_closure(&self, method: &Method, key: Key) {
        let bridge = self.bridge(method);
        bridge.closure.store(key.0, Ordering::Release);
        bridge.bind(None);
    }
}

impl Bridge {
    #[inline]
    fn function(&self) -> Option<Function> {
        Function::new(self.function.load(Ordering::Acquire))
    }

    fn bind(&self, function: Option<Function>) {
        self.function.store(function.map_or(std::ptr::null(), Function::address).cast_mut(), Ordering::Release);
    }

    #[cold]
    fn link(&self, env: &Env, method: &Method) -> Result<Function> {
        if method.is_abstract() {
            return Err(env.throw_new("java/lang/AbstractMethodError", format_args!("'{method}'")));
        }
        let found = env.vm().library().find_native(env, method)?;
        // The search may have loaded a library that registered the method, and that choice stands.
        let function = self.function().or(found);
        self.bind(function);
        function.ok_or_else(|| env.throw_new("java/lang/UnsatisfiedLinkError", format_args!("'{method}'")))
    }
}

/// Calls the C function of a native method, or throws if the method is abstract.
/// The interpreter was entered with room on the OS stack for it.
///
/// # Safety
/// `arguments` are the method's, in its frame.
#[inline(never)]
pub(crate) unsafe fn call(env: &Env, method: &Method, binding: &Binding, arguments: *mut Slot) -> Result<Slot> {
    let bridge = binding.bridge(method);
    let function = match bridge.function() {
        Some(function) => function,
        None => match Key(bridge.closure.load(Ordering::Acquire)) {
            Key::NONE => env.scoped(|env| bridge.link(env, method))?,
            // SAFETY: passed on to the caller.
            key => return env.scoped(|env| unsafe { Closures::call(env, method, key, arguments) }),
        },
    };
    let (receiver, rest) = if method.is_static() {
        (record(method.class()).mirror().as_ptr().cast_mut(), arguments)
    } else {
        (arguments.cast(), arguments.wrapping_add(1))
    };
    // SAFETY: the frame and the class's root are kept up to date, and whoever loaded the library vouches for it.
    let result = unsafe { bridge.signature.call_on(JniHost::of(env), &env.jni, function, receiver, rest.cast()) };
    result.map(Slot::from_bits).map_err(|_| Thrown)
}

impl Env {
    /// The thread whose `JNIEnv *` this is. It may well be outside the VM.
    ///
    /// # Safety
    /// `jni` is the calling thread's, from a VM of this crate, and the thread stays attached for `'a`.
    #[inline]
    pub unsafe fn from_jni<'a>(jni: *mut JNIEnv) -> &'a Env {
        // SAFETY: the pointer is to that field of an `Env`.
        unsafe { &*jni.byte_sub(offset_of!(Env, jni)).cast() }
    }

    /// The object that a `jobject` of any kind refers to.
    ///
    /// # Safety
    /// `object` is null or live, and a local one stays so while the result is in use.
    #[inline]
    pub unsafe fn from_jobject(&self, object: jobject) -> Option<Obj<'_>> {
        let handle = Handle::from_raw(object);
        // SAFETY: as the caller promises. A global reference is copied, since another thread could delete it.
        unsafe {
            match handle.kind()? {
                HandleKind::Local => Obj::from_slot(self, NonNull::new(handle.slot().cast())?),
                _ => self.local(Ref::from_bits(handle.get().0)),
            }
        }
    }

    /// A new local reference for C. Like a handle, it ends with the [scope](Env::scope) that it is made in.
    #[inline]
    pub fn to_jobject<'o>(&self, object: impl Into<Option<Obj<'o>>>) -> jobject {
        self.jni.new_local(Object(self.raw(object).bits())).into_raw()
    }
}
