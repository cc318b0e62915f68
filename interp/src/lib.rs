//! A fast interpreter of Java bytecode, for any VM.
//!
//! It translates each method into register code when it is first called, runs that, and tells the collector exactly
//! which slots hold references. It loads no classes, verifies nothing and knows no names: a [`Host`] answers for those.
//! The `sandbox` feature supplies a small one.
//!
//! ```
//! # #[cfg(feature = "sandbox")] {
//! use cortado_interp::classfile::{ClassBuilder, MethodFlags, Version};
//! use cortado_interp::Value;
//! use cortado_interp::sandbox::{Options, Sandbox};
//!
//! let mut class = ClassBuilder::new("Sum", Version::java(5));
//! class.method(MethodFlags::STATIC, "add", "(II)I", |code| {
//!     code.iload(0).iload(1).iadd().ireturn();
//! });
//! let sandbox = Sandbox::new(Options::default())?;
//! // SAFETY: the code above is type-safe. Verify any that is not your own.
//! unsafe { sandbox.define(class.finish()?) }?;
//! assert_eq!(sandbox.call("Sum", "add", &[Value::Int(3), Value::Int(5)])?, Value::Int(8));
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A VM of your own makes a [`Class`] and [`Method`] for each of its classes and methods, enters the classes in a
//! [`Classes`], gives each thread a [`Thread`], and uses [`Thread::call`]. `examples/host.rs` is the least that does.

mod class;
mod code;
pub mod compiler;
mod continuation;
mod dispatch;
mod encode;
mod exec;
mod host;
mod intrinsic;
mod ir;
#[cfg(feature = "loader")]
mod loaded;
mod lock;
mod maps;
mod memory;
mod method;
mod null_message;
mod profile;
mod recover;
#[cfg(feature = "sandbox")]
pub mod sandbox;
mod slot;
mod stack;
#[cfg(feature = "proptest")]
pub mod testing;
mod thread;
mod tier;
mod translate;
mod walk;

pub use class::{Class, ClassKind, ClassSpec, Classes, HandleLayout};
pub use continuation::{Arrays, Base, Capture};
pub use host::{CallOp, Callee, Constant, Fault, Field, FieldOp, Host, Step, Thrown};
pub use intrinsic::{Intrinsic, StringLayout};
pub use lock::Held;
pub use method::{Body, HandleOp, Leaf, Method, MethodFlags, MethodSpec, Shortcut};
pub use null_message::null_message;
pub use slot::{Slot, Value};
pub use thread::Thread;
pub use translate::{Malformed, Reason};
pub use walk::{Frame, Frames};
pub use {classfile, constpool, heap};

#[cfg(all(doctest, feature = "sandbox"))]
#[doc = include_str!("../README.md")]
struct Readme;
