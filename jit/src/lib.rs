#![cfg_attr(feature = "sandbox", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "sandbox"), doc = "An optimising compiler for `cortado-interp`. Start with [`Jit::new`].")]

mod build;
mod cache;
mod code_memory;
mod diagnostics;
mod fold;
mod graph;
mod hierarchy;
mod host;
mod jit;
mod loops;
mod lower;
mod needs;
mod optimise;
mod options;
mod queue;
mod registry;
#[cfg(feature = "sandbox")]
mod sandbox;
#[cfg(feature = "proptest")]
pub mod testing;
#[cfg(test)]
mod tests;
mod worker;

pub use interp;
pub use interp::compiler::{Constancy, Diagnostics, Hint, Thresholds};

pub use self::host::{Event, Happening, Host};
pub use self::jit::{Jit, Usage, get_default_thread_count};
pub use self::options::Options;
#[cfg(feature = "sandbox")]
pub use self::sandbox::Attached;
pub use self::worker::is_compiling;

/// The most bytes of bytecode that a method may have, to be compiled. It may also have 1,024 locals and operands.
pub const MAX_BYTECODES: usize = 16_000;

/// Why a method has not been compiled.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It is beyond [`MAX_BYTECODES`].
    #[error(
        "too large: the limit is {MAX_BYTECODES} bytes of bytecode, 1024 locals and operands, and a machine frame of 16 KB"
    )]
    TooLarge,
    /// There is no room for its code. It may be compiled once other code has been freed.
    #[error("the code cache is full")]
    Full,
    /// A class or call site that came meanwhile has made the code wrong. It will be compiled again.
    #[error("an assumption was broken meanwhile")]
    Outdated,
    /// The system has refused the code cache, or a write to it. Compilation is retried after a delay.
    #[error("no code cache: {0}")]
    Cache(#[from] std::io::Error),
    /// The verifier has found a fault in the compiler. See [`Diagnostics::verifies`].
    #[error("invalid graph {0}")]
    InvalidGraph(String),
    /// Cranelift cannot make the code, or the compiler has a fault.
    #[error("{0}")]
    Backend(String),
}

impl Error {
    fn backend(cause: impl std::fmt::Display) -> Error {
        Error::Backend(cause.to_string())
    }
}
