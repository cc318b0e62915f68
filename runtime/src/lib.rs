#![doc = include_str!("../README.md")]

mod attachment;
mod attention;
pub mod bare;
pub mod boxes;
mod call;
mod checked;
mod classes;
mod collector;
mod compilation;
mod compile_commands;
#[cfg(feature = "jit")]
mod compiler;
mod config;
mod constants;
mod continuation;
mod deadlock;
mod detached;
pub mod embed;
mod env;
mod erroneous;
mod exhaustion;
mod exit;
mod finalizer;
mod flags;
mod jni;
mod known;
mod library;
mod linking;
mod loading;
mod mirror;
mod monitor;
mod natives;
mod object;
mod observer;
mod parker;
#[cfg(test)]
mod properties;
mod records;
mod stack_margin;
mod string;
#[cfg(any(test, feature = "proptest"))]
pub mod testing;
mod thread_handle;
mod threads;
mod throw;
mod truncation;
mod value;
mod vm;

pub use classfile::{self, Kind, Mutf8, Mutf8Buf};
pub use interp::Thrown;
pub use {heap, interp, loader, native};

pub use checked::{CheckedMutator, CheckedUniverse, ReadOnlyCell};
pub use compilation::{CodeCache, Compilation, Compiling, Mode, Progress, is_compiling};
pub use compile_commands::{CompileCommand, CompileCommands, MethodPattern, PatternError};
pub use config::{Config, Verify};
pub use constants::Linked;
pub use continuation::{Mount, Stored, Suspension};
pub use deadlock::{HeldLock, Waiting, deadlocks, place_locks};
pub use detached::Ticket;
pub use env::{Attached, Env, Frame, Obj};
pub use exhaustion::Shortage;
pub use flags::{FlagOrigin, FlagValue, Flags};
pub use known::{KnownClass, KnownField, KnownMethod};
pub use library::{Library, Marks, Reflected, Traits};
pub use mirror::{CLASS_POINTER, LOADER_POINTER};
pub use natives::{Arguments, Native, NativeFn, NativeTable, Outcome, Parameter};
pub use object::MAX_ARRAY_LENGTH;
pub use observer::{Observer, Verbose, announce};
pub use records::unchecked::{class_of_record, method_of_record};
pub use records::{Class, Field, Jvm, Loader, Method, Module, Universe, record};
pub use thread_handle::{Activity, Status, Tally, ThreadHandle};
pub use threads::ThreadCounts;
pub use truncation::catch_truncations;
pub use value::{JavaType, Primitive, Reference, Value};
pub use vm::{ClassCounts, StartError, Vm};

/// The result of an operation that may leave an exception pending.
pub type Result<T, E = Thrown> = std::result::Result<T, E>;
