//! Continuations: moving a call's frames and locks off the stack, and back onto any thread's.
//!
//! A suspended call is two [`Arrays`] in the heap, where it ages like any object. Resuming it brings back only its top
//! frame, and each of the others when its callee has ended. So a switch costs as much as the frames that have run since
//! the last one, however deep the call is. Compiled frames stay compiled.

pub(crate) mod part;
pub(crate) mod shelf;

use std::ptr::NonNull;

use heap::Ref;
use smallvec::SmallVec;

use self::part::Part;
use self::shelf::{Height, Shelf};
use crate::compiler::abi::{self, Ending, Outcome};
use crate::compiler::activation::{Activation, Return};
use crate::exec::{self, call, stubs};
use crate::stack::{ENTRY_FRAME, Fp, HEADER, Position};
use crate::{Fault, Frame, Frames, Held, Slot, Thread, Thrown};

/// A suspended call overflows at this many times the size of the Java stack, which no call that runs at one go reaches.
const STACKS: usize = 4;

/// The objects that hold a suspended call. Their contents are the interpreter's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrays {
    /// A `long[]`.
    pub words: Ref,
    /// An `Object[]`.
    pub references: Ref,
}

/// Where the frames and locks of one [`Thread::call`] or [`Thread::resume`] begin.
#[derive(Clone, Copy, Debug)]
pub struct Base {
    pub(crate) fp: Fp,
    locks: usize,
}

impl Base {
    /// Whether `frame` belongs to that call, or to one that it has led to.
    #[inline]
    pub fn contains(self, frame: &Frame<'_>) -> bool {
        frame.fp >= self.fp
    }
}

/// What [`Thread::suspend`] needs to know of a call. It stays true across collections, until the thread runs on.
pub struct Capture<'t> {
    base: Base,
    /// The frames that are on the stack, top first.
    parts: SmallVec<[Part<'t>; 8]>,
    /// What started the lowest segment of compiled frames.
    first_call: Option<NonNull<Return>>,
    height: Height,
}

impl Capture<'_> {
    /// How many words the call takes.
    pub fn words(&self) -> usize {
        self.height.words as usize
    }

    /// How many references it takes.
    pub fn references(&self) -> usize {
        self.height.references as usize
    }
}

impl Thread {
    /// The base that the next call will have.
    pub fn next_base(&self) -> Base {
        // SAFETY: `top` is always a complete frame, or the bottom of the stack.
        Base { fp: unsafe { self.top.get().end() }.above(HEADER + ENTRY_FRAME), locks: self.locks.with(|it| it.len()) }
    }

    /// How many locks the thread has taken since `base`, and still holds.
    pub fn locks_since(&self, base: Base) -> usize {
        self.locks.with(|held| held.len().saturating_sub(base.locks))
    }

    /// The frames of the call at `base`, top first, as far as the nearest one that Rust has called.
    unsafe fn positions_since(&self, base: Base) -> impl Iterator<Item = Position> {
        // SAFETY: every frame from the thread's top down is complete.
        let below = move |at: &Position| unsafe { at.caller_across_segments() }.filter(|_| at.fp != base.fp);
        std::iter::successors(Some(self.top.get()), below)
    }

    /// The frames that the call at `base` has yet to bring back, if it has been resumed.
    fn shelf_of(&self, base: Base) -> Option<&Shelf> {
        self.shelf().filter(|shelf| shelf.base == base.fp)
    }

    /// Whether the call at `base` has called the host, which has called back.
    ///
    /// # Safety
    /// As for [`Thread::capture`].
    pub unsafe fn is_pinned(&self, base: Base) -> bool {
        // SAFETY: passed on to the caller.
        unsafe { self.positions_since(base) }.last().is_none_or(|at| at.fp != base.fp)
    }

    /// Measures the call at `base`. Gives `None` if it is [pinned](Thread::is_pinned), and raises
    /// [`Fault::StackOverflow`] if it has grown to several times the size of the stack. It may collect, and raise
    /// [`Fault::OutOfMemory`].
    ///
    /// # Safety
    /// That call is in progress, and the caller is [`Host::call_native`](crate::Host::call_native), for a method that
    /// is not synchronized, or [`Host::lock_or_suspend`](crate::Host::lock_or_suspend).
    #[inline]
    pub unsafe fn capture(&self, base: Base) -> Result<Option<Capture<'_>>, Thrown> {
        let (mut parts, mut first_call, mut callee) = (SmallVec::new(), None, None::<Fp>);
        // SAFETY: every frame from the thread's top down is complete.
        unsafe {
            for at in self.positions_since(base) {
                if let Some(compiler) = self.classes().compiler().filter(|_| at.is_marker()) {
                    let mut call = Activation::top_call(at.fp);
                    while let Some(frame) = Activation::new(compiler, call) {
                        frame.code.ensure_token(self).map_err(|error| self.raise(Fault::OutOfMemory(error)))?;
                        parts.push(Part::compiled(frame));
                        call = frame.own_call();
                    }
                    first_call = NonNull::new(call);
                } else {
                    parts.push(Part::Interpreted { at, end: callee.map_or_else(|| at.end(), |fp| fp.below(HEADER)) });
                }
                callee = Some(at.fp);
            }
            if callee != Some(base.fp) {
                return Ok(None);
            }
            let below = self.shelf_of(base).map_or(Height::BOTTOM, |shelf| shelf.height());
            let frames = parts.iter().fold(below, |height, part: &Part<'_>| height.with_frame(part));
            let height = frames.with_locks(self.locks_since(base));
            if height.words as usize > STACKS * self.stack_size() / size_of::<Slot>() && below != Height::BOTTOM {
                return Err(self.raise(Fault::StackOverflow));
            }
            Ok(Some(Capture { base, parts, first_call, height }))
        }
    }

    /// Moves the captured call off the stack. Its locks stay locked, and go with it.
    ///
    /// The host must return the result at once. The call then ends with [`Thrown`], and no pending exception.
    ///
    /// # Safety
    /// `arrays` are current, have the room that `capture` asks for, and hold no other call. It is quickest to give those
    /// that the call was resumed from.
    #[inline]
    pub unsafe fn suspend(&self, capture: &Capture<'_>, arrays: Arrays) -> Thrown {
        let Capture { base, parts, first_call, .. } = capture;
        // SAFETY: the caller gives room for all that `capture` has counted, and the frames are as it saw them.
        unsafe {
            let shelf = Shelf::new(self, arrays, base.fp);
            shelf.take_over(self.shelf_of(*base));
            let below = shelf.height();
            parts.iter().rev().for_each(|part| shelf.push_frame(part));
            self.locks.with(|held| shelf.push_locks(held.drain(held.len().min(base.locks)..)));
            shelf.remember_since(below);
        }
        // The search for a handler starts here, finds the first frame in no method's code, and so leaves.
        self.top.set(Position { ip: stubs::halt(), fp: base.fp });
        self.abandoned.set(*first_call);
        Thrown
    }

    /// Goes on with a suspended call, as if [`Thread::call`] had made it here. The native method or `monitorenter`
    /// that suspended it starts again. `started` runs once that is certain, and must not collect.
    ///
    /// The arrays are in use until this returns.
    ///
    /// # Safety
    /// [`Thread::suspend`] has filled the arrays, in the same VM, and they have not been resumed since. The rest is as
    /// for `call`.
    pub unsafe fn resume(&self, arrays: Arrays, started: impl FnOnce()) -> Result<Slot, Thrown> {
        let (caller, fp) = (self.top.get(), self.next_base().fp);
        if !self.has_room_for_compiled(fp) {
            return Err(self.raise(Fault::StackOverflow));
        }
        // SAFETY: the arrays are as `suspend` left them, and both stacks have room for any one frame.
        unsafe {
            let shelf = Shelf::new(self, arrays, fp);
            fp.below(ENTRY_FRAME).write_entry(caller);
            self.locks.with(|held| shelf.pop_locks(held));
            started();
            let outer = self.shelf.replace(Some(NonNull::from(&shelf)));
            let mut outcome = None;
            while let Some(part) = shelf.pop_frame() {
                outcome = Some(self.go_on_in(part, fp, outcome));
            }
            self.shelf.set(outer);
            self.top.set(caller);
            outcome.expect("a suspended call has a frame")
        }
    }

    /// Copies a frame to `fp`, and runs it to its end. `called` is how the call that it waits for has ended.
    unsafe fn go_on_in(&self, part: Part<'_>, fp: Fp, called: Option<Result<Slot, Thrown>>) -> Result<Slot, Thrown> {
        // SAFETY: the frame is as it was when it was suspended, but for its references, which are current.
        unsafe {
            fp.write_header(part.method(), stubs::halt());
            let unwinds = match part {
                Part::Interpreted { at, end } => {
                    fp.slot(0).copy_from_nonoverlapping(at.fp.slot(0), end.slots_above(at.fp));
                    let top = Position { fp, ..at };
                    self.top.set(called.and_then(Result::ok).map_or(top, |result| call::finish(self, top, result)));
                    matches!(called, Some(Err(Thrown)))
                }
                Part::Compiled { frame, words, .. } => {
                    self.top.set(Position { ip: stubs::marker(), fp });
                    match abi::reenter(self, frame, words, called.expect("compiled code stops only in calls")) {
                        Outcome(result, Ending::Returned) => return Ok(result),
                        Outcome(_, ending) => ending == Ending::Threw,
                    }
                }
            };
            exec::run_from_top(self, unwinds).map(|()| fp.below(ENTRY_FRAME).slot(0).read())
        }
    }

    /// Shows `work` the frames of a suspended call, top first, and its locks, oldest first.
    ///
    /// # Safety
    /// The arrays are as [`Thread::resume`] needs them, and `work` does not collect.
    pub unsafe fn inspect_suspended<R>(&self, arrays: Arrays, work: impl FnOnce(Frames<'_>, &[Held]) -> R) -> R {
        // SAFETY: the arrays are as `suspend` left them, and stay in place.
        unsafe {
            let (shelf, mut locks) = (Shelf::new(self, arrays, self.top.get().fp), Vec::new());
            let frames = shelf.read_locks(&mut locks);
            work(Frames::only(shelf.walk_from(frames)), &locks)
        }
    }
}
