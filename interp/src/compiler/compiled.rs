//! The description of a piece of machine code: how to read its frames, and how to turn them into the interpreter's.

use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use constpool::Kind;
use heap::{Root, ShapeId};

use super::{Check, Point, TokenRoots};
use crate::ir::{Reg, Target};
use crate::{Class, Method, tier};

/// An index into [`Compiled::scopes`].
pub type ScopeId = u32;
/// Names an [`Unallocated`] object among those of one method.
pub type UnallocatedId = u32;

/// Where one of the interpreter's values is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// In the machine's frame, at this index of the [`Snapshot::places`].
    Number(u16),
    /// The same, for a reference.
    Reference(u16),
    /// It is a constant.
    Bits(u64),
    /// It is the object in a root.
    Root(Root),
    /// It is one of the [`Snapshot::objects`].
    Unallocated(UnallocatedId),
}

/// One of the interpreter's frames, as compiled code stands for it.
#[derive(Debug)]
pub struct Scope {
    /// Where it is.
    pub point: Point,
    /// The frame whose call has been inlined to make this one.
    pub caller: Option<ScopeId>,
    /// Its live slots.
    pub slots: Box<[(Reg, Source)]>,
}

/// An object that compiled code has had no need to make.
#[derive(Debug)]
pub struct Unallocated {
    /// Its name.
    pub id: UnallocatedId,
    /// Its shape.
    pub shape: ShapeId,
    /// Its length, if it is an array.
    pub length: Option<u32>,
    /// How many times the thread has locked it.
    pub locks: u16,
    /// The offset, type and value of each field that has been set.
    pub fields: Box<[(u32, Kind, Source)]>,
}

/// All that a compiled frame stands for at one place in its code.
#[derive(Debug)]
pub struct Snapshot {
    /// The innermost frame.
    pub scope: ScopeId,
    /// The objects that the frames mention, and that do not exist.
    pub objects: Box<[Unallocated]>,
    /// Where the values are, in words above the stack pointer.
    pub places: Box<[u16]>,
    /// Each word that holds a reference, once. The frames need not mention them all.
    pub roots: Box<[u16]>,
}

/// Who looks for a handler when a call throws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Catcher {
    /// The caller, since none of the frames has a handler there.
    Caller,
    /// The interpreter.
    Interpreter,
    /// The code at this offset, which takes the pending exception.
    Code(u32),
}

/// A call that may collect or throw.
#[derive(Debug)]
pub struct CallSite {
    /// The offset that it returns to.
    pub offset: u32,
    /// Where an exception goes.
    pub catcher: Catcher,
    /// The frames, which all wait for a call.
    pub snapshot: Snapshot,
}

/// Why compiled code leaves the rest of its work to the interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// For something that compiled code never does: to poll, collect, block, or make an exception.
    Routine,
    /// A guess about the instruction at this point was wrong.
    Refuted(Point),
    /// To find a handler for the pending exception.
    Unwind,
}

/// A way out to the interpreter.
#[derive(Debug)]
pub struct Exit {
    /// Its index in [`Compiled::exit_snapshots`].
    pub snapshot: u32,
    /// Why it is taken.
    pub reason: Reason,
    /// The check that fails, if deoptimisation is [traced](super::Diagnostics::traces_deoptimisation).
    pub check: Check,
    /// Whether it has been taken.
    pub taken: AtomicBool,
}

/// A piece of machine code.
#[derive(Debug)]
pub struct Compiled {
    /// The method that it stands for.
    pub method: NonNull<Method>,
    /// The instruction that it starts at, if it takes over a frame in a loop.
    pub header: Option<Target>,
    /// The address of its first instruction.
    pub start: usize,
    /// The frames of all the snapshots.
    pub scopes: Box<[Scope]>,
    /// By offset.
    pub calls: Box<[CallSite]>,
    /// By the number that the code passes when it leaves.
    pub exits: Box<[Exit]>,
    /// What the exits share.
    pub exit_snapshots: Box<[Snapshot]>,
    /// The word of the frame that holds an exit's number.
    pub exit_place: u16,
    /// A class of each mortal owner that must last as long as it has a frame.
    pub mortals: Box<[NonNull<Class>]>,
    /// Whether it may no longer run. Each of its calls then returns to [`Stub::Invalid`](super::abi::Stub::Invalid).
    pub invalid: AtomicBool,
    /// Set whenever a collection finds one of its frames.
    pub seen: AtomicBool,
    /// Set when a frame of it is first suspended. See [`Compiled::release_token`].
    pub token_roots: OnceLock<TokenRoots>,
}

// SAFETY: the pointers name records that are `Sync`.
unsafe impl Send for Compiled {}
// SAFETY: as for `Send`.
unsafe impl Sync for Compiled {}

impl Compiled {
    /// Lets calls, or turns of its loop, go to this code from now on.
    ///
    /// # Safety
    /// The method is loaded, and has been [listed](super::Listing). The code keeps the promise of a
    /// [`Compiler`](super::Compiler), which can find it until it has been uninstalled and has no frame.
    pub unsafe fn install(&self) {
        // SAFETY: passed on to the caller.
        unsafe { tier::redirect(self.method.as_ref(), self.header, None, Some(self.start)) }
    }

    /// Undoes [`Compiled::install`], unless other code has been installed since. Frames that are running it go on.
    ///
    /// # Safety
    /// The method is loaded.
    pub unsafe fn uninstall(&self) {
        // SAFETY: passed on to the caller.
        unsafe { tier::redirect(self.method.as_ref(), self.header, Some(self.start), None) }
    }

    /// A scope and its callers, innermost first.
    pub fn chain(&self, innermost: ScopeId) -> impl Iterator<Item = &Scope> {
        let scope = |id: ScopeId| &self.scopes[id as usize];
        std::iter::successors(Some(scope(innermost)), move |inner| inner.caller.map(scope))
    }

    pub(crate) fn is_invalid(&self) -> bool {
        self.invalid.load(Ordering::Relaxed)
    }
}
