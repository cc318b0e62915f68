#![doc = include_str!("../README.md")]

mod access;
mod class;
mod constraints;
mod define;
mod error;
mod explain;
mod host;
mod initialise;
mod layout;
mod link;
mod load;
mod loader;
mod lookup;
mod member;
mod metaspace;
mod module;
mod names;
mod raw;
mod resolve;
mod select;
pub mod source;
mod supertypes;
#[cfg(any(test, feature = "proptest"))]
pub mod testing;
mod universe;

pub use class::Class;
pub use classfile::{self, Kind, Mutf8};
pub use define::{Definition, Hidden};
pub use error::{Error, ErrorKind, LinkageError, Result};
pub use explain::{ClassCopy, Explanation};
pub use host::{Binding, ExtraField, Host};
pub use initialise::State;
pub use loader::{Loader, LoaderSpec, Policy, Role, Route};
pub use lookup::{Call, Invoke};
pub use member::{Field, Method};
pub use metaspace::Metaspace;
pub use module::{Audience, Module, ModuleSpec};
pub use resolve::Access;
pub use universe::{Options, Universe, Verify};
