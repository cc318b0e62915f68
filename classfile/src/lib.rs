//! Reads, checks, changes and writes Java class files, of versions 45 to 69 and beyond.
//!
//! ```
//! use cortado_classfile::{BinaryOp, ClassBuilder, Instruction, Kind, MethodFlags, Version, parse};
//!
//! let bytes = ClassBuilder::new("Maths", Version::java(17))
//!     .method(MethodFlags::STATIC, "square", "(I)I", |code| {
//!         code.iload(0).dup().imul().ireturn();
//!     })
//!     .finish()?;
//!
//! let class = parse(&bytes)?;
//! assert_eq!(class.name()?, "Maths");
//! let code = class.find_method("square", "(I)I").unwrap().code()?.unwrap();
//! assert_eq!(code.max_stack(), 2);
//! assert_eq!(code.instructions().nth(2), Some(Ok((2, Instruction::Binary(BinaryOp::Mul, Kind::Int)))));
//!
//! assert_eq!(class.edit().finish()?, bytes);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! | --- | --- |
//! | read | [`parse`], then the views [`Field`], [`Method`], [`Attributes`] and [`Code`] |
//! | refuse what a JVM refuses | [`FormatCheck`], [`check_format`] |
//! | write | [`ClassBuilder`], [`Assembler`] |
//! | change | [`ClassFile::edit`], [`Assembler::splice`] |
//! | print | [`ClassFile::disassemble`] |
//! | read generics | [`signature`] |
//! | test your own code | [`testing`] |
//!
//! Reading borrows its input and decodes only what is asked for. Bad input gives an [`Error`] with an offset, never
//! a panic. The crate needs `alloc` but not `std`. It opens no files, resolves no names and infers no types: see
//! `cortado-loader` and `cortado-verify` for those.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
#[cfg(any(test, feature = "proptest"))]
extern crate std;

pub mod attribute;
pub mod build;
mod class;
mod code;
mod disassemble;
mod error;
mod flags;
mod format;
pub mod instruction;
mod member;
mod sequence;
pub mod signature;
pub mod testing;
mod wire;

pub use attribute::{Attribute, AttributeKind, Attributes, RawAttribute};
pub use build::{Assembler, BuildError, ClassBuilder, Label, Place};
pub use class::{ClassFile, Version, parse};
pub use code::{Code, Handler};
pub use constpool;
pub use constpool::{Constant, ConstantPool, FieldType, Kind, MethodDescriptor, Mutf8, Mutf8Buf};
pub use disassemble::Disassembly;
pub use error::{Error, ErrorKind};
pub use flags::*;
pub use format::{FormatCheck, FormatError, FormatErrorKind, check_format};
pub use instruction::{BinaryOp, Condition, Instruction, Instructions, Opcode, Switch};
pub use member::{Field, Member, Method};
pub use sequence::{Encoded, List, Table, TableIter};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
