//! Writes class files: new ones, and changed copies of existing ones.
//!
//! Building never stops to fail. The first error is kept, and [`ClassBuilder::finish`] returns it. Nothing is
//! checked beyond what the format can hold, so invalid classes can be built too, as tests of a verifier need.

mod assembler;
mod class;
mod layout;
mod limits;
mod mnemonics;
mod parts;
mod splice;

pub use assembler::{Assembler, Label};
pub use class::{ClassBuilder, Place};
pub use parts::{AttributeDef, CodeDef, FieldDef, MemberDef, MethodDef};

use alloc::string::String;
use core::fmt;

/// Why a class could not be built.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct BuildError {
    /// The name and descriptor of the method that was being assembled.
    pub method: Option<String>,
    /// What went wrong.
    pub kind: BuildErrorKind,
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.method {
            Some(method) => write!(f, "{} in method {method}", self.kind),
            None => self.kind.fmt(f),
        }
    }
}

/// The ways in which building can fail.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildErrorKind {
    /// A constant could not be added.
    #[error(transparent)]
    Pool(#[from] constpool::BuildError),
    /// The code being spliced is malformed.
    #[error(transparent)]
    Read(#[from] crate::Error),
    /// The code being spliced is from this other class, so its indices would name the wrong constants.
    #[error("the spliced code belongs to class {0}, whose constant pool is not the one being edited")]
    ForeignCode(String),
    /// A count, a length or a number of slots does not fit its field.
    #[error("a count or length is too large for a class file")]
    TooLarge,
    /// The code takes more than 65535 bytes.
    #[error("{0} bytes of code are too many")]
    CodeTooLong(usize),
    /// There is no field or method at this position.
    #[error("there is no {0:?}")]
    NoSuchPlace(Place),
    /// A label is used but never bound, or spliced code refers to the middle of an instruction.
    #[error("a label is not bound")]
    UnboundLabel,
    /// A label is bound twice, or belongs to another method.
    #[error("a label is bound twice")]
    ReboundLabel,
    /// No opcode does this, such as a shift of a `float`.
    #[error("no opcode for {0}")]
    NoOpcode(String),
    /// A switch has two cases for this key.
    #[error("two cases for key {0}")]
    DuplicateCase(i32),
    /// Two frames are at this bytecode index.
    #[error("two frames at bytecode index {0}")]
    DuplicateFrame(u16),
    /// A conditional jump was widened, which made a jump target of this bytecode index, and there is no frame for it.
    /// Call [`Assembler::omit_frames`] and compute them afresh.
    #[error("a widened jump needs a frame at bytecode index {0}")]
    MissingFrame(u16),
}
