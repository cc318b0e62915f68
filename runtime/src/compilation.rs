//! The VM's side of the compiler. Without the `jit` feature there is none, and every method is interpreted.

use std::time::Duration;

use interp::compiler::Diagnostics;

use crate::{CompileCommands, Vm};

/// When methods are compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// `-Xint`: never.
    Interpreted,
    /// `-Xmixed`: once they are hot, in the background.
    Mixed,
    /// `-Xcomp`: at their first call, which waits.
    Compiled,
}

/// The settings of the compiler.
#[derive(Clone, Debug)]
pub struct Compilation {
    /// When methods are compiled. See [`Vm::mode`].
    pub mode: Mode,
    /// `BackgroundCompilation`. Without it, as with `-Xbatch`, a thread waits for the code that it has asked for.
    pub in_background: bool,
    /// `ReservedCodeCacheSize`.
    pub code_cache_size: usize,
    /// `CICompilerCount`. By default it is half the processors, and from 1 to 4.
    pub threads: Option<usize>,
    /// Whether to put code where `perf` will look its addresses up in a map file.
    pub is_for_perf: bool,
    /// `DeoptimizeALot`, for testing: code exits at random, and each collection invalidates it all.
    pub deoptimises_often: bool,
    /// `CompileCommand`: the methods that are not compiled or not inlined.
    pub commands: CompileCommands,
    /// What the compiler verifies, and what it prints on standard output. A failed verification aborts the process.
    pub diagnostics: Diagnostics,
}

impl Default for Compilation {
    fn default() -> Self {
        Self {
            mode: Mode::Mixed,
            in_background: true,
            code_cache_size: 240 << 20,
            threads: None,
            is_for_perf: false,
            deoptimises_often: false,
            commands: CompileCommands::default(),
            diagnostics: Diagnostics::default(),
        }
    }
}

/// The state of the code cache. Sizes are in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CodeCache {
    /// What holds code.
    pub used: usize,
    /// What ever has.
    pub committed: usize,
    /// What may.
    pub reserved: usize,
    /// The time that has been spent compiling.
    pub time: Duration,
}

/// Something that the compiler has done with a method.
#[derive(Clone, Copy, Debug)]
pub struct Compiling<'a> {
    /// The number of the compilation, from 1.
    pub id: u32,
    /// The method.
    pub method: &'a crate::Method,
    /// The bytecode index of the loop that the code starts in, if it does.
    pub loop_bci: Option<u16>,
    /// The size of the method's bytecode.
    pub bytecodes: usize,
    /// What has happened.
    pub what: Progress<'a>,
}

/// What has become of a method's code.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// It has been installed.
    Installed {
        /// Where it starts.
        address: usize,
        /// Its size in bytes.
        size: usize,
        /// How long it took to make.
        time: Duration,
    },
    /// It could not be made, for this reason.
    Skipped(&'a dyn std::error::Error),
    /// The code cache has no room for it, for this reason. Nothing more is compiled until some code is freed.
    NoRoom(&'a dyn std::error::Error),
    /// It is entered no more, for this reason.
    Retired(&'static str),
}

impl Vm {
    /// When methods are compiled: as configured, or never in a build without the `jit` feature.
    pub fn mode(&self) -> Mode {
        if cfg!(feature = "jit") { self.config().compilation.mode } else { Mode::Interpreted }
    }

    /// The maximum number of threads that compile. It is 0 if the VM only interprets.
    pub fn get_compiler_thread_count(&self) -> usize {
        #[cfg(feature = "jit")]
        if self.mode() != Mode::Interpreted {
            return self.config().compilation.threads.unwrap_or_else(|| jit::get_default_thread_count(self.heap()));
        }
        0
    }
}

/// Whether the calling thread is inside a compilation, where a panic is caught and only leaves a method interpreted.
pub fn is_compiling() -> bool {
    #[cfg(feature = "jit")]
    return jit::is_compiling();
    #[cfg(not(feature = "jit"))]
    false
}

impl crate::Env {
    /// Says that a field has been written whose [constancy](crate::Library::constancy) is `Settled`. It may collect.
    pub fn settled_field_changed(&self) {
        self.vm().compiler.field_changed(self);
    }
}

#[cfg(feature = "jit")]
pub(crate) use crate::compiler::Compiler;

/// Stands for the compiler that this build does not have.
#[cfg(not(feature = "jit"))]
#[derive(Default)]
pub(crate) struct Compiler {}

#[cfg(not(feature = "jit"))]
impl Compiler {
    pub fn start(&self, _: &std::sync::Arc<Vm>) {}
    pub fn class_defined(&self, _: &crate::Env, _: &crate::Class) {}
    pub fn field_changed(&self, _: &crate::Env) {}
    pub fn visit_roots(&self, _: &mut dyn heap::Visitor) {}
    pub unsafe fn collected(&self) {}
    pub unsafe fn unloaded(&self, _: &[heap::Owner]) {}
    pub fn stop(&self) {}

    pub fn usage(&self) -> Option<CodeCache> {
        None
    }
}
