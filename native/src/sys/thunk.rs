//! Addresses that C can call, each with a word of context.
//!
//! Thunks come by the page. That page is filled and then made executable, for good. What tells one thunk from another
//! is on the next page, which is never executable.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::io::{self, Write};
use std::ptr::{self, NonNull};
use std::sync::{Mutex, PoisonError};

use super::x86_64::{Incoming, PAGE, THUNK, receive};
use crate::Function;

pub(crate) type Handler = unsafe extern "C" fn(context: *const c_void, &mut Incoming);

/// What a thunk finds one page above itself. [`receive`] knows the order.
#[repr(C, align(32))]
struct Data {
    receive: unsafe extern "C" fn(),
    handler: Handler,
    context: *const c_void,
}

const _: () = assert!(size_of::<Data>() == THUNK.len());

/// Oldest first, so that a stale address stays recognisable for as long as it can.
static UNUSED: Mutex<VecDeque<Function>> = Mutex::new(VecDeque::new());

pub(crate) struct Thunk(Function);

impl Thunk {
    pub(crate) fn new(handler: Handler, context: *const c_void) -> io::Result<Self> {
        let mut unused = UNUSED.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            if let Some(thunk) = unused.pop_front().map(Self) {
                thunk.aim(handler, context);
                return Ok(thunk);
            }
            let page = map_page()?;
            let starts = (0..PAGE).step_by(THUNK.len()).map(|offset| page.as_ptr().wrapping_byte_add(offset));
            unused.extend(starts.filter_map(|start| Function::new(start)));
        }
    }

    pub(crate) fn function(&self) -> Function {
        self.0
    }

    fn aim(&self, handler: Handler, context: *const c_void) {
        // SAFETY: the page above is writable, and this part of it is this thunk's alone.
        unsafe { self.0.address().byte_add(PAGE).cast::<Data>().cast_mut().write(Data { receive, handler, context }) };
    }
}

impl Drop for Thunk {
    fn drop(&mut self) {
        self.aim(stale, ptr::null());
        UNUSED.lock().unwrap_or_else(PoisonError::into_inner).push_back(self.0);
    }
}

extern "C" fn stale(_: *const c_void, _: &mut Incoming) {
    let _ = writeln!(io::stderr(), "Fatal error: native code called an upcall stub that has been freed");
    std::process::abort()
}

fn map_page() -> io::Result<NonNull<c_void>> {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: only the new mapping is touched.
    unsafe {
        let page = libc::mmap(ptr::null_mut(), 2 * PAGE, access, flags, -1, 0);
        let page = NonNull::new(page).filter(|_| page != libc::MAP_FAILED).ok_or_else(io::Error::last_os_error)?;
        page.cast().write([THUNK; PAGE / THUNK.len()]);
        if libc::mprotect(page.as_ptr(), PAGE, libc::PROT_READ | libc::PROT_EXEC) != 0 {
            let error = io::Error::last_os_error();
            libc::munmap(page.as_ptr(), 2 * PAGE);
            return Err(error);
        }
        Ok(page)
    }
}
