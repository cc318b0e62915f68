//! Settings and events for debugging a compiler.

use super::{Exit, Snapshot};

/// What a compiler and the deoptimiser verify and print.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Diagnostics {
    /// Whether to verify the graph after each pass, and each frame that is deoptimised. It is the default in builds
    /// with debug assertions.
    pub verifies: bool,
    /// Whether to print the register code of each method that is compiled.
    pub prints_register_code: bool,
    /// Whether to print the graph after each pass.
    pub prints_graphs: bool,
    /// Whether to print the cause and the frames of each deoptimisation.
    pub traces_deoptimisation: bool,
}

impl Default for Diagnostics {
    fn default() -> Diagnostics {
        Diagnostics {
            verifies: cfg!(debug_assertions),
            prints_register_code: false,
            prints_graphs: false,
            traces_deoptimisation: false,
        }
    }
}

/// The check whose failure leads to an [`Exit`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Check {
    /// It has not been recorded.
    #[default]
    Unspecified,
    /// There is no check: the code that follows has not been compiled.
    Unreached,
    /// A null check, or a comparison of references.
    Reference,
    /// A comparison of numbers: a branch, a divisor's check, or the hoisted range check of a loop.
    Comparison,
    /// An array's range check.
    Range,
    /// A test of an object's class.
    Class,
    /// A test that the thread is initialising a class.
    Initialisation,
    /// A loop's poll.
    Poll,
    /// A method's poll and stack check.
    Entry,
    /// An allocation that needs a collection, or throws.
    Allocation,
    /// A contended lock, or the release of one that is not held.
    Lock,
    /// A `System.arraycopy` that throws.
    ArrayCopy,
}

impl Check {
    /// Its name in a trace.
    pub fn describe(self) -> &'static str {
        match self {
            Check::Unspecified => "failed check",
            Check::Unreached => "code that is not compiled",
            Check::Reference => "null check or reference comparison",
            Check::Comparison => "numeric comparison",
            Check::Range => "range check",
            Check::Class => "class check",
            Check::Initialisation => "class initialisation check",
            Check::Poll => "safepoint poll",
            Check::Entry => "safepoint poll or stack check at entry",
            Check::Allocation => "allocation slow path",
            Check::Lock => "lock slow path",
            Check::ArrayCopy => "arraycopy check",
        }
    }
}

/// Why a frame is deoptimised.
#[derive(Clone, Copy, Debug)]
pub enum Trigger<'c> {
    /// It has taken this exit.
    Exit(&'c Exit),
    /// Its call has thrown, and its handlers have not been compiled.
    Exception,
    /// Its call has ended, and its code is invalid.
    Invalidation,
}

/// A compiled frame that is about to become the interpreter's.
#[derive(Clone, Copy, Debug)]
pub struct Deoptimisation<'c> {
    /// The cause.
    pub trigger: Trigger<'c>,
    /// What the frame stands for.
    pub snapshot: &'c Snapshot,
}
