//! Shows a running Cortado VM to people: logs, dumps, traces and a memory report.
//!
//! Each part is a [`runtime::Observer`] that reads events and walks the heap. None makes a Java object or runs Java
//! code, so they all work when memory has run out, and on any class library. Parsing flags is left to the caller.
//!
//! | Part | Shows |
//! | --- | --- |
//! | [`Log`] | collections and class loading, as HotSpot's `-Xlog` does |
//! | [`Dumps`], [`thread_dump`], [`dump_heap`] | threads with their locks and deadlocks; the heap in HPROF |
//! | [`Tracer`] | each bytecode of chosen methods, with the locals and the operand stack |
//! | [`MemoryReport`] | every memory area over time, as one HTML page |
//! | [`CrashReport`] | the Java and native stacks at a fatal signal or a panic; it is installed once, for the process |
//!
//! Make a part, which is where mistakes are reported, and have it `watch` a VM before that boots.
//!
//! ```
//! use cortado_inspect::runtime::heap::Cause;
//! use cortado_inspect::runtime::{Config, Library, Vm};
//! use cortado_inspect::{Log, MemoryReport};
//!
//! struct Empty;
//! // SAFETY: it supplies nothing.
//! unsafe impl Library for Empty {}
//!
//! let folder = tempfile::tempdir()?;
//! let (log, page) = (folder.path().join("gc.log"), folder.path().join("report.html"));
//! // SAFETY: this VM loads no classes.
//! let vm = unsafe { Vm::new(Config::default(), Empty) }?;
//! Log::open(&[format!("gc:file={}", log.display())])?.watch(&vm);
//! MemoryReport::create(&page, "An empty VM")?.watch(&vm);
//!
//! vm.attach(false)?.mutator().collect(Cause::Explicit);
//! assert!(std::fs::read_to_string(log)?.contains("[info][gc] GC(0) Pause Full (System.gc()) 0M->0M"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compilations;
mod crash;
mod dumps;
mod histogram;
mod hprof;
mod jdk;
mod log;
mod names;
mod os;
mod peek;
mod report;
#[cfg(any(test, feature = "proptest"))]
pub mod testing;
mod text;
mod threads;
mod trace;

pub use compilations::{CodeCacheWatch, CompilationLog, PerfMap, PerfMapError};
pub use crash::{CrashOutput, CrashReport};
pub use dumps::{Dumps, dump_heap};
pub use log::{Fault, Log, LogError};
pub use report::{MemoryReport, ReportError};
pub use runtime;
pub use threads::thread_dump;
pub use trace::{TraceError, Tracer};

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
