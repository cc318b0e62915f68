//! A thread's `JNIEnv`, and its frames of local references.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};

use crate::jni::table::SharedTable;
use crate::{Handle, HandleKind, Host, JavaVm, Mark, NativeStack, Object};

/// What a `JNIEnv *` points to. Each thread has one, which owns the thread's [`NativeStack`].
///
/// Make it with [`new`](JniEnv::new), put it where it will stay, and [`connect`](JniEnv::connect) it.
#[repr(C)]
pub struct JniEnv {
    functions: Cell<Option<&'static SharedTable>>,
    stack: NativeStack,
    host: Cell<Option<NonNull<dyn Host>>>,
    vm: Cell<*const JavaVm>,
    frame: Cell<Frame>,
    /// What the open frames have to remember, oldest first. Most native methods add nothing.
    notes: RefCell<Vec<Note>>,
}

/// A [`JniEnv`] that is connected to an `H`. The busiest functions take this, and so call their host directly.
#[repr(transparent)]
pub(crate) struct Hosted<H>(pub JniEnv, PhantomData<H>);

impl<H: Host> Hosted<H> {
    #[inline(always)]
    pub fn host(&self) -> &H {
        // SAFETY: only the functions of the table that `connect` chose for an `H` are given this type.
        unsafe { self.0.host.get().unwrap_unchecked().cast().as_ref() }
    }
}

/// Where the innermost frame of local references begins.
#[derive(Clone, Copy)]
struct Frame {
    floor: Mark,
    first_note: usize,
}

#[derive(Clone, Copy)]
enum Note {
    /// A deleted slot below the top, which its frame may use again.
    Hole(*mut u32),
    /// The frame that was innermost before `PushLocalFrame`.
    Suspended(Frame),
}

impl JniEnv {
    /// An environment for the calling thread, with no host yet.
    pub fn new() -> Self {
        let stack = NativeStack::new();
        Self {
            functions: Cell::new(None),
            frame: Cell::new(Frame { floor: stack.mark(), first_note: 0 }),
            stack,
            host: Cell::new(None),
            vm: Cell::new(ptr::null()),
            notes: RefCell::default(),
        }
    }

    /// Says whose environment this is.
    ///
    /// # Safety
    /// Both outlive every use of the environment, and `host` is the thread whose collector visits its stack. The
    /// stack's slots are given only words that this collector accepts.
    pub unsafe fn connect<H: Host + 'static>(&self, vm: *const JavaVm, host: *const H) {
        self.functions.set(Some(SharedTable::get_for_host::<H>()));
        self.vm.set(vm);
        self.host.set(NonNull::new(host.cast_mut() as *mut dyn Host));
    }

    /// The environment behind a `JNIEnv *`.
    ///
    /// # Safety
    /// `raw` came from [`as_raw`](JniEnv::as_raw) on this thread, and the environment outlives `'a`.
    #[inline]
    pub unsafe fn from_raw<'a>(raw: *mut jni_sys::JNIEnv) -> &'a Self {
        // SAFETY: as the caller promises.
        unsafe { &*raw.cast() }
    }

    /// The `JNIEnv *` to give to C.
    #[inline]
    pub fn as_raw(&self) -> *mut jni_sys::JNIEnv {
        ptr::from_ref(self).cast_mut().cast()
    }

    /// The thread's local slots, which the host may use for handles of its own.
    #[inline]
    pub fn stack(&self) -> &NativeStack {
        &self.stack
    }

    #[inline]
    pub(crate) fn host(&self) -> &(dyn Host + 'static) {
        // SAFETY: `connect` was promised that the host outlives this use.
        unsafe { self.host.get().expect("the JniEnv is not connected to a host").as_ref() }
    }

    /// The thread's virtual machine.
    ///
    /// # Panics
    /// If the environment is not connected.
    pub fn vm(&self) -> &JavaVm {
        // SAFETY: `connect` was promised that the VM outlives this use.
        unsafe { self.vm.get().as_ref() }.expect("the JniEnv is not connected to a VM")
    }

    /// A local reference to `object` in the innermost frame. Call it in the VM.
    #[inline]
    pub fn new_local(&self, object: Object) -> Handle {
        if object.is_null() {
            return Handle::NULL;
        }
        let slot = match self.take_hole() {
            Some(hole) => {
                // SAFETY: a hole is a slot of the innermost frame, which has not been released.
                unsafe { hole.write(object.0) };
                hole
            }
            None => self.stack.push(object.0),
        };
        Handle::new(slot, HandleKind::Local)
    }

    /// Runs `body` in a frame of local references of its own, as a native method has. Call it in the VM.
    #[inline(always)]
    pub fn with_frame<R>(&self, body: impl FnOnce() -> R) -> R {
        struct Close<'a> {
            env: &'a JniEnv,
            inner: Frame,
            outer: Frame,
        }
        impl Drop for Close<'_> {
            #[inline(always)]
            fn drop(&mut self) {
                // Frames that `body` pushed and forgot to pop go too.
                self.env.close(self.inner, self.outer);
            }
        }
        let inner = Frame { floor: self.stack.mark(), first_note: self.note_count() };
        let _close = Close { env: self, inner, outer: self.frame.replace(inner) };
        body()
    }

    /// `DeleteLocalRef`. A slot that is not on this stack, such as an argument's, is left alone.
    #[inline]
    pub(crate) fn delete_local(&self, handle: Handle) {
        let (slot, floor) = (handle.slot(), self.frame.get().floor);
        if handle.kind() == Some(HandleKind::Local) && !self.stack.pop(slot, floor) {
            self.make_hole(slot, floor);
        }
    }

    fn make_hole(&self, slot: *mut u32, floor: Mark) {
        let Some(position) = self.stack.position(slot) else { return };
        // SAFETY: the slot is in one of the stack's chunks, and the thread is in the VM.
        let already_deleted = unsafe { slot.replace(0) } == 0;
        if !already_deleted && (self.stack.height(floor)..self.stack.len()).contains(&position) {
            self.notes.borrow_mut().push(Note::Hole(slot));
        }
    }

    /// `PushLocalFrame`.
    pub(crate) fn push_frame(&self) {
        let mut notes = self.notes.borrow_mut();
        // The new frame begins with its note, which is how `pop_frame` tells it from a native method's own.
        let inner = Frame { floor: self.stack.mark(), first_note: notes.len() };
        notes.push(Note::Suspended(self.frame.replace(inner)));
    }

    /// `PopLocalFrame`. Does nothing unless the running native method has pushed one.
    pub(crate) fn pop_frame(&self) {
        let inner = self.frame.get();
        let first = self.notes.borrow().get(inner.first_note).copied();
        if let Some(Note::Suspended(outer)) = first {
            self.close(inner, outer);
        }
    }

    #[inline(always)]
    fn close(&self, inner: Frame, outer: Frame) {
        // SAFETY: the floor is this stack's mark from when the frame opened, and frames close innermost first.
        unsafe { self.stack.release(inner.floor) };
        self.frame.set(outer);
        if self.note_count() > inner.first_note {
            self.drop_notes(inner.first_note);
        }
    }

    #[inline(always)]
    fn note_count(&self) -> usize {
        // SAFETY: no borrow outlasts the method that takes it, and none of those calls this while it holds one.
        unsafe { &*self.notes.as_ptr() }.len()
    }

    #[cold]
    fn drop_notes(&self, first: usize) {
        self.notes.borrow_mut().truncate(first);
    }

    #[inline]
    fn take_hole(&self) -> Option<*mut u32> {
        if self.note_count() == 0 { None } else { self.take_noted_hole() }
    }

    fn take_noted_hole(&self) -> Option<*mut u32> {
        let mut notes = self.notes.borrow_mut();
        let Note::Hole(slot) = *notes.get(self.frame.get().first_note..)?.last()? else { return None };
        notes.pop();
        Some(slot)
    }
}

impl Default for JniEnv {
    fn default() -> Self {
        Self::new()
    }
}
