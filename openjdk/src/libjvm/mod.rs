//! The functions that the JDK's C libraries import from `libjvm.so`.
//!
//! Most of them serve only one native method each, whose C half just forwards. Those methods are bound to Rust by
//! name, which spares two transitions, so their `JVM_*` functions exist only to satisfy the dynamic linker.

mod dependencies;
mod symbols;

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::ptr;
use std::sync::{Arc, OnceLock};

use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;
use runtime::native::jni_sys::{self, jint, jlong};
use runtime::native::{LibraryError, VaList, Version, variadic};
use runtime::{Env, Vm};

pub(crate) use self::dependencies::open_library;
use crate::lang::system;
use crate::library::OpenJdk;
use crate::management;

/// The VM that C code belongs to. It is never dropped, as that code keeps pointers into it.
static VM: OnceLock<Arc<Vm>> = OnceLock::new();

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, arguments: *mut VaList) -> c_int;
    fn vfprintf(stream: *mut libc::FILE, format: *const c_char, arguments: *mut VaList) -> c_int;
}

/// Stands in for `libjvm.so`. Call it once, before opening any of the JDK's libraries.
pub(crate) fn install() -> Result<(), LibraryError> {
    macro_rules! list_functions {
        ([$($name:ident => $function:path,)*] [$($unbound:ident)*]) => {
            [
                $((stringify!($name), $function as *const c_void),)*
                $((concat!("JVM_", stringify!($unbound)), {
                    extern "C" fn throw() -> usize {
                        throw_unimplemented(concat!("JVM_", stringify!($unbound)))
                    }
                    throw as *const c_void
                }),)*
            ]
        };
    }
    // SAFETY: each implemented function has the type in the JDK's `jvm.h`, and the others read no argument.
    unsafe { symbols::publish_symbols(&crate::with_libjvm_symbols!(list_functions)) }
}

fn throw_unimplemented(name: &str) -> usize {
    // A thread that is not attached cannot throw.
    if Env::current().is_none() {
        let _ = writeln!(io::stderr(), "Error: Cortado does not implement {name}");
    }
    throw_from_c(format_args!("Cortado does not implement {name}"))
}

/// Lets C code find `vm`.
pub(crate) fn publish(vm: &Arc<Vm>) {
    VM.get_or_init(|| vm.clone());
}

/// The VM that C code finds, which lasts as long as the process.
pub(crate) fn vm() -> Option<&'static Vm> {
    VM.get().map(|vm| &**vm)
}

/// Throws an `UnsatisfiedLinkError` in the calling thread, which is running C, and gives a null result.
pub(crate) fn throw_from_c(message: std::fmt::Arguments<'_>) -> usize {
    if let Some(env) = Env::current() {
        // SAFETY: the environment is the calling thread's own, and is used only between `enter` and `leave`.
        let (env, mutator) = unsafe { (env.as_ref(), env.as_ref().thread().mutator()) };
        mutator.enter();
        env.throw_new("java/lang/UnsatisfiedLinkError", message);
        mutator.leave();
    }
    0
}

unsafe extern "C" fn created_vms(vms: *mut *mut jni_sys::JavaVM, room: jint, count: Option<&mut jint>) -> jint {
    let live_vm = VM.get().filter(|vm| !vm.java_vm().is_destroyed());
    if let Some(vm) = live_vm.filter(|_| room > 0) {
        // SAFETY: the caller has room for one.
        unsafe { vms.write(vm.java_vm().as_raw()) };
    }
    count.into_iter().for_each(|count| *count = live_vm.is_some().into());
    jni_sys::JNI_OK
}

/// A process has one VM, and this one exists before any C code can ask for another.
extern "C" fn create_vm() -> jint {
    jni_sys::JNI_EEXIST
}

/// The structure starts with the version that the caller needs. Only that of JNI 1.1 had defaults to fill in.
extern "C" fn get_default_arguments(version: Option<&Version>) -> jint {
    let is_supported = version.is_some_and(|&version| version > Version::V1_1 && is_supported_jni_version(version));
    if is_supported { jni_sys::JNI_OK } else { jni_sys::JNI_ERR }
}

/// A library's signal handler offers the VM a signal. The VM raises none for its own use, so it handles none.
extern "C" fn handle_signal(_signal: c_int, _info: *mut c_void, _context: *mut c_void, must_handle: c_int) -> c_int {
    if must_handle != 0 { std::process::abort() } else { 0 }
}

/// Tells the library that `libjimage` is part of the VM. Its one native is, and it would bring in the C++ library.
extern "C" fn built_in() -> jint {
    jni_sys::JNI_VERSION_1_8
}

extern "C" fn processors() -> jint {
    VM.get().map_or(1, |vm| system::processors(vm))
}

extern "C" fn current_time_millis() -> jlong {
    system::current_time_millis()
}

extern "C" fn nano_time() -> jlong {
    system::nano_time()
}

extern "C" fn is_statically_linked() -> bool {
    false
}

extern "C" fn is_supported_jni_version(version: Version) -> bool {
    VM.get().is_some_and(|vm| vm.java_vm().supports(version))
}

unsafe extern "C" fn load_library(path: *const c_char, must_load: bool) -> *mut c_void {
    let Some(jdk) = vm().and_then(Vm::library_as::<OpenJdk>) else { return ptr::null_mut() };
    // SAFETY: the caller passes a C string, and Java code has asked for this library.
    let (path, opened) = unsafe {
        let path = OsStr::from_bytes(CStr::from_ptr(path).to_bytes());
        (path, open_library(path.as_ref(), &jdk.options.jdk.home.join("lib")))
    };
    match opened {
        Ok(library) => return library.as_raw(),
        Err(error) if must_load => _ = throw_from_c(format_args!("{}: {error}", path.display())),
        Err(_) => {}
    }
    ptr::null_mut()
}

/// Only Windows has separators to convert.
extern "C" fn native_path(path: *mut c_char) -> *mut c_char {
    path
}

extern "C" fn monitor_create() -> Box<RawMutex> {
    Box::new(RawMutex::INIT)
}

extern "C" fn monitor_destroy(_: Option<Box<RawMutex>>) {}

extern "C" fn monitor_enter(monitor: &RawMutex) -> jint {
    monitor.lock();
    0
}

unsafe extern "C" fn monitor_exit(monitor: &RawMutex) {
    // SAFETY: the caller has entered it.
    unsafe { monitor.unlock() };
}

/// Unlike C's, this fails if the text does not fit.
unsafe extern "C" fn jio_vsnprintf(
    buffer: *mut c_char,
    size: usize,
    format: *const c_char,
    rest: *mut VaList,
) -> c_int {
    // SAFETY: the caller keeps `vsnprintf`'s rules.
    let length = if size.cast_signed() > 0 { unsafe { vsnprintf(buffer, size, format, rest) } } else { -1 };
    if usize::try_from(length).is_ok_and(|length| length < size) { length } else { -1 }
}

variadic!(fn jio_snprintf(3, ...) => jio_vsnprintf);
variadic!(fn jio_fprintf(2, ...) => vfprintf);
