//! One thread as others see it: what it is doing, and how it sleeps and is woken.

use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, Ordering};
use std::time::{Duration, Instant};

use heap::{Owner, Ref, Root};
use parking_lot::Mutex;

use crate::parker::{Parker, Wake, deadline};
use crate::{Env, Obj, Result, Vm};

/// What a thread is doing, as `Thread.getState` and thread dumps tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    /// It runs Java, Rust or C.
    #[default]
    Runnable,
    /// It waits to lock a monitor.
    Blocked,
    /// It is in `Object.wait`.
    Waiting {
        /// Whether there is a time limit.
        timed: bool,
    },
    /// It is in `LockSupport.park`.
    Parked {
        /// Whether there is a time limit.
        timed: bool,
    },
    /// It is in `Thread.sleep`.
    Sleeping,
}

/// How often a thread has stopped for one reason, and for how long in all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// The number of times.
    pub count: u64,
    /// Their total length.
    pub time: Duration,
}

/// What a thread is doing, and has done.
#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    /// What it is doing.
    pub status: Status,
    /// Its waits to lock a monitor.
    pub blocked: Tally,
    /// Its waits, sleeps and parks.
    pub waited: Tally,
    /// Since when the tallies have not counted its present status.
    since: Option<Instant>,
}

impl Activity {
    fn tally(&mut self) -> Option<&mut Tally> {
        match self.status {
            Status::Runnable => None,
            Status::Blocked => Some(&mut self.blocked),
            _ => Some(&mut self.waited),
        }
    }

    fn catch_up(&mut self) {
        let now = Instant::now();
        let elapsed = self.since.replace(now).map_or(Duration::ZERO, |since| now - since);
        self.tally().into_iter().for_each(|tally| tally.time += elapsed);
    }
}

/// The side of a thread that other threads use.
///
/// It lasts as long as the VM and is then reused, so a late wake-up is harmless: at worst it is a spurious one.
#[derive(Debug)]
pub struct ThreadHandle {
    pub(crate) parker: Parker,
    /// The slot of the object that the thread is blocked or waiting on.
    pub(crate) monitor: AtomicPtr<Ref>,
    /// Whether it is in one of that monitor's queues.
    pub(crate) queued: AtomicBool,
    pub(crate) suspended: AtomicBool,
    /// Whether the counts of threads have dropped it already.
    pub(crate) retired: AtomicBool,
    activity: Mutex<Activity>,
    pub(crate) os_id: AtomicI32,
    daemon: AtomicBool,
    pub(crate) object: Root,
    /// The address of the VM, which identifies it.
    vm_address: usize,
}

impl ThreadHandle {
    pub(crate) fn new(vm: &Vm) -> Self {
        Self {
            parker: Parker::default(),
            monitor: AtomicPtr::default(),
            queued: AtomicBool::new(false),
            suspended: AtomicBool::new(false),
            retired: AtomicBool::new(false),
            activity: Mutex::default(),
            os_id: AtomicI32::new(0),
            daemon: AtomicBool::new(false),
            // SAFETY: null is always current.
            object: unsafe { vm.heap().new_root(Owner::IMMORTAL, Ref::NULL) },
            vm_address: vm.get_address(),
        }
    }

    /// Readies it for a new thread.
    pub(crate) fn reset(&self, daemon: bool) {
        self.parker.take(Wake::all());
        *self.activity.lock() = Activity::default();
        self.os_id.store(0, Ordering::Relaxed);
        self.suspended.store(false, Ordering::Relaxed);
        self.retired.store(false, Ordering::Relaxed);
        self.daemon.store(daemon, Ordering::Relaxed);
    }

    /// Ends the thread's [`park`](Env::park), or else its next one.
    pub fn unpark(&self) {
        self.parker.signal(Wake::PERMIT);
    }

    /// Has a sleeping, waiting or parked thread look at its interrupt status, which the caller has set.
    pub fn interrupt(&self) {
        self.parker.signal(Wake::PERMIT | Wake::INTERRUPT);
    }

    /// What the thread is doing.
    pub fn status(&self) -> Status {
        self.activity.lock().status
    }

    /// That, and how much it has been held up so far.
    pub fn activity(&self) -> Activity {
        let mut activity = self.activity.lock();
        activity.catch_up();
        *activity
    }

    /// Sets the times of its [`activity`](Self::activity) back to zero.
    pub fn reset_times(&self) {
        let mut activity = self.activity.lock();
        activity.catch_up();
        (activity.blocked.time, activity.waited.time) = (Duration::ZERO, Duration::ZERO);
    }

    /// The kernel's id for the thread; 0 until it runs.
    pub fn os_id(&self) -> i32 {
        self.os_id.load(Ordering::Relaxed)
    }

    /// The processor time that the thread has used: all of it, or that outside the kernel.
    pub fn cpu_time(&self, user_only: bool) -> Option<Duration> {
        // Linux numbers a thread's clocks by its id: 4 marks a thread, 1 is user time and 2 is all.
        let clock = !self.os_id() << 3 | 4 | if user_only { 1 } else { 2 };
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is to a local.
        let is_known = self.os_id() != 0 && unsafe { libc::clock_gettime(clock, &mut time) } == 0;
        is_known.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }

    /// Whether the VM may end without waiting for it.
    pub fn is_daemon(&self) -> bool {
        self.daemon.load(Ordering::Relaxed)
    }

    /// Its `java.lang.Thread`, if it has one.
    ///
    /// # Panics
    /// If `env` is attached to another VM.
    pub fn object<'a>(&self, env: &'a Env) -> Option<Obj<'a>> {
        assert!(self.vm_address == env.vm().get_address(), "the thread belongs to another VM");
        // SAFETY: the root is never freed.
        unsafe { env.rooted(self.object) }
    }

    /// Where that is until the next collection, or null. It is never a virtual thread.
    pub fn object_ref(&self) -> Ref {
        // SAFETY: the root is never freed.
        unsafe { self.object.get() }
    }

    pub(crate) fn set_status(&self, env: &Env, status: Status) {
        {
            let mut activity = self.activity.lock();
            activity.catch_up();
            activity.status = status;
            activity.tally().into_iter().for_each(|tally| tally.count += 1);
        }
        env.scoped(|env| self.object(env).map(|thread| env.vm().library().status_changed(env, thread, status)));
    }
}

impl Env {
    /// `Thread.sleep`.
    pub fn sleep(&self, time: Duration) -> Result<()> {
        let (parker, deadline) = (&self.handle().parker, deadline(time));
        self.with_status(Status::Sleeping, || {
            while !self.take_interrupt() {
                if !self.outside(|| parker.wait(Wake::INTERRUPT, deadline)) {
                    return Ok(());
                }
            }
            Err(())
        })
        .map_err(|()| self.throw_new("java/lang/InterruptedException", "sleep interrupted"))
    }

    /// Takes this thread's permit if it has one.
    pub fn take_permit(&self) -> bool {
        self.handle().parker.take(Wake::PERMIT)
    }

    /// Waits until this thread is [unparked](ThreadHandle::unpark) or interrupted, or `time` has passed.
    pub fn park(&self, time: Option<Duration>) {
        let (parker, deadline) = (&self.handle().parker, time.and_then(deadline));
        self.with_status(Status::Parked { timed: time.is_some() }, || {
            self.outside(|| parker.wait(Wake::PERMIT, deadline));
        });
    }

    /// Runs `wait` while the thread shows `status`.
    pub fn with_status<R>(&self, status: Status, wait: impl FnOnce() -> R) -> R {
        self.handle().set_status(self, status);
        let result = wait();
        self.handle().set_status(self, Status::Runnable);
        result
    }
}
