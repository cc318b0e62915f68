//! What to boot, and what to run on it.

use std::env::JoinPathsError;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use crate::Jdk;

/// All that a VM needs to know before it boots.
#[derive(Clone, Debug)]
pub struct Options {
    /// The class library to boot.
    pub jdk: Jdk,
    /// Memory sizes, verification, and the rest that does not depend on the class library.
    pub vm: runtime::Config,
    /// System properties, `java.class.path` and the `jdk.module.*` ones among them. A later entry wins.
    pub properties: Vec<(OsString, OsString)>,
    /// Which classes run their `assert` statements.
    pub assertions: Assertions,
    /// Folders and jars that the boot loader searches after the JDK's image.
    pub boot_class_path: Vec<PathBuf>,
    /// The VM's own arguments, as `RuntimeMXBean.getInputArguments` reports them.
    pub arguments: Vec<OsString>,
    /// Which of the process's signals the VM may handle.
    pub signals: Signals,
    /// Whether `finalize` methods run. `--finalization=disabled` turns this off.
    pub finalization: bool,
    /// What `Runtime.availableProcessors` reports, in place of the machine's or the container's count.
    pub processors: Option<u32>,
    /// `SoftRefLRUPolicyMSPerMB`: the milliseconds that an unused soft referent stays, per megabyte of free heap.
    pub soft_reference_millis_per_megabyte: u64,
    /// `StackTraceInThrowable`: whether throwables record their frames.
    pub records_stack_traces: bool,
    /// `ShowHiddenFrames`: whether stack traces include the frames of hidden classes and `@Hidden` methods.
    pub shows_hidden_frames: bool,
}

impl Options {
    /// The defaults for booting `jdk`, which leave the process its signals and its life.
    pub fn new(jdk: Jdk) -> Self {
        Self {
            jdk,
            vm: runtime::Config::default(),
            properties: Vec::new(),
            assertions: Assertions::default(),
            boot_class_path: Vec::new(),
            arguments: Vec::new(),
            signals: Signals::None,
            finalization: true,
            processors: None,
            soft_reference_millis_per_megabyte: 1000,
            records_stack_traces: true,
            shows_hidden_frames: false,
        }
    }

    /// Sets the jars and folders that the application's classes come from.
    pub fn set_class_path(&mut self, entries: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<(), JoinPathsError> {
        std::env::join_paths(entries).map(|path| self.set_property("java.class.path", path))
    }

    /// Sets a system property, in place of any earlier value.
    pub fn set_property(&mut self, key: impl Into<OsString>, value: impl Into<OsString>) {
        self.properties.push((key.into(), value.into()));
    }

    /// The value of a system property, if one was set.
    pub fn property(&self, key: &str) -> Option<&OsStr> {
        self.properties.iter().rfind(|(name, _)| name == key).map(|(_, value)| value.as_os_str())
    }
}

/// The signals that a VM may handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signals {
    /// None: they stay the host program's.
    None,
    /// `-Xrs`: all but SIGHUP, SIGINT, SIGTERM and SIGQUIT.
    Reduced,
    /// Those too, as under `java`: the first three run the shutdown hooks, and the last prints a thread dump.
    All,
}

/// The `-ea` and `-da` switches. Names are written with dots, and a later entry wins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assertions {
    /// The default for classes that the boot loader did not define.
    pub user: bool,
    /// The default for the boot loader's classes.
    pub system: bool,
    /// Switches for single classes.
    pub classes: Vec<(String, bool)>,
    /// Switches for packages and all below them. The empty name is the unnamed package alone.
    pub packages: Vec<(String, bool)>,
}

impl Assertions {
    /// Whether `class`, named with dots, runs its assertions: the most specific switch decides.
    pub fn enabled(&self, class: &str, is_system: bool) -> bool {
        fn parent(name: &str) -> Option<&str> {
            name.rsplit_once('.').map(|(parent, _)| parent)
        }
        let switch = |list: &[(String, bool)], name: &str| list.iter().rfind(|entry| entry.0 == name).map(|e| e.1);
        let mut packages = std::iter::successors(Some(parent(class).unwrap_or("")), |package| parent(package));
        switch(&self.classes, class)
            .or_else(|| packages.find_map(|package| switch(&self.packages, package)))
            .unwrap_or(if is_system { self.system } else { self.user })
    }
}

/// A program, as `java`'s command line names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// What sort of thing `what` is.
    pub kind: ProgramKind,
    /// The class, jar, module or source file.
    pub what: OsString,
    /// The arguments for its `main` method.
    pub arguments: Vec<OsString>,
}

/// The ways to name a program. Each value is the mode that `sun.launcher.LauncherHelper` takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgramKind {
    /// A class on the class path.
    Class = 1,
    /// A jar whose manifest has a `Main-Class`.
    Jar = 2,
    /// `module` or `module/class`.
    Module = 3,
    /// A source file, which the JDK's compiler compiles in memory.
    Source = 4,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_and_then_the_latest_switch_wins() {
        let switches = |list: &[(&str, bool)]| list.iter().map(|&(name, on)| (name.to_owned(), on)).collect();
        let assertions = Assertions {
            user: false,
            system: true,
            classes: switches(&[("p.q.On", false), ("p.q.On", true)]),
            packages: switches(&[("p.q", false), ("p", true), ("", true)]),
        };
        let expected =
            [("p.q.On", true), ("p.q.r.A", false), ("p.qq.A", true), ("p.A", true), ("A", true), ("pp.A", false)];
        for (class, enabled) in expected {
            assert_eq!(assertions.enabled(class, false), enabled, "{class}");
        }
        assert!(assertions.enabled("java.util.BitSet", true));
    }
}
