//! For tests of your own code: an invariant checker and, with the `proptest` feature, strategies for class files.

mod invariants;
#[cfg(test)]
mod properties;
#[cfg(any(test, feature = "proptest"))]
mod strategies;

pub use invariants::{Violation, check_class};
#[cfg(any(test, feature = "proptest"))]
pub use strategies::*;
