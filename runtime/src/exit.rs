//! The end of a VM, with or without its process.

use std::convert::Infallible;

use heap::Ref;
use native::Termination;

use crate::{Env, Result, Thrown, Vm};

impl Vm {
    /// The status that the VM has stopped with, if it has and the process lives on.
    #[inline]
    pub fn exit_status(&self) -> Option<i32> {
        self.exit_status.get().copied()
    }
}

impl Env {
    /// Ends the process if [`Config::exit_ends_process`](crate::Config::exit_ends_process) is set. Otherwise it
    /// [stops](Env::stop) the VM, and unwinds this thread past every `catch` and `finally`.
    pub fn halt(&self, status: i32) -> Thrown {
        if self.vm().config().exit_ends_process {
            self.exit_process(status, Termination::Halted);
        }
        self.stop(status);
        self.thread.throw(Ref::NULL)
    }

    /// Tells the observers, stops all other threads for good, and ends the process with `status`.
    ///
    /// `exit` runs the destructors of C libraries, after which their native methods must not be called. A thread that
    /// is in C meanwhile runs on, and blocks when it returns or calls into the VM, except as `termination` states.
    pub fn exit_process(&self, status: i32, termination: Termination) -> ! {
        self.report_exiting();
        let exit = || {
            self.vm().java_vm.set_termination(termination);
            // This thread is outside, as all C code expects: a destructor may use the JNI.
            self.outside(|| -> Infallible { std::process::exit(status) })
        };
        match self.mutator().stop_the_world(exit) {}
    }

    /// Stops the VM: each thread unwinds at its next call or turn of a loop, which is before it can affect anything
    /// outside the heap. Those that sleep, wait, or are parked or suspended are woken for that.
    pub fn stop(&self, status: i32) {
        if self.vm().exit_status().is_none() {
            self.vm().observers().for_each(|observer| observer.exiting(self));
            self.vm().exit_status.get_or_init(|| status);
            // SAFETY: a thread that has stopped the world may ask another to poll.
            unsafe { self.with_all_threads(|all| all.iter().for_each(|thread| thread.mutator().request_poll())) };
            self.vm().threads.wake_all();
            self.vm().library().stopped();
        }
    }

    /// Unwinds this thread if the VM has stopped.
    #[inline]
    pub(crate) fn require_running(&self) -> Result<()> {
        if self.vm().exit_status().is_some() { Err(self.thread.throw(Ref::NULL)) } else { Ok(()) }
    }

    /// Whether a blocked thread is to stop waiting.
    pub(crate) fn is_interrupted(&self) -> bool {
        self.vm().library().is_interrupted(self) || self.vm().exit_status().is_some()
    }

    /// As `is_interrupted`, and clears the thread's status.
    pub(crate) fn take_interrupt(&self) -> bool {
        self.vm().library().take_interrupt(self) || self.vm().exit_status().is_some()
    }

    /// Releases the locks that no frame is left to release.
    pub(crate) fn unlock_all_if_idle(&self) {
        if self.frames().next().is_none() {
            while self.thread.locks().pop().is_some_and(|held| self.thread.unlock(held.object).is_ok()) {}
        }
    }
}
