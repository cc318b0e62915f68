//! Links `jvm` so that it is its own `libjvm.so`. See `openjdk::export_libjvm`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-bins=-Wl,-soname=libjvm.so");
    for pattern in ["JVM_*", "JNI_*", "jio_*", "cortado_libjvm_targets"] {
        println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={pattern}");
    }
}
