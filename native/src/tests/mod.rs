//! Tests against the toy VM. Rust plays the part of C, through the types of `jni_sys`.
#![allow(clippy::undocumented_unsafe_blocks, reason = "each block is C code that keeps the JNI's rules")]

use std::path::PathBuf;

use proptest::test_runner::{Config, RngSeed};

use crate::toy::ToyVm;

/// Calls a JNI function, as `(*env)->Name(env, ...)` does.
macro_rules! jni {
    ($env:expr, $name:ident $(, $argument:expr)*) => {{
        let env: *mut jni_sys::JNIEnv = $env;
        ((**env).v24.$name)(env $(, $argument)*)
    }};
}

mod binding;
mod calls;
mod closures;
mod data;
mod foreign;
mod invocation;
mod references;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0xCAFE_BABE), failure_persistence: None, ..Config::default() }
}

/// A VM that collects at every chance, and its `JNIEnv *`.
fn stressed() -> (ToyVm, *mut jni_sys::JNIEnv) {
    let vm = ToyVm::new();
    vm.stress(true);
    let env = vm.env().as_raw();
    (vm, env)
}

/// The pending exception as text, or nothing.
fn thrown(vm: &ToyVm) -> String {
    vm.take_exception().map(|exception| exception.to_string()).unwrap_or_default()
}

fn java_home() -> PathBuf {
    let on_path = || {
        let path = std::env::var_os("PATH")?;
        let javac = std::env::split_paths(&path).find_map(|folder| folder.join("javac").canonicalize().ok())?;
        Some(javac.parent()?.parent()?.to_owned())
    };
    std::env::var_os("JAVA_HOME").map(PathBuf::from).or_else(on_path).expect("a JDK in JAVA_HOME or on PATH")
}
