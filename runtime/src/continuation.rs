//! Continuations: calls that leave their thread half done, and go on later on any other.
//!
//! A suspended one is two arrays in the heap. So it is freed once nothing can resume it, and after promotion it adds
//! nothing to a minor pause.

use std::cell::Cell;
use std::ptr::{self, NonNull};

use classfile::Kind;
use interp::{Arrays, Base, Capture};

use crate::env::frame_of;
use crate::{Class, Env, Frame, Obj, Result, Thrown};

crate::known! {
    mod object = "java/lang/Object" {}
}

/// The arrays that hold a suspended continuation.
#[derive(Clone, Copy, Debug)]
pub struct Stored<'a> {
    /// A `long[]` with the frames.
    pub words: Obj<'a>,
    /// An `Object[]` with all that they refer to.
    pub references: Obj<'a>,
}

impl Stored<'_> {
    fn raw(self, env: &Env) -> Arrays {
        Arrays { words: env.raw(self.words), references: env.raw(self.references) }
    }
}

/// A continuation, while a thread runs it.
#[derive(Debug)]
pub struct Mount<'a> {
    /// The library's object for it.
    pub object: Obj<'a>,
    /// Whether it is a virtual thread, whose frames are all that [`Env::frames`] shows.
    pub is_thread: bool,
    /// The library's count of sections that must not be suspended.
    pub pins: Cell<u32>,
    /// The library's note for the operation that suspended it, and so starts again.
    pub resuming: Cell<i32>,
    base: Base,
    /// The base of the innermost virtual thread.
    pub(crate) floor: Option<Base>,
    is_suspended: Cell<bool>,
}

/// A continuation that has room to be suspended in.
pub struct Suspension<'a> {
    /// Where it will be. These may be new arrays.
    pub stored: Stored<'a>,
    mount: &'a Mount<'a>,
    capture: Capture<'a>,
}

impl Suspension<'_> {
    /// Takes the continuation off the stack.
    ///
    /// # Safety
    /// The caller returns the result to the interpreter, with nothing in between that could collect.
    pub unsafe fn commit(&self, env: &Env) -> Thrown {
        self.mount.is_suspended.set(true);
        // SAFETY: `prepare_suspension` has made the arrays large enough, and one of them is for references.
        unsafe { env.thread.suspend(&self.capture, self.stored.raw(env)) }
    }
}

impl Env {
    /// Runs `enter` as the continuation `object`, until that returns or is suspended. `enter` either calls one Java
    /// method or [resumes](Env::resume).
    ///
    /// # Safety
    /// `enter` does not unwind, and keeps nothing that [`Env::mounted`] has returned.
    pub unsafe fn run_continuation(
        &self,
        object: Obj<'_>,
        is_thread: bool,
        enter: impl FnOnce(&Mount<'_>) -> Result<()>,
    ) -> Result<()> {
        let base = self.thread.next_base();
        let floor = if is_thread { Some(base) } else { self.mounted().and_then(|outer| outer.floor) };
        let (pins, resuming, is_suspended) = Default::default();
        let mount = Mount { object, is_thread, pins, resuming, base, floor, is_suspended };
        let outer = self.mount.replace(Some(NonNull::from(&mount).cast()));
        let result = enter(&mount);
        self.mount.set(outer);
        if mount.is_suspended.get() { Ok(()) } else { result }
    }

    /// The innermost continuation that is running. Another thread may ask while the world is stopped.
    #[inline]
    pub fn mounted(&self) -> Option<&Mount<'_>> {
        // SAFETY: `run_continuation` takes its mount back before it returns, and so after its callees have.
        self.mount.get().map(|mount| unsafe { mount.cast().as_ref() })
    }

    /// Whether the continuation holds a lock.
    pub fn holds_locks_in(&self, mount: &Mount<'_>) -> bool {
        self.thread.locks_since(mount.base) > 0
    }

    /// Whether there are Rust or C frames between the caller and the start of the continuation.
    ///
    /// # Safety
    /// As for [`Env::prepare_suspension`].
    pub unsafe fn is_pinned(&self, mount: &Mount<'_>) -> bool {
        // SAFETY: passed on to the caller.
        unsafe { self.thread.is_pinned(mount.base) }
    }

    /// Finds room for the continuation, in `spare` if that suits. Gives `None` if it [is pinned](Env::is_pinned).
    ///
    /// # Safety
    /// The caller is a native method that is not synchronized, or [`Library::lock_detached`](crate::Library).
    #[inline]
    pub unsafe fn prepare_suspension<'a>(
        &'a self,
        mount: &'a Mount<'a>,
        spare: Option<Stored<'a>>,
    ) -> Result<Option<Suspension<'a>>> {
        // SAFETY: passed on to the caller.
        let Some(capture) = (unsafe { self.thread.capture(mount.base) })? else { return Ok(None) };
        let longs = || Ok(self.vm().universe().primitive(Kind::Long));
        let words = self.array_for(capture.words(), spare.map(|spare| spare.words), longs)?;
        let objects = || object::CLASS.get(self);
        let references = self.array_for(capture.references(), spare.map(|spare| spare.references), objects)?;
        Ok(Some(Suspension { stored: Stored { words, references }, mount, capture }))
    }

    /// An array of at least `needed` elements: `spare`, unless that is too short or far too long.
    #[inline]
    fn array_for<'a>(
        &'a self,
        needed: usize,
        spare: Option<Obj<'a>>,
        component: impl FnOnce() -> Result<&'a Class>,
    ) -> Result<Obj<'a>> {
        let suits = |&array: &Obj<'_>| (needed..4 * needed + 64).contains(&self.array_length(array).unwrap_or(0));
        // Most continuations are suspended once, or at one depth. One that has outgrown its room may go on growing.
        let length = if spare.is_some() { needed + needed / 2 } else { needed };
        spare.filter(suits).map_or_else(|| self.new_array(component()?, length), Ok)
    }

    /// Goes on with a suspended continuation. The native method or `monitorenter` that suspended it starts again.
    /// `started` runs once that is certain, and must not collect. Until this returns, the arrays are spare only for the
    /// same continuation.
    ///
    /// # Safety
    /// [`Suspension::commit`] has filled the arrays, and they have not been resumed since.
    pub unsafe fn resume(&self, stored: Stored<'_>, started: impl FnOnce()) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.thread.resume(stored.raw(self), started) }.map(drop)
    }

    /// The frames of a suspended continuation, innermost first, and the objects that it has locked, oldest first.
    /// Handles in the present scope keep the frames' classes loaded.
    ///
    /// # Safety
    /// The arrays are as [`Env::resume`] needs them, and no thread resumes them meanwhile.
    pub unsafe fn inspect_suspended(&self, stored: Stored<'_>) -> (Vec<Frame<'_>>, Vec<Obj<'_>>) {
        // SAFETY: passed on to the caller. Nothing collects here, and each method's mirror gets a handle.
        unsafe {
            self.thread.inspect_suspended(stored.raw(self), |frames, locks| {
                let frames = frames.map(frame_of).map(|Frame { method, bci }| {
                    self.mirror(method.class());
                    Frame { method: &*ptr::from_ref(method), bci }
                });
                (frames.collect(), locks.iter().filter_map(|held| self.local(held.object)).collect())
            })
        }
    }
}
