//! The compiler's work, for people and for `perf`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Once;

use runtime::{CodeCache, Compiling, Env, Method, Observer, Progress, Vm, announce};

use crate::text::{Plain, complain};

/// The method as `java.lang.String::hashCode`. A name may hold any character, so those that control are escaped.
fn name_of(method: &Method) -> String {
    format!("{}::{}", Plain(method.class().external_name()), Plain(method.name()))
}

/// `-XX:+PrintCompilation`: a line on standard output for each piece of code that is made, refused or retired.
#[derive(Debug, Default)]
pub struct CompilationLog;

impl Observer for CompilationLog {
    fn compiling(&self, vm: &Vm, &Compiling { id, method, loop_bci, bytecodes, what }: &Compiling<'_>) {
        let (mark, at) = loop_bci.map_or((' ', String::new()), |bci| ('%', format!(" @ {bci}")));
        let outcome = match what {
            Progress::Installed { size, time, .. } => format!("{size} bytes of code in {} us", time.as_micros()),
            Progress::Skipped(cause) | Progress::NoRoom(cause) => format!("COMPILE SKIPPED: {cause}"),
            Progress::Retired(cause) => format!("made not entrant: {cause}"),
        };
        let (millis, name) = (vm.started().elapsed().as_millis(), name_of(method));
        announce(format_args!("{millis:7} {id:4} {mark}   {name}{at} ({bytecodes} bytes)   {outcome}"));
    }
}

/// Warns on standard error the first time that code finds no room.
#[derive(Debug)]
pub struct CodeCacheWatch {
    warning: Once,
    summarises: bool,
}

impl CodeCacheWatch {
    /// If it `summarises`, as for `-XX:+PrintCodeCache`, it also prints the cache's sizes when the VM ends.
    pub fn new(summarises: bool) -> Self {
        Self { warning: Once::new(), summarises }
    }
}

impl Observer for CodeCacheWatch {
    fn compiling(&self, _: &Vm, event: &Compiling<'_>) {
        const SEQUEL: &str = "Methods that have no code yet stay in the interpreter. See -XX:ReservedCodeCacheSize.";
        if let Progress::NoRoom(cause) = event.what {
            self.warning.call_once(|| complain(format_args!("Warning: {cause}. {SEQUEL}")));
        }
    }

    fn exiting(&self, env: &Env) {
        if self.summarises {
            let empty = CodeCache { reserved: env.vm().config().compilation.code_cache_size, ..CodeCache::default() };
            let CodeCache { used, committed, reserved, .. } = env.vm().code_cache().unwrap_or(empty);
            let [size, used, most, free] = [reserved, used, committed, reserved - used].map(|bytes| bytes >> 10);
            announce(format_args!("CodeCache: size={size}Kb used={used}Kb max_used={most}Kb free={free}Kb"));
        }
    }
}

/// `-XX:+DumpPerfMapAtExit`: the file from which `perf` learns the names of compiled methods.
#[derive(Debug)]
pub struct PerfMap(File);

/// The map for `perf` cannot be made.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {path}: {error}")]
pub struct PerfMapError {
    /// Where it was to be.
    pub path: String,
    /// Why not.
    pub error: io::Error,
}

impl PerfMap {
    /// Starts `/tmp/perf-PID.map`. Each piece of code is added as it is made.
    pub fn new() -> Result<PerfMap, PerfMapError> {
        let path = format!("/tmp/perf-{}.map", std::process::id());
        // Whatever is there is an earlier process's, or someone's link to a file of ours.
        _ = fs::remove_file(&path);
        let file = File::options().append(true).create_new(true).mode(0o600).open(&path);
        file.map(PerfMap).map_err(|error| PerfMapError { path, error })
    }
}

impl Observer for PerfMap {
    fn compiling(&self, _: &Vm, event: &Compiling<'_>) {
        if let Progress::Installed { address, size, .. } = event.what {
            let at = event.loop_bci.map(|bci| format!("@{bci}")).unwrap_or_default();
            _ = (&self.0).write_all(format!("{address:x} {size:x} {}{at}\n", name_of(event.method)).as_bytes());
        }
    }
}
