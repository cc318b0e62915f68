//! The invocation interface.

use std::cell::{Cell, RefCell};
use std::ptr::{NonNull, null_mut};

use jni_sys::*;

use crate::{Attach, JavaVm, JniEnv, Version, VmHost};

thread_local! {
    static ENV: Cell<Option<NonNull<JniEnv>>> = const { Cell::new(None) };
    static ATTACHED_AS: RefCell<Vec<String>> = RefCell::default();
}

/// Attaches any thread, and records how.
struct Door;

unsafe impl VmHost for Door {
    fn env(&self) -> Option<NonNull<JniEnv>> {
        ENV.get()
    }

    unsafe fn attach(&self, request: Attach<'_>) -> Option<NonNull<JniEnv>> {
        ATTACHED_AS.with_borrow_mut(|log| log.push(format!("{} {}", request.name.unwrap_or_default(), request.daemon)));
        ENV.set(NonNull::new(Box::into_raw(Box::default())));
        ENV.get()
    }

    unsafe fn detach(&self) -> bool {
        ENV.take().map(|env| unsafe { Box::from_raw(env.as_ptr()) }).is_some()
    }

    unsafe fn destroy(&self) -> bool {
        false
    }
}

#[test]
fn threads_attach_once_and_detach() {
    let vm = JavaVm::new(Version::of_release(17));
    let (raw, mut first, mut second) = (vm.as_raw(), null_mut(), null_mut());
    let mut arguments =
        JavaVMAttachArgs { version: JNI_VERSION_1_8, name: c"guest".as_ptr().cast_mut(), group: null_mut() };
    unsafe {
        let table = &(**raw).v1_4;
        assert_eq!((table.AttachCurrentThread)(raw, &mut first, null_mut()), JNI_ERR);
        vm.connect(&Door);
        assert_eq!((table.GetEnv)(raw, &mut first, JNI_VERSION_1_8), JNI_EDETACHED);
        assert_eq!((table.AttachCurrentThread)(raw, &mut first, (&raw mut arguments).cast()), JNI_OK);
        assert_eq!((table.AttachCurrentThreadAsDaemon)(raw, &mut second, null_mut()), JNI_OK);
        assert_eq!(first, second);
        assert_eq!(((table.GetEnv)(raw, &mut second, JNI_VERSION_10), second), (JNI_OK, first));
        assert_eq!(((table.GetEnv)(raw, &mut second, JNI_VERSION_21), second), (JNI_EVERSION, null_mut()));
        assert_eq!([(table.DetachCurrentThread)(raw), (table.DetachCurrentThread)(raw)], [JNI_OK; 2]);
        assert_eq!((table.AttachCurrentThreadAsDaemon)(raw, &mut second, null_mut()), JNI_OK);
        assert_eq!([(table.DestroyJavaVM)(raw), (table.DetachCurrentThread)(raw)], [JNI_ERR, JNI_OK]);
    }
    assert_eq!(ATTACHED_AS.take(), ["guest false", " true"]);
}

#[test]
fn each_release_has_its_version() {
    let versions = [8, 11, 17, 21, 25].map(|release| Version::of_release(release).0);
    assert_eq!(versions, [JNI_VERSION_1_8, JNI_VERSION_10, JNI_VERSION_10, JNI_VERSION_21, JNI_VERSION_24]);
    assert!(!JavaVm::new(Version::LATEST).supports(Version(0x0001_0003)));
}
