//! Surviving an access to a mapped file beyond its end, which any process can cause by truncating it.
//!
//! The handler of `SIGBUS` lends the thread a page of zeros, so that the instruction completes. At its next poll the
//! thread puts the file's page back, and throws.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{mem, ptr};

use libc::{MAP_ANONYMOUS, MAP_FAILED, MAP_FIXED, MAP_PRIVATE, MREMAP_FIXED, MREMAP_MAYMOVE, PROT_READ, PROT_WRITE};
use parking_lot::Mutex;

use crate::Env;

/// One instruction may straddle two pages as it reads, and two more as it writes.
const PAGES_AT_ONCE: usize = 4;

/// Keeps a thread from covering a page with zeros just after another has put it back.
static REMAPPING: Mutex<()> = Mutex::new(());

/// The action that `SIGBUS` had before, which gets all other bus errors.
static PREVIOUS_ACTION: OnceLock<libc::sigaction> = OnceLock::new();

/// The faults of one thread.
#[derive(Default)]
pub(crate) struct Truncations {
    /// Oldest first.
    displaced: Cell<[Option<Displaced>; PAGES_AT_ONCE]>,
    pub unreported: Cell<bool>,
}

/// A page of a file that is mapped elsewhere for now.
#[derive(Clone, Copy)]
struct Displaced {
    home: *mut c_void,
    copy: *mut c_void,
}

impl Displaced {
    fn restore(self) {
        let _alone = REMAPPING.lock();
        // SAFETY: both are pages that `cover` mapped, and no call has been made since that could unmap the file.
        unsafe { libc::mremap(self.copy, page_size(), page_size(), MREMAP_MAYMOVE | MREMAP_FIXED, self.home) };
    }
}

impl Truncations {
    pub fn restore_pages(&self) {
        self.displaced.take().into_iter().flatten().for_each(Displaced::restore);
    }

    /// Maps zeros at `address`, and says whether it could.
    ///
    /// # Safety
    /// `address` is in a mapped file, beyond its end.
    unsafe fn cover(&self, address: *mut c_void) -> bool {
        let (size, mut displaced) = (page_size(), self.displaced.get());
        displaced.rotate_left(1);
        displaced[PAGES_AT_ONCE - 1].take().into_iter().for_each(Displaced::restore);
        let home = address.map_addr(|address| address & !(size - 1));
        let _alone = REMAPPING.lock();
        // SAFETY: the page holds no data.
        let (copy, zeros) = unsafe {
            let copy = copy_mapping(home, size);
            (copy, libc::mmap(home, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0))
        };
        displaced[PAGES_AT_ONCE - 1] = (copy != MAP_FAILED).then_some(Displaced { home, copy });
        self.displaced.set(displaced);
        self.unreported.set(true);
        zeros != MAP_FAILED
    }
}

/// Maps the `size` bytes of a file that are at `address` somewhere else too, and returns that address or `MAP_FAILED`.
///
/// # Safety
/// The range holds no data, and the caller replaces it at once.
unsafe fn copy_mapping(address: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: passed on to the caller. The only other range that is replaced is the new one.
    unsafe {
        // An old size of 0 asks for a second mapping, which only a shared one can have.
        let copy = libc::mremap(address, 0, size, MREMAP_MAYMOVE);
        if copy != MAP_FAILED {
            return copy;
        }
        let target = libc::mmap(ptr::null_mut(), size, libc::PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        // A private one is moved. Before Linux 5.13 that leaves its range unmapped until the caller replaces it.
        let try_move =
            |flags| libc::mremap(address, size, size, MREMAP_MAYMOVE | MREMAP_FIXED | flags, target) == target;
        if target == MAP_FAILED || try_move(libc::MREMAP_DONTUNMAP) || try_move(0) { target } else { MAP_FAILED }
    }
}

/// Makes Java code that touches a mapped file beyond its end throw `InternalError`, and not end the process. This
/// takes over `SIGBUS`, and passes all other bus errors to the handler that it replaces.
pub fn catch_truncations() {
    // SAFETY: all zeros is a valid action, and the handler has the type that the flag announces.
    PREVIOUS_ACTION.get_or_init(|| unsafe {
        let (sa_sigaction, sa_flags) = (on_bus_error as *const () as libc::sighandler_t, libc::SA_SIGINFO);
        let mut previous = mem::zeroed();
        libc::sigaction(libc::SIGBUS, &libc::sigaction { sa_sigaction, sa_flags, ..mem::zeroed() }, &mut previous);
        previous
    });
}

/// A fault whose signal is blocked ends the process, and C libraries often block all signals in their threads.
pub(crate) fn unblock_bus_errors() {
    if PREVIOUS_ACTION.get().is_some() {
        // SAFETY: all zeros is the empty set, and the calls touch only that local.
        unsafe {
            let mut signals = mem::zeroed();
            libc::sigaddset(&mut signals, libc::SIGBUS);
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &signals, ptr::null_mut());
        }
    }
}

/// It interrupts only the access that faulted, so unlike other handlers it may take a lock.
extern "C" fn on_bus_error(signal: c_int, info: &libc::siginfo_t, context: *mut c_void) {
    type Handler = extern "C" fn(c_int, &libc::siginfo_t, *mut c_void);
    let has_handler = |action: &&libc::sigaction| action.sa_sigaction > libc::SIG_IGN;
    // SAFETY: the environment is the calling thread's own, and that code says that no file is behind the address. A
    // handler with only one parameter ignores the other two.
    unsafe {
        let env = Env::current().map(|env| env.as_ref()).filter(|env| env.mutator().is_inside());
        if let Some(env) = env.filter(|env| info.si_code == libc::BUS_ADRERR && env.truncations.cover(info.si_addr())) {
            env.mutator().request_poll();
        } else if let Some(action) = PREVIOUS_ACTION.get().filter(has_handler) {
            mem::transmute::<libc::sighandler_t, Handler>(action.sa_sigaction)(signal, info, context);
        } else {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}

fn page_size() -> usize {
    // SAFETY: `sysconf` only reads.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}
