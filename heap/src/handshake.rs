//! Stopping the world.
//!
//! A mutator announces that it is inside and then reads the signal; a stopper raises the signal and then reads
//! each announcement. Both are sequentially consistent, so at least one of them sees the other.
//!
//! That costs a mutator a fence each way. Once one has crossed often, mutators drop theirs, and the stopper has the
//! kernel run a fence in every thread instead.

use std::hint::spin_loop;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, compiler_fence};

use parking_lot::{Condvar, Mutex};

use crate::safepoint_times::SafepointTimer;
use crate::{Owner, os};

/// The signal's lowest bit asks mutators to stop. The rest counts collections, which void allocation buffers.
pub(crate) const STOP: u64 = 1;
const COLLECTED: u64 = 2;
/// A running mutator reaches its next poll sooner than the stopper could go to sleep.
const SPINS: usize = 1000;
/// This many fences cost about as much as asking the kernel to take them over.
const FENCES: u32 = 20_000;

/// What others can see of one mutator.
#[derive(Default)]
#[repr(align(64))]
pub(crate) struct Presence {
    pub inside: AtomicBool,
    /// Its place in the list, which changes under the lock.
    index: AtomicUsize,
    fences: AtomicU32,
    /// The owner of the shape that the mutator is allocating on the slow path; otherwise [`Owner::IMMORTAL`].
    allocating_owner: AtomicU32,
}

impl Presence {
    /// The mutator's next safepoint publishes `owner` to the collector.
    #[inline]
    pub fn set_allocating_owner(&self, owner: Owner) {
        self.allocating_owner.store(owner.0, Relaxed);
    }

    /// Says where the mutator is, ahead of its next look at the signal.
    #[inline(always)]
    pub fn announce(&self, inside: bool) {
        // A stopper that found this false, and so fenced no thread, had raised its signal by then.
        if os::can_fence_all_threads() { self.announce_without_fence(inside) } else { self.announce_with_fence(inside) }
    }

    /// Only for when the stopper can fence all threads.
    #[inline(always)]
    pub fn announce_without_fence(&self, inside: bool) {
        self.inside.store(inside, Release);
        compiler_fence(SeqCst);
    }

    #[cold]
    fn announce_with_fence(&self, inside: bool) {
        let fences = self.fences.load(Relaxed);
        self.fences.store(fences.wrapping_add(1), Relaxed);
        if fences == FENCES {
            os::request_fencing();
        }
        self.inside.store(inside, SeqCst);
    }
}

#[derive(Default)]
#[repr(align(64))]
pub(crate) struct Handshake {
    pub signal: AtomicU64,
    mutators: Mutex<Vec<Arc<Presence>>>,
    left: Condvar,
    resumed: Condvar,
    pub timer: SafepointTimer,
}

impl Handshake {
    /// Adds a mutator, which is outside.
    pub fn register(&self) -> Arc<Presence> {
        let mut mutators = self.mutators.lock();
        let presence = Arc::new(Presence { index: AtomicUsize::new(mutators.len()), ..Presence::default() });
        mutators.push(Arc::clone(&presence));
        presence
    }

    /// Removes a mutator, which is outside.
    pub fn unregister(&self, presence: &Presence) {
        let mut mutators = self.mutators.lock();
        let index = presence.index.load(Relaxed);
        mutators.swap_remove(index);
        if let Some(moved) = mutators.get(index) {
            moved.index.store(index, Relaxed);
        }
    }

    #[inline]
    pub fn leave(&self, presence: &Presence) {
        presence.announce(false);
        if self.signal.load(SeqCst) & STOP != 0 {
            self.wake_stopper();
        }
    }

    #[cold]
    fn wake_stopper(&self) {
        let _mutators = self.mutators.lock();
        self.left.notify_one();
    }

    /// Waits outside for the world to run, and returns the signal as it is then.
    pub fn wait(&self, presence: &Presence) -> u64 {
        // Before the lock, which the stopper holds while it spins.
        presence.inside.store(false, SeqCst);
        let mut mutators = self.mutators.lock();
        self.left.notify_one();
        self.resumed.wait_while(&mut mutators, |_| self.signal.load(SeqCst) & STOP != 0);
        // The signal is raised under the lock, so the next stopper will see this.
        presence.inside.store(true, SeqCst);
        self.signal.load(SeqCst)
    }

    /// Waits until every other mutator is outside. Fails if another thread is stopping the world.
    pub fn try_stop(&self, stopper: &Presence) -> bool {
        let mut mutators = self.mutators.lock();
        if self.signal.fetch_or(STOP, SeqCst) & STOP != 0 {
            return false;
        }
        if mutators.len() > 1 {
            os::fence_all_threads();
        }
        // Downwards, because a removal moves only the last entry, which has been seen by then.
        let mut unseen = mutators.len();
        let mut spins = SPINS;
        while let Some(presence) = mutators[..unseen].last() {
            if std::ptr::eq(&**presence, stopper) || !presence.inside.load(SeqCst) {
                unseen -= 1;
            } else if spins > 0 {
                spins -= 1;
                spin_loop();
            } else {
                self.left.wait(&mut mutators);
                unseen = unseen.min(mutators.len());
            }
        }
        true
    }

    /// The owners of the shapes that stopped mutators are allocating. A full collection must keep them alive.
    pub fn list_allocating_owners(&self) -> Vec<Owner> {
        let mutators = self.mutators.lock();
        let owners = mutators.iter().map(|presence| Owner(presence.allocating_owner.load(Relaxed)));
        owners.filter(|&owner| owner != Owner::IMMORTAL).collect()
    }

    pub fn note_collection(&self) {
        self.signal.fetch_add(COLLECTED, SeqCst);
    }

    pub fn resume(&self) {
        let mutators = self.mutators.lock();
        self.signal.fetch_and(!STOP, SeqCst);
        drop(mutators);
        self.resumed.notify_all();
    }
}
