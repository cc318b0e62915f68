//! What a compiler plugs into: counters, profiles, register code to read, and the way in and out of machine code.
//!
//! A [`Compiler`] is asked for a method once that is hot. It reads a [`Listing`], makes machine code that follows the
//! [`abi`], describes it in a [`Compiled`], and installs that.
//!
//! Compiled code stops only in calls. For anything else that is rare (a collection, an exception that the VM throws, a
//! contended lock, a guess that was wrong) it takes an *exit*: its frame is replaced by the interpreter's, which then
//! does the rare thing as it always has.

pub mod abi;
pub(crate) mod activation;
mod compiled;
mod diagnostics;
mod exhaustion;
mod hints;
mod invariants;
mod keepalive;
mod listing;
mod rebuild;
mod routines;
mod shape_cache;

pub use self::compiled::{
    CallSite, Catcher, Compiled, Exit, Reason, Scope, ScopeId, Snapshot, Source, Unallocated, UnallocatedId,
};
pub use self::diagnostics::{Check, Deoptimisation, Diagnostics, Trigger};
pub use self::hints::{Constancy, Hint};
pub use self::keepalive::TokenRoots;
pub use self::listing::{Link, Listing, Point, Selector, Slots};
pub use self::shape_cache::ShapeCache;
pub use crate::ir::{
    BinaryOp, Bits, Catch, Filter, INLINE_ARGUMENTS, Inst, Op, Operand, Program, Reg, Switch, Target, Test,
};
pub use crate::profile::{Branches, Receivers};
use crate::{Method, Thread};

/// When a method is hot, in units of heat. A turn of a loop adds 1, and a call [`Thresholds::CALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thresholds {
    /// The heat at which profiling starts.
    pub warm_up: u32,
    /// How much more it takes to end the profile, and ask for code.
    pub profile: u32,
    /// How much more it takes to ask again.
    pub period: u32,
    /// How many turns one call makes before it asks for a way into the middle of its loop.
    pub turns: u32,
}

impl Thresholds {
    /// The heat of one call.
    pub const CALL: u32 = 4;
}

/// One VM's compiler. See [`Classes::set_compiler`](crate::Classes::set_compiler).
///
/// # Safety
/// Code that it installs does just what the interpreter would, follows the [`abi`], and is as its [`Compiled`] says.
pub unsafe trait Compiler: Send + Sync {
    /// When to ask for code.
    fn thresholds(&self) -> Thresholds;

    /// `method` is hot, or else its loop that starts at instruction `header` is. It is asked again as long as the method
    /// is interpreted. It may block and collect.
    ///
    /// # Safety
    /// `thread` and `method` belong to this compiler's VM, and `header` starts a loop of `method`.
    unsafe fn request(&self, thread: &Thread, method: &Method, header: Option<Target>);

    /// `code` is taking an exit that shows one of its guesses to be wrong. It must not collect.
    ///
    /// # Safety
    /// This compiler has installed `code`, and the calling thread has a frame of it.
    unsafe fn refuted(&self, code: &Compiled);

    /// What is to be verified and traced.
    fn get_diagnostics(&self) -> Diagnostics {
        Diagnostics::default()
    }

    /// A frame of `code` is about to be deoptimised. It is called only if that is
    /// [traced](Diagnostics::traces_deoptimisation), and must not collect.
    ///
    /// # Safety
    /// As for [`Compiler::refuted`].
    unsafe fn report_deoptimisation(&self, _code: &Compiled, _event: Deoptimisation<'_>) {}

    /// A valid root, initially null, if any code has [`Unallocated`] objects. The interpreter keeps an array there, and
    /// drops it to make room for those objects when the heap is exhausted.
    fn get_reserve(&self) -> Option<heap::Root> {
        None
    }

    /// The code that has an instruction at `address`.
    ///
    /// # Safety
    /// Some frame is to return there.
    unsafe fn find(&self, address: usize) -> &Compiled;
}
