//! Verifies the methods of Java class files as HotSpot does, and computes their stack map frames.
//!
//! This crate opens no files and loads no classes: it asks a [`Hierarchy`], such as a [`ClassSet`]. Format checking is
//! [`classfile::check_format`]'s job, and comes before [`verify`].
//!
//! ```
//! use cortado_verify::classfile::{self, ClassBuilder, MethodFlags, Version};
//! use cortado_verify::{ClassSet, Error, Problem};
//!
//! let bytes = ClassBuilder::new("Sign", Version::java(17))
//!     .method(MethodFlags::STATIC, "isZero", "(I)Z", |code| {
//!         let zero = code.label();
//!         code.iload(0).ifeq(zero).iconst(0).ireturn().bind(zero).iconst(1).ireturn();
//!     })
//!     .finish()?;
//! let file = classfile::parse(&bytes)?;
//! let mut classes = ClassSet::new();
//! classes.insert(&file)?;
//!
//! // The jump's target has no frame yet.
//! let Err(Error::Rejected(rejection)) = classes.verify(&file) else { panic!() };
//! assert_eq!((rejection.offset, rejection.problem), (1, Problem::MissingTargetFrame(6)));
//!
//! let bytes = classes.compute_frames(&file)?;
//! classes.verify(&classfile::parse(&bytes)?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Limits
//!
//! A class is rejected as too complex if it needs more than 2²⁷ steps plus 256 for each byte of its file, where a step
//! copies or compares one slot of a frame; if the frames of one method hold more than 2²⁴ slots (64 MB); or if it names
//! more than 2²⁰ classes.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod budget;
mod checker;
mod class;
mod class_set;
mod constants;
mod dispatch;
mod error;
mod frames;
mod hierarchy;
mod inference;
mod lattice;
mod layout;
mod machine;
mod members;
mod operands;
mod problem;
mod slot;
mod stack_map;
#[cfg(feature = "proptest")]
pub mod strategy;
mod subroutines;
mod transfer;

pub use class::verify;
pub use class_set::{ClassId, ClassSet, Unavailable};
pub use classfile;
pub use error::{Algorithm, Error, Rejection};
pub use frames::compute_frames;
pub use hierarchy::Hierarchy;
pub use problem::{Operand, Problem, StackMapFlaw};
pub use slot::Type;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
