//! All that is particular to the processor and the operating system.

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
compile_error!("cortado-native supports Linux on x86-64 only");

mod float_mode;
mod thread;
mod thunk;
mod x86_64;

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

pub(crate) use float_mode::{DefaultFloatMode, reset_float_mode};
pub use thread::{run_on_stack, spawn_thread};
pub(crate) use thunk::Thunk;
pub use x86_64::VaList;
pub(crate) use x86_64::{
    ELF_MACHINE, Incoming, Outgoing, Place, Placer, ResultPlace, Returned, call_with_integers, stack_pointer,
};

/// The calling thread's stack, without its guard pages.
pub(crate) fn stack_bounds() -> Option<Range<usize>> {
    let mut attributes = MaybeUninit::uninit();
    let (mut start, mut size) = (ptr::null_mut(), 0);
    // SAFETY: the attributes are used only once they have been filled in, and are destroyed once.
    let status = unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return estimate_initial_stack_bounds();
        }
        let status = libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        status
    };
    (status == 0).then(|| start.addr()..start.addr() + size)
}

/// glibc needs `/proc` to find the stack of the process's first thread. The executable's name lies at its top.
fn estimate_initial_stack_bounds() -> Option<Range<usize>> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the first call fills in the structure, and the second only reads.
    let top = unsafe {
        libc::getrlimit(libc::RLIMIT_STACK, &mut limit);
        libc::getauxval(libc::AT_EXECFN) as usize
    };
    let size = limit.rlim_cur.min(1 << 30) as usize;
    Some(top.checked_sub(size)? + 2 * x86_64::PAGE..top).filter(|bounds| bounds.contains(&stack_pointer()))
}
