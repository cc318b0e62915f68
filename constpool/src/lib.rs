//! The constant pool of a Java class file, and the text formats inside it.
//!
//! ```
//! use cortado_constpool::{ConstantPool, Kind, MethodDescriptor, PoolBuilder};
//!
//! let mut builder = PoolBuilder::new();
//! let max = builder.method_ref("java/lang/Math", "max", "(JJ)J")?;
//! assert_eq!(builder.method_ref("java/lang/Math", "max", "(JJ)J")?, max);
//!
//! let pool = ConstantPool::parse(builder.as_bytes(), 0)?;
//! let method = pool.method_ref(max)?;
//! assert_eq!(method.class_name, "java/lang/Math");
//!
//! let descriptor = MethodDescriptor::parse(method.descriptor)?;
//! assert_eq!((descriptor.slots(), descriptor.result_kind()), (4, Kind::Long));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! | --- | --- |
//! | read a pool in place | [`ConstantPool`], with typed indices such as [`ClassIndex`] |
//! | build or extend one | [`PoolBuilder`] |
//! | hold any Java string without loss | [`Mutf8`], [`Mutf8Buf`] |
//! | take descriptors apart | [`FieldType`], [`MethodDescriptor`] |
//! | give names small ids | [`SymbolTable`] |
//! | cache what entries resolve to | [`RuntimePool`] |
//! | test your own code | the `testing` module, with the `proptest` feature |
//!
//! Bad input gives an [`Error`], never a panic. The crate needs `alloc` but not `std`, and knows nothing of the rest
//! of a class file: see `cortado-classfile` for that.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
#[cfg(any(test, feature = "proptest"))]
extern crate std;

mod builder;
mod constant;
pub mod descriptor;
mod error;
mod index;
mod mutf8;
mod pool;
#[cfg(test)]
mod properties;
mod runtime;
mod symbol;
#[cfg(any(test, feature = "proptest"))]
pub mod testing;

pub use builder::{BuildError, Literal, PoolBuilder};
pub use constant::{Constant, Dynamic, MemberRef, MethodHandle, NameAndType, ReferenceKind, Tag};
pub use descriptor::{FieldType, Kind, MethodDescriptor};
pub use error::{Error, ErrorKind};
pub use index::*;
pub use mutf8::{Mutf8, Mutf8Buf, Text, Utf16};
pub use pool::ConstantPool;
pub use runtime::RuntimePool;
pub use symbol::{Symbol, SymbolTable};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
