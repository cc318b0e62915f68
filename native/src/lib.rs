#![cfg_attr(feature = "toy", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "toy"), doc = "The native method stack of a JVM, for any VM. Start with [`Host`].")]

mod closure;
mod env;
mod foreign;
mod handle;
mod host;
mod image;
mod jni;
mod library;
mod mangle;
mod registry;
mod signature;
mod stack;
mod sys;
#[cfg(any(test, feature = "proptest"))]
pub mod testing;
#[cfg(test)]
mod tests;
mod text;
#[cfg(any(test, feature = "toy"))]
pub mod toy;
mod value;
mod vm;

pub use closure::{Arguments, Body, Closure, JavaType, Local, Mismatch, Scope};
pub use constpool::Mutf8;
pub use constpool::descriptor::{Kind, MethodDescriptor};
pub use env::JniEnv;
pub use foreign::{ArgumentRegisters, RegisterUpcall, ResultRegisters, call_with_registers};
pub use foreign::{Downcall, ForeignError, Layout, Location, Upcall};
pub use handle::{Handle, HandleKind, Object};
pub use host::{Array, Attach, Dispatch, Element, FieldId, Host, Lookup, Member, MethodId, Text, Thrown, VmHost};
pub use image::{SymbolImage, imports};
pub use jni_sys;
pub use library::{Library, LibraryError};
pub use mangle::symbol_names;
pub use registry::{Entry, Registry};
pub use signature::{Function, Signature, TooManyParameters};
pub use stack::{Mark, NativeStack};
pub use sys::{VaList, run_on_stack, spawn_thread};
pub use vm::{JavaVm, Termination, Version};
