//! Watching a VM without changing it.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use crate::{Class, Compiling, Env, Method, Shortage, Thrown, Vm};

/// Prints lines of the VM's own on standard output, as HotSpot does, in one piece. A closed stream is no reason to fail.
pub fn announce(text: impl Display) {
    _ = io::stdout().write_all(format!("{text}\n").as_bytes());
}

/// A log that a program can turn on while it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verbose {
    /// `-verbose:gc`.
    Collections,
    /// `-verbose:class`.
    Classes,
}

impl Vm {
    /// Whether any observer [logs](Observer::is_verbose) `topic`.
    pub fn is_verbose(&self, topic: Verbose) -> bool {
        self.observers().any(|observer| observer.is_verbose(topic))
    }

    /// Asks the observers to turn the log of `topic` on or off.
    pub fn set_verbose(&self, topic: Verbose, on: bool) {
        self.observers().for_each(|observer| observer.set_verbose(topic, on));
    }
}

impl Env {
    /// Asks the observers for a [thread dump](Observer::dump_requested).
    pub fn request_thread_dump(&self) {
        self.vm().observers().for_each(|observer| observer.dump_requested(self));
    }

    /// Asks the observers for a [heap dump](Observer::dump_heap). Returns `None` if none of them writes one.
    pub fn request_heap_dump(&self, path: &Path, live: bool) -> Option<io::Result<()>> {
        self.vm().observers().find_map(|observer| observer.dump_heap(self, path, live))
    }

    /// Tells the observers that [this thread is ending](Observer::thread_ending).
    pub fn report_thread_ending(&self) {
        self.vm().observers().for_each(|observer| observer.thread_ending(self));
    }

    /// Tells the observers that [the VM is exiting](Observer::exiting).
    pub fn report_exiting(&self) {
        self.vm().observers().for_each(|observer| observer.exiting(self));
    }
}

/// Hears of what happens in a [`Vm`]. Add one with [`Vm::observe`].
///
/// A panic in a method that is called during a collection aborts the process. Only the VM can call an observer that
/// has been added, so that may trust its arguments:
///
/// ```compile_fail,E0624
/// fn forge(vm: &cortado_runtime::Vm) {
///     vm.observers().for_each(|observer| observer.collecting(vm));
/// }
/// ```
#[allow(unused_variables)]
pub trait Observer: Send + Sync {
    /// The compiler has made, refused or retired some code. It is called on any thread, and must not use the VM's locks.
    fn compiling(&self, vm: &Vm, event: &Compiling<'_>) {}

    /// A collection has begun. The world is stopped, and this must not read the heap or call Java.
    fn collecting(&self, vm: &Vm) {}

    /// A collection has ended. The world is still stopped, so this must not allocate Java objects, call Java or block.
    fn collected(&self, vm: &Vm, event: &heap::Event) {}

    /// A full collection is about to start. The world is stopped; this may read the heap, but must not allocate in it.
    fn before_full_collection(&self, env: &Env) {}

    /// A full collection has ended and unloaded classes. The rules of [`Self::before_full_collection`] apply.
    fn after_full_collection(&self, env: &Env) {}

    /// A safepoint is about to end. The world is still stopped, so this must not allocate Java objects or block.
    fn safepoint_ending(&self, vm: &Vm, times: &heap::SafepointTimes) {}

    /// A named module has been defined.
    fn module_defined(&self, vm: &Vm, name: &str, location: Option<&str>) {}

    /// A native method has been linked to a function in a C library.
    fn native_linked(&self, vm: &Vm, method: &Method) {}

    /// A class or array class has been defined.
    fn class_loaded(&self, env: &Env, class: &Class) {}

    /// A class's initialiser is about to run, or would if it had one.
    fn class_initialising(&self, env: &Env, class: &Class) {}

    /// A class is about to be freed. The limits of [`Observer::collected`] apply.
    fn class_unloading(&self, vm: &Vm, class: &Class) {}

    /// The VM is about to throw its first `OutOfMemoryError`.
    fn out_of_memory(&self, env: &Env, shortage: Shortage) {}

    /// The user has asked for a thread dump, as with SIGQUIT.
    fn dump_requested(&self, env: &Env) {}

    /// Writes a heap dump, of live objects alone if `live`. `None` leaves that to another observer.
    fn dump_heap(&self, env: &Env, path: &Path, live: bool) -> Option<io::Result<()>> {
        None
    }

    /// Whether this observer logs `topic` on standard output.
    fn is_verbose(&self, topic: Verbose) -> bool {
        false
    }

    /// The program asks for that log to be turned on or off.
    fn set_verbose(&self, topic: Verbose, on: bool) {}

    /// The thread has run its last Java code, and still has its `Thread` object.
    fn thread_ending(&self, env: &Env) {}

    /// The VM is ending, and will run no more Java code that matters.
    fn exiting(&self, env: &Env) {}

    /// Whether `method` is to run one bytecode at a time. It is asked once, when the method is first used, and must not
    /// collect.
    fn steps(&self, method: &Method) -> bool {
        false
    }

    /// A stepped method is about to run a bytecode.
    fn step(&self, env: &Env, method: &Method, step: &interp::Step<'_>) {}

    /// A stepped method has been entered.
    fn frame_pushed(&self, env: &Env, method: &Method) {}

    /// A stepped method is ending. This must not collect.
    fn frame_popped(&self, env: &Env, method: &Method, outcome: Result<Option<interp::Value>, Thrown>) {}
}

impl Env {
    /// Tells the observers that [a module has been defined](Observer::module_defined).
    pub fn report_module_defined(&self, name: &str, location: Option<&str>) {
        self.vm().observers().for_each(|observer| observer.module_defined(self.vm(), name, location));
    }

    /// Tells the observers that [a native method has been linked](Observer::native_linked).
    pub fn report_native_linked(&self, method: &Method) {
        self.vm().observers().for_each(|observer| observer.native_linked(self.vm(), method));
    }
}
