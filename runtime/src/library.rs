//! What the VM asks of a class library.

use std::any::Any;

use classfile::Mutf8;
use classfile::constpool::{Index, InvokeDynamicIndex};
use heap::{Ref, Strength};
use interp::Shortcut;
use interp::compiler::{Constancy, Hint};
use loader::{ExtraField, Role};

use crate::{
    CLASS_POINTER, Class, Env, Field, LOADER_POINTER, Linked, Method, NativeFn, Obj, Result, Status, Value, Vm,
};

bitflags::bitflags! {
    /// Properties of a method that stack walks care about.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Marks: u8 {
        /// Stack traces leave it out.
        const HIDDEN = 1;
        /// It may ask who called it.
        const CALLER_SENSITIVE = 2;
        /// It only passes a call on, and so is never the caller.
        const TRAMPOLINE = 4;
        /// It may use the reserved stack, so that a stack overflow does not interrupt it.
        const RESERVED_STACK_ACCESS = 8;
    }
}

/// What a class library knows about a method.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    /// How stack walks treat it.
    pub marks: Marks,
    /// What the compiler should know.
    pub hint: Hint,
    /// A quicker way to its result.
    pub shortcut: Option<Shortcut>,
    /// Its implementation in Rust. That of a method with bytecode runs in place of it.
    pub native: Option<NativeFn>,
}

/// A member, as a `java.lang.reflect` object stands for it.
#[derive(Clone, Copy, Debug)]
pub enum Reflected<'a> {
    /// A method or a constructor.
    Method(&'a Method),
    /// A field.
    Field(&'a Field),
}

/// A class library, as the VM sees it.
///
/// Every method has a default that suits a bare library. That needs `Object`, `Class`, a `String` with the fields
/// `byte[] value` and `byte coder`, a `Throwable` with `detailMessage` and `cause`, and whichever exceptions its
/// programs make the VM throw, each with constructors for no message and for one.
///
/// # Safety
/// Natives and shortcuts suit their methods' descriptors, weak fields are references, and each value that the
/// library stores, passes or returns is of the declared class.
#[allow(unused_variables)]
pub unsafe trait Library: Any + Send + Sync {
    /// The Java release whose class files and JNI the VM accepts.
    fn release(&self) -> u16 {
        25
    }

    /// Whether the boot loader is to see [only the modules](loader::Options::modular) defined to it.
    fn is_modular(&self) -> bool {
        false
    }

    /// The fields to add to a boot class. `Class` needs [`CLASS_POINTER`], and `ClassLoader` [`LOADER_POINTER`].
    fn extra_fields(&self, class: &Mutf8) -> &'static [ExtraField] {
        match class.as_bytes() {
            b"java/lang/Class" => &[CLASS_POINTER],
            b"java/lang/ClassLoader" => &[LOADER_POINTER],
            _ => &[],
        }
    }

    /// Describes a method when it is first used. It must not collect.
    fn traits(&self, method: &Method) -> Traits {
        Traits::default()
    }

    /// Whether `field` can change. The VM itself rules out a final
    /// one that bytecode may still assign to. It is called on any thread, and must not collect.
    fn constancy(&self, field: &Field) -> Constancy {
        if field.is_final() && field.is_static() { Constancy::Final } else { Constancy::Variable }
    }

    /// The C function for a native method that has neither a Rust one nor a registered one.
    fn find_native(&self, env: &Env, method: &Method) -> Result<Option<native::Function>> {
        Ok(None)
    }

    /// Fills in the fields of a new class's `mirror`, before any other thread can see it.
    fn furnish_mirror(&self, env: &Env, class: &Class, mirror: Obj<'_>, domain: Option<Obj<'_>>) {}

    /// The role of a `ClassLoader` object, and what messages call it. It must not collect.
    fn describe_loader(&self, env: &Env, loader: Obj<'_>) -> (Role, String) {
        (Role::Custom, format!("{} @{:x}", env.class_of(loader).external_name(), env.identity_hash(loader)))
    }

    /// Asks a `ClassLoader` object for the class with this internal name.
    fn load_class<'a>(&self, env: &'a Env, loader: Obj<'_>, name: &Mutf8) -> Result<Option<&'a Class>> {
        Ok(None)
    }

    /// Throws if a security manager forbids code in `from` to use the package of `class`.
    fn check_package_access(&self, env: &Env, from: &Class, class: &Class) -> Result<()> {
        _ = (env, from, class);
        Ok(())
    }

    /// The `ClassLoader` object that JNI's `FindClass` uses; `None` for the boot loader.
    fn native_caller<'a>(&self, env: &'a Env) -> Result<Option<Obj<'a>>> {
        Ok(env.frames().next().and_then(|frame| env.loader_object(frame.method.class().loader())))
    }

    /// The strength and offset of the weak field that instances of `class` have, if they have one.
    fn weak_field(&self, class: &Class) -> Option<(Strength, u32)> {
        None
    }

    /// As [`heap::Host::keep_soft`].
    ///
    /// # Safety
    /// `vm` is this library's, and is collecting. `holder` is one of its objects with a soft field.
    unsafe fn keep_soft(&self, vm: &Vm, holder: Ref) -> bool {
        true
    }

    /// As [`heap::Host::cleared`].
    ///
    /// ```compile_fail,E0133
    /// # use cortado_runtime::{Vm, heap::Ref};
    /// fn forge(vm: &Vm) {
    ///     vm.library().cleared(vm, &[Ref::from_bits(1)]);
    /// }
    /// ```
    ///
    /// # Safety
    /// As for [`Library::collected`], and `holders` are current objects with weak fields.
    unsafe fn cleared(&self, vm: &Vm, holders: &[Ref]) {}

    /// As [`heap::Host::collected`].
    ///
    /// # Safety
    /// `vm` is this library's, and the calling thread has just collected it, with the world still stopped.
    unsafe fn collected(&self, vm: &Vm, event: &heap::Event) {}

    /// The code cache has gained some code. It is called on a thread of the compiler's, which holds up collections.
    fn compiled(&self, vm: &Vm) {}

    /// `object` has reached `Object`'s constructor or been cloned, and has a `finalize` method that does something.
    fn register_finalizer(&self, env: &Env, object: Obj<'_>) -> Result<()> {
        Ok(())
    }

    /// The thread is about to throw a `StackOverflowError`. It must not call Java code.
    fn stack_overflowed(&self, env: &Env) {}

    /// The value of a method type, method handle or dynamic constant of `class`. The VM remembers it.
    fn compute_constant<'a>(&self, env: &'a Env, class: &Class, index: Index) -> Result<Value<'a>> {
        Err(unsupported(env, "method handles"))
    }

    /// Links an `invokedynamic` instruction of `class`.
    fn link_dynamic<'a>(&self, env: &'a Env, class: &'a Class, index: InvokeDynamicIndex) -> Result<Linked<'a>> {
        Err(unsupported(env, "invokedynamic"))
    }

    /// Links a call in `class` of a signature-polymorphic `method`, with the site's `descriptor`.
    fn link_polymorphic<'a>(
        &self,
        env: &'a Env,
        class: &Class,
        method: &Method,
        descriptor: &Mutf8,
    ) -> Result<Linked<'a>> {
        Err(unsupported(env, "method handles"))
    }

    /// The `java.lang.reflect` object for `member`.
    fn reflect<'a>(&self, env: &'a Env, member: Reflected<'_>) -> Result<Obj<'a>> {
        Err(unsupported(env, "reflection"))
    }

    /// The inverse of [`Library::reflect`].
    fn unreflect<'a>(&self, env: &'a Env, object: Obj<'_>) -> Result<Reflected<'a>> {
        Err(unsupported(env, "reflection"))
    }

    /// Whether the thread's interrupt status is set. It must not collect.
    fn is_interrupted(&self, env: &Env) -> bool {
        false
    }

    /// Clears the thread's interrupt status, and says whether it was set. It must not collect.
    fn take_interrupt(&self, env: &Env) -> bool {
        false
    }

    /// The `Thread` object `thread`, which need not be the caller's, has a new status. It must not collect.
    fn status_changed(&self, env: &Env, thread: Obj<'_>, status: Status) {}

    /// What the `Thread` object `thread` is parked for, and the `Thread` that owns that. It must not collect.
    fn parked_for<'a>(&self, env: &'a Env, thread: Obj<'_>) -> Option<(Obj<'a>, Option<Obj<'a>>)> {
        None
    }

    /// A continuation wants the lock of `object`, which another thread holds. The library may
    /// [queue](Env::queue_for_lock) and suspend it. Gives true if it has set the lock's bit, and false to have the OS
    /// thread wait.
    ///
    /// # Safety
    /// The caller returns an error to the interpreter at once.
    unsafe fn lock_detached(&self, env: &Env, object: Obj<'_>) -> Result<bool> {
        Ok(false)
    }

    /// A [queued](Env::queue_for_notification) virtual thread has been notified. It must not collect.
    fn notify_detached(&self, env: &Env, thread: Obj<'_>) {}

    /// A queued virtual thread should be resumed, to try for its lock. It must not collect.
    fn wake_detached(&self, env: &Env, thread: Obj<'_>) {}

    /// The name of this thread, for messages. It must not collect.
    fn thread_name(&self, env: &Env) -> String {
        std::thread::current().name().unwrap_or_default().to_owned()
    }

    /// Gives a thread that has attached itself its `Thread` object.
    fn thread_attached(&self, env: &Env, name: Option<&Mutf8>, group: Option<Obj<'_>>) -> Result<()> {
        Ok(())
    }

    /// Readies an [embedder's](crate::embed) thread, which has just got its `Thread` object.
    fn welcome(&self, env: &Env) -> Result<()> {
        Ok(())
    }

    /// The `ClassLoader` object that an embedder's class names are looked up in; `None` for the boot loader.
    fn application_loader<'a>(&self, env: &'a Env) -> Result<Option<Obj<'a>>> {
        Ok(None)
    }

    /// The thread is about to detach, perhaps with an exception pending.
    fn thread_ending(&self, env: &Env) {}

    /// The last thread that is not a daemon is done: runs the shutdown hooks.
    fn shut_down(&self, env: &Env) {}

    /// The VM has [stopped](Env::stop): wakes the threads that wait in the library's own natives, so that they end.
    fn stopped(&self) {}
}

// SAFETY: the defaults supply no natives, shortcuts or values.
unsafe impl Library for () {}

fn unsupported(env: &Env, feature: &str) -> crate::Thrown {
    env.throw_new("java/lang/LinkageError", format_args!("this class library does not support {feature}"))
}
