//! The tests of the public API, as one program.

mod access;
mod defining;
#[cfg(feature = "zip")]
mod files;
mod initialising;
mod java_home;
mod jdk;
mod loaders;
mod resolving;
mod support;
