//! What is particular to a processor: the instructions behind [`crate::bulk`].

#[cfg(any(test, not(target_arch = "x86_64")))]
mod portable;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(not(target_arch = "x86_64"))]
pub use portable::{copy, fill};
#[cfg(target_arch = "x86_64")]
pub use x86_64::{copy, fill};
