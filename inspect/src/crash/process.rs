//! The system calls of a process that has crashed. All are safe in a signal handler.

use std::ffi::{CStr, c_int};
use std::fs::File;
use std::mem::{self, ManuallyDrop};
use std::os::fd::FromRawFd;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::{io, ptr};

use runtime::native::run_on_stack;

use super::native_stack::is_in_executable;

pub const FATAL_SIGNALS: [(c_int, &str); 4] =
    [(libc::SIGSEGV, "SIGSEGV"), (libc::SIGBUS, "SIGBUS"), (libc::SIGILL, "SIGILL"), (libc::SIGFPE, "SIGFPE")];

/// In the order of the kernel's `gregset_t`.
const REGISTER_NAMES: [&str; 17] = [
    "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15", "RDI", "RSI", "RBP", "RBX", "RDX", "RAX", "RCX", "RSP", "RIP",
];
const SECTION_TIMEOUT_SECONDS: u32 = 10;
const HANDLER_STACK_SIZE: usize = 512 << 10;

/// The thread that is reporting a crash, or 0.
static CRASHED_THREAD_ID: AtomicI32 = AtomicI32::new(0);
/// Whether this process is a child of [`run_isolated`].
static IS_ISOLATED: AtomicBool = AtomicBool::new(false);
static SIGNAL_HANDLER: OnceLock<fn(&SignalContext) -> !> = OnceLock::new();

/// The crashed thread may have little stack left, or be on a small signal stack. Untouched, this takes no memory.
#[repr(align(16))]
struct HandlerStack(#[expect(dead_code, reason = "only its address is used")] [u8; HANDLER_STACK_SIZE]);
static mut HANDLER_STACK: HandlerStack = HandlerStack([0; HANDLER_STACK_SIZE]);

/// A fatal signal, and the state of the thread that it interrupted.
pub struct SignalContext {
    pub signal: c_int,
    pub code: c_int,
    pub address: usize,
    pub registers: [usize; REGISTER_NAMES.len()],
}

impl SignalContext {
    pub fn get_program_counter(&self) -> usize {
        self.registers[libc::REG_RIP as usize]
    }

    pub fn list_registers(&self) -> impl Iterator<Item = (&'static str, usize)> {
        REGISTER_NAMES.into_iter().zip(self.registers)
    }
}

/// Has the [`FATAL_SIGNALS`] run `handler` through [`run_crash_handler`].
pub fn handle_fatal_signals(handler: fn(&SignalContext) -> !) {
    extern "C" fn on_signal(signal: c_int, info: &libc::siginfo_t, context: &libc::ucontext_t) {
        // SAFETY: every signal has room for that field.
        let address = unsafe { info.si_addr() }.addr();
        let registers = std::array::from_fn(|index| context.uc_mcontext.gregs[index] as usize);
        let context = SignalContext { signal, code: info.si_code, address, registers };
        run_crash_handler(|| SIGNAL_HANDLER.wait()(&context));
    }
    /// Keeps another thread's `exit` from cutting the report short.
    extern "C" fn wait_if_crashed() {
        while CRASHED_THREAD_ID.load(SeqCst) != 0 {
            // SAFETY: it has no preconditions.
            unsafe { libc::pause() };
        }
    }
    SIGNAL_HANDLER.get_or_init(|| handler);
    let sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
    // SAFETY: all zeros is a valid action, and the handler has the type that the flags announce.
    unsafe {
        let action = libc::sigaction { sa_sigaction: on_signal as *const () as usize, sa_flags, ..mem::zeroed() };
        for (signal, _) in FATAL_SIGNALS {
            let mut previous: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, &action, &mut previous);
            // A preloaded library may rely on its handler. The executable's own is that of `std`.
            if previous.sa_sigaction > libc::SIG_IGN && !is_in_executable(previous.sa_sigaction) {
                libc::sigaction(signal, &previous, ptr::null_mut());
            }
        }
        libc::atexit(wait_if_crashed);
    }
}

/// Runs `handler` on a stack of its own, in the first thread that crashes, and then aborts. Later threads wait.
pub fn run_crash_handler(handler: impl FnOnce()) -> ! {
    exit_if_isolated();
    let thread_id = crate::os::thread_id();
    match CRASHED_THREAD_ID.compare_exchange(0, thread_id, SeqCst, SeqCst) {
        // SAFETY: only one thread ever gets here, so the stack is its own.
        Ok(_) => unsafe {
            run_on_stack((&raw mut HANDLER_STACK).add(1).cast(), || {
                // Another signal would overwrite the frames that are on the signal stack.
                let disabled = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
                libc::sigaltstack(&disabled, ptr::null_mut());
                handler();
            });
        },
        Err(crashed_id) if crashed_id == thread_id => {}
        Err(_) => loop {
            // SAFETY: it has no preconditions.
            unsafe { libc::pause() };
        },
    }
    terminate(true)
}

/// Ends the process with `SIGABRT` or with status 1, and runs no destructor.
pub fn terminate(dumps_core: bool) -> ! {
    // SAFETY: none of these has preconditions.
    unsafe {
        libc::signal(libc::SIGABRT, libc::SIG_DFL);
        if dumps_core { libc::abort() } else { libc::_exit(1) }
    }
}

pub fn exit_if_isolated() {
    if IS_ISOLATED.load(SeqCst) {
        terminate(false);
    }
}

/// Runs `work` in a copy of the process that has only this thread, and returns whether it succeeded in time. If no
/// process can be made, it runs here.
pub fn run_isolated(work: impl FnOnce() -> io::Result<()>) -> bool {
    extern "C" fn on_abort(_: c_int) {
        terminate(false);
    }
    match fork() {
        // SAFETY: these change only the child, which ends here.
        Ok(0) => unsafe {
            IS_ISOLATED.store(true, SeqCst);
            let mut unblocked = mem::zeroed();
            libc::sigemptyset(&mut unblocked);
            libc::sigprocmask(libc::SIG_SETMASK, &unblocked, ptr::null_mut());
            for signal in [libc::SIGABRT, libc::SIGALRM] {
                libc::signal(signal, on_abort as *const () as libc::sighandler_t);
            }
            libc::alarm(SECTION_TIMEOUT_SECONDS);
            libc::_exit(work().is_err().into())
        },
        Ok(child_id) => wait_for_success(child_id),
        Err(_) => work().is_ok(),
    }
}

pub fn run_shell_command(command: &CStr) {
    let arguments = [c"sh".as_ptr(), c"-c".as_ptr(), command.as_ptr(), ptr::null()];
    match fork() {
        // SAFETY: the arguments are C strings that end with null, and the child ends here.
        Ok(0) => unsafe {
            libc::execv(c"/bin/sh".as_ptr(), arguments.as_ptr());
            libc::_exit(127)
        },
        Ok(child_id) => _ = wait_for_success(child_id),
        Err(_) => {}
    }
}

/// The C library's `fork` would take the locks of `malloc`, and run the handlers of other libraries.
fn fork() -> io::Result<libc::pid_t> {
    // SAFETY: the callers end the child without returning from it.
    match unsafe { libc::syscall(libc::SYS_clone, libc::SIGCHLD, 0, 0, 0, 0) } {
        -1 => Err(io::Error::last_os_error()),
        child_id => Ok(child_id as libc::pid_t),
    }
}

fn wait_for_success(child_id: libc::pid_t) -> bool {
    let mut status = 0;
    // SAFETY: the pointer is to a local.
    while unsafe { libc::waitpid(child_id, &mut status, 0) } < 0
        && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
    {}
    status == 0
}

/// Standard output or standard error, without the lock and the buffer of `std`.
pub fn get_stream(descriptor: c_int) -> ManuallyDrop<File> {
    // SAFETY: the file is never closed.
    ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) })
}
