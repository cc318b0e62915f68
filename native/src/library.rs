//! Shared libraries.

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::{self, NonNull};
use std::{io, mem};

use constpool::Mutf8;

use crate::{Function, JniEnv, Thrown, Version, symbol_names, sys};

/// Why a library could not be opened, read or made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LibraryError {
    /// The dynamic linker refused it. The message is the linker's, and names the file.
    #[error("{message}")]
    Refused {
        /// The library asked for.
        path: PathBuf,
        /// What `dlerror` said.
        message: String,
    },
    /// The file could not be read or written.
    #[error("{}: {source}", path.display())]
    Io {
        /// The library.
        path: PathBuf,
        /// The system's error.
        source: io::Error,
    },
    /// The file is not a 64-bit ELF library.
    #[error("{}: {message}", path.display())]
    Malformed {
        /// The library.
        path: PathBuf,
        /// What is wrong with it.
        message: String,
    },
}

/// A loaded shared library. It stays loaded unless it is [closed](Library::close).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Library(NonNull<c_void>);

// SAFETY: the dynamic linker's handles may be used from any thread.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

impl Library {
    /// Loads a library. A path with no slash is searched for as `dlopen` does.
    ///
    /// # Safety
    /// The library's constructors run, and can do anything.
    pub unsafe fn open(path: impl AsRef<Path>) -> Result<Self, LibraryError> {
        // SAFETY: as the caller promises.
        unsafe { Self::open_with(path.as_ref(), libc::RTLD_LAZY) }
    }

    /// # Safety
    /// As for [`open`](Library::open).
    pub(crate) unsafe fn open_with(path: &Path, flags: libc::c_int) -> Result<Self, LibraryError> {
        let name = CString::new(path.as_os_str().as_bytes())
            .map_err(|error| LibraryError::Io { path: path.into(), source: error.into() })?;
        // SAFETY: `name` is a C string, and the caller answers for the library.
        let handle = unsafe { libc::dlopen(name.as_ptr(), flags) };
        // The constructor of a library that was linked with `-ffast-math` changes the mode.
        sys::reset_float_mode();
        NonNull::new(handle).map(Self).ok_or_else(|| {
            // SAFETY: after a failure `dlerror` gives this thread a C string, which is copied at once.
            let message = unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy().into_owned();
            LibraryError::Refused { path: path.into(), message }
        })
    }

    /// The running program, with the libraries whose symbols are global.
    pub fn this_process() -> Option<Self> {
        // SAFETY: a null path loads nothing.
        NonNull::new(unsafe { libc::dlopen(ptr::null(), libc::RTLD_LAZY) }).map(Self)
    }

    /// Wraps a handle, unless it is null.
    ///
    /// # Safety
    /// `handle` is null or came from `dlopen`, and is not closed while the result is in use.
    pub unsafe fn from_raw(handle: *mut c_void) -> Option<Self> {
        NonNull::new(handle).map(Self)
    }

    /// The dynamic linker's handle.
    pub fn as_raw(self) -> *mut c_void {
        self.0.as_ptr()
    }

    /// The address of a symbol of this library or of one that it depends on.
    pub fn symbol(self, name: &CStr) -> Option<Function> {
        // SAFETY: the handle is open, and `name` is a C string.
        Function::new(unsafe { libc::dlsym(self.as_raw(), name.as_ptr()) })
    }

    /// The function that implements a native method, by [either of its names](symbol_names).
    pub fn native_method(self, class: &Mutf8, name: &Mutf8, descriptor: &Mutf8) -> Option<Function> {
        symbol_names(class, name, descriptor).find_map(|symbol| self.symbol(&CString::new(symbol).ok()?))
    }

    /// Runs the library's `JNI_OnLoad`, if it has one, and returns the version that the library needs. Check that
    /// against [`JavaVm::supports`](crate::JavaVm::supports).
    ///
    /// # Safety
    /// The thread is in the VM, `env` is its own, and the library keeps the JNI's rules.
    pub unsafe fn on_load(self, env: &JniEnv) -> Result<Version, Thrown> {
        type OnLoad = unsafe extern "C" fn(*mut jni_sys::JavaVM, *mut c_void) -> Version;
        let Some(function) = self.symbol(c"JNI_OnLoad") else { return Ok(Version::V1_1) };
        let host = env.host();
        env.with_frame(|| {
            host.leave();
            // SAFETY: the JNI fixes the type of `JNI_OnLoad`.
            let version = unsafe {
                mem::transmute::<*const c_void, OnLoad>(function.address())(env.vm().as_raw(), ptr::null_mut())
            };
            sys::reset_float_mode();
            host.enter();
            if host.exception().is_null() { Ok(version) } else { Err(Thrown) }
        })
    }

    /// Undoes one [`open`](Library::open).
    ///
    /// # Safety
    /// If it was the last, nothing uses the library's handle, code or data afterwards.
    pub unsafe fn close(self) {
        // SAFETY: as the caller promises.
        unsafe { libc::dlclose(self.as_raw()) };
        sys::reset_float_mode();
    }
}
