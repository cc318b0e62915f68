//! When thread dumps and heap dumps are written, and where.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use flate2::Compression;
use flate2::write::GzEncoder;
use runtime::heap::Cause;
use runtime::{Env, Observer, Shortage, Vm, announce};

use crate::histogram::format_class_histogram;
use crate::{hprof, peek, thread_dump};

/// Prints a thread dump when the user asks, and writes a heap dump when the program does or memory runs out.
///
/// A flag that is set in [`Config::flags`](runtime::Config::flags) overrides its field here.
#[derive(Clone, Debug, Default)]
pub struct Dumps {
    /// `HeapDumpOnOutOfMemoryError`.
    pub on_out_of_memory: bool,
    /// `HeapDumpPath`: that dump's file, or its folder. `%p` stands for the process.
    pub path: Option<PathBuf>,
}

impl Dumps {
    /// Starts answering `vm`'s requests. It costs nothing until there is one.
    pub fn watch(self, vm: &Vm) {
        vm.observe(Arc::new(Dumper {
            settings: self,
            dump_count: AtomicU64::new(0),
            full_gc_count: AtomicU64::new(0),
        }));
    }
}

struct Dumper {
    settings: Dumps,
    /// The dumps that flags have caused. Each after the first has its index as a suffix.
    dump_count: AtomicU64,
    /// Those among them that `FullGCHeapDumpLimit` limits.
    full_gc_count: AtomicU64,
}

impl Dumper {
    fn take_next_path(&self, vm: &Vm, is_compressed: bool) -> PathBuf {
        let path = vm.config().flags.get_text("HeapDumpPath").map(PathBuf::from).or(self.settings.path.clone());
        let mut path = crate::log::file::expand(path.unwrap_or_default().as_os_str().as_encoded_bytes());
        if path.as_os_str().is_empty() || path.is_dir() {
            path.push(format!("java_pid{}.hprof{}", std::process::id(), if is_compressed { ".gz" } else { "" }));
        }
        if let index @ 1.. = self.dump_count.fetch_add(1, Ordering::Relaxed) {
            path.as_mut_os_string().push(format!(".{index}"));
        }
        path
    }

    /// Dumps the heap to the next file of `HeapDumpPath`, with messages on standard output.
    fn dump_to_next_path(&self, env: &Env) {
        let gzip_level = get_integer_flag(env, "HeapDumpGzipLevel") as u32;
        let (path, start) = (self.take_next_path(env.vm(), gzip_level > 0), Instant::now());
        announce(format_args!("Dumping heap to {} ...", path.display()));
        announce(match write_heap_dump(env, &path, false, gzip_level) {
            Ok(size) => format!("Heap dump file created [{size} bytes in {:.3} secs]", start.elapsed().as_secs_f64()),
            Err(error) => format!("Unable to create {}: {error}", path.display()),
        });
    }

    fn dump_for_full_collection(&self, env: &Env, flag: &str) {
        if env.vm().config().flags.is_enabled(flag) {
            let limit = get_integer_flag(env, "FullGCHeapDumpLimit");
            if limit == 0 || self.full_gc_count.fetch_add(1, Ordering::Relaxed) < limit {
                self.dump_to_next_path(env);
            }
        }
    }
}

fn get_integer_flag(env: &Env, name: &str) -> u64 {
    env.vm().config().flags.get_value(name).and_then(|value| value.to_integer()).unwrap_or(0)
}

/// Writes the heap to the new file `path` in HPROF, and gives the file's size. With `live` it collects first.
///
/// A heap holds secrets, so only the file's owner may read it. If writing fails, no file is left.
pub fn dump_heap(env: &Env, path: impl AsRef<Path>, live: bool) -> io::Result<u64> {
    write_heap_dump(env, path.as_ref(), live, 0)
}

/// As [`dump_heap`]. The file is compressed unless `gzip_level` is 0.
fn write_heap_dump(env: &Env, path: &Path, live: bool, gzip_level: u32) -> io::Result<u64> {
    let file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
    let written = env.mutator().stop_the_world(|| {
        if live {
            env.mutator().collect(Cause::HeapDump);
        }
        let write_hprof = |output: &mut dyn Write| {
            peek::stop(env, |world, threads| hprof::write(world, threads, BufWriter::new(output)))
        };
        if gzip_level == 0 {
            return write_hprof(&mut &file);
        }
        let mut encoder = GzEncoder::new(&file, Compression::new(gzip_level.min(9)));
        write_hprof(&mut encoder).and_then(|()| encoder.try_finish())
    });
    written.inspect_err(|_| _ = fs::remove_file(path))?;
    Ok(file.metadata()?.len())
}

impl Observer for Dumper {
    fn dump_requested(&self, env: &Env) {
        let dump = thread_dump(env);
        env.outside(|| announce(dump));
        if env.vm().config().flags.is_enabled("PrintClassHistogram") {
            let lines = env.mutator().stop_the_world(|| {
                env.mutator().collect(Cause::HeapDump);
                format_class_histogram(env)
            });
            env.outside(|| announce(lines.join("\n")));
        }
    }

    fn before_full_collection(&self, env: &Env) {
        self.dump_for_full_collection(env, "HeapDumpBeforeFullGC");
    }

    fn after_full_collection(&self, env: &Env) {
        self.dump_for_full_collection(env, "HeapDumpAfterFullGC");
    }

    fn dump_heap(&self, env: &Env, path: &Path, live: bool) -> Option<io::Result<()>> {
        Some(dump_heap(env, path, live).map(drop))
    }

    fn out_of_memory(&self, env: &Env, shortage: Shortage) {
        let flag = env.vm().config().flags.get_value("HeapDumpOnOutOfMemoryError");
        if flag.map_or(self.settings.on_out_of_memory, |flag| flag.is_true()) {
            announce(format_args!("java.lang.OutOfMemoryError: {}", shortage.message()));
            self.dump_to_next_path(env);
        }
    }
}
