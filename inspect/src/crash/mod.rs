//! The report of a fatal signal or of a panic.
//!
//! By then any memory may be corrupt and any lock held, those of `malloc` included. So this module allocates nothing
//! once it is installed, and each section that follows pointers runs in a child process that may crash or hang.

mod java_stack;
mod native_stack;
mod process;

use std::ffi::{CString, OsString, c_int};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::OpenOptionsExt;
use std::panic::{self, PanicHookInfo};
use std::path::{self, Path, PathBuf};
use std::sync::OnceLock;

use self::native_stack::Location;
use self::process::{SignalContext, run_isolated};

/// Where a [`CrashReport`] goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CrashOutput {
    /// `ErrorFile`: a file, in whose name `%p` stands for the process id. If it cannot be written, the report goes to
    /// `hs_err_pid%p.log` in the working directory, then in `/tmp`, and then to standard output.
    File(PathBuf),
    /// `ErrorFileToStdout`.
    Stdout,
    /// `ErrorFileToStderr`.
    Stderr,
    /// `SuppressFatalErrorMessage`: nowhere.
    None,
}

/// Reports a fatal signal or a panic, with the thread's Java and native stacks, and ends the process.
#[derive(Clone, Debug)]
pub struct CrashReport {
    /// Where the report goes. A summary goes to standard output too.
    pub output: CrashOutput,
    /// `OnError`: shell commands to run afterwards, in which `%p` stands for the process id.
    pub commands: Vec<String>,
    /// `CreateCoredumpOnCrash`: whether the process ends by `abort`, or else with status 1.
    pub dumps_core: bool,
    /// Names the class library in the summary.
    pub library_name: String,
    /// Whether the calling thread catches its panics, which are then not fatal.
    pub is_panic_caught: fn() -> bool,
}

const DEFAULT_FILE_NAME: &str = "hs_err_pid%p.log";

impl Default for CrashOutput {
    fn default() -> Self {
        Self::File(DEFAULT_FILE_NAME.into())
    }
}

impl Default for CrashReport {
    fn default() -> Self {
        Self {
            output: CrashOutput::default(),
            commands: Vec::new(),
            dumps_core: true,
            library_name: "unknown".into(),
            is_panic_caught: || false,
        }
    }
}

/// A [`CrashReport`], with all that needs allocation prepared.
struct Reporter {
    settings: CrashReport,
    /// The files to try, in order.
    paths: Vec<PathBuf>,
    commands: Vec<CString>,
}

static REPORTER: OnceLock<Reporter> = OnceLock::new();

#[derive(Clone, Copy)]
enum Cause<'a> {
    Signal(&'a SignalContext),
    Panic(&'a PanicHookInfo<'a>),
}

impl CrashReport {
    /// Takes over `SIGSEGV`, `SIGBUS`, `SIGILL`, `SIGFPE` and the panic hook, for the whole process. A signal that a
    /// library handles already is left to it. Call it before a VM boots. Only the first call counts.
    pub fn install(self) {
        let mut paths = Vec::new();
        if let CrashOutput::File(path) = &self.output {
            paths = [path, Path::new(DEFAULT_FILE_NAME), &Path::new("/tmp").join(DEFAULT_FILE_NAME)]
                .map(|path| PathBuf::from(OsString::from_vec(expand_process_id(path.as_os_str().as_bytes()))))
                .map(|path| path::absolute(&path).unwrap_or(path))
                .into();
        }
        let commands =
            self.commands.iter().filter_map(|it| CString::new(expand_process_id(it.as_bytes())).ok()).collect();
        let is_panic_caught = self.is_panic_caught;
        if REPORTER.set(Reporter { settings: self, paths, commands }).is_err() {
            return;
        }
        process::handle_fatal_signals(|context| REPORTER.wait().report(Cause::Signal(context)));
        let print_panic = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            process::exit_if_isolated();
            print_panic(panic);
            if !is_panic_caught() {
                process::run_crash_handler(|| REPORTER.wait().report(Cause::Panic(panic)));
            }
        }));
    }
}

/// Replaces `%p` with the process id, and `%%` with `%`.
fn expand_process_id(mut text: &[u8]) -> Vec<u8> {
    let mut expanded = Vec::new();
    loop {
        text = match text {
            [] => return expanded,
            [b'%', b'p', rest @ ..] => {
                expanded.extend(std::process::id().to_string().bytes());
                rest
            }
            [byte @ b'%', b'%', rest @ ..] | [byte, rest @ ..] => {
                expanded.push(*byte);
                rest
            }
        };
    }
}

impl Reporter {
    fn report(&self, cause: Cause<'_>) -> ! {
        if self.settings.output != CrashOutput::None {
            // There is nowhere to report a failed write.
            let _ = self.write_report(cause);
        }
        for command in &self.commands {
            let shown = command.to_str().unwrap_or_default();
            let _ = writeln!(process::get_stream(libc::STDOUT_FILENO), "#   Executing /bin/sh -c \"{shown}\" ...");
            process::run_shell_command(command);
        }
        process::terminate(self.settings.dumps_core)
    }

    fn write_report(&self, cause: Cause<'_>) -> io::Result<()> {
        let (stdout, stderr) = (process::get_stream(libc::STDOUT_FILENO), process::get_stream(libc::STDERR_FILENO));
        let thread_id = crate::os::thread_id();
        let created = self.create_file();
        let output: &File = match &created {
            Some((file, _)) => file,
            None if self.settings.output == CrashOutput::Stderr => &stderr,
            None => &stdout,
        };
        self.write_summary(output, cause, thread_id)?;
        let written = write_details(output, cause);
        if !std::ptr::eq(output, &*stdout) {
            self.write_summary(&stdout, cause, thread_id)?;
        }
        if let Some((_, path)) = created {
            writeln!(&*stdout, "# An error report file with more information is saved as:\n# {}\n#", path.display())?;
        }
        written
    }

    fn create_file(&self) -> Option<(File, &Path)> {
        self.paths.iter().enumerate().find_map(|(index, path)| {
            // Anyone can plant a link in `/tmp`, so the last file must be new. Registers may hold secrets.
            let must_be_new = index + 1 == self.paths.len();
            let file =
                File::options().write(true).create(true).truncate(true).create_new(must_be_new).mode(0o600).open(path);
            Some((file.ok()?, path.as_path()))
        })
    }

    fn write_summary(&self, mut output: &File, cause: Cause<'_>, thread_id: i32) -> io::Result<()> {
        write!(output, "#\n# A fatal error has been detected by the Java Runtime Environment:\n#\n#  ")?;
        match cause {
            Cause::Signal(context) => {
                let (name, number) = (get_signal_name(context.signal), context.signal);
                write!(output, "{name} ({number:#x}) at pc={:#018x}", context.get_program_counter())?;
            }
            Cause::Panic(_) => write!(output, "Internal Error")?,
        }
        writeln!(output, ", pid={}, tid={thread_id}", std::process::id())?;
        if let Cause::Panic(panic) = cause {
            writeln!(output, "#  {panic}")?;
        }
        let (version, library) = (env!("CARGO_PKG_VERSION"), &self.settings.library_name);
        writeln!(output, "#\n# JRE version: {library}\n# Java VM: Cortado {version}")?;
        if let Cause::Signal(context) = cause {
            writeln!(output, "# Problematic frame:")?;
            run_isolated(|| writeln!(output, "# {}", Location(context.get_program_counter())));
        }
        writeln!(output, "#")
    }
}

fn write_details(mut output: &File, cause: Cause<'_>) -> io::Result<()> {
    let context = match cause {
        Cause::Signal(context) => Some(context),
        Cause::Panic(_) => None,
    };
    let write_section = |title: &str, write_body: &dyn Fn() -> io::Result<()>| {
        writeln!(&*output, "\n{title}")?;
        if run_isolated(write_body) { Ok(()) } else { writeln!(&*output, "[the rest of this section cannot be read]") }
    };
    write_section("Current thread:", &|| java_stack::write_thread(output))?;
    write_section("Native frames: (C=native code, J=compiled Java code)", &|| {
        let mut written = Ok(());
        native_stack::walk_frames(context, &mut |frame| {
            written = writeln!(&*output, "{}", Location(frame.program_counter));
        });
        written
    })?;
    write_section("Java frames: (J=compiled Java code, j=interpreted)", &|| java_stack::write_frames(output, context))?;
    if let Some(context) = context {
        writeln!(output, "\nsiginfo: si_code: {}, si_addr: {:#018x}\n\nRegisters:", context.code, context.address)?;
        for (name, value) in context.list_registers() {
            writeln!(output, "{name:<3}={value:#018x}")?;
        }
    }
    if let Ok(mut mappings) = File::open("/proc/self/maps") {
        writeln!(output, "\nMemory mappings:")?;
        io::copy(&mut mappings, &mut output)?;
    }
    writeln!(output, "\nEND.")
}

fn get_signal_name(signal: c_int) -> &'static str {
    process::FATAL_SIGNALS.iter().find(|&&(number, _)| number == signal).map_or("Signal", |&(_, name)| name)
}
