//! One thread's native method stack: the slots of its local references, and the room left on its OS stack.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::ptr;

use crate::sys;

/// Slots in the first chunk. Each later chunk is twice the size of the one before.
const FIRST_CHUNK: usize = 256;

/// A stack of slots that hold objects on behalf of native code. A slot never moves, so its address can stand for an
/// object that does.
///
/// ```
/// let stack = cortado_native::NativeStack::new();
/// let mark = stack.mark();
/// let slot = stack.push(7);
/// stack.for_each_slot(|word| *word += 1); // a collector moves the object
/// // SAFETY: the slot has not been released, and the mark is this stack's latest.
/// unsafe {
///     assert_eq!(*slot, 8);
///     stack.release(mark);
/// }
/// assert!(stack.is_empty());
/// ```
#[derive(Debug)]
pub struct NativeStack {
    top: Cell<*mut u32>,
    /// The end of the chunk that `top` is in.
    limit: Cell<*mut u32>,
    chunks: RefCell<Vec<Vec<Cell<u32>>>>,
    os_bottom: Cell<usize>,
    os_top: Cell<usize>,
}

/// A height of a [`NativeStack`], to come back to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    top: *mut u32,
    limit: *mut u32,
}

// SAFETY: the pointers lead only into chunks that the stack owns.
unsafe impl Send for NativeStack {}

impl NativeStack {
    /// An empty stack for the calling thread.
    pub fn new() -> Self {
        let stack = Self {
            top: Cell::new(ptr::null_mut()),
            limit: Cell::new(ptr::null_mut()),
            chunks: RefCell::default(),
            os_bottom: Cell::new(0),
            os_top: Cell::new(usize::MAX),
        };
        stack.top.set(stack.next_chunk());
        stack.adopt_thread();
        stack
    }

    /// Takes the bounds of the calling thread's OS stack, for a stack that another thread made.
    pub fn adopt_thread(&self) {
        let bounds = sys::stack_bounds().unwrap_or(0..usize::MAX);
        self.os_bottom.set(bounds.start);
        self.os_top.set(bounds.end);
    }

    /// The usable addresses of the thread's OS stack.
    pub fn bounds(&self) -> Range<usize> {
        self.os_bottom.get()..self.os_top.get()
    }

    /// Bytes left on the OS stack below the caller's frame.
    #[inline]
    pub fn remaining(&self) -> usize {
        sys::stack_pointer().wrapping_sub(self.os_bottom.get())
    }

    /// The present height.
    #[inline]
    pub fn mark(&self) -> Mark {
        Mark { top: self.top.get(), limit: self.limit.get() }
    }

    /// Puts `word` in a new slot, which lasts until an earlier mark is released.
    #[inline]
    pub fn push(&self, word: u32) -> *mut u32 {
        let mut slot = self.top.get();
        if slot == self.limit.get() {
            slot = self.next_chunk();
        }
        // SAFETY: `slot` is below `limit`, in a chunk of cells that this stack owns.
        unsafe {
            slot.write(word);
            self.top.set(slot.add(1));
        }
        slot
    }

    /// Gives up every slot pushed since `mark`.
    ///
    /// # Safety
    /// `mark` came from this stack, and no earlier mark has been released since.
    #[inline]
    pub unsafe fn release(&self, mark: Mark) {
        self.top.set(mark.top);
        self.limit.set(mark.limit);
    }

    /// Shows a collector each slot that holds an object, oldest first. `visit` must leave this stack alone.
    pub fn for_each_slot(&self, mut visit: impl FnMut(&mut u32)) {
        let len = self.len();
        for slot in self.chunks.borrow_mut().iter().flatten().take(len) {
            let mut word = slot.get();
            if word != 0 {
                visit(&mut word);
                slot.set(word);
            }
        }
    }

    /// The number of slots in use.
    pub fn len(&self) -> usize {
        self.height(self.mark())
    }

    /// Whether no slot is in use.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of slots below `mark`.
    pub(crate) fn height(&self, mark: Mark) -> usize {
        let unused = (mark.limit.addr() - mark.top.addr()) / size_of::<u32>();
        self.position(mark.limit.wrapping_sub(1)).map_or(0, |last| last + 1 - unused)
    }

    /// The number of slots below `slot`, if it is one of this stack's.
    pub(crate) fn position(&self, slot: *mut u32) -> Option<usize> {
        let mut below = 0;
        for chunk in self.chunks.borrow().iter() {
            let index = slot.addr().wrapping_sub(chunk.as_ptr().addr()) / size_of::<u32>();
            if index < chunk.len() {
                return Some(below + index);
            }
            below += chunk.len();
        }
        None
    }

    /// Clears and gives up `slot`, if it is the newest, holds an object, and is plainly newer than `floor`.
    #[inline]
    pub(crate) fn pop(&self, slot: *mut u32, floor: Mark) -> bool {
        // In the floor's own chunk one comparison tells which side of it the slot is on.
        let is_newest = slot.wrapping_add(1) == self.top.get() && self.limit.get() == floor.limit && slot >= floor.top;
        // SAFETY: the slot is between the floor and the top, in one chunk.
        let popped = is_newest && unsafe { slot.replace(0) } != 0;
        if popped {
            self.top.set(slot);
        }
        popped
    }

    #[cold]
    fn next_chunk(&self) -> *mut u32 {
        let mut chunks = self.chunks.borrow_mut();
        let is_full_one = |chunk: &Vec<Cell<u32>>| chunk.as_ptr_range().end.addr() == self.limit.get().addr();
        let next = chunks.iter().position(is_full_one).map_or(0, |full| full + 1);
        if next == chunks.len() {
            chunks.push(vec![Cell::new(0); FIRST_CHUNK << next]);
        }
        let slots = chunks[next].as_ptr_range();
        self.limit.set(slots.end.cast_mut().cast());
        slots.start.cast_mut().cast()
    }
}

impl Default for NativeStack {
    fn default() -> Self {
        Self::new()
    }
}
