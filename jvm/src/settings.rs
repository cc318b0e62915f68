//! The VM's half of the command line: flags, each one word, to the options that it boots with.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use openjdk::flags::{self, parse_size};
use openjdk::{Jdk, Options, Signals};
use runtime::{FlagOrigin, FlagValue, Mode, Verify};

use crate::compiler::CompilerFlags;
use crate::error::{Error, Result, did_you_mean};
use crate::words::{self, Word, concat};
use crate::{command, ignored, xx};

/// What the VM's flags ask for.
#[derive(Debug)]
pub struct Settings {
    pub options: Options,
    pub watch: Watch,
    pub compiler: CompilerFlags,
    /// Lines for standard error.
    pub warnings: Vec<String>,
    /// How many of each repeatable module option there have been.
    counts: BTreeMap<&'static str, usize>,
    /// The origin of the flag that is being applied.
    origin: FlagOrigin,
}

/// What the user asked to be shown of the running VM, as it was typed.
#[derive(Debug, Default, PartialEq)]
pub struct Watch {
    /// What follows each `-Xlog`, less its colon. `-verbose` and the older logging flags are spelt this way too.
    pub logs: Vec<OsString>,
    /// Each `--trace`.
    pub traces: Vec<OsString>,
    pub memory_report: Option<PathBuf>,
    /// `-Xloggc`.
    pub gc_log_file: Option<OsString>,
}

#[derive(Clone, Copy)]
enum Flag {
    /// The name is the whole flag.
    Whole(fn(&mut Settings)),
    /// The name is followed by text.
    Text(fn(&mut Settings, &OsStr)),
    /// The name is followed by a size, which this describes, for these `-XX:` flags.
    Size(&'static str, Sizes, &'static [&'static str]),
    /// The name is the whole flag, and stands for this one after `-XX:`.
    Alias(&'static str),
    /// The name is followed by a fraction from 0 to 1, for this `-XX:` flag that takes a percentage.
    Fraction(&'static str),
    /// Whatever follows the name, the flag asks for a feature that Cortado lacks.
    Unsupported,
    /// The name is followed by a value that the JDK reads from this property, or from these if it ends with a dot.
    Property(&'static str),
    /// Whatever follows the name, the flag is refused for this reason.
    Refused(&'static str),
}
use Flag::{Alias, Fraction, Property, Refused, Size, Text, Unsupported, Whole};

/// A range of sizes in words, and the conversion of a size in it to the flag's unit. The heap checks its own further.
type Sizes = (&'static str, fn(usize) -> Option<usize>);

const HEAP: Sizes = ("from 2m to 32g", |size| (size > 0).then_some(size));
const PART_OF_HEAP: Sizes = ("up to that of -Xmx", Some);
const STACK: Sizes = ("from 136k to 1g", |size| Some(size.div_ceil(1024)));
const MAX_PATH_LENGTH: usize = libc::PATH_MAX as usize;
const NO_AGENTS: &str = "Cortado does not run agents, and will not run the program without one that it was given";

/// Properties that describe the VM, or come from other flags alone.
const READ_ONLY: &[&str] = &[
    "java.vm.name",
    "java.vm.vendor",
    "java.vm.version",
    "java.vm.specification.name",
    "java.vm.specification.vendor",
    "java.vm.specification.version",
    "jdk.boot.class.path.append",
    "jdk.debug",
    "sun.nio.MaxDirectMemorySize",
];

const FLAGS: &[(&[&str], Flag)] = &[
    (&["-D"], Text(Settings::define)),
    (&["-Xmx", "-mx"], Size("maximum heap size", HEAP, &["MaxHeapSize"])),
    (&["-Xms", "-ms"], Size("initial heap size", PART_OF_HEAP, &["InitialHeapSize", "MinHeapSize"])),
    (&["-Xmn"], Size("initial young generation size", PART_OF_HEAP, &["NewSize", "MaxNewSize"])),
    (&["-Xss", "-ss"], Size("thread stack size", STACK, &["ThreadStackSize"])),
    (&["-Xminf"], Fraction("MinHeapFreeRatio")),
    (&["-Xmaxf"], Fraction("MaxHeapFreeRatio")),
    (&["-Xnoclassgc", "-noclassgc"], Alias("-ClassUnloading")),
    (&["-Xcheck:jni", "-splash:", "-XX:StartFlightRecording", "-XX:FlightRecorderOptions"], Unsupported),
    (&["-ea", "-enableassertions"], Whole(|s| s.options.assertions.user = true)),
    (&["-da", "-disableassertions"], Whole(|s| s.options.assertions.user = false)),
    (&["-ea:", "-enableassertions:"], Text(|s, name| s.assertions(name, true))),
    (&["-da:", "-disableassertions:"], Text(|s, name| s.assertions(name, false))),
    (&["-esa", "-enablesystemassertions"], Whole(|s| s.options.assertions.system = true)),
    (&["-dsa", "-disablesystemassertions"], Whole(|s| s.options.assertions.system = false)),
    (&["--module-path="], Property("jdk.module.path")),
    (&["--upgrade-module-path="], Property("jdk.module.upgrade.path")),
    (&["--limit-modules="], Property("jdk.module.limitmods")),
    (&["--add-modules="], Property("jdk.module.addmods.")),
    (&["--add-reads="], Property("jdk.module.addreads.")),
    (&["--add-exports="], Property("jdk.module.addexports.")),
    (&["--add-opens="], Property("jdk.module.addopens.")),
    (&["--patch-module="], Property("jdk.module.patch.")),
    (&["--enable-native-access="], Property("jdk.module.enable.native.access.")),
    (&["--illegal-native-access="], Property("jdk.module.illegal.native.access")),
    (&["--sun-misc-unsafe-memory-access="], Property("sun.misc.unsafe.memory.access")),
    (&["--finalization=enabled"], Whole(|s| s.options.finalization = true)),
    (&["--finalization=disabled"], Whole(|s| s.options.finalization = false)),
    (&["--illegal-access="], Text(|s, _| s.warn("Ignoring option --illegal-access; Java 17 removed it".into()))),
    (&["--enable-preview"], Whole(|s| s.options.vm.preview = true)),
    (&["-Xbootclasspath/a:"], Text(|s, path| s.options.boot_class_path.extend(env::split_paths(path)))),
    (&["-Xbootclasspath:", "-Xbootclasspath/p:"], Refused("use -Xbootclasspath/a or --patch-module")),
    (&["-Xverify", "-Xverify:all", "-Xfuture", "-verify"], Whole(|s| s.options.vm.verify = Verify::All)),
    (&["-Xverify:remote", "-verifyremote"], Whole(|s| s.options.vm.verify = Verify::Untrusted)),
    (&["-Xverify:none", "-noverify"], Whole(|s| s.options.vm.verify = Verify::None)),
    (&["-Xint"], Whole(|s| s.options.vm.compilation.mode = Mode::Interpreted)),
    (&["-Xmixed"], Whole(|s| s.options.vm.compilation.mode = Mode::Mixed)),
    (&["-Xcomp"], Whole(|s| s.options.vm.compilation.mode = Mode::Compiled)),
    (&["-Xbatch"], Alias("-BackgroundCompilation")),
    (&["-Xmaxjitcodesize"], Text(|s, size| s.reserve_code_cache("-Xmaxjitcodesize", size))),
    (&["-Xrs"], Alias("+ReduceSignalUsage")),
    (&["-agentlib:", "-agentpath:", "-javaagent:", "-Xrun"], Refused(NO_AGENTS)),
    (&["-Xlog"], Whole(|s| s.log("all"))),
    (&["-Xlog:"], Text(|s, selection| s.log(selection))),
    (&["-Xloggc:"], Text(|s, file| s.watch.gc_log_file = Some(file.into()))),
    (&["-verbose", "-verbose:class"], Whole(|s| s.log("class+load,class+unload"))),
    (&["-verbose:gc", "-verbosegc"], Whole(|s| s.log("gc"))),
    (&["-verbose:module"], Whole(|s| s.log("module+load"))),
    (&["-verbose:jni"], Whole(|s| s.log("jni+resolve=debug"))),
    (&["--trace="], Text(|s, method| s.watch.traces.push(method.into()))),
    (&["--memory-report="], Text(|s, file| s.watch.memory_report = Some(file.into()))),
];

impl Settings {
    pub fn new(jdk: Jdk, flags: Vec<(OsString, FlagOrigin)>) -> Result<Self> {
        let flags = expand_files(flags)?;
        let lenient =
            flags.iter().rev().find_map(|(flag, _)| xx::switch(flag, "IgnoreUnrecognizedVMOptions")) == Some(true);
        let mut settings = Self {
            options: Options::new(jdk),
            watch: Watch::default(),
            compiler: CompilerFlags::default(),
            warnings: Vec::new(),
            counts: BTreeMap::new(),
            origin: FlagOrigin::CommandLine,
        };
        settings.options.signals = Signals::All;
        settings.options.vm.exit_ends_process = true;
        settings.options.set_property("java.class.path", "");
        for (flag, origin) in flags {
            settings.origin = origin;
            match settings.apply(&flag) {
                Err(Error::UnknownOption { .. } | Error::UnknownVmOption { .. }) if lenient => {}
                outcome => outcome?,
            }
            if flag.after("-Djava.class.path=").is_none() {
                settings.options.arguments.push(flag);
            }
        }
        settings.validate_properties()?;
        let get_integer = |name| settings.options.vm.flags.get_value(name)?.to_integer::<usize>();
        settings.compiler.initial_size = get_integer("InitialCodeCacheSize");
        settings.compiler.stops_at_interpreter = get_integer("TieredStopAtLevel") == Some(0);
        settings.warn_of_unsupported_flags();
        settings.compiler.apply(&mut settings.options.vm.compilation)?;
        if settings.serves_jmx() {
            settings.apply("--add-modules=jdk.management.agent".as_ref())?;
        }
        Ok(settings)
    }

    /// Whether the properties ask for a JMX server. One with no port would serve only tools that attach.
    pub fn serves_jmx(&self) -> bool {
        let keys = ["com.sun.management.jmxremote.port", "com.sun.management.config.file"];
        keys.into_iter().any(|key| self.options.property(key).is_some())
    }

    fn apply(&mut self, flag: &OsStr) -> Result<()> {
        let matching = |&(name, kind): &(&str, Flag)| {
            flag.after(name)
                .filter(|rest| rest.is_empty() || !matches!(kind, Whole(_) | Alias(_)))
                .map(|rest| (kind, rest))
        };
        match flags().find_map(|entry| matching(&entry)) {
            Some((Whole(apply), _)) => apply(self),
            Some((Text(apply), text)) => apply(self, text),
            Some((Size(what, (range, convert), names), size)) => {
                let error = || Error::BadSize { what, flag: flag.text(), range };
                let size = parse_size(size).and_then(convert).ok_or_else(error)?;
                names
                    .iter()
                    .try_for_each(|name| self.apply_xx(&format!("{name}={size}")))
                    .map_err(|cause| if matches!(cause, Error::StackTooSmall) { cause } else { error() })?;
            }
            Some((Alias(argument), _)) => self.apply_xx(argument)?,
            Some((Fraction(name), text)) => {
                let fraction = text.text().parse().ok().filter(|fraction| (0.0..=1.0).contains(fraction));
                let error = || Error::BadValue { flag: flag.text(), expected: "a number from 0 to 1" };
                let fraction: f64 = fraction.ok_or_else(error)?;
                self.apply_xx(&format!("{name}={}", (fraction * 100.0).round()))?;
            }
            Some((Unsupported, _)) => self.warn_of_unsupported_flag(&flag.text()),
            Some((Property(key), value)) if key.ends_with('.') => {
                let count = self.counts.entry(key).or_default();
                self.options.set_property(format!("{key}{count}"), value);
                *count += 1;
            }
            Some((Property(key), value)) => self.options.set_property(key, value),
            Some((Refused(reason), _)) => return Err(Error::Unsupported { flag: flag.text(), reason }),
            None if ignored::accepts(flag) => {}
            None => {
                if let Some(rest) = flag.after("-XX:") {
                    return xx::apply(self, rest, self.origin);
                }
                let known = flags().map(|(name, _)| name).chain(command::names()).chain(ignored::plain());
                let hint = did_you_mean(&flag.cut(b'=').0.text(), known, |name| name.trim_end_matches('=').into());
                return Err(Error::UnknownOption { flag: flag.text(), hint });
            }
        }
        Ok(())
    }

    fn define(&mut self, definition: &OsStr) {
        let (key, value) = definition.cut(b'=');
        let is_reserved_by = |flag: Flag| {
            let Property(stem) = flag else { return false };
            key.after(stem.trim_end_matches('.')).is_some_and(|rest| rest.is_empty() || rest.after(".").is_some())
        };
        if READ_ONLY.iter().any(|name| key == *name) || FLAGS.iter().any(|&(_, flag)| is_reserved_by(flag)) {
            return self
                .warn(format!("Ignoring system property option -D{}: the VM sets that property", key.display()));
        }
        let value = value.unwrap_or_default();
        // Java 21 removed this spelling of `-Xint`.
        if key == "java.compiler"
            && self.options.jdk.feature < 21
            && (value.is_empty() || value.eq_ignore_ascii_case("NONE"))
        {
            self.options.vm.compilation.mode = Mode::Interpreted;
        }
        self.options.set_property(key, value);
    }

    fn validate_properties(&self) -> Result<()> {
        let mut java_base_patch_count = 0;
        for (key, value) in &self.options.properties {
            let refuse =
                |reason| Err(Error::Unsupported { flag: format!("-D{}={}", key.display(), value.display()), reason });
            let is_empty = value.is_empty() || value == "\"\"";
            match key.to_str().unwrap_or_default() {
                "java.ext.dirs" if !is_empty => return refuse("put the jars on the class path"),
                "java.endorsed.dirs" if !is_empty => return refuse("use --upgrade-module-path"),
                "sun.boot.library.path"
                    if env::split_paths(value).any(|path| path.as_os_str().len() >= MAX_PATH_LENGTH) =>
                {
                    return Err(Error::BootLibraryPathTooLong);
                }
                key if key.starts_with("jdk.module.patch.") && value.after("java.base=").is_some() => {
                    java_base_patch_count += 1
                }
                _ => {}
            }
        }
        if java_base_patch_count > 1 { Err(Error::RepeatedJavaBasePatch) } else { Ok(()) }
    }

    fn assertions(&mut self, name: &OsStr, enabled: bool) {
        let (name, assertions) = (name.text().replace('/', "."), &mut self.options.assertions);
        match name.strip_suffix("...") {
            Some(package) => assertions.packages.push((package.into(), enabled)),
            None if name.is_empty() => assertions.user = enabled,
            None => assertions.classes.push((name, enabled)),
        }
    }

    fn apply_xx(&mut self, argument: &str) -> Result<()> {
        xx::apply(self, argument.as_ref(), self.origin)
    }

    /// Records the size that follows `flag`. It is validated once all flags have been read.
    pub fn reserve_code_cache(&mut self, flag: &'static str, size: &OsStr) {
        self.compiler.reserve(flag, size);
        let value = FlagValue::Integer(parse_size(size).unwrap_or(0) as i128);
        self.options.vm.flags.insert("ReservedCodeCacheSize", value, self.origin);
    }

    fn warn_of_unsupported_flags(&mut self) {
        for name in self.options.vm.flags.get_names() {
            if flags::Flag::find(name).is_some_and(|flag| flag.is_unsupported_in(&self.options))
                && let Some(value) = self.options.vm.flags.get_value(name)
            {
                self.warn_of_unsupported_flag(&flags::format_argument(name, &value));
            }
        }
    }

    fn warn_of_unsupported_flag(&mut self, flag: &str) {
        self.warn(format!("Ignoring {flag}: Cortado does not implement it"));
    }

    pub fn log(&mut self, selection: impl Into<OsString>) {
        self.watch.logs.push(selection.into());
    }

    fn warn(&mut self, warning: String) {
        self.warnings.push(format!("Warning: {warning}"));
    }
}

fn flags<'a>() -> impl Iterator<Item = (&'a str, Flag)> {
    FLAGS.iter().flat_map(|&(names, flag)| names.iter().map(move |&name| (name, flag)))
}

/// Replaces `-XX:VMOptionsFile` and `-XX:Flags` with the flags in their files. Those cannot name further files.
fn expand_files(flags: Vec<(OsString, FlagOrigin)>) -> Result<Vec<(OsString, FlagOrigin)>> {
    let mut expanded = Vec::with_capacity(flags.len());
    for (flag, origin) in flags {
        if let Some(file) = flag.after("-XX:VMOptionsFile=") {
            let file_flags = words::split_variable(&words::read(file)?, || file.text())?;
            expanded.extend(file_flags.into_iter().map(|flag| (flag, origin)));
        } else if let Some(file) = flag.after("-XX:Flags=") {
            // Every other flag overrides these.
            let file_flags = words::split_file(&words::read(file)?);
            expanded.splice(..0, file_flags.iter().map(|flag| (concat("-XX:", flag), FlagOrigin::ConfigFile)));
        } else {
            expanded.push((flag, origin));
        }
    }
    Ok(expanded)
}
