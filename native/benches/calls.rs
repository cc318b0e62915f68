//! Calls each way, and the work around them, on the toy VM. A real VM's `Host` is quicker than the toy's.
#![allow(clippy::undocumented_unsafe_blocks, reason = "each block is C code that keeps the JNI's rules")]

use cortado_native::jni_sys::{JNIEnv, JNINativeMethod, jclass, jvalue};
use cortado_native::toy::{Owner, ToyVm};
use cortado_native::{Kind, Mutf8, NativeStack, Scope, Signature, symbol_names};
use divan::{Bencher, black_box};

macro_rules! jni {
    ($env:expr, $name:ident $(, $argument:expr)*) => { ((**$env).v24.$name)($env $(, $argument)*) };
}

fn main() {
    divan::main();
}

extern "C" fn nothing(_: *mut JNIEnv, _: jclass) {}

/// From C into the VM, and from there out to C again.
#[divan::bench(args = [0, 4, 16, 128])]
fn round_trip(bencher: Bencher, parameters: usize) {
    let vm = ToyVm::new();
    let (env, values) = (vm.env().as_raw(), vec![jvalue { j: 1 }; parameters]);
    let descriptor = format!("({})V", "IF".repeat(parameters / 2));
    let signature = std::ffi::CString::new(&*descriptor).unwrap();
    let (name, signature) = (c"m".as_ptr().cast_mut(), signature.as_ptr().cast_mut());
    unsafe {
        vm.native("T", Owner::Class, "m", &descriptor);
        let class = jni!(env, FindClass, c"T".as_ptr());
        jni!(env, RegisterNatives, class, &JNINativeMethod { name, signature, fnPtr: nothing as _ }, 1);
        let method = jni!(env, GetStaticMethodID, class, name, signature);
        bencher.bench_local(|| jni!(env, CallStaticVoidMethodA, class, method, values.as_ptr()));
    }
}

#[divan::bench]
fn variadic_call_to_a_closure(bencher: Bencher) {
    let vm = ToyVm::new();
    let env = vm.env().as_raw();
    vm.method("T", Owner::Class, "scale", "(ID)D", |_: &Scope, times: i32, value: f64| Ok(f64::from(times) * value));
    unsafe {
        let class = jni!(env, FindClass, c"T".as_ptr());
        let method = jni!(env, GetStaticMethodID, class, c"scale".as_ptr(), c"(ID)D".as_ptr());
        bencher.bench_local(|| jni!(env, CallStaticDoubleMethod, class, method, 3, 0.5));
    }
}

#[divan::bench(args = [4, 100_000])]
fn push_and_release(bencher: Bencher, count: u32) {
    let stack = NativeStack::new();
    bencher.bench_local(|| {
        let mark = stack.mark();
        (0..count).for_each(|word| _ = black_box(stack.push(word)));
        unsafe { stack.release(mark) };
    });
}

#[divan::bench(args = [8, 65_536])]
fn array_region(bencher: Bencher, len: i32) {
    let vm = ToyVm::new();
    let (env, mut bytes) = (vm.env().as_raw(), vec![0; len as usize]);
    let array = unsafe { jni!(env, NewByteArray, len) };
    bencher.bench_local(|| unsafe { jni!(env, GetByteArrayRegion, array, 0, len, bytes.as_mut_ptr()) });
}

#[divan::bench(args = [4, 128])]
fn place_a_signature(parameters: usize) -> Option<Signature> {
    Signature::from_kinds([Kind::Reference, Kind::Float].into_iter().cycle().take(parameters), Kind::Void).ok()
}

#[divan::bench]
fn mangle() -> Option<String> {
    let [class, name, descriptor] =
        ["java/io/FileOutputStream", "writeBytes", "([BIIZ)V"].map(str::as_bytes).map(Mutf8::new);
    symbol_names(black_box(class), name, descriptor).next()
}
