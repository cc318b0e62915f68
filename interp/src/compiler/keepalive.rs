//! Keeps code alive while a suspended call has a frame of it.
//!
//! No collection walks suspended frames. So each one refers to a *token*, an empty object that stands for its code, and
//! retired code is freed once its token has been collected.

use heap::{Heap, OutOfMemory, Owner, Ref, Root, Strength};

use super::Compiled;
use crate::Thread;

/// The roots for the token of one piece of code.
#[derive(Clone, Copy, Debug)]
pub struct TokenRoots {
    /// Holds the token while the code is installed or has a frame on a stack.
    strong: Root,
    /// Tells whether anything else still does.
    weak: Root,
}

impl Compiled {
    /// Gives the code a token if it has none. It may collect.
    ///
    /// # Safety
    /// `thread` is the calling thread, and has a frame of the code on its stack.
    #[inline]
    pub(crate) unsafe fn ensure_token(&self, thread: &Thread) -> Result<(), OutOfMemory> {
        // SAFETY: passed on to the caller.
        unsafe { if self.get_token().is_null() { self.create_token(thread) } else { Ok(()) } }
    }

    /// # Safety
    /// As for [`Compiled::ensure_token`].
    #[cold]
    unsafe fn create_token(&self, thread: &Thread) -> Result<(), OutOfMemory> {
        let heap = thread.mutator().heap();
        // SAFETY: the frame keeps the method loaded and the roots valid, and nothing collects after the allocation.
        unsafe {
            let classes = std::iter::successors(Some(self.method.as_ref().class()), |class| class.superclass());
            let root_shape = classes.last().and_then(|root| root.shape()).expect("the root class is concrete");
            let new_token = thread.mutator().alloc(root_shape)?;
            // Threads that suspend frames of the same code must agree on its token.
            let _guard = self.method.as_ref().code.get().map(|code| code.rewriting());
            let roots = self.token_roots.get_or_init(|| TokenRoots {
                strong: heap.new_root(Owner::IMMORTAL, Ref::NULL),
                weak: heap.new_weak(Ref::NULL, Strength::Phantom),
            });
            if roots.weak.get().is_null() {
                heap.set_root(roots.weak, new_token);
            }
            heap.set_root(roots.strong, roots.weak.get());
        }
        Ok(())
    }

    /// The token, or null. It is not null after [`Compiled::ensure_token`], as long as that frame is on its stack.
    ///
    /// # Safety
    /// The code has not been freed.
    #[inline]
    pub(crate) unsafe fn get_token(&self) -> Ref {
        // SAFETY: the roots last as long as the code.
        self.token_roots.get().map_or(Ref::NULL, |roots| unsafe { roots.strong.get() })
    }

    /// Whether a suspended call may have a frame of this code. From now on, only such frames keep the token alive.
    ///
    /// # Safety
    /// The world is stopped, no stack has a frame of the code, and `heap` is the one that it runs on.
    pub unsafe fn release_token(&self, heap: &Heap) -> bool {
        // SAFETY: the roots last as long as the code, and null is always current.
        self.token_roots.get().is_some_and(|roots| unsafe {
            heap.set_root(roots.strong, Ref::NULL);
            !roots.weak.get().is_null()
        })
    }

    /// Frees the roots for the token.
    ///
    /// # Safety
    /// The code is being freed, and `heap` is the one that it has run on.
    pub unsafe fn free_token(&self, heap: &Heap) {
        for root in self.token_roots.get().into_iter().flat_map(|roots| [roots.strong, roots.weak]) {
            // SAFETY: nothing uses the root again.
            unsafe { heap.free_root(root) };
        }
    }
}
