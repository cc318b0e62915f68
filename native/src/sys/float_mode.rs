//! The processor's floating-point mode, MXCSR. C code may change it, and Java's arithmetic needs the default.

use std::arch::asm;
use std::mem::MaybeUninit;

/// Round to nearest, keep subnormal numbers, and mask all exceptions.
const DEFAULT_MODE: u32 = 0x1f80;
/// The bits that record past exceptions, and do not affect results.
const STATUS_BITS: u32 = 0x3f;

#[inline(always)]
fn read_register() -> u32 {
    let mut value = MaybeUninit::<u32>::uninit();
    // SAFETY: the instruction writes the four bytes of `value`.
    unsafe {
        asm!("stmxcsr [{}]", in(reg) value.as_mut_ptr(), options(nostack, preserves_flags));
        value.assume_init()
    }
}

/// # Safety
/// `value` is the default mode, or one that was read from the register and that only C code will run in.
#[inline(always)]
unsafe fn write_register(value: u32) {
    // SAFETY: the caller vouches for the mode.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const value, options(nostack, readonly)) };
}

/// Sets the default mode, and returns the previous one if it differed. A write is slow, and a read is not.
#[inline(always)]
pub(crate) fn reset_float_mode() -> Option<u32> {
    let previous = Some(read_register()).filter(|value| value & !STATUS_BITS != DEFAULT_MODE)?;
    // SAFETY: it is the default.
    unsafe { write_register(DEFAULT_MODE) };
    Some(previous)
}

/// Keeps the default mode during a call from C, and gives C its own back when it is dropped.
pub(crate) struct DefaultFloatMode(Option<u32>);

impl DefaultFloatMode {
    #[inline(always)]
    pub(crate) fn enter() -> Self {
        Self(reset_float_mode())
    }
}

impl Drop for DefaultFloatMode {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(previous) = self.0 {
            // SAFETY: it is the caller's own mode, and the thread is about to return to it.
            unsafe { write_register(previous) };
        }
    }
}
