//! The frames of a call that are not on the stack.
//!
//! Both arrays are stacks, of one *record* for each frame, oldest first. A record's words are a copy of the frame, and
//! then the [`Height`] that the record starts at. Its references are the frame's own, which the copy has only stale
//! values of, and then objects that keep its classes and its code alive. While the call is suspended, a last record has
//! its locks. The first word is the height of it all.
#![allow(unsafe_op_in_unsafe_fn)]

use std::cell::Cell;
use std::ptr::NonNull;

use heap::Ref;

use super::Arrays;
use super::part::Part;
use crate::compiler::Scope;
use crate::memory::Objects;
use crate::stack::Fp;
use crate::{Held, Method, Slot, Thread};

/// An index into each of the arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Height {
    pub words: u32,
    pub references: u32,
}

impl Height {
    pub const BOTTOM: Height = Height { words: 1, references: 0 };

    /// No array is as long as a height that has saturated.
    #[inline]
    fn with_record(self, words: usize, references: usize) -> Height {
        Height {
            words: self.words.saturating_add(words as u32 + 1),
            references: self.references.saturating_add(references as u32),
        }
    }

    #[inline]
    pub unsafe fn with_frame(self, part: &Part<'_>) -> Height {
        let mut references = 0;
        part.for_each_root(|_| references += 1);
        part.for_each_keepalive(|_| references += 1);
        self.with_record(part.words(), references)
    }

    #[inline]
    pub fn with_locks(self, count: usize) -> Height {
        self.with_record(count, count)
    }
}

/// A call's arrays, as one thread sees them. Its methods are unsafe because those must be current.
#[derive(Debug)]
pub struct Shelf {
    thread: NonNull<Thread>,
    /// The thread keeps these up to date, while it runs the call.
    pub arrays: Cell<Arrays>,
    /// Where the frame above these is.
    pub base: Fp,
    /// The next shelf down the thread's stack.
    outer: Option<NonNull<Shelf>>,
    /// Whether the call has been suspended again, so that the arrays are no longer this thread's to read.
    is_left: Cell<bool>,
}

impl Shelf {
    /// It must not outlast the thread's present call.
    #[inline]
    pub unsafe fn new(thread: &Thread, arrays: Arrays, base: Fp) -> Shelf {
        Shelf { thread: thread.into(), arrays: arrays.into(), base, outer: thread.shelf.get(), is_left: false.into() }
    }

    #[inline]
    pub fn outer(&self) -> Option<&Shelf> {
        // SAFETY: that one belongs to a call that has led to this one.
        self.outer.map(|outer| unsafe { outer.as_ref() })
    }

    #[inline]
    unsafe fn word(&self, index: u32) -> *mut Slot {
        Objects::of(self.thread.as_ref()).element(self.arrays.get().words, index, size_of::<Slot>()).cast()
    }

    #[inline]
    unsafe fn reference(&self, index: u32) -> *mut Ref {
        Objects::of(self.thread.as_ref()).element(self.arrays.get().references, index, size_of::<Ref>()).cast()
    }

    #[inline]
    pub unsafe fn height(&self) -> Height {
        self.word(0).cast::<Height>().read()
    }

    #[inline]
    unsafe fn set_height(&self, height: Height) {
        self.word(0).cast::<Height>().write(height);
    }

    /// Starts with the frames that are still on `old`, which is then done with.
    #[inline]
    pub unsafe fn take_over(&self, old: Option<&Shelf>) {
        let Some(old) = old else { return self.set_height(Height::BOTTOM) };
        let Height { words, references } = old.height();
        old.is_left.set(true);
        if self.word(0) != old.word(0) {
            self.word(0).copy_from_nonoverlapping(old.word(0), words as usize);
        }
        if self.reference(0) != old.reference(0) {
            self.reference(0).copy_from_nonoverlapping(old.reference(0), references as usize);
            self.remember_since(Height::BOTTOM);
        }
    }

    /// The barrier, for all references above `height`.
    #[inline]
    pub unsafe fn remember_since(&self, height: Height) {
        let count = (self.height().references - height.references) as usize;
        self.thread.as_ref().mutator().remember_range(self.reference(height.references).cast(), count);
    }

    /// Ends the record that has just been written above the present height.
    #[inline]
    unsafe fn close(&self, words: usize, references: usize) {
        let start = self.height();
        self.word(start.words).add(words).cast::<Height>().write(start);
        self.set_height(start.with_record(words, references));
    }

    /// Where the record that ends at `end` starts.
    #[inline]
    unsafe fn start_of(&self, end: Height) -> Height {
        self.word(end.words - 1).cast::<Height>().read()
    }

    /// Drops the top record, so that it keeps nothing alive. Its words can still be read.
    #[inline]
    unsafe fn drop_record(&self) {
        let (start, end) = (self.start_of(self.height()), self.height());
        self.reference(start.references).write_bytes(0, (end.references - start.references) as usize);
        self.set_height(start);
    }

    #[inline]
    pub unsafe fn push_frame(&self, part: &Part<'_>) {
        let (references, mut count) = (self.reference(self.height().references), 0);
        let mut put = |object: Ref| {
            references.add(count).write(object);
            count += 1;
        };
        part.for_each_root(|root| put(root.read()));
        part.for_each_keepalive(put);
        part.write(self.word(self.height().words));
        self.close(part.words(), count);
    }

    #[inline]
    pub unsafe fn push_locks(&self, locks: impl ExactSizeIterator<Item = Held>) {
        let (start, count) = (self.height(), locks.len());
        for (index, Held { object, nested }) in locks.enumerate() {
            self.word(start.words).add(index).write(Slot::from_bool(nested));
            self.reference(start.references).add(index).write(object);
        }
        self.close(count, count);
    }

    /// Gives the height of the frames below them.
    #[inline]
    pub unsafe fn read_locks(&self, locks: &mut Vec<Held>) -> Height {
        let (start, end) = (self.start_of(self.height()), self.height());
        for index in 0..end.references - start.references {
            let nested = self.word(start.words + index).read().int() != 0;
            locks.push(Held { object: self.reference(start.references + index).read(), nested });
        }
        start
    }

    #[inline]
    pub unsafe fn pop_locks(&self, locks: &mut Vec<Held>) {
        self.read_locks(locks);
        self.drop_record();
    }

    /// The copy of the frame whose record ends at `end`. It is good until the next collection.
    #[inline]
    unsafe fn stale_frame(&self, end: Height) -> Part<'_> {
        let start = self.start_of(end).words;
        Part::read(self.word(start), (end.words - 1 - start) as usize, self.thread.as_ref().classes().compiler())
    }

    /// The same, with its references brought up to date.
    #[inline]
    unsafe fn frame(&self, end: Height) -> Part<'_> {
        let (part, mut next) = (self.stale_frame(end), self.reference(self.start_of(end).references));
        part.for_each_root(|root| {
            root.write(next.read());
            next = next.add(1);
        });
        part
    }

    /// The top frame, which must be on the stack before anything collects.
    #[inline]
    pub unsafe fn pop_frame(&self) -> Option<Part<'_>> {
        if self.is_left.get() || self.height() == Height::BOTTOM {
            return None;
        }
        let part = self.frame(self.height());
        self.drop_record();
        Some(part)
    }

    /// The innermost frame below `end`.
    pub unsafe fn walk_from(&self, end: Height) -> Option<Shelved<'_>> {
        let scope = match (end != Height::BOTTOM).then(|| self.stale_frame(end))? {
            Part::Interpreted { .. } => None,
            Part::Compiled { frame, .. } => Some(frame.innermost()),
        };
        Some(Shelved { shelf: self, end, scope })
    }
}

/// One of the interpreter's frames on a shelf, or one that a compiled frame there stands for. It outlasts collections.
#[derive(Clone, Copy, Debug)]
pub struct Shelved<'t> {
    shelf: &'t Shelf,
    end: Height,
    pub scope: Option<&'t Scope>,
}

impl<'t> Shelved<'t> {
    pub fn base(self) -> Fp {
        self.shelf.base
    }

    /// It is good until the next collection.
    pub unsafe fn part(self) -> Part<'t> {
        self.shelf.frame(self.end)
    }

    /// Its method and bytecode index, unless it is one that walks leave out, and then its caller.
    #[cold]
    pub unsafe fn step(self) -> (Option<(&'t Method, Option<u16>)>, Option<Shelved<'t>>) {
        let below = || self.shelf.walk_from(self.shelf.start_of(self.end));
        match (self.shelf.stale_frame(self.end), self.scope) {
            (Part::Compiled { frame, .. }, Some(Scope { point, caller, .. })) => {
                let inlining = caller.map(|id| Shelved { scope: Some(&frame.code.scopes[id as usize]), ..self });
                (Some((point.method.as_ref(), Some(point.bci))), inlining.or_else(below))
            }
            (Part::Interpreted { at, .. }, _) => (at.shown(), below()),
            (Part::Compiled { .. }, None) => unreachable!("a compiled frame has a scope"),
        }
    }
}
