//! A compiler for the interpreter's [`Sandbox`].

use std::rc::Rc;
use std::sync::Arc;

use interp::sandbox::Sandbox;

use crate::{Host, Jit, Options};

/// Keeps a sandbox until its compiler has stopped, which it does when this is dropped.
pub struct Attached {
    jit: Arc<Jit>,
    sandbox: Rc<Sandbox>,
}

impl Jit {
    /// Has the methods of `sandbox` compiled, if they are first called from now on. A sandbox takes one compiler.
    ///
    /// It tells of no classes, so `host` must [select](Host::select) no methods.
    pub fn attach(sandbox: &Rc<Sandbox>, options: Options, host: Box<dyn Host>) -> Attached {
        // SAFETY: only the thread's heap and class table are read.
        let thread = unsafe { sandbox.thread() };
        // SAFETY: the result keeps the sandbox until the compiler has stopped, and a sandbox unloads nothing.
        let jit = unsafe { Jit::new(options, thread.mutator().heap(), thread.classes(), host) };
        let told = jit.clone();
        // SAFETY: the sandbox calls it at the end of a collection, and it uses only the compiler.
        unsafe { sandbox.on_collected(move || told.collected()) };
        Attached { jit, sandbox: sandbox.clone() }
    }
}

impl std::ops::Deref for Attached {
    type Target = Jit;

    fn deref(&self) -> &Jit {
        &self.jit
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        // SAFETY: the thread is not used while its mutator is outside.
        unsafe { self.sandbox.thread() }.mutator().outside(|| self.jit.stop());
    }
}
