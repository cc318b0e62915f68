//! Finds the handler for an exception.

use std::ptr;
use std::sync::atomic::Ordering;

use heap::Ref;

use super::Resume;
use crate::code::{Catch, Ip, Marks};
use crate::compiler::abi;
use crate::ir::Filter;
use crate::{Method, MethodFlags, Slot, Thread, Thrown};

/// Drops the compiled frames of a call that has just been suspended, and all that is above them.
pub unsafe fn leave_if_suspended(thread: &Thread) {
    if let Some(first_call) = thread.abandoned.take() {
        abi::abandon(thread, first_call.as_ptr(), true);
    }
}

/// Pops frames from the thread's top until one catches the pending exception, or Rust called the last one.
#[inline(never)]
pub unsafe fn unwind(thread: &Thread) -> Option<Resume> {
    leave_if_suspended(thread);
    let mut at = thread.top.get();
    loop {
        let method = at.fp.method();
        if let Some((code, cell)) = at.code() {
            let bci = code.notes[cell].bci;
            for catch in &code.catches {
                if catch.range.bcis.contains(&bci)
                    && catch.range.insts.contains(&(cell as u32))
                    && accepts(thread, method, catch)
                {
                    at.fp.slot(code.stack.into()).write(Slot::from_ref(thread.exception().replace(Ref::NULL)));
                    at.ip = Ip::at(&code.cells, catch.range.target as usize);
                    let target = catch.range.target as usize;
                    if code.is_counted() && !code.marks(target).contains(Marks::CAUGHT) {
                        let _alone = code.rewriting();
                        code.mark(target, code.marks(target) | Marks::CAUGHT);
                    }
                    // A loop may consist of nothing but a throw and its handler.
                    thread.top.set(at);
                    if thread.mutator().poll_requested() {
                        thread.mutator().safepoint();
                    }
                    return Some(at.resume());
                }
            }
            if method.flags().contains(MethodFlags::STEPPED) {
                thread.host().frame_popped(method, Err(Thrown));
            }
        }
        at = at.caller()?;
        thread.top.set(at);
    }
}

unsafe fn accepts(thread: &Thread, method: &Method, catch: &Catch) -> bool {
    let index = match catch.range.filter {
        Filter::Cleanup => return true,
        _ if thread.exception().get().is_null() => return false,
        Filter::Any => return true,
        Filter::Class(index) => index,
    };
    if catch.class.load(Ordering::Acquire).is_null() {
        let exception = thread.exception().replace(Ref::NULL);
        // If the class cannot be resolved, the search goes on with that error in place of the exception.
        let (exception, Ok(class)) = thread.holding(exception, || thread.host().resolve_class(method, index)) else {
            return false;
        };
        thread.exception().set(exception);
        catch.class.store(ptr::from_ref(class).cast_mut(), Ordering::Release);
    }
    thread.class_of(thread.exception().get()).is_subtype_of(&*catch.class.load(Ordering::Acquire))
}
