//! The JNI on a bare VM that collects at every allocation. Rust plays the part of C.
#![allow(clippy::undocumented_unsafe_blocks, reason = "each block is C code that keeps the JNI's rules")]

use std::ffi::CStr;
use std::ptr::null_mut;

use classfile::build::ClassBuilder;
use classfile::{FieldFlags, Kind, MethodFlags, Version};
use loader::source::Memory;
use native::jni_sys::*;

use crate::{Attached, Config, Env, Vm};

/// Calls a JNI function, as `(*env)->Name(env, ...)` does.
macro_rules! jni {
    ($env:expr, $name:ident $(, $argument:expr)*) => { ((**$env).v24.$name)($env $(, $argument)*) };
}

const STRING: &str = "Ljava/lang/String;";

fn library() -> Memory {
    let mut library = crate::bare::library();
    let mut add = |name: &str, fill: &dyn Fn(&mut ClassBuilder<'_>)| {
        let mut class = ClassBuilder::new(name, Version::java(8));
        fill(&mut class);
        library.insert(name, class.finish().unwrap());
    };
    let public = FieldFlags::PUBLIC;
    add("Base", &|class| {
        let native = MethodFlags::PUBLIC | MethodFlags::NATIVE;
        class.field(public, "count", "J").field(public | FieldFlags::STATIC, "label", STRING);
        class.declare_method(native, "mix", "(JLjava/lang/String;F)Ljava/lang/String;");
        class.declare_method(native | MethodFlags::STATIC, "again", "()V");
        class.method(MethodFlags::PUBLIC, "id", "()I", |code| _ = code.iconst(1).return_kind(Kind::Int));
    });
    add("Sub", &|class| {
        class.extends("Base").method(MethodFlags::PUBLIC, "id", "()I", |code| {
            code.iconst(2).return_kind(Kind::Int);
        });
    });
    library
}

/// A thread that is outside the VM, as C is, and its `JNIEnv *`.
fn start() -> (Attached, *mut JNIEnv) {
    let mut config = Config::default();
    config.heap.stress_interval = 1;
    let vm = unsafe { Vm::new(config, ()) }.unwrap();
    vm.universe().boot().add_source(library());
    let thread = vm.attach(false).unwrap();
    thread.scope(|env| env.bootstrap().and_then(|()| env.prepare_errors())).unwrap();
    thread.thread.mutator().leave();
    let env = thread.jni.as_raw();
    (thread, env)
}

fn inside<R>(thread: &Env, work: impl FnOnce(&Env) -> R) -> R {
    thread.thread.mutator().enter();
    let result = thread.scoped(work);
    thread.thread.mutator().leave();
    result
}

fn thrown(thread: &Env) -> String {
    inside(thread, Env::take_description).replacen("java.lang.", "", 1)
}

unsafe fn text(env: *mut JNIEnv, string: jstring) -> String {
    unsafe {
        let chars = jni!(env, GetStringUTFChars, string, null_mut());
        let text = CStr::from_ptr(chars).to_string_lossy().into_owned();
        jni!(env, ReleaseStringUTFChars, string, chars);
        text
    }
}

unsafe fn register(env: *mut JNIEnv, class: jclass, name: &CStr, descriptor: &CStr, function: *const ()) -> jint {
    let (name, signature) = (name.as_ptr().cast_mut(), descriptor.as_ptr().cast_mut());
    unsafe { jni!(env, RegisterNatives, class, &JNINativeMethod { name, signature, fnPtr: function as _ }, 1) }
}

#[test]
fn a_native_method_keeps_its_arguments_through_collections() {
    const MIX: &CStr = c"(JLjava/lang/String;F)Ljava/lang/String;";
    unsafe extern "C" fn mix(env: *mut JNIEnv, this: jobject, amount: i64, label: jstring, scale: f32) -> jstring {
        unsafe {
            jni!(env, NewIntArray, 100);
            let class = jni!(env, FindClass, c"LBase;".as_ptr());
            jni!(env, SetLongField, this, jni!(env, GetFieldID, class, c"count".as_ptr(), c"J".as_ptr()), amount);
            let field = jni!(env, GetStaticFieldID, class, c"label".as_ptr(), c"Ljava/lang/String;".as_ptr());
            jni!(env, SetStaticObjectField, class, field, label);
            jni!(env, NewIntArray, 100);
            let id = jni!(env, GetMethodID, class, c"id".as_ptr(), c"()I".as_ptr());
            let ids = (jni!(env, CallIntMethod, this, id), jni!(env, CallNonvirtualIntMethod, this, class, id));
            let label = text(env, jni!(env, GetStaticObjectField, class, field));
            jni!(env, NewStringUTF, format!("{label} {scale} {ids:?}\0").as_ptr().cast())
        }
    }
    let (thread, env) = start();
    unsafe {
        let sub = jni!(env, FindClass, c"Sub".as_ptr());
        let (object, method) =
            (jni!(env, AllocObject, sub), jni!(env, GetMethodID, sub, c"mix".as_ptr(), MIX.as_ptr()));
        let label = jni!(env, NewStringUTF, c"caf\u{e9} \u{4e2d}".as_ptr());
        let call = || jni!(env, CallObjectMethod, object, method, 1i64 << 40, label, 0.5);
        assert_eq!(register(env, sub, c"mix", MIX, mix as _), JNI_OK);
        assert_eq!(text(env, call()), "caf\u{e9} \u{4e2d} 0.5 (2, 1)");
        assert_eq!(
            jni!(env, GetLongField, object, jni!(env, GetFieldID, sub, c"count".as_ptr(), c"J".as_ptr())),
            1 << 40
        );

        jni!(env, UnregisterNatives, jni!(env, GetSuperclass, sub));
        assert!(call().is_null() && jni!(env, ExceptionCheck));
    }
    assert_eq!(thrown(&thread), "UnsatisfiedLinkError: 'java.lang.String Base.mix(long, java.lang.String, float)'");
}

#[test]
fn failures_have_hotspots_messages() {
    let (thread, env) = start();
    let expect = |message: &str| assert_eq!(thrown(&thread), message);
    unsafe {
        let base = jni!(env, FindClass, c"Base".as_ptr());
        jni!(env, FindClass, c"java.lang.String".as_ptr());
        expect("NoClassDefFoundError: java.lang.String");
        jni!(env, GetMethodID, base, c"absent".as_ptr(), c"()V".as_ptr());
        expect("NoSuchMethodError: absent");
        jni!(env, GetStaticMethodID, base, c"id".as_ptr(), c"()I".as_ptr());
        expect("NoSuchMethodError: static LBase;.id()I");
        jni!(env, GetFieldID, base, c"count".as_ptr(), c"I".as_ptr());
        expect("NoSuchFieldError: Base.count I");
        jni!(env, GetStaticFieldID, base, c"count".as_ptr(), c"J".as_ptr());
        expect("NoSuchFieldError: count");
        assert_eq!(register(env, base, c"id", c"()I", start as _), JNI_ERR);
        expect("NoSuchMethodError: Method 'int Base.id()' is not declared as native");
        register(env, base, c"id", c"(I)V", start as _);
        expect("NoSuchMethodError: Method 'void Base.id(int)' name or signature does not match");
        let rows = jni!(env, NewObjectArray, 2, jni!(env, FindClass, c"[Ljava/lang/String;".as_ptr()), null_mut());
        jni!(env, SetObjectArrayElement, rows, 1, base);
        expect("ArrayStoreException: type mismatch: can not store java.lang.Class to java.lang.String[1][]");
        jni!(env, MonitorExit, base);
        expect("IllegalMonitorStateException: current thread is not owner");
    }
}

#[test]
fn an_object_of_the_wrong_class_is_refused() {
    let (thread, env) = start();
    let refused = || assert!(thrown(&thread).starts_with("IllegalArgumentException: JNI: "));
    unsafe {
        let (base, bytes) = (jni!(env, FindClass, c"Base".as_ptr()), jni!(env, NewByteArray, 1));
        let count = jni!(env, GetFieldID, base, c"count".as_ptr(), c"J".as_ptr());
        let id = jni!(env, GetMethodID, base, c"id".as_ptr(), c"()I".as_ptr());
        jni!(env, SetLongField, bytes, count, -1);
        refused();
        jni!(env, GetObjectField, jni!(env, AllocObject, base), count);
        refused();
        jni!(env, CallIntMethod, bytes, id);
        refused();
        jni!(env, CallStaticIntMethod, base, id);
        refused();
        jni!(env, GetStringLength, bytes);
        refused();
        jni!(env, GetArrayLength, base);
        refused();
        jni!(env, AllocObject, bytes);
        refused();
    }
}

#[test]
fn a_pending_exception_outlasts_other_calls() {
    let (thread, env) = start();
    unsafe {
        jni!(env, ThrowNew, jni!(env, FindClass, c"java/lang/ArrayStoreException".as_ptr()), c"kept".as_ptr());
        let sub = jni!(env, FindClass, c"Sub".as_ptr());
        let id = jni!(env, GetMethodID, sub, c"id".as_ptr(), c"()I".as_ptr());
        assert_eq!(jni!(env, CallIntMethod, jni!(env, AllocObject, sub), id), 2);
    }
    assert_eq!(thrown(&thread), "ArrayStoreException: kept");
}

#[test]
fn endless_recursion_through_c_is_a_stack_overflow() {
    unsafe extern "C" fn again(env: *mut JNIEnv, class: jclass) {
        unsafe {
            let method = jni!(env, GetStaticMethodID, class, c"again".as_ptr(), c"()V".as_ptr());
            jni!(env, CallStaticVoidMethod, class, method);
        }
    }
    let (thread, env) = start();
    unsafe {
        let base = jni!(env, FindClass, c"Base".as_ptr());
        register(env, base, c"again", c"()V", again as _);
        again(env, base);
    }
    assert!(thrown(&thread).starts_with("StackOverflowError"));
}

#[test]
fn references_keep_objects_for_as_long_as_they_should() {
    let (thread, env) = start();
    let collect = || inside(&thread, |env| env.mutator().collect(heap::Cause::Explicit));
    unsafe {
        let local = jni!(env, NewIntArray, 1);
        let (global, weak) = (jni!(env, NewGlobalRef, local), jni!(env, NewWeakGlobalRef, local));
        jni!(env, DeleteLocalRef, local);
        let (elements, mut read) = (jni!(env, GetPrimitiveArrayCritical, global, null_mut()), 0);
        elements.cast::<i32>().write(7);
        jni!(env, ReleasePrimitiveArrayCritical, global, elements, 0);
        collect();
        jni!(env, GetIntArrayRegion, weak, 0, 1, &mut read);
        assert_eq!(read, 7);
        jni!(env, DeleteGlobalRef, global);
        collect();
        assert!(jni!(env, IsSameObject, weak, null_mut()));
        jni!(env, DeleteWeakGlobalRef, weak);
    }
}

#[test]
fn a_thread_attaches_from_c_and_gives_up_its_locks_when_it_detaches() {
    let (thread, env) = start();
    let lock = unsafe { jni!(env, NewGlobalRef, jni!(env, NewIntArray, 0)) };
    let (vm, lock_address) = (thread.vm(), lock.expose_provenance());
    let guest = || unsafe {
        let (door, mut env) = (vm.java_vm().as_raw(), null_mut());
        let table = &(**door).v1_4;
        assert_eq!((table.GetEnv)(door, &mut env, JNI_VERSION_1_8), JNI_EDETACHED);
        assert_eq!((table.AttachCurrentThreadAsDaemon)(door, &mut env, null_mut()), JNI_OK);
        assert_eq!((vm.thread_counts().live, vm.thread_counts().daemons), (2, 1));
        let env = env.cast::<JNIEnv>();
        assert_eq!(text(env, jni!(env, NewStringUTF, c"guest".as_ptr())), "guest");
        assert_eq!(jni!(env, MonitorEnter, std::ptr::with_exposed_provenance_mut(lock_address)), JNI_OK);
        assert_eq!((table.DetachCurrentThread)(door), JNI_OK);
    };
    std::thread::scope(|scope| scope.spawn(guest).join()).unwrap();
    assert_eq!(vm.thread_counts().live, 1);
    unsafe {
        assert_eq!([jni!(env, MonitorEnter, lock), jni!(env, MonitorExit, lock)], [JNI_OK; 2]);
        let door = vm.java_vm().as_raw();
        assert_eq!(((**door).v1_4.DetachCurrentThread)(door), JNI_ERR, "Rust attached this thread, and owns it");
    }
}
