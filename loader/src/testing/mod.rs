//! Random loader trees and class hierarchies, each with a model that says what must happen, for testing this crate or
//! your own code with `proptest`.
//!
//! ```
//! use cortado_loader::testing::{self, Selection};
//! use proptest::prelude::*;
//!
//! // A law that a compiler might rely on: a call of a private method needs no dispatch.
//! proptest!(|(hierarchy in testing::hierarchy(8))| {
//!     for (receiver, declarer) in hierarchy.calls() {
//!         if hierarchy.types[declarer].method.is_some_and(|it| it.visibility == testing::Visibility::Private) {
//!             prop_assert_eq!(hierarchy.select(receiver, declarer), Selection::Method(declarer));
//!         }
//!     }
//! });
//! ```

mod hierarchy;
mod invariants;
#[cfg(test)]
mod properties;
mod tree;

use classfile::{ClassBuilder, Version};

pub use hierarchy::{Declaration, Hierarchy, Selection, Type, Visibility, hierarchy};
pub use invariants::{Violation, check_invariants};
pub use tree::{LoaderTree, Node, loader_tree};

use crate::source::Memory;

const VERSION: Version = Version::java(17);

/// The smallest class library: a `java.lang.Object` with no members.
pub fn bare_library() -> Memory {
    Memory::new().with("java/lang/Object", finish(ClassBuilder::new("java/lang/Object", VERSION).no_superclass()))
}

fn finish(class: &ClassBuilder<'_>) -> Vec<u8> {
    class.finish().expect("a generated class is far below every limit")
}
