//! Object locks: one header bit, and a stack of the locks that a thread holds.

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering;

use heap::{Ref, header};

use crate::memory::Objects;
use crate::{Fault, Thread, Thrown};

/// One acquisition of a lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Held {
    /// The locked object.
    pub object: Ref,
    /// Whether the thread already held the lock.
    pub nested: bool,
}

/// Only its own thread touches it, or another while that one is stopped, and no borrow outlasts a method here.
pub(crate) struct LockStack(UnsafeCell<Vec<Held>>);

impl LockStack {
    pub fn new() -> LockStack {
        LockStack(UnsafeCell::new(Vec::with_capacity(8)))
    }

    #[inline(always)]
    pub fn with<T>(&self, work: impl FnOnce(&mut Vec<Held>) -> T) -> T {
        // SAFETY: see the type's comment; no `work` calls back into this stack.
        work(unsafe { &mut *self.0.get() })
    }

    pub fn for_each_root(&self, mut visit: impl FnMut(&mut Ref)) {
        self.with(|held| held.iter_mut().for_each(|entry| visit(&mut entry.object)));
    }

    /// Takes a free lock, or the innermost held one again, without a call.
    #[inline(always)]
    pub unsafe fn try_lock(&self, objects: Objects, object: Ref) -> bool {
        self.with(|held| {
            if held.len() == held.capacity() {
                return false;
            }
            let nested = held.last().is_some_and(|last| last.object == object);
            // SAFETY: the caller gives a live object.
            let locked = nested || unsafe { set_locked(objects, object) };
            if locked {
                held.spare_capacity_mut()[0].write(Held { object, nested });
                // SAFETY: that entry has just been written.
                unsafe { held.set_len(held.len() + 1) };
            }
            locked
        })
    }

    /// Releases the innermost lock without a call, unless a waiter must be woken.
    #[inline(always)]
    pub unsafe fn try_unlock(&self, objects: Objects, object: Ref) -> bool {
        self.with(|held| {
            let Some(last) = held.last().filter(|last| last.object == object) else { return false };
            if !last.nested {
                // SAFETY: an object in the stack is live.
                let flags = unsafe { objects.flags(object) };
                let quiet = flags.load(Ordering::Relaxed) & !header::CONTENDED;
                if flags.compare_exchange(quiet, quiet & !header::LOCKED, Ordering::Release, Ordering::Relaxed).is_err()
                {
                    return false;
                }
            }
            held.pop();
            true
        })
    }
}

#[inline(always)]
unsafe fn set_locked(objects: Objects, object: Ref) -> bool {
    // SAFETY: the caller gives a live object.
    let flags = unsafe { objects.flags(object) };
    let mut seen = flags.load(Ordering::Relaxed);
    while seen & header::LOCKED == 0 {
        match flags.compare_exchange_weak(seen, seen | header::LOCKED, Ordering::Acquire, Ordering::Relaxed) {
            Ok(_) => return true,
            Err(now) => seen = now,
        }
    }
    false
}

impl Thread {
    /// Takes the lock of `object`, as `monitorenter` does. It may block and collect.
    ///
    /// # Safety
    /// `object` must be a current, non-null reference.
    pub unsafe fn lock(&self, object: Ref) {
        // SAFETY: passed on to the caller.
        _ = unsafe { self.lock_with(object, |object| Ok(self.host().lock_contended(object))) };
    }

    /// The same, with `contend` to wait for a lock that another thread holds.
    pub(crate) unsafe fn lock_with(
        &self,
        object: Ref,
        contend: impl FnOnce(Ref) -> Result<Ref, Thrown>,
    ) -> Result<(), Thrown> {
        // SAFETY: the caller gives a live object.
        let entry = if unsafe { set_locked(Objects::of(self), object) } {
            Held { object, nested: false }
        } else if self.holds(object) {
            Held { object, nested: true }
        } else {
            Held { object: contend(object)?, nested: false }
        };
        self.locks.with(|held| held.push(entry));
        Ok(())
    }

    /// Undoes the latest [`Thread::lock`] of `object`, or raises [`Fault::MonitorState`] if there is none.
    pub fn unlock(&self, object: Ref) -> Result<(), Thrown> {
        let entry = self.locks.with(|held| Some(held.remove(held.iter().rposition(|entry| entry.object == object)?)));
        if !entry.ok_or_else(|| self.raise(Fault::MonitorState))?.nested {
            // SAFETY: the object was in the lock stack, so it is live.
            unsafe { self.release(object) };
        }
        Ok(())
    }

    /// Whether this thread holds the lock of `object`.
    pub fn holds(&self, object: Ref) -> bool {
        self.locks.with(|held| held.iter().rev().any(|entry| entry.object == object))
    }

    /// The locks held, oldest first. Another thread may ask while this one is stopped.
    pub fn locks(&self) -> Vec<Held> {
        self.locks.with(|held| held.clone())
    }

    /// Gives up a held lock however deeply it is nested, runs `wait`, and takes the lock back as it was: the core of
    /// `Object.wait`. Meanwhile [`Thread::locks`] still lists it. Returns `None` if the lock is not held.
    pub fn unlocked_during<T>(&self, object: Ref, wait: impl FnOnce() -> T) -> Option<T> {
        let index = self.locks.with(|held| held.iter().position(|entry| entry.object == object))?;
        // SAFETY: the object is in the lock stack, so it is live.
        unsafe { self.release(object) };
        let result = wait();
        let object = self.locks.with(|held| held[index].object);
        // SAFETY: the lock stack has kept the reference current.
        if !unsafe { set_locked(Objects::of(self), object) } {
            self.host().lock_contended(object);
        }
        Some(result)
    }

    unsafe fn release(&self, object: Ref) {
        // SAFETY: the caller gives a live object.
        let flags = unsafe { Objects::of(self).flags(object) };
        if flags.fetch_and(!(header::LOCKED | header::CONTENDED), Ordering::SeqCst) & header::CONTENDED != 0 {
            self.host().wake(object);
        }
    }
}
