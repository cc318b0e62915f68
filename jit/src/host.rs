//! All that the compiler asks of the VM around it.

use std::time::Duration;

use heap::Ref;
use interp::compiler::{Constancy, Hint};
use interp::{Class, Method};

use crate::Error;

/// Something that the compiler has done.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Event<'a> {
    /// The number of the compilation, from 1.
    pub id: u32,
    /// The method.
    pub method: &'a Method,
    /// The bytecode index of the loop that the code starts in, if it does.
    pub loop_bci: Option<u16>,
    /// The size of the method's bytecode.
    pub bytecodes: usize,
    /// What has happened.
    pub what: Happening<'a>,
}

/// What an [`Event`] reports.
#[derive(Clone, Copy, Debug)]
pub enum Happening<'a> {
    /// Code has been installed.
    Compiled {
        /// Where it starts.
        address: usize,
        /// Its size in bytes.
        size: usize,
        /// How long it took to make.
        time: Duration,
    },
    /// The method stays in the interpreter.
    Skipped(&'a Error),
    /// The code is entered no more, for this reason.
    Retired(&'static str),
}

/// The VM around the compiler. It is called on any thread, and must not collect, block or run Java.
///
/// The defaults know nothing, which costs only speed.
///
/// # Safety
/// Its answers are true. If [`Host::select`] gives any, each class is shown to
/// [`Jit::class_defined`](crate::Jit::class_defined).
#[allow(unused_variables)]
pub unsafe trait Host: Send + Sync {
    /// The method that a call of `resolved` runs on an instance of `receiver`, unless that throws.
    fn select<'a>(&'a self, receiver: &'a Class, resolved: &'a Method) -> Option<&'a Method> {
        None
    }

    /// Whether `class`, which is no array, can have no subclasses.
    fn is_final(&self, class: &Class) -> bool {
        false
    }

    /// Whether `method` only passes calls on, and so is never the answer to [`Hint::CallerClass`].
    fn is_trampoline(&self, method: &Method) -> bool {
        false
    }

    /// What is known about `method`.
    fn hint(&self, method: &Method) -> Hint {
        Hint::None
    }

    /// The class that `object` stands for, if it is a mirror.
    ///
    /// # Safety
    /// `object` is current, and an instance of `class`.
    unsafe fn mirrored(&self, class: &Class, object: Ref) -> Option<&Class> {
        None
    }

    /// Whether the field at `offset` in an instance of `class` can change. For a static field, the offset is in the
    /// mirror of `class`.
    fn constancy(&self, class: &Class, offset: u32, is_static: bool) -> Constancy {
        Constancy::Variable
    }

    /// Whether `method` must not be compiled by itself. Only [`Hint::NeverInline`] keeps it from being inlined.
    fn is_excluded(&self, method: &Method) -> bool {
        false
    }

    /// The name of `method`, for [`Diagnostics`](crate::Diagnostics).
    fn format_method_name(&self, method: &Method) -> String {
        format!("method {} of class {}", method.host(), method.class().host())
    }

    /// Writes the lines in `text`, which [`Diagnostics`](crate::Diagnostics) has asked for. The last has no terminator.
    fn write_trace(&self, text: &str) {}

    /// Tells of the compiler's work.
    fn report(&self, event: Event<'_>) {}
}

// SAFETY: it gives no answers.
unsafe impl Host for () {}
