//! Checks and verifies class files with no `std`, as firmware or a kernel would.
//!
//! `cargo rustc -p cortado-examples --lib --profile check -- -C panic=abort` builds it with a panic handler of its own.
//! That fails if `constpool`, `classfile`, `verify` or anything that they depend on brings in `std`, which has one too.

#![no_std]

use verify::ClassSet;
use verify::classfile::{check_format, parse};

/// Whether a JVM would link a class that needs no other but `Object`.
pub fn is_valid(bytes: &[u8]) -> bool {
    let (Ok(file), mut classes) = (parse(bytes), ClassSet::new()) else { return false };
    check_format(&file).is_ok() && classes.insert(&file).is_ok() && classes.verify(&file).is_ok()
}

#[cfg(panic = "abort")]
#[panic_handler]
fn halt(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {
        core::hint::spin_loop();
    }
}

#[test]
fn it_tells_a_sound_method_from_one_that_returns_nothing() {
    use verify::classfile::{ClassBuilder, MethodFlags, Version};

    let verdicts = ["()V", "()I"].map(|descriptor| {
        let mut class = ClassBuilder::new("A", Version::java(17));
        is_valid(&class.method(MethodFlags::STATIC, "f", descriptor, |code| _ = code.return_()).finish().unwrap())
    });
    assert_eq!(verdicts, [true, false]);
}
