//! What happens to a thread from outside its own code: it is stopped, suspended, or touches a file that has shrunk.
//!
//! Each of these leaves a note and asks the thread to poll, so a thread that is left alone pays nothing.

use std::sync::atomic::Ordering;

use classfile::Kind;
use heap::Ref;
use interp::Slot;

use crate::parker::Wake;
use crate::{Env, Obj, Result, ThreadHandle, Value};

impl ThreadHandle {
    /// Whether [`Env::suspend_thread`] has suspended the thread.
    pub fn is_suspended(&self) -> bool {
        self.suspended.load(Ordering::Relaxed)
    }

    /// Undoes [`Env::suspend_thread`].
    pub fn resume(&self) {
        self.suspended.store(false, Ordering::Release);
        self.parker.signal(Wake::RESUME);
    }
}

impl Env {
    /// Has the `Thread` object `thread` throw `exception` at its next call, loop or return from a native method.
    /// Gives false if the thread is not running.
    pub fn throw_in_thread(&self, thread: Obj<'_>, exception: Obj<'_>) -> bool {
        self.alert(thread, |other| other.posted.set(self.raw(exception)))
    }

    /// Keeps the `Thread` object `thread` from running Java code until it is [resumed](ThreadHandle::resume).
    pub fn suspend_thread(&self, thread: Obj<'_>) {
        self.alert(thread, |other| other.handle().suspended.store(true, Ordering::Relaxed));
    }

    fn alert(&self, thread: Obj<'_>, note: impl FnOnce(&Env)) -> bool {
        let alert = |all: &[&Env]| {
            let other = all.iter().find(|other| other.handle().object_ref() == self.raw(thread));
            other.inspect(|other| note(other)).inspect(|other| other.mutator().request_poll()).is_some()
        };
        // SAFETY: the other thread reads its notes only while it runs.
        unsafe { self.with_all_threads(alert) }
    }

    /// Acts on the notes. An exception that cannot be thrown here waits for a later poll.
    #[cold]
    pub(crate) fn attend(&self, may_throw: bool) -> Result<()> {
        self.truncations.restore_pages();
        let handle = self.handle();
        while handle.suspended.load(Ordering::Acquire) {
            self.outside(|| handle.parker.wait(Wake::RESUME, None));
        }
        if self.vm().exit_status().is_some() {
            // The request stands, since native code may ignore the unwinding and return to Java.
            self.mutator().request_poll();
            return if may_throw { self.require_running() } else { Ok(()) };
        }
        let (is_posted, has_faulted) = (!self.posted.get().is_null(), &self.truncations.unreported);
        if may_throw && has_faulted.take() {
            // A posted exception is for the next poll.
            is_posted.then(|| self.mutator().request_poll());
            let message = "a fault occurred in a recent unsafe memory access operation in compiled Java code";
            return Err(self.throw_new("java/lang/InternalError", message));
        }
        if may_throw && is_posted {
            return Err(self.thread.throw(self.posted.replace(Ref::NULL)));
        }
        if is_posted || has_faulted.get() {
            self.mutator().request_poll();
        }
        Ok(())
    }

    /// Attends to the notes as a native method ends with `outcome`, which a new exception replaces.
    ///
    /// # Safety
    /// A result is a current one of this `kind`.
    #[cold]
    pub(crate) unsafe fn attend_after(&self, outcome: Result<Slot>, kind: Kind) -> Result<Slot> {
        // SAFETY: passed on to the caller.
        let result = outcome.map(|slot| unsafe { Value::from_slot(self, kind, slot) });
        // With no exception, the thread is unwinding for the VM's own reasons.
        self.attend(result.is_ok() || self.exception().is_some())?;
        result.map(|value| value.to_slot(self))
    }
}
