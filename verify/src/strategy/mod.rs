//! [`proptest`](mod@proptest) strategies for well-typed and damaged classes, a check of what holds for them, and a
//! [`Model`] of assignability.
//!
//! ```
//! use cortado_verify::strategy::{check, well_typed_class};
//! use proptest::{proptest, test_runner::Config};
//!
//! # let my_optimiser = |bytes: Vec<u8>| bytes;
//! proptest!(Config::with_cases(8), |(bytes in well_typed_class(classfile::Version::java(17)))| {
//!     check(&my_optimiser(bytes))?;
//! });
//! ```

mod expression;
mod model;
mod mutation;
mod program;

pub use model::{Model, ModelType, hierarchy};
pub use mutation::{Mutation, mutation};

use crate::ClassSet;
use alloc::{format, vec::Vec};
use classfile::Version;
use proptest::prelude::*;

/// The name of every generated class.
pub const CLASS: &str = "Sample";

/// The name of its public static entry point.
pub const METHOD: &str = "run";

/// That method's descriptor.
pub const DESCRIPTOR: &str = "(IJFD)I";

/// Classes named [`CLASS`] that pass verification, with frames if `version` needs them.
///
/// [`METHOD`] mixes all kinds of values, stack shuffles, fields, arrays, calls, loops, switches, exceptions and,
/// before version 50, subroutines. It always ends, by returning or throwing, and the same way each time in a freshly
/// loaded class, so it also suits comparing interpreters. It uses only the classes of [`library`].
pub fn well_typed_class(version: Version) -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<u8>(), 0..400).prop_map(move |choices| {
        let bytes = program::generate(version, &choices).expect("a generated class fits a file");
        let file = classfile::parse(&bytes).expect("a generated class can be read");
        library().compute_frames(&file).expect("a generated class is well typed")
    })
}

/// [`CLASS`] and the JDK's classes that generated code needs.
pub fn library() -> ClassSet {
    let mut set = ClassSet::new();
    set.declare_class(CLASS, "java/lang/Object");
    set.declare_interface("java/lang/Comparable");
    for (name, superclass) in [
        ("String", "Object"),
        ("Number", "Object"),
        ("Integer", "Number"),
        ("Long", "Number"),
        ("Throwable", "Object"),
        ("Exception", "Throwable"),
        ("RuntimeException", "Exception"),
        ("ArithmeticException", "RuntimeException"),
    ] {
        set.declare_class(&format!("java/lang/{name}"), &format!("java/lang/{superclass}"));
    }
    set
}

/// Checks what holds for any well-typed class over the [`library`]. It passes; and unless it is too old for frames, it
/// passes with computed ones too, which a second computation leaves as they are.
///
/// # Errors
/// The first of those that fails.
pub fn check(bytes: &[u8]) -> Result<(), TestCaseError> {
    let (file, mut classes) = (classfile::parse(bytes)?, library());
    classes.insert(&file)?;
    classes.verify(&file)?;
    let framed = classes.compute_frames(&file)?;
    let file = classfile::parse(&framed)?;
    classes.verify(&file)?;
    prop_assert!(classes.compute_frames(&file)? == framed, "computing frames twice changes the class");
    Ok(())
}
