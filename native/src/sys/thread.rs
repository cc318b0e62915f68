//! Threads that need only two memory mappings: a stack and its guard page.
//!
//! Linux allows a process 65,530 mappings by default, which limits its threads. One of `std` has four, as its signal
//! stack is separate, and a Java stack would be a fifth. Here both are at the top of the thread's own stack.

use std::ffi::c_void;
use std::mem::{self, MaybeUninit};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::{io, ptr};

use super::x86_64::{PAGE, stack_pointer, switch_stack};
use super::{reset_float_mode, stack_bounds};

/// Enough for the kernel's frame with the largest register file, and for a simple handler.
const SIGNAL_STACK_SIZE: usize = 32 << 10;

struct Start<F> {
    body: F,
    extra_size: usize,
}

/// Starts a detached thread with `stack_size` bytes of stack, and an alternate signal stack.
///
/// `body` gets the address of `extra_size` more bytes, aligned to 16, which are its own until it returns. They are
/// not zeroed. A panic in `body` ends only the thread.
///
/// # Errors
/// If the system has no room for the thread or its stack.
pub fn spawn_thread<F>(stack_size: usize, extra_size: usize, body: F) -> io::Result<()>
where
    F: FnOnce(*mut u8) + Send + 'static,
{
    let sizes = [stack_size, extra_size, SIGNAL_STACK_SIZE, *THREAD_OVERHEAD];
    let total_size = sizes.into_iter().fold(0, usize::saturating_add).min(isize::MAX as usize).next_multiple_of(PAGE);
    let start = Box::into_raw(Box::new(Start { body, extra_size }));
    let (mut attributes, mut thread) = (MaybeUninit::uninit(), 0);
    // SAFETY: the attributes are initialised first and destroyed once. The new thread, if there is one, owns `start`.
    unsafe {
        let attributes = attributes.as_mut_ptr();
        libc::pthread_attr_init(attributes);
        libc::pthread_attr_setdetachstate(attributes, libc::PTHREAD_CREATE_DETACHED);
        let status = match libc::pthread_attr_setstacksize(attributes, total_size) {
            0 => libc::pthread_create(&mut thread, attributes, run_thread::<F>, start.cast()),
            status => status,
        };
        libc::pthread_attr_destroy(attributes);
        if status != 0 {
            drop(Box::from_raw(start));
            return Err(io::Error::from_raw_os_error(status));
        }
    }
    Ok(())
}

/// The bytes that glibc takes from a thread's stack, mostly for the thread-local variables of the executable.
static THREAD_OVERHEAD: LazyLock<usize> = LazyLock::new(|| {
    type GetMinimumStack = unsafe extern "C" fn(*const libc::pthread_attr_t) -> usize;
    // SAFETY: that is the function's type, and all zeros is a valid set of attributes.
    unsafe {
        let function = libc::dlsym(libc::RTLD_DEFAULT, c"__pthread_get_minstack".as_ptr());
        let function = mem::transmute::<*mut c_void, Option<GetMinimumStack>>(function);
        function.map_or(libc::PTHREAD_STACK_MIN, |function| function(&mem::zeroed()))
    }
});

extern "C" fn run_thread<F: FnOnce(*mut u8)>(start: *mut c_void) -> *mut c_void {
    // SAFETY: `spawn_thread` has given this thread the box.
    let Start { body, extra_size } = *unsafe { Box::from_raw(start.cast::<Start<F>>()) };
    reset_float_mode();
    // A page is left for the frames that this function calls before and during the switch.
    let signal_stack = (stack_pointer() - PAGE - SIGNAL_STACK_SIZE) & !15;
    // The native stack grows down from here and the extra memory is used upwards, so they can share their first page.
    let extra = ptr::with_exposed_provenance_mut::<u8>((signal_stack - extra_size) & !15);
    let set_signal_stack = |ss_flags| {
        let ss_sp = ptr::with_exposed_provenance_mut(signal_stack);
        // SAFETY: nothing else uses that range until the signal stack is disabled.
        unsafe { libc::sigaltstack(&libc::stack_t { ss_sp, ss_flags, ss_size: SIGNAL_STACK_SIZE }, ptr::null_mut()) };
    };
    let run_body = || {
        // Where huge pages are the default, a stack of over 2 MB could get one at its first touch.
        if let Some(stack) = stack_bounds() {
            // SAFETY: this advice changes no byte.
            unsafe { libc::madvise(ptr::without_provenance_mut(stack.start), stack.len(), libc::MADV_NOHUGEPAGE) };
        }
        set_signal_stack(0);
        // The panic hook has reported it.
        let _ = catch_unwind(AssertUnwindSafe(|| body(extra)));
        set_signal_stack(libc::SS_DISABLE);
    };
    // SAFETY: what lies below `extra` is the unused rest of this thread's stack.
    unsafe { run_on_stack(extra, run_body) };
    ptr::null_mut()
}

/// Runs `work` on the stack that grows down from `stack_top`. Backtraces continue into the caller's stack. A panic in
/// `work` aborts the process.
///
/// # Safety
/// `stack_top` is aligned to 16, and the memory below it is writable, unused, and enough for `work`.
pub unsafe fn run_on_stack<F: FnOnce()>(stack_top: *mut u8, work: F) {
    unsafe extern "C" fn call<F: FnOnce()>(work: *mut c_void) {
        // SAFETY: it points to the local below.
        if let Some(work) = unsafe { &mut *work.cast::<Option<F>>() }.take() {
            work();
        }
    }
    // SAFETY: the caller vouches for the stack.
    unsafe { switch_stack(ptr::from_mut(&mut Some(work)).cast(), call::<F>, stack_top) };
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn the_extra_memory_and_the_signal_stack_are_inside_the_stack() {
        const SIZE: usize = 1 << 20;
        let (sender, receiver) = mpsc::channel();
        let body = move |extra: *mut u8| {
            // SAFETY: the bytes are this thread's, and `sigaltstack` only fills in the structure.
            let signal_stack = unsafe {
                extra.write_bytes(0xff, SIZE);
                let mut signal_stack: libc::stack_t = mem::zeroed();
                libc::sigaltstack(ptr::null(), &mut signal_stack);
                signal_stack.ss_sp.addr()
            };
            let stack = stack_bounds().unwrap();
            let (low, high) = (stack.start + SIZE, signal_stack + SIGNAL_STACK_SIZE);
            sender.send([low, stack_pointer(), extra.addr(), signal_stack - SIZE, high, stack.end]).unwrap();
        };
        spawn_thread(SIZE, SIZE, body).unwrap();
        let addresses = receiver.recv().unwrap();
        assert!(addresses.is_sorted(), "{addresses:x?}");
    }

    #[test]
    fn a_stack_that_is_too_large_is_an_error() {
        assert!(spawn_thread(usize::MAX, usize::MAX, |_| ()).is_err());
    }
}
