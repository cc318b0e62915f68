//! One attached thread, and the handles through which Rust code holds objects.

use std::cell::Cell;
use std::io;
use std::marker::PhantomData;
use std::mem::offset_of;
use std::ptr::{self, NonNull};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use heap::{Ref, Root, Visitor};
use native::JniEnv;

use crate::attachment::Attachment;
use crate::linking::InterpreterHost;
use crate::stack_margin::StackMargin;
use crate::throw::Building;
use crate::truncation::Truncations;
use crate::{CheckedMutator, Class, Method, ThreadHandle, Vm};

/// A handle to an object that is not null. It follows the object through collections.
///
/// It lasts until the end of the [scope](Env::scope) or native method that made it. Using it with another VM
/// panics, and so does using a class, a member or a loader with another VM.
#[derive(Clone, Copy, Debug)]
pub struct Obj<'a> {
    slot: NonNull<Ref>,
    /// The environment that made the handle, which identifies its VM.
    env: NonNull<Env>,
    scope: PhantomData<&'a ()>,
}

// SAFETY: both pointers outlive `'a`. The slot is read only through an `Env` of the same VM, whose thread keeps the
// collector out, and only the immutable `vm` field of `env` is read.
unsafe impl Send for Obj<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Obj<'_> {}

impl<'a> Obj<'a> {
    /// A handle to the object in `slot`, unless that is null.
    ///
    /// # Safety
    /// The collector of `env`'s VM keeps `slot` up to date, and nothing else changes it, for as long as the handle is used.
    pub unsafe fn from_slot(env: &'a Env, slot: NonNull<Ref>) -> Option<Self> {
        // SAFETY: the caller vouches for the slot.
        (!unsafe { slot.read() }.is_null()).then_some(Self { slot, env: env.into(), scope: PhantomData })
    }

    /// The slot's address, which is also a local `jobject`.
    pub fn slot(self) -> NonNull<Ref> {
        self.slot
    }
}

/// An activation of a method.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    /// The method.
    pub method: &'a Method,
    /// The program counter; 0 in a native method.
    pub bci: u16,
}

#[inline]
pub(crate) fn frame_of(frame: interp::Frame<'_>) -> Frame<'_> {
    Frame { method: crate::records::method_of_record(frame.method()), bci: frame.bci().unwrap_or(0) }
}

/// A thread that is attached to a [`Vm`]. Everything that touches objects goes through it.
///
/// While Rust code holds one, the thread is *in the VM* and holds up every collection. Block only in
/// [`outside`](Env::outside).
///
/// The components' host traits trust their callers, so only private types implement them:
///
/// ```compile_fail,E0277
/// fn as_host(env: &cortado_runtime::Env) -> &dyn cortado_runtime::interp::Host {
///     env
/// }
/// ```
pub struct Env {
    pub(crate) thread: interp::Thread,
    pub(crate) jni: JniEnv,
    handle: NonNull<ThreadHandle>,
    pub(crate) building: Building,
    /// The innermost [`Mount`](crate::Mount).
    pub(crate) mount: Cell<Option<NonNull<()>>>,
    /// An exception that another thread has told this one to throw.
    pub(crate) posted: Cell<Ref>,
    pub(crate) truncations: Truncations,
    pub(crate) attachment: Attachment,
    pub(crate) stack_margin: Cell<StackMargin>,
    vm: Arc<Vm>,
}

/// An [`Env`] that is known to the collector and outside the heap, and that no OS thread has entered yet.
pub(crate) struct Unentered(Rc<Env>);

// SAFETY: it is the only owner, holds no handles or frames, and adopts the OS thread that enters it.
unsafe impl Send for Unentered {}

impl Unentered {
    /// Makes one with a Java stack of its own. The caller must not be in this VM, as attaching waits for any collection.
    pub fn new(vm: &Arc<Vm>, handle: &ThreadHandle, stack_size: usize) -> io::Result<Self> {
        // SAFETY: the `Env` keeps the class table, and the collector's host visits every registered thread.
        Ok(Self::register(vm, handle, unsafe { interp::Thread::new(vm.heap().attach(), &vm.classes, stack_size) }?))
    }

    /// The same, for an OS thread that supplies the Java stack.
    ///
    /// # Safety
    /// The thread that enters it [sets the stack](interp::Thread::set_stack) before any call.
    pub unsafe fn without_stack(vm: &Arc<Vm>, handle: &ThreadHandle, stack_size: usize) -> Self {
        // SAFETY: as in `new`, and passed on to the caller.
        Self::register(vm, handle, unsafe {
            interp::Thread::without_stack(vm.heap().attach(), &vm.classes, stack_size)
        })
    }

    fn register(vm: &Arc<Vm>, handle: &ThreadHandle, thread: interp::Thread) -> Self {
        let (jni, building) = (JniEnv::new(), Building::default());
        let env = Rc::new_cyclic(|env| Env {
            thread,
            jni,
            handle: handle.into(),
            building,
            mount: Cell::new(None),
            posted: Cell::new(Ref::NULL),
            truncations: Truncations::default(),
            attachment: Attachment::new(env.clone()),
            stack_margin: Cell::new(StackMargin::FULL),
            vm: vm.clone(),
        });
        // SAFETY: the `Rc` keeps the host in place for as long as its own fields exist.
        unsafe { env.thread.set_host(InterpreterHost::from_env(&env)) };
        crate::jni::connect(&env);
        vm.threads.register(&env);
        env.thread.mutator().leave();
        Self(env)
    }

    /// Binds it to the calling OS thread.
    pub fn enter(self) -> Attached {
        let env = self.0;
        let stack = env.jni.stack();
        stack.adopt_thread();
        let margin = StackMargin::fit(stack.remaining());
        env.stack_margin.set(margin);
        env.thread.set_native_limit_and_reserve(stack.bounds().start + margin.headroom, margin.reserve);
        // SAFETY: `gettid` only reads.
        env.handle().os_id.store(unsafe { libc::gettid() }, Ordering::Relaxed);
        env.thread.mutator().enter();
        // SAFETY: the handle's root holds null or the thread's object, and the mutator is inside.
        unsafe { env.thread.set_current(env.handle().object_ref()) };
        env.link_to_os_thread();
        Attached(env)
    }
}

/// Keeps the calling thread attached to a VM, until it is dropped and any embedder's call on it has returned.
///
/// A thread may be attached to several VMs, and detach from them in any order.
pub struct Attached(Rc<Env>);

impl std::ops::Deref for Attached {
    type Target = Env;

    fn deref(&self) -> &Env {
        &self.0
    }
}

impl Drop for Env {
    fn drop(&mut self) {
        self.unlink_from_os_thread();
        if !self.mutator().is_inside() {
            self.thread.mutator().enter();
        }
        self.unlock_all_if_idle();
        self.vm.threads.unregister(self);
    }
}

impl Env {
    /// The VM that the thread is attached to.
    #[inline]
    pub fn vm(&self) -> &Arc<Vm> {
        &self.vm
    }

    /// The interpreter's side of the thread.
    ///
    /// ```compile_fail,E0133
    /// # use cortado_runtime::{Env, heap::Ref};
    /// fn forge(env: &Env) {
    ///     env.thread().throw(Ref::from_bits(1));
    /// }
    /// ```
    ///
    /// # Safety
    /// The caller follows the rules of [`interp::Thread::new`], and does not use `self` while the mutator is outside.
    #[inline]
    pub unsafe fn thread(&self) -> &interp::Thread {
        &self.thread
    }

    /// The heap's side of the thread.
    #[inline]
    pub fn mutator(&self) -> &CheckedMutator {
        CheckedMutator::from_raw(self.thread.mutator())
    }

    /// The native method stack's side of the thread.
    ///
    /// ```compile_fail,E0133
    /// fn forge(env: &cortado_runtime::Env) {
    ///     env.jni().stack().push(1);
    /// }
    /// ```
    ///
    /// # Safety
    /// Its slots are given only null or current references, and no handle is used after its frame has been closed.
    #[inline]
    pub unsafe fn jni(&self) -> &JniEnv {
        &self.jni
    }

    /// What other threads know this one by.
    #[inline]
    pub fn handle(&self) -> &ThreadHandle {
        // SAFETY: handles last as long as the VM.
        unsafe { self.handle.as_ref() }
    }

    /// Runs `work`, then frees the handles that it made. Loops use it to run in constant space.
    ///
    /// `Send` keeps the outer environment, which could make longer-lived handles, out of the closure.
    pub fn scope<R>(&self, work: impl FnOnce(&Env) -> R + Send) -> R {
        self.scoped(work)
    }

    /// [`scope`](Env::scope), for this crate's own closures, which make no handle that outlives them.
    #[inline]
    pub(crate) fn scoped<R>(&self, work: impl FnOnce(&Env) -> R) -> R {
        let stack = self.jni.stack();
        let mark = stack.mark();
        let result = work(self);
        // SAFETY: scopes nest, so no earlier mark has been released.
        unsafe { stack.release(mark) };
        result
    }

    /// The `Env` that `thread` is part of, for a [leaf](interp::Leaf).
    ///
    /// # Safety
    /// It is some `Env`'s [thread](Env::thread).
    #[inline]
    pub unsafe fn of(thread: &interp::Thread) -> &Env {
        // SAFETY: the pointer is to that field of an `Env`.
        unsafe { &*ptr::from_ref(thread).byte_sub(offset_of!(Env, thread)).cast() }
    }

    /// Runs `work` outside the VM, where it may block without holding up a collection.
    pub fn outside<R>(&self, work: impl FnOnce() -> R + Send) -> R {
        self.thread.mutator().outside(work)
    }

    /// A handle to `object`, unless it is null.
    ///
    /// # Safety
    /// `object` is null or current.
    #[inline]
    pub unsafe fn local(&self, object: Ref) -> Option<Obj<'_>> {
        if object.is_null() {
            return None;
        }
        NonNull::new(self.jni.stack().push(object.bits()).cast()).map(|slot| Obj {
            slot,
            env: self.into(),
            scope: PhantomData,
        })
    }

    /// A handle to the object in `root`.
    ///
    /// # Safety
    /// `root` is a valid root of this VM's heap.
    #[inline]
    pub unsafe fn rooted(&self, root: Root) -> Option<Obj<'_>> {
        // SAFETY: a valid root is current.
        unsafe { self.local(root.get()) }
    }

    /// Where `object` is, until the next collection.
    ///
    /// # Panics
    /// If `object` belongs to another VM.
    #[inline]
    pub fn raw<'o>(&self, object: impl Into<Option<Obj<'o>>>) -> Ref {
        let Some(object) = object.into() else { return Ref::NULL };
        if object.env != self.into() {
            self.adopt_handle(object);
        }
        // SAFETY: the slot outlives the handle, and this thread keeps the collector from writing it.
        unsafe { object.slot.read() }
    }

    /// Checks a handle that another environment has made, and copies it into the present scope: what is borrowed from
    /// `self`, such as the object's class, may outlive the original.
    #[cold]
    fn adopt_handle(&self, object: Obj<'_>) {
        // SAFETY: the environment outlives its handle, and its `vm` never changes.
        let vm = unsafe { &(*object.env.as_ptr()).vm };
        assert!(Arc::ptr_eq(vm, &self.vm), "the object belongs to another VM");
        // SAFETY: the object is in this VM's heap, whose collector keeps the slot current.
        unsafe { self.local(object.slot.read()) };
    }

    /// # Panics
    /// If `other` is attached to another VM.
    pub(crate) fn assert_same_vm(&self, other: &Env) {
        assert!(Arc::ptr_eq(&other.vm, &self.vm), "the thread belongs to another VM");
    }

    /// Java's `==`.
    pub fn same<'x, 'y>(&self, a: impl Into<Option<Obj<'x>>>, b: impl Into<Option<Obj<'y>>>) -> bool {
        self.raw(a) == self.raw(b)
    }

    /// The class of `object`.
    #[inline]
    pub fn class_of(&self, object: Obj<'_>) -> &Class {
        // SAFETY: a handle's object is current and not null.
        crate::records::class_of_record(unsafe { self.thread.class_of(self.raw(object)) })
    }

    /// The running methods, innermost first: a virtual thread's alone, while one is mounted. Another thread may ask
    /// while the world is stopped.
    pub fn frames(&self) -> impl Iterator<Item = Frame<'_>> {
        self.raw_frames().map(frame_of)
    }

    /// The same, as the interpreter sees them.
    pub fn raw_frames(&self) -> impl Iterator<Item = interp::Frame<'_>> {
        let floor = self.mounted().and_then(|mount| mount.floor);
        self.all_raw_frames().take_while(move |frame| floor.is_none_or(|floor| floor.contains(frame)))
    }

    /// The frames of any virtual thread that is mounted, and then those of its carrier.
    pub fn all_frames(&self) -> impl Iterator<Item = Frame<'_>> {
        self.all_raw_frames().map(frame_of)
    }

    /// The same, as the interpreter sees them.
    pub fn all_raw_frames(&self) -> impl Iterator<Item = interp::Frame<'_>> {
        // SAFETY: the frames have called the code that was lent `self`, so they outlast the borrow.
        unsafe { self.thread.frames() }
    }

    /// How many of [`Env::all_frames`] are a virtual thread's.
    pub fn carried_frames(&self) -> usize {
        self.mounted().and_then(|mount| mount.floor).map_or(0, |_| self.raw_frames().count())
    }

    /// # Safety
    /// The thread is stopped, or is the caller.
    pub(crate) unsafe fn visit_roots(&self, visitor: &mut dyn Visitor) {
        // SAFETY: passed on to the caller.
        unsafe { self.thread.visit_roots(visitor) };
        let mut posted = self.posted.get();
        if !posted.is_null() {
            visitor.visit(&mut posted);
            self.posted.set(posted);
        }
        self.jni.stack().for_each_slot(|word| {
            let mut object = Ref::from_bits(*word);
            visitor.visit(&mut object);
            *word = object.bits();
        });
    }
}
