//! The threads of a VM: starting them, counting them and finding them.

use std::io;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use heap::{Ref, Visitor};
use parking_lot::{Condvar, Mutex};

use crate::env::Unentered;
use crate::stack_margin::NATIVE_HEADROOM;
use crate::{Attached, Env, Obj, ThreadHandle, Vm};

/// The least Java stack that a thread gets, whatever it asks for.
const MIN_STACK: usize = 64 << 10;
/// A stack up to this size fits in any machine's memory twice.
const SMALL_STACK: usize = 32 << 20;

/// A thread's mapping holds two stacks of `stack_size`, and Linux refuses one that exceeds the machine's memory. So a
/// size that fits once is reduced until it fits twice.
fn clamp_stack_size(stack_size: usize) -> usize {
    let memory_size = (stack_size > SMALL_STACK).then(|| heap::os::get_available_memory(false) as usize);
    match memory_size.filter(|&memory_size| stack_size <= memory_size) {
        Some(memory_size) => stack_size.min(memory_size / 5 * 2),
        None => stack_size.max(MIN_STACK),
    }
}

/// How many threads a VM has and has had.
#[derive(Clone, Copy, Debug, Default)]
pub struct ThreadCounts {
    /// Those attached now.
    pub live: usize,
    /// The daemons among them.
    pub daemons: usize,
    /// The most that were ever attached at once.
    pub peak: usize,
    /// All that have been attached.
    pub started: u64,
}

#[derive(Default)]
pub(crate) struct Threads {
    state: Mutex<State>,
    ended: Condvar,
}

#[derive(Default)]
struct State {
    /// Oldest first.
    envs: Vec<NonNull<Env>>,
    handles: Vec<Arc<ThreadHandle>>,
    idle: Vec<NonNull<ThreadHandle>>,
    counts: ThreadCounts,
    /// The bytes that threads which have ended allocated.
    allocated: u64,
}

// SAFETY: an `Env` is used through this list only while its thread is stopped, and handles are `Sync`.
unsafe impl Send for State {}

impl State {
    fn retire(&mut self, handle: &ThreadHandle) {
        if !handle.retired.swap(true, Ordering::Relaxed) {
            self.counts.live -= 1;
            self.counts.daemons -= usize::from(handle.is_daemon());
        }
    }
}

impl Threads {
    pub fn register(&self, env: &Env) {
        let State { envs, counts, .. } = &mut *self.state.lock();
        envs.push(env.into());
        counts.live += 1;
        counts.daemons += usize::from(env.handle().is_daemon());
        counts.peak = counts.peak.max(counts.live);
        counts.started += 1;
        // It comes too late for `Env::stop` to ask it.
        if env.vm().exit_status().is_some() {
            env.mutator().request_poll();
        }
    }

    pub fn unregister(&self, env: &Env) {
        // SAFETY: the root is valid, and the thread is in the VM.
        unsafe { env.vm().heap().set_root(env.handle().object, Ref::NULL) };
        let mut state = self.state.lock();
        if let Some(position) = state.envs.iter().rposition(|&other| other == env.into()) {
            state.envs.remove(position);
        }
        state.allocated += env.mutator().allocated_bytes();
        state.retire(env.handle());
        state.idle.push(env.handle().into());
        self.ended.notify_all();
    }

    /// # Safety
    /// The world is stopped.
    pub unsafe fn visit_roots(&self, visitor: &mut dyn Visitor) {
        for env in &self.state.lock().envs {
            // SAFETY: an environment is registered for as long as it exists, and its thread is stopped.
            unsafe { env.as_ref().visit_roots(visitor) };
        }
    }

    /// Has every thread that is blocked look at whether the VM has stopped.
    pub fn wake_all(&self) {
        for handle in &self.state.lock().handles {
            handle.interrupt();
            handle.resume();
        }
        self.ended.notify_all();
    }

    fn new_handle(&self, vm: &Vm, daemon: bool) -> &ThreadHandle {
        let idle = self.state.lock().idle.pop();
        let handle = idle.unwrap_or_else(|| {
            let handle = Arc::new(ThreadHandle::new(vm));
            let address = NonNull::from(&*handle);
            self.state.lock().handles.push(handle);
            address
        });
        // SAFETY: `handles` keeps it for as long as `self` exists.
        let handle = unsafe { handle.as_ref() };
        handle.reset(daemon);
        handle
    }
}

impl Vm {
    /// Attaches the calling thread, which must not be attached to this VM already. It has no `java.lang.Thread` yet.
    pub fn attach(self: &Arc<Self>, daemon: bool) -> io::Result<Attached> {
        let handle = self.threads.new_handle(self, daemon);
        Ok(Unentered::new(self, handle, self.config().stack_size.max(MIN_STACK))?.enter())
    }

    /// The OS stack that suits a thread with a Java stack of `stack_size` bytes.
    pub fn os_stack_size(stack_size: usize) -> usize {
        stack_size.max(MIN_STACK).saturating_add(3 * NATIVE_HEADROOM)
    }

    /// How many threads there are.
    pub fn thread_counts(&self) -> ThreadCounts {
        self.threads.state.lock().counts
    }

    /// Makes the present number of threads the peak.
    pub fn reset_peak_threads(&self) {
        let counts = &mut self.threads.state.lock().counts;
        counts.peak = counts.live;
    }
}

impl Env {
    /// This thread's `java.lang.Thread`, if it has one.
    pub fn current_thread(&self) -> Option<Obj<'_>> {
        // SAFETY: the cell is a root.
        unsafe { self.local(self.thread.current()) }
    }

    /// Gives this thread its `java.lang.Thread`.
    pub fn set_current_thread(&self, thread: Obj<'_>) {
        self.set_mounted_thread(thread);
        // SAFETY: the root is valid, and a handle's object is current.
        unsafe { self.vm().heap().set_root(self.handle().object, self.raw(thread)) };
    }

    /// Sets what [`current_thread`](Env::current_thread) returns. The thread's [handle](ThreadHandle) keeps the carrier.
    pub fn set_mounted_thread(&self, thread: Obj<'_>) {
        // SAFETY: a handle's object is current, and `Vm::new` makes the caller answer for its class.
        unsafe { self.thread.set_current(self.raw(thread)) };
    }

    /// Stops counting this thread, which will run no more Java code. Do it before any other can see that it has ended.
    pub fn retire(&self) {
        self.vm().threads.state.lock().retire(self.handle());
    }

    /// Starts an OS thread that runs `body` as the Java thread `thread`. `starting` is called just before.
    pub fn spawn(
        &self,
        thread: Obj<'_>,
        daemon: bool,
        stack_size: Option<usize>,
        starting: impl FnOnce(&ThreadHandle),
        body: impl FnOnce(&Env) + Send + 'static,
    ) -> io::Result<()> {
        let vm = self.vm();
        let stack_size = clamp_stack_size(stack_size.unwrap_or(vm.config().stack_size));
        let handle = vm.threads.new_handle(vm, daemon);
        // SAFETY: `run` sets the stack first.
        let child = self.outside(|| unsafe { Unentered::without_stack(vm, handle, stack_size) });
        // SAFETY: the root is valid, and a handle's object is current.
        unsafe { vm.heap().set_root(handle.object, self.raw(thread)) };
        starting(handle);
        let run = move |java_stack| {
            let env = child.enter();
            // SAFETY: the memory has the size that was asked for. The thread is in the VM, so nothing walks its frames.
            unsafe { env.thread.set_stack(java_stack) };
            body(&env);
        };
        let java_stack_size = interp::Thread::get_stack_footprint(stack_size);
        self.outside(|| native::spawn_thread(Vm::os_stack_size(stack_size), java_stack_size, run))
    }

    /// Stops all other threads, and shows `work` every attached one, oldest first.
    ///
    /// # Safety
    /// `work` only reads the others' frames, locks and handles. It makes handles and objects through `self` alone.
    pub unsafe fn with_all_threads<R>(&self, work: impl FnOnce(&[&Env]) -> R) -> R {
        self.mutator().stop_the_world(|| {
            // SAFETY: a thread must come inside to unregister, which it cannot while the world is stopped.
            let envs: Vec<_> = self.vm().threads.state.lock().envs.iter().map(|env| unsafe { env.as_ref() }).collect();
            work(&envs)
        })
    }

    /// The bytes that all threads, living and ended, have allocated.
    pub fn allocated_by_all_threads(&self) -> u64 {
        let total = |all: &[&Env]| {
            let ended = self.vm().threads.state.lock().allocated;
            all.iter().fold(ended, |total, other| total + other.mutator().allocated_bytes())
        };
        // SAFETY: it only reads the others' counters.
        unsafe { self.with_all_threads(total) }
    }

    /// Waits until every other thread is a daemon, or the VM has stopped.
    pub fn await_other_threads(&self) {
        let (threads, own) = (&self.vm().threads, usize::from(!self.handle().is_daemon()));
        let vm = self.vm();
        let is_busy = |state: &mut State| state.counts.live - state.counts.daemons > own && vm.exit_status().is_none();
        self.outside(|| threads.ended.wait_while(&mut threads.state.lock(), is_busy));
    }
}
