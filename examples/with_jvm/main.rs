//! Tests of the whole VM. They need an optimised `jvm` in `CORTADO_JVM`, a JDK in `JAVA_HOME`, and Chromium.

mod code_cache;
mod dumps;
mod report;
mod tour;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, os};

use tempfile::TempDir;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A folder to run commands in, which has `examples` and `Awkward.java`, and whose path has `jvm` and `javac`.
struct Shell(TempDir);

impl Shell {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let variable =
            |name| PathBuf::from(env::var_os(name).unwrap_or_else(|| panic!("set {name}, as `./x test` does")));
        fs::create_dir(folder.path().join("bin")).unwrap();
        for (name, target) in [
            ("bin/jvm", variable("CORTADO_JVM")),
            ("bin/javac", variable("JAVA_HOME").join("bin/javac")),
            ("examples", root().join("examples")),
            ("Awkward.java", root().join("examples/with_jvm/Awkward.java")),
        ] {
            os::unix::fs::symlink(target, folder.path().join(name)).unwrap();
        }
        Self(folder)
    }

    fn with_awkward() -> Self {
        let shell = Self::new();
        assert_eq!(shell.run("javac -encoding UTF-8 -d . Awkward.java"), "");
        shell
    }

    /// What `command` prints, on either stream.
    fn run(&self, command: &str) -> String {
        let script = format!("exec 2>&1; PATH=$PWD/bin:$PATH; {command}");
        let output = Command::new("sh").args(["-c", &script]).current_dir(&self.0).output().unwrap();
        String::from_utf8_lossy(&output.stdout).into()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

#[track_caller]
fn assert_has(text: &str, piece: &str) {
    assert!(text.contains(piece), "{piece:?} is not in:\n{text}");
}
