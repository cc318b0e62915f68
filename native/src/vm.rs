//! The invocation interface: what a `JavaVM *` points to.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::OnceLock;

use jni_sys::{JNI_EDETACHED, JNI_ERR, JNI_EVERSION, JNI_OK, JavaVMAttachArgs};

use crate::jni::{CText, DirectBuffers};
use crate::sys::DefaultFloatMode;
use crate::{Attach, Handle, JniEnv, VmHost};

/// A version of the JNI, as `jni.h` numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Version(pub i32);

impl Version {
    /// What a library with no `JNI_OnLoad` needs.
    pub const V1_1: Self = Self(jni_sys::JNI_VERSION_1_1);
    /// The newest version that this crate implements.
    pub const LATEST: Self = Self(jni_sys::JNI_VERSION_24);

    const ALL: [Self; 11] = [
        Self::V1_1,
        Self(jni_sys::JNI_VERSION_1_2),
        Self(jni_sys::JNI_VERSION_1_4),
        Self(jni_sys::JNI_VERSION_1_6),
        Self(jni_sys::JNI_VERSION_1_8),
        Self(jni_sys::JNI_VERSION_9),
        Self(jni_sys::JNI_VERSION_10),
        Self(jni_sys::JNI_VERSION_19),
        Self(jni_sys::JNI_VERSION_20),
        Self(jni_sys::JNI_VERSION_21),
        Self::LATEST,
    ];

    /// The version that a Java release has: 10 for Java 17, for instance.
    pub fn of_release(release: u16) -> Self {
        let newest = Self(i32::from(release.min(0x7fff)) << 16).max(Self(jni_sys::JNI_VERSION_1_8));
        Self::ALL.into_iter().rfind(|&version| version <= newest).unwrap_or(Self::V1_1)
    }
}

/// How a VM has ended, in a process that is about to exit. Its threads are stopped and never resume.
///
/// A C library's destructor may join threads of its own, so the calls with which those end must not block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Termination {
    /// By `Runtime.exit` or `Runtime.halt`. `DetachCurrentThread` succeeds and does nothing.
    Halted,
    /// As by `DestroyJavaVM`. `GetEnv` returns `JNI_EDETACHED`, and the other invocation functions `JNI_ERR`.
    Destroyed,
}

/// What a `JavaVM *` points to.
///
/// Make it with [`new`](JavaVm::new), put it where it will stay, and [`connect`](JavaVm::connect) it.
#[repr(C)]
pub struct JavaVm {
    functions: &'static Invocation,
    version: Version,
    host: OnceLock<NonNull<dyn VmHost>>,
    pub(crate) direct_buffers: OnceLock<DirectBuffers>,
    /// Set in each thread that is to be detached when it ends.
    guests: OnceLock<Option<libc::pthread_key_t>>,
    termination: OnceLock<Termination>,
}

// SAFETY: the pointers are to a `VmHost`, which is `Sync`, and to a global slot.
unsafe impl Send for JavaVm {}
// SAFETY: as above.
unsafe impl Sync for JavaVm {}

impl JavaVm {
    /// A VM that offers the JNI up to `version`, with no host yet.
    pub const fn new(version: Version) -> Self {
        Self {
            functions: &INVOCATION,
            version,
            host: OnceLock::new(),
            direct_buffers: OnceLock::new(),
            guests: OnceLock::new(),
            termination: OnceLock::new(),
        }
    }

    /// Says whose interface this is. Until then no thread can attach. Only the first call counts.
    ///
    /// # Safety
    /// `host` outlives every use of this value.
    pub unsafe fn connect(&self, host: *const dyn VmHost) {
        if let Some(host) = NonNull::new(host.cast_mut()) {
            self.host.get_or_init(|| host);
        }
    }

    /// Records how the VM has ended. Only the first call counts.
    pub fn set_termination(&self, termination: Termination) {
        self.termination.get_or_init(|| termination);
    }

    /// Whether the VM has ended as [`Termination::Destroyed`].
    pub fn is_destroyed(&self) -> bool {
        self.termination.get() == Some(&Termination::Destroyed)
    }

    /// The `JavaVM *` to give to C.
    pub fn as_raw(&self) -> *mut jni_sys::JavaVM {
        ptr::from_ref(self).cast_mut().cast()
    }

    /// What `GetVersion` answers.
    pub fn version(&self) -> Version {
        self.version
    }

    /// Whether code written for `version` can run here.
    pub fn supports(&self, version: Version) -> bool {
        version <= self.version && Version::ALL.contains(&version)
    }

    /// The calling thread's environment. A thread that has none is attached as a daemon, until it ends.
    #[inline]
    pub fn attach_for_life(&'static self) -> Option<NonNull<JniEnv>> {
        self.host()?.env().or_else(|| self.adopt())
    }

    #[cold]
    fn adopt(&'static self) -> Option<NonNull<JniEnv>> {
        unsafe extern "C" fn ending(vm: *mut c_void) {
            // SAFETY: the value is a `JavaVm` that lasts, and the thread has left all frames that could use it.
            unsafe { detach(&*vm.cast()) };
        }
        // Unlike a Rust thread-local's destructor, a key's does not run in `exit`, and runs again if another one calls in.
        let key = self.guests.get_or_init(|| {
            let mut key = 0;
            // SAFETY: the pointer is to a local.
            (unsafe { libc::pthread_key_create(&mut key, Some(ending)) } == 0).then_some(key)
        });
        // SAFETY: the key is live, and the group is null.
        unsafe {
            libc::pthread_setspecific((*key)?, ptr::from_ref(self).cast());
            self.host()?.attach(Attach { name: None, group: Handle::NULL, daemon: true })
        }
    }

    /// The host, unless the VM is [destroyed](Termination::Destroyed).
    fn get_live_host(&self) -> Option<&dyn VmHost> {
        self.host().filter(|_| !self.is_destroyed())
    }

    fn host(&self) -> Option<&dyn VmHost> {
        // SAFETY: `connect` was promised that the host outlives this use.
        self.host.get().map(|host| unsafe { host.as_ref() })
    }
}

type EnvOut = *mut Option<NonNull<JniEnv>>;

#[repr(C)]
struct Invocation {
    reserved: [usize; 3],
    destroy: unsafe extern "C" fn(&JavaVm) -> i32,
    attach: unsafe extern "C" fn(&JavaVm, EnvOut, *const c_void) -> i32,
    detach: unsafe extern "C" fn(&JavaVm) -> i32,
    get_env: unsafe extern "C" fn(&JavaVm, EnvOut, Version) -> i32,
    attach_as_daemon: unsafe extern "C" fn(&JavaVm, EnvOut, *const c_void) -> i32,
}

const _: () = assert!(size_of::<Invocation>() == size_of::<jni_sys::JNIInvokeInterface_>());

static INVOCATION: Invocation = Invocation {
    reserved: [0; 3],
    destroy,
    attach: attach::<false>,
    detach,
    get_env,
    attach_as_daemon: attach::<true>,
};

fn status(succeeded: bool) -> i32 {
    if succeeded { JNI_OK } else { JNI_ERR }
}

unsafe extern "C" fn destroy(vm: &JavaVm) -> i32 {
    let _float_mode = DefaultFloatMode::enter();
    // SAFETY: the JNI forbids the use of an environment afterwards.
    status(vm.get_live_host().is_some_and(|host| unsafe { host.destroy() }))
}

unsafe extern "C" fn attach<const DAEMON: bool>(vm: &JavaVm, out: EnvOut, arguments: *const c_void) -> i32 {
    let Some(host) = vm.get_live_host() else { return JNI_ERR };
    let _float_mode = DefaultFloatMode::enter();
    // SAFETY: by the JNI's rules `arguments` is null or filled in, with a C string and a global handle, and `out` is
    // writable.
    unsafe {
        let arguments = arguments.cast::<JavaVMAttachArgs>().as_ref().filter(|it| vm.supports(Version(it.version)));
        let request = Attach {
            name: arguments.and_then(|it| CText::new(it.name).get()),
            group: arguments.map_or(Handle::NULL, |it| Handle::from_raw(it.group)),
            daemon: DAEMON,
        };
        let env = host.env().or_else(|| host.attach(request));
        out.write(env);
        status(env.is_some())
    }
}

unsafe extern "C" fn detach(vm: &JavaVm) -> i32 {
    if let Some(&termination) = vm.termination.get() {
        return status(termination == Termination::Halted);
    }
    let _float_mode = DefaultFloatMode::enter();
    // SAFETY: the JNI forbids the use of an environment afterwards.
    status(vm.host().is_none_or(|host| host.env().is_none() || unsafe { host.detach() }))
}

unsafe extern "C" fn get_env(vm: &JavaVm, out: EnvOut, version: Version) -> i32 {
    let (env, status) = match vm.get_live_host().and_then(VmHost::env) {
        None => (None, JNI_EDETACHED),
        Some(_) if !vm.supports(version) => (None, JNI_EVERSION),
        env => (env, JNI_OK),
    };
    // SAFETY: by the JNI's rules `out` is writable.
    unsafe { out.write(env) };
    status
}
