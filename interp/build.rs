//! Turns on tail calls where the compiler is known to make them jumps, and the census of instructions when it is asked for.

use std::env;

fn main() {
    let is = |name: &str, values: &[&str]| env::var(name).is_ok_and(|value| values.contains(&value.as_str()));
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(tail_calls, census)");
    println!("cargo::rerun-if-env-changed=CORTADO_CENSUS");
    if env::var_os("CORTADO_CENSUS").is_some() {
        println!("cargo::rustc-cfg=census");
    }
    // Debug assertions and Miri add work after a call, or keep frames alive across it.
    let checked = env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_some() || env::var_os("CARGO_CFG_MIRI").is_some();
    if is("OPT_LEVEL", &["2", "3", "s"]) && is("CARGO_CFG_TARGET_ARCH", &["x86_64", "aarch64"]) && !checked {
        println!("cargo::rustc-cfg=tail_calls");
    }
}
