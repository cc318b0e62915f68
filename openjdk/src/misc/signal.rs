//! Signals. A handler only counts one and wakes the Signal Dispatcher thread, which calls Java.

use std::cell::UnsafeCell;
use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering};

use libc::{SIG_IGN, sighandler_t};
use runtime::{Env, NativeTable, Obj, Result, args, natives};

use crate::Signals;
use crate::lang::thread;
use crate::library::OpenJdk;

runtime::known! {
    mod signal = "jdk/internal/misc/Signal" {
        DISPATCH = "dispatch" "(I)V";
    }
}

macro_rules! names {
    ($($name:ident)*) => { [("SIGCLD", libc::SIGCHLD), $((stringify!($name), libc::$name)),*] };
}

const NAMES: [(&str, c_int); 34] = names! {
    SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGIOT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM
    SIGTERM SIGSTKFLT SIGCHLD SIGCONT SIGSTOP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGXCPU SIGXFSZ SIGVTALRM SIGPROF
    SIGWINCH SIGIO SIGPOLL SIGPWR SIGSYS
};

/// What the library passes for "call Java". 0 and 1 are the system's "default" and "ignore".
const JAVA_HANDLER: i64 = 2;
const REFUSED: i64 = -1;

/// Signals belong to the process, so these do too.
static PENDING: [AtomicU32; 65] = [const { AtomicU32::new(0) }; 65];
static ARRIVED: Semaphore = Semaphore(UnsafeCell::new(MaybeUninit::uninit()));

pub const SIGNAL: NativeTable = natives! {
    "findSignal0" => number,
    "handle0" => handle,
    // SAFETY: raising a signal is what the caller asks for.
    "raise0" => |_: &Env, signal: i32| _ = unsafe { libc::raise(signal) },
};

/// The one way to wake a thread that a signal handler may use.
struct Semaphore(UnsafeCell<MaybeUninit<libc::sem_t>>);

// SAFETY: only the C library's semaphore functions touch it.
unsafe impl Sync for Semaphore {}

impl Semaphore {
    /// The first call must come before any handler is installed.
    fn get(&self) -> *mut libc::sem_t {
        static READY: Once = Once::new();
        // SAFETY: nothing uses it before this.
        READY.call_once(|| _ = unsafe { libc::sem_init(self.0.get().cast(), 0, 0) });
        self.0.get().cast()
    }
}

/// Makes a write to a closed pipe, or past the limit on a file's size, an error instead of the end of the process.
pub fn survive_failed_writes(signals: Signals) {
    // Catching these, where a Rust program ignores them, leaves child processes with the default.
    extern "C" fn disregard(_: c_int) {}
    for signal in [libc::SIGPIPE, libc::SIGXFSZ].into_iter().filter(|_| signals != Signals::None) {
        install(signal, disregard as *const () as sighandler_t);
    }
}

/// Unblocks the signals that the VM handles, in the calling thread and those that it starts. A process inherits its
/// parent's mask.
pub fn unblock_handled_signals(signals: Signals) {
    if signals != Signals::None {
        unblock_signals(&[libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE]);
    }
    if signals == Signals::All {
        unblock_signals(&[libc::SIGHUP, libc::SIGINT, libc::SIGTERM]);
    }
}

fn unblock_signals(numbers: &[c_int]) {
    // SAFETY: all zeros is the empty set, and the calls touch only that local.
    unsafe {
        let mut set = std::mem::zeroed();
        numbers.iter().for_each(|&number| _ = libc::sigaddset(&mut set, number));
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
    }
}

pub fn start_dispatcher(env: &Env) -> Result<()> {
    let signals = OpenJdk::of(env).options.signals;
    if signals == Signals::None {
        return Ok(());
    }
    runtime::catch_truncations();
    if signals == Signals::All {
        install(libc::SIGQUIT, note as *const () as sighandler_t);
        unblock_signals(&[libc::SIGQUIT]);
    }
    thread::start_service(env, "Signal Dispatcher", dispatch)
}

extern "C" fn note(signal: c_int) {
    if let Some(count) = PENDING.get(signal as usize) {
        count.fetch_add(1, Ordering::Relaxed);
        // SAFETY: `install` has initialised the semaphore.
        unsafe { libc::sem_post(ARRIVED.get()) };
    }
}

fn dispatch(env: &Env) {
    loop {
        // SAFETY: the semaphore is initialised.
        env.outside(|| unsafe { libc::sem_wait(ARRIVED.get()) });
        for (number, count) in (0..).zip(&PENDING) {
            for _ in 0..count.swap(0, Ordering::Relaxed) {
                env.scope(|env| deliver(env, number));
            }
        }
    }
}

fn deliver(env: &Env, number: c_int) {
    if number == libc::SIGQUIT {
        env.request_thread_dump();
    } else if signal::DISPATCH.call(env, args![number]).is_err() {
        let report = format!("Cortado cannot handle signal {number}: {}\n", env.take_description());
        let _ = std::io::Write::write_all(&mut std::io::stderr(), report.as_bytes());
    }
}

fn number(env: &Env, name: Obj<'_>) -> i32 {
    let name = format!("SIG{}", env.rust_string(name));
    NAMES.iter().find(|entry| entry.0 == name).map_or(-1, |entry| entry.1)
}

/// Installs a handler, and gives the previous one.
fn handle(env: &Env, signal: i32, handler: i64) -> i64 {
    let java = note as *const () as sighandler_t;
    let signals = OpenJdk::of(env).options.signals;
    match signal {
        _ if signals == Signals::None => return REFUSED,
        libc::SIGFPE | libc::SIGILL | libc::SIGSEGV | libc::SIGQUIT => return REFUSED,
        libc::SIGHUP | libc::SIGINT | libc::SIGTERM if signals == Signals::Reduced => return REFUSED,
        // A process that was started with one of these ignored, as by `nohup`, keeps it so.
        libc::SIGHUP | libc::SIGINT | libc::SIGTERM if exchange(signal, None) == Some(SIG_IGN) => {
            return SIG_IGN as i64;
        }
        _ => {}
    }
    match install(signal, if handler == JAVA_HANDLER { java } else { handler as sighandler_t }) {
        Some(previous) if previous == java => JAVA_HANDLER,
        previous => previous.map_or(REFUSED, |previous| previous as i64),
    }
}

fn install(signal: c_int, handler: sighandler_t) -> Option<sighandler_t> {
    ARRIVED.get();
    exchange(signal, Some(handler))
}

/// Gives the present handler, and replaces it if there is a new one.
fn exchange(signal: c_int, handler: Option<sighandler_t>) -> Option<sighandler_t> {
    // SAFETY: all zeros is a valid action, and a handler is one of this module's or one that the system gave.
    unsafe {
        let mut previous: libc::sigaction = std::mem::zeroed();
        let action =
            handler.map(|handler| libc::sigaction { sa_sigaction: handler, sa_flags: libc::SA_RESTART, ..previous });
        let action = action.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
        (libc::sigaction(signal, action, &mut previous) == 0).then_some(previous.sa_sigaction)
    }
}
