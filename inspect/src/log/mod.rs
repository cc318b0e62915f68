//! `-Xlog`: HotSpot's unified logging.

mod decorate;
pub(crate) mod file;
pub(crate) mod gc;
mod output;
mod select;
#[cfg(test)]
mod tests;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant, SystemTime};
use std::{io, ptr};

use parking_lot::Mutex;
use runtime::classfile::Version;
use runtime::heap::{Collection, Event, SafepointTimes};
use runtime::{Class, Env, Method, Observer, Verbose, Vm};

use self::decorate::Stamp;
use self::output::Output;
use self::select::{Level, Topic};
use crate::histogram::format_class_histogram;
use crate::names::frame_name;
use crate::os;
use crate::text::Plain;

/// Why logging could not be set up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LogError {
    /// An option is malformed.
    #[error("Invalid -Xlog option '-Xlog:{option}'\n{fault} See -Xlog:help.")]
    Option {
        /// What followed `-Xlog:`.
        option: String,
        /// What is wrong with it.
        fault: Fault,
    },
    /// A file cannot be written.
    #[error("Error opening log file '{}': {source}", path.display())]
    Open {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
}

/// What is wrong with an `-Xlog` option. Each holds the piece that is at fault.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// HotSpot has no such tag.
    #[error("Invalid tag '{0}' in log selection.")]
    Tag(String),
    /// There is no such level.
    #[error("Invalid level '{0}' in log selection.")]
    Level(String),
    /// There is no such decorator.
    #[error("Invalid decorator '{0}'.")]
    Decorator(String),
    /// The output is neither a stream nor a file.
    #[error("Invalid output '{0}': it is stdout, stderr, file=NAME or file=\"NAME\".")]
    Output(String),
    /// An output's option is unknown, or its value is out of range.
    #[error("Invalid option '{0}': filesize takes a size, and filecount a number from 0 to {max}.", max = file::MAX_FILE_COUNT)]
    OutputOption(String),
    /// There is a fifth part.
    #[error("Unexpected '{0}' after the output's options.")]
    Extra(String),
    /// A file name's quotation mark is not closed.
    #[error("Missing terminating quote.")]
    Quote,
}

/// Logs collections, safepoints and class loading, in HotSpot's format.
#[derive(Debug)]
pub struct Log {
    /// The first is standard output.
    outputs: Vec<Output>,
    initialised_classes: AtomicU64,
    /// As the latest collection began.
    processor_times: Mutex<[Duration; 2]>,
    /// The kind of the latest collection in the current safepoint, which names that safepoint's operation.
    safepoint_collection: Mutex<Option<Collection>>,
    unsupported_selections: Vec<String>,
    exit: Once,
}

impl Log {
    /// What `-Xlog:help` prints.
    pub const HELP: &str = include_str!("help.txt");

    /// Opens the outputs that `options` name. Each is what follows `-Xlog:`, such as `gc*:file=gc.log:time`.
    pub fn open(options: &[impl AsRef<OsStr>]) -> Result<Self, LogError> {
        let plans = output::plan(options.iter().map(AsRef::as_ref))?;
        Ok(Self {
            unsupported_selections: plans.iter().flat_map(|plan| plan.unsupported_selections.clone()).collect(),
            safepoint_collection: Mutex::default(),
            outputs: plans.into_iter().map(Output::open).collect::<Result<_, _>>()?,
            initialised_classes: AtomicU64::new(0),
            processor_times: Mutex::default(),
            exit: Once::new(),
        })
    }

    /// The selections that ask for messages which HotSpot logs and Cortado does not.
    pub fn get_unsupported_selections(&self) -> &[String] {
        &self.unsupported_selections
    }

    /// Starts logging what `vm` does. Even with no options, the program can turn on `-verbose` later.
    pub fn watch(self, vm: &Vm) {
        self.describe_heap(vm);
        vm.observe(Arc::new(self));
    }

    fn takes(&self, topic: Topic, level: Level) -> bool {
        self.outputs.iter().any(|output| output.filter.takes(topic, level))
    }

    /// Logs the current stack if the name of `class` contains the value of `LogClassLoadingCauseFor`, or that is `*`.
    fn log_loading_cause(&self, env: &Env, class: &Class) {
        if self.takes(Topic::ClassLoadCause, Level::Info)
            && let Some(pattern) = env.vm().config().flags.get_text("LogClassLoadingCauseFor")
            && (pattern == "*" || class.to_string().contains(&*pattern.to_string_lossy()))
        {
            let log = self.now(env.vm());
            log.say(Topic::ClassLoadCause, Level::Info, || format!("Java stack when loading {class}:"));
            for frame in env.frames() {
                log.write(Topic::ClassLoadCause, Level::Info, &format!("\tat {}", Plain(frame_name(frame))));
            }
        }
    }

    fn log_class_histogram(&self, env: &Env, phase: &str) {
        if self.takes(Topic::GcClassHistogram, Level::Trace) {
            for line in [format!("Class Histogram ({phase} full gc)")].into_iter().chain(format_class_histogram(env)) {
                self.now(env.vm()).write(Topic::GcClassHistogram, Level::Trace, &line);
            }
        }
    }

    fn now<'a>(&'a self, vm: &'a Vm) -> Moment<'a> {
        Moment { log: self, vm, past: None }
    }

    fn at<'a>(&'a self, vm: &'a Vm, past: Instant) -> Moment<'a> {
        Moment { log: self, vm, past: Some(past) }
    }
}

/// A log, and the time that its next lines bear if that is not the present.
struct Moment<'a> {
    log: &'a Log,
    vm: &'a Vm,
    past: Option<Instant>,
}

impl Moment<'_> {
    fn say(&self, topic: Topic, level: Level, message: impl FnOnce() -> String) {
        if self.log.takes(topic, level) {
            self.write(topic, level, &Plain(message()).to_string());
        }
    }

    fn write(&self, topic: Topic, level: Level, message: &str) {
        let instant = self.past.unwrap_or_else(Instant::now);
        let (uptime, time) = (instant - self.vm.started(), SystemTime::now() - instant.elapsed());
        let takers = self.log.outputs.iter().filter(|output| output.filter.takes(topic, level));
        takers.for_each(|output| output.write(&Stamp { topic, level, uptime, time }, message));
    }
}

fn topics(verbose: Verbose) -> &'static [Topic] {
    match verbose {
        Verbose::Collections => &[Topic::Gc],
        Verbose::Classes => &[Topic::ClassLoad, Topic::ClassLoadCause],
    }
}

impl Observer for Log {
    fn collecting(&self, vm: &Vm) {
        if vm.config().heap.verify_before_collection {
            self.now(vm).say(Topic::GcVerify, Level::Info, || "Verifying Before GC: the heap is consistent".into());
        }
        if self.takes(Topic::GcCpu, Level::Info) {
            *self.processor_times.lock() = os::processor_times();
        }
    }

    fn collected(&self, vm: &Vm, event: &Event) {
        self.describe_collection(vm, event);
        if vm.config().heap.verify_after_collection {
            self.now(vm).say(Topic::GcVerify, Level::Info, || "Verifying After GC".into());
        }
        *self.safepoint_collection.lock() = Some(event.kind);
    }

    fn before_full_collection(&self, env: &Env) {
        self.log_class_histogram(env, "before");
    }

    fn after_full_collection(&self, env: &Env) {
        self.log_class_histogram(env, "after");
    }

    fn safepoint_ending(&self, vm: &Vm, times: &SafepointTimes) {
        let operation = match self.safepoint_collection.lock().take() {
            Some(Collection::Minor) => "GenCollectForAllocation",
            Some(_) => "GenCollectFull",
            None => "VMOperation",
        };
        self.now(vm).say(Topic::Safepoint, Level::Info, || {
            let [interval, sync_time, operation_time] =
                [times.interval, times.sync_time, times.operation_time].map(|time| time.as_nanos());
            format!(
                "Safepoint \"{operation}\", Time since last: {interval} ns, Reaching safepoint: {sync_time} ns, \
                 Cleanup: 0 ns, At safepoint: {operation_time} ns, Total: {} ns",
                sync_time + operation_time
            )
        });
    }

    fn module_defined(&self, vm: &Vm, name: &str, location: Option<&str>) {
        self.now(vm).say(Topic::ModuleLoad, Level::Info, || format!("{name} location: {}", location.unwrap_or("null")));
    }

    fn native_linked(&self, vm: &Vm, method: &Method) {
        self.now(vm).say(Topic::JniResolve, Level::Debug, || {
            format!("[Dynamic-linking native method {}.{} ... JNI]", method.class(), method.name())
        });
    }

    fn class_loaded(&self, env: &Env, class: &Class) {
        if !class.is_array() {
            let source = || class.origin().unwrap_or("__JVM_DefineClass__");
            self.now(env.vm()).say(Topic::ClassLoad, Level::Info, || format!("{class} source: {}", source()));
            if class.file().is_some_and(|file| file.version().minor == Version::PREVIEW) {
                let message = || format!("Loading class {class} that depends on preview features");
                self.now(env.vm()).say(Topic::ClassPreview, Level::Info, message);
            }
            self.log_loading_cause(env, class);
        }
    }

    fn class_initialising(&self, env: &Env, class: &Class) {
        self.now(env.vm()).say(Topic::ClassInit, Level::Info, || {
            let number = self.initialised_classes.fetch_add(1, Ordering::Relaxed);
            let method = if class.initialiser().is_some() { "" } else { "(no method)" };
            format!("{number} Initializing '{}'{method} ({:#018x})", class.name(), ptr::from_ref(class).addr())
        });
    }

    fn class_unloading(&self, vm: &Vm, class: &Class) {
        if !class.is_array() {
            let address = ptr::from_ref(class).addr();
            self.now(vm).say(Topic::ClassUnload, Level::Info, || format!("unloading class {class} {address:#018x}"));
        }
    }

    fn is_verbose(&self, verbose: Verbose) -> bool {
        topics(verbose).iter().all(|&topic| self.outputs[0].filter.takes(topic, Level::Info))
    }

    fn set_verbose(&self, verbose: Verbose, on: bool) {
        let level = if on { Level::Info } else { Level::Off };
        topics(verbose).iter().for_each(|&topic| self.outputs[0].filter.set(topic, level));
        if verbose == Verbose::Classes {
            self.outputs[0].filter.set(Topic::ClassUnload, level);
        }
    }

    fn exiting(&self, env: &Env) {
        self.exit.call_once(|| {
            let vm = env.vm();
            let lines = gc::summary(&vm.heap().usage(), vm.universe().metaspace_bytes());
            for line in ["Heap".into()].into_iter().chain(lines) {
                self.now(vm).say(Topic::GcHeapExit, Level::Info, || line);
            }
        });
    }
}
