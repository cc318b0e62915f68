//! Contended locks, `wait` and `notify`.
//!
//! A lock is a header bit, and its owner is the thread whose lock stack lists it, so locks never inflate. All that
//! is kept here is who is asleep, in queues that the object's identity hash selects. `CONTENDED` tells the thread
//! that unlocks to look there.

use std::collections::VecDeque;
use std::hint::spin_loop;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use heap::Ref;
use heap::header::{CONTENDED, FLAGS_OFFSET, LOCKED};
use parking_lot::{Mutex, MutexGuard};

use crate::detached::Detached;
use crate::parker::{Wake, deadline};
use crate::{Env, Obj, Result, Status, ThreadHandle};

const BUCKETS: usize = 256;
/// How often a thread looks at a held lock, with growing pauses, before it goes to sleep.
const SPINS: u32 = 7;

pub(crate) struct Monitors([Mutex<Queues>; BUCKETS]);

impl Monitors {
    pub fn new() -> Self {
        Self(
            [const { Mutex::new(Queues { entering: VecDeque::new(), waiting: VecDeque::new(), detached: Detached::new() }) };
                BUCKETS],
        )
    }
}

pub(crate) struct Queues {
    entering: VecDeque<Sleeper>,
    waiting: VecDeque<Sleeper>,
    pub detached: Detached,
}

/// A thread, and its turn.
#[derive(Clone, Copy, PartialEq)]
struct Sleeper(NonNull<ThreadHandle>, u64);

// SAFETY: handles are `Sync`, and last as long as the VM.
unsafe impl Send for Sleeper {}

impl Sleeper {
    fn handle(&self) -> &ThreadHandle {
        // SAFETY: handles last as long as the VM.
        unsafe { self.0.as_ref() }
    }

    fn is_for(&self, object: Ref) -> bool {
        // SAFETY: a queued thread has set `monitor` to a live handle's slot, and the caller keeps the collector out.
        unsafe { self.handle().monitor.load(Ordering::Relaxed).read() == object }
    }
}

fn take_first(queue: &mut VecDeque<Sleeper>, wanted: impl Fn(&Sleeper) -> bool) -> Option<Sleeper> {
    queue.iter().position(wanted).and_then(|position| queue.remove(position))
}

impl Env {
    /// Runs `work` while holding the lock of `object`.
    pub fn synchronized<R>(&self, object: Obj<'_>, work: impl FnOnce() -> Result<R>) -> Result<R> {
        // SAFETY: a handle's object is current and not null.
        unsafe { self.thread.lock(self.raw(object)) };
        let result = work();
        self.thread.unlock(self.raw(object))?;
        result
    }

    /// `Thread.holdsLock`.
    pub fn holds_lock(&self, object: Obj<'_>) -> bool {
        self.thread.holds(self.raw(object))
    }

    /// The object whose lock the thread is blocked or waiting on, or null. Ask while the world is stopped.
    pub fn awaited_monitor(&self) -> Ref {
        // SAFETY: the slot is set only while its handle lives.
        unsafe { self.handle().monitor.load(Ordering::Relaxed).as_ref() }.copied().unwrap_or(Ref::NULL)
    }

    /// `Object.wait`.
    pub fn wait(&self, object: Obj<'_>, time: Option<Duration>) -> Result<()> {
        self.require_lock(object)?;
        let interrupted = || Err(self.throw_empty("java/lang/InterruptedException"));
        if self.take_interrupt() {
            return interrupted();
        }
        let (handle, deadline) = (self.handle(), time.and_then(deadline));
        handle.set_status(self, Status::Waiting { timed: time.is_some() });
        let mut queues = self.queues(self.raw(object));
        let me = self.prepare_to_queue(object, &mut queues);
        queues.waiting.push_back(me);
        drop(queues);
        let notified = self.thread.unlocked_during(self.raw(object), || {
            while handle.queued.load(Ordering::Acquire) && !self.is_interrupted() {
                if !self.outside(|| handle.parker.expect(Wake::MONITOR | Wake::INTERRUPT, deadline)) {
                    break;
                }
            }
            let mut queues = self.queues(self.raw(object));
            let is_queued = handle.queued.load(Ordering::Relaxed);
            let still_waiting = is_queued && take_first(&mut queues.waiting, |&sleeper| sleeper == me).is_some();
            if is_queued && !still_waiting {
                take_first(&mut queues.entering, |&sleeper| sleeper == me);
            }
            !still_waiting
        });
        // Whoever woke this thread cleared `CONTENDED`, and left it to this one to pass the wake-up on.
        self.flags(self.raw(object)).fetch_or(CONTENDED, Ordering::Relaxed);
        handle.monitor.store(ptr::null_mut(), Ordering::Relaxed);
        handle.set_status(self, Status::Runnable);
        if notified != Some(true) && self.take_interrupt() { interrupted() } else { Ok(()) }
    }

    /// `Object.notify`, or `notifyAll`. The threads move to the lock's queue, and sleep on until it is free.
    pub fn notify(&self, object: Obj<'_>, all: bool) -> Result<()> {
        self.require_lock(object)?;
        let object = self.raw(object);
        let Queues { entering, waiting, detached } = &mut *self.queues(object);
        loop {
            let first = waiting.iter().position(|sleeper| sleeper.is_for(object));
            if !detached.notify_one(self, object, first.map_or(u64::MAX, |position| waiting[position].1)) {
                let Some(sleeper) = first.and_then(|position| waiting.remove(position)) else { break };
                sleeper.handle().set_status(self, Status::Blocked);
                entering.push_back(sleeper);
            }
            self.flags(object).fetch_or(CONTENDED, Ordering::Relaxed);
            if !all {
                break;
            }
        }
        Ok(())
    }

    pub(crate) fn lock_slowly(&self, object: Obj<'_>) {
        if self.spin_for(self.raw(object), LOCKED) {
            return;
        }
        let handle = self.handle();
        self.with_status(Status::Blocked, || {
            // Once it has slept, a thread locks with `CONTENDED`, as others may still be asleep.
            while self.queue_unless_free(object) {
                while handle.queued.load(Ordering::Acquire) {
                    self.outside(|| handle.parker.wait(Wake::MONITOR, None));
                }
                if self.spin_for(self.raw(object), LOCKED | CONTENDED) {
                    break;
                }
            }
        });
        handle.monitor.store(ptr::null_mut(), Ordering::Relaxed);
    }

    /// Wakes a detached thread as well as a sleeping one, since the first may find no free carrier until the second runs.
    pub(crate) fn wake_one(&self, object: Ref) {
        let mut queues = self.queues(object);
        queues.detached.wake_one(self, object);
        let next = take_first(&mut queues.entering, |sleeper| sleeper.is_for(object))
            .inspect(|sleeper| sleeper.handle().queued.store(false, Ordering::Release));
        drop(queues);
        if let Some(sleeper) = next {
            sleeper.handle().parker.signal(Wake::MONITOR);
        }
    }

    /// Tries for a few microseconds to set `bits` on a free lock.
    pub(crate) fn spin_for(&self, object: Ref, bits: u8) -> bool {
        let flags = self.flags(object);
        (0..SPINS).any(|round| {
            let taken = flags
                .fetch_update(Ordering::Acquire, Ordering::Relaxed, |old| (old & LOCKED == 0).then_some(old | bits));
            taken.inspect_err(|_| (0..2 << round).for_each(|_| spin_loop())).is_ok()
        })
    }

    /// Joins the lock's queue and gives true, or takes the lock if it is free after all.
    fn queue_unless_free(&self, object: Obj<'_>) -> bool {
        let mut queues = self.queues(self.raw(object));
        let is_held = self.flags(self.raw(object)).fetch_or(LOCKED | CONTENDED, Ordering::Acquire) & LOCKED != 0;
        if is_held {
            let me = self.prepare_to_queue(object, &mut queues);
            queues.entering.push_back(me);
        }
        is_held
    }

    fn prepare_to_queue(&self, object: Obj<'_>, queues: &mut Queues) -> Sleeper {
        self.handle().monitor.store(object.slot().as_ptr(), Ordering::Relaxed);
        self.handle().queued.store(true, Ordering::Relaxed);
        Sleeper(self.handle().into(), queues.detached.next_turn())
    }

    fn require_lock(&self, object: Obj<'_>) -> Result<()> {
        if self.holds_lock(object) {
            return Ok(());
        }
        Err(self.throw_new("java/lang/IllegalMonitorStateException", "current thread is not owner"))
    }

    pub(crate) fn queues(&self, object: Ref) -> MutexGuard<'_, Queues> {
        // SAFETY: every caller has just read `object` from a handle, or from the interpreter.
        let hash = unsafe { self.thread.mutator().identity_hash(object) };
        self.vm().monitors.0[hash as usize % BUCKETS].lock()
    }

    pub(crate) fn flags(&self, object: Ref) -> &AtomicU8 {
        // SAFETY: as in `queues`; no caller keeps the result across a collection.
        unsafe { AtomicU8::from_ptr(self.mutator().address(object).add(FLAGS_OFFSET)) }
    }
}
