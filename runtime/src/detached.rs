//! Virtual threads that wait for a lock or a notification, with no OS thread asleep for them.
//!
//! There may be millions, so they are kept in order of their object's hash, and found without a search.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use heap::header::{CONTENDED, LOCKED};
use heap::{Owner, Ref, Root};

use crate::{Env, Obj};

/// A detached thread's place in one of an object's queues.
#[derive(Clone, Copy, Debug)]
pub struct Ticket(pub u64);

/// An object's identity hash, and a turn.
type Key = (u32, u64);

struct Entry {
    object: Root,
    thread: Root,
}

/// The detached threads of one bucket of monitors.
pub(crate) struct Detached {
    entering: BTreeMap<Key, Entry>,
    waiting: BTreeMap<Key, Entry>,
    turns: u64,
}

impl Detached {
    pub const fn new() -> Self {
        Self { entering: BTreeMap::new(), waiting: BTreeMap::new(), turns: 0 }
    }

    /// Orders all who queue in this bucket, detached or not.
    pub fn next_turn(&mut self) -> u64 {
        self.turns += 1;
        self.turns
    }

    /// Moves the first waiter of `object` to the lock's queue, if there is one that came before `turn`.
    pub fn notify_one(&mut self, env: &Env, object: Ref, turn: u64) -> bool {
        let key = first(&self.waiting, env, object).filter(|key| key.1 < turn);
        let Some((key, entry)) = key.and_then(|key| self.waiting.remove_entry(&key)) else { return false };
        entry.with_thread(env, |thread| env.vm().library().notify_detached(env, thread));
        self.entering.insert(key, entry);
        true
    }

    /// Has the first thread that wants the lock of `object` scheduled.
    pub fn wake_one(&mut self, env: &Env, object: Ref) {
        if let Some(entry) = first(&self.entering, env, object).and_then(|key| self.entering.remove(&key)) {
            entry.with_thread(env, |thread| env.vm().library().wake_detached(env, thread));
            entry.free(env);
        }
    }
}

fn hash(env: &Env, object: Ref) -> u32 {
    // SAFETY: every caller has just read `object` from a handle, or from the interpreter.
    unsafe { env.thread.mutator().identity_hash(object) }
}

fn first(queue: &BTreeMap<Key, Entry>, env: &Env, object: Ref) -> Option<Key> {
    let hash = (!queue.is_empty()).then(|| hash(env, object))?;
    // SAFETY: an entry's roots are freed only when it has left its queue.
    queue.range((hash, 0)..=(hash, u64::MAX)).find(|(_, entry)| unsafe { entry.object.get() } == object).map(|it| *it.0)
}

impl Entry {
    fn new(env: &Env, object: Obj<'_>, thread: Obj<'_>) -> Self {
        // SAFETY: a handle's object is current.
        let [object, thread] =
            [object, thread].map(|it| unsafe { env.vm().heap().new_root(Owner::IMMORTAL, env.raw(it)) });
        Self { object, thread }
    }

    fn with_thread(&self, env: &Env, work: impl FnOnce(Obj<'_>)) {
        // SAFETY: the root lasts until `free`.
        env.scoped(|env| unsafe { env.rooted(self.thread) }.map(work));
    }

    fn free(self, env: &Env) {
        // SAFETY: the roots are this entry's alone.
        [self.object, self.thread].into_iter().for_each(|root| unsafe { env.vm().heap().free_root(root) });
    }
}

impl Env {
    /// Queues the virtual `thread` for the lock of `object`, or sets the lock's bit if it is free after all. When its
    /// turn comes, the library is [told](crate::Library::wake_detached).
    pub fn queue_for_lock(&self, object: Obj<'_>, thread: Obj<'_>) -> Option<Ticket> {
        let raw = self.raw(object);
        let detached = &mut self.queues(raw).detached;
        (self.flags(raw).fetch_or(LOCKED | CONTENDED, Ordering::Acquire) & LOCKED != 0).then(|| {
            let turn = detached.next_turn();
            detached.entering.insert((hash(self, raw), turn), Entry::new(self, object, thread));
            Ticket(turn)
        })
    }

    /// Queues the virtual `thread` for a notification, and frees the lock of `object`, which it holds. The lock stays
    /// in its lock stack, so it must [`relock`](Env::relock) before it runs Java code again.
    pub fn queue_for_notification(&self, object: Obj<'_>, thread: Obj<'_>) -> Ticket {
        let raw = self.raw(object);
        let turn = {
            let detached = &mut self.queues(raw).detached;
            let turn = detached.next_turn();
            detached.waiting.insert((hash(self, raw), turn), Entry::new(self, object, thread));
            turn
        };
        if self.flags(raw).fetch_and(!(LOCKED | CONTENDED), Ordering::SeqCst) & CONTENDED != 0 {
            self.wake_one(raw);
        }
        Ticket(turn)
    }

    /// Gives up the place of a thread that runs again, for whatever reason, and is about to try for the lock. Says
    /// whether it was still waiting for a notification.
    pub fn redeem(&self, object: Obj<'_>, ticket: Ticket) -> bool {
        let raw = self.raw(object);
        let (key, detached) = ((hash(self, raw), ticket.0), &mut self.queues(raw).detached);
        let waiting = detached.waiting.remove(&key);
        let was_waiting = waiting.is_some();
        waiting.or_else(|| detached.entering.remove(&key)).into_iter().for_each(|entry| entry.free(self));
        // Whoever woke this thread cleared the bit, and left it to this one to pass the wake-up on.
        self.flags(raw).fetch_or(CONTENDED, Ordering::Relaxed);
        was_waiting
    }

    /// Sets the lock bit of `object`. A virtual thread may be suspended instead, and must then return the error at once.
    ///
    /// # Safety
    /// As for [`Env::prepare_suspension`].
    pub unsafe fn relock(&self, object: Obj<'_>) -> crate::Result<()> {
        // SAFETY: passed on to the caller.
        let detached = || unsafe { self.vm().library().lock_detached(self, object) };
        if !(self.mounted().is_some() && (self.spin_for(self.raw(object), LOCKED) || detached()?)) {
            self.lock_slowly(object);
        }
        Ok(())
    }
}
